//! Every rule for a function's body: the order within blocks, the types, and SSA form.

use itertools::Itertools;

use super::ssa::verify_ssa;
use crate::ir::analysis::FlowGraph;
use crate::ir::data::*;
use crate::ir::rules::{Typed, check_instruction};

pub(crate) fn verify_function(data: &ModuleData, id: FunctionId) -> Blamed {
    verify_body(data, &data.functions[id]).map_err(|error| data.within(id, error))
}

fn verify_body(data: &ModuleData, function: &FunctionData) -> Blamed {
    let Some(body) = function.body() else { return Ok(()) };
    let (mut operands, typed) = (Vec::new(), |&at: &Ref| Typed { ty: data.type_of(body, at), at });
    for block in body.blocks.ids() {
        let followed = body.insts_of(block).map(Some).chain([None]).tuple_windows();
        for (inst, next) in followed.filter_map(|(inst, next)| Some((inst?, next))) {
            operands.clear();
            operands.extend(inst.operands.iter().map(typed));
            let types = check_instruction(data, function.ty, inst.op, inst.ty, &operands);
            let order = check_order(inst.op, next.map(|next| next.op));
            order.and(types).map_err(|why| data.blame(inst, why))?;
        }
    }
    verify_ssa(data, body, &FlowGraph::of(body))
}

fn check_order(op: Op, next: Option<Op>) -> Checked {
    ensure!(op.is_terminator() == next.is_none(), "a block ends with its only terminator");
    require!(op == Op::Phi || next != Some(Op::Phi), "only a phi can come before a phi")
}
