//! The normal form of offsets, and the arithmetic on it.

use std::cell::RefCell;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::{SmallVec, smallvec};

/// The id of a [`Sum`] in an [`Offsets`] table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Offset(u32);

/// An indivisible term of a sum: a variable, or a nonlinear function of an offset.
/// It is never negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Atom {
    /// An id and a bound: a run-time value in `0..bound`.
    Variable(u32, u64),
    Quotient(Offset, u64),
    Remainder(Offset, u64),
    /// An offset and a bound: the offset clamped to `0..bound`.
    Clamped(Offset, u64),
}

/// Each atom with its coefficient. They are stored inline, since millions of small allocations
/// fragment the heap and slow every later one.
type Terms = SmallVec<[(Atom, i128); 4]>;

/// `constant + Σ coefficient * atom`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sum {
    pub terms: Terms,
    pub constant: i128,
}

#[derive(Default)]
struct Table {
    /// Each sum with its least and greatest value.
    sums: IndexMap<Sum, (i128, i128), FxBuildHasher>,
    variables: u32,
}

/// The table that interns offsets, and the arithmetic on them.
#[derive(Default)]
pub(crate) struct Offsets(RefCell<Table>);

pub(crate) fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Offsets {
    pub fn sum(&self, offset: Offset) -> Sum {
        self.0.borrow().sums.keys()[offset.0 as usize].clone()
    }

    /// The least and the greatest value.
    pub fn range(&self, offset: Offset) -> (i128, i128) {
        self.0.borrow().sums[offset.0 as usize]
    }

    /// Whether `0 <= offset < bound` is sure to hold.
    pub fn always_in_bounds(&self, offset: Offset, bound: u64) -> bool {
        let (least, greatest) = self.range(offset);
        least >= 0 && greatest < bound.into()
    }

    /// Whether `0 <= offset < bound` is sure not to hold.
    pub fn never_in_bounds(&self, offset: Offset, bound: u64) -> bool {
        let (least, greatest) = self.range(offset);
        greatest < 0 || least >= bound.into()
    }

    /// The greatest power of two, up to 2^63, that is sure to divide an offset.
    pub fn known_factor(&self, offset: Offset) -> u64 {
        let Sum { terms, constant } = self.sum(offset);
        1 << terms.iter().fold(constant | 1 << 63, |bits, term| bits | term.1).trailing_zeros()
    }

    /// A mask of the bits that an offset can have, if its terms are bit fields that do not overlap.
    pub fn possible_bits(&self, offset: Offset) -> Option<i128> {
        let Sum { terms, constant } = self.sum(offset);
        terms.into_iter().try_fold(constant, |bits, (atom, scale)| {
            let field =
                ((self.max_value(atom) as u128 + 1).next_power_of_two() as i128 - 1) * scale;
            (scale > 0 && scale.count_ones() == 1 && bits & field == 0).then_some(bits | field)
        })
    }

    pub fn constant(&self, constant: impl Into<i128>) -> Offset {
        self.intern(Sum { terms: Terms::new(), constant: constant.into() })
    }

    /// A new variable in `0..bound`.
    pub fn variable(&self, bound: u64) -> Offset {
        self.0.borrow_mut().variables += 1;
        let id = self.0.borrow().variables;
        self.atom(Atom::Variable(id, bound))
    }

    /// The variable for "the element being computed" of an array of `count`. It is the same at
    /// every call, so fusion can compare the reads of different roots.
    pub fn position(&self, count: u64) -> Offset {
        self.atom(Atom::Variable(0, count))
    }

    pub fn plus(&self, offset: Offset, constant: impl Into<i128>) -> Offset {
        let sum = self.sum(offset);
        self.intern(Sum { constant: sum.constant + constant.into(), ..sum })
    }

    /// An offset without its constant, and that constant.
    pub fn split_constant(&self, offset: Offset) -> (Offset, i128) {
        let constant = self.sum(offset).constant;
        (self.plus(offset, -constant), constant)
    }

    /// The `count` consecutive offsets from `start`.
    pub fn adjacent(&self, start: Offset, count: u64) -> impl Iterator<Item = Offset> + Clone {
        (0..count).map(move |lane| self.plus(start, lane))
    }

    /// The offsets of the elements of vector `number`, where each vector has `lanes` elements.
    pub fn vector(&self, number: Offset, lanes: u64) -> Vec<Offset> {
        self.adjacent(self.times(number, lanes), lanes).collect()
    }

    /// `offset * scale`.
    pub fn times(&self, offset: Offset, scale: u64) -> Offset {
        self.linear([(offset, scale.into())], 0)
    }

    /// `major * scale + minor`.
    pub fn mul_add(&self, major: Offset, scale: impl Into<i128>, minor: Offset) -> Offset {
        self.linear([(major, scale.into()), (minor, 1)], 0)
    }

    /// A constant plus multiples of offsets.
    pub fn linear(
        &self,
        parts: impl IntoIterator<Item = (Offset, i128)>,
        constant: i128,
    ) -> Offset {
        let mut sum = Sum { terms: Terms::new(), constant };
        parts.into_iter().for_each(|(part, scale)| self.accumulate(&mut sum, part, scale));
        loop {
            sum.terms.sort_unstable();
            let merge = |a: (Atom, i128), b: (Atom, i128)| {
                if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) }
            };
            sum.terms = sum.terms.into_iter().coalesce(merge).filter(|term| term.1 != 0).collect();
            if !self.recombine(&mut sum) {
                return self.intern(sum);
            }
        }
    }

    /// The quotient and the remainder of an offset that is never negative.
    pub fn div_rem(&self, offset: Offset, divisor: u64) -> (Offset, Offset) {
        let by = i128::from(divisor);
        let (whole, rest) = self.separate(offset, by);
        let (least, greatest) = self.range(rest);
        let floor = least.div_euclid(by);
        if floor == greatest.div_euclid(by) {
            return (self.plus(whole, floor), self.plus(rest, -floor * by));
        }
        let (quotient, remainder) = self.div_rem_reduced(self.plus(rest, -floor * by), divisor);
        (self.linear([(whole, 1), (quotient, 1)], floor), remainder)
    }

    /// The row-major coordinates of an offset.
    pub fn coordinates(&self, mut offset: Offset, dims: &[u64]) -> Vec<Offset> {
        let mut coordinates = vec![offset; dims.len()];
        for (dim, &size) in dims.iter().enumerate().skip(1).rev() {
            (offset, coordinates[dim]) = self.div_rem(offset, size);
            coordinates[0] = offset;
        }
        coordinates
    }

    /// The row-major offset of coordinates.
    pub fn offset(&self, coordinates: &[Offset], dims: &[u64]) -> Offset {
        let strides = row_major_strides(dims).into_iter().map(i128::from);
        self.linear(coordinates.iter().copied().zip(strides), 0)
    }

    /// Writes an offset as `Σ part * stride` and returns the parts. The strides descend to 1.
    /// Unlike [`coordinates`](Self::coordinates), this only sorts terms: it adds no division, and a
    /// part may exceed its dimension.
    pub fn decompose(&self, mut offset: Offset, strides: &[u64]) -> Vec<Offset> {
        let take = |&stride: &u64| {
            let stride = i128::from(stride);
            let (whole, rest) = self.separate(offset, stride);
            let more = self.sum(rest).constant.div_euclid(stride);
            offset = self.plus(rest, -more * stride);
            self.plus(whole, more)
        };
        strides.iter().map(take).collect()
    }

    /// Simplifies the test `0 <= offset < bound` to `0 <= major < bound / scale`, where `offset =
    /// major * scale + minor`. The lanes of an aligned vector then share one test.
    ///
    /// Returns `(major, bound / scale, scale, minor)`.
    pub fn coarsened(&self, offset: Offset, bound: u64) -> (Offset, u64, u64, Offset) {
        let (scale, major, minor) = self.factor(offset, bound);
        (major, bound / scale, scale, minor)
    }

    /// An offset that is always in `0..bound`, and equals `offset` whenever that is. It makes a
    /// load safe without a branch; the caller discards the value if `offset` was out of bounds.
    pub fn confined(&self, offset: Offset, bound: u64) -> Offset {
        if self.always_in_bounds(offset, bound) {
            return offset;
        }
        if self.never_in_bounds(offset, bound) {
            return self.constant(0);
        }
        let (major, bound, scale, minor) = self.coarsened(offset, bound);
        self.mul_add(self.atom(Atom::Clamped(major, bound)), scale, minor)
    }

    /// Undoes [`confined`](Self::confined) in each term. The result differs only where the loaded
    /// value is discarded.
    pub fn unconfined(&self, offset: Offset) -> Offset {
        let sum = self.sum(offset);
        let terms = sum.terms.iter().map(|&(atom, scale)| match atom {
            Atom::Clamped(inner, _) => (self.unconfined(inner), scale),
            _ => (self.atom(atom), scale),
        });
        self.linear(terms, sum.constant)
    }

    /// The distinct atoms of an offset, at any depth.
    pub fn atoms(&self, offset: Offset) -> Vec<Atom> {
        let (mut seen, mut pending, mut atoms) = (FxHashSet::default(), vec![offset], Vec::new());
        while let Some(offset) = pending.pop() {
            for &(atom, _) in self.sum(offset).terms.iter().filter(|term| seen.insert(term.0)) {
                atoms.push(atom);
                if let Atom::Quotient(inner, _)
                | Atom::Remainder(inner, _)
                | Atom::Clamped(inner, _) = atom
                {
                    pending.push(inner);
                }
            }
        }
        atoms
    }

    /// The greatest value of an atom.
    pub fn max_value(&self, atom: Atom) -> i128 {
        match atom {
            Atom::Variable(_, bound) | Atom::Clamped(_, bound) => i128::from(bound) - 1,
            Atom::Remainder(_, divisor) => i128::from(divisor) - 1,
            Atom::Quotient(offset, divisor) => self.range(offset).1 / i128::from(divisor),
        }
    }

    /// An atom as an offset. One that can only be 0 becomes that constant.
    pub fn atom(&self, atom: Atom) -> Offset {
        let terms = if self.max_value(atom) > 0 { smallvec![(atom, 1)] } else { Terms::new() };
        self.intern(Sum { terms, constant: 0 })
    }

    /// The atom, if the offset is exactly one.
    pub fn as_atom(&self, offset: Offset) -> Option<Atom> {
        let sum = self.sum(offset);
        if let ([(atom, 1)], 0) = (&sum.terms[..], sum.constant) { Some(*atom) } else { None }
    }

    /// [`div_rem`](Self::div_rem) for an offset in which no coefficient is a multiple of the
    /// divisor.
    fn div_rem_reduced(&self, offset: Offset, divisor: u64) -> (Offset, Offset) {
        let (scale, major, minor) = self.factor(offset, divisor);
        if scale > 1 {
            let (quotient, remainder) = self.div_rem(major, divisor / scale);
            return (quotient, self.mul_add(remainder, scale, minor));
        }
        let remainder = self.atom(Atom::Remainder(offset, divisor));
        match self.as_atom(offset) {
            // The quotient exceeds the divisor here, so their product cannot overflow.
            Some(Atom::Quotient(inner, first)) => {
                (self.atom(Atom::Quotient(inner, first * divisor)), remainder)
            }
            Some(Atom::Remainder(inner, period)) if period.is_multiple_of(divisor) => {
                let (quotient, remainder) = self.div_rem(inner, divisor);
                (self.div_rem(quotient, period / divisor).1, remainder)
            }
            _ => (self.atom(Atom::Quotient(offset, divisor)), remainder),
        }
    }

    /// Finds a large divisor `scale` of `bound` such that `offset = major * scale + minor` with `0
    /// <= minor < scale`. Returns `(scale, major, minor)`.
    fn factor(&self, offset: Offset, bound: u64) -> (u64, Offset, Offset) {
        let sum = self.sum(offset);
        let scales = sum.terms.iter().map(|term| term.1.unsigned_abs()).sorted().rev();
        let candidates = scales.scan(u128::from(bound), |common, scale| {
            *common = gcd(*common, scale);
            Some(*common as i128)
        });
        for scale in candidates.dedup().filter(|&scale| scale > 1) {
            let (major, minor) = self.separate(offset, scale);
            let (least, greatest) = self.range(minor);
            let floor = least.div_euclid(scale);
            if floor == greatest.div_euclid(scale) {
                return (scale as u64, self.plus(major, floor), self.plus(minor, -floor * scale));
            }
        }
        (1, offset, self.constant(0))
    }

    /// `(whole, rest)` with `offset = whole * scale + rest`, where `whole` has the terms whose
    /// coefficients are multiples of `scale`.
    fn separate(&self, offset: Offset, scale: i128) -> (Offset, Offset) {
        let sum = self.sum(offset);
        let (mut whole, rest): (Terms, _) =
            sum.terms.iter().copied().partition(|term| term.1 % scale == 0);
        whole.iter_mut().for_each(|term: &mut (Atom, i128)| term.1 /= scale);
        let whole = self.intern(Sum { terms: whole, constant: 0 });
        (whole, self.intern(Sum { terms: rest, constant: sum.constant }))
    }

    /// Rewrites one `x / d * d + x % d` to `x`, or `x / d % p * d + x % d` to `x % (d * p)`.
    /// Returns whether it found one.
    fn recombine(&self, sum: &mut Sum) -> bool {
        for (low, high) in (0..sum.terms.len()).cartesian_product(0..sum.terms.len()) {
            let ((Atom::Remainder(source, divisor), scale), (upper, upper_scale)) =
                (sum.terms[low], sum.terms[high])
            else {
                continue;
            };
            if scale.checked_mul(divisor.into()) != Some(upper_scale) {
                continue;
            }
            let quotient = self.div_rem(source, divisor).0;
            let joined = match upper {
                _ if self.as_atom(quotient) == Some(upper) => source,
                Atom::Remainder(inner, period) if inner == quotient => {
                    self.atom(Atom::Remainder(source, divisor * period))
                }
                _ => continue,
            };
            sum.terms.remove(low.max(high));
            sum.terms.remove(low.min(high));
            self.accumulate(sum, joined, scale);
            return true;
        }
        false
    }

    /// Adds `part * scale` to a sum, without normalizing it.
    fn accumulate(&self, sum: &mut Sum, part: Offset, scale: i128) {
        let part = self.sum(part);
        sum.terms.extend(part.terms.iter().map(|&(atom, factor)| (atom, factor * scale)));
        sum.constant += part.constant * scale;
    }

    fn intern(&self, sum: Sum) -> Offset {
        if let Some(known) = self.0.borrow().sums.get_index_of(&sum) {
            return Offset(known as u32);
        }
        let (mut least, mut greatest) = (sum.constant, sum.constant);
        for &(atom, scale) in &sum.terms {
            *(if scale < 0 { &mut least } else { &mut greatest }) += scale * self.max_value(atom);
        }
        Offset(self.0.borrow_mut().sums.insert_full(sum, (least, greatest)).0 as u32)
    }
}

pub(crate) fn row_major_strides(dims: &[u64]) -> Vec<u64> {
    let mut strides = vec![1u64; dims.len()];
    for dim in (1..dims.len()).rev() {
        strides[dim - 1] = strides[dim].saturating_mul(dims[dim]);
    }
    strides
}
