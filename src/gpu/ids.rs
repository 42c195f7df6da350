//! Where a thread is in its warp, its block and the grid.

use std::ops::RangeInclusive;

use super::launch::{Axis, MAX_BLOCK, MAX_GRID, WARP};
use crate::ir::Intrinsic::{self, *};
use crate::{Builder, Flags, I32, I64, Promise, Value};

/// # Thread and block ids
///
/// Each carries the range that the launch bounds give it, is a constant if that leaves one value,
/// and stays out of the text if nothing uses it.
impl Builder<'_> {
    /// The thread's place in its block, as an `i32`.
    #[track_caller]
    pub fn thread_id(&self, axis: Axis) -> Value {
        self.build("thread_id", || {
            self.special_register(
                [ThreadIdX, ThreadIdY, ThreadIdZ][axis as usize],
                0..=self.block_sizes(axis).end() - 1,
            )
        })
    }

    /// The block's place in the grid, as an `i32`.
    #[track_caller]
    pub fn block_id(&self, axis: Axis) -> Value {
        self.build("block_id", || {
            self.special_register(
                [BlockIdX, BlockIdY, BlockIdZ][axis as usize],
                0..=self.grid_sizes(axis).end() - 1,
            )
        })
    }

    /// The number of threads of a block along an axis, as an `i32`.
    #[track_caller]
    pub fn block_size(&self, axis: Axis) -> Value {
        self.build("block_size", || {
            self.special_register(
                [BlockSizeX, BlockSizeY, BlockSizeZ][axis as usize],
                self.block_sizes(axis),
            )
        })
    }

    /// The number of blocks of the grid along an axis, as an `i32`.
    #[track_caller]
    pub fn grid_size(&self, axis: Axis) -> Value {
        self.build("grid_size", || {
            self.special_register(
                [GridSizeX, GridSizeY, GridSizeZ][axis as usize],
                self.grid_sizes(axis),
            )
        })
    }

    /// The thread's place in its warp, an `i32` from 0 to 31.
    #[track_caller]
    pub fn lane_id(&self) -> Value {
        self.build("lane_id", || self.special_register(LaneId, 0..=WARP - 1))
    }

    /// The thread's place among all those of its block, as an `i32`. It counts along x first, then
    /// y, then z, and each run of 32 is a warp.
    #[track_caller]
    pub fn linear_thread_id(&self) -> Value {
        self.build("linear_thread_id", || {
            self.require_gpu()?;
            let nested =
                |outer, axis| self.linearize_id(outer, self.block_size(axis), self.thread_id(axis));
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
            Ok(self.linearize_id(wide(block), wide(size), wide(thread)))
        })
    }

    /// The number of threads in the whole block, as an `i32`.
    pub(super) fn block_threads(&self) -> Value {
        let times = |product, axis| self.with(Flags::NO_WRAP).mul(product, self.block_size(axis));
        self.only_if_used(|| Axis::ALL.into_iter().fold(self.i32(1), times))
    }

    /// `outer * size + inner`, which must not overflow.
    pub(super) fn linearize_id(&self, outer: Value, size: Value, inner: Value) -> Value {
        let exact = self.with(Flags::NO_WRAP);
        self.only_if_used(|| exact.add(exact.mul(outer, size), inner))
    }

    fn block_sizes(&self, axis: Axis) -> RangeInclusive<u32> {
        sizes(self.known_block(), MAX_BLOCK.map(|limit| limit.min(self.max_threads())), axis)
    }

    fn grid_sizes(&self, axis: Axis) -> RangeInclusive<u32> {
        sizes(self.known_grid(), MAX_GRID, axis)
    }

    /// Reads one of PTX's special registers, which is known to lie in a range.
    fn special_register(
        &self,
        register: Intrinsic,
        range: RangeInclusive<u32>,
    ) -> Result<Value, String> {
        self.require_gpu()?;
        let (first, last) = range.into_inner();
        if first == last {
            return Ok(self.constant(I32, first));
        }
        let value = self.only_if_used(|| self.intrinsic(register, &[]));
        self.promise(value, Promise::Range(first.into()..i128::from(last) + 1));
        Ok(self.name(register.name().trim_start_matches("nvvm.read.ptx.sreg."), value))
    }
}

fn sizes(known: Option<[u32; 3]>, limits: [u32; 3], axis: Axis) -> RangeInclusive<u32> {
    known.unwrap_or([1; 3])[axis as usize]..=known.unwrap_or(limits)[axis as usize]
}
