//! Reading the variable arguments of a function.

use super::builder::Builder;
use super::value::Value;
use crate::ir::data::*;
use crate::ir::target::Feature;

/// # Variable arguments
///
/// ```
/// use llscribe::{F64, I32, Module, Target, Type};
///
/// let module = Module::new("demo", Target::host());
/// module.define(module.declare("sum", Type::variadic(F64, &[I32])), |b, args| {
///     let list = b.va_start();
///     let sum = b.fold(..args[0], b.f64(0.0), |_, sum| b.fadd(sum, b.va_arg(list, F64)));
///     b.va_end(list);
///     sum
/// });
/// module.finish()?;
/// # Ok::<(), llscribe::Error>(())
/// ```
impl Builder<'_> {
    /// A pointer to a new `va_list`, which stands at the first variable argument.
    #[track_caller]
    pub fn va_start(&self) -> Value {
        self.build("va_start", || {
            self.target().require(Feature::VariableArguments)?;
            ensure!(self.function_type.signature().2, "{} is not variadic", self.function_type);
            let list = self.new_list();
            self.on_lists("va_start", &[list]).map(|_| list)
        })
    }

    /// The next argument of a list: an `i32`, an `i64`, a `double` or a pointer.
    #[track_caller]
    pub fn va_arg(&self, list: Value, ty: Type) -> Value {
        self.build("va_arg", || {
            self.target().require(Feature::VariableArguments).and(self.check_type(ty))?;
            self.emit(Op::VaArg, ty, &[list])
        })
    }

    /// A pointer to a new `va_list`, which stands where another does.
    #[track_caller]
    pub fn va_copy(&self, list: Value) -> Value {
        self.build("va_copy", || {
            let copy = self.new_list();
            self.on_lists("va_copy", &[copy, list]).map(|_| copy)
        })
    }

    /// Ends the use of a list.
    #[track_caller]
    pub fn va_end(&self, list: Value) {
        self.build("va_end", || self.on_lists("va_end", &[list]));
    }

    /// The largest `va_list` of any target, that of AArch64, has 32 bytes.
    fn new_list(&self) -> Value {
        Value { ty: PTR, ..self.alloca(I64.array(4)) }
    }

    fn on_lists(&self, name: &str, lists: &[Value]) -> Checked<Value> {
        self.target().require(Feature::VariableArguments)?;
        let ty = Type::function(VOID, &vec![PTR; lists.len()]);
        lists.iter().try_for_each(|&list| self.operand(list.into(), PTR).map(drop))?;
        Ok(self.call(self.add_intrinsic(name, &[], ty)?, lists))
    }
}
