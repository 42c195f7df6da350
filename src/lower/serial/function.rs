//! Emits a region as an internal function, and calls it.
//!
//! The function takes a pointer to each parameter, one to the result, and one to its temporary
//! buffer. `docs/nested-computations.md` describes the convention.

use std::cell::RefCell;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::loops::Serial;
use crate::array::{IrArray, IrTuple, Shape};
use crate::hlo::ValueShape;
use crate::lower::emit::{Context, RegionCaller};
use crate::lower::error::Error;
use crate::lower::graph::{Array, RegionId};
use crate::lower::plan::Plan;
use crate::lower::schedule::schedule;
use crate::{
    AddressSpace, Attribute, Builder, Function, I8, Linkage, Module, Place, Type, VOID, Value,
};

/// The largest temporary buffer that a call may take from the stack.
const MAX_STACK_BYTES: u64 = 256 << 10;

/// The function of a region, and the size of the temporary buffer that a call must pass.
#[derive(Clone, Copy)]
pub(crate) struct RegionFunction {
    function: Function,
    pub temp_bytes: u64,
}

/// The functions that one IR module has for combiners and comparators that cannot be inlined.
#[derive(Default)]
pub(crate) struct RegionFunctions(RefCell<FxHashMap<RegionId, RegionFunction>>);

impl RegionCaller for RegionFunctions {
    /// Arguments and results pass through stack slots.
    fn call(
        &self,
        b: &Builder<'_>,
        context: Context<'_>,
        id: RegionId,
        arguments: &[Value],
    ) -> Vec<Value> {
        let region = &context.regions[id];
        let shapes = |arrays: &[Array]| {
            arrays.iter().map(|&x| ValueShape::Array(region.type_of(x).shape())).collect_vec()
        };
        let known = self.0.borrow().get(&id).copied();
        let result = ValueShape::Tuple(shapes(&region.results));
        let function = known.map_or_else(
            || RegionFunction::define(b, context, id, &shapes(&region.parameters), &result),
            Ok,
        );
        let results = region
            .results
            .iter()
            .map(|&x| b.alloca(region.type_of(x).element.ir_type()))
            .collect_vec();
        if let Some(function) = reported(b, function) {
            self.0.borrow_mut().insert(id, function);
            let table =
                IrTuple::new(b, b.alloca(I8.ptr().array(results.len() as u64)), results.len());
            table.write(b, &results);
            let slots =
                arguments.iter().map(|&argument| b.variable("argument", argument).address());
            function.call(b, &slots.chain([table.base()]).collect_vec(), None);
        }
        results.into_iter().map(|slot| b.load(slot)).collect()
    }
}

impl RegionFunction {
    /// `pointers` are the parameters' and then the result's. With no `temp`, the stack is used.
    #[track_caller]
    pub fn call(self, b: &Builder<'_>, pointers: &[Value], temp: Option<Value>) {
        let RegionFunction { function, temp_bytes: bytes } = self;
        let temp = match temp {
            Some(temp) => temp,
            None if bytes == 0 => b.zero(I8.ptr()),
            None if bytes <= MAX_STACK_BYTES => b.alloca_aligned(I8.array(bytes), Plan::ALIGNMENT),
            None => {
                return b.fail(format_args!(
                    "a nested computation needs {bytes} bytes, too many for the stack"
                ));
            }
        };
        let mut arguments = Vec::new();
        for &pointer in pointers.iter().chain([&temp]) {
            let generic = pointer.ty().address_space() == Some(AddressSpace::GENERIC);
            arguments.push(if generic {
                b.bitcast(pointer, I8.ptr())
            } else {
                b.addrspacecast(pointer, I8.ptr())
            });
        }
        b.call(function, arguments);
    }

    /// Emits the function of a region whose parameters and result have these shapes.
    pub fn define(
        module: &Module,
        context: Context<'_>,
        id: RegionId,
        parameters: &[ValueShape],
        result: &ValueShape,
    ) -> Result<RegionFunction, Error> {
        let region = &context.regions[id];
        let (inputs, outputs) =
            (parameters.iter().flat_map(ValueShape::arrays).collect_vec(), result.arrays());
        let scheduled = (!region.is_scalar())
            .then(|| schedule(context.regions, id, [inputs.clone(), outputs.clone()], &[], false));
        let scheduled = scheduled.transpose()?;
        let shapes = parameters.iter().chain([result]).collect_vec();
        let function = declare(module, &context.globals.unique_name(&region.name), &shapes);
        let mut temp_bytes = scheduled.as_ref().map_or(0, |(plan, _)| plan.temp_bytes);
        module.define(function, |b, arguments| {
            b.name("result", arguments[parameters.len()]);
            let temp = b.name("temp", arguments[parameters.len() + 1]);
            let mut pointers = arguments
                .iter()
                .zip(&shapes)
                .flat_map(|(&p, shape)| leaves(b, p, shape))
                .collect_vec();
            let destinations = pointers.split_off(inputs.len());
            let Some((plan, tasks)) = &scheduled else {
                let scalar = |(&pointer, shape): (&Value, &&Shape)| {
                    IrArray::new(b, pointer, Shape::scalar(shape.element()))
                };
                let arguments =
                    pointers.iter().zip(&inputs).map(|leaf| scalar(leaf).read(b, ())).collect_vec();
                let results =
                    destinations.iter().zip(&outputs).zip(context.apply(b, id, &arguments));
                return results.for_each(|(leaf, value)| scalar(leaf).write(b, (), value));
            };
            // Results are built in the temporary buffer and copied out last, since they may overlap
            // the parameters.
            for shape in &outputs {
                pointers.push(b.inbounds_gep(temp, [temp_bytes]));
                temp_bytes =
                    temp_bytes.saturating_add(shape.bytes().next_multiple_of(Plan::ALIGNMENT));
            }
            Serial { b, context, buffers: &plan.buffers, pointers: &pointers, temp }.tasks(tasks);
            for (&to, &from, shape) in
                itertools::multizip((&destinations, &pointers[inputs.len()..], &outputs))
            {
                b.memcpy(to, from, shape.bytes());
            }
        });
        Ok(RegionFunction { function, temp_bytes })
    }
}

/// Declares an internal function that takes a pointer for each shape, then the temporary buffer.
fn declare(module: &Module, name: &str, shapes: &[&ValueShape]) -> Function {
    let function = module.declare(name, Type::function(VOID, &vec![I8.ptr(); shapes.len() + 1]));
    module.set_linkage(function, Linkage::Internal);
    for (at, shape) in shapes.iter().enumerate() {
        let bytes = match shape {
            ValueShape::Tuple(elements) => elements.len() as u64 * module.size_of(I8.ptr()),
            _ => shape.as_array().map_or(0, Shape::bytes),
        };
        if bytes > 0 {
            module.add_attribute(function, Place::Param(at), Attribute::Dereferenceable(bytes));
        }
    }
    function
}

/// The pointer to each array of a value, found through the tables of its tuples.
fn leaves(b: &Builder<'_>, pointer: Value, shape: &ValueShape) -> Vec<Value> {
    let ValueShape::Tuple(elements) = shape else { return vec![pointer; shape.arrays().len()] };
    let table = IrTuple::new(b, pointer, elements.len());
    elements
        .iter()
        .enumerate()
        .flat_map(|(at, element)| leaves(b, table.pointer(b, at), element))
        .collect()
}

/// Records an error as the module's mistake, for `finish` to return.
#[track_caller]
pub(crate) fn reported<T>(module: &Module, result: Result<T, Error>) -> Option<T> {
    if let Err(error) = &result {
        module.fail(error);
    }
    result.ok()
}
