//! Where paths of control meet, and the frame that every construct is built in.

use crate::ir::{Block, Builder, CallSite, I1, Outcome, TypesOf, Value};

/// A point that paths lead to, each with values. It gets a block only if something jumps there,
/// and a phi only for a value that differs between the paths.
pub(super) struct Join {
    /// The method to blame.
    call: &'static str,
    name: &'static str,
    block: Option<Block>,
    edges: Vec<(Block, Vec<Value>)>,
}

impl Join {
    pub fn new(call: &'static str, name: &'static str) -> Self {
        Join { call, name, block: None, edges: Vec::new() }
    }

    /// The block to name in the terminator that the current block is about to get.
    pub fn edge(&mut self, b: &Builder<'_>, values: &[Value]) -> Block {
        if let Some((_, first)) = self.edges.first() {
            check_alike(b, self.call, first, values);
        }
        self.edges.push((b.current_block(), values.to_vec()));
        *self.block.get_or_insert_with(|| b.block(self.name))
    }

    /// Ends the current block with a jump to this point.
    pub fn jump(&mut self, b: &Builder<'_>, values: &[Value]) {
        b.br(self.edge(b, values));
    }

    /// Leads the current path here too, unless it has ended in a terminator of its own. Then moves
    /// here, and gives the values that arrive. If no path does, the builder stays where it is.
    pub fn meet(mut self, b: &Builder<'_>, values: Vec<Value>) -> Vec<Value> {
        let Some(block) = self.block else { return values };
        if !b.is_terminated() {
            self.jump(b, &values);
        }
        b.position_at_end(block);
        (0..self.edges[0].1.len()).map(|at| self.merge(b, at)).collect::<Vec<_>>()
    }

    fn merge(&self, b: &Builder<'_>, at: usize) -> Value {
        let first = self.edges[0].1[at];
        let arriving = self.edges.iter().filter_map(|(from, all)| Some((*from, *all.get(at)?)));
        if arriving.clone().all(|(_, value)| value == first) {
            return first;
        }
        let phi = b.only_if_used(|| b.phi(first.ty()));
        for (from, value) in arriving {
            b.add_incoming(phi, value, from);
        }
        phi
    }
}

/// Checks that two paths carry values of the same types.
pub(super) fn check_alike(b: &Builder<'_>, call: &str, one: &[Value], other: &[Value]) {
    let (one, other) = (TypesOf(one), TypesOf(other));
    if one != other {
        b.fail(format_args!("{call}: one path gives ({one}), but another gives ({other})"));
    }
}

/// Runs the closures that a construct was given.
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
    /// Builds control flow at the insertion point. Instructions that follow that point are set
    /// aside meanwhile, and go on where the construct ends.
    #[track_caller]
    pub(super) fn construct<T>(&self, build: impl FnOnce(&Callbacks<'_>) -> T) -> T {
        let callbacks = Callbacks { b: self, site: self.call_site() };
        let rest = self.set_aside();
        let result = build(&callbacks);
        self.take_up(rest);
        result
    }

    fn set_aside(&self) -> Option<Block> {
        self.is_inside_block().then(|| self.split_block("rest"))
    }

    fn take_up(&self, rest: Option<Block>) {
        let Some(rest) = rest else { return };
        if !self.is_terminated() {
            self.br(rest);
        }
        self.position_at_start(rest);
    }

    /// Goes on in a new block if the condition holds, and else jumps to `otherwise`.
    pub(super) fn proceed_if(&self, call: &str, condition: Value, name: &str, otherwise: Block) {
        if condition.ty() != I1 {
            self.fail(format_args!("{call}: the condition is {}, but must be i1", condition.ty()));
        }
        let block = self.block(name);
        self.cond_br(condition, block, otherwise);
        self.position_at_end(block);
    }
}
