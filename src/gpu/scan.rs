//! Scans over a warp, a block or any other group of threads.

use super::group::{Group, Run, SHORT_RUN};
use super::launch::WARP;
use crate::control::regroup;
use crate::{Builder, Loop, Outcome, Value, Values};

/// What a scan gives each thread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Scan<T> {
    /// The values of the group's threads up to and including this one, combined.
    pub inclusive: T,
    /// The previous thread's `inclusive`, bit for bit. The first thread gets an arbitrary value.
    pub before: T,
    /// The last thread's `inclusive`, bit for bit.
    pub total: T,
    /// Whether this thread is its group's first, as an `i1`.
    pub is_first: Value,
}

impl<T: Values> Scan<T> {
    /// The exclusive scan: `before`, or `identity` in the group's first thread.
    #[track_caller]
    pub fn exclusive(&self, b: &Builder<'_>, identity: T) -> T {
        let (_site, identity) = (b.call_site(), identity.to_values());
        let (wanted, given) = (self.before.to_values().len(), identity.len());
        if wanted != given {
            b.fail(format!("exclusive: the scan has {wanted} values, but the identity {given}"));
        }
        let mut identity = identity.into_iter();
        let mut choose =
            |before| b.select(self.is_first, identity.next().unwrap_or(before), before);
        self.before.map_values(&mut choose)
    }
}

/// # Scans
///
/// The rules are those of [reductions](#reductions), except that the grouping of operands, and so
/// the rounding of floats, depends on whether the target has shuffles.
///
/// ```
/// use llscribe::{I32, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64());
/// module.kernel("counts_to_offsets", [I32.global_ptr()], |b, [counts]| {
///     b.set_block_size(256);
///     let own = b.gep(counts, [b.linear_thread_id()]);
///     let sums = b.block_scan(b.load(own), |x, y| b.add(x, y));
///     b.store(own, sums.exclusive(b, b.i32(0)));
/// });
/// assert_eq!(module.finish()?.to_string().matches("call void @llvm.nvvm.barrier0").count(), 2);
/// # Ok::<(), llscribe::Error>(())
/// ```
impl Builder<'_> {
    /// Scans the values of all the block's threads.
    #[track_caller]
    pub fn block_scan<T: Values, R: Outcome<Values = T>>(
        &self,
        values: T,
        combine: impl FnMut(T, T) -> R,
    ) -> R::With<Scan<T>> {
        self.prefixes("block_scan", None, values, combine)
    }

    /// Scans the values of each warp's threads.
    #[track_caller]
    pub fn warp_scan<T: Values, R: Outcome<Values = T>>(
        &self,
        values: T,
        combine: impl FnMut(T, T) -> R,
    ) -> R::With<Scan<T>> {
        self.prefixes("warp_scan", Some(WARP), values, combine)
    }

    /// Scans the values of each run of `threads` threads, a power of two or a multiple of 32.
    /// The block's last run may be shorter.
    #[track_caller]
    pub fn group_scan<T: Values, R: Outcome<Values = T>>(
        &self,
        threads: u32,
        values: T,
        combine: impl FnMut(T, T) -> R,
    ) -> R::With<Scan<T>> {
        self.prefixes("group_scan", Some(threads), values, combine)
    }

    #[track_caller]
    fn prefixes<T: Values, R: Outcome<Values = T>>(
        &self,
        call: &str,
        threads: Option<u32>,
        values: T,
        combine: impl FnMut(T, T) -> R,
    ) -> R::With<Scan<T>> {
        let emit = |group: &Group<'_>| (scan(group), group.is_first());
        R::wrap(self.collective(call, threads, &values, combine, emit).map(|scan| {
            let (parts, is_first) = scan.unwrap_or((Default::default(), Value::INVALID));
            let [inclusive, before, total] = parts.map(|part| regroup(&values, &part));
            Scan { inclusive, before, total, is_first }
        }))
    }
}

/// `inclusive`, `before` and `total`.
type Parts = [Vec<Value>; 3];

