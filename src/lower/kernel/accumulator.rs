//! A thread's accumulators in a cooperative reduction.

use crate::Value;
use crate::lower::emit::Emitter;
use crate::lower::graph::RegionId;

/// Folds elements into a state. If the very first may be invalid, the combiner has an identity.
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

pub(super) fn identity(e: &Emitter<'_>, combiner: RegionId) -> Option<Value> {
    let region = &e.context.regions[combiner];
    let element = region.type_of(region.results[0]).element;
    Some(e.b.const_bits(element.ir_type(), region.identity(element)?))
}

/// Applies a reduction's initial values, once, unless they would change nothing.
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
