//! Linkage, visibility, comdats, aliases, thread-local variables, constructors and assembly.

use std::process::Command;

use llscribe::linking::{Comdat, DllStorage, ThreadLocal, UnnamedAddr, Visibility};
use llscribe::{
    Builder, Function, Global, I8, I32, Linkage, Module, PTR, Target, Type, VOID, Value,
};

use crate::native::{self, MACHINES, check, debian, define_main, passes_on, unknown};
use crate::{built, refused, spellings, support, x86};

fn say(b: &Builder<'_>, format: &str, number: Value) {
    b.call(b.declare("printf", Type::variadic(I32, &[I8.ptr()])), [b.c_string(format), number]);
}

fn nothing(module: &Module, name: &str) -> Function {
    module.function(name, VOID, [], |_, []| ())
}

#[test]
fn aliases_weak_declarations_and_assembly_link() {
    passes_on(&MACHINES, "int tentative = 5; int elsewhere(void) { return 3; }", |b| {
        let pair = b.global("pair", Global::new(b.const_aggregate(I32.array(2), [1, 2])));
        let second = b.alias("second", b.const_gep(pair, [0, 1]), Linkage::External);
        b.store(unknown(b, b.alias("again", second, Linkage::Internal)), 7);
        check(b, b.eq(b.load(unknown(b, b.const_gep(pair, [0, 1]))), 7));
        let seven = b.function("seven", I32, [], |b, []| b.i32(7));
        check(b, b.eq(b.call(b.alias("sieben", seven, Linkage::WeakOdr), ()), 7));

        let missing = b.declare("missing", Type::function(VOID, &[]));
        b.set_linkage(missing, Linkage::ExternWeak);
        check(b, b.is_null(missing.into()));
        let common = b.global("tentative", Global::new(b.i32(0)).linkage(Linkage::Common));
        check(b, b.eq(b.load(unknown(b, common)), 5));
        let copy = b.function("elsewhere", I32, [], |b, []| b.i32(4));
        b.set_linkage(copy, Linkage::AvailableExternally);
        check(b, b.eq(b.call(copy, ()), 3));

        b.add_assembly(
            ".pushsection .data\n.balign 4\n.globl written\nwritten: .long 11\n.popsection",
        );
        check(b, b.eq(b.load(b.global("written", Global::declared(I32))), 11));
    });
}

#[test]
fn constructors_and_destructors_run_in_order() {
    for target in spellings(x86()) {
        let module = built(target, |module| {
            define_main(module, |b| say(b, "main %d, ", b.i32(0)));
            for priority in [300, 200] {
                let [first, last] = ["before", "after"].map(|word| {
                    let name = format!("{word}{priority}");
                    module.function(&name, VOID, [], |b, []| {
                        say(b, &format!("{word} %d, "), b.i32(priority))
                    })
                });
                module.add_constructor(first, priority as u16, None);
                module.add_destructor(last, priority as u16, Some(first.into()));
            }
        });
        native::prints(&[&module], "", "before 200, before 300, main 0, after 300, after 200, ");
    }
}

#[test]
fn each_thread_has_its_own_copy() {
    use ThreadLocal::*;
    let threads =
        "#include <thread>\nextern \"C\" void on_a_thread(void (*f)()) { std::thread(f).join(); }";
    for target in spellings(x86()) {
        let module = built(target, |module| {
            let counters = [GeneralDynamic, LocalDynamic, InitialExec, LocalExec]
                .map(|model| module.global("", Global::new(module.i32(1)).thread_local(model)));
            let bump = module.function("bump", VOID, [], |b, []| {
                counters.iter().for_each(|&it| b.store(it, b.add(b.load(it), 1)));
                say(b, "%d ", counters.iter().fold(b.i32(0), |sum, &it| b.add(sum, b.load(it))));
            });
            define_main(module, |b| {
                b.call(bump, ());
                b.call(b.declare("on_a_thread", Type::function(VOID, &[PTR])), [bump]);
                b.call(bump, ());
            });
        });
        native::prints(&[&module], threads, "8 8 12 ");
    }
}

/// Without the comdat, two strong definitions would clash.
#[test]
fn the_linker_keeps_one_comdat_whole() {
    let with = |number: i32, has_main: bool| {
        built(x86(), |module| {
            let value = module.global("value", Global::new(module.i32(number)));
            let get = module.function("get", I32, [], |b, []| b.add(b.load(value), 10 * number));
            [value, get.into()]
                .into_iter()
                .for_each(|it| module.set_comdat(it, "get", Comdat::Any));
            if has_main {
                define_main(module, |b| say(b, "%d", b.call(get, ())));
            }
        })
    };
    native::prints(&[&with(1, false), &with(2, true)], "", "11");
}

