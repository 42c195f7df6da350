//! Runs register code: blocks one after another, and in a block a warp at a time.
//!
//! `schedule` chooses which lanes run next, and `step` runs them until they branch apart or must
//! wait. The other modules take the steps that reach beyond a frame's registers.

mod access;
mod check;
mod exchange;
mod frame;
mod limit;
mod meeting;
mod print;
mod schedule;
mod step;

use super::code::{Action, CONSTANT, Pc, Program, Reg};
use super::counters::Counters;
use super::finding::{Finding, Kind, line};
use super::memory::{Memory, Order};
use super::register::{Mask, POISON, Register, UNDEF, WARP, first};
use crate::gpu::Launch;
use crate::ir::flags::Flags;
use crate::ir::opcode::{BinaryOp, Op};
use limit::Budget;
pub(super) use limit::Limits;
pub(super) use schedule::Scheduler;

/// What outlives a launch.
pub(super) struct Device {
    pub memory: Memory,
    pub order: Order,
    pub output: Vec<u8>,
}

/// One launch.
pub(super) struct Machine<'s> {
    program: &'s Program,
    device: &'s mut Device,
    launch: Launch,
    budget: Budget,
    pub counters: Counters,
    block: [u32; 3],
    warp: usize,
    /// The count of warp instructions at which the lanes give way.
    turn_ends: u64,
    /// Atomic operations in this turn since one changed memory.
    idle_polls: u32,
    /// A read of unwritten memory that other threads share, and its allocation. A missing barrier
    /// looks like that at first, so the block runs on, to see whether a write races with it.
    suspect: Option<(Finding, u64)>,
    /// Room for the bytes of one access.
    bytes: Vec<u8>,
}

/// The step that some lanes are at, with their registers.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// The frame's registers, and the constants.
    banks: [&'a [Register]; 2],
    inputs: &'a [Reg],
    outputs: &'a [Reg],
    pc: Pc,
    mask: Mask,
}

impl<'a> Context<'a> {
    #[inline(always)]
    fn new(program: &'a Program, registers: &'a [Register], pc: Pc, mask: Mask) -> Self {
        let (inputs, outputs) = program.operands_of(&program.steps[pc as usize]);
        Context { banks: [registers, &program.constants], inputs, outputs, pc, mask }
    }

    #[inline(always)]
    fn input(&self, index: usize) -> &'a Register {
        let reg = self.inputs[index];
        &self.banks[(reg / CONSTANT) as usize][(reg % CONSTANT) as usize]
    }

    #[inline(always)]
    fn output(&self, index: usize) -> &'a Register {
        &self.banks[0][self.outputs[index] as usize]
    }

    #[inline(always)]
    fn each_output(&self) -> impl Iterator<Item = &'a Register> {
        self.outputs.iter().map(|&reg| &self.banks[0][reg as usize])
    }
}

impl<'s> Machine<'s> {
    pub fn new(
        program: &'s Program,
        device: &'s mut Device,
        launch: Launch,
        limits: Limits,
    ) -> Self {
        if device.order.now > u32::MAX / 2 {
            device.memory.clear_history();
            device.order = Order::new();
        }
        device.order.begin_launch();
        let dynamic = device.memory.dynamic_shared;
        device.memory.at_mut(dynamic).resize(launch.shared_bytes().into());
        Machine {
            program,
            device,
            launch,
            budget: Budget::new(limits),
            counters: Counters::default(),
            block: [0; 3],
            warp: 0,
            turn_ends: 0,
            idle_polls: 0,
            suspect: None,
            bytes: Vec::new(),
        }
    }

    #[inline(always)]
    fn thread(&self, lane: usize) -> usize {
        self.warp * WARP + lane
    }

    fn thread_id(&self, thread: usize) -> [u32; 3] {
        let ([x, y, _], thread) = (self.launch.block(), thread as u32);
        [thread % x, thread / x % y, thread / x / y]
    }

    #[cold]
    fn finding(&self, kind: Kind, pc: Pc, lane: usize, message: impl std::fmt::Display) -> Finding {
        let finding = Finding::new(kind, message).at(self.program.sources[pc as usize].origin);
        finding.by(self.thread_id(self.thread(lane)), self.block)
    }

    /// An input that must not be poison in any lane, with what it is for.
    #[inline(always)]
    fn defined<'a>(
        &self,
        at: &Context<'a>,
        input: usize,
        role: &str,
    ) -> Result<&'a Register, Finding> {
        let register = at.input(input);
        match register.poison() & at.mask {
            0 => Ok(register),
            poisoned => Err(self.poison_used(at.pc, register, first(poisoned), role)),
        }
    }

    #[cold]
    fn poison_used(&self, pc: Pc, register: &Register, lane: usize, role: &str) -> Finding {
        let cause = match register.cause(lane).unwrap_or(POISON) {
            UNDEF => {
                return self.finding(Kind::UndefinedValue, pc, lane, format!("{role} is undef"));
            }
            POISON => {
                return self.finding(Kind::UndefinedValue, pc, lane, format!("{role} is poison"));
            }
            cause => cause as usize,
        };
        let source = self.program.sources[cause];
        let (kind, what) = match self.program.steps[cause].action {
            Action::Exchange(_) => {
                (Kind::UndefinedValue, "a shuffle read a lane that took no part".into())
            }
            _ => (
                Kind::BrokenPromise,
                format!("`{}` {}", source.op.mnemonic(), offence(source.op, source.flags)),
            ),
        };
        let message = format!("{role} is poison: at {}, {what}", line(source.origin));
        self.finding(kind, pc, lane, message).related_to(Some(source.origin))
    }
}

/// How an instruction makes poison.
fn offence(op: Op, flags: Flags) -> String {
    let shifts = matches!(op, Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr));
    match op {
        _ if shifts && flags == Flags::NONE => "shifted by the width or more".into(),
        _ if shifts => format!("broke its promise of `{flags:?}`, or shifted by the width or more"),
        Op::Gep { .. } => "broke its promise of `inbounds`".into(),
        Op::Cast(_) => "got a float that is out of range".into(),
        Op::ExtractElement | Op::InsertElement => "got a lane that is out of range".into(),
        _ if flags != Flags::NONE => format!("broke its promise of `{flags:?}`"),
        _ => "gave a value outside the range that was promised".into(),
    }
}
