//! The program in a small normal form, which is all that fusion and emission see.
//!
//! There are no tuples, calls or layouts, and every array is one-dimensional, so a reshape needs no
//! node. HLO's many operations become a few kinds of node: every broadcast, slice, transpose and
//! reversal is a strided [`View`], and windows, convolutions and small matrix products are views
//! that feed a [`Reduction`].

mod node;
mod product;
mod region;
mod shape;
mod view;
mod windows;

pub(super) use node::{Array, Kind, Node, Reduction, RegionId};
pub(super) use product::{Attention, Multiplier, Product};
pub(super) use region::{Origin, Region};
pub(super) use shape::{ArrayType, Axis, padded_size, product};
pub(super) use view::View;
pub(super) use windows::Windows;
