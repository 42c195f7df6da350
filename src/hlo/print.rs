//! Prints modules as text that this crate and XLA both read.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use super::attributes::{
    Convolution, Direction, GatherDimensions, RngAlgorithm, ScatterDimensions, WindowDimension,
};
use super::id::ComputationId;
use super::literal::Literal;
use super::module::{Computation, Instruction, Module};
use super::op::Op;
use crate::array::ElementType;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (name, result) = (&self.name, &self.result_shape);
        let parameters = self.parameter_shapes.iter().format(", ");
        write!(f, "HloModule {name}, ")?;
        if !self.aliases.is_empty() {
            write!(f, "input_output_alias={{ {} }}, ", self.aliases.iter().format(", "))?;
        }
        writeln!(f, "entry_computation_layout={{({parameters})->{result}}}")?;
        for (id, computation) in self.computations() {
            let entry = if id == self.entry { "ENTRY " } else { "" };
            writeln!(f, "\n{entry}%{} {{", computation.name)?;
            for (index, instruction) in computation.instructions.iter().enumerate() {
                f.write_str(if index == computation.root.index() { "  ROOT " } else { "  " })?;
                Printer { f, module: self, computation }.instruction(instruction)?;
            }
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

struct Printer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    module: &'a Module,
    computation: &'a Computation,
}

impl Printer<'_, '_> {
    fn instruction(&mut self, instruction: &Instruction) -> Result {
        let Instruction { name, shape, op, operands, .. } = instruction;
        write!(self.f, "%{name} = {shape} {}(", op.name())?;
        let operands = operands.iter().map(|id| &self.computation.instructions[id.index()]);
        match op {
            Op::Parameter(number) => write!(self.f, "{number})"),
            Op::Constant(literal) => write!(self.f, "{literal})"),
            _ => write!(
                self.f,
                "{})",
                operands.clone().format_with(", ", |x, f| f(&format_args!("%{}", x.name)))
            ),
        }?;
        let first = operands.clone().next().and_then(|operand| operand.shape.as_array());
        self.attributes(op, first.is_some_and(|shape| shape.element() == ElementType::Pred))?;
        writeln!(self.f)
    }

