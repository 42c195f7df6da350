//! The GPU's scalar arithmetic that the builder has no calls for, such as `fma.rz.ftz.f` or `d2i.rn`.
//! CUDA's builtins and libdevice are made of it, as NVVM's intrinsics and as inline assembly.

use std::cmp::Ordering::{self, Greater, Less};

use super::code::SlowOp;
use super::intrinsics::{below, narrow_fma};
use crate::ir::{F32, F64, FloatFormat, I32, I64, Type, mask, signed};

#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Nearest,
    TowardZero,
    Up,
    Down,
}

/// What a name says between its operation and its type.
#[derive(Clone, Copy)]
struct Mode {
    rounding: Rounding,
    /// Whether a subnormal `float` counts as zero.
    flushes: bool,
}

/// What an intrinsic computes, if it is known and has this signature. `name` is without `llvm.nvvm.`.
pub(super) fn operation(name: &str, signature: Type) -> Option<SlowOp> {
    let (params, result, op) = on_bits(name).or_else(|| on_numbers(name))?;
    (signature == Type::function(result, &params)).then_some(op)
}

/// The same for the words of a PTX opcode.
pub(super) fn instruction(words: &[&str], signature: Type) -> Option<SlowOp> {
    let (params, op): (&[Type], SlowOp) = match *words {
        ["prmt", "b32"] => return operation("prmt", signature),
        ["cvt", "rn", pair @ ("f16x2" | "bf16x2"), "f32"] => {
            let format = if pair == "f16x2" { FloatFormat::HALF } else { FloatFormat::BFLOAT };
            let narrow = move |x: u128| u128::from(format.encode(f32::from_bits(x as u32).into()));
            (&[F32; 2], Box::new(move |[high, low, _]| Some(narrow(high) << 16 | narrow(low))))
        }
        ["dp4a", left @ ("s32" | "u32"), right @ ("s32" | "u32")] => {
            let signs = [left, right].map(|it| it == "s32");
            (&[I32; 3], Box::new(move |args| Some(dot_of_bytes(args, signs))))
        }
        ["fma", "rn", "bf16x2"] => (&[I32; 3], Box::new(bfloat_pair_fma)),
        [ref name @ .., "f32"] => return operation(&(name.join(".") + ".f"), signature),
        [ref name @ .., "f64"] => return operation(&(name.join(".") + ".d"), signature),
        _ => return None,
    };
    (signature == Type::function(I32, params)).then_some(op)
}

fn dot_of_bytes([x, y, sum]: [u128; 3], [x_has_sign, y_has_sign]: [bool; 2]) -> u128 {
    let bytes = |word: u128, has_sign: bool| {
        (word as u32).to_le_bytes().map(|it| if has_sign { i32::from(it as i8) } else { it.into() })
    };
    let products = std::iter::zip(bytes(x, x_has_sign), bytes(y, y_has_sign)).map(|it| it.0 * it.1);
    (products.fold(sum as i32, i32::wrapping_add) as u32).into()
}

fn bfloat_pair_fma(args: [u128; 3]) -> Option<u128> {
    let half = |shift: u32| {
        let operands = args.map(|bits| FloatFormat::BFLOAT.decode((bits >> shift) as u64 & 0xffff));
        u128::from(FloatFormat::BFLOAT.encode(narrow_fma(operands))) << shift
    };
    Some(half(0) | half(16))
}

/// The parameters, the result, and how that is computed.
type Known = (Vec<Type>, Type, SlowOp);
type OnBits = fn([u128; 3]) -> u128;

