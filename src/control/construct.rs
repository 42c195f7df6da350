//! What every control-flow construct does around its own blocks: it calls the user's closures,
//! and works at any insertion point.

use crate::ir::{Block, Builder, CallSite, I1, Outcome, Value};

/// Calls the user's closures, so that a mistake inside one is blamed on its own line and not on
/// the construct's.
pub(super) struct Callbacks<'b> {
    b: &'b Builder<'b>,
    site: CallSite<'b>,
}

impl Callbacks<'_> {
    pub fn run<R: Outcome>(&self, closure: impl FnOnce() -> R) -> Result<R::Values, R::Error> {
        self.b.completed(self.site.callback(closure))
    }
}

impl Builder<'_> {
    /// Builds a construct at the insertion point. If instructions follow that point, they are split
    /// off into a block that the construct falls through to.
    #[track_caller]
    pub(super) fn construct<T>(&self, build: impl FnOnce(&Callbacks<'_>) -> T) -> T {
        let callbacks = Callbacks { b: self, site: self.call_site() };
        let rest = self.split_off_rest();
        let result = build(&callbacks);
        self.rejoin(rest);
        result
    }

    #[track_caller]
    pub(super) fn split_off_rest(&self) -> Option<Block> {
        self.is_inside_block().then(|| self.split_block("rest"))
    }

    /// Falls through to what [`split_off_rest`](Self::split_off_rest) gave.
    pub(super) fn rejoin(&self, rest: Option<Block>) {
        let Some(rest) = rest else { return };
        if !self.is_terminated() {
            self.br(rest);
        }
        self.position_at_start(rest);
    }

    /// Branches to a new block called `name` if the condition holds, and else to `otherwise`. The
    /// builder moves to the new block.
    pub(super) fn proceed_if(&self, call: &str, condition: Value, name: &str, otherwise: Block) {
        if condition.ty() != I1 {
            self.fail(format_args!("{call}: the condition is {}, but must be i1", condition.ty()));
        }
        let block = self.block(name);
        self.cond_br(condition, block, otherwise);
        self.position_at_end(block);
    }
}
