//! Texts meet each other, and a module under construction.

use llscribe::read::Source;
use llscribe::sim::Simulator;
use llscribe::{F32, Global, I32, Linkage, Module, Type};

use crate::{support, x86};

fn link(module: &Module, texts: &[&str]) -> Result<(), String> {
    let sources = Vec::from_iter(
        texts
            .iter()
            .zip(["a.ll", "b.ll", "c.ll"])
            .map(|(text, name)| Source::new(name, text).unwrap()),
    );
    module.link(&Vec::from_iter(&sources)).map_err(|it| it.to_string())
}

/// The text of the module, and what its `main` gives.
fn outcome(module: Module) -> (String, i32) {
    let module = module.finish().unwrap();
    support::assemble(&module);
    (module.to_string(), Simulator::new(&module).call("main", ()).unwrap())
}

/// The outcome must not depend on whether the texts come in one call.
fn linked(texts: &[&str]) -> (String, i32) {
    let [together, in_turn] = [(); 2].map(|()| Module::new("test", x86()));
    link(&together, texts).unwrap();
    texts.iter().for_each(|&text| link(&in_turn, &[text]).unwrap());
    let (together, in_turn) = (outcome(together), outcome(in_turn));
    assert_eq!(together.1, in_turn.1);
    together
}

fn clash(texts: &[&str]) -> String {
    link(&Module::new("test", x86()), texts).unwrap_err()
}

const MAIN: &str = "declare i32 @f()\ndefine i32 @main() { %x = call i32 @f() ret i32 %x }";

fn gives(linkage: &str, number: i32) -> String {
    format!("define {linkage} i32 @f() {{ ret i32 {number} }}")
}

#[test]
fn the_strongest_definition_is_kept() {
    assert_eq!(linked(&[MAIN, &gives("weak", 1), &gives("", 2)]).1, 2);
    assert_eq!(linked(&[&gives("", 1), MAIN, &gives("weak", 2)]).1, 1);
    assert_eq!(linked(&[&gives("linkonce_odr", 1), &gives("linkonce_odr", 2), MAIN]).1, 1);
    assert_eq!(linked(&[&gives("available_externally", 1), &gives("linkonce", 2), MAIN]).1, 2);
    let user = "@x = external global [0 x i32]\ndefine i32 @main() { %x = load i32, ptr getelementptr (i32, ptr @x, i64 1) ret i32 %x }";
    assert_eq!(
        linked(&[user, "@x = common global i32 0", "@x = global [2 x i32] [i32 1, i32 7]"]).1,
        7
    );
}

#[test]
fn internal_names_are_kept_apart() {
    let own =
        format!("{}\ndefine i32 @g() {{ %x = call i32 @f() ret i32 %x }}", gives("internal", 1));
    let main = "declare i32 @f() declare i32 @g()\ndefine i32 @main() { %x = call i32 @f() %y = call i32 @g() %z = sub i32 %x, %y ret i32 %z }";
    let (text, difference) = linked(&[&own, main, &gives("", 10)]);
    assert!(
        difference == 9
            && text.contains("define internal i32 @f.1()")
            && text.contains("define i32 @f()"),
        "{text}"
    );
}

#[test]
fn a_clash_names_both_places() {
    assert_eq!(
        clash(&[&gives("", 1), &format!("\n{}", gives("", 2))]),
        "b.ll:2:13: `@f` is defined already, at a.ll:1"
    );
    assert_eq!(
        clash(&[MAIN, "define i64 @f() { ret i64 0 }"]),
        "b.ll:1:12: `@f` has the type i64 () here, but i32 () at a.ll:1"
    );
    assert!(
        clash(&[MAIN, "@f = global i32 0"]).contains("has the type i32 here, but i32 () at a.ll:1")
    );
    assert!(
        clash(&["@x = external global i32", "@x = global float 0.0"])
            .contains("float here, but i32 at a.ll:1")
    );
    assert!(
        clash(&["@x = external global [4 x i8]", "@x = global [2 x i8] c\"ab\""])
            .contains("at a.ll:1")
    );
    let module = Module::new("test", x86());
    let (_, line) = (module.declare("f", Type::function(F32, &[])), line!());
    assert!(
        link(&module, &[MAIN])
            .unwrap_err()
            .ends_with(&format!("but float () at {}:{line}", file!()))
    );
}

