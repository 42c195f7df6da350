//! The verifier: the rules that no single builder call can check.
//!
//! 1. Every block ends in a terminator (checked as the draft is sealed).
//! 2. A phi has a value for each block that branches to its own, and for no other.
//! 3. A phi has one value for each such block, however many edges come from it.
//! 4. Within a block, a value is defined before it is used.
//! 5. A value's block dominates its uses. A phi uses a value at the end of the incoming block.
//! 6. Every function and global whose linkage calls for a definition has one.
//! 7. Every builder was dropped, so every function that was begun is whole.
//! 8. A GPU has room for the shared and constant memory (see [`capacity`](super::capacity)).
//! 9. llc can write each global's first value, which on a GPU holds no cycle of addresses.
//! 10. An intrinsic is only called, and a kernel's address and parameters suit the GPU.
//! 11. What another module must provide has the symbol that the caller named.
//!
//! Types, ownership of handles, and the order of phis, instructions and terminators within a block
//! are checked by the call that could break them.

use std::fmt;

use itertools::{EitherOrBoth, Itertools};

use super::body::{Body, Inst};
use super::dominance::FlowGraph;
use super::error::{Error, Origin};
use super::function::Definition;
use super::global::Linkage;
use super::module::Contents;
use super::opcode::Op;
use super::value::Ref;

pub(super) fn verify_body(body: &Body, graph: &FlowGraph, origins: &[Origin]) -> Result<(), Error> {
    let verifier = Verifier { body, graph, origins };
    for (block, data) in (0..).zip(&body.blocks) {
        for index in data.insts.clone() {
            let inst = &body.insts[index as usize];
            if matches!(inst.op, Op::Phi) {
                verifier.check_phi(block, inst)?;
                continue;
            }
            for operand in body.operands_of(inst) {
                // Most operands are defined just above, in the same block.
                if let Ref::Local(used) = *operand
                    && !(data.insts.start..index).contains(&used)
                {
                    verifier.check_reaches(used, inst, block, index)?;
                }
            }
        }
    }
    Ok(())
}

pub(super) fn verify_module(contents: &Contents) -> Result<(), Error> {
    super::capacity::check_capacity(contents)?;
    for function in &contents.functions {
        let problem = match function.definition {
            Definition::Begun => "was begun, but its builder was never dropped",
            Definition::Absent if function.linkage != Linkage::External || function.is_kernel() => {
                "needs a body"
            }
            _ => continue,
        };
        return Err(Error::new(
            function.origin,
            format_args!("function `{}` {problem}", function.symbol),
        ));
    }
    let needs_value = |linkage| linkage != Linkage::External;
    match contents.globals.iter().find(|g| g.initializer.is_none() && needs_value(g.linkage)) {
        Some(global) => {
            Err(Error::new(global.origin, format_args!("global `{}` needs a value", global.symbol)))
        }
        None => super::linking::check_links(contents),
    }
}

struct Verifier<'a> {
    body: &'a Body,
    graph: &'a FlowGraph,
    origins: &'a [Origin],
}

impl Verifier<'_> {
    #[inline(never)]
    fn block_name(&self, block: u32) -> &str {
        self.body.strings.get(self.body.blocks[block as usize].name)
    }

    fn check_phi(&self, block: u32, phi: &Inst) -> Result<(), Error> {
        let origin = self.origins[phi.origin as usize];
        let fail =
            |problem: fmt::Arguments<'_>| Err(Error::new(origin, format_args!("phi: {problem}")));
        let incoming = self.body.operands_of(phi).chunks(2).filter_map(|pair| match *pair {
            [value, Ref::Block(from)] => Some((from, value)),
            _ => None,
        });
        let mut neighbours = incoming.clone().tuple_windows();
        if let Some(((from, _), _)) = neighbours.find(|(a, b)| a.0 == b.0 && a.1 != b.1) {
            return fail(format_args!("two values come from block `{}`", self.block_name(from)));
        }
        let here = self.block_name(block);
        let predecessors = self.graph.predecessors(block);
        if phi.operand_count == 0 && predecessors.is_empty() {
            return fail(format_args!("nothing branches to block `{here}`"));
        }
        for edge in
            incoming.merge_join_by(predecessors.iter().copied(), |pair, from| pair.0.cmp(from))
        {
            match edge {
                EitherOrBoth::Both((from, Ref::Local(used)), _) => {
                    self.check_reaches(used, phi, from, u32::MAX)?;
                }
                EitherOrBoth::Both(..) => {}
                EitherOrBoth::Left((from, _)) => {
                    let from = self.block_name(from);
                    return fail(format_args!("block `{from}` does not branch to `{here}`"));
                }
                EitherOrBoth::Right(from) => {
                    let from = self.block_name(from);
                    return fail(format_args!(
                        "no value for block `{from}`, which branches to `{here}`"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Checks that `used` has a value just before position `index` of `block`.
    fn check_reaches(&self, used: u32, user: &Inst, block: u32, index: u32) -> Result<(), Error> {
        let definition = &self.body.insts[used as usize];
        if matches!(definition.op, Op::Param) {
            return Ok(());
        }
        let home = self.body.blocks.partition_point(|data| data.insts.end <= used) as u32;
        if if home == block { used < index } else { self.graph.dominates(home, block) } {
            return Ok(());
        }
        let problem = match home == block {
            true => "which comes after it".to_owned(),
            false => format!(
                "but block `{}` can be reached without passing `{}`: yield the value or use a variable",
                self.block_name(block),
                self.block_name(home)
            ),
        };
        let (user_op, op) = (user.op.mnemonic(), definition.op.mnemonic());
        let defined = self.origins[definition.origin as usize];
        let (file, line) = (defined.file(), defined.line());
        Err(Error::new(
            self.origins[user.origin as usize],
            format_args!("{user_op}: uses the {op} of {file}:{line}, {problem}"),
        ))
    }
}
