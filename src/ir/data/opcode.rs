//! The opcodes, each described once.

use super::error::{Checked, ensure};
use super::flags::Flags;
use super::id::{AssemblyId, CallId, DebugUseId, StringId};
use super::types::Type;

/// The operands that an opcode takes, as scalars or as the lanes of vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Int,
    Float,
    Pointer,
    IntOrPointer,
}

impl Class {
    #[inline]
    pub fn admits(self, ty: Type) -> bool {
        self == Class::Float && ty.is_float()
            || self == Class::Int && ty.is_int()
            || self.admits_any(ty)
    }

    fn admits_any(self, ty: Type) -> bool {
        let scalar = ty.scalar();
        match self {
            Class::Int => scalar.is_int() || scalar.is_wide_int(),
            Class::Float => scalar.is_float(),
            Class::Pointer => scalar.is_pointer(),
            Class::IntOrPointer => Class::Int.admits_any(ty) || scalar.is_pointer(),
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Class::Int => "integers",
            Class::Float => "floats",
            Class::Pointer => "pointers",
            Class::IntOrPointer => "integers or pointers",
        }
    }
}

/// How an instruction reads its integer operands, and so which literals fit them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
    Either,
}

/// Calls a macro with a row for each binary opcode: its variant, its mnemonic, its operands, how it
/// reads integer literals, the flags that it allows, and its doc comment.
macro_rules! binary_opcodes {
    ($then:ident) => {
        $then! {
            Add add Int Either NO_WRAP "`x + y`, wrapping."
            Sub sub Int Either NO_WRAP "`x - y`, wrapping."
            Mul mul Int Either NO_WRAP "`x * y`, wrapping."
            UDiv udiv Int Unsigned EXACT "Unsigned `x / y`. Dividing by zero is undefined."
            SDiv sdiv Int Signed EXACT "Signed `x / y`, toward zero. Dividing by zero, or the least value by -1, is undefined."
            URem urem Int Unsigned NONE "Unsigned `x % y`. Dividing by zero is undefined."
            SRem srem Int Signed NONE "Signed `x % y`, with the sign of `x`. Undefined where `sdiv` is."
            Shl shl Int Either NO_WRAP "`x << y`. Shifting by the width or more gives poison."
            LShr lshr Int Either EXACT "`x >> y`, filling with zeros. Shifting by the width or more gives poison."
            AShr ashr Int Either EXACT "`x >> y`, filling with the sign. Shifting by the width or more gives poison."
            And and Int Either NONE "`x & y`."
            Or or Int Either NONE "`x | y`."
            Xor xor Int Either NONE "`x ^ y`."
            FAdd fadd Float Either FAST "`x + y` on floats."
            FSub fsub Float Either FAST "`x - y` on floats."
            FMul fmul Float Either FAST "`x * y` on floats."
            FDiv fdiv Float Either FAST "`x / y` on floats."
            FRem frem Float Either FAST "The exact remainder of `x / y`, with the sign of `x`, as C's `fmod`."
        }
    };
}
pub(crate) use binary_opcodes;

macro_rules! define_binary {
    ($($variant:ident $name:ident $class:ident $sign:ident $flags:ident $doc:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum BinaryOp { $($variant),* }

        impl BinaryOp {
            pub fn mnemonic(self) -> &'static str {
                match self { $(Self::$variant => stringify!($name)),* }
            }

            pub fn rules(self) -> (Class, Sign, Flags) {
                match self { $(Self::$variant => (Class::$class, Sign::$sign, Flags::$flags)),* }
            }
        }
    };
}
binary_opcodes!(define_binary);

