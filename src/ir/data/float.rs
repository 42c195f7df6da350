//! Binary floating-point formats narrower than `f64`, as bit patterns.
//!
//! Conversions work on integers, so they round once and keep NaN payloads on every platform.

/// Which bit patterns of a format are not finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Specials {
    /// The top exponent holds the infinities and the NaNs.
    Ieee,
    /// All ones is NaN, and there is no infinity.
    NanIsAllOnes,
    /// The pattern of -0 is NaN, and there is no infinity.
    NanIsNegativeZero,
    /// Every pattern is finite.
    None,
}

/// A sign bit, an exponent and a mantissa with subnormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FloatFormat {
    pub exponent_bits: u32,
    pub mantissa_bits: u32,
    pub bias: i32,
    pub specials: Specials,
}

const F64_MANTISSA: u64 = (1 << 52) - 1;

impl FloatFormat {
    pub const HALF: Self = Self::ieee(5, 10);
    pub const BFLOAT: Self = Self::ieee(8, 7);
    pub const FLOAT: Self = Self::ieee(8, 23);
    pub const DOUBLE: Self = Self::ieee(11, 52);

    pub const fn ieee(exponent_bits: u32, mantissa_bits: u32) -> Self {
        let bias = (1 << (exponent_bits - 1)) - 1;
        FloatFormat { exponent_bits, mantissa_bits, bias, specials: Specials::Ieee }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// The pattern of the largest finite value.
    pub fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign_bit() - (1 << self.mantissa_bits) - 1,
            Specials::NanIsAllOnes => self.sign_bit() - 2,
            Specials::NanIsNegativeZero | Specials::None => self.sign_bit() - 1,
        }
    }

    /// Rounds to the nearest value, ties to even. Overflow gives infinity, or else NaN, or else the
    /// largest value. In a format without NaN, NaN gives -0.
    pub fn encode(self, value: f64) -> u64 {
        let bits = value.to_bits();
        if self == Self::DOUBLE {
            return bits;
        }
        let sign = if bits >> 63 == 1 { self.sign_bit() } else { 0 };
        let magnitude = self.round_magnitude(bits);
        match self.specials {
            Specials::Ieee if value.is_nan() => {
                let payload = (bits & F64_MANTISSA) >> (52 - self.mantissa_bits);
                let quiet = if payload == 0 { 1 << (self.mantissa_bits - 1) } else { 0 };
                sign | (self.largest() + 1) | payload | quiet
            }
            Specials::Ieee | Specials::NanIsAllOnes => sign | magnitude.min(self.largest() + 1),
            Specials::NanIsNegativeZero if magnitude > self.largest() => self.sign_bit(),
            Specials::NanIsNegativeZero if magnitude == 0 => 0,
            Specials::None if value.is_nan() => self.sign_bit(),
            Specials::NanIsNegativeZero | Specials::None => sign | magnitude.min(self.largest()),
        }
    }

    /// The pattern of a double's magnitude, as if the exponent field had no upper limit.
    fn round_magnitude(self, bits: u64) -> u64 {
        let exponent = (bits >> 52 & 0x7ff) as i32 - 1023 + self.bias;
        let dropped = 52 - self.mantissa_bits + (1 - exponent).max(0) as u32;
        if dropped > 53 {
            return 0;
        }
        let significand = bits & F64_MANTISSA | 1 << 52;
        let odd = significand >> dropped & 1;
        let rounded = (significand + (1 << (dropped - 1)) - 1 + odd) >> dropped;
        // The leading bit of a normal significand adds the last 1 to the exponent field.
        (((exponent - 1).max(0) as u64) << self.mantissa_bits) + rounded
    }

    /// The exact value of a pattern.
    pub fn decode(self, bits: u64) -> f64 {
        if self == Self::DOUBLE {
            return f64::from_bits(bits);
        }
        let sign = u64::from(bits & self.sign_bit() != 0) << 63;
        let magnitude = bits & (self.sign_bit() - 1);
        let exponent = (magnitude >> self.mantissa_bits) as i32;
        let mantissa = magnitude & ((1 << self.mantissa_bits) - 1);
        let widened = mantissa << (52 - self.mantissa_bits);
        let unsigned = match self.specials {
            Specials::NanIsNegativeZero if sign != 0 && magnitude == 0 => return f64::NAN,
            _ if magnitude > self.largest() => 0x7ff << 52 | widened,
            _ if exponent == 0 => {
                let unit = (1024 - self.bias - self.mantissa_bits as i32) as u64;
                (mantissa as f64 * f64::from_bits(unit << 52)).to_bits()
            }
            _ => ((exponent - self.bias + 1023) as u64) << 52 | widened,
        };
        f64::from_bits(sign | unsigned)
    }
}

/// The bits of a double as an `fp128`, or as an `x86_fp80`, which spells out its leading bit.
pub(crate) fn widen_double(value: f64, to_x86: bool) -> u128 {
    let (exponent, mantissa) =
        ((value.to_bits() >> 52 & 0x7ff) as u32, value.to_bits() & F64_MANTISSA);
    let (exponent, significand) = match (exponent, mantissa.leading_zeros() - 11) {
        (0, _) if mantissa == 0 => (0, 0),
        (0, shift) => (16383 - 1022 - shift, mantissa << shift),
        (0x7ff, _) => (0x7fff, mantissa | 1 << 52),
        _ => (16383 - 1023 + exponent, mantissa | 1 << 52),
    };
    let top = u128::from(value.is_sign_negative()) << 15 | u128::from(exponent);
    match to_x86 {
        true => top << 64 | u128::from(significand) << 11,
        false => top << 112 | u128::from(significand & F64_MANTISSA) << 60,
    }
}
