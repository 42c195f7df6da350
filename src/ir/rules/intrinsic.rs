//! The one table of the intrinsics whose meaning is known. The builder's methods, the quirks and
//! the simulator all name its rows.

use super::mma::Mma;
use super::types::*;
use crate::ir::data::*;

/// Calls a macro with a row for each intrinsic: its variant, its name after `llvm.` and its
/// [`Signature`]. After `=>` come the builder's method for it, how that reads literals, and its doc.
/// After a comma come the same for a method that also tells whether its result overflowed.
macro_rules! intrinsics {
    ($then:ident) => {
        $then! {
            Sqrt "sqrt" Uniform(Float, 1) => sqrt(x) Either "The square root, correctly rounded.";
            Fabs "fabs" Uniform(Float, 1) => fabs(x) Either "A float's magnitude.";
            Floor "floor" Uniform(Float, 1) => floor(x) Either "Rounds down to a whole number.";
            Ceil "ceil" Uniform(Float, 1) => ceil(x) Either "Rounds up to a whole number.";
            Trunc "trunc" Uniform(Float, 1) => ftrunc(x) Either "Rounds toward zero to a whole number: `llvm.trunc`.";
            Round "round" Uniform(Float, 1) => round(x) Either "Rounds to the nearest whole number, ties away from zero.";
            Rint "rint" Uniform(Float, 1) => rint(x) Either "Rounds to the nearest whole number, ties to even.";
            Copysign "copysign" Uniform(Float, 2) => copysign(x, sign) Either "The magnitude of `x` with the sign of `sign`.";
            Minnum "minnum" Uniform(Float, 2) => minnum(x, y) Either "The smaller float, or the other one if one is NaN.";
            Maxnum "maxnum" Uniform(Float, 2) => maxnum(x, y) Either "The larger float, or the other one if one is NaN.";
            Minimum "minimum" Uniform(Float, 2) => minimum(x, y) Either "The smaller float, with -0 below 0, or NaN if either is.";
            Maximum "maximum" Uniform(Float, 2) => maximum(x, y) Either "The larger float, with -0 below 0, or NaN if either is.";
            Fma "fma" Uniform(Float, 3) => fma(x, y, z) Either "`x * y + z`, rounded once.";
            Fmuladd "fmuladd" Uniform(Float, 3) => fmuladd(x, y, z) Either "`x * y + z`, rounded once or twice, whichever is faster.";
            Abs "abs" WithPoisonFlag => abs(x) Signed "An integer's magnitude. The least value is its own.";
            Smin "smin" Uniform(Int, 2) => smin(x, y) Signed "The smaller signed integer.";
            Smax "smax" Uniform(Int, 2) => smax(x, y) Signed "The larger signed integer.";
            Umin "umin" Uniform(Int, 2) => umin(x, y) Unsigned "The smaller unsigned integer.";
            Umax "umax" Uniform(Int, 2) => umax(x, y) Unsigned "The larger unsigned integer.";
            SaddSat "sadd.sat" Uniform(Int, 2) => sadd_sat(x, y) Signed "Signed `x + y`, clamped to the type.";
            UaddSat "uadd.sat" Uniform(Int, 2) => uadd_sat(x, y) Unsigned "Unsigned `x + y`, clamped to the type.";
            SsubSat "ssub.sat" Uniform(Int, 2) => ssub_sat(x, y) Signed "Signed `x - y`, clamped to the type.";
            UsubSat "usub.sat" Uniform(Int, 2) => usub_sat(x, y) Unsigned "Unsigned `x - y`, clamped to the type.";
            Ctpop "ctpop" Uniform(Int, 1) => ctpop(x) Either "The number of set bits.";
            Ctlz "ctlz" WithPoisonFlag => ctlz(x) Either "The number of leading zeros, which for 0 is the width.";
            Cttz "cttz" WithPoisonFlag => cttz(x) Either "The number of trailing zeros, which for 0 is the width.";
            Bswap "bswap" Uniform(Int, 1) => bswap(x) Either "The bytes in reverse order. There must be an even number of them.";
            Bitreverse "bitreverse" Uniform(Int, 1) => bitreverse(x) Either "The bits in reverse order.";
            Fshl "fshl" Uniform(Int, 3) => fshl(high, low, by) Either "The high half of `high:low` shifted left, modulo the width.";
            Fshr "fshr" Uniform(Int, 3) => fshr(high, low, by) Either "The low half of `high:low` shifted right, modulo the width.";
            Expect "expect" Uniform(Int, 2) => expect(x, likely) Either "`x`, with a hint that it usually equals `likely`.";
            Nearbyint "nearbyint" Uniform(Float, 1);
            Canonicalize "canonicalize" Uniform(Float, 1);
            Roundeven "roundeven" Uniform(Float, 1);
            SaddOverflow "sadd.with.overflow" Overflow, sadd_with_overflow Signed "Signed `x + y`";
            UaddOverflow "uadd.with.overflow" Overflow, uadd_with_overflow Unsigned "Unsigned `x + y`";
            SsubOverflow "ssub.with.overflow" Overflow, ssub_with_overflow Signed "Signed `x - y`";
            UsubOverflow "usub.with.overflow" Overflow, usub_with_overflow Unsigned "Unsigned `x - y`";
            SmulOverflow "smul.with.overflow" Overflow, smul_with_overflow Signed "Signed `x * y`";
            UmulOverflow "umul.with.overflow" Overflow, umul_with_overflow Unsigned "Unsigned `x * y`";
            FptosiSat "fptosi.sat" Saturate;
            FptouiSat "fptoui.sat" Saturate;
            Memcpy "memcpy" Transfer;
            Memmove "memmove" Transfer;
            Memset "memset" Fill;
            Assume "assume" Effect(VOID, &[I1]);
            Trap "trap" Effect(VOID, &[]);
            DebugTrap "debugtrap" Effect(VOID, &[]);
            LifetimeStart "lifetime.start" Hint;
            LifetimeEnd "lifetime.end" Hint;
            Prefetch "prefetch" Hint;
            DoNothing "donothing" Hint;
            SideEffect "sideeffect" Hint;
            ScopeDeclaration "experimental.noalias.scope.decl" Hint;
            Barrier "nvvm.barrier0" Effect(VOID, &[]);
            BarrierCount "nvvm.barrier0.popc" Effect(I32, &[I32]);
            BarrierAll "nvvm.barrier0.and" Effect(I32, &[I32]);
            BarrierAny "nvvm.barrier0.or" Effect(I32, &[I32]);
            MembarBlock "nvvm.membar.cta" Effect(VOID, &[]);
            MembarDevice "nvvm.membar.gl" Effect(VOID, &[]);
            MembarSystem "nvvm.membar.sys" Effect(VOID, &[]);
            WarpBarrier "nvvm.bar.warp.sync" Effect(VOID, &[I32]);
            VoteBallot "nvvm.vote.ballot.sync" Effect(I32, &[I32, I1]);
            VoteAny "nvvm.vote.any.sync" Effect(I1, &[I32, I1]);
            VoteAll "nvvm.vote.all.sync" Effect(I1, &[I32, I1]);
            ShuffleIndex "nvvm.shfl.sync.idx" Shuffle;
            ShuffleUp "nvvm.shfl.sync.up" Shuffle;
            ShuffleDown "nvvm.shfl.sync.down" Shuffle;
            ShuffleXor "nvvm.shfl.sync.bfly" Shuffle;
            MatchAny "nvvm.match.any.sync.i32" Effect(I32, &[I32, I32]);
            ReduxAdd "nvvm.redux.sync.add" Redux(AtomicOp::Add);
            ReduxAnd "nvvm.redux.sync.and" Redux(AtomicOp::And);
            ReduxOr "nvvm.redux.sync.or" Redux(AtomicOp::Or);
            ReduxXor "nvvm.redux.sync.xor" Redux(AtomicOp::Xor);
            ReduxMin "nvvm.redux.sync.min" Redux(AtomicOp::Min);
            ReduxMax "nvvm.redux.sync.max" Redux(AtomicOp::Max);
            ReduxUmin "nvvm.redux.sync.umin" Redux(AtomicOp::UMin);
            ReduxUmax "nvvm.redux.sync.umax" Redux(AtomicOp::UMax);
            MmaF16 "nvvm.mma.m16n8k16.row.col.f32.f32" Multiply(Mma::F16);
            MmaBf16 "nvvm.mma.m16n8k16.row.col.bf16" Multiply(Mma::BF16);
            MmaTf32 "nvvm.mma.m16n8k8.row.col.tf32" Multiply(Mma::TF32);
            MmaS8 "nvvm.mma.m16n8k32.row.col.s8" Multiply(Mma::S8);
            MmaF64 "nvvm.mma.m8n8k4.row.col.f64" Multiply(Mma::F64);
            Ldmatrix1 "nvvm.ldmatrix.sync.aligned.m8n8.x1.b16" LoadMatrices(1, false);
            Ldmatrix2 "nvvm.ldmatrix.sync.aligned.m8n8.x2.b16" LoadMatrices(2, false);
            Ldmatrix4 "nvvm.ldmatrix.sync.aligned.m8n8.x4.b16" LoadMatrices(4, false);
            Ldmatrix1Trans "nvvm.ldmatrix.sync.aligned.m8n8.x1.trans.b16" LoadMatrices(1, true);
            Ldmatrix2Trans "nvvm.ldmatrix.sync.aligned.m8n8.x2.trans.b16" LoadMatrices(2, true);
            Ldmatrix4Trans "nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16" LoadMatrices(4, true);
            CopyAsync4 "nvvm.cp.async.ca.shared.global.4.s" CopyAsync(4);
            CopyAsync8 "nvvm.cp.async.ca.shared.global.8.s" CopyAsync(8);
            CopyAsync16 "nvvm.cp.async.cg.shared.global.16.s" CopyAsync(16);
            CommitCopies "nvvm.cp.async.commit.group" Effect(VOID, &[]);
            WaitForCopies "nvvm.cp.async.wait.group" Effect(VOID, &[I32]);
            ThreadIdX "nvvm.read.ptx.sreg.tid.x" Pure(I32, &[]);
            ThreadIdY "nvvm.read.ptx.sreg.tid.y" Pure(I32, &[]);
            ThreadIdZ "nvvm.read.ptx.sreg.tid.z" Pure(I32, &[]);
            BlockSizeX "nvvm.read.ptx.sreg.ntid.x" Pure(I32, &[]);
            BlockSizeY "nvvm.read.ptx.sreg.ntid.y" Pure(I32, &[]);
            BlockSizeZ "nvvm.read.ptx.sreg.ntid.z" Pure(I32, &[]);
            BlockIdX "nvvm.read.ptx.sreg.ctaid.x" Pure(I32, &[]);
            BlockIdY "nvvm.read.ptx.sreg.ctaid.y" Pure(I32, &[]);
            BlockIdZ "nvvm.read.ptx.sreg.ctaid.z" Pure(I32, &[]);
            GridSizeX "nvvm.read.ptx.sreg.nctaid.x" Pure(I32, &[]);
            GridSizeY "nvvm.read.ptx.sreg.nctaid.y" Pure(I32, &[]);
            GridSizeZ "nvvm.read.ptx.sreg.nctaid.z" Pure(I32, &[]);
            LaneId "nvvm.read.ptx.sreg.laneid" Pure(I32, &[]);
            WarpSize "nvvm.read.ptx.sreg.warpsize" Pure(I32, &[]);
            IsLocal "nvvm.isspacep.local" SpaceTest;
            ApproxEx2 "nvvm.ex2.approx.f" Pure(F32, &[F32]);
            ApproxEx2Ftz "nvvm.ex2.approx.ftz.f" Pure(F32, &[F32]);
            ApproxLg2 "nvvm.lg2.approx.f" Pure(F32, &[F32]);
            ApproxLg2Ftz "nvvm.lg2.approx.ftz.f" Pure(F32, &[F32]);
            ApproxRsqrt "nvvm.rsqrt.approx.f" Pure(F32, &[F32]);
            ApproxRsqrtFtz "nvvm.rsqrt.approx.ftz.f" Pure(F32, &[F32]);
            ApproxRcp "nvvm.rcp.approx.f" Pure(F32, &[F32]);
            ApproxRcpFtz "nvvm.rcp.approx.ftz.f" Pure(F32, &[F32]);
            ApproxSqrt "nvvm.sqrt.approx.f" Pure(F32, &[F32]);
            ApproxSqrtFtz "nvvm.sqrt.approx.ftz.f" Pure(F32, &[F32]);
            ApproxSin "nvvm.sin.approx.f" Pure(F32, &[F32]);
            ApproxSinFtz "nvvm.sin.approx.ftz.f" Pure(F32, &[F32]);
            ApproxCos "nvvm.cos.approx.f" Pure(F32, &[F32]);
            ApproxCosFtz "nvvm.cos.approx.ftz.f" Pure(F32, &[F32]);
            ApproxDiv "nvvm.div.approx.f" Pure(F32, &[F32, F32]);
            ApproxDivFtz "nvvm.div.approx.ftz.f" Pure(F32, &[F32, F32]);
        }
    };
}
pub(crate) use intrinsics;

