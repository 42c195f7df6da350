//! Register code: the form in which the simulator runs a module.
//!
//! A program is one array of steps. A step has an action, input registers and output registers. A
//! register holds up to 64 bits for each lane, so vectors, aggregates and wider integers take
//! several registers.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::finding::Kind;
use super::lane_ops::{LaneOp, OpParams};
use super::memory::{AccessKind, Space};
use super::register::Register;
use crate::ir::{AtomicOp, Caller, LaunchBounds, Mma, Op, Ordering, Scope, Target, Type};

/// A register of the function's frame, or with [`CONSTANT`] set, one of the program's constants.
pub(super) type Reg = u32;
pub(super) const CONSTANT: Reg = 1 << 31;
pub(super) const ZERO: Reg = CONSTANT;

/// A position in [`Program::steps`].
pub(super) type Pc = u32;

/// An operation on one lane's three scalars of up to 128 bits. A result of `None` is poison.
pub(super) type SlowOp = Box<dyn Fn([u128; 3]) -> Option<u128> + Send>;

/// A decoded module.
pub(super) struct Program {
    pub target: Target,
    pub steps: Vec<Step>,
    /// For each step, the instruction that it came from.
    pub sources: Vec<Source>,
    /// The inputs and outputs of every step, end to end.
    pub operands: Vec<Reg>,
    pub constants: Vec<Register>,
    /// The distinct origins of memory accesses. Shadow memory stores a position in this list.
    pub sites: Vec<Caller>,
    /// The steps of each basic block, and the lines that built it.
    pub blocks: Vec<(Range<Pc>, Vec<Caller>)>,
    /// In the order of the module's functions.
    pub routines: Vec<Routine>,
    /// Routines by name and by symbol.
    pub names: FxHashMap<String, usize>,
    /// Whether shadow memory must record accesses: on a GPU, or if there is an invariant load.
    pub records_accesses: bool,
}

impl Program {
    /// Where the instruction behind a step was built.
    pub fn origin(&self, pc: Pc) -> Caller {
        self.sources[pc as usize].origin
    }

    /// A step's inputs and outputs.
    pub fn operands_of(&self, step: &Step) -> (&[Reg], &[Reg]) {
        let (first, inputs) = (step.first as usize, step.inputs as usize);
        self.operands[first..first + inputs + step.outputs as usize].split_at(inputs)
    }
}

/// A decoded function.
pub(super) struct Routine {
    pub symbol: String,
    pub origin: Caller,
    /// The value of a pointer to it.
    pub address: u64,
    /// Its `Enter` step, unless it is only declared.
    pub entry: Option<Pc>,
    /// The number of registers in its frame.
    pub registers: usize,
    pub params: Vec<Parameter>,
    /// The scalars that make up its result.
    pub results: Vec<Type>,
    pub is_kernel: bool,
    pub bounds: LaunchBounds,
}

/// A parameter's type, and its attributes that a launch checks.
pub(super) struct Parameter {
    pub ty: Type,
    pub align: u64,
    pub dereferenceable: u64,
}

/// The IR instruction behind a step, for findings.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub origin: Caller,
    pub op: Op,
}

/// One instruction of register code. No output shares a register with an input.
pub(super) struct Step {
    pub action: Action,
    /// Where its inputs, and then its outputs, start in [`Program::operands`].
    pub first: u32,
    pub inputs: u32,
    pub outputs: u32,
    /// The number of IR instructions in the basic block if this step ends one, and otherwise 0.
    pub instructions: u32,
}