/// Calls a macro with a row for each comparison: its variant, its method, its operands, how it reads
/// them, the outcomes that make it true (less 1, equal 2, greater 4, unordered 8), and its doc.
macro_rules! predicates {
    ($then:ident) => {
        $then! {
            Eq eq IntOrPointer Either 2 "`x == y` on integers or pointers."
            Ne ne IntOrPointer Either 5 "`x != y` on integers or pointers."
            Ult ult IntOrPointer Unsigned 1 "Unsigned `x < y`."
            Ule ule IntOrPointer Unsigned 3 "Unsigned `x <= y`."
            Ugt ugt IntOrPointer Unsigned 4 "Unsigned `x > y`."
            Uge uge IntOrPointer Unsigned 6 "Unsigned `x >= y`."
            Slt slt IntOrPointer Signed 1 "Signed `x < y`."
            Sle sle IntOrPointer Signed 3 "Signed `x <= y`."
            Sgt sgt IntOrPointer Signed 4 "Signed `x > y`."
            Sge sge IntOrPointer Signed 6 "Signed `x >= y`."
            FOeq foeq Float Either 2 "`x == y` on floats, false on NaN."
            FOne fone Float Either 5 "`x != y` on floats, false on NaN."
            FOlt folt Float Either 1 "`x < y` on floats, false on NaN."
            FOle fole Float Either 3 "`x <= y` on floats, false on NaN."
            FOgt fogt Float Either 4 "`x > y` on floats, false on NaN."
            FOge foge Float Either 6 "`x >= y` on floats, false on NaN."
            FOrd ford Float Either 7 "Whether neither float is NaN."
            FUeq fueq Float Either 10 "`x == y` on floats, true on NaN."
            FUne fune Float Either 13 "`x != y` on floats, true on NaN, as in C and Rust."
            FUlt fult Float Either 9 "`x < y` on floats, true on NaN."
            FUle fule Float Either 11 "`x <= y` on floats, true on NaN."
            FUgt fugt Float Either 12 "`x > y` on floats, true on NaN."
            FUge fuge Float Either 14 "`x >= y` on floats, true on NaN."
            FUno funo Float Either 8 "Whether either float is NaN."
        }
    };
}
pub(crate) use predicates;

macro_rules! define_predicate {
    ($($variant:ident $name:ident $class:ident $sign:ident $true:literal $doc:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Predicate { $($variant),* }

        impl Predicate {
            pub fn method(self) -> &'static str {
                match self { $(Self::$variant => stringify!($name)),* }
            }

            pub fn keyword(self) -> &'static str {
                self.method().trim_start_matches('f')
            }

            pub fn rules(self) -> (Class, Sign) {
                match self { $(Self::$variant => (Class::$class, Sign::$sign)),* }
            }

            /// Whether the comparison is true of operands in this order, or in none.
            pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
                let outcomes: u8 = match self { $(Self::$variant => $true),* };
                outcomes >> order.map_or(3, |order| order as i8 + 1) & 1 == 1
            }
        }
    };
}
predicates!(define_predicate);

/// How a cast changes the width of its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Narrower,
    Wider,
    Any,
}

/// Calls a macro with a row for each cast but `bitcast`: its variant, its mnemonic, what it takes,
/// what it gives, how it changes the width, and its doc comment.
macro_rules! cast_opcodes {
    ($then:ident) => {
        $then! {
            Trunc trunc Int Int Narrower "Drops an integer's high bits."
            ZExt zext Int Int Wider "Widens an integer with zeros."
            SExt sext Int Int Wider "Widens an integer with its sign."
            FPTrunc fptrunc Float Float Narrower "Rounds a float to a narrower type."
            FPExt fpext Float Float Wider "Widens a float."
            FPToUI fptoui Float Int Any "Converts a float to an unsigned integer, toward zero. Out of range gives poison."
            FPToSI fptosi Float Int Any "Converts a float to a signed integer, toward zero. Out of range gives poison."
            UIToFP uitofp Int Float Any "Converts an unsigned integer to the nearest float."
            SIToFP sitofp Int Float Any "Converts a signed integer to the nearest float."
            PtrToInt ptrtoint Pointer Int Any "A pointer's address."
            IntToPtr inttoptr Int Pointer Any "The pointer with an address."
            AddrSpaceCast addrspacecast Pointer Pointer Any "Converts a pointer to or from the generic address space."
        }
    };
}
pub(crate) use cast_opcodes;

macro_rules! define_cast {
    ($($variant:ident $name:ident $from:ident $to:ident $width:ident $doc:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum CastOp { $($variant,)* BitCast }

        impl CastOp {
            pub fn mnemonic(self) -> &'static str {
                match self { $(Self::$variant => stringify!($name),)* Self::BitCast => "bitcast" }
            }

            pub fn rules(self) -> Option<(Class, Class, Width)> {
                match self {
                    $(Self::$variant => Some((Class::$from, Class::$to, Width::$width)),)*
                    Self::BitCast => None,
                }
            }
        }
    };
}
cast_opcodes!(define_cast);

