//! The HLO operations, with their attributes and their names in text.

use super::attributes::{
    Comparison, Convolution, DotDimensions, GatherDimensions, Padding, RngAlgorithm,
    ScatterDimensions, SliceRange, WindowDimension,
};
use super::id::ComputationId;
use super::literal::Literal;

macro_rules! named_ops {
    ($(#[$doc:meta])* $ops:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $ops {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl $ops {
            /// Every operation of this kind.
            pub const ALL: &[$ops] = &[$(Self::$variant),*];

            /// The name in HLO text.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

named_ops! {
    /// An elementwise operation on one array.
    UnaryOp {
        Abs = "abs",
        Acos = "acos",
        Acosh = "acosh",
        Asin = "asin",
        Asinh = "asinh",
        Atanh = "atanh",
        Cbrt = "cbrt",
        Ceil = "ceil",
        Cos = "cosine",
        Cosh = "cosh",
        CountLeadingZeros = "count-leading-zeros",
        Erf = "erf",
        Exp = "exponential",
        Exp2 = "exp2",
        Expm1 = "exponential-minus-one",
        Floor = "floor",
        Imag = "imag",
        IsFinite = "is-finite",
        Log = "log",
        Log1p = "log-plus-one",
        Log2 = "log2",
        Logistic = "logistic",
        Negate = "negate",
        Not = "not",
        PopulationCount = "popcnt",
        Real = "real",
        RoundAwayFromZero = "round-nearest-afz",
        RoundToEven = "round-nearest-even",
        Rsqrt = "rsqrt",
        Sign = "sign",
        Sin = "sine",
        Sinh = "sinh",
        Sqrt = "sqrt",
        Tan = "tan",
        Tanh = "tanh",
    }
}

named_ops! {
    /// An elementwise operation on two arrays of one type.
    BinaryOp {
        Add = "add",
        And = "and",
        Atan2 = "atan2",
        Complex = "complex",
        Divide = "divide",
        Maximum = "maximum",
        Minimum = "minimum",
        Multiply = "multiply",
        MultiplyHigh = "mulhi",
        Or = "or",
        Power = "power",
        Remainder = "remainder",
        ShiftLeft = "shift-left",
        ShiftRightArithmetic = "shift-right-arithmetic",
        ShiftRightLogical = "shift-right-logical",
        Subtract = "subtract",
        Xor = "xor",
    }
}

/// An HLO operation with the attributes that decide its result.
///
/// A variant with named fields may gain more, so make it with a constructor such as [`Op::reduce`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// `parameter`, by number.
    Parameter(usize),
    /// `constant`. A tuple constant is read as a `tuple` of array constants.
    Constant(Literal),
    /// `iota` along a dimension.
    Iota(usize),
    /// An elementwise operation on one array.
    Unary(UnaryOp),
    /// An elementwise operation on two arrays.
    Binary(BinaryOp),
    /// `compare`.
    Compare(Comparison),
    /// `select(predicate, on_true, on_false)`. The predicate may be a scalar.
    Select,
    /// `clamp(low, x, high)`. Each bound may be a scalar.
    Clamp,
    /// `fma(a, b, c)`: `a * b + c`, rounded once.
    Fma,
    /// `convert` to the result's element type.
    Convert,
    /// `bitcast-convert`. Between widths, the narrower side has one more dimension, the last.
    BitcastConvert,
    /// `reduce-precision`.
    #[non_exhaustive]
    ReducePrecision {
        /// Exponent bits to keep.
        exponent_bits: u32,
        /// Mantissa bits to keep.
        mantissa_bits: u32,
    },
    /// `map` of a scalar computation over the operands.
    Map(ComputationId),
    /// `broadcast`, with the result dimension of each operand dimension.
    Broadcast(Vec<usize>),
    /// `reshape`, in row-major order whatever the layouts.
    Reshape,
    /// `transpose`, with the operand dimension of each result dimension.
    Transpose(Vec<usize>),
    /// `bitcast`: the same memory under another shape, layout or element type.
    Bitcast,
    /// `copy` of an array or a tuple.
    Copy,
    /// `slice`.
    Slice(Vec<SliceRange>),
    /// `reverse` along the dimensions.
    Reverse(Vec<usize>),
    /// `pad(operand, value)`.
    Pad(Vec<Padding>),
    /// `concatenate` along a dimension.
    Concatenate(usize),
    /// `dynamic-slice(operand, starts...)`, with one scalar start for each dimension.
    DynamicSlice(Vec<u64>),
    /// `dynamic-update-slice(operand, update, starts...)`, with one scalar start a dimension.
    DynamicUpdateSlice,
    /// `gather(operand, indices)`.
    Gather(GatherDimensions),
    /// `scatter(operands..., indices, updates...)`.
    #[non_exhaustive]
    Scatter {
        /// How indices and updates map to the operands.
        dimensions: ScatterDimensions,
        /// Takes the old values, then the updates.
        combiner: ComputationId,
    },
    /// `reduce(operands..., initial values...)`.
    #[non_exhaustive]
    Reduce {
        /// The dimensions to reduce away.
        dimensions: Vec<usize>,
        /// Takes the accumulators, then the elements.
        reducer: ComputationId,
    },
    /// `reduce-window(operands..., initial values...)`.
    #[non_exhaustive]
    ReduceWindow {
        /// The window along each dimension.
        window: Vec<WindowDimension>,
        /// Takes the accumulators, then the elements.
        reducer: ComputationId,
    },
    /// `select-and-scatter(operand, source, initial value)`.
    #[non_exhaustive]
    SelectAndScatter {
        /// The window along each dimension.
        window: Vec<WindowDimension>,
        /// Says whether to keep the first of two elements.
        select: ComputationId,
        /// Combines source values that select the same element.
        scatter: ComputationId,
    },
    /// `dot(lhs, rhs)`.
    Dot(DotDimensions),
    /// `convolution(input, kernel)`.
    Convolution(Box<Convolution>),
    /// `sort(operands...)`, always stable.
    #[non_exhaustive]
    Sort {
        /// The dimension to sort along.
        dimension: usize,
        /// Takes two elements of each operand in turn, and says whether the first comes first.
        comparator: ComputationId,
    },
    /// `topk` along the last dimension, giving values and their `s32` positions.
    #[non_exhaustive]
    TopK {
        /// How many to keep.
        k: u64,
        /// Whether to keep the largest or the smallest.
        largest: bool,
    },
    /// `rng-bit-generator(state)`, giving the new state and the bits.
    RngBitGenerator(RngAlgorithm),
    /// `tuple`.
    Tuple,
    /// `get-tuple-element`, by position.
    GetTupleElement(usize),
    /// `call`.
    Call(ComputationId),
    /// `fusion` of any kind, which computes what a `call` does.
    Fusion(ComputationId),
    /// `while(state)`.
    #[non_exhaustive]
    While {
        /// Says whether to run the body again.
        condition: ComputationId,
        /// Gives the next state.
        body: ComputationId,
    },
    /// `conditional(selector, arguments...)`. A `pred` takes the first branch when true; an `s32`
    /// out of range takes the last.
    Conditional(Vec<ComputationId>),
    /// `opt-barrier`, whose result is its operand.
    OptimizationBarrier,
    /// `add-dependency(operand, token)`, whose result is its first operand.
    AddDependency,
    /// `after-all`, which makes a token.
    AfterAll,
}

impl Op {
    /// An [`Op::ReducePrecision`].
    pub fn reduce_precision(exponent_bits: u32, mantissa_bits: u32) -> Op {
        Op::ReducePrecision { exponent_bits, mantissa_bits }
    }

    /// An [`Op::Scatter`].
    pub fn scatter(dimensions: ScatterDimensions, combiner: ComputationId) -> Op {
        Op::Scatter { dimensions, combiner }
    }

    /// An [`Op::Reduce`].
    pub fn reduce(dimensions: impl Into<Vec<usize>>, reducer: ComputationId) -> Op {
        Op::Reduce { dimensions: dimensions.into(), reducer }
    }

    /// An [`Op::ReduceWindow`].
    pub fn reduce_window(window: impl Into<Vec<WindowDimension>>, reducer: ComputationId) -> Op {
        Op::ReduceWindow { window: window.into(), reducer }
    }

    /// An [`Op::SelectAndScatter`].
    pub fn select_and_scatter(
        window: impl Into<Vec<WindowDimension>>,
        select: ComputationId,
        scatter: ComputationId,
    ) -> Op {
        Op::SelectAndScatter { window: window.into(), select, scatter }
    }

    /// An [`Op::Sort`].
    pub fn sort(dimension: usize, comparator: ComputationId) -> Op {
        Op::Sort { dimension, comparator }
    }

    /// An [`Op::TopK`].
    pub fn top_k(k: u64, largest: bool) -> Op {
        Op::TopK { k, largest }
    }

    /// An [`Op::While`].
    pub fn while_(condition: ComputationId, body: ComputationId) -> Op {
        Op::While { condition, body }
    }

    /// The name in HLO text.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Parameter(_) => "parameter",
            Self::Constant(_) => "constant",
            Self::Iota(_) => "iota",
            Self::Unary(op) => op.name(),
            Self::Binary(op) => op.name(),
            Self::Compare(_) => "compare",
            Self::Select => "select",
            Self::Clamp => "clamp",
            Self::Fma => "fma",
            Self::Convert => "convert",
            Self::BitcastConvert => "bitcast-convert",
            Self::ReducePrecision { .. } => "reduce-precision",
            Self::Map(_) => "map",
            Self::Broadcast(_) => "broadcast",
            Self::Reshape => "reshape",
            Self::Transpose(_) => "transpose",
            Self::Bitcast => "bitcast",
            Self::Copy => "copy",
            Self::Slice(_) => "slice",
            Self::Reverse(_) => "reverse",
            Self::Pad(_) => "pad",
            Self::Concatenate(_) => "concatenate",
            Self::DynamicSlice(_) => "dynamic-slice",
            Self::DynamicUpdateSlice => "dynamic-update-slice",
            Self::Gather(_) => "gather",
            Self::Scatter { .. } => "scatter",
            Self::Reduce { .. } => "reduce",
            Self::ReduceWindow { .. } => "reduce-window",
            Self::SelectAndScatter { .. } => "select-and-scatter",
            Self::Dot(_) => "dot",
            Self::Convolution(_) => "convolution",
            Self::Sort { .. } => "sort",
            Self::TopK { .. } => "topk",
            Self::RngBitGenerator(_) => "rng-bit-generator",
            Self::Tuple => "tuple",
            Self::GetTupleElement(_) => "get-tuple-element",
            Self::Call(_) => "call",
            Self::Fusion(_) => "fusion",
            Self::While { .. } => "while",
            Self::Conditional(_) => "conditional",
            Self::OptimizationBarrier => "opt-barrier",
            Self::AddDependency => "add-dependency",
            Self::AfterAll => "after-all",
        }
    }

    /// The computations that the operation calls.
    pub fn callees(&self) -> Vec<ComputationId> {
        match *self {
            Self::Map(callee)
            | Self::Call(callee)
            | Self::Fusion(callee)
            | Self::Scatter { combiner: callee, .. }
            | Self::Reduce { reducer: callee, .. }
            | Self::ReduceWindow { reducer: callee, .. }
            | Self::Sort { comparator: callee, .. } => vec![callee],
            Self::SelectAndScatter { select, scatter, .. } => vec![select, scatter],
            Self::While { condition, body } => vec![condition, body],
            Self::Conditional(ref branches) => branches.clone(),
            _ => Vec::new(),
        }
    }
}