#[test]
fn the_symbol_table_shows_what_was_said() {
    let module = built(x86(), |module| {
        define_main(module, |_| ());
        let [hidden, protected, placed] =
            ["hidden", "protected", "placed"].map(|it| nothing(module, it));
        module.set_visibility(hidden, Visibility::Hidden);
        module.set_visibility(protected, Visibility::Protected);
        module.set_section(placed, ".text.special");
        module.set_alignment(placed, 256);
        module.set_dso_local(placed);
        module.set_unnamed_addr(placed, UnnamedAddr::Global);
        let [kept, spared, _] = ["kept", "spared", "dropped"]
            .map(|name| module.global(name, Global::new(module.i32(1)).linkage(Linkage::Internal)));
        module.set_unnamed_addr(kept, UnnamedAddr::Local);
        module.mark_used(kept);
        module.mark_compiler_used(spared);
    });
    for (version, assembly) in support::assemble(&module) {
        let wanted = [
            ".hidden\thidden",
            ".protected\tprotected",
            ".text.special,\"ax",
            ".p2align\t8",
            ".Lplaced$local",
        ];
        assert!(wanted.iter().all(|it| assembly.contains(it)), "llc {version}\n{assembly}");
    }
    for (version, opt) in support::tools("opt") {
        let text = support::pipe(Command::new(opt).args(["-O2", "-S"]), &module.to_string());
        assert_eq!(
            ["@kept =", "@spared =", "@dropped ="].map(|it| text.contains(it)),
            [true, true, false],
            "{version}"
        );
    }
    if let Some(nm) = debian("nm", "binutils") {
        native::with_programs(&[&module], "", |_, program| {
            assert!(support::pipe(Command::new(&nm).arg(program), "").contains("00 T placed"));
        });
    }
}

#[test]
fn windows_imports_and_exports() {
    let module = built(Target::from_triple("x86_64-pc-windows-msvc"), |module| {
        let imported = module.declare("imported", Type::function(VOID, &[]));
        let exported = module.function("exported", VOID, [], |b, []| _ = b.call(imported, ()));
        module.set_dll_storage(imported, DllStorage::Import);
        module.set_dll_storage(exported, DllStorage::Export);
        module.set_comdat(exported, "exported", Comdat::Largest);
    });
    for (_, assembly) in support::assemble(&module) {
        assert!(
            ["__imp_imported", "/EXPORT:exported", "largest"]
                .iter()
                .all(|it| assembly.contains(it)),
            "{assembly}"
        );
    }
}

#[test]
fn a_gpu_ignores_what_only_a_cpus_linker_reads() {
    let module = built(Target::nvptx64(), |module| {
        let inline = nothing(module, "inline");
        module.set_linkage(inline, Linkage::LinkOnceOdr);
        module.set_comdat(inline, "inline", Comdat::Any);
        module.set_visibility(inline, Visibility::Hidden);
        module.mark_used(
            module.global("common", Global::new(module.i32(0)).linkage(Linkage::Common)),
        );
        module.add_assembly("// A remark.");
        module.kernel("k", [], |b, []| _ = b.call(inline, ()));
    });
    assert!(support::assemble(&module).iter().all(|(_, ptx)| ptx.contains("// A remark.")));
}

#[test]
#[rustfmt::skip]
fn mistakes() {
    let (gpu, windows) = (Target::nvptx64, || Target::from_triple("x86_64-pc-windows-gnu"));
    let declared = |b: &Builder<'_>| b.declare("g", Type::function(VOID, &[]));
    let one = |b: &Builder<'_>| Global::new(b.i32(1));
    refused(x86(), "local to the module, so it cannot be hidden", |b| b.set_visibility(b.global("x", one(b).linkage(Linkage::Private)), Visibility::Hidden));
    refused(x86(), "is no function, global or alias", |b| b.set_dso_local(b.i32(1)));
    refused(x86(), "must be a constant", |b| b.set_unnamed_addr(b.alloca(I32), UnnamedAddr::Local));
    refused(x86(), "needs a definition of its own", |b| b.set_comdat(declared(b), "g", Comdat::Any));
    refused(x86(), "has no comdat of the kind largest", |b| b.set_comdat(b.current_function(), "f", Comdat::Largest));
    refused(x86(), "is of the kind any", |b| [Comdat::Any, Comdat::NoDeduplicate].map(|it| b.set_comdat(b.current_function(), "f", it)));
    refused(x86(), "which this module must define", |b| b.alias("x", declared(b), Linkage::External));
    refused(x86(), "is no address within", |b| b.alias("x", b.zero(PTR), Linkage::External));
    refused(x86(), "another module may replace", |b| b.alias("y", b.alias("x", b.current_function(), Linkage::Weak), Linkage::External));
    refused(x86(), "cannot have common linkage", |b| b.alias("x", b.current_function(), Linkage::Common));
    refused(x86(), "is common, so it must", |b| b.global("x", one(b).linkage(Linkage::Common)));
    refused(x86(), "is extern_weak, but has a value", |b| b.global("x", one(b).linkage(Linkage::ExternWeak)));
    refused(x86(), "needs a body", |b| b.set_linkage(b.declare("g", Type::function(VOID, &[])), Linkage::AvailableExternally));
    refused(x86(), "must be void (), not i32 ()", |b| b.add_constructor(b.declare("g", Type::function(I32, &[])), 1, None));
    refused(x86(), "is no function, global or alias", |b| b.mark_used(b.zero(PTR)));
    refused(x86(), "is no section", |b| b.set_section(b.current_function(), "a b"));
    refused(x86(), "power of two", |b| b.set_alignment(b.current_function(), 3));
    refused(x86(), "has no DLLs", |b| b.set_dll_storage(declared(b), DllStorage::Import));
    refused(windows(), "must be a plain declaration", |b| b.set_dll_storage(b.current_function(), DllStorage::Import));
    refused(gpu(), "nvptx64-nvidia-cuda has no aliases", |b| b.alias("x", b.current_function(), Linkage::External));
    refused(gpu(), "has no thread-local variables", |b| b.global("x", one(b).thread_local(ThreadLocal::LocalExec)));
    refused(gpu(), "has no constructors or destructors", |b| b.add_destructor(b.current_function(), 1, None));
    refused(gpu(), "has no sections", |b| b.set_section(b.current_function(), "x"));
    refused(gpu(), "has no weak declarations", |b| b.set_linkage(declared(b), Linkage::ExternWeak));
}