/// What a step does. Each variant lists its inputs in order.
pub(super) enum Action {
    /// Starts a routine. Its outputs are the parameters.
    Enter,
    /// Arithmetic on up to 64 bits, for the whole warp at once. Inputs: x, y, z.
    Fast(LaneOp, OpParams),
    /// Any other arithmetic, lane by lane. Inputs: the low and high halves of x, y and z.
    Slow(SlowOp),
    /// Inputs: condition, value if true, value if false.
    Select,
    /// Copies each input to an output, without its poison.
    Freeze,
    /// Copies each input to an output.
    Copy,
    /// Fails if a division is undefined. Inputs: the low and high halves of the dividend and of the
    /// divisor.
    CheckDivision { width: u32, signed: bool },
    /// Fails unless a coordinate of an array is below its dimension's size. Inputs: those two.
    CheckIndex { dim: u32, width: u32 },
    /// `llvm.assume`. Input: condition.
    Assume,
    /// One term of a `getelementptr`: `base + index * stride + bytes`. Inputs: base, index, bytes.
    /// `params` has the index's width, and the stride as its immediate.
    Offset { params: OpParams, inbounds: bool },
    /// Allocates a stack slot. Input: the number of elements.
    Alloca { size: u64, align: u64 },
    /// Input: pointer. The outputs are the pieces of the value.
    Load(Access),
    /// Inputs: pointer, then the pieces of the value.
    Store(Access),
    /// Inputs: pointer, value.
    AtomicRmw(Access, AtomicOp, Type),
    /// The same for CUDA's `atomicInc` and `atomicDec`, which count from 0 to their operand and wrap.
    AtomicWrap { access: Access, counts_up: bool },
    /// Inputs: pointer, expected value, new value.
    CompareExchange(Access),
    /// Inputs: destination, source or fill byte, length.
    Bulk(Bulk, Access),
    /// Reads a special register along an axis.
    ReadSpecial(SpecialRegister, usize),
    /// A memory fence. It is `implied` if it stands for the ordering of an atomic access.
    Fence { ordering: Ordering, scope: Scope, implied: bool },
    /// Starts a `cp.async`, and has its read. Inputs: destination, source, the bytes to read.
    CopyAsync(Access),
    /// Makes a group of the copies that each lane has started since the last one.
    CommitCopies,
    /// Completes each lane's oldest groups of copies. Input: how many may remain.
    WaitForCopies,
    /// Inputs: format, then the arguments, or if `packed` a pointer to them, as `vprintf` takes.
    Printf { access: Access, packed: bool },
    /// `__assertfail`. Input: a pointer to the message.
    AssertionFailed(Access),
    /// Stops the launch with this finding.
    Fail(Kind, Box<str>),
    /// Waits for every thread of the block. Input, if any: a condition to reduce.
    Barrier(BarrierReduction),
    /// Inputs, as far as the operation takes them: member mask, value, lane, clamp.
    WarpOp(WarpOp),
    /// `mma.sync`, which waits for the whole warp. Inputs: the registers of A, B and C.
    Multiply(Mma),
    /// `ldmatrix`, which waits for the whole warp. Input: the address of a row.
    LoadMatrices { access: Access, transposed: bool },
    /// An unconditional branch.
    Jump(Pc),
    /// Goes to the first target if its input is true, and otherwise to the second.
    Branch([Pc; 2]),
    /// Has the sorted cases, and a target for each and then the default. Inputs: the low and high
    /// halves of the value.
    Switch(Box<[u128]>, Box<[Pc]>),
    /// Inputs: callee, then the arguments.
    Call,
    /// Inputs: the results.
    Return,
}

impl Action {
    /// The steps that it can branch to.
    pub fn targets(&mut self) -> &mut [Pc] {
        match self {
            Action::Jump(target) => std::slice::from_mut(target),
            Action::Branch(targets) => targets,
            Action::Switch(_, targets) => targets,
            _ => &mut [],
        }
    }
}

/// The static description of a step's memory access.
#[derive(Clone, Copy)]
pub(super) struct Access {
    /// From the pointer to the first byte.
    pub offset: u32,
    pub size: u32,
    pub align: u32,
    /// A position in [`Program::sites`].
    pub site: u32,
    /// The number of bytes that each of the value's registers holds.
    pub piece: u8,
    pub kind: AccessKind,
    pub volatile: bool,
    pub ordering: Option<Ordering>,
    pub scope: Scope,
    /// Whether its author means it to race.
    pub racy: bool,
    /// Whether this may be the 32-bit word through which an 8- or 16-bit atomic is emulated. The
    /// word's other bytes are then not checked for bounds or races.
    pub sub_word: bool,
    /// The memory space that the pointer's type requires, if any.
    pub space: Option<Space>,
}

/// `memcpy`, `memmove` or `memset`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bulk {
    Copy,
    Move,
    Set,
}

/// PTX's `%tid`, `%ntid`, `%ctaid`, `%nctaid`, `%laneid` and the warp size.
#[derive(Clone, Copy)]
pub(super) enum SpecialRegister {
    Thread,
    BlockSize,
    Block,
    GridSize,
    Lane,
    WarpSize,
}

/// How a barrier combines its threads' conditions, as in PTX's `bar.red`.
#[derive(Clone, Copy)]
pub(super) enum BarrierReduction {
    Count,
    All,
    Any,
}

/// An operation that waits for a mask of a warp's lanes: a sync, three votes, four shuffles,
/// `match.any` and `redux`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WarpOp {
    Sync,
    Ballot,
    Any,
    All,
    Index,
    Up,
    Down,
    Butterfly,
    Match,
    Reduce(AtomicOp),
}
