//! Reports by line, and races that an author means.

use llscribe::array::IrArray;
use llscribe::gpu::Axis;
use llscribe::sim::{Kind, Simulator};
use llscribe::{Access, I32};

use crate::{simulator, threads, twins};

#[test]
fn lines_that_no_thread_reached_are_listed_over_all_launches() {
    let start = line!();
    let mut sim = simulator(|module| {
        module.function("unused", I32, [], |b, []| b.add(b.thread_id(Axis::X), 1));
        module.kernel("k", [I32.global_ptr(), I32], |b, [out, choice]| {
            b.if_(b.eq(choice, 1), || b.store(out, 1));
            b.if_(b.eq(choice, 2), || b.trap());
            (3..5).for_each(|copy| b.if_(b.eq(choice, copy), || b.store(out, copy)));
        });
    });
    let unreached =
        |sim: &Simulator| Vec::from_iter(sim.unreached_lines().iter().map(|it| it.line() - start));
    assert_eq!(unreached(&sim), [2, 3, 4, 5, 6]);
    for (choice, rest) in [(0, &[2, 4, 5, 6][..]), (4, &[2, 4, 5]), (1, &[2, 5]), (2, &[2])] {
        assert_eq!(sim.launch("k", threads(1), (&mut [0], choice)).is_err(), choice == 2);
        assert_eq!(unreached(&sim), rest);
    }
}

#[test]
fn conflicts_and_wasted_sectors_name_their_line() {
    let start = line!();
    let mut sim = simulator(|module| {
        module.kernel("k", [I32.global_ptr()], |b, [x]| {
            let (tile, id) = (b.shared_array("tile", "s32[32,32]"), b.thread_id(Axis::X));
            let near = b.load(b.gep(x, [id]));
            let far = b.load(b.gep(x, [b.mul(id, 8)]));
            tile.write(b, (id, 0), b.add(near, far));
            tile.swizzled(b, 5, 0, 5).write(b, (b.add(b.and(id, 15), 16), 1), near);
        });
    });
    let total = sim.launch("k", threads(16), [&[0; 256]]).unwrap();
    let summary = |(at, it): &(&std::panic::Location, llscribe::sim::Counters)| {
        (at.line() - start, it.global_reads.wasted_sectors(), it.bank_conflicts)
    };
    let lines = Vec::from_iter(sim.counters_by_line().iter().map(summary));
    assert_eq!(lines, [(4, 0, 0), (5, 14, 0), (6, 0, 15), (7, 0, 0)]);
    assert_eq!((total.global_reads.wasted_sectors(), total.bank_conflicts), (14, 15));
}

#[test]
fn a_race_can_be_marked_at_either_access() {
    let marked = |bug: bool| if bug { Access::new().volatile() } else { Access::new().racy() };
    let (_, words) =
        twins(Kind::DataRace, threads(64), |b, words, _, bug| b.store_with(words, 1, marked(bug)));
    assert_eq!(words[0], 1);
    twins(Kind::DataRace, threads(64), |b, words, id, bug| {
        b.if_(b.eq(id, 40), || b.store(words, 1));
        b.load_with(words, marked(bug));
    });
    twins(Kind::DataRace, threads(64), |b, words, id, bug| {
        let flag = IrArray::new(b, words, "s32[]");
        flag.clone().racy().write(b, (), 1);
        // The mark excuses no other pair of accesses.
        b.if_(b.ult(id, 1 + u32::from(bug)), || flag.write(b, (), 2));
    });
}
