//! Finds the access pattern of an elementwise kernel, by emitting one element into a scratch module
//! and tracing the offsets that it reads.
//!
//! The result only steers the choice of a strategy, so a wrong one can cost speed but never
//! correctness.

use itertools::Itertools;

use super::launcher::{Grid, Launcher, WARP};
use crate::Module;
use crate::array::offset::{Atom, Offset, Offsets};
use crate::lower::emit::{Context, Emitter, Globals};
use crate::lower::fusion::ReadAt;
use crate::lower::graph::{Array, ArrayType};
use crate::lower::schedule::Work;
use crate::lower::serial::RegionFunctions;

/// A smaller loop needs all its threads to fill the GPU, so it is not surveyed.
const MIN_COUNT: u64 = 1 << 15;
/// The most shifts that are listed for one load inside a serial loop.
const MAX_SHIFTS: usize = 256;

/// How an elementwise kernel reads its inputs.
#[derive(Default)]
pub(super) struct Survey {
    /// The loop's dimensions, as recovered from the divisions in its offsets.
    pub dims: Vec<u64>,
    pub footprints: Vec<Footprint>,
    /// Whether every input is known to be read with a stride of -1, 0 or 1 along the minor
    /// dimension.
    pub is_contiguous: bool,
}

/// The reads of one input with the same steps: the element at coordinates `c` reads it at
/// `Σ c * step + shift`, for each shift.
pub(super) struct Footprint {
    pub array: Array,
    pub ty: ArrayType,
    pub steps: Vec<i128>,
    /// In ascending order.
    pub shifts: Vec<i128>,
}

/// An array with its steps, and the shifts of one load.
type LinearRead = ((Array, Vec<i128>), Vec<i128>);

impl Footprint {
    /// The bytes read for each element of the loop.
    pub fn bytes(&self) -> u64 {
        self.shifts.len() as u64 * self.ty.element.bytes()
    }
}

impl Launcher<'_> {
    /// Empty if the loop is small, or reads each array only at its own position.
    pub(super) fn survey(&self, work: &Work, count: u64) -> Survey {
        let mut reads = work.kernel.roots.iter().flat_map(|root| &root.reads);
        let mut survey = Survey::default();
        if count < MIN_COUNT
            || !reads.any(|&(array, at)| at != ReadAt::Same && work.region.type_of(array).count > 1)
        {
            return survey;
        }
        let module = Module::new("survey", self.module.target().clone());
        let (globals, functions) = (Globals::default(), RegionFunctions::default());
        let context =
            Context { regions: self.context.regions, globals: &globals, caller: &functions };
        let scratch = Launcher::new(&module, context, self.buffers);
        scratch.launch(work, "survey", Grid::new(1, WARP), |e, ids| {
            let variable = |bound: u64| e.bind(e.index(ids.thread), bound);
            let reads_for =
                |offset: Offset| e.trace_reads(|| _ = e.tuples(&work.kernel.outputs, &[offset]));
            // The first trace, at a flat position, shows the dimensions. The second, at a variable
            // for each of them, makes the reads linear.
            let position = variable(count);
            let first_reads = reads_for(position).into_iter();
            let dims =
                dimensions(count, first_reads.flat_map(|at| divisors(&e.offsets, at.1, position)));
            let coordinates = dims.iter().map(|&size| variable(size)).collect_vec();
            let reads = reads_for(e.offsets.offset(&coordinates, &dims));
            let linear = reads.iter().filter_map(|&(array, offset)| {
                let (steps, shifts) = steps_and_shifts(&e.offsets, offset, &coordinates)?;
                Some(((array, steps), shifts))
            });
            let linear = linear.sorted().collect_vec();
            let near =
                |((_, steps), _): &LinearRead| steps.last().is_some_and(|step| step.abs() <= 1);
            let is_contiguous = linear.len() == reads.len() && linear.iter().all(near);
            survey = Survey { dims, footprints: footprints(e, &linear), is_contiguous };
        });
        survey
    }
}

/// The strides by which an offset divides the loop's flat position.
fn divisors(o: &Offsets, offset: Offset, position: Offset) -> Vec<u64> {
    let of_atom = |atom: Atom| match atom {
        Atom::Quotient(inner, by) | Atom::Remainder(inner, by) if inner == position => Some(by),
        Atom::Remainder(inner, by) => match o.as_atom(inner)? {
            Atom::Quotient(of, first) if of == position => first.checked_mul(by),
            _ => None,
        },
        _ => None,
    };
    o.atoms(offset).into_iter().filter_map(of_atom).collect()
}

/// Splits `count` into dimensions with these strides, skipping any that does not nest in the
/// others.
fn dimensions(count: u64, strides: impl Iterator<Item = u64>) -> Vec<u64> {
    let (mut dims, mut covered) = (Vec::new(), 1);
    for stride in strides.chain([count]).sorted() {
        if stride > covered && stride.is_multiple_of(covered) && count.is_multiple_of(stride) {
            dims.insert(0, stride / covered);
            covered = stride;
        }
    }
    dims
}

/// Merges sorted reads that have the same array and steps.
fn footprints(e: &Emitter<'_>, reads: &[LinearRead]) -> Vec<Footprint> {
    let footprints = reads.chunk_by(|x, y| x.0 == y.0).map(|reads| {
        let (array, steps) = reads[0].0.clone();
        let shifts = reads.iter().flat_map(|read| &read.1).copied().sorted().dedup().collect();
        Footprint { array, ty: e.region.type_of(array), steps, shifts }
    });
    footprints.collect()
}

/// An offset as a step for each coordinate and a list of shifts, or `None` if it is not linear. A
/// term with no coordinate, such as a serial loop's counter, gives a shift for each of its values.
fn steps_and_shifts(
    o: &Offsets,
    offset: Offset,
    coordinates: &[Offset],
) -> Option<(Vec<i128>, Vec<i128>)> {
    let sum = o.sum(o.unconfined(offset));
    let (mut steps, mut shifts) = (vec![0; coordinates.len()], vec![sum.constant]);
    let moves =
        |atom| o.atoms(o.atom(atom)).into_iter().any(|part| coordinates.contains(&o.atom(part)));
    for &(atom, scale) in &sum.terms {
        let values = o.max_value(atom) + 1;
        if let Some(dim) = coordinates.iter().position(|&at| at == o.atom(atom)) {
            steps[dim] = scale;
        } else if moves(atom) || values > (MAX_SHIFTS / shifts.len()) as i128 {
            return None;
        } else {
            let pairs = shifts.into_iter().cartesian_product(0..values);
            shifts = pairs.map(|(shift, value)| shift + value * scale).collect();
        }
    }
    Some((steps, shifts))
}
