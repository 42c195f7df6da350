//! `dot`, as a batched matrix product of views, or as a reduction where tiles would be mostly idle.

use std::rc::Rc;

use itertools::Itertools;

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use super::movement::{count, strided};
use crate::array::ElementType::{self, *};
use crate::array::Shape;
use crate::hlo::{BinaryOp, DotDimensions};
use crate::lower::graph::{Array, Attention, Axis, Kind, Multiplier, Product, View, product};

/// Sizes, each with a stride.
pub(super) type Dims = Vec<(u64, i128)>;

/// An operand, with its batch, free and contracting dimensions.
pub(super) struct Operand {
    pub array: Array,
    pub base: i128,
    pub batch: Dims,
    pub free: Dims,
    pub contracting: Dims,
}

impl Operand {
    fn new(array: Array, shape: &Shape, batch: &[usize], contracting: &[usize]) -> Operand {
        let dims = strided(shape.dims());
        let free = (0..dims.len()).filter(|dim| !batch.contains(dim) && !contracting.contains(dim));
        let pick = |chosen: &[usize]| chosen.iter().map(|&dim| dims[dim]).collect();
        Operand {
            array,
            base: 0,
            batch: pick(batch),
            free: pick(&free.collect_vec()),
            contracting: pick(contracting),
        }
    }

    pub fn view(&self, graph: &mut GraphBuilder, groups: &[&[(u64, i128)]]) -> Array {
        graph.view(self.array, self.base, groups.concat())
    }

    /// Whether a contracting dimension is contiguous in memory.
    fn contracts_minor_dim(&self) -> bool {
        self.contracting.iter().any(|&(size, stride)| size > 1 && stride == 1)
    }
}

/// The types of one product.
#[derive(Clone, Copy)]
pub(super) struct Arithmetic {
    pub multiplier: Multiplier,
    pub factor: ElementType,
    pub sum: ElementType,
    pub result: ElementType,
}

impl Arithmetic {
    /// Whether tiles suit a product. Otherwise each result is a reduction of its own.
    fn suits_tiles(self, [batch, m, n, k]: [u64; 4]) -> bool {
        let (short, long) = (m.min(n), m.max(n));
        match self.multiplier {
            // A few rows must share their reads of a large matrix.
            Multiplier::Scalar => k >= 8 && (short >= 16 || short >= 2 && long >= 128),
            // A block for each of very many tiny matrices would be slower than a thread for each result.
            _ => short >= 2 && k >= 2 && (batch <= 1024 || product(&[m, n, k]) >= 1024),
        }
    }
}

