//! A plan as JSON, for hosts in other languages. `docs/plan.md` is the format's definition.
//!
//! These types mirror the plan's, so that changing those cannot change the format by accident.

use serde::Serialize;

use super::plan::{Buffer, BufferId, Place, Plan, Step};
use super::program::Program;

/// Raise this only if a reader of the previous format would misread the new one.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct JsonPlan<'a> {
    version: u32,
    stamp: String,
    triple: &'a str,
    sm: Option<u32>,
    alignment: u64,
    temp_bytes: u64,
    buffers: Vec<JsonBuffer<'a>>,
    steps: Vec<JsonStep<'a>>,
}

#[derive(Serialize)]
struct JsonBuffer<'a> {
    #[serde(flatten)]
    place: JsonPlace,
    bytes: u64,
    r#type: String,
    dims: &'a [u64],
    layout: &'a [usize],
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum JsonPlace {
    Parameter { number: usize },
    Result { number: usize },
    Temp { offset: u64 },
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum JsonStep<'a> {
    Launch {
        kernel: &'a str,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        arguments: &'a [BufferId],
    },
    Call {
        function: &'a str,
    },
    While {
        condition: Vec<Self>,
        predicate: BufferId,
        body: Vec<Self>,
    },
    Conditional {
        selector: BufferId,
        branches: Vec<Vec<Self>>,
    },
}

impl Program {
    /// The plan as JSON, with all that a host needs to launch the PTX of [`ir`](Self::ir).
    pub fn plan_json(&self) -> String {
        let (plan, target) = (self.plan(), self.module().target());
        let json = JsonPlan {
            version: VERSION,
            stamp: self.stamp().to_string(),
            triple: target.triple(),
            sm: target.sm(),
            alignment: Plan::ALIGNMENT,
            temp_bytes: plan.temp_bytes,
            buffers: plan.buffers.iter().map(buffer).collect(),
            steps: steps(&plan.steps),
        };
        serde_json::to_string_pretty(&json).expect("every key is a string") + "\n"
    }
}

fn buffer(Buffer { place, shape }: &Buffer) -> JsonBuffer<'_> {
    JsonBuffer {
        place: match *place {
            Place::Parameter(number) => JsonPlace::Parameter { number },
            Place::Result(number) => JsonPlace::Result { number },
            Place::Temp(offset) => JsonPlace::Temp { offset },
        },
        bytes: shape.bytes(),
        r#type: shape.element().to_string(),
        dims: shape.dims(),
        layout: shape.layout(),
    }
}

fn steps(list: &[Step]) -> Vec<JsonStep<'_>> {
    list.iter().map(step).collect()
}

fn step(step: &Step) -> JsonStep<'_> {
    match *step {
        Step::Launch { ref kernel, grid, block, shared_bytes, ref arguments } => {
            JsonStep::Launch { kernel, grid, block, shared_bytes, arguments }
        }
        Step::Call { ref function } => JsonStep::Call { function },
        Step::While { ref condition, predicate, ref body } => {
            JsonStep::While { condition: steps(condition), predicate, body: steps(body) }
        }
        Step::Conditional { selector, ref branches } => {
            let branches = branches.iter().map(|branch| steps(branch)).collect();
            JsonStep::Conditional { selector, branches }
        }
    }
}
