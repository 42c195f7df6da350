//! `Complex`: the public face of complex arithmetic. The formulas are in `complex_formulas`.

use super::complex_formulas::Z;
use super::formula::{Placement, emit_formula};
use crate::ir::{Class, Sign, check_class, ensure};
use crate::{Builder, Type, TypeKind, Value, Values};

/// A complex number: two floats, or two vectors of them, of one type.
///
/// An intermediate square or exponential does not make a result overflow, except in
/// [`mul`](Self::mul), which is the plain formula. On a branch cut, the sign of a zero picks the
/// side, as in C99.
///
/// ```
/// use llscribe::math::Complex;
/// use llscribe::{F32, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64());
/// module.function("i_squared", F32, [], |b, []| {
///     let i = Complex { re: b.f32(0.0), im: b.f32(1.0) };
///     i.mul(b, i).re
/// });
/// assert!(module.finish()?.to_string().contains("ret float -1.0"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Complex {
    /// The real part.
    pub re: Value,
    /// The imaginary part.
    pub im: Value,
}

impl Values for Complex {
    fn map_values(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        Complex { re: replace(self.re), im: replace(self.im) }
    }
}

impl Complex {
    /// Takes apart a struct of two floats, which is how arrays hold complex numbers.
    #[track_caller]
    pub fn unpack(b: &Builder<'_>, value: Value) -> Complex {
        let value = b.build("unpack", || {
            let is_pair = matches!(
                value.ty().kind(),
                TypeKind::Struct { fields: [re, im], .. } if re == im && re.scalar().is_float()
            );
            ensure!(is_pair, "needs a struct of two floats, but got {}", value.ty());
            Ok(value)
        });
        Complex { re: b.extractvalue(value, 0), im: b.extractvalue(value, 1) }
    }

    /// The struct of the two parts.
    #[track_caller]
    pub fn pack(self, b: &Builder<'_>) -> Value {
        b.build("pack", || {
            let parts = b.unify([self.re.into(), self.im.into()], Sign::Either)?;
            check_class(self.re.ty(), Class::Float)?;
            Ok(b.aggregate(Type::structure(&[self.re.ty(); 2]), parts))
        })
    }

    /// The distance from 0.
    #[track_caller]
    pub fn abs(self, b: &Builder<'_>) -> Value {
        let parts = [self.re.into(), self.im.into()];
        emit_formula(b, "complex.abs", Placement::Inline, parts, |[re, im]| [Z { re, im }.abs()])[0]
    }
}

/// Defines methods from their names, any second operand with names for its parts, their
/// placements and their doc comments.
macro_rules! methods {
    ($($name:ident($($other:ident: $re:ident $im:ident)?) $placement:ident $doc:literal)*) => {
        impl Complex {$(
            #[doc = $doc]
            #[track_caller]
            pub fn $name(self, b: &Builder<'_>, $($other: Complex)?) -> Complex {
                let name = concat!("complex.", stringify!($name));
                let placement = Placement::$placement;
                let parts = [self.re, self.im, $($other.re, $other.im)?].map(Into::into);
                let [re, im] = emit_formula(b, name, placement, parts, |[re, im $(, $re, $im)?]| {
                    let z = Z { re, im }.$name($(Z { re: $re, im: $im })?);
                    [z.re, z.im]
                });
                Complex { re, im }
            }
        )*}
    };
}

methods! {
    add(other: c d) Inline "The sum."
    sub(other: c d) Inline "The difference."
    mul(other: c d) Inline "The product, as `ac - bd` and `ad + bc`."
    div(other: c d) Outlined "The quotient. Dividing by 0 gives an infinity, and by an infinity 0."
    neg() Inline "The negation."
    sign() Outlined "`z / |z|`, or 0 for 0."
    exp() Outlined "`e^z`."
    exp2() Outlined "`2^z`."
    expm1() Outlined "`e^z - 1`, which keeps its precision near 0."
    log() Outlined "The natural logarithm, with an imaginary part from -π to π."
    log2() Outlined "The logarithm to base 2."
    log1p() Outlined "`log(1 + z)`, which keeps its precision near 0."
    logistic() Outlined "`1 / (1 + e^-z)`."
    pow(exponent: c d) Outlined "`e^(exponent * log(z))`. `z^0` and `1^exponent` are always 1."
    atan2(x: c d) Outlined "`-i log((x + iz) / sqrt(x² + z²))`, the angle of the point `(x, z)`."
    sqrt() Outlined "The square root whose real part is not negative."
    rsqrt() Outlined "`1 / sqrt(z)`."
    sin() Outlined "The sine."
    cos() Outlined "The cosine."
    tan() Outlined "The tangent."
    tanh() Outlined "The hyperbolic tangent."
}
