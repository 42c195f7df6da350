//! The process-wide table of compound types, which lets a `Type` be made without a module.
//!
//! Each distinct type is stored once and never freed. Reading takes no lock.

use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::types::{Type, TypeKind};

/// Ids below this belong to the scalar types.
const FIRST_ID: u32 = 256;
/// A `Type` keeps its id in this many bits.
pub(super) const ID_BITS: u32 = 24;

pub(super) struct Entry {
    pub kind: TypeKind<'static>,
    /// How deeply the type nests.
    pub depth: u32,
    /// How many types its text spells out.
    pub text_size: u32,
    /// For a named struct, the fields that its module gave it.
    pub fields: Mutex<Option<Type>>,
}

/// A type, and for a named struct its tag.
type Key<'a> = (TypeKind<'a>, u8);

/// Chunk `n` holds the ids that have their highest bit at `n`, so entries never move.
static CHUNKS: [OnceLock<Vec<OnceLock<Entry>>>; ID_BITS as usize] =
    [const { OnceLock::new() }; ID_BITS as usize];
static IDS: LazyLock<Mutex<FxHashMap<Key<'static>, u32>>> = LazyLock::new(Mutex::default);

fn slot(id: u32) -> &'static OnceLock<Entry> {
    let len = 1 << id.ilog2();
    let chunk = &CHUNKS[id.ilog2() as usize];
    &chunk.get_or_init(|| (0..len).map(|_| OnceLock::new()).collect())[(id - len) as usize]
}

pub(super) fn entry(id: u32) -> Option<&'static Entry> {
    if id < FIRST_ID { None } else { slot(id).get() }
}

/// The id of a type, or `None` once the table is full.
pub(super) fn intern((kind, tag): Key<'_>, depth: u32, text_size: u32) -> Option<u32> {
    let mut ids = IDS.lock().unwrap_or_else(PoisonError::into_inner);
    // With a shorter lifetime for the keys, a borrowed `kind` can be looked up.
    let known: &FxHashMap<Key<'_>, u32> = &ids;
    known.get(&(kind, tag)).copied().or_else(|| {
        let id = Some(FIRST_ID + ids.len() as u32).filter(|id| id >> ID_BITS == 0)?;
        let entry = || Entry { kind: leak(kind), depth, text_size, fields: Mutex::default() };
        ids.insert((slot(id).get_or_init(entry).kind, tag), id);
        Some(id)
    })
}

fn leak(kind: TypeKind<'_>) -> TypeKind<'static> {
    use TypeKind::*;
    let all = |types: &[Type]| &*types.to_vec().leak();
    match kind {
        Pointer { pointee, space } => Pointer { pointee, space },
        Vector { element, lanes } => Vector { element, lanes },
        Array { element, len } => Array { element, len },
        Struct { fields, packed } => Struct { fields: all(fields), packed },
        Named(name) => Named(name.to_owned().leak()),
        Function { result, params, variadic } => Function { result, params: all(params), variadic },
        Invalid(reason) => Invalid(reason.to_owned().leak()),
        OpaquePointer(space) => OpaquePointer(space),
        WideInt(bits) => WideInt(bits),
        Void | Metadata | Int(_) | Half | BFloat | Float | Double | X86Fp80 | Fp128 => {
            Invalid("a scalar needs no entry")
        }
    }
}