fn scan(group: &Group<'_>) -> Parts {
    let b = group.b;
    let with_own = |before: &[Value]| after(group, before, group.lane, group.values);
    if group.width == 1 {
        [group.values.to_vec(), group.values.to_vec(), group.values.to_vec()]
    } else if b.has_shuffles() {
        shuffle_scan(group)
    } else if group.width <= SHORT_RUN {
        let (before, total) = group.with_own_chunk(|run| prefix_at(group, run, group.lane));
        [with_own(&before), before, total]
    } else {
        let own = group.publish();
        let totals = group.totals_by_leaders(|run| prefixes_in_place(group, run));
        let before = own.read(group.values);
        across_chunks(group, totals, with_own(&before), before)
    }
}

fn shuffle_scan(group: &Group<'_>) -> Parts {
    let (b, warp) = (group.b, group.warp());
    let each = |values: &[Value], shuffle: &dyn Fn(Value) -> Value| -> Vec<Value> {
        b.only_if_used(|| values.iter().copied().map(shuffle).collect::<Vec<_>>())
    };
    let inclusive = group.distances().fold(group.values.to_vec(), |own, distance| {
        let both = (group.combine)(&each(&own, &|value| warp.shuffle_up(value, distance)), &own);
        group.select(b.uge(group.lane, distance), &both, &own)
    });
    let before = each(&inclusive, &|value| warp.shuffle_up(value, 1));
    let last = b.only_if_used(|| b.sub(group.chunk_len(group.chunk), 1));
    if group.span == 1 {
        let total = each(&inclusive, &|value| warp.shuffle(value, last));
        return [inclusive, before, total];
    }
    across_chunks(group, group.totals_from_lane(last, &inclusive), inclusive, before)
}

/// Turns a scan within each chunk into one of the group.
///
/// The totals are folded from the left, so a chunk's prefix is exactly the previous chunk's last
/// `inclusive`.
fn across_chunks(
    group: &Group<'_>,
    totals: Run<'_>,
    inclusive: Vec<Value>,
    before: Vec<Value>,
) -> Parts {
    let b = group.b;
    let (prefix, total) = match group.span {
        1 => return [inclusive, before, totals.slots.read(group.values)],
        ..=SHORT_RUN => prefix_at(group, totals, group.rank),
        _ => {
            let total = group.finish_by_leader(totals, || prefixes_in_place(group, totals));
            (totals.slots.from(group.rank).read(group.values), total)
        }
    };
    let inclusive = after(group, &prefix, group.rank, &inclusive);
    let before = after(group, &prefix, group.rank, &before);
    [inclusive, b.only_if_used(|| group.select(b.eq(group.lane, 0), &prefix, &before)), total]
}

/// `own` combined onto `prefix`, except at place 0, which has no prefix.
fn after(group: &Group<'_>, prefix: &[Value], place: Value, own: &[Value]) -> Vec<Value> {
    let b = group.b;
    b.only_if_used(|| group.select(b.eq(place, 0), own, &(group.combine)(prefix, own)))
}

/// What comes before one slot of a run, and the run's total.
fn prefix_at(group: &Group<'_>, run: Run<'_>, place: Value) -> (Vec<Value>, Vec<Value>) {
    let (b, first) = (group.b, run.slots.read(group.values));
    b.fold(later_slots(run), (first.clone(), first), |slot, (prefix, so_far)| {
        let total = (group.combine)(&so_far, &run.slots.from(slot).read(group.values));
        (group.select(b.eq(slot, place), &so_far, &prefix), total)
    })
}

/// Replaces each slot but the first by what comes before it, and gives the run's total.
fn prefixes_in_place(group: &Group<'_>, run: Run<'_>) -> Vec<Value> {
    group.b.fold(later_slots(run), run.slots.read(group.values), |slot, so_far| {
        let slot = run.slots.from(slot);
        let next = slot.read(group.values);
        slot.write(&so_far);
        (group.combine)(&so_far, &next)
    })
}

fn later_slots(run: Run<'_>) -> Loop {
    let slots = Loop::new(1, run.len);
    if run.len.is_constant() { slots.unroll_fully() } else { slots }
}
