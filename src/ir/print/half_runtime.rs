//! The conversions between `half` and `float` that llc 14 calls on x86-64, and that GCC's run-time
//! library lacks. They are weak, so that many modules can each bring them.

use super::Printer;
use crate::ir::types::F16;

const DEFINITIONS: &str = "
; llc 14 calls these two for half.
define weak float @__gnu_h2f_ieee(i16 %half) {
  %bits = zext i16 %half to i32
  %magnitude = and i32 %bits, 32767
  %small = uitofp i32 %magnitude to float
  %scaled = fmul float %small, 0x3E70000000000000
  %subnormal = bitcast float %scaled to i32
  %shifted = shl i32 %magnitude, 13
  %is_finite = icmp ult i32 %magnitude, 31744
  %bias = select i1 %is_finite, i32 939524096, i32 1879048192
  %normal = add i32 %shifted, %bias
  %is_small = icmp ult i32 %magnitude, 1024
  %unsigned = select i1 %is_small, i32 %subnormal, i32 %normal
  %sign = and i32 %bits, 32768
  %high_sign = shl i32 %sign, 16
  %signed = or i32 %unsigned, %high_sign
  %float = bitcast i32 %signed to float
  ret float %float
}

define weak zeroext i16 @__gnu_f2h_ieee(float %float) {
  %bits = bitcast float %float to i32
  %magnitude = and i32 %bits, 2147483647
  ; Adding 0.5 rounds to a multiple of 2^-24.
  %positive = bitcast i32 %magnitude to float
  %offset = fadd float %positive, 0.5
  %offset_bits = bitcast float %offset to i32
  %subnormal = and i32 %offset_bits, 2047
  ; This moves the exponent's bias and rounds to even.
  %kept = lshr i32 %magnitude, 13
  %odd = and i32 %kept, 1
  %rebiased = add i32 %magnitude, -939520001
  %rounded = add i32 %rebiased, %odd
  %normal = lshr i32 %rounded, 13
  %is_small = icmp ult i32 %magnitude, 947912704
  %finite = select i1 %is_small, i32 %subnormal, i32 %normal
  %overflows = icmp ugt i32 %finite, 31744
  %number = select i1 %overflows, i32 31744, i32 %finite
  %payload = and i32 %kept, 511
  %nan = or i32 %payload, 32256
  %is_nan = icmp ugt i32 %magnitude, 2139095040
  %unsigned = select i1 %is_nan, i32 %nan, i32 %number
  %high = lshr i32 %bits, 16
  %sign = and i32 %high, 32768
  %signed = or i32 %unsigned, %sign
  %half = trunc i32 %signed to i16
  ret i16 %half
}
";

impl Printer<'_> {
    /// Adds the conversions if the text so far has `half` values and the module has not named them.
    pub(super) fn half_runtime(&mut self) {
        let target = &self.contents.target;
        let named = |name| self.contents.item(name).is_some();
        if target.arch() == "x86_64"
            && target.llvm() == 14
            && self.types.iter().any(|ty| ty.scalar() == F16)
            && !(named("__gnu_h2f_ieee") || named("__gnu_f2h_ieee"))
        {
            self.text(DEFINITIONS);
        }
    }
}
