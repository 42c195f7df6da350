//! Turns the intrinsics of tensor cores and of asynchronous copies into assembly with side effects.

use itertools::Itertools;

use super::quirk::{Finds::*, Group::Calls, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::*;
use crate::ir::rules::{Intrinsic, Mma, Signature};

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`mma` and `ldmatrix`, in the forms that the builder has calls for",
        affects: GPU,
        symptom: "llc 14 to 18 or `opt` move them into branches",
        finds: Among(Calls, |it| {
            matches!(signature(it), Some(Signature::Multiply(_) | Signature::LoadMatrices(..)))
        }),
        remedy: Rewrite(|b, it| match it.intrinsic.map(Intrinsic::signature) {
            Some(Signature::Multiply(mma)) => multiply(b, it, mma),
            Some(Signature::LoadMatrices(count, transposed)) => load(b, it, count, transposed),
            _ => it.result,
        }),
    },
    Quirk {
        name: "`cp.async`",
        affects: GPU,
        symptom: "llc 14 to 16 lack the form that fills with zeros",
        finds: Among(Calls, |it| matches!(signature(it), Some(Signature::CopyAsync(_)))),
        remedy: Rewrite(copy),
    },
];

fn signature(it: &Site<'_>) -> Option<Signature> {
    it.data.callee(it.inst).and_then(Intrinsic::of).map(Intrinsic::signature)
}

fn multiply(b: &Builder<'_>, call: &Original, mma: Mma) -> Value {
    let (types, factor, sum) = match mma {
        Mma::F16 => ("f32.f16.f16.f32", "r", "f"),
        Mma::BF16 => ("f32.bf16.bf16.f32", "r", "f"),
        Mma::TF32 => ("f32.tf32.tf32.f32", "r", "f"),
        Mma::S8 => ("s32.s8.s8.s32", "r", "r"),
        Mma::F64 => ("f64.f64.f64.f64", "d", "d"),
    };
    let ([m, n, k], [left, right, sums]) = (mma.shape(), mma.registers());
    let mut numbers = 0..;
    let lists = [sums, left, right, sums].map(|count| braced(numbers.by_ref().take(count)));
    let template = format!("mma.sync.aligned.m{m}n{n}k{k}.row.col.{types} {};", lists.join(", "));
    let output = format!("={sum}");
    let constraints = [vec![&*output; sums], vec![factor; left + right], vec![sum; sums]].concat();
    let word = |&it: &Value| if it.ty.lanes().is_some() { b.bitcast(it, I32) } else { it };
    let args = call.operands[1..].iter().map(word).collect_vec();
    b.asm(call.result.ty, &template, &constraints.join(","), &args)
}

fn load(b: &Builder<'_>, call: &Original, count: usize, transposed: bool) -> Value {
    let (space, register, address) = match call.arg(0).ty.address_space() {
        Some(AddressSpace::SHARED) => (".shared", 'r', b.ptrtoint(call.arg(0), I32)),
        _ => ("", 'l', b.ptrtoint(call.arg(0), I64)),
    };
    let (trans, outputs) = (if transposed { ".trans" } else { "" }, braced(0..count));
    let template =
        format!("ldmatrix.sync.aligned.m8n8.x{count}{trans}{space}.b16 {outputs}, [${count}];");
    let constraints = format!("{}{register},~{{memory}}", "=r,".repeat(count));
    b.asm(call.result.ty, &template, &constraints, &[address])
}

fn copy(b: &Builder<'_>, call: &Original) -> Value {
    let Some(Signature::CopyAsync(bytes)) = call.intrinsic.map(Intrinsic::signature) else {
        return call.result;
    };
    // Only a copy of 16 bytes can pass by the first cache.
    let (cache, [to, from, len]) = (if bytes == 16 { "cg" } else { "ca" }, call.args());
    let start = format!("cp.async.{cache}.shared.global [$0], [$1], {bytes}");
    let [to, from] = [b.ptrtoint(to, I32), b.ptrtoint(from, I64)];
    if b.as_u128(len) == Some(bytes.into()) {
        return b.asm(VOID, &format!("{start};"), "r,l,~{memory}", &[to, from]);
    }
    b.asm(VOID, &format!("{start}, $2;"), "r,l,r,~{memory}", &[to, from, kept_whole(b, len)])
}

/// ptxas makes a predicate of a choice between all bytes and none. llc would split that choice into
/// one for each part of its condition.
fn kept_whole(b: &Builder<'_>, len: Value) -> Value {
    let Some(choice) = b.definition(len).filter(|it| it.op == Op::Select) else { return len };
    match [1, 2].map(|arm| b.as_u128(choice.arg(arm))) {
        [Some(yes), Some(no)] => {
            b.pure_asm(I32, &format!("selp.b32 $0, {yes}, {no}, $1;"), "=r,b", &[choice.arg(0)])
        }
        _ => len,
    }
}

/// A list of operands, as in `{$0, $1}`.
fn braced(numbers: impl Iterator<Item = usize>) -> String {
    format!("{{{}}}", numbers.map(|number| format!("${number}")).join(", "))
}
