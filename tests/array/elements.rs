//! The bits of floats.

use llscribe::array::ElementType::{BF16, F16, F32};

#[test]
fn every_16_bit_pattern_survives_a_round_trip() {
    for element in [F16, BF16] {
        for bits in 0..=0xffff {
            assert_eq!(element.float_to_bits(element.float_from_bits(bits).unwrap()), Some(bits));
        }
    }
}

#[test]
fn rounding_agrees_with_the_hardware() {
    let mut state = 1u64;
    for _ in 0..200_000 {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        // Exponents around those of f32, and many exact ties.
        let exponent = 860 + (state >> 20) % 310;
        let mantissa = (state >> 12) & !((1 << (state % 40)) - 1);
        let value = f64::from_bits(state & 1 << 63 | exponent << 52 | mantissa);
        assert_eq!(F32.float_to_bits(value), Some((value as f32).to_bits().into()));
    }
}
