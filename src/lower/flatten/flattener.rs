//! Walks HLO computations and makes a region of each, inlining calls and flattening tuples.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::GraphBuilder;
use crate::array::Shape;
use crate::hlo::{self, Computation, ComputationId, Op, ValueShape};
use crate::lower::error::Error;
use crate::lower::graph::{Array, ArrayType, Node, Origin, Region, RegionId};
use crate::lower::limits::MAX_OPERATIONS;

/// Translates the computations of one HLO module, and owns the regions made from them.
pub(crate) struct Flattener<'h> {
    module: &'h hlo::Module,
    pub regions: Vec<Rc<Region>>,
    /// The region of each computation, with and without `parallel`.
    translated: FxHashMap<(ComputationId, bool), RegionId>,
    /// The regions on scalars, by their nodes and results. Each layer of a model has its own copy of a
    /// combiner, which must not keep its kernels apart.
    scalar_regions: FxHashMap<(Vec<Rc<Node>>, Vec<Array>), RegionId>,
    pub has_tensor_cores: bool,
    pub allows_tf32: bool,
    /// The entry's arrays that may be overwritten.
    pub donated: FxHashSet<usize>,
    /// The instructions translated so far, counting each inlined copy.
    operations: usize,
    /// The instructions of each computation once its calls and loop bodies are inlined.
    inlined_sizes: FxHashMap<ComputationId, usize>,
}

/// The index of each tuple element's first array in the flattened tuple, and then the total.
fn element_bounds(tuple: &ValueShape) -> Vec<usize> {
    let mut bounds = vec![0];
    if let ValueShape::Tuple(elements) = tuple {
        for (at, element) in elements.iter().enumerate() {
            bounds.push(bounds[at] + element.arrays().len());
        }
    }
    bounds
}

impl<'h> Flattener<'h> {
    pub fn new(module: &'h hlo::Module) -> Self {
        let (translated, scalar_regions, donated, inlined_sizes) = Default::default();
        Flattener {
            module,
            regions: Vec::new(),
            translated,
            scalar_regions,
            has_tensor_cores: false,
            allows_tf32: false,
            donated,
            operations: 0,
            inlined_sizes,
        }
    }

    /// The region of a computation whose parameters and results have the layouts of these shapes.
    /// `parallel` says whether it will become GPU kernels.
    pub fn with_layouts(
        &mut self,
        id: ComputationId,
        parameters: &[ValueShape],
        result: &ValueShape,
        parallel: bool,
    ) -> Result<RegionId, Error> {
        let mut graph = GraphBuilder::new(self.computation(id)?.name(), parallel);
        graph.owned_parameters = self.donated.clone();
        let shapes = parameters.iter().flat_map(ValueShape::arrays).collect_vec();
        let physical =
            shapes.iter().map(|shape| graph.parameter(ArrayType::of(shape))).collect_vec();
        let origin = |at| Origin { name: format!("input{at}").into(), line: None };
        graph.region.origins = (0..shapes.len()).map(origin).collect();
        let logical =
            physical.iter().zip(shapes).map(|(&array, shape)| graph.read_layout(array, shape));
        let mut logical = logical.collect_vec().into_iter();
        let arguments =
            parameters.iter().map(|p| logical.by_ref().take(p.arrays().len()).collect());
        let results = self.inline(&mut graph, id, arguments.collect())?;
        let results =
            results.iter().zip(result.arrays()).map(|(&array, shape)| graph.lay_out(array, shape));
        let results = results.collect();
        self.finish(graph, results)
    }

    /// The region of a computation that one thread runs, with row-major parameters and results.
    pub fn serial_region(&mut self, id: ComputationId) -> Result<RegionId, Error> {
        self.region(id, false)
    }

