//! Performance counters: instructions, global memory traffic and shared memory bank conflicts.

use std::ops::AddAssign;

const SECTOR_BYTES: u64 = 32;
const BANKS: usize = 32;

/// One direction of the traffic to global memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The bytes that threads asked for.
    pub bytes: u64,
    /// Accesses by a warp, of at most 16 bytes a thread.
    pub requests: u64,
    /// The 32-byte sectors that each request touched, summed.
    pub sectors: u64,
    /// The distinct bytes that each request used of its sectors, summed.
    pub used_bytes: u64,
}

impl Traffic {
    /// The share of the sectors' bytes that was used: 1 when every access is coalesced.
    pub fn efficiency(&self) -> f64 {
        match self.sectors {
            0 => 1.0,
            sectors => self.used_bytes as f64 / (sectors * SECTOR_BYTES) as f64,
        }
    }

    /// How many fewer sectors would hold the bytes that were used.
    pub fn wasted_sectors(&self) -> u64 {
        self.sectors - self.used_bytes.div_ceil(SECTOR_BYTES)
    }

    /// Counts a warp's request for `size` bytes at each address. No access may cross a sector.
    pub(super) fn count(&mut self, addresses: &mut [u64], size: u64) {
        addresses.sort_unstable();
        self.requests += 1;
        self.bytes += addresses.len() as u64 * size;
        let mut previous = 0;
        for &address in addresses.iter() {
            self.used_bytes += if address == previous { 0 } else { size };
            self.sectors += u64::from(address / SECTOR_BYTES != previous / SECTOR_BYTES);
            previous = address;
        }
    }

    /// Counts one thread's `memcpy` or `memset` as one request.
    pub(super) fn count_stream(&mut self, address: u64, bytes: u64) {
        let sectors = (address + bytes).div_ceil(SECTOR_BYTES) - address / SECTOR_BYTES;
        *self += Traffic { bytes, requests: 1, sectors, used_bytes: bytes };
    }
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, other: Traffic) {
        self.bytes += other.bytes;
        self.requests += other.requests;
        self.sectors += other.sectors;
        self.used_bytes += other.used_bytes;
    }
}

/// What a launch did. `+=` sums launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// The blocks that ran.
    pub blocks: u64,
    /// IR instructions other than phis, summed over threads.
    pub instructions: u64,
    /// The same instructions, counted once for the threads of a warp that run them together.
    pub warp_instructions: u64,
    /// Reads of global memory. An atomic update is both a read and a write.
    pub global_reads: Traffic,
    /// Writes to global memory.
    pub global_writes: Traffic,
    /// Accesses by a warp to shared memory.
    pub shared_requests: u64,
    /// The extra passes that those took because their threads wanted different words of one bank.
    pub bank_conflicts: u64,
    /// Atomic updates, summed over threads.
    pub atomics: u64,
    /// Barriers, summed over blocks.
    pub barriers: u64,
    /// Multiplications on tensor cores: `m * n * k` for each `mma` of a warp.
    pub multiplications: u64,
}

impl Counters {
    /// Counts a warp's request for `size` bytes of shared memory at each lane's address. An
    /// inactive lane has the address 0.
    pub(super) fn count_shared(&mut self, addresses: &[u64; 32], size: u64) {
        self.shared_requests += 1;
        // A pass serves 128 bytes, so wide accesses go by half or quarter warps. They are aligned,
        // so their first words conflict exactly when their others do.
        let together = 128 / size.next_power_of_two().max(4) as usize;
        self.bank_conflicts += addresses.chunks(together).map(extra_passes).sum::<u64>();
    }
}

/// One less than the most distinct words that the lanes need from any one bank.
fn extra_passes(addresses: &[u64]) -> u64 {
    let (mut first, mut passes) = ([0; BANKS], [0u8; BANKS]);
    for (lane, &address) in addresses.iter().enumerate() {
        let word = address / 4;
        let bank = word as usize % BANKS;
        if address != 0 && first[bank] != word {
            let served = passes[bank] > 1 && addresses[..lane].iter().any(|a| a / 4 == word);
            passes[bank] += u8::from(!served);
            first[bank] = if first[bank] == 0 { word } else { first[bank] };
        }
    }
    passes.into_iter().max().unwrap_or(0).saturating_sub(1).into()
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Counters) {
        self.blocks += other.blocks;
        self.instructions += other.instructions;
        self.warp_instructions += other.warp_instructions;
        self.global_reads += other.global_reads;
        self.global_writes += other.global_writes;
        self.shared_requests += other.shared_requests;
        self.bank_conflicts += other.bank_conflicts;
        self.atomics += other.atomics;
        self.barriers += other.barriers;
        self.multiplications += other.multiplications;
    }
}
