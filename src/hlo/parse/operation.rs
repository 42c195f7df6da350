//! Builds an `Op` from an opcode and its attributes.

use itertools::Itertools;

use super::attributes::Attributes;
use super::cursor::{Cursor, Parsed};
use super::lexer::{string, word};
use super::refusals;
use crate::array::ElementType;
use crate::hlo::attributes::{
    Comparison, Convolution, Direction, DotDimensions, GatherDimensions, RngAlgorithm,
    ScatterDimensions, WindowDimension,
};
use crate::hlo::op::{BinaryOp, Op, UnaryOp};

/// Operations that have no attributes of their own.
const PLAIN: &[Op] = &[
    Op::Select,
    Op::Clamp,
    Op::Fma,
    Op::Convert,
    Op::BitcastConvert,
    Op::Reshape,
    Op::Bitcast,
    Op::Copy,
    Op::DynamicUpdateSlice,
    Op::Tuple,
    Op::OptimizationBarrier,
    Op::AddDependency,
    Op::AfterAll,
];

/// Comparisons as XLA spelled them before it had `compare`.
const OLD_COMPARISONS: [(&str, Direction); 6] = [
    ("equal-to", Direction::Eq),
    ("not-equal-to", Direction::Ne),
    ("less-than", Direction::Lt),
    ("less-than-or-equal-to", Direction::Le),
    ("greater-than", Direction::Gt),
    ("greater-than-or-equal-to", Direction::Ge),
];

fn without_attributes(name: &str) -> Option<Op> {
    let binary = BinaryOp::ALL.iter().copied().map(Op::Binary);
    let unary = UnaryOp::ALL.iter().copied().map(Op::Unary);
    let current = binary.chain(PLAIN.iter().cloned()).chain(unary).find(|op| op.name() == name);
    let old = || OLD_COMPARISONS.iter().find(|(old, _)| *old == name);
    current.or_else(|| old().map(|&(_, direction)| Op::Compare(direction.into())))
}

