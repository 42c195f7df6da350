//! x86-64 System V: each eight bytes of a small struct go in an integer or a vector register, if
//! enough are left for all of it.

use super::passing::{CType, Leaf, Passing};
use crate::{F32, F64, F80, I1, I8, I64, I128, Type};

/// The registers that no earlier argument has taken.
pub(super) struct Registers {
    integer: usize,
    vector: usize,
}

impl Registers {
    /// A pointer to the result takes the first one.
    pub fn new(result: Passing) -> Registers {
        Registers { integer: 6 - usize::from(result == Passing::Indirect), vector: 8 }
    }

    pub fn argument(&mut self, it: &CType) -> Passing {
        let parts = eightbytes(it).filter(|parts| !parts.contains(&F80)).unwrap_or_default();
        let integer = parts.iter().filter(|part| part.is_int() || part.is_pointer()).count();
        let left =
            self.integer.checked_sub(integer).zip(self.vector.checked_sub(parts.len() - integer));
        if let Some(left) = left.filter(|_| !parts.is_empty()) {
            (self.integer, self.vector) = left;
            return in_registers(it, &parts);
        }
        match self.integer {
            _ if !it.is_struct() && it.ty != I128 => in_registers(it, &[it.ty]),
            // It would go on the stack anyway, and llc does better with an integer than with a copy.
            0 if it.size <= 8 => Passing::As(it.integer()),
            _ => Passing::OnStack,
        }
    }
}

pub(super) fn result(it: &CType) -> Passing {
    eightbytes(it).map_or(Passing::Indirect, |parts| in_registers(it, &parts))
}

fn in_registers(it: &CType, parts: &[Type]) -> Passing {
    match *parts {
        _ if it.is_narrow_integer() => Passing::Extended,
        // The second part must start at byte 8.
        [low, high] if low.bits().is_some_and(|bits| bits < 64) && size_of(high) < 8 => {
            Passing::Pair(if low.is_int() { I64 } else { F64 }, high)
        }
        [low, high] => Passing::Pair(low, high),
        _ if parts[0] == it.ty => Passing::Direct,
        _ => Passing::As(parts[0]),
    }
}

fn size_of(part: Type) -> u32 {
    (part.scalar().bits().unwrap_or(64) * part.lanes().unwrap_or(1)).div_ceil(8).next_power_of_two()
}

/// A type for each register, unless the value belongs in memory.
fn eightbytes(it: &CType) -> Option<Vec<Type>> {
    let is_aligned = it.leaves.iter().all(|leaf| leaf.offset.is_multiple_of(leaf.size));
    match it.leaves[..] {
        _ if it.size > 16 || !is_aligned => None,
        [Leaf { ty: I128, .. }] => Some(vec![I64; 2]),
        [Leaf { ty, size: 16, .. }] => Some(vec![ty]),
        _ => (0..it.size).step_by(8).map(|start| eightbyte(it, start)).collect(),
    }
}

fn eightbyte(it: &CType, start: u64) -> Option<Type> {
    let within = it.leaves.iter().filter(|leaf| (start..start + 8).contains(&leaf.offset));
    let within: Vec<_> = within.collect();
    let is_integer = within.iter().any(|leaf| leaf.ty.is_int() || leaf.ty.is_pointer());
    Some(match within[..] {
        [] => return None,
        [only] if only.ty.lanes().is_some() => F64,
        [only] if only.offset == start => {
            if only.ty == I1 {
                I8
            } else {
                only.ty
            }
        }
        _ if is_integer => Type::int(8 * (it.size - start).min(8) as u32),
        [x, y] if (x.size, y.size) == (4, 4) => F32.vector(2),
        [x, y] if y.offset == start + 2 => x.ty.vector(2),
        _ => within.iter().find(|leaf| leaf.size == 2).map_or(F64, |leaf| leaf.ty.vector(4)),
    })
}
