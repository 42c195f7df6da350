//! Arithmetic on two 16-bit floats that share a register.

use crate::array::ElementType::{self, BF16, F16};
use crate::ir::ensure;
use crate::{Builder, F32, F64, I32, Type, Value, math};

/// Packed arithmetic on pairs of `f16` or `bf16`, from [`Builder::pairs`].
///
/// A pair is a `<2 x half>` or a `<2 x i16>`, as [`read_vector`](crate::array::IrArray::read_vector)
/// gives it. From `sm_80` each operation is one instruction. Any other target gives the same bits,
/// apart from those of a NaN.
///
/// ```
/// use llscribe::array::ElementType::BF16;
/// use llscribe::{I16, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64().with_sm(80));
/// module.function("square", I16.vector(2), [I16.vector(2)], |b, [x]| b.pairs(BF16).mul(x, x));
/// assert!(module.finish()?.to_string().contains("fma.rn.bf16x2"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Pairs<'b> {
    b: &'b Builder<'b>,
    element: ElementType,
}

impl Builder<'_> {
    /// Packed arithmetic on `f16` or `bf16`: `b.pairs(BF16).fma(x, y, z)`.
    pub fn pairs(&self, element: ElementType) -> Pairs<'_> {
        Pairs { b: self, element }
    }
}

/// The bits of 1, -1 and -0 in both halves of a pair of `bf16`.
const ONES: u32 = 0x3f80_3f80;
const MINUS_ONES: u32 = 0xbf80_bf80;
const MINUS_ZEROS: u32 = 0x8000_8000;

#[allow(clippy::should_implement_trait, reason = "they are named as the builder's calls are")]
impl Pairs<'_> {
    /// The pair that is nearest to two values of type `float`.
    #[track_caller]
    pub fn pack(self, first: Value, second: Value) -> Value {
        let Pairs { b, element } = self;
        b.build("pack", || {
            let ty = self.ty()?;
            let args = [b.operand(second.into(), F32)?, b.operand(first.into(), F32)?];
            let word =
                b.ptx_or((&format!("cvt.rn.{element}x2.f32"), Some(80)), args, |b, [y, x]| {
                    let halves = [x, y].map(|it| math::convert(b, it, ElementType::F32, element));
                    b.bitcast(b.aggregate(ty, halves), I32)
                })?;
            Ok(b.only_if_used(|| b.bitcast(word, ty)))
        })
    }

    /// Both values of a pair, as `float`.
    #[track_caller]
    pub fn unpack(self, pair: Value) -> [Value; 2] {
        let Pairs { b, element } = self;
        let widen = |lane| math::convert(b, b.lane(pair, lane), element, ElementType::F32);
        let floats = b.attempt("unpack", || self.check(&[pair]).map(|()| [0, 1].map(widen)));
        floats.unwrap_or([Value::INVALID; 2])
    }

    /// `x + y`.
    #[track_caller]
    pub fn add(self, x: Value, y: Value) -> Value {
        self.either("add", [x, y], |b, x, y| b.fadd(x, y), |[x, y]| [y, self.word(ONES), x])
    }

    /// `x - y`.
    #[track_caller]
    pub fn sub(self, x: Value, y: Value) -> Value {
        self.either("sub", [x, y], |b, x, y| b.fsub(x, y), |[x, y]| [y, self.word(MINUS_ONES), x])
    }

    /// `x * y`.
    #[track_caller]
    pub fn mul(self, x: Value, y: Value) -> Value {
        self.either("mul", [x, y], |b, x, y| b.fmul(x, y), |[x, y]| [x, y, self.word(MINUS_ZEROS)])
    }

    /// `x * y + z`, rounded once.
    #[track_caller]
    pub fn fma(self, x: Value, y: Value, z: Value) -> Value {
        let b = self.b;
        b.build("fma", || {
            self.check(&[x, y, z])?;
            Ok(match self.element {
                F16 => b.fma(x, y, z),
                _ => self.bfloat_fma([x, y, z].map(|pair| b.bitcast(pair, I32))),
            })
        })
    }

    /// The smaller of each two values, or the other one if one is NaN.
    #[track_caller]
    pub fn min(self, x: Value, y: Value) -> Value {
        self.extremum("min", [x, y], |b, x, y| b.minnum(x, y))
    }

    /// The larger of each two values, or the other one if one is NaN.
    #[track_caller]
    pub fn max(self, x: Value, y: Value) -> Value {
        self.extremum("max", [x, y], |b, x, y| b.maxnum(x, y))
    }

    /// An instruction on `half`. For `bf16`, sm_80 has only `fma`, which rounds once as each must.
    #[track_caller]
    fn either(
        self,
        call: &str,
        args: [Value; 2],
        on_half: fn(&Builder<'_>, Value, Value) -> Value,
        as_fma: impl FnOnce([Value; 2]) -> [Value; 3],
    ) -> Value {
        let b = self.b;
        b.build(call, || {
            self.check(&args)?;
            Ok(match self.element {
                F16 => on_half(b, args[0], args[1]),
                _ => self.bfloat_fma(as_fma(args.map(|pair| b.bitcast(pair, I32)))),
            })
        })
    }

    fn bfloat_fma(self, words: [Value; 3]) -> Value {
        let (b, ty) = (self.b, BF16.ir_type().vector(2));
        if b.target().has_sm(80) {
            return b
                .bitcast(b.pure_asm(I32, "fma.rn.bf16x2 $0, $1, $2, $3;", "=r,r,r,r", &words), ty);
        }
        b.per_lane(words.map(|word| b.bitcast(word, ty)), |lanes| {
            let exact = lanes.map(|it| b.fpext(math::convert(b, it, BF16, ElementType::F32), F64));
            math::convert(b, b.fma_to_odd(exact), ElementType::F64, BF16)
        })
    }

    #[track_caller]
    fn extremum(
        self,
        call: &str,
        args: [Value; 2],
        on_floats: fn(&Builder<'_>, Value, Value) -> Value,
    ) -> Value {
        let Pairs { b, element } = self;
        b.build(call, || {
            self.check(&args)?;
            let (ty, words) = (self.ty()?, args.map(|pair| b.bitcast(pair, I32)));
            let word =
                b.ptx_or((&format!("{call}.{element}x2"), Some(80)), words, |b, words| {
                    let [x, y] = words.map(|word| {
                        math::convert(b, b.bitcast(word, ty), element, ElementType::F32)
                    });
                    b.bitcast(math::convert(b, on_floats(b, x, y), ElementType::F32, element), I32)
                })?;
            Ok(b.bitcast(word, ty))
        })
    }

    fn word(self, bits: u32) -> Value {
        self.b.constant(I32, bits)
    }

    fn ty(self) -> Result<Type, String> {
        ensure!(
            matches!(self.element, F16 | BF16),
            "pairs are of f16 or bf16, not {}",
            self.element
        );
        Ok(self.element.ir_type().vector(2))
    }

    fn check(self, pairs: &[Value]) -> Result<(), String> {
        let ty = self.ty()?;
        pairs.iter().try_for_each(|&pair| self.b.operand(pair.into(), ty).map(drop))
    }
}
