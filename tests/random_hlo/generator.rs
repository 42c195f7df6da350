//! Writes a random module, a step at a time.
//!
//! Every result is the same to the bit on any device, apart from the payloads of NaNs. What is summed
//! is whole and small, what is combined in an unknown order commutes, and what is approximated is
//! rounded coarsely before anything else sees it.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::ops::Deref;

use itertools::Itertools;
use llscribe::array::{ElementType, Shape};
use llscribe::run::Array;

use crate::random::{Random, count};

/// The bound of floats that may be fractions, infinite or NaN. Integers need none.
pub const WILD: f64 = f64::INFINITY;
/// No step makes a larger array than this, unless its operand is about as large.
const SMALL: u64 = 600;

/// An instruction that gives an array.
#[derive(Clone)]
pub struct Value {
    name: String,
    pub shape: Shape,
    /// Floats, and the parts of complex numbers, are whole and no larger than this.
    pub bound: f64,
}

impl Value {
    /// A value that is yet to be computed.
    pub fn planned(element: ElementType, dims: &[u64], bound: f64) -> Value {
        Value { name: String::new(), shape: Shape::new(element, dims).unwrap(), bound }
    }

    pub fn resized(&self, dims: &[u64]) -> Value {
        Value::planned(self.element(), dims, self.bound)
    }

    pub fn with_bound(&self, bound: f64) -> Value {
        Value { bound, ..self.clone() }
    }
}

impl Deref for Value {
    type Target = Shape;

