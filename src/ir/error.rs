//! The first mistake made in a module, and the line to blame for it.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::Location;

use super::module::Module;
use super::value::Value;

/// The Rust line that built something.
pub(crate) type Origin = &'static Location<'static>;

/// The lines that built a module's instructions, which name them by index to stay small.
pub(super) struct Origins {
    pub lines: RefCell<Vec<Origin>>,
    /// Indices by the low bits of an address. A line that has lost its place is listed again.
    recent: [Cell<(Option<Origin>, u32)>; 256],
}

impl Origins {
    pub fn new() -> Origins {
        Origins { lines: RefCell::default(), recent: [const { Cell::new((None, 0)) }; 256] }
    }

    #[inline]
    pub fn index(&self, origin: Origin) -> u32 {
        let slot = &self.recent[std::ptr::from_ref(origin).addr() / 8 % self.recent.len()];
        if !slot.get().0.is_some_and(|known| std::ptr::eq(known, origin)) {
            slot.set((Some(origin), self.push(origin)));
        }
        slot.get().1
    }

    #[cold]
    fn push(&self, origin: Origin) -> u32 {
        let mut lines = self.lines.borrow_mut();
        lines.push(origin);
        lines.len() as u32 - 1
    }
}

/// The first mistake made while building a module, as [`Module::finish`] returns it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    location: Origin,
    message: String,
}

impl Error {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(location: Origin, message: fmt::Arguments<'_>) -> Error {
        Error { location, message: describe(message) }
    }

    /// The call that made the mistake.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    /// What was wrong, without the location.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.location.file(), self.location.line(), self.message)
    }
}

/// The same as `Display`, since this is what `unwrap` and `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// While it lives, whatever is built or goes wrong is put down to the line that called a helper.
///
/// `#[track_caller]` alone cannot do that, because it does not reach into closures.
pub(crate) struct CallSite<'m> {
    module: &'m Module,
    outer: Option<Origin>,
}

impl CallSite<'_> {
    /// Runs a closure that the helper's caller gave, so that its own lines count again.
    pub fn callback<R>(&self, closure: impl FnOnce() -> R) -> R {
        let own = self.module.blamed.replace(self.outer);
        let result = closure();
        self.module.blamed.set(own);
        result
    }
}

impl Drop for CallSite<'_> {
    fn drop(&mut self) {
        self.module.blamed.set(self.outer);
    }
}

impl Module {
    /// Records a mistake at the caller's line, unless an earlier one is already recorded.
    ///
    /// Helpers built on the builder use this to report misuse as the builder does.
    #[track_caller]
    pub fn fail(&self, message: impl fmt::Display) {
        self.record(format_args!("{message}"));
    }

    /// The first mistake so far, for callers that want to stop early.
    pub fn error(&self) -> Option<&Error> {
        self.error.get()
    }

    /// The value of a check, or `None` after recording its message under the name of the call.
    #[inline]
    #[track_caller]
    pub(crate) fn checked<T>(&self, call: &str, result: Result<T, String>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(message) => {
                self.refuse(call, message);
                None
            }
        }
    }

    /// The value that a call made, or a stand-in after recording why it made none.
    #[inline]
    #[track_caller]
    pub(crate) fn value(&self, call: &str, result: Result<Value, String>) -> Value {
        match result {
            Ok(value) => value,
            Err(message) => self.refuse(call, message),
        }
    }

    /// Starts a helper that is itself `#[track_caller]`.
    #[track_caller]
    pub(crate) fn call_site(&self) -> CallSite<'_> {
        CallSite { module: self, outer: self.blamed.replace(Some(self.origin())) }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn origin(&self) -> Origin {
        self.blamed.get().unwrap_or(Location::caller())
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn refuse(&self, call: &str, message: String) -> Value {
        self.record(format_args!("{call}: {message}"));
        Value::INVALID
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn record(&self, message: fmt::Arguments<'_>) {
        if self.error().is_none() {
            // The message is formatted first, as doing so may call the module.
            let _ = self.error.set(Error::new(self.origin(), message));
        }
    }
}

/// `format!` for what goes wrong, kept out of line so that a check adds little code.
#[cold]
#[inline(never)]
pub(crate) fn describe(message: fmt::Arguments<'_>) -> String {
    fmt::format(message)
}

/// Leaves a check with a formatted message.
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::ir::error::describe(format_args!($($message)+)))
    };
}
pub(crate) use bail;

/// Leaves a check with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::ir::error::bail!($($message)+);
        }
    };
}
pub(crate) use ensure;
