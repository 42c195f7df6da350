//! Generates the inputs for `bench` when none are given.

use llscribe::array::{ElementType, Shape};
use llscribe::lower::Plan;
use llscribe::run::Array;

use crate::error::Result;

/// Pseudo-random inputs, the same on every run: floats from 0.5 to 2, integers from 0 to 127, and
/// predicates of both values.
pub fn inputs(plan: &Plan) -> Result<Vec<Array>> {
    let mut state = 1;
    plan.parameters().map(|shape| Ok(Array::new(shape, random_bytes(shape, &mut state))?)).collect()
}

/// `state` is that of Knuth's MMIX linear congruential generator. Only its high bits are used,
/// since the low ones have short periods.
fn random_bytes(shape: &Shape, state: &mut u64) -> Vec<u8> {
    let part = shape.element().component();
    let bits = |choice: u64| match part {
        ElementType::Pred => choice % 2,
        _ => part.float_to_bits(0.5 + 1.5 * choice as f64 / 4096.0).unwrap_or(choice % 128),
    };
    let choices: Vec<_> = (0..4096).map(|choice| bits(choice).to_le_bytes()).collect();
    let mut bytes = vec![0; shape.bytes() as usize];
    for number in bytes.chunks_exact_mut(part.bytes() as usize) {
        *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        number.copy_from_slice(&choices[(*state >> 52) as usize][..number.len()]);
    }
    bytes
}
