//! `reduce-window` and `select-and-scatter`, as reductions over a view that lists the elements of
//! every window. A window that makes a cumulative reduction becomes a scan.

use itertools::Itertools;

use super::builder::Graph;
use super::flattener::Flattener;
use super::movement::{count, index_type, strided};
use super::reduction::SHORTEST_COLUMN;
use crate::array::{ElementType, Shape};
use crate::hlo::{BinaryOp, ComputationId, Direction, Padding, WindowDimension};
use crate::lower::error::Error;
use crate::lower::graph::{Array, Axis, Extent, Reduction, Region, RegionId, Windows, product};

impl Graph {
    /// Pads an array as a window asks. Gives it with the sizes and strides of the windows'
    /// positions and of the places within a window.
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
        let (positions, places) = steps.unzip();
        (padded, [positions, places])
    }
}

impl Flattener<'_> {
    /// Padding and the holes of a dilation take no part, whatever the initial values are.
    pub(super) fn reduce_window(
        &mut self,
        graph: &mut Graph,
        operands: &[Array],
        reducer: ComputationId,
        dims: &[u64],
        window: &[WindowDimension],
    ) -> Result<Vec<Array>, Error> {
        let (region, first) = (self.serial_region(reducer)?, graph.extent(operands[0]));
        let region = self.regions[region].clone();
        let pads =
            |w: &WindowDimension| w.padding_low.max(w.padding_high) > 0 || w.base_dilation > 1;
        let needs_identity = match cumulative_dimension(dims, window) {
            Some((dim, _)) => graph.scan_chunk(Axis::of(dims, dim)).is_some(),
            None => window.iter().any(pads),
        };
        if !needs_identity || region.identity(first.element).is_some() {
            return self.widening_sums(
                graph,
                operands,
                reducer,
                |graph, arrays, initial, combiner| {
                    let (element, mut fills) = (graph.extent(arrays[0]).element, initial.to_vec());
                    if let Some(bits) = region.identity(element) {
                        fills[0] = graph.filled(element, bits as i128, 1);
                    }
                    reduce_padded(graph, (arrays, initial, combiner), &fills, dims, window)
                },
            );
        }
        let (arrays, initial) = operands.split_at(operands.len() / 2);
        let combiner = self.skipper(reducer, &region)?;
        let [arrays, initial, fills] = [(arrays, 1, first.count), (initial, 1, 1), (initial, 0, 1)]
            .map(|(own, real, count)| {
                [own, &[graph.filled(ElementType::Pred, real, count)]].concat()
            });
        let mut results = reduce_padded(graph, (&arrays, &initial, combiner), &fills, dims, window);
        results.pop();
        Ok(results)
    }

    /// The reducer for values that are followed by a flag, which is false for those to pass over.
    fn skipper(&mut self, reducer: ComputationId, plain: &Region) -> Result<RegionId, Error> {
        let mut graph = Graph::new("skip_padding", false);
        let [(xs, x_real), (ys, y_real)] = [(); 2].map(|()| {
            let values =
                plain.results.iter().map(|&x| graph.parameter(plain.extent(x))).collect_vec();
            (values, graph.parameter(Extent { element: ElementType::Pred, count: 1 }))
        });
        let both =
            self.call(&mut graph, reducer, xs.iter().chain(&ys).map(|&x| vec![x]).collect())?;
        let choose = |(x, y, both)| {
            let with_y = graph.select(x_real, both, y);
            graph.select(y_real, with_y, x)
        };
        let mut results = itertools::multizip((xs, ys, both)).map(choose).collect_vec();
        results.push(graph.binary(BinaryOp::Or, x_real, y_real));
        self.finish(graph, results)
    }

    /// Finds each window's chosen position, and scatters the source's values there.
    pub(super) fn select_and_scatter(
        &mut self,
        graph: &mut Graph,
        [operand, source, initial]: [Array; 3],
        shape: &Shape,
        window: &[WindowDimension],
        [select, scatter]: [ComputationId; 2],
    ) -> Result<Array, Error> {
        let Extent { element, count } = graph.extent(operand);
        let index = index_type(count);
        let positions = graph.iota(index, &[count], 0);
        let fills = [graph.filled(element, 0, 1), graph.filled(index, -1, 1)];
        let (views, axis) =
            window_views(graph, &[operand, positions], &fills, shape.dims(), window, true);
        let combiner = self.chooser(select, [element, index])?;
        let in_order = Reduction { axis, combiner, shared: false, parts: 1 };
        let chosen = graph.reduce_once(&views, &fills, in_order)[1];
        let (target, windows) = (graph.spread(initial, count), Windows::points(count, axis.inner));
        let combiner = Some(self.serial_region(scatter)?);
        Ok(graph.scatter([&[target], &[source], &[chosen]], windows, combiner, false)[0])
    }

    /// The region that keeps one of two (value, position) pairs. Padding has position -1.
    fn chooser(
        &mut self,
        select: ComputationId,
        pair: [ElementType; 2],
    ) -> Result<RegionId, Error> {
        let mut graph = Graph::new("choose", false);
        let [x, i, y, j] =
            [0, 1, 0, 1].map(|n| graph.parameter(Extent { element: pair[n], count: 1 }));
        let selected = self.call(&mut graph, select, vec![vec![x], vec![y]])?[0];
        let zero = graph.like(i, 0);
        let (first_real, second_padding) =
            (graph.compare(Direction::Ge, i, zero), graph.compare(Direction::Lt, j, zero));
        let wins = graph.binary(BinaryOp::And, first_real, selected);
        let keep = graph.binary(BinaryOp::Or, wins, second_padding);
        let results = vec![graph.select(keep, x, y), graph.select(keep, i, j)];
        self.finish(graph, results)
    }
}

