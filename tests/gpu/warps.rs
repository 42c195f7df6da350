//! Shuffles and votes.

use llscribe::gpu::{Axis, Launch, Warp};
use llscribe::{AtomicOp, Builder, F16, F32, F64, I1, I8, I32, I64, I128, Type, Value};

use crate::{Step, baseline, floats, kernel, mistake, noise, run, sm_80, support};

#[test]
fn shuffles_read_the_right_lane() {
    for width in [32u32, 8] {
        let module = kernel(&sm_80(), [I32.global_ptr()], |b, [y]| {
            let (warp, thread) = (b.warp().width(width), b.thread_id(Axis::X));
            let sources = [
                warp.shuffle(thread, b.add(b.lane_id(), 5)),
                warp.shuffle_up(thread, 3),
                warp.shuffle_down(thread, 3),
                warp.shuffle_xor(thread, 6),
            ];
            b.store(
                b.gep(b.bitcast(y, I32.array(4).global_ptr()), [thread]),
                b.aggregate(I32.array(4), sources),
            );
        });
        let mut y = [0u32; 64 * 4];
        run(&module, Launch::new(1, 64), (&mut y,));
        for (thread, sources) in (0u32..).zip(y.chunks(4)) {
            let (lane, first) = (thread % width, thread / width * width);
            let up = if lane >= 3 { thread - 3 } else { thread };
            let down = if lane + 3 < width { thread + 3 } else { thread };
            assert_eq!(sources, [first + (lane + 5) % width, up, down, thread ^ 6]);
        }
        support::snapshot(&format!("gpu_shuffles_{width}"), &module);
    }
}

#[test]
fn shuffles_move_any_type() {
    // Each takes 16 bytes with no padding, or divides them.
    let mixed = Type::structure(&[F64, F16.vector(2), I8.array(4)]);
    let types = [I8, F16, F32, I64, F64, I128, F32.vector(4), I8.vector(4), mixed];
    let module = kernel(&sm_80(), [I8.global_ptr(); 2], |b, [x, y]| {
        for (index, ty) in (0u32..).zip(types) {
            let offset = b.mul(b.add(b.thread_id(Axis::X), index * 2), 16);
            let [x, y] = [x, y].map(|p| b.bitcast(b.gep(p, [offset]), ty.global_ptr()));
            b.store(y, b.warp().members(3).shuffle_xor(b.load(x), 1));
        }
    });
    // No NaN, whose bits need not survive.
    let x: Vec<u8> = noise(32 * types.len()).map(|bits| bits as u8 & 0xbf).collect();
    let mut y = vec![0u8; x.len()];
    run(&module, Launch::new(1, 2), (&x, &mut y));
    for ((x, y), size) in x.chunks(32).zip(y.chunks(32)).zip([1, 2, 4, 8, 8, 16, 16, 4, 16]) {
        assert_eq!((&y[..size], &y[16..][..size]), (&x[16..][..size], &x[..size]));
    }
    support::assemble(&module);
}

#[test]
fn votes_count_only_members() {
    let module = kernel(&sm_80(), [I32.global_ptr()], |b, [y]| {
        b.set_block_size(40);
        let thread = b.thread_id(Axis::X);
        let write =
            |at: u32, value| b.store(b.gep(y, [b.add(thread, 40 * at)]), b.zext(value, I32));
        write(0, b.warp().ballot(b.eq(b.urem(thread, 3), 0)));
        write(1, b.warp().any(b.eq(thread, 35)));
        write(2, b.warp().all(b.ugt(thread, 0)));
        b.if_(b.ult(thread, 4), || write(3, b.warp().members(0xf).ballot(b.bool(true))));
    });
    let mut y = [0u32; 160];
    run(&module, Launch::new(1, 40), (&mut y,));
    for (answers, [first, second]) in y.chunks(40).zip([[0x4924_9249, 0x92], [0, 1], [0, 1]]) {
        assert_eq!(answers, [vec![first; 32], vec![second; 8]].concat());
    }
    assert_eq!(y[120..125], [15, 15, 15, 15, 0]);
    support::snapshot("gpu_votes", &module);
}

#[test]
fn a_short_warp_votes_in_a_block_of_unstated_size() {
    let module = kernel(&sm_80(), [I32.global_ptr()], |b, [y]| {
        b.store(b.gep(y, [b.thread_id(Axis::X)]), b.warp().ballot(b.bool(true)));
    });
    let mut y = [0u32; 35];
    run(&module, Launch::new(1, 35), (&mut y,));
    assert_eq!((y[0], y[34]), (u32::MAX, 7));
}

#[test]
fn a_warp_barrier_orders_shared_memory() {
    let module = kernel(&sm_80(), [I32.global_ptr()], |b, [y]| {
        let (slots, lane) = (b.shared_array("slots", "s32[32]"), b.lane_id());
        slots.write(b, [lane], lane);
        b.warp().barrier();
        b.store(b.gep(y, [lane]), slots.read(b, [b.sub(31, lane)]));
    });
    let mut y = [0u32; 32];
    run(&module, Launch::new(1, 32), (&mut y,));
    assert_eq!(y, std::array::from_fn(|lane| 31 - lane as u32));
    support::snapshot("gpu_warp_barrier", &module);
}

