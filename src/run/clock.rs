//! The time that a run has left.

use std::time::{Duration, Instant};

use super::Error;

#[derive(Clone, Copy)]
pub struct Clock {
    started: Instant,
    limit: Duration,
}

impl Clock {
    pub fn start(limit: Duration) -> Clock {
        Clock { started: Instant::now(), limit }
    }

    pub fn left(&self) -> Result<Duration, Error> {
        self.limit.checked_sub(self.started.elapsed()).ok_or_else(|| self.expired())
    }

    pub fn expired(&self) -> Error {
        Error::TimeLimit { limit: self.limit }
    }
}
