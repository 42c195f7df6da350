//! A plan that was read from a file, and the checks that it is whole and belongs to some PTX.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::Error;
use super::plan::{Buffer, BufferId, Place, Plan, Step};
use super::stamp::{Stamp, plan_fingerprint, plan_fingerprints_in};
use crate::array::ElementType;
use crate::gpu::Launch;
use crate::ir::{bail, ensure};

/// A plan from [`from_json`](Self::from_json). With its PTX it runs without the HLO and without llc:
/// see `Device::run_stored`.
#[derive(Clone, Debug)]
pub struct StoredPlan {
    plan: Plan,
    stamp: Stamp,
}

impl StoredPlan {
    pub(super) fn new(plan: Plan, stamp: Stamp) -> Result<StoredPlan, String> {
        check_buffers(&plan)?;
        plan.all_steps().try_for_each(|step| check_step(&plan, step))?;
        Ok(StoredPlan { plan, stamp })
    }

    /// The buffers and the steps.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The stamp that its PTX carries, with the target.
    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    /// Checks that some PTX came from the same compilation, and that the plan has not changed since.
    ///
    /// PTX from before plans had fingerprints is checked by its stamp and by its kernels' signatures.
    pub fn check_ptx(&self, ptx: &str) -> Result<(), Error> {
        self.compare(ptx)
            .map_err(|why| Error::new(format!("the plan does not belong to the PTX: {why}")))
    }

    fn compare(&self, ptx: &str) -> Result<(), String> {
        let (found, own) = (Stamp::find(ptx).ok_or("that has no stamp")?, &self.stamp);
        ensure!(found == *own, "that says `{found}`, not `{own}`");
        let entries: FxHashMap<_, _> = ptx.split(".entry ").skip(1).filter_map(entry).collect();
        for step in self.plan.all_steps() {
            let Step::Launch { kernel, block, arguments, .. } = step else { continue };
            let Some(Entry { parameters: count, block: threads }) = entries.get(kernel.as_str())
            else {
                bail!("that has no kernel {kernel:?}")
            };
            ensure!(
                arguments.len() == *count,
                "`{kernel}` takes {count} arguments, not {}",
                arguments.len()
            );
            ensure!(
                threads.is_none_or(|it| it == *block),
                "`{kernel}` cannot have blocks of {block:?}"
            );
        }
        let known = plan_fingerprints_in(ptx);
        ensure!(
            known.is_empty() || known.contains(&plan_fingerprint(&self.plan, true)),
            "it has been changed, or was made with other options"
        );
        Ok(())
    }
}

/// What PTX says of a kernel.
struct Entry {
    parameters: usize,
    block: Option<[u32; 3]>,
}

/// The kernel that some PTX starts with, and its symbol.
fn entry(text: &str) -> Option<(&str, Entry)> {
    let (symbol, head) = text.split_once('{')?.0.split_once('(')?;
    let block = head.split_once(".reqntid").map(|(_, rest)| {
        let mut sizes = rest.split(['\n', '/']).next().unwrap_or_default().split(',');
        [(); 3].map(|()| sizes.next().and_then(|it| it.trim().parse().ok()).unwrap_or(1))
    });
    Some((symbol.trim(), Entry { parameters: head.matches(".param ").count(), block }))
}

fn check_buffers(plan: &Plan) -> Result<(), String> {
    let (parameters, results) = (plan.parameters().count(), plan.results().count());
    let mut taken = FxHashSet::default();
    for (id, Buffer { place, shape, alias, .. }) in plan.buffers.iter().enumerate() {
        let is_placed = match *place {
            Place::Parameter(number) => id == number && id < parameters,
            Place::Result(number) => number < results && id == parameters + number,
            Place::Temp(offset) => {
                offset.is_multiple_of(Plan::ALIGNMENT)
                    && offset.saturating_add(shape.bytes()) <= plan.temp_bytes
            }
        };
        ensure!(is_placed, "buffer {id} is out of place");
        let can_alias = |at: usize| {
            matches!(place, Place::Result(_))
                && at < parameters
                && plan.buffers[at].shape.bytes() == shape.bytes()
        };
        ensure!(
            alias.is_none_or(|at| can_alias(at) && taken.insert(at)),
            "buffer {id} has a wrong alias"
        );
    }
    Ok(())
}

fn check_step(plan: &Plan, step: &Step) -> Result<(), String> {
    let is_scalar = |id: BufferId, element| {
        plan.buffers
            .get(id)
            .is_some_and(|it| (it.shape.element(), it.shape.element_count()) == (element, 1))
    };
    match step {
        Step::Launch { kernel, grid, block, arguments, .. } => {
            Launch::new(*grid, *block).check().map_err(|why| format!("{kernel:?}: {why}"))?;
            let exists = |&id: &BufferId| plan.buffers.get(id).is_some_and(|it| it.alias.is_none());
            ensure!(
                arguments.iter().all(exists) && arguments.iter().all_unique(),
                "{kernel:?} cannot take the buffers {arguments:?}"
            );
        }
        Step::While { predicate, .. } => {
            ensure!(is_scalar(*predicate, ElementType::Pred), "buffer {predicate} is no predicate")
        }
        Step::Conditional { selector, branches } => {
            ensure!(
                is_scalar(*selector, ElementType::S32) && !branches.is_empty(),
                "buffer {selector} selects no branch"
            )
        }
        Step::Call { .. } => bail!("a GPU's plan has no `call`"),
    }
    Ok(())
}
