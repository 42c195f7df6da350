//! What a GPU lacks of address spaces, its stack and bulk copies.

use super::opaque::*;
use super::quirk::{Finds::*, Group::Memory, Remedy::*, *};
use crate::ir::analysis::{OnStack, points_to_stack};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::*;
use crate::ir::rules::Intrinsic::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "An address space other than 0, 1, 3, 4 and 5",
        affects: GPU,
        symptom: "llc takes it for the generic one",
        finds: UsedType(|ty| matches!(ty.address_space(), Some(AddressSpace(2 | 6..)))),
        remedy: Refuse("NVPTX has the address spaces 0, 1, 3, 4 and 5, so there is no {ty}"),
    },
    Quirk {
        name: "`alloca_dynamic`",
        affects: GPU,
        symptom: "llc fails",
        finds: Among(Memory, |it| matches!((it.inst.op, it.inst.operands), (Op::Alloca(..), [_]))),
        remedy: Refuse("a GPU's stack has a fixed size: use alloca"),
    },
    Quirk {
        name: "A store or an atomic update in constant memory",
        affects: GPU,
        symptom: "ptxas fails",
        finds: Among(Memory, |it| {
            it.inst.operands.len() > 1 && is_in(it, 0, AddressSpace::CONSTANT)
        }),
        remedy: Refuse("a kernel cannot write to constant memory"),
    },
    Quirk {
        name: "`memcpy`, `memmove` or `memset` to constant memory",
        affects: GPU,
        symptom: "ptxas fails",
        finds: CallOf(&[Memcpy, Memmove, Memset], |it| is_in(it, 1, AddressSpace::CONSTANT)),
        remedy: Refuse("a kernel cannot write to constant memory"),
    },
    Quirk {
        name: "A `memmove` of 128 bytes or more, or of a variable length",
        affects: GPU,
        symptom: "Between two address spaces, llc fails or deletes it",
        finds: CallOf(&[Memmove], |it| !it.is_constant(3, |bytes| bytes < 128)),
        remedy: Rewrite(call_memmove),
    },
    Quirk {
        name: "A shorter `memmove`",
        affects: GPU,
        symptom: "`opt` 22 can delete it after a `memset`",
        finds: CallOf(&[Memmove], |it| !it.is_constant(3, |bytes| bytes == 0)),
        remedy: Rewrite(load_and_store),
    },
    Quirk {
        name: "A `memcpy` of 128 bytes or more, or of a variable length",
        affects: GPU,
        symptom: "`opt` makes such a `memmove` of two in a row",
        finds: CallOf(&[Memcpy], |it| {
            !it.is_constant(3, |bytes| bytes < 128) && !it.is_hidden_source(2)
        }),
        remedy: Rewrite(|b, it| b.amend_operand(it, 2, opaque_source(b, it.arg(1)))),
    },
    Quirk {
        name: "A `memcpy` to the stack, in a module with vectors of 16 bytes",
        affects: GPU.before_llvm(20),
        symptom: "llc 18 and 19 make a vector load of it, and assume an alignment of 16",
        finds: CallOf(&[Memcpy], may_fill_a_vector),
        remedy: HideFirstOperand,
    },
];

fn is_in(it: &Site<'_>, operand: usize, space: AddressSpace) -> bool {
    it.operand_type(operand).address_space() == Some(space)
}

fn may_fill_a_vector(it @ Site { data, .. }: &Site<'_>) -> bool {
    let is_wide =
        |&ty: &Type| ty.lanes().is_some() && data.types.layout(ty).is_ok_and(|it| it.size >= 16);
    !it.is_constant(3, |bytes| bytes < 16)
        && *it.facts.has_wide_vectors.get_or_init(|| data.used_types.keys().any(is_wide))
        && points_to_stack(data, it.function, it.inst.operands[1]) != OnStack::Never
}

fn load_and_store(b: &Builder<'_>, call: &Original) -> Value {
    let bytes = I8.array(b.as_u128(call.arg(2)).unwrap_or(0) as u64);
    let [to, from] = call
        .args()
        .map(|it| b.bitcast(it, bytes.ptr_in(it.ty.address_space().unwrap_or_default())));
    b.store(to, b.freeze(b.load(from)));
    b.zero(I1)
}

fn call_memmove(b: &Builder<'_>, call: &Original) -> Value {
    let params = [I8.ptr(), I8.ptr(), I64];
    let memmove = b.helper_function("memmove", VOID, &params, move_bytes);
    let [to, from] = call.args().map(|pointer| b.pointer_cast(pointer, I8.ptr()));
    b.call(memmove, [to, from, b.zext_or_trunc(call.arg(2), I64)])
}

/// Copies upwards if the destination is the lower, and else downwards.
fn move_bytes(b: &Builder<'_>, args: &[Value]) {
    let (to, from, len) = (args[0], args[1], args[2]);
    let [entry, copy, done] = [b.current_block(), b.block("copy"), b.block("done")];
    let upwards = b.ult(b.ptrtoint(to, I64), b.ptrtoint(from, I64));
    b.cond_br(b.eq(len, 0), done, copy);

    b.position_at_end(copy);
    let left = b.phi_of([(len, entry)]);
    let fewer = b.sub(left, 1);
    let at = b.select(upwards, b.sub(len, left), fewer);
    b.store(b.gep(to, [at]), b.load(b.gep(from, [at])));
    b.add_incoming(left, fewer, copy);
    b.cond_br(b.eq(fewer, 0), done, copy);
    b.position_at_end(done);
}
