//! What stands in the place of an intrinsic that the target's LLVM lacks, or spells otherwise.

use super::body::Body;
use super::call::Call;
use super::error::{Result, check, refuse};
use super::intrinsic::call_by_name;
use super::reader::{Header, SymbolKind};
use super::signatures::Row;
use super::token::Kind;
use crate::math;
use crate::{BF16, Builder, F32, F64, F80, I1, I32, PTR, Place, Type, VOID, Value};

impl<'a> Body<'_, 'a> {
    /// Gives the value, unless the intrinsic has none.
    pub fn downgrade(&mut self, row: &Row, call: &Call<'a>) -> Result<Option<Value>> {
        let (b, args, result, at) = (self.b, &call.args[..], call.result, call.callee);
        let too_new = |it: &Self| {
            it.c.error(at, format_args!("{at} needs a target with_llvm({})", row.since.min(22)))
        };
        Ok(Some(match (row.name, args) {
            ("lifetime.start" | "lifetime.end", &[slot]) => {
                let is_slot = self.slots.contains(&slot.into());
                check!(
                    self.c,
                    at,
                    is_slot || slot == b.poison(slot.ty()),
                    "{at} takes an `alloca`"
                );
                call_by_name(b, row.name, VOID, &[b.i64(-1), slot])
            }
            // These only promise something, or keep a value alive for a debugger.
            ("invariant.start" | "invariant.end" | "fake.use", _) => {
                args.iter().for_each(|&arg| _ = b.rebind(arg));
                return Ok((result != VOID).then(|| b.rebind(b.undef(result))));
            }
            ("threadlocal.address" | "ssa.copy", &[x]) => b.rebind(x),
            ("allow.ubsan.check" | "allow.runtime.check", _) => b.rebind(b.bool(true)),
            ("get.rounding", _) => call_by_name(b, "flt.rounds", I32, &[]),
            ("scmp", &[x, y]) => b.sub(b.zext(b.sgt(x, y), result), b.zext(b.slt(x, y), result)),
            ("ucmp", &[x, y]) => b.sub(b.zext(b.ugt(x, y), result), b.zext(b.ult(x, y), result)),
            ("is.fpclass", &[x, classes]) => {
                is_in_classes(b, x, b.as_u128(classes).unwrap_or(0)).ok_or_else(|| too_new(self))?
            }
            ("minimumnum" | "maximumnum", &[x, y]) => {
                let (x, y) = (b.select(b.funo(x, x), y, x), b.select(b.funo(y, y), x, y));
                if row.name == "minimumnum" { b.minimum(x, y) } else { b.maximum(x, y) }
            }
            ("vector.reduce.fmaximum", &[x]) => {
                lanes(b, x).reduce(|x, y| b.maximum(x, y)).unwrap_or(x)
            }
            ("vector.reduce.fminimum", &[x]) => {
                lanes(b, x).reduce(|x, y| b.minimum(x, y)).unwrap_or(x)
            }
            ("vector.reverse" | "experimental.vector.reverse", &[x]) => {
                b.shufflevector(x, x, &Vec::from_iter((0..result.lanes().unwrap_or(0)).rev()))
            }
            (name, _) if name.starts_with("masked.") => with_alignment(b, name, call),
            (name, _)
                if b.target().is_gpu()
                    && (name.starts_with("nvvm.") || elementary(name).is_some()) =>
            {
                self.downgrade_for_gpu(name, call)?
            }
            (name, _) if call.params[0].scalar().is_float() && !b.target().is_gpu() => {
                call_c_library(b, name, result, args).ok_or_else(|| too_new(self))?
            }
            _ => return Err(too_new(self)),
        }))
    }

    fn downgrade_for_gpu(&mut self, name: &str, call: &Call<'a>) -> Result<Value> {
        let (b, args, at) = (self.b, &call.args[..], call.callee);
        let is_first_barrier = b.as_u128(args[0]) == Some(0);
        Ok(match (name, call.result) {
            ("nvvm.reflect", _) => b.rebind(b.i32(self.reflect(call)?)),
            ("nvvm.tanh.approx.f32", _) => math::tanh(b, args[0]),
            _ if !name.starts_with("nvvm.") => elementary(name).map_or(args[0], |it| it(b, args)),
            ("nvvm.fabs", _) => b.fabs(args[0]),
            ("nvvm.fabs.ftz" | "nvvm.ex2.approx" | "nvvm.ex2.approx.ftz", F32) => {
                call_by_name(b, &format!("{name}.f"), F32, args)
            }
            ("nvvm.ex2.approx", F64) => call_by_name(b, "nvvm.ex2.approx.d", F64, args),
            ("nvvm.barrier.cta.sync.aligned.all", _) if is_first_barrier => {
                call_by_name(b, "nvvm.barrier0", VOID, &[])
            }
            ("nvvm.barrier.cta.sync.aligned.all", _) => {
                call_by_name(b, "nvvm.bar.sync", VOID, args)
            }
            (_, I32 | I1) if is_first_barrier => {
                let older = format!("nvvm.barrier0.{}", name.split('.').nth(4).unwrap_or_default());
                let answer = call_by_name(b, &older, I32, &[b.zext(args[1], I32)]);
                if call.result == I1 { b.ne(answer, 0) } else { answer }
            }
            _ => refuse!(self.c, at, "{at} is not supported with these arguments"),
        })
    }

    /// What libdevice is told about the GPU: its compute capability, and to keep subnormals and round exactly.
    fn reflect(&mut self, call: &Call<'a>) -> Result<i32> {
        let token = call
            .start
            .tokens()
            .take_while(|it| it.text != ")")
            .skip(1)
            .find(|it| it.kind == Kind::Global);
        let header = token
            .map(|it| self.symbol_index(it))
            .transpose()?
            .map(|index| &*self.symbols[index].header);
        let Some(&Header { kind: SymbolKind::Variable { .. }, definition: Some(mut c), .. }) =
            header.filter(|_| call.args[0].is_constant())
        else {
            refuse!(self.c, call.callee, "{} takes a constant string", call.callee)
        };
        Ok(match &*c.expect_word("c").and_then(|()| c.bytes())? {
            b"__CUDA_ARCH\0" => 10 * self.module.target().sm().unwrap_or(20) as i32,
            b"__CUDA_PREC_SQRT\0" | b"__CUDA_PREC_DIV\0" => 1,
            _ => 0,
        })
    }
}

