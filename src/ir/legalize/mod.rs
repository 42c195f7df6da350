//! Each fault of each llc as one [`quirk::Quirk`], with its rewrite or its refusal.
//!
//! `docs/targets.md` lists the quirks for users, and a test holds it to [`list`].

mod apply;
mod arithmetic;
mod calls;
mod capacity;
mod conversions;
mod globals;
mod half;
mod kernels;
mod list;
mod memory;
mod quirk;
mod remainder;

pub(crate) use apply::{legalize, refuse_types};
