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
        name: "A choice among addresses, in a module with shared memory",
        affects: GPU,
        symptom: "`opt` makes a table of shared addresses, which ptxas refuses",
        finds: Anywhere,
        remedy: RewriteModule(forbid_tables),
    },
    Quirk {
        name: "Line tables and debug information",
        affects: GPU,
        symptom: "ptxas refuses the directories that llc 14 writes, and would compile for debugging",
        finds: Anywhere,
        remedy: RewriteModule(|module| {
            let DebugTable { records, units, base_names, .. } = &mut module.data.borrow_mut().debug;
            *base_names = true;
            for file in records.iter_mut().filter(|it| it.kind == "DIFile") {
                *file.field_mut("directory") = Field::Text(String::new());
            }
            for &unit in &*units {
                *records[unit].field_mut("emissionKind") = Field::Word("DebugDirectivesOnly");
            }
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

/// `opt` may inline the choice into any function, and may find one in stores to a stack slot.
fn forbid_tables(module: &Module) {
    let data = &mut *module.data.borrow_mut();
    let may_choose = |inst: Inst<'_>| match inst.op {
        Op::Phi | Op::Select | Op::Call(..) => inst.ty.is_pointer(),
        Op::Store(ty, _) => ty.is_pointer(),
        op => op == Op::Cast(CastOp::PtrToInt),
    };
    if data.globals.iter().any(|it| it.space == AddressSpace::SHARED)
        && data.bodies().any(|body| body.insts.iter().any(may_choose))
    {
        for function in data.functions.iter_mut().filter(|it| it.body().is_some()) {
            function
                .attributes
                .add(Place::Function, Attribute::Custom("no-jump-tables".into(), "true".into()));
        }
    }
}
