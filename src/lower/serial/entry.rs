//! The entry point of a program compiled for a CPU.

use itertools::Itertools;

use super::loops::Serial;
use crate::array::IrTuple;
use crate::lower::emit::Context;
use crate::lower::plan::{Buffer, Place, Step};
use crate::lower::schedule::Task;
use crate::{I8, Module, VOID};

/// Defines `void llscribe_main(void **buffers, void *temp)`, and returns the step that calls it.
pub(crate) fn define_entry(
    module: &Module,
    context: Context<'_>,
    buffers: &[Buffer],
    tasks: &[Task],
) -> Step {
    let function =
        module.function("llscribe_main", VOID, [I8.ptr().ptr(), I8.ptr()], |b, [table, temp]| {
            let count =
                buffers.iter().filter(|buffer| !matches!(buffer.place, Place::Temp(_))).count();
            let table = IrTuple::new(b, b.name("buffers", table), count);
            let pointers =
                (0..count).map(|at| b.only_if_used(|| table.pointer(b, at))).collect_vec();
            Serial { b, context, buffers, pointers: &pointers, temp: b.name("temp", temp) }
                .tasks(tasks);
        });
    Step::Call { function: module.symbol(function) }
}
