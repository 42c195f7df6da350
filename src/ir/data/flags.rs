//! The promises that an arithmetic instruction can carry.

use std::fmt;
use std::ops::BitOr;

use itertools::Itertools;

/// Flags for [`Builder::with`](crate::Builder::with) and
/// [`Builder::fast_math`](crate::Builder::fast_math). Combine them with `|`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

/// Defines the flags from a row for each: its name, its bits, its keyword and its doc comment.
macro_rules! flags {
    ($($name:ident $bits:literal $keyword:literal $doc:literal)*) => {
        impl Flags { $(#[doc = $doc] pub const $name: Flags = Flags($bits);)* }
        const KEYWORDS: &[(Flags, &str)] = &[$((Flags::$name, $keyword)),*];
    };
}

flags! {
    NUW 0x1 "nuw" "The operation does not wrap as unsigned numbers."
    NSW 0x2 "nsw" "The operation does not wrap as signed numbers."
    EXACT 0x4 "exact" "A division leaves no remainder, or a shift drops only zeros."
    FAST 0x3f8 "fast" "All the fast-math flags."
    REASSOC 0x8 "reassoc" "Float operations may be regrouped."
    NNAN 0x10 "nnan" "No operand or result is NaN."
    NINF 0x20 "ninf" "No operand or result is infinite."
    NSZ 0x40 "nsz" "The sign of zero does not matter."
    ARCP 0x80 "arcp" "A division may multiply by the reciprocal."
    CONTRACT 0x100 "contract" "A multiplication and an addition may fuse."
    AFN 0x200 "afn" "Functions may be approximated."
}

impl Flags {
    /// No promise.
    pub const NONE: Flags = Flags(0);
    pub(crate) const NO_WRAP: Flags = Flags(Self::NUW.0 | Self::NSW.0);

    /// Whether every flag of `other` is set.
    pub fn contains(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }

    /// The keywords as LLVM prints them, with `fast` standing for all that it implies.
    pub(crate) fn keywords(mut self) -> impl Iterator<Item = &'static str> {
        let mut take = move |flags| self.contains(flags).then(|| self = self.without(flags));
        KEYWORDS.iter().filter_map(move |&(flags, keyword)| take(flags).map(|()| keyword))
    }

    pub(crate) fn without(self, other: Flags) -> Flags {
        Flags(self.0 & !other.0)
    }
}

impl BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.keywords().format(" "))
    }
}
