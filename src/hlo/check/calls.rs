//! Rules for operations that call computations, which include checking the callee's signature.

use std::borrow::Borrow;

use itertools::Itertools;

use super::checker::{Checked, Checker};
use super::family::{ORDERED, check_computable};
use super::shapes::{
    array, check_distinct_dims, check_same_dims, check_scalar, one_or_tuple, sizes_except,
    variadic_result,
};
use crate::array::{ElementType, Shape};
use crate::hlo::id::ComputationId;
use crate::hlo::value_shape::ValueShape;

fn scalar(element: ElementType) -> ValueShape {
    Shape::scalar(element).into()
}

fn scalars(arrays: &[&Shape]) -> Vec<ValueShape> {
    arrays.iter().map(|array| scalar(array.element())).collect()
}

impl<'a> Checker<'a> {
    /// Checks that a computation takes these arguments, and gives its result's shape.
    pub fn call(
        &self,
        id: ComputationId,
        arguments: &[impl Borrow<ValueShape>],
    ) -> Checked<&'a ValueShape> {
        let callee = &self.computations[id.0 as usize];
        let arguments = || arguments.iter().map(Borrow::<ValueShape>::borrow);
        ensure!(
            callee.parameters.len() == arguments().len()
                && callee.parameter_shapes().zip(arguments()).all(|(a, b)| a.is_compatible(b)),
            "{} must take ({:#}), not ({:#})",
            self.callee_name(id),
            arguments().take(32).format(", "),
            callee.parameter_shapes().take(32).format(", ")
        );
        Ok(callee.result_shape())
    }

    fn check_signature(
        &self,
        id: ComputationId,
        arguments: &[impl Borrow<ValueShape>],
        result: &ValueShape,
    ) -> Checked<()> {
        let found = self.call(id, arguments)?;
        let name = || self.callee_name(id);
        ensure!(found.is_compatible(result), "{} must return {result:#}, not {found:#}", name());
        Ok(())
    }

    fn callee_name(&self, id: ComputationId) -> String {
        match self.computations[id.0 as usize].name() {
            "" => "the computation".to_owned(),
            name => format!("`{name}`"),
        }
    }

    /// Checks the signature `(a, b, ..., a, b, ...) -> (a, b, ...)`, on scalars of the input types.
    pub fn check_combiner(&self, id: ComputationId, inputs: &[&Shape]) -> Checked<()> {
        self.check_signature(id, &scalars(&inputs.repeat(2)), &one_or_tuple(scalars(inputs)))
    }

    /// Checks the signature `(a, a, b, b, ...) -> pred`, on scalars of the input types.
    pub fn check_comparator(&self, id: ComputationId, inputs: &[&Shape]) -> Checked<()> {
        let pairs = inputs.iter().flat_map(|&input| [input; 2]).collect_vec();
        self.check_signature(id, &scalars(&pairs), &scalar(ElementType::Pred))
    }

    /// One or more operands of equal dimensions.
    fn same_size_arrays(&self) -> Checked<Vec<&'a Shape>> {
        let inputs = self.all_arrays()?;
        ensure!(!inputs.is_empty(), "takes at least one operand");
        check_same_dims(&inputs)?;
        Ok(inputs)
    }

    /// Checks a reduction's inputs, initial values and reducer, and gives the inputs.
    pub fn reduced_inputs(&self, reducer: ComputationId) -> Checked<Vec<&'a Shape>> {
        let mut inputs = self.all_arrays()?;
        let is_complete = !inputs.is_empty() && inputs.len() % 2 == 0;
        ensure!(is_complete, "takes some arrays, then an initial value for each");
        let initial_values = inputs.split_off(inputs.len() / 2);
        check_same_dims(&inputs)?;
        for (input, initial) in inputs.iter().zip(initial_values) {
            check_scalar("the initial value", initial, input.element())?;
        }
        self.check_combiner(reducer, &inputs)?;
        Ok(inputs)
    }

    pub fn reduce(&self, dimensions: &[usize], reducer: ComputationId) -> Checked<ValueShape> {
        let inputs = self.reduced_inputs(reducer)?;
        check_distinct_dims("dimensions", dimensions, inputs[0].rank())?;
        variadic_result(&inputs, &sizes_except(inputs[0].dims(), dimensions))
    }

    pub fn map(&self, callee: ComputationId) -> Checked<Shape> {
        let inputs = self.same_size_arrays()?;
        match self.call(callee, &scalars(&inputs))? {
            ValueShape::Array(result) if result.rank() == 0 => {
                array(result.element(), inputs[0].dims())
            }
            other => {
                Err(format!("{} must return a scalar, not {other:#}", self.callee_name(callee)))
            }
        }
    }

    pub fn sort(&self, dimension: usize, comparator: ComputationId) -> Checked<ValueShape> {
        let inputs = self.same_size_arrays()?;
        check_distinct_dims("dimensions", &[dimension], inputs[0].rank())?;
        self.check_comparator(comparator, &inputs)?;
        variadic_result(&inputs, inputs[0].dims())
    }

    pub fn top_k(&self, k: u64) -> Checked<ValueShape> {
        let [x] = self.arrays()?;
        check_computable(x.element(), ORDERED)?;
        let (&length, rows) = x.dims().split_last().ok_or("the operand must not be a scalar")?;
        ensure!(k <= length, "k={k} exceeds the last dimension of {x:#}");
        ensure!(length <= 1 << 31, "positions in the last dimension of {x:#} do not fit s32");
        variadic_result(&[x, &Shape::scalar(ElementType::S32)], &[rows, &[k]].concat())
    }

    pub fn while_loop(&self, condition: ComputationId, body: ComputationId) -> Checked<ValueShape> {
        let [state] = self.values()?;
        self.check_signature(condition, &[state], &scalar(ElementType::Pred))?;
        self.check_signature(body, &[state], state)?;
        Ok(state.clone())
    }

    pub fn conditional(&self, branches: &[ComputationId]) -> Checked<ValueShape> {
        let is_complete = !branches.is_empty() && self.operands.len() == branches.len() + 1;
        ensure!(is_complete, "takes a selector, then an operand for each of one or more branches");
        let (selector, arguments) = (self.operands[0], &self.operands[1..]);
        ensure!(
            *selector == scalar(ElementType::S32)
                || *selector == scalar(ElementType::Pred) && branches.len() == 2,
            "the selector must be s32[], or pred[] for two branches, not {selector:#}"
        );
        let result = self.call(branches[0], &arguments[..1])?;
        for (&branch, &argument) in branches.iter().zip(arguments) {
            self.check_signature(branch, &[argument], result)?;
        }
        Ok(result.clone())
    }
}
