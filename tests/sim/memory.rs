//! Bounds, alignment, unwritten memory and read-only memory.

use llscribe::gpu::Launch;
use llscribe::sim::Kind;
use llscribe::{
    Access, AddressSpace, AtomicOp, Attribute, Global, I8, I16, I32, I64, Place, Promise, Type,
    VOID,
};

use crate::{WORDS, simulator, threads, twins};

#[test]
fn a_finding_names_the_thread_the_block_and_the_line() {
    let line = line!() + 3;
    let (finding, words) = twins(Kind::OutOfBounds, Launch::new(8, 256), |b, words, _, bug| {
        let address = b.inbounds_gep(words, [b.add(b.global_thread_id(), i64::from(bug))]);
        b.store(address, 1);
    });
    let expected = "`k`, thread 255 of block 7: out-of-bounds write of 4 bytes at offset 8192 of argument 0 (8192 bytes)";
    assert_eq!(finding.to_string(), format!("{}:{line}: {expected}", file!()));
    assert_eq!((finding.thread(), finding.block()), (Some([255, 0, 0]), Some([7, 0, 0])));
    assert_eq!(words, [1; WORDS]);
}

#[test]
fn every_kind_of_memory_has_bounds() {
    for index in [-1, 3, 1 << 30] {
        let at = |bug| if bug { index } else { 2 };
        twins(Kind::OutOfBounds, threads(1), |b, _, _, bug| {
            b.shared_array("tile", "s32[3]").write(b, [b.freeze(b.i32(at(bug)))], 1);
        });
        twins(Kind::OutOfBounds, threads(1).with_shared_bytes(12), |b, _, _, bug| {
            b.dynamic_shared_array(0, "s32[8]").write(b, [b.freeze(b.i32(at(bug)))], 1);
        });
        twins(Kind::OutOfBounds, threads(1), |b, _, _, bug| {
            b.store(b.gep(b.alloca(I32.array(3)), [0, at(bug)]), 1);
        });
    }
}

#[test]
fn null_dangling_and_miscast_pointers_are_out_of_bounds() {
    twins(Kind::OutOfBounds, threads(1), |b, words, _, bug| {
        b.load(if bug { b.zero(words.ty()) } else { words });
    });
    twins(Kind::OutOfBounds, threads(1), |b, words, _, bug| {
        let leak = b.function(
            "leak",
            I32.ptr(),
            [I32.ptr()],
            |b, [p]| if bug { b.alloca(I32) } else { p },
        );
        b.store(b.call(leak, [b.addrspacecast(words, I32.ptr())]), 1);
    });
    twins(Kind::OutOfBounds, threads(1), |b, words, _, bug| {
        let space = if bug { AddressSpace::SHARED } else { AddressSpace::GLOBAL };
        b.load(b.addrspacecast(b.addrspacecast(words, I32.ptr()), I32.ptr_in(space)));
    });
}

#[test]
fn an_access_is_as_aligned_as_it_says() {
    twins(Kind::Misaligned, threads(1), |b, words, _, bug| {
        let vector = b.bitcast(b.gep(words, [2]), I32.vector(4).global_ptr());
        b.load_with(vector, Access::new().align(if bug { 16 } else { 8 }));
    });
    twins(Kind::Misaligned, threads(1), |b, _, _, bug| {
        let slot = b.alloca_aligned(I32.array(4), if bug { 4 } else { 16 });
        b.store(b.bitcast(slot, I32.vector(4).ptr()), 1);
    });
}

#[test]
fn unwritten_memory_may_not_be_read() {
    let (_, words) = twins(Kind::UnwrittenRead, threads(2), |b, words, id, bug| {
        let slot = b.alloca(I32);
        b.if_(b.uge(id, i32::from(bug)), || b.store(slot, b.add(id, 5)));
        b.store(b.gep(words, [id]), b.load(slot));
    });
    assert_eq!(words[..2], [5, 6]);
    // Each block's shared memory starts afresh.
    let (finding, _) = twins(Kind::UnwrittenRead, Launch::new(2, 1), |b, _, _, bug| {
        let tile = b.shared_array("tile", "s32[]");
        b.if_(b.ule(b.global_thread_id(), i64::from(!bug)), || tile.write(b, (), 1));
        tile.read(b, ());
    });
    assert_eq!(finding.block(), Some([1, 0, 0]));
}

#[test]
fn padding_and_unwritten_bytes_may_be_copied() {
    twins(Kind::UnwrittenRead, threads(1), |b, _, _, bug| {
        let record = Type::structure(&[I8, I64]);
        let (from, to) = (b.alloca(record), b.alloca(record));
        b.store(from, b.aggregate(record, [1, 2]));
        b.memcpy(to, from, 16);
        b.load(if bug { b.bitcast(to, I16.ptr()) } else { to });
    });
}

#[test]
fn read_only_memory_may_not_be_written() {
    twins(Kind::ReadOnlyWrite, threads(1), |b, _, _, bug| {
        let global = Global::new(b.i32(1));
        b.store(b.global("table", if bug { global.constant() } else { global }), 2);
    });
    twins(Kind::ReadOnlyWrite, threads(1), |b, words, _, bug| {
        let set = b.function("set", VOID, [words.ty()], |b, [p]| b.store(b.gep(p, [1]), 2));
        b.add_attribute(
            set,
            Place::Param(0),
            if bug { Attribute::ReadOnly } else { Attribute::NoCapture },
        );
        b.call(set, [words]);
    });
}

#[test]
fn what_an_invariant_load_reads_may_not_change() {
    for write_first in [true, false] {
        twins(Kind::ReadOnlyWrite, threads(1), |b, words, _, bug| {
            let write = || b.store(b.gep(words, [i32::from(!bug)]), 1);
            write_first.then(write);
            b.promise(b.load(words), Promise::Invariant);
            b.barrier();
            b.load(words);
            (!write_first).then(write);
        });
    }
}

#[test]
fn a_narrow_atomic_may_share_its_word_with_padding_and_other_threads_bytes() {
    let mut sim = simulator(|module| {
        module.kernel("k", [I8.global_ptr(), I32], |b, [bytes, at]| {
            b.if_(b.eq(b.lane_id(), 0), || b.store(b.gep(bytes, [4]), 9));
            b.atomic_combine(AtomicOp::Add, b.gep(bytes, [at]), 1);
        });
    });
    let bytes = sim.unwritten(7).unwrap();
    sim.write(bytes.offset(6), &[100u8]).unwrap();
    sim.launch("k", threads(32), (bytes, 6)).unwrap();
    assert_eq!(sim.read::<u8>(bytes.offset(6), 1).unwrap(), [132]);
    assert_eq!(sim.read::<u8>(bytes.offset(5), 1).unwrap_err().kind(), Kind::UnwrittenRead);
    let kinds = [0, 4, 7].map(|at| sim.launch("k", threads(32), (bytes, at)).unwrap_err().kind());
    assert_eq!(kinds, [Kind::UnwrittenRead, Kind::DataRace, Kind::OutOfBounds]);
}

#[test]
fn an_index_must_stay_in_each_dimension() {
    let (finding, words) = twins(Kind::OutOfBounds, threads(8), |b, words, id, bug| {
        let column = b.add(id, i32::from(bug));
        llscribe::array::IrArray::new(b, words, "s32[4,8]").write(b, (1, column), id);
    });
    assert!(finding.to_string().contains('8'), "{finding}");
    assert_eq!(words[8..16], [0, 1, 2, 3, 4, 5, 6, 7]);
}
