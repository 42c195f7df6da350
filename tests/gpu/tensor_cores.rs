//! `mma`, `ldmatrix` and `cp.async`, against the layouts that their documentation gives.

use itertools::{Itertools, iproduct};
use llscribe::array::{ElementType, IrArray};
use llscribe::gpu::{Axis, Launch, Mma};
use llscribe::{F32, F64, I8, I16, I32, Value, math};

use crate::{Step, baseline, kernel, mistake, noise, run, sm_80, support};

/// The result is used only in a branch, which is where llc would move an intrinsic.
#[test]
fn each_form_multiplies_as_documented() {
    use ElementType as E;
    let forms = [
        (Mma::F16, E::F16, E::F32, 2),
        (Mma::BF16, E::BF16, E::F32, 2),
        (Mma::TF32, E::F32, E::F32, 1),
        (Mma::S8, E::S8, E::S32, 4),
        (Mma::F64, E::F64, E::F64, 1),
    ];
    for (form, factor, sum, run_len) in forms {
        let [m, n, k] = form.shape();
        let module = kernel(&sm_80(), [F64.global_ptr(); 2], |b, [x, out]| {
            let (x, out) = (IrArray::new(b, x, "f64[3,32,32]"), IrArray::new(b, out, "f64[16,8]"));
            let (g, t) = (b.expr(b.lane_id()).udiv(4), b.expr(b.lane_id()).urem(4));
            let read =
                |matrix: u32, i, j, to| math::convert(b, x.read(b, (matrix, i, j)), E::F64, to);
            let register = |factors: Vec<Value>| match run_len {
                1 => factors[0],
                _ => b.aggregate(factors[0].ty().vector(run_len), factors),
            };
            let depths = |step: u32| (0..run_len).map(move |at| (t + 4 * step) * run_len + at);
            let steps = k / run_len / 4;
            let left = (0..steps * m / 8).map(|r| {
                register(depths(r / 2).map(|at| read(0, g + 8 * (r % 2), at, factor)).collect())
            });
            let right =
                (0..steps).map(|r| register(depths(r).map(|at| read(1, at, g, factor)).collect()));
            let places = (0..m / 4).map(|r| [g + 8 * (r / 2), 2 * t + r % 2]).collect_vec();
            let sums = places.iter().map(|&[i, j]| read(2, i, j, sum)).collect_vec();
            let sums = b.mma(form, &left.collect_vec(), &right.collect_vec(), &sums);
            b.if_(g.ne(3).value(), || {
                places
                    .iter()
                    .zip(sums)
                    .for_each(|(&at, it)| out.write(b, at, math::convert(b, it, sum, E::F64)));
            });
        });
        support::assemble(&module);
        let x = noise(3 * 32 * 32).map(|bits| (bits % 41) as f64 - 20.0).collect_vec();
        let mut out = [0.5f64; 16 * 8];
        run(&module, Launch::new(1, 32), (&x, &mut out));
        let at = |matrix: u32, i: u32, j: u32| x[((matrix * 32 + i) * 32 + j) as usize];
        for (i, j) in iproduct!(0..m, 0..n).filter(|(i, _)| i % 8 != 3) {
            let wanted = at(2, i, j) + (0..k).map(|d| at(0, i, d) * at(1, d, j)).sum::<f64>();
            assert_eq!(out[(i * 8 + j) as usize], wanted, "{form:?}");
        }
    }
}

#[test]
fn tf32_ignores_the_low_bits() {
    let module = kernel(&sm_80(), [F32.global_ptr()], |b, [out]| {
        let (x, one) = (b.f32(1.0 + 2f32.powi(-10) + 2f32.powi(-11)), b.f32(1.0));
        b.store(b.gep(out, [b.lane_id()]), b.mma(Mma::TF32, &[x; 4], &[one; 2], &[one; 4])[0]);
    });
    let mut out = [0f32; 32];
    run(&module, Launch::new(1, 32), (&mut out,));
    assert_eq!(out, [9.0 + 2f32.powi(-7); 32]);
}

