//! llc moves the terms of a narrow index out of its extension, and computes one address from another.
//! Either is right only if no step of the index wraps, which it does not always check.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::data::{BinaryOp::*, CastOp::*, *};

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`trunc` of a sum or a product, in an index",
        affects: GPU,
        symptom: "llc moves a constant out of it, though the `trunc` may wrap",
        finds: Cast(&[Trunc], is_doubtful),
        remedy: HideResult,
    },
    Quirk {
        name: "A step that may wrap, in an index of under 64 bits that is `inbounds` or has a sibling",
        affects: GPU,
        symptom: "llc moves a constant out of it, and llc 22 adds the wrapped difference to the sibling's address",
        finds: Binary(&[Add, Sub, Mul, Shl, Or, Xor], is_doubtful),
        remedy: HideResult,
    },
];

/// How far back an address or a number is followed, which keeps long chains cheap.
const MAX_DEPTH: usize = 6;

/// What lies between a step and the `getelementptr` whose index it is part of.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Context {
    sign_extended: bool,
    zero_extended: bool,
    inbounds: bool,
    /// Whether the address is cut to 32 bits when it is used, so that a 32-bit step may wrap freely.
    is_short: bool,
    /// Whether the function has another index from the same pointer, and not at a safe distance.
    has_sibling: bool,
}

fn is_doubtful(it: &Site<'_>) -> bool {
    it.inst.ty.lanes().is_none()
        && width(it.inst.ty) < 64
        && it.body_facts.doubtful_steps.get_or_init(|| doubtful_steps(it)).contains(&it.inst.id)
}

/// A computed index of a `getelementptr`.
struct Index<'a> {
    value: Site<'a>,
    core: Site<'a>,
    family: Family,
    context: Context,
}

/// Siblings have the same [`origin`], and the same place among their instructions' operands.
type Family = ((Option<Ref>, usize), usize);

fn indices<'a>(any: &Site<'a>) -> Vec<Index<'a>> {
    let mut indices = Vec::new();
    for (id, op, ty) in any.body.insts.headers() {
        let Op::Gep(_, inbounds) = op else { continue };
        let gep = Site { inst: any.body.insts.get(id), ..*any };
        indices.extend(variable_indices(&gep).map(|(at, value)| {
            let (sign_extended, is_short) = (width(value.inst.ty) < 64, has_own_addresses(ty));
            let context = Context { sign_extended, inbounds, is_short, ..Context::default() };
            Index { value, core: core(value), family: (origin(&gep), at), context }
        }));
    }
    indices
}

fn doubtful_steps(any: &Site<'_>) -> FxHashSet<InstId> {
    let (mut doubtful, mut pending) = (FxHashSet::default(), Vec::new());
    for family in indices(any).into_iter().into_group_map_by(|it| it.family).into_values() {
        let has_sibling = !family.iter().map(|it| it.core.inst.id).all_equal();
        pending.extend(family.iter().map(|it| (it.value, Context { has_sibling, ..it.context })));
        doubtful.extend(differing_multiples(&family));
    }
    let mut seen = FxHashSet::default();
    while let Some((step, context)) = pending.pop() {
        if !seen.insert((step.inst.id, context)) {
            continue;
        }
        if misleads(&step, context) {
            doubtful.insert(step.inst.id);
        } else if let Some(inner) = context_of_operands(&step, context) {
            let operands = (0..step.inst.operands.len()).filter_map(|at| step.definition(at));
            pending.extend(operands.map(|it| (it, inner)));
        }
    }
    doubtful
}

/// llc derives one multiple of a number from another, even from one that overflows and is never used.
fn differing_multiples(family: &[Index<'_>]) -> Vec<InstId> {
    let long = family.iter().filter(|it| !it.context.is_short);
    let multiples = long.filter_map(|it| Some((variable_factor(&it.core)?, it.core.inst)));
    let differ = |all: &Vec<Inst<'_>>| !all.iter().map(|it| (it.op, it.operands)).all_equal();
    multiples.into_group_map().into_values().filter(differ).flatten().map(|it| it.id).collect()
}

fn variable_indices<'a>(gep: &Site<'a>) -> impl Iterator<Item = (usize, Site<'a>)> {
    (1..gep.inst.operands.len()).filter_map(|at| Some((at, gep.definition(at)?)))
}

/// What is equal for two bases that llc may find to be equal: the pointer that they start from, unless
/// that is itself computed, and the number of variable steps since.
fn origin(gep: &Site<'_>) -> (Option<Ref>, usize) {
    let derives =
        |it: &Site<'_>| matches!(it.inst.op, Op::Gep(..) | Op::Cast(BitCast | AddrSpaceCast));
    let chain = std::iter::successors(Some(*gep), |it| it.definition(0).filter(derives));
    let chain = chain.take(MAX_DEPTH);
    let first = chain.clone().last().unwrap_or(*gep);
    let is_computed = |it: Site<'_>| !it.inst.operands.is_empty() && it.inst.op != Op::Phi;
    let root =
        Some(first.inst.operands[0]).filter(|_| !first.definition(0).is_some_and(is_computed));
    let root = root.map(|it| gep.data.base_symbol(it).unwrap_or(it));
    (root, chain.filter(|it| variable_indices(it).next().is_some()).count())
}

