//! Running sums in one pass, by decoupled look-back. Each block publishes its own sum at once, and then
//! adds up what the blocks before it have published, until it meets one that knows its whole prefix:
//! `cargo run --no-default-features --example lookback_scan | llc -march=nvptx64 -mcpu=sm_80`

use llscribe::array::ElementType::U32;
use llscribe::array::IrArray;
use llscribe::gpu::{Axis, Launch};
use llscribe::{Access, AtomicOp, Builder, Error, FinishedModule, I32, Module, Ordering};
use llscribe::{Target, Value};

const THREADS: u32 = 128;
const PER_THREAD: u32 = 4;
const TILE: u32 = THREADS * PER_THREAD;

/// A tile's record has three words. The first is its status: 0, or the place of the newer other word.
const OWN_SUM: u32 = 1;
const WHOLE_PREFIX: u32 = 2;

/// A block for each tile of `len` numbers.
pub fn launch(len: u32) -> Launch {
    Launch::covering(len.div_ceil(PER_THREAD).into(), THREADS)
}

/// How many words of zeros the kernel needs for its records.
pub fn record_words(len: u32) -> usize {
    3 * launch(len).grid()[0] as usize
}

/// The kernel `scan(x, out, records, tickets, len)`, where `tickets` is one word that holds zero.
pub fn scan(target: Target) -> Result<FinishedModule, Error> {
    let (module, words) = (Module::new("lookback_scan", target), I32.global_ptr());
    module.kernel(
        "scan",
        [words, words, words, words, I32],
        |b, [x, out, records, tickets, len]| {
            b.set_block_size(THREADS);
            let [x, out] = [x, out].map(|p| IrArray::with_extents(b, p, U32, [len]).aligned(16));
            let records = IrArray::with_extents(b, records, U32, (b.grid_size(Axis::X), 3));
            let thread = b.expr(b.thread_id(Axis::X));
            // Tiles go to blocks in the order in which those start, so none waits for one that has not.
            let tile = by_first_thread(b, || b.atomic_combine(AtomicOp::Add, tickets, 1));
            let [x, out] = [x, out].map(|array| array.tile(b, [b.expr(tile) * TILE], [TILE]));

            let numbers = x.read_vector(b, [thread * PER_THREAD], PER_THREAD);
            let mut sum = b.expr(b.i32(0));
            let sums = [0, 1, 2, 3].map(|lane| {
                sum = sum + b.extractelement(numbers, lane);
                sum
            });
            let in_tile = b.block_scan(sum.value(), |x, y| b.add(x, y));
            let before_tile = by_first_thread(b, || look_back(b, &records, tile, in_tile.total));
            let before = b.expr(before_tile) + in_tile.exclusive(b, b.i32(0));
            let sums = b.aggregate(numbers.ty(), sums.map(|sum| before + sum));
            out.write_vector(b, [thread * PER_THREAD], sums);
        },
    );
    module.finish()
}

/// Publishes a tile's sum and then its prefix, and gives the sum of all the tiles before it.
fn look_back(b: &Builder<'_>, records: &IrArray, tile: Value, sum: Value) -> Value {
    let publish = |place: u32, value: Value| {
        records.write(b, (tile, place), value);
        b.store_with(records.address(b, (tile, 0)), place, Access::new().atomic(Ordering::Release));
    };
    publish(OWN_SUM, sum);
    let (_, before) = b.while_(
        (tile, b.i32(0)),
        |&(next, _)| b.ne(next, 0),
        |(next, before)| {
            let other = b.sub(next, 1);
            let status = b.loop_(b.i32(0), |_, wait| {
                let acquire = Access::new().atomic(Ordering::Acquire);
                let status = b.load_with(records.address(b, (other, 0)), acquire);
                b.if_(b.ne(status, 0), || wait.break_(status));
                status
            });
            let next = b.select(b.eq(status, WHOLE_PREFIX), 0, other);
            (next, b.add(before, records.read(b, [other, status])))
        },
    );
    publish(WHOLE_PREFIX, b.add(before, sum));
    before
}

/// Has the block's first thread compute a word, and gives that to every thread.
fn by_first_thread(b: &Builder<'_>, compute: impl FnOnce() -> Value) -> Value {
    let word = b.shared_array("word", "u32[]");
    b.if_(b.eq(b.thread_id(Axis::X), 0), || word.write(b, (), compute()));
    b.barrier();
    word.read(b, ())
}

fn main() -> Result<(), Error> {
    print!("{}", scan(Target::nvptx64().with_sm(80))?);
    Ok(())
}
