//! Sums each row of a matrix:
//! `cargo run --no-default-features --example row_sum | llc -march=nvptx64`

use llscribe::array::IrArray;
use llscribe::{Error, F32, Module, Target};

/// One thread for each row.
pub fn main() -> Result<(), Error> {
    let module = Module::new("demo", Target::nvptx64());
    module.kernel("row_sum", [F32.global_ptr(); 2], |b, [x, y]| {
        let x = IrArray::new(b, x, "f32[1024,300]");
        let y = IrArray::new(b, y, "f32[1024]");
        let row = b.global_thread_id();
        b.if_(b.ult(row, 1024), || {
            let sum = b.fold(0..300, b.f32(0.0), |col, sum| b.fadd(sum, x.read(b, [row, col])));
            y.write(b, [row], sum);
        });
    });
    print!("{}", module.finish()?);
    Ok(())
}
