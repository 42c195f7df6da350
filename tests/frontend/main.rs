//! What a language's compiler needs of the builder, each part run as a real program.

#[path = "../support/random.rs"]
mod random;
#[path = "../support/mod.rs"]
mod support;

mod attributes;
mod c_abi;
mod calls;
mod constants;
mod debugging;
mod errors;
mod exceptions;
mod flow;
mod language;
mod linking;
mod machines;
mod native;
mod pointers;
mod snapshots;

use llscribe::{Builder, FinishedModule, Module, Target, VOID};

fn x86() -> Target {
    Target::from_triple("x86_64-unknown-linux-gnu")
}

/// Typed and opaque pointers.
fn spellings(target: Target) -> [Target; 2] {
    [target.clone(), target.with_llvm(15)]
}

#[track_caller]
fn built(target: Target, build: impl FnOnce(&Module)) -> FinishedModule {
    let module = Module::new("test", target);
    build(&module);
    module.finish().unwrap()
}

/// Checks that the body of a `void` function is refused with some words, at the line of this call.
#[track_caller]
fn refused<R>(target: Target, words: &str, build: impl FnOnce(&Builder<'_>) -> R) {
    let (module, here) = (Module::new("test", target), std::panic::Location::caller());
    module.function("f", VOID, [], |b, []| _ = build(b));
    let error = module.finish().expect_err(words);
    assert!(error.message().contains(words), "{error}");
    assert_eq!(
        (error.location().file(), error.location().line()),
        (here.file(), here.line()),
        "{error}"
    );
}
