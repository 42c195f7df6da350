//! What a CPU's object files need, and what they cannot hold.

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::analysis::constants_within;
use crate::ir::build::Module;
use crate::ir::data::*;
use crate::ir::target::{RISCV_FEATURES, Target};

const MACH_O: Affects = only("Mach-O", Target::is_apple);

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A section with no segment",
        affects: MACH_O,
        symptom: "llc fails",
        finds: Anywhere,
        remedy: RewriteModule(|module| {
            let globals = &mut module.data.borrow_mut().globals;
            let sections = globals.iter_mut().flat_map(|it| &mut it.section);
            sections.filter(|it| !it.contains(',')).for_each(|it| it.insert_str(0, "__DATA,"));
        }),
    },
    Quirk {
        name: "A section or a segment whose name is empty or has over 16 bytes",
        affects: MACH_O,
        symptom: "llc fails",
        finds: Variable(|_, it| {
            let mut names = it.section.iter().flat_map(|section| section.split(',').take(2));
            names.any(|name| !(1..=16).contains(&name.len()))
        }),
        remedy: Refuse("a Mach-O section is `SEGMENT,SECTION`: use names of 1 to 16 bytes"),
    },
    Quirk {
        name: "A value other than zero in a section of zeros, such as `.bss`",
        affects: only("CPU but WebAssembly", |it| !it.is_gpu() && !it.arch().starts_with("wasm")),
        symptom: "llc fails",
        finds: Variable(|data, it| {
            it.section.as_deref().is_some_and(holds_only_zeros)
                && it.initializer.is_some_and(|value| !is_zero(data, value))
        }),
        remedy: Refuse("its section holds only zeros: use another, such as .data"),
    },
    Quirk {
        name: "Any function",
        affects: only("RISC-V with an operating system", |it| it.riscv_abi().is_some()),
        symptom: "llc passes floats as integers, unlike the system's C",
        finds: Anywhere,
        remedy: RewriteModule(use_hardware_floats),
    },
];

fn holds_only_zeros(section: &str) -> bool {
    let goes_on_from = |stem| {
        section.strip_prefix(stem).is_some_and(|it: &str| it.is_empty() || it.starts_with('.'))
    };
    [".bss", ".sbss", ".tbss", "__DATA,__bss", "__DATA,__common"].into_iter().any(goes_on_from)
        || section.split(',').nth(2) == Some("zerofill")
}

fn is_zero(data: &ModuleData, value: Ref) -> bool {
    let is_zero_number = |it: &Ref| data.scalar_bits(*it).is_none_or(|bits| bits == 0);
    let is_zero_part = |&part: &Ref| match data.constant(part) {
        Some(Constant::Data(bytes)) => bytes.iter().all(|&byte| byte == 0),
        Some(constant) => constant.parts().iter().chain([&part]).all(is_zero_number),
        None => false,
    };
    is_zero_number(&value)
        && constants_within(data, value, &mut Default::default()).iter().all(is_zero_part)
}

/// This is enough for bare llc from 16 on. Earlier ones need the target's flags too.
fn use_hardware_floats(module: &Module) {
    let abi = module.target().adapted_to(&module.data.borrow()).riscv_abi();
    let Some(abi) = abi else { return };
    let flag = module.metadata(&[module.i32(1).into(), "target-abi".into(), abi.into()]);
    module.add_named_metadata(MODULE_FLAGS, flag);
    for function in module.data.borrow_mut().functions.iter_mut().filter(|it| it.body().is_some()) {
        let mut own = function.attributes.at(Place::Function).iter().rev().map(|it| &it.attribute);
        let features = match own.find(|it| it.key() == "target-features") {
            Some(Attribute::Custom(_, own)) if !own.is_empty() => format!("{RISCV_FEATURES},{own}"),
            _ => RISCV_FEATURES.to_owned(),
        };
        function
            .attributes
            .add(Place::Function, Attribute::Custom("target-features".into(), features));
    }
}
