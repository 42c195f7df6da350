//! `reduce-window` and `select-and-scatter`, as reductions over a view that lists the elements of
//! every window. A window that makes a cumulative reduction becomes a scan.

use itertools::Itertools;

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use super::movement::{count, index_type, strided};
use super::reduction::MIN_COLUMN_LEN;
use crate::array::{ElementType, Shape};
use crate::hlo::{BinaryOp, ComputationId, Direction, Padding, WindowDimension};
use crate::lower::error::Error;
use crate::lower::graph::{Array, ArrayType, Axis, Reduction, Region, RegionId, Windows, product};

impl GraphBuilder {
    /// Applies a window's padding and base dilation. Returns the padded array, and two lists of
    /// strided dimensions in it: over the windows' positions, and over the elements of one window.
    pub(super) fn windowed(
        &mut self,
        source: Array,
        fill: Array,
        dims: &[u64],
        window: &[WindowDimension],
    ) -> (Array, [Vec<(u64, i128)>; 2]) {
        let padding = window.iter().map(|w| Padding {
            low: w.padding_low,
            high: w.padding_high,
            interior: w.base_dilation - 1,
        });
        let (padded, dims) = self.pad(source, fill, dims.iter().copied().zip(padding).collect());
        let steps = strided(&dims).into_iter().zip(window).map(|((size, stride), w)| {
            let span = (w.size.max(1) - 1) * w.window_dilation + w.size.min(1);
            let positions = size.checked_sub(span).map_or(0, |room| room / w.stride + 1);
            (
                (positions, stride * i128::from(w.stride)),
                (w.size, stride * i128::from(w.window_dilation)),
            )
        });
        let (positions, elements) = steps.unzip();
        (padded, [positions, elements])
    }
}

impl Flattener<'_> {
    /// Padding and the holes of a dilation must not affect the result, whatever the initial values
    /// are. They are filled with the reducer's identity, or masked out if it has none.
    pub(super) fn reduce_window(
        &mut self,
        graph: &mut GraphBuilder,
        operands: &[Array],
        reducer: ComputationId,
        dims: &[u64],
        window: &[WindowDimension],
    ) -> Result<Vec<Array>, Error> {
        let (region, first) = (self.serial_region(reducer)?, graph.type_of(operands[0]));
        let region = self.regions[region].clone();
        let pads =
            |w: &WindowDimension| w.padding_low.max(w.padding_high) > 0 || w.base_dilation > 1;
        let needs_identity = match cumulative_dimension(dims, window) {
            Some((dim, _)) => graph.scan_chunk(Axis::of(dims, dim)).is_some(),
            None => window.iter().any(pads),
        };
        if !needs_identity || region.identity(first.element).is_some() {
            return self.with_wide_sums(
                graph,
                operands,
                reducer,
                |graph, arrays, initial, combiner| {
                    let (element, mut fills) = (graph.type_of(arrays[0]).element, initial.to_vec());
                    if let Some(bits) = region.identity(element) {
                        fills[0] = graph.filled(element, bits as i128, 1);
                    }
                    reduce_padded(graph, (arrays, initial, combiner), &fills, dims, window)
                },
            );
        }
        let (arrays, initial) = operands.split_at(operands.len() / 2);
        let combiner = self.masked_reducer(reducer, &region)?;
        let [arrays, initial, fills] = [(arrays, 1, first.count), (initial, 1, 1), (initial, 0, 1)]
            .map(|(own, valid, count)| {
                [own, &[graph.filled(ElementType::Pred, valid, count)]].concat()
            });
        let mut results = reduce_padded(graph, (&arrays, &initial, combiner), &fills, dims, window);
        results.pop();
        Ok(results)
    }

    /// Wraps a reducer so that each side has a trailing flag, and is ignored if that is false.
    fn masked_reducer(
        &mut self,
        reducer: ComputationId,
        plain: &Region,
    ) -> Result<RegionId, Error> {
        let mut graph = GraphBuilder::new("skip_padding", false);
        let [(xs, x_valid), (ys, y_valid)] = [(); 2].map(|()| {
            let values =
                plain.results.iter().map(|&x| graph.parameter(plain.type_of(x))).collect_vec();
            (values, graph.parameter(ArrayType { element: ElementType::Pred, count: 1 }))
        });
        let both =
            self.inline(&mut graph, reducer, xs.iter().chain(&ys).map(|&x| vec![x]).collect())?;
        let choose = |(x, y, both)| {
            let with_y = graph.select(x_valid, both, y);
            graph.select(y_valid, with_y, x)
        };
        let mut results = itertools::multizip((xs, ys, both)).map(choose).collect_vec();
        results.push(graph.binary(BinaryOp::Or, x_valid, y_valid));
        self.finish(graph, results)
    }

    /// Finds each window's chosen position, and scatters the source's values there.
    pub(super) fn select_and_scatter(
        &mut self,
        graph: &mut GraphBuilder,
        [operand, source, initial]: [Array; 3],
        shape: &Shape,
        window: &[WindowDimension],
        [select, scatter]: [ComputationId; 2],
    ) -> Result<Array, Error> {
        let ArrayType { element, count } = graph.type_of(operand);
        let index = index_type(count);
        let positions = graph.iota(index, &[count], 0);
        let fills = [graph.filled(element, 0, 1), graph.filled(index, -1, 1)];
        let (views, axis) =
            window_views(graph, &[operand, positions], &fills, shape.dims(), window, true);
        let combiner = self.select_reducer(select, [element, index])?;
        let in_order = Reduction { axis, combiner, cooperative: false, parts: 1 };
        let chosen = graph.reduce_once(&views, &fills, in_order)[1];
        let (target, windows) = (graph.splat(initial, count), Windows::points(count, axis.inner));
        let combiner = Some(self.serial_region(scatter)?);
        Ok(graph.scatter([&[target], &[source], &[chosen]], windows, combiner, false)[0])
    }

    /// The reducer that keeps one of two (value, position) pairs, as `select` says. Padding has
    /// position -1 and always loses.
    fn select_reducer(
        &mut self,
        select: ComputationId,
        pair: [ElementType; 2],
    ) -> Result<RegionId, Error> {
        let mut graph = GraphBuilder::new("choose", false);
        let [x, i, y, j] =
            [0, 1, 0, 1].map(|n| graph.parameter(ArrayType { element: pair[n], count: 1 }));
        let selected = self.inline(&mut graph, select, vec![vec![x], vec![y]])?[0];
        let zero = graph.constant_like(i, 0);
        let (first_valid, second_padding) =
            (graph.compare(Direction::Ge, i, zero), graph.compare(Direction::Lt, j, zero));
        let wins = graph.binary(BinaryOp::And, first_valid, selected);
        let keep = graph.binary(BinaryOp::Or, wins, second_padding);
        let results = vec![graph.select(keep, x, y), graph.select(keep, i, j)];
        self.finish(graph, results)
    }
}

