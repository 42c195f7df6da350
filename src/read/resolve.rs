//! Decides, as a linker does, which text provides each name, and which symbols are needed at all.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attribute_rules::passed_type;
use super::error::{Result, check, refuse};
use super::reader::{Header, Reader, Role, SymbolKind};
use super::token::Kind;
use super::types::signature;
use crate::linking::UnnamedAddr;
use crate::{FileLine, Linkage, Module, Type, TypeKind, VOID};

/// A text, and one of its symbols.
type Position = (usize, usize);

/// The strongest of all that have one name is kept, and among equals the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    WeakDeclaration,
    Declaration,
    /// `available_externally`
    Copy,
    LinkOnce,
    Weak,
    /// With its size.
    Common(u64),
    Strong,
}

/// What a text or the module says of a name that other modules can see.
#[derive(Clone, Copy)]
struct Claim {
    /// `None` for the module's own.
    position: Option<Position>,
    strength: Strength,
    /// That of the function, or of what the address leads to.
    ty: Type,
    /// The function's type is only a stand-in.
    is_vague: bool,
    origin: FileLine,
}

fn strength(module: &Module, linkage: Linkage, is_defined: bool, ty: Type) -> Strength {
    match linkage {
        Linkage::ExternWeak => Strength::WeakDeclaration,
        _ if !is_defined => Strength::Declaration,
        Linkage::AvailableExternally => Strength::Copy,
        Linkage::LinkOnce | Linkage::LinkOnceOdr => Strength::LinkOnce,
        Linkage::Weak | Linkage::WeakOdr => Strength::Weak,
        Linkage::Common if signature(ty).is_none() => Strength::Common(module.size_of(ty)),
        _ => Strength::Strong,
    }
}

