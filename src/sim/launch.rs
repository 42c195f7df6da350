//! Chooses a launch's blocks, and checks and binds its arguments.

use super::argument::{Argument, ArgumentValue, CopyBack, Slice};
use super::code::{Parameter, Routine};
use super::finding::{Finding, Kind};
use super::memory::{Allocation, Memory, Space};
use crate::ir::{Type, TypeKind, ensure, mask, signed};

/// As `cudaMalloc` aligns.
pub(super) const BUFFER_ALIGNMENT: u64 = 256;

/// The ids of `count` blocks, spread evenly from the first to the last, or of every block if the
/// grid has no more.
pub(super) fn blocks(grid: [u32; 3], count: u64) -> impl Iterator<Item = [u32; 3]> {
    let [x, y, z] = grid.map(u128::from);
    let count = u128::from(count).min(x * y * z);
    let numbers = (0..count).map(move |n| n * (x * y * z - 1) / (count - 1).max(1));
    numbers.map(move |number| [number % x, number / x % y, number / x / y].map(|id| id as u32))
}

/// A launch's arguments as register values, and the temporary buffers that hold its slices.
#[derive(Default)]
pub(super) struct BoundArguments<'a> {
    pub registers: Vec<u64>,
    buffers: Vec<(u64, Option<CopyBack<'a>>)>,
}

impl<'a> BoundArguments<'a> {
    /// Checks each argument against its parameter, and uploads the slices.
    pub fn bind(
        &mut self,
        memory: &mut Memory,
        routine: &Routine,
        arguments: Vec<Argument<'a>>,
    ) -> Result<(), Finding> {
        let (wanted, given) = (routine.params.len(), arguments.len());
        if wanted != given {
            return Err(Finding::new(
                Kind::BadLaunch,
                format!("takes {wanted} arguments, but {given} are given"),
            ));
        }
        for (index, (parameter, argument)) in routine.params.iter().zip(arguments).enumerate() {
            let refuse = |why| Finding::new(Kind::BadLaunch, format!("argument {index}: {why}"));
            let address = match argument.0 {
                ArgumentValue::Scalar(ty, bits) => {
                    let bits = convert(ty, bits, parameter.ty).map_err(refuse)?;
                    let high = (parameter.ty.bits() > Some(64)).then_some((bits >> 64) as u64);
                    self.registers.extend([bits as u64].into_iter().chain(high));
                    continue;
                }
                _ if !parameter.ty.is_pointer() => {
                    return Err(refuse(format!("expected {}, but got a buffer", parameter.ty)));
                }
                ArgumentValue::Pointer(pointer) => pointer.0,
                ArgumentValue::Buffer(buffer) => buffer.address,
                ArgumentValue::Slice(slice) => {
                    check_element(slice.element, parameter.ty).map_err(refuse)?;
                    self.upload(memory, index, slice)?
                }
            };
            check_attributes(memory, index, parameter, address)?;
            self.registers.push(address);
        }
        Ok(())
    }

    fn upload(
        &mut self,
        memory: &mut Memory,
        index: usize,
        slice: Slice<'a>,
    ) -> Result<u64, Finding> {
        let mut buffer =
            Allocation::new(Space::Global, format!("argument {index}"), slice.bytes.len() as u64);
        buffer.read_only = slice.copy_back.is_none();
        if slice.written {
            buffer.write(0, &slice.bytes);
        }
        let address = memory.add(buffer, BUFFER_ALIGNMENT)?;
        self.buffers.push((address, slice.copy_back));
        Ok(address)
    }

    /// Frees the buffers, after copying the mutable ones back if all went well.
    pub fn release<T>(
        self,
        memory: &mut Memory,
        mut outcome: Result<T, Finding>,
    ) -> Result<T, Finding> {
        for (address, copy_back) in self.buffers {
            if let Some(copy_back) = copy_back.filter(|_| outcome.is_ok()) {
                let bytes = memory.download(address, memory.at(address).len);
                outcome = bytes.map(|bytes| copy_back(&bytes)).and(outcome);
            }
            memory.free(address);
        }
        outcome
    }
}

/// Converts a Rust number to a parameter's bits. A 16-bit integer gives the bits of a 16-bit float.
fn convert(from: Type, bits: u128, to: Type) -> Result<u128, String> {
    match (from.float_format(), to.float_format(), to.bits()) {
        (Some(_), Some(_), _) if from == to => Ok(bits),
        (Some(from), Some(to), _) => Ok(to.encode(from.decode(bits as u64)).into()),
        (None, _, Some(width)) if to.is_int() || width == 16 && from.bits() == Some(16) => {
            let fits = bits <= mask(width) || signed(bits, width) as u128 == bits;
            ensure!(fits, "{} does not fit in {to}", bits as i128);
            Ok(bits & mask(width))
        }
        _ => Err(format!("expected {to}, but got {from}")),
    }
}

/// Catches a slice of Rust's default `f64` or `i32` where the kernel has another width.
fn check_element(element: Type, pointer: Type) -> Result<(), String> {
    let mut pointee = pointer.pointee().unwrap_or(pointer);
    while let TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } = pointee.kind() {
        pointee = element;
    }
    let sizes =
        [element, pointee].map(|ty| ty.bits().map_or(8, |bits| bits.next_power_of_two().max(8)));
    ensure!(
        sizes[0] == sizes[1] || sizes.contains(&8),
        "expected {pointer}, but got a slice of {element}"
    );
    Ok(())
}

/// Checks a pointer against its parameter's `align` and `dereferenceable`.
fn check_attributes(
    memory: &Memory,
    index: usize,
    parameter: &Parameter,
    address: u64,
) -> Result<(), Finding> {
    let &Parameter { align, dereferenceable: bytes, .. } = parameter;
    let allocation = memory.at(address);
    if !address.is_multiple_of(align) {
        let message = format!(
            "argument {index} is not aligned to the {align} bytes that its parameter promises"
        );
        return Err(Finding::new(Kind::Misaligned, message));
    }
    if bytes > 0 && !allocation.holds(address, bytes) {
        let message = format!("parameter {index} promises {}", allocation.describe(address, bytes));
        return Err(Finding::new(Kind::OutOfBounds, message));
    }
    Ok(())
}
