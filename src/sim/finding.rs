//! Findings: the reports of what simulated code did wrong.

use std::fmt;
use std::panic::Location;

use super::schedule::Schedule;
use crate::ir::{Caller, FileLine};

/// The sorts of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// An access outside its allocation or its array's dimensions, or through a null, dangling or wrongly cast pointer.
    OutOfBounds,
    /// An address that is less aligned than its access or its parameter says.
    Misaligned,
    /// A read of memory that nothing wrote.
    UnwrittenRead,
    /// A write to read-only or constant memory, or to what an invariant load reads.
    ReadOnlyWrite,
    /// Two threads touch one byte, at least one writes, and nothing orders them.
    DataRace,
    /// A barrier, or an operation of a warp, that not all of its threads reach.
    Divergence,
    /// A division by zero, or of the least integer by -1.
    Division,
    /// A false `assume`, or the use of poison that an instruction made, as by a broken `nsw`.
    BrokenPromise,
    /// The use of `undef`, of the constant `poison`, or of a shuffle from an absent lane.
    UndefinedValue,
    /// A failed assertion, a trap, `unreachable`, or a call through a bad function pointer.
    Trap,
    /// More steps than [`Simulator::set_step_limit`](super::Simulator::set_step_limit) allows.
    StepLimit,
    /// More time than [`Simulator::set_time_limit`](super::Simulator::set_time_limit) allows.
    TimeLimit,
    /// Calls that nest too deeply, or a stack slot that is too large.
    StackOverflow,
    /// An unknown name, wrong arguments, or a launch outside the kernel's or the GPU's bounds.
    BadLaunch,
    /// Something that cannot be simulated, such as inline assembly that has no body.
    Unsupported,
    /// An access to the destination of an asynchronous copy before the wait for it.
    UnfinishedCopy,
}

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: Kind,
    message: String,
    location: Option<Caller>,
    related: Option<Caller>,
    callers: Vec<Caller>,
    function: Option<String>,
    thread_and_block: Option<([u32; 3], [u32; 3])>,
    schedule: Option<Schedule>,
}

impl Details {
    /// The location, function and thread that precede the message, as far as they are known.
    fn heading(&self) -> String {
        let location = self.location.map_or(String::new(), |origin| format!("{origin}: "));
        match (&self.function, self.thread_and_block) {
            (Some(name), Some((thread, block))) => {
                format!("{location}`{name}`, {}: ", thread_name(thread, block))
            }
            (Some(name), None) => format!("{location}`{name}`: "),
            (None, _) => location,
        }
    }

    fn backtrace(&self) -> String {
        let callers = self.callers.iter();
        let callers = callers.map(|caller| format!("\n  called from {caller}"));
        callers.chain(self.schedule.map(|schedule| format!("\n  under {schedule}"))).collect()
    }
}

/// The first thing that went wrong, with the thread that did it and the Rust line that built it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{}{}", self.0.heading(), self.0.message, self.0.backtrace())]
pub struct Finding(Box<Details>);

impl Finding {
    #[cold]
    pub(super) fn new(kind: Kind, message: impl fmt::Display) -> Finding {
        Finding(Box::new(Details {
            kind,
            message: message.to_string(),
            location: None,
            related: None,
            callers: Vec::new(),
            function: None,
            thread_and_block: None,
            schedule: None,
        }))
    }

    pub(super) fn at(mut self, location: Caller) -> Finding {
        self.0.location = Some(location);
        self
    }

    pub(super) fn with_hint(mut self, hint: &str) -> Finding {
        self.0.message = format!("{}; {hint}", self.0.message);
        self
    }

    pub(super) fn related_to(mut self, location: Option<Caller>) -> Finding {
        self.0.related = location;
        self
    }

    pub(super) fn called_from(mut self, callers: impl Iterator<Item = Caller>) -> Finding {
        self.0.callers = callers.collect();
        self
    }

    pub(super) fn by(mut self, thread: [u32; 3], block: [u32; 3]) -> Finding {
        self.0.thread_and_block = Some((thread, block));
        self
    }

    pub(super) fn within(mut self, function: &str) -> Finding {
        self.0.function = Some(function.to_owned());
        self
    }

    pub(super) fn under(mut self, schedule: Schedule) -> Finding {
        self.0.schedule = Some(schedule);
        self
    }

    /// What sort of finding this is.
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// What happened, without the location and the thread.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The Rust line that built the instruction.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.0.location.map(|it| it.rust)
    }

    /// The Rust line of the other instruction: a race's earlier access, or what made the poison.
    pub fn related_location(&self) -> Option<&'static Location<'static>> {
        self.0.related.map(|it| it.rust)
    }

    /// The line that the message names. For an instruction that was read from text, that is its debug
    /// location or its line in the text. For any other it is [`location`](Self::location).
    pub fn origin(&self) -> Option<FileLine> {
        self.0.location.map(Caller::file_line)
    }

    /// The same for [`related_location`](Self::related_location).
    pub fn related_origin(&self) -> Option<FileLine> {
        self.0.related.map(Caller::file_line)
    }

    /// The thread's id along x, y and z.
    pub fn thread(&self) -> Option<[u32; 3]> {
        self.0.thread_and_block.map(|ids| ids.0)
    }

    /// The block's id along x, y and z.
    pub fn block(&self) -> Option<[u32; 3]> {
        self.0.thread_and_block.map(|ids| ids.1)
    }

    /// The seeded schedule that the launch ran under, and that repeats this finding.
    pub fn schedule(&self) -> Option<Schedule> {
        self.0.schedule
    }
}

/// Names a thread and its block, leaving out trailing axes that are zero.
pub(super) fn thread_name(thread: [u32; 3], block: [u32; 3]) -> String {
    let [thread, block] = [thread, block].map(|id| match id {
        [x, 0, 0] => x.to_string(),
        [x, y, 0] => format!("({x}, {y})"),
        [x, y, z] => format!("({x}, {y}, {z})"),
    });
    format!("thread {thread} of block {block}")
}

/// The same as `Display`, since this is what `unwrap` and `main` print.
impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
