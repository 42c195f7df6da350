//! Reductions over a warp, a block or any other group of threads.

use std::ops::Range;

use itertools::izip;

use super::commutative::Commutative;
use super::group::{Group, Run, SHORT_RUN};
use super::launch::WARP;
use crate::control::regroup;
use crate::{Builder, Outcome, Value, Values};

/// # Reductions
///
/// Threads combine one value each, or a tuple, an array or any other group of [`Values`], and all
/// of them get the same bits, apart from the payload of a NaN. Every thread of the block must reach
/// the call.
///
/// The combiner must be associative and have no effect, since it is emitted many times. It need
/// not be commutative and needs no identity: operands stay in the order of
/// [`linear_thread_id`](Self::linear_thread_id) and meet in a balanced tree that is the same on
/// every target. From `sm_70` a warp uses shuffles, and on the baseline shared memory. A combiner
/// that is one commutative instruction saves a shuffle, and from `sm_80` an `i32` then needs none.
///
/// ```
/// use llscribe::gpu::Axis;
/// use llscribe::{F32, I32, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64().with_sm(80));
/// module.kernel("argmax", [F32.global_ptr(), I32.global_ptr()], |b, [x, out]| {
///     b.set_block_size(256);
///     let i = b.thread_id(Axis::X);
///     let (_, best) = b.block_reduce((b.load(b.gep(x, [i])), i), |(x, i), (y, j)| {
///         let later = b.fogt(y, x);
///         (b.select(later, y, x), b.select(later, j, i))
///     });
///     b.if_(b.eq(i, 0), || b.store(out, best));
/// });
/// assert_eq!(module.finish()?.to_string().matches("call void @llvm.nvvm.barrier0").count(), 1);
/// # Ok::<(), llscribe::Error>(())
/// ```
impl Builder<'_> {
    /// Combines the values of all the block's threads.
    #[track_caller]
    pub fn block_reduce<T: Values, R: Outcome<Values = T>>(
        &self,
        values: T,
        combine: impl FnMut(T, T) -> R,
    ) -> R::With<T> {
        self.reduction("block_reduce", None, values, combine)
    }

    /// Combines the values of each warp's threads.
    #[track_caller]
    pub fn warp_reduce<T: Values, R: Outcome<Values = T>>(
        &self,
        values: T,
        combine: impl FnMut(T, T) -> R,
    ) -> R::With<T> {
        self.reduction("warp_reduce", Some(WARP), values, combine)
    }

    /// Combines the values of each run of `threads` threads, a power of two or a multiple of 32.
    /// The block's last run may be shorter.
    #[track_caller]
    pub fn group_reduce<T: Values, R: Outcome<Values = T>>(
        &self,
        threads: u32,
        values: T,
        combine: impl FnMut(T, T) -> R,
    ) -> R::With<T> {
        self.reduction("group_reduce", Some(threads), values, combine)
    }

    #[track_caller]
    fn reduction<T: Values, R: Outcome<Values = T>>(
        &self,
        call: &str,
        threads: Option<u32>,
        values: T,
        combine: impl FnMut(T, T) -> R,
    ) -> R::With<T> {
        let total = self.collective(call, threads, &values, combine, reduce);
        R::wrap(total.map(|total| regroup(&values, &total.unwrap_or_default())))
    }
}

fn reduce(group: &Group<'_>) -> Vec<Value> {
    let total = |run: Run<'_>| tree(group, run, 0..run.most);
    let totals = if group.width == 1 {
        return group.values.to_vec();
    } else if group.b.has_shuffles() {
        let (totals, is_in_every_lane) = within_chunk(group);
        if group.span == 1 {
            let share =
                |total| if is_in_every_lane { total } else { group.warp().shuffle(total, 0) };
            return totals.into_iter().map(share).collect();
        }
        group.totals_from_lane(group.b.i32(0), &totals)
    } else if group.width <= SHORT_RUN {
        return group.with_own_chunk(total);
    } else {
        group.publish();
        group.totals_by_leaders(total)
    };
    match group.span <= SHORT_RUN {
        true => total(totals),
        false => group.finish_by_leader(totals, || total(totals)),
    }
}

/// Gives each chunk's total to its first lane, and says whether its other lanes have that too.
/// Near lanes meet first, which keeps the order.
fn within_chunk(group: &Group<'_>) -> (Vec<Value>, bool) {
    let (b, warp, len) = (group.b, group.warp(), group.chunk_len(group.chunk));
    let is_whole = b.as_u128(len) == Some(group.width.into());
    let exchange = |own: &[Value], distance: u32| {
        own.iter().map(|&value| warp.shuffle_xor(value, distance)).collect::<Vec<_>>()
    };
    // The first step shows what the combiner does. It stays out of the text if `redux` replaces it.
    let (partners, pairs) = b.only_if_used(|| {
        let partners = exchange(group.values, 1);
        let pairs = (group.combine)(group.values, &partners);
        (partners, pairs)
    });
    let operations = Commutative::behind(b, &pairs, group.values, &partners);
    let redux =
        |it: &Commutative| it.redux.filter(|_| b.target().has_sm(80) && group.width == WARP);
    if let Some(operations) =
        operations.filter(|all| is_whole || all.iter().all(|it| redux(it).is_some()))
    {
        let total = |(operation, &own, pair): (&Commutative, &Value, Value)| match redux(operation)
        {
            Some(op) => warp.redux(op, own),
            None => group.distances().skip(1).fold(pair, |own, distance| {
                operation.apply(b, own, warp.shuffle_xor(own, distance))
            }),
        };
        return (izip!(&operations, group.values, pairs).map(total).collect(), true);
    }
    // In a whole chunk the first lane never depends on one that read past the end.
    let unless_past_end = |own: &[Value], both: Vec<Value>, distance: u32| match is_whole {
        true => both,
        false => group.select(b.ult(b.add(group.lane, distance), len), &both, own),
    };
    let pairs = unless_past_end(group.values, pairs, 1);
    let totals = group.distances().skip(1).fold(pairs, |own, distance| {
        unless_past_end(&own, (group.combine)(&own, &exchange(&own, distance)), distance)
    });
    (totals, false)
}

/// Combines those slots of a range that the run has, in the same tree as `within_chunk`.
fn tree(group: &Group<'_>, run: Run<'_>, slots: Range<u32>) -> Vec<Value> {
    let b = group.b;
    if slots.len() == 1 {
        return run.slots.from(slots.start).read(group.values);
    }
    let middle = slots.start + (slots.end - slots.start).next_power_of_two() / 2;
    let low = tree(group, run, slots.start..middle);
    let both = || (group.combine)(&low, &tree(group, run, middle..slots.end));
    match b.as_u128(run.len) {
        Some(len) if len > middle.into() => both(),
        Some(_) => low,
        None => b.if_else(b.ugt(run.len, middle), both, || low.clone()),
    }
}
