//! Merges module flags as a linker does.

use itertools::Itertools;

use super::metadata::Metadata;
use super::module::Module;
use crate::ir::data::*;
use crate::ir::rules::{as_i32, check_module_flag};

// What a flag's first member asks for when two values meet.
const ERROR: u128 = 1;
const WARNING: u128 = 2;
const OVERRIDE: u128 = 4;
const APPEND: u128 = 5;
const APPEND_UNIQUE: u128 = 6;
const MAX: u128 = 7;
const MIN: u128 = 8;

impl Module {
    /// Adds a node to `llvm.module.flags`. If its key is there already, their behaviours decide the
    /// value, as when LLVM links two modules.
    #[track_caller]
    pub fn merge_flag(&self, flag: Metadata) {
        self.attempt("merge_flag", || {
            let (flag, data) = (self.node_id(flag)?, &mut *self.data.borrow_mut());
            let mut new = data.metadata.members(flag).unwrap_or_default().to_vec();
            let key = check_module_flag(data, u32::MAX, &new)?.to_owned();
            let (index, is_first) = data.metadata.flag_keys.insert_full(key.as_str().into());
            let flags = data.metadata.named.entry(MODULE_FLAGS.to_owned()).or_default();
            flags.extend(is_first.then_some(flag));
            let old = flags[index];
            if !is_first {
                let old = data.metadata.members(old).unwrap_or_default().to_vec();
                new = merged(data, old, new)
                    .ok_or_else(|| format!("the flag `{key}` has another value already"))?;
            }
            // LLVM 14 lacks that behaviour, and has the other for the flags that now use it.
            if self.target().llvm() < 15 && as_i32(data, &new[0]) == Some(MIN) {
                new[0] = Member::Constant(Ref::I32(MAX as u32));
            }
            let node = MetadataId::Node(data.metadata.nodes.intern(new));
            data.metadata.named[MODULE_FLAGS][index] = node;
            Ok(())
        });
    }
}

fn merged(data: &mut ModuleData, mut old: Vec<Member>, new: Vec<Member>) -> Option<Vec<Member>> {
    let (behaviours, numbers) = ([&old[0], &new[0]], [&old[2], &new[2]]);
    let ([x, y], [first, second]) =
        [behaviours, numbers].map(|both| both.map(|it| as_i32(data, it))).into();
    match (x?, y?, &old[2], &new[2]) {
        (
            APPEND | APPEND_UNIQUE,
            APPEND | APPEND_UNIQUE,
            &Member::Node(own),
            &Member::Node(more),
        ) => {
            let all = data.metadata.nodes[own].iter().chain(&data.metadata.nodes[more]).cloned();
            let all = if x == Some(APPEND) { all.collect() } else { all.unique().collect() };
            old[2] = Member::Node(data.metadata.nodes.intern(all));
            Some(old)
        }
        _ if old[2] == new[2] => Some(old),
        (OVERRIDE, OVERRIDE, ..) => None,
        (OVERRIDE, ..) => Some(old),
        (_, OVERRIDE, ..) => Some(new),
        (ERROR, ..) | (_, ERROR, ..) => None,
        (MIN, ..) | (_, MIN, ..) => Some(if second? < first? { new } else { old }),
        (MAX, ..) | (_, MAX, ..) => Some(if second? > first? { new } else { old }),
        (WARNING, WARNING, ..) => Some(old),
        _ => None,
    }
}