/// Defines a public enum from a row for each variant: its name, its keyword and its doc comment.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($(#[$mark:meta])? $variant:ident $word:literal $doc:literal)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = $doc] $(#[$mark])? $variant),* }

        impl $name {
            pub(crate) fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }
        }
    };
}
pub(crate) use keywords;

keywords! {
    /// What an atomic operation orders around itself, as in C++ and Rust.
    Ordering {
        Monotonic "monotonic" "Nothing: it is only indivisible. Rust calls this `Relaxed`."
        Acquire "acquire" "Later accesses stay after it."
        Release "release" "Earlier accesses stay before it."
        AcqRel "acq_rel" "Both acquire and release."
        SeqCst "seq_cst" "Acquire and release, in one order that all threads agree on."
    }
}

impl Ordering {
    pub(crate) fn acquires(self) -> bool {
        matches!(self, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    pub(crate) fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

keywords! {
    /// How [`Builder::atomicrmw`](crate::Builder::atomicrmw) combines memory with a value.
    AtomicOp {
        Xchg "xchg" "Replaces it."
        Add "add" "Adds integers."
        Sub "sub" "Subtracts integers."
        And "and" "Bitwise and."
        Nand "nand" "Bitwise and, inverted."
        Or "or" "Bitwise or."
        Xor "xor" "Bitwise exclusive or."
        Max "max" "The signed maximum."
        Min "min" "The signed minimum."
        UMax "umax" "The unsigned maximum."
        UMin "umin" "The unsigned minimum."
        FAdd "fadd" "Adds floats."
        FSub "fsub" "Subtracts floats."
    }
}

/// The threads for which a fence orders memory, or an atomic access is indivisible. On a CPU each
/// means all threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Those of one block.
    Block,
    /// Those of one GPU. An atomic access has this scope unless it states another.
    #[default]
    Device,
    /// Those of every GPU and of the host.
    System,
}

/// An alignment that LLVM accepts, held as its logarithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Align(u8);

impl Align {
    pub const BYTE: Align = Align(0);

    pub fn new(bytes: u64) -> Checked<Align> {
        let valid = bytes.is_power_of_two() && bytes <= 1 << 29;
        ensure!(valid, "an alignment is a power of two up to 2^29, not {bytes}");
        Ok(Align(bytes.ilog2() as u8))
    }

    pub fn bytes(self) -> u64 {
        1 << self.0
    }
}

/// How an instruction touches memory. It is atomic if it has an ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoryUse {
    pub align: Align,
    pub ordering: Option<Ordering>,
    /// Whether it is volatile in bit 0, and its scope above. Sharing a byte keeps `Op` at 8.
    packed: u8,
}

impl MemoryUse {
    pub fn new(align: Align, volatile: bool, ordering: Option<Ordering>, scope: Scope) -> Self {
        MemoryUse { align, ordering, packed: u8::from(volatile) | (scope as u8) << 1 }
    }

    pub fn is_volatile(self) -> bool {
        self.packed & 1 == 1
    }

    pub fn scope(self) -> Scope {
        [Scope::Block, Scope::Device, Scope::System][usize::from(self.packed >> 1)]
    }
}

/// Defines [`Op`] from a row for each opcode: its variant, its mnemonic, and its operands in order.
macro_rules! opcodes {
    ($($variant:ident $(($($field:ty),*))? $mnemonic:literal $operands:literal)*) => {
        /// An opcode with what it holds besides operands and a result type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Op { $(#[doc = $operands] $variant $(($($field),*))?),* }

        impl Op {
            pub fn mnemonic(self) -> &'static str {
                match self {
                    Op::Binary(op, _) => op.mnemonic(),
                    Op::Cast(op) => op.mnemonic(),
                    Op::Compare(predicate, _) if predicate.rules().0 == Class::Float => "fcmp",
                    other => match other { $(Op::$variant { .. } => $mnemonic),* },
                }
            }
        }
    };
}

