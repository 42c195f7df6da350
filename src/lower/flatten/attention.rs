//! Recognizes a product whose factor is the softmax of another product, and makes one node of them.
//!
//! ```text
//! scores  = any elementwise function of dot(Q, K), a mask, a bias and so on
//! shares  = exp(scores - max(scores))
//! weights = shares / sum(shares)
//! result  = dot(weights, V)
//! ```
//!
//! Between the steps may lie any transposes, broadcasts and reshapes that strides can express, and
//! conversions between floats. So each array is followed together with a view of it as `[batch..., queries..., keys]`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use super::movement::count;
use super::product::{Arithmetic, Dims, Operand};
use crate::array::ElementType::{BF16, F16, F32};
use crate::hlo::{BinaryOp, Op, UnaryOp};
use crate::lower::graph::{Array, ArrayType, Attention, Kind, Multiplier, Product, View, product};

/// With fewer queries a block is one warp, and two products spread the keys over more of the GPU, unless
/// the batch is large.
const MIN_QUERIES: u64 = 16;
const LARGE_BATCH: u64 = 512;
/// The most operations between the first product and the softmax.
const MAX_SCORE_DEPTH: u32 = 12;
const MAX_EXTRAS: usize = 8;

/// A block keeps whole rows of the result in registers, and of each factor in shared memory.
fn max_head(multiplier: Multiplier) -> u64 {
    if multiplier == Multiplier::TensorCores { 256 } else { 128 }
}

/// An array, as the weights' elements meet it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Seen {
    array: Array,
    view: View,
}

impl Seen {
    fn with(&self, array: Array) -> Seen {
        Seen { array, view: self.view.clone() }
    }
}

impl Flattener<'_> {
    /// The product of two factors, if one of them is such a softmax.
    pub(super) fn attention(
        &mut self,
        graph: &mut GraphBuilder,
        [x, y]: [&Operand; 2],
        arithmetic: Arithmetic,
    ) -> Option<Array> {
        (graph.parallel && arithmetic.sum == F32).then_some(())?;
        self.weighted_sum(graph, [x, y], arithmetic).or_else(|| {
            let [batch, m, n] = [&x.batch, &x.free, &y.free].map(|it| count(it));
            let swapped = self.weighted_sum(graph, [y, x], arithmetic)?;
            Some(graph.transpose(swapped, &[batch, n, m], &[0, 2, 1]))
        })
    }

    fn weighted_sum(
        &mut self,
        graph: &mut GraphBuilder,
        [weights, values]: [&Operand; 2],
        arithmetic: Arithmetic,
    ) -> Option<Array> {
        let &[key_dim] = &weights.contracting[..] else { return None };
        let [batch, queries, width] =
            [&weights.batch, &weights.free, &values.free].map(|it| count(it));
        let pays = queries >= MIN_QUERIES || batch >= LARGE_BATCH;
        (pays && batch > 0 && key_dim.0 > 1 && width > 0).then_some(())?;
        let dims = [&weights.batch[..], &weights.free, &[key_dim]].concat();
        let dims = dims
            .into_iter()
            .map(|(size, stride)| (size, if size == 1 { 0 } else { stride }))
            .collect();
        let scores = self.under_softmax(
            graph,
            Seen { array: weights.array, view: View { base: weights.base, dims } },
        )?;
        let dot = graph.product_within(&scores, MAX_SCORE_DEPTH)?;
        let (depth, first, [q, k]) = graph.queries_and_keys(&dot, weights.batch.len())?;
        (depth.max(width) <= max_head(first).min(max_head(arithmetic.multiplier))).then_some(())?;

        let mut function = ScoreFunction::new(graph, dot);
        let score = function.translate(graph, scores, MAX_SCORE_DEPTH);
        let ScoreFunction { mut scalars, extras, .. } = function;
        (extras.len() <= MAX_EXTRAS).then_some(())?;
        let score = scalars.convert(score, F32);
        let attention = Attention {
            batch,
            queries,
            keys: key_dim.0,
            depth,
            width,
            score: self.add_region(scalars.finish(vec![score])),
            multipliers: [first, arithmetic.multiplier],
            layout: Vec::new(),
        };
        let v = values.view(graph, &[&values.batch, &values.contracting, &values.free]);
        let operands = [vec![q, k, v], extras].concat();
        Some(graph.add_one(
            Kind::Attention(attention),
            &operands,
            arithmetic.result,
            product(&[batch, queries, width]),
        ))
    }

    /// The scores of which some weights are the softmax along the keys.
    fn under_softmax(&self, graph: &GraphBuilder, weights: Seen) -> Option<Seen> {
        let [shares, sum] = graph.operands_of(&weights, Op::Binary(BinaryOp::Divide))?;
        let [shifted] = graph.operands_of(&shares, Op::Unary(UnaryOp::Exp))?;
        let [scores, top] = graph.operands_of(&shifted, Op::Binary(BinaryOp::Subtract))?;
        // JAX applies the initial value of a maximum once more.
        let top = match graph.operands_of(&top, Op::Binary(BinaryOp::Maximum)) {
            Some([x, y]) if graph.is_filled_with(y.array, f64::NEG_INFINITY) => x,
            Some([x, y]) if graph.is_filled_with(x.array, f64::NEG_INFINITY) => y,
            _ => top,
        };
        let reduces = |result: Seen, op, initial, elements: &Seen| {
            let Seen { array, view: View { base, mut dims } } = graph.past_conversions(result);
            let node = graph.region.node(array);
            let (Kind::Reduce(it), &[operand, start]) = (&node.kind, &node.operands[..]) else {
                return false;
            };
            let (len, key_dim) = (i128::from(it.axis.len), dims.pop());
            dims.iter_mut().for_each(|dim| dim.1 *= len);
            dims.push((it.axis.len, 1));
            let reduced = Seen { array: operand, view: View { base: base * len, dims } };
            (key_dim, it.axis.inner) == (Some((it.axis.len, 0)), 1)
                && self.regions[it.combiner].binary_op() == Some(op)
                && graph.is_filled_with(start, initial)
                && graph.past_conversions(reduced) == graph.past_conversions(elements.clone())
        };
        let is_softmax = reduces(sum, BinaryOp::Add, 0.0, &shares)
            && reduces(top, BinaryOp::Maximum, f64::NEG_INFINITY, &scores);
        is_softmax.then_some(scores)
    }
}

