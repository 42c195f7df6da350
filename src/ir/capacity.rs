//! How much shared and constant memory a GPU has, and whether a module fits.
//!
//! llc accepts any amount, so without this check ptxas or the launch would be the first to fail.

use std::fmt;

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
    let mut end = 0;
    for global in contents.globals.iter().filter(|global| global.space == AddressSpace::CONSTANT) {
        end = place(
            contents,
            global,
            end,
            MAX_CONSTANT_BYTES,
            format_args!("the module's constant memory"),
        )?;
    }
    let mut users = Users::new(contents);
    let (fixed, dynamic) = (static_bytes(&mut users)?, dynamic_bytes(&mut users));
    for (index, function) in contents.functions.iter().enumerate() {
        if function.is_kernel() {
            check_total(&contents.target, function, fixed[index], dynamic[index])?;
        }
    }
    Ok(())
}

fn check_total(
    target: &Target,
    kernel: &FunctionData,
    fixed: u64,
    dynamic: u32,
) -> Result<(), Error> {
    let (symbol, limit) = (&kernel.symbol, max_shared_bytes(target));
    let fail = |problem: fmt::Arguments<'_>| Err(Error::new(kernel.origin, problem));
    match kernel.dynamic_shared_bytes {
        Some(given) if kernel.grid.is_some() && given < dynamic => fail(format_args!(
            "`{symbol}` uses {dynamic} bytes of dynamic shared memory, but its launch gives {given}"
        )),
        _ if fixed + u64::from(dynamic) > limit.into() => fail(format_args!(
            "`{symbol}` needs {fixed} bytes of static and {dynamic} of dynamic shared memory, \
             but the target has {limit} in all"
        )),
        _ => Ok(()),
    }
}

/// Where a global ends if it follows so many bytes. The first that passes the limit is to blame.
fn place(
    contents: &Contents,
    global: &GlobalData,
    start: u64,
    limit: u64,
    what: fmt::Arguments<'_>,
) -> Result<u64, Error> {
    let size = contents.layout(global.ty).map_or(0, |layout| layout.size);
    let (symbol, end) = (&global.symbol, start.next_multiple_of(global.align) + size);
    if end <= limit {
        return Ok(end);
    }
    Err(Error::new(
        global.origin,
        format_args!("`{symbol}` brings {what} to {end} bytes, but the limit is {limit}"),
    ))
}

/// By function, the static shared memory that each kernel can reach.
fn static_bytes(users: &mut Users<'_>) -> Result<Vec<u64>, Error> {
    let contents = users.contents;
    let mut ends = vec![0; contents.functions.len()];
    for (at, constant) in (0..).zip(contents.constants.iter()) {
        let &Constant::Global(index) = constant else { continue };
        let global = &contents.globals[index as usize];
        if global.space != AddressSpace::SHARED {
            continue;
        }
        for kernel in users.kernels_reaching(at, at) {
            let symbol = &contents.functions[kernel].symbol;
            ends[kernel] = place(
                contents,
                global,
                ends[kernel],
                MAX_STATIC_SHARED_BYTES,
                format_args!("the static shared memory of `{symbol}`"),
            )?;
        }
    }
    Ok(ends)
}

/// By function, the most dynamic shared memory that each kernel's code needs.
fn dynamic_bytes(users: &mut Users<'_>) -> Vec<u32> {
    let (contents, mut needs) = (users.contents, Vec::new());
    for (at, constant) in (0..).zip(contents.constants.iter()) {
        if let &Constant::Function(index) = constant
            && let Some(bytes) = contents.functions[index as usize].dynamic_shared_bytes
        {
            needs.push((at, bytes));
        }
    }
    // With the largest first, no later search need go where one has been.
    let (mut most, search) = (vec![0; contents.functions.len()], users.lists.len() as u32);
    for (at, bytes) in sorted_by_key(&needs, |need| u32::MAX - need.1) {
        for kernel in users.kernels_reaching(at, search) {
            most[kernel] = bytes;
        }
    }
    most
}

/// For each entry of the constant pool, the entries that refer to it. An address stands for its
/// function or global. Searching from the memory up to the kernels skips all code that has none.
struct Users<'c> {
    contents: &'c Contents,
    lists: Vec<Vec<u32>>,
    /// The number of the last search that came by.
    marks: Vec<u32>,
}

impl Users<'_> {
    fn new(contents: &Contents) -> Users<'_> {
        let count = contents.constants.iter().len();
        let mut lists: Vec<Vec<u32>> = vec![Vec::new(); count];
        for (user, constant) in (0..).zip(contents.constants.iter()) {
            for reference in references(contents, constant) {
                if let Ref::Pooled(used) = *reference
                    && lists[used as usize].last() != Some(&user)
                {
                    lists[used as usize].push(user);
                }
            }
        }
        Users { contents, lists, marks: vec![u32::MAX; count] }
    }

    /// The kernels that lead to an entry, except by way of what this search has seen already.
    #[inline(never)]
    fn kernels_reaching(&mut self, start: u32, search: u32) -> Vec<usize> {
        let (mut pending, mut kernels) = (vec![start], Vec::new());
        while let Some(at) = pending.pop() {
            if std::mem::replace(&mut self.marks[at as usize], search) == search {
                continue;
            }
            pending.extend_from_slice(&self.lists[at as usize]);
            if let Some(&Constant::Function(index)) = self.contents.constants.get(Ref::Pooled(at))
                && self.contents.functions[index as usize].is_kernel()
            {
                kernels.push(index as usize);
            }
        }
        kernels
    }
}

fn references<'c>(contents: &'c Contents, constant: &'c Constant) -> &'c [Ref] {
    match constant {
        Constant::PointerCast(base) => std::slice::from_ref(base),
        Constant::Aggregate(members) => members,
        Constant::Global(index) => contents.globals[*index as usize].initializer.as_slice(),
        Constant::Function(index) => {
            contents.functions[*index as usize].body().map_or(&[], |body| &body.operands)
        }
        _ => &[],
    }
}
