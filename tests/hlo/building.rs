//! Modules built from Rust.

use llscribe::array::Shape;
use llscribe::hlo::{BinaryOp, Error, Literal, Module, ModuleBuilder, Op, UnaryOp, ValueShape};

use crate::accepted;

fn shape(text: &str) -> Shape {
    text.parse().unwrap()
}

fn message<T>(result: Result<T, Error>) -> String {
    result.err().expect("an error").to_string()
}

#[test]
fn a_built_module_prints_and_parses() -> Result<(), Error> {
    let mut module = ModuleBuilder::new("scale");
    let mut main = module.computation("main");
    let x = main.parameter(shape("f32[2,3]{0,1}"))?;
    let two = main.constant(2f32)?;
    let twos = main.op_with_shape(Op::Broadcast(vec![]), [two], shape("f32[2,3]"))?;
    let product = main.op(Op::Binary(BinaryOp::Multiply), [x, twos])?;
    assert_eq!(main.shape(product), Some(&shape("f32[2,3]{0,1}").into()));
    let main = main.finish(product)?;
    let module = module.finish(main)?;
    let text = "\
HloModule scale, entry_computation_layout={(f32[2,3]{0,1})->f32[2,3]{0,1}}

ENTRY %main {
  %parameter.0 = f32[2,3]{0,1} parameter(0)
  %constant.1 = f32[] constant(2.0)
  %broadcast.2 = f32[2,3]{1,0} broadcast(%constant.1), dimensions={}
  ROOT %multiply.3 = f32[2,3]{0,1} multiply(%parameter.0, %broadcast.2)
}
";
    assert_eq!(module.to_string(), text);
    assert_eq!(accepted(text), module);
    assert_ne!(accepted(&text.replace("2.0", "3.0")), module);
    Ok(())
}

#[test]
fn a_failed_call_adds_nothing() -> Result<(), Error> {
    let mut module = ModuleBuilder::new("m");
    let mut main = module.computation("main");
    let tiny = main.constant(Literal::new(&shape("f8e5m2[]"), [0])?)?;
    assert_eq!(
        message(main.op(Op::Unary(UnaryOp::Exp), [tiny])),
        "exponential: does not compute in f8e5m2; convert it to f32 first"
    );
    assert_eq!(message(main.op(Op::Reshape, [tiny])), "reshape: the result's shape must be stated");
    let deep = (0..100).fold(ValueShape::Token, |inner, _| ValueShape::Tuple(vec![inner]));
    assert_eq!(message(main.parameter(deep)), "parameter: tuples nest more than 32 deep");
    let x = main.parameter(shape("s8[]"))?;
    assert_eq!(x.index(), 1);
    let main = main.finish(x)?;
    assert_eq!(module.finish(main)?.parameter_shapes(), [shape("s8[]").into()]);
    Ok(())
}

#[test]
fn foreign_ids_and_bad_names_are_errors() -> Result<(), Error> {
    let other: Module = "a { x = tuple() } b { x = tuple() } c { x = tuple() }".parse()?;
    let (computation, instruction) =
        (other.entry(), other.computation(other.entry()).unwrap().root());
    let mut module = ModuleBuilder::new("m");
    let mut main = module.computation("main");
    assert!(message(main.op(Op::Call(computation), [])).contains("another module"));
    assert!(message(main.op(Op::Copy, [instruction])).contains("another computation"));
    assert!(message(main.finish(instruction)).contains("another computation"));

    let mut first = module.computation("first");
    let earlier = first.constant(1f32)?;
    first.finish(earlier)?;
    let mut second = module.computation("second");
    let own = second.constant(2f32)?;
    assert_eq!(own.index(), earlier.index());
    assert!(message(second.op(Op::Copy, [earlier])).contains("another computation"));

    let mut add = |name: &str| {
        let mut computation = module.computation(name);
        let root = computation.constant(true)?;
        computation.finish(root)
    };
    add("main")?;
    assert!(message(add("main")).contains("already a computation"));
    assert!(message(add("two\nwords")).starts_with(r#"bad name "two\nwords""#));
    assert!(message(module.finish(computation)).contains("another module"));
    Ok(())
}
