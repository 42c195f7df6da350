//! Reduces the rows or the columns of an accumulator.

use itertools::Itertools;

use super::accumulator::Accumulator;
use super::transfer::exchange_array;
use crate::Value;
use crate::array::Expr;

impl<'b> Accumulator<'b> {
    /// Combines the elements of each row, and gives a matrix of one column. The combiner must be
    /// associative and commutative.
    #[track_caller]
    pub fn reduce_rows<R: Into<Value>>(
        &self,
        combine: impl FnMut(Expr<'b>, Expr<'b>) -> R,
    ) -> Accumulator<'b> {
        self.reduce(1, combine)
    }

    /// The part of [`reduce_rows`](Self::reduce_rows) in which threads exchange nothing. It leaves 8
    /// columns for each column of warps, which a loop can carry and reduce once at its end.
    #[track_caller]
    pub fn reduce_rows_partly<R: Into<Value>>(
        &self,
        mut combine: impl FnMut(Expr<'b>, Expr<'b>) -> R,
    ) -> Accumulator<'b> {
        let (b, [_, held]) = (self.grid.b, self.grid.held(self.dims));
        let dims = [self.dims[0], self.dims[1].min(8 * self.grid.warps[1])];
        self.compute("reduce_rows_partly", dims, |(i, first)| {
            let elements = (first..held).step_by(2).map(|j| self.at((i, j)));
            elements
                .tree_reduce(|x, y| combine(b.expr(x), b.expr(y)).into())
                .unwrap_or(Value::INVALID)
        })
    }

    /// Like [`reduce_rows`](Self::reduce_rows), for each column. It goes through shared memory.
    #[track_caller]
    pub fn reduce_columns<R: Into<Value>>(
        &self,
        combine: impl FnMut(Expr<'b>, Expr<'b>) -> R,
    ) -> Accumulator<'b> {
        self.reduce(0, combine)
    }

    /// Reduces within each thread, then among a row's four lanes, and then among whoever is left.
    #[track_caller]
    fn reduce<R: Into<Value>>(
        &self,
        dim: usize,
        mut combine: impl FnMut(Expr<'b>, Expr<'b>) -> R,
    ) -> Accumulator<'b> {
        let (grid, b, kept) = (self.grid, self.grid.b, 1 - dim);
        let site = b.call_site();
        let mut combine = |x: Value, y: Value| {
            let result = site.callback(|| combine(b.expr(x), b.expr(y)).into());
            if result.ty() != x.ty() {
                b.fail(format_args!(
                    "reduce: the combiner takes {} but gives {}",
                    x.ty(),
                    result.ty()
                ));
            }
            result
        };
        let (held, mut dims) = (grid.held(self.dims), self.dims);
        if std::mem::replace(&mut dims[dim], 1) == 1 {
            return self.clone();
        }
        let own = |line: u32| {
            let elements =
                (0..held[dim]).map(|at| self.at(if dim == 1 { (line, at) } else { (at, line) }));
            elements.tree_reduce(&mut combine).unwrap_or(Value::INVALID)
        };
        let mut totals = (0..held[kept]).map(own).collect_vec();
        let (mut holder, mut holders) = (grid.warp[dim], grid.warps[dim]);
        let mut shares = b.bool(true);
        if dim == 1 {
            totals = b.group_reduce(4, totals, |x, y| {
                x.into_iter().zip(y).map(|it| combine(it.0, it.1)).collect_vec()
            });
            shares = grid.within_warp(1).eq(0).value();
        } else {
            (holder, holders) = (holder * 8 + grid.within_warp(0), holders * 8);
        }
        if holders > 1 {
            let partials = exchange_array(b, self.element, [holders, dims[kept]]);
            let lines = grid.coordinates(dims, kept);
            // Every warp has a copy of a single row or column.
            let is_first = if dims[kept] == 1 {
                (grid.warp[kept] | grid.within_warp(kept)).eq(0).value()
            } else {
                b.bool(true)
            };
            b.if_(b.and(shares, is_first), || {
                lines
                    .iter()
                    .zip(&totals)
                    .for_each(|(&line, &total)| partials.write(b, [holder, line], total));
            });
            b.barrier();
            let total = |&line: &Expr<'_>| {
                let parts =
                    (0..holders).map(|holder| partials.read(b, (holder, line))).collect_vec();
                parts.into_iter().tree_reduce(&mut combine).unwrap_or(Value::INVALID)
            };
            totals = lines.iter().map(total).collect();
            b.barrier();
        }
        Accumulator { dims, values: totals, ..*self }
    }
}
