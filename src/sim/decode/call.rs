//! Decodes calls, including those of intrinsics and external functions that have side effects.

use super::decoder::Decoder;
use super::linker::Decoded;
use super::scalar::Scalars;
use crate::ir::*;
use crate::sim::code::{Action, BarrierReduction, Bulk, SpecialRegister, WarpOp};
use crate::sim::finding::Kind;
use crate::sim::memory::{AccessKind, Space};
use crate::sim::nvvm;

impl<'m> Decoder<'_, 'm> {
    pub(super) fn call(&mut self, inst: Inst<'_>, operands: &[Ref]) -> Decoded<Scalars> {
        let external = self.external(operands[0]);
        let intrinsic = external.and_then(Intrinsic::of);
        if let Some(intrinsic) = intrinsic
            && let Some(value) = self.pure_intrinsic(intrinsic, inst.ty, &operands[1..])?
        {
            return Ok(value);
        }
        if let Some(function) = external.filter(|_| intrinsic.is_none())
            && let Some(decoded) = self.further_nvvm_intrinsic(inst, function)
        {
            return decoded;
        }
        let mut inputs = self.flatten_operands(&operands[usize::from(external.is_some())..])?;
        match intrinsic.map(Intrinsic::signature) {
            // Every other operation of a warp has its mask first.
            Some(Signature::Redux(_)) => inputs.reverse(),
            Some(Signature::Multiply(Mma::F16)) => {
                let pairs = inputs.drain(..12).collect::<Vec<_>>();
                inputs.splice(..0, self.repack(&pairs, &[16; 12], &[32; 6]));
            }
            _ => {}
        }
        let value = self.fresh_value(inst.ty)?;
        let outputs = self.flatten(&value, inst.ty)?;
        let action = match (external, intrinsic) {
            (None, _) => Some(Action::Call),
            (_, Some(hint)) if hint.signature() == Signature::Hint => return Ok(value),
            (_, Some(intrinsic)) => self.intrinsic(intrinsic, &operands[1..])?,
            (Some(function), None) => {
                self.library_function(&function.symbol, inputs.len(), outputs.len())
            }
        };
        match (action, external.map_or("", |function| &function.symbol)) {
            (Some(action), _) => self.emit(action, &inputs, &outputs),
            (None, symbol) => self.unsupported(&format!("a call of `{symbol}`, which has no body")),
        }
        Ok(value)
    }

    /// One that the builder has no call for.
    fn further_nvvm_intrinsic(
        &mut self,
        inst: Inst<'_>,
        function: &FunctionData,
    ) -> Option<Decoded<Scalars>> {
        let (name, args) =
            (function.intrinsic.as_deref()?.strip_prefix("nvvm.")?, &inst.operands[1..]);
        if let Some(operation) = nvvm::operation(name, function.ty) {
            return Some(self.slow_intrinsic(operation, inst.ty, args));
        }
        let (words, types) = (name.split('.').collect::<Vec<_>>(), function.ty.signature().1);
        let memory = |bytes: u128, ordering, scope| {
            Some(MemoryUse::new(Align::new(bytes as u64).ok()?, false, ordering, scope))
        };
        let relaxed =
            |scope| memory((inst.ty.bits()? / 8).into(), Some(Ordering::Monotonic), scope);
        let is_update = matches!(types, &[pointer, ty @ (I32 | I64 | F32 | F64)] if pointer.is_pointer() && ty == inst.ty);
        Some(match (&words[..], args) {
            (["bar" | "barrier", "sync"], [Ref::I32(0)]) => {
                Ok(self.effect(action_of(Intrinsic::Barrier)?, &[]))
            }
            (["ldg" | "ldu", "global", ..], &[pointer, align]) if types[0].is_pointer() => {
                let load = Op::Load(memory(self.data.scalar_bits(align)?, None, Scope::Device)?);
                self.as_if(inst, load, inst.ty, &[pointer])
            }
            (["atomic", "load", word @ ("inc" | "dec"), "32", ..], _)
                if is_update && inst.ty == I32 =>
            {
                let (memory, counts_up) = (relaxed(Scope::Device)?, *word == "inc");
                self.update(Inst { operands: args, ..inst }, memory, |access| Action::AtomicWrap {
                    access,
                    counts_up,
                })
            }
            (["atomic", word, "gen", sort, scope @ ("cta" | "sys"), ..], _) if is_update => {
                let scope = if *scope == "cta" { Scope::Block } else { Scope::System };
                self.as_if(
                    inst,
                    Op::AtomicRmw(atomic_op(word, sort)?, relaxed(scope)?),
                    inst.ty,
                    args,
                )
            }
            _ => return None,
        })
    }

    /// The function that a callee names, if it is only declared.
    fn external(&self, callee: Ref) -> Option<&'m FunctionData> {
        let address = self.data.constant(callee).and_then(|cast| cast.parts().first());
        self.data.function(*address.unwrap_or(&callee)).filter(|function| function.body().is_none())
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Ref]) -> Decoded<Option<Action>> {
        match intrinsic.signature() {
            Signature::Redux(op) => return Ok(Some(Action::WarpOp(WarpOp::Reduce(op)))),
            Signature::Multiply(mma) => return Ok(Some(Action::Multiply(mma))),
            Signature::LoadMatrices(_, transposed) => {
                let access = self.aligned_read(16, Space::Shared);
                return Ok(Some(Action::LoadMatrices { access, transposed }));
            }
            Signature::CopyAsync(bytes) => {
                return Ok(Some(Action::CopyAsync(self.aligned_read(bytes, Space::Global))));
            }
            _ => {}
        }
        let bulk = match intrinsic {
            Intrinsic::Memcpy => Bulk::Copy,
            Intrinsic::Memmove => Bulk::Move,
            Intrinsic::Memset => Bulk::Set,
            _ => return Ok(action_of(intrinsic)),
        };
        self.writable(args[0])?;
        Ok(Some(Action::Bulk(bulk, self.access(AccessKind::Write))))
    }

    /// The counts of registers rule out a function that was declared with another signature.
    fn library_function(&mut self, symbol: &str, inputs: usize, outputs: usize) -> Option<Action> {
        let reads = self.access(AccessKind::Read);
        match (symbol, (inputs, outputs)) {
            ("vprintf", (2, 0 | 1)) if self.linker.is_gpu() => {
                Some(Action::Printf { access: reads, packed: true })
            }
            ("printf", (1.., 0 | 1)) => Some(Action::Printf { access: reads, packed: false }),
            ("__assertfail", (1.., _)) => Some(Action::AssertionFailed(reads)),
            _ => None,
        }
    }
}

