//! Exceptions that unwind through landing pads, as in the Itanium C++ ABI.

use itertools::Itertools;

use super::builder::Builder;
use super::call::CallOptions;
use super::module::Module;
use super::operand::Operands;
use super::value::{Block, Function, Value};
use crate::ir::data::*;
use crate::ir::rules::exception_type;
use crate::ir::target::Feature;

/// What a [`landingpad`](Builder::landingpad) stops for. The personality gives the constants their
/// meaning, which for C++ is that of a `std::type_info`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clause {
    /// An exception of the type that a constant pointer describes. Null catches every one.
    Catch(Value),
    /// An exception that is of none of these types.
    Filter(Vec<Value>),
    /// Any exception, which the code then [resumes](Builder::resume).
    Cleanup,
}

/// The personalities that LLVM takes to need funclets.
const WITH_FUNCLETS: &str = "__CxxFrameHandler3 __C_specific_handler _except_handler3 _except_handler4 \
                             ProcessCLRException __gxx_wasm_personality_v0";

/// # Exceptions
impl Module {
    /// Gives a function the routine that the unwinder asks about its landing pads, such as
    /// `__gxx_personality_v0`. Do this before the function's first `invoke`.
    #[track_caller]
    pub fn set_personality(&self, function: Function, personality: Function) {
        self.attempt("set_personality", || {
            self.target().require(Feature::Exceptions)?;
            self.function_data(function)?;
            let symbol = self.function_data(personality)?.symbol.clone();
            ensure!(
                WITH_FUNCLETS.split(' ').all(|it| it != symbol),
                "`{symbol}` needs funclets, not landing pads"
            );
            self.properties(function.into())?.personality = Some(personality.0.at);
            Ok(())
        });
    }
}

/// # Exceptions
///
/// ```
/// use llscribe::unwind::Clause;
/// use llscribe::{I32, Module, Target, Type, VOID};
///
/// let module = Module::new("demo", Target::from_triple("x86_64-unknown-linux-gnu"));
/// let [work, tidy] = ["work", "tidy"].map(|name| module.declare(name, Type::function(VOID, &[])));
/// let personality = module.declare("__gcc_personality_v0", Type::variadic(I32, &[]));
/// module.function("tidily", VOID, [], |b, []| {
///     b.set_personality(b.current_function(), personality);
///     let (done, failed) = (b.block("done"), b.block("failed"));
///     b.invoke(work, (), done, failed);
///     b.position_at_end(failed);
///     let exception = b.landingpad(&[Clause::Cleanup]);
///     b.call(tidy, ());
///     b.resume(exception);
///     b.position_at_end(done);
/// });
/// assert!(module.finish()?.to_string().contains("@work() to label %done unwind label %failed"));
/// # Ok::<(), llscribe::Error>(())
/// ```
impl Builder<'_> {
    /// A [`call`](Self::call) that ends the block. It goes on in `normal`, where alone it has its
    /// result, or after an exception in `unwind`, which starts with a `landingpad`.
    #[track_caller]
    pub fn invoke(
        &self,
        callee: impl Into<Value>,
        args: impl Operands,
        normal: Block,
        unwind: Block,
    ) -> Value {
        self.invoke_with(callee, args, normal, unwind, &CallOptions::new())
    }

    /// An [`invoke`](Self::invoke) with attributes, a convention or a stated type.
    #[track_caller]
    pub fn invoke_with(
        &self,
        callee: impl Into<Value>,
        args: impl Operands,
        normal: Block,
        unwind: Block,
        options: &CallOptions,
    ) -> Value {
        let callee = callee.into();
        self.build("invoke", || {
            self.require_personality()?;
            ensure!(options.tail.is_none(), "only a call has a tail mark");
            let mut call = self.prepare_call(callee, args, options)?;
            call.operands.extend([normal.operand(), unwind.operand()]);
            let value = self.emit(Op::Invoke(call.id), call.result, &call.operands)?;
            Ok(Value { ty: call.stated_result, ..value })
        })
    }

    /// Opens the block that an `invoke` unwinds to, after any phis. It gives `{ ptr, i32 }`: the
    /// exception, and the [`type_id`](Self::type_id) of the clause that caught it.
    #[track_caller]
    pub fn landingpad(&self, clauses: &[Clause]) -> Value {
        self.build("landingpad", || {
            self.require_personality()?;
            ensure!(
                self.cursor.get().block != BlockId::ENTRY,
                "nothing unwinds to the entry block"
            );
            let operand = |clause: &Clause| match clause {
                Clause::Catch(info) => Some(self.type_info(*info)),
                Clause::Filter(infos) => {
                    let infos: Checked<Vec<_>> =
                        infos.iter().map(|&it| self.type_info(it)).collect();
                    Some(infos.map(|it| self.const_aggregate(I8.ptr().array(it.len() as u64), it)))
                }
                Clause::Cleanup => None,
            };
            let operands: Vec<_> = clauses.iter().filter_map(operand).try_collect()?;
            self.check_type(exception_type())?;
            self.emit(
                Op::LandingPad(clauses.contains(&Clause::Cleanup)),
                exception_type(),
                &operands,
            )
        })
    }

    /// The `i32` that a `landingpad` of this function gives when it has caught this type.
    #[track_caller]
    pub fn type_id(&self, info: Value) -> Value {
        self.build("type_id", || {
            self.require_personality()?;
            let ty = Type::function(I32, &[I8.ptr()]);
            Ok(self.call(self.add_intrinsic("eh.typeid.for", &[], ty)?, [self.type_info(info)?]))
        })
    }

    /// Goes on unwinding, with what a `landingpad` gave. This ends the block.
    #[track_caller]
    pub fn resume(&self, exception: Value) {
        self.build("resume", || {
            self.require_personality().and_then(|()| self.emit(Op::Resume, VOID, &[exception]))
        });
    }

    pub(super) fn has_personality(&self) -> bool {
        let properties = &self.data.borrow().properties;
        properties.get(&self.current_function().0.at).is_some_and(|it| it.personality.is_some())
    }

    fn require_personality(&self) -> Checked {
        self.target().require(Feature::Exceptions)?;
        require!(self.has_personality(), "the function has no personality: use set_personality")
    }

    fn type_info(&self, info: Value) -> Checked<Value> {
        self.check_constant(info)?;
        let data = self.data.borrow();
        let bare = if let Some(&Constant::PointerCast(it)) = data.constant(info.at) {
            it
        } else {
            info.at
        };
        let is_null = info.ty.is_pointer() && data.constant(bare) == Some(&Constant::Zero);
        let is_variable = matches!(bare, Ref::Global(id) if !data.globals[id].is_alias);
        ensure!(
            is_null || is_variable,
            "a type is described by a global or by null, not by this {}",
            info.ty
        );
        drop(data);
        Ok(self.const_pointer_cast(info, I8.ptr()))
    }
}
