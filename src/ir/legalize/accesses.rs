//! The loads and stores that an llc splits, merges or moves wrongly.

use itertools::Itertools;

use super::opaque::*;
use super::quirk::{Finds::*, Group::Memory, Remedy::*, *};
use super::vectors::{bit_field, numbered_lanes};
use crate::ir::build::{Access, Builder, Original, Value};
use crate::ir::data::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "An acquiring load of a float or a pointer",
        affects: only("PowerPC", |it| it.arch() == "powerpc64le"),
        symptom: "llc 14 fails",
        finds: Among(Memory, |it| {
            let acquires = |memory: MemoryUse| memory.ordering.is_some_and(Ordering::acquires);
            matches!(it.inst.op, Op::Load(memory) if acquires(memory) && !it.inst.ty.is_int())
        }),
        remedy: Rewrite(|b, it| match (it.result.ty, width(it.result.ty)) {
            (ty, 0) => b.inttoptr(b.instruction(it.op, I64, &it.operands), ty),
            (ty, bits) => b.bitcast(b.instruction(it.op, Type::int(bits), &it.operands), ty),
        }),
    },
    Quirk {
        name: "A store of an aggregate with a vector of `i1`",
        affects: X86.before_llvm(17),
        symptom: "llc 16 crashes",
        finds: Among(Memory, |it| match it.inst.op {
            Op::Store(ty, _) => ty.lanes().is_none() && it.data.types.leaves(ty).any(is_mask),
            _ => false,
        }),
        remedy: Rewrite(access_in_parts),
    },
    Quirk {
        name: "`extractvalue` of a vector of `i1`",
        affects: X86.before_llvm(17),
        symptom: "llc 16 crashes",
        finds: OnVectors(|it| matches!(it.inst.op, Op::ExtractValue(_)) && is_mask(it.inst.ty)),
        remedy: FreezeResult,
    },
    Quirk {
        name: "`extractvalue` of a vector that has scalars beside it",
        affects: CPU.before_llvm(17),
        symptom: "llc 16 takes it for the first member, and crashes",
        finds: OnVectors(takes_a_vector_from_among_scalars),
        remedy: FreezeResult,
    },
    Quirk {
        name: "Such an `extractvalue` on a GPU",
        affects: GPU.before_llvm(17),
        symptom: "The same, and llc may drop a `freeze` first",
        finds: OnVectors(takes_a_vector_from_among_scalars),
        remedy: HideResult,
    },
    Quirk {
        name: "A load or a store of odd-width integers, or of a vector of `i8` with 3 lanes or over 4",
        affects: GPU,
        symptom: "llc crashes, llc 18 and 19 assume an alignment of 16, and llc 21 mixes lanes up",
        finds: Among(Memory, is_irregular_access),
        remedy: Rewrite(access_in_parts),
    },
    Quirk {
        name: "A load of a packed or under-aligned aggregate",
        affects: GPU.before_llvm(20),
        symptom: "`opt` loads a member at its natural alignment",
        finds: Among(Memory, |it| match (it.inst.op, it.data.types.layout(it.inst.ty)) {
            (Op::Load(memory), Ok(layout))
                if width(it.inst.ty) == 0 && !it.inst.ty.scalar().is_pointer() =>
            {
                layout.packed || memory.align.bytes() < layout.align
            }
            _ => false,
        }),
        remedy: Rewrite(access_in_parts),
    },
    Quirk {
        name: "A load or a store of `bfloat`, in a module that has `half` too",
        affects: GPU.before_llvm(21),
        symptom: "llc 20 merges accesses of the two, and then fails",
        finds: Among(Memory, |it| {
            let is_bfloat = |leaf: Type| leaf.scalar() == BF16;
            it.data.used_types.contains_key(&F16)
                && accessed(it).is_some_and(|ty| it.data.types.leaves(ty).any(is_bfloat))
        }),
        remedy: Rewrite(access_in_parts),
    },
    Quirk {
        name: "A load of `i16`, at any offset from a pointer that bytes are loaded from too",
        affects: GPU.before_llvm(17),
        symptom: "llc takes a vector of the one for a vector of the other",
        finds: Among(Memory, |it| loads_lanes(it, I16) && shares_a_source_with_bytes(it)),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "An under-aligned load of a vector of 16 bytes or more, or of `i128`",
        affects: GPU.before_llvm(20),
        symptom: "If it is used as bytes, llc 18 and 19 assume an alignment of 16",
        finds: Among(Memory, is_wide_and_under_aligned),
        remedy: HideResult,
    },
    Quirk {
        name: "The same load, at any offset from a pointer that bytes are loaded from too",
        affects: GPU.before_llvm(20),
        symptom: "`opt` takes those bytes from it, with the same fault",
        finds: Among(Memory, |it| is_wide_and_under_aligned(it) && shares_a_source_with_bytes(it)),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "A stack slot for an aggregate or a vector of odd widths",
        affects: GPU.before_llvm(18),
        symptom: "`opt` copies only the bits of the type when it is asked to copy bytes",
        finds: Among(Memory, |it| match it.inst.op {
            Op::Alloca(ty, _) => !ty.is_int() && !it.data.types.leaves(ty).all(fills_bytes),
            _ => false,
        }),
        remedy: Rewrite(|b, it| {
            let Op::Alloca(ty, align) = it.op else { return it.result };
            let bytes = I8.array(b.size_of(ty));
            b.instruction(Op::Alloca(bytes, align), bytes.ptr(), &it.operands)
        }),
    },
    Quirk {
        name: "A stack slot, in a module with vectors of `i24`, `i48` or the like",
        affects: GPU.before_llvm(17),
        symptom: "`opt` finds a lane at the wrong offset",
        finds: Among(Memory, |it| {
            let search = || it.data.used_types.keys().any(|&ty| has_tight_lanes(ty));
            matches!(it.inst.op, Op::Alloca(..)) && *it.facts.has_tight_lanes.get_or_init(search)
        }),
        remedy: HideResult,
    },
    Quirk {
        name: "A `getelementptr` in a type with such vectors",
        affects: GPU.before_llvm(17),
        symptom: "`opt` turns a further offset into the index of a lane",
        finds: OnVectors(
            |it| matches!(it.inst.op, Op::Gep(ty, _) if it.data.types.leaves(ty).any(has_tight_lanes)),
        ),
        remedy: HideResult,
    },
    Quirk {
        name: "A load of 128 bytes or more",
        affects: GPU,
        symptom: "If its value is only stored, llc reads it during that store",
        finds: Among(Memory, |it| {
            let is_large = it.data.types.layout(it.inst.ty).is_ok_and(|it| it.size >= 128);
            matches!(it.inst.op, Op::Load(_)) && is_large
        }),
        remedy: FreezeResult,
    },
];

