//! Finds the symbolic offset of an integer from the instructions that built it.
//!
//! Values are read as unsigned. An instruction is followed only where the ranges prove that it cannot
//! wrap, and is otherwise a new variable. Ranges start from constants, promises, the launch bounds of
//! ids, and the bounds of loops.

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::sums::{Atom, Offset, Offsets};
use super::write::{OffsetWriter, ValueCache};
use crate::ir::{BinaryOp::*, CastOp, Fact, Intrinsic, Op, Original, mask};
use crate::{Builder, I64, Type, Value};

/// These limits keep the work for each instruction constant.
const MAX_DEPTH: u32 = 32;
const MAX_PARTS: usize = 16;

/// The instructions behind a value that divide, which a shift or a mask does too.
type Divisions = SmallVec<[Value; 4]>;

#[derive(Clone)]
struct Derived {
    offset: Offset,
    /// How many low bits are zero. Unlike the offset, this survives wrapping.
    zeros: u32,
    divisions: Divisions,
}

#[derive(Default)]
struct Table {
    offsets: Offsets,
    derived: RefCell<FxHashMap<Value, Derived>>,
    variables: RefCell<FxHashMap<Offset, Value>>,
    written: RefCell<FxHashMap<(Offset, Type), Value>>,
}

/// The index algebra of the function that is being built.
pub(crate) struct Algebra<'b> {
    b: &'b Builder<'b>,
    table: Rc<Table>,
}

