//! The shared memory that all of a function's reductions and scans take turns with.
//!
//! It has one plane for each 32-bit word of the widest group of values, so that neighbouring slots
//! lie in neighbouring banks whatever their type. With shuffles a plane is two sets of a slot for
//! each warp. Without them it is a slot for each thread, with a gap after every 32, and then two
//! slots for each warp.

use std::cell::Cell;

use super::launch::WARP;
use super::memory::ALIGNMENT;
use crate::{AddressSpace, Builder, I32, Operand, Value};

#[derive(Clone, Copy)]
struct SharedScratch {
    global: Value,
    /// The most warps that a block can have.
    warps: u32,
    /// The 32-bit words in each slot.
    words: u64,
    /// The stack slot that says which of two sets of slots was last written.
    turn: Option<Value>,
}

pub(super) struct Scratch<'b> {
    b: &'b Builder<'b>,
    memory: SharedScratch,
}

impl<'b> Scratch<'b> {
    /// The function's scratch memory, grown if need be to hold so many words in each slot.
    pub fn of(b: &'b Builder<'b>, words: u64) -> Scratch<'b> {
        let known = b.state::<Cell<Option<SharedScratch>>>();
        let mut scratch = Scratch { b, memory: known.get().unwrap_or_else(|| Self::allocate(b)) };
        if words > scratch.memory.words {
            scratch.memory.words = words;
            b.resize_global(scratch.memory.global, I32.array(words * u64::from(scratch.plane())));
        }
        known.set(Some(scratch.memory));
        scratch
    }

    fn allocate(b: &Builder<'_>) -> SharedScratch {
        let global = b.shared_global("scratch", I32.array(0), ALIGNMENT);
        let has_turns = b.has_shuffles() && b.is_in_kernel();
        let turn = has_turns.then(|| b.at_entry(|| b.variable("turn", b.i32(0)).address()));
        SharedScratch { global, warps: b.max_threads().div_ceil(WARP), words: 0, turn }
    }

    /// The number of words in a plane.
    fn plane(&self) -> u32 {
        self.memory.warps * if self.b.has_shuffles() { 2 } else { WARP + 1 + 2 }
    }

    /// The slots from a thread's own on, as far as the end of its warp.
    ///
    /// After an operation's last barrier a thread may touch only its own, which leaves them all
    /// free for the next operation. The gaps put the slots of 32 runs' first threads in 32 banks.
    pub fn thread_slots(&self, thread: Value) -> Slots<'b> {
        let b = self.b;
        self.slots().from(b.add(thread, b.lshr(thread, WARP.ilog2())))
    }

    /// Slots for partial results, which no thread is still reading from an earlier operation.
    ///
    /// Without shuffles they are written only after an operation's first barrier. With shuffles
    /// operations alternate between two sets: whoever gets to write a set again has passed the
    /// barrier of the operation in between, which every reader of that set has then reached too.
    pub fn partial_slots(&self) -> Slots<'b> {
        let (b, SharedScratch { warps, turn, .. }) = (self.b, self.memory);
        if !b.has_shuffles() {
            return self.slots().from(warps * (WARP + 1));
        }
        let Some(turn) = turn else {
            // A function cannot know which set its last call used.
            b.barrier();
            return self.slots();
        };
        let other = b.xor(b.load(turn), warps);
        b.store(turn, other);
        self.slots().from(other)
    }

    fn slots(&self) -> Slots<'b> {
        let first = self.b.const_pointer_cast(self.memory.global, I32.ptr_in(AddressSpace::SHARED));
        Slots { b: self.b, first, plane: self.plane() }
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
        let skipped = b.build("gep", || b.operand(skipped.into(), I32));
        if b.as_u128(skipped) == Some(0) {
            return self;
        }
        Slots { first: b.only_if_used(|| b.inbounds_gep(self.first, [skipped])), ..self }
    }

    /// Reads the first slot, as values of the types that `form` has.
    pub fn read(self, form: &[Value]) -> Vec<Value> {
        let mut words = self.words().map(|word| self.b.load(word));
        form.iter().map(|value| self.b.join_words(value.ty(), &mut words)).collect()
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
