//! `convolution`, as the product of the input's windows and the kernel, with the groups as the batch.
//!
//! The input gradient of a strided convolution dilates its input by `s`, so most terms are zero. Counted
//! from the kernel's far end, output `s * q + r` meets only the taps `r + s * j`, each on input `q - j`. Such
//! a dimension is therefore split into `s` *phases* `r`, which are dense convolutions of the same windows.

use itertools::{Itertools, izip};

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use super::movement::{count, strided};
use super::product::{Dims, Operand};
use crate::array::Shape;
use crate::hlo::{Convolution, Padding, SliceRange, WindowDimension};
use crate::lower::graph::Array;

/// One spatial dimension. Without dilation it has one phase.
struct Spatial {
    /// The windows on the input.
    window: WindowDimension,
    /// The distance between the outputs of one phase, and how many phases have any tap.
    period: u64,
    phases: u64,
    /// The kernel's own size.
    taps: u64,
    /// How many outputs the phases give before the first that is wanted.
    skipped: u64,
}

impl Spatial {
    fn new(window: WindowDimension, input: u64, output: u64, may_split: bool) -> Spatial {
        let (period, taps) = (window.base_dilation, window.size);
        if !may_split || period == 1 || (window.stride, window.window_dilation) != (1, 1) {
            return Spatial { window, period: 1, phases: 1, taps, skipped: 0 };
        }
        let (s, size) = (period as i64, taps.div_ceil(period));
        let first = taps as i64 - 1 - window.padding_low;
        let [low, high] = [first, first + output as i64 - 1].map(|it| it.div_euclid(s));
        let (padding_low, padding_high) = (size as i64 - 1 - low, high + 1 - input as i64);
        let window =
            WindowDimension { size, padding_low, padding_high, base_dilation: 1, ..window };
        Spatial {
            window,
            period,
            phases: period.min(taps),
            taps,
            skipped: first.rem_euclid(s) as u64,
        }
    }

    fn is_split(&self) -> bool {
        self.period > 1
    }

    /// The taps that the last phases lack. Where there are none, the phases are further columns of one
    /// product. Otherwise they are matrices of a batch, in which the input too is zero at those taps.
    fn missing_taps(&self) -> u64 {
        self.phases * self.window.size - self.taps
    }
}

impl Flattener<'_> {
    pub(super) fn convolution(
        &mut self,
        graph: &mut GraphBuilder,
        [(input, input_shape), (kernel, kernel_shape)]: [(Array, &Shape); 2],
        convolution: &Convolution,
        result: &Shape,
    ) -> Array {
        let Convolution { window, input_dims, output_dims, .. } = convolution;
        let may_split = graph.parallel
            && [input_shape, kernel_shape, result].iter().all(|it| it.element_count() > 0);
        let spatial = izip!(window, &input_dims[2..], &output_dims[2..])
            .map(|(&w, &from, &to)| {
                Spatial::new(w, input_shape.dims()[from], result.dims()[to], may_split)
            })
            .collect_vec();
        // Converting first gives a zero to pad with, which not every 8-bit float has.
        let arithmetic = self.arithmetic(graph, [input, kernel], result.element());
        let [input, kernel] = [input, kernel].map(|it| graph.convert(it, arithmetic.factor));
        let mut left = graph.input_windows(input, input_shape.dims(), convolution, &spatial);
        let right = graph.kernel_taps(kernel, kernel_shape.dims(), convolution, &spatial);

        // The last phases of the first dimension have no use for the last of its taps.
        let shorter = spatial.first().filter(|it| it.missing_taps() > 0).map(|it| {
            let (matrices, depth) = (count(&left.batch), count(&left.contracting));
            (matrices / it.phases * (it.phases - it.missing_taps()), depth - depth / it.window.size)
        });
        // In a weight gradient the batch is what lies together in memory. As the last of the rows'
        // dimensions, it can be read in vectors.
        let turns = usize::from(left.free[0].1 == 1);
        left.free.rotate_left(turns);
        let sizes = right.batch.iter().chain(&left.free).chain(&right.free).map(|dim| dim.0);
        let mut dims = strided(&sizes.collect_vec());
        dims[right.batch.len()..][..left.free.len()].rotate_right(turns);
        let sums = self.contract(graph, [left, right], arithmetic, shorter);
        graph.interleaved(sums, &dims, (result.dims(), output_dims), &spatial)
    }
}

impl GraphBuilder {
    fn input_windows(
        &mut self,
        input: Array,
        dims: &[u64],
        convolution: &Convolution,
        spatial: &[Spatial],
    ) -> Operand {
        let Convolution { input_dims, batch_group_count, feature_group_count, .. } = convolution;
        let mut window = vec![WindowDimension::default(); dims.len()];
        input_dims[2..].iter().zip(spatial).for_each(|(&dim, it)| window[dim] = it.window);
        let zero = self.filled(self.type_of(input).element, 0, 1);
        let (array, [positions, elements]) = self.windowed(input, zero, dims, &window);
        let (mut base, mut phases, mut taps) = (0, Dims::new(), Dims::new());
        for (&dim, it) in input_dims[2..].iter().zip(spatial) {
            let (size, stride) = elements[dim];
            base += if it.is_split() { i128::from(size - 1) * stride } else { 0 };
            taps.push((size, if it.is_split() { -stride } else { stride }));
            phases.push((if it.missing_taps() > 0 { it.phases } else { 1 }, 0));
        }
        let (batch_groups, batch) = grouped(positions[input_dims[0]], *batch_group_count);
        let (feature_groups, features) = grouped(positions[input_dims[1]], *feature_group_count);
        let windows = Operand {
            array,
            base,
            batch: [phases, vec![batch_groups, feature_groups]].concat(),
            free: [batch]
                .into_iter()
                .chain(input_dims[2..].iter().map(|&dim| positions[dim]))
                .collect(),
            contracting: [taps, vec![features]].concat(),
        };
        if spatial.iter().all(|it| it.missing_taps() == 0) {
            windows
        } else {
            self.without_missing_taps(windows, spatial, zero)
        }
    }

