//! Reductions and scans.

use llscribe::gpu::{Axis, Launch, Scan};
use llscribe::sim::Simulator;
use llscribe::{Builder, F16, F32, F64, I1, I8, I32, I64, Module, Target, Type, VOID, Value};

use crate::{baseline, floats, kernel, mistake, noise, run, sm_80, support, targets};

/// What the code knows about its block.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Known {
    Size,
    Bound,
    Nothing,
    /// It is in a function that the kernel calls.
    Callee,
}

const BLOCKS: [[u32; 3]; 14] = [
    [1, 1, 1],
    [5, 1, 1],
    [20, 1, 1],
    [16, 2, 1],
    [33, 1, 1],
    [48, 1, 1],
    [33, 2, 1],
    [8, 4, 3],
    [100, 1, 1],
    [128, 2, 1],
    [288, 1, 1],
    [650, 1, 1],
    [1000, 1, 1],
    [1024, 1, 1],
];
/// 0 stands for the whole block.
const GROUPS: [u32; 10] = [0, 1, 2, 8, 16, 32, 64, 96, 320, 512];
const PASSES: usize = 3;

/// The map `x -> a * x + b`, with `a` in the high half. Composing is associative, and no two
/// operands commute.
fn compose(f: u64, g: u64) -> u64 {
    let (a, b, c, d) = ((f >> 32) as u32, f as u32, (g >> 32) as u32, g as u32);
    u64::from(a.wrapping_mul(c)) << 32 | u64::from(b.wrapping_mul(c).wrapping_add(d))
}

fn emit_compose(b: &Builder<'_>, [p, q]: [Value; 2], [r, s]: [Value; 2]) -> [Value; 2] {
    [b.mul(p, r), b.add(b.mul(q, r), s)]
}

/// Writes, for each thread in each pass of a loop, what `operation` makes of its input.
fn check<const N: usize>(
    operation: impl Fn(&Builder<'_>, u32, [Value; 2]) -> [[Value; 2]; N],
    expected: impl Fn(&[u64], usize) -> [u64; N],
) {
    let knowns = [Known::Size, Known::Bound, Known::Nothing, Known::Callee];
    let cases = itertools::iproduct!(targets(), BLOCKS, GROUPS, knowns);
    for ((name, target), block, group, known) in cases {
        let threads: u32 = block.iter().product();
        if group > 2 * threads && known != Known::Size {
            continue;
        }
        let case = format!("{name}, block {block:?}, group {group}, {known:?}");
        let pass = |b: &Builder<'_>, [x, y, pass]: [Value; 3]| {
            let at = b.add(b.mul(pass, threads), b.linear_thread_id());
            let half = |array, at, half| b.gep(array, [b.add(b.mul(at, 2), half)]);
            let results = operation(b, group, [1, 0].map(|h| b.load(half(x, at, h))));
            for (result, [high, low]) in results.into_iter().enumerate() {
                let at = b.add(b.mul(at, N), result);
                b.store(half(y, at, 1), high);
                b.store(half(y, at, 0), low);
            }
        };
        let module = kernel(&target, [I32.global_ptr(); 2], |b, [x, y]| {
            match known {
                Known::Size => b.set_block_size(block),
                Known::Bound => b.set_max_threads(threads),
                _ => {}
            }
            let callee = (known == Known::Callee)
                .then(|| b.function("pass", VOID, [x.ty(), y.ty(), I32], pass));
            b.for_(0..PASSES as i32, |i| match callee {
                Some(callee) => drop(b.call(callee, [x, y, i])),
                None => pass(b, [x, y, i]),
            });
        });
        let x: Vec<u64> = noise(PASSES * threads as usize).map(|bits| bits | 1 << 32).collect();
        let words: Vec<u32> = x.iter().flat_map(|&x| [x as u32, (x >> 32) as u32]).collect();
        let mut y = vec![0u32; N * words.len()];
        // Only the kernels of one awkward size of block go through every llc.
        let (launch, args) = (Launch::new(1, block), (&words, &mut y));
        let counters = match threads == 66 && [0, 8, 32].contains(&group) {
            true => run(&module, launch, args),
            false => Simulator::new(&module).launch("k", launch, args).expect(&case),
        };
        assert_eq!(counters.bank_conflicts, 0, "{case}");
        let size = if group == 0 { threads } else { group } as usize;
        let groups = x.chunks(threads as usize).flat_map(|pass| pass.chunks(size));
        let each = groups.flat_map(|group| (0..group.len()).map(move |at| (group, at)));
        let wanted: Vec<u64> = each.flat_map(|(group, at)| expected(group, at)).collect();
        let got = y.chunks(2).map(|pair| u64::from(pair[1]) << 32 | u64::from(pair[0]));
        assert_eq!(got.zip(wanted).position(|(got, wanted)| got != wanted), None, "{case}");
    }
}

fn composed(maps: &[u64]) -> u64 {
    maps.iter().copied().fold(1 << 32, compose)
}

