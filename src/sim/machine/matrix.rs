//! Executes `mma.sync` and `ldmatrix`, once all 32 lanes have arrived. Each takes the context of
//! every lane, since lanes may have come in different calls of one function.

use super::context::Context;
use super::request::Request;
use super::state::Machine;
use crate::ir::{FloatFormat, Mma};
use crate::sim::code::Access;
use crate::sim::finding::Finding;
use crate::sim::memory::ByteState;
use crate::sim::register::{WARP, little_endian};

/// Each lane's context.
pub(super) type Lanes<'a, 'r> = [&'a Context<'r>; WARP];

/// The longest dimension that one instruction sums over.
const MAX_DEPTH: usize = 32;

/// A row of A or a column of B, with the cause of any poison in it.
#[derive(Clone, Copy, Default)]
struct Factors {
    values: [f64; MAX_DEPTH],
    poison: Option<u32>,
}

/// Products are exact, and are added in order as `double`. A GPU promises no order and less precision.
pub(super) fn multiply(mma: Mma, lanes: Lanes) {
    let ([left, right, sums], depth) = (mma.registers(), mma.shape()[2] as usize);
    let (mut rows, mut columns) = ([Factors::default(); 16], [Factors::default(); 8]);
    let (run, bits) = (mma.factors_per_register() as usize, mma.factor().bits().unwrap_or(0));
    for (lane, cx) in lanes.iter().enumerate() {
        for register in 0..left + right {
            let (factors, step) = match register.checked_sub(left) {
                None => (&mut rows[lane / 4 + 8 * (register % 2)], register / 2),
                Some(step) => (&mut columns[lane / 4], step),
            };
            let word = cx.input(register).get(lane);
            for at in 0..run {
                let value = decode(mma, word >> (at as u32 * bits));
                factors.values[run * (lane % 4 + 4 * step) + at] = value;
            }
            factors.poison = factors.poison.or(cx.input(register).cause(lane));
        }
    }
    for (lane, cx) in lanes.iter().enumerate() {
        for register in 0..sums {
            let row = &rows[lane / 4 + 8 * (register / 2)];
            let column = &columns[lane % 4 * 2 + register % 2];
            let (start, out) = (cx.input(left + right + register), cx.output(register));
            let pairs = row.values.iter().zip(&column.values).take(depth);
            out.set(lane, accumulate(mma, start.get(lane), pairs));
            out.clear_poison(1 << lane);
            if let Some(cause) = row.poison.or(column.poison).or(start.cause(lane)) {
                out.set_poison(1 << lane, cause);
            }
        }
    }
}

/// The factor in the low bits of a word.
fn decode(mma: Mma, word: u64) -> f64 {
    match mma {
        Mma::F16 => FloatFormat::HALF.decode(word & 0xffff),
        Mma::BF16 => f32::from_bits((word as u32) << 16).into(),
        Mma::TF32 => f32::from_bits(word as u32 & !0x1fff).into(),
        Mma::S8 => (word as i8).into(),
        Mma::F64 => f64::from_bits(word),
    }
}

fn accumulate<'a>(mma: Mma, start: u64, pairs: impl Iterator<Item = (&'a f64, &'a f64)>) -> u64 {
    match mma {
        Mma::F64 => pairs.fold(f64::from_bits(start), |sum, (x, y)| x.mul_add(*y, sum)).to_bits(),
        Mma::S8 => {
            (start as u32).wrapping_add_signed(pairs.map(|(x, y)| (x * y) as i32).sum()).into()
        }
        _ => {
            let sum =
                pairs.fold(f32::from_bits(start as u32).into(), |sum: f64, (x, y)| sum + x * y);
            (sum as f32).to_bits().into()
        }
    }
}

impl Machine<'_> {
    /// Lane `8 * m + r` gives the address of row `r` of matrix `m`, and counts as its reader.
    pub(super) fn load_matrices(
        &mut self,
        access: &Access,
        transposed: bool,
        lanes: Lanes,
    ) -> Result<(), Finding> {
        let (count, mut request) = (lanes[0].outputs.len(), Request::default());
        let mut rows = [[0; 16]; WARP];
        for (lane, row) in rows.iter_mut().enumerate().take(8 * count) {
            let cx = &Context { mask: 1 << lane, ..*lanes[lane] };
            let pointer = self.pointer(cx, access)?.get(lane);
            let range = self.locate(cx, lane, pointer, 16, access)?;
            self.record(cx, range, access, access.kind)?;
            if self.device.memory.at_mut(pointer).read(range.offset, row) != ByteState::Written {
                self.read_undefined(cx, range, access)?;
            }
            request.add(range);
        }
        for (lane, cx) in lanes.iter().enumerate() {
            for (out, matrix) in cx.each_output().zip(rows.chunks(8)) {
                let element = |along: usize| {
                    let (row, column) =
                        if transposed { (along, lane / 4) } else { (lane / 4, along) };
                    little_endian(&matrix[row][2 * column..][..2])
                };
                out.set(lane, element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16);
                out.clear_poison(1 << lane);
            }
        }
        self.count_request(&mut request, access, [true, false]);
        Ok(())
    }
}
