//! Times a plan with the GPU's own clock.

use std::time::Duration;

use super::backend::CudaBackend;
use super::driver::{self, Event};
use crate::run::error::Error;
use crate::run::executor::Executor;

const WARM_UP_RUNS: usize = 3;

/// How long a plan's steps took on a GPU, without compiling and without copies to and from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The middle time, or the higher of the middle two.
    pub median: Duration,
    /// The least time.
    pub fastest: Duration,
    /// The greatest time.
    pub slowest: Duration,
}

impl Timing {
    /// Queues the runs back to back, so that the GPU does not wait for the host between them.
    pub(crate) fn measure(
        mut backend: CudaBackend<'_>,
        mut executor: Executor<'_>,
        runs: usize,
    ) -> Result<Timing, Error> {
        let runs = runs.max(1);
        let events = (0..=runs).map(|_| Event::new()).collect::<Result<Vec<_>, _>>()?;
        // The last warm-up run is the one before the first event.
        for _ in 1..WARM_UP_RUNS {
            executor.run_plan(&mut backend)?;
        }
        backend.synchronous = false;
        for event in &events {
            executor.run_plan(&mut backend)?;
            event.record()?;
        }
        driver::synchronize()?;
        let times = events.windows(2).map(|pair| pair[1].since(&pair[0]));
        let mut times = times.collect::<Result<Vec<_>, _>>()?;
        times.sort();
        Ok(Timing { median: times[runs / 2], fastest: times[0], slowest: times[runs - 1] })
    }
}
