//! Builders that make an HLO module from Rust, with the same checks as the parser.

use rustc_hash::FxHashSet;

use super::draft::{ComputationDraft, ModuleDraft};
use super::error::Error;
use super::id::{ComputationId, InstructionId};
use super::literal::Literal;
use super::module::Module;
use super::op::Op;
use super::parse::is_name;
use super::value_shape::ValueShape;

/// Builds a [`Module`] one computation at a time, callees first.
///
/// ```
/// use llscribe::array::Shape;
/// use llscribe::hlo::{BinaryOp, ModuleBuilder, Op};
///
/// let mut module = ModuleBuilder::new("row_sum");
///
/// let mut add = module.computation("add");
/// let x = add.parameter("f32[]".parse::<Shape>()?)?;
/// let y = add.parameter("f32[]".parse::<Shape>()?)?;
/// let sum = add.op(Op::Binary(BinaryOp::Add), [x, y])?;
/// let reducer = add.finish(sum)?;
///
/// let mut main = module.computation("main");
/// let rows = main.parameter("f32[8,300]".parse::<Shape>()?)?;
/// let zero = main.constant(0f32)?;
/// let sums = main.op(Op::reduce([1], reducer), [rows, zero])?;
/// let main = main.finish(sums)?;
///
/// assert_eq!(module.finish(main)?.result_shape().to_string(), "f32[8]{0}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ModuleBuilder {
    name: String,
    draft: ModuleDraft,
    computation_names: FxHashSet<String>,
}

impl ModuleBuilder {
    /// An empty module. A name has letters, digits, `_`, `.` and `-`, and starts with a letter or
    /// `_`.
    pub fn new(name: impl Into<String>) -> ModuleBuilder {
        let (draft, computation_names) = Default::default();
        ModuleBuilder { name: name.into(), draft, computation_names }
    }

    /// Starts a computation, which joins the module at [`ComputationBuilder::finish`].
    pub fn computation(&mut self, name: impl Into<String>) -> ComputationBuilder<'_> {
        let draft = self.draft.start();
        ComputationBuilder { module: self, name: name.into(), draft, parameter_count: 0 }
    }

    /// Finishes the module, with `entry` as its entry computation.
    pub fn finish(self, entry: ComputationId) -> Result<Module, Error> {
        check_name(&self.name)?;
        self.draft.finish(&self.name, entry).map_err(Error::new)
    }
}

/// Builds one computation of a [`ModuleBuilder`]. A call that fails adds nothing.
#[derive(Debug)]
pub struct ComputationBuilder<'m> {
    module: &'m mut ModuleBuilder,
    name: String,
    draft: ComputationDraft,
    parameter_count: usize,
}

impl ComputationBuilder<'_> {
    /// Adds the next parameter.
    pub fn parameter(&mut self, shape: impl Into<ValueShape>) -> Result<InstructionId, Error> {
        self.op_with_shape(Op::Parameter(self.parameter_count), [], shape)
    }

    /// Adds a constant, from a [`Literal`] or a Rust number.
    pub fn constant(&mut self, value: impl Into<Literal>) -> Result<InstructionId, Error> {
        self.op(Op::Constant(value.into()), [])
    }

    /// Adds an operation whose shape follows from its operands and attributes.
    pub fn op(
        &mut self,
        op: Op,
        operands: impl Into<Vec<InstructionId>>,
    ) -> Result<InstructionId, Error> {
        self.push(op, operands.into(), None)
    }

    /// Adds an operation with a stated shape. `iota`, `convert`, `bitcast-convert`, `broadcast`,
    /// `reshape`, `bitcast` and `rng-bit-generator` need one; for any other, it sets the layout.
    pub fn op_with_shape(
        &mut self,
        op: Op,
        operands: impl Into<Vec<InstructionId>>,
        shape: impl Into<ValueShape>,
    ) -> Result<InstructionId, Error> {
        self.push(op, operands.into(), Some(shape.into()))
    }

    /// The shape of an instruction, or `None` if it belongs to another computation.
    pub fn shape(&self, id: InstructionId) -> Option<&ValueShape> {
        self.draft.shape(id).ok()
    }

    /// Adds the computation to the module, with `root` as its result.
    pub fn finish(self, root: InstructionId) -> Result<ComputationId, Error> {
        let ComputationBuilder { module, name, draft, .. } = self;
        check_name(&name)?;
        if module.computation_names.contains(&name) {
            return Err(Error::new(format!("there is already a computation named `{name}`")));
        }
        let id = module.draft.add(&name, draft, root).map_err(Error::new)?;
        module.computation_names.insert(name);
        Ok(id)
    }

    fn push(
        &mut self,
        op: Op,
        operands: Vec<InstructionId>,
        stated: Option<ValueShape>,
    ) -> Result<InstructionId, Error> {
        let is_parameter = matches!(op, Op::Parameter(_));
        let id =
            self.draft.push(&mut self.module.draft, op, operands, stated).map_err(Error::new)?;
        self.parameter_count += usize::from(is_parameter);
        Ok(id)
    }
}

fn check_name(name: &str) -> Result<(), Error> {
    let rule = "use letters, digits, `_`, `.` and `-`, and start with a letter or `_`";
    is_name(name).then_some(()).ok_or_else(|| Error::new(format!("bad name {name:?}: {rule}")))
}
