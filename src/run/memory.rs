//! The allocations that a plan needs, the same on every device.

use std::borrow::Cow;

use super::array::Array;
use super::error::Error;
use crate::array::Shape;
use crate::lower::{Buffer, BufferId, Place, Plan};

/// Fills memory whose contents are unspecified, so that code which relies on zeros fails visibly.
pub const FILLER: u8 = 0x5a;

/// One allocation that a backend must make.
pub struct Allocation<'a> {
    pub name: String,
    /// The size, which a device pads with [`padded`].
    pub bytes: u64,
    /// An input's bytes.
    pub contents: Option<Cow<'a, [u8]>>,
}

/// Where one of a plan's buffers lies in its [`allocations`].
#[derive(Clone, Copy)]
pub struct Slice {
    pub buffer: BufferId,
    pub allocation: usize,
    pub offset: u64,
    /// The size without padding.
    pub bytes: u64,
}

/// The inputs in their parameters' layouts, then the results, then the temporary allocation.
pub fn allocations<'a>(plan: &Plan, inputs: &'a [Array]) -> Result<Vec<Allocation<'a>>, Error> {
    let mut all = Vec::new();
    for (parameter, (shape, input)) in plan.parameters().zip(inputs).enumerate() {
        let given = input.shape();
        if (given.element(), given.dims()) != (shape.element(), shape.dims()) {
            let (expected, given) = (shape.clone().into(), given.clone().into());
            return Err(Error::InputShape { parameter, expected, given });
        }
        let (name, bytes) = (format!("parameter {parameter}"), shape.bytes());
        all.push(Allocation { name, bytes, contents: Some(input.laid_out_as(shape)) });
    }
    let blank = |name, bytes| Allocation { name, bytes, contents: None };
    let results = plan.results().enumerate();
    all.extend(results.map(|(number, shape)| blank(format!("result {number}"), shape.bytes())));
    all.push(blank("the temporary allocation".into(), plan.temp_bytes));
    Ok(all)
}

/// Where each buffer lies, by [`BufferId`].
pub fn slices(plan: &Plan) -> Vec<Slice> {
    let (parameters, results) = (plan.parameters().count(), plan.results().count());
    let slice = |(buffer, Buffer { place, shape, .. }): (BufferId, &Buffer)| {
        let (allocation, offset) = match *place {
            Place::Parameter(number) => (number, 0),
            Place::Result(number) => (parameters + number, 0),
            Place::Temp(offset) => (parameters + results, offset),
        };
        Slice { buffer, allocation, offset, bytes: shape.bytes() }
    };
    plan.buffers.iter().enumerate().map(slice).collect()
}

/// The buffers that hold the results.
pub fn result_buffers(plan: &Plan) -> impl Iterator<Item = BufferId> {
    (0..plan.buffers.len()).filter(|&id| matches!(plan.buffers[id].place, Place::Result(_)))
}

pub fn check_size(plan: &Plan, limit: u64) -> Result<(), Error> {
    let arrays = plan.parameters().chain(plan.results()).map(Shape::bytes);
    let needed = arrays.fold(plan.temp_bytes, u64::saturating_add);
    if needed > limit { Err(Error::MemoryLimit { needed, limit }) } else { Ok(()) }
}

pub fn check_input_count(plan: &Plan, given: usize) -> Result<(), Error> {
    let expected = plan.parameters().count();
    if given == expected { Ok(()) } else { Err(Error::InputCount { expected, given }) }
}

/// The size that a backend allocates for `bytes`. A program may read the padding.
pub fn padded(bytes: u64) -> u64 {
    bytes.next_multiple_of(Plan::ALIGNMENT)
}
