//! `invoke`, `landingpad` and `resume`, against the C++ runtime.

use llscribe::unwind::Clause;
use llscribe::{
    Block, Builder, CallOptions, Function, Global, I8, I32, I64, PTR, Target, Type, VOID,
};

use crate::native::{self, define_main};
use crate::{built, refused, spellings, support, x86};

const THROWER: &str = r#"
    #include <cstdio>
    struct Noisy { ~Noisy() { printf("unwound, "); } };
    extern "C" long *risky(int kind) {
        static long fine = 5;
        Noisy noisy;
        if (kind == 1) throw 1;
        if (kind == 2) throw 2.0;
        if (kind == 3) throw 'c';
        return &fine;
    }"#;

fn with_personality(b: &Builder<'_>) -> Function {
    b.set_personality(
        b.current_function(),
        b.declare("__gxx_personality_v0", Type::variadic(I32, &[])),
    );
    b.declare("risky", Type::function(PTR, &[I32]))
}

fn say(b: &Builder<'_>, format: &str, args: &[llscribe::Value]) {
    b.call(
        b.declare("printf", Type::variadic(I32, &[I8.ptr()])),
        [&[b.c_string(format)], args].concat(),
    );
}

/// Gives what `risky` points to, and says so if an exception passes.
fn tidy(b: &Builder<'_>, kind: llscribe::Value) {
    let (risky, [returned, failed]) =
        (with_personality(b), ["returned", "failed"].map(|it| b.block(it)));
    let entry = b.current_block();
    // With typed pointers this needs a cast on the edge, before the phi.
    let pointer = b.invoke(risky, [kind], returned, failed);
    b.position_at_end(returned);
    let phi = b.phi(I64.ptr());
    b.add_incoming(phi, pointer, entry);
    b.ret(b.load(phi));
    b.position_at_end(failed);
    let (kind, exception) = (b.phi_of([(kind, entry)]), b.landingpad(&[Clause::Cleanup]));
    say(b, "cleanup %d, ", &[kind]);
    b.resume(exception);
}

#[test]
fn clauses_tell_exceptions_apart() {
    for target in spellings(x86()) {
        let module = built(target, |module| {
            let tidy = module.function("tidy", I64, [I32], |b, [kind]| tidy(b, kind));
            let types = ["_ZTIi", "_ZTId"]
                .map(|name| module.global(name, Global::declared(PTR).constant()));
            define_main(module, |b| {
                with_personality(b);
                b.for_(0..4, |kind| {
                    let [returned, failed, next] =
                        ["returned", "failed", "next"].map(|it| b.block(it));
                    let result = b.invoke(tidy, [kind], returned, failed);
                    b.position_at_end(returned);
                    say(b, "returned %ld\n", &[result]);
                    b.br(next);
                    b.position_at_end(failed);
                    let caught =
                        b.landingpad(&[types[0], types[1], b.zero(PTR)].map(Clause::Catch));
                    b.call(
                        b.declare("__cxa_begin_catch", Type::function(PTR, &[PTR])),
                        [b.extractvalue(caught, 0)],
                    );
                    say(
                        b,
                        "int %d, double %d\n",
                        &types.map(|it| b.eq(b.extractvalue(caught, 1), b.type_id(it))),
                    );
                    b.call(b.declare("__cxa_end_catch", Type::function(VOID, &[])), ());
                    b.br(next);
                    b.position_at_end(next);
                });
            });
        });
        let wanted = "unwound, returned 5\nunwound, cleanup 1, int 1, double 0\n\
                      unwound, cleanup 2, int 0, double 1\nunwound, cleanup 3, int 0, double 0\n";
        native::prints(&[&module], THROWER, wanted);
    }
}

#[test]
fn a_filter_stops_what_it_does_not_list() {
    let module = built(x86(), |module| {
        let int = module.global("_ZTIi", Global::declared(PTR).constant());
        define_main(module, |b| {
            let [returned, failed] = ["returned", "failed"].map(|it| b.block(it));
            b.invoke(with_personality(b), [2], returned, failed);
            b.position_at_end(failed);
            let selector = b.extractvalue(b.landingpad(&[Clause::Filter(vec![int])]), 1);
            say(b, "filtered %d", &[b.slt(selector, 0)]);
            b.br(returned);
            b.position_at_end(returned);
        });
    });
    native::prints(&[&module], THROWER, "unwound, filtered 1");
}

#[test]
fn other_cpus_compile_it() {
    let triples = native::MACHINES.map(|it| it.0);
    for triple in triples.into_iter().chain(["arm64-apple-darwin", "x86_64-pc-windows-gnu"]) {
        let module = built(Target::from_triple(triple), |it| {
            _ = it.function("tidy", I64, [I32], |b, [x]| tidy(b, x))
        });
        assert!(
            support::assemble(&module)
                .iter()
                .all(|(_, assembly)| assembly.contains("__gxx_personality")),
            "{triple}"
        );
    }
}

/// A block that is a whole landing pad.
fn pad(b: &Builder<'_>) -> Block {
    let (here, pad) = (b.position(), b.block("pad"));
    b.position_at_end(pad);
    b.resume(b.landingpad(&[Clause::Cleanup]));
    b.restore(here);
    pad
}

#[test]
#[rustfmt::skip]
fn mistakes() {
    let target = Target::from_triple;
    refused(x86(), "use set_personality", |b| b.resume(b.i32(0)));
    refused(x86(), "expected { ptr, i32 }, but got i32", |b| { with_personality(b); b.resume(b.i32(0)) });
    refused(x86(), "block `next` must start with a landingpad", |b| { let next = b.block("next"); b.invoke(with_personality(b), [0], next, next); b.position_at_end(next) });
    refused(x86(), "only an exception can lead there", |b| { with_personality(b); b.br(pad(b)) });
    refused(x86(), "nothing unwinds to the entry block", |b| { with_personality(b); b.landingpad(&[Clause::Cleanup]) });
    refused(x86(), "must open a block", |b| { with_personality(b); b.if_(b.bool(true), || { b.comment("first"); b.landingpad(&[Clause::Cleanup]); }) });
    refused(x86(), "at least one clause", |b| { with_personality(b); b.if_(b.bool(true), || _ = b.landingpad(&[])) });
    refused(x86(), "described by a global or by null", |b| { with_personality(b); b.type_id(b.i32(1)) });
    refused(x86(), "only where it has returned", |b| { let (risky, [ok, bad]) = (with_personality(b), ["ok", "bad"].map(|it| b.block(it))); let result = b.invoke(risky, [0], ok, bad); b.position_at_end(bad); b.landingpad(&[Clause::Cleanup]); b.br(ok); b.position_at_end(ok); b.freeze(result) });
    refused(x86(), "only a call has a tail mark", |b| b.invoke_with(with_personality(b), [0], b.block("ok"), pad(b), &CallOptions::new().tail()));
    refused(x86(), "needs funclets", |b| b.set_personality(b.current_function(), b.declare("__CxxFrameHandler3", Type::variadic(I32, &[]))));
    for triple in ["nvptx64-nvidia-cuda", "wasm32-unknown-unknown", "x86_64-pc-windows-msvc"] {
        refused(target(triple), &format!("{triple} has no landing pads"), |b| b.set_personality(b.current_function(), b.current_function()));
        refused(target(triple), "invoke: ", |b| b.invoke(b.current_function(), (), b.block("ok"), b.block("bad")));
    }
}
