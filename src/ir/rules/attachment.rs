//! The form of the metadata that LLVM checks on instructions.

use std::iter::successors;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::types::check_is;
use crate::ir::data::*;

/// The nodes that have passed as a list of alias scopes, or as a tag of type-based alias analysis.
#[derive(Default)]
pub(crate) struct CheckedNodes(FxHashSet<(bool, MetadataId)>);

/// How many types a tag of type-based alias analysis may lead through.
const MAX_TYPE_PATH: usize = 1024;

pub(crate) fn check_attachment(
    data: &ModuleData,
    inst: Inst<'_>,
    kind: &str,
    node: MetadataId,
    checked: &mut CheckedNodes,
) -> Checked {
    let Inst { mut op, ty, .. } = inst;
    let (is_load, is_call) =
        (matches!(op, Op::Load(_)), op.call().is_some() || matches!(op, Op::Asm(_)));
    let suits = match kind {
        "range" => (is_load || is_call) && Class::Int.admits(ty),
        "nonnull" | "align" => is_load && ty.is_pointer(),
        "dereferenceable" | "dereferenceable_or_null" => {
            (is_load || op == Op::Cast(CastOp::IntToPtr)) && ty.is_pointer()
        }
        "invariant.group" => is_load || matches!(op, Op::Store(..)),
        "fpmath" => Class::Float.admits(ty),
        "tbaa" => op.memory_use().is_some() || op == Op::VaArg || is_call && !op.is_terminator(),
        "alias.scope" | "noalias" | "prof" | "annotation" => true,
        "llvm.access.group" => {
            return require!(is_access_list(data, node), "`{kind}` holds distinct, empty nodes");
        }
        "llvm.loop" => return Ok(()),
        _ => return require!(!holds_a_location(data, node), "only `llvm.loop` holds a DILocation"),
    };
    ensure!(suits, "`{kind}` cannot describe a {} of {ty}", op.mnemonic());
    let key = (kind == "tbaa", node);
    let members =
        data.metadata.members(node).ok_or_else(|| format!("`{kind}` needs a plain node"))?;
    let (fits, form) = match (kind, members) {
        ("range", _) => {
            (is_range(data, ty.scalar(), members), "pairs of bounds, in order and apart")
        }
        ("nonnull", _) => (members.is_empty(), "nothing"),
        ("align", [bytes]) => (
            number_of(data, bytes, I64).is_some_and(|it| it.is_power_of_two() && it <= 1 << 32),
            "a power of two",
        ),
        ("dereferenceable" | "dereferenceable_or_null", [bytes])
            if number_of(data, bytes, I64).is_some() =>
        {
            return Ok(());
        }
        ("align" | "dereferenceable" | "dereferenceable_or_null", _) => (false, "one i64"),
        ("fpmath", _) => {
            let bits = members.iter().exactly_one().ok().and_then(|it| number_of(data, it, F32));
            (bits.is_some_and(|it| (1..0x7f80_0000).contains(&it)), "a positive float")
        }
        ("prof", _) => {
            (is_profile(data, inst, members), "a name and numbers, with a weight for each way")
        }
        ("annotation", _) => (
            !members.is_empty()
                && members.iter().all(|it| matches!(it, Member::String(_) | Member::Node(_))),
            "strings",
        ),
        ("tbaa" | "alias.scope" | "noalias", _) if checked.0.contains(&key) => return Ok(()),
        ("tbaa", _) => (
            is_access_tag(data, members).is_some() && checked.0.insert(key),
            "a type, the scalar type at an offset in it, and that offset",
        ),
        ("alias.scope" | "noalias", _) => (
            is_scope_list(data, members) && checked.0.insert(key),
            "scopes, each with a name and a domain",
        ),
        _ => return Ok(()),
    };
    require!(fits, "a node of `{kind}` holds {form}")
}

fn holds_a_location(data: &ModuleData, node: MetadataId) -> bool {
    let is_location = |id: RecordId| data.debug.records[id].kind == "DILocation";
    match node {
        MetadataId::Record(id) => data.debug.records[id]
            .fields
            .iter()
            .any(|it| matches!(it.1, Field::Record(it) if is_location(it))),
        MetadataId::Node(id) => data.metadata.nodes[id]
            .iter()
            .any(|it| matches!(*it, Member::Record(it) if is_location(it))),
    }
}

/// The bits and the type of a member that is an integer or a float.
fn number(data: &ModuleData, member: &Member) -> Option<(u128, Type)> {
    let &Member::Constant(constant) = member else { return None };
    Some((data.scalar_bits(constant)?, data.constant_type(constant)))
}

fn number_of(data: &ModuleData, member: &Member, ty: Type) -> Option<u128> {
    number(data, member).filter(|it| check_is(it.1, ty).is_ok()).map(|it| it.0)
}

fn integer(data: &ModuleData, member: &Member) -> Option<(u128, Type)> {
    number(data, member).filter(|it| it.1.is_int())
}

fn inner<'a>(data: &'a ModuleData, member: &Member) -> Option<&'a [Member]> {
    if let &Member::Node(node) = member { Some(&data.metadata.nodes[node]) } else { None }
}

