//! What llc can pass between functions, put in a global, and refer to by symbol.

use rustc_hash::FxHashSet;

use super::attribute::{Attribute, Place};
use super::constant::Constant;
use super::error::{Error, bail, ensure};
use super::function::{FunctionData, signature};
use super::global::GlobalData;
use super::lists::Gather;
use super::module::{Contents, Item};
use super::opcode::Op;
use super::types::{AddressSpace, BF16, F16, I8, Type, TypeKind, VOID};
use super::value::Ref;

/// The most that ptxas accepts.
const MAX_KERNEL_PARAM_BYTES: u64 = 4352;

impl Contents {
    pub(super) fn check_function_type(&self, ty: Type) -> Result<(), String> {
        self.check_type(ty)?;
        let is_function = matches!(ty.kind(), TypeKind::Function { .. });
        ensure!(is_function, "{ty} is no function type: use Type::function");
        passed(ty).try_for_each(|part| self.layout(part)?.check_value_size(part))
    }

    /// Checks that functions of a type, other than intrinsics, can exist on the target.
    pub(super) fn check_signature(&self, ty: Type) -> Result<(), String> {
        self.check_function_type(ty)?;
        if !self.target.is_gpu() {
            return Ok(());
        }
        ensure!(
            !matches!(ty.kind(), TypeKind::Function { variadic: true, .. }),
            "not every llc compiles variadic functions for a GPU: use a pointer to the arguments"
        );
        for part in passed(ty) {
            ensure!(
                self.layout(part)?.size != 0,
                "llc cannot pass {part} on a GPU: use void or i8"
            );
            if let Some(odd) = self.find_part(part, is_unfit_to_pass) {
                bail!("not every llc can pass {odd} on a GPU: use a wider type");
            }
        }
        Ok(())
    }

    /// The first scalar or vector within a type that passes a test.
    fn find_part(&self, ty: Type, test: fn(Type) -> bool) -> Option<Type> {
        let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
        while let Some(ty) = pending.pop() {
            match (ty.kind(), self.fields(ty)) {
                (TypeKind::Array { element, .. }, _) => pending.push(element),
                (_, Some((fields, _))) if seen.insert(ty) => pending.extend_from_slice(fields),
                (_, None) if test(ty) => return Some(ty),
                _ => {}
            }
        }
        None
    }

    /// Checks that llc can write a global's first value, and gives the globals that it refers to.
    fn check_global(&self, global: &GlobalData) -> Result<Vec<u32>, String> {
        let (gpu, ty) = (self.target.is_gpu(), global.ty);
        let odd = matches!(ty.bits(), Some(2..64)) && !fills_bytes(ty);
        ensure!(!gpu || !odd, "PTX has no variables of type {ty}: use a wider type");
        let number = global.initializer.and_then(|value| self.constants.scalar_bits(value));
        let narrow = matches!(ty, F16 | BF16) && number.is_some_and(|bits| bits != 0);
        ensure!(!gpu || !narrow, "llc writes a lone {ty} wrongly in PTX: use an array of one");
        let mut pending = global.initializer.map_or(Vec::new(), |value| vec![(value, false)]);
        let (mut seen, mut globals) = ([FxHashSet::default(), FxHashSet::default()], Vec::new());
        while let Some((value, packed)) = pending.pop() {
            let ty = self.constants.type_of(value);
            match self.constants.get(value).filter(|_| seen[usize::from(packed)].insert(value)) {
                Some(Constant::Aggregate(members)) => {
                    let padded = ty.lanes().is_some() && !fills_bytes(ty.scalar());
                    ensure!(!padded, "llc lays out a constant {ty} wrongly: use an integer");
                    let short = ty.lanes().is_some_and(|lanes| !lanes.is_power_of_two());
                    let unpadded = gpu && short && ty != global.ty;
                    ensure!(!unpadded, "llc drops the padding after a {ty} in PTX: use an array");
                    let packed = packed || self.fields(ty).is_some_and(|(_, packed)| packed);
                    for &member in members {
                        pending.push((member, packed));
                    }
                }
                Some(&Constant::PointerCast(base)) => pending.push((base, packed)),
                Some(Constant::Global(_) | Constant::Function(_)) if gpu && packed => {
                    bail!("PTX has no addresses in packed structs: use a plain one");
                }
                Some(&Constant::Global(index)) if gpu => {
                    let shared = self.globals[index as usize].space == AddressSpace::SHARED;
                    ensure!(!shared, "shared memory has no fixed address: use a store");
                    globals.push(index);
                }
                _ => self.check_address(value)?,
            }
        }
        Ok(globals)
    }

