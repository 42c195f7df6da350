//! The process-wide table of compound types, which lets a `Type` be made without a module.
//!
//! Each distinct type is stored once and never freed. Reading takes no lock.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::interner::Interner;
use super::lists::Gather;
use super::types::{Type, TypeKind};

/// Ids below this belong to the scalar types.
pub(super) const FIRST_ID: u32 = 256;
/// A `Type` keeps its id in this many bits.
pub(super) const ID_BITS: u32 = 24;

pub(super) struct Entry {
    pub kind: TypeKind<'static>,
    /// How deeply the type nests.
    pub depth: u32,
    /// How many types its text spells out.
    pub weight: u32,
}

/// Chunk `n` holds the ids that have their highest bit at `n`, so entries never move.
static CHUNKS: [OnceLock<Vec<OnceLock<Entry>>>; ID_BITS as usize] =
    [const { OnceLock::new() }; ID_BITS as usize];
/// The ids in use, and the next one.
static IDS: Mutex<(Interner, u32)> = Mutex::new((Interner::new(), FIRST_ID));

#[inline(never)]
fn slot(id: u32) -> &'static OnceLock<Entry> {
    let len = 1 << id.ilog2();
    let chunk = &CHUNKS[id.ilog2() as usize];
    &chunk.get_or_init(|| (0..len).map(|_| OnceLock::new()).gather())[(id - len) as usize]
}

pub(super) fn entry(id: u32) -> Option<&'static Entry> {
    if id < FIRST_ID { None } else { slot(id).get() }
}

/// The id of a type, or `None` once the table is full.
pub(super) fn intern(kind: TypeKind<'_>, depth: u32, weight: u32) -> Option<u32> {
    let (ids, next) = &mut *IDS.lock().unwrap_or_else(PoisonError::into_inner);
    let is_it = |id| entry(id).is_some_and(|entry| entry.kind == kind);
    if *next >> ID_BITS != 0 {
        return ids.find(kind, &is_it);
    }
    ids.find_or_add(kind, *next, &is_it).or_else(|| {
        slot(*next).get_or_init(|| Entry { kind: leak(kind), depth, weight });
        *next += 1;
        Some(*next - 1)
    })
}

fn leak(kind: TypeKind<'_>) -> TypeKind<'static> {
    use TypeKind::*;
    let types = |types: &[Type]| &*types.to_vec().leak();
    match kind {
        Void => Void,
        Int(bits) => Int(bits),
        Half => Half,
        BFloat => BFloat,
        Float => Float,
        Double => Double,
        Pointer { pointee, space } => Pointer { pointee, space },
        Vector { element, lanes } => Vector { element, lanes },
        Array { element, len } => Array { element, len },
        Struct { fields, packed } => Struct { fields: types(fields), packed },
        Named(name) => Named(name.to_owned().leak()),
        Function { result, params, variadic } => {
            Function { result, params: types(params), variadic }
        }
        Invalid(reason) => Invalid(reason.to_owned().leak()),
    }
}
