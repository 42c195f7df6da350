//! Stops a block that takes too many steps, and a launch that takes too long.

use std::time::{Duration, Instant};

use crate::sim::finding::Kind;

/// The number of warp instructions between two readings of the clock.
const CHECK_EVERY: u64 = 1 << 14;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Warp instructions for each block.
    pub steps: u64,
    pub time: Option<Duration>,
}

impl Limits {
    pub const DEFAULT: Limits = Limits { steps: 1 << 28, time: None };
}

/// Enforces the limits during a launch. Deadlines are counts of the launch's warp instructions.
pub(super) struct Budget {
    steps: u64,
    /// The start and the limit. The clock is read only if a limit is set, since WebAssembly has
    /// none.
    time: Option<(Instant, Duration)>,
    block_ends: u64,
    /// The deadline of every block, once the launch is sure to end in a finding.
    launch_ends: u64,
    /// The count after which `check` must be called.
    pub next_check: u64,
}

impl Budget {
    pub fn new(Limits { steps, time }: Limits) -> Budget {
        let time = time.map(|limit| (Instant::now(), limit));
        Budget { steps, time, block_ends: 0, launch_ends: u64::MAX, next_check: CHECK_EVERY }
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Starts or resumes a block that has `used` so many steps.
    pub fn resume_block(&mut self, now: u64, used: u64) {
        self.block_ends = now.saturating_add(self.steps.saturating_sub(used));
        self.end_launch_by(self.launch_ends);
    }

    pub fn end_launch_by(&mut self, deadline: u64) {
        (self.launch_ends, self.block_ends) = (deadline, self.block_ends.min(deadline));
        self.next_check = self.next_check.min(self.block_ends);
    }

    /// Says which limit has been passed, if any.
    #[cold]
    pub fn check(&mut self, now: u64) -> Result<(), (Kind, String)> {
        if now > self.block_ends {
            let cause = "the loop may be endless, or wait for a later block";
            let message = format!("still running after {} steps: {cause}", self.steps);
            return Err((Kind::StepLimit, message));
        }
        if let Some((start, limit)) = self.time
            && start.elapsed() > limit
        {
            return Err((Kind::TimeLimit, format!("still running at the time limit of {limit:?}")));
        }
        self.next_check = self.block_ends.min(now + CHECK_EVERY);
        Ok(())
    }
}
