//! The table for `benches/models`: programs that are mostly products, and whole models.

use std::fs;

use itertools::Itertools;
use llscribe::array::Shape;
use llscribe::lower::{self, Options, Step};
use llscribe::toolchain::Llc;
use llscribe::{Target, hlo};

use crate::resources::Resources;
use crate::traffic::Traffic;
use crate::{Result, SM, strategy};
use Bar::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/models");
const HEADER: &str = "\
| Module | Products | Launches | XLA | Kernels | Temp MB | XLA | Blocks | Registers | Spills | Sectors | Work |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bar {
    Launches,
    Kernels,
    TempBytes,
    Spills,
    /// Reads by the host, of a predicate or a selector.
    HostReads,
    /// The one bar that is a lower limit.
    Blocks,
    Sectors,
    Work,
}

/// What holds for one module, besides what holds for all.
const BARS: &[(&str, Bar, f64)] = &[
    ("matmul_bf16", TempBytes, 0.0),
    ("dense_bias_gelu_bf16", TempBytes, 0.0),
    ("gram_long_k", Blocks, 100.0),
    ("conv_weight_gradient", Blocks, 100.0),
    ("decode_product_batch_8", Sectors, 1.2),
    ("strided_conv_input_gradient", Work, 1.5),
    ("strided_conv_input_gradient", TempBytes, 0.0),
    ("patch_conv_input_gradient", Work, 1.5),
    ("patch_conv_input_gradient", TempBytes, 0.0),
    ("causal_attention_bf16", Launches, 1.0),
    ("causal_attention_bf16", TempBytes, 0.0),
    ("top_50_of_vocabulary", Launches, 3.0),
    ("kv_cache_update", Sectors, 0.01),
    // Two for each of 512 trips, and three around them.
    ("scan_rnn", Launches, 1027.0),
    ("llama_decode_step", Kernels, 23.0),
];

/// A line of `xla_h100.tsv`.
pub struct Model {
    pub name: String,
    useful_flops: f64,
    xla_launches: f64,
    xla_temp_bytes: f64,
}

pub fn all() -> Result<Vec<Model>> {
    let model = |line: &str| {
        let (name, flops, launches, temp) = line.split('\t').next_tuple().ok_or("a short line")?;
        Ok(Model {
            name: name.into(),
            useful_flops: flops.parse()?,
            xla_launches: launches.parse()?,
            xla_temp_bytes: temp.parse()?,
        })
    };
    fs::read_to_string(format!("{FOLDER}/xla_h100.tsv"))?.lines().skip(1).map(model).collect()
}

/// Prints the table and the bars missed, and says whether there are none.
pub fn report(models: &[Model], llcs: &[Llc]) -> Result<bool> {
    println!("{HEADER}");
    let mut broken = Vec::new();
    for model in models {
        broken.extend(model.report(llcs).map_err(|error| format!("{}: {error}", model.name))?);
    }
    broken.iter().for_each(|line| println!("\n- {line}"));
    Ok(broken.is_empty())
}

impl Model {
    /// Prints the row, and returns the bars that it breaks.
    fn report(&self, llcs: &[Llc]) -> Result<Vec<String>> {
        let Model { name, useful_flops, xla_launches, xla_temp_bytes } = self;
        let source: hlo::Module = fs::read_to_string(format!("{FOLDER}/{name}.hlo"))?.parse()?;
        let program =
            lower::compile_with(&source, Target::nvptx64().with_sm(SM), Options::new().donate())?;
        let (plan, own) =
            (program.plan(), BARS.iter().filter(|it| it.0 == name).map(|it| (it.1, it.2)));
        let resources = Resources::by_each(program.module(), llcs)?;
        let is_sampled = own.clone().any(|it| matches!(it.0, Sectors | Work));
        let traffic = if is_sampled { Traffic::measure(&program)? } else { Traffic::default() };
        let products = plan
            .all_steps()
            .filter(|it| ["dot", "mma", "attention"].contains(&strategy(it)))
            .collect_vec();
        let figure = |bar| match bar {
            Launches => launches(&plan.steps) as f64,
            Kernels => program.module().kernels().len() as f64,
            TempBytes => plan.temp_bytes as f64,
            Spills => resources.iter().map(|it| it.spill_bytes).max().unwrap_or(0) as f64,
            HostReads => plan
                .all_steps()
                .filter(|it| {
                    !matches!(it, Step::Launch { .. } | Step::While { trip_count: Some(_), .. })
                })
                .count() as f64,
            Blocks => products.iter().map(|it| blocks(it)).min().unwrap_or(0) as f64,
            Sectors => {
                traffic.sector_bytes
                    / plan.parameters().chain(plan.results()).map(Shape::bytes).sum::<u64>() as f64
            }
            Work => 2.0 * traffic.multiplications / useful_flops.max(1.0),
        };

        let by_llc = |figure: fn(&Resources) -> u64| resources.iter().map(figure).join("/");
        let shown = |bar, digits: usize| {
            if figure(bar) > 0.0 { format!("{:.digits$}", figure(bar)) } else { String::new() }
        };
        let cells = [
            name.clone(),
            products.iter().map(|it| strategy(it)).unique().join(", "),
            shown(Launches, 0),
            xla_launches.to_string(),
            shown(Kernels, 0),
            format!("{:.1}", figure(TempBytes) / 1e6),
            format!("{:.1}", xla_temp_bytes / 1e6),
            shown(Blocks, 0),
            by_llc(|it| it.registers),
            by_llc(|it| it.spill_bytes),
            shown(Sectors, 2),
            shown(Work, 2),
        ];
        println!("| {} |", cells.join(" | "));

        let common = [
            (Launches, *xla_launches),
            (TempBytes, xla_temp_bytes.max(f64::from(64 << 20))),
            (Spills, 0.0),
            (HostReads, 0.0),
        ];
        let is_broken = |&(bar, limit): &(Bar, f64)| {
            if bar == Blocks { figure(bar) < limit } else { figure(bar) > limit }
        };
        let say = |(bar, limit)| {
            format!("`{name}`, {bar:?} {}. **BROKEN**: the bar is {limit}.", figure(bar))
        };
        Ok(own.chain(common).filter(is_broken).map(say).collect())
    }
}

/// In one run, so a loop's body counts for each trip.
fn launches(steps: &[Step]) -> u64 {
    let of_step = |step: &Step| match step {
        Step::While { trip_count, body, .. } => trip_count.unwrap_or(1) * launches(body),
        _ => 1,
    };
    steps.iter().map(of_step).sum()
}

fn blocks(step: &Step) -> u64 {
    if let Step::Launch { grid, .. } = step {
        grid.iter().copied().map(u64::from).product()
    } else {
        0
    }
}