#[test]
fn types_and_metadata_merge() {
    let text = |list: &str, other: &str, level: u32| {
        format!(
            "%list = type {list}\n%same = type {{ %same* }}\n%other = type {{ {other} }}\n%user = type {{ %other* }}
             !llvm.ident = !{{!0}}\n!llvm.module.flags = !{{!1}}\n!0 = !{{!\"cc\"}}\n!1 = !{{i32 7, !\"PIC Level\", i32 {level}}}"
        )
    };
    let (text, _) = linked(&[
        &text("opaque", "i8", 1),
        &text("{ i32 }", "i16", 2),
        "define i32 @main() { ret i32 0 }",
    ]);
    let types = Vec::from_iter(text.lines().filter(|it| it.starts_with('%')));
    let expected = [
        "%list = type { i32 }",
        "%same = type { %same* }",
        "%other = type { i8 }",
        "%user = type { %other* }",
        "%other.1 = type { i16 }",
        "%user.1 = type { %other.1* }",
    ];
    assert_eq!(types, expected);
    assert!(
        text.contains("!llvm.ident = !{!0}\n!llvm.module.flags = !{!2}")
            && text.contains("!2 = !{i32 7, !\"PIC Level\", i32 2}"),
        "{text}"
    );
    let sized = |bytes| {
        format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"wchar_size\", i32 {bytes}}}")
    };
    assert!(
        clash(&[&sized(2), &sized(4)]).ends_with("the flag `wchar_size` has another value already")
    );
}

#[test]
fn a_builder_and_a_text_call_each_other() {
    let module = Module::new("test", x86());
    let twice = module.declare("twice", Type::function(I32, &[I32.ptr()]));
    let seed = module.global("seed", Global::declared(I32));
    let hidden = module.function("helper", I32, [], |b, []| b.i32(100));
    module.set_linkage(hidden, Linkage::Internal);
    module.function("base", I32, [], |b, []| b.add(b.call(hidden, ()), b.call(twice, [seed])));
    let runtime = "@seed = global i32 4\ndeclare i32 @base()
        define i32 @twice(ptr %p) { %x = load i32, ptr %p %y = add i32 %x, %x ret i32 %y }
        define i32 @helper() { %x = call i32 @base() %y = add i32 %x, 1 ret i32 %y }";
    link(&module, &[runtime]).unwrap();
    let helper = module.get_function("helper").unwrap();
    module.function("main", I32, [], |b, []| b.add(b.call(helper, ()), b.add(b.i32(1), 2)));
    let (text, result) = outcome(module);
    assert!(
        result == 112 && text.contains("define i32 @helper()") && text.contains("add i32 %0, 3"),
        "{text}"
    );
}

#[test]
fn on_request_only_what_is_used_comes_in() {
    let library = "@table = internal constant [1 x ptr] [ptr @inner]\n@unused.data = global i32 0
        define i32 @f() { %g = load ptr, ptr @table %x = call i32 %g() ret i32 %x }
        define i32 @inner() { ret i32 5 }\ndefine void @asked() { ret void }
        declare void @unused.import()\ndefine void @unused() { call void @unused.import() ret void }
        !names = !{!0}\n!0 = !{ptr @unused, ptr @inner}";
    let (module, library) =
        (Module::new("test", x86()), Source::new("library.ll", library).unwrap());
    link(&module, &[MAIN]).unwrap();
    module.link_used(&[&library], &["asked"]).unwrap();
    let (text, result) = outcome(module);
    assert!(
        result == 5
            && text.contains("@asked")
            && !text.contains("unused")
            && text.contains("!{null, i32 ()* @inner}"),
        "{text}"
    );
    let error = Module::new("test", x86()).link_used(&[&library], &["absent"]).unwrap_err();
    assert_eq!(error.to_string(), "library.ll: there is no symbol `absent`");
}
