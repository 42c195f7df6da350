//! What a quirk is: whom it affects, how it is found, and what is done about it.

use std::cell::OnceCell;
use std::fmt;

use rustc_hash::FxHashSet;

use crate::ir::build::{Builder, Module, Original, Value};
use crate::ir::data::*;
use crate::ir::rules::Intrinsic;
use crate::ir::target::{Family, Target};

pub(super) struct Quirk {
    /// What the user wrote.
    pub name: &'static str,
    pub affects: Affects,
    /// What would happen without the remedy.
    pub symptom: &'static str,
    pub finds: Finds,
    pub remedy: Remedy,
}

/// A test of an instruction, which may look at what defines its operands too.
type Test = fn(&Site<'_>) -> bool;

pub(super) enum Finds {
    Binary(&'static [BinaryOp], Test),
    Cast(&'static [CastOp], Test),
    CallOf(&'static [Intrinsic], Test),
    /// Any instruction of a group.
    Among(Group, Test),
    /// Any instruction, in a module that has vectors.
    OnVectors(Test),
    /// A type that the module uses, also as part of another.
    UsedType(fn(Type) -> bool),
    /// A part of the type of a function that is no intrinsic, or of an indirect call.
    InSignature(fn(&TypeLayouts, Type) -> Option<Type>),
    /// A declared intrinsic that [`has_stem`].
    Declared(&'static str),
    Variable(fn(&ModuleData, &GlobalData) -> bool),
    /// A constant anywhere in a global's initialiser, other than an immediate.
    InInitializer(fn(&ModuleData, &GlobalData, Ref) -> bool),
    /// The remedy looks for itself.
    Anywhere,
}

pub(super) enum Remedy {
    /// Builds what takes the place of an instruction, in which the quirk must not be found again. It
    /// adds no block.
    Rewrite(fn(&Builder<'_>, &Original) -> Value),
    /// Three common rewrites, each of which is left out where it has been made.
    HideResult,
    HideFirstOperand,
    FreezeResult,
    /// A message that names the way out. `{ty}` stands for the type of what was found, which for an
    /// instruction is that of its last operand.
    Refuse(&'static str),
    /// Changes signatures, and the bodies with them, before those are legalized.
    Retype(fn(&TypeLayouts, &mut Prototype)),
    /// Changes or adds something outside the bodies, once those are legal.
    RewriteModule(fn(&Module)),
    RefuseModule(fn(&ModuleData, &Target) -> Blamed),
}

/// What a function and its calls must agree on.
#[derive(Clone, PartialEq)]
pub(super) struct Prototype {
    pub result: Type,
    pub params: Vec<Type>,
    pub convention: Convention,
    pub attributes: Attributes,
}

/// Instructions are tested only by the quirks of their group, so most cost nothing.
#[derive(Clone, Copy)]
pub(super) enum Group {
    IntegerBinaries,
    FloatBinaries,
    Casts,
    Calls,
    Compares,
    /// `alloca`, `fence`, and all that reads or writes memory.
    Memory,
    /// `switch` and `va_arg`, which are apart so that watching them costs most modules nothing.
    Rare,
    Others,
}

impl Group {
    #[inline(always)]
    pub fn of(op: Op) -> Group {
        match op {
            Op::Binary(op, _) if op.rules().0 == Class::Int => Group::IntegerBinaries,
            Op::Binary(..) => Group::FloatBinaries,
            Op::Cast(_) => Group::Casts,
            Op::Call(..) | Op::Invoke(_) | Op::Asm(_) => Group::Calls,
            Op::Compare(..) => Group::Compares,
            Op::Alloca(..) | Op::Fence(..) | Op::Load(_) | Op::Store(..) => Group::Memory,
            Op::AtomicRmw(..) | Op::CmpXchg(_) => Group::Memory,
            Op::Switch | Op::VaArg => Group::Rare,
            _ => Group::Others,
        }
    }
}

/// What takes a search of the whole module, and so is found only when a quirk first asks.
#[derive(Default)]
pub(super) struct Facts {
    pub stack_escapes: OnceCell<bool>,
    pub has_wide_vectors: OnceCell<bool>,
    pub has_eight_floats: OnceCell<bool>,
    pub has_tight_lanes: OnceCell<bool>,
}

/// The same, of the body that is being searched.
#[derive(Default)]
pub(super) struct BodyFacts {
    pub chooses_zero: OnceCell<bool>,
    pub tests_a_carry: OnceCell<bool>,
    pub tests_an_overflow: OnceCell<bool>,
    /// The steps whose broken promise a `select` may discard.
    pub discardable: OnceCell<FxHashSet<InstId>>,
    /// The vectors that are used other than by inserting a lane into them.
    pub whole_vectors: OnceCell<FxHashSet<Ref>>,
    /// The pointers that bytes are loaded from, at some offset.
    pub byte_sources: OnceCell<FxHashSet<Ref>>,
    /// Those that four bytes or more are stored to, one by one.
    pub byte_destinations: OnceCell<FxHashSet<Ref>>,
    /// The steps of indices that llc would wrongly take for exact.
    pub doubtful_steps: OnceCell<FxHashSet<InstId>>,
    /// Each instruction with each of its users, sorted.
    pub uses: OnceCell<Vec<(InstId, InstId)>>,
}

/// An instruction in a sealed body.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub data: &'a ModuleData,
    pub target: &'a Target,
    pub function: FunctionId,
    pub body: &'a Body,
    pub inst: Inst<'a>,
    pub facts: &'a Facts,
    pub body_facts: &'a BodyFacts,
}

impl<'a> Site<'a> {
    /// The instruction that gives an operand, unless that is a constant.
    pub fn definition(&self, index: usize) -> Option<Site<'a>> {
        let Ref::Local(id) = self.inst.operands[index] else { return None };
        Some(Site { inst: self.body.insts.get(id), ..*self })
    }

    /// Whether an operand is a constant whose every lane has bits that pass a test.
    pub fn is_constant(&self, index: usize, test: impl Fn(u128) -> bool) -> bool {
        let (operand, passes) =
            (self.inst.operands[index], |it| self.data.scalar_bits(it).is_some_and(&test));
        match self.data.constant(operand) {
            Some(Constant::Zero) => test(0),
            Some(Constant::Aggregate(lanes)) => lanes.iter().all(|&lane| passes(lane)),
            _ => passes(operand),
        }
    }

    /// Whether an operand is a constant with some lane whose bits pass a test.
    pub fn has_lane(&self, index: usize, test: impl Fn(u128) -> bool) -> bool {
        let operand = self.inst.operands[index];
        let parts = self.data.constant(operand).map_or(&[][..], Constant::parts);
        parts.iter().chain([&operand]).any(|&it| self.data.scalar_bits(it).is_some_and(&test))
    }

    /// Whether an operand is an instruction of which llc may make a constant, in some lane at least.
    /// The builder folds only scalars, and none if it is told not to. llc also knows what is at a fixed
    /// place in a table or on the stack.
    pub fn may_fold(&self, index: usize) -> bool {
        const DEPTH: u32 = 4;
        self.definition(index).is_some_and(|it| it.has_known_lane(DEPTH))
    }

    /// Whether an operand is a constant, or [may become one](Self::may_fold).
    pub fn may_be_constant(&self, index: usize) -> bool {
        self.definition(index).is_none() || self.may_fold(index)
    }

    fn has_known_lane(&self, depth: u32) -> bool {
        let operands = self.inst.operands;
        let is_known = |index: usize| match self.definition(index) {
            Some(it) => depth > 0 && it.has_known_lane(depth - 1),
            None => !matches!(self.data.constant(operands[index]), Some(Constant::Undef)),
        };
        match self.inst.op {
            Op::InsertElement | Op::InsertValue(_) | Op::ShuffleVector => (0..2).any(is_known),
            Op::Select => (1..3).all(is_known),
            Op::Phi => false,
            Op::Call(..) => {
                let intrinsic = self.data.callee(self.inst).and_then(Intrinsic::of);
                operands.len() > 1 && intrinsic.is_some() && (1..operands.len()).all(is_known)
            }
            op => op.is_pure() && (0..operands.len()).all(is_known),
        }
    }

    /// Whether this calls an intrinsic that [`has_stem`].
    pub fn calls(&self, stems: &str) -> bool {
        self.data.callee(self.inst).is_some_and(|callee| has_stem(callee, stems))
    }

    /// For a call, the callee is operand 0.
    pub fn operand_type(&self, index: usize) -> Type {
        self.data.type_of(self.body, self.inst.operands[index])
    }
}

/// Whether an intrinsic's name is one of these words, or goes on from one after a dot.
pub(super) fn has_stem(function: &FunctionData, stems: &str) -> bool {
    let Some(name) = &function.intrinsic else { return false };
    let stems = stems.as_bytes().split(|&byte| byte == b' ');
    let mut rests = stems.filter_map(|stem| name.as_bytes().strip_prefix(stem));
    rests.any(|rest| matches!(rest, [] | [b'.', ..]))
}

pub(super) fn gives_half(it: &Site<'_>) -> bool {
    it.inst.ty.scalar() == F16
}

/// Whether a pointer leads to shared, constant or local memory, whose addresses are no generic ones.
pub(super) fn has_own_addresses(pointer: Type) -> bool {
    matches!(pointer.address_space(), Some(AddressSpace(3..=5)))
}

/// The width of a scalar, or of a vector's lanes. A pointer has 0.
pub(super) fn width(ty: Type) -> u32 {
    ty.scalar().bits().unwrap_or(0)
}

/// Whether a scalar, or each lane of a vector, takes 1, 2, 4, 8 or 16 whole bytes.
pub(super) fn fills_bytes(ty: Type) -> bool {
    matches!(width(ty), 0 | 8 | 16 | 32 | 64 | 128)
}

/// The targets that need a remedy. A target stands for its own LLVM and every later one.
#[derive(Clone, Copy)]
pub(super) struct Affects {
    /// What the manual calls the machines, and the test for them.
    pub machines: (&'static str, fn(&Target) -> bool),
    /// The first LLVM, and the first GPU, that need no remedy.
    pub llvm: Option<u32>,
    pub sm: Option<u32>,
}

pub(super) const ANY: Affects = Affects { machines: ("Any", |_| true), llvm: None, sm: None };
pub(super) const GPU: Affects = only("GPU", Target::is_gpu);
pub(super) const CPU: Affects = only("CPU", |it| !it.is_gpu());
pub(super) const X86: Affects = only("x86-64", |it| it.family() == Family::X86_64);

pub(super) const fn only(name: &'static str, test: fn(&Target) -> bool) -> Affects {
    Affects { machines: (name, test), ..ANY }
}

impl Affects {
    pub const fn before_llvm(self, version: u32) -> Affects {
        Affects { llvm: Some(version), ..self }
    }

    pub const fn before_sm(self, sm: u32) -> Affects {
        Affects { sm: Some(sm), ..self }
    }

    pub fn includes(self, target: &Target) -> bool {
        let fixed = self.llvm.is_some_and(|version| target.llvm() >= version);
        self.machines.1(target) && !fixed && !self.sm.is_some_and(|sm| target.has_sm(sm))
    }
}

impl fmt::Display for Affects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.machines.0)?;
        self.sm.map_or(Ok(()), |sm| write!(f, ", before sm_{sm}"))?;
        self.llvm.map_or(Ok(()), |llvm| write!(f, ", before LLVM {llvm}"))
    }
}