fn on_bits(name: &str) -> Option<Known> {
    fn int(x: u128) -> i128 {
        (x as i32).into()
    }
    let (params, result, op): (&[Type], Type, OnBits) = match name {
        "mulhi.i" => (&[I32; 2], I32, |[x, y, _]| (int(x) * int(y)) as u128 >> 32),
        "mulhi.ui" => (&[I32; 2], I32, |[x, y, _]| (x * y) >> 32),
        "mulhi.ll" => {
            (&[I64; 2], I64, |[x, y, _]| (x as i64 as i128 * y as i64 as i128) as u128 >> 64)
        }
        "mulhi.ull" => (&[I64; 2], I64, |[x, y, _]| (x * y) >> 64),
        "mul24.i" => {
            (&[I32; 2], I32, |[x, y, _]| ((int(x << 8) >> 8) * (int(y << 8) >> 8)) as u128)
        }
        "mul24.ui" => (&[I32; 2], I32, |[x, y, _]| (x & 0xff_ffff) * (y & 0xff_ffff)),
        "sad.i" => (&[I32; 3], I32, |[x, y, sum]| int(x).abs_diff(int(y)) + sum),
        "sad.ui" => (&[I32; 3], I32, |[x, y, sum]| x.abs_diff(y) + sum),
        "prmt" => (&[I32; 3], I32, |[x, y, picks]| permuted(x | y << 32, picks)),
        "d2i.lo" => (&[F64], I32, |[x, ..]| x),
        "d2i.hi" => (&[F64], I32, |[x, ..]| x >> 32),
        "lohi.i2d" => (&[I32; 2], F64, |[low, high, _]| low | high << 32),
        "bitcast.f2i" => (&[F32], I32, |[x, ..]| x),
        "bitcast.i2f" => (&[I32], F32, |[x, ..]| x),
        "bitcast.d2ll" => (&[F64], I64, |[x, ..]| x),
        "bitcast.ll2d" => (&[I64], F64, |[x, ..]| x),
        _ => return None,
    };
    let all = mask(result.bits()?);
    Some((params.into(), result, Box::new(move |args| Some(op(args) & all))))
}

/// Each four bits of `picks` choose a byte, and the highest of them spreads its sign.
fn permuted(bytes: u128, picks: u128) -> u128 {
    let byte = |pick: u128| match (bytes >> (8 * (pick & 7))) & 0xff {
        byte if pick & 8 == 0 => byte,
        byte => (byte >> 7) * 0xff,
    };
    (0..4).map(|at| byte(picks >> (4 * at)) << (8 * at)).sum()
}

fn on_numbers(name: &str) -> Option<Known> {
    let (mut parts, mut ty) = (name.split('.'), None);
    let (op, mut mode) = (parts.next()?, Mode { rounding: Rounding::Nearest, flushes: false });
    for part in parts {
        match part {
            "rn" | "approx" => {}
            "rz" => mode.rounding = Rounding::TowardZero,
            "rp" => mode.rounding = Rounding::Up,
            "rm" => mode.rounding = Rounding::Down,
            "ftz" => mode.flushes = true,
            "f" => ty = Some(F32),
            "d" => ty = Some(F64),
            _ => return None,
        }
    }
    match ty {
        Some(ty) => arithmetic(op, ty, mode),
        None => op.split_once('2').and_then(|(from, to)| conversion(from, to, mode)),
    }
}

fn arithmetic(op: &str, ty: Type, mode: Mode) -> Option<Known> {
    if op == "sub" {
        let ((params, _, add), sign) = (arithmetic("add", ty, mode)?, 1 << (ty.bits()? - 1));
        return Some((params, ty, Box::new(move |[x, y, z]| add([x, y ^ sign, z]))));
    }
    // A `double` has no wider type in which to round it another way.
    (ty == F32 || mode.rounding == Rounding::Nearest || op == "add").then_some(())?;
    // Of `float`s, the first six give a `float` only if that is exact, so they can be rounded again.
    let (count, compute): (usize, fn([f64; 3]) -> f64) = match op {
        "add" => (2, |[x, y, _]| narrow_fma([x, 1.0, y])),
        "fma" if ty == F32 => (3, narrow_fma),
        "fma" => (3, |[x, y, z]| x.mul_add(y, z)),
        "mul" => (2, |[x, y, _]| x * y),
        "div" => (2, |[x, y, _]| x / y),
        "rcp" => (1, |[x, ..]| x.recip()),
        "sqrt" => (1, |[x, ..]| x.sqrt()),
        "rsqrt" => (1, |[x, ..]| x.sqrt().recip()),
        "ex2" => (1, |[x, ..]| x.exp2()),
        "lg2" => (1, |[x, ..]| x.log2()),
        "sin" => (1, |[x, ..]| x.sin()),
        "cos" => (1, |[x, ..]| x.cos()),
        "tanh" => (1, |[x, ..]| x.tanh()),
        "fabs" => (1, |[x, ..]| x.abs()),
        "floor" => (1, |[x, ..]| x.floor()),
        "ceil" => (1, |[x, ..]| x.ceil()),
        "trunc" => (1, |[x, ..]| x.trunc()),
        "round" => (1, |[x, ..]| x.round_ties_even()),
        "saturate" => (1, |[x, ..]| if x > 0.0 { x.min(1.0) } else { 0.0 }),
        "fmin" => (2, |[x, y, _]| if x.is_nan() || below(y, x) { y } else { x }),
        "fmax" => (2, |[x, y, _]| if x.is_nan() || below(x, y) { y } else { x }),
        _ => return None,
    };
    let (is_add, is_fma) = (op == "add", op == "fma");
    let op = move |args: [u128; 3]| {
        let [x, y, z] = args.map(|bits| mode.decode(bits, ty));
        let value = match compute([x, y, z]) {
            // Rounded down, terms that cancel give -0.
            0.0 if mode.rounding == Rounding::Down && is_add => -(-x - y),
            0.0 if mode.rounding == Rounding::Down && is_fma => -narrow_fma([-x, y, -z]),
            _ if is_add && ty == F64 => mode.sum(x, y),
            value => value,
        };
        Some(mode.encode(value, ty))
    };
    Some((vec![ty; count], ty, Box::new(op)))
}

