//! SSA form: a definition dominates its uses, and a phi has one value for each predecessor.

use std::cell::OnceCell;

use itertools::EitherOrBoth::{Both, Left, Right};
use itertools::Itertools;

use crate::ir::analysis::{Dominators, FlowGraph};
use crate::ir::data::*;

pub(crate) fn verify_ssa(data: &ModuleData, body: &Body, graph: &FlowGraph) -> Blamed {
    let verifier = Verifier { data, body, graph, dominators: OnceCell::new() };
    for (block, BlockData { insts, .. }) in body.blocks.entries() {
        for inst in body.insts_of(block) {
            let blame = |why| data.blame(inst, why);
            if matches!(inst.op, Op::Phi) {
                verifier.check_phi(block, inst.operands).map_err(blame)?;
                continue;
            }
            for &operand in inst.operands {
                // Most operands are defined just above, in the same block.
                if matches!(operand, Ref::Local(it) if it >= inst.id || it.index() < insts.start) {
                    verifier.check_available(operand, block, Some(inst.id)).map_err(blame)?;
                }
            }
        }
    }
    Ok(())
}

struct Verifier<'a> {
    data: &'a ModuleData,
    body: &'a Body,
    graph: &'a FlowGraph,
    /// Many functions never need these.
    dominators: OnceCell<Dominators>,
}

impl Verifier<'_> {
    fn name(&self, block: BlockId) -> &str {
        self.body.strings.get(self.body.blocks[block].name)
    }

    /// The operands are sorted by block, as the predecessors are.
    fn check_phi(&self, block: BlockId, operands: &[Ref]) -> Checked {
        let (here, predecessors) = (self.name(block), &self.graph.predecessors[block]);
        let incoming = operands.iter().tuples().filter_map(|(&x, from)| Some((from.block()?, x)));
        for ((from, x), (other, y)) in incoming.clone().tuple_windows() {
            ensure!(from != other || x == y, "two values come from block `{}`", self.name(from));
        }
        ensure!(operands.len() + predecessors.len() > 0, "nothing branches to block `{here}`");
        for edge in incoming.merge_join_by(predecessors, |pair, from| pair.0.cmp(from)) {
            match edge.map_any(|it| (it, self.name(it.0)), |&from| self.name(from)) {
                Both(((from, value), _), _) => self.check_available(value, from, None)?,
                Left((_, from)) => bail!("block `{from}` does not branch to `{here}`"),
                Right(from) => bail!("no value for block `{from}`, which branches to `{here}`"),
            }
        }
        Ok(())
    }

    /// Checks that an operand has its value before an instruction of a block, or else at its end.
    fn check_available(&self, operand: Ref, block: BlockId, before: Option<InstId>) -> Checked {
        let Ref::Local(used) = operand else { return Ok(()) };
        // A parameter counts as part of the entry block.
        let home = Id::new(self.body.blocks.partition_point(|it| it.insts.end <= used.index()));
        let dominators = || self.dominators.get_or_init(|| Dominators::new(self.graph));
        let available = match home == block {
            true => before.is_none_or(|user| used < user),
            false => home == BlockId::ENTRY || dominators().dominates(home, block),
        };
        if available {
            return Ok(());
        }
        let Inst { op, origin, .. } = self.body.insts.get(used);
        let caller = self.data.origins[origin].caller;
        let uses = format!("uses the {} of {}:{}", op.mnemonic(), caller.file(), caller.line());
        ensure!(home != block, "{uses}, which comes after it");
        let (block, home) = (self.name(block), self.name(home));
        let way_out = "yield the value or use a variable";
        bail!("{uses}, but block `{block}` can be reached without passing `{home}`: {way_out}")
    }
}