#[test]
fn ldmatrix_gives_each_lane_its_pair() {
    let module = kernel(&sm_80(), [I32.global_ptr()], |b, [out]| {
        let (rows, lane) = (b.shared_array("rows", "u16[32,8]"), b.expr(b.lane_id()));
        (0..8).for_each(|j| rows.write(b, (lane, j), (lane * 8 + j).trunc(I16)));
        b.warp().barrier();
        let row = rows.address(b, (lane, 0));
        let all = [
            &b.ldmatrix::<4>(row)[..],
            &b.ldmatrix::<2>(row),
            &b.ldmatrix::<1>(row),
            &b.ldmatrix_transposed::<4>(row),
            &b.ldmatrix_transposed::<2>(row),
            &b.ldmatrix_transposed::<1>(row),
        ];
        (0..)
            .zip(all.concat())
            .for_each(|(at, word): (u32, _)| b.store(b.gep(out, [lane + 32 * at]), word));
    });
    support::assemble(&module);
    let mut out = [0u32; 14 * 32];
    assert_eq!(run(&module, Launch::new(1, 32), (&mut out,)).bank_conflicts, 8 * 3);
    let forms = iproduct!([false, true], [0u32, 1, 2, 3, 0, 1, 0]);
    for (((transposed, matrix), lane), got) in iproduct!(forms, 0..32u32).zip(out) {
        let element =
            |at: u32| 64 * matrix + if transposed { at * 8 + lane / 4 } else { lane / 4 * 8 + at };
        assert_eq!(got, element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16);
    }
}

#[test]
fn copies_land_by_their_wait_and_are_padded_with_zeros() {
    for bytes in [4, 8, 16] {
        let module = kernel(&sm_80(), [I8.global_ptr(); 2], |b, [x, out]| {
            let (staged, thread) = (b.shared_array("staged", "u8[2,17,16]"), b.thread_id(Axis::X));
            let from = b.gep(x, [b.mul(thread, 16)]);
            b.copy_async(staged.address(b, (0, thread, 0)), from, bytes);
            b.commit_copies();
            b.copy_async_padded(
                staged.address(b, (1, thread, 0)),
                from,
                bytes,
                b.umin(thread, bytes),
            );
            b.commit_copies();
            for (half, pending) in [(0, 1), (1, 0)] {
                b.wait_for_copies(pending);
                let to = b.gep(out, [b.mul(b.add(thread, 17 * half), 16)]);
                b.memcpy(to, staged.address(b, (half, thread, 0)), bytes);
            }
        });
        support::assemble(&module);
        let (x, mut out) =
            (noise(17 * 16).map(|bits| bits as u8 | 1).collect_vec(), [0u8; 34 * 16]);
        run(&module, Launch::new(1, 17), (&x, &mut out));
        for ((half, thread, at), got) in iproduct!(0..2, 0..17, 0..16).zip(out) {
            let is_read = at < bytes as usize && (half == 0 || at < thread);
            assert_eq!(got, if is_read { x[thread * 16 + at] } else { 0 });
        }
    }
}

#[test]
fn misuse_is_refused() {
    let cases: [(Step, &str); 8] = [
        (
            &|b| _ = b.mma(Mma::F16, &[b.i32(0); 4], &[], &[]),
            "mma: F16 takes [4, 2, 4] registers, not [4, 0, 0]",
        ),
        (
            &|b| _ = b.mma(Mma::F16, &[b.f32(0.0); 4], &[b.i32(0); 2], &[b.f32(0.0); 4]),
            "mma: a register of F16 is <2 x half>, not float",
        ),
        (
            &|b| _ = b.mma(Mma::F64, &[b.i32(0)], &[b.i32(0)], &[b.f64(0.0); 2]),
            "mma: a register of F64 is double, not i32",
        ),
        (&|b| _ = b.ldmatrix::<3>(b.alloca(I32)), "ldmatrix: it loads 1, 2 or 4 matrices, not 3"),
        (
            &|b| _ = b.ldmatrix::<4>(b.alloca(I32)),
            "ldmatrix: needs a pointer to shared memory, not i32*",
        ),
        (
            &|b| b.copy_async(b.alloca(I32), b.alloca(I32), 2),
            "copy_async: it copies 4, 8 or 16 bytes, not 2",
        ),
        (
            &|b| b.copy_async_padded(b.alloca(I32), b.alloca(I32), 4, 5),
            "copy_async: a copy of 4 bytes cannot read 5",
        ),
        (&|b| b.wait_for_copies(64), "wait_for_copies: at most 63 groups can stay pending, not 64"),
    ];
    for (build, wanted) in cases {
        assert_eq!(mistake(sm_80(), build), wanted);
        assert!(mistake(baseline(), build).contains("it needs Target::nvptx64().with_sm("));
    }
}
