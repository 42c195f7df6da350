//! The stamp by which a host checks that a plan and a PTX file come from the same compilation.

use std::fmt;

use super::plan::{Buffer, Place, Plan, Step};
use crate::Target;

const OPENING: &str = "llscribe stamp: ";

/// A program's target and a fingerprint of its text.
///
/// It prints as one line, which [`Program::ir`](super::Program::ir) passes through any llc into a
/// comment of the PTX. Launching PTX by another program's plan would corrupt memory, so a host
/// compares stamps first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    target: Target,
    fingerprint: u64,
}

impl Stamp {
    pub(super) fn new(target: &Target, text: &str) -> Stamp {
        let fingerprint = hash(text.bytes());
        // The target keeps just what the line says, so that `find` gives an equal one. The rest is
        // in the text, and so in the fingerprint.
        let machine = Target::from_triple(target.triple()).with_llvm(target.llvm());
        let target = target.gpu_name().iter().fold(machine, |it, name| it.with_gpu(name));
        Stamp { target, fingerprint }
    }

    /// The stamp in a GPU program's PTX or IR.
    pub fn find(text: &str) -> Option<Stamp> {
        let mut words = text.rsplit_once(OPENING)?.1.split([' ', '"', '\r', '\n']);
        let target = match words.next()? {
            "baseline" => Target::nvptx64(),
            name => Some(Target::nvptx64().with_gpu(name)).filter(|it| it.sm().is_some())?,
        };
        let target = target.with_llvm(words.next()?.strip_prefix("llvm_")?.parse().ok()?);
        Some(Stamp { target, fingerprint: u64::from_str_radix(words.next()?, 16).ok()? })
    }

    /// What the program was compiled for.
    pub fn target(&self) -> &Target {
        &self.target
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target.gpu_name() {
            Some(name) => write!(f, "{OPENING}{name}")?,
            None if self.target.is_gpu() => write!(f, "{OPENING}baseline")?,
            None => write!(f, "{OPENING}{}", self.target.triple())?,
        }
        write!(f, " llvm_{} {:016x}", self.target.llvm(), self.fingerprint)
    }
}

/// FNV-1a, which is the same on every machine.
fn hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}

/// The line that passes into the PTX: the stamp, and then the plan's fingerprints without and with its
/// trip counts, which a host may drop.
pub(super) fn line(stamp: &Stamp, plan: &Plan) -> String {
    let [without, with] = [false, true].map(|it| plan_fingerprint(plan, it));
    format!("{stamp} plan {without:016x} {with:016x}")
}

#[cfg(feature = "json")]
pub(super) fn plan_fingerprints_in(text: &str) -> Vec<u64> {
    let line = text.rsplit_once(OPENING).and_then(|it| it.1.lines().next()?.split_once(" plan "));
    let words = line.into_iter().flat_map(|it| it.1.split([' ', '"']));
    words.filter_map(|word| u64::from_str_radix(word, 16).ok()).collect()
}

/// A hash of all that decides how a plan runs. Stored PTX holds it, so it must never change.
pub(super) fn plan_fingerprint(plan: &Plan, has_trip_counts: bool) -> u64 {
    let mut words = vec![plan.temp_bytes, plan.buffers.len() as u64, plan.steps.len() as u64];
    for Buffer { place, shape, alias, .. } in &plan.buffers {
        words.extend(match *place {
            Place::Parameter(number) => [0, number as u64],
            Place::Result(number) => [1, number as u64],
            Place::Temp(offset) => [2, offset],
        });
        words.extend([
            alias.map_or(0, |it| it as u64 + 1),
            hash(shape.element().to_string().bytes()),
        ]);
        words
            .extend(shape.dims().iter().copied().chain(shape.layout().iter().map(|&it| it as u64)));
    }
    for step in plan.all_steps() {
        match step {
            Step::Launch { kernel, grid, block, shared_bytes, arguments } => {
                words.push(hash(kernel.bytes()));
                words.extend(
                    grid.iter().chain(block).chain([shared_bytes]).map(|&it| u64::from(it)),
                );
                words.extend(arguments.iter().map(|&it| it as u64));
            }
            Step::While { trip_count, condition, predicate, body } => {
                words.extend([condition.len(), *predicate, body.len()].map(|it| it as u64));
                words.extend(trip_count.filter(|_| has_trip_counts));
            }
            Step::Conditional { selector, branches } => {
                words.extend(branches.iter().map(Vec::len).chain([*selector]).map(|it| it as u64))
            }
            Step::Call { function } => words.push(hash(function.bytes())),
        }
    }
    hash(words.into_iter().flat_map(u64::to_le_bytes))
}
