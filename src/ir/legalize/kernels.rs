//! What a GPU module must say for every llc, `opt` and ptxas to treat its kernels rightly.

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::analysis::check_taken_addresses;
use crate::ir::build::Module;
use crate::ir::data::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A kernel and its launch bounds",
        affects: GPU,
        symptom: "llc ignores them as attributes before LLVM 22",
        finds: Anywhere,
        remedy: RewriteModule(annotate_kernels),
    },
    Quirk {
        name: "A function that is no kernel",
        affects: GPU,
        symptom: "`opt` could copy a call of it, and so a barrier, into branches",
        finds: Anywhere,
        remedy: RewriteModule(make_functions_convergent),
    },
    Quirk {
        name: "An indirect call, or assembly with side effects",
        affects: GPU,
        symptom: "`opt` could copy it, and so a barrier, into branches",
        finds: Among(Group::Calls, |it| match it.inst.op {
            Op::Asm(id) => it.data.assembly[id].side_effects,
            _ => it.data.callee(it.inst).is_none(),
        }),
        remedy: Rewrite(|b, it| b.amend_call(it, |attributes| attributes.set(CONVERGENT))),
    },
    Quirk {
        name: "Line tables",
        affects: GPU,
        symptom: "ptxas refuses the directories that llc 14 writes, and would compile for debugging",
        finds: Anywhere,
        remedy: RewriteModule(|module| {
            let tables = &mut module.data.borrow_mut().line_tables;
            *tables = tables.map(|_| LineTables { directives_only: true, base_names: true });
        }),
    },
    Quirk {
        name: "A kernel's address",
        affects: GPU.before_sm(70),
        symptom: "ptxas fails",
        finds: Anywhere,
        remedy: RefuseModule(|data, _| {
            let why = "the address of kernel `{symbol}` needs a target with_sm(70)";
            check_taken_addresses(data, FunctionData::is_kernel, why)
        }),
    },
];

fn annotate_kernels(module: &Module) {
    let functions = module.data.borrow().functions.ids();
    for id in functions.filter(|&id| module.data.borrow().functions[id].is_kernel()) {
        let bounds = module.data.borrow().functions[id].bounds;
        let [x, y, z] = [0, 1, 2].map(|axis| bounds.block.map(|sizes| sizes[axis]));
        // PTX bounds only the product of the three sizes, so `maxntidx` stands for all of them.
        let keys = ["kernel", "reqntidx", "reqntidy", "reqntidz", "maxntidx", "minctasm"];
        let numbers = [Some(1), x, y, z, bounds.max_threads, bounds.min_blocks];
        for (key, number) in keys.into_iter().zip(numbers).filter_map(|it| Some((it.0, it.1?))) {
            let (kernel, number) = (module.function_handle(id), module.constant(I32, number));
            let node = module.metadata(&[kernel.into(), key.into(), number.into()]);
            module.add_named_metadata("nvvm.annotations", node);
        }
    }
    let version = module.metadata(&[module.i32(2).into(), module.i32(0).into()]);
    module.add_named_metadata("nvvmir.version", version);
}

const CONVERGENT: PlacedAttribute =
    PlacedAttribute { place: Place::Function, attribute: Attribute::Convergent, ty: None };

fn make_functions_convergent(module: &Module) {
    let functions = &mut module.data.borrow_mut().functions;
    for function in functions.iter_mut().filter(|it| it.intrinsic.is_none() && !it.is_kernel()) {
        function.attributes.set(CONVERGENT);
    }
}
