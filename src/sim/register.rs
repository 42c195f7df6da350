//! Registers, each holding up to 64 bits for every lane of a warp.

use std::cell::Cell;

pub(super) const WARP: usize = 32;

/// A set of lanes, one bit each.
pub(super) type Mask = u32;

/// Why a lane is poison: the position of the step that made the poison, or [`UNDEF`] or [`POISON`]
/// if it comes from that constant.
pub(super) type PoisonCause = u32;
pub(super) const UNDEF: PoisonCause = u32::MAX;
pub(super) const POISON: PoisonCause = u32::MAX - 1;

/// The lanes of a mask, in rising order.
pub(super) fn lanes(mask: Mask) -> Lanes {
    Lanes(mask)
}

pub(super) struct Lanes(Mask);

impl Iterator for Lanes {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lane = first(self.0);
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

/// The lowest lane of a mask that is not empty.
pub(super) fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP
}

/// The lanes of a mask that pass a test.
#[inline(always)]
pub(super) fn lanes_where(mask: Mask, mut test: impl FnMut(usize) -> bool) -> Mask {
    let mut passed = 0;
    // A loop of fixed length can be unrolled and vectorized.
    if mask == Mask::MAX {
        for lane in 0..WARP {
            passed |= Mask::from(test(lane)) << lane;
        }
    } else {
        for lane in lanes(mask) {
            passed |= Mask::from(test(lane)) << lane;
        }
    }
    passed
}

/// A value for each lane, and whether it is poison. Bits above the value's width are zero.
///
/// The fields are cells so that a step can borrow its inputs and outputs from one frame at once.
#[derive(Clone, Default)]
#[repr(C)]
pub(super) struct Register {
    poison: Cell<Mask>,
    values: [Cell<u64>; WARP],
    causes: [Cell<PoisonCause>; WARP],
}

impl Register {
    pub fn constant(bits: u64, poison: Option<PoisonCause>) -> Register {
        let register = Register::default();
        register.fill(Mask::MAX, |_| bits);
        poison.into_iter().for_each(|cause| register.set_poison(Mask::MAX, cause));
        register
    }

    pub fn get(&self, lane: usize) -> u64 {
        self.values[lane % WARP].get()
    }

    /// Sets a lane's bits, and leaves alone whether it is poison.
    pub fn set(&self, lane: usize, bits: u64) {
        self.values[lane % WARP].set(bits);
    }

    /// The value of a lane whose upper 64 bits are in another register.
    pub fn with_high(&self, high: &Register, lane: usize) -> u128 {
        u128::from(high.get(lane)) << 64 | u128::from(self.get(lane))
    }

    /// The lanes of `mask` in which this register, read as a condition, is true.
    pub fn nonzero(&self, mask: Mask) -> Mask {
        lanes_where(mask, |lane| self.get(lane) != 0)
    }

    /// Sets the masked lanes to values that are not poison.
    pub fn fill(&self, mask: Mask, mut value: impl FnMut(usize) -> u64) {
        self.clear_poison(mask);
        lanes_where(mask, |lane| {
            self.set(lane, value(lane));
            false
        });
    }

    pub fn copy(&self, from: &Register, mask: Mask) {
        self.fill(mask, |lane| from.get(lane));
        self.inherit_poison(from, mask);
    }

    pub fn poison(&self) -> Mask {
        self.poison.get()
    }

    pub fn cause(&self, lane: usize) -> Option<PoisonCause> {
        (self.poison() >> lane & 1 == 1).then(|| self.causes[lane].get())
    }

    pub fn clear_poison(&self, mask: Mask) {
        self.poison.set(self.poison() & !mask);
    }

    /// Makes lanes poison.
    pub fn set_poison(&self, mask: Mask, cause: PoisonCause) {
        self.poison.set(self.poison() | mask);
        for lane in lanes(mask) {
            self.causes[lane].set(cause);
        }
    }

    /// Makes each masked lane poison if it is poison in `from`, with the same cause.
    pub fn inherit_poison(&self, from: &Register, mask: Mask) {
        if from.poison() & mask != 0 {
            self.take_causes(from, from.poison() & mask);
        }
    }

    #[cold]
    fn take_causes(&self, from: &Register, mask: Mask) {
        lanes(mask).for_each(|lane| self.set_poison(1 << lane, from.causes[lane].get()));
    }
}

/// A lane's bits from at most 8 bytes of memory.
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}
