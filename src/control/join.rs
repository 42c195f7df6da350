//! Join points: blocks where several paths meet, with phis for the values that they carry.

use super::group::TypeList;
use crate::ir::{Block, Builder, VOID, Value};

/// A join point. It gets a block only if something branches to it, and a phi only for a value that
/// differs between its predecessors.
#[derive(Debug)]
pub(super) struct Join {
    /// The builder method that errors name.
    call: &'static str,
    block_name: &'static str,
    block: Option<Block>,
    /// Each predecessor, with the values that it brings.
    edges: Vec<(Block, Vec<Value>)>,
}

impl Join {
    pub fn new(call: &'static str, block_name: &'static str) -> Self {
        Join { call, block_name, block: None, edges: Vec::new() }
    }

    /// Records an edge from the current block, and gives the block that the caller must branch to.
    pub fn add_edge(&mut self, b: &Builder<'_>, values: &[Value]) -> Block {
        if let Some((_, first)) = self.edges.first() {
            check_same_types(b, self.call, first, values);
        }
        self.edges.push((b.current_block(), values.to_vec()));
        *self.block.get_or_insert_with(|| b.block(self.block_name))
    }

    /// Ends the current block with a jump to this point.
    pub fn jump(&mut self, b: &Builder<'_>, values: &[Value]) {
        b.br(self.add_edge(b, values));
    }

    /// Jumps here from the current block unless it is terminated, moves the builder here, and gives
    /// the merged values. If there was no edge before, it emits nothing and gives `values` back.
    pub fn finish(mut self, b: &Builder<'_>, values: Vec<Value>) -> Vec<Value> {
        let Some(block) = self.block else { return values };
        if !b.is_terminated() {
            self.jump(b, &values);
        }
        b.position_at_end(block);
        (0..self.edges[0].1.len()).map(|position| self.merge(b, position)).collect()
    }

    fn merge(&self, b: &Builder<'_>, position: usize) -> Value {
        let first = self.edges[0].1[position];
        let incoming =
            self.edges.iter().filter_map(|(from, all)| Some((*from, *all.get(position)?)));
        if first.ty() == VOID || incoming.clone().all(|(_, value)| value == first) {
            return first;
        }
        let phi = b.only_if_used(|| b.phi(first.ty()));
        for (from, value) in incoming {
            b.add_incoming(phi, value, from);
        }
        phi
    }
}

/// Checks that two paths carry values of the same types.
#[track_caller]
pub(super) fn check_same_types(b: &Builder<'_>, call: &str, one: &[Value], other: &[Value]) {
    let (one, other) = (TypeList::of(one), TypeList::of(other));
    if one != other {
        b.fail(format_args!("{call}: one path gives ({one}), but another gives ({other})"));
    }
}
