//! Linear-scan register allocation, which keeps frames small: values whose live ranges do not
//! overlap share a register.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::sim::code::{CONSTANT, Program, Reg};

/// Renumbers the virtual registers of the steps from `entry` on. Returns how many registers they
/// then use.
pub(super) fn allocate_registers(program: &mut Program, entry: usize, registers: usize) -> usize {
    // Each loop's first and last position.
    let mut loops = Vec::new();
    let mut last_use = vec![0; registers];
    for pc in entry..program.steps.len() {
        let backward = program.steps[pc].action.targets().iter().filter(|&&to| to as usize <= pc);
        loops.extend(backward.map(|&to| (to as usize, pc)));
        let (inputs, outputs) = program.operands_of(&program.steps[pc]);
        for &reg in inputs.iter().chain(outputs).filter(|&reg| reg & CONSTANT == 0) {
            last_use[reg as usize] = pc;
        }
    }
    loops.sort_unstable();

    let mut assigned: Vec<Option<Reg>> = vec![None; registers];
    let mut active: BinaryHeap<Reverse<(usize, Reg)>> = BinaryHeap::new();
    let (mut free, mut count) = (Vec::new(), 0);
    for (pc, step) in program.steps.iter().enumerate().skip(entry) {
        while let Some(&Reverse((_, reg))) = active.peek().filter(|Reverse((end, _))| *end < pc) {
            free.push(reg);
            active.pop();
        }
        let operands = &mut program.operands[step.first as usize..];
        let operands = &mut operands[..(step.inputs + step.outputs) as usize];
        for reg in operands.iter_mut().filter(|reg| **reg & CONSTANT == 0) {
            *reg = *assigned[*reg as usize].get_or_insert_with(|| {
                let physical = free.pop().unwrap_or(count);
                count = count.max(physical + 1);
                active
                    .push(Reverse((live_range_end(pc, last_use[*reg as usize], &loops), physical)));
                physical
            });
        }
    }
    count as usize
}

/// Extends a live range to the end of each loop that starts within it.
fn live_range_end(start: usize, mut end: usize, loops: &[(usize, usize)]) -> usize {
    for &(first, last) in &loops[loops.partition_point(|&(first, _)| first <= start)..] {
        if first > end {
            break;
        }
        end = end.max(last);
    }
    end
}
