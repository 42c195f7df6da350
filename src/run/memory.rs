//! The allocations that a plan needs, the same on every device.

use std::borrow::Cow;
use std::collections::HashSet;

use super::array::Array;
use super::error::Error;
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
    /// Whether it is an input that no result lies in.
    pub is_read_only: bool,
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
    let (mut all, donated) =
        (Vec::new(), HashSet::<_>::from_iter(plan.buffers.iter().filter_map(|it| it.alias)));
    for (parameter, (shape, input)) in plan.parameters().zip(inputs).enumerate() {
        let given = input.shape();
        if (given.element(), given.dims()) != (shape.element(), shape.dims()) {
            let (expected, given) = (shape.clone().into(), given.clone().into());
            return Err(Error::InputShape { parameter, expected, given });
        }
        let (name, bytes) = (format!("parameter {parameter}"), shape.bytes());
        all.push(Allocation {
            name,
            bytes,
            contents: Some(input.laid_out_as(shape)),
            is_read_only: !donated.contains(&parameter),
        });
    }
    let blank = |name, bytes| Allocation { name, bytes, contents: None, is_read_only: false };
    let results = result_buffers(plan).map(|id| own_bytes(&plan.buffers[id])).enumerate();
    all.extend(results.map(|(number, bytes)| blank(format!("result {number}"), bytes)));
    all.push(blank("the temporary allocation".into(), plan.temp_bytes));
    Ok(all)
}

/// Where each buffer lies, by [`BufferId`].
pub fn slices(plan: &Plan) -> Vec<Slice> {
    let (parameters, results) = (plan.parameters().count(), plan.results().count());
    let slice = |(buffer, Buffer { place, shape, alias, .. }): (BufferId, &Buffer)| {
        let (allocation, offset) = match *place {
            Place::Parameter(number) => (number, 0),
            Place::Result(number) => (alias.unwrap_or(parameters + number), 0),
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

/// A result that lies in a parameter needs no memory of its own.
fn own_bytes(buffer: &Buffer) -> u64 {
    buffer.alias.map_or(buffer.shape.bytes(), |_| 0)
}

pub fn check_size(plan: &Plan, limit: u64) -> Result<(), Error> {
    let arrays =
        plan.buffers.iter().filter(|it| !matches!(it.place, Place::Temp(_))).map(own_bytes);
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