/// A type in the name of a conversion, and whether it has a sign.
fn number_type(letters: &str) -> Option<(Type, bool)> {
    let (bare, is_signed) = letters.strip_prefix('u').map_or((letters, true), |it| (it, false));
    let all = [("f", F32), ("d", F64), ("i", I32), ("ll", I64)];
    all.into_iter().find(|it| it.0 == bare).map(|it| (it.1, is_signed))
}

fn conversion(from: &str, to: &str, mode: Mode) -> Option<Known> {
    let ((from, has_sign), (to, gets_sign)) = (number_type(from)?, number_type(to)?);
    let (from_bits, to_bits) = (from.bits()?, to.bits()?);
    let op = move |[x, ..]: [u128; 3]| match (from.is_float(), to.is_float()) {
        (true, true) => Some(mode.encode(mode.decode(x, from), to)),
        (true, false) => {
            let (x, all) = (mode.decode(x, from), mask(to_bits));
            let least = if gets_sign { -1 << (to_bits - 1) } else { 0 };
            let whole = (mode.whole(x) as i128).clamp(least, least + all as i128);
            // PTX gives 0 for NaN only from `float` to 32 bits.
            let is_special = x.is_nan() && (from_bits, to_bits) != (32, 32);
            Some(if is_special { 1 << (to_bits - 1) } else { whole as u128 & all })
        }
        _ => {
            let exact = if has_sign { signed(x, from_bits) } else { x as i128 };
            let nearest = if to == F32 { f64::from(exact as f32) } else { exact as f64 };
            Some(mode.encode(mode.adjusted(nearest, (nearest as i128).cmp(&exact), to), to))
        }
    };
    Some((vec![from], to, Box::new(op)))
}

impl Mode {
    fn flushed(self, x: f32) -> f32 {
        if self.flushes && x.is_subnormal() { 0f32.copysign(x) } else { x }
    }

    fn decode(self, bits: u128, ty: Type) -> f64 {
        match ty {
            F32 => self.flushed(f32::from_bits(bits as u32)).into(),
            _ => f64::from_bits(bits as u64),
        }
    }

    fn encode(self, x: f64, ty: Type) -> u128 {
        if ty == F64 {
            return x.to_bits().into();
        }
        let nearest = f64::from(x as f32);
        let rounded = nearest.partial_cmp(&x).map_or(x, |side| self.adjusted(nearest, side, ty));
        self.flushed(rounded as f32).to_bits().into()
    }

    /// The rounding of an exact number, from its nearest float and the side of it on which that lies.
    fn adjusted(self, nearest: f64, side: Ordering, ty: Type) -> f64 {
        let [down, up] = match ty {
            F32 => [(nearest as f32).next_down(), (nearest as f32).next_up()].map(f64::from),
            _ => [nearest.next_down(), nearest.next_up()],
        };
        match (self.rounding, side) {
            (Rounding::Down, Greater) => down,
            (Rounding::Up, Less) => up,
            (Rounding::TowardZero, Greater) if nearest > 0.0 => down,
            (Rounding::TowardZero, Less) if nearest < 0.0 => up,
            _ => nearest,
        }
    }

    fn sum(self, x: f64, y: f64) -> f64 {
        let [large, small] = if x.abs() >= y.abs() { [x, y] } else { [y, x] };
        let nearest = large + small;
        let side = (nearest - large).partial_cmp(&small);
        side.map_or(nearest, |side| self.adjusted(nearest, side, F64))
    }

    fn whole(self, x: f64) -> f64 {
        match self.rounding {
            Rounding::Nearest => x.round_ties_even(),
            Rounding::TowardZero => x.trunc(),
            Rounding::Up => x.ceil(),
            Rounding::Down => x.floor(),
        }
    }
}
