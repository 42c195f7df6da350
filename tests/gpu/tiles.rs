//! Pipelines and accumulators, on small whole numbers, whose sums are exact in any order.

use itertools::{Itertools, iproduct};
use llscribe::array::ElementType::{self, *};
use llscribe::array::IrArray;
use llscribe::gpu::{Axis, Launch};
use llscribe::sim::{Counters, Simulator};
use llscribe::{FinishedModule, I8, I32, Loop, Target};

use crate::{Step, baseline, kernel, mistake, noise, run, sm_80, support, targets};

fn encode(element: ElementType, numbers: &[i32]) -> Vec<u8> {
    let bits = |&number: &i32| element.float_to_bits(number.into()).unwrap_or(number as u64);
    numbers
        .iter()
        .flat_map(|it| bits(it).to_le_bytes().into_iter().take(element.bytes() as usize))
        .collect()
}

fn numbers(len: usize) -> Vec<i32> {
    noise(len).map(|bits| (bits % 9) as i32 - 4).collect()
}

/// A product through a pipeline. `sizes` holds `m`, `n` and `k`.
#[derive(Clone, Copy, Debug)]
struct Product {
    factor: ElementType,
    sum: ElementType,
    /// Whether each factor is stored by columns.
    transposed: [bool; 2],
    tile: [u32; 3],
    warps: [u32; 2],
    stages: u32,
}

impl Product {
    fn module(self, target: &Target) -> FinishedModule {
        let Product { factor, sum, transposed, tile: [rows, columns, depth], .. } = self;
        kernel(
            target,
            [I8.global_ptr(), I8.ptr(), I8.global_ptr(), I32.global_ptr()],
            |b, [x, y, out, sizes]| {
                let [m, n, k] = [0, 1, 2].map(|at| b.load(b.gep(sizes, [at])));
                let matrix = |p, [i, j]: [_; 2], transposed| match transposed {
                    false => IrArray::with_extents(b, p, factor, [i, j]),
                    true => IrArray::with_extents(b, p, factor, [j, i]).transposed(b, [1, 0]),
                };
                let (x, y) = (
                    matrix(x, [m, k], transposed[0]).aligned(16),
                    matrix(y, [k, n], transposed[1]),
                );
                let (row, col) =
                    (b.expr(b.block_id(Axis::X)) * rows, b.expr(b.block_id(Axis::Y)) * columns);
                let total = b.pipeline(self.stages).fold(
                    Loop::new(0, k).step(depth),
                    b.warp_grid(self.warps).zeros(sum, [rows, columns]),
                    |at| {
                        [
                            x.tile(b, [row, at], [rows, depth]),
                            y.tile(b, [at, col], [depth, columns]),
                        ]
                    },
                    |_, [x, y], total| {
                        if factor == F32 {
                            total.add_tf32_product(x, y)
                        } else {
                            total.add_product(x, y)
                        }
                    },
                );
                total.write(&IrArray::with_extents(b, out, sum, [m, n]).tile(
                    b,
                    [row, col],
                    [rows, columns],
                ));
            },
        )
    }

    /// Runs in the simulator, and if asked as the PTX of every llc too.
    fn check(self, module: &FinishedModule, sizes: [u32; 3], as_ptx: bool) -> Counters {
        let [m, n, k] = sizes.map(|size| size as usize);
        let all = numbers(m * k + k * n);
        let (x, y) = all.split_at(m * k);
        let left = |i: usize, d: usize| x[if self.transposed[0] { d * m + i } else { i * k + d }];
        let right = |d: usize, j: usize| y[if self.transposed[1] { j * k + d } else { d * n + j }];
        let wanted =
            iproduct!(0..m, 0..n).map(|(i, j)| (0..k).map(|d| left(i, d) * right(d, j)).sum());
        let wanted = encode(self.sum, &wanted.collect_vec());
        let ([x, y], mut out) =
            ([x, y].map(|it| encode(self.factor, it)), vec![0xffu8; wanted.len()]);
        let grid = [0, 1].map(|dim| sizes[dim].div_ceil(self.tile[dim]));
        let launch = Launch::new(grid, 32 * self.warps[0] * self.warps[1]);
        let counters = match as_ptx {
            true => run(module, launch, (&x, &y, &mut out, &sizes)),
            false => {
                Simulator::new(module).launch("k", launch, (&x, &y, &mut out, &sizes)).unwrap()
            }
        };
        assert!(out == wanted, "{self:?} at {sizes:?}");
        counters
    }
}

const TYPES: [(ElementType, ElementType); 5] =
    [(F16, F32), (BF16, F32), (F32, F32), (S8, S32), (F64, F64)];

