//! Attention in bf16 that never stores its scores. Pass `causal` to hide later keys from each query:
//! `cargo run --no-default-features --example flash_attention | llc -march=nvptx64 -mcpu=sm_80`

use std::f64::consts::LOG2_E;

use llscribe::array::ElementType::{BF16, F32};
use llscribe::array::IrArray;
use llscribe::gpu::{Axis, Launch};
use llscribe::math::fast::exp2;
use llscribe::{Error, FinishedModule, Flags, I16, I32, Loop, Module, Target};

const HEAD: u32 = 64;
/// A block has so many queries, and takes so many keys at a time.
const QUERIES: u32 = 128;
const KEYS: u32 = 64;
/// Scores are divided by the root of the head's size, and are in base 2 for `exp2`.
const SCALE: f64 = LOG2_E / 8.0;

/// A block of four warps for each tile of each head's queries.
pub fn launch(heads: u32, length: u32) -> Launch {
    Launch::new([length.div_ceil(QUERIES), heads], 128)
}

/// The kernel `attention(q, k, v, out, heads, length)`, on arrays of `heads` by `length` by 64.
pub fn attention(target: Target, causal: bool) -> Result<FinishedModule, Error> {
    let (module, bf16s) = (Module::new("flash_attention", target), I16.global_ptr());
    let params = [bf16s, bf16s, bf16s, bf16s, I32, I32];
    module.kernel("attention", params, |b, [q, k, v, out, heads, length]| {
        let [q, k, v, out] = [q, k, v, out].map(|p| {
            let all = IrArray::with_extents(b, p, BF16, (heads, length, HEAD)).aligned(16);
            all.subarray(b, 0, b.block_id(Axis::Y))
        });
        // Each warp has whole rows, so softmax needs no barrier.
        let (warps, pipeline) = (b.warp_grid([4, 1]), b.pipeline(3));
        let first = b.expr(b.block_id(Axis::X)) * QUERIES;
        let queries = warps.read(&q.tile(b, (first, 0), [QUERIES, HEAD]));

        // Only the last tiles of keys need a mask, so they get a loop of their own.
        let length = b.expr(length);
        let (split, end) = match causal {
            true => (first, length.smin(first + QUERIES)),
            false => (length - length.urem(KEYS), length),
        };
        // For each query, the state has its top score so far, and two sums that are relative to
        // that: of the weights, in 8 parts, and of the weighted values.
        let top = warps.splat(b.f32(f32::NEG_INFINITY), [QUERIES, 1]);
        let mut state = [top, warps.zeros(F32, [QUERIES, 8]), warps.zeros(F32, [QUERIES, HEAD])];
        for (keys, is_masked) in [(Loop::new(0, split), false), (Loop::new(split, end), true)] {
            let part = if is_masked { IrArray::tile } else { IrArray::slice };
            let tiles = |at| [&k, &v].map(|array| part(array, b, (at, 0), [KEYS, HEAD]));
            state = pipeline.fold(keys.step(KEYS), state, tiles, |at, [k, v], state| {
                let [top, weight, total] = state;
                let zeros = warps.zeros(F32, [QUERIES, KEYS]);
                let mut scores = zeros.add_product(&queries, &k.transposed(b, [1, 0]));
                if is_masked {
                    scores = scores.map_indexed(|[query, key], score| {
                        let seen = if causal { first + query + 1 } else { length };
                        b.select((at + key).slt(seen).value(), score, f64::NEG_INFINITY)
                    });
                }
                let best = scores.reduce_rows(|x, y| b.maxnum(x, y));
                let new_top = top.zip(&best, |top, best| b.maxnum(top, best * SCALE));
                let decay = top.zip(&new_top, |old, new| exp2(b, old - new));
                let shares = scores.zip(&new_top, |score, top| exp2(b, b.fma(score, SCALE, -top)));

                let added = shares.reduce_rows_partly(|x, y| x + y);
                let weight = b.fast_math(Flags::CONTRACT, || {
                    weight.zip(&decay, |x, y| x * y).zip(&added, |x, y| x + y)
                });
                let total = total.zip(&decay, |x, y| x * y).add_product(&shares.convert(BF16), v);
                [new_top, weight, total]
            });
        }
        let [_, weight, total] = state;
        let scale = weight.reduce_rows(|x, y| x + y).map(|weight| b.fdiv(1.0, weight));
        total.zip(&scale, |x, y| x * y).write(&out.tile(b, (first, 0), [QUERIES, HEAD]));
    });
    module.finish()
}

fn main() -> Result<(), Error> {
    let causal = std::env::args().any(|arg| arg == "causal");
    print!("{}", attention(Target::nvptx64().with_sm(80), causal)?);
    Ok(())
}