impl GraphBuilder {
    fn past_views(&self, mut seen: Seen) -> Seen {
        while let Kind::View(inner) = &self.region.node(seen.array).kind
            && let Some(view) = seen.view.through(inner, &self.offsets)
        {
            seen = Seen { array: self.region.node(seen.array).operands[0], view };
        }
        seen
    }

    fn past_conversions(&self, seen: Seen) -> Seen {
        let mut seen = self.past_views(seen);
        loop {
            let node = self.region.node(seen.array);
            let is_float = |it| matches!(self.type_of(it).element, F16 | BF16 | F32);
            if node.kind != Kind::Elementwise(Op::Convert)
                || !is_float(seen.array)
                || !is_float(node.operands[0])
            {
                return seen;
            }
            seen = self.past_views(seen.with(node.operands[0]));
        }
    }

    fn operands_of<const N: usize>(&self, seen: &Seen, op: Op) -> Option<[Seen; N]> {
        let seen = self.past_conversions(seen.clone());
        let node =
            Some(self.region.node(seen.array)).filter(|it| it.kind == Kind::Elementwise(op))?;
        node.operands.iter().map(|&operand| seen.with(operand)).collect_array()
    }

    fn is_filled_with(&self, array: Array, value: f64) -> bool {
        let view = View { base: 0, dims: Dims::new() };
        let Some(scalar) = self.as_scalar(array) else { return false };
        let scalar = self.past_conversions(Seen { array: scalar, view }).array;
        let Kind::Constant(bytes) = &self.region.node(scalar).kind else { return false };
        let bits = bytes.iter().rev().fold(0, |high: u64, &byte| high << 8 | u64::from(byte));
        self.type_of(scalar).element.float_from_bits(bits) == Some(value)
    }

