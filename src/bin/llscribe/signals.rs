//! Lets SIGINT and SIGTERM end the command only after it has stopped its tools and removed its files.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock};

use llscribe::toolchain::interrupt_flag;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

struct Signals {
    /// Whether a signal ends the process at once, as it would with no handler.
    are_fatal: Arc<AtomicBool>,
    /// The last that came, or 0.
    received: Arc<AtomicUsize>,
}

/// If a handler cannot be installed, the signal keeps its usual effect.
static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { are_fatal: Arc::new(true.into()), received: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        let _ = flag::register_conditional_default(signal, signals.are_fatal.clone())
            .and_then(|_| flag::register_usize(signal, signals.received.clone(), signal as usize))
            .and_then(|_| flag::register(signal, interrupt_flag().clone()))
            // So a second signal does not wait.
            .and_then(|_| flag::register(signal, signals.are_fatal.clone()));
    }
    signals
});

/// Runs work that starts tools or makes temporary files. A signal makes it fail and clean up, and
/// then ends the process.
pub fn with_cleanup<T>(work: impl FnOnce() -> T) -> T {
    SIGNALS.are_fatal.store(false, SeqCst);
    let outcome = work();
    SIGNALS.are_fatal.store(true, SeqCst);
    if let signal @ 1.. = SIGNALS.received.load(SeqCst) {
        let _ = low_level::emulate_default_handler(signal as i32);
    }
    outcome
}