/// With `wanted`, only those names come in, and what the module has declared, and what all that uses.
pub(super) fn resolve(
    module: &Module,
    readers: &mut [Reader<'_>],
    wanted: Option<&[&str]>,
) -> Result {
    let claims = strongest_claims(module, readers)?;
    let needed = match wanted {
        Some(wanted) => needed(module, readers, &claims, wanted)?,
        None => positions(readers).collect(),
    };
    let mut names =
        Names { module, taken: claims.keys().cloned().collect(), suffixes: FxHashMap::default() };
    for position in positions(readers).filter(|it| needed.contains(it)).collect::<Vec<_>>() {
        let symbol = &readers[position.0].symbols[position.1];
        let (role, name, kept) =
            match claims.get(&symbol.name).filter(|_| is_linked(&symbol.header)) {
                None if symbol.header.is_local() => {
                    (Role::Provides, names.free(&symbol.name), position)
                }
                None => (Role::Provides, symbol.name.clone(), position),
                Some(claim) if claim.position != Some(position) => {
                    (Role::Refers, symbol.name.clone(), claim.position.unwrap_or(position))
                }
                Some(_) => (names.make_room(&symbol.name), symbol.name.clone(), position),
            };
        let attributes = readers[kept.0].symbols[kept.1]
            .header
            .prototype()
            .into_iter()
            .flat_map(|it| &it.attributes.all);
        let passed_types = attributes.filter(|it| passed_type(&it.1).is_some()).cloned().collect();
        let symbol = &mut readers[position.0].symbols[position.1];
        (symbol.role, symbol.name, symbol.passed_types) = (role, name, passed_types);
    }
    Ok(())
}

fn positions<'r>(readers: &'r [Reader<'_>]) -> impl Iterator<Item = Position> + 'r {
    readers
        .iter()
        .enumerate()
        .flat_map(|(text, it)| (0..it.symbols.len()).map(move |index| (text, index)))
}

/// Whether a symbol is the same as those of its name in other texts.
fn is_linked(header: &Header<'_>) -> bool {
    !header.is_local() && !header.is_intrinsic() && !matches!(header.kind, SymbolKind::List)
}

fn strongest_claims(module: &Module, readers: &[Reader<'_>]) -> Result<FxHashMap<String, Claim>> {
    let mut claims = FxHashMap::<String, Claim>::default();
    for (text, index) in positions(readers) {
        let (reader, symbol) = (&readers[text], &readers[text].symbols[index]);
        let (header, name) = (&*symbol.header, &symbol.name);
        if !is_linked(header) {
            continue;
        }
        let new = claim_of(reader, header, (text, index));
        let kept = match claims.get(name).copied().or_else(|| module_claim(module, name)) {
            None => new,
            Some(old) => {
                let (token, first) = (header.token, old.origin);
                check!(
                    reader.c,
                    token,
                    old.strength < Strength::Strong || new.strength < Strength::Strong,
                    "{token} is defined already, at {first}"
                );
                let [weaker, stronger] = if new.strength > old.strength
                    || old.is_vague && new.strength == old.strength
                {
                    [old, new]
                } else {
                    [new, old]
                };
                if !fits(module, weaker, stronger) {
                    refuse!(
                        reader.c,
                        token,
                        "{token} has the type {} here, but {} at {first}",
                        new.ty,
                        old.ty
                    );
                }
                stronger
            }
        };
        claims.insert(name.clone(), kept);
    }
    Ok(claims)
}

fn claim_of(reader: &Reader<'_>, header: &Header<'_>, position: Position) -> Claim {
    let (is_defined, ty) = (header.definition.is_some(), header.ty);
    // C declares a function without its parameters, and C++ one that only a vtable names.
    let is_vague = !is_defined
        && match signature(ty) {
            Some((VOID, [], false)) => header.binding.unnamed_addr == Some(UnnamedAddr::Global),
            known => matches!(known, Some((_, [], true))),
        };
    let (strength, origin) = (
        strength(reader.module, header.binding.linkage, is_defined, ty),
        reader.source.line(header.span.line),
    );
    Claim { position: Some(position), strength, ty, is_vague, origin }
}

fn module_claim(module: &Module, name: &str) -> Option<Claim> {
    let symbol = module
        .get_symbol(name)
        .filter(|it| !matches!(it.linkage, Linkage::Internal | Linkage::Private))?;
    let ty = symbol.address.ty().pointee()?;
    Some(Claim {
        position: None,
        strength: strength(module, symbol.linkage, symbol.is_defined, ty),
        ty,
        is_vague: false,
        origin: symbol.origin,
    })
}

/// Whether code that was written for one claim can use what another provides.
fn fits(module: &Module, used: Claim, provided: Claim) -> bool {
    let is_aggregate = |ty: Type| {
        matches!(ty.kind(), TypeKind::Array { .. } | TypeKind::Struct { .. } | TypeKind::Named(_))
    };
    let is_sized =
        |ty: Type| !matches!(ty.kind(), TypeKind::Named(_)) || module.fields(ty).is_some();
    match (signature(used.ty), signature(provided.ty)) {
        (Some(_), Some(_)) if used.is_vague || provided.is_vague => true,
        _ if agree(module, used.ty, provided.ty, &mut FxHashSet::default()) => true,
        // Compilers give one array or struct several types, such as `[0 x i32]` where its size is unknown.
        (None, None) if is_aggregate(used.ty) || is_aggregate(provided.ty) => {
            provided.strength <= Strength::Declaration
                || !is_sized(used.ty)
                || !is_sized(provided.ty)
                || module.size_of(used.ty) <= module.size_of(provided.ty)
        }
        _ => {
            matches!(provided.strength, Strength::Common(_))
                && matches!(used.strength, Strength::Common(_))
        }
    }
}

/// Whether two types differ at most in pointees and in the names of structs.
fn agree(module: &Module, x: Type, y: Type, seen: &mut FxHashSet<(Type, Type)>) -> bool {
    if x == y || !seen.insert((x, y)) {
        return true;
    }
    let mut all = |x: &[Type], y: &[Type]| {
        x.len() == y.len() && x.iter().zip(y).all(|(&x, &y)| agree(module, x, y, seen))
    };
    let [x, y] = [x, y].map(|it| module.struct_body(it).unwrap_or(it));
    match (x.kind(), y.kind()) {
        (
            TypeKind::Struct { fields, packed, .. },
            TypeKind::Struct { fields: others, packed: other, .. },
        ) => packed == other && all(fields, others),
        (
            TypeKind::Array { element, len, .. },
            TypeKind::Array { element: other, len: other_len, .. },
        ) => len == other_len && all(&[element], &[other]),
        _ => match signature(x).zip(signature(y)) {
            Some((x, y)) => x.2 == y.2 && all(&[x.0], &[y.0]) && all(x.1, y.1),
            None => {
                x.scalar().is_pointer()
                    && x.lanes() == y.lanes()
                    && x.scalar().address_space() == y.scalar().address_space()
            }
        },
    }
}

fn needed(
    module: &Module,
    readers: &[Reader<'_>],
    claims: &FxHashMap<String, Claim>,
    wanted: &[&str],
) -> Result<FxHashSet<Position>> {
    let (mut pending, mut comdats) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
    let wanted = FxHashSet::from_iter(wanted.iter().copied());
    for (text, index) in positions(readers) {
        let symbol = &readers[text].symbols[index];
        let is_asked_for =
            || wanted.contains(&*symbol.name) || module_claim(module, &symbol.name).is_some();
        let is_root = matches!(symbol.header.kind, SymbolKind::List)
            || is_linked(&symbol.header) && is_asked_for();
        pending.extend(is_root.then_some((text, index)));
        if let Some(comdat) = &symbol.header.placement.comdat {
            comdats.entry((text, comdat)).or_default().push((text, index));
        }
    }
    let mut needed = FxHashSet::default();
    while let Some(position @ (text, index)) = pending.pop() {
        let (reader, symbol) = (&readers[text], &readers[text].symbols[index]);
        if !needed.insert(position) {
            continue;
        }
        let provider = claims
            .get(&symbol.name)
            .filter(|_| is_linked(&symbol.header))
            .map_or(Some(position), |it| it.position);
        if provider != Some(position) {
            pending.extend(provider);
            continue;
        }
        for token in
            reader.source.cursor(symbol.header.span).tokens().filter(|it| it.kind == Kind::Global)
        {
            pending.extend(
                reader.symbol_indices.get(&reader.c.name_of(token)?).map(|&index| (text, index)),
            );
        }
        pending.extend(
            symbol
                .header
                .placement
                .comdat
                .iter()
                .flat_map(|it| comdats.remove(&(text, it)))
                .flatten(),
        );
    }
    Ok(needed)
}

/// Keeps internal names apart from each other, and from those that other modules can see.
struct Names<'a> {
    module: &'a Module,
    taken: FxHashSet<String>,
    /// The last suffix that each name got.
    suffixes: FxHashMap<String, u32>,
}

impl Names<'_> {
    fn free(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !name.is_empty()
            && (self.module.get_symbol(&name).is_some() || !self.taken.insert(name.clone()))
        {
            let suffix = self.suffixes.entry(wanted.to_owned()).or_default();
            *suffix += 1;
            name = format!("{wanted}.{suffix}");
        }
        name
    }

    /// The role of the symbol that is to have a name. An internal one of the module gives way to it.
    fn make_room(&mut self, name: &str) -> Role {
        match (self.module.get_symbol(name), module_claim(self.module, name)) {
            (_, Some(_)) => return Role::Replaces,
            (Some(_), None) => self.module.rename(name, &self.free(name)),
            (None, None) => {}
        }
        Role::Provides
    }
}
