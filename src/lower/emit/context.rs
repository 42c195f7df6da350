//! What the emitters of all the functions in one IR module share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::lower::graph::{Region, RegionId};
use crate::{Builder, Value};

/// The module's constant tables, and the counter that keeps its function names distinct.
#[derive(Default)]
pub(crate) struct Globals {
    pub(super) constants: RefCell<FxHashMap<Rc<[u8]>, Value>>,
    named: Cell<usize>,
}

impl Globals {
    /// A unique function name, such as `k3_purpose`.
    pub fn unique_name(&self, purpose: &str) -> String {
        let number = self.named.replace(self.named.get() + 1);
        format!("k{number}_{}", purpose.chars().take(64).collect::<String>())
    }
}

/// The program and the module-wide state, which every emitter is given.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub regions: &'a [Rc<Region>],
    pub globals: &'a Globals,
    pub caller: &'a dyn RegionCaller,
}

/// Calls the regions that cannot be inlined. Their functions need loops and buffers, which a later
/// stage emits by using this one.
pub(crate) trait RegionCaller {
    /// Calls the function of a region whose parameters and results are scalars.
    fn call(
        &self,
        b: &Builder<'_>,
        context: Context<'_>,
        id: RegionId,
        arguments: &[Value],
    ) -> Vec<Value>;
}