    /// The queries and the keys as operands of [`Attention`], with their depth and what multiplies them.
    /// The view's first `batch_rank` dimensions are the batch.
    fn queries_and_keys(
        &mut self,
        dot: &Seen,
        batch_rank: usize,
    ) -> Option<(u64, Multiplier, [Array; 2])> {
        let node = self.region.node(dot.array).clone();
        let Kind::Dot(Product { m, n, k, multiplier, sum: F32, parts: 1, .. }) = node.kind else {
            return None;
        };
        (dot.view.base == 0).then_some(())?;
        let (&(keys, key_stride), others) = dot.view.dims.split_last()?;
        let [m, n, depth] = [m, n, k].map(i128::from);
        // Each side is its operand, its size, its stride in the product, and its two strides in the operand.
        let sides = [(node.operands[0], m, n, [depth, 1]), (node.operands[1], n, 1, [1, n])];
        let key_side = sides.iter().position(|it| (it.1, it.2) == (keys.into(), key_stride))?;
        let ((q, queries, query_stride, in_q), (k_array, _, _, in_k)) =
            (sides[1 - key_side], sides[key_side]);
        let (mut q_dims, mut k_dims, mut last_query) = (Dims::new(), Dims::new(), 0);
        for (at, &(size, stride)) in others.iter().enumerate() {
            let (matrices, within) = (stride / (m * n), stride % (m * n));
            let step = within / query_stride;
            // All queries of one matrix of the second product must meet the same keys.
            (stride >= 0 && within % query_stride == 0 && (at < batch_rank || matrices == 0))
                .then_some(())?;
            last_query += i128::from(size - 1) * step;
            q_dims.push((size, matrices * queries * depth + step * in_q[0]));
            k_dims.extend((at < batch_rank).then_some((size, matrices * i128::from(keys) * depth)));
        }
        (last_query < queries).then_some(())?;
        q_dims.push((k, in_q[1]));
        k_dims.extend([(k, in_k[1]), (keys, in_k[0])]);
        Some((k, multiplier, [self.view(q, 0, q_dims), self.view(k_array, 0, k_dims)]))
    }

    /// A product that an array is an elementwise function of.
    fn product_within(&self, seen: &Seen, depth: u32) -> Option<Seen> {
        let seen = self.past_views(seen.clone());
        let node = self.region.node(seen.array);
        match node.kind {
            Kind::Dot(_) => Some(seen),
            Kind::Elementwise(_) if depth > 0 => node
                .operands
                .iter()
                .unique()
                .find_map(|&it| self.product_within(&seen.with(it), depth - 1)),
            _ => None,
        }
    }
}

/// Builds the function from a dot product to its score, on scalars.
struct ScoreFunction {
    scalars: GraphBuilder,
    /// The arrays that its further parameters are elements of.
    extras: Vec<Array>,
    translated: FxHashMap<Seen, Array>,
}

impl ScoreFunction {
    fn new(graph: &GraphBuilder, dot: Seen) -> ScoreFunction {
        let mut scalars = GraphBuilder::new("score", false);
        let sum = scalars.parameter(ArrayType { element: F32, count: 1 });
        let rounded = scalars.convert(sum, graph.type_of(dot.array).element);
        ScoreFunction {
            scalars,
            extras: Vec::new(),
            translated: FxHashMap::from_iter([(dot, rounded)]),
        }
    }

    fn translate(&mut self, graph: &mut GraphBuilder, seen: Seen, depth: u32) -> Array {
        let seen = graph.past_views(seen);
        if let Some(&known) = self.translated.get(&seen) {
            return known;
        }
        let (node, ty) = (graph.region.nodes[seen.array.node].clone(), graph.type_of(seen.array));
        let scalar = match &node.kind {
            Kind::Constant(bytes) if ty.count == 1 => self.scalars.constant(ty.element, bytes),
            Kind::Elementwise(op) if graph.product_within(&seen, depth).is_some() => {
                let operands = node
                    .operands
                    .iter()
                    .map(|&it| self.translate(graph, seen.with(it), depth - 1))
                    .collect_vec();
                self.scalars.elementwise(op.clone(), &operands, ty.element)
            }
            _ => {
                self.extras.push(graph.view(seen.array, seen.view.base, seen.view.dims.clone()));
                self.scalars.parameter(ArrayType { count: 1, ..ty })
            }
        };
        *self.translated.entry(seen).or_insert(scalar)
    }
}