/// Whether this loads such lanes in a way that llc may make a vector of.
fn loads_lanes(it: &Site<'_>, lane: Type) -> bool {
    matches!(it.inst.op, Op::Load(MemoryUse { ordering: None, .. }))
        && it.data.types.leaves(it.inst.ty).any(|leaf| leaf.scalar() == lane)
}

/// An access, and the offsets and casts that lead back from its address.
pub(super) fn derivation<'a>(access: &Site<'a>) -> impl Iterator<Item = Site<'a>> {
    let derives = |it: &Site<'_>| matches!(it.inst.op, Op::Gep(..) | Op::Cast(_));
    // The limit keeps a long chain of offsets cheap.
    std::iter::successors(Some(*access), move |it| it.definition(0).filter(derives)).take(16)
}

/// The pointer that the address of a load or a store is an offset from.
pub(super) fn source(access: &Site<'_>) -> Ref {
    let source = derivation(access).last().unwrap_or(*access).inst.operands[0];
    access.data.base_symbol(source).unwrap_or(source)
}

fn shares_a_source_with_bytes(load: &Site<'_>) -> bool {
    let search = || {
        let all = load.body.insts.iter().map(|inst| Site { inst, ..*load });
        all.filter(|it| loads_lanes(it, I8)).map(|it| source(&it)).collect()
    };
    load.body_facts.byte_sources.get_or_init(search).contains(&source(load))
}

fn is_wide_and_under_aligned(it: &Site<'_>) -> bool {
    let bits = width(it.inst.ty) * it.inst.ty.lanes().unwrap_or(1);
    matches!(it.inst.op, Op::Load(memory) if bits >= 128 && memory.align.bytes() < 16)
}

fn is_mask(ty: Type) -> bool {
    ty.lanes().is_some() && width(ty) == 1
}

/// Whether a vector's lanes lie closer than an array's elements would, though in whole bytes.
fn has_tight_lanes(ty: Type) -> bool {
    ty.lanes().is_some() && width(ty).is_multiple_of(8) && !fills_bytes(ty)
}

/// The type of a load or a store.
pub(super) fn accessed(it: &Site<'_>) -> Option<Type> {
    match it.inst.op {
        Op::Load(_) => Some(it.inst.ty),
        Op::Store(ty, _) => Some(ty),
        _ => None,
    }
}

fn takes_a_vector_from_among_scalars(it: &Site<'_>) -> bool {
    matches!(it.inst.op, Op::ExtractValue(_))
        && it.inst.ty.lanes().is_some()
        && it.data.types.leaves(it.operand_type(0)).any(|leaf| leaf.lanes().is_none())
}

