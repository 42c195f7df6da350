//! Elementwise operations on scalars, with XLA's results for every input.

use itertools::Itertools;

use crate::array::ElementType;
use crate::hlo::{BinaryOp, Comparison, Direction, Op, UnaryOp};
use crate::math::{self, Complex};
use crate::{Builder, I1, I8, Type, Value};

/// A `pred`, which is stored as a byte, as an `i1`.
pub(crate) fn is_true(b: &Builder<'_>, pred: Value) -> Value {
    b.ne(pred, 0)
}

/// `x * y + sum` in the type that products accumulate in.
pub(crate) fn multiply_add(
    b: &Builder<'_>,
    element: ElementType,
    [x, y, sum]: [Value; 3],
) -> Value {
    if element.is_float() {
        return b.fma(x, y, sum);
    }
    let product = apply(b, &Op::Binary(BinaryOp::Multiply), &[x, y], element, element);
    apply(b, &Op::Binary(BinaryOp::Add), &[sum, product], element, element)
}

/// Applies an operation to each group of operands, two at a time where the GPU can.
pub(super) fn apply_to_all(
    b: &Builder<'_>,
    op: &Op,
    groups: &[Vec<Value>],
    element: ElementType,
    result: ElementType,
) -> Vec<Value> {
    let pair = |pair: &[Vec<Value>]| match (op, pair) {
        (&Op::Binary(op), [first, second]) if has_pairs(b, op, element) => {
            let [x, y] =
                [0, 1].map(|at| b.aggregate(element.ir_type().vector(2), [first[at], second[at]]));
            let both = match op {
                BinaryOp::Add => b.pairs(element).add(x, y),
                BinaryOp::Subtract => b.pairs(element).sub(x, y),
                _ => b.pairs(element).mul(x, y),
            };
            vec![b.extractelement(both, 0), b.extractelement(both, 1)]
        }
        _ => pair.iter().map(|operands| apply(b, op, operands, element, result)).collect(),
    };
    groups.chunks(2).flat_map(pair).collect()
}

/// Whether the target can do this operation on two packed 16-bit floats at once.
fn has_pairs(b: &Builder<'_>, op: BinaryOp, element: ElementType) -> bool {
    let packed = matches!(
        (element, b.target().sm()),
        (ElementType::F16, Some(_)) | (ElementType::BF16, Some(80..))
    );
    packed && matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply)
}

/// Applies an operation to scalars. `element` is the type of the last operand.
fn apply(
    b: &Builder<'_>,
    op: &Op,
    operands: &[Value],
    element: ElementType,
    result: ElementType,
) -> Value {
    let emitted = match (op, operands) {
        (Op::Select, &[condition, x, y]) => Some(b.select(is_true(b, condition), x, y)),
        (Op::Convert, &[x]) => Some(math::convert(b, x, element, result)),
        (Op::BitcastConvert, &[x]) => Some(b.bitcast(x, result.ir_type())),
        (&Op::ReducePrecision { exponent_bits, mantissa_bits }, &[x]) => {
            Some(math::reduce_precision(b, x, element, exponent_bits, mantissa_bits))
        }
        (Op::Clamp, &[low, x, high]) => {
            let raised = apply(b, &Op::Binary(BinaryOp::Maximum), &[x, low], element, result);
            Some(apply(b, &Op::Binary(BinaryOp::Minimum), &[raised, high], element, result))
        }
        (&Op::Compare(comparison), &[x, y]) => {
            Some(b.zext(compare(b, comparison, element, x, y), I8))
        }
        _ if element.is_float() && element.bits() < 32 => {
            // Narrow floats are computed in `f32`. An `fma` needs `f64` to avoid rounding twice.
            let wide = if *op == Op::Fma { ElementType::F64 } else { ElementType::F32 };
            let operands =
                operands.iter().map(|&x| math::convert(b, x, element, wide)).collect_vec();
            let inner = if result == element { wide } else { result };
            Some(math::convert(b, apply(b, op, &operands, wide, inner), inner, result))
        }
        (&Op::Unary(op), &[x]) if element.is_complex() => {
            complex_unary(b, op, Complex::unpack(b, x))
        }
        (&Op::Unary(op), &[x]) if element.is_float() => float_unary(b, op, x),
        (&Op::Unary(op), &[x]) => integer_unary(b, op, element, x),
        (&Op::Binary(op), &[x, y]) if element.is_complex() => {
            complex_binary(b, op, Complex::unpack(b, x), Complex::unpack(b, y)).map(|z| z.pack(b))
        }
        (&Op::Binary(op), &[x, y]) if element.is_float() => float_binary(b, op, x, y),
        (&Op::Binary(op), &[x, y]) => integer_binary(b, op, element, x, y),
        (Op::Fma, &[x, y, z]) => Some(multiply_add(b, element, [x, y, z])),
        _ => None,
    };
    emitted.unwrap_or_else(|| {
        b.fail(format_args!("{} is not supported on {element}", op.name()));
        b.undef(result.ir_type())
    })
}

