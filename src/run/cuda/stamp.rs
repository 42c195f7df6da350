//! Checks, by its stamp, that PTX which was compiled elsewhere belongs to a program.

use crate::lower::Stamp;
use crate::run::error::Error;

pub fn stamp_of(ptx: &str) -> Result<Stamp, Error> {
    let refusal = "the PTX does not say which module it is from: \
                   make it with `llscribe ptx`, or give the output of `llscribe emit` to llc";
    let is_ptx = target_directive(ptx).is_some();
    let refusal = if is_ptx { refusal } else { "the PTX has no .target line, so it is not PTX" };
    Stamp::find(ptx).filter(|_| is_ptx).ok_or_else(|| Error::Device(refusal.into()))
}

/// The `N` of the PTX's `.target sm_N` line.
fn target_directive(ptx: &str) -> Option<u32> {
    let rest = ptx.lines().find_map(|line| line.strip_prefix(".target sm_"))?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

pub fn check_stamp(ptx: &str, wanted: &Stamp) -> Result<(), Error> {
    let found = stamp_of(ptx)?;
    let refusal = if found.target() != wanted.target() {
        format!("the PTX was made for another target: it says `{found}`, not `{wanted}`")
    } else if found != *wanted {
        format!(
            "the PTX was made from another module, or by another version of llscribe: \
             it says `{found}`, not `{wanted}`"
        )
    } else if target_directive(ptx) < wanted.target().sm() {
        format!("the PTX was made without `llc {}`", wanted.target().llc_flags().join(" "))
    } else {
        return Ok(());
    };
    Err(Error::Device(refusal))
}
