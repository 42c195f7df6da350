//! Gather and scatter, which also stand for dynamic-slice and dynamic-update-slice.

use super::builder::GraphBuilder;
use crate::lower::graph::{Array, ArrayType, Kind, RegionId, Windows, product};

impl GraphBuilder {
    pub(super) fn gather(&mut self, source: Array, indices: &[Array], windows: Windows) -> Array {
        let (ty, count) = (self.type_of(source), product(&windows.sizes()));
        if ty.count == 0 {
            return self.filled(ty.element, 0, count);
        }
        self.add_one(Kind::Gather(windows), &[&[source], indices].concat(), ty.element, count)
    }

    /// With no combiner, updates replace elements. `unique` promises that no two of them collide.
    pub(super) fn scatter(
        &mut self,
        [targets, updates, indices]: [&[Array]; 3],
        windows: Windows,
        combiner: Option<RegionId>,
        unique: bool,
    ) -> Vec<Array> {
        let outputs: Vec<ArrayType> = targets.iter().map(|&target| self.type_of(target)).collect();
        let count = self.type_of(updates[0]).count;
        if count == 0 || outputs[0].count == 0 {
            return targets.to_vec();
        }
        // A single window can also be applied elementwise, which fuses but writes the whole array.
        // Updating in place is better only for a small window in a buffer that can be taken over.
        let single = windows.is_single();
        let in_place = !single || count <= outputs[0].count / 2 && self.is_writable(targets[0]);
        let mut operands = [targets, updates, indices].concat();
        if in_place {
            operands[..targets.len()].iter_mut().for_each(|target| *target = self.copy(*target));
        }
        let kind = Kind::Scatter { windows, combiner, unique: unique || single, in_place };
        self.add(kind, &operands, &outputs)
    }

    /// Whether an array is sure to be stored in a buffer that its last user may overwrite.
    fn is_writable(&self, array: Array) -> bool {
        match self.region.node(array).kind {
            Kind::Parameter(number) => self.owned_parameters.contains(&number),
            Kind::Scatter { in_place, .. } => in_place,
            Kind::While { .. } | Kind::Conditional(_) | Kind::Sort { .. } | Kind::Dot(_) => true,
            _ => false,
        }
    }
}
