//! The orderings and scopes that PTX has from sm_70, as assembly, since few versions of llc know them.

use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::*;

pub(super) fn fence(b: &Builder<'_>, ordering: Ordering, scope: Scope) -> Value {
    let semantics = if ordering == Ordering::SeqCst { "sc" } else { "acq_rel" };
    b.asm(VOID, &format!("fence.{semantics}.{};", scope_name(scope)), "~{memory}", &[])
}

/// A load, a store, an `atomicrmw` or a `cmpxchg`.
pub(super) fn access(b: &Builder<'_>, it: &Original) -> Value {
    let Some((ordering, scope)) = it.op.atomicity() else { return it.result };
    if ordering == Ordering::SeqCst {
        fence(b, ordering, scope);
    }
    let (reads, writes) = (!matches!(it.op, Op::Store(..)), !matches!(it.op, Op::Load(_)));
    let semantics = match (reads && ordering.acquires(), writes && ordering.releases()) {
        (true, true) => "acq_rel",
        (true, false) => "acquire",
        (false, true) => "release",
        (false, false) => "relaxed",
    };
    let space = match it.arg(0).ty.address_space() {
        Some(AddressSpace::GLOBAL) => ".global",
        Some(AddressSpace::SHARED) => ".shared",
        _ => "",
    };
    let qualifiers = format!("{semantics}.{}{space}", scope_name(scope));
    let ty = it.operands.get(1).unwrap_or(&it.result).ty;
    let (bits, register) = (ty.bits().unwrap_or(64), Register::of(ty));
    let mut args = vec![b.ptrtoint(it.arg(0), I64)];
    args.extend(it.operands[1..].iter().map(|&value| register.fill(b, value)));
    let template = match it.op {
        Op::Load(_) => format!("ld.{qualifiers}.b{bits} $0, [$1];"),
        Op::Store(..) => format!("st.{qualifiers}.b{bits} [$0], $1;"),
        Op::AtomicRmw(op, _) => {
            if op == AtomicOp::Sub {
                args[1] = b.neg(args[1]);
            }
            format!("atom.{qualifiers}.{}{bits} $0, [$1], $2;", operation(op, ty))
        }
        _ => format!("atom.{qualifiers}.cas.b{bits} $0, [$1], $2, $3;"),
    };
    let inputs = format!("l,{}~{{memory}}", format!("{},", register.letter).repeat(args.len() - 1));
    if !reads {
        return b.asm(VOID, &template, &inputs, &args);
    }
    let old = b.asm(register.ty, &template, &format!("={},{inputs}", register.letter), &args);
    match it.op {
        Op::CmpXchg(_) => {
            b.aggregate(it.result.ty, [register.read(b, old, ty), b.eq(old, args[1])])
        }
        _ => register.read(b, old, ty),
    }
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Block => "cta",
        Scope::Device => "gpu",
        Scope::System => "sys",
    }
}

/// The name of an `atom`, up to the width of its type. Those that PTX lacks have been refused.
fn operation(op: AtomicOp, ty: Type) -> &'static str {
    match op {
        AtomicOp::Add | AtomicOp::Sub => "add.u",
        AtomicOp::And => "and.b",
        AtomicOp::Or => "or.b",
        AtomicOp::Xor => "xor.b",
        AtomicOp::Max => "max.s",
        AtomicOp::Min => "min.s",
        AtomicOp::UMax => "max.u",
        AtomicOp::UMin => "min.u",
        AtomicOp::FAdd if ty == F16 => "add.noftz.f",
        AtomicOp::FAdd => "add.f",
        AtomicOp::Xchg | AtomicOp::Nand | AtomicOp::FSub => "exch.b",
    }
}

/// The integer register that holds a value's bits, and its letter in a constraint.
struct Register {
    ty: Type,
    letter: char,
}

impl Register {
    fn of(value: Type) -> Register {
        let (ty, letter) = match value.bits() {
            Some(..=16) => (I16, 'h'),
            Some(32) => (I32, 'r'),
            _ => (I64, 'l'),
        };
        Register { ty, letter }
    }

    fn fill(&self, b: &Builder<'_>, value: Value) -> Value {
        match value.ty {
            I8 => b.zext(value, self.ty),
            ty if ty.is_pointer() => b.ptrtoint(value, self.ty),
            _ => b.bitcast(value, self.ty),
        }
    }

    fn read(&self, b: &Builder<'_>, bits: Value, ty: Type) -> Value {
        match ty {
            I8 => b.trunc(bits, ty),
            _ if ty.is_pointer() => b.inttoptr(bits, ty),
            _ => b.bitcast(bits, ty),
        }
    }
}
