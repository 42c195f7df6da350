//! What an error says of its place, and what a module that is not finished shows.

use llscribe::toolchain::Llc;
use llscribe::{F64, I32, I128, Module, Target, Type, VOID};

use crate::{support, x86};

#[test]
fn an_error_names_its_function_and_its_place_in_the_source() {
    let module = Module::new("test", x86());
    let [outer, inner] = ["List::len", "other"]
        .map(|it| module.builder(module.declare(it, Type::function(VOID, &[]))));
    outer.set_location("list.tiny", 3, 7);
    inner.set_location("other.tiny", 9, 1);
    outer.add(outer.i32(1), outer.i64(1));
    let error = module.error().unwrap();
    assert_eq!(
        (error.function(), error.source_location()),
        (Some("List::len"), Some(("list.tiny", 3, 7)))
    );
    assert!(
        error
            .to_string()
            .ends_with("add: operands are i32 and i64 (in `List::len`, from list.tiny:3:7)")
    );
}

#[test]
fn so_does_one_that_is_found_later() {
    let module = Module::new("test", x86());
    module.function("late", I32, [I32], |b, [x]| {
        let mut inside = x;
        b.if_(b.eq(x, 0), || inside = b.add(x, 1));
        b.set_location("late.tiny", 4, 2);
        b.mul(inside, 2)
    });
    assert!(module.finish().unwrap_err().to_string().ends_with("(in `late`, from late.tiny:4:2)"));

    let module = Module::new("test", Target::nvptx64());
    module.function("wide.one", F64, [I128], |b, [x]| b.sitofp(x, F64));
    let error = module.finish().unwrap_err();
    assert_eq!((error.function(), error.source_location()), (Some("wide.one"), None));
}

#[test]
fn one_outside_a_function_names_none() {
    let module = Module::new("test", x86());
    module.function("done", VOID, [], |b, []| b.set_location("done.tiny", 1, 1));
    module.constant(I32, 0.5);
    let error = module.finish().unwrap_err();
    assert_eq!((error.function(), error.source_location()), (None, None));
}

#[test]
fn a_dump_shows_what_there_is_and_no_llc_takes_it() {
    let module = Module::new("test", x86());
    module.function("whole", I32, [I32], |b, [x]| b.add(x, 1));
    let sound = module.dump();
    assert!(
        sound.starts_with("UNFINISHED MODULE")
            && sound.contains("no mistake so far")
            && sound.contains("add i32 %0, 1")
    );
    module.function("broken", I32, [I32], |b, [x]| {
        b.fold(..x, x, |at, sum| {
            let product = b.mul(sum, at);
            assert!(b.dump().contains("mul i32") && b.dump().contains("endloop:"), "{}", b.dump());
            assert!(module.dump().contains("declare i32 @broken(i32)"));
            b.fadd(product, 1.0)
        })
    });
    let faulty = module.dump();
    assert!(
        faulty.lines().next().unwrap().ends_with("(in `broken`)") && faulty.contains("mul i32"),
        "{faulty}"
    );
    for (_, path) in support::tools("llc") {
        assert!(Llc::at(path).unwrap().compile_text(&*sound, &x86()).is_err());
    }
}
