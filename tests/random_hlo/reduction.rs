//! Reductions, windows and sorts, and the computations that they call.

use itertools::Itertools;
use llscribe::array::ElementType::{self, *};

use crate::generator::{Generator, Value, WILD, braced, list};
use crate::movement::padded;
use crate::operands::{exact_limit, is_inexact};
use crate::random::count;

/// The usual choices for a window's stride and dilations.
pub const STEPS: &[u64] = &[1, 1, 1, 1, 2, 3];

/// How two elements of one array combine.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Plain(&'static str),
    /// Adds one more, so that the result counts the applications.
    Counting,
    /// Adds by way of an array.
    Nested,
    /// Keeps the larger, and if these arrays are equal lets the next decide.
    Lexicographic,
    First,
    Second,
}

impl Rule {
    fn sums(self) -> bool {
        matches!(self, Rule::Plain("add") | Rule::Counting | Rule::Nested)
    }

    fn identity(self, element: ElementType) -> String {
        let (least, greatest) = match element.is_signed() {
            true => (-1i128 << (element.bits() - 1), (1i128 << (element.bits() - 1)) - 1),
            false => (0, (1 << element.bits().min(64)) - 1),
        };
        let ones = if element.is_signed() { -1 } else { greatest };
        match self {
            _ if element == Pred => matches!(self, Rule::Plain("and" | "minimum")).to_string(),
            Rule::Plain("maximum") | Rule::Lexicographic if element.is_float() => "-inf".into(),
            Rule::Plain("minimum") if element.is_float() => "inf".into(),
            Rule::Plain("maximum") | Rule::Lexicographic => least.to_string(),
            Rule::Plain("minimum") => greatest.to_string(),
            Rule::Plain("multiply") => "1".into(),
            Rule::Plain("and") | Rule::Counting => ones.to_string(),
            _ => "0".into(),
        }
    }
}

/// Arrays of which `terms` elements give the same result in any order.
pub struct Combined {
    pub arrays: Vec<Value>,
    pub rules: Vec<Rule>,
    terms: u64,
}

impl Combined {
    pub fn results(&self, dims: &[u64]) -> Vec<Value> {
        let result = |(x, rule): (&Value, &Rule)| {
            let bound = if rule.sums() { x.bound * self.terms as f64 } else { WILD };
            x.resized(dims).with_bound(if bound <= exact_limit(x.element()) { bound } else { WILD })
        };
        self.arrays.iter().zip(&self.rules).map(result).collect()
    }
}

/// A window's attribute, its sizes, and the number of its positions along each dimension.
pub struct Window {
    pub text: String,
    pub sizes: Vec<u64>,
    pub positions: Vec<u64>,
}

impl Generator {
    /// `x` and perhaps some more arrays of its size.
    fn companions(&self, x: &Value) -> Vec<Value> {
        let more =
            self.pick(&[0, 0, 0, 0, 0, 1, 1, 2, 4]) % if x.element_count() > 5000 { 2 } else { 5 };
        let others = (0..more).map(|_| self.operand(self.element(), x.dims()));
        [self.computable(x)].into_iter().chain(others).collect()
    }

    /// Where `widens`, a plain sum of one array is taken in at least `f32`.
    pub fn combined(&self, x: &Value, terms: u64, widens: bool) -> Combined {
        let arrays = self.companions(x);
        if self.one_in(if arrays.len() > 1 { 3 } else { 12 }) {
            let rules = vec![Rule::Lexicographic; arrays.len()];
            return Combined {
                arrays: arrays.iter().map(|x| self.ordered(x)).collect(),
                rules,
                terms,
            };
        }
        let widens = widens && arrays.len() == 1;
        let (arrays, rules) = arrays.iter().map(|x| self.rule(x, terms, widens)).unzip();
        Combined { arrays, rules, terms }
    }

    fn rule(&self, x: &Value, terms: u64, widens: bool) -> (Value, Rule) {
        let rule = match x.element() {
            Pred => Rule::Plain(self.pick(&["and", "or", "xor", "xor", "add", "minimum"])),
            _ if terms < 300 && self.one_in(12) => Rule::Nested,
            _ if x.element().is_complex() || self.one_in(2) => Rule::Plain("add"),
            element if element.is_float() => Rule::Plain(self.pick(&["maximum", "minimum"])),
            _ if self.one_in(3) => Rule::Counting,
            _ => Rule::Plain(self.pick(&["maximum", "minimum", "multiply", "and", "or", "xor"])),
        };
        let element = if widens && rule == Rule::Plain("add") { F32 } else { x.element() };
        match exact_limit(element) / terms as f64 {
            _ if !rule.sums() || !is_inexact(x.element()) => (x.clone(), rule),
            ..1.0 => (x.clone(), Rule::Plain("maximum")),
            limit => (self.bounded(x, limit), rule),
        }
    }

