//! Turns tasks into the steps of a plan, and picks the strategy for each kernel.

use indexmap::IndexSet;

use super::launcher::Launcher;
use super::signature::Signature;
use crate::lower::error::Error;
use crate::lower::fusion::Form;
use crate::lower::graph::Kind;
use crate::lower::plan::Step;
use crate::lower::schedule::{Task, Work};

impl Launcher<'_> {
    /// Emits every kernel, and returns the steps that run them.
    pub fn plan(self, tasks: &[Task]) -> Result<Vec<Step>, Error> {
        let steps = self.steps(tasks);
        self.refusal.into_inner().map_or(Ok(steps), Err)
    }

    fn steps(&self, tasks: &[Task]) -> Vec<Step> {
        let steps = tasks.iter().flat_map(|task| match task {
            Task::Kernel(work) => self.shared_work(work),
            Task::While { trips, condition, predicate, body } => {
                vec![Step::While {
                    trip_count: *trips,
                    condition: self.steps(condition),
                    predicate: *predicate,
                    body: self.steps(body),
                }]
            }
            Task::Conditional { selector, branches } => {
                let branches = branches.iter().map(|branch| self.steps(branch)).collect();
                vec![Step::Conditional { selector: *selector, branches }]
            }
        });
        steps.collect()
    }

    /// The launches of a fused kernel, whose code is emitted unless an equal one has been.
    fn shared_work(&self, work: &Work) -> Vec<Step> {
        let mut buffers = IndexSet::new();
        let signature = Signature::of(work, &mut buffers);
        let mut emitted = self.emitted.borrow_mut();
        let (steps, first) =
            emitted.entry(signature).or_insert_with(|| (self.work(work), buffers.clone()));
        let mut steps = steps.clone();
        for step in &mut steps {
            if let Step::Launch { arguments, .. } = step {
                *arguments = arguments
                    .iter()
                    .filter_map(|id| Some(buffers[first.get_index_of(id)?]))
                    .collect();
            }
        }
        steps
    }

    /// The launches of one fused kernel. Only a sort has more than one.
    fn work(&self, work: &Work) -> Vec<Step> {
        let node = &work.region.nodes[work.first_root()];
        vec![match (work.kernel.form, &node.kind) {
            (Form::Loop { count }, _) => self.elements(work, count),
            (Form::Rows { rows, len, parts }, _) => self.rows(work, rows, len, parts),
            (Form::Columns { axis, parts }, _) => self.columns(work, axis, parts),
            (_, &Kind::Sort { len, kept, .. }) => return self.sort(work, len, kept),
            (_, &Kind::Scan { axis, combiner }) => self.scan(work, axis, combiner),
            (_, Kind::Dot(product)) => self.product(work, product),
            (_, Kind::Attention(attention)) => self.attention(work, attention),
            (_, Kind::Scatter { windows, combiner, unique, .. }) => {
                self.scatter(work, windows, *combiner, *unique)
            }
            _ => self.elements(work, node.outputs[0].count),
        }]
    }
}
