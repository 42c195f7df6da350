//! What LLVM's verifier asks of an intrinsic's arguments, beyond the signature.

use super::attribute::is_among;
use super::body::Body;
use super::call::Call;
use super::error::{Result, check};
use super::signatures::Row;
use super::token::Kind;
use super::types::signature;
use crate::{I32, METADATA, Type};

const ROUNDINGS: &str = "round.dynamic round.tonearest round.tonearestaway round.downward \
    round.upward round.towardzero";
const EXCEPTIONS: &str = "fpexcept.ignore fpexcept.maytrap fpexcept.strict";
const PREDICATES: &str = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une";

fn width(ty: Type) -> u128 {
    ty.scalar().bits().map_or(0, u128::from)
}

impl<'a> Body<'_, 'a> {
    pub fn check_intrinsic_arguments(&self, row: &Row, call: &Call<'a>) -> Result {
        let at = call.callee;
        for (index, &arg) in call.args.iter().enumerate().take(call.params.len()) {
            let fits = !row.is_constant(index) || self.b.as_bits(arg).is_some();
            check!(self.c, at, fits, "argument {index} of {at} must be a constant number");
        }
        if let Some(need) = self.unmet_need(row.name, call)? {
            return Err(self.c.error(at, format_args!("{at} needs {need}")));
        }
        match row.name.strip_prefix("experimental.constrained.") {
            Some(operation) => self.check_modes(operation, call),
            None => Ok(()),
        }
    }

    fn unmet_need(&self, name: &str, call: &Call<'a>) -> Result<Option<&'static str>> {
        let (result, params, llvm) = (call.result, &call.params, self.b.target().llvm());
        let number = |index: usize| self.b.as_u128(call.args[index]).unwrap_or(0);
        let has_same_lanes = || result.lanes() == params[0].lanes();
        let has_alignment = |may_be_zero| {
            let stated = params.iter().position(|&it| it == I32).map_or(1, number);
            stated.is_power_of_two() || may_be_zero && stated == 0
        };
        let (holds, need) = match name.trim_start_matches("experimental.") {
            "prefetch" => (number(1) < 2 && number(2) < 4 && number(3) < 2, "hints in range"),
            "is.fpclass" => (number(1) < 1 << 10, "a mask of 10 bits"),
            "bswap" => (width(result).is_multiple_of(16), "an even number of bytes"),
            "scmp" | "ucmp" => {
                (width(result) > 1 && has_same_lanes(), "2 bits or more for each lane")
            }
            "masked.load" | "masked.store" => (has_alignment(false), "a power of two as alignment"),
            "masked.gather" | "masked.scatter" => {
                (has_alignment(true), "a power of two as alignment")
            }
            "memcpy" | "memmove" | "memset" | "memcpy.inline" | "memset.inline" => {
                (params[2].is_int(), "an integer as its length")
            }
            "smul.fix" | "sdiv.fix" | "smul.fix.sat" | "sdiv.fix.sat" => {
                (number(2) < width(result), "a scale below the width")
            }
            "umul.fix" | "udiv.fix" | "umul.fix.sat" | "udiv.fix.sat" => {
                (number(2) <= width(result), "a scale of at most the width")
            }
            "lround" | "llround" | "lrint" | "llrint" if result.lanes().is_some() && llvm < 22 => {
                (false, "a target with_llvm(22) for vectors")
            }
            "lround" | "llround" | "lrint" | "llrint" | "fptosi.sat" | "fptoui.sat"
            | "constrained.fptosi" | "constrained.fptoui" | "constrained.sitofp"
            | "constrained.uitofp" => (has_same_lanes(), "as many lanes as it gives"),
            "constrained.fptrunc" => {
                (has_same_lanes() && width(result) < width(params[0]), "a wider argument")
            }
            "constrained.fpext" => {
                (has_same_lanes() && width(result) > width(params[0]), "a narrower argument")
            }
            "ptrmask" => {
                let bits = 8 * u128::from(self.b.size_of(result));
                (params[1].is_int() && width(params[1]) == bits, "a mask as wide as the pointer")
            }
            "va_start" => (signature(self.ty).is_some_and(|it| it.2), "a variadic function"),
            "threadlocal.address" => {
                let token = call.last_token_of(0)?;
                let is_thread_local = token.kind == Kind::Global
                    && self.symbols[self.symbol_index(token)?]
                        .header
                        .binding
                        .thread_local
                        .is_some();
                (is_thread_local, "a thread-local variable")
            }
            _ => return Ok(None),
        };
        Ok((!holds).then_some(need))
    }

    /// The last metadata says how to treat exceptions, and any before it how to round or to compare.
    fn check_modes(&self, operation: &str, call: &Call<'a>) -> Result {
        let other = if operation.starts_with("fcmp") { PREDICATES } else { ROUNDINGS };
        let modes = (0..call.params.len()).rev().filter(|&index| call.params[index] == METADATA);
        for (index, words) in modes.zip([EXCEPTIONS, other]) {
            let token = call.last_token_of(index)?;
            let is_known =
                token.kind == Kind::String && is_among(token.text.trim_matches('"'), words);
            check!(self.c, token, is_known, "expected one of: {words}");
        }
        Ok(())
    }
}
