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
            // LLVM does not hold debug records to this, and `opt` leaves some before their values.
            if matches!(inst.op, Op::DebugValue(id) if data.debug.uses[id].expression.is_some()) {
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

    fn dominates(&self, block: BlockId, other: BlockId) -> bool {
        self.dominators.get_or_init(|| Dominators::new(self.graph)).dominates(block, other)
    }

    /// Whether a value is the result of the `invoke` that ends `from` and returns to `to`.
    fn is_returned_along(&self, value: Ref, from: BlockId, to: BlockId) -> bool {
        let exit = self.body.terminator(from);
        value == Ref::Local(exit.id) && self.graph.successors[from][0] == to
    }

    /// Whether every path to a block passes the edge along which the `invoke` of `home` returns.
    fn follows_return(&self, home: BlockId, block: BlockId) -> bool {
        let normal = self.graph.successors[home][0];
        let mut others = self.graph.predecessors[normal].iter().filter(|&&from| from != home);
        normal != home
            && self.dominates(normal, block)
            && others.all(|&it| self.dominates(normal, it))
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
                Both(((from, value), _), _) if self.is_returned_along(value, from, block) => {}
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
        let home = self.body.block_of(used);
        let available = match home == block {
            _ if matches!(self.body.insts.op(used), Op::Invoke(_)) => {
                self.follows_return(home, block)
            }
            true => before.is_none_or(|user| used < user),
            false => home == BlockId::ENTRY || self.dominates(home, block),
        };
        if available {
            return Ok(());
        }
        let Inst { op, origin, .. } = self.body.insts.get(used);
        let caller = self.data.origins[origin].caller;
        let uses = format!("uses the {} of {caller}", op.mnemonic());
        let may_unwind = matches!(op, Op::Invoke(_)) && self.dominates(home, block);
        ensure!(!may_unwind, "{uses}, which has a result only where it has returned");
        ensure!(home != block, "{uses}, which comes after it");
        let (block, home) = (self.name(block), self.name(home));
        let way_out = "yield the value or use a variable";
        bail!("{uses}, but block `{block}` can be reached without passing `{home}`: {way_out}")
    }
}
