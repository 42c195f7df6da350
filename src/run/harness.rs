//! Builds the entry module for `lli`, which reads the inputs from a file, calls the program and
//! writes the results to another.

use std::ops::Range;

use super::memory::{Allocation, FILLER, padded};
use crate::{Builder, Error, FinishedModule, I8, I32, I64, Module, Target, Type, VOID, Value};

/// No HLO name has a `$`, so no program can have this symbol.
pub const ENTRY: &str = "llscribe$main";

/// The allocations laid end to end in one block of memory.
pub struct Image {
    /// Where each allocation starts.
    pub offsets: Vec<u64>,
    /// The bytes of the results. The inputs precede them, and the temporary allocation follows.
    pub results: Range<u64>,
    pub bytes: u64,
}

impl Image {
    pub fn new(allocations: &[Allocation<'_>]) -> Image {
        let mut image = Image { offsets: Vec::new(), results: 0..0, bytes: 0 };
        for allocation in allocations {
            image.offsets.push(image.bytes);
            image.results.end = image.bytes;
            image.bytes += padded(allocation.bytes);
            if allocation.contents.is_some() {
                image.results.start = image.bytes;
            }
        }
        image
    }
}

/// A module whose [`ENTRY`] takes the paths of the file of inputs and the file of results.
pub fn harness(target: &Target, function: &str, image: &Image) -> Result<FinishedModule, Error> {
    let (module, bytes) = (Module::new("harness", target.clone()), I8.ptr());
    let program = module.declare(function, Type::function(VOID, &[bytes.ptr(), bytes]));
    module.function(ENTRY, I32, [I32, bytes.ptr()], |b, [_, argv]| {
        let memory = call_c(b, "malloc", bytes, &[b.i64(image.bytes as i64 + 16)]);
        require(b, b.ne(memory, b.zero(bytes)), "cannot allocate the arrays");
        let at = |offset: u64| b.gep(memory, [b.i64(offset as i64)]);
        let argument = |number| b.load(b.gep(argv, [b.i32(number)]));
        let Range { start, end } = image.results;

        transfer(b, ("fread", "rb"), argument(1), memory, start);
        b.memset(at(start), FILLER, b.i64((image.bytes - start) as i64));
        let table = b.alloca_dynamic(bytes, b.i64(image.offsets.len() as i64));
        for (slot, &offset) in image.offsets.iter().enumerate() {
            b.store(b.gep(table, [b.i64(slot as i64)]), at(offset));
        }
        b.call(program, [table, at(end)]);
        transfer(b, ("fwrite", "wb"), argument(2), at(start), end - start);
        b.i32(0)
    });
    module.finish()
}

/// Declares and calls a function of the C library.
fn call_c(b: &Builder<'_>, name: &str, result: Type, args: &[Value]) -> Value {
    let params: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
    b.call(b.declare(name, Type::function(result, &params)), args)
}

/// Emits `if (!condition) { perror(otherwise); exit(1); }`.
fn require(b: &Builder<'_>, condition: Value, otherwise: &str) {
    b.if_(b.not(condition), || {
        call_c(b, "perror", VOID, &[b.c_string(otherwise)]);
        call_c(b, "exit", VOID, &[b.i32(1)]);
    });
}

/// Emits an `fread` or `fwrite` of `count` bytes, between memory and the file at `path`.
fn transfer(b: &Builder<'_>, (call, mode): (&str, &str), path: Value, memory: Value, count: u64) {
    let count = b.i64(count as i64);
    let file = call_c(b, "fopen", I8.ptr(), &[path, b.c_string(mode)]);
    require(b, b.ne(file, b.zero(file.ty())), "fopen");
    require(b, b.eq(call_c(b, call, I64, &[memory, b.i64(1), count, file]), count), call);
    require(b, b.eq(call_c(b, "fclose", I32, &[file]), 0), "fclose");
}
