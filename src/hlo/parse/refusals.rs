//! Error messages for unsupported input. Each says what the user can do instead.

use super::cursor::Cursor;
use super::lexer::{string, word};
use crate::hlo::op::{BinaryOp, UnaryOp};

const PRINT_HLO: &str =
    "in JAX, get HLO text with `print(jax.jit(f).lower(*args).as_text(\"hlo\"))`";

pub const DYNAMIC_SHAPES: &str =
    "dynamic shapes are not supported; lower the program with fixed sizes";

pub const ELIDED_CONSTANT: &str = "the dump left this constant out as `{...}`; dump it again with \
    XLA_FLAGS=--xla_dump_large_constants, or take the HLO from before optimisation, as \
    `jax.jit(f).lower(*args).as_text(\"hlo\")` gives it";

const COLLECTIVES: &[&str] = &[
    "all-gather",
    "all-reduce",
    "all-to-all",
    "collective-broadcast",
    "collective-permute",
    "cross-replica-sum",
    "partition-id",
    "ragged-all-to-all",
    "recv",
    "reduce-scatter",
    "replica-id",
    "send",
];

pub const UNOPTIMISED: &str = "take the HLO from before optimisation";

/// The message for an operation that XLA has and llscribe does not, or `None` for any other.
pub fn operation(name: &str) -> Option<String> {
    let stem = ["-start", "-update", "-done"].iter().find_map(|step| name.strip_suffix(step));
    let advice = match name {
        _ if COLLECTIVES.contains(&stem.unwrap_or(name)) => {
            "it is a collective, so lower the program for one device"
        }
        _ if stem.is_some() => &format!("it is asynchronous, so {UNOPTIMISED}"),
        "fft" | "cholesky" | "triangular-solve" => "compute it outside and pass the result in",
        "infeed" | "outfeed" => "pass data as parameters and results",
        "set-dimension-size" | "get-dimension-size" | "dynamic-reshape" => {
            "it belongs to dynamic shapes, so lower the program with fixed sizes"
        }
        "rng" | "rng-get-and-update-state" => {
            "it has hidden state, so use jax.random or rng-bit-generator"
        }
        "batch-norm-training" | "batch-norm-inference" | "batch-norm-grad" => {
            "write it with reduce and elementwise operations"
        }
        "ragged-dot" | "scaled-dot" => "write it with dot",
        "scan" => "write it with while or reduce-window",
        "stochastic-convert" => "add the random bits yourself, then convert",
        "tuple-select" => "select each element, or use conditional",
        _ => return None,
    };
    Some(format!("`{name}` is not supported; {advice}"))
}

pub fn unknown_operation(name: &str) -> String {
    let unary = UnaryOp::ALL.iter().map(|op| op.name());
    let mut known = unary.chain(BinaryOp::ALL.iter().map(|op| op.name()));
    let hint = known.find(|known| name.len() >= 3 && known.starts_with(name));
    let hint = hint.map(|known| format!("; did you mean `{known}`?")).unwrap_or_default();
    format!("unknown operation `{name}`{hint}")
}

/// Whether a custom call only marks its operand for XLA's partitioner or memory planner.
pub fn is_annotation(target: &str) -> bool {
    [
        "Sharding",
        "LayoutConstraint",
        "annotate_device_placement",
        "MoveToHost",
        "MoveToDevice",
        "xla.sdy.FuncResultSharding",
    ]
    .contains(&target)
}

pub fn custom_call(target: &str) -> String {
    let is_added_by_xla = target.starts_with("__") || target == "TopK" || target.contains("cub");
    let advice = match is_added_by_xla {
        true => &format!("XLA's optimiser adds such library calls, so {UNOPTIMISED}"),
        false => "compute it outside and pass the result in",
    };
    format!("custom-call to `{}` is not supported; {advice}", target.escape_debug())
}

pub fn element_type(name: &str) -> String {
    match name {
        "s4" | "u4" | "s2" | "u2" | "s1" | "u1" => {
            format!("`{name}` is not supported; use s8 or u8 for integers of under 8 bits")
        }
        _ => format!("unknown element type `{name}`"),
    }
}

/// The message for text whose first tokens show another language, such as StableHLO.
pub fn other_language(mut cursor: Cursor<'_>) -> Option<String> {
    let what = match cursor.take(word) {
        None if cursor.at("#loc") || cursor.at("#sdy") || cursor.take(string).is_some() => {
            "StableHLO"
        }
        Some("module" | "func.func") if cursor.at("@") || cursor.eat_word("attributes") => {
            "StableHLO"
        }
        Some("module") if cursor.eat("{") && cursor.eat_word("func.func") => "StableHLO",
        Some("name") if cursor.at(":") => "a text proto",
        Some("hlo_module") if cursor.eat("{") && cursor.at_word_before(":") => "a text proto",
        None if cursor.eat("{") && cursor.eat_word("lambda") => "a jaxpr",
        _ => return None,
    };
    Some(not_hlo(what))
}

pub fn not_hlo(what: &str) -> String {
    format!("this is {what}, not HLO text; {PRINT_HLO}")
}