    pub fn computation(&self, id: ComputationId) -> Result<&'h Computation, Error> {
        self.module
            .computation(id)
            .ok_or_else(|| Error::new("the computation is not of this module"))
    }

    /// The region of a computation with row-major parameters and results, translated on first use.
    pub(super) fn region(&mut self, id: ComputationId, parallel: bool) -> Result<RegionId, Error> {
        if let Some(&region) = self.translated.get(&(id, parallel)) {
            return Ok(region);
        }
        let (graph, results) = self.build_graph(id, parallel, false)?;
        let region = self.finish(graph, results)?;
        self.translated.insert((id, parallel), region);
        Ok(region)
    }

    /// Translates a computation but leaves the region unfinished, so that the caller can choose
    /// among the results.
    pub(super) fn build_graph(
        &mut self,
        id: ComputationId,
        parallel: bool,
        is_loop: bool,
    ) -> Result<(GraphBuilder, Vec<Array>), Error> {
        let computation = self.computation(id)?;
        let mut graph = GraphBuilder::new(computation.name(), parallel);
        let arguments = computation.parameters().iter().map(|parameter| {
            let shapes = computation.instructions()[parameter.index()].shape().arrays();
            shapes.into_iter().map(|shape| graph.parameter(ArrayType::of(shape))).collect()
        });
        let arguments = arguments.collect();
        if is_loop {
            graph.owned_parameters.extend(0..graph.region.parameters.len());
        }
        let results = self.inline(&mut graph, id, arguments)?;
        Ok((graph, results))
    }

    /// Checks the sizes of a region's arrays, and adds it to the list.
    pub(super) fn finish(
        &mut self,
        graph: GraphBuilder,
        results: Vec<Array>,
    ) -> Result<RegionId, Error> {
        let region = graph.finish(results);
        for (node, origin) in region.nodes.iter().zip(&region.origins) {
            if node.outputs.iter().any(|output| output.bytes() > Shape::MAX_BYTES) {
                return Err(Error::at(origin, "would touch more than 2^56 bytes"));
            }
        }
        Ok(self.add_region(region))
    }

    pub(super) fn add_region(&mut self, region: Region) -> RegionId {
        let (next, key) = (self.regions.len(), || (region.nodes.clone(), region.results.clone()));
        let id = if region.is_scalar() {
            *self.scalar_regions.entry(key()).or_insert(next)
        } else {
            next
        };
        if id == next {
            self.regions.push(region.into());
        }
        id
    }

    /// Inlines a computation. Each argument, like the result, is a flattened tuple.
    pub(super) fn inline(
        &mut self,
        graph: &mut GraphBuilder,
        id: ComputationId,
        arguments: Vec<Vec<Array>>,
    ) -> Result<Vec<Array>, Error> {
        let computation = self.computation(id)?;
        if self.inlined_size(id)? > MAX_OPERATIONS {
            return Err(Error::too_many_operations());
        }
        let instructions = computation.instructions();
        let mut values: Vec<Vec<Array>> = Vec::with_capacity(instructions.len());
        let mut tuple_bounds = FxHashMap::default();
        for instruction in instructions {
            let operands = instruction.operands().iter().map(|operand| operand.index());
            let shapes = operands.clone().map(|at| instructions[at].shape()).collect_vec();
            let operands = operands.map(|at| &values[at][..]).collect_vec();
            graph.origin = Origin { name: instruction.name().into(), line: instruction.line() };
            let value = match instruction.op() {
                Op::Parameter(number) => arguments[*number].clone(),
                &Op::GetTupleElement(at) => {
                    let bounds = tuple_bounds
                        .entry(instruction.operands()[0])
                        .or_insert_with(|| element_bounds(shapes[0]));
                    operands[0][bounds[at]..bounds[at + 1]].to_vec()
                }
                _ => self.translate(graph, instruction, &operands, &shapes)?,
            };
            self.operations += value.len().max(1);
            if self.operations > MAX_OPERATIONS {
                return Err(Error::too_many_operations());
            }
            values.push(value);
        }
        Ok(values.swap_remove(computation.root().index()))
    }

    /// Counting before inlining refuses a module of exponential size before any of it is built.
    fn inlined_size(&mut self, id: ComputationId) -> Result<usize, Error> {
        if let Some(&size) = self.inlined_sizes.get(&id) {
            return Ok(size);
        }
        let instructions = self.computation(id)?.instructions();
        let mut size = instructions.len();
        for instruction in instructions {
            if let Op::Call(callee) | Op::Fusion(callee) | Op::While { body: callee, .. } =
                instruction.op()
            {
                size = size.saturating_add(self.inlined_size(*callee)?);
            }
        }
        self.inlined_sizes.insert(id, size);
        Ok(size)
    }
}