fn compare(
    b: &Builder<'_>,
    comparison: Comparison,
    element: ElementType,
    x: Value,
    y: Value,
) -> Value {
    let direction = comparison.direction;
    if element.is_complex() {
        let parts = [0, 1].map(|part| b.foeq(b.extractvalue(x, part), b.extractvalue(y, part)));
        let equal = b.and(parts[0], parts[1]);
        return if direction == Direction::Eq { equal } else { b.not(equal) };
    }
    if element.is_float() && comparison.total_order {
        let (int, sign) = (Type::int(element.bits()), element.bits() - 1);
        // Flipping the magnitude of negative numbers makes the order that of signed integers.
        let [x, y] =
            [x, y].map(|x| b.bitcast(x, int)).map(|x| b.xor(x, b.lshr(b.ashr(x, sign), 1)));
        return compare(b, direction.into(), ElementType::S64, x, y);
    }
    let wide = if element.is_float() && element.bits() < 32 { ElementType::F32 } else { element };
    let [x, y] =
        [x, y].map(|x| if wide == element { x } else { math::convert(b, x, element, wide) });
    match (direction, element.is_float(), element.is_signed()) {
        (Direction::Gt, ..) => compare(b, Direction::Lt.into(), wide, y, x),
        (Direction::Ge, ..) => compare(b, Direction::Le.into(), wide, y, x),
        (Direction::Eq, true, _) => b.foeq(x, y),
        (Direction::Ne, true, _) => b.fune(x, y),
        (Direction::Lt, true, _) => b.folt(x, y),
        (Direction::Le, true, _) => b.fole(x, y),
        (Direction::Eq, ..) => b.eq(x, y),
        (Direction::Ne, ..) => b.ne(x, y),
        (Direction::Lt, _, true) => b.slt(x, y),
        (Direction::Le, _, true) => b.sle(x, y),
        (Direction::Lt, ..) => b.ult(x, y),
        (Direction::Le, ..) => b.ule(x, y),
    }
}

fn float_unary(b: &Builder<'_>, op: UnaryOp, x: Value) -> Option<Value> {
    use UnaryOp::*;
    Some(match op {
        Abs => b.fabs(x),
        Acos => math::acos(b, x),
        Acosh => math::acosh(b, x),
        Asin => math::asin(b, x),
        Asinh => math::asinh(b, x),
        Atanh => math::atanh(b, x),
        Cbrt => math::cbrt(b, x),
        Ceil => b.ceil(x),
        Cos => math::cos(b, x),
        Cosh => math::cosh(b, x),
        Erf => math::erf(b, x),
        Exp => math::exp(b, x),
        Exp2 => math::exp2(b, x),
        Expm1 => math::expm1(b, x),
        Floor => b.floor(x),
        Imag => b.zero(x.ty()),
        IsFinite => b.zext(b.folt(b.fabs(x), f64::INFINITY), I8),
        Log => math::log(b, x),
        Log1p => math::log1p(b, x),
        Log2 => math::log2(b, x),
        Logistic => math::logistic(b, x),
        Negate => b.fneg(x),
        Real => x,
        RoundAwayFromZero => b.round(x),
        RoundToEven => b.rint(x),
        Rsqrt => math::rsqrt(b, x),
        Sign => b.select(b.fone(x, 0), b.copysign(1, x), x),
        Sin => math::sin(b, x),
        Sinh => math::sinh(b, x),
        Sqrt => b.sqrt(x),
        Tan => math::tan(b, x),
        Tanh => math::tanh(b, x),
        _ => return None,
    })
}

fn float_binary(b: &Builder<'_>, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
    Some(match op {
        BinaryOp::Add => b.fadd(x, y),
        BinaryOp::Atan2 => math::atan2(b, x, y),
        BinaryOp::Complex => Complex { re: x, im: y }.pack(b),
        BinaryOp::Divide => divide(b, x, y),
        BinaryOp::Maximum => b.maximum(x, y),
        BinaryOp::Minimum => b.minimum(x, y),
        BinaryOp::Multiply => b.fmul(x, y),
        BinaryOp::Power if b.as_f64(y) == Some(2.0) => b.fmul(x, x),
        BinaryOp::Power => math::pow(b, x, y),
        BinaryOp::Remainder => b.frem(x, y),
        BinaryOp::Subtract => b.fsub(x, y),
        _ => return None,
    })
}

/// Dividing by a power of two is exactly a multiplication, which is ten times cheaper.
fn divide(b: &Builder<'_>, x: Value, y: Value) -> Value {
    let is_power = |y: &f64| y.to_bits() << 12 == 0 && (1e-30..1e30).contains(&y.abs());
    b.as_f64(y).filter(is_power).map_or_else(|| b.fdiv(x, y), |y| b.fmul(x, 1.0 / y))
}

