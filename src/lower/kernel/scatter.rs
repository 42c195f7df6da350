//! The `scatter` strategy, for updates in place. It uses plain stores if indices are unique,
//! atomics if one atomic operation can apply an update, and otherwise a serial loop.

use itertools::Itertools;

use super::launcher::{Launcher, WARP};
use super::share::Share;
use crate::hlo::BinaryOp;
use crate::lower::emit::Collisions;
use crate::lower::graph::{RegionId, Windows};
use crate::lower::plan::Step;
use crate::lower::schedule::Work;

/// How many updates a thread loads before it applies the first.
const IN_FLIGHT: u64 = 4;

impl Launcher<'_> {
    pub(super) fn scatter(
        &self,
        work: &Work,
        windows: &Windows,
        combiner: Option<RegionId>,
        unique: bool,
    ) -> Step {
        let (index, sizes) = (work.first_root(), windows.sizes());
        let adds =
            combiner.is_some_and(|id| self.context.regions[id].binary_op() == Some(BinaryOp::Add));
        let outputs = &work.region.nodes[index].outputs;
        let atomic = matches!(outputs[..], [only] if adds || !only.element.is_complex());
        if unique || atomic {
            let collisions = if unique { Collisions::Impossible } else { Collisions::Possible };
            let count: u64 = sizes.iter().product();
            let batch = if count.is_multiple_of(IN_FLIGHT * WARP) {
                IN_FLIGHT.min(work.max_unroll())
            } else {
                1
            };
            // Each access of a warp is contiguous, and a thread's updates often share an index.
            let share = Share { parts: batch, width: if batch > 1 { WARP } else { 1 }, lanes: 1 };
            return self.launch_independent(work, "scatter", count / batch, |e, id| {
                e.scatter(index, &share.offsets(e, e.offsets.constant(0), id), collisions);
            });
        }
        // Updates cannot collide if they differ along a dimension that no index moves. Threads
        // divide those dimensions, and each loops over the others.
        let fixed = |along: usize| windows.starts.iter().all(|start| start.along != along);
        let disjoint = windows.dims.iter().map(|dim| dim.along.is_some_and(fixed)).collect_vec();
        let [parallel, serial] = [true, false].map(|wanted| {
            sizes
                .iter()
                .zip(&disjoint)
                .map(|(&size, &disjoint)| if disjoint == wanted { size } else { 1 })
                .collect_vec()
        });
        self.launch_independent(work, "scatter", parallel.iter().product(), |e, id| {
            let o = &e.offsets;
            e.fold(serial.iter().product(), (), |step, ()| {
                let [own, step] = [(id, &parallel), (step, &serial)]
                    .map(|(at, dims)| o.offset(&o.coordinates(at, dims), &sizes));
                e.scatter(index, &[o.mul_add(own, 1, step)], Collisions::Impossible);
            });
        })
    }
}
