//! `dot` and `convolution`, as batched matrix products of views.

use itertools::Itertools;

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use super::movement::{count, strided};
use crate::array::{ElementType, Shape};
use crate::hlo::{BinaryOp, Convolution, DotDimensions, WindowDimension};
use crate::lower::graph::{Array, Axis, Kind, product};

/// A product with a shorter side than this would leave most of a tile idle, so it is a reduction.
const MIN_TILED_SIDE: u64 = 16;

/// An operand, with the sizes and strides of its batch, free and contracting dimensions.
struct Operand {
    array: Array,
    batch: Vec<(u64, i128)>,
    free: Vec<(u64, i128)>,
    contracting: Vec<(u64, i128)>,
}

impl Operand {
    fn new(array: Array, shape: &Shape, batch: &[usize], contracting: &[usize]) -> Operand {
        let dims = strided(shape.dims());
        let free = (0..dims.len()).filter(|dim| !batch.contains(dim) && !contracting.contains(dim));
        let pick = |chosen: &[usize]| chosen.iter().map(|&dim| dims[dim]).collect();
        Operand {
            array,
            batch: pick(batch),
            free: pick(&free.collect_vec()),
            contracting: pick(contracting),
        }
    }

    fn view(&self, graph: &mut GraphBuilder, groups: &[&[(u64, i128)]]) -> Array {
        graph.view(self.array, 0, groups.concat())
    }

    /// Whether a contracting dimension is contiguous in memory.
    fn contracts_minor_dim(&self) -> bool {
        self.contracting.iter().any(|&(size, stride)| size > 1 && stride == 1)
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
        let left = Operand::new(lhs, left, &dims.lhs_batch, &dims.lhs_contracting);
        let right = Operand::new(rhs, right, &dims.rhs_batch, &dims.rhs_contracting);
        self.contract(graph, left, right, result)
    }

    /// The product of the input's windows and the kernel, with the groups as the batch dimension.
    pub(super) fn convolution(
        &mut self,
        graph: &mut GraphBuilder,
        [(input, input_shape), (kernel, kernel_shape)]: [(Array, &Shape); 2],
        convolution: &Convolution,
        result: &Shape,
    ) -> Array {
        let Convolution { window, input_dims, kernel_dims, output_dims, .. } = convolution;
        let (by_feature, by_batch) =
            (convolution.feature_group_count, convolution.batch_group_count);
        let mut full_window = vec![WindowDimension::default(); input_dims.len()];
        input_dims[2..].iter().zip(window).for_each(|(&dim, &w)| full_window[dim] = w);
        // Widening first gives a zero to pad with, which not every 8-bit float has.
        let wide = accumulator(input_shape.element(), kernel_shape.element(), result.element());
        let (input, zero) = (graph.convert(input, wide), graph.filled(wide, 0, 1));
        let (array, [positions, elements]) =
            graph.windowed(input, zero, input_shape.dims(), &full_window);
        let spatial =
            |dims: &[(u64, i128)]| input_dims[2..].iter().map(|&dim| dims[dim]).collect_vec();
        let (batch_groups, batch) = grouped(positions[input_dims[0]], by_batch);
        let (feature_groups, features) = grouped(positions[input_dims[1]], by_feature);
        let left = Operand {
            array,
            batch: vec![batch_groups, feature_groups],
            free: [vec![batch], spatial(&positions)].concat(),
            contracting: [spatial(&elements), vec![features]].concat(),
        };

        let reversed = kernel_dims[2..].iter().zip(window).filter(|(_, w)| w.reversed);
        let array =
            graph.reverse(kernel, kernel_shape.dims(), &reversed.map(|r| *r.0).collect_vec());
        let dims = strided(kernel_shape.dims());
        let (groups, outputs) = grouped(dims[kernel_dims[0]], by_batch * by_feature);
        let contracting =
            kernel_dims[2..].iter().chain([&kernel_dims[1]]).map(|&dim| dims[dim]).collect();
        let right = Operand { array, batch: vec![groups], free: vec![outputs], contracting };

        // The product is [group, batch, spatial..., feature within the group].
        let sizes = right.batch.iter().chain(&left.free).chain(&right.free).map(|dim| dim.0);
        let dims = strided(&sizes.collect_vec());
        let mut order = vec![Vec::new(); output_dims.len()];
        order[output_dims[0]] = vec![dims[1]];
        order[output_dims[1]] = vec![dims[0], dims[dims.len() - 1]];
        output_dims[2..].iter().zip(&dims[2..]).for_each(|(&to, &dim)| order[to] = vec![dim]);
        let sums = self.contract(graph, left, right, result.element());
        graph.view(sums, 0, order.concat())
    }

    /// The product, as `[batch, left's free, right's free]`.
    fn contract(
        &mut self,
        graph: &mut GraphBuilder,
        mut x: Operand,
        mut y: Operand,
        result: ElementType,
    ) -> Array {
        let element =
            accumulator(graph.type_of(x.array).element, graph.type_of(y.array).element, result);
        let (batch, m, n, k) =
            (count(&x.batch), count(&x.free), count(&y.free), count(&x.contracting));
        (x.array, y.array) = (graph.convert(x.array, element), graph.convert(y.array, element));
        let sums = if graph.parallel && m.min(n) >= MIN_TILED_SIDE && k >= MIN_TILED_SIDE / 2 {
            let operands = [
                x.view(graph, &[&x.batch, &x.free, &x.contracting]),
                y.view(graph, &[&y.batch, &y.contracting, &y.free]),
            ];
            graph.add_one(Kind::Dot { batch, m, n, k }, &operands, element, product(&[batch, m, n]))
        } else {
            // The larger operand's layout decides between a row reduction and a column reduction.
            let (over_m, over_n) = ([(m, 0)], [(n, 0)]);
            let (left, right, axis) = if (if m > n { &x } else { &y }).contracts_minor_dim() {
                let axis = Axis { outer: product(&[batch, m, n]), len: k, inner: 1 };
                let left = x.view(graph, &[&x.batch, &x.free, &over_n, &x.contracting]);
                (left, y.view(graph, &[&y.batch, &over_m, &y.free, &y.contracting]), axis)
            } else {
                let axis = Axis { outer: batch, len: k, inner: product(&[m, n]) };
                let left = x.view(graph, &[&x.batch, &x.contracting, &x.free, &over_n]);
                (left, y.view(graph, &[&y.batch, &y.contracting, &over_m, &y.free]), axis)
            };
            let (products, zero) =
                (graph.binary(BinaryOp::Multiply, left, right), graph.filled(element, 0, 1));
            graph.reduce_axis(&[products], &[zero], axis, self.adder(element))[0]
        };
        graph.convert(sums, result)
    }
}

/// Splits a strided dimension into the groups and the positions within a group.
fn grouped((size, stride): (u64, i128), groups: u64) -> ((u64, i128), (u64, i128)) {
    ((groups, stride * i128::from(size / groups)), (size / groups, stride))
}

/// The type in which products are summed.
fn accumulator(x: ElementType, y: ElementType, result: ElementType) -> ElementType {
    let double = [x, y, result].iter().any(|element| element.component() == ElementType::F64);
    match result {
        _ if result.is_complex() && double => ElementType::C128,
        _ if result.is_float() && double => ElementType::F64,
        _ if result.is_float() => ElementType::F32,
        _ => result,
    }
}
