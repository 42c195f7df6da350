//! `rng-bit-generator`: Philox 4x32-10 and Threefry 2x32-20, with XLA's use of counters.
//!
//! The state is a 64-bit key and then a counter, which advances by one for each block of output.

use super::bitcast::unsigned;
use super::builder::GraphBuilder;
use crate::array::ElementType::{U32, U64};
use crate::array::Shape;
use crate::hlo::BinaryOp::{Add, Multiply, MultiplyHigh, Or, ShiftLeft, ShiftRightLogical, Xor};
use crate::hlo::{Direction, RngAlgorithm};
use crate::lower::graph::{Array, Axis};

const PHILOX_MULTIPLIERS: [i128; 2] = [0xD251_1F53, 0xCD9E_8D57];
const PHILOX_KEY_STEPS: [i128; 2] = [0x9E37_79B9, 0xBB67_AE85];
const THREEFRY_PARITY: i128 = 0x1BD1_1BDA;
const THREEFRY_ROTATIONS: [[i128; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];

impl GraphBuilder {
    /// The next state and the bits.
    pub(super) fn random_bits(
        &mut self,
        state: Array,
        shape: &Shape,
        algorithm: RngAlgorithm,
    ) -> Vec<Array> {
        let words = self.type_of(state).count;
        // With two words, Philox takes the key as the counter's high half.
        let [key, low, high] = [0, 1, 2 % words].map(|word| self.strided_slice(state, word, 1, 1));
        let (bits, blocks) = match algorithm {
            RngAlgorithm::ThreeFry => self.threefry_bits(key, low, shape),
            _ => self.philox_bits(key, [low, high], shape),
        };
        let bits = self.convert(bits, unsigned(shape.element()));
        let advance = self.filled(U64, blocks.into(), 1);
        let [low, high] = self.add_wide([low, high], advance);
        let state = self.concatenate(&[key, low, high][..words as usize], 1);
        vec![state, self.reinterpret(bits, shape.element())]
    }

    /// The bits, and the number of blocks by which the counter advances.
    fn philox_bits(&mut self, key: Array, counter: [Array; 2], shape: &Shape) -> (Array, u64) {
        let (count, wide) = (shape.element_count(), shape.element().bits() == 64);
        let blocks = count.div_ceil(if wide { 2 } else { 4 });
        let steps = self.iota(U64, &[blocks], 0);
        let [low, high] = self.add_wide(counter, steps);
        let ([a, b], [c, d], mut key) = (self.halves(low), self.halves(high), self.halves(key));
        let mut words = [a, b, c, d];
        for _ in 0..10 {
            let [(low0, high0), (low1, high1)] = [0, 1].map(|i| {
                let (word, by) = (words[2 * i], PHILOX_MULTIPLIERS[i]);
                (self.binary_with(Multiply, word, by), self.binary_with(MultiplyHigh, word, by))
            });
            let mixed = [self.binary(Xor, high1, words[1]), self.binary(Xor, high0, words[3])];
            words = [
                self.binary(Xor, mixed[0], key[0]),
                low1,
                self.binary(Xor, mixed[1], key[1]),
                low0,
            ];
            key = [0, 1].map(|i| self.binary_with(Add, key[i], PHILOX_KEY_STEPS[i]));
        }
        let stream = self.concatenate(&words, blocks);
        let stream = self.reinterpret(stream, if wide { U64 } else { U32 });
        (self.strided_slice(stream, 0, count, 1), blocks)
    }

    /// The bits, and the number of blocks by which the counter advances.
    fn threefry_bits(&mut self, key: Array, counter: Array, shape: &Shape) -> (Array, u64) {
        if shape.element().bits() == 64 {
            let count = shape.element_count();
            let words = self.threefry(key, counter, count);
            let stream = self.concatenate(&words, count);
            return (self.reinterpret(stream, U64), count);
        }
        // A block's two words are neighbours along the first even dimension, or else the longest.
        let dims = if shape.rank() == 0 { &[1] } else { shape.dims() };
        let longest = || dims.iter().position(|size| Some(size) == dims.iter().max());
        let dim = dims.iter().position(|size| size % 2 == 0).or_else(longest).unwrap_or(0);
        let (Axis { outer, len, inner }, half) = (Axis::of(dims, dim), dims[dim].div_ceil(2));
        let words = self.threefry(key, counter, outer * half * inner);
        let stream = self.concatenate(&words, outer * half);
        let kept = vec![(outer, (2 * half * inner).into()), (len * inner, 1)];
        (self.view(stream, 0, kept), outer * half * inner)
    }

    fn threefry(&mut self, key: Array, counter: Array, blocks: u64) -> [Array; 2] {
        let steps = self.iota(U64, &[blocks], 0);
        let counters = self.binary(Add, counter, steps);
        let ([k0, k1], [x, y]) = (self.halves(key), self.halves(counters));
        let both = self.binary(Xor, k0, k1);
        let keys = [k0, k1, self.binary_with(Xor, both, THREEFRY_PARITY)];
        let (mut x, mut y) = (self.binary(Add, x, k0), self.binary(Add, y, k1));
        for group in 1..=5 {
            for by in THREEFRY_ROTATIONS[(group - 1) % 2] {
                x = self.binary(Add, x, y);
                let (up, down) = (
                    self.binary_with(ShiftLeft, y, by),
                    self.binary_with(ShiftRightLogical, y, 32 - by),
                );
                let rotated = self.binary(Or, up, down);
                y = self.binary(Xor, x, rotated);
            }
            let tweak = self.binary_with(Add, keys[(group + 1) % 3], group as i128);
            (x, y) = (self.binary(Add, x, keys[group % 3]), self.binary(Add, y, tweak));
        }
        [x, y]
    }

    /// The low and the high 32 bits.
    fn halves(&mut self, word: Array) -> [Array; 2] {
        let high = self.binary_with(ShiftRightLogical, word, 32);
        [self.convert(word, U32), self.convert(high, U32)]
    }

    /// Adds a 64-bit amount to a 128-bit counter.
    fn add_wide(&mut self, [low, high]: [Array; 2], amount: Array) -> [Array; 2] {
        let sum = self.binary(Add, low, amount);
        let wrapped = self.compare(Direction::Lt, sum, low);
        let carry = self.convert(wrapped, U64);
        [sum, self.binary(Add, high, carry)]
    }
}