    /// A zero in the kernel alone would turn an infinite input into NaN.
    fn without_missing_taps(&mut self, it: Operand, spatial: &[Spatial], zero: Array) -> Operand {
        let rank = spatial.len();
        let (outer, features) = ([&it.batch[rank..], &it.free].concat(), it.contracting[rank]);
        let taps = (0..rank).flat_map(|dim| [it.contracting[dim], it.batch[dim]]).collect_vec();
        let all = it.view(self, &[&outer, &taps, &[features]]);
        // Each tap and its phase make one dimension, whose end is cut off and then padded again.
        let cut = spatial
            .iter()
            .zip(taps.chunks(2))
            .map(|(it, pair)| (count(pair), -(it.missing_taps() as i64)));
        let cut =
            outer.iter().map(|dim| (dim.0, 0)).chain(cut).chain([(features.0, 0)]).collect_vec();
        let at_end = |high| Padding { high, ..Padding::default() };
        let (kept, sizes) =
            self.pad(all, zero, cut.iter().map(|&(size, high)| (size, at_end(high))).collect());
        let (array, _) = self.pad(
            kept,
            zero,
            sizes.into_iter().zip(cut.iter().map(|it| at_end(-it.1))).collect(),
        );

        let dims =
            strided(&outer.iter().chain(&taps).chain([&features]).map(|dim| dim.0).collect_vec());
        let (outer, rest) = dims.split_at(outer.len());
        let (groups, free) = outer.split_at(2);
        let phases = rest.iter().skip(1).step_by(2);
        let (batch, contracting) =
            (phases.chain(groups).copied().collect(), rest.iter().step_by(2).copied().collect());
        Operand { array, base: 0, batch, free: free.into(), contracting }
    }

    fn kernel_taps(
        &mut self,
        kernel: Array,
        dims: &[u64],
        convolution: &Convolution,
        spatial: &[Spatial],
    ) -> Operand {
        let Convolution { kernel_dims, batch_group_count, feature_group_count, .. } = convolution;
        let reversed = kernel_dims[2..]
            .iter()
            .zip(spatial)
            .filter(|(_, it)| it.window.reversed != it.is_split());
        let kernel = self.reverse(kernel, dims, &reversed.map(|it| *it.0).collect_vec());
        let mut padding = dims.iter().map(|&size| (size, Padding::default())).collect_vec();
        kernel_dims[2..]
            .iter()
            .zip(spatial)
            .for_each(|(&dim, it)| padding[dim].1.high = it.missing_taps() as i64);
        let zero = self.filled(self.type_of(kernel).element, 0, 1);
        let (array, dims) = self.pad(kernel, zero, padding);

        let (dims, [mut batch, mut free, mut contracting]) =
            (strided(&dims), <[Dims; 3]>::default());
        for (&dim, it) in kernel_dims[2..].iter().zip(spatial) {
            let (stride, is_batched) = (dims[dim].1, it.missing_taps() > 0);
            batch.push((if is_batched { it.phases } else { 1 }, stride));
            free.push((if is_batched { 1 } else { it.phases }, stride));
            contracting.push((it.window.size, stride * i128::from(it.phases)));
        }
        let (groups, outputs) =
            grouped(dims[kernel_dims[0]], batch_group_count * feature_group_count);
        batch.push(groups);
        free.push(outputs);
        contracting.push(dims[kernel_dims[1]]);
        Operand { array, base: 0, batch, free, contracting }
    }

    /// The result, from the dimensions `[phases..., group, batch, positions..., phases..., feature]` of a product.
    fn interleaved(
        &mut self,
        sums: Array,
        dims: &[(u64, i128)],
        (result, output_dims): (&[u64], &[usize]),
        spatial: &[Spatial],
    ) -> Array {
        let rank = spatial.len();
        let mut order = vec![[(1, 0); 3]; result.len()];
        order[output_dims[0]][0] = dims[rank + 1];
        order[output_dims[1]] = [dims[rank], dims[3 * rank + 2], (1, 0)];
        let mut padding = vec![Padding::default(); 2 * result.len()];
        let mut ranges =
            result.iter().map(|&limit| SliceRange { start: 0, limit, stride: 1 }).collect_vec();
        for (at, (&to, it)) in output_dims[2..].iter().zip(spatial).enumerate() {
            order[to] = [rank + 2 + at, at, 2 * rank + 2 + at].map(|dim| dims[dim]);
            // A phase that has no tap is zero.
            padding[2 * to + 1].high = (it.period - it.phases) as i64;
            (ranges[to].start, ranges[to].limit) = (it.skipped, it.skipped + result[to]);
        }
        let (phases, zero) = (self.view(sums, 0, order.concat()), self.type_of(sums).element);
        if !spatial.iter().any(Spatial::is_split) {
            return phases;
        }
        let sizes = order.iter().flat_map(|it| [it[0].0, count(&it[1..])]);
        let zero = self.filled(zero, 0, 1);
        let (all, sizes) = self.pad(phases, zero, sizes.zip(padding).collect());
        self.slice(all, &sizes.chunks(2).map(|pair| pair[0] * pair[1]).collect_vec(), &ranges)
    }
}

/// Splits a strided dimension into the groups and the positions within a group.
fn grouped((size, stride): (u64, i128), groups: u64) -> ((u64, i128), (u64, i128)) {
    ((groups, stride * i128::from(size / groups)), (size / groups, stride))
}
