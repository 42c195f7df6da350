//! The induction variable of a counted loop: its increment, trip count and exit tests.
//!
//! A step past the end may overflow the type, as in an `i8` loop from 120 to 127 by 5. The distance
//! to the end always fits as an unsigned number, so such a loop tests `end - i > stride` and not
//! `i + step < end`.

use super::range::Loop;
use crate::ir::{Builder, Fact, Flags, I32, I64, Operand, Sign, Type, Value, bail, ensure, mask};

#[derive(Clone, Copy)]
enum Direction {
    Up,
    Down,
    /// The step's sign is known only at run time: upward if this `i1` holds.
    UpIf(Value),
}

#[derive(Clone, Copy)]
pub(crate) struct InductionVariable<'b> {
    b: &'b Builder<'b>,
    pub start: Value,
    end: Value,
    step: Value,
    /// The magnitude of the step.
    stride: Value,
    direction: Direction,
    unsigned: bool,
}

impl<'b> InductionVariable<'b> {
    pub fn new(b: &'b Builder<'b>, range: &Loop) -> Result<InductionVariable<'b>, String> {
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
        Ok(InductionVariable { b, start, end, step, stride, direction, unsigned: range.unsigned })
    }

    /// A placeholder after a mistake, so that the body is still called.
    pub fn invalid(b: &'b Builder<'b>) -> InductionVariable<'b> {
        let [start, end, step, stride] = [Value::INVALID; 4];
        InductionVariable { b, start, end, step, stride, direction: Direction::Up, unsigned: false }
    }

    /// The largest unsigned number of the type.
    pub fn unsigned_max(&self) -> u128 {
        mask(self.start.ty().bits().unwrap_or(128))
    }

    /// The trip count, if the bounds and step are constants.
    pub fn constant_trip_count(&self) -> Option<u128> {
        let distance = self.normalised(self.end)?.saturating_sub(self.normalised(self.start)?);
        Some(distance.div_ceil(self.b.as_u128(self.stride)?))
    }

    /// What holds of the counter in every iteration.
    pub fn fact(&self) -> Fact {
        let &InductionVariable { start, step, end, unsigned, .. } = self;
        let end = matches!(self.direction, Direction::Up).then_some(end);
        Fact::Counter { start, step, end, unsigned }
    }

    /// The counter so many iterations after that of `i`, and whether that iteration runs. The counter
    /// may be used only where it does.
    pub fn ahead(&self, i: Value, iterations: u32) -> (Value, Value) {
        let (b, distance) = (self.b, self.distance_to_end(i));
        let span = b.as_u128(self.stride).and_then(|it| it.checked_mul(iterations.into()));
        let runs = match span.filter(|&span| span <= self.unsigned_max()) {
            Some(span) => b.ugt(distance, span),
            None => b.uge(b.udiv(b.sub(distance, 1), iterations), self.stride),
        };
        let later = self.advance(i, b.constant(i.ty(), iterations));
        b.note(later, self.fact());
        (later, runs)
    }

    /// Whether the loop runs at all.
    pub fn guard(&self) -> Value {
        let (b, before_end) = (self.b, self.is_before_end(self.start));
        if self.step.is_constant() { before_end } else { b.and(before_end, b.ne(self.step, 0)) }
    }

    /// The trip count from `start` on, or 0 if `runs` is false.
    pub fn trip_count(&self, start: Value, runs: Value) -> Value {
        let (b, distance) = (self.b, self.distance_to_end(start));
        let trips = match b.as_u128(self.stride) {
            Some(1) => distance,
            Some(_) => b.add(b.udiv(b.sub(distance, 1), self.stride), 1),
            None => b.add(b.udiv(b.sub(distance, 1), b.select(runs, self.stride, 1)), 1),
        };
        b.select(runs, trips, 0)
    }

    /// `i + iterations * step`, which may wrap.
    pub fn advance(&self, i: Value, iterations: Value) -> Value {
        self.b.add(i, self.b.mul(iterations, self.step))
    }

    /// `i + step`. It gets a no-wrap flag if the next iteration is known to run, or if even the
    /// last step fits the type.
    pub fn increment(&self, i: Value, next_runs: bool) -> Value {
        let b = self.b;
        b.only_if_used(|| {
            match (next_runs || self.last_step_fits(), self.unsigned, self.direction) {
                (false, ..) => b.add(i, self.step),
                (true, false, _) => b.with(Flags::NSW).add(i, self.step),
                (true, true, Direction::Up) => b.with(Flags::NUW).add(i, self.step),
                (true, true, _) => b.with(Flags::NUW).sub(i, self.stride),
            }
        })
    }

    /// Whether another iteration follows that of `i`, where `next` is its increment.
    pub fn latch_condition(&self, i: Value, next: Value) -> Value {
        match self.last_step_fits() {
            true => self.is_before_end(next),
            false => self.b.ugt(self.distance_to_end(i), self.stride),
        }
    }

    /// Whether the step that passes the end is known to stay within the type.
    fn last_step_fits(&self) -> bool {
        let room = self.normalised(self.end).map_or(0, |end| self.unsigned_max() - end);
        self.b.as_u128(self.stride).is_some_and(|stride| stride - 1 <= room)
    }

    /// A constant's distance from the type's minimum, or from its maximum when counting down. In
    /// these terms every loop is unsigned and counts up.
    fn normalised(&self, value: Value) -> Option<u128> {
        let sign_bit = if self.unsigned { 0 } else { self.unsigned_max() / 2 + 1 };
        let above_min = self.b.as_u128(value)? ^ sign_bit;
        match self.direction {
            Direction::Up => Some(above_min),
            Direction::Down => Some(self.unsigned_max() - above_min),
            Direction::UpIf(_) => None,
        }
    }

    fn is_before_end(&self, i: Value) -> Value {
        let (b, end) = (self.b, self.end);
        match self.unsigned {
            true => self.by_direction(|| b.ult(i, end), || b.ugt(i, end)),
            false => self.by_direction(|| b.slt(i, end), || b.sgt(i, end)),
        }
    }

    fn distance_to_end(&self, i: Value) -> Value {
        self.by_direction(|| self.b.sub(self.end, i), || self.b.sub(i, self.end))
    }

    fn by_direction(&self, up: impl FnOnce() -> Value, down: impl FnOnce() -> Value) -> Value {
        match self.direction {
            Direction::Up => up(),
            Direction::Down => down(),
            Direction::UpIf(condition) => self.b.select(condition, up(), down()),
        }
    }
}

/// The type of the values among the bounds and step, or else the narrower type that fits them all.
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
