//! How much shared and constant memory a GPU has, and whether a module fits.
//!
//! llc accepts any amount, so without this check ptxas or the launch would be the first to fail.

use rustc_hash::FxHashSet;

use super::constant::Constant;
use super::error::Error;
use super::function::FunctionData;
use super::global::GlobalData;
use super::lists::sorted_by_key;
use super::module::Contents;
use super::target::Target;
use super::types::AddressSpace;
use super::value::Ref;

const MAX_STATIC_SHARED_BYTES: u64 = 48 * 1024;
const MAX_CONSTANT_BYTES: u64 = 64 * 1024;

/// The most shared memory, static and dynamic together, that a block can have on GPUs of the
/// target's generation. At most 48 KiB of it can be static.
///
/// ```
/// use llscribe::{Target, gpu};
///
/// assert_eq!(gpu::max_shared_bytes(&Target::nvptx64()), 48 * 1024);
/// assert_eq!(gpu::max_shared_bytes(&Target::nvptx64().with_sm(90)), 227 * 1024);
/// ```
pub fn max_shared_bytes(target: &Target) -> u32 {
    let kib = match target.sm() {
        None | Some(..70) => 48,
        Some(70 | 72) => 96,
        Some(75) => 64,
        Some(80 | 87) => 163,
        Some(90 | 100 | 103 | 110) => 227,
        Some(_) => 99,
    };
    kib * 1024
}

#[inline(never)]
pub(super) fn check_capacity(contents: &Contents) -> Result<(), Error> {
    if !contents.target.is_gpu() {
        return Ok(());
    }
    let constants = contents.globals.iter().filter(|global| global.space == AddressSpace::CONSTANT);
    pack(contents, constants, MAX_CONSTANT_BYTES, "the module's constant memory")?;
    let mut kernels = contents.functions.iter().filter(|function| function.is_kernel());
    kernels.try_for_each(|kernel| check_shared(contents, kernel))
}

#[inline(never)]
fn check_shared(contents: &Contents, kernel: &FunctionData) -> Result<(), Error> {
    let (globals, dynamic) = shared_memory_of(contents, kernel);
    let globals = globals.iter().map(|&index| &contents.globals[index as usize]);
    let what = format!("the static shared memory of `{}`", kernel.symbol);
    let fixed = pack(contents, globals, MAX_STATIC_SHARED_BYTES, &what)?;
    let (symbol, limit) = (&kernel.symbol, max_shared_bytes(&contents.target));
    let problem = match kernel.dynamic_shared_bytes {
        Some(given) if kernel.grid.is_some() && given < dynamic => format!(
            "`{symbol}` uses {dynamic} bytes of dynamic shared memory, but its launch gives {given}"
        ),
        _ if fixed + u64::from(dynamic) > limit.into() => format!(
            "`{symbol}` needs {fixed} bytes of static and {dynamic} of dynamic shared memory, \
             but the target has {limit} in all"
        ),
        _ => return Ok(()),
    };
    Err(Error::new(kernel.origin, format_args!("{problem}")))
}

/// The bytes that globals take one after another. The first that passes the limit is to blame.
fn pack<'c>(
    contents: &Contents,
    mut globals: impl Iterator<Item = &'c GlobalData>,
    limit: u64,
    what: &str,
) -> Result<u64, Error> {
    globals.try_fold(0, |start: u64, global| {
        let size = contents.layout(global.ty).map_or(0, |layout| layout.size);
        let end = start.next_multiple_of(global.align) + size;
        if end <= limit {
            return Ok(end);
        }
        let symbol = &global.symbol;
        Err(Error::new(
            global.origin,
            format_args!("`{symbol}` brings {what} to {end} bytes, but the limit is {limit}"),
        ))
    })
}

/// The shared globals that a kernel can reach, and the most dynamic bytes that its code needs.
#[inline(never)]
fn shared_memory_of(contents: &Contents, kernel: &FunctionData) -> (Vec<u32>, u32) {
    let (mut globals, mut dynamic) = (Vec::new(), kernel.dynamic_shared_bytes);
    let (mut seen, mut pending) = (FxHashSet::default(), operands(kernel).to_vec());
    while let Some(constant) = pending.pop() {
        match contents.constants.get(constant).filter(|_| seen.insert(constant)) {
            Some(Constant::PointerCast(base)) => pending.push(*base),
            Some(Constant::Aggregate(members)) => pending.extend_from_slice(members),
            Some(&Constant::Function(index)) => {
                let function = &contents.functions[index as usize];
                dynamic = dynamic.max(function.dynamic_shared_bytes);
                pending.extend_from_slice(operands(function));
            }
            Some(&Constant::Global(index)) => {
                let global = &contents.globals[index as usize];
                if global.space == AddressSpace::SHARED {
                    globals.push(index);
                }
                pending.extend_from_slice(global.initializer.as_slice());
            }
            _ => {}
        }
    }
    (sorted_by_key(&globals, |&index| index), dynamic.unwrap_or(0))
}

fn operands(function: &FunctionData) -> &[Ref] {
    function.body().map_or(&[], |body| &body.operands)
}
