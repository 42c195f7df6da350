//! The example language, compiled and run.

#[path = "../../examples/tiny_language/compile.rs"]
pub mod compile;
#[path = "../../examples/tiny_language/syntax.rs"]
mod syntax;

use compile::{compile, compile_file};

use crate::debugging::gdb;
use crate::{native, spellings, support, x86};

#[test]
fn the_demo_runs() {
    let module = compile(include_str!("../../examples/tiny_language/demo.tiny")).unwrap();
    let expected = "fib(4) = 3, even: 0\nfib(8) = 21, even: 0\nfib(12) = 144, even: 1\n\
                    fib(16) = 987, even: 0\nfib(20) = 6765, even: 0\np = (16, 120)\n";
    for (version, output) in support::lli(&module) {
        assert_eq!(output, expected, "LLVM {version}");
    }
}

#[test]
fn wrong_programs_get_messages() {
    let deep = "(".repeat(100_000);
    for (source, words) in [
        ("(fn main () int (while 1 (+ x 1)))", "there is no variable x"),
        ("(struct P (x int)) (fn main () int (+ (P 1) 1))", "add: operands are %P and i64"),
        ("(fn main () int (main 1))", "takes 0 arguments"),
        ("(fn main () int\n  (+ 1 \"one\"))", "(in `main`, from program.tiny:2:4)"),
        ("(fn main () int (break))", "outside a loop"),
        ("(fn f () int (try (become f) catch e 0))", "would leave its try"),
        ("(fn f () int 1) (fn main () int (become f))", "needs one convention"),
        (&deep, "brackets"),
    ] {
        let error = compile(source).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn closures_tail_calls_and_exceptions_run() {
    let source = include_str!("../../examples/tiny_language/advanced.tiny");
    let wanted = "a closure: 42\ntail calls: 0\nan early return: 14\na struct from C: 9 and 2\n\
                  an exception through C: 42\n";
    for target in spellings(x86()) {
        native::prints(&[&compile_file("advanced.tiny", source, target).unwrap()], "", wanted);
    }
    for (version, output) in support::lli(&compile(source).unwrap()) {
        assert_eq!(output, wanted, "lli {version}");
    }
}

#[test]
fn structs_go_to_c_and_come_back() {
    let source = r#"
        (struct Pair (x int) (y int))
        (struct Triple (first Pair) (z int))
        (extern lift ((p Pair) (callback int)) Triple)
        (export swap ((t Triple)) Pair (if (= (. t z) 0) (throw 7) (Pair (. t z) (. (. t first) x))))
        (fn main () int
          (let t (lift (Pair 1 2) (address swap)))
          (printf "%lld %lld %lld " (. (. t first) x) (. (. t first) y) (. t z))
          (printf "%lld" (try (. (lift (Pair 3 -3) (address swap)) z) catch code code))
          0)"#;
    let c = r#"
        struct Pair { long x, y; };
        struct Triple { Pair first; long z; };
        extern "C" Triple lift(Pair p, Pair (*f)(Triple)) { return {f({p, p.x + p.y}), 9}; }"#;
    native::prints(&[&compile_file("test.tiny", source, x86()).unwrap()], c, "3 1 9 7");
}

#[test]
fn gdb_shows_variables() {
    let source = include_str!("../../examples/tiny_language/demo.tiny");
    let module = compile_file("demo.tiny", source, x86()).unwrap();
    let commands = ["break demo.tiny:19", "run", "continue", "print p.y", "print p", "print n"];
    gdb(
        &module,
        &commands,
        &["main () at demo.tiny:19", "$1 = 2", "$2 = {x = 4, y = 2}", "$3 = 21"],
    );
}