fn reduce(b: &Builder<'_>, group: u32, map: [Value; 2]) -> [Value; 2] {
    let combine = |f, g| emit_compose(b, f, g);
    match group {
        0 => b.block_reduce(map, combine),
        32 => b.warp_reduce(map, combine),
        _ => b.group_reduce(group, map, combine),
    }
}

fn scan(b: &Builder<'_>, group: u32, map: [Value; 2]) -> Scan<[Value; 2]> {
    let combine = |f, g| emit_compose(b, f, g);
    match group {
        0 => b.block_scan(map, combine),
        32 => b.warp_scan(map, combine),
        _ => b.group_scan(group, map, combine),
    }
}

#[test]
fn reductions_keep_order_in_every_block() {
    check(|b, group, map| [reduce(b, group, map)], |maps, _| [composed(maps)]);
}

#[test]
fn scans_keep_order_in_every_block() {
    check(
        |b, group, map| {
            let scan = scan(b, group, map);
            [scan.inclusive, scan.exclusive(b, [b.i32(1), b.i32(0)]), scan.total]
        },
        |maps, at| [composed(&maps[..=at]), composed(&maps[..at]), composed(maps)],
    );
}

/// Every ordered pair of operations meets in the scratch memory, with different widths.
#[test]
fn operations_in_a_row_do_not_race() {
    let steps: Vec<_> = itertools::iproduct!([false, true], [4, 16, 64, 320]).collect();
    let pairs = itertools::iproduct!(steps.clone(), steps).flat_map(|(a, b)| [a, b]);
    let pairs: Vec<(bool, u32)> = pairs.collect();
    for (_, target) in targets() {
        let module = kernel(&target, [I64.global_ptr()], |b, [y]| {
            b.set_block_size(640);
            let mut sum = b.i64(0);
            for (step, &(is_scan, group)) in pairs.iter().enumerate() {
                let value = b.constant(if step % 3 == 0 { I64 } else { I32 }, step);
                let total = match is_scan {
                    true => b.group_scan(group, value, |x, y| b.add(x, y)).total,
                    false => b.group_reduce(group, value, |x, y| b.add(x, y)),
                };
                sum = b.add(sum, b.zext(total, I64));
            }
            b.store(b.gep(y, [b.thread_id(Axis::X)]), sum);
        });
        let mut y = vec![0u64; 640];
        run(&module, Launch::new(1, 640), (&mut y,));
        let wanted =
            (0..).zip(&pairs).map(|(step, &(_, group))| step * u64::from(group)).sum::<u64>();
        assert_eq!(y, vec![wanted; 640]);
    }
}

fn float_sums(target: &Target, threads: u32) -> Vec<[u32; 4]> {
    let module = kernel(target, [F32.global_ptr(); 2], |b, [x, y]| {
        b.set_block_size(threads);
        let (thread, add) = (b.thread_id(Axis::X), |x, y| b.fadd(x, y));
        let value = b.load(b.gep(x, [thread]));
        let (sum, scan) = (b.block_reduce(value, add), b.block_scan(value, add));
        let before = b.select(b.eq(thread, 0), b.f32(0.0), scan.before);
        for (at, result) in (0..).zip([sum, scan.inclusive, before, scan.total]) {
            b.store(b.gep(y, [b.add(b.mul(thread, 4), at as u32)]), result);
        }
    });
    let mut y = vec![0f32; 4 * threads as usize];
    run(&module, Launch::new(1, threads), (&floats(threads as usize), &mut y));
    y.chunks(4).map(|results| [0, 1, 2, 3].map(|at| results[at].to_bits())).collect()
}

#[test]
fn floats_agree_bit_for_bit() {
    for threads in [7, 32, 100, 256, 1000] {
        let sums = targets().map(|(_, target)| float_sums(&target, threads));
        for results in &sums {
            let last = results[results.len() - 1][1];
            assert!(results.iter().all(|r| r[0] == sums[0][0][0] && r[3] == last), "{threads}");
            assert!(results.windows(2).all(|pair| pair[1][2] == pair[0][1]), "{threads}");
        }
    }
}

#[test]
fn values_of_any_type_travel_together() {
    for (_, target) in targets() {
        let module = kernel(&target, [F64.global_ptr()], |b, [y]| {
            b.set_block_size(70);
            let thread = b.thread_id(Axis::X);
            let pair = [b.uitofp(thread, F64), b.trunc(thread, I8)];
            let pair = b.aggregate(Type::structure(&[F64, I8]), pair);
            let values = (b.eq(thread, 69), b.uitofp(thread, F16), pair, b.gep(y, [thread]));
            let (any, largest, last, first) =
                b.block_reduce(values, |x, y| (b.or(x.0, y.0), b.maxnum(x.1, y.1), y.2, x.3));
            let narrow = [any, b.extractvalue(last, 1)].map(|value| b.uitofp(value, F64));
            let results = [narrow[0], b.fpext(largest, F64), b.extractvalue(last, 0), narrow[1]];
            b.if_(b.eq(thread, 40), || {
                (0..).zip(results).for_each(|(at, value)| b.store(b.gep(first, [at]), value));
            });
        });
        let mut y = [0f64; 70];
        run(&module, Launch::new(1, 70), (&mut y,));
        assert_eq!(y[..4], [1.0, 69.0, 69.0, 69.0]);
        support::assemble(&module);
    }
}

