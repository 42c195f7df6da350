//! Prints what can be known without a GPU of the kernels for `benches/kernels` and `benches/models`, as Markdown.
//!
//! `cargo run --example kernel_report -- [--no-ptxas] [NAME...]` takes the modules whose names
//! contain a NAME, or all; a NAME that ends in `.hlo` is a file of your own. It fails if one breaks a
//! bar. `docs/kernel-speed.md` explains the columns.

mod bars;
mod models;
mod resources;
mod traffic;

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use itertools::Itertools;
use llscribe::array::Shape;
use llscribe::lower::{self, Step};
use llscribe::toolchain::Llc;
use llscribe::{Target, hlo};

use resources::Resources;
use traffic::Traffic;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const SM: u32 = 90;
const LLC_VERSIONS: [u32; 2] = [19, 22];
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels");
/// Holds variants of some modules, with row-major results.
const VARIANTS: &str = "row_major/";
const HEADER: &str = "\
| Module | Kernels | Steps | XLA | Temp bytes | Registers | Spills | Stack | Asked | Sectors | Used | Conflicts |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|";

/// A line of `xla_h100.tsv`. A variant is held to the figures of its original.
#[derive(Clone)]
struct Case {
    name: String,
    path: String,
    xla_launches: Option<usize>,
}

impl Case {
    /// XLA's launches, if this is one of the programs that it was measured on.
    fn original_launches(&self) -> Option<usize> {
        self.xla_launches.filter(|_| !self.name.starts_with(VARIANTS))
    }
}

struct Row {
    case: Case,
    /// One for each step.
    strategies: Vec<String>,
    temp_bytes: u64,
    /// The bytes of the inputs and outputs.
    least_bytes: u64,
    /// One for each llc.
    resources: Vec<Resources>,
    traffic: Traffic,
}

fn main() -> Result<ExitCode> {
    let (flags, filters): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|a| a.starts_with('-'));
    let llcs = match flags.as_slice() {
        [] => LLC_VERSIONS.into_iter().map(find_llc).try_collect()?,
        [flag] if flag == "--no-ptxas" => Vec::new(),
        _ => return Err("usage: kernel_report [--no-ptxas] [NAME...]".into()),
    };
    let is_chosen =
        |name: &str| filters.is_empty() || filters.iter().any(|part| name.contains(part));
    let (mut cases, mut models) = (cases()?, models::all()?);
    cases.retain(|case| is_chosen(&case.name));
    models.retain(|model| is_chosen(&model.name));
    let files = filters.iter().filter(|name| name.ends_with(".hlo"));
    cases.extend(files.map(|path| Case {
        name: path.clone(),
        path: path.clone(),
        xla_launches: None,
    }));
    if cases.is_empty() && models.is_empty() {
        return Err(format!("no module's name contains any of {filters:?}").into());
    }
    let holds = [
        cases.is_empty() || report(&cases, &llcs)?,
        models.is_empty() || models::report(&models, &llcs)?,
    ];
    Ok(if holds == [true; 2] { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints the table of the memory-bound programs, and says whether they meet their bars.
fn report(cases: &[Case], llcs: &[Llc]) -> Result<bool> {
    println!("{HEADER}");
    let mut rows = Vec::new();
    for case in cases {
        let row = Row::measure(case, llcs).map_err(|error| format!("{}: {error}", case.name))?;
        println!("| {} |", row.cells().join(" | "));
        rows.push(row);
    }
    Ok(judge(&rows))
}

fn strategy(step: &Step) -> &str {
    match step {
        Step::Launch { kernel, .. } => kernel.split('_').nth(1).unwrap_or_default(),
        _ => "control",
    }
}

fn find_llc(version: u32) -> Result<Llc> {
    let found = Llc::installed().find(|llc| llc.tool().version() == version);
    Ok(found.ok_or(format!("llc {version} is not installed: get it, or pass --no-ptxas"))?)
}

fn cases() -> Result<Vec<Case>> {
    let (mut originals, mut variants) = (Vec::new(), Vec::new());
    for line in fs::read_to_string(format!("{FOLDER}/xla_h100.tsv"))?.lines().skip(1) {
        let (name, _, launches) = line.split('\t').next_tuple().ok_or("a short line")?;
        let xla_launches = Some(launches.parse()?);
        let case = |name: String| Case { path: format!("{FOLDER}/{name}.hlo"), name, xla_launches };
        originals.push(case(name.into()));
        variants.extend(
            Some(case(format!("{VARIANTS}{name}"))).filter(|case| Path::new(&case.path).exists()),
        );
    }
    Ok([originals, variants].concat())
}

/// Prints the totals and the bars missed, and says whether all is as it should be.
fn judge(rows: &[Row]) -> bool {
    let originals = rows.iter().filter(|row| row.case.original_launches().is_some());
    let steps: usize = originals.clone().map(|row| row.strategies.len()).sum();
    let launches: usize = originals.filter_map(|row| row.case.xla_launches).sum();
    let most = bars::MAX_TOTAL_STEPS;
    println!(
        "\nWithout the variants: {steps} steps (the bar is {most}), and {launches} for XLA.\n"
    );
    let verdicts = rows.iter().flat_map(bars::verdicts).collect_vec();
    verdicts.iter().for_each(|verdict| println!("- {}", verdict.text));
    println!();
    steps <= most && verdicts.iter().all(|verdict| !verdict.fails)
}

impl Row {
    fn measure(case: &Case, llcs: &[Llc]) -> Result<Row> {
        let source: hlo::Module = fs::read_to_string(&case.path)?.parse()?;
        let program = lower::compile(&source, Target::nvptx64().with_sm(SM))?;
        let plan = program.plan();
        Ok(Row {
            case: case.clone(),
            strategies: plan.steps.iter().map(strategy).map_into().collect(),
            temp_bytes: plan.temp_bytes,
            least_bytes: plan.parameters().chain(plan.results()).map(Shape::bytes).sum(),
            resources: Resources::by_each(program.module(), llcs)?,
            traffic: Traffic::measure(&program)?,
        })
    }

    /// Bytes over those of the inputs and outputs.
    fn ratio(&self, bytes: f64) -> f64 {
        bytes / self.least_bytes as f64
    }

    fn used_share(&self) -> f64 {
        self.traffic.used_bytes / self.traffic.sector_bytes
    }

    fn cells(&self) -> [String; 12] {
        let by_llc = |figure: fn(&Resources) -> u64| self.resources.iter().map(figure).join("/");
        let ratio = |bytes| format!("{:.2}", self.ratio(bytes));

        [
            self.case.name.clone(),
            self.strategies.join(", "),
            self.strategies.len().to_string(),
            self.case.original_launches().iter().join(""),
            self.temp_bytes.to_string(),
            by_llc(|resources| resources.registers),
            by_llc(|resources| resources.spill_bytes),
            by_llc(|resources| resources.stack_bytes),
            ratio(self.traffic.asked_bytes),
            ratio(self.traffic.sector_bytes),
            format!("{:.0}%", 100.0 * self.used_share()),
            format!("{:.0}", self.traffic.bank_conflicts),
        ]
    }
}
