//! Picks the strategy for an elementwise kernel, and holds the plain one, `loop`: each thread
//! computes one vector of elements, and a few more threads compute the remainder.

use itertools::Itertools;

use super::launcher::Launcher;
use super::share::Share;
use super::sizing::lanes_dividing;
use crate::lower::graph::Kind;
use crate::lower::plan::Step;
use crate::lower::schedule::Work;

/// In a concatenation of up to this many equal parts, a thread computes elements of every part.
const MAX_INTERLEAVED_PARTS: u64 = 4;
/// Below this many elements, coalescing does not matter.
const MIN_COALESCED_COUNT: u64 = 256;

impl Launcher<'_> {
    /// Tries the specialized strategies in turn, and falls back on the plain loop.
    pub(super) fn elements(&self, work: &Work, count: u64) -> Step {
        let (outputs, lanes) = (&work.kernel.outputs, work.lanes(count));
        // The other strategies let threads read each other's elements.
        if work.is_in_place() {
            return self.plain_loop(work, count);
        }
        let survey = self.survey(work, count);
        // Transposes that undo each other, as around a depthwise convolution, need no tiles.
        if !survey.is_contiguous
            && let Some(step) = self.transpose(work)
        {
            return step;
        }
        if let Some((parts, width)) = equal_parts(work).filter(|&(_, width)| width >= lanes) {
            // A thread takes the same columns of every part, since parts often read the same
            // inputs.
            let share = Share { parts, width, lanes: lanes_dividing(lanes, width) };
            return self.strips(work, &survey, share).unwrap_or_else(|| {
                self.launch_independent(work, "loop", count / share.len(), |e, id| {
                    e.write_outputs(outputs, &share.offsets(e, e.offsets.constant(0), id), None);
                })
            });
        }
        if let Some(step) = self.stencil(work, &survey) {
            return step;
        }
        let aligned = work.kernel.roots.iter().map(|root| root.alignment).fold(lanes, u64::min);
        if aligned < lanes && count >= MIN_COALESCED_COUNT {
            // A misaligned read cannot be one vector load. To keep a warp's reads contiguous, each
            // thread takes several shorter vectors, far apart.
            let run = lanes_dividing(aligned, count);
            let parts = lanes_dividing(lanes / run, count / run);
            let threads = count / run / parts;
            return self.launch_independent(work, "loop", threads, |e, id| {
                let runs = (0..parts)
                    .flat_map(|part| e.offsets.vector(e.offsets.plus(id, part * threads), run));
                e.write_outputs(outputs, &runs.collect_vec(), None);
            });
        }
        if let Some(step) = self.strips(work, &survey, Share { parts: 1, width: lanes, lanes }) {
            return step;
        }
        self.plain_loop(work, count)
    }

    fn plain_loop(&self, work: &Work, count: u64) -> Step {
        let (outputs, lanes) = (&work.kernel.outputs, work.lanes(count));
        let (vectors, tail) = (count / lanes, count % lanes);
        self.launch_independent(work, "loop", vectors + tail, |e, id| {
            let vector = || {
                e.write_outputs(
                    outputs,
                    &e.offsets.vector(e.bind(e.index(id), vectors), lanes),
                    None,
                )
            };
            let single = || {
                let rest = e.bind(e.index(e.offsets.plus(id, -i128::from(vectors))), tail);
                e.write_outputs(outputs, &[e.offsets.plus(rest, vectors * lanes)], None);
            };
            match e.in_bounds(id, vectors) {
                None => vector(),
                Some(_) if vectors == 0 => single(),
                Some(is_vector) => e.b.if_else(is_vector, || e.scope(vector), || e.scope(single)),
            }
        })
    }
}

/// The number and the width of the parts, if the kernel's only root concatenates a few equal ones.
fn equal_parts(work: &Work) -> Option<(u64, u64)> {
    let node = &work.region.nodes[work.kernel.roots.iter().exactly_one().ok()?.node];
    let Kind::Concatenate { rows } = node.kind else { return None };
    let count =
        node.operands.iter().map(|&part| work.region.type_of(part).count).all_equal_value().ok()?;
    let parts = node.operands.len() as u64;
    (parts <= MAX_INTERLEAVED_PARTS).then_some((parts, count / rows))
}
