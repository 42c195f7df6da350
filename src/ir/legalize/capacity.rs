//! Whether a module fits in a GPU. llc accepts any size, so ptxas or the launch would fail first.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::analysis::Users;
use crate::ir::data::*;
use crate::ir::target::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "Over 4,352 bytes of a kernel's parameters",
        affects: GPU,
        symptom: "ptxas fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_large_parameters),
    },
    Quirk {
        name: "Over 64 KiB of constant memory",
        affects: GPU,
        symptom: "ptxas fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_large_constants),
    },
    Quirk {
        name: "Over 48 KiB of static shared memory, or more in all than the GPU or the launch has",
        affects: GPU,
        symptom: "ptxas or the launch fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_large_shared_memory),
    },
];

fn refuse_large_parameters(data: &ModuleData, _: &Target) -> Blamed {
    for kernel in data.functions.iter().filter(|it| it.is_kernel()) {
        let copied = |index| kernel.attributes.find(Place::Param(index), &Attribute::ByVal)?.ty;
        let params = kernel.ty.signature().1.iter().enumerate();
        let params = params.map(|(index, &ty)| copied(index).unwrap_or(ty)).collect_vec();
        let size = data.types.place_fields(&params, false).map_or(u64::MAX, |it| it.1.size);
        let (FunctionData { symbol, caller, .. }, limit) = (kernel, MAX_KERNEL_PARAM_BYTES);
        if size > limit {
            let problem = format!("take {size} bytes, but the limit is {limit}");
            return blame!(caller, "the parameters of `{symbol}` {problem}: use a pointer to them");
        }
    }
    Ok(())
}

fn refuse_large_constants(data: &ModuleData, _: &Target) -> Blamed {
    let mut constant = data.globals.iter().filter(|it| it.space == AddressSpace::CONSTANT);
    let memory = "the module's constant memory";
    constant.try_fold(0, |end, it| end_of(data, it, end, MAX_CONSTANT_BYTES, memory)).map(drop)
}

/// Where a global ends if it follows so many bytes. The first that passes the limit is to blame.
fn end_of(data: &ModuleData, it: &GlobalData, start: u64, limit: u64, what: &str) -> Blamed<u64> {
    let size = data.types.layout(it.ty).map_or(0, |layout| layout.size);
    let (symbol, end) = (&it.symbol, start.next_multiple_of(it.align.bytes()) + size);
    let problem = || format!("`{symbol}` brings {what} to {end} bytes, but the limit is {limit}");
    if end <= limit { Ok(end) } else { Err(Error::new(it.caller, problem())) }
}

/// The searches go from the memory up to the kernels, and so skip all code that has none.
fn refuse_large_shared_memory(data: &ModuleData, target: &Target) -> Blamed {
    let users = Users::new(data);
    let kernels_reaching = |used, seen: &mut _| {
        users.reaching(used, seen).into_iter().filter_map(|user| match user {
            Ref::Function(id) if data.functions[id].is_kernel() => Some(id),
            _ => None,
        })
    };
    let mut needs = data.functions.map(|_| (0, 0));
    for (id, it) in data.globals.entries().filter(|(_, it)| it.space == AddressSpace::SHARED) {
        for kernel in kernels_reaching(Ref::Global(id), &mut FxHashSet::default()) {
            let memory = format!("the static shared memory of `{}`", data.functions[kernel].symbol);
            needs[kernel].0 = end_of(data, it, needs[kernel].0, MAX_STATIC_SHARED_BYTES, &memory)?;
        }
    }
    // With the largest dynamic need first, no later search has to go where one has been.
    let dynamic =
        data.functions.entries().filter_map(|(id, it)| Some((id, it.dynamic_shared_bytes?)));
    let mut seen = FxHashSet::default();
    for (id, bytes) in dynamic.sorted_by_key(|&(_, bytes)| Reverse(bytes)) {
        kernels_reaching(Ref::Function(id), &mut seen).for_each(|kernel| needs[kernel].1 = bytes);
    }
    let limit = max_shared_bytes(target);
    for (kernel, &(fixed, dynamic)) in data.functions.iter().zip(needs.iter()) {
        let problem = match kernel.dynamic_shared_bytes {
            Some(given) if kernel.bounds.grid.is_some() && given < dynamic => {
                format!(
                    "uses {dynamic} bytes of dynamic shared memory, but its launch gives {given}"
                )
            }
            _ if fixed + u64::from(dynamic) > limit.into() => format!(
                "needs {fixed} bytes of static and {dynamic} of dynamic shared memory, but the \
                 target has {limit} in all"
            ),
            _ => continue,
        };
        return blame!(kernel.caller, "`{}` {problem}", kernel.symbol);
    }
    Ok(())
}
