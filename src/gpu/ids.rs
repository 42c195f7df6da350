//! Where a thread is in its warp, its block and the grid.

use std::ops::RangeInclusive;

use super::launch::{Axis, MAX_BLOCK, MAX_GRID, WARP};
use crate::{Builder, Flags, I32, I64, Promise, Value};

/// # Thread and block ids
///
/// Each carries the range that the launch bounds give it, is a constant if that leaves one value,
/// and stays out of the text if nothing uses it.
impl Builder<'_> {
    /// The thread's place in its block, as an `i32`.
    #[track_caller]
    pub fn thread_id(&self, axis: Axis) -> Value {
        self.build("thread_id", || self.register("tid", axis, 0..=self.block_sizes(axis).end() - 1))
    }

    /// The block's place in the grid, as an `i32`.
    #[track_caller]
    pub fn block_id(&self, axis: Axis) -> Value {
        self.build("block_id", || self.register("ctaid", axis, 0..=self.grid_sizes(axis).end() - 1))
    }

    /// The number of threads of a block along an axis, as an `i32`.
    #[track_caller]
    pub fn block_size(&self, axis: Axis) -> Value {
        self.build("block_size", || self.register("ntid", axis, self.block_sizes(axis)))
    }

    /// The number of blocks of the grid along an axis, as an `i32`.
    #[track_caller]
    pub fn grid_size(&self, axis: Axis) -> Value {
        self.build("grid_size", || self.register("nctaid", axis, self.grid_sizes(axis)))
    }

    /// The thread's place in its warp, an `i32` from 0 to 31.
    #[track_caller]
    pub fn lane_id(&self) -> Value {
        self.build("lane_id", || self.named_register("laneid", 0..=WARP - 1))
    }

    /// The thread's place among all those of its block, as an `i32`. It counts along x first, then
    /// y, then z, and each run of 32 is a warp.
    #[track_caller]
    pub fn linear_thread_id(&self) -> Value {
        self.build("linear_thread_id", || {
            self.require_gpu()?;
            let nested =
                |outer, axis| self.nest(outer, self.block_size(axis), self.thread_id(axis));
            Ok(Axis::ALL.into_iter().rev().fold(self.i32(0), nested))
        })
    }

    /// The thread's place in the grid along x, as an `i64` so that it cannot overflow.
    #[track_caller]
    pub fn global_thread_id(&self) -> Value {
        self.build("global_thread_id", || {
            self.require_gpu()?;
            let (block, size, thread) =
                (self.block_id(Axis::X), self.block_size(Axis::X), self.thread_id(Axis::X));
            let wide = |id| self.only_if_used(|| self.zext(id, I64));
            Ok(self.nest(wide(block), wide(size), wide(thread)))
        })
    }

    /// The number of threads in the whole block, as an `i32`.
    pub(super) fn block_threads(&self) -> Value {
        let times = |product, axis| self.with(Flags::NO_WRAP).mul(product, self.block_size(axis));
        self.only_if_used(|| Axis::ALL.into_iter().fold(self.i32(1), times))
    }

    /// `outer * size + inner`, which must not overflow.
    pub(super) fn nest(&self, outer: Value, size: Value, inner: Value) -> Value {
        let exact = self.with(Flags::NO_WRAP);
        self.only_if_used(|| exact.add(exact.mul(outer, size), inner))
    }

    fn block_sizes(&self, axis: Axis) -> RangeInclusive<u32> {
        sizes(self.known_block(), MAX_BLOCK.map(|limit| limit.min(self.max_threads())), axis)
    }

    fn grid_sizes(&self, axis: Axis) -> RangeInclusive<u32> {
        sizes(self.known_grid(), MAX_GRID, axis)
    }

    fn register(
        &self,
        stem: &str,
        axis: Axis,
        range: RangeInclusive<u32>,
    ) -> Result<Value, String> {
        self.named_register(&format!("{stem}.{}", axis.letter()), range)
    }

    fn named_register(&self, name: &str, range: RangeInclusive<u32>) -> Result<Value, String> {
        self.require_gpu()?;
        let (first, last) = range.into_inner();
        if first == last {
            return Ok(self.constant(I32, first));
        }
        let intrinsic = format!("llvm.nvvm.read.ptx.sreg.{name}");
        let value = self.only_if_used(|| self.pure_intrinsic(&intrinsic, &[], I32, &[]));
        self.promise(value, Promise::Range(first.into()..i128::from(last) + 1));
        Ok(self.name(name, value))
    }
}

fn sizes(known: Option<[u32; 3]>, limits: [u32; 3], axis: Axis) -> RangeInclusive<u32> {
    known.unwrap_or([1; 3])[axis as usize]..=known.unwrap_or(limits)[axis as usize]
}