    pub fn combiner(&self, Combined { arrays, rules, .. }: &Combined) -> String {
        self.computation(|| {
            let (xs, ys) = (self.scalar_parameters(arrays), self.scalar_parameters(arrays));
            let first = (rules[0] == Rule::Lexicographic).then(|| self.precedes("GT", &xs, &ys));
            let combine = |(rule, x, y): (&Rule, &Value, &Value)| match *rule {
                Rule::Plain(op) if self.one_in(4) => self.apply(op, y, x),
                Rule::Plain(op) => self.apply(op, x, y),
                Rule::Counting => self.with_number("add", &self.apply("add", x, y), 1),
                Rule::Nested => self.nested_sum(x, y),
                Rule::Lexicographic => self.select(first.as_ref().unwrap(), x, y),
                Rule::First => self.emit(x, format!("copy({x})")),
                Rule::Second => self.emit(y, format!("copy({y})")),
            };
            let results = itertools::multizip((rules, &xs, &ys)).map(combine).collect_vec();
            if results.len() > 1 {
                self.pack(&results);
            }
        })
    }

    fn nested_sum(&self, x: &Value, y: &Value) -> Value {
        let parts = list([x, y].map(|part| self.reshape(part, &[1])));
        let both = self.emit(&x.resized(&[2]), format!("concatenate({parts}), dimensions={{0}}"));
        let sum = Combined { arrays: vec![x.clone()], rules: vec![Rule::Plain("add")], terms: 2 };
        let (zero, add) = (self.splat(x, 0), self.combiner(&sum));
        self.emit(x, format!("reduce({both},{zero}), dimensions={{0}}, to_apply={add}"))
    }

    /// Compares lexicographically.
    fn precedes(&self, direction: &str, xs: &[Value], ys: &[Value]) -> Value {
        let strictly = self.compare(direction, &xs[0], &ys[0]);
        if xs.len() == 1 {
            return strictly;
        }
        let rest = self.precedes(direction, &xs[1..], &ys[1..]);
        self.select(&self.compare("EQ", &xs[0], &ys[0]), &rest, &strictly)
    }

    /// The arrays and their initial values, which need not be identities.
    fn with_initial_values(&self, Combined { arrays, rules, terms }: &Combined) -> String {
        // XLA leaves out the initial values of a variadic reduction of one element.
        let neutral = !self.one_in(3) || arrays.len() > 1 && *terms <= 2;
        let initial = arrays.iter().zip(rules).map(|(x, rule)| match neutral {
            true => self.splat(&x.resized(&[]), rule.identity(x.element())),
            false => self.operand_like(&x.resized(&[])),
        });
        format!("{},{}", list(arrays), list(initial))
    }

    pub fn reduce_along(&self, x: &Value, reduced: &[usize]) -> Vec<Value> {
        let terms: u64 = reduced.iter().map(|&dim| x.dims()[dim]).product();
        let kept = (0..x.rank()).filter(|dim| !reduced.contains(dim)).map(|dim| x.dims()[dim]);
        let combined = self.combined(x, terms + 1, true);
        let (operands, combiner) = (self.with_initial_values(&combined), self.combiner(&combined));
        let operation =
            format!("reduce({operands}), dimensions={}, to_apply={combiner}", braced(reduced));
        self.emit_all(&combined.results(&kept.collect_vec()), operation)
    }

    pub fn reduce(&self, x: &Value) -> Option<Vec<Value>> {
        Some(self.reduce_along(x, &self.shuffled(self.subset(x.rank()))))
    }

    /// Mixes each element with a reduction of its line, as softmax does.
    pub fn normalise_along(&self, x: &Value, reduced: &[usize]) -> Value {
        let (x, totals) = (self.computable(x), self.reduce_along(x, reduced));
        let mut total = self.convert(&self.pick(&totals), x.element());
        self.offer(totals.into_iter().filter(|_| self.one_in(3)));
        if self.one_in(3) {
            total = self.mix(&total, &self.operand(x.element(), total.dims()));
        }
        let kept = (0..x.rank()).filter(|dim| !reduced.contains(dim)).collect_vec();
        self.mix(&x, &self.broadcast(&total, x.dims(), &kept))
    }

    pub fn normalise(&self, x: &Value) -> Option<Vec<Value>> {
        (x.rank() > 0).then(|| vec![self.normalise_along(x, &[self.below(x.rank())])])
    }

    /// `steps` has the choices for the stride and the two dilations. Only a convolution can reverse its window.
    pub fn window(&self, dims: &[u64], steps: [&[u64]; 3], reverses: bool) -> Option<Window> {
        let (mut fields, mut sizes, mut positions) = (vec![Vec::new(); 6], Vec::new(), Vec::new());
        for &dim in dims {
            let size = self.pick(&[1, 1, 2, 2, 3, 3, dim.clamp(1, 40)]);
            let [stride, base, spread] = steps.map(|choices| self.pick(choices));
            let [low, high] = [(); 2].map(|()| self.pick(&[0, 0, 0, 0, 1, 1, 2, -1]));
            let room = padded(dim, base - 1, low, high)?.checked_sub((size - 1) * spread + 1);
            positions.push(room.map(|room| room / stride + 1).or(self.one_in(10).then_some(0))?);
            sizes.push(size);
            let reversed = u64::from(reverses && self.one_in(3));
            let values = [size, stride, base, spread, reversed].map(|value| value.to_string());
            let values = values.into_iter().chain([format!("{low}_{high}")]);
            fields.iter_mut().zip(values).for_each(|(field, value)| field.push(value));
        }
        let names = ["size", "stride", "lhs_dilate", "rhs_dilate", "rhs_reversal", "pad"];
        let fields = names.iter().zip(fields).filter(|field| !field.1.is_empty());
        let text = fields.map(|(name, values)| format!("{name}={}", values.join("x"))).join(" ");
        let affordable = count(&sizes) * count(&positions) <= 4000.max(4 * count(dims));
        affordable.then(|| Window { text: format!("window={{{text}}}"), sizes, positions })
    }

