//! The bitonic sorting network, for rows of any length. The GPU's and the CPU's sorts both use it.
//!
//! Stage `s`, counted from 1, has `s` steps of compare-and-exchange. Its first step pairs each
//! position with its mirror image in a run of `2^s`, and the others pair positions `2^(s-2)`, ...,
//! 1 apart. The smaller element always goes to the lower position, so a pair that reaches past the
//! end of the row can be skipped, and rows need no padding.

use itertools::Itertools;

use super::emitter::Emitter;
use super::scalar::is_true;
use crate::array::IrArray;
use crate::lower::graph::Kind;
use crate::{Builder, Loop, Value};

/// The number of stages that sort rows of this length.
pub(crate) fn stages(len: u64) -> u32 {
    len.next_power_of_two().ilog2()
}

/// Emits loops over the steps of the first `count` stages. A step pairs position `i` with `i ^
/// mask`. `body` gets the mask and its highest bit, in the integer type of `one`.
pub(crate) fn for_steps(b: &Builder<'_>, count: u32, one: Value, body: impl Fn(Value, Value)) {
    b.for_(Loop::new(b.zero(one.ty()), count), |stage| {
        b.for_(Loop::new(stage, -1).step(-1), |level| {
            let top = b.shl(one, level);
            body(b.select(b.eq(level, stage), b.or(top, b.sub(top, 1)), top), top);
        });
    });
}

/// The lower and the higher position of a step's pair with this number.
pub(crate) fn pair(b: &Builder<'_>, number: Value, mask: Value, top: Value) -> [Value; 2] {
    let below = b.and(number, b.sub(top, 1));
    let lower = b.or(b.shl(b.xor(number, below), 1), below);
    [lower, b.xor(lower, mask)]
}

/// Compares the elements at two offsets of `arrays`, and swaps them if they are out of order. The
/// last array holds each element's original position.
pub(crate) fn exchange(e: &Emitter<'_>, node: usize, arrays: &[IrArray], offsets: [Value; 2]) {
    let Kind::Sort { comparator, .. } = e.node(node).kind else { return };
    let (b, keys) = (e.b, arrays.len() - 1);
    let [first, second] =
        offsets.map(|offset| arrays.iter().map(|array| array.read(b, [offset])).collect_vec());
    let precedes = |x: &[Value], y: &[Value]| {
        let arguments = x[..keys].iter().interleave(&y[..keys]).copied().collect_vec();
        is_true(b, e.context.apply(b, comparator, &arguments)[0])
    };
    let (forward, backward) = (precedes(&first, &second), precedes(&second, &first));
    // Ties are broken by original position, which makes the sort stable.
    let swap = b.select(b.eq(forward, backward), b.slt(second[keys], first[keys]), backward);
    b.if_(swap, || {
        for (array, x, y) in itertools::multizip((arrays, &first, &second)) {
            array.write(b, [offsets[0]], *y);
            array.write(b, [offsets[1]], *x);
        }
    });
}

/// [`exchange`] within one row of the sort's outputs. A pair that passes the row's end is skipped.
pub(crate) fn exchange_in_row(
    e: &Emitter<'_>,
    node: usize,
    row_start: Value,
    positions: [Value; 2],
) {
    let Kind::Sort { len, .. } = e.node(node).kind else { return };
    let arrays = e.region.outputs(node).map(|array| e.outputs[&array].clone()).collect_vec();
    e.b.if_(e.b.ult(positions[1], len), || {
        exchange(e, node, &arrays, positions.map(|at| e.b.add(row_start, at)))
    });
}
