//! Runs HLO text in the simulator, which also reports races and bad accesses.

use itertools::Itertools;
use llscribe::array::{ElementType, Shape};
use llscribe::lower::{self, Options, Program, Step};
use llscribe::run::{Array, Device};
use llscribe::sim::Counters;
use llscribe::{Target, hlo};

/// Exact values of an array of any type, in row-major order.
pub type Numbers = Vec<i64>;

pub fn sm_80() -> Target {
    Target::nvptx64().with_sm(80)
}

/// A GPU with shuffles and native atomics, one without, and serial loops.
pub fn targets() -> [Target; 3] {
    [sm_80(), Target::nvptx64(), Target::host()]
}

#[track_caller]
pub fn compile(text: &str, target: Target) -> Program {
    compile_with(text, target, Options::new())
}

#[track_caller]
pub fn compile_with(text: &str, target: Target, options: Options) -> Program {
    let module: hlo::Module = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    lower::compile_with(&module, target, options).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn run(text: &str, program: &Program, inputs: &[Array]) -> Vec<Array> {
    let target = program.module().target();
    let output = Device::sim().run(program, inputs);
    output.unwrap_or_else(|error| panic!("{error}\non {target:?}\n{text}")).results
}

/// An array of these elements, with two numbers for a complex one. Integers wrap.
pub fn array(shape: &Shape, values: impl IntoIterator<Item = f64>) -> Array {
    let part = shape.element().component();
    let bits = |value: f64| part.float_to_bits(value).unwrap_or(value as i64 as u64);
    array_of_bits(shape, values.into_iter().map(bits))
}

pub fn array_of_bits(shape: &Shape, bits: impl Iterator<Item = u64>) -> Array {
    let width = shape.element().component().bytes() as usize;
    let bytes = bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(width)).collect_vec();
    Array::new(&Shape::new(shape.element(), shape.dims()).unwrap(), bytes).unwrap()
}

/// The inverse of [`array`].
pub fn values(array: &Array) -> Vec<f64> {
    let part = array.shape().element().component();
    let value = |bytes: &[u8]| {
        let bits = bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
        let spare = 64 - 8 * bytes.len();
        let signed = ((bits << spare) as i64 >> spare) as f64;
        part.float_from_bits(bits).unwrap_or(if part.is_signed() { signed } else { bits as f64 })
    };
    array.bytes().chunks(part.bytes() as usize).map(value).collect()
}

/// Pseudo-random integers from -15 to 15, whose sums are exact in any order.
pub fn small_numbers(shape: &Shape, seed: u64) -> Numbers {
    let mut state = seed;
    let next = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let number = (state >> 33) as i64 % 31 - 15;
        if shape.element() == ElementType::Pred { number & 1 } else { number }
    };
    (0..shape.element_count()).map(next).collect()
}

/// A plan's strategies in order, as in `rows+cache loop`. `+cache` marks dynamic shared memory,
/// except in products, which always have some.
pub fn strategies(steps: &[Step]) -> String {
    let name = |step: &Step| match step {
        Step::Launch { kernel, shared_bytes, .. } => {
            let strategy = kernel.split('_').nth(1).unwrap();
            let is_product = ["dot", "mma", "attention"].contains(&strategy);
            format!("{strategy}{}", if *shared_bytes > 0 && !is_product { "+cache" } else { "" })
        }
        Step::While { body, .. } => format!("while({})", strategies(body)),
        _ => "other".into(),
    };
    steps.iter().map(name).join(" ")
}

/// Compares a module with plain Rust on [`small_numbers`], on every target.
///
/// Returns its [`strategies`] for sm_80.
pub fn check(text: &str, reference: impl Fn(&[Numbers]) -> Vec<Numbers>) -> String {
    check_on(&targets(), text, reference)
}

/// [`check`] on some targets. The strategies are for the first.
pub fn check_on(
    targets: &[Target],
    text: &str,
    reference: impl Fn(&[Numbers]) -> Vec<Numbers>,
) -> String {
    let programs = targets.iter().map(|target| compile(text, target.clone())).collect_vec();
    check_programs(&programs, text, reference)
}

/// [`check_on`] for what is compiled already.
pub fn check_programs(
    programs: &[Program],
    text: &str,
    reference: impl Fn(&[Numbers]) -> Vec<Numbers>,
) -> String {
    let plan = programs[0].plan();
    let exact =
        |(shape, numbers): (&Shape, &Numbers)| array(shape, numbers.iter().map(|&n| n as f64));
    let numbers =
        plan.parameters().zip(1..).map(|(shape, n)| small_numbers(shape, n)).collect_vec();
    let inputs = plan.parameters().zip(&numbers).map(exact).collect_vec();
    let expected = plan.results().zip_eq(&reference(&numbers)).map(exact).collect_vec();
    for program in programs {
        for (result, (got, want)) in run(text, program, &inputs).iter().zip(&expected).enumerate() {
            let mut pairs = values(got).into_iter().zip_eq(values(want)).enumerate();
            if let Some((at, (got, want))) = pairs.find(|(_, (got, want))| got != want) {
                let target = program.module().target();
                panic!("result {result} has {got} at {at}, not {want}, on {target:?}\n{text}");
            }
        }
    }
    strategies(&plan.steps)
}

/// What the kernels for sm_80 do on arrays of zeros.
pub fn counters(text: &str) -> Vec<Counters> {
    let program = compile(text, sm_80());
    let zeros = |shape| array(shape, vec![0.0; shape.element_count() as usize]);
    let output = Device::sim().run(&program, &program.plan().parameters().map(zeros).collect_vec());
    output.unwrap().kernels.iter().map(|it| it.counters).collect()
}

/// Fails unless some cases took each of these plans, so that a moved threshold is noticed.
#[track_caller]
pub fn assert_covers(seen: impl IntoIterator<Item = String>, wanted: &[&str]) {
    let seen = seen.into_iter().collect_vec();
    for plan in wanted {
        assert!(seen.iter().any(|seen| seen == plan), "no case took `{plan}`: {seen:?}");
    }
}

/// The computations `sum`, `max` and `mul` on scalars of a type.
pub fn combiners(ty: &str) -> String {
    let define = |(name, op)| {
        format!("{name} {{ a = {ty}[] parameter(0)  b = {ty}[] parameter(1)  c = {op}(a, b) }}\n")
    };
    [("sum", "add"), ("max", "maximum"), ("mul", "multiply")].map(define).concat()
}
