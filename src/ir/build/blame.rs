//! Keeps the first mistake made in a module, and knows the line to blame for it.

use std::fmt::Display;
use std::panic::Location;

use super::module::Module;
use super::value::Value;
use crate::ir::data::*;

/// While it lives, whatever is built or goes wrong is put down to the line that called a helper.
///
/// `#[track_caller]` alone cannot do that, because it does not reach into closures.
pub(crate) struct CallSite<'m> {
    module: &'m Module,
    outer: Option<Caller>,
}

impl CallSite<'_> {
    /// Runs a closure that the helper's caller gave, so that its own lines count again.
    pub fn callback<R>(&self, closure: impl FnOnce() -> R) -> R {
        let _own = self.module.blame(self.outer);
        closure()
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
    pub fn fail(&self, message: impl Display) {
        if self.error().is_none() {
            // The message is formatted first, as doing so may call the module.
            let mut error = Error::new(self.caller(), message.to_string());
            if let (Some(&(function, source)), Ok(data)) =
                (self.open_builders.borrow().last(), self.data.try_borrow())
            {
                error = data.within(function, data.at_source(error, source));
            }
            let _ = self.error.set(error);
        }
    }

    /// The first mistake so far, for callers that want to stop early. What only some llc cannot
    /// compile is found later, by [`finish`](Self::finish).
    pub fn error(&self) -> Option<&Error> {
        self.error.get()
    }

    /// Has errors and the simulator's findings name a line of a file, in place of the Rust lines that
    /// build what follows. This is for a program that only translates that file. `None` ends it.
    #[track_caller]
    pub fn set_origin(&self, line: Option<FileLine>) {
        let rust = Location::caller();
        self.blamed.set(line.map(|_| Caller { rust, text: line }));
    }

    /// The value of a check, or `None` after recording its message under the name of the call.
    #[track_caller]
    pub(crate) fn checked<T>(&self, call: &str, result: Checked<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(message) => self.fail(format_args!("{call}: {message}")),
        }
        None
    }

    /// Does the work of a public call, and blames its caller for all that the work builds or fails.
    #[track_caller]
    pub(crate) fn attempt<T>(&self, call: &str, work: impl FnOnce() -> Checked<T>) -> Option<T> {
        let _site = self.call_site();
        self.checked(call, work())
    }

    /// An [`attempt`](Self::attempt) to make a value, which gives a stand-in after a mistake.
    #[track_caller]
    pub(crate) fn build(&self, call: &str, work: impl FnOnce() -> Checked<Value>) -> Value {
        self.attempt(call, work).unwrap_or(Value::INVALID)
    }

    /// Starts a helper that is itself `#[track_caller]`.
    #[track_caller]
    pub(crate) fn call_site(&self) -> CallSite<'_> {
        self.blame(Some(self.caller()))
    }

    pub(crate) fn blame(&self, caller: Option<Caller>) -> CallSite<'_> {
        CallSite { module: self, outer: self.blamed.replace(caller) }
    }

    /// The line to blame now.
    #[track_caller]
    pub(crate) fn caller(&self) -> Caller {
        self.blamed.get().unwrap_or(Caller { rust: Location::caller(), text: None })
    }

    /// The id of an origin. One that has dropped out of the cache is simply listed again.
    #[inline(always)]
    pub(super) fn origin_id(&self, new: Origin) -> OriginId {
        let Caller { rust, text } = new.caller;
        let slot = std::ptr::from_ref(rust).addr() / 8 % self.recent_origins.len();
        let is_it = |Origin { caller, source }: Origin| {
            std::ptr::eq(caller.rust, rust) && caller.text == text && source == new.source
        };
        match self.recent_origins[slot].get() {
            Some((known, id)) if is_it(known) => id,
            _ => {
                let id = self.data.borrow_mut().origins.add(new);
                self.recent_origins[slot].set(Some((new, id)));
                id
            }
        }
    }
}
