//! Turns a region's kernels into tasks, allocating and freeing buffers on the way.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::aliasing::Aliasing;
use super::heap::Heap;
use super::riders::attach_riders;
use super::task::{Task, Work};
use crate::array::{ElementType, Shape};
use crate::lower::error::Error;
use crate::lower::fusion::{Kernel, fuse};
use crate::lower::graph::{Array, ArrayType, Kind, Region, RegionId};
use crate::lower::limits::MAX_OPERATIONS;
use crate::lower::plan::{Buffer, BufferId, Place, Plan};

/// Schedules a region with these parameters and results. Returns a plan that has the buffers but no
/// steps yet, and the tasks from which the steps are made. Each alias is a result and the parameter that
/// it overwrites.
pub(crate) fn schedule(
    regions: &[Rc<Region>],
    id: RegionId,
    [parameters, results]: [Vec<&Shape>; 2],
    aliases: &[(usize, usize)],
    parallel: bool,
) -> Result<(Plan, Vec<Task>), Error> {
    if expanded_size(regions, id, &mut FxHashMap::default()) > MAX_OPERATIONS {
        return Err(Error::too_many_operations());
    }
    let buffer = |place, shape: &Shape| Buffer::new(place, shape.clone());
    let mut buffers = Vec::new();
    buffers
        .extend(parameters.iter().enumerate().map(|(n, shape)| buffer(Place::Parameter(n), shape)));
    buffers.extend(results.iter().enumerate().map(|(n, shape)| buffer(Place::Result(n), shape)));
    let (inputs, mut outputs) =
        ((0..parameters.len()).collect_vec(), (parameters.len()..buffers.len()).collect_vec());
    for &(result, parameter) in aliases {
        buffers[outputs[result]].alias = Some(parameter);
        outputs[result] = parameter;
    }
    let mut scheduler = Scheduler { regions, parallel, buffers, heap: Heap::default() };
    let tasks = scheduler.region(id, &inputs, &outputs)?;
    Ok((
        Plan { temp_bytes: scheduler.heap.size(), buffers: scheduler.buffers, steps: Vec::new() },
        tasks,
    ))
}

/// The number of nodes to schedule. A loop body or a branch counts once for each use, since each
/// use gets kernels of its own.
fn expanded_size(
    regions: &[Rc<Region>],
    id: RegionId,
    known: &mut FxHashMap<RegionId, usize>,
) -> usize {
    if let Some(&size) = known.get(&id) {
        return size;
    }
    let inner = regions[id].nodes.iter().flat_map(|node| match &node.kind {
        &Kind::While { condition, body, .. } => vec![condition, body],
        Kind::Conditional(branches) => branches.clone(),
        _ => Vec::new(),
    });
    let sizes = inner.map(|inner| expanded_size(regions, inner, known));
    let size = sizes.fold(regions[id].nodes.len() + 1, usize::saturating_add);
    known.insert(id, size);
    size
}

struct Scheduler<'a> {
    regions: &'a [Rc<Region>],
    parallel: bool,
    buffers: Vec<Buffer>,
    heap: Heap,
}

