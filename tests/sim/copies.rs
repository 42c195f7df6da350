//! The findings of asynchronous copies and of matrix instructions.

use llscribe::array::IrArray;
use llscribe::gpu::Mma;
use llscribe::sim::Kind;
use llscribe::{Builder, Value};

use crate::{run, threads, twins};

/// Each thread starts a copy of its own word.
fn start(b: &Builder, words: Value, id: Value) -> IrArray {
    let staged = b.shared_array("staged", "s32[64]");
    b.copy_async(staged.address(b, [id]), b.gep(words, [id]), 4);
    staged
}

#[test]
fn a_copy_is_read_only_after_the_wait_for_its_group() {
    type Wait = fn(&Builder, bool);
    let waits: [Wait; 3] = [
        |b, bug| (0..u32::from(!bug)).for_each(|_| _ = (b.commit_copies(), b.wait_for_copies(0))),
        |b, bug| _ = (b.commit_copies(), b.commit_copies(), b.wait_for_copies(1 + u32::from(bug))),
        |b, bug| _ = ((!bug).then(|| b.commit_copies()), b.wait_for_copies(0)),
    ];
    for wait in waits {
        let (finding, _) = twins(Kind::UnfinishedCopy, threads(64), |b, words, id, bug| {
            let staged = start(b, words, id);
            wait(b, bug);
            b.barrier();
            b.store(b.gep(words, [b.add(id, 64)]), staged.read(b, [b.xor(id, 32)]));
        });
        assert!(
            finding.message().contains("before the wait for the copy by thread 32"),
            "{finding}"
        );
        assert_eq!(finding.related_location().unwrap().line(), 13);
    }
}

#[test]
fn another_thread_needs_a_barrier_after_the_wait() {
    twins(Kind::DataRace, threads(2), |b, words, id, bug| {
        let staged = start(b, words, id);
        b.commit_copies();
        b.barrier();
        b.wait_for_copies(0);
        (!bug).then(|| b.barrier());
        b.store(b.gep(words, [b.add(id, 64)]), staged.read(b, [b.xor(id, 1)]));
    });
}

#[test]
fn nothing_else_writes_where_a_copy_is_going() {
    let second_copy = |b: &Builder, to, from| b.copy_async(to, from, 4);
    for write in [second_copy, |b: &Builder, to, _| b.store(to, 1)] {
        twins(Kind::UnfinishedCopy, threads(1), |b, words, id, bug| {
            let staged = start(b, words, id);
            b.commit_copies();
            b.wait_for_copies(bug.into());
            write(b, staged.base(), words);
            b.wait_for_copies(0);
        });
    }
}

#[test]
fn a_copy_reads_only_what_it_is_asked_to() {
    twins(Kind::OutOfBounds, threads(1), |b, words, _, bug| {
        let staged = b.shared_array("staged", "s32[4]");
        b.copy_async_padded(staged.base(), b.gep(words, [-4]), 16, u32::from(bug));
    });
    twins(Kind::Misaligned, threads(1), |b, words, _, bug| {
        b.copy_async(
            b.shared_array("staged", "s32[4]").base(),
            b.gep(words, [2]),
            if bug { 16 } else { 8 },
        );
    });
}

#[test]
fn a_matrix_instruction_needs_the_whole_warp() {
    let multiply = |b: &Builder| _ = b.mma(Mma::S8, &[b.i32(1); 4], &[b.i32(1); 2], &[b.i32(0); 4]);
    let (finding, _) = twins(Kind::Divergence, threads(64), |b, _, id, bug| {
        b.if_(b.ult(id, if bug { 31 } else { 32 }), || multiply(b));
    });
    assert_eq!(
        finding.message(),
        "this matrix instruction waits for thread 31 of block 0, which has returned"
    );
    let finding = run(threads(8), |b, _, _| multiply(b)).unwrap_err();
    assert!(finding.message().ends_with("which the block lacks"), "{finding}");
}

#[test]
fn ldmatrix_is_checked_as_any_load_is() {
    for (kind, offset, writers) in
        [(Kind::UnwrittenRead, 0, 31), (Kind::Misaligned, 1, 32), (Kind::OutOfBounds, 4, 32)]
    {
        twins(kind, threads(32), |b, words, id, bug| {
            let rows = b.shared_array("rows", "s32[32]");
            b.if_(b.ult(id, if bug { writers } else { 32 }), || rows.write(b, [id], id));
            b.barrier();
            let row = b.gep(rows.base(), [b.add(b.mul(id, 4), if bug { offset } else { 0 })]);
            b.store(b.gep(words, [id]), b.ldmatrix::<1>(row)[0]);
        });
    }
}
