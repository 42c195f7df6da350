//! Counts bytes, first in each block's shared memory so that few atomics reach global memory:
//! `cargo run --no-default-features --example histogram | llc -march=nvptx64`

use llscribe::array::IrArray;
use llscribe::gpu::{Axis, ParallelLoopEmitter};
use llscribe::{AtomicOp, Error, FinishedModule, I8, I32, Module, Target};

/// The size of a block: a thread for each bin. The grid may have any size.
pub const THREADS: u32 = 256;

/// The kernel `histogram(data, counts)`, which adds to the 256 `counts`.
pub fn histogram(target: Target, len: u64) -> Result<FinishedModule, Error> {
    let module = Module::new("histogram", target);
    module.kernel("histogram", [I8.global_ptr(), I32.global_ptr()], |b, [data, counts]| {
        b.set_block_size(THREADS);
        let data = IrArray::new(b, data, &format!("u8[{len}]")).invariant();
        let counts = IrArray::new(b, counts, "u32[256]");
        let bins = b.shared_array("bins", counts.shape());
        let bin = b.thread_id(Axis::X);

        bins.write(b, [bin], 0);
        b.barrier();
        ParallelLoopEmitter::new(data.shape()).for_each(b, |index| {
            b.atomic_combine(AtomicOp::Add, bins.address(b, [data.read(b, index)]), 1);
        });
        b.barrier();
        b.atomic_combine(AtomicOp::Add, counts.address(b, [bin]), bins.read(b, [bin]));
    });
    module.finish()
}

fn main() -> Result<(), Error> {
    print!("{}", histogram(Target::nvptx64(), 1 << 24)?);
    Ok(())
}
