//! Emits tasks as GPU kernels. `dispatch` picks a strategy for each, and `launcher` declares the
//! kernel.
//!
//! The strategies are `elements` (with `strip`, `stencil` and `transpose`), `rows`, `columns`,
//! `scan`, `scatter`, `sort`, `product` and `attention`. `docs/kernel-speed.md` says when each applies. The
//! other files are their common parts.

mod accumulator;
mod attention;
mod columns;
mod dispatch;
mod elements;
mod epilogue;
mod factor;
mod halo;
mod launcher;
mod product;
mod row_layout;
mod rows;
mod scan;
mod scatter;
mod share;
mod signature;
mod sizing;
mod sort;
mod staging;
mod stencil;
mod strided_loop;
mod strip;
mod survey;
mod transpose;

pub(super) use launcher::Launcher;
