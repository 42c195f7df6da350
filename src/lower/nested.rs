//! The public way to use an HLO computation in hand-written IR: inline, or through a call.

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::emit::{Context, Globals};
use super::error::Error;
use super::flatten::Flattener;
use super::graph::{Array, Region};
use super::serial::{RegionFunction, RegionFunctions, reported};
use crate::hlo::{self, ComputationId};
use crate::{Builder, I8, Module, Value};

/// Emits the computations of an HLO module into one IR module, for kernels and functions to use:
/// XLA's `IrEmitterNested`. Mistakes come back from [`Module::finish`].
///
/// ```
/// use llscribe::lower::NestedEmitter;
/// use llscribe::{F32, Module, Target, hlo};
///
/// let source: hlo::Module = "square { x = f32[] parameter(0)  y = f32[] multiply(x, x) }".parse()?;
/// let nested = NestedEmitter::new(&source);
/// let module = Module::new("demo", Target::nvptx64());
/// module.kernel("k", [F32.global_ptr(); 2], |b, [x, y]| {
///     b.store(y, nested.inline(b, source.entry(), &[b.load(x)])[0]);
///     nested.call(b, source.entry(), &[y], y, None);
/// });
/// let text = module.finish()?.to_string();
/// assert!(text.contains("(i8* dereferenceable(4) %0, i8* dereferenceable(4) %result, i8* %temp)"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct NestedEmitter<'h> {
    flattener: RefCell<Flattener<'h>>,
    globals: Globals,
    region_functions: RegionFunctions,
    functions: RefCell<FxHashMap<ComputationId, RegionFunction>>,
}

impl<'h> NestedEmitter<'h> {
    /// An emitter for the computations of `source`.
    pub fn new(source: &'h hlo::Module) -> Self {
        let (globals, region_functions, functions) = Default::default();
        NestedEmitter {
            flattener: RefCell::new(Flattener::new(source)),
            globals,
            region_functions,
            functions,
        }
    }

    /// Applies a computation on scalars to values of
    /// [`ir_type`](crate::array::ElementType::ir_type),
    /// with tuples flattened. It is emitted in place unless it holds arrays or loops.
    #[track_caller]
    pub fn inline(
        &self,
        b: &Builder<'_>,
        computation: ComputationId,
        arguments: &[Value],
    ) -> Vec<Value> {
        let mut flattener = self.flattener.borrow_mut();
        let Some(id) = reported(b, flattener.serial_region(computation)) else {
            return vec![b.undef(I8)];
        };
        let region = &flattener.regions[id];
        let types = |arrays: &[Array]| {
            arrays.iter().map(|&x| region.type_of(x).element.ir_type()).collect_vec()
        };
        let (expected, given) =
            (types(&region.parameters), arguments.iter().map(|x| x.ty()).collect_vec());
        if region
            .parameters
            .iter()
            .chain(&region.results)
            .any(|&array| region.type_of(array).count != 1)
        {
            b.fail(format_args!("inline: `{}` takes or gives arrays: use call", region.name));
        } else if expected != given {
            b.fail(format_args!("inline: `{}` takes {expected:?}, but got {given:?}", region.name));
        } else {
            return self.context(&flattener.regions).apply(b, id, arguments);
        }
        types(&region.results).into_iter().map(|ty| b.undef(ty)).collect()
    }

    /// Calls a computation's function, which is emitted on first use.
    ///
    /// Each pointer points to an array in its shape's layout or, for a tuple, to the table of an
    /// [`IrTuple`](crate::array::IrTuple). The result may overlap a parameter. `temp` points to
    /// [`temp_bytes`](Self::temp_bytes) bytes, aligned to 16, that no other thread uses during the
    /// call. With `None`, they are taken from the stack.
    #[track_caller]
    pub fn call(
        &self,
        b: &Builder<'_>,
        computation: ComputationId,
        parameters: &[Value],
        result: Value,
        temp: Option<Value>,
    ) {
        let Some(function) = reported(b, self.function(b, computation)) else { return };
        let Some(callee) = reported(b, self.flattener.borrow().computation(computation)) else {
            return;
        };
        let (name, expected, given) = (callee.name(), callee.parameters().len(), parameters.len());
        if expected != given {
            return b
                .fail(format_args!("call: `{name}` takes {expected} parameters, but got {given}"));
        }
        function.call(b, &[parameters, &[result]].concat(), temp);
    }

    /// The size of the temporary buffer that a [`call`](Self::call) needs.
    #[track_caller]
    pub fn temp_bytes(&self, module: &Module, computation: ComputationId) -> u64 {
        reported(module, self.function(module, computation))
            .map_or(0, |function| function.temp_bytes)
    }

    fn context<'a>(&'a self, regions: &'a [Rc<Region>]) -> Context<'a> {
        Context { regions, globals: &self.globals, caller: &self.region_functions }
    }

    /// The function of a computation, which is emitted on first use.
    fn function(&self, module: &Module, id: ComputationId) -> Result<RegionFunction, Error> {
        if let Some(&known) = self.functions.borrow().get(&id) {
            return Ok(known);
        }
        let mut flattener = self.flattener.borrow_mut();
        let computation = flattener.computation(id)?;
        let shape =
            |at: &hlo::InstructionId| computation.instructions()[at.index()].shape().clone();
        let (parameters, result) =
            (computation.parameters().iter().map(shape).collect_vec(), shape(&computation.root()));
        let region = flattener.with_layouts(id, &parameters, &result, false)?;
        let context = self.context(&flattener.regions);
        let function = RegionFunction::define(module, context, region, &parameters, &result)?;
        self.functions.borrow_mut().insert(id, function);
        Ok(function)
    }
}

impl std::fmt::Debug for NestedEmitter<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NestedEmitter").finish_non_exhaustive()
    }
}
