//! What the names of functions and globals link to.

use llscribe::{Builder, F64, FinishedModule, Global, I64, Linkage, Module, Target, Type, Value};

use crate::{running, support};

fn library(build: impl FnOnce(&Module)) -> FinishedModule {
    let module = Module::new("library", Target::host());
    build(&module);
    module.finish().unwrap()
}

fn gives(module: &Module, name: &str, number: i64) -> llscribe::Function {
    module.function(name, I64, [], |b, []| b.i64(number))
}

/// Checks what another module gets from calling some symbols.
#[track_caller]
fn assert_links(libraries: &[&FinishedModule], symbols: &[&str], wanted: &[i64]) {
    libraries.iter().for_each(|library| _ = support::assemble(library));
    for version in running::versions() {
        assert_eq!(running::run(version, libraries, symbols), wanted, "LLVM {version}");
    }
}

#[test]
fn a_name_is_its_own_symbol_and_its_plain_spelling_is_an_alias() {
    let names = ["Vec::len", "to-int", "to_int", "a+b", "a*b", "(a, b)"];
    let module =
        library(|module| (1..).zip(names).for_each(|(n, name)| _ = gives(module, name, n)));
    assert_eq!(names.map(|name| module.symbol(name).unwrap()), names);
    assert_links(&[&module], &[&names[..], &["Vec__len"]].concat(), &[1, 2, 3, 4, 5, 6, 1]);
    assert!(!module.to_string().contains("@a_b"), "two names could be meant");
}

#[test]
fn a_name_that_is_legal_wins_its_symbol_from_one_that_is_not() {
    for (target, illegal) in [(Target::nvptx64(), "a.b"), (Target::host(), "a\nb")] {
        let module = Module::new("library", target);
        [illegal, "a_b"].into_iter().for_each(|name| _ = gives(&module, name, 0));
        let module = module.finish().unwrap();
        assert_eq!(module.symbol("a_b"), Some("a_b"));
        assert_ne!(module.symbol(illegal), Some("a_b"));
    }
}

#[test]
fn instances_with_different_names_are_not_merged() {
    for [first, second] in [["size<T*>", "size<T&>"], ["size\"", "size\\"]] {
        let instance = |name, user, number| {
            library(|module| {
                let instance = gives(module, name, number);
                module.set_linkage(instance, Linkage::LinkOnceOdr);
                module.function(user, I64, [], |b, []| b.call(instance, ()));
            })
        };
        let (first, second) = (instance(first, "first", 8), instance(second, "second", 4));
        assert_links(&[&first, &second], &["first", "second"], &[8, 4]);
    }
}

fn unknown(b: &Builder<'_>, x: f64) -> Value {
    b.load(b.global("", Global::new(b.f64(x))))
}

#[test]
fn a_namesake_of_a_c_function_keeps_its_own_meaning() {
    let module = library(|module| {
        let sqrt = module.function("sqrt", F64, [F64], |b, [x]| b.fsub(x, 1.0));
        let floor = module.function("floor", F64, [F64], |b, [x]| b.fmul(x, 100.0));
        module.set_linkage(floor, Linkage::Internal);
        let check = |name, result: &dyn Fn(&Builder<'_>) -> Value| {
            module.function(name, I64, [], |b, []| b.fptosi(result(b), I64));
        };
        check("own sqrt", &|b| b.call(sqrt, [unknown(b, 81.0)]));
        check("own floor", &|b| b.call(floor, [unknown(b, 7.5)]));
        check("builder's floor", &|b| b.floor(unknown(b, 7.5)));
    });
    assert_links(&[&module], &["own sqrt", "own floor", "builder's floor"], &[80, 750, 7]);
}

#[test]
fn a_declaration_may_have_any_name_that_an_assembler_takes() {
    let user = library(|module| {
        let len = module.declare("Vec::len", Type::function(I64, &[]));
        module.function("twice", I64, [], |b, []| b.mul(b.call(len, ()), 2));
    });
    assert_links(&[&library(|it| _ = gives(it, "Vec::len", 21)), &user], &["twice"], &[42]);
}
