//! Formats the table of `run --stats` and the JSON of `bench`.

use std::time::Duration;

use itertools::Itertools;
use llscribe::array::Shape;
use llscribe::lower::Program;
use llscribe::run::Timing;
use llscribe::sim::{Counters, Traffic};
use serde::Serialize;

const HEADINGS: [&str; 10] = [
    "kernel",
    "launches",
    "instructions",
    "read_bytes",
    "read_sectors",
    "read_used",
    "write_bytes",
    "write_sectors",
    "write_used",
    "bank_conflicts",
];

/// A table with a row for each kernel's symbol, launches and counters, and one for the total. No cell
/// holds a space.
pub fn statistics<'a>(kernels: impl IntoIterator<Item = (&'a str, u64, Counters)>) -> String {
    let (mut launches, mut total) = (0, Counters::default());
    let mut rows = vec![HEADINGS.map(String::from).to_vec()];
    for (symbol, count, counters) in kernels {
        rows.push(row(symbol, count, &counters));
        launches += count;
        total += counters;
    }
    rows.push(row("(total)", launches, &total));
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..HEADINGS.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let numbers =
            row.iter().zip(&widths).skip(1).map(|(cell, width)| format!("{cell:>width$}"));
        format!("{:1$}  {2}\n", row[0], widths[0], numbers.format("  "))
    };
    rows.iter().map(line).collect()
}

fn row(name: &str, launches: u64, counters: &Counters) -> Vec<String> {
    let traffic = |traffic: Traffic| {
        let used = format!("{:.1}%", 100.0 * traffic.efficiency());
        [traffic.bytes.to_string(), traffic.sectors.to_string(), used]
    };
    let mut cells = vec![name.to_owned(), launches.to_string(), counters.instructions.to_string()];
    cells.extend([counters.global_reads, counters.global_writes].into_iter().flat_map(traffic));
    cells.push(counters.bank_conflicts.to_string());
    cells
}

#[derive(Serialize)]
struct TimingReport<'a> {
    gpu: &'a str,
    sm: Option<u32>,
    steps: usize,
    runs: u32,
    median_us: f64,
    fastest_us: f64,
    slowest_us: f64,
    bytes: u64,
    gb_per_s: f64,
}

pub fn timing(
    gpu: &str,
    program: &Program,
    runs: u32,
    timing: Timing,
) -> serde_json::Result<String> {
    let plan = program.plan();
    let bytes = plan.parameters().chain(plan.results()).map(Shape::bytes).sum();
    let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
    let report = TimingReport {
        gpu,
        sm: program.module().target().sm(),
        steps: plan.steps.len(),
        runs,
        median_us: microseconds(timing.median),
        fastest_us: microseconds(timing.fastest),
        slowest_us: microseconds(timing.slowest),
        bytes,
        gb_per_s: (bytes as f64 / microseconds(timing.median)).round() / 1e3,
    };
    Ok(serde_json::to_string_pretty(&report)? + "\n")
}
