//! The names of a snapshot's values and blocks, which an edit elsewhere leaves alone.
//!
//! A name is a stem and a tag, as in `%fadd.k3f`. The tag hashes these:
//!
//! - The instruction's *shape*: its opcode, its type and its constants.
//! - The *root* of each other operand. That is the load, parameter or the like from which the
//!   operand descends through the first operands of arithmetic. An operation that is spliced into a
//!   chain changes no root, and yet the copies of an unrolled body have different ones.
//! - Where several instructions agree in both, as in a polynomial, the shapes of the later operands.
//! - How many earlier instructions agree in all of that.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::fingerprint::{Fingerprint, Ordinals, is_tag};
use super::pointer_casts::{PointerCasts, definition};
use super::printer::{Name, Names};
use crate::ir::analysis::{Dominators, FlowGraph};
use crate::ir::data::*;

pub(super) fn stable_names(data: &ModuleData, body: &Body, casts: &PointerCasts<'_>) -> Names {
    let mut given = body.insts.iter().map(|_| None).collect::<Vec<_>>();
    body.names.iter().for_each(|&(id, name)| given[id.index()] = Some(body.strings.get(name)));
    let graph = FlowGraph::of(body);
    let keys = value_keys(data, body, &graph, &given);
    let mut namer = Namer { keeps_names: is_snapshot(body, &given), ..Namer::default() };
    let block_keys = block_keys(data, body, &graph, &keys);
    let label = |(id, it): (BlockId, &BlockData)| {
        namer.name(body.strings.get(it.name), Some(block_keys[id]).filter(|_| id != BlockId::ENTRY))
    };
    let mut labels = IdVec::from(Vec::from_iter(body.blocks.entries().map(label)));
    let value = |inst: Inst<'_>| {
        let (index, callee) = (inst.id.index(), data.callee(inst));
        let stem =
            callee.map_or(inst.op.mnemonic(), |it| it.intrinsic.as_deref().unwrap_or(&it.symbol));
        let name = match (inst.op, given[index]) {
            _ if inst.ty == VOID => return (Name::Number(0), VOID),
            (Op::Param, name) => namer.name(name.unwrap_or(&format!("arg{index}")), None),
            (Op::Gep(..), None) => namer.name("gep", Some(keys[inst.id])),
            (_, name) => {
                namer.name(name.unwrap_or(stem.trim_start_matches("nvvm.")), Some(keys[inst.id]))
            }
        };
        (Name::Given(name), inst.ty)
    };
    let mut values = IdVec::from(Vec::from_iter(body.insts.iter().map(value)));
    namer.keeps_names = false;
    for &(pointer, ty) in &casts.list {
        let key = match definition(pointer).map(|id| values[id].0) {
            Some(Name::Given(name)) => Fingerprint::of(namer.given.get(name)),
            _ => constant_key(data, pointer),
        };
        values.push((Name::Given(namer.name("cast", Some(key.and(mangled(ty, false))))), ty));
    }
    labels
        .extend(casts.detours.iter().map(|&block| namer.name("returned", Some(block_keys[block]))));
    Names { values, labels, given: namer.given }
}

/// Whether a body was read from a snapshot: all in it has a name of its own, with a tag.
fn is_snapshot(body: &Body, given: &[Option<&str>]) -> bool {
    let values = body
        .insts
        .headers()
        .filter(|it| it.2 != VOID && it.1 != Op::Param)
        .map(|it| given[it.0.index()]);
    let labels = body.blocks.iter().skip(1).map(|it| Some(body.strings.get(it.name)));
    let (mut names, mut seen) = (values.chain(labels), FxHashSet::default());
    names.all(|name| {
        name.is_some_and(|it| it.rsplit_once('.').is_some_and(|it| is_tag(it.1)) && seen.insert(it))
    })
}

#[derive(Default)]
struct Namer {
    keeps_names: bool,
    taken: FxHashSet<String>,
    given: Strings,
}

impl Namer {
    /// Without a key, the stem is the whole name if that is free.
    fn name(&mut self, stem: &str, key: Option<Fingerprint>) -> StringId {
        let mut buffer = String::new();
        let stem = claim_local(stem, &mut Namespace::default(), &mut buffer);
        let tagged =
            key.unwrap_or(Fingerprint::of(stem)).probes().enumerate().map(|(tries, it)| {
                // Only a stem with many thousands of values runs short of tags.
                format!(
                    "{stem}.{}{}",
                    it.tag(),
                    if tries < 4 { String::new() } else { it.and("").tag() }
                )
            });
        let mut names =
            (key.is_none() || self.keeps_names).then(|| stem.to_owned()).into_iter().chain(tagged);
        self.given.add(&names.find(|name| self.taken.insert(name.clone())).unwrap_or_default())
    }
}

