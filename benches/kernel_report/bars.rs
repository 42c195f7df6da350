//! The bars that each module must meet, and the known exceptions.

use crate::Row;

pub const MAX_TOTAL_STEPS: usize = 45;

/// A figure with an upper limit.
#[derive(Clone, Copy, PartialEq)]
enum Bar {
    Steps,
    TempBytes,
    Spills,
    Stack,
    Traffic,
    Waste,
    Conflicts,
}

/// A module, the bar that it misses, the limit that holds instead, and the reason.
#[rustfmt::skip]
const EXCEPTIONS: &[(&str, Bar, f64, &str)] = &[
    ("batch_norm", Bar::Traffic, 1.58, "One pass cannot do it: no result is known until all the input \
        is read, and the input is larger than any cache. Reading it twice makes 1.5."),
    ("segment_sum", Bar::Traffic, 2.93, "One pass cannot do it: the indices are in any order, so no \
        sum is complete before the end. The inputs are read once, and each atomic addition counts \
        as a read and a write."),
];

/// A bar that a module misses, or an exception that it does not need.
pub struct Verdict {
    pub text: String,
    pub fails: bool,
}

pub fn verdicts(row: &Row) -> Vec<Verdict> {
    let worst = |figure: fn(&crate::Resources) -> u64| {
        row.resources.iter().map(figure).max().unwrap_or(0) as f64
    };
    let transposes = row.strategies.iter().any(|strategy| strategy == "transpose");
    let conflicts = if transposes { row.traffic.bank_conflicts } else { 0.0 };
    let bars = [
        (
            Bar::Steps,
            "steps",
            row.strategies.len() as f64,
            row.case.xla_launches.map_or(f64::INFINITY, |launches| launches as f64),
        ),
        (Bar::TempBytes, "temporary bytes", row.temp_bytes as f64, f64::from(64 << 20)),
        (Bar::Spills, "spilled bytes", worst(|r| r.spill_bytes), 0.0),
        (Bar::Stack, "stack bytes", worst(|r| r.stack_bytes), 0.0),
        (Bar::Traffic, "sector traffic", row.ratio(row.traffic.sector_bytes), 1.1),
        (Bar::Waste, "unused share of sectors", 1.0 - row.used_share(), 0.1),
        (Bar::Conflicts, "bank conflicts", conflicts, 0.0),
    ];
    let name = &row.case.name;
    let verdict = |(bar, label, value, limit): (Bar, &str, f64, f64)| {
        let exception = EXCEPTIONS.iter().find(|known| (known.0, known.1) == (name, bar));
        let (fails, remark) = match exception {
            None if value <= limit => return None,
            None => (true, format!("**BROKEN**: the bar is {limit}.")),
            Some(_) if value <= limit => (false, "It meets the bar: remove the exception.".into()),
            Some(&(.., allowed, why)) if value <= allowed => (false, why.into()),
            Some(&(.., allowed, _)) => (true, format!("**BROKEN**: {allowed} is allowed.")),
        };
        let value = (value * 100.0).round() / 100.0;
        Some(Verdict { text: format!("`{name}`, {label} {value}. {remark}"), fails })
    };
    bars.into_iter().filter_map(verdict).collect()
}