#[test]
fn the_baseline_says_which_target_has_warps() {
    type Call = fn(Warp<'_>, Value);
    let calls: [(&str, Call); 4] = [
        ("shuffle_down", |warp, x| _ = warp.shuffle_down(x, 1)),
        ("ballot", |warp, x| _ = warp.ballot(x)),
        ("all", |warp, x| _ = warp.all(x)),
        ("barrier", |warp, _| warp.barrier()),
    ];
    for (name, call) in calls {
        let message = mistake(baseline(), |b| call(b.warp(), b.zero(I1)));
        assert!(message.starts_with(name) && message.contains("with_sm(70)"), "{message}");
    }
}

#[test]
fn mistakes() {
    let cases: [(Step<'_, Value>, &str); 4] = [
        (
            &|b| b.warp().width(3).shuffle(b.i32(0), 0),
            "shuffle: the width is 1, 2, 4 ... 32, not 3",
        ),
        (&|b| b.warp().shuffle_up(b.i32(0), 32), "shuffle_up: lanes go from 0 to 31, not to 32"),
        (
            &|b| b.warp().width(8).any(b.bool(true)),
            "any: only a shuffle has a width: choose the members",
        ),
        (&|b| b.warp().ballot(b.i32(1)), "ballot: expected i1, but got i32"),
    ];
    for (call, message) in cases {
        assert_eq!(mistake(sm_80(), |b| _ = call(b)), message);
    }
}

#[test]
fn match_and_redux_count_only_members() {
    use AtomicOp::*;
    let ops = [Add, And, Or, Xor, Min, Max, UMin, UMax];
    let members = 0x0fff_fff0;
    let module = kernel(&sm_80(), [I64.global_ptr(), I32.array(11).global_ptr()], |b, [x, y]| {
        let (lane, warp) = (b.lane_id(), b.warp().members(members));
        b.if_(b.ult(b.sub(lane, 4), 24), || {
            let own = b.load(b.gep(x, [lane]));
            let all = [own, b.lshr(own, 60)].map(|it| b.zext(warp.match_all(it), I32));
            let totals = ops.map(|op| warp.redux(op, b.trunc(own, I32)));
            let results = [&[warp.match_any(own)], &all[..], &totals].concat();
            // Results that only a branch uses must still come from all members.
            b.if_(b.ne(lane, 9), || b.store(b.gep(y, [lane]), b.aggregate(I32.array(11), results)));
        });
    });
    support::assemble(&module);
    let x: Vec<u64> = noise(32).map(|bits| bits & 0x1_8000_0003 | 0x70).collect();
    let mut y = [0u32; 32 * 11];
    run(&module, Launch::new(1, 32), (&x, &mut y));
    let words = || x[4..28].iter().map(|&it| it as u32);
    let signed = || words().map(|it| it as i32);
    let totals = [
        words().reduce(u32::wrapping_add),
        words().reduce(|x, y| x & y),
        words().reduce(|x, y| x | y),
        words().reduce(|x, y| x ^ y),
        signed().min().map(|it| it as u32),
        signed().max().map(|it| it as u32),
        words().min(),
        words().max(),
    ];
    for lane in (4..28).filter(|&lane| lane != 9) {
        let peers = (4..28).filter(|&other| x[other] == x[lane]).map(|other| 1 << other).sum();
        assert_eq!(
            y[lane * 11..][..11],
            [&[peers, 0, 1], &totals.map(Option::unwrap)[..]].concat()
        );
    }
    assert_eq!(
        mistake(sm_80(), |b| _ = b.warp().redux(FAdd, 1)),
        "redux: a warp cannot reduce by FAdd"
    );
    assert!(
        mistake(baseline().with_sm(75), |b| _ = b.warp().redux(Add, 1)).contains("with_sm(80)")
    );
}

#[test]
fn a_reduction_has_no_needless_shuffle() {
    type Combine = fn(&Builder<'_>, Value, Value) -> Value;
    let cases: [(Type, u32, Combine, [usize; 2]); 6] = [
        (I32, 80, |b, x, y| b.add(x, y), [0, 1]),
        (I32, 80, |b, x, y| b.umin(y, x), [0, 1]),
        (I32, 70, |b, x, y| b.add(x, y), [5, 0]),
        (I32, 80, |b, x, y| b.mul(x, y), [5, 0]),
        (F32, 80, |b, x, y| b.fadd(x, y), [5, 0]),
        // Only the first lane has the operands of this one in order, so it hands the total round.
        (I32, 80, |b, x, y| b.select(b.eq(x, 0), y, x), [6, 0]),
    ];
    for (ty, sm, combine, wanted) in cases {
        let module = kernel(&baseline().with_sm(sm), [ty.global_ptr()], |b, [x]| {
            b.set_block_size(64);
            let own = b.gep(x, [b.thread_id(Axis::X)]);
            b.store(own, b.warp_reduce(b.load(own), |x, y| combine(b, x, y)));
        });
        let (text, mut x) =
            (module.to_string(), floats(64).iter().map(|it| it.to_bits() | 1).collect::<Vec<_>>());
        let calls =
            |name| text.lines().filter(|line| line.contains("call") && line.contains(name)).count();
        assert_eq!([calls("shfl"), calls("redux")], wanted, "{text}");
        run(&module, Launch::new(1, 64), (&mut x,));
        assert!(x.chunks(32).all(|warp| warp.iter().all(|&it| it == warp[0])) && x[0] != x[32]);
    }
}