    fn deref(&self) -> &Shape {
        &self.shape
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A module with its inputs.
pub struct Case {
    pub text: String,
    /// The same module, with every array of its entry after the results, so that none is fused away.
    pub unfused: String,
    pub inputs: Vec<Array>,
}

/// A computation under construction.
#[derive(Default)]
struct Scope {
    text: String,
    arrays: Vec<Value>,
    /// What later steps may take, and whether one has.
    offered: Vec<(Value, bool)>,
    parameters: usize,
}

pub struct Generator {
    random: Random,
    scopes: RefCell<Vec<Scope>>,
    computations: RefCell<String>,
    inputs: RefCell<Vec<Array>>,
    names: Cell<u32>,
    has_layouts: bool,
}

impl Deref for Generator {
    type Target = Random;

    fn deref(&self) -> &Random {
        &self.random
    }
}

/// Adds an operation, unless it does not suit the operand.
type Step = fn(&Generator, &Value) -> Option<Vec<Value>>;

/// Each step with its share.
const STEPS: &[(usize, Step)] = &[
    (10, Generator::binary),
    (4, Generator::unary),
    (2, Generator::approximation),
    (4, Generator::choice),
    (3, Generator::conversion),
    (2, Generator::bitcast),
    (8, Generator::views),
    (3, Generator::pad),
    (3, Generator::concatenate),
    (2, Generator::dynamic_slice),
    (3, Generator::dynamic_update),
    (3, Generator::gather),
    (4, Generator::scatter),
    (4, Generator::reduce),
    (2, Generator::normalise),
    (3, Generator::reduce_window),
    (1, Generator::cumulative),
    (1, Generator::select_and_scatter),
    (2, Generator::dot),
    (2, Generator::convolution),
    (2, Generator::sort),
    (1, Generator::top_k),
    (1, Generator::random_bits),
    (1, Generator::tuples),
    (1, Generator::call),
    (2, Generator::map),
    (4, Generator::while_loop),
    (2, Generator::conditional),
];

pub fn generate(seed: u64) -> Case {
    let (random, scopes) = (Random::new(seed), RefCell::new(vec![Scope::default()]));
    let (computations, inputs, names) = Default::default();
    let g =
        Generator { has_layouts: random.one_in(2), random, scopes, computations, inputs, names };
    if g.one_in(3) {
        g.offer(g.large());
        g.steps(g.pick(&[0, 0, 1, 2, 4]));
    } else {
        g.offer([g.input(g.element(), &g.dims())]);
        g.steps(if g.one_in(60) { 80 } else { g.size(1..=g.pick(&[4, 8, 16])) });
    }
    let (results, entry) = (g.leaves(), g.scopes.take().remove(0));
    // Each result may overwrite some parameter of its type and size.
    let alias = |(at, result): (usize, &Value)| {
        let suits = |input: &Array| input.shape() == &result.resized(result.dims()).shape;
        let parameters = g.inputs.borrow().iter().positions(suits).collect_vec();
        (!parameters.is_empty()).then(|| format!("{{{at}}}: ({}, {{}})", g.pick(&parameters)))
    };
    let aliases = braced(results.iter().enumerate().filter_map(alias));
    let module = |results: &[Value]| {
        let (computations, root) = (g.computations.borrow(), tuple(results));
        format!(
            "HloModule seed{seed}, input_output_alias={aliases}\n{computations}ENTRY main {{\n{}  ROOT {root}\n}}\n",
            entry.text
        )
    };
    let unfused = module(&[&results[..], &entry.arrays].concat());
    Case { text: module(&results), unfused, inputs: g.inputs.take() }
}

impl Generator {
    fn scope<R>(&self, change: impl FnOnce(&mut Scope) -> R) -> R {
        change(self.scopes.borrow_mut().last_mut().unwrap())
    }

    /// How many computations enclose the present one.
    pub fn depth(&self) -> usize {
        self.scopes.borrow().len() - 1
    }

    pub fn steps(&self, count: u64) {
        let steps = STEPS.iter().flat_map(|&(share, step)| vec![step; share]).collect_vec();
        for _ in 0..count {
            let x = self.take(|_| true).unwrap();
            self.offer(
                std::iter::repeat_with(|| self.pick(&steps)(self, &x)).flatten().next().unwrap(),
            );
        }
    }

    pub fn offer(&self, values: impl IntoIterator<Item = Value>) {
        let values = values.into_iter().map(|value| (value, false)).collect_vec();
        self.scope(|scope| scope.offered.extend(values));
    }

    /// One of the offered values that suit, most often a recent one.
    pub fn take(&self, suits: impl Fn(&Value) -> bool) -> Option<Value> {
        self.scope(|scope| {
            let suitable = scope.offered.iter().positions(|offer| suits(&offer.0)).collect_vec();
            let last = *suitable.last()?;
            let offer =
                &mut scope.offered[if self.one_in(2) { last } else { self.pick(&suitable) }];
            offer.1 = true;
            Some(offer.0.clone())
        })
    }

    /// The values that no step took, and a few others, perhaps twice.
    pub fn leaves(&self) -> Vec<Value> {
        let offered = self.scope(|scope| scope.offered.clone());
        let extra = self.one_in(4).then(|| self.pick(&offered).0);
        let leaves = offered.into_iter().filter(|offer| !offer.1).map(|offer| offer.0);
        self.shuffled(leaves.chain(extra))
    }

    /// `None` if an array of these dimensions is too large to make of `source`.
    pub fn affordable(&self, dims: &[u64], source: &Value) -> Option<()> {
        (count(dims) <= SMALL.max(source.element_count() * 3 / 2) && dims.len() <= 6).then_some(())
    }

    fn name(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.names.replace(self.names.get() + 1))
    }

    /// Adds an instruction of any shape, and gives its name.
    pub fn instruction(&self, shape: impl Display, operation: impl Display) -> String {
        let name = self.name("v");
        self.scope(|scope| scope.text += &format!("  {name} = {shape} {operation}\n"));
        name
    }

    /// Adds an instruction with the type, dimensions and bound of `like`.
    pub fn emit(&self, like: &Value, operation: impl Display) -> Value {
        let mut shape = like.resized(like.dims()).shape;
        if self.has_layouts && self.one_in(2) {
            shape = shape.with_layout(self.shuffled(0..like.rank())).unwrap();
        }
        let value = Value { name: self.instruction(&shape, operation), shape, bound: like.bound };
        self.scope(|scope| scope.arrays.push(value.clone()));
        value
    }

    /// Adds an instruction that gives one array, or a tuple of several.
    pub fn emit_all(&self, like: &[Value], operation: impl Display) -> Vec<Value> {
        match like {
            [only] => vec![self.emit(only, operation)],
            _ => self.unpack(like, &self.instruction(tuple_shape(like), operation)),
        }
    }

    pub fn pack(&self, values: &[Value]) -> String {
        self.instruction(tuple_shape(values), format!("tuple({})", list(values)))
    }

    pub fn unpack(&self, like: &[Value], tuple: &str) -> Vec<Value> {
        let element =
            |(at, like)| self.emit(like, format!("get-tuple-element({tuple}), index={at}"));
        like.iter().enumerate().map(element).collect()
    }

    pub fn next_parameter(&self) -> String {
        self.scope(|scope| scope.parameters += 1);
        format!("parameter({})", self.scope(|scope| scope.parameters) - 1)
    }

    /// A parameter of the entry that is given this array.
    pub fn entry_parameter(&self, like: &Value, array: Array) -> Value {
        self.inputs.borrow_mut().push(array);
        self.emit(like, self.next_parameter())
    }

    /// Adds a computation whose root is the last instruction of `body`, and gives its name.
    pub fn computation(&self, body: impl FnOnce()) -> String {
        self.scopes.borrow_mut().push(Scope::default());
        body();
        let (name, text) = (self.name("callee"), self.scopes.borrow_mut().pop().unwrap().text);
        *self.computations.borrow_mut() += &format!("{name} {{\n{text}}}\n");
        name
    }

    /// A scalar parameter for each of the arrays.
    pub fn scalar_parameters(&self, arrays: &[Value]) -> Vec<Value> {
        arrays.iter().map(|x| self.emit(&x.resized(&[]), self.next_parameter())).collect()
    }
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().join(",")
}

pub fn braced<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    format!("{{{}}}", list(items))
}

pub fn tuple_shape(values: &[Value]) -> String {
    format!("({})", values.iter().map(|value| &value.shape).join(", "))
}

fn tuple(values: &[Value]) -> String {
    format!("results = {} tuple({})", tuple_shape(values), list(values))
}