fn integer_unary(b: &Builder<'_>, op: UnaryOp, element: ElementType, x: Value) -> Option<Value> {
    let nonzero = || b.zext(b.ne(x, 0), x.ty());
    Some(match op {
        UnaryOp::Abs if element.is_signed() => b.abs(x),
        UnaryOp::Abs | UnaryOp::Real => x,
        UnaryOp::CountLeadingZeros => b.ctlz(x),
        UnaryOp::Negate => b.neg(x),
        UnaryOp::Not if element == ElementType::Pred => b.xor(x, 1),
        UnaryOp::Not => b.not(x),
        UnaryOp::PopulationCount => b.ctpop(x),
        UnaryOp::Sign if element.is_signed() => b.or(b.ashr(x, element.bits() - 1), nonzero()),
        UnaryOp::Sign => nonzero(),
        _ => return None,
    })
}

fn integer_binary(
    b: &Builder<'_>,
    op: BinaryOp,
    element: ElementType,
    x: Value,
    y: Value,
) -> Option<Value> {
    use BinaryOp::*;
    let (signed, width, pred) = (element.is_signed(), element.bits(), element == ElementType::Pred);
    Some(match op {
        Add | Maximum if pred => b.or(x, y),
        Subtract if pred => b.xor(x, y),
        Add => b.add(x, y),
        And => b.and(x, y),
        Divide | Remainder => divide_integers(b, op == Remainder, signed, x, y),
        Maximum if signed => b.smax(x, y),
        Maximum => b.umax(x, y),
        Minimum if signed => b.smin(x, y),
        Minimum => b.umin(x, y),
        Multiply => b.mul(x, y),
        MultiplyHigh => {
            let wide = Type::int(2 * width);
            let [u, v] = [x, y].map(|n| if signed { b.sext(n, wide) } else { b.zext(n, wide) });
            b.trunc(b.lshr(b.mul(u, v), width), x.ty())
        }
        Or => b.or(x, y),
        Power => integer_power(b, signed, x, y),
        ShiftLeft => b.select(b.ult(y, width), b.shl(x, y), 0),
        ShiftRightArithmetic => b.ashr(x, b.select(b.ult(y, width), y, width - 1)),
        ShiftRightLogical => b.select(b.ult(y, width), b.lshr(x, y), 0),
        Subtract => b.sub(x, y),
        Xor => b.xor(x, y),
        _ => return None,
    })
}

/// Division without undefined cases: `x / 0` is all ones, `x % 0` is `x`, and `MIN / -1` is `MIN`.
fn divide_integers(b: &Builder<'_>, remainder: bool, signed: bool, x: Value, y: Value) -> Value {
    let by_zero = b.eq(y, 0);
    let least = || b.shl(b.constant(x.ty(), 1), x.ty().bits().unwrap_or(1) - 1);
    let overflows = b
        .only_if_used(|| if signed { b.and(b.eq(x, least()), b.eq(y, -1)) } else { b.bool(false) });
    let y = b.select(b.or(by_zero, overflows), 1, y);
    match (remainder, signed) {
        (false, true) => b.select(by_zero, -1, b.sdiv(x, y)),
        (false, false) => b.select(by_zero, -1, b.udiv(x, y)),
        (true, true) => b.select(by_zero, x, b.srem(x, y)),
        (true, false) => b.select(by_zero, x, b.urem(x, y)),
    }
}

/// Square-and-multiply. A negative exponent gives 0 unless the base is ±1.
fn integer_power(b: &Builder<'_>, signed: bool, base: Value, exponent: Value) -> Value {
    let start = [b.constant(base.ty(), 1), base, exponent];
    let [power, ..] = b.while_(
        start,
        |&[.., rest]| b.ne(rest, 0),
        |[power, square, rest]| {
            [
                b.select(b.trunc(rest, I1), b.mul(power, square), power),
                b.mul(square, square),
                b.lshr(rest, 1),
            ]
        },
    );
    if signed { b.select(b.and(b.slt(exponent, 0), b.ne(b.abs(base), 1)), 0, power) } else { power }
}

fn complex_unary(b: &Builder<'_>, op: UnaryOp, z: Complex) -> Option<Value> {
    use UnaryOp::*;
    let result = match op {
        Abs => return Some(z.abs(b)),
        Imag => return Some(z.im),
        Real => return Some(z.re),
        Cos => z.cos(b),
        Exp => z.exp(b),
        Exp2 => z.exp2(b),
        Expm1 => z.expm1(b),
        Log => z.log(b),
        Log1p => z.log1p(b),
        Log2 => z.log2(b),
        Logistic => z.logistic(b),
        Negate => z.neg(b),
        Rsqrt => z.rsqrt(b),
        Sign => z.sign(b),
        Sin => z.sin(b),
        Sqrt => z.sqrt(b),
        Tan => z.tan(b),
        Tanh => z.tanh(b),
        _ => return None,
    };
    Some(result.pack(b))
}

fn complex_binary(b: &Builder<'_>, op: BinaryOp, x: Complex, y: Complex) -> Option<Complex> {
    Some(match op {
        BinaryOp::Add => x.add(b, y),
        BinaryOp::Atan2 => x.atan2(b, y),
        BinaryOp::Divide => x.div(b, y),
        BinaryOp::Multiply => x.mul(b, y),
        BinaryOp::Power => x.pow(b, y),
        BinaryOp::Subtract => x.sub(b, y),
        _ => return None,
    })
}
