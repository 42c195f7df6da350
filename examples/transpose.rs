//! Transposes a matrix through shared memory, so that both reads and writes are coalesced:
//! `cargo run --no-default-features --example transpose | llc -march=nvptx64`

use llscribe::array::{Index, IrArray};
use llscribe::gpu::{Axis, Launch};
use llscribe::{Error, F32, FinishedModule, Loop, Module, Target, Value};

const TILE: u32 = 32;
/// The rows of a tile that a block moves at once.
const ROWS: u32 = 8;

/// A block for each tile of a matrix of `rows` by `cols`.
pub fn launch(rows: u32, cols: u32) -> Launch {
    Launch::new([cols.div_ceil(TILE), rows.div_ceil(TILE)], [TILE, ROWS])
}

/// The kernel `transpose(x, y)`.
pub fn transpose(target: Target, rows: u32, cols: u32) -> Result<FinishedModule, Error> {
    let module = Module::new("transpose", target);
    module.kernel("transpose", [F32.global_ptr(); 2], |b, [x, y]| {
        b.set_launch(launch(rows, cols));
        let x = IrArray::new(b, x, &format!("f32[{rows},{cols}]")).invariant();
        let y = IrArray::new(b, y, &format!("f32[{cols},{rows}]"));
        // The spare column puts the elements of a column in different banks.
        let tile = b.shared_array("tile", "f32[32,33]");
        let [left, top] = [Axis::X, Axis::Y].map(|axis| b.mul(b.block_id(axis), TILE));
        let (lane, first_row) = (b.thread_id(Axis::X), b.thread_id(Axis::Y));

        // Visits the thread's share of the tile at a corner, with the row within the tile.
        let visit = |array: &IrArray, [top, left]: [Value; 2], body: &dyn Fn(&Index, Value)| {
            b.for_(Loop::new(0, TILE).step(ROWS).unroll_fully(), |step| {
                let row = b.add(first_row, step);
                let index = Index::new(b, [b.add(top, row), b.add(left, lane)], array.shape());
                b.if_(index.in_bounds(b), || body(&index, row));
            });
        };
        visit(&x, [top, left], &|index, row| tile.write(b, [row, lane], x.read(b, index)));
        b.barrier();
        visit(&y, [left, top], &|index, row| y.write(b, index, tile.read(b, [lane, row])));
    });
    module.finish()
}

fn main() -> Result<(), Error> {
    print!("{}", transpose(Target::nvptx64(), 1000, 3000)?);
    Ok(())
}