fn is_irregular_access(it: &Site<'_>) -> bool {
    !matches!(it.inst.op, Op::Store(I1, _))
        && accessed(it).is_some_and(|ty| it.data.types.leaves(ty).any(is_irregular))
}

fn is_irregular(leaf: Type) -> bool {
    !fills_bytes(leaf) || width(leaf) == 8 && matches!(leaf.lanes(), Some(3 | 5..))
}

/// The integers that are accessed for `bfloat`, or for a vector of many bytes.
fn in_words(ty: Type) -> Option<Type> {
    if ty.scalar() == BF16 {
        return Some(ty.with_scalar(I16));
    }
    bytes_as_words(ty).filter(|_| is_irregular(ty))
}

pub(super) fn access_in_parts(b: &Builder<'_>, it: &Original) -> Value {
    let (Op::Load(memory) | Op::Store(_, memory)) = it.op else { return it.result };
    let space = it.arg(0).ty.address_space().unwrap_or_default();
    let (start, ty) =
        (b.bitcast(it.arg(0), I8.ptr_in(space)), it.operands.get(1).unwrap_or(&it.result).ty);
    // With typed pointers, `opt` would turn a part's offset into the index of a lane.
    let misleads = b.data.borrow().types.leaves(ty).any(has_tight_lanes);
    let parts = Parts { b, start: if misleads { opaque(b, start) } else { start }, memory };
    match it.op {
        Op::Store(..) => parts.store(0, it.arg(1)),
        _ => return parts.load(0, it.result.ty),
    }
    b.zero(I1)
}

/// An access that is made of several, each at an offset from its start.
struct Parts<'a> {
    b: &'a Builder<'a>,
    start: Value,
    memory: MemoryUse,
}

impl Parts<'_> {
    fn load(&self, offset: u64, ty: Type) -> Value {
        let b = self.b;
        if let Some(members) = self.members(ty) {
            let members = members.into_iter().map(|(at, ty)| self.load(offset + at, ty));
            return b.aggregate(ty, members.collect_vec());
        }
        if let Some(words) = in_words(ty) {
            return b.bitcast(opaque(b, self.load(offset, words)), ty);
        }
        if !is_irregular(ty) {
            let (address, access) = self.locate(offset, ty);
            return b.load_with(address, access);
        }
        let words =
            words(ty).map(|(bit, word)| (bit, self.load(offset + u64::from(bit / 8), word)));
        let words = words.collect_vec();
        let lane = |lane| bit_field(b, &words, lane * width(ty), ty.scalar());
        ty.lanes()
            .map_or_else(|| lane(0), |lanes| b.aggregate(ty, (0..lanes).map(lane).collect_vec()))
    }

    fn store(&self, offset: u64, x: Value) {
        let b = self.b;
        if let Some(members) = self.members(x.ty) {
            return (0..)
                .zip(members)
                .for_each(|(index, (at, _))| self.store(offset + at, b.extractvalue(x, index)));
        }
        let x = if is_irregular(x.ty) { packable(b, x) } else { x };
        if let Some(words) = in_words(x.ty) {
            return self.store(offset, opaque(b, b.bitcast(x, words)));
        }
        if !is_irregular(x.ty) {
            let (address, access) = self.locate(offset, x.ty);
            return b.store_with(address, x, access);
        }
        let lanes = numbered_lanes(b, x);
        for (bit, word) in words(x.ty) {
            self.store(offset + u64::from(bit / 8), bit_field(b, &lanes, bit, word));
        }
    }

    fn members(&self, ty: Type) -> Option<Vec<(u64, Type)>> {
        self.b.data.borrow().types.members(ty)
    }

    fn locate(&self, offset: u64, ty: Type) -> (Value, Access) {
        let (b, space) = (self.b, self.start.ty.address_space().unwrap_or_default());
        let address = if offset == 0 { self.start } else { b.gep(self.start, [offset]) };
        let access =
            Access::new().align(1 << (offset | self.memory.align.bytes()).trailing_zeros());
        let access = self.memory.ordering.into_iter().fold(access, Access::atomic);
        let access = if self.memory.is_volatile() { access.volatile() } else { access };
        (b.bitcast(address, ty.ptr_in(space)), access)
    }
}

/// Integers of 8 to 64 bits that cover the bytes of a type, each with its first bit.
fn words(ty: Type) -> impl Iterator<Item = (u32, Type)> {
    let (end, mut next) = ((width(ty) * ty.lanes().unwrap_or(1)).next_multiple_of(8), 0);
    std::iter::from_fn(move || {
        let (start, bits) = (next, 1 << (end - next).checked_ilog2()?.min(6));
        next += bits;
        Some((start, Type::int(bits)))
    })
}
