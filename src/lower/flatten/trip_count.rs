//! Finds how often a loop runs, where it counts from one constant to another.

use crate::hlo::{BinaryOp, Direction, Op};
use crate::lower::graph::{Array, Kind, Region};

/// `state` has the arrays of `outer` that the loop starts from, and `next` those that `body` makes of them.
pub(super) fn trip_count(
    (outer, state): (&Region, &[Array]),
    condition: &Region,
    (body, next): (&Region, &[Array]),
) -> Option<u64> {
    let test = condition.node(condition.results[0]);
    let Kind::Elementwise(Op::Compare(comparison)) = test.kind else { return None };
    let Kind::Parameter(counter) = condition.node(test.operands[0]).kind else { return None };
    let end = match condition.node(test.operands[1]).kind {
        Kind::Parameter(at) if next[at] == body.parameters[at] => integer(outer, state[at])?,
        _ => integer(condition, test.operands[1])?,
    };
    let (update, own) = (body.node(next[counter]), body.parameters[counter]);
    let step = match (&update.kind, &update.operands[..]) {
        (Kind::Elementwise(Op::Binary(BinaryOp::Add)), &[x, y] | &[y, x]) if x == own => {
            integer(body, y)?
        }
        (Kind::Elementwise(Op::Binary(BinaryOp::Subtract)), &[x, y]) if x == own => {
            -integer(body, y)?
        }
        _ => return None,
    };
    let start = integer(outer, state[counter])?;
    let (distance, stride) = match comparison.direction {
        Direction::Lt => (end - start, step),
        Direction::Le => (end - start + 1, step),
        Direction::Gt => (start - end, -step),
        Direction::Ge => (start - end + 1, -step),
        _ => return None,
    };
    let trips = (distance.max(0) + stride - 1).checked_div(stride).filter(|_| stride > 0)?;
    // A counter that wraps goes on.
    let element = body.type_of(own).element;
    let least = if element.is_signed() { -1 << (element.bits() - 1) } else { 0 };
    let fits = (least..least + (1 << element.bits())).contains(&(start + trips * step));
    u64::try_from(trips).ok().filter(|_| fits)
}

fn integer(region: &Region, scalar: Array) -> Option<i128> {
    let (Kind::Constant(bytes), element) =
        (&region.node(scalar).kind, region.type_of(scalar).element)
    else {
        return None;
    };
    let bits = bytes.iter().rev().fold(0, |high, &byte| high << 8 | i128::from(byte));
    let is_negative = element.is_signed() && bits >> (element.bits() - 1) == 1;
    element.is_integer().then(|| bits - (i128::from(is_negative) << element.bits()))
}
