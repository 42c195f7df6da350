//! The address space: maps addresses to allocations.
//!
//! The high bits of an address number its allocation, which lies in the middle of its own 2^40
//! bytes. An out-of-bounds pointer therefore still identifies the allocation that it came from,
//! even after it has been cast to an integer or stored in memory.

use std::collections::VecDeque;

use super::allocation::{Allocation, ByteState, SharedContents, Space};
use crate::sim::finding::{Finding, Kind};

const OFFSET_BITS: u32 = 40;
const MAX_BYTES: u64 = 1 << 38;
/// How many freed allocation numbers are held back from reuse, to catch dangling pointers.
const QUARANTINE: usize = 1024;

pub struct Memory {
    /// By allocation number. The first is empty, and stands for every unmapped address.
    allocations: Vec<Allocation>,
    freed: VecDeque<usize>,
    /// The numbers of the allocations of shared memory.
    shared: Vec<usize>,
    /// The address of dynamic shared memory, whose size each launch chooses.
    pub dynamic_shared: u64,
}

impl Memory {
    pub fn new() -> Memory {
        let unmapped = Allocation::new(Space::Nowhere, "no allocation", 0);
        let (freed, shared) = Default::default();
        let mut memory = Memory { allocations: vec![unmapped], freed, shared, dynamic_shared: 0 };
        let shared = Allocation::new(Space::Shared, "dynamic shared memory", 0);
        memory.dynamic_shared = memory.add(shared, 1024).unwrap_or(0);
        memory
    }

    /// Maps an allocation and returns its address. The address is aligned to `align` bytes, at
    /// least 4, and to no more, so that code which assumes more is caught.
    pub fn add(&mut self, mut allocation: Allocation, align: u64) -> Result<u64, Finding> {
        let reused = if self.freed.len() > QUARANTINE { self.freed.pop_front() } else { None };
        let number = reused.unwrap_or(self.allocations.len());
        if allocation.len > MAX_BYTES || number >> (64 - OFFSET_BITS) != 0 {
            let message =
                format!("cannot simulate {} more bytes for {}", allocation.len, allocation.name);
            return Err(Finding::new(Kind::Unsupported, message));
        }
        let base = ((number as u64) << OFFSET_BITS | 1 << (OFFSET_BITS - 1)) + align.max(4);
        allocation.base = base;
        self.shared.extend((allocation.space == Space::Shared).then_some(number));
        match reused {
            Some(number) => self.allocations[number] = allocation,
            None => self.allocations.push(allocation),
        }
        Ok(base)
    }

    pub fn free(&mut self, address: u64) {
        let number = self.number(address);
        let freed = &mut self.allocations[number];
        if freed.space != Space::Nowhere {
            let name = if freed.space == Space::Local {
                "a returned call's stack"
            } else {
                "freed memory"
            };
            *freed = Allocation::new(Space::Nowhere, name, 0);
            self.freed.push_back(number);
        }
    }

    /// The allocation that an address belongs to, even if the address is out of its bounds.
    pub fn at(&self, address: u64) -> &Allocation {
        &self.allocations[self.number(address)]
    }

    pub fn at_mut(&mut self, address: u64) -> &mut Allocation {
        let number = self.number(address);
        &mut self.allocations[number]
    }

    /// The allocation that holds some bytes, and their offset in it.
    pub fn range(&mut self, address: u64, len: u64) -> Result<(&mut Allocation, u64), Finding> {
        let allocation = self.at_mut(address);
        if !allocation.holds(address, len) || allocation.space == Space::Nowhere {
            let message = format!("out of bounds: {}", allocation.describe(address, len));
            return Err(Finding::new(Kind::OutOfBounds, message));
        }
        let offset = address - allocation.base;
        Ok((allocation, offset))
    }

    /// Reads bytes for the host. All of them must have been written.
    pub fn download(&mut self, address: u64, len: u64) -> Result<Vec<u8>, Finding> {
        let (allocation, offset) = self.range(address, len)?;
        let mut bytes = vec![0; len as usize];
        if allocation.read(offset, &mut bytes) == ByteState::Written {
            return Ok(bytes);
        }
        let mut is_missing =
            |&byte: &u64| allocation.read(offset + byte, &mut [0]) != ByteState::Written;
        let start = (0..len).find(&mut is_missing).unwrap_or(0);
        let missing = (start..len).take_while(is_missing).count() as u64;
        let message = format!("nothing wrote {}", allocation.describe(address + start, missing));
        Err(Finding::new(Kind::UnwrittenRead, message))
    }

    /// Exchanges all shared memory for that of another block.
    pub fn swap_shared(&mut self, other: &mut Vec<SharedContents>) {
        other.resize_with(self.shared.len(), SharedContents::default);
        for (&number, contents) in self.shared.iter().zip(other) {
            self.allocations[number].swap_contents(contents);
        }
    }

    /// Forgets every recorded access, so that the logical clock can restart.
    pub fn clear_shadow(&mut self) {
        self.allocations.iter_mut().for_each(Allocation::clear_shadow);
    }

    fn number(&self, address: u64) -> usize {
        let number = (address >> OFFSET_BITS) as usize;
        if number < self.allocations.len() { number } else { 0 }
    }
}
