//! The report of what an llc would get wrong without the rewrites.

use std::fmt;

use super::quirk::Quirk;
use crate::ir::data::*;

/// Something that an llc of the target would or could get wrong, and that
/// [`finish`](crate::Module::finish) therefore rewrites.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Hazard {
    /// The line of the instruction, the function or the global.
    pub origin: FileLine,
    /// What stands there.
    pub construct: &'static str,
    /// The machines and the versions of LLVM that need the rewrite.
    pub targets: String,
    /// What would happen without it.
    pub symptom: &'static str,
}

impl Hazard {
    pub(super) fn new(quirk: &Quirk, caller: Caller) -> Hazard {
        let Quirk { name: construct, symptom, affects, .. } = *quirk;
        Hazard { origin: caller.file_line(), construct, targets: affects.to_string(), symptom }
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}: {} (targets: {})",
            self.origin, self.construct, self.symptom, self.targets
        )
    }
}

/// What a rewrite outside the bodies can change about each function and global.
pub(super) struct Outline(Vec<(Caller, String)>);

impl Outline {
    pub fn of(data: &ModuleData) -> Outline {
        let function = |it: &FunctionData| {
            let size = it.body().map(|it| it.insts.len());
            (
                it.caller,
                format!(
                    "{:?}",
                    (&it.symbol, it.ty, it.linkage, it.convention, &it.attributes, size)
                ),
            )
        };
        let global = |it: &GlobalData| {
            (it.caller, format!("{:?}", (&it.symbol, it.ty, it.initializer, &it.section)))
        };
        Outline(
            data.globals.iter().map(global).chain(data.functions.iter().map(function)).collect(),
        )
    }

    /// The lines of those that have changed since.
    pub fn changes(&self, data: &ModuleData) -> impl Iterator<Item = Caller> {
        let now: IndexSet<_> = Outline::of(data).0.into_iter().collect();
        self.0.iter().filter(move |it| !now.contains(*it)).map(|it| it.0)
    }
}
