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
            let ModuleData { globals, properties, .. } = &mut *module.data.borrow_mut();
            let of_data =
                globals.iter_mut().flat_map(|it| &mut it.section).map(|it| (it, "__DATA,"));
            let of_code =
                properties.values_mut().flat_map(|it| &mut it.section).map(|it| (it, "__TEXT,"));
            for (section, segment) in of_data.chain(of_code).filter(|it| !it.0.contains(',')) {
                section.insert_str(0, segment);
            }
        }),
    },
    Quirk {
        name: "A section or a segment whose name is empty or has over 16 bytes",
        affects: MACH_O,
        symptom: "llc fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_long_sections),
    },
    Quirk {
        name: "A comdat",
        affects: MACH_O,
        symptom: "llc fails",
        finds: Anywhere,
        remedy: RewriteModule(|module| {
            let data = &mut *module.data.borrow_mut();
            data.comdats.clear();
            data.properties.values_mut().for_each(|it| it.comdat = None);
        }),
    },
    Quirk {
        name: "A comdat that is not named after one of its members, or whose namesake is private",
        affects: only("Windows", Target::is_windows),
        symptom: "llc fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_comdat_without_key),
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

fn refuse_long_sections(data: &ModuleData, _: &Target) -> Blamed {
    let of_data = data.globals.iter().filter_map(|it| Some((it.section.as_ref()?, it.caller)));
    let of_code =
        data.properties.values().filter_map(|it| Some((it.section.as_ref()?, it.caller?)));
    let is_wrong =
        |section: &str| section.split(',').take(2).any(|name| !(1..=16).contains(&name.len()));
    of_data.chain(of_code).find(|it| is_wrong(it.0)).map_or(Ok(()), |(section, caller)| {
        blame!(
            caller,
            "`{section}`: a Mach-O section is `SEGMENT,SECTION`: use names of 1 to 16 bytes"
        )
    })
}

fn refuse_comdat_without_key(data: &ModuleData, _: &Target) -> Blamed {
    for (name, caller) in
        data.properties.values().filter_map(|it| Some((it.comdat.as_ref()?, it.caller?)))
    {
        let key = data.names.get(name).filter(|&&it| data.definition(it) != Some(Linkage::Private));
        if key.and_then(|it| data.properties.get(it)?.comdat.as_ref()) != Some(name) {
            return blame!(
                caller,
                "COFF knows the comdat `{name}` by a member: use the name of one that is not private"
            );
        }
    }
    Ok(())
}

fn holds_only_zeros(section: &str) -> bool {
    let goes_on_from = |stem| {
        section.strip_prefix(stem).is_some_and(|it: &str| it.is_empty() || it.starts_with('.'))
    };
    [".bss", ".sbss", ".tbss", "__DATA,__bss", "__DATA,__common"].into_iter().any(goes_on_from)
        || section.split(',').nth(2) == Some("zerofill")
}

pub(super) fn is_zero(data: &ModuleData, value: Ref) -> bool {
    let is_zero_number = |it: &Ref| data.scalar_bits(*it).is_none_or(|bits| bits == 0);
    let is_zero_part = |&part: &Ref| match data.constant(part) {
        Some(Constant::Data(bytes)) => bytes.iter().all(|&byte| byte == 0),
        Some(Constant::Sum(..) | Constant::BlockAddress(..) | Constant::Wide(_)) => false,
        Some(constant) => constant.parts().iter().chain([&part]).all(is_zero_number),
        None => false,
    };
    is_zero_number(&value)
        && constants_within(data, value, &mut Default::default()).iter().all(is_zero_part)
}

/// This is enough for bare llc from 16 on. Earlier ones need the target's flags too.
fn use_hardware_floats(module: &Module) {
    let abi = module.target().adapted_to(&module.data.borrow()).riscv_abi();
    let is_stated = module.data.borrow().metadata.flag_keys.contains("target-abi");
    let Some(abi) = abi.filter(|_| !is_stated) else { return };
    let flag = module.metadata(&[module.i32(1).into(), "target-abi".into(), abi.into()]);
    module.add_named_metadata(MODULE_FLAGS, flag);
    for function in module.data.borrow_mut().functions.iter_mut().filter(|it| it.body().is_some()) {
        let features = match function.attributes.custom("target-features") {
            Some(own) if !own.is_empty() => format!("{RISCV_FEATURES},{own}"),
            _ => RISCV_FEATURES.to_owned(),
        };
        function
            .attributes
            .add(Place::Function, Attribute::Custom("target-features".into(), features));
    }
}