impl Flattener<'_> {
    pub(super) fn dot(
        &mut self,
        graph: &mut GraphBuilder,
        [(lhs, left), (rhs, right)]: [(Array, &Shape); 2],
        dims: &DotDimensions,
        result: ElementType,
    ) -> Array {
        let arithmetic = self.arithmetic(graph, [lhs, rhs], result);
        let [lhs, rhs] = [lhs, rhs].map(|it| graph.convert(it, arithmetic.factor));
        let left = Operand::new(lhs, left, &dims.lhs_batch, &dims.lhs_contracting);
        let right = Operand::new(rhs, right, &dims.rhs_batch, &dims.rhs_contracting);
        let attention = self.attention(graph, [&left, &right], arithmetic);
        attention.unwrap_or_else(|| self.contract(graph, [left, right], arithmetic, None))
    }

    pub(super) fn arithmetic(
        &self,
        graph: &GraphBuilder,
        factors: [Array; 2],
        result: ElementType,
    ) -> Arithmetic {
        let [x, y] = factors.map(|it| graph.type_of(it).element);
        let is_double = [x, y, result].iter().any(|element| element.component() == F64);
        let sum = match result {
            _ if result.is_complex() && is_double => C128,
            _ if result.is_float() && is_double => F64,
            _ if result.is_float() => F32,
            _ => result,
        };
        let (multiplier, factor, sum) = match (x, sum) {
            _ if !graph.parallel || !self.has_tensor_cores => (Multiplier::Scalar, sum, sum),
            (F16 | BF16, F32) if x == y => (Multiplier::TensorCores, x, sum),
            // Sums wrap, so a narrower result is the low part of the wide one.
            (S8, S8 | S16 | S32) if x == y => (Multiplier::TensorCores, x, S32),
            (_, F64) => (Multiplier::TensorCores, sum, sum),
            (_, F32) if self.allows_tf32 => (Multiplier::Tf32, sum, sum),
            _ => (Multiplier::Scalar, sum, sum),
        };
        Arithmetic { multiplier, factor, sum, result }
    }

    /// The product of two factors, as `[batch, left's free, right's free]`. For `shorter`, see [`Product`].
    pub(super) fn contract(
        &mut self,
        graph: &mut GraphBuilder,
        [mut x, mut y]: [Operand; 2],
        arithmetic: Arithmetic,
        shorter: Option<(u64, u64)>,
    ) -> Array {
        let Arithmetic { multiplier, sum, result, .. } = arithmetic;
        let sizes @ [batch, m, n, k] =
            [&x.batch, &x.free, &y.free, &x.contracting].map(|it| count(it));
        let results = product(&[batch, m, n]);
        let (terms, axis) = if graph.parallel && arithmetic.suits_tiles(sizes) {
            let operands = [
                x.view(graph, &[&x.batch, &x.free, &x.contracting]),
                y.view(graph, &[&y.batch, &y.contracting, &y.free]),
            ];
            let dot @ Product { parts, .. } =
                Product { shorter, ..Product::new(sizes, sum, multiplier) };
            if parts == 1 {
                return graph.add_one(Kind::Dot(dot), &operands, result, results);
            }
            let partial = graph.add_one(Kind::Dot(dot), &operands, sum, product(&[parts, results]));
            (partial, Axis { outer: 1, len: parts, inner: results })
        } else {
            (x.array, y.array) = (graph.convert(x.array, sum), graph.convert(y.array, sum));
            // The larger operand's layout decides between a row reduction and a column reduction.
            let (over_m, over_n) = ([(m, 0)], [(n, 0)]);
            let (left, right, axis) = if (if m > n { &x } else { &y }).contracts_minor_dim() {
                let axis = Axis { outer: results, len: k, inner: 1 };
                let left = x.view(graph, &[&x.batch, &x.free, &over_n, &x.contracting]);
                (left, y.view(graph, &[&y.batch, &over_m, &y.free, &y.contracting]), axis)
            } else {
                let axis = Axis { outer: batch, len: k, inner: product(&[m, n]) };
                let left = x.view(graph, &[&x.batch, &x.contracting, &x.free, &over_n]);
                (left, y.view(graph, &[&y.batch, &y.contracting, &over_m, &y.free]), axis)
            };
            (graph.binary(BinaryOp::Multiply, left, right), axis)
        };
        let zero = graph.filled(sum, 0, 1);
        let sums = graph.reduce_axis(&[terms], &[zero], axis, self.adder(sum))[0];
        graph.convert(sums, result)
    }
}

impl GraphBuilder {
    /// Where only a transpose reads a product, the product is stored in that order from the start.
    pub(super) fn fold_transposes_into_products(&mut self) {
        let users = self.region.user_counts();
        // For each node, the product that it is, in its order by now.
        let mut products =
            (0..users.len()).map(|at| self.region.nodes[at].layout().map(|_| at)).collect_vec();
        for index in (0..users.len()).filter(|&at| users[at] > 0) {
            let node = &self.region.nodes[index];
            let (Kind::View(view), &[source]) = (&node.kind, &node.operands[..]) else { continue };
            let (count, product) = (
                self.type_of(source).count,
                products[source.node].filter(|_| users[source.node] == 1),
            );
            let Some((product, inverse)) = product.and_then(|it| Some((it, view.inverse(count)?)))
            else {
                continue;
            };
            if let Kind::Dot(Product { layout, .. }) | Kind::Attention(Attention { layout, .. }) =
                &mut Rc::make_mut(&mut self.region.nodes[product]).kind
            {
                layout.push(inverse);
            }
            products[index] = Some(product);
            Rc::make_mut(&mut self.region.nodes[index]).kind =
                Kind::View(View { base: 0, dims: vec![(count, 1)] });
        }
    }
}
