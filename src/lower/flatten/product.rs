//! `dot` and `convolution`, as batched matrix products of views.

use itertools::Itertools;

use super::builder::Graph;
use super::flattener::Flattener;
use super::movement::{count, strided};
use crate::array::{ElementType, Shape};
use crate::hlo::{BinaryOp, Convolution, DotDimensions, WindowDimension};
use crate::lower::graph::{Array, Axis, Kind, product};

/// Thinner products than this would leave most of a tile idle.
const LEAST_TILED_SIDE: u64 = 16;

/// An operand, with the sizes and strides of its batch, free and contracting dimensions.
struct Factor {
    array: Array,
    batch: Vec<(u64, i128)>,
    free: Vec<(u64, i128)>,
    summed: Vec<(u64, i128)>,
}

impl Factor {
    fn new(array: Array, shape: &Shape, batch: &[usize], summed: &[usize]) -> Factor {
        let dims = strided(shape.dims());
        let free = (0..dims.len()).filter(|dim| !batch.contains(dim) && !summed.contains(dim));
        let pick = |chosen: &[usize]| chosen.iter().map(|&dim| dims[dim]).collect();
        Factor { array, batch: pick(batch), free: pick(&free.collect_vec()), summed: pick(summed) }
    }

    fn view(&self, graph: &mut Graph, groups: &[&[(u64, i128)]]) -> Array {
        graph.view(self.array, 0, groups.concat())
    }

    /// Whether neighbours in memory are summed together.
    fn sums_along_memory(&self) -> bool {
        self.summed.iter().any(|&(size, stride)| size > 1 && stride == 1)
    }
}

impl Flattener<'_> {
    pub(super) fn dot(
        &mut self,
        graph: &mut Graph,
        [(lhs, left), (rhs, right)]: [(Array, &Shape); 2],
        dims: &DotDimensions,
        result: ElementType,
    ) -> Array {
        let left = Factor::new(lhs, left, &dims.lhs_batch, &dims.lhs_contracting);
        let right = Factor::new(rhs, right, &dims.rhs_batch, &dims.rhs_contracting);
        self.contract(graph, left, right, result)
    }

    /// Groups are the batch of a product between the input's windows and the kernel.
    pub(super) fn convolution(
        &mut self,
        graph: &mut Graph,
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
        let (array, [positions, places]) =
            graph.windowed(input, zero, input_shape.dims(), &full_window);
        let spatial =
            |dims: &[(u64, i128)]| input_dims[2..].iter().map(|&dim| dims[dim]).collect_vec();
        let (batch_groups, batch) = grouped(positions[input_dims[0]], by_batch);
        let (feature_groups, features) = grouped(positions[input_dims[1]], by_feature);
        let left = Factor {
            array,
            batch: vec![batch_groups, feature_groups],
            free: [vec![batch], spatial(&positions)].concat(),
            summed: [spatial(&places), vec![features]].concat(),
        };

        let reversed = kernel_dims[2..].iter().zip(window).filter(|(_, w)| w.reversed);
        let array =
            graph.reverse(kernel, kernel_shape.dims(), &reversed.map(|r| *r.0).collect_vec());
        let dims = strided(kernel_shape.dims());
        let (groups, outputs) = grouped(dims[kernel_dims[0]], by_batch * by_feature);
        let summed =
            kernel_dims[2..].iter().chain([&kernel_dims[1]]).map(|&dim| dims[dim]).collect();
        let right = Factor { array, batch: vec![groups], free: vec![outputs], summed };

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
        graph: &mut Graph,
        mut x: Factor,
        mut y: Factor,
        result: ElementType,
    ) -> Array {
        let element =
            accumulator(graph.extent(x.array).element, graph.extent(y.array).element, result);
        let (batch, m, n, k) = (count(&x.batch), count(&x.free), count(&y.free), count(&x.summed));
        (x.array, y.array) = (graph.convert(x.array, element), graph.convert(y.array, element));
        let sums = if graph.parallel && m.min(n) >= LEAST_TILED_SIDE && k >= LEAST_TILED_SIDE / 2 {
            let operands = [
                x.view(graph, &[&x.batch, &x.free, &x.summed]),
                y.view(graph, &[&y.batch, &y.summed, &y.free]),
            ];
            graph.add_one(Kind::Dot { batch, m, n, k }, &operands, element, product(&[batch, m, n]))
        } else {
            // The larger operand decides whether threads share a row or walk down columns.
            let (over_m, over_n) = ([(m, 0)], [(n, 0)]);
            let (left, right, axis) = if (if m > n { &x } else { &y }).sums_along_memory() {
                let axis = Axis { outer: product(&[batch, m, n]), len: k, inner: 1 };
                let left = x.view(graph, &[&x.batch, &x.free, &over_n, &x.summed]);
                (left, y.view(graph, &[&y.batch, &over_m, &y.free, &y.summed]), axis)
            } else {
                let axis = Axis { outer: batch, len: k, inner: product(&[m, n]) };
                let left = x.view(graph, &[&x.batch, &x.summed, &x.free, &over_n]);
                (left, y.view(graph, &[&y.batch, &y.summed, &over_m, &y.free]), axis)
            };
            let (products, zero) =
                (graph.binary(BinaryOp::Multiply, left, right), graph.filled(element, 0, 1));
            graph.reduce_axis(&[products], &[zero], axis, self.adder(element))[0]
        };
        graph.convert(sums, result)
    }
}

/// A dimension as its groups and the positions within one.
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