/// The operands and the result of an intrinsic.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signature {
    /// So many operands and a result, all of one type.
    Uniform(Class, usize),
    /// An integer, and an `i1` that makes the result poison at one edge value.
    WithPoisonFlag,
    /// Two integers give one more, and an `i1`.
    Overflow,
    /// A float gives an integer of the width that the call states.
    Saturate,
    /// Two pointers, a length, and whether the copy is volatile.
    Transfer,
    /// A pointer, a byte, a length, and whether the stores are volatile.
    Fill,
    /// A mask of lanes, an `i32` or a `float` to exchange, a lane and a clamp.
    Shuffle,
    /// An `i32`, and the mask of the lanes that combine theirs so.
    Redux(AtomicOp),
    /// The registers of three matrices give a struct of those of the result.
    Multiply(Mma),
    /// The address of a row gives an `i32` of each of so many matrices, which may be transposed.
    LoadMatrices(usize, bool),
    /// A shared and a global pointer to so many bytes, and how many of those are read.
    CopyAsync(u32),
    /// A generic pointer gives an `i1`.
    SpaceTest,
    /// A fixed result and operands. It does nothing but compute.
    Pure(Type, &'static [Type]),
    /// A fixed result and operands.
    Effect(Type, &'static [Type]),
    /// Advice to the compiler, with any operands and no result.
    Hint,
}

macro_rules! define_intrinsic {
    ($($variant:ident $name:literal $signature:expr $(=> $method:ident $args:tt $sign:ident $doc:literal)? $(, $checked:ident $reads:ident $sum:literal)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Intrinsic { $($variant),* }

        impl Intrinsic {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn named(name: &str) -> Option<Intrinsic> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            pub fn signature(self) -> Signature {
                use {Class::*, Signature::*};
                match self { $(Self::$variant => $signature),* }
            }
        }
    };
}
intrinsics!(define_intrinsic);

impl Intrinsic {
    /// The row that a function stands for, if it was declared with that row's name and signature.
    pub fn of(function: &FunctionData) -> Option<Intrinsic> {
        let (name, (result, params, _)) = (function.intrinsic.as_deref()?, function.ty.signature());
        // A user may have written a shuffle's type into its name.
        let bare = name.strip_suffix(".i32").or(name.strip_suffix(".f32")).unwrap_or(name);
        let row = Intrinsic::named(name).or_else(|| Intrinsic::named(bare));
        row.filter(|row| row.result(params, result) == Ok(result))
    }

    /// The type of the result for these operands. Only a conversion looks at `stated`.
    pub fn result(self, params: &[Type], stated: Type) -> Checked<Type> {
        use Signature::*;
        let is_span = |start: Type, len: Type| start.is_pointer() && len.is_int();
        let misfit = || format!("llvm.{} cannot take {params:?}", self.name());
        Ok(match (self.signature(), params) {
            _ if params.iter().chain([&stated]).any(|it| it.is_wide_int()) => return Err(misfit()),
            (Uniform(class, count), &[ty, ..]) if params.len() == count => {
                params.iter().try_for_each(|&other| check_alike(ty, other))?;
                check_class(ty, class)?;
                let even_bytes = ty.scalar().bits().is_some_and(|bits| bits % 16 == 0);
                ensure!(self != Intrinsic::Bswap || even_bytes, "{ty} has no even number of bytes");
                ty
            }
            (WithPoisonFlag, &[ty, I1]) => check_class(ty, Class::Int).map(|()| ty)?,
            (Overflow, &[x, y]) => {
                check_alike(x, y).and(check_class(x, Class::Int))?;
                Type::structure(&[x, x.with_scalar(I1)])
            }
            (Saturate, &[from]) => check_cast(CastOp::FPToSI, from, stated).map(|()| stated)?,
            (Transfer, &[to, from, len, I1]) if from.is_pointer() && is_span(to, len) => VOID,
            (Fill, &[to, I8, len, I1]) if is_span(to, len) => VOID,
            (Shuffle, &[I32, ty @ (I32 | F32), I32, I32]) => ty,
            (Pure(result, fixed) | Effect(result, fixed), _) if fixed == params => result,
            (SpaceTest, &[ty]) if agree(ty, PTR) => I1,
            (Hint, _) => VOID,
            (Redux(_), &[I32, I32]) => I32,
            (Multiply(mma), _) => mma.result(params).ok_or_else(misfit)?,
            (LoadMatrices(1, _), &[row]) if row.is_pointer() => I32,
            (LoadMatrices(count, _), &[row]) if row.is_pointer() => {
                Type::structure(&vec![I32; count])
            }
            (CopyAsync(_), &[to, from, I32]) if to.is_pointer() && from.is_pointer() => VOID,
            _ => return Err(misfit()),
        })
    }

    /// The types that are mangled onto the name.
    pub fn overloads(self, result: Type, params: &[Type]) -> Vec<Type> {
        match self.signature() {
            Signature::Pure(..) | Signature::Effect(..) => vec![],
            Signature::SpaceTest | Signature::Hint | Signature::CopyAsync(_) => vec![],
            Signature::Redux(_) | Signature::Multiply(_) => vec![],
            Signature::LoadMatrices(..) => vec![params[0]],
            Signature::Uniform(..) | Signature::WithPoisonFlag | Signature::Shuffle => vec![result],
            Signature::Overflow => vec![params[0]],
            Signature::Saturate => vec![result, params[0]],
            Signature::Transfer => params[..3].to_vec(),
            Signature::Fill => vec![params[0], params[2]],
        }
    }

    /// Whether a call does nothing but give its result.
    pub fn is_pure(self) -> bool {
        use Signature::*;
        let of_a_gpu = matches!(self.signature(), Multiply(_) | LoadMatrices(..) | CopyAsync(_));
        !of_a_gpu && !matches!(self.signature(), Transfer | Fill | Effect(..) | Hint)
    }
}
