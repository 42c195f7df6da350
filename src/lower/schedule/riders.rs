//! Saves the launches that a loop would spend on scalars, such as its counter: one thread of a
//! neighbouring kernel computes them.

use itertools::Itertools;

use super::task::{Task, Work};
use crate::lower::fusion::Form;
use crate::lower::graph::Kind;
use crate::lower::plan::{Buffer, Place};

/// These bound a kernel's arguments, and how long its first thread is held up.
const MAX_ARGUMENTS: usize = 256;
const MAX_RIDER_CODE: u64 = 256;

pub(super) fn attach_riders(tasks: Vec<Task>, buffers: &[Buffer]) -> Vec<Task> {
    let mut joined = Vec::new();
    for task in tasks {
        match (joined.last_mut(), task) {
            (Some(Task::Kernel(last)), Task::Kernel(next)) if can_ride(&next, last, buffers) => {
                last.take_on(next)
            }
            (Some(Task::Kernel(last)), Task::Kernel(next)) if can_ride(last, &next, buffers) => {
                let rider = std::mem::replace(last, next);
                last.take_on(rider);
            }
            (_, task) => joined.push(task),
        }
    }
    joined
}

impl Work {
    fn take_on(&mut self, mut rider: Work) {
        self.riders.append(&mut rider.riders);
        self.riders.push(rider);
    }
}

fn can_ride(rider: &Work, host: &Work, buffers: &[Buffer]) -> bool {
    let first = |work: &'_ Work| work.region.nodes[work.first_root()].clone();
    let is_scalar = rider.kernel.form == Form::Loop { count: 1 }
        || matches!(first(rider).kind, Kind::Copy(_)) && first(rider).outputs[0].count == 1;
    let overlap = |x: usize, y: usize| match (buffers[x].place, buffers[y].place) {
        (Place::Temp(one), Place::Temp(other)) => {
            one < other + buffers[y].shape.bytes() && other < one + buffers[x].shape.bytes()
        }
        _ => x == y,
    };
    let (own, others) = (rider.arguments(), host.arguments());
    let conflict = |(&x, &y)| overlap(x, y) && (x != y || rider.writes(x) || host.writes(y));
    is_scalar
        && rider.kernel.roots.iter().map(|root| root.code_size).sum::<u64>() <= MAX_RIDER_CODE
        // A sort can take several launches.
        && !matches!(first(host).kind, Kind::Sort { .. })
        && own.len() + others.len() <= MAX_ARGUMENTS
        && !own.iter().cartesian_product(&others).any(conflict)
}
