//! The time limit of one run.

use std::time::{Duration, Instant};

use super::error::Error;

#[derive(Clone, Copy)]
pub struct Deadline {
    started: Instant,
    limit: Duration,
}

impl Deadline {
    pub fn start(limit: Duration) -> Deadline {
        Deadline { started: Instant::now(), limit }
    }

    /// The time that is left, or an error if there is none or the run was interrupted.
    pub fn remaining(&self) -> Result<Duration, Error> {
        crate::toolchain::check_interrupt()?;
        self.limit.checked_sub(self.started.elapsed()).ok_or_else(|| self.expired())
    }

    pub fn expired(&self) -> Error {
        Error::TimeLimit { limit: self.limit }
    }
}