    /// A `conditional` spells its branches differently if its selector, the first operand, is
    /// `pred`.
    fn attributes(&mut self, op: &Op, first_is_pred: bool) -> Result {
        match op {
            Op::Iota(dimension) => self.value("iota_dimension", dimension),
            Op::Compare(comparison) => {
                let named = Direction::NAMES.iter().filter(|(_, d)| *d == comparison.direction);
                self.value("direction", named.map(|(name, _)| name).format(""))?;
                if comparison.total_order { self.value("type", "TOTALORDER") } else { Ok(()) }
            }
            Op::ReducePrecision { exponent_bits, mantissa_bits } => {
                write!(self.f, ", exponent_bits={exponent_bits}, mantissa_bits={mantissa_bits}")
            }
            Op::Broadcast(dims) | Op::Transpose(dims) | Op::Reverse(dims) => {
                self.list("dimensions", dims)
            }
            Op::Slice(ranges) => self.list(
                "slice",
                ranges.iter().map(|r| format!("[{}:{}:{}]", r.start, r.limit, r.stride)),
            ),
            Op::Pad(padding) if !padding.is_empty() => {
                let dims = padding.iter().map(|p| format!("{}_{}_{}", p.low, p.high, p.interior));
                self.value("padding", dims.format("x"))
            }
            Op::Concatenate(dimension) => self.list("dimensions", [dimension]),
            Op::DynamicSlice(sizes) => self.list("dynamic_slice_sizes", sizes),
            Op::Gather(gather) => self.gather(gather),
            Op::Scatter { dimensions, combiner } => {
                self.scatter(dimensions)?;
                self.callee("to_apply", *combiner)
            }
            Op::Reduce { dimensions, reducer } => {
                self.list("dimensions", dimensions)?;
                self.callee("to_apply", *reducer)
            }
            Op::ReduceWindow { window, reducer } => {
                self.window(window)?;
                self.callee("to_apply", *reducer)
            }
            Op::SelectAndScatter { window, select, scatter } => {
                self.window(window)?;
                self.callee("select", *select)?;
                self.callee("scatter", *scatter)
            }
            Op::Dot(dot) => {
                self.list_if_any("lhs_batch_dims", &dot.lhs_batch)?;
                self.list("lhs_contracting_dims", &dot.lhs_contracting)?;
                self.list_if_any("rhs_batch_dims", &dot.rhs_batch)?;
                self.list("rhs_contracting_dims", &dot.rhs_contracting)
            }
            Op::Convolution(convolution) => self.convolution(convolution),
            Op::Sort { dimension, comparator } => {
                write!(self.f, ", dimensions={{{dimension}}}, is_stable=true")?;
                self.callee("to_apply", *comparator)
            }
            Op::TopK { k, largest } => write!(self.f, ", k={k}, largest={largest}"),
            Op::RngBitGenerator(RngAlgorithm::ThreeFry) => self.value("algorithm", "rng_three_fry"),
            Op::RngBitGenerator(RngAlgorithm::Philox) => self.value("algorithm", "rng_philox"),
            Op::GetTupleElement(index) => self.value("index", index),
            Op::Map(callee) | Op::Call(callee) => self.callee("to_apply", *callee),
            Op::Fusion(callee) => self.callee("kind=kLoop, calls", *callee),
            Op::While { condition, body } => {
                self.callee("condition", *condition)?;
                self.callee("body", *body)
            }
            Op::Conditional(branches) if first_is_pred => {
                self.callee("true_computation", branches[0])?;
                self.callee("false_computation", branches[1])
            }
            Op::Conditional(branches) => self
                .list("branch_computations", branches.iter().map(|&id| reference(self.module, id))),
            _ => Ok(()),
        }
    }

    fn value(&mut self, name: &str, value: impl Display) -> Result {
        write!(self.f, ", {name}={value}")
    }

    fn list(&mut self, name: &str, items: impl IntoIterator<Item: Display>) -> Result {
        write!(self.f, ", {name}={{{}}}", items.into_iter().format(","))
    }

    fn list_if_any(&mut self, name: &str, dims: &[usize]) -> Result {
        if dims.is_empty() { Ok(()) } else { self.list(name, dims) }
    }

    fn callee(&mut self, name: &str, id: ComputationId) -> Result {
        self.value(name, reference(self.module, id))
    }

    fn gather(&mut self, gather: &GatherDimensions) -> Result {
        self.list("offset_dims", &gather.offset_dims)?;
        self.list("collapsed_slice_dims", &gather.collapsed_slice_dims)?;
        self.list("start_index_map", &gather.start_index_map)?;
        self.list_if_any("operand_batching_dims", &gather.operand_batching_dims)?;
        self.list_if_any("start_indices_batching_dims", &gather.start_indices_batching_dims)?;
        self.value("index_vector_dim", gather.index_vector_dim)?;
        self.list("slice_sizes", &gather.slice_sizes)
    }

    fn scatter(&mut self, scatter: &ScatterDimensions) -> Result {
        self.list("update_window_dims", &scatter.update_window_dims)?;
        self.list("inserted_window_dims", &scatter.inserted_window_dims)?;
        self.list("scatter_dims_to_operand_dims", &scatter.scatter_dims_to_operand_dims)?;
        self.list_if_any("input_batching_dims", &scatter.input_batching_dims)?;
        self.list_if_any("scatter_indices_batching_dims", &scatter.scatter_indices_batching_dims)?;
        self.value("index_vector_dim", scatter.index_vector_dim)?;
        self.value("unique_indices", scatter.unique_indices)
    }

