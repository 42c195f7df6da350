//! What a host program must do to run a compiled module.

use crate::array::Shape;

/// A position in [`Plan::buffers`].
pub type BufferId = usize;

/// The buffers to allocate and the steps to take, in order, to run a compiled module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The size of the one allocation that holds every temporary buffer.
    pub temp_bytes: u64,
    /// The parameters, then the results, then the temporary buffers.
    pub buffers: Vec<Buffer>,
    /// The steps, in the order in which they run.
    pub steps: Vec<Step>,
}

impl Plan {
    /// Every allocation must start at a multiple of this many bytes, and be padded to one.
    pub const ALIGNMENT: u64 = 16;

    /// The inputs' shapes, with tuples flattened depth first.
    pub fn parameters(&self) -> impl Iterator<Item = &Shape> {
        let inputs = self.buffers.iter().filter(|b| matches!(b.place, Place::Parameter(_)));
        inputs.map(|buffer| &buffer.shape)
    }

    /// The results' shapes, with tuples flattened depth first.
    pub fn results(&self) -> impl Iterator<Item = &Shape> {
        let results = self.buffers.iter().filter(|b| matches!(b.place, Place::Result(_)));
        results.map(|buffer| &buffer.shape)
    }

    /// Every step once, each before those that it holds.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let mut pending = Vec::from_iter(self.steps.iter().rev());
        std::iter::from_fn(move || {
            let step = pending.pop()?;
            match step {
                Step::While { condition, body, .. } => {
                    pending.extend(condition.iter().chain(body).rev())
                }
                Step::Conditional { branches, .. } => {
                    pending.extend(branches.iter().flatten().rev())
                }
                Step::Launch { .. } | Step::Call { .. } => {}
            }
            Some(step)
        })
    }
}

/// An array in the device's memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// Where it lies.
    pub place: Place,
    /// What it holds, and in which layout.
    pub shape: Shape,
    /// For a parameter, its name in the module. The arrays of a tuple are `name[0]`, `name[1]` and so on.
    pub name: Option<String>,
    /// For a result, the parameter in whose memory it lies, if that is [donated](super::Options::donate).
    /// Steps then name only the parameter's buffer.
    pub alias: Option<usize>,
}

impl Buffer {
    pub(super) fn new(place: Place, shape: Shape) -> Buffer {
        Buffer { place, shape, name: None, alias: None }
    }
}

/// Where a [`Buffer`] lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// In the input with this number, which is written only if a result has it as its [`alias`](Buffer::alias).
    Parameter(usize),
    /// In the result with this number, which may start with any contents.
    Result(usize),
    /// At this offset in the temporary allocation, which may start with any contents.
    Temp(u64),
}

/// One step of a [`Plan`]. Each is complete before the next begins.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Launches a GPU kernel.
    #[non_exhaustive]
    Launch {
        /// The kernel's symbol.
        kernel: String,
        /// Blocks along x, y and z.
        grid: [u32; 3],
        /// Threads in a block along x, y and z.
        block: [u32; 3],
        /// Dynamic shared memory for each block.
        shared_bytes: u32,
        /// The buffers whose addresses are the arguments.
        arguments: Vec<BufferId>,
    },
    /// Calls `void function(void **buffers, void *temp)` on the CPU, with a table of the addresses
    /// of the parameters and then the results. A CPU's plan is this one step.
    #[non_exhaustive]
    Call {
        /// The function's symbol.
        function: String,
    },
    /// Takes the `condition` steps, and while they leave `predicate` true, the `body` steps too.
    #[non_exhaustive]
    While {
        /// How often the body runs, if that is known. A host can then skip the condition.
        trip_count: Option<u64>,
        /// The steps that compute the predicate.
        condition: Vec<Step>,
        /// A `pred[]` buffer.
        predicate: BufferId,
        /// The steps to repeat.
        body: Vec<Step>,
    },
    /// Takes the steps of one branch.
    #[non_exhaustive]
    Conditional {
        /// An `s32[]` buffer that holds a valid position in `branches`.
        selector: BufferId,
        /// Each branch's steps.
        branches: Vec<Vec<Step>>,
    },
}
