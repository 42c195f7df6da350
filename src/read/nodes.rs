//! How far each numbered metadata node has been read.

use super::cursor::Span;
use crate::Metadata;

#[derive(Clone, Copy)]
pub(super) enum Node {
    Unread,
    /// A tuple whose members are being read.
    Open,
    Ready(Metadata),
    /// It only serves an optimisation, and is left out.
    Dropped,
}

/// What the index knows of a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct NodeText {
    pub number: u32,
    /// What follows the `=`, and any `distinct`.
    pub body: Span,
    pub is_distinct: bool,
}

/// Kept in the order of their numbers, and not in a hash table: nodes mostly refer to their neighbours,
/// and there can be millions.
#[derive(Default)]
pub(super) struct Nodes(Vec<(NodeText, Node)>);

impl Nodes {
    /// Fails with the second definition of a number.
    pub fn new(texts: &[NodeText]) -> Result<Nodes, NodeText> {
        let mut all = Vec::from_iter(texts.iter().map(|&it| (it, Node::Unread)));
        all.sort_by_key(|it| it.0.number);
        match all.windows(2).find(|pair| pair[0].0.number == pair[1].0.number) {
            Some(pair) => Err(pair[1].0),
            None => Ok(Nodes(all)),
        }
    }

    pub fn get(&self, number: u32) -> Option<(NodeText, Node)> {
        self.position(number).map(|at| self.0[at])
    }

    pub fn set(&mut self, number: u32, node: Node) {
        if let Some(at) = self.position(number) {
            self.0[at].1 = node;
        }
    }

    fn position(&self, number: u32) -> Option<usize> {
        match self.0.get(number as usize) {
            Some(it) if it.0.number == number => Some(number as usize),
            _ => self.0.binary_search_by_key(&number, |it| it.0.number).ok(),
        }
    }
}
