//! Seeded schedules, resident blocks, and the strict memory model.

use itertools::Itertools;
use llscribe::Ordering::{AcqRel, Acquire, Monotonic, Release, SeqCst};
use llscribe::gpu::{Axis, Launch};
use llscribe::sim::{Finding, Kind, Schedule, Simulator};
use llscribe::{Access, AtomicOp, Builder, I32, Ordering, Scope, Value};

use crate::simulator;

fn kernel(body: impl FnOnce(&Builder, Value)) -> Simulator {
    simulator(|module| _ = module.kernel("k", [I32.global_ptr()], |b, [words]| body(b, words)))
}

fn run(
    sim: &mut Simulator,
    schedule: impl Into<Option<Schedule>>,
    launch: Launch,
) -> Result<Vec<i32>, Finding> {
    let mut words = vec![0; 512];
    sim.set_schedule(schedule);
    sim.launch("k", launch, [&mut words]).map(|_| words)
}

fn atomic(ordering: Ordering) -> Access {
    Access::new().atomic(ordering)
}

/// Spins until a word passes a test, and gives it.
fn wait(b: &Builder, word: Value, ordering: Ordering, test: impl Fn(Value) -> Value) -> Value {
    b.loop_(b.i32(0), |_, it| {
        let seen = b.load_with(word, atomic(ordering));
        b.if_(test(seen), || it.break_(seen));
        seen
    })
}

/// Each block adds its id and 1 to those before it. A record is a status, a sum and a prefix. A
/// block that runs after all those before it reads only prefixes.
fn look_back(fences_its_sum: bool, payload: Access) -> Simulator {
    kernel(|b, words| {
        let (block, record) =
            (b.block_id(Axis::X), |block, at| b.gep(words, [b.add(b.mul(block, 3), at)]));
        let publish = |at: i32, value: Value, is_fenced: bool| {
            b.store_with(record(block, b.i32(at)), value, payload);
            if is_fenced {
                b.fence(Release, Scope::Device);
            }
            b.store_with(record(block, b.i32(0)), at, atomic(Monotonic));
        };
        publish(1, b.add(block, 1), fences_its_sum);
        let (_, sum) = b.while_(
            (block, b.add(block, 1)),
            |it| b.ne(it.0, 0),
            |(next, sum)| {
                let other = b.sub(next, 1);
                let status = wait(b, record(other, b.i32(0)), Acquire, |it| b.ne(it, 0));
                (
                    b.select(b.eq(status, 2), 0, other),
                    b.add(sum, b.load_with(record(other, status), payload)),
                )
            },
        );
        publish(2, sum, true);
    })
}

fn prefixes(words: &[i32]) -> Vec<i32> {
    words[2..].iter().step_by(3).take(8).copied().collect()
}

const PREFIXES: [i32; 8] = [1, 3, 6, 10, 15, 21, 28, 36];

#[test]
fn a_look_back_without_its_fence_is_caught_and_replayed() {
    let (mut sim, launch) = (look_back(false, Access::new()), Launch::new(8, 1));
    assert_eq!(prefixes(&run(&mut sim, None, launch).unwrap()), PREFIXES);
    let findings = (0..20)
        .filter_map(|seed| run(&mut sim, Schedule::seeded(seed), launch).err())
        .collect_vec();
    assert!(findings.len() >= 10, "only {} of 20 seeds found it", findings.len());
    for finding in findings {
        let schedule = finding.schedule().unwrap();
        assert_eq!(finding.kind(), Kind::DataRace);
        assert!(finding.to_string().ends_with(&format!("under {schedule}")));
        assert_eq!(run(&mut look_back(false, Access::new()), schedule, launch), Err(finding));
    }
}

#[test]
fn a_payload_that_is_atomic_too_comes_stale_without_the_fence() {
    let mut sim = look_back(false, atomic(Monotonic));
    let mut results =
        (0..40).map(|seed| run(&mut sim, Schedule::seeded(seed), Launch::new(8, 1)).unwrap());
    assert!(results.any(|words| prefixes(&words) != PREFIXES));
}