/// An index without its extension and the small constants that are added with no wrapping.
fn core(index: Site<'_>) -> Site<'_> {
    let chain = std::iter::successors(Some(index), |it| match it.inst.op {
        Op::Cast(SExt) => it.definition(0),
        Op::Binary(Add | Sub | Or, _) if !may_wrap(it) => {
            match [0, 1].map(|at| it.definition(at)) {
                [Some(x), None] => Some(x),
                [None, Some(y)] if !matches!(it.inst.op, Op::Binary(Sub, _)) => Some(y),
                _ => None,
            }
        }
        _ => None,
    });
    chain.take(MAX_DEPTH).last().unwrap_or(index)
}

/// Of a product with a constant that may not fit its type, the other operand.
fn variable_factor(it: &Site<'_>) -> Option<Ref> {
    let (Op::Binary(Mul | Shl, _), &[x, y]) = (it.inst.op, it.inst.operands) else { return None };
    let factor = if x.is_constant() { y } else { x };
    (x.is_constant() != y.is_constant() && !fits(it, width(it.inst.ty))).then_some(factor)
}

/// `None` where llc looks no further.
fn context_of_operands(step: &Site<'_>, outer: Context) -> Option<Context> {
    match step.inst.op {
        Op::Cast(SExt) => Some(Context { sign_extended: true, ..outer }),
        Op::Cast(ZExt) => {
            Some(Context { zero_extended: true, is_short: outer.is_short, ..Context::default() })
        }
        Op::Cast(Trunc) | Op::Binary(Add | Sub | Or, _) => Some(outer),
        Op::Binary(Mul | Shl | Xor, _) if outer.has_sibling => Some(outer),
        _ => None,
    }
}

fn misleads(step: &Site<'_>, context: Context) -> bool {
    let Context { sign_extended, zero_extended, inbounds, is_short, has_sibling } = context;
    let (bits, has_constant) =
        (width(step.inst.ty), step.inst.operands.iter().any(|it| it.is_constant()));
    if !(sign_extended || zero_extended) || bits >= if is_short { 32 } else { 64 } {
        return false;
    }
    let is_least = || (0..2).any(|at| step.has_lane(at, |it| it == 1 << (bits - 1)));
    match step.inst.op {
        Op::Cast(Trunc) => step
            .definition(0)
            .is_some_and(|it| context_of_operands(&it, context).is_some() && !fits(&it, bits)),
        Op::Binary(Sub, flags) if zero_extended => flags.contains(Flags::NUW),
        Op::Binary(Add | Sub | Or | Xor, _) if sign_extended && is_least() => true,
        Op::Binary(Add, flags) if inbounds && has_constant && !flags.contains(Flags::NSW) => {
            may_wrap(step)
        }
        Op::Binary(Add | Sub | Mul | Shl, _) => has_sibling && may_wrap(step),
        _ => false,
    }
}

/// Whether a step may wrap before an address would, or adds so much that the distance to a sibling may.
fn may_wrap(step: &Site<'_>) -> bool {
    let bits = width(step.inst.ty);
    let is_exact = step.inst.op.flags().contains(Flags::NSW) && bits >= 32;
    let stays_near = is_exact && constant_term(step, MAX_DEPTH) >> (bits - 2) == 0;
    bits < 64 && !stays_near && !fits(step, bits)
}

/// A bound on the constant that is left when a number is multiplied out.
fn constant_term(it: &Site<'_>, depth: usize) -> u128 {
    let of = |at| match (it.definition(at), it.data.scalar_bits(it.inst.operands[at])) {
        (Some(operand), _) if depth > 0 => constant_term(&operand, depth - 1),
        (_, number) => number.map_or(0, |number| signed(number, width(it.inst.ty)).unsigned_abs()),
    };
    match it.inst.op {
        Op::Binary(Add | Sub | Or, _) => of(0).saturating_add(of(1)),
        Op::Binary(Mul, _) => of(0).saturating_mul(of(1)),
        Op::Binary(Shl, _) => of(0).saturating_mul(1 << of(1).min(64)),
        _ => 0,
    }
}

/// Whether a number, and the difference of two such, is exact in so many bits.
fn fits(it: &Site<'_>, bits: u32) -> bool {
    magnitude(it, MAX_DEPTH) + 2 <= bits
}

/// The bits that suffice for the magnitude of a number.
fn magnitude(it: &Site<'_>, depth: usize) -> u32 {
    const THREAD_IDS: &str =
        "nvvm.read.ptx.sreg.tid nvvm.read.ptx.sreg.ntid nvvm.read.ptx.sreg.laneid";
    let (all, constant) =
        (width(it.inst.ty), |at: usize| it.data.scalar_bits(it.inst.operands[at]));
    let length = |number: u128| u128::BITS - number.leading_zeros();
    let of = |at| match (it.definition(at), constant(at)) {
        (Some(operand), _) if depth > 0 => magnitude(&operand, depth - 1),
        (_, Some(number)) => length(signed(number, all).unsigned_abs()),
        _ => all,
    };
    let count = || constant(1).map(|count| count.min(all.into()) as u32);
    let bound = match it.inst.op {
        Op::Binary(Add | Sub | Or | Xor, _) => of(0).max(of(1)) + 1,
        Op::Binary(Mul, _) => of(0) + of(1),
        Op::Binary(Shl, _) => of(0) + count().unwrap_or(all),
        Op::Binary(LShr, _) => all - count().unwrap_or(0),
        Op::Binary(And | URem, _) => constant(1).map_or(all, length),
        Op::Cast(ZExt | SExt) => width(it.operand_type(0)),
        _ if it.calls(THREAD_IDS) => 11,
        _ => all,
    };
    bound.min(all)
}
