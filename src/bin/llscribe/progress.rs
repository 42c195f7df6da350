//! A spinner that shows on a terminal while a long command runs.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use llscribe::run::Progress;

/// How long a command runs before the spinner appears.
const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

/// A line on standard error, if that is a terminal, which is erased when this is dropped.
pub struct Spinner {
    bar: ProgressBar,
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Spinner {
    pub fn new(activity: &'static str) -> Spinner {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let bar = ProgressBar::hidden().with_message(activity);
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        let ((stop, stopped), shown) = (mpsc::channel(), bar.clone());
        let ticker = thread::spawn(move || {
            let wait = |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if wait(DELAY) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                while wait(TICK) {
                    shown.tick();
                }
            }
        });
        Spinner { bar, ticker: Some((stop, ticker)) }
    }

    pub fn reporter(&self) -> impl Fn(Progress<'_>) + Send + Sync + use<> {
        let bar = self.bar.clone();
        move |Progress { done, total, symbol, .. }| {
            bar.set_message(format!("step {} of {total}: {symbol}", done + 1));
        }
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.ticker.take() {
            drop(stop);
            let _ = ticker.join();
        }
        self.bar.finish_and_clear();
    }
}
