//! Replacements for the operations that some llc refuses or gets wrong.
//!
//! Each entry point gives `None` where the plain instruction is right on the target. No replacement
//! adds a block to the caller's function, so callers that write their own phis are not surprised.

use crate::ir::builder::Builder;
use crate::ir::error::ensure;
use crate::ir::opcode::{BinaryOp, CastOp, Op, Predicate};
use crate::ir::types::{BF16, F16, F32, F64, I1, I32, Type};
use crate::ir::value::Value;

type Replacement = Option<Result<Value, String>>;

impl Builder<'_> {
    #[inline]
    pub(super) fn portable_binary(&self, op: BinaryOp, x: Value, y: Value) -> Replacement {
        use BinaryOp::*;
        let wide = || x.ty.scalar().bits() > Some(64);
        match op {
            Mul if x.ty == I1 && self.target().is_gpu() => Some(Ok(self.and(x, y))),
            FRem if self.target().is_gpu() => {
                Some(Ok(self.per_lane(x.ty, &|of| self.fmod(of(x), of(y)))))
            }
            UDiv | SDiv | URem | SRem
                if wide() && self.target().is_gpu() && self.target().llvm() < 19 =>
            {
                Some(Err(format!("dividing {} on a GPU needs a target with_llvm(19)", x.ty)))
            }
            _ => None,
        }
    }

    /// With NaN on the left of `une`, or of a negated `oeq`, llc 14 to 16 give x86-64 a `true` that
    /// widens to 255. They may find that NaN by folding, so the result of those two is frozen.
    #[inline]
    pub(super) fn portable_compare(&self, predicate: Predicate, x: Value, y: Value) -> Replacement {
        if x.is_constant() && self.as_f64(x).is_some_and(f64::is_nan) {
            return Some(Ok(self.bool(predicate.holds(None))));
        }
        let at_risk = matches!(predicate, Predicate::FUne | Predicate::FOeq)
            && !x.is_constant()
            && !y.is_constant()
            && self.target().arch() == "x86_64"
            && self.target().llvm() < 19;
        at_risk.then(|| {
            let plain =
                self.emit_float(Op::Compare(predicate), x.ty.with_scalar(I1), &[x.at, y.at]);
            Ok(self.freeze(plain?))
        })
    }

    pub(super) fn portable_cast(&self, op: CastOp, x: Value, to: Type) -> Replacement {
        use CastOp::*;
        let (gpu, is_vector) = (self.target().is_gpu(), to.lanes().is_some());
        Some(Ok(match (op, x.ty.scalar(), to.scalar()) {
            // llc would call a function whose calling convention changed in LLVM 15.
            (FPTrunc, F64, F16) if self.target().arch() == "x86_64" => {
                self.fptrunc(self.odd_float(x), to)
            }
            // Older llcs would merge this with a load or a store, and drop the conversion.
            (FPExt, F16 | BF16, lane) | (FPTrunc, _, lane @ (F16 | BF16)) if gpu && is_vector => {
                self.per_lane(to, &|of| self.fpcast(of(x), lane))
            }
            // Newer ones would merge this with a store, and write whole bytes.
            (Trunc, _, lane) if gpu && is_vector && lane.bits() < Some(8) => {
                self.per_lane(to, &|of| self.trunc(of(x), lane))
            }
            (AddrSpaceCast, _, lane) if is_vector => {
                self.per_lane(to, &|of| self.addrspacecast(of(x), lane))
            }
            // NVPTX gives 1 for the first, and tests for zero in the other two.
            (SIToFP, I1, _) if gpu => self.select(x, self.constant(to, -1), 0),
            (FPToSI | FPToUI, _, I1) if gpu => self.foge(self.fabs(x), 1),
            _ => return self.check_conversion(x.ty, to).err().map(Err),
        }))
    }

    /// A double as a float whose last bit is set if any was lost, so that a second rounding, to a
    /// narrower type, gives what a single one would.
    fn odd_float(&self, x: Value) -> Value {
        let (float, int) = (x.ty.with_scalar(F32), x.ty.with_scalar(I32));
        let nearest = self.fptrunc(x, float);
        let back = self.fpext(nearest, x.ty);
        let rounded_away = self.zext(self.fogt(self.fabs(back), self.fabs(x)), int);
        let toward_zero = self.sub(self.bitcast(nearest, int), rounded_away);
        self.bitcast(self.or(toward_zero, self.zext(self.fone(back, x), int)), float)
    }

    pub(super) fn check_conversion(&self, from: Type, to: Type) -> Result<(), String> {
        let scalars = [from.scalar(), to.scalar()];
        let wide = scalars.iter().any(|ty| ty.bits() > Some(64));
        let needs_library = wide && scalars.iter().any(|ty| ty.is_float());
        ensure!(
            !needs_library || !self.target().is_gpu() || from.lanes() != to.lanes(),
            "no llc converts {from} to {to} on a GPU: use i64 in between"
        );
        Ok(())
    }

    pub(super) fn portable_intrinsic(&self, name: &str, args: &[Value]) -> Replacement {
        let (target, ty) = (self.target(), args[0].ty);
        let native_extremum =
            target.llvm() >= 19 && ty.scalar() != F16 || target.has_sm(80) && ty == F32;
        Some(Ok(match (name, args) {
            ("llvm.minimum", &[x, y]) if !native_extremum => self.extremum(x, y, false),
            ("llvm.maximum", &[x, y]) if !native_extremum => self.extremum(x, y, true),
            // Without a native instruction llc would compute in float and round twice.
            ("llvm.fma", &[x, y, z]) if ty.scalar() == F16 && !target.has_sm(70) => {
                let wide = |value| self.fpext(value, ty.with_scalar(F64));
                let (x, y, z) = (wide(x), wide(y), wide(z));
                self.fptrunc(self.fadd(self.fmul(x, y), z), ty)
            }
            ("llvm.minnum" | "llvm.maxnum", &[x, y]) if ty.scalar() == F16 && !target.is_gpu() => {
                let wide = ty.with_scalar(F32);
                let args = [self.fpext(x, wide), self.fpext(y, wide)];
                self.fptrunc(self.pure_intrinsic(name, &[wide], wide, &args), ty)
            }
            ("llvm.fshl" | "llvm.fshr", &[high, low, by]) => {
                let (bits, gpu) = (ty.scalar().bits()?, target.is_gpu());
                let variable = matches!(bits, 32 | 64) && self.as_u128(by).is_none();
                if gpu && matches!(bits, 65..128) {
                    return Some(Err(format!("a GPU lacks this for {ty}: use i128")));
                }
                let faulty = !bits.is_power_of_two() || gpu && variable && target.llvm() < 22;
                faulty.then(|| self.funnel_shift(high, low, by, name == "llvm.fshl"))?
            }
            _ => return None,
        }))
    }

    /// NVPTX forgets to reduce the count of a rotation, and llc 14 gets odd widths wrong. With `or`
    /// llc would find the same operation here.
    fn funnel_shift(&self, high: Value, low: Value, by: Value, left: bool) -> Value {
        let bits = high.ty.scalar().bits().unwrap_or(1);
        let by = self.urem(by, bits);
        let rest = self.sub(bits - 1, by);
        match left {
            true => self.xor(self.shl(high, by), self.lshr(self.lshr(low, 1), rest)),
            false => self.xor(self.shl(self.shl(high, 1), rest), self.lshr(low, by)),
        }
    }

    /// A product and whether it overflowed, where an older llc would call a library on a GPU.
    pub(super) fn portable_overflow(&self, name: &str, [x, y]: [Value; 2]) -> Option<[Value; 2]> {
        let bits = x.ty.scalar().bits().filter(|_| self.target().is_gpu())?;
        match name {
            "llvm.umul.with.overflow" if x.ty == I1 => Some([self.and(x, y), self.bool(false)]),
            "llvm.smul.with.overflow" if bits > 64 => {
                let (magnitude, wrapped) = self.umul_with_overflow(self.abs(x), self.abs(y));
                let negative = self.lshr(self.xor(x, y), bits - 1);
                let largest = self.add(negative, u128::MAX >> (129 - bits));
                Some([self.mul(x, y), self.or(wrapped, self.ugt(magnitude, largest))])
            }
            _ => None,
        }
    }

    fn extremum(&self, x: Value, y: Value, largest: bool) -> Value {
        let int = x.ty.with_scalar(Type::int(x.ty.scalar().bits().unwrap_or(0)));
        let (a, b) = (self.bitcast(x, int), self.bitcast(y, int));
        // Equal operands differ at most in the sign of zero.
        let (wins, tie) = match largest {
            true => (self.fogt(x, y), self.and(a, b)),
            false => (self.folt(x, y), self.or(a, b)),
        };
        let other = self.select(self.foeq(x, y), self.bitcast(tie, x.ty), y);
        self.select(self.or(wins, self.funo(x, x)), x, other)
    }

    /// NVPTX computes `x - trunc(x / y) * y`, which is far from exact for large quotients.
    #[inline(never)]
    fn fmod(&self, x: Value, y: Value) -> Value {
        let ty = if x.ty == F64 { F64 } else { F32 };
        let name = format!("fmod.{ty}");
        let function = self
            .helper_function(&name, ty, &[ty, ty], &|b, args| b.long_division(args[0], args[1]));
        self.fptrunc(self.call(function, [self.fpext(x, ty), self.fpext(y, ty)]), x.ty)
    }

    /// Subtracts `|y| * 2^k` wherever it fits, for falling `k`. Every step is exact.
    fn long_division(&self, x: Value, y: Value) -> Value {
        let [entry, grow, shrink, done] =
            [self.current_block(), self.block("grow"), self.block("shrink"), self.block("done")];
        let (dividend, divisor) = (self.fabs(x), self.fabs(y));
        let defined = self.and(self.folt(dividend, f64::INFINITY), self.fogt(divisor, 0));
        let trivial = self.select(defined, x, f64::NAN);
        self.cond_br(self.and(defined, self.foge(dividend, divisor)), grow, done);

        self.position_at_end(grow);
        let (largest, steps) = (self.phi(x.ty), self.phi(I32));
        let (doubled, more_steps) = (self.fadd(largest, largest), self.add(steps, 1));
        self.cond_br(self.fole(doubled, dividend), grow, shrink);

        self.position_at_end(shrink);
        let (rest, multiple, left) = (self.phi(x.ty), self.phi(x.ty), self.phi(I32));
        let smaller = self.select(self.foge(rest, multiple), self.fsub(rest, multiple), rest);
        let (halved, fewer) = (self.fmul(multiple, 0.5), self.sub(left, 1));
        let signed = self.copysign(smaller, x);
        self.cond_br(self.ne(left, 0), shrink, done);

        self.position_at_end(done);
        let result = self.phi(x.ty);
        for (phi, first, from, next, by) in [
            (largest, divisor, entry, doubled, grow),
            (steps, self.i32(0), entry, more_steps, grow),
            (rest, dividend, grow, smaller, shrink),
            (multiple, largest, grow, halved, shrink),
            (left, steps, grow, fewer, shrink),
            (result, trivial, entry, signed, shrink),
        ] {
            self.add_incoming(phi, first, from);
            self.add_incoming(phi, next, by);
        }
        result
    }
}
