//! Tells which kernels have the same code, as those of a model's layers do, so that each is defined once.

use indexmap::IndexSet;

use crate::lower::fusion::Form;
use crate::lower::graph::{Array, Kind, Node};
use crate::lower::plan::BufferId;
use crate::lower::schedule::Work;

/// All that a kernel's code depends on, with its nodes and buffers numbered as a walk from its roots
/// meets them.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Signature {
    form: Form,
    root_count: usize,
    nodes: Vec<Node>,
    /// Each array in memory, with its buffer's number and whether the kernel stores it.
    stored: Vec<(Array, usize, bool)>,
    riders: Vec<Signature>,
}

impl Signature {
    /// `buffers` gains the kernel's buffers, in the order of their numbers.
    pub fn of(work: &Work, buffers: &mut IndexSet<BufferId>) -> Signature {
        let Work { region, kernel, .. } = work;
        let mut met: IndexSet<usize> = kernel.roots.iter().map(|root| root.node).collect();
        let (mut nodes, mut stored) = (Vec::new(), Vec::new());
        while let Some(&index) = met.get_index(nodes.len()) {
            for array in region.outputs(index) {
                let Some(&buffer) = work.buffers.get(&array) else { continue };
                let own = Array { node: nodes.len(), ..array };
                stored.push((own, buffers.insert_full(buffer).0, kernel.outputs.contains(&array)));
            }
            let Node { kind, operands, outputs } = &*region.nodes[index];
            let (kind, operands) = match kind {
                _ if kernel.inputs.iter().any(|input| input.node == index) => {
                    (Kind::Parameter(0), &[][..])
                }
                Kind::Copy(_) => (Kind::Copy(0), &operands[..]),
                _ => (kind.clone(), &operands[..]),
            };
            let operands =
                operands.iter().map(|it| Array { node: met.insert_full(it.node).0, ..*it });
            nodes.push(Node { kind, operands: operands.collect(), outputs: outputs.clone() });
        }
        let riders = work.riders.iter().map(|rider| Signature::of(rider, buffers)).collect();
        Signature { form: kernel.form, root_count: kernel.roots.len(), nodes, stored, riders }
    }
}
