//! Poison: how it passes from a step's inputs to its outputs, and the finding when it is used.

use super::context::Context;
use super::state::Machine;
use crate::ir::{BinaryOp, Flags, Op};
use crate::sim::code::{Action, Pc};
use crate::sim::finding::{Finding, Kind};
use crate::sim::register::{Mask, POISON, Register, UNDEF, first};

/// Makes a step's only output poison in exactly the lanes where an input is poison, and in
/// `new_poison`.
#[inline(always)]
pub(super) fn update_poison(cx: &Context, [x, y, z]: &[&Register; 3], new_poison: Mask) {
    cx.output(0).clear_poison(cx.mask);
    if (new_poison | x.poison() | y.poison() | z.poison()) & cx.mask != 0 {
        propagate_poison(cx, new_poison);
    }
}

/// The general case of [`update_poison`], for any number of inputs and outputs.
#[cold]
pub(super) fn propagate_poison(cx: &Context, new_poison: Mask) {
    for output in cx.each_output() {
        output.clear_poison(cx.mask);
        output.set_poison(new_poison, cx.pc);
        (0..cx.inputs.len())
            .rev()
            .for_each(|index| output.inherit_poison(cx.input(index), cx.mask));
    }
}

impl Machine<'_> {
    /// An input that must not be poison in any active lane. `role` names it in the finding.
    pub(super) fn defined_input<'a>(
        &self,
        cx: &Context<'a>,
        input: usize,
        role: &str,
    ) -> Result<&'a Register, Finding> {
        let register = cx.input(input);
        match register.poison() & cx.mask {
            0 => Ok(register),
            poisoned => Err(self.poison_used(cx.pc, register, first(poisoned), role)),
        }
    }

    /// The finding for a use of poison, which points to the instruction that made it.
    #[cold]
    pub(super) fn poison_used(
        &self,
        pc: Pc,
        register: &Register,
        lane: usize,
        role: &str,
    ) -> Finding {
        let cause = match register.cause(lane).unwrap_or(POISON) {
            UNDEF => {
                return self.finding(Kind::UndefinedValue, pc, lane, format!("{role} is undef"));
            }
            POISON => {
                return self.finding(Kind::UndefinedValue, pc, lane, format!("{role} is poison"));
            }
            cause => cause as usize,
        };
        let source = self.program.sources[cause];
        let (kind, what) = match self.program.steps[cause].action {
            Action::WarpOp(_) => {
                (Kind::UndefinedValue, "a shuffle read a lane that took no part".into())
            }
            _ => (
                Kind::BrokenPromise,
                format!("`{}` {}", source.op.mnemonic(), poison_reason(source.op)),
            ),
        };
        let message = format!("{role} is poison: at {}, {what}", source.origin);
        self.finding(kind, pc, lane, message).related_to(Some(source.origin))
    }
}

/// Explains why an instruction made poison.
fn poison_reason(op: Op) -> String {
    let flags = op.flags();
    let shifts = matches!(op, Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr, _));
    match op {
        _ if shifts && flags == Flags::NONE => "shifted by the width or more".into(),
        _ if shifts => format!("broke its promise of `{flags:?}`, or shifted by the width or more"),
        Op::Gep(..) => "broke its promise of `inbounds`".into(),
        Op::Cast(_) => "got a float that is out of range".into(),
        Op::ExtractElement | Op::InsertElement => "got a lane that is out of range".into(),
        _ if flags != Flags::NONE => format!("broke its promise of `{flags:?}`"),
        _ => "gave a value outside the range that was promised".into(),
    }
}
