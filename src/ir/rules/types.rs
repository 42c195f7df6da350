//! Which types a value, a function and an operation can have.

use crate::ir::data::*;

/// llc gives each member of a value a register, and takes minutes over larger ones.
const MAX_VALUE_BYTES: u64 = 1 << 15;

/// Whether a value of one type can stand where the other is expected. Pointees do not count.
pub(crate) fn agree(x: Type, y: Type) -> bool {
    x == y || x.is_pointer() && x.address_space() == y.address_space()
}

/// Whether two function types differ at most in pointees.
pub(crate) fn signatures_agree(x: Type, y: Type) -> bool {
    let ((x_result, x, x_is_variadic), (y_result, y, y_is_variadic)) =
        (x.signature(), y.signature());
    (x.len(), x_is_variadic) == (y.len(), y_is_variadic)
        && x.iter().zip(y).chain([(&x_result, &y_result)]).all(|(&x, &y)| agree(x, y))
}

/// What a `landingpad` gives: the exception, and the number of the clause that it matched.
pub(crate) fn exception_type() -> Type {
    Type::structure(&[PTR, I32])
}

pub(crate) fn check_alike(x: Type, y: Type) -> Checked {
    require!(agree(x, y), "operands are {x} and {y}")
}

pub(crate) fn check_is(given: Type, expected: Type) -> Checked {
    require!(agree(given, expected), "expected {expected}, but got {given}")
}

pub(crate) fn check_class(ty: Type, class: Class) -> Checked {
    require!(class.admits(ty), "needs {}, but got {ty}", class.plural())
}

pub(crate) fn check_flags(flags: Flags, allowed: Flags) -> Checked {
    require!(allowed.contains(flags), "cannot carry {:?}", flags.without(allowed))
}

/// Checks that a type can be loaded, stored or passed.
pub(crate) fn check_value_type(types: &TypeLayouts, ty: Type) -> Checked<Layout> {
    let layout = types.layout(ty)?;
    ensure!(layout.size <= MAX_VALUE_BYTES, "{ty} is too large for a value: use memcpy");
    Ok(layout)
}

pub(crate) fn check_signature(types: &TypeLayouts, ty: Type, convention: Convention) -> Checked {
    use Convention::*;
    let TypeKind::Function { result, params, variadic } = ty.kind() else {
        bail!("{ty} is no function type: use Type::function");
    };
    let is_of_c = matches!(convention, C | Win64 | X86_64SysV | ArmAapcs | ArmAapcsVfp);
    ensure!(!variadic || is_of_c, "a variadic function follows C");
    ensure!(!convention.is_launched() || result == VOID, "a kernel returns void");
    if convention == Ghc {
        let word = types.width(PTR);
        let is_word = |it: &Type| (it.is_int() || it.is_pointer()) && types.width(*it) <= word;
        let most = if word == 64 { 10 } else { 4 };
        let fits = result == VOID && params.len() <= most && params.iter().all(is_word);
        ensure!(fits, "ghccc passes at most {most} words here, and returns void");
    }
    ty.kind()
        .parts()
        .filter(|&part| part != METADATA)
        .try_for_each(|part| check_value_type(types, part).map(drop))
}

impl AtomicOp {
    /// Whether the operation makes sense on a scalar type.
    pub(crate) fn admits(self, ty: Type) -> bool {
        match self {
            AtomicOp::Xchg => true,
            AtomicOp::FAdd | AtomicOp::FSub => ty.is_float(),
            _ => ty.is_int(),
        }
    }
}

pub(crate) fn is_narrower(ty: Type, other: Type) -> bool {
    ty.scalar().any_bits() < other.scalar().any_bits()
}

pub(crate) fn check_cast(op: CastOp, from: Type, to: Type) -> Checked {
    let spaces = from.scalar().address_space().zip(to.scalar().address_space());
    let size = |ty: Type| Some(ty.scalar().any_bits()? * ty.lanes().unwrap_or(1));
    if let Some((takes, gives, _)) = op.rules() {
        let fits = takes.admits(from) && gives.admits(to);
        ensure!(fits, "turns {} into {}, not {from} into {to}", takes.plural(), gives.plural());
    }
    let keeps_lanes = op != CastOp::BitCast || spaces.is_some();
    ensure!(!keeps_lanes || from.lanes() == to.lanes(), "{from} and {to} differ in their lanes");
    match (op.rules().map(|rules| rules.2), spaces) {
        (None, None) => {
            ensure!(size(from).and(size(to)).is_some(), "cannot turn {from} into {to}");
            ensure!(size(from) == size(to), "{from} and {to} differ in size");
        }
        (None, Some((a, b))) => {
            ensure!(a == b, "{from} and {to} are in different address spaces: use addrspacecast");
        }
        (Some(Width::Narrower), _) => {
            ensure!(is_narrower(to, from), "{to} is not narrower than {from}")
        }
        (Some(Width::Wider), _) => ensure!(is_narrower(from, to), "{to} is not wider than {from}"),
        (Some(Width::Any), Some((a, b))) => {
            ensure!(a != b, "{from} and {to} are in one address space: use bitcast");
            let generic = [a, b].contains(&AddressSpace::GENERIC);
            ensure!(generic, "{from} and {to} point into different memories");
        }
        (Some(Width::Any), None) => {}
    }
    Ok(())
}