#[test]
fn the_right_look_back_passes() {
    for payload in [Access::new(), atomic(Monotonic)] {
        let mut sim = look_back(true, payload);
        for seed in 0..200 {
            sim.set_strict(seed % 2 == 0);
            let schedule = Schedule::seeded(seed).resident_blocks(1 + seed as u32 % 9);
            assert_eq!(prefixes(&run(&mut sim, schedule, Launch::new(8, 1)).unwrap()), PREFIXES);
        }
    }
}

/// Each block passes a number through its shared memory, and then to a thread of the next block.
#[test]
fn a_barrier_across_the_grid_needs_every_block_resident() {
    let build = |ordering| {
        kernel(|b, words| {
            let (thread, block) = (b.expr(b.thread_id(Axis::X)), b.expr(b.block_id(Axis::X)));
            let own = b.shared_array("own", "s32[40]");
            own.write(b, [thread], block * 100 + thread);
            b.barrier();
            b.store(b.gep(words, [block * 40 + thread + 1]), own.read(b, [39 - thread]));
            b.barrier();
            b.if_(thread.eq(0).value(), || {
                b.atomicrmw(AtomicOp::Add, words, 1, ordering);
                wait(b, words, Acquire, |count| b.eq(count, 5));
            });
            b.barrier();
            let next = b.load(b.gep(words, [(block + 1).urem(5) * 40 + thread + 1]));
            b.store(b.gep(words, [block * 40 + thread + 256]), b.add(next, own.read(b, [thread])));
        })
    };
    let (mut sim, launch) = (build(Release), Launch::new(5, 40));
    let wanted = (0..200).map(|at| (at / 40 + (at / 40 + 1) % 5) * 100 + 39).collect_vec();
    for seed in 0..20 {
        sim.set_strict(seed % 2 == 0);
        assert_eq!(
            run(&mut sim, Schedule::seeded(seed).resident_blocks(5), launch).unwrap()[256..456],
            wanted
        );
    }
    let stuck = run(&mut sim, Schedule::seeded(0).resident_blocks(4), launch).unwrap_err();
    assert_eq!(stuck.kind(), Kind::StepLimit);
    assert!(stuck.message().ends_with("it may wait for a block that is not resident"), "{stuck}");
    assert_eq!(
        run(&mut sim, Schedule::seeded(0).resident_blocks(0), launch).unwrap_err().kind(),
        Kind::BadLaunch
    );
    assert_eq!(run(&mut sim, Schedule::seeded(0), launch).unwrap()[256..456], wanted);
    assert_eq!(
        run(&mut build(Monotonic), Schedule::seeded(0), launch).unwrap_err().kind(),
        Kind::DataRace
    );
}

#[test]
fn warps_and_lanes_take_turns_at_random() {
    let first_to_arrive = |threads: u32, diverges: bool| {
        let mut sim = kernel(|b, words| {
            let thread = b.thread_id(Axis::X);
            let claim = || _ = b.cmpxchg(words, 0, b.add(thread, 1), Monotonic);
            if diverges { b.if_else(b.eq(thread, 0), claim, claim) } else { claim() }
        });
        let winners = (0..60).map(|seed| {
            run(&mut sim, Schedule::seeded(seed), Launch::new(1, threads)).unwrap()[0] - 1
        });
        winners.collect_vec()
    };
    assert_eq!(first_to_arrive(128, false).iter().map(|thread| thread / 32).unique().count(), 4);
    assert!(first_to_arrive(32, false).iter().unique().count() > 16);
    assert_eq!(first_to_arrive(2, true).iter().unique().count(), 2);
}

#[test]
fn a_race_is_found_between_interleaved_blocks() {
    // A block's own barrier must not order it after another block's earlier access.
    let mut sim = kernel(|b, words| {
        let is_first = b.eq(b.block_id(Axis::X), 0);
        b.if_(is_first, || b.store(words, 1));
        b.atomicrmw(AtomicOp::Add, b.gep(words, [1]), 1, Monotonic);
        b.barrier();
        b.if_(b.not(is_first), || _ = b.load_with(words, Access::new().volatile()));
    });
    for seed in 0..20 {
        assert_eq!(
            run(&mut sim, Schedule::seeded(seed), Launch::new(2, 1)).unwrap_err().kind(),
            Kind::DataRace
        );
    }
}

