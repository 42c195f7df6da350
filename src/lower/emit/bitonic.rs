//! The bitonic network that sorts rows of any length, on a GPU or a CPU.
//!
//! Stage `s`, from 1, has `s` steps. Its first pairs each position with its mirror image in a run
//! of
//! `2^s`, and the others pair positions `2^(s-2)`, ..., 1 apart. The smaller element always goes to
//! the lower position, so positions past the end of a row can simply be left out.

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

/// Emits loops over the steps of the first `count` stages. `body` gets each step's mask and the
/// mask's highest bit, in the type of `one`.
pub(crate) fn for_steps(b: &Builder<'_>, count: u32, one: Value, body: impl Fn(Value, Value)) {
    b.for_(Loop::new(b.zero(one.ty()), count), |stage| {
        b.for_(Loop::new(stage, -1).step(-1), |level| {
            let top = b.shl(one, level);
            body(b.select(b.eq(level, stage), b.or(top, b.sub(top, 1)), top), top);
        });
    });
}

/// The lower and the higher position of one of a step's pairs.
pub(crate) fn pair(b: &Builder<'_>, number: Value, mask: Value, top: Value) -> [Value; 2] {
    let below = b.and(number, b.sub(top, 1));
    let lower = b.or(b.shl(b.xor(number, below), 1), below);
    [lower, b.xor(lower, mask)]
}

/// Puts the elements at two offsets of a sort's arrays in order.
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
    // Where the comparator cannot tell, the original positions do, which makes the sort stable.
    let swap = b.select(b.eq(forward, backward), b.slt(second[keys], first[keys]), backward);
    b.if_(swap, || {
        for (array, x, y) in itertools::multizip((arrays, &first, &second)) {
            array.write(b, [offsets[0]], *y);
            array.write(b, [offsets[1]], *x);
        }
    });
}

/// Orders a pair of positions of a row of the sort's outputs, unless the higher is past its end.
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
