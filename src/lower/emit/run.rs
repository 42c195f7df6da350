//! Finds where elements lie in memory as they are, so that they can be copied without passing through
//! registers.

use itertools::Itertools;

use super::address::Bounds;
use super::emitter::Emitter;
use crate::Value;
use crate::array::offset::Offset;
use crate::lower::graph::{Array, Kind};

impl Emitter<'_> {
    /// The address of some elements if they are one aligned vector of an input, and the condition unless
    /// which they are all zeros of padding instead.
    pub fn vector_in_memory(
        &self,
        array: Array,
        offsets: &[Offset],
    ) -> Option<(Value, Option<Value>)> {
        let (o, lanes) = (&self.offsets, offsets.len() as u64);
        let places: Vec<_> =
            offsets.iter().map(|&it| self.in_memory(array, it)).collect::<Option<_>>()?;
        let (input, start, bounds) = places.first()?;
        let is_vector = o.known_factor(*start) >= lanes
            && places
                .iter()
                .zip(o.adjacent(*start, lanes))
                .all(|(it, at)| (it.1, &it.2) == (at, bounds));
        is_vector.then(|| {
            (self.inputs[input].address(self.b, [self.index(*start)]), self.all_in_bounds(bounds))
        })
    }

    /// The input and the offset that an element is read from, and the bounds that hold unless it is zero.
    fn in_memory(&self, mut array: Array, mut offset: Offset) -> Option<(Array, Offset, Bounds)> {
        let (o, mut bounds) = (&self.offsets, Bounds::new());
        while !self.inputs.contains_key(&array) {
            let node = self.node(array.node);
            offset = match &node.kind {
                Kind::View(view) => view.source(o, offset),
                Kind::Gather(windows) => self.locate(windows, &node.operands[1..], offset).0,
                Kind::Pad(dims) if self.is_zero(node.operands[1]) => {
                    let (source, more) = self.unpadded(dims, offset);
                    bounds.extend(
                        more.into_iter().filter(|&(at, bound)| !o.always_in_bounds(at, bound)),
                    );
                    source
                }
                _ => return None,
            };
            array = node.operands[0];
        }
        let coarsened = |(at, bound)| (o.coarsened(at, bound).0, o.coarsened(at, bound).1);
        Some((array, offset, bounds.into_iter().map(coarsened).collect_vec()))
    }

    fn is_zero(&self, scalar: Array) -> bool {
        matches!(&self.node(scalar.node).kind, Kind::Constant(bytes) if bytes.iter().all(|&byte| byte == 0))
    }
}
