//! Mutable variables.

use super::builder::Builder;
use super::operand::Operand;
use super::value::Value;

/// A mutable variable, which needs no phi. It is a stack slot, which llc keeps in a register on a
/// GPU, as `opt` does on a CPU.
///
/// ```
/// use llscribe::{I32, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// module.function("next", I32, [I32], |b, [x]| {
///     let total = b.variable("total", x);
///     total.set(b, b.add(total.get(b), 1));
///     total.get(b)
/// });
/// assert!(module.finish()?.to_string().contains("%total = alloca i32, align 4"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(Value);

impl Builder<'_> {
    /// A new variable, which is set to `initial` at the insertion point.
    #[track_caller]
    pub fn variable(&self, name: &str, initial: Value) -> Variable {
        let variable = Variable(self.name(name, self.alloca(initial.ty)));
        variable.set(self, initial);
        variable
    }
}

impl Variable {
    /// The current value.
    #[track_caller]
    pub fn get(self, b: &Builder<'_>) -> Value {
        b.load(self.0)
    }

    /// Replaces the value.
    #[track_caller]
    pub fn set(self, b: &Builder<'_>, value: impl Into<Operand>) {
        b.store(self.0, value);
    }

    /// A pointer to the variable.
    pub fn address(self) -> Value {
        self.0
    }
}
