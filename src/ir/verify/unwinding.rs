//! Landing pads: each opens a block that only exceptions lead to, and exceptions lead only there.

use crate::ir::data::*;

pub(crate) fn verify_landing_pads(data: &ModuleData, body: &Body) -> Blamed {
    let is_pad = |inst: &Inst<'_>| matches!(inst.op, Op::LandingPad(_));
    let mut has_pad = body.blocks.map(|_| false);
    for block in body.blocks.ids() {
        let mut insts = body.insts_of(block).skip_while(|inst| inst.op == Op::Phi);
        has_pad[block] = block != BlockId::ENTRY && insts.next().is_some_and(|it| is_pad(&it));
        if let Some(late) = insts.find(is_pad) {
            return Err(data.blame(late, "it must open a block that an invoke unwinds to".into()));
        }
    }
    for block in body.blocks.ids() {
        let exit = body.terminator(block);
        for (at, to) in body.successors(block).enumerate() {
            let name = body.strings.get(body.blocks[to].name);
            let message = match (matches!(exit.op, Op::Invoke(_)) && at == 1, has_pad[to]) {
                (true, false) => format!("block `{name}` must start with a landingpad"),
                (false, true) => {
                    format!("block `{name}` has a landingpad, so only an exception can lead there")
                }
                _ => continue,
            };
            return Err(data.blame(exit, message));
        }
    }
    Ok(())
}