/// Reduces windows of arrays that are padded with `fills`, which change nothing.
fn reduce_padded(
    graph: &mut Graph,
    (arrays, initial, combiner): (&[Array], &[Array], RegionId),
    fills: &[Array],
    dims: &[u64],
    window: &[WindowDimension],
) -> Vec<Array> {
    let Some((dim, backward)) = cumulative_dimension(dims, window) else {
        let large = product(&window.iter().map(|w| w.size).collect_vec()) >= SHORTEST_COLUMN;
        let contiguous = large && window.last().is_some_and(|w| w.size > 1);
        let (views, axis) = window_views(graph, arrays, fills, dims, window, !contiguous);
        return graph.reduce_axis(&views, initial, axis, combiner);
    };
    let reversed = if backward { vec![dim] } else { Vec::new() };
    let flip = |graph: &mut Graph, arrays: &[Array]| {
        arrays.iter().map(|&array| graph.reverse(array, dims, &reversed)).collect_vec()
    };
    let arrays = flip(graph, arrays);
    let scanned = graph.scan(&arrays, [initial, fills], Axis::of(dims, dim), combiner);
    flip(graph, &scanned)
}

/// Each array as `[places, positions]`, or as `[positions, places]`, and the axis of the places.
fn window_views(
    graph: &mut Graph,
    arrays: &[Array],
    fills: &[Array],
    dims: &[u64],
    window: &[WindowDimension],
    places_first: bool,
) -> (Vec<Array>, Axis) {
    let mut axis = Axis { outer: 1, len: 1, inner: 1 };

    let views = arrays.iter().zip(fills).map(|(&array, &fill)| {
        let (padded, [positions, places]) = graph.windowed(array, fill, dims, window);
        axis.len = count(&places);
        *(if places_first { &mut axis.inner } else { &mut axis.outer }) = count(&positions);
        let order = if places_first { [places, positions] } else { [positions, places] };
        graph.view(padded, 0, order.concat())
    });
    (views.collect(), axis)
}

/// The dimension along which a window makes a cumulative reduction, and whether from the end.
fn cumulative_dimension(dims: &[u64], window: &[WindowDimension]) -> Option<(usize, bool)> {
    let plain = WindowDimension::default();
    let (dim, w) = window.iter().enumerate().filter(|(_, w)| **w != plain).exactly_one().ok()?;
    let dense = [w.stride, w.base_dilation, w.window_dilation] == [1; 3] && w.size == dims[dim];
    let reach = dims[dim] as i64 - 1;
    let one_sided = [(reach, 0), (0, reach)].contains(&(w.padding_low, w.padding_high));
    (dense && one_sided && reach > 0).then_some((dim, w.padding_low == 0))
}
