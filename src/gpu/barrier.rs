//! Barriers for a whole block.

use crate::ir::Intrinsic;
use crate::{Builder, I1, I32, Value};

/// # Barriers
///
/// Every thread of the block must reach the same barrier. [`fence`](Self::fence) orders memory
/// without waiting.
impl Builder<'_> {
    /// Waits for every thread of the block, whose earlier writes this thread then sees.
    #[track_caller]
    pub fn barrier(&self) {
        self.build("barrier", || {
            self.require_gpu()?;
            Ok(self.intrinsic(Intrinsic::Barrier, &[]))
        });
    }

    /// A barrier that gives the number of threads whose condition is true, as an `i32`.
    #[track_caller]
    pub fn barrier_count(&self, condition: Value) -> Value {
        self.build("barrier_count", || self.reducing_barrier(Intrinsic::BarrierCount, condition))
    }

    /// A barrier that tells whether the condition is true in every thread.
    #[track_caller]
    pub fn barrier_all(&self, condition: Value) -> Value {
        self.build("barrier_all", || {
            Ok(self.ne(self.reducing_barrier(Intrinsic::BarrierAll, condition)?, 0))
        })
    }

    /// A barrier that tells whether the condition is true in any thread.
    #[track_caller]
    pub fn barrier_any(&self, condition: Value) -> Value {
        self.build("barrier_any", || {
            Ok(self.ne(self.reducing_barrier(Intrinsic::BarrierAny, condition)?, 0))
        })
    }

    fn reducing_barrier(&self, intrinsic: Intrinsic, condition: Value) -> Result<Value, String> {
        self.require_gpu()?;
        let condition = self.zext(self.operand(condition.into(), I1)?, I32);
        Ok(self.intrinsic(intrinsic, &[condition]))
    }
}
