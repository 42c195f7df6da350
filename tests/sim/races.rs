//! Data races, and the ways to order threads.

use llscribe::gpu::{Axis, Launch};
use llscribe::sim::{Kind, Simulator};
use llscribe::{Access, AtomicOp, Builder, I8, I32, Module, Ordering, Scope, Target, Value};

use crate::{run, threads, twins};

fn fence(b: &Builder, scope: Option<Scope>) {
    scope.into_iter().for_each(|scope| b.fence(Ordering::SeqCst, scope));
}

#[test]
fn a_missing_barrier_is_a_race_whichever_side_runs_first() {
    for (count, partner) in [(64, 63), (64, 32), (32, 1)] {
        let (finding, words) = twins(Kind::DataRace, threads(count), |b, words, id, bug| {
            let tile = b.shared_array("tile", "s32[64]");
            tile.write(b, [id], id);
            (!bug).then(|| b.barrier());
            b.store(b.gep(words, [id]), tile.read(b, [b.xor(id, partner)]));
        });
        assert_eq!(words[..2], [partner, partner ^ 1]);
        let lines = [finding.location(), finding.related_location()].map(|at| at.unwrap().line());
        assert_eq!(lines[0].abs_diff(lines[1]), 2, "{finding}");
    }
}

#[test]
fn a_write_races_with_any_one_of_many_earlier_reads() {
    for writer in [0, 31, 32, 95] {
        twins(Kind::DataRace, threads(96), |b, words, id, bug| {
            b.load(words);
            if bug {
                b.warp().barrier()
            } else {
                b.barrier()
            }
            b.if_(b.eq(id, writer), || b.store(words, 1));
        });
    }
}

#[test]
fn a_warp_sync_orders_its_members_but_a_shuffle_does_not() {
    twins(Kind::DataRace, threads(64), |b, words, id, bug| {
        b.for_(0..3, |_| {
            b.store(b.gep(words, [id]), id);
            b.warp().barrier();
            b.load(b.gep(words, [b.xor(id, 5)]));
            if bug { _ = b.warp().shuffle(id, 0) } else { b.warp().barrier() }
        });
    });
    twins(Kind::DataRace, threads(32), |b, words, id, bug| {
        b.store(b.gep(words, [id]), id);
        b.warp().members(b.shl(b.i32(0xffff), b.and(id, 16))).barrier();
        b.load(b.gep(words, [b.xor(id, if bug { 16 } else { 8 })]));
    });
}

#[test]
fn blocks_race_whatever_barriers_they_have() {
    let (finding, _) = twins(Kind::DataRace, Launch::new(3, 1), |b, words, _, bug| {
        b.barrier();
        b.store(b.gep(words, [b.urem(b.block_id(Axis::X), if bug { 2 } else { 3 })]), 1);
        b.barrier();
    });
    assert_eq!(finding.block(), Some([2, 0, 0]));
    assert!(finding.message().contains("races with the write by thread 0 of block 0"), "{finding}");
}

#[test]
fn races_are_judged_byte_by_byte() {
    twins(Kind::DataRace, threads(64), |b, words, id, bug| {
        let byte = b.gep(b.bitcast(words, I8.global_ptr()), [id]);
        b.store(byte, 1);
        b.load(if bug { b.gep(words, [b.lshr(id, 2)]) } else { byte });
    });
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    let (_, words) = twins(Kind::DataRace, Launch::new(4, 100), |b, words, _, bug| {
        b.atomicrmw(AtomicOp::Add, words, 2, Ordering::Monotonic);
        b.atomic_update(words, |old| b.add(old, 1));
        b.load_with(
            words,
            if bug { Access::new() } else { Access::new().atomic(Ordering::Monotonic) },
        );
    });
    assert_eq!(words[0], 1200);
}

#[test]
fn an_atomic_read_does_not_hide_a_plain_one() {
    let atomic = Access::new().atomic(Ordering::Monotonic);
    twins(Kind::DataRace, threads(64), |b, words, id, bug| {
        b.if_(b.eq(b.lane_id(), 0), || {
            b.load_with(words, atomic);
            b.load_with(words, if bug { Access::new() } else { atomic });
            b.if_(b.eq(id, 32), || _ = b.atomic_combine(AtomicOp::Add, words, 1));
        });
    });
    twins(Kind::DataRace, threads(8), |b, words, id, bug| {
        b.atomic_combine(AtomicOp::Add, words, 1);
        b.if_(b.eq(id, 1), || _ = b.load_with(words, atomic));
        (!bug).then(|| b.barrier());
        b.if_(b.eq(id, 0), || b.store(b.gep(words, [1]), b.load(words)));
    });
}

