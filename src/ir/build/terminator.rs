//! The instructions that end a block.

use super::builder::Builder;
use super::operand::Operand;
use super::value::{Block, Value};
use crate::ir::data::*;
use crate::ir::rules::Intrinsic;
use crate::ir::target::Feature;

/// # Terminators
impl Builder<'_> {
    /// Returns a value.
    #[track_caller]
    pub fn ret(&self, value: impl Into<Operand>) {
        let value = value.into();
        self.build("ret", || match self.function_type.signature().0 {
            VOID if value.ty() == Some(VOID) => self.emit(Op::Ret, VOID, &[]),
            VOID => self.emit(Op::Ret, VOID, &[self.operand_or(value, F64, Sign::Either)?]),
            result => self.emit(Op::Ret, VOID, &[self.operand(value, result)?]),
        });
    }

    /// Returns from a `void` function.
    #[track_caller]
    pub fn ret_void(&self) {
        self.build("ret", || self.emit(Op::Ret, VOID, &[]));
    }

    /// Jumps to a block.
    #[track_caller]
    pub fn br(&self, to: Block) {
        self.build("br", || self.emit(Op::Br, VOID, &[to.operand()]));
    }

    /// Jumps to one of two blocks.
    #[track_caller]
    pub fn cond_br(&self, condition: Value, if_true: Block, if_false: Block) {
        let operands = [condition, if_true.operand(), if_false.operand()];
        self.build("br", || self.emit(Op::CondBr, VOID, &operands));
    }

    /// Jumps to the block of the constant that equals `value`, or else to `default`.
    #[track_caller]
    pub fn switch<C: Into<Operand>>(
        &self,
        value: Value,
        default: Block,
        cases: impl IntoIterator<Item = (C, Block)>,
    ) {
        let cases: Vec<_> = cases.into_iter().map(|(case, block)| (case.into(), block)).collect();
        self.build("switch", || {
            let mut operands = vec![value, default.operand()];
            for (case, block) in cases {
                operands.extend([self.constant_operand(case, value.ty)?, block.operand()]);
            }
            self.emit(Op::Switch, VOID, &operands)
        });
    }

    /// The address of a block, as a constant [`PTR`] for [`indirectbr`](Self::indirectbr). It can
    /// stand in an initialiser.
    #[track_caller]
    pub fn block_address(&self, block: Block) -> Value {
        self.build("block_address", || {
            self.target().require(Feature::BlockAddresses).and(self.own(block.operand()))?;
            ensure!(block.id != BlockId::ENTRY, "nothing can branch to the entry block");
            let function = self.function_id().ok_or("the function belongs to another module")?;
            let label = self.draft.borrow_mut().labels.intern(block.id);
            let ty = Type::opaque_ptr(self.data.borrow().types.data_layout.program_space);
            Ok(self.pooled(ty, Constant::BlockAddress(function, label)))
        })
    }

    /// Jumps to the block at an address, which must be one of these.
    #[track_caller]
    pub fn indirectbr(&self, address: Value, blocks: &[Block]) {
        self.build("indirectbr", || {
            self.target().require(Feature::BlockAddresses)?;
            let operands = [address].into_iter().chain(blocks.iter().map(|it| it.operand()));
            self.emit(Op::IndirectBr, VOID, &Vec::from_iter(operands))
        });
    }

    /// Promises that control never gets here.
    #[track_caller]
    pub fn unreachable(&self) {
        self.build("unreachable", || self.emit(Op::Unreachable, VOID, &[]));
    }

    /// Stops the program, or the kernel, with an error. This ends the block.
    #[track_caller]
    pub fn trap(&self) {
        self.intrinsic(Intrinsic::Trap, &[]);
        self.build("trap", || self.emit(Op::Unreachable, VOID, &[]));
    }

    /// Returns what a function's closure gave, unless that ended in a terminator of its own.
    #[track_caller]
    pub(crate) fn return_all(&self, results: &[Value]) {
        match *results {
            _ if self.is_terminated() => {}
            [] => self.ret_void(),
            [result] => self.ret(result),
            _ => self.ret(self.aggregate(self.function_type.signature().0, results)),
        }
    }
}
