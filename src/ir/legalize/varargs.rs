//! The targets on which llc reads variable arguments wrongly.

use super::quirk::{Finds::*, Group::Rare, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::*;
use crate::ir::target::Family;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`va_arg` of an `i32` under the convention of Windows",
        affects: X86,
        symptom: "llc steps over 4 bytes, not 8",
        finds: Among(Rare, |it| {
            let is_win64 = it.data.functions[it.function].convention == Convention::Win64;
            it.inst.op == Op::VaArg && it.inst.ty == I32 && (is_win64 || it.target.is_windows())
        }),
        remedy: Rewrite(|b, it| b.trunc(b.va_arg(it.arg(0), I64), I32)),
    },
    Quirk {
        name: "`va_arg`",
        affects: only("AArch64 but Apple and Windows", |it| {
            it.family() == Family::AArch64 && !it.is_apple() && !it.is_windows()
        }),
        symptom: "llc takes the list for a plain pointer",
        finds: Among(Rare, |it| it.inst.op == Op::VaArg),
        remedy: Rewrite(read_from_registers_or_stack),
    },
];

/// The list has the next argument on the stack, the ends of the saved integer and float registers,
/// and the offset from each end, which is negative while a register is left.
fn read_from_registers_or_stack(b: &Builder<'_>, it: &Original) -> Value {
    let (list, is_float) =
        (Type::structure(&[PTR, PTR, PTR, I32, I32]), u32::from(it.result.ty == F64));
    let [stack, end, offset] =
        [0, 1 + is_float, 3 + is_float].map(|at| b.struct_gep_as(list, it.arg(0), at));
    let (on_stack, from_end) = (b.load_as(PTR, stack), b.load_as(I32, offset));
    let is_saved = b.slt(from_end, 0);
    b.store(offset, b.add(from_end, b.select(is_saved, b.constant(I32, 8 << is_float), 0)));
    b.store(stack, b.gep_as(I8, on_stack, [b.select(is_saved, b.i64(0), 8)]));
    let saved = b.gep_as(I8, b.load_as(PTR, end), [from_end]);
    b.load_as(it.result.ty, b.select(is_saved, saved, on_stack))
}
