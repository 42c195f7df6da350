//! The instructions that end a block.

use rustc_hash::FxHashSet;

use crate::ir::builder::Builder;
use crate::ir::error::ensure;
use crate::ir::function::signature;
use crate::ir::lists::Gather;
use crate::ir::opcode::Op;
use crate::ir::operand::Operand;
use crate::ir::types::{I1, VOID};
use crate::ir::value::{Block, Ref, Value};

/// # Terminators
impl Builder<'_> {
    /// Returns a value.
    #[track_caller]
    pub fn ret(&self, value: impl Into<Operand>) {
        let value = value.into();
        self.build("ret", || {
            let result = signature(self.current_function().ty()).0;
            if result == VOID && value.ty() == Some(VOID) {
                return self.emit(Op::Ret, VOID, &[]);
            }
            ensure!(result != VOID, "the function returns void, but a value is given");
            self.emit(Op::Ret, VOID, &[self.operand(value, result)?.at])
        });
    }

    /// Returns from a `void` function.
    #[track_caller]
    pub fn ret_void(&self) {
        self.build("ret", || {
            let result = signature(self.current_function().ty()).0;
            ensure!(result == VOID, "the function returns {result}, but no value is given");
            self.emit(Op::Ret, VOID, &[])
        });
    }

    /// Jumps to a block.
    #[inline(never)]
    #[track_caller]
    pub fn br(&self, to: Block) {
        self.build("br", || self.emit(Op::Br, VOID, &[self.destination(to)?]));
    }

    /// Jumps to one of two blocks.
    #[inline(never)]
    #[track_caller]
    pub fn cond_br(&self, condition: Value, if_true: Block, if_false: Block) {
        self.build("br", || {
            ensure!(condition.ty == I1, "the condition is {}, but must be i1", condition.ty);
            let (yes, no) = (self.destination(if_true)?, self.destination(if_false)?);
            self.emit(Op::CondBr, VOID, &[self.own(condition)?, yes, no])
        });
    }

    /// Jumps to the block of the constant that equals `value`, or else to `default`.
    #[track_caller]
    pub fn switch<C: Into<Operand>>(
        &self,
        value: Value,
        default: Block,
        cases: impl IntoIterator<Item = (C, Block)>,
    ) {
        let cases = cases.into_iter().map(|(case, block)| (case.into(), block)).gather();
        self.build("switch", || {
            ensure!(value.ty.is_int(), "needs an integer, but got {}", value.ty);
            let mut operands = vec![self.own(value)?, self.destination(default)?];
            let mut seen = FxHashSet::default();
            for (case, block) in cases {
                let case = self.constant_operand(case, value.ty)?;
                let number = self.as_i128(case).ok_or("a case must be a number")?;
                ensure!(seen.insert(case.at), "case {number} appears twice");
                operands.extend_from_slice(&[case.at, self.destination(block)?]);
            }
            self.emit(Op::Switch, VOID, &operands)
        });
    }

    /// Promises that control never gets here.
    #[track_caller]
    pub fn unreachable(&self) {
        self.build("unreachable", || {
            // Older NVPTX back ends emit nothing, so ptxas would see control fall through.
            if self.target().is_gpu() && self.target().llvm() < 19 && !self.is_terminated() {
                self.call_intrinsic("llvm.trap", &[], VOID, &[]);
            }
            self.emit(Op::Unreachable, VOID, &[])
        });
    }

    /// Stops the program, or the kernel, with an error. This ends the block.
    #[track_caller]
    pub fn trap(&self) {
        self.call_intrinsic("llvm.trap", &[], VOID, &[]);
        self.build("trap", || self.emit(Op::Unreachable, VOID, &[]));
    }

    /// Returns what a function's closure gave, unless that ended in a terminator of its own.
    #[inline(never)]
    #[track_caller]
    pub(crate) fn return_all(&self, results: &[Value]) {
        match *results {
            _ if self.is_terminated() => {}
            [] => self.ret_void(),
            [result] => self.ret(result),
            _ => self.ret(self.aggregate(signature(self.current_function().ty()).0, results)),
        }
    }

    #[inline(never)]
    fn destination(&self, block: Block) -> Result<Ref, String> {
        let index = self.block_index(block)?;
        ensure!(index != 0, "nothing can branch to the entry block");
        Ok(Ref::Block(index))
    }
}