impl Attributes<'_> {
    /// Reads the attributes of an operation whose first operand holds `element`.
    pub fn operation(&mut self, name: &str, element: Option<ElementType>) -> Parsed<Op> {
        Ok(match name {
            "iota" => Op::Iota(self.integer("iota_dimension")?),
            "compare" => Op::Compare(self.comparison(element)?),
            "reduce-precision" => {
                Op::reduce_precision(self.integer("exponent_bits")?, self.integer("mantissa_bits")?)
            }
            "map" => self.map()?,
            "broadcast" => Op::Broadcast(self.integers_or_empty("dimensions")?),
            "transpose" => Op::Transpose(self.integers("dimensions")?),
            "slice" => Op::Slice(self.required("slice", Cursor::slice_ranges)?),
            "reverse" => Op::Reverse(self.integers("dimensions")?),
            "pad" => Op::Pad(self.optional("padding", Cursor::padding)?.unwrap_or_default()),
            "concatenate" => Op::Concatenate(self.one_dimension()?),
            "dynamic-slice" => Op::DynamicSlice(self.integers("dynamic_slice_sizes")?),
            "gather" => Op::Gather(self.gather()?),
            "scatter" => Op::scatter(self.scatter()?, self.callee("to_apply")?),
            "reduce" => Op::reduce(self.integers("dimensions")?, self.callee("to_apply")?),
            "reduce-window" => Op::reduce_window(self.window()?, self.callee("to_apply")?),
            "select-and-scatter" => Op::select_and_scatter(
                self.window()?,
                self.callee("select")?,
                self.callee("scatter")?,
            ),
            "dot" => Op::Dot(self.dot()?),
            "convolution" => Op::Convolution(Box::new(self.convolution()?)),
            "sort" => Op::sort(self.one_dimension()?, self.callee("to_apply")?),
            "topk" => Op::top_k(self.integer("k")?, self.flag("largest")?.unwrap_or(true)),
            "rng-bit-generator" => Op::RngBitGenerator(self.rng_algorithm()?),
            "get-tuple-element" => Op::GetTupleElement(self.integer("index")?),
            "call" => Op::Call(self.callee("to_apply")?),
            "fusion" => Op::Fusion(self.callee("calls")?),
            "while" => Op::while_(self.callee("condition")?, self.callee("body")?),
            "conditional" if self.has("true_computation") => Op::Conditional(vec![
                self.callee("true_computation")?,
                self.callee("false_computation")?,
            ]),
            "conditional" => Op::Conditional(self.callees("branch_computations")?),
            "custom-call" => self.annotation()?,
            "domain" => self.optional("domain", Cursor::skip_value).map(|_| Op::Copy)?,
            _ => without_attributes(name)
                .ok_or_else(|| self.error(refusals::unknown_operation(name)))?,
        })
    }

    fn one_dimension(&mut self) -> Parsed<usize> {
        self.required("dimensions", |cursor| {
            let start = cursor.offset();
            match cursor.integers()?[..] {
                [dimension] => Ok(dimension),
                _ => cursor.fail(start, "expected exactly one dimension"),
            }
        })
    }

    fn window(&mut self) -> Parsed<Vec<WindowDimension>> {
        Ok(self.optional("window", Cursor::window)?.unwrap_or_default())
    }

    fn map(&mut self) -> Parsed<Op> {
        let dimensions = self.integers_or_empty("dimensions")?;
        if !dimensions.iter().copied().eq(0..dimensions.len()) {
            return Err(self.error("map: dimensions must list every dimension in order"));
        }
        self.callee("to_apply").map(Op::Map)
    }

    fn comparison(&mut self, element: Option<ElementType>) -> Parsed<Comparison> {
        let direction = self.required("direction", |cursor| cursor.choice(&Direction::NAMES))?;
        // `type` must match the operands: a signed comparison of unsigned values is not supported.
        let types: &[_] = match element {
            Some(element) if element.is_signed() => &[("SIGNED", false), ("TOTALORDER", true)],
            Some(element) if element.component().is_float() => {
                &[("FLOAT", false), ("TOTALORDER", true)]
            }
            _ => &[("UNSIGNED", false), ("TOTALORDER", true)],
        };
        let by_type = self.optional("type", |cursor| cursor.choice(types))?;
        let orders = [("PARTIAL", false), ("TOTAL", true)];
        let by_order = self.optional("order", |cursor| cursor.choice(&orders))?;
        let is_total = by_order.or(by_type).unwrap_or(false);
        let has_nan = element.is_some_and(|element| element.component().is_float());
        Ok(Comparison { direction, total_order: is_total && has_nan })
    }

    fn gather(&mut self) -> Parsed<GatherDimensions> {
        Ok(GatherDimensions {
            offset_dims: self.integers("offset_dims")?,
            collapsed_slice_dims: self.integers("collapsed_slice_dims")?,
            start_index_map: self.integers("start_index_map")?,
            operand_batching_dims: self.integers_or_empty("operand_batching_dims")?,
            start_indices_batching_dims: self.integers_or_empty("start_indices_batching_dims")?,
            index_vector_dim: self.integer("index_vector_dim")?,
            slice_sizes: self.integers("slice_sizes")?,
        })
    }

    fn scatter(&mut self) -> Parsed<ScatterDimensions> {
        Ok(ScatterDimensions {
            update_window_dims: self.integers("update_window_dims")?,
            inserted_window_dims: self.integers("inserted_window_dims")?,
            scatter_dims_to_operand_dims: self.integers("scatter_dims_to_operand_dims")?,
            input_batching_dims: self.integers_or_empty("input_batching_dims")?,
            scatter_indices_batching_dims: self
                .integers_or_empty("scatter_indices_batching_dims")?,
            index_vector_dim: self.integer("index_vector_dim")?,
            unique_indices: self.flag("unique_indices")?.unwrap_or(false),
        })
    }

    fn dot(&mut self) -> Parsed<DotDimensions> {
        Ok(DotDimensions {
            lhs_batch: self.integers_or_empty("lhs_batch_dims")?,
            rhs_batch: self.integers_or_empty("rhs_batch_dims")?,
            lhs_contracting: self.integers_or_empty("lhs_contracting_dims")?,
            rhs_contracting: self.integers_or_empty("rhs_contracting_dims")?,
        })
    }

    fn convolution(&mut self) -> Parsed<Convolution> {
        let [input_dims, kernel_dims, output_dims] =
            self.required("dim_labels", Cursor::dim_labels)?;
        Ok(Convolution {
            window: self.window()?,
            input_dims,
            kernel_dims,
            output_dims,
            feature_group_count: self
                .optional("feature_group_count", Cursor::integer)?
                .unwrap_or(1),
            batch_group_count: self.optional("batch_group_count", Cursor::integer)?.unwrap_or(1),
        })
    }

    /// The type that a product's algorithm rounds the operands to. There is none for algorithms
    /// that split an `f32` into parts or use `tf32`, since they approximate the plain product.
    pub fn operand_rounding(&mut self) -> Parsed<Option<ElementType>> {
        let rounding = self.optional("algorithm", |cursor| {
            let start = cursor.offset();
            let name = cursor.token("an algorithm", word)?;
            match name.split('_').collect_vec()[..] {
                ["unset"] | ["dot", "any", "f8", ..] | ["dot", "tf32", ..] => Ok(None),
                ["dot", "bf16", "bf16", "f32", "x3" | "x6" | "x9"] => Ok(None),
                ["dot", lhs @ ("f16" | "bf16" | "f32" | "f64"), rhs, _] if lhs == rhs => {
                    Ok(lhs.parse().ok())
                }
                _ => cursor
                    .fail(start, format!("the algorithm `{name}` is not supported; leave it out")),
            }
        });
        rounding.map(Option::flatten)
    }

    fn rng_algorithm(&mut self) -> Parsed<RngAlgorithm> {
        let algorithms = [
            ("rng_default", RngAlgorithm::Philox),
            ("rng_philox", RngAlgorithm::Philox),
            ("rng_three_fry", RngAlgorithm::ThreeFry),
        ];
        self.required("algorithm", |cursor| cursor.choice(&algorithms))
    }

    /// Reads a custom call that does nothing to its operand as a copy, and refuses any other.
    fn annotation(&mut self) -> Parsed<Op> {
        let target =
            self.required("custom_call_target", |cursor| cursor.token("a string", string))?;
        let target = target.trim_matches('"');
        if !refusals::is_annotation(target) {
            return Err(self.error(refusals::custom_call(target)));
        }
        self.ignore_rest();
        Ok(Op::Copy)
    }
}
