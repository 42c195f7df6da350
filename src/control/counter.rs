//! The arithmetic of a loop's counter, none of which can overflow.
//!
//! The distance from the counter to the end always fits the counter's type as an unsigned number.
//! So wherever a step might leave the type, the test compares that distance with the step's size.

use super::range::Loop;
use crate::ir::{Builder, Flags, I32, I64, Operand, Sign, Type, Value, bail, ensure, mask};

#[derive(Clone, Copy)]
enum Direction {
    Up,
    Down,
    /// Upward if this `i1` holds.
    UpIf(Value),
}

#[derive(Clone, Copy)]
pub(super) struct Counter<'b> {
    b: &'b Builder<'b>,
    pub start: Value,
    end: Value,
    step: Value,
    /// The step without its sign.
    stride: Value,
    direction: Direction,
    unsigned: bool,
}

impl<'b> Counter<'b> {
    pub fn new(b: &'b Builder<'b>, range: &Loop) -> Result<Counter<'b>, String> {
        let sign = if range.unsigned { Sign::Unsigned } else { Sign::Signed };
        let ty = counter_type(b, range, sign)?;
        let typed = |operand, sign| b.operand(b.typed(operand, ty, sign)?.into(), ty);
        let negative_literal = range.step.int_literal().is_some_and(|step| step < 0);
        let step = typed(range.step, if negative_literal { Sign::Signed } else { sign })?;
        let (direction, stride) = match b.as_i128(step) {
            Some(0) => bail!("the step is zero"),
            Some(step) if step < 0 && (negative_literal || !range.unsigned) => {
                (Direction::Down, b.constant(ty, step.unsigned_abs()))
            }
            None if !range.unsigned => b.only_if_used(|| {
                let up = b.sgt(step, 0);
                (Direction::UpIf(up), b.select(up, step, b.neg(step)))
            }),
            _ => (Direction::Up, step),
        };
        let (start, end) = (typed(range.start, sign)?, typed(range.end, sign)?);
        Ok(Counter { b, start, end, step, stride, direction, unsigned: range.unsigned })
    }

    /// A stand-in after a mistake, so that the body is still called.
    pub fn invalid(b: &'b Builder<'b>) -> Counter<'b> {
        let [start, end, step, stride] = [Value::INVALID; 4];
        Counter { b, start, end, step, stride, direction: Direction::Up, unsigned: false }
    }

    /// The largest count that the type holds.
    pub fn max_count(&self) -> u128 {
        mask(self.start.ty().bits().unwrap_or(128))
    }

    /// The number of passes, if it is known now.
    pub fn known_trips(&self) -> Option<u128> {
        let distance = self.progress(self.end)?.saturating_sub(self.progress(self.start)?);
        Some(distance.div_ceil(self.b.as_u128(self.stride)?))
    }

    /// Whether there is a first pass.
    pub fn enters(&self) -> Value {
        let (b, before_end) = (self.b, self.is_before_end(self.start));
        if self.step.is_constant() { before_end } else { b.and(before_end, b.ne(self.step, 0)) }
    }

    /// The number of passes from `start` on, given whether there is any.
    pub fn trips(&self, start: Value, enters: Value) -> Value {
        let (b, distance) = (self.b, self.distance(start));
        let trips = match b.as_u128(self.stride) {
            Some(1) => distance,
            Some(_) => b.add(b.udiv(b.sub(distance, 1), self.stride), 1),
            None => b.add(b.udiv(b.sub(distance, 1), b.select(enters, self.stride, 1)), 1),
        };
        b.select(enters, trips, 0)
    }

    /// The counter some passes after `i`, which wraps if that is past the type's edge.
    pub fn after(&self, i: Value, passes: Value) -> Value {
        self.b.add(i, self.b.mul(passes, self.step))
    }

    /// The counter one pass after `i`. It may wrap unless that pass is known to happen.
    pub fn next(&self, i: Value, happens: bool) -> Value {
        let b = self.b;
        b.only_if_used(|| match (happens || self.has_room(), self.unsigned, self.direction) {
            (false, ..) => b.add(i, self.step),
            (true, false, _) => b.with(Flags::NSW).add(i, self.step),
            (true, true, Direction::Up) => b.with(Flags::NUW).add(i, self.step),
            (true, true, _) => b.with(Flags::NUW).sub(i, self.stride),
        })
    }

    /// Whether the pass with the counter `i` is followed by one with `next`.
    pub fn goes_on(&self, i: Value, next: Value) -> Value {
        match self.has_room() {
            true => self.is_before_end(next),
            false => self.b.ugt(self.distance(i), self.stride),
        }
    }

    /// Whether the step that passes the end is known to stay within the type.
    fn has_room(&self) -> bool {
        let room = self.progress(self.end).map_or(0, |end| self.max_count() - end);
        self.b.as_u128(self.stride).is_some_and(|stride| stride - 1 <= room)
    }

    /// How far a constant lies from the edge of the type that the counter moves away from.
    fn progress(&self, value: Value) -> Option<u128> {
        let sign_bit = if self.unsigned { 0 } else { self.max_count() / 2 + 1 };
        let from_least = self.b.as_u128(value)? ^ sign_bit;
        match self.direction {
            Direction::Up => Some(from_least),
            Direction::Down => Some(self.max_count() - from_least),
            Direction::UpIf(_) => None,
        }
    }

    fn is_before_end(&self, i: Value) -> Value {
        let (b, end) = (self.b, self.end);
        match self.unsigned {
            true => self.by_direction(&|| b.ult(i, end), &|| b.ugt(i, end)),
            false => self.by_direction(&|| b.slt(i, end), &|| b.sgt(i, end)),
        }
    }

    fn distance(&self, i: Value) -> Value {
        self.by_direction(&|| self.b.sub(self.end, i), &|| self.b.sub(i, self.end))
    }

    fn by_direction(&self, up: &dyn Fn() -> Value, down: &dyn Fn() -> Value) -> Value {
        match self.direction {
            Direction::Up => up(),
            Direction::Down => down(),
            Direction::UpIf(condition) => self.b.select(condition, up(), down()),
        }
    }
}

fn counter_type(b: &Builder<'_>, range: &Loop, sign: Sign) -> Result<Type, String> {
    let mut types = [range.start, range.end, range.step].into_iter().filter_map(Operand::ty);
    let Some(ty) = types.next() else {
        let fits = |operand, sign| b.typed(operand, I32, sign).is_ok();
        let small = fits(range.start, sign) && fits(range.end, sign);
        return Ok(if small && fits(range.step, Sign::Signed) { I32 } else { I64 });
    };
    ensure!(ty.is_int(), "a counter is an integer, not {ty}");
    match types.find(|&other| other != ty) {
        Some(other) => Err(format!("the bounds and step are {ty} and {other}")),
        None => Ok(ty),
    }
}