    pub fn reduce_over(&self, x: &Value, window: &Window) -> Vec<Value> {
        let combined = self.combined(x, count(&window.sizes) + 1, true);
        let (operands, combiner) = (self.with_initial_values(&combined), self.combiner(&combined));
        let operation = format!("reduce-window({operands}), {}, to_apply={combiner}", window.text);
        self.emit_all(&combined.results(&window.positions), operation)
    }

    pub fn reduce_window(&self, x: &Value) -> Option<Vec<Value>> {
        let window = self.window(x.dims(), [STEPS; 3], false)?;
        self.affordable(&window.positions, x)?;
        Some(self.reduce_over(x, &window))
    }

    pub fn cumulative(&self, x: &Value) -> Option<Vec<Value>> {
        let dim = (x.rank() > 0 && x.element_count() > 0).then(|| self.below(x.rank()))?;
        let (mut sizes, mut padding) = (vec![1; x.rank()], vec!["0_0".to_owned(); x.rank()]);
        let reach = x.dims()[dim] - 1;
        (sizes[dim], padding[dim]) =
            (reach + 1, self.pick(&[format!("{reach}_0"), format!("0_{reach}")]));
        let text = format!("window={{size={} pad={}}}", sizes.iter().join("x"), padding.join("x"));
        Some(self.reduce_over(x, &Window { text, sizes, positions: x.dims().to_vec() }))
    }

    pub fn select_and_scatter(&self, x: &Value) -> Option<Vec<Value>> {
        let window = self.window(x.dims(), [STEPS, &[1], &[1]], false)?;
        self.affordable(&window.positions, x)?;
        let (x, terms) = (self.ordered(x), count(&window.sizes) + 1);
        let (source, rule) = self.rule(&self.operand(x.element(), &window.positions), terms, false);
        let initial = self.operand_like(&source.resized(&[]));
        let select = self.computation(|| {
            let pair = self.scalar_parameters(&[x.clone(), x.clone()]);
            self.compare(self.pick(&["GE", "GE", "LE", "GT"]), &pair[0], &pair[1]);
        });
        let operation = format!("select-and-scatter({x},{source},{initial}), {}", window.text);
        let combined = Combined { arrays: vec![source], rules: vec![rule], terms };
        let callees = format!("select={select}, scatter={}", self.combiner(&combined));
        Some(self.emit_all(&combined.results(x.dims()), format!("{operation}, {callees}")))
    }

    pub fn sort(&self, x: &Value) -> Option<Vec<Value>> {
        let dim = (x.rank() > 0 && x.element_count() <= 5000).then(|| self.below(x.rank()))?;
        let mut arrays = self.companions(x);
        let keys = 1 + self.below(arrays.len());
        arrays[..keys].iter_mut().for_each(|key| *key = self.ordered(key));
        let comparator = self.computation(|| {
            let pairs =
                self.scalar_parameters(&arrays.iter().interleave(&arrays).cloned().collect_vec());
            let coarse = self.one_in(4);
            let key = |x: &Value| {
                if coarse { self.with_number("and", &self.convert(x, S32), 3) } else { x.clone() }
            };
            let [xs, ys] = [0, 1]
                .map(|side| pairs[side..].iter().step_by(2).take(keys).map(key).collect_vec());
            self.precedes(self.pick(&["LT", "GT"]), &xs, &ys);
        });
        let attributes = format!("dimensions={{{dim}}}, is_stable=true, to_apply={comparator}");
        Some(self.emit_all(&arrays, format!("sort({}), {attributes}", list(&arrays))))
    }

    pub fn top_k(&self, x: &Value) -> Option<Vec<Value>> {
        let &len = x.dims().last().filter(|_| x.element_count() <= 5000)?;
        self.leading(x, self.size(len.min(1)..=len))
    }

    pub fn leading(&self, x: &Value, k: u64) -> Option<Vec<Value>> {
        let (_, leading) = x.dims().split_last().filter(|it| k <= *it.0)?;
        let x = self.whole(&self.ordered(x), 100.0);
        let dims = [leading, &[k]].concat();
        let results = [x.resized(&dims), Value::planned(S32, &dims, WILD)];
        Some(self.emit_all(&results, format!("topk({x}), k={k}, largest={}", !self.one_in(3))))
    }
}