/// Reduces the windows of arrays that are padded with `fills`, which must not affect the result.
fn reduce_padded(
    graph: &mut GraphBuilder,
    (arrays, initial, combiner): (&[Array], &[Array], RegionId),
    fills: &[Array],
    dims: &[u64],
    window: &[WindowDimension],
) -> Vec<Array> {
    let Some((dim, backward)) = cumulative_dimension(dims, window) else {
        let large = product(&window.iter().map(|w| w.size).collect_vec()) >= MIN_COLUMN_LEN;
        let contiguous = large && window.last().is_some_and(|w| w.size > 1);
        let (views, axis) = window_views(graph, arrays, fills, dims, window, !contiguous);
        return graph.reduce_axis(&views, initial, axis, combiner);
    };
    let reversed = if backward { vec![dim] } else { Vec::new() };
    let flip = |graph: &mut GraphBuilder, arrays: &[Array]| {
        arrays.iter().map(|&array| graph.reverse(array, dims, &reversed)).collect_vec()
    };
    let arrays = flip(graph, arrays);
    let scanned = graph.scan(&arrays, [initial, fills], Axis::of(dims, dim), combiner);
    flip(graph, &scanned)
}

/// Views each array as `[window elements, window positions]`, or the other way round. Also returns
/// the axis that runs over a window's elements.
fn window_views(
    graph: &mut GraphBuilder,
    arrays: &[Array],
    fills: &[Array],
    dims: &[u64],
    window: &[WindowDimension],
    elements_first: bool,
) -> (Vec<Array>, Axis) {
    let mut axis = Axis { outer: 1, len: 1, inner: 1 };

    let views = arrays.iter().zip(fills).map(|(&array, &fill)| {
        let (padded, [positions, elements]) = graph.windowed(array, fill, dims, window);
        axis.len = count(&elements);
        *(if elements_first { &mut axis.inner } else { &mut axis.outer }) = count(&positions);
        let order = if elements_first { [elements, positions] } else { [positions, elements] };
        graph.view(padded, 0, order.concat())
    });
    (views.collect(), axis)
}

/// If the window describes a cumulative reduction: its dimension, and whether it runs backward.
fn cumulative_dimension(dims: &[u64], window: &[WindowDimension]) -> Option<(usize, bool)> {
    let plain = WindowDimension::default();
    let (dim, w) = window.iter().enumerate().filter(|(_, w)| **w != plain).exactly_one().ok()?;
    let dense = [w.stride, w.base_dilation, w.window_dilation] == [1; 3] && w.size == dims[dim];
    let reach = dims[dim] as i64 - 1;
    let one_sided = [(reach, 0), (0, reach)].contains(&(w.padding_low, w.padding_high));
    (dense && one_sided && reach > 0).then_some((dim, w.padding_low == 0))
}
