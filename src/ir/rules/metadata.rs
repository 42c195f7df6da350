//! The form of the nodes in the named lists that LLVM reads.

use crate::ir::data::*;
use crate::ir::target::Target;

/// The module flags on which llc fails unless their value is an integer, or a node.
const INTEGER_FLAGS: &str = "wchar_size,PIC Level,PIE Level,Code Model,Dwarf Version,DWARF64,CodeView,\
    SemanticInterposition,SmallDataLimit,branch-target-enforcement,sign-return-address,\
    Objective-C Image Info Version";
const NODE_FLAGS: &str = "Linker Options,CG Profile";

pub(crate) fn check_listed(
    data: &ModuleData,
    target: &Target,
    list: &str,
    id: MetadataId,
) -> Checked {
    let node = match id {
        MetadataId::Node(node) => &data.metadata.nodes[node][..],
        MetadataId::Record(record) => {
            let Record { kind, size_in_place, .. } = data.debug.records[record];
            let is_free = !list.starts_with("llvm.") && !list.starts_with("nvvm.");
            let fits = is_free || list == UNITS && [UNDEFINED, "DICompileUnit"].contains(&kind);
            return require!(fits && size_in_place == 0, "{list} cannot hold this node");
        }
    };
    let is_string = |member: &Member| matches!(member, Member::String(_));
    let (fits, form) = match list {
        "llvm.ident" | "llvm.commandline" | "llvm.dependent-libraries" => {
            (node.len() == 1 && is_string(&node[0]), "one string")
        }
        "llvm.linker.options" if target.is_elf() => {
            (node.len() == 2 && node.iter().all(is_string), "two strings on this target")
        }
        "llvm.linker.options" => (node.iter().all(is_string), "strings"),
        MODULE_FLAGS => {
            let key = check_module_flag(data, target.llvm(), node)?;
            return require!(
                !data.metadata.flag_keys.contains(key),
                "the flag `{key}` is set already"
            );
        }
        "nvvm.annotations" => {
            let is_pair = |it: &[Member]| is_string(&it[0]) && as_i32(data, &it[1]).is_some();
            let fits = matches!(node, [Member::Constant(subject), rest @ ..]
                if data.symbol(*subject).is_some() && rest.len() % 2 == 0 && rest.chunks(2).all(is_pair));
            (fits, "a function or a global, then pairs of a string and an i32")
        }
        _ => (
            !list.starts_with("llvm.dbg."),
            "debug information: use set_line_tables or the debug module",
        ),
    };
    require!(fits, "a node of {list} holds {form}")
}

/// Gives the flag's key.
pub(crate) fn check_module_flag<'a>(
    data: &ModuleData,
    llvm: u32,
    members: &'a [Member],
) -> Checked<&'a str> {
    let [behaviour, Member::String(key), value] = members else {
        bail!("a module flag holds an i32, a string and a value");
    };
    let fits = match as_i32(data, behaviour) {
        Some(1 | 2 | 4) => true,
        Some(5 | 6) => matches!(value, Member::Node(_) | Member::Itself(_)),
        Some(7) => as_i32(data, value).is_some(),
        Some(8) => as_i32(data, value).is_some_and(|it| it < 1 << 31) && llvm >= 15,
        _ => false,
    };
    ensure!(fits, "a flag's behaviour is 1, 2 or 4, or 5 or 6 with a node, or 7 with an i32");
    let is_among = |keys: &str| keys.split(',').any(|it| it == &**key);
    let is_integer = matches!(*value, Member::Constant(it) if data.constant_type(it).is_int());
    ensure!(is_integer || !is_among(INTEGER_FLAGS), "the flag `{key}` holds an integer");
    ensure!(
        matches!(value, Member::Node(_)) || !is_among(NODE_FLAGS),
        "the flag `{key}` holds a node"
    );
    ensure!(&**key != "Debug Info Version", "set_line_tables sets the flag `{key}`");
    Ok(key)
}

pub(crate) fn as_i32(data: &ModuleData, member: &Member) -> Option<u128> {
    let &Member::Constant(number) = member else { return None };
    data.scalar_bits(number).filter(|_| data.constant_type(number) == I32)
}