/// The functions for which a GPU has no library, and so gets those of the `math` module.
pub(super) fn elementary(name: &str) -> Option<fn(&Builder<'_>, &[Value]) -> Value> {
    Some(match name {
        "exp" => |b, x| math::exp(b, x[0]),
        "exp2" => |b, x| math::exp2(b, x[0]),
        "log" => |b, x| math::log(b, x[0]),
        "log2" => |b, x| math::log2(b, x[0]),
        "sin" => |b, x| math::sin(b, x[0]),
        "cos" => |b, x| math::cos(b, x[0]),
        "tan" => |b, x| math::tan(b, x[0]),
        "asin" => |b, x| math::asin(b, x[0]),
        "acos" => |b, x| math::acos(b, x[0]),
        "atan" => |b, x| math::atan(b, x[0]),
        "sinh" => |b, x| math::sinh(b, x[0]),
        "cosh" => |b, x| math::cosh(b, x[0]),
        "tanh" => |b, x| math::tanh(b, x[0]),
        "pow" => |b, x| math::pow(b, x[0], x[1]),
        "atan2" => |b, x| math::atan2(b, x[0], x[1]),
        _ => return None,
    })
}

fn lanes<'b>(b: &'b Builder<'_>, vector: Value) -> impl Iterator<Item = Value> + 'b {
    (0..vector.ty().lanes().unwrap_or(0)).map(move |lane| b.extractelement(vector, lane))
}

