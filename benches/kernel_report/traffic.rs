//! A plan's memory traffic at full size, from a sample of each launch's blocks.

use std::array;

use llscribe::gpu::Launch;
use llscribe::lower::{Place, Plan, Program, Step};
use llscribe::sim::{Counters, Pointer, Simulator};

use crate::Result;

const SAMPLED_BLOCKS: u64 = 32;
const SECTOR_BYTES: u64 = 32;

/// Estimates for all the blocks of all the launches. Reads and writes are summed.
#[derive(Default)]
pub struct Traffic {
    /// What threads asked for: an address that 32 threads read counts 32 times.
    pub asked_bytes: f64,
    /// The sectors that each access by a warp touched, as if there were no cache.
    pub sector_bytes: f64,
    /// The part of `sector_bytes` that the warp wanted.
    pub used_bytes: f64,
    pub bank_conflicts: f64,
    /// Those on tensor cores.
    pub multiplications: f64,
}

impl Traffic {
    /// Runs the launches on arrays of zeros.
    pub fn measure(program: &Program) -> Result<Traffic> {
        let (plan, mut sim) = (program.plan(), Simulator::new(program.module()));
        let (pointers, mut total) = (allocate(&mut sim, plan)?, Traffic::default());
        for step in &plan.steps {
            let Step::Launch { kernel, grid, block, shared_bytes, arguments, .. } = step else {
                return Err("only a plan without control flow can be sampled".into());
            };
            let launch = Launch::new(*grid, *block).with_shared_bytes(*shared_bytes);
            let sample = |blocks| {
                let pointers: Vec<_> = arguments.iter().map(|&id| pointers[id]).collect();
                Ok(figures(sim.launch_sample(kernel, launch, pointers, blocks)?))
            };
            let blocks = grid.iter().copied().map(u64::from).product();
            let [asked, sectors, used, conflicts, multiplications] = extrapolate(blocks, sample)?;

            total.asked_bytes += asked;
            total.sector_bytes += sectors;
            total.used_bytes += used;
            total.bank_conflicts += conflicts;
            total.multiplications += multiplications;
        }
        Ok(total)
    }
}

/// The address of each of a plan's buffers.
fn allocate(sim: &mut Simulator, plan: &Plan) -> Result<Vec<Pointer>> {
    let temp = sim.zeros(plan.temp_bytes.next_multiple_of(Plan::ALIGNMENT))?;
    let pointers = plan.buffers.iter().map(|buffer| match buffer.place {
        Place::Temp(offset) => Ok(temp.offset(offset)),
        _ => Ok(sim.zeros(buffer.shape.bytes().next_multiple_of(Plan::ALIGNMENT))?),
    });
    pointers.collect()
}

fn figures(counters: Counters) -> [f64; 5] {
    let mut global = counters.global_reads;
    global += counters.global_writes;
    [
        global.bytes,
        global.sectors * SECTOR_BYTES,
        global.used_bytes,
        counters.bank_conflicts,
        counters.multiplications,
    ]
    .map(|count| count as f64)
}

/// Scales a sample to all the blocks. The last block is often ragged, so it stands only for itself.
fn extrapolate(blocks: u64, mut sample: impl FnMut(u64) -> Result<[f64; 5]>) -> Result<[f64; 5]> {
    let sampled = sample(SAMPLED_BLOCKS)?;
    if blocks <= SAMPLED_BLOCKS {
        return Ok(sampled);
    }
    let (first, both_ends) = (sample(1)?, sample(2)?);
    let scale = (blocks - 1) as f64 / (SAMPLED_BLOCKS - 1) as f64;
    Ok(array::from_fn(|at| {
        let last = both_ends[at] - first[at];
        (sampled[at] - last) * scale + last
    }))
}