fn value_keys(
    data: &ModuleData,
    body: &Body,
    graph: &FlowGraph,
    given: &[Option<&str>],
) -> IdVec<InstId, Fingerprint> {
    let shapes =
        body.insts.iter().map(|inst| shape(data, inst).and(given[inst.id.index()].unwrap_or("")));
    let shapes = IdVec::<InstId, _>::from(Vec::from_iter(shapes));
    let mut first_users = shapes.map(|_| None);
    for inst in body.insts.iter() {
        locals(inst).for_each(|used| _ = first_users[used].get_or_insert(shapes[inst.id]));
    }
    let (mut keys, mut roots, mut ordinals) = (shapes.clone(), shapes.clone(), Ordinals::default());
    let mut kinds = shapes.clone();
    for inst in body.insts.iter() {
        let (id, skipped) = (inst.id, usize::from(inst.op == Op::Select));
        let earlier = || locals(inst).filter(move |&it| it < id);
        let back_edge = (inst.op == Op::Phi).then(|| back_edge(graph, body.block_of(id))).flatten();
        let mut key = earlier().fold(shapes[id], |key, it| key.and(roots[it]));
        if let Some(latch) = back_edge {
            key = locals(body.terminator(latch)).fold(key, |key, test| key.and(shapes[test]));
        }
        // Such as a thread's id, which is the same wherever it is read.
        let is_ambient = matches!(inst.op, Op::Call(..)) && inst.operands.len() == 1;
        keys[id] =
            ordinals.next(first_users[id].filter(|_| is_ambient).map_or(key, |user| key.and(user)));
        kinds[id] = key;
        let is_root = matches!(
            inst.op,
            Op::Load(_) | Op::Gep(..) | Op::Compare(..) | Op::ExtractElement | Op::ExtractValue(_)
        );
        roots[id] = match earlier().nth(skipped).or(earlier().next()) {
            Some(source) if !is_root && back_edge.is_none() => roots[source],
            _ if is_ambient => shapes[id],
            _ => keys[id],
        };
    }
    let (counts, mut ordinals) = (kinds.iter().copied().counts(), Ordinals::default());
    let has_twins = |it: &Inst<'_>| counts[&kinds[it.id]] > 1 && locals(*it).count() > 1;
    for inst in body.insts.iter().filter(has_twins) {
        let others = locals(inst).skip(1).map(|it| shapes[it]);
        keys[inst.id] = ordinals.next(others.fold(kinds[inst.id], Fingerprint::and));
    }
    keys
}

/// A block is known by the branch that decides whether it runs. That branch stays with its
/// condition when the code before it is split into more blocks.
fn block_keys(
    data: &ModuleData,
    body: &Body,
    graph: &FlowGraph,
    values: &IdVec<InstId, Fingerprint>,
) -> IdVec<BlockId, Fingerprint> {
    let (parents, mut ordinals) = (Dominators::new(graph).into_parents(), Ordinals::default());
    let mut cases = body.blocks.map(|_| None);
    for exit in
        body.blocks.ids().map(|block| body.terminator(block)).filter(|it| it.op == Op::Switch)
    {
        for case in exit.operands[2..].chunks(2) {
            case[1]
                .block()
                .into_iter()
                .for_each(|to| _ = cases[to].get_or_insert(constant_key(data, case[0])));
        }
    }
    let key = |(block, it): (BlockId, &BlockData)| {
        let decider =
            parents[block].map(|parent| body.terminator(parent)).and_then(|exit| match exit.op {
                Op::Invoke(_) => Some(exit.id),
                _ => locals(exit).next(),
            });
        let loop_phi =
            back_edge(graph, block).and(body.insts_of(block).next()).filter(|it| it.op == Op::Phi);
        let marks = decider
            .into_iter()
            .chain(loop_phi.map(|it| it.id))
            .map(|it| values[it])
            .chain(cases[block]);
        ordinals.next(marks.fold(Fingerprint::of(body.strings.get(it.name)), Fingerprint::and))
    };
    Vec::from_iter(body.blocks.entries().map(key)).into()
}

/// The last block that branches back to this one.
fn back_edge(graph: &FlowGraph, block: BlockId) -> Option<BlockId> {
    graph.predecessors[block].last().copied().filter(|&from| from >= block)
}

fn locals(inst: Inst<'_>) -> impl Iterator<Item = InstId> {
    inst.operands.iter().filter_map(|it| if let Ref::Local(id) = *it { Some(id) } else { None })
}

fn shape(data: &ModuleData, inst: Inst<'_>) -> Fingerprint {
    let opcode = Fingerprint::of(inst.op.mnemonic()).and(inst.ty);
    let opcode = match inst.op {
        Op::Param => opcode.and(inst.id.index()),
        Op::Compare(predicate, _) => opcode.and(predicate.method()),
        Op::ExtractValue(index) | Op::InsertValue(index) => opcode.and(index),
        Op::Asm(id) => opcode.and(&data.assembly[id].template),
        _ => opcode,
    };
    let constants = inst.operands.iter().enumerate().filter(|it| it.1.is_constant());
    constants.fold(opcode, |shape, (at, &it)| shape.and(at).and(constant_key(data, it)))
}

/// It reads only the top of an aggregate, which can be long and is seldom an operand.
pub(super) fn constant_key(data: &ModuleData, constant: Ref) -> Fingerprint {
    let own = |it: Ref| match data.scalar_bits(it) {
        Some(bits) => Fingerprint::of(bits),
        None => Fingerprint::of(data.base_symbol(it).and_then(|it| data.symbol(it)).unwrap_or("")),
    };
    let parts = data.constant(constant).map_or(&[][..], Constant::parts);
    parts.iter().take(16).fold(own(constant), |key, &part| key.and(own(part)))
}