impl Scheduler<'_> {
    /// The tasks that compute a region from the buffers `parameters` into the buffers `results`.
    fn region(
        &mut self,
        id: RegionId,
        parameters: &[BufferId],
        results: &[BufferId],
    ) -> Result<Vec<Task>, Error> {
        let region = &self.regions[id];

        let kernels = fuse(region, self.regions, self.parallel);
        let mut aliasing = Aliasing::new(region, &kernels, parameters, results);
        let (mut tasks, mut free_after) =
            (Vec::new(), FxHashMap::<usize, Vec<BufferId>>::default());
        for (time, kernel) in kernels.into_iter().enumerate() {
            for &output in &kernel.outputs {
                if !aliasing.buffers.contains_key(&aliasing.representative(output)) {
                    let buffer = self.allocate(region.type_of(output))?;
                    aliasing.buffers.insert(output, buffer);
                    free_after.entry(aliasing.last_used_at[&output]).or_default().push(buffer);
                }
            }
            tasks.extend(self.task(region, kernel, &aliasing)?);
            free_after.remove(&time).into_iter().flatten().for_each(|buffer| self.free(buffer));
        }
        let sources =
            region.results.iter().map(|&result| (aliasing.buffer(result), region.type_of(result)));
        self.copy_results(sources.collect(), results, parameters, &mut tasks)?;
        free_after.remove(&usize::MAX).into_iter().flatten().for_each(|buffer| self.free(buffer));
        Ok(tasks)
    }

    /// `None` if the kernel has nothing to do: its output is empty, or it copies a buffer to
    /// itself.
    fn task(
        &mut self,
        region: &Rc<Region>,
        kernel: Kernel,
        aliasing: &Aliasing,
    ) -> Result<Option<Task>, Error> {
        let node = &region.nodes[kernel.roots[0].node];
        let buffers_of =
            |arrays: &[Array]| arrays.iter().map(|&array| aliasing.buffer(array)).collect_vec();
        let outputs = buffers_of(&kernel.outputs);
        Ok(Some(match &node.kind {
            &Kind::While { condition, body, trips, .. } => {
                let state = buffers_of(&node.operands);
                let predicate =
                    self.allocate(ArrayType { element: ElementType::Pred, count: 1 })?;
                let condition = self.region(condition, &state, &[predicate])?;
                self.free(predicate);
                let body = self.region(body, &state, &outputs)?;
                let body = if self.parallel { attach_riders(body, &self.buffers) } else { body };
                Task::While { trips, condition, predicate, body }
            }
            Kind::Conditional(branches) => {
                let mut operands = buffers_of(&node.operands).into_iter();
                let selector = operands.next().unwrap_or_default();
                let branches = branches.iter().map(|&branch| {
                    let arguments = operands.by_ref().take(self.regions[branch].parameters.len());
                    self.region(branch, &arguments.collect_vec(), &outputs)
                });
                Task::Conditional { selector, branches: branches.try_collect()? }
            }
            Kind::Copy(_)
                if kernel.inputs == node.operands && buffers_of(&kernel.inputs) == outputs =>
            {
                return Ok(None);
            }
            _ if node.outputs[0].count == 0 => return Ok(None),
            _ => {
                let arrays = kernel.inputs.iter().chain(&kernel.outputs);
                let buffers = arrays.map(|&array| (array, aliasing.buffer(array))).collect();
                Task::Kernel(Work { region: region.clone(), kernel, buffers, riders: Vec::new() })
            }
        }))
    }

    /// Copies each result that was not computed in the caller's buffer for it.
    fn copy_results(
        &mut self,
        sources: Vec<(BufferId, ArrayType)>,
        results: &[BufferId],
        parameters: &[BufferId],
        tasks: &mut Vec<Task>,
    ) -> Result<(), Error> {
        let moves =
            sources.into_iter().zip(results).filter(|((from, ty), to)| from != *to && ty.count > 0);
        let mut moves = moves.collect_vec();
        let mut staged = Vec::new();
        let overwritten: FxHashSet<BufferId> = moves.iter().map(|&(_, &to)| to).collect();
        let parameters: FxHashSet<BufferId> = parameters.iter().copied().collect();
        for ((from, ty), _) in &mut moves {
            // A loop may permute its state, so a source that another move overwrites is saved
            // first.
            if parameters.contains(from) && overwritten.contains(from) {
                let spare = self.allocate(*ty)?;
                tasks.push(self.copy(*from, spare, *ty));
                *from = spare;
                staged.push(spare);
            }
        }
        tasks.extend(moves.into_iter().map(|((from, ty), &to)| self.copy(from, to, ty)));
        staged.into_iter().for_each(|spare| self.free(spare));
        Ok(())
    }

    fn copy(&self, from: BufferId, to: BufferId, ty: ArrayType) -> Task {
        let region = Rc::new(Region::copy(ty));
        let kernel = fuse(&region, self.regions, false).swap_remove(0);
        let buffers = [(region.parameters[0], from), (region.results[0], to)].into_iter().collect();
        Task::Kernel(Work { region, kernel, buffers, riders: Vec::new() })
    }

    fn allocate(&mut self, ty: ArrayType) -> Result<BufferId, Error> {
        let too_large = || Error::new("the temporary buffers would take more than 2^56 bytes");
        let shape = Shape::new(ty.element, [ty.count]).map_err(|_| too_large())?;
        let place = Place::Temp(self.heap.allocate(shape.bytes()));
        self.buffers.push(Buffer::new(place, shape));
        if self.heap.size() > Shape::MAX_BYTES {
            Err(too_large())
        } else {
            Ok(self.buffers.len() - 1)
        }
    }

    fn free(&mut self, buffer: BufferId) {
        if let Buffer { place: Place::Temp(offset), shape, .. } = &self.buffers[buffer] {
            self.heap.free(*offset, shape.bytes());
        }
    }
}