#[test]
fn products_of_every_type_and_layout() {
    for ((factor, sum), left, right) in iproduct!(TYPES, [false, true], [false, true]) {
        let depth = 64 / factor.bytes() as u32;
        let product = Product {
            factor,
            sum,
            transposed: [left, right],
            tile: [32, 32, depth],
            warps: [2, 2],
            stages: 3,
        };
        for (_, target) in targets() {
            let (module, is_fast) = (product.module(&target), target.sm().is_some());
            assert_eq!(module.to_string().contains("mma.sync"), is_fast);
            let counters = product.check(
                &module,
                [48, 48, 16 * 17],
                is_fast && !left && right == (factor != F16),
            );
            if is_fast && (factor.bytes() == 2 || factor != F64 && !left && right) {
                assert_eq!(counters.bank_conflicts, 0, "{product:?}");
            }
            product.check(&module, [33, 7, 21], !is_fast && factor == BF16 && left && !right);
        }
    }
}

#[test]
fn products_of_every_tile_grid_and_depth_of_pipeline() {
    let cases = [
        ([16, 8, 16], [1, 1], 1),
        ([16, 24, 8], [1, 3], 2),
        ([48, 40, 48], [3, 1], 4),
        ([64, 16, 20], [4, 2], 2),
        ([32, 64, 128], [1, 4], 2),
        ([16, 8, 3], [1, 1], 3),
    ];
    for ((tile, warps, stages), (factor, sum)) in
        iproduct!(cases, [(BF16, F32), (S8, S32), (S16, S64)])
    {
        let product = Product { factor, sum, transposed: [false; 2], tile, warps, stages };
        let module = product.module(&sm_80());
        let sizes = [[50, 48, 16], [1, 16, 400], [17, 9, 0], [5, 3, 41]];
        sizes.into_iter().for_each(|sizes| _ = product.check(&module, sizes, false));
    }
}

/// `(x * y) * y`, then its row sums, its column maxima and its total.
#[test]
fn an_accumulator_is_a_factor_and_is_reduced_on_any_grid() {
    for ((_, target), warps) in iproduct!(targets(), [[2, 1], [2, 2], [1, 4]]) {
        let module = kernel(&target, [I8.global_ptr(); 2], |b, [x, out]| {
            let (x, out) = (
                IrArray::new(b, x, "f16[2,32,32]").aligned(16),
                IrArray::new(b, out, "f32[35,32]"),
            );
            let (warps, y) = (b.warp_grid(warps), b.stage(&x.subarray(b, 0, 1)));
            let zeros = warps.zeros(F32, [32, 32]);
            let first = zeros.add_product(&warps.read(&x.subarray(b, 0, 0)), &y);
            let product = zeros
                .add_product(&first.convert(F16), &y)
                .map_indexed(|[i, j], it| it + b.sitofp((i * 100 - j).value(), llscribe::F32));
            let sums = product.reduce_rows_partly(|x, y| x + y).reduce_rows(|x, y| x + y);
            product.write(&out.slice(b, [0, 0], [32, 32]));
            sums.write(&out.slice(b, [32, 0], [1, 32]).transposed(b, [1, 0]));
            product.reduce_columns(|x, y| b.maxnum(x, y)).write(&out.slice(b, [33, 0], [1, 32]));
            sums.reduce_columns(|x, y| x + y).write(&out.slice(b, [34, 0], [1, 1]));
        });
        let all = numbers(2 * 32 * 32);
        let times_y = |x: &[i32]| {
            iproduct!(0..32, 0..32)
                .map(|(i, j)| (0..32).map(|d| x[i * 32 + d] * all[1024 + d * 32 + j]).sum())
                .collect_vec()
        };
        let mut wanted: Vec<i32> = times_y(&times_y(&all));
        (0..).zip(&mut wanted).for_each(|(at, it)| *it += at / 32 * 100 - at % 32);
        let sums = wanted.chunks(32).map(|row| row.iter().sum()).collect_vec();
        let maxima =
            (0..32).map(|j| wanted[j..].iter().step_by(32).copied().max().unwrap()).collect_vec();
        let wanted = [&wanted[..], &sums, &maxima, &[sums.iter().sum()], &[0; 31]].concat();
        let mut out = vec![0u8; 35 * 32 * 4];
        run(&module, Launch::new(1, 32 * warps[0] * warps[1]), (&encode(F16, &all), &mut out));
        assert!(out == encode(F32, &wanted), "{warps:?}");
    }
}

