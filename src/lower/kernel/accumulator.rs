//! A thread's accumulators in a cooperative reduction.

use crate::Value;
use crate::lower::emit::Emitter;
use crate::lower::graph::RegionId;

/// The accumulators of several reductions. Each has a value for each array that it reduces.
pub(super) type States = Vec<Vec<Value>>;

/// Folds the valid elements into an accumulator. With no accumulator yet, the first element starts
/// one; if that element may be invalid, the combiner must have an identity.
pub(super) fn accumulate(
    e: &Emitter<'_>,
    combiner: RegionId,
    state: Option<Vec<Value>>,
    elements: impl Iterator<Item = (Vec<Value>, Option<Value>)>,
) -> Vec<Value> {
    let step = |state: Option<Vec<Value>>, (element, valid): (Vec<Value>, _)| match state {
        Some(state) => Some(e.choose(valid, e.combine(combiner, &state, &element), &state)),
        None => Some(e.choose(valid, element, identity(e, combiner).as_slice())),
    };
    elements.fold(state, step).unwrap_or_default()
}

/// The combiner's identity element as a constant, if it has a known one.
pub(super) fn identity(e: &Emitter<'_>, combiner: RegionId) -> Option<Value> {
    let region = &e.context.regions[combiner];
    let element = region.type_of(region.results[0]).element;
    Some(e.b.const_bits(element.ir_type(), region.identity(element)?))
}

/// Combines a reduction's initial values with its total, unless they are absent or the identity.
pub(super) fn apply_initial(
    e: &Emitter<'_>,
    node: usize,
    combiner: RegionId,
    state: Vec<Value>,
) -> Vec<Value> {
    let initial = e.initial(e.node(node));
    let neutral = initial.is_empty() || initial == identity(e, combiner).as_slice();
    if neutral { state } else { e.combine(combiner, &initial, &state) }
}
