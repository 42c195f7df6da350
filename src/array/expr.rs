//! `Expr`: a value with Rust's operators.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Sub};

use crate::ir::{Fact, ensure};
use crate::{Builder, Operand, Type, Value, Values};

/// A [`Value`] with its builder, so that arithmetic reads as it does in Rust. It goes wherever an
/// [`Operand`] does.
///
/// `+`, `-` and `*` work on integers, which wrap, and on floats. `<<`, `&`, `|`, `^` and `!` work on
/// integers. Whatever depends on a sign is a method that says which. Code is emitted only if its
/// result is used.
///
/// ```
/// use llscribe::{I32, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// module.function("offset", I32, [I32; 2], |b, [thread, lane]| {
///     let row = b.expr(thread).udiv(32);
///     (row * 128 + lane).value()
/// });
/// assert!(module.finish()?.to_string().contains("%3 = mul i32 %2, 128\n  %4 = add i32 %3, %1"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Expr<'b> {
    b: &'b Builder<'b>,
    value: Value,
}

impl Builder<'_> {
    /// A value with operators: `b.expr(row) * 128 + lane`.
    pub fn expr(&self, value: impl Into<Value>) -> Expr<'_> {
        Expr { b: self, value: value.into() }
    }
}

impl<'b> Expr<'b> {
    /// The value itself.
    pub fn value(self) -> Value {
        self.value
    }

    /// This integer, which the caller promises to be a multiple of a power of two. Accesses whose
    /// strides or coordinates come from it then need no test of their alignment.
    #[track_caller]
    pub fn multiple_of(self, factor: u32) -> Expr<'b> {
        let b = self.b;
        b.expr(b.build("multiple_of", || {
            ensure!(factor.is_power_of_two(), "{factor} is no power of two");
            b.assume((self & (factor - 1)).eq(0).value);
            let rounded = (self & -i64::from(factor)).value;
            if rounded != self.value {
                b.note(rounded, Fact::Equals(self.value));
            }
            Ok(rounded)
        }))
    }

    #[track_caller]
    fn map(self, build: impl FnOnce(&Builder<'b>, Value) -> Value) -> Expr<'b> {
        let _site = self.b.call_site();
        Expr { value: self.b.only_if_used(|| build(self.b, self.value)), ..self }
    }
}

/// Defines methods that are the builder's calls of the same names.
macro_rules! methods {
    ($argument:ty: $($name:ident)*) => {
        impl<'b> Expr<'b> {$(
            #[doc = concat!("[`Builder::", stringify!($name), "`].")]
            #[track_caller]
            pub fn $name(self, other: $argument) -> Expr<'b> {
                self.map(|b, x| b.$name(x, other))
            }
        )*}
    };
}

methods!(impl Into<Operand>: udiv sdiv urem srem lshr ashr umin smin umax smax);
methods!(impl Into<Operand>: eq ne ult ule ugt uge slt sle sgt sge);
methods!(Type: zext sext trunc);

/// Defines operators from the builder's calls for integers and for floats.
macro_rules! operators {
    ($($operator:ident $int:ident $method:ident $float:ident,)*) => {$(
        impl<T: Into<Operand>> $operator<T> for Expr<'_> {
            type Output = Self;

            #[track_caller]
            fn $method(self, y: T) -> Self {
                self.map(|b, x| if is_float(x) { b.$float(x, y) } else { b.$int(x, y) })
            }
        }
        // With one integer type and one float type, a literal on the left needs no suffix.
        operators!(@left $operator $int $method $float: u32, f64, Value);
    )*};
    (@left $operator:ident $int:ident $method:ident $float:ident: $($left:ty),*) => {$(
        impl<'b> $operator<Expr<'b>> for $left {
            type Output = Expr<'b>;

            #[track_caller]
            fn $method(self, y: Expr<'b>) -> Expr<'b> {
                y.map(|b, y| if is_float(y) { b.$float(self, y) } else { b.$int(self, y) })
            }
        }
    )*};
}

operators! {
    Add add add fadd,
    Sub sub sub fsub,
    Mul mul mul fmul,
    Shl shl shl shl,
    BitAnd and bitand and,
    BitOr or bitor or,
    BitXor xor bitxor xor,
}

fn is_float(value: Value) -> bool {
    value.ty().scalar().is_float()
}

impl Neg for Expr<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.map(|b, x| if is_float(x) { b.fneg(x) } else { b.neg(x) })
    }
}

impl Not for Expr<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.map(|b, x| b.not(x))
    }
}

impl From<Expr<'_>> for Value {
    fn from(expr: Expr<'_>) -> Value {
        expr.value
    }
}

impl From<Expr<'_>> for Operand {
    fn from(expr: Expr<'_>) -> Operand {
        expr.value.into()
    }
}

impl Values for Expr<'_> {
    fn map_values(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        Expr { value: replace(self.value), ..*self }
    }
}