/// What an intrinsic does that neither computes nor touches memory.
pub(super) fn action_of(intrinsic: Intrinsic) -> Option<Action> {
    use Intrinsic::*;
    let register = |register, along: [Intrinsic; 3]| {
        along
            .iter()
            .position(|&row| row == intrinsic)
            .map(|axis| Action::ReadSpecial(register, axis))
    };
    let membar = |scope| Action::Fence { ordering: Ordering::SeqCst, scope, implied: false };
    Some(match intrinsic {
        Assume => Action::Assume,
        Trap | DebugTrap => Action::Fail(Kind::Trap, "trapped".into()),
        Barrier | BarrierCount => Action::Barrier(BarrierReduction::Count),
        BarrierAll => Action::Barrier(BarrierReduction::All),
        BarrierAny => Action::Barrier(BarrierReduction::Any),
        MembarBlock => membar(Scope::Block),
        MembarDevice | MembarSystem => membar(Scope::Device),
        CommitCopies => Action::CommitCopies,
        WaitForCopies => Action::WaitForCopies,
        MatchAny => Action::WarpOp(WarpOp::Match),
        WarpBarrier => Action::WarpOp(WarpOp::Sync),
        VoteBallot => Action::WarpOp(WarpOp::Ballot),
        VoteAny => Action::WarpOp(WarpOp::Any),
        VoteAll => Action::WarpOp(WarpOp::All),
        ShuffleIndex => Action::WarpOp(WarpOp::Index),
        ShuffleUp => Action::WarpOp(WarpOp::Up),
        ShuffleDown => Action::WarpOp(WarpOp::Down),
        ShuffleXor => Action::WarpOp(WarpOp::Butterfly),
        LaneId => Action::ReadSpecial(SpecialRegister::Lane, 0),
        WarpSize => Action::ReadSpecial(SpecialRegister::WarpSize, 0),
        _ => register(SpecialRegister::Thread, [ThreadIdX, ThreadIdY, ThreadIdZ])
            .or(register(SpecialRegister::BlockSize, [BlockSizeX, BlockSizeY, BlockSizeZ]))
            .or(register(SpecialRegister::Block, [BlockIdX, BlockIdY, BlockIdZ]))
            .or(register(SpecialRegister::GridSize, [GridSizeX, GridSizeY, GridSizeZ]))?,
    })
}

/// The operation of an `atom` on a sort of number: `b`, `u`, `s` or `f`.
pub(super) fn atomic_op(word: &str, sort: &str) -> Option<AtomicOp> {
    Some(match (word, sort) {
        ("add", "f") => AtomicOp::FAdd,
        ("add", _) => AtomicOp::Add,
        ("exch", _) => AtomicOp::Xchg,
        ("and", _) => AtomicOp::And,
        ("or", _) => AtomicOp::Or,
        ("xor", _) => AtomicOp::Xor,
        ("max", "s") => AtomicOp::Max,
        ("min", "s") => AtomicOp::Min,
        ("max", "u") => AtomicOp::UMax,
        ("min", "u") => AtomicOp::UMin,
        _ => return None,
    })
}
