//! `bitcast-convert`: the same bytes as another element type, which may have another size.

use super::builder::GraphBuilder;
use crate::array::ElementType;
use crate::hlo::{BinaryOp, Op, UnaryOp};
use crate::lower::graph::{Array, ArrayType};

/// The unsigned integer type of an element's size, which is at most 8 bytes.
pub(super) fn unsigned(element: ElementType) -> ElementType {
    match element.bytes() {
        1 => ElementType::U8,
        2 => ElementType::U16,
        4 => ElementType::U32,
        _ => ElementType::U64,
    }
}

impl GraphBuilder {
    /// An array's little-endian bytes, read as elements of another type.
    pub(super) fn reinterpret(&mut self, array: Array, to: ElementType) -> Array {
        let ArrayType { element: from, count } = self.type_of(array);
        if from == to {
            array
        } else if from.is_complex() {
            let parts = [UnaryOp::Real, UnaryOp::Imag]
                .map(|part| self.elementwise(Op::Unary(part), &[array], from.component()));
            let parts = self.concatenate(&parts, count);
            self.reinterpret(parts, to)
        } else if to.is_complex() {
            let parts = self.reinterpret(array, to.component());
            let count = self.type_of(parts).count / 2;
            let parts = [0, 1].map(|part| self.strided_slice(parts, part, count, 2));
            self.elementwise(Op::Binary(BinaryOp::Complex), &parts, to)
        } else if from.bytes() == to.bytes() {
            self.elementwise(Op::BitcastConvert, &[array], to)
        } else {
            let words = self.reinterpret(array, unsigned(from));
            let words = self.resize_words(words, unsigned(to));
            self.reinterpret(words, to)
        }
    }

    /// Splits or joins unsigned integers, lowest bits first.
    fn resize_words(&mut self, words: Array, to: ElementType) -> Array {
        let ArrayType { element: from, count } = self.type_of(words);
        if from.bytes() > to.bytes() {
            let dims = [count, from.bytes() / to.bytes()];
            let (repeated, piece) =
                (self.broadcast(words, &[count], &[0], &dims), self.iota(from, &dims, 1));
            let shift = self.binary_with(BinaryOp::Multiply, piece, to.bits().into());
            let shifted = self.binary(BinaryOp::ShiftRightLogical, repeated, shift);
            return self.convert(shifted, to);
        }
        let (pieces, wide) = (to.bytes() / from.bytes(), self.convert(words, to));
        let lowest = self.strided_slice(wide, 0, count / pieces, pieces);
        (1..pieces).fold(lowest, |whole, piece| {
            let bits = self.strided_slice(wide, piece, count / pieces, pieces);
            let shifted =
                self.binary_with(BinaryOp::ShiftLeft, bits, (piece * 8 * from.bytes()).into());
            self.binary(BinaryOp::Or, whole, shifted)
        })
    }
}
