//! Checks a launch and its arguments against a kernel, before any device sees them.

use itertools::Itertools;

use crate::gpu::{BufferSize, Kernel, Launch, Parameter};
use crate::ir::{bail, ensure, mask, signed};
use crate::sim::Argument;
use crate::sim::argument::ArgumentValue;
use crate::{AddressSpace, BF16, F16, I1, I8, I16, I64, Target, Type, TypeKind};

pub(super) fn check_launch(kernel: &Kernel, target: &Target, launch: Launch) -> Result<(), String> {
    launch.check_for(target, kernel.block, kernel.max_threads)?;
    let (grid, given) = (kernel.grid.unwrap_or(launch.grid()), launch.grid());
    ensure!(given == grid, "the grid must have {grid:?} blocks, not {given:?}");
    let (needed, given) = (kernel.shared_bytes, launch.shared_bytes());
    ensure!(given >= needed, "it needs a launch with_shared_bytes({needed}), but got {given}");
    Ok(())
}

/// `owner` is the loaded module whose buffers may be passed.
pub(super) fn check_arguments(
    kernel: &Kernel,
    owner: u64,
    arguments: &[Argument],
) -> Result<(), String> {
    let (wanted, given) = (kernel.parameters.len(), arguments.len());
    let plural = if wanted == 1 { "" } else { "s" };
    ensure!(wanted == given, "it takes {wanted} argument{plural}, but got {given}");
    let pairs = || kernel.parameters.iter().zip(arguments).enumerate();
    let numbered = |index: usize| move |why| format!("argument {index}: {why}");
    for (index, (parameter, argument)) in pairs() {
        check_type(parameter.ty, owner, &argument.0).map_err(numbered(index))?;
    }
    pairs().try_for_each(|(index, (parameter, argument))| {
        check_size(parameter, &argument.0, arguments).map_err(numbered(index))
    })
}

/// The element type and the bytes of a slice or a buffer.
fn contents(argument: &ArgumentValue) -> Option<(Type, u64)> {
    match argument {
        ArgumentValue::Slice(slice) => Some((slice.element, slice.bytes.len() as u64)),
        ArgumentValue::Buffer(buffer) => Some((buffer.element, buffer.bytes)),
        ArgumentValue::Scalar(..) | ArgumentValue::Pointer(_) => None,
    }
}

fn check_type(ty: Type, owner: u64, argument: &ArgumentValue) -> Result<(), String> {
    match (argument, contents(argument), ty.is_pointer().then(|| ty.pointee().unwrap_or(I8))) {
        (&ArgumentValue::Scalar(given, _), ..) => {
            ensure!(!ty.is_pointer() && held_as(ty) == given, "expected {ty}, but got {given}");
        }
        (ArgumentValue::Buffer(buffer), ..) if buffer.owner != owner => {
            bail!("the buffer belongs to another loaded module")
        }
        (_, Some((element, _)), Some(pointee)) => {
            let is_global =
                matches!(ty.address_space(), Some(AddressSpace::GENERIC | AddressSpace::GLOBAL));
            ensure!(
                is_global && holds(element, pointee),
                "expected {ty}, but got a buffer of {element}"
            );
        }
        (_, Some(_), None) => bail!("expected {ty}, but got a buffer"),
        (_, None, _) => bail!("a simulator's pointer has no size: pass a slice or a buffer"),
    }
    Ok(())
}

/// The Rust number that stands for a scalar.
fn held_as(ty: Type) -> Type {
    match ty {
        F16 | BF16 => I16,
        _ if ty.is_pointer() => I64,
        _ => ty,
    }
}

/// A pointer to bytes or to structs takes any elements.
fn holds(element: Type, pointee: Type) -> bool {
    match pointee.kind() {
        TypeKind::Array { element: inner, .. } | TypeKind::Vector { element: inner, .. } => {
            holds(element, inner)
        }
        _ if pointee.bits().is_none() && !pointee.is_pointer() => true,
        _ => pointee == I8 || held_as(pointee) == element || (pointee, element) == (I1, I8),
    }
}

fn check_size(
    parameter: &Parameter,
    argument: &ArgumentValue,
    all: &[Argument],
) -> Result<(), String> {
    let Some((_, given)) = contents(argument) else { return Ok(()) };
    for BufferSize { bytes, times } in &parameter.buffer_sizes {
        let extents: Vec<_> =
            times.iter().map(|&index| extent(index, &all[index].0)).try_collect()?;
        let needed = extents.iter().fold(u128::from(*bytes), |size, &it| size.saturating_mul(it));
        let factors =
            times.iter().zip(extents).map(|(index, it)| format!(" times {it} (argument {index})"));
        let sum = if times.is_empty() {
            String::new()
        } else {
            format!(": {bytes}{}", factors.format(""))
        };
        ensure!(
            needed <= given.into(),
            "it has {given} bytes, but the kernel's array takes {needed}{sum}"
        );
    }
    Ok(())
}

fn extent(index: usize, argument: &ArgumentValue) -> Result<u128, String> {
    let &ArgumentValue::Scalar(ty, bits) = argument else { return Ok(0) };
    let width = ty.bits().unwrap_or(128);
    // Narrower extents are widened with zeros.
    let number =
        if width < 32 { (bits & mask(width)) as i128 } else { signed(bits & mask(width), width) };
    number.try_into().map_err(|_| format!("its extent, argument {index}, is {number}"))
}
