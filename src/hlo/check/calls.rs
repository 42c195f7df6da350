//! Operations that call computations, and their signatures.

use std::borrow::Borrow;

use itertools::Itertools;

use super::family::{ORDERED, computable};
use super::{
    Checked, Site, array, array_for_each, distinct_dims, one_or_tuple, same_dims, scalar_of,
    sizes_except,
};
use crate::array::{ElementType, Shape};
use crate::hlo::{ComputationId, ValueShape};

fn scalar(element: ElementType) -> ValueShape {
    Shape::scalar(element).into()
}

fn scalars(arrays: &[&Shape]) -> Vec<ValueShape> {
    arrays.iter().map(|array| scalar(array.element())).collect()
}

impl<'a> Site<'a> {
    /// What a computation returns, if it takes these arguments.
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

    fn signature(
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

    /// Checks a computation that makes one element of each input from two.
    pub fn combiner(&self, id: ComputationId, inputs: &[&Shape]) -> Checked<()> {
        self.signature(id, &scalars(&inputs.repeat(2)), &one_or_tuple(scalars(inputs)))
    }

    /// Checks a computation that orders two elements of each input.
    pub fn comparator(&self, id: ComputationId, inputs: &[&Shape]) -> Checked<()> {
        let pairs = inputs.iter().flat_map(|&input| [input; 2]).collect_vec();
        self.signature(id, &scalars(&pairs), &scalar(ElementType::Pred))
    }

    /// One or more operands of equal dimensions.
    fn parallel_arrays(&self) -> Checked<Vec<&'a Shape>> {
        let inputs = self.all_arrays()?;
        ensure!(!inputs.is_empty(), "takes at least one operand");
        same_dims(&inputs)?;
        Ok(inputs)
    }

    /// The arrays that a reduction reads, given that their initial values follow them.
    pub fn reduced_inputs(&self, reducer: ComputationId) -> Checked<Vec<&'a Shape>> {
        let mut inputs = self.all_arrays()?;
        let is_complete = !inputs.is_empty() && inputs.len() % 2 == 0;
        ensure!(is_complete, "takes some arrays, then an initial value for each");
        let initial_values = inputs.split_off(inputs.len() / 2);
        same_dims(&inputs)?;
        for (input, initial) in inputs.iter().zip(initial_values) {
            scalar_of("the initial value", initial, input.element())?;
        }
        self.combiner(reducer, &inputs)?;
        Ok(inputs)
    }

    pub fn reduce(&self, dimensions: &[usize], reducer: ComputationId) -> Checked<ValueShape> {
        let inputs = self.reduced_inputs(reducer)?;
        distinct_dims("dimensions", dimensions, inputs[0].rank())?;
        array_for_each(&inputs, &sizes_except(inputs[0].dims(), dimensions))
    }

    pub fn map(&self, callee: ComputationId) -> Checked<Shape> {
        let inputs = self.parallel_arrays()?;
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
        let inputs = self.parallel_arrays()?;
        distinct_dims("dimensions", &[dimension], inputs[0].rank())?;
        self.comparator(comparator, &inputs)?;
        array_for_each(&inputs, inputs[0].dims())
    }

    pub fn top_k(&self, k: u64) -> Checked<ValueShape> {
        let [x] = self.arrays()?;
        computable(x.element(), ORDERED)?;
        let (&length, rows) = x.dims().split_last().ok_or("the operand must not be a scalar")?;
        ensure!(k <= length, "k={k} exceeds the last dimension of {x:#}");
        ensure!(length <= 1 << 31, "positions in the last dimension of {x:#} do not fit s32");
        array_for_each(&[x, &Shape::scalar(ElementType::S32)], &[rows, &[k]].concat())
    }

    pub fn while_loop(&self, condition: ComputationId, body: ComputationId) -> Checked<ValueShape> {
        let [state] = self.values()?;
        self.signature(condition, &[state], &scalar(ElementType::Pred))?;
        self.signature(body, &[state], state)?;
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
            self.signature(branch, &[argument], result)?;
        }
        Ok(result.clone())
    }
}
