//! A dense layer in bf16 on tensor cores, with its sizes known only at run time:
//! `cargo run --no-default-features --example gemm | llc -march=nvptx64 -mcpu=sm_80`

use llscribe::array::ElementType::{BF16, F32};
use llscribe::array::{Expr, IrArray};
use llscribe::gpu::{Axis, Launch};
use llscribe::{Builder, Error, FinishedModule, I16, I32, Loop, Module, Target, math};

/// A block computes a square of `TILE` results, and adds `DEPTH` terms to each at a time.
const TILE: u32 = 128;
const DEPTH: u32 = 32;

/// A block of four warps for each tile of a result of `m` by `n`.
pub fn launch(m: u32, n: u32) -> Launch {
    Launch::new([m.div_ceil(TILE), n.div_ceil(TILE)], 128)
}

/// The kernel `gemm(x, w, bias, out, m, n, k)`, which computes `out = gelu(x * w + bias)`. The
/// matrices are row-major: `x` is `m` by `k`, and `w` is `k` by `n`.
pub fn gemm(target: Target) -> Result<FinishedModule, Error> {
    let (module, bf16s) = (Module::new("gemm", target), I16.global_ptr());
    let params = [bf16s, bf16s, bf16s, bf16s, I32, I32, I32];
    module.kernel("gemm", params, |b, [x, w, bias, out, m, n, k]| {
        let matrix = |p, extents| IrArray::with_extents(b, p, BF16, extents).aligned(16);
        let (x, w, out) = (matrix(x, [m, k]), matrix(w, [k, n]), matrix(out, [m, n]));
        let bias = matrix(bias, [b.i32(1), n]);
        let [row, col] = [Axis::X, Axis::Y].map(|axis| b.expr(b.block_id(axis)) * TILE);
        let warps = b.warp_grid([2, 2]);

        let sum = b.pipeline(3).fold(
            Loop::new(0, k).step(DEPTH),
            warps.zeros(F32, [TILE, TILE]),
            |at| [x.tile(b, [row, at], [TILE, DEPTH]), w.tile(b, [at, col], [DEPTH, TILE])],
            |_, [x, w], sum| sum.add_product(x, w),
        );
        let bias = warps.read(&bias.tile(b, (0, col), [1, TILE])).convert(F32);
        let result = sum.zip(&bias, |sum, bias| gelu(b, sum + bias));
        result.write(&out.tile(b, [row, col], [TILE, TILE]));
    });
    module.finish()
}

/// The form with `tanh`, in which `(1 + tanh(y)) / 2` is `logistic(2 * y)`.
fn gelu<'b>(b: &Builder<'_>, x: Expr<'b>) -> Expr<'b> {
    x * math::fast::logistic(b, x * (1.595_769_122 + 0.071_354_816 * x * x))
}

fn main() -> Result<(), Error> {
    print!("{}", gemm(Target::nvptx64().with_sm(80))?);
    Ok(())
}
