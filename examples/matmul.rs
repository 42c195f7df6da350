//! Multiplies matrices a tile at a time, so that a block reads each element of its operands once:
//! `cargo run --no-default-features --example matmul | llc -march=nvptx64`

use llscribe::array::{Index, IrArray};
use llscribe::gpu::{Axis, Launch};
use llscribe::{Error, F32, FinishedModule, Loop, Module, Target, Value};

const TILE: u32 = 16;

/// A thread for each element of a product of `m` by `n`.
pub fn launch(m: u32, n: u32) -> Launch {
    Launch::new([n.div_ceil(TILE), m.div_ceil(TILE)], [TILE, TILE])
}

/// The kernel `matmul(x, y, product)`, where `x` is `m` by `k` and `y` is `k` by `n`.
pub fn matmul(target: Target, m: u32, k: u32, n: u32) -> Result<FinishedModule, Error> {
    let module = Module::new("matmul", target);
    module.kernel("matmul", [F32.global_ptr(); 3], |b, [x, y, product]| {
        b.set_launch(launch(m, n));
        let matrix = |p, rows, cols| IrArray::new(b, p, &format!("f32[{rows},{cols}]"));
        let (x, y) = (matrix(x, m, k).invariant(), matrix(y, k, n).invariant());
        let product = matrix(product, m, n);
        let [x_tile, y_tile] = ["x", "y"].map(|name| b.shared_array(name, "f32[16,16]"));
        let [i, j] = [Axis::Y, Axis::X].map(|axis| b.thread_id(axis));
        let row = b.add(b.mul(b.block_id(Axis::Y), TILE), i);
        let col = b.add(b.mul(b.block_id(Axis::X), TILE), j);

        let read_or_zero = |array: &IrArray, at: [Value; 2]| {
            let index = Index::new(b, at, array.shape());
            b.if_else(index.in_bounds(b), || array.read(b, &index), || b.f32(0.0))
        };
        let sum = b.fold(Loop::new(0, k).step(TILE), b.f32(0.0), |start, sum| {
            x_tile.write(b, [i, j], read_or_zero(&x, [row, b.add(start, j)]));
            y_tile.write(b, [i, j], read_or_zero(&y, [b.add(start, i), col]));
            b.barrier();
            let sum = b.fold(Loop::new(0, TILE).unroll_fully(), sum, |at, sum| {
                b.fma(x_tile.read(b, [i, at]), y_tile.read(b, [at, j]), sum)
            });
            // No thread may overwrite the tiles while another still reads them.
            b.barrier();
            sum
        });
        let index = Index::new(b, [row, col], product.shape());
        b.if_(index.in_bounds(b), || product.write(b, &index, sum));
    });
    module.finish()
}

fn main() -> Result<(), Error> {
    print!("{}", matmul(Target::nvptx64(), 1000, 500, 2000)?);
    Ok(())
}