#[test]
fn barriers_are_few() {
    let table = [(8, [2, 0]), (32, [2, 0]), (256, [2, 1]), (1024, [3, 2])];
    for ((group, barriers), is_scan) in itertools::iproduct!(table, [false, true]) {
        let counted = targets().map(|(_, target)| {
            let module = kernel(&target, [], |b, []| {
                b.set_block_size(1024);
                let map = [b.thread_id(Axis::X); 2];
                match is_scan {
                    true => scan(b, group, map).total,
                    false => reduce(b, group, map),
                };
            });
            run(&module, Launch::new(1, 1024), ()).barriers
        });
        assert_eq!(counted, barriers, "groups of {group}");
    }
}

#[test]
fn a_dozen_reductions_share_one_scratch_array() {
    for ((_, target), words) in targets().into_iter().zip([2240, 128]) {
        let module = kernel(&target, [F64.global_ptr()], |b, [x]| {
            b.set_block_size(1024);
            let own = b.gep(x, [b.thread_id(Axis::X)]);
            let mean = |value| b.fdiv(b.block_reduce(value, |x, y| b.fadd(x, y)), 1024);
            b.store(own, (0..12).fold(b.load(own), |value, _| b.fadd(mean(value), 1)));
        });
        let mut x: Vec<f64> = (0..1024).map(f64::from).collect();
        run(&module, Launch::new(1, 1024), (&mut x,));
        assert_eq!(x, [511.5 + 12.0; 1024]);
        let text = module.to_string();
        assert_eq!(text.matches("addrspace(3) global").count(), 1);
        assert!(text.contains(&format!("addrspace(3) global [{words} x i32] undef")));
    }
}

#[test]
fn every_form_assembles() {
    for (_, target) in targets().into_iter().chain([("", sm_80().with_llvm(15))]) {
        let module = Module::new("test", target);
        for (threads, group) in [(Some(48), 4), (Some(96), 0), (Some(330), 0), (None, 0)] {
            module.kernel("", [I32.global_ptr()], |b, [x]| {
                threads.inspect(|&threads| b.set_block_size(threads));
                let own = b.gep(x, [b.linear_thread_id()]);
                let total =
                    b.group_reduce([1024, group][usize::from(group > 0)], b.load(own), |x, y| {
                        b.sub(x, y)
                    });
                let scan = scan(b, group, [total, b.load(own)]);
                b.store(own, b.add(scan.inclusive[1], b.add(scan.before[1], scan.total[1])));
            });
        }
        support::assemble(&module.finish().unwrap());
    }
}

#[test]
fn snapshots() {
    for (name, target) in targets() {
        let with = |operation: &dyn Fn(&Builder<'_>, Value) -> Value| {
            kernel(&target, [I32.global_ptr()], |b, [x]| {
                b.set_block_size(64);
                let own = b.gep(x, [b.thread_id(Axis::X)]);
                b.store(own, operation(b, b.load(own)));
            })
        };
        let reduction = with(&|b, value| b.block_reduce(value, |x, y| b.add(x, y)));
        support::snapshot(&format!("gpu_reduce_{name}"), &reduction);
        let scan = with(&|b, value| b.block_scan(value, |x, y| b.add(x, y)).inclusive);
        support::snapshot(&format!("gpu_scan_{name}"), &scan);
    }
}

#[test]
fn the_combiners_error_comes_back() {
    for (_, target) in targets() {
        let (module, mut calls) = (Module::new("test", target), 0);
        let result = module.kernel("k", [I32], |b, [x]| {
            let failing = |_, _| {
                calls += 1;
                Err::<Value, _>("no")
            };
            b.block_scan(x, failing).map(drop)
        });
        assert_eq!((result, calls), (Err("no"), 1));
        assert!(module.finish().is_err());
    }
}

#[test]
fn mistakes() {
    for (_, target) in targets() {
        let message = |threads, ty: Type, result: Type| {
            mistake(target.clone(), |b| {
                b.group_reduce(threads, b.zero(ty), |_, _| b.zero(result));
            })
        };
        let sizes = "group_reduce: a group has a power of two or a multiple of 32 threads, not";
        assert_eq!(message(0, I32, I32), format!("{sizes} 0"));
        assert_eq!(message(48, I32, I32), format!("{sizes} 48"));
        assert_eq!(message(64, I32, I1), "group_reduce: the combiner takes (i32) but gives (i1)");
        let empty = Type::structure(&[]).array(1 << 40);
        assert!(message(64, empty, empty).ends_with("is too large for a thread's registers"));
    }
    let wide = mistake(baseline(), |b| drop(b.block_reduce(vec![b.f64(0.0); 6], |x, _| x)));
    assert!(wide.ends_with("to 53760 bytes, but the limit is 49152"), "{wide}");
    let uneven =
        mistake(sm_80(), |b| drop(b.warp_scan(vec![b.i32(0)], |x, _| x).exclusive(b, vec![])));
    assert_eq!(uneven, "exclusive: the scan has 1 values, but the identity 0");
}