    /// Checks a constant that is used as data.
    fn check_address(&self, value: Ref) -> Result<(), String> {
        match self.constants.get(value) {
            Some(&Constant::PointerCast(base)) => self.check_address(base),
            Some(&Constant::Function(index)) => {
                let function = &self.functions[index as usize];
                let symbol = &function.symbol;
                ensure!(function.intrinsic().is_none(), "`{symbol}` can only be called");
                ensure!(
                    !function.is_kernel() || self.target.has_sm(70),
                    "the address of kernel `{symbol}` needs a target with_sm(70)"
                );
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn check_kernel_params(&self, kernel: &FunctionData) -> Result<(), String> {
        let by_value = |(index, &ty): (usize, &Type)| {
            let copied = kernel.attributes.has(Place::Param(index), &Attribute::ByVal);
            ty.pointee().filter(|_| copied).unwrap_or(ty)
        };
        let params = signature(kernel.ty).1.iter().enumerate().map(by_value).gather();
        let (symbol, size) = (&kernel.symbol, self.place_fields(&params, false, drop)?.size);
        ensure!(
            size <= MAX_KERNEL_PARAM_BYTES,
            "the parameters of `{symbol}` take {size} bytes, but the limit is \
             {MAX_KERNEL_PARAM_BYTES}: use a pointer to them"
        );
        Ok(())
    }
}

fn passed(ty: Type) -> impl Iterator<Item = Type> {
    let (result, params) = signature(ty);
    params.iter().copied().chain((result != VOID).then_some(result))
}

fn fills_bytes(scalar: Type) -> bool {
    scalar.bits().is_none_or(|bits| bits >= 8 && bits.is_power_of_two())
}

fn is_unfit_to_pass(ty: Type) -> bool {
    match (ty.scalar().bits(), ty.lanes()) {
        (Some(1), None) => false,
        (Some(1 | 128), Some(_)) => true,
        (_, Some(lanes)) if ty.scalar() == I8 => !lanes.is_multiple_of(4),
        _ => !fills_bytes(ty.scalar()),
    }
}

#[inline(never)]
pub(super) fn check_links(contents: &Contents) -> Result<(), Error> {
    let mut references = Vec::with_capacity(contents.globals.len());
    for global in &contents.globals {
        let blame =
            |why| Error::new(global.origin, format_args!("global `{}`: {why}", global.symbol));
        references.push(contents.check_global(global).map_err(blame)?);
    }
    if let Some(global) = on_a_cycle(&references).map(|index| &contents.globals[index]) {
        let problem =
            "refers to itself, which llc refuses on a GPU: use a store to close the cycle";
        return Err(Error::new(
            global.origin,
            format_args!("global `{}` {problem}", global.symbol),
        ));
    }
    // Only these have addresses that need a check, so most modules for a CPU skip a pass.
    if contents
        .functions
        .iter()
        .any(|function| function.is_kernel() || function.intrinsic().is_some())
    {
        contents.functions.iter().try_for_each(|function| check_function(contents, function))?;
    }
    check_imports(contents)
}

#[inline(never)]
fn check_function(contents: &Contents, function: &FunctionData) -> Result<(), Error> {
    if function.is_kernel() {
        contents
            .check_kernel_params(function)
            .map_err(|why| Error::new(function.origin, format_args!("{why}")))?;
    }
    let Some(body) = function.body() else { return Ok(()) };
    if body.operands.iter().any(|operand| matches!(operand, Ref::Pooled(_))) {
        for inst in &body.insts {
            let data = &body.operands_of(inst)[usize::from(matches!(inst.op, Op::Call(_)))..];
            let checked = data.iter().try_for_each(|&operand| contents.check_address(operand));
            checked.map_err(|why| Error::new(contents.origin(inst), format_args!("{why}")))?;
        }
    }
    Ok(())
}

/// Checks that what other modules provide is asked for by its own name.
#[inline(never)]
fn check_imports(contents: &Contents) -> Result<(), Error> {
    let mut renamed = contents.items().filter_map(|(name, item)| {
        let (symbol, origin, imported) = match *item {
            Item::Function(function) => {
                let function = &contents.functions[function.index()];
                (&function.symbol, function.origin, function.body().is_none())
            }
            Item::Global(address) => {
                let &Constant::Global(index) = contents.constants.get(address.at)? else {
                    return None;
                };
                let global = &contents.globals[index as usize];
                // Dynamic shared memory is declared, but no module provides it.
                let dynamic = contents.target.is_gpu() && global.space == AddressSpace::SHARED;
                (&global.symbol, global.origin, global.initializer.is_none() && !dynamic)
            }
        };
        (imported && name != symbol).then_some((name, symbol, origin))
    });
    renamed.next().map_or(Ok(()), |(name, symbol, origin)| {
        Err(Error::new(origin, format_args!(
            "`{name}` has no definition, and would be linked as `{symbol}`: its name is taken or \
             not legal on the target"
        )))
    })
}

/// A node that can reach itself, given each node's successors.
#[inline(never)]
fn on_a_cycle(edges: &[Vec<u32>]) -> Option<usize> {
    let (mut next_edge, mut open) = (vec![0; edges.len()], vec![false; edges.len()]);
    let mut path: Vec<usize> = (0..edges.len()).rev().gather();
    while let Some(&node) = path.last() {
        let successor = edges[node].get(next_edge[node]).map(|&successor| successor as usize);
        (open[node], next_edge[node]) = (successor.is_some(), next_edge[node] + 1);
        match successor {
            Some(successor) if open[successor] => return Some(successor),
            Some(successor) => path.push(successor),
            None => drop(path.pop()),
        }
    }
    None
}
