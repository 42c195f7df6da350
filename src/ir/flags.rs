//! The promises that an arithmetic instruction can carry.

use std::fmt;
use std::ops::BitOr;

/// Flags for [`Builder::with`](crate::Builder::with) and
/// [`Builder::fast_math`](crate::Builder::fast_math). Combine them with `|`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

impl Flags {
    /// No promise.
    pub const NONE: Flags = Flags(0);
    /// The operation does not wrap as unsigned numbers.
    pub const NUW: Flags = Flags(1);
    /// The operation does not wrap as signed numbers.
    pub const NSW: Flags = Flags(1 << 1);
    /// A division leaves no remainder, or a shift drops only zeros.
    pub const EXACT: Flags = Flags(1 << 2);
    /// Float operations may be regrouped.
    pub const REASSOC: Flags = Flags(1 << 3);
    /// No operand or result is NaN.
    pub const NNAN: Flags = Flags(1 << 4);
    /// No operand or result is infinite.
    pub const NINF: Flags = Flags(1 << 5);
    /// The sign of zero does not matter.
    pub const NSZ: Flags = Flags(1 << 6);
    /// A division may multiply by the reciprocal.
    pub const ARCP: Flags = Flags(1 << 7);
    /// A multiplication and an addition may fuse.
    pub const CONTRACT: Flags = Flags(1 << 8);
    /// Functions may be approximated.
    pub const AFN: Flags = Flags(1 << 9);
    /// All the fast-math flags.
    pub const FAST: Flags = Flags(0x7f << 3);

    pub(crate) const NO_WRAP: Flags = Flags(Self::NUW.0 | Self::NSW.0);

    /// Whether every flag of `other` is set.
    #[inline]
    pub fn contains(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }

    /// Writes the keywords as LLVM prints them.
    pub(crate) fn write(self, out: &mut dyn fmt::Write) -> fmt::Result {
        let (mut rest, mut separator) = (self, "");
        for (flags, name) in &NAMES {
            if rest.contains(*flags) {
                out.write_str(separator)?;
                out.write_str(name)?;
                (rest, separator) = (rest.without(*flags), " ");
            }
        }
        Ok(())
    }

    pub(crate) fn without(self, other: Flags) -> Flags {
        Flags(self.0 & !other.0)
    }
}

const NAMES: [(Flags, &str); 11] = [
    (Flags::NUW, "nuw"),
    (Flags::NSW, "nsw"),
    (Flags::EXACT, "exact"),
    (Flags::FAST, "fast"),
    (Flags::REASSOC, "reassoc"),
    (Flags::NNAN, "nnan"),
    (Flags::NINF, "ninf"),
    (Flags::NSZ, "nsz"),
    (Flags::ARCP, "arcp"),
    (Flags::CONTRACT, "contract"),
    (Flags::AFN, "afn"),
];

impl BitOr for Flags {
    type Output = Flags;

    #[inline]
    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f)
    }
}
