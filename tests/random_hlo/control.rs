//! Steps with computations of their own, which hold more random steps.

use itertools::Itertools;
use llscribe::array::ElementType::*;

use crate::generator::{Generator, Value, WILD, braced, list, tuple_shape};
use crate::movement::largest_bound;
use crate::operands::is_inexact;

const MAX_DEPTH: usize = 2;

impl Generator {
    /// `x` and a few more values, some of them of its shape, unless calls nest too deeply.
    fn arguments(&self, x: &Value) -> Option<Vec<Value>> {
        (self.depth() < MAX_DEPTH && x.element_count() <= 5000).then_some(())?;
        let other =
            |_| if self.one_in(2) { self.take(|_| true) } else { Some(self.operand_like(x)) };
        Some(self.shuffled((0..self.below(4)).filter_map(other).chain([x.clone()])))
    }

    fn tuple_parameter(&self, like: &[Value]) -> Vec<Value> {
        self.unpack(like, &self.instruction(tuple_shape(like), self.next_parameter()))
    }

    /// Takes some steps from the parameters.
    fn body(&self, parameters: &[Value]) {
        self.offer(parameters.iter().cloned());
        self.steps(self.size(0..=3));
    }

    /// Passes values through the operations that do nothing to a nested tuple.
    pub fn tuples(&self, x: &Value) -> Option<Vec<Value>> {
        let inner = self.arguments(x)?;
        let shape = format!("({}, (), {})", x.shape, tuple_shape(&inner));
        let outer = self
            .instruction(&shape, format!("tuple({x},{},{})", self.pack(&[]), self.pack(&inner)));
        let passed = match self.pick(&["copy", "opt-barrier", "add-dependency"]) {
            "add-dependency" => {
                format!("add-dependency({outer},{})", self.instruction("token[]", "after-all()"))
            }
            op => format!("{op}({outer})"),
        };
        let passed = self.instruction(&shape, passed);
        let taken =
            self.instruction(tuple_shape(&inner), format!("get-tuple-element({passed}), index=2"));
        Some(self.unpack(&inner, &taken))
    }

    pub fn call(&self, x: &Value) -> Option<Vec<Value>> {
        let (arguments, mut results) = (self.arguments(x)?, Vec::new());
        let callee = self.computation(|| {
            self.body(&arguments.iter().map(|x| self.emit(x, self.next_parameter())).collect_vec());
            results = self.leaves();
            self.pack(&results);
        });
        let operation = match self.one_in(3) {
            true => format!("fusion({}), kind=kLoop, calls={callee}", list(&arguments)),
            false => format!("call({}), to_apply={callee}", list(&arguments)),
        };
        Some(self.unpack(&results, &self.instruction(tuple_shape(&results), operation)))
    }

    /// The steps inside may make arrays and loops of the scalars.
    pub fn map(&self, x: &Value) -> Option<Vec<Value>> {
        (self.depth() == 0 && x.element_count() <= 64).then_some(())?;
        let others = (0..self.below(3)).map(|_| self.operand(self.element(), x.dims()));
        let (arguments, mut result) = (self.shuffled(others.chain([x.clone()])), x.clone());
        let callee = self.computation(|| {
            let parameters = self.scalar_parameters(&arguments);
            self.offer(parameters.clone());
            if self.one_in(2) {
                let line =
                    self.broadcast(&self.computable(&parameters[0]), &[self.size(2..=6)], &[]);
                self.offer([self.mix(&line, &self.input(line.element(), line.dims()))]);
            }
            self.steps(self.size(1..=3));
            let last = self.pick(&self.leaves());
            result = self.reduce_along(&last, &(0..last.rank()).collect_vec()).remove(0);
            self.emit(&result, format!("copy({result})"));
        });
        let operation = format!(
            "map({}), dimensions={}, to_apply={callee}",
            list(&arguments),
            braced(0..x.rank())
        );
        Some(vec![self.emit(&result.resized(x.dims()), operation)])
    }

    pub fn while_loop(&self, x: &Value) -> Option<Vec<Value>> {
        let mut state = self.arguments(x)?;
        let bound = largest_bound(state.iter().filter(|x| is_inexact(x.element())));
        state.iter_mut().for_each(|x| *x = x.with_bound(bound));
        let (direction, step) = self.pick(&[
            ("LT", 1),
            ("LT", 1),
            ("LT", 2),
            ("LE", 1),
            ("GT", -1),
            ("GE", -2),
            ("NE", 1),
        ]);
        let (start, trips) = (self.signed(-2, 2), self.pick(&[0, 1, 2, 2, 3, 3]));
        state.insert(0, self.splat(&Value::planned(S32, &[], WILD), start));
        let condition = self.computation(|| {
            let counter = self.tuple_parameter(&state).remove(0);
            self.compare(direction, &counter, &self.splat(&counter, start + step * trips));
        });
        let body = self.computation(|| {
            let old = self.tuple_parameter(&state);
            self.body(&old);
            let next = old[1..].iter().map(|x| self.successor(x, &old));
            self.pack(
                &[self.with_number("add", &old[0], step)].into_iter().chain(next).collect_vec(),
            );
        });
        let operation = format!("while({}), condition={condition}, body={body}", self.pack(&state));
        let finals = self.emit_all(&state, operation).split_off(1);
        Some(self.shuffled(finals).split_off(self.below(2).min(state.len() - 2)))
    }

    /// A value in the place of `x`: itself, another of the old ones, an update of it, or a new one.
    fn successor(&self, x: &Value, old: &[Value]) -> Value {
        let alike = old.iter().filter(|y| (y.element(), y.dims()) == (x.element(), x.dims()));
        let other = self.pick(&alike.cloned().chain([x.clone()]).collect_vec());
        let next = match self.below(8) {
            0 => Some(vec![x.clone()]),
            1 | 2 => Some(vec![other]),
            3 | 4 => self.dynamic_update(self.pick(&[x, x, &other])),
            5 => self.scatter(x),
            6 => self.binary(x),
            _ => None,
        };
        let Some(next) = next else { return self.operand_like(x) };
        self.offer([next[0].clone()]);
        self.bounded(&self.convert(&next[0], x.element()), x.bound)
    }

    pub fn conditional(&self, x: &Value) -> Option<Vec<Value>> {
        let results = self.arguments(x)?;
        let (count, is_binary) =
            self.pick(&[(2, true), (2, true), (1, false), (2, false), (3, false)]);
        let selector =
            if is_binary { self.operand(Pred, &[]) } else { self.indices(S32, &[], count - 1) };
        let branch = |_| {
            let arguments = self.shuffled(results.iter().cloned().chain(self.take(|_| true)));
            let callee = self.computation(|| {
                let parameters = self.tuple_parameter(&arguments);
                self.body(&parameters);
                let own = |like: &Value| {
                    let start = self.operand_like(like);
                    self.bounded(&self.successor(&start, &parameters), like.bound)
                };
                self.pack(&results.iter().map(own).collect_vec());
            });
            (self.pack(&arguments), callee)
        };
        let (arguments, callees): (Vec<_>, Vec<_>) = (0..count).map(branch).unzip();
        let callees = match is_binary {
            true => format!("true_computation={}, false_computation={}", callees[0], callees[1]),
            false => format!("branch_computations={}", braced(callees)),
        };
        let operation = format!("conditional({selector},{}), {callees}", list(arguments));
        Some(self.unpack(&results, &self.instruction(tuple_shape(&results), operation)))
    }
}