impl<'b> Algebra<'b> {
    pub fn of(b: &'b Builder<'b>) -> Algebra<'b> {
        Algebra { b, table: b.state() }
    }

    pub fn offsets(&self) -> &Offsets {
        &self.table.offsets
    }

    pub fn offset(&self, value: Value) -> Offset {
        self.derive(value, 0).offset
    }

    pub fn value(&self, offset: Offset, ty: Type) -> Value {
        self.writer().value_as(offset, ty)
    }

    /// Takes a value in `0..bound` for a variable, so that no simplification looks into it.
    pub fn keep_whole(&self, value: Value, bound: u64) {
        if !value.is_constant() {
            let offset = self.variable_for(value, bound);
            let whole = Derived { offset, zeros: 0, divisions: Divisions::new() };
            self.table.derived.borrow_mut().entry(value).or_insert(whole);
        }
    }

    /// The greatest that a value can be.
    pub fn greatest(&self, value: Value) -> u64 {
        self.greatest_of(self.offset(value))
    }

    fn greatest_of(&self, offset: Offset) -> u64 {
        match self.offsets().range(offset).1 as u64 {
            // The bound of a variable cannot say that every 64-bit number is possible.
            almost_all if almost_all == u64::MAX - 1 => u64::MAX,
            greatest => greatest,
        }
    }

    /// A power of two, up to 2^32, that is sure to divide a value.
    pub fn known_factor(&self, value: Value) -> u64 {
        1 << self.derive(value, 0).zeros.min(32)
    }

    /// The same number with fewer divisions, or on a GPU in 32 bits, if that is possible.
    pub fn simplified(&self, value: Value) -> Value {
        let (o, derived) = (self.offsets(), self.derive(value, 0));
        let atoms = o.atoms(derived.offset);
        let divisions = atoms.iter().filter(|atom| !matches!(atom, Atom::Variable(..))).count();
        let narrows = self.b.target().is_gpu()
            && value.ty() == I64
            && !value.is_constant()
            && !matches!(o.as_atom(derived.offset), Some(Atom::Variable(..)))
            && o.always_in_bounds(derived.offset, 1 << 31);
        match (narrows, divisions < derived.divisions.len()) {
            (true, _) => self.writer().value(derived.offset, 0),
            (_, true) => self.value(derived.offset, value.ty()),
            _ => value,
        }
    }

    fn writer(&self) -> OffsetWriter<'_> {
        OffsetWriter { b: self.b, offsets: self.offsets(), cache: self }
    }

    fn variable_for(&self, value: Value, bound: u64) -> Offset {
        let variable = self.offsets().variable(bound);
        self.table.variables.borrow_mut().insert(variable, value);
        variable
    }

    fn derive(&self, value: Value, depth: u32) -> Derived {
        if let Some(known) = self.table.derived.borrow().get(&value) {
            return known.clone();
        }
        let (o, all) = (self.offsets(), largest(value.ty()));
        let mut found =
            Found { offset: None, greatest: all, zeros: 0, divisions: Divisions::new() };
        if let Some(bits) = self.b.as_u128(value) {
            found.offset = Some(o.constant(bits as u64));
        } else if depth < MAX_DEPTH && value.ty().bits().is_some_and(|bits| bits <= 64) {
            self.b.definition(value).inspect(|it| self.follow(it, &mut found, depth + 1));
            self.b.fact(value).inspect(|&it| self.learn(it, &mut found, depth + 1));
        }
        let is_exact = |&offset: &Offset| {
            let is_small = o.sum(offset).terms.len().max(found.divisions.len()) <= MAX_PARTS;
            value.is_constant() || is_small && o.always_in_bounds(offset, all.saturating_add(1))
        };
        let offset = found.offset.filter(is_exact).unwrap_or_else(|| {
            found.divisions.clear();
            self.variable_for(value, found.greatest.min(all).saturating_add(1))
        });
        let zeros = found.zeros.max(o.known_factor(offset).ilog2());
        let derived = Derived { offset, zeros, divisions: found.divisions };
        self.table.derived.borrow_mut().insert(value, derived.clone());
        derived
    }

    fn learn(&self, fact: Fact, found: &mut Found, depth: u32) {
        match fact {
            Fact::Below(bound) => found.greatest = bound.saturating_sub(1),
            Fact::Equals(_) => {}
            Fact::Counter { start, step, end, unsigned } => {
                found.offset = found.offset.filter(|&it| self.offsets().sum(it).terms.is_empty());
                found.zeros = self.derive(start, depth).zeros.min(self.derive(step, depth).zeros);
                let greatest = |it| self.greatest_of(self.derive(it, depth).offset);
                let limit = largest(start.ty()) >> u32::from(!unsigned);
                // A signed counter that starts below zero is large when it is read as unsigned.
                if let Some(end) = end.filter(|_| greatest(start) <= limit) {
                    found.greatest = greatest(end).min(limit).saturating_sub(1);
                }
            }
        }
    }

    fn follow(&self, instruction: &Original, found: &mut Found, depth: u32) {
        let (o, b) = (self.offsets(), self.b);
        let greatest = |it: &Derived| self.greatest_of(it.offset);
        let (x, y) = match (instruction.op, instruction.intrinsic) {
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)), _) => {
                let (from, x) = (instruction.arg(0).ty(), self.derive(instruction.arg(0), depth));
                let may_be_negative = op == CastOp::SExt && greatest(&x) > largest(from) / 2;
                let is_known = from.bits() <= Some(64) && !may_be_negative;
                found.offset = is_known.then_some(x.offset);
                return (found.zeros, found.divisions) = (x.zeros, x.divisions);
            }
            (Op::Select, _) => (instruction.arg(1), instruction.arg(2)),
            (Op::Binary(..), _)
            | (_, Some(Intrinsic::Umin | Intrinsic::Smin | Intrinsic::Smax)) => {
                (instruction.arg(0), instruction.arg(1))
            }
            _ => return,
        };
        let commutes = matches!(instruction.op, Op::Binary(Add | Mul | And, _));
        let (x, y) = if commutes && x.is_constant() { (y, x) } else { (x, y) };
        let (constant, signed) = (b.as_u128(y).map(|bits| bits as u64), b.as_i128(y));
        let (x, y) = (self.derive(x, depth), self.derive(y, depth));
        let power = constant.filter(|&count| count < 64).map(|count| 1 << count);
        let mut divide = |divisor: Option<u64>| {
            found.divisions.push(instruction.result);
            divisor.filter(|&divisor| divisor > 0).map(|divisor| o.div_rem(x.offset, divisor))
        };
        // The limit keeps every coefficient far from the end of `i128`.
        let scale = |by: Option<u64>| by.filter(|&by| by < 1 << 56).map(|by| o.times(x.offset, by));
        let are_disjoint = |x: &Derived, y: &Derived| greatest(y).checked_shr(x.zeros) == Some(0);
        found.zeros = x.zeros.min(y.zeros);
        match instruction.op {
            Op::Binary(Add, _) => {
                let sum = || o.mul_add(y.offset, 1, x.offset);
                found.offset = Some(signed.map_or_else(sum, |number| o.plus(x.offset, number)));
            }
            Op::Binary(Sub, _) => found.offset = Some(o.mul_add(y.offset, -1, x.offset)),
            Op::Binary(Mul, _) => {
                (found.offset, found.zeros) = (scale(constant), (x.zeros + y.zeros).min(63));
                found.greatest = greatest(&x).saturating_mul(greatest(&y));
            }
            Op::Binary(Shl, _) => {
                let zeros = x.zeros + power.map_or(0, u64::ilog2);
                (found.offset, found.zeros) = (scale(power), zeros.min(63));
            }
            Op::Binary(op @ (UDiv | LShr), _) => {
                let quotient = divide(if op == UDiv { constant } else { power }).map(|it| it.0);
                (found.offset, found.zeros, found.greatest) = (quotient, 0, greatest(&x));
            }
            Op::Binary(URem, _) => {
                found.offset = divide(constant).map(|it| it.1);
                found.greatest = greatest(&x).min(greatest(&y));
            }
            Op::Binary(And, _) => {
                let period =
                    constant.and_then(|it| it.checked_add(1)).filter(|it| it.is_power_of_two());
                found.offset = divide(period).map(|it| it.1);
                (found.zeros, found.greatest) =
                    (x.zeros.max(y.zeros), greatest(&x).min(greatest(&y)));
            }
            Op::Binary(Or | Xor, _) if are_disjoint(&x, &y) || are_disjoint(&y, &x) => {
                found.offset = Some(o.mul_add(y.offset, 1, x.offset));
            }
            Op::Binary(Or | Xor, _) => {
                found.greatest =
                    u64::MAX.unbounded_shr((greatest(&x) | greatest(&y)).leading_zeros());
            }
            Op::Binary(..) => found.zeros = 0,
            _ if instruction.intrinsic == Some(Intrinsic::Umin) => {
                found.greatest = greatest(&x).min(greatest(&y));
            }
            _ => found.greatest = greatest(&x).max(greatest(&y)),
        }
        let divisions = found.divisions.iter().chain(&x.divisions).chain(&y.divisions);
        found.divisions = divisions.copied().unique().collect();
    }
}

/// What an instruction shows of its result. The offset may turn out not to fit the type, and the
/// greatest value then bounds the variable that stands for it.
struct Found {
    offset: Option<Offset>,
    greatest: u64,
    zeros: u32,
    divisions: Divisions,
}

fn largest(ty: Type) -> u64 {
    mask(ty.bits().unwrap_or(64).min(64)) as u64
}

impl ValueCache for Algebra<'_> {
    fn variable(&self, variable: Offset) -> Value {
        self.table.variables.borrow()[&variable]
    }

    fn recall(&self, offset: Offset, ty: Type) -> Option<Value> {
        self.table.written.borrow().get(&(offset, ty)).copied().filter(|&it| self.b.is_at_hand(it))
    }

    fn remember(&self, offset: Offset, ty: Type, value: Value) {
        self.table.written.borrow_mut().insert((offset, ty), value);
    }
}
