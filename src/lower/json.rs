//! A plan as JSON, for hosts in other languages and for storing. `docs/plan.md` defines the format.
//!
//! These types mirror the plan's, so that changing those cannot change the format by accident.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::plan::{Buffer, BufferId, Place, Plan, Step};
use super::program::Program;
use super::stamp::Stamp;
use super::stored::StoredPlan;
use crate::array::Shape;
use crate::hlo;

/// A reader of the first version would misread a plan in which results lie in parameters.
const PLAIN: u32 = 1;
const DONATING: u32 = 2;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct JsonPlan {
    version: u32,
    stamp: String,
    triple: String,
    sm: Option<u32>,
    alignment: u64,
    temp_bytes: u64,
    buffers: Vec<JsonBuffer>,
    steps: Vec<JsonStep>,
}

#[derive(Serialize, Deserialize)]
struct JsonBuffer {
    #[serde(flatten)]
    place: JsonPlace,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<usize>,
    bytes: u64,
    r#type: String,
    dims: Vec<u64>,
    layout: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum JsonPlace {
    Parameter { number: usize },
    Result { number: usize },
    Temp { offset: u64 },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum JsonStep {
    Launch {
        kernel: String,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        arguments: Vec<BufferId>,
    },
    Call {
        function: String,
    },
    While {
        #[serde(skip_serializing_if = "Option::is_none")]
        trip_count: Option<u64>,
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
            version: if self.donates { DONATING } else { PLAIN },
            stamp: self.stamp().to_string(),
            triple: target.triple().into(),
            sm: target.sm(),
            alignment: Plan::ALIGNMENT,
            temp_bytes: plan.temp_bytes,
            buffers: plan.buffers.iter().cloned().map_into().collect(),
            steps: all_into(plan.steps.clone()),
        };
        serde_json::to_string_pretty(&json).expect("every key is a string") + "\n"
    }
}

impl StoredPlan {
    /// Reads what [`Program::plan_json`] wrote for a GPU, in this or any earlier release, and checks
    /// that it holds together.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<StoredPlan, Error> {
        let text = hlo::decode(json.as_ref())
            .map_err(|_| Error::new("a plan is text, and this is not"))?;
        let not_a_plan = |why| Error::new(format!("this is no whole plan: {why}"));
        let Versioned { version } = serde_json::from_str(&text).map_err(not_a_plan)?;
        if !(PLAIN..=DONATING).contains(&version) {
            return Err(Error::new(format!(
                "the plan has version {version}, but this llscribe reads 1 and 2"
            )));
        }
        let json: JsonPlan = serde_json::from_str(&text).map_err(not_a_plan)?;
        if !json.triple.starts_with("nvptx64") {
            return Err(Error::new(format!(
                "the plan is for {:?}, and only a GPU's can be stored",
                json.triple
            )));
        }
        json.read().map_err(|why| Error::new(format!("the plan is damaged: {why}")))
    }
}

impl JsonPlan {
    fn read(self) -> Result<StoredPlan, String> {
        let stamp = Stamp::find(&self.stamp).filter(|it| it.target().sm() == self.sm);
        let stamp = stamp.ok_or("its stamp is not one of llscribe's for its `sm`")?;
        if self.alignment != Plan::ALIGNMENT {
            return Err(format!("its alignment is not {}", Plan::ALIGNMENT));
        }
        if self.version == PLAIN && self.buffers.iter().any(|it| it.alias.is_some()) {
            return Err("version 1 has no `alias`".into());
        }
        let buffer =
            |(at, it): (usize, JsonBuffer)| it.read().map_err(|why| format!("buffer {at}: {why}"));
        let buffers = self.buffers.into_iter().enumerate().map(buffer).try_collect()?;
        StoredPlan::new(
            Plan { temp_bytes: self.temp_bytes, buffers, steps: all_into(self.steps) },
            stamp,
        )
    }
}

impl JsonBuffer {
    fn read(self) -> Result<Buffer, String> {
        let element = self.r#type.parse().map_err(|_| format!("{:?} is no type", self.r#type))?;
        let shape = Shape::new(element, self.dims).and_then(|it| it.with_layout(self.layout));
        let shape = shape.map_err(|why| why.to_string())?;
        if shape.bytes() != self.bytes {
            return Err(format!("{shape:#} takes {} bytes, not {}", shape.bytes(), self.bytes));
        }
        let place = match self.place {
            JsonPlace::Parameter { number } => Place::Parameter(number),
            JsonPlace::Result { number } => Place::Result(number),
            JsonPlace::Temp { offset } => Place::Temp(offset),
        };
        Ok(Buffer { place, shape, name: self.name, alias: self.alias })
    }
}

impl From<Buffer> for JsonBuffer {
    fn from(Buffer { place, shape, name, alias }: Buffer) -> JsonBuffer {
        JsonBuffer {
            place: match place {
                Place::Parameter(number) => JsonPlace::Parameter { number },
                Place::Result(number) => JsonPlace::Result { number },
                Place::Temp(offset) => JsonPlace::Temp { offset },
            },
            name,
            alias,
            bytes: shape.bytes(),
            r#type: shape.element().to_string(),
            dims: shape.dims().into(),
            layout: shape.layout().into(),
        }
    }
}

fn all_into<T: Into<U>, U>(list: Vec<T>) -> Vec<U> {
    list.into_iter().map_into().collect()
}

/// Both sorts of step have the same variants and fields.
macro_rules! convert_steps {
    ($from:ident => $to:ident) => {
        impl From<$from> for $to {
            fn from(step: $from) -> $to {
                match step {
                    $from::Launch { kernel, grid, block, shared_bytes, arguments } => {
                        $to::Launch { kernel, grid, block, shared_bytes, arguments }
                    }
                    $from::Call { function } => $to::Call { function },
                    $from::While { trip_count, condition, predicate, body } => {
                        let (condition, body) = (all_into(condition), all_into(body));
                        $to::While { trip_count, condition, predicate, body }
                    }
                    $from::Conditional { selector, branches } => {
                        let branches = branches.into_iter().map(all_into).collect();
                        $to::Conditional { selector, branches }
                    }
                }
            }
        }
    };
}
convert_steps!(Step => JsonStep);
convert_steps!(JsonStep => Step);
