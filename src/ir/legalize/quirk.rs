//! What a quirk is: whom it affects, how it is found, and what is done about it.

use crate::ir::build::{Builder, Module, Original, Value};
use crate::ir::data::*;
use crate::ir::rules::Intrinsic;
use crate::ir::target::Target;

#[cfg_attr(not(test), expect(dead_code, reason = "the manual is checked against name and symptom"))]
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
    /// A type that the module uses, also as part of another.
    UsedType(fn(Type) -> bool),
    /// A part of the type of a function that is no intrinsic, or of an indirect call.
    InSignature(fn(&TypeLayouts, Type) -> Option<Type>),
    /// A declared intrinsic whose name is one of these words, or goes on from one after a dot.
    Declared(&'static str),
    Variable(fn(&ModuleData, &GlobalData) -> bool),
    /// A constant anywhere in a global's initialiser, other than an immediate.
    InInitializer(fn(&ModuleData, &GlobalData, Ref) -> bool),
    /// The remedy looks for itself.
    Anywhere,
}

pub(super) enum Remedy {
    /// Builds what takes the place of an instruction. It adds no block.
    Rewrite(fn(&Builder<'_>, &Original) -> Value),
    /// A message that names the way out. `{ty}` stands for the type of what was found, which for an
    /// instruction is that of its last operand.
    Refuse(&'static str),
    /// Changes or adds something outside the bodies, once those are legal.
    RewriteModule(fn(&Module)),
    RefuseModule(fn(&ModuleData, &Target) -> Blamed),
}

/// Instructions are tested only by the quirks of their group, so most cost nothing.
#[derive(Clone, Copy)]
pub(super) enum Group {
    Binaries,
    Casts,
    Calls,
    Compares,
    /// `alloca`, `fence`, and all that reads or writes memory.
    Memory,
    Others,
}

impl Group {
    pub fn of(op: Op) -> Group {
        match op {
            Op::Binary(..) => Group::Binaries,
            Op::Cast(_) => Group::Casts,
            Op::Call(..) | Op::Asm(_) => Group::Calls,
            Op::Compare(..) => Group::Compares,
            Op::Alloca(..) | Op::Fence(..) | Op::Load(_) | Op::Store(..) => Group::Memory,
            Op::AtomicRmw(..) | Op::CmpXchg(_) => Group::Memory,
            _ => Group::Others,
        }
    }
}

/// An instruction in a sealed body.
pub(super) struct Site<'a> {
    pub data: &'a ModuleData,
    pub target: &'a Target,
    pub body: &'a Body,
    pub inst: Inst<'a>,
}

impl Site<'_> {
    /// For a call, the callee is operand 0.
    pub fn operand_type(&self, index: usize) -> Type {
        self.data.type_of(self.body, self.inst.operands[index])
    }
}

pub(super) fn gives_half(it: &Site<'_>) -> bool {
    it.inst.ty.scalar() == F16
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
pub(super) const GPU: Affects = Affects { machines: ("GPU", Target::is_gpu), ..ANY };
pub(super) const CPU: Affects = Affects { machines: ("CPU", |it| !it.is_gpu()), ..ANY };
pub(super) const X86: Affects = Affects { machines: ("x86-64", |it| it.arch() == "x86_64"), ..ANY };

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