/// From LLVM 22 on, a masked access has its alignment as an attribute, and before as an argument.
fn with_alignment(b: &Builder<'_>, name: &str, call: &Call<'_>) -> Value {
    let pointer = usize::from(call.result == VOID);
    let stated =
        call.alignments.iter().find(|it| it.0 == Place::Param(pointer)).map_or(1, |it| it.1);
    let mut args = call.args.clone();
    args.insert(pointer + 1, b.constant(I32, stated));
    call_by_name(b, name, call.result, &args)
}

/// `classes` has a bit for each of: signalling NaN, quiet NaN, and then infinity, normal, subnormal and zero,
/// first with a minus and then in reverse with a plus.
fn is_in_classes(b: &Builder<'_>, x: Value, classes: u128) -> Option<Value> {
    let (ty, width) = (x.ty(), x.ty().scalar().bits()?);
    let mantissa = match width {
        16 if ty.scalar() == BF16 => 7,
        16 => 10,
        32 => 23,
        64 => 52,
        // It spells out its leading bit, which is set in all but zeros and subnormals.
        80 => 64,
        _ => 112,
    };
    let (sign, normal) = (1u128 << (width - 1), 1u128 << mantissa);
    let leading = if ty.scalar() == F80 { 1 << 63 } else { 0 };
    let (infinity, bits) =
        (sign - normal + leading, b.bitcast(x, ty.with_scalar(Type::int(width))));
    let quiet = infinity + if leading == 0 { normal / 2 } else { leading / 2 };
    let magnitudes = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
    let nans = [(0, infinity + 1..quiet), (1, quiet..sign)]
        .map(|(bit, range)| (bit, b.and(bits, sign - 1), range));
    let numbers = (0..4)
        .zip(magnitudes)
        .flat_map(|(at, it)| [(5 - at, bits, sign + it.start..sign + it.end), (6 + at, bits, it)]);
    let chosen = nans.into_iter().chain(numbers).filter(|it| classes >> it.0 & 1 == 1);
    let tests =
        chosen.map(|(_, bits, range)| b.ult(b.sub(bits, range.start), range.end - range.start));
    Some(tests.fold(b.ne(bits, bits), |any, it| b.or(any, it)))
}

/// Calls the function of the C library that llc would call. Two results come by way of stack slots.
fn call_c_library(b: &Builder<'_>, name: &str, result: Type, args: &[Value]) -> Option<Value> {
    let ty = args[0].ty();
    if ty.lanes().is_some() && result == ty {
        let lane = |at: u32| {
            call_c_library(
                b,
                name,
                ty.scalar(),
                &Vec::from_iter(args.iter().map(|&it| b.extractelement(it, at))),
            )
        };
        return Some(b.aggregate(ty, (0..ty.lanes()?).map(lane).collect::<Option<Vec<_>>>()?));
    }
    let suffix = [(F32, "f"), (F64, ""), (F80, "l")].into_iter().find(|it| it.0 == ty)?.1;
    let call = |name: &str, args: &[Value]| {
        let (name, signature) = (
            format!("{name}{suffix}"),
            Type::function(ty, &Vec::from_iter(args.iter().map(|it| it.ty()))),
        );
        let function = b.get_function(&name).unwrap_or_else(|| b.declare(&name, signature));
        b.call_as(signature, function, args)
    };
    Some(match (name, b.fields(result)) {
        ("sincos", _) => {
            b.aggregate(result, ["sin", "cos"].map(|it| call_by_name(b, it, ty, args)))
        }
        (_, Some(&[_, second])) if second == ty || second == I32 => {
            let slot = b.retype_pointer(b.alloca(second), PTR);
            b.aggregate(result, [call(name, &[args[0], slot]), b.load_as(second, slot)])
        }
        (_, None) if args.iter().all(|it| it.ty() == ty || it.ty() == I32) => call(name, args),
        _ => return None,
    })
}