fn count_under_a_lock(b: &Builder, words: Value, [acquire, release]: [Option<Scope>; 2]) {
    b.while_((), |()| b.not(b.cmpxchg(words, 0, 1, Ordering::Monotonic).1), |()| ());
    fence(b, acquire);
    let count = b.gep(words, [1]);
    b.store(count, b.add(b.load(count), 1));
    fence(b, release);
    b.atomicrmw(AtomicOp::Xchg, words, 0, Ordering::Monotonic);
}

#[test]
fn a_spin_lock_needs_both_its_fences_at_a_scope_that_is_wide_enough() {
    let (block, device) = (Some(Scope::Block), Some(Scope::Device));
    for planted in [[None, device], [device, None], [block, device], [device, block]] {
        let (_, words) = twins(Kind::DataRace, Launch::new(3, 70), |b, words, _, bug| {
            count_under_a_lock(b, words, if bug { planted } else { [device; 2] });
        });
        assert_eq!(words[..2], [0, 210]);
    }
    let words = run(threads(1024), |b, words, _| count_under_a_lock(b, words, [block; 2]));
    assert_eq!(words.unwrap()[1], 1024);
}

#[test]
fn before_sm_70_only_one_lane_of_a_warp_may_spin() {
    let module = Module::new("test", Target::nvptx64());
    module.kernel("k", [I32.global_ptr()], |b, [words]| {
        count_under_a_lock(b, words, [Some(Scope::Device); 2]);
    });
    let (mut sim, mut words) = (Simulator::new(&module.finish().unwrap()), [0; 2]);
    sim.set_step_limit(1 << 20);
    sim.launch("k", Launch::new(9, 1), [&mut words]).unwrap();
    assert_eq!(words, [0, 9]);
    let finding = sim.launch("k", threads(2), [&mut words]).unwrap_err();
    assert_eq!(finding.kind(), Kind::StepLimit);
    assert!(finding.to_string().contains("before sm_70"), "{finding}");
}

#[test]
fn a_thread_may_wait_for_a_later_one() {
    for setter in [1, 63] {
        let (_, words) = twins(Kind::DataRace, threads(64), |b, words, id, bug| {
            let (data, flag) = (b.gep(words, [1]), |ordering| Access::new().atomic(ordering));
            b.if_(b.eq(id, 0), || {
                b.while_((), |()| b.eq(b.load_with(words, flag(Ordering::Acquire)), 0), |()| ());
                b.store(b.gep(words, [2]), b.load(data));
            });
            b.if_(b.eq(id, setter), || {
                (!bug).then(|| b.store(data, 42));
                b.store_with(words, 1, flag(Ordering::Release));
                bug.then(|| b.store(data, 42));
            });
        });
        assert_eq!(words[2], 42);
    }
}

/// Each block writes 32 partial results, and the last to finish sums them all.
fn last_block_sum(
    b: &Builder,
    words: Value,
    id: Value,
    publish: impl Fn(),
    read: impl Fn(Value) -> Value,
) {
    let partials = b.gep(words, [32]);
    b.store(b.gep(partials, [b.global_thread_id()]), b.block_id(Axis::X));
    publish();
    let ticket = b.if_else(
        b.eq(id, 0),
        || b.atomicrmw(AtomicOp::Add, words, 1, Ordering::Monotonic),
        || b.i32(0),
    );
    b.if_(b.barrier_any(b.eq(ticket, 49)), || {
        let column = |row| read(b.gep(partials, [b.add(b.mul(row, 32), id)]));
        let sum = b.fold(0..50, b.i32(0), |row, sum| b.add(sum, column(row)));
        b.atomicrmw(AtomicOp::Add, b.gep(words, [1]), sum, Ordering::Monotonic);
    });
}

#[test]
fn the_last_block_may_read_what_the_others_published() {
    for (fence_first, volatile) in [(true, true), (true, false), (false, false)] {
        for missing in 0..3 {
            let (_, words) = twins(Kind::DataRace, Launch::new(50, 32), |b, words, id, bug| {
                let has = |part| !bug || part != missing;
                let publish = || {
                    fence(b, (fence_first && has(0)).then_some(Scope::Device));
                    has(1).then(|| b.barrier());
                    fence(b, (!fence_first && has(0)).then_some(Scope::Device));
                };
                last_block_sum(b, words, id, publish, |address| {
                    fence(b, (!volatile && has(2)).then_some(Scope::Device));
                    let access =
                        if volatile && has(2) { Access::new().volatile() } else { Access::new() };
                    b.load_with(address, access)
                });
            });
            assert_eq!(words[1], 32 * (0..50).sum::<i32>());
        }
    }
}
