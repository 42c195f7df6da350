//! Sums up what steps and accesses did by the line that built them.

use std::iter::zip;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::code::Program;
use super::counters::Counters;
use crate::ir::Caller;

fn position(call: Caller) -> (&'static str, u32, u32) {
    (call.file(), call.line(), call.column())
}

fn share_a_line(x: Caller, y: Caller) -> bool {
    (x.file(), x.line()) == (y.file(), y.line())
}

/// The first call on each line that built code, none of whose copies ran.
pub(super) fn unreached(program: &Program, reached: &[bool]) -> Vec<Caller> {
    let has_run = |pc: u32| reached.get(pc as usize) == Some(&true);
    let (run, rest): (Vec<_>, Vec<_>) =
        program.blocks.iter().partition(|(steps, _)| steps.clone().any(has_run));
    let run: FxHashSet<_> = run.into_iter().flat_map(|(_, calls)| calls).collect();
    let calls = rest.into_iter().flat_map(|(_, calls)| calls).filter(|call| !run.contains(call));
    calls.copied().sorted_by_key(|&it| position(it)).dedup_by(|&x, &y| share_a_line(x, y)).collect()
}

pub(super) fn counters(program: &Program, sites: &[Counters]) -> Vec<(Caller, Counters)> {
    let mut lines = Vec::<(Caller, Counters)>::new();
    let active = zip(&program.sites, sites).filter(|(_, it)| **it != Counters::default());
    for (&call, &counters) in active.sorted_by_key(|site| position(*site.0)) {
        match lines.last_mut().filter(|line| share_a_line(line.0, call)) {
            Some((_, sum)) => *sum += counters,
            None => lines.push((call, counters)),
        }
    }
    lines
}
