//! Decodes calls, including those of intrinsics and external functions that have side effects.

use super::decoder::Decoder;
use super::linker::Decoded;
use super::scalar::Scalars;
use crate::ir::body::Inst;
use crate::ir::constant::Constant;
use crate::ir::function::FunctionData;
use crate::ir::value::Ref;
use crate::sim::code::{Action, BarrierReduction, Bulk, SpecialRegister, WarpOp};
use crate::sim::finding::Kind;
use crate::sim::memory::AccessKind;

/// Intrinsics that are hints to the compiler.
const IGNORED: [&str; 5] =
    ["lifetime.start", "lifetime.end", "prefetch", "donothing", "sideeffect"];

/// The numbers of a call's input and output registers. Matching on them rejects a callee that was
/// declared with the wrong signature.
type Arity = (usize, usize);

impl<'m> Decoder<'_, 'm> {
    pub(super) fn call(&mut self, inst: &Inst, operands: &[Ref]) -> Decoded<Scalars> {
        let external = self.external(operands[0]);
        let intrinsic =
            external.and_then(FunctionData::intrinsic).and_then(|name| name.strip_prefix("llvm."));
        if let Some(name) = intrinsic
            && let Some(value) = self.pure_intrinsic(name, inst.ty, &operands[1..])?
        {
            return Ok(value);
        }
        let inputs = self.flatten_operands(&operands[usize::from(external.is_some())..])?;
        let value = self.fresh_value(inst.ty)?;
        let outputs = self.flatten(&value, inst.ty)?;
        let arity = (inputs.len(), outputs.len());
        let action = match (external, intrinsic) {
            (None, _) => Some(Action::Call),
            (_, Some(name)) if IGNORED.contains(&name) && outputs.is_empty() => return Ok(value),
            (_, Some(name)) => self.intrinsic(name, &operands[1..], arity)?,
            (Some(function), None) => self.library_function(&function.symbol, arity),
        };
        match (action, external.map_or("", |function| &function.symbol)) {
            (Some(action), _) => self.emit(action, &inputs, &outputs),
            (None, symbol) => self.unsupported(&format!("a call of `{symbol}`, which has no body")),
        }
        Ok(value)
    }

    /// The function that a callee names, if it is only declared.
    fn external(&self, callee: Ref) -> Option<&'m FunctionData> {
        let function = match *self.contents.constants.get(callee)? {
            Constant::Function(index) => &self.contents.functions[index as usize],
            Constant::PointerCast(base) => self.external(base)?,
            _ => return None,
        };
        function.body().is_none().then_some(function)
    }

    fn intrinsic(&mut self, name: &str, args: &[Ref], arity: Arity) -> Decoded<Option<Action>> {
        let bulk = match (name, arity) {
            ("assume", (1, 0)) => return Ok(Some(Action::Assume)),
            ("trap" | "debugtrap", _) => {
                return Ok(Some(Action::Fail(Kind::Trap, "trapped".into())));
            }
            ("memcpy", (4, 0)) => Bulk::Copy,
            ("memmove", (4, 0)) => Bulk::Move,
            ("memset", (4, 0)) => Bulk::Set,
            _ => return Ok(name.strip_prefix("nvvm.").and_then(|name| nvvm(name, arity))),
        };
        self.writable(args[0])?;
        Ok(Some(Action::Bulk(bulk, self.access(AccessKind::Write))))
    }

    fn library_function(&mut self, symbol: &str, arity: Arity) -> Option<Action> {
        let reads = self.access(AccessKind::Read);
        match (symbol, arity) {
            ("vprintf", (2, 0 | 1)) if self.contents.target.is_gpu() => {
                Some(Action::Printf { access: reads, packed: true })
            }
            ("printf", (1.., 0 | 1)) => Some(Action::Printf { access: reads, packed: false }),
            ("__assertfail", (1.., _)) => Some(Action::AssertionFailed(reads)),
            _ => None,
        }
    }
}

fn nvvm(name: &str, arity: Arity) -> Option<Action> {
    let name = name.strip_suffix(".i32").or(name.strip_suffix(".f32")).unwrap_or(name);
    Some(match (name, arity) {
        ("barrier0", (0, 0)) | ("barrier0.popc", (1, 1)) => {
            Action::Barrier(BarrierReduction::Count)
        }
        ("barrier0.and", (1, 1)) => Action::Barrier(BarrierReduction::All),
        ("barrier0.or", (1, 1)) => Action::Barrier(BarrierReduction::Any),
        ("membar.cta", (0, 0)) => Action::Fence { device: false },
        ("membar.gl" | "membar.sys", (0, 0)) => Action::Fence { device: true },
        ("bar.warp.sync", (1, 0)) => Action::WarpOp(WarpOp::Sync),
        ("vote.ballot.sync", (2, 1)) => Action::WarpOp(WarpOp::Ballot),
        ("vote.any.sync", (2, 1)) => Action::WarpOp(WarpOp::Any),
        ("vote.all.sync", (2, 1)) => Action::WarpOp(WarpOp::All),
        ("shfl.sync.idx", (4, 1)) => Action::WarpOp(WarpOp::Index),
        ("shfl.sync.up", (4, 1)) => Action::WarpOp(WarpOp::Up),
        ("shfl.sync.down", (4, 1)) => Action::WarpOp(WarpOp::Down),
        ("shfl.sync.bfly", (4, 1)) => Action::WarpOp(WarpOp::Butterfly),
        ("read.ptx.sreg.laneid", (0, 1)) => Action::ReadSpecial(SpecialRegister::Lane, 0),
        ("read.ptx.sreg.warpsize", (0, 1)) => Action::ReadSpecial(SpecialRegister::WarpSize, 0),
        (_, (0, 1)) => {
            let (register, axis) = name.strip_prefix("read.ptx.sreg.")?.split_once('.')?;
            let id = match register {
                "tid" => SpecialRegister::Thread,
                "ntid" => SpecialRegister::BlockSize,
                "ctaid" => SpecialRegister::Block,
                "nctaid" => SpecialRegister::GridSize,
                _ => return None,
            };
            Action::ReadSpecial(id, ["x", "y", "z"].iter().position(|known| *known == axis)?)
        }
        _ => return None,
    })
}
