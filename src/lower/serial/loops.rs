//! Emits each kernel of a schedule as a loop nest, and its control flow as branches.

use itertools::Itertools;

use crate::array::offset::Offset;
use crate::array::{IrArray, LoopEmitter, Shape};
use crate::lower::emit::{Collisions, Context, Emitter, bitonic, is_true};
use crate::lower::graph::Kind;
use crate::lower::plan::{Buffer, BufferId, Place};
use crate::lower::schedule::{Task, Work};
use crate::{Builder, I8, I64, Linkage, VOID, Value};

/// Emits tasks into the function that `b` builds.
pub(super) struct Serial<'a> {
    pub b: &'a Builder<'a>,
    pub context: Context<'a>,
    pub buffers: &'a [Buffer],
    /// Generic pointers to the parameters and the results.
    pub pointers: &'a [Value],
    pub temp: Value,
}

impl Serial<'_> {
    pub fn tasks(&self, tasks: &[Task]) {
        let b = self.b;
        let scalar = |id: BufferId| {
            IrArray::new(b, self.pointer(id), Shape::scalar(self.buffers[id].shape.element()))
                .read(b, ())
        };
        for task in tasks {
            match task {
                Task::Kernel(work) => self.work(work),
                Task::While { condition, predicate, body, .. } => {
                    let goes_on = |(): &()| {
                        self.tasks(condition);
                        is_true(b, scalar(*predicate))
                    };
                    b.while_((), goes_on, |()| self.tasks(body));
                }
                Task::Conditional { selector, branches } => {
                    let last = branches.len() - 1;
                    let cases = 0..last;
                    b.match_(scalar(*selector), cases, |case| {
                        self.tasks(&branches[case.unwrap_or(last)])
                    });
                }
            }
        }
    }

    fn pointer(&self, id: BufferId) -> Value {
        match self.buffers[id].place {
            Place::Temp(offset) => self.b.inbounds_gep(self.temp, [offset]),
            _ => self.pointers[id],
        }
    }

    /// Each loop nest is a function of its own, since llc is slow on large ones.
    fn work(&self, work: &Work) {
        let (ids, index) = (work.arguments(), work.first_root());
        let name = self.context.globals.unique_name(&work.region.origins[index].name);
        let function = self.b.function(&name, VOID, vec![I8.ptr(); ids.len()], |b, pointers| {
            loops(&Emitter::for_kernel(b, self.context, work, &pointers, |array, _| array), index);
        });
        self.b.set_linkage(function, Linkage::Internal);
        self.b.call(function, ids.iter().map(|&id| self.pointer(id)).collect_vec());
    }
}

/// The loop nest that computes the node at `index`.
fn loops(e: &Emitter<'_>, index: usize) {
    let (b, node) = (e.b, e.node(index));
    let each = |count: u64, body: &dyn Fn(Offset)| e.fold(count, (), |at, ()| body(at));
    let (outputs, count) = (e.region.outputs(index).collect_vec(), node.outputs[0].count);
    match &node.kind {
        Kind::Scatter { windows, in_place: true, .. } => {
            each(windows.sizes().iter().product(), &|at| {
                e.scatter(index, &[at], Collisions::Impossible)
            });
        }
        Kind::Scan { axis, .. } => each(axis.outer * axis.inner, &|line| e.scan_line(index, line)),
        &Kind::Sort { len, .. } => {
            each(count, &|at| e.write_back(index, at, &e.tuples(&node.operands, &[at]).concat()));
            each(count / len, &|row| {
                let start = b.mul(b.zext(e.index(row), I64), len);
                bitonic::for_steps(b, bitonic::stages(len), b.i64(1), |mask, top| {
                    b.for_(..b.constant(I64, len.next_power_of_two() / 2), |number| {
                        bitonic::exchange_in_row(
                            e,
                            index,
                            start,
                            bitonic::pair(b, number, mask, top),
                        );
                    });
                });
            });
        }
        _ => LoopEmitter::new(node.outputs[0].shape()).for_each(b, |at| {
            e.write_outputs(&outputs, &[e.bind(at.coordinates()[0], count)], None);
        }),
    }
}
