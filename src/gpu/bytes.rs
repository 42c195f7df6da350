//! Operations on the four bytes of a word: PTX's `prmt` and `dp4a`.

use crate::{Builder, I8, I32, I64, Operand, Value};

/// # The bytes of a word
///
/// These take and give `i32`. Each is one instruction on a GPU that has it, and plain arithmetic on
/// any other target.
impl Builder<'_> {
    /// Picks four of the eight bytes of `high:low`. Each of the low four nibbles of `selector`
    /// numbers one, and 8 more gives copies of that byte's sign in its place.
    #[track_caller]
    pub fn prmt(
        &self,
        low: impl Into<Operand>,
        high: impl Into<Operand>,
        selector: impl Into<Operand>,
    ) -> Value {
        let args = [low.into(), high.into(), selector.into()];
        self.build("prmt", || self.ptx_or(("prmt.b32", None), self.words(args)?, permute))
    }

    /// `sum` plus the four products of the signed bytes of `x` and `y`, wrapping. From `sm_70` it is
    /// one `dp4a`.
    #[track_caller]
    pub fn sdp4a(
        &self,
        x: impl Into<Operand>,
        y: impl Into<Operand>,
        sum: impl Into<Operand>,
    ) -> Value {
        self.dot_bytes([x.into(), y.into(), sum.into()], [true, true])
    }

    /// Like [`sdp4a`](Self::sdp4a), on unsigned bytes.
    #[track_caller]
    pub fn udp4a(
        &self,
        x: impl Into<Operand>,
        y: impl Into<Operand>,
        sum: impl Into<Operand>,
    ) -> Value {
        self.dot_bytes([x.into(), y.into(), sum.into()], [false, false])
    }

    /// Like [`sdp4a`](Self::sdp4a), with the bytes of `x` unsigned and those of `y` signed.
    #[track_caller]
    pub fn usdp4a(
        &self,
        x: impl Into<Operand>,
        y: impl Into<Operand>,
        sum: impl Into<Operand>,
    ) -> Value {
        self.dot_bytes([x.into(), y.into(), sum.into()], [false, true])
    }

    #[track_caller]
    fn dot_bytes(&self, args: [Operand; 3], signed: [bool; 2]) -> Value {
        let mnemonic =
            format!("dp4a{}", signed.map(|it| if it { ".s32" } else { ".u32" }).concat());
        self.build("dp4a", || {
            self.ptx_or((&mnemonic, Some(70)), self.words(args)?, |b, [x, y, sum]| {
                (0..4).fold(sum, |sum, at| {
                    let [x, y] = [(x, signed[0]), (y, signed[1])].map(|(word, is_signed)| {
                        let byte = b.trunc(b.lshr(word, 8 * at), I8);
                        if is_signed { b.sext(byte, I32) } else { b.zext(byte, I32) }
                    });
                    b.add(sum, b.mul(x, y))
                })
            })
        })
    }

    fn words(&self, [x, y, z]: [Operand; 3]) -> Result<[Value; 3], String> {
        Ok([self.operand(x, I32)?, self.operand(y, I32)?, self.operand(z, I32)?])
    }
}

fn permute(b: &Builder<'_>, [low, high, selector]: [Value; 3]) -> Value {
    let bytes = b.or(b.shl(b.zext(high, I64), 32), b.zext(low, I64));
    (0..4).fold(b.i32(0), |word, at| {
        let nibble = b.lshr(selector, 4 * at);
        let byte = b.trunc(b.lshr(bytes, b.zext(b.shl(b.and(nibble, 7), 3), I64)), I8);
        let byte = b.select(b.eq(b.and(nibble, 8), 0), byte, b.ashr(byte, 7));
        b.or(word, b.shl(b.zext(byte, I32), 8 * at))
    })
}