#[test]
fn with_full_fences_one_of_two_threads_sees_the_other() {
    let both_miss = |ordering| {
        let mut sim = kernel(|b, words| {
            let own = b.block_id(Axis::X);
            b.store_with(b.gep(words, [own]), 1, atomic(Monotonic));
            b.fence(ordering, Scope::Device);
            b.store(
                b.gep(words, [b.add(own, 2)]),
                b.load_with(b.gep(words, [b.xor(own, 1)]), atomic(Monotonic)),
            );
        });
        (0..100).any(|seed| {
            run(&mut sim, Schedule::seeded(seed), Launch::new(2, 1)).unwrap()[2..4] == [0, 0]
        })
    };
    assert_eq!([both_miss(AcqRel), both_miss(SeqCst)], [true, false]);
}

/// Block 0 writes word 0 and then runs `send`. Block 1 runs `receive`, and then reads that word.
fn passes(
    strict: bool,
    send: impl Fn(&Builder, [Value; 2]),
    receive: impl Fn(&Builder, [Value; 2]),
    read: Access,
) -> bool {
    let mut sim = kernel(|b, words| {
        let flags = [1, 2].map(|at| b.gep(words, [at]));
        let write = || {
            b.store(words, 7);
            send(b, flags);
        };
        b.if_else(b.eq(b.block_id(Axis::X), 0), write, || {
            receive(b, flags);
            b.load_with(words, read);
        });
    });
    sim.set_strict(strict);
    let outcome = run(&mut sim, None, Launch::new(2, 1));
    outcome.inspect_err(|finding| assert_eq!(finding.kind(), Kind::DataRace)).is_ok()
}

#[test]
fn the_strict_model_takes_only_what_ptx_promises() {
    let store = |at: usize, access| {
        move |b: &Builder, flags: [Value; 2]| b.store_with(flags[at], 1, access)
    };
    let load = |at: usize, access| {
        move |b: &Builder, flags: [Value; 2]| _ = b.load_with(flags[at], access)
    };
    let (release, acquire, relaxed, plain) =
        (atomic(Release), atomic(Acquire), atomic(Monotonic), Access::new());
    for strict in [false, true] {
        assert!(passes(strict, store(0, release), load(0, acquire), plain));
        assert!(!passes(strict, store(0, release), load(0, relaxed), plain));
        assert!(!passes(strict, store(0, relaxed), load(0, acquire), plain));
        assert_eq!(passes(strict, store(0, release), load(0, relaxed), plain.volatile()), !strict);
        let elsewhere = |b: &Builder, flags| {
            [store(0, release), store(1, relaxed)].iter().for_each(|it| it(b, flags))
        };
        assert_eq!(passes(strict, elsewhere, load(1, acquire), plain), !strict);
        let afterwards = |b: &Builder, flags| {
            [load(0, relaxed), load(1, acquire)].iter().for_each(|it| it(b, flags))
        };
        assert_eq!(passes(strict, store(0, release), afterwards, plain), !strict);
        assert!(!passes(strict, store(0, release.scope(Scope::Block)), load(0, acquire), plain));
        assert!(passes(strict, store(0, release.scope(Scope::System)), load(0, acquire), plain));
    }
}

#[test]
fn a_blocks_scope_is_enough_within_it() {
    let mut sim =
        kernel(|b, words| _ = b.atomicrmw_scoped(AtomicOp::Add, words, 1, Monotonic, Scope::Block));
    assert_eq!(run(&mut sim, None, Launch::new(1, 96)).unwrap()[0], 96);
    let finding = run(&mut sim, None, Launch::new(2, 1)).unwrap_err();
    assert!(finding.message().ends_with("is none for another block"), "{finding}");
}
