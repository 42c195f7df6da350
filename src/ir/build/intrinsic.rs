//! Calls of the intrinsics in the table, each declared on first use.

use smallvec::SmallVec;

use super::builder::Builder;
use super::call::CallOptions;
use super::emit::ValueList;
use super::module::IntrinsicKey;
use super::operand::Operand;
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules::{Intrinsic, Signature, address_space, intrinsics};

macro_rules! intrinsic_methods {
    ($($variant:ident $name:literal $signature:expr
        $(=> $method:ident($($arg:ident),+) $sign:ident $doc:literal)?
        $(, $checked:ident $reads:ident $sum:literal)?;)*) => {
        /// # Intrinsics
        impl Builder<'_> {$($(
            #[doc = $doc]
            #[track_caller]
            pub fn $method(&self, $($arg: impl Into<Operand>),+) -> Value {
                self.on_alike(stringify!($method), Intrinsic::$variant, Sign::$sign, [$($arg.into()),+])
            }
        )? $(
            #[doc = concat!($sum, ", wrapped, and whether it overflowed.")]
            #[track_caller]
            pub fn $checked(&self, x: impl Into<Operand>, y: impl Into<Operand>) -> (Value, Value) {
                let (call, operands) = (stringify!($checked), [x.into(), y.into()]);
                let pair = self.on_alike(call, Intrinsic::$variant, Sign::$reads, operands);
                (self.extractvalue(pair, 0), self.extractvalue(pair, 1))
            }
        )?)*}
    };
}
intrinsics!(intrinsic_methods);

impl Builder<'_> {
    /// Converts a float to a signed integer as Rust's `as` does: clamped, and 0 for NaN.
    #[track_caller]
    pub fn fptosi_sat(&self, x: Value, to: Type) -> Value {
        self.build("fptosi_sat", || self.call_intrinsic(Intrinsic::FptosiSat, to, &[x]))
    }

    /// Converts a float to an unsigned integer as Rust's `as` does: clamped, and 0 for NaN.
    #[track_caller]
    pub fn fptoui_sat(&self, x: Value, to: Type) -> Value {
        self.build("fptoui_sat", || self.call_intrinsic(Intrinsic::FptouiSat, to, &[x]))
    }

    /// Promises that a condition is true.
    #[track_caller]
    pub fn assume(&self, condition: Value) {
        self.build("assume", || self.call_intrinsic(Intrinsic::Assume, VOID, &[condition]));
    }

    /// Copies bytes between regions that are the same or do not overlap.
    #[track_caller]
    pub fn memcpy(&self, to: Value, from: Value, bytes: impl Into<Operand>) {
        self.bulk(Intrinsic::Memcpy, to, from.into(), bytes.into());
    }

    /// Copies bytes between regions that may overlap.
    #[track_caller]
    pub fn memmove(&self, to: Value, from: Value, bytes: impl Into<Operand>) {
        self.bulk(Intrinsic::Memmove, to, from.into(), bytes.into());
    }

    /// Sets bytes to an `i8`.
    #[track_caller]
    pub fn memset(&self, to: Value, value: impl Into<Operand>, bytes: impl Into<Operand>) {
        self.bulk(Intrinsic::Memset, to, value.into(), bytes.into());
    }

    /// Calls an intrinsic whose operands decide its result.
    #[track_caller]
    pub(crate) fn intrinsic(&self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.build(intrinsic.name(), || self.call_intrinsic(intrinsic, VOID, args))
    }

    /// Calls an intrinsic on operands of one type, as the work of `call`.
    #[track_caller]
    fn on_alike<const N: usize>(
        &self,
        call: &str,
        intrinsic: Intrinsic,
        sign: Sign,
        operands: [Operand; N],
    ) -> Value {
        self.build(call, || {
            let mut args = ValueList::from_slice(&self.unify(operands, sign)?);
            if intrinsic.signature() == Signature::WithPoisonFlag {
                args.push(self.bool(false));
            }
            self.call_intrinsic(intrinsic, VOID, &args)
        })
    }

    /// Only a conversion needs `stated`, the type of its result.
    pub(crate) fn call_intrinsic(
        &self,
        intrinsic: Intrinsic,
        stated: Type,
        args: &[Value],
    ) -> Checked<Value> {
        let params: SmallVec<_> =
            args.iter().map(|&arg| Ok(self.own(arg)?.ty)).collect::<Checked<_>>()?;
        let result = intrinsic.result(&params, stated)?;
        let key = (intrinsic, result, params);
        let known = self.tables.borrow().intrinsics.get(&key).copied();
        let (callee, call) = known.map_or_else(|| self.declare_row(key), Ok)?;
        let is_float = intrinsic.is_pure() && result.scalar().is_float();
        let flags = if is_float { self.fast_math.get() } else { Flags::NONE };
        let operands: ValueList = [callee].iter().chain(args).copied().collect();
        let value = self.emit(Op::Call(call, flags), result, &operands)?;
        if let Some(inst) = self.last.get().filter(|_| intrinsic.is_pure()) {
            self.draft.borrow_mut().links[inst].discardable = self.discardable.get();
        }
        Ok(value)
    }

    fn declare_row(&self, key: IntrinsicKey) -> Checked<(Value, CallId)> {
        let (intrinsic, result, ref params) = key;
        let (name, ty) = (intrinsic.name(), Type::function(result, params));
        let function = self.add_intrinsic(name, &intrinsic.overloads(result, params), ty)?;
        // A user may have declared it already, with the mangled types as part of its name.
        self.function_data(function)?.intrinsic = Some(name.to_owned());
        let (callee, ty) = (function.into(), self.function_data(function)?.ty);
        let declared = (callee, self.call_id(ty, &[callee], &CallOptions::new())?);
        self.tables.borrow_mut().intrinsics.insert(key, declared);
        Ok(declared)
    }

    /// `source` is a pointer to copy from, or a byte to fill with.
    #[track_caller]
    fn bulk(&self, intrinsic: Intrinsic, to: Value, source: Operand, bytes: Operand) {
        let as_bytes = |it: Value| address_space(it.ty).map(|to| self.bitcast(it, I8.ptr_in(to)));
        self.build(intrinsic.name(), || {
            let (to, bytes) = (as_bytes(to)?, self.operand_or(bytes, I64, Sign::Unsigned)?);
            let source = match intrinsic {
                Intrinsic::Memset => self.operand(source, I8)?,
                _ => as_bytes(self.operand_or(source, I8, Sign::Either)?)?,
            };
            ensure!(bytes.ty.is_int(), "the length is {}, but must be an integer", bytes.ty);
            let args = [to, source, self.zext_or_trunc(bytes, I64), self.bool(false)];
            self.call_intrinsic(intrinsic, VOID, &args)
        });
    }
}