#[test]
fn stages_may_take_more_than_static_shared_memory() {
    let module = kernel(&sm_80(), [I32.global_ptr(); 2], |b, [x, out]| {
        b.set_block_size(64);
        let x = IrArray::new(b, x, "s32[5,4096]").aligned(16).padded(b, 1);
        let at_thread = (0, b.thread_id(Axis::X));
        // The rows go from the last down, and that before the first is padding.
        let sum = b.pipeline(4).in_dynamic_shared(32).fold(
            Loop::new(4, -2).step(-1),
            b.i32(0),
            |row| {
                [
                    x.tile(b, (row, 0), [1, 4096]),
                    x.tile(b, (row, 4032), [1, 64]).padded(b, 0).tile(b, [0, 0], [1, 64]),
                ]
            },
            |_, [first, last], sum| {
                (b.expr(sum) * 3 + first.read(b, at_thread) + last.read(b, at_thread)).value()
            },
        );
        b.store(b.gep(out, [at_thread.1]), sum);
    });
    support::assemble(&module);
    let shared_bytes = module.kernels()[0].shared_bytes;
    assert_eq!(shared_bytes, 32 + 4 * 4 * (4096 + 64));
    let (x, mut out) = (numbers(5 * 4096), [0i32; 64]);
    run(&module, Launch::new(1, 64).with_shared_bytes(shared_bytes), (&x, &mut out));
    let sum = |at: usize| {
        (0..5).rev().fold(0, |sum, row| sum * 3 + x[row * 4096 + at] + x[row * 4096 + 4032 + at])
            * 3
            + 1
    };
    assert_eq!(out.to_vec(), (0..64).map(sum).collect_vec());
}

#[test]
fn a_pipeline_stages_what_the_caller_computes() {
    for (target, stages) in iproduct!([baseline(), sm_80()], [1, 3]) {
        let module = kernel(&target, [I32.global_ptr(); 2], |b, [x, out]| {
            let (x, thread) = (IrArray::new(b, x, "s32[5,64]"), b.expr(b.thread_id(Axis::X)));
            b.set_block_size(64);
            let sum = b.pipeline(stages).fold_filled(
                0..5,
                b.i32(0),
                ["s32[1,64]".parse().unwrap()],
                |row, [stage]| stage.write(b, (0, thread), row * x.read(b, (row, thread))),
                |_, [stage], sum| b.add(sum, stage.read(b, (0, 63 - thread))),
            );
            b.store(b.gep(out, [thread.value()]), sum);
        });
        let (x, mut out) = (numbers(5 * 64), [0i32; 64]);
        run(&module, Launch::new(1, 64), (&x, &mut out));
        let sum = |at: usize| (0..5).map(|row| row as i32 * x[row * 64 + 63 - at]).sum::<i32>();
        assert_eq!(out.to_vec(), (0..64).map(sum).collect_vec());
    }
}

#[test]
fn misuse_is_refused() {
    fn shared(b: &llscribe::Builder<'_>, shape: &str) -> IrArray {
        b.shared_array("x", shape)
    }
    let cases: [(Step, &str); 11] = [
        (&|b| _ = b.warp_grid([0, 4]), "warp_grid: a block has 1 to 32 warps, not [0, 4]"),
        (
            &|b| _ = [b.warp_grid([2, 2]), b.warp_grid([1, 2])],
            "warp_grid: [1, 2] warps have 64 threads, but the block has 128",
        ),
        (
            &|b| _ = b.warp_grid([2, 2]).zeros(F32, [48, 16]),
            "zeros: [2, 2] warps need rows in multiples of 32, not 48",
        ),
        (
            &|b| _ = b.warp_grid([1, 1]).zeros(F32, [4096, 4096]),
            "zeros: each thread would hold 524288 values of [4096, 4096]",
        ),
        (
            &|b| _ = b.warp_grid([1, 1]).read(&shared(b, "f32[16]")),
            "read: needs a matrix of fixed extents, such as a tile, but got f32[16]",
        ),
        (
            &|b| b.warp_grid([1, 1]).zeros(F32, [16, 8]).write(&shared(b, "f32[8,16]")),
            "write: the matrix is [16, 8], but the array [8, 16]",
        ),
        (
            &|b| _ = b.warp_grid([1, 1]).zeros(F32, [16, 8]).map(|it| b.folt(it, 0.0)),
            "map: i1 does not say what the elements are: use convert",
        ),
        (
            &|b| {
                _ = b
                    .warp_grid([1, 1])
                    .zeros(F32, [16, 8])
                    .add_product(&shared(b, "f16[16,16]"), &shared(b, "bf16[16,8]"))
            },
            "add_product: the factors are f16 and bf16: convert one",
        ),
        (
            &|b| {
                _ = b
                    .warp_grid([1, 1])
                    .zeros(F32, [16, 8])
                    .add_product(&shared(b, "f16[16,16]"), &shared(b, "f16[32,8]"))
            },
            "add_product: [16, 16] times [32, 8] cannot be added to [16, 8]",
        ),
        (&|b| _ = b.pipeline(0), "pipeline: it has 1 to 16 stages, not 0"),
        (
            &|b| {
                let pipeline = b.pipeline(2);
                for shape in ["f32[4]", "f32[8]"] {
                    pipeline.fold(0..2, (), |_| [shared(b, shape)], |_, _, ()| ());
                }
            },
            "fold: the stages hold f32[4]{0}, not f32[8]{0}",
        ),
    ];
    for ((build, wanted), target) in iproduct!(cases, [baseline(), sm_80()]) {
        assert_eq!(mistake(target, build), wanted);
    }
}
