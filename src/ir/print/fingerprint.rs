//! Hashes from which a snapshot makes names. They are the same on every machine.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

const DIGITS: &[u8] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Whether a text could be one or two [tags](Fingerprint::tag).
pub(super) fn is_tag(text: &str) -> bool {
    matches!(text.len(), 3 | 6) && text.bytes().all(|it| DIGITS.contains(&it))
}

/// FNV-1a of some texts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(text: impl fmt::Display) -> Fingerprint {
        Fingerprint(0xcbf2_9ce4_8422_2325).and(text)
    }

    pub fn and(mut self, text: impl fmt::Display) -> Fingerprint {
        let _ = write!(self, "{text}\0");
        self
    }

    /// A number below a bound. FNV mixes its high bits best.
    pub fn below(self, bound: u32) -> u32 {
        ((self.0 >> 24) % u64::from(bound)) as u32
    }

    /// Three letters and digits.
    pub fn tag(self) -> String {
        let number = self.below(1 << 15);
        [10, 5, 0].map(|shift| char::from(DIGITS[(number >> shift & 31) as usize])).iter().collect()
    }

    /// This fingerprint, and then ever new ones, to try until one is free.
    pub fn probes(self) -> impl Iterator<Item = Fingerprint> {
        std::iter::successors(Some(self), |it| Some(it.and("")))
    }
}

impl Write for Fingerprint {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = text
            .bytes()
            .fold(self.0, |hash, it| (hash ^ u64::from(it)).wrapping_mul(0x100_0000_01b3));
        Ok(())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Tells equal fingerprints apart by the order in which they come.
#[derive(Default)]
pub(super) struct Ordinals(FxHashMap<Fingerprint, u32>);

impl Ordinals {
    pub fn next(&mut self, of: Fingerprint) -> Fingerprint {
        let count = self.0.entry(of).or_default();
        *count += 1;
        of.and(count)
    }
}
