//! The softmax of each row of a matrix in one kernel, which reads each element once:
//! `cargo run --no-default-features --example softmax | llc -march=nvptx64`

use llscribe::array::IrArray;
use llscribe::gpu::{Axis, Launch};
use llscribe::{Error, F32, FinishedModule, Module, Target, Value, math};

const THREADS: u32 = 128;

/// A block for each row.
pub fn launch(rows: u32) -> Launch {
    Launch::new(rows, THREADS)
}

/// The kernel `softmax(x, y)`. A block keeps its row in registers, so rows should be short.
pub fn softmax(target: Target, rows: u32, cols: u32) -> Result<FinishedModule, Error> {
    let module = Module::new("softmax", target);
    module.kernel("softmax", [F32.global_ptr(); 2], |b, [x, y]| {
        b.set_launch(launch(rows));
        let shape = format!("f32[{rows},{cols}]");
        let x = IrArray::new(b, x, &shape).invariant();
        let y = IrArray::new(b, y, &shape);
        let (row, thread) = (b.block_id(Axis::X), b.thread_id(Axis::X));
        let own = (0..cols.div_ceil(THREADS)).map(|pass| b.add(thread, pass * THREADS));
        let own: Vec<Value> = own.collect();

        // Combines the thread's own values, and then those of all threads.
        let reduce = |values: &[Value], combine: &dyn Fn(Value, Value) -> Value| {
            let total = values.iter().copied().reduce(combine).unwrap_or(b.f32(0.0));
            b.block_reduce(total, combine)
        };
        // Past the row's end is minus infinity, which changes neither the maximum nor the sum.
        let padding = b.f32(f32::NEG_INFINITY);
        let read = |&col: &Value| b.if_else(b.ult(col, cols), || x.read(b, [row, col]), || padding);
        let values: Vec<Value> = own.iter().map(read).collect();
        let largest = reduce(&values, &|x, y| b.maxnum(x, y));
        let powers: Vec<Value> = values.iter().map(|&x| math::exp(b, b.fsub(x, largest))).collect();
        let scale = b.fdiv(1.0, reduce(&powers, &|x, y| b.fadd(x, y)));
        for (col, power) in own.into_iter().zip(powers) {
            b.if_(b.ult(col, cols), || y.write(b, [row, col], b.fmul(power, scale)));
        }
    });
    module.finish()
}

fn main() -> Result<(), Error> {
    print!("{}", softmax(Target::nvptx64(), 4096, 1000)?);
    Ok(())
}
