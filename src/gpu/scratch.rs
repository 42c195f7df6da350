//! The shared memory that all of a function's reductions and scans take turns with.
//!
//! It has one plane for each 32-bit word of the widest group of values, so that neighbouring slots
//! lie in neighbouring banks whatever their type. With shuffles a plane is two sets of a slot for
//! each warp. Without them it is a slot for each thread, with a gap after every 32, and then two
//! slots for each warp.

use std::cell::Cell;

use super::launch::WARP;
use crate::{AddressSpace, Block, Builder, I32, Operand, Value, Variable};

pub(super) struct Scratch {
    global: Value,
    warps: u32,
    plane: u32,
    planes: Cell<u64>,
    /// Where the set of slots that was last written starts, in a kernel that has shuffles.
    turn: Option<Variable>,
}

impl Scratch {
    /// The function's scratch memory, grown if need be to hold so many words in each slot.
    pub fn of<'b>(b: &'b Builder<'_>, words: u64) -> &'b Scratch {
        let scratch = b.extension.get_or_init(|| Box::new(Scratch::new(b)));
        let scratch: &Scratch = scratch.downcast_ref().expect("nothing else fills this cell");
        if words > scratch.planes.get() {
            scratch.planes.set(words);
            b.resize_global(scratch.global, I32.array(words * u64::from(scratch.plane)));
        }
        scratch
    }

    fn new(b: &Builder<'_>) -> Scratch {
        let warps = b.max_threads().div_ceil(WARP);
        let plane = warps * if b.has_shuffles() { 2 } else { WARP + 1 + 2 };
        let global = b.shared_global("scratch", I32.array(0));
        let turn = (b.has_shuffles() && b.is_in_kernel()).then(|| {
            let here = b.position();
            b.position_at_start(Block { index: 0, ..b.current_block() });
            let turn = b.variable("turn", b.i32(0));
            b.restore(here);
            turn
        });
        Scratch { global, warps, plane, planes: Cell::new(0), turn }
    }

    /// The slots from a thread's own on, as far as the end of its warp.
    ///
    /// After an operation's last barrier a thread may touch only its own, which leaves them all
    /// free for the next operation. The gaps put the slots of 32 runs' first threads in 32 banks.
    pub fn thread_slots<'b>(&self, b: &'b Builder<'b>, thread: Value) -> Slots<'b> {
        self.slots(b).from(b.add(thread, b.lshr(thread, WARP.ilog2())))
    }

    /// Slots for partial results, which no thread is still reading from an earlier operation.
    ///
    /// Without shuffles they are written only after an operation's first barrier. With shuffles
    /// operations alternate between two sets: whoever gets to write a set again has passed the
    /// barrier of the operation in between, which every reader of that set has then reached too.
    pub fn partial_slots<'b>(&self, b: &'b Builder<'b>) -> Slots<'b> {
        if !b.has_shuffles() {
            return self.slots(b).from(self.warps * (WARP + 1));
        }
        let Some(turn) = self.turn else {
            // A function cannot know which set its last call used.
            b.barrier();
            return self.slots(b);
        };
        let other = b.xor(turn.get(b), self.warps);
        turn.set(b, other);
        self.slots(b).from(other)
    }

    fn slots<'b>(&self, b: &'b Builder<'b>) -> Slots<'b> {
        let first = b.const_pointer_cast(self.global, I32.ptr_in(AddressSpace::SHARED));
        Slots { b, first, plane: self.plane }
    }
}

/// Consecutive slots, each of which holds one thread's group of values.
#[derive(Clone, Copy)]
pub(super) struct Slots<'b> {
    b: &'b Builder<'b>,
    first: Value,
    plane: u32,
}

impl Slots<'_> {
    /// These slots without the first `skipped`.
    pub fn from(self, skipped: impl Into<Operand>) -> Self {
        let b = self.b;
        let skipped = b.value("gep", b.operand(skipped.into(), I32));
        if b.as_u128(skipped) == Some(0) {
            return self;
        }
        Slots { first: b.only_if_used(|| b.inbounds_gep(self.first, [skipped])), ..self }
    }

    /// Reads the first slot, as values of the types that `form` has.
    pub fn read(self, form: &[Value]) -> Vec<Value> {
        let mut words = self.words().map(|word| self.b.load(word));
        form.iter().map(|value| self.b.join_words(value.ty(), &mut words)).collect::<Vec<_>>()
    }

    /// Writes the first slot.
    pub fn write(self, values: &[Value]) {
        let mut words = Vec::new();
        for &value in values {
            self.b.split_words(value, &mut words);
        }
        for (word, address) in words.into_iter().zip(self.words()) {
            self.b.store(address, word);
        }
    }

    fn words(self) -> impl Iterator<Item = Value> {
        (0..).map(move |word: u32| self.from(word * self.plane).first)
    }
}