/// A range may wrap around.
fn is_range(data: &ModuleData, ty: Type, members: &[Member]) -> bool {
    let bounds: Option<Vec<_>> = members.iter().map(|it| number_of(data, it, ty)).collect();
    let (Some(bounds), Some(width)) = (bounds, ty.bits()) else { return false };
    let (ranges, []) = bounds.as_chunks::<2>() else { return false };
    let touches = |[start, end]: [u128; 2], it: u128| {
        it.wrapping_sub(start) & mask(width) <= end.wrapping_sub(start) & mask(width)
    };
    let are_apart = |x: [u128; 2], y: [u128; 2]| !touches(x, y[0]) && !touches(y, x[0]);
    let is_in_order = |(x, y): (&[u128; 2], &[u128; 2])| {
        signed(x[0], width) < signed(y[0], width) && are_apart(*x, *y)
    };
    !ranges.is_empty()
        && ranges.iter().all(|[start, end]| start != end)
        && ranges.iter().tuple_windows().all(is_in_order)
        && (ranges.len() < 3 || are_apart(ranges[0], ranges[ranges.len() - 1]))
}

fn is_profile(data: &ModuleData, inst: Inst<'_>, members: &[Member]) -> bool {
    let [Member::String(name), rest @ ..] = members else { return false };
    let weights = match rest {
        [Member::String(origin), weights @ ..] if &**origin == "expected" => weights,
        _ => rest,
    };
    let ways = match inst.op {
        Op::CondBr | Op::Switch | Op::IndirectBr | Op::Br => {
            let count = inst.operands.iter().filter(|it| it.block().is_some()).count();
            count..=count
        }
        Op::Select => 2..=2,
        Op::Invoke(_) => 1..=2,
        Op::Call(..) | Op::Asm(_) => 1..=1,
        _ => return false,
    };
    let are_numbers = weights.iter().all(|it| integer(data, it).is_some());
    match &**name {
        "branch_weights" => are_numbers && ways.contains(&weights.len()),
        "VP" => {
            are_numbers && weights.len() >= 4 && weights.len() % 2 == 0 && inst.op.call().is_some()
        }
        _ => &**name == "unknown" && matches!(rest, [Member::String(_)]),
    }
}

pub(super) fn is_one_scope(data: &ModuleData, argument: Ref) -> bool {
    let Some(Constant::Metadata(list)) = data.constant(argument) else { return false };
    inner(data, list).is_some_and(|it| it.len() == 1 && is_scope_list(data, it))
}

fn is_scope_list(data: &ModuleData, members: &[Member]) -> bool {
    let is_name = |it: &Member| matches!(it, Member::String(_) | Member::Itself(_));
    let is_description = |rest: &[Member]| matches!(rest, [] | [Member::String(_)]);
    let is_domain =
        |it: &[Member]| matches!(it, [name, rest @ ..] if is_name(name) && is_description(rest));
    members.iter().all(|scope| {
        matches!(inner(data, scope), Some([name, domain, rest @ ..])
            if is_name(name) && inner(data, domain).is_some_and(is_domain) && is_description(rest))
    })
}

fn is_access_list(data: &ModuleData, node: MetadataId) -> bool {
    let is_group = |id: RecordId| {
        let Record { kind, is_distinct, fields, .. } = &data.debug.records[id];
        *kind == TUPLE && *is_distinct && fields.is_empty()
    };
    match node {
        MetadataId::Record(id) => is_group(id),
        MetadataId::Node(id) => data.metadata.nodes[id]
            .iter()
            .all(|it| matches!(*it, Member::Record(it) if is_group(it))),
    }
}

/// A tag of type-based alias analysis. Stepping from its base type into the field at its offset, again
/// and again, must lead to its access type.
fn is_access_tag(data: &ModuleData, members: &[Member]) -> Option<()> {
    // In the oldest form, the tag is the scalar type itself.
    let [base @ Member::Node(_), access, offset, rest @ ..] = members else {
        return is_scalar_type(data, members).then_some(());
    };
    let is_flag = |it: &Member| integer(data, it).is_some_and(|it| it.0 <= 1);
    let is_well_formed =
        rest.len() <= 1 && rest.iter().all(is_flag) && is_scalar_type(data, inner(data, access)?);
    let (mut here, (mut offset, offset_type), mut has_met_access) =
        (base, integer(data, offset)?, false);
    for _ in 0..MAX_TYPE_PATH {
        let node = inner(data, here)?;
        if is_root(node) {
            return (is_well_formed && has_met_access).then_some(());
        }
        has_met_access |= here == access;
        let is_scalar = is_scalar_type(data, node);
        (offset == 0 || !is_scalar).then_some(())?;
        if let [_, parent] = node {
            here = is_scalar.then_some(parent)?;
            continue;
        }
        let [Member::String(_), fields @ ..] = node else { return None };
        let (fields, []) = fields.as_chunks::<2>() else { return None };
        let starts = fields
            .iter()
            .map(|[ty, start]| inner(data, ty).and(number_of(data, start, offset_type)));
        let starts = starts.collect::<Option<Vec<_>>>().filter(|it| it.is_sorted())?;
        let field = starts.iter().rposition(|&start| start <= offset)?;
        (here, offset) = (&fields[field][0], offset - starts[field]);
    }
    None
}

fn is_root(node: &[Member]) -> bool {
    node.len() < 2
}

fn is_scalar_type(data: &ModuleData, node: &[Member]) -> bool {
    let parent = |node: &&[Member]| match node {
        [Member::String(_), parent] => inner(data, parent),
        [Member::String(_), parent, offset] if integer(data, offset)?.0 == 0 => inner(data, parent),
        _ => None,
    };
    successors(parent(&node), parent).take(MAX_TYPE_PATH).any(is_root)
}