    fn convolution(&mut self, convolution: &Convolution) -> Result {
        self.window(&convolution.window)?;
        let input = labels(&convolution.input_dims, "bf");
        let kernel = labels(&convolution.kernel_dims, "oi");
        let output = labels(&convolution.output_dims, "bf");
        write!(self.f, ", dim_labels={input}_{kernel}->{output}")?;
        self.value("feature_group_count", convolution.feature_group_count)?;
        self.value("batch_group_count", convolution.batch_group_count)
    }

    fn window(&mut self, window: &[WindowDimension]) -> Result {
        type Field = fn(&WindowDimension) -> String;
        let fields: [(&str, Field); 6] = [
            ("size", |dim| dim.size.to_string()),
            ("stride", |dim| dim.stride.to_string()),
            ("pad", |dim| format!("{}_{}", dim.padding_low, dim.padding_high)),
            ("lhs_dilate", |dim| dim.base_dilation.to_string()),
            ("rhs_dilate", |dim| dim.window_dilation.to_string()),
            ("rhs_reversal", |dim| u8::from(dim.reversed).to_string()),
        ];
        let needed = fields.iter().filter(|(name, field)| {
            window.iter().any(|dim| *name == "size" || field(dim) != field(&Default::default()))
        });
        let parts =
            needed.map(|(name, field)| format!("{name}={}", window.iter().map(field).join("x")));
        write!(self.f, ", window={{{}}}", parts.format(" "))
    }
}

fn reference(module: &Module, id: ComputationId) -> String {
    format!("%{}", module.computations[id.0 as usize].name)
}

/// One part of `dim_labels`, such as `b01f`: `dims` gives the positions of the two letters and then
/// of the digits.
fn labels(dims: &[usize], letters: &str) -> String {
    let labelled = dims.iter().zip(letters.chars().chain('0'..='9'));
    labelled.sorted().map(|(_, label)| label).collect()
}

/// Prints the values as `constant` holds them: `{{1, 2}, {3, 4}}`.
impl Display for Literal {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write_rows(f, self.shape().element(), self.shape().dims(), self.bytes())
    }
}

fn write_rows(f: &mut Formatter<'_>, element: ElementType, dims: &[u64], bytes: &[u8]) -> Result {
    let ([open, close], element, count, inner) = match dims {
        [count, inner @ ..] => (["{", "}"], element, *count as usize, inner),
        [] if element.is_complex() => (["(", ")"], element.component(), 2, dims),
        [] => return write_scalar(f, element, bytes),
    };
    f.write_str(open)?;
    for row in 0..count {
        let size = bytes.len() / count;
        f.write_str(if row == 0 { "" } else { ", " })?;
        write_rows(f, element, inner, &bytes[row * size..][..size])?;
    }
    f.write_str(close)
}

fn write_scalar(f: &mut Formatter<'_>, element: ElementType, bytes: &[u8]) -> Result {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let unused = 64 - element.bits();
    match element.float_from_bits(bits) {
        Some(value) if value.is_nan() => write_nan(f, value, element, bits),
        Some(value) if element == ElementType::F64 => write!(f, "{value:?}"),
        Some(value) => write!(f, "{:?}", value as f32),
        None if element == ElementType::Pred => write!(f, "{}", bits != 0),
        None if element.is_signed() => write!(f, "{}", (bits << unused) as i64 >> unused),
        None => write!(f, "{bits}"),
    }
}

fn write_nan(f: &mut Formatter<'_>, value: f64, element: ElementType, bits: u64) -> Result {
    f.write_str(if value.is_sign_negative() { "-nan" } else { "nan" })?;
    // The payload is what differs from infinity. A type without infinities encodes one as its only
    // NaN, so the payload is 0.
    let infinity = element.float_to_bits(f64::INFINITY.copysign(value)).unwrap_or(bits);
    let payload = bits ^ infinity;
    // The default NaN has only the top mantissa bit set.
    let is_default = payload == 0 || payload << 1 == 1 << infinity.trailing_zeros();
    if is_default { Ok(()) } else { write!(f, "({payload:#x})") }
}
