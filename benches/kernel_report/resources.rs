//! What ptxas says of a module's kernels.

use std::path::Path;
use std::process::Command;
use std::{env, fs, process, thread};

use itertools::Itertools;
use llscribe::FinishedModule;
use llscribe::toolchain::Llc;

use crate::{Result, SM};

/// The most that any one kernel or function of a module takes.
#[derive(Clone, Copy)]
pub struct Resources {
    pub registers: u64,
    pub spill_bytes: u64,
    pub stack_bytes: u64,
}

impl Resources {
    /// Runs the llcs side by side, since a whole model takes a while.
    pub fn by_each(module: &FinishedModule, llcs: &[Llc]) -> Result<Vec<Resources>> {
        thread::scope(|scope| {
            let threads = llcs.iter().map(|llc| scope.spawn(|| Resources::measure(module, llc)));
            threads
                .collect_vec()
                .into_iter()
                .map(|it| it.join().expect("measuring does not panic"))
                .collect()
        })
    }

    fn measure(module: &FinishedModule, llc: &Llc) -> Result<Resources> {
        let name = format!("kernel_report-{}-{}.ptx", process::id(), llc.tool().version());
        let source = env::temp_dir().join(name);
        fs::write(&source, llc.compile(module)?)?;
        let log = assemble(&source);
        fs::remove_file(&source)?;
        let log = log?;
        Ok(Resources {
            registers: largest(&log, " registers")?,
            spill_bytes: largest(&log, " bytes spill stores")?,
            stack_bytes: largest(&log, " bytes stack frame")?,
        })
    }
}

fn assemble(source: &Path) -> Result<String> {
    let object = source.with_extension("cubin");
    let mut ptxas = Command::new("ptxas");
    ptxas.arg(format!("-arch=sm_{SM}")).arg("-v").arg(source).arg("-o").arg(&object);
    let output = ptxas.output().map_err(|error| format!("cannot run ptxas: {error}"))?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    if !output.status.success() {
        return Err(log.into());
    }
    fs::remove_file(object)?;
    Ok(log)
}

/// The largest number that comes before `unit`.
fn largest(log: &str, unit: &str) -> Result<u64> {
    let number = |(at, _)| log[..at].rsplit(' ').next()?.parse().ok();
    let largest = log.match_indices(unit).filter_map(number).max();
    Ok(largest.ok_or_else(|| format!("ptxas did not report{unit}:\n{log}"))?)
}