opcodes! {
    Param "parameter" "None. The first instructions of a function stand for its parameters."
    Binary(BinaryOp, Flags) "" "x, y"
    FNeg(Flags) "fneg" "x"
    Compare(Predicate, Flags) "icmp" "x, y"
    Select "select" "condition, if true, if false"
    Freeze "freeze" "x"
    Cast(CastOp) "" "x"
    Alloca(Type, Align) "alloca" "A count of values of the type, or none for one."
    Load(MemoryUse) "load" "pointer"
    Store(Type, MemoryUse) "store" "pointer, value of the type"
    Gep(Type, bool) "getelementptr" "pointer to the type, indices... The flag is `inbounds`."
    AtomicRmw(AtomicOp, MemoryUse) "atomicrmw" "pointer, value"
    CmpXchg(MemoryUse) "cmpxchg" "pointer, expected, new. Gives `{ old, i1 }`."
    Fence(Ordering, Scope) "fence" "None."
    ExtractElement "extractelement" "vector, lane"
    InsertElement "insertelement" "vector, value, lane"
    ShuffleVector "shufflevector" "x, y, a constant vector of `i32` lanes"
    ExtractValue(u32) "extractvalue" "aggregate"
    InsertValue(u32) "insertvalue" "aggregate, value"
    Phi "phi" "(value, block)..., one pair for each edge"
    Call(CallId, Flags) "call" "callee, arguments..."
    Asm(AssemblyId) "call" "arguments..."
    VaArg "va_arg" "pointer to the list"
    LandingPad(bool) "landingpad" "A constant for each clause: a pointer catches, and an array filters. The flag is `cleanup`."
    Invoke(CallId) "invoke" "callee, arguments..., block if it returns, block if it unwinds"
    Resume "resume" "exception"
    IndirectBr "indirectbr" "address, blocks..."
    Br "br" "block"
    CondBr "br" "condition, block if true, block if false"
    Switch "switch" "value, default block, (constant, block)..."
    Ret "ret" "A value, or none."
    Unreachable "unreachable" "None."
    Comment(StringId) ";" "None."
    CheckIndex(u32) "index" "coordinate, size of this dimension. It is for the simulator, and is not in the text."
    DebugValue(DebugUseId) "dbg" "The values from which a debugger finds a variable of the source."
    Placeholder "placeholder" "None. It stands for a value that has yet to be built."
}

// Every instruction holds one, so its size shows in the time and the memory of emission.
const _: () = assert!(size_of::<Op>() == 8);

impl Op {
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Invoke(_) | Resume | IndirectBr | Br | CondBr | Switch | Ret | Unreachable)
    }

    /// What a `call` or an `invoke` holds.
    pub fn call(self) -> Option<CallId> {
        if let Op::Call(call, _) | Op::Invoke(call) = self { Some(call) } else { None }
    }

    /// Whether it only describes its operands, and so is dropped with them.
    pub fn is_observer(self) -> bool {
        matches!(self, Op::CheckIndex(_) | Op::DebugValue(..))
    }

    pub fn flags(self) -> Flags {
        match self {
            Op::Binary(_, it) | Op::FNeg(it) | Op::Compare(_, it) | Op::Call(_, it) => it,
            _ => Flags::NONE,
        }
    }

    /// How a load, a store or an atomic operation touches the memory at its first operand.
    pub fn memory_use(&mut self) -> Option<&mut MemoryUse> {
        match self {
            Op::Load(it) | Op::Store(_, it) | Op::AtomicRmw(_, it) | Op::CmpXchg(it) => Some(it),
            _ => None,
        }
    }

    /// The ordering and the scope of an atomic access.
    pub fn atomicity(mut self) -> Option<(Ordering, Scope)> {
        self.memory_use().and_then(|memory| Some((memory.ordering?, memory.scope())))
    }

    /// Whether the instruction does nothing but give its result.
    pub fn is_pure(self) -> bool {
        match self {
            Op::Load(memory) => !memory.is_volatile() && memory.ordering.is_none(),
            Op::Binary(..) | Op::FNeg(_) | Op::Compare(..) | Op::Cast(_) | Op::Gep(..) => true,
            Op::Select | Op::Freeze | Op::Phi | Op::Alloca(..) | Op::ShuffleVector => true,
            Op::ExtractElement | Op::InsertElement => true,
            _ => matches!(self, Op::ExtractValue(_) | Op::InsertValue(_)),
        }
    }
}
