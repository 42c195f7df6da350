//! AArch64: up to four equal floats or vectors go in their own registers, any other struct of up to
//! 16 bytes in integer registers, and a larger one by pointer.

use super::passing::{CType, Leaf, Passing};
use crate::{I64, I128, Target};

pub(super) fn classify(it: &CType, is_result: bool, target: &Target) -> Passing {
    match (it.size, homogeneous(it)) {
        _ if it.is_narrow_integer() && target.is_apple() => Passing::Extended,
        _ if !it.is_struct() => Passing::Direct,
        (_, Some(_)) if is_result => Passing::Direct,
        (_, Some(first)) => Passing::As(first.ty.array(it.leaves.len() as u64)),
        (..=8, _) => Passing::As(if is_result { it.integer() } else { I64 }),
        (..=16, _) => Passing::As(if it.align == 16 { I128 } else { I64.array(2) }),
        _ => Passing::Indirect,
    }
}

/// The first leaf of a struct that is nothing but one to four floats, or vectors, of one size.
fn homogeneous(it: &CType) -> Option<Leaf> {
    let kind = |leaf: &Leaf| (leaf.size, leaf.ty.is_float(), leaf.ty.lanes().is_some());
    let (first, count) = (*it.leaves.first()?, it.leaves.len() as u64);
    let is_uniform = it.leaves.iter().all(|leaf| kind(leaf) == kind(&first));
    let is_wanted = first.ty.is_float() || first.ty.lanes().is_some();
    (is_wanted && is_uniform && count <= 4 && count * first.size == it.size).then_some(first)
}
