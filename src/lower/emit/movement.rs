//! The elements of padded, concatenated and gathered arrays.

use itertools::Itertools;

use super::address::Bounds;
use super::emitter::Emitter;
use crate::Value;
use crate::array::offset::Offset;
use crate::hlo::Padding;
use crate::lower::graph::{Array, Node, Windows, padded_size};

impl Emitter<'_> {
    /// The load is clamped into the source and a select picks the padding, so there is no branch.
    pub(super) fn padded(
        &self,
        node: &Node,
        dims: &[(u64, Padding)],
        offsets: &[Offset],
    ) -> Vec<Value> {
        let locate = |&offset: &Offset| {
            let (source, bounds) = self.unpadded(dims, offset);
            (source, self.all_in_bounds(&bounds))
        };
        let (sources, conditions): (Vec<_>, Vec<_>) = offsets.iter().map(locate).unzip();
        let fill = [self.value(node.operands[1], self.offsets.constant(0))];
        let values = self.values(node.operands[0], &sources).into_iter().zip(conditions);
        values.flat_map(|(value, inside)| self.choose(inside, vec![value], &fill)).collect()
    }

    /// An element's offset in the source of a pad, and the bounds that hold unless it is padding.
    pub(super) fn unpadded(&self, dims: &[(u64, Padding)], offset: Offset) -> (Offset, Bounds) {
        let (o, mut bounds) = (&self.offsets, Bounds::new());
        let (sizes, padded): (Vec<_>, Vec<_>) =
            dims.iter().map(|&(n, p)| (n, padded_size(n, p))).unzip();
        let source =
            o.coordinates(offset, &padded).into_iter().zip(dims).map(|(at, &(size, padding))| {
                let period = if size > 1 { padding.interior + 1 } else { 1 };
                let (shifted, span) =
                    (o.plus(at, -i128::from(padding.low)), (size - 1) * period + 1);
                let (coordinate, gap) = o.div_rem(o.confined(shifted, span), period);
                bounds.extend([(shifted, span), (gap, 1)]);
                coordinate
            });
        (o.offset(&source.collect_vec(), &sizes), bounds)
    }

    pub(super) fn concatenated(
        &self,
        parts: &[Array],
        rows: u64,
        offsets: &[Offset],
    ) -> Vec<Value> {
        let widths =
            parts.iter().map(|&part| (part, self.region.type_of(part).count / rows)).collect_vec();
        let total = widths.iter().map(|part| part.1).sum();
        self.select_part(
            &widths,
            &offsets.iter().map(|&offset| self.offsets.div_rem(offset, total)).collect_vec(),
        )
    }

    /// Finds the part that holds each (row, column) by binary search. Elements with the same test
    /// share a branch.
    fn select_part(&self, parts: &[(Array, u64)], coordinates: &[(Offset, Offset)]) -> Vec<Value> {
        let o = &self.offsets;
        if let [(array, width)] = *parts {
            let offsets = coordinates
                .iter()
                .map(|&(row, column)| o.mul_add(row, width, o.confined(column, width)));
            return self.values(array, &offsets.collect_vec());
        }
        let (front, back) = parts.split_at(parts.len() / 2);
        let boundary: u64 = front.iter().map(|part| part.1).sum();
        // `Ok` if the column's range decides whether it is in front, or else the test to emit.
        let side = |&(_, column): &(Offset, Offset)| match o.range(column) {
            (_, greatest) if greatest < boundary.into() => Ok(true),
            (least, _) if least >= boundary.into() => Ok(false),
            _ => {
                let (column, boundary, ..) = o.coarsened(column, boundary);
                Err((column, boundary))
            }
        };
        let sides = coordinates.iter().map(side).collect_vec();
        let mut values = vec![None; coordinates.len()];
        for side in sides.iter().unique() {
            let positions = sides.iter().positions(|other| other == side).collect_vec();
            let group = positions.iter().map(|&at| coordinates[at]).collect_vec();
            let shifted =
                group.iter().map(|&(row, column)| (row, o.plus(column, -i128::from(boundary))));
            let (first, second) = (
                || self.select_part(front, &group),
                || self.select_part(back, &shifted.collect_vec()),
            );
            let found = match side.map_err(|(column, boundary)| self.in_bounds(column, boundary)) {
                Ok(true) | Err(None) => first(),
                Ok(false) => second(),
                Err(Some(in_front)) => {
                    self.b.if_else(in_front, || self.scope(first), || self.scope(second))
                }
            };
            positions.into_iter().zip(found).for_each(|(at, value)| values[at] = Some(value));
        }
        values.into_iter().flatten().collect()
    }

    pub(super) fn gathered(
        &self,
        node: &Node,
        windows: &Windows,
        offsets: &[Offset],
    ) -> Vec<Value> {
        let sources =
            offsets.iter().map(|&offset| self.locate(windows, &node.operands[1..], offset).0);
        self.values(node.operands[0], &sources.collect_vec())
    }

    /// The offset in the indexed array of one element of a window, and whether the window is in
    /// bounds.
    pub(super) fn locate(
        &self,
        windows: &Windows,
        indices: &[Array],
        offset: Offset,
    ) -> (Offset, Option<Value>) {
        let coordinates = self.offsets.coordinates(offset, &windows.sizes());
        let (mut target, fits) = self.window_start(windows, indices, &coordinates);
        for (dim, &coordinate) in windows.dims.iter().zip(&coordinates) {
            if let Some(along) = dim.along {
                target[along] = self.offsets.mul_add(target[along], 1, coordinate);
            }
        }
        (self.offsets.offset(&target, &windows.space), fits)
    }

    /// The coordinates at which an element's window starts, and whether the window is in bounds.
    pub(super) fn window_start(
        &self,
        windows: &Windows,
        indices: &[Array],
        coordinates: &[Offset],
    ) -> (Vec<Offset>, Option<Value>) {
        let strides = windows.dims.iter().map(|dim| dim.index_stride.into());
        let window = self.offsets.linear(coordinates.iter().copied().zip(strides), 0);
        let mut origin = vec![self.offsets.constant(0); windows.space.len()];
        let fits = windows.starts.iter().map(|start| {
            let array = indices[start.indices];
            let raw = self.value(array, self.offsets.plus(window, start.offset));
            let fits;
            (origin[start.along], fits) =
                self.start(raw, self.region.type_of(array).element, start.limit, windows.clamps);
            fits
        });
        let fits = self.all(fits.collect_vec());
        (origin, fits)
    }
}
