//! Reductions, windows and scans.

use itertools::Itertools;

use super::movement::{count, index_type, strided};
use super::{Array, Axis, Extent, Flattener, Graph, Kind, Region, RegionId, Windows, product};
use crate::array::{ElementType, Shape};
use crate::hlo::{BinaryOp, ComputationId, Direction, Padding, WindowDimension};
use crate::lower::Error;
use crate::lower::fusion::LONGEST_REGISTER_ROW;

/// About how many blocks keep the largest GPUs busy to the end.
const BLOCKS_TO_FILL: u64 = 1024;
/// About how many blocks such a GPU holds at once. With as many parts, a column reduction can
/// share the pass of a row kernel.
const RESIDENT_BLOCKS: u64 = 264;
/// The least number of elements that makes a block's part of a reduction worth a second kernel.
const LEAST_PART: u64 = 8192;
/// The columns that a block of a column reduction typically covers.
const COLUMNS_PER_BLOCK: u64 = 128;
/// Shorter rows and columns than these are reduced by the thread that needs the result.
const SHORTEST_ROW: u64 = 5;
const SHORTEST_COLUMN: u64 = 33;
/// The most bytes of accumulators that threads exchange through shared memory.
const MAX_SHARED_STATE: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::lower) struct Reduction {
    pub axis: Axis,
    pub combiner: RegionId,
    /// Whether threads share the work. If not, one loop takes the elements in order.
    pub shared: bool,
    /// The result is `[outer, parts, inner]`. The kernel decides which elements make up each part.
    pub parts: u64,
}

impl Graph {
    /// Reduces along an axis. Without initial values, it must not be empty.
    pub(super) fn reduce_axis(
        &mut self,
        arrays: &[Array],
        initial: &[Array],
        axis: Axis,
        combiner: RegionId,
    ) -> Vec<Array> {
        let state: u64 = arrays.iter().map(|&array| self.extent(array).element.bytes()).sum();
        let shortest = if axis.inner == 1 { SHORTEST_ROW } else { SHORTEST_COLUMN };
        let shared = self.parallel && axis.len >= shortest && state <= MAX_SHARED_STATE;
        let blocks = product(&[axis.outer, axis.inner.div_ceil(COLUMNS_PER_BLOCK)]).max(1);
        let per_block = product(&[axis.len, axis.inner.min(COLUMNS_PER_BLOCK)]);
        let mut parts = (BLOCKS_TO_FILL / blocks).min(per_block / LEAST_PART);
        if axis.outer == 1 && axis.inner <= LONGEST_REGISTER_ROW {
            parts = parts.max(RESIDENT_BLOCKS.min(per_block / LEAST_PART));
        }
        let mut whole = Reduction { axis, combiner, shared, parts: 1 };
        if !shared || parts < 4 {
            return self.reduce_once(arrays, initial, whole);
        }
        let partial = self.reduce_once(arrays, &[], Reduction { parts, ..whole });
        whole.axis.len = parts;
        self.reduce_once(&partial, initial, Reduction { shared: parts >= shortest, ..whole })
    }

    fn reduce_once(
        &mut self,
        arrays: &[Array],
        initial: &[Array],
        reduction: Reduction,
    ) -> Vec<Array> {
        let count = product(&[reduction.axis.outer, reduction.parts, reduction.axis.inner]);
        if reduction.axis.len == 0 {
            return initial.iter().map(|&value| self.spread(value, count)).collect();
        }
        let outputs =
            arrays.iter().map(|&array| Extent { count, ..self.extent(array) }).collect_vec();
        if reduction.axis.len == 1 {
            let initial = initial.iter().map(|&value| self.spread(value, count)).collect_vec();
            return self.add(Kind::Map(reduction.combiner), &[&initial, arrays].concat(), &outputs);
        }
        self.add(Kind::Reduce(reduction), &[arrays, initial].concat(), &outputs)
    }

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
    /// Runs `build` in `f32` if it is a sum of narrower floats, which would lose too much.
    pub(super) fn widening_sums(
        &mut self,
        graph: &mut Graph,
        operands: &[Array],
        reducer: ComputationId,
        build: impl FnOnce(&mut Graph, &[Array], &[Array], RegionId) -> Vec<Array>,
    ) -> Result<Vec<Array>, Error> {
        let (combiner, element) = (self.serial_region(reducer)?, graph.extent(operands[0]).element);
        let sums = self.regions[combiner].binary_op() == Some(BinaryOp::Add);
        if !sums || !matches!(element, ElementType::F16 | ElementType::BF16) {
            let (arrays, initial) = operands.split_at(operands.len() / 2);
            return Ok(build(graph, arrays, initial, combiner));
        }
        let [array, initial] = [0, 1].map(|i| graph.convert(operands[i], ElementType::F32));
        let sum = build(graph, &[array], &[initial], self.adder(ElementType::F32))[0];
        Ok(vec![graph.convert(sum, element)])
    }

    /// The region that adds two scalars.
    pub(super) fn adder(&mut self, element: ElementType) -> RegionId {
        *self.adders.entry(element).or_insert_with(|| {
            let mut graph = Graph::new("add", false);
            let [x, y] = [(); 2].map(|()| graph.parameter(Extent { element, count: 1 }));
            let sum = graph.binary(BinaryOp::Add, x, y);
            self.regions.push(graph.finish(vec![sum]).into());
            self.regions.len() - 1
        })
    }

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

/// Reduces dimensions, after moving them together in a way that keeps the minor one in place.
pub(super) fn reduce(
    graph: &mut Graph,
    (arrays, initial, combiner): (&[Array], &[Array], RegionId),
    dims: &[u64],
    reduced: &[usize],
) -> Vec<Array> {
    let last = reduced.iter().copied().filter(|&dim| dims[dim] != 1).max().unwrap_or(0);
    let group = |dim: usize| {
        if reduced.contains(&dim) {
            1
        } else if dim < last {
            0
        } else {
            2
        }
    };
    let order = (0..dims.len()).sorted_by_key(|&dim| group(dim)).collect_vec();
    let size =
        |wanted| order.iter().filter(|&&dim| group(dim) == wanted).map(|&dim| dims[dim]).product();
    let axis = Axis { outer: size(0), len: size(1), inner: size(2) };
    let arrays = arrays.iter().map(|&array| graph.transpose(array, dims, &order)).collect_vec();
    graph.reduce_axis(&arrays, initial, axis, combiner)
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
