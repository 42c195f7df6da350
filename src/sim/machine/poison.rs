//! Poison: how it passes from a step's inputs to its outputs, and the finding when it is used.

use super::context::Context;
use super::state::Machine;
use crate::ir::flags::Flags;
use crate::ir::opcode::{BinaryOp, Op};
use crate::sim::code::{Action, Pc};
use crate::sim::finding::{Finding, Kind, line};
use crate::sim::register::{Mask, POISON, Register, UNDEF, first};

/// Makes a step's one output poison just where an input is, or the step broke a promise.
#[inline(always)]
pub(super) fn settle_poison(at: &Context, [x, y, z]: &[&Register; 3], broken: Mask) {
    at.output(0).cleanse(at.mask);
    if (broken | x.poison() | y.poison() | z.poison()) & at.mask != 0 {
        spread_poison(at, broken);
    }
}

#[cold]
pub(super) fn spread_poison(at: &Context, broken: Mask) {
    for output in at.each_output() {
        output.cleanse(at.mask);
        output.spoil(broken, at.pc);
        (0..at.inputs.len()).rev().for_each(|index| output.inherit(at.input(index), at.mask));
    }
}

impl Machine<'_> {
    /// An input that must not be poison in any lane, with what it is for.
    #[inline(always)]
    pub(super) fn defined<'a>(
        &self,
        at: &Context<'a>,
        input: usize,
        role: &str,
    ) -> Result<&'a Register, Finding> {
        let register = at.input(input);
        match register.poison() & at.mask {
            0 => Ok(register),
            poisoned => Err(self.poison_used(at.pc, register, first(poisoned), role)),
        }
    }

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
            Action::Exchange(_) => {
                (Kind::UndefinedValue, "a shuffle read a lane that took no part".into())
            }
            _ => (
                Kind::BrokenPromise,
                format!("`{}` {}", source.op.mnemonic(), offence(source.op, source.flags)),
            ),
        };
        let message = format!("{role} is poison: at {}, {what}", line(source.origin));
        self.finding(kind, pc, lane, message).related_to(Some(source.origin))
    }
}

/// How an instruction makes poison.
fn offence(op: Op, flags: Flags) -> String {
    let shifts = matches!(op, Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr));
    match op {
        _ if shifts && flags == Flags::NONE => "shifted by the width or more".into(),
        _ if shifts => format!("broke its promise of `{flags:?}`, or shifted by the width or more"),
        Op::Gep { .. } => "broke its promise of `inbounds`".into(),
        Op::Cast(_) => "got a float that is out of range".into(),
        Op::ExtractElement | Op::InsertElement => "got a lane that is out of range".into(),
        _ if flags != Flags::NONE => format!("broke its promise of `{flags:?}`"),
        _ => "gave a value outside the range that was promised".into(),
    }
}
