//! Joins members into kernels.
//!
//! Members are taken in order of depth. Each joins a kernel that comes no earlier than any that it
//! reads from, or else starts a new last one, so the kernels never depend on each other in a
//! circle.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::kernel::{Form, Kernel, Member, Reach};
use super::placement::{MAX_CODE, MAX_INPUTS, place};
use crate::lower::graph::{Array, Kind, Reduction, Region};
use crate::lower::limits::LONGEST_REGISTER_ROW;
use crate::lower::offset::Offsets;

/// How many of the latest kernels a member tries to join.
const CANDIDATES: usize = 16;
const MAX_MEMBERS: usize = 32;
/// The accumulators that a thread may have to exchange through shared memory at once.
const MAX_STATE_BYTES: u64 = 64;
/// Each column reduction has a shared-memory tile of up to 8 KiB.
const MAX_COLUMN_REDUCTIONS: usize = 4;
/// A row kernel takes on a column reduction only with enough blocks, and threads in each.
const LEAST_RESIDENT_BLOCKS: u64 = 128;
const SHORTEST_RESIDENT_ROW: u64 = 512;

struct Grouping<'a> {
    region: &'a Region,
    regions: &'a [Rc<Region>],
    offsets: &'a Offsets,
    kernels: Vec<Kernel>,
    /// The kernel that computes each stored node.
    homes: FxHashMap<usize, usize>,
}

/// The kernels of a region, in an order in which they can run. Unless `parallel`, each has one
/// root.
pub(crate) fn fuse(region: &Region, regions: &[Rc<Region>], parallel: bool) -> Vec<Kernel> {
    let offsets = &Offsets::default();
    let members = place(region, regions, offsets);
    let mut grouping =
        Grouping { region, regions, offsets, kernels: Vec::new(), homes: FxHashMap::default() };
    let members = if parallel { grouping.by_depth(members) } else { members };
    for member in members {
        let form = grouping.form(&member);
        let (home, form) =
            parallel.then(|| grouping.find_home(&member, form)).flatten().unwrap_or_else(|| {
                grouping.kernels.push(Kernel {
                    form,
                    members: vec![],
                    inputs: vec![],
                    outputs: vec![],
                });
                (grouping.kernels.len() - 1, form)
            });
        grouping.homes.insert(member.node, home);
        let kernel = &mut grouping.kernels[home];
        let outside =
            member.reads.iter().filter(|read| grouping.homes.get(&read.0.node) != Some(&home));
        kernel.inputs = kernel
            .inputs
            .iter()
            .copied()
            .chain(outside.map(|read| read.0))
            .sorted()
            .dedup()
            .collect();
        kernel.form = form;
        kernel.members.push(member);
    }
    grouping.with_outputs()
}

impl Grouping<'_> {
    fn reduction(&self, member: &Member) -> Option<Reduction> {
        self.region.nodes[member.node].cooperative_reduction()
    }

    fn state_bytes(&self, member: &Member) -> u64 {
        self.reduction(member).map_or(0, |_| self.region.nodes[member.node].element_bytes())
    }

    /// The array that a member only copies, and whose memory it might take over instead.
    fn copied(&self, member: &Member) -> Option<Array> {
        let node = &self.region.nodes[member.node];
        let source = *node.operands.first().filter(|_| matches!(node.kind, Kind::Copy(_)))?;
        member.reads.iter().any(|read| read.0 == source).then_some(source)
    }

    fn form(&self, member: &Member) -> Form {
        let node = &self.region.nodes[member.node];
        match (self.reduction(member), &node.kind) {
            (Some(Reduction { axis, parts, .. }), _) if axis.inner == 1 => {
                Form::Rows { rows: axis.outer, len: axis.len, parts }
            }
            (Some(Reduction { axis, parts, .. }), _) => Form::Columns { axis, parts },
            (_, Kind::Scan { .. } | Kind::Sort { .. } | Kind::Dot { .. }) => Form::Alone,
            (
                _,
                Kind::While { .. } | Kind::Conditional(_) | Kind::Scatter { in_place: true, .. },
            ) => Form::Alone,
            _ if self.copied(member).is_some() => Form::Alone,
            _ => Form::Loop { count: node.outputs[0].count },
        }
    }

    /// Sorts members by their longest path from the parameters. Among equals, small loops go first
    /// so that they hold nothing up, and copies follow the other readers of their source.
    fn by_depth(&self, members: Vec<Member>) -> Vec<Member> {
        let mut depths = vec![0; self.region.nodes.len()];
        let mut last_read: FxHashMap<Array, u32> = FxHashMap::default();
        for member in &members {
            let after_readers =
                self.copied(member).and_then(|source| last_read.get(&source).copied());
            let sources = member.reads.iter().map(|read| depths[read.0.node]);
            let depth = sources.chain(after_readers).max().unwrap_or(0) + 1;
            depths[member.node] = depth;
            for (array, _) in &member.reads {
                last_read
                    .entry(*array)
                    .and_modify(|last| *last = depth.max(*last))
                    .or_insert(depth);
            }
        }
        let rank = |member: &Member| match self.form(member) {
            Form::Loop { count } => (0, count),
            Form::Rows { .. } => (1, 0),
            _ => (2, 0),
        };
        members.into_iter().sorted_by_key(|member| (depths[member.node], rank(member))).collect()
    }

    /// The kernel to join and its form afterwards: the one that shares the most memory.
    fn find_home(&self, member: &Member, form: Form) -> Option<(usize, Form)> {
        let sources = member.reads.iter().filter_map(|read| self.homes.get(&read.0.node).copied());
        let earliest = sources.max().unwrap_or(0);
        let latest = (earliest..self.kernels.len()).rev().take(CANDIDATES);
        let candidates = latest.chain((earliest < self.kernels.len()).then_some(earliest));
        let shared_bytes = |home: usize| -> u64 {
            let arrays = member.reads.iter().map(|read| read.0).dedup();
            let here = |array: &Array| {
                self.homes.get(&array.node) == Some(&home)
                    || self.kernels[home].inputs.contains(array)
            };
            arrays.filter(here).map(|array| self.region.extent(array).bytes()).sum()
        };
        let homes = candidates.filter_map(|home| Some((home, self.joined(home, member, form)?)));
        homes.max_by_key(|&(home, _)| shared_bytes(home))
    }

    /// The form that a kernel has with one more member, if it can take it.
    fn joined(&self, home: usize, member: &Member, form: Form) -> Option<Form> {
        let kernel = &self.kernels[home];
        let all = || kernel.members.iter().chain([member]);
        let fits = kernel.members.len() < MAX_MEMBERS
            && all().map(|member| member.code).sum::<u64>() <= MAX_CODE
            && all().map(|member| self.state_bytes(member)).sum::<u64>() <= MAX_STATE_BYTES
            && kernel.inputs.len() + member.reads.len() <= MAX_INPUTS;
        let inner = member.reads.iter().filter(|read| self.homes.get(&read.0.node) == Some(&home));
        let inner = inner
            .map(|&(array, reach)| (self.region.nodes[array.node].outputs[0].count, reach))
            .collect_vec();
        let only_at = |count: u64| inner.iter().all(|&read| read == (count, Reach::Same));
        let plain =
            |member: &Member| member.transposes.is_empty() || self.reduction(member).is_some();
        let joined = match (kernel.form, form) {
            (Form::Loop { count }, Form::Loop { .. }) if kernel.form == form && only_at(count) => {
                // Without memory in common, a tiled member would only slow a plain one down.
                let related =
                    !inner.is_empty() || member.reads.iter().any(|r| kernel.inputs.contains(&r.0));
                (related || all().map(|member| member.transposes.is_empty()).all_equal())
                    .then_some(form)
            }
            (Form::Rows { parts: 2.., .. }, _) => {
                (kernel.form == form).then_some(form).filter(|_| inner.is_empty())
            }
            (Form::Loop { count }, Form::Rows { rows, len, parts: 1 }) if all().all(plain) => {
                let related = count == rows * len || count == rows && !inner.is_empty();
                (related && self.stays_in_row(&inner, rows, len)).then_some(form)
            }
            (Form::Rows { rows, len, .. }, _) if plain(member) => {
                let suits = match form {
                    Form::Loop { count } if count == rows => !inner.is_empty() && only_at(rows),
                    Form::Loop { count } => {
                        count == rows * len && self.stays_in_row(&inner, rows, len)
                    }
                    Form::Columns { axis, .. } => {
                        (axis.outer, axis.len, axis.inner) == (1, rows, len)
                            && self.suits_resident_blocks(kernel, member)
                            && self.stays_in_row(&inner, rows, len)
                    }
                    _ => form == kernel.form && self.stays_in_row(&inner, rows, len),
                };
                let unfinished = |read: &(Array, Reach)| match self.region.node(read.0).kind {
                    Kind::Reduce(r) => r.parts > 1 && self.homes.get(&read.0.node) == Some(&home),
                    _ => false,
                };
                (suits && !member.reads.iter().any(unfinished)).then_some(kernel.form)
            }
            (Form::Columns { .. }, Form::Columns { .. })
                if kernel.form == form && inner.is_empty() =>
            {
                (all().filter_map(|member| self.reduction(member)).count() <= MAX_COLUMN_REDUCTIONS)
                    .then_some(form)
            }
            (Form::Columns { axis, parts: 1 }, Form::Loop { count })
                if count == axis.outer * axis.inner =>
            {
                (plain(member) && !inner.is_empty() && only_at(count)).then_some(kernel.form)
            }
            _ => None,
        };
        joined.filter(|_| fits)
    }

    /// Whether reads, given by their arrays' counts, are all of the same element or the same row.
    fn stays_in_row(&self, reads: &[(u64, Reach)], rows: u64, len: u64) -> bool {
        let row = Reach::Other(self.offsets.split(self.offsets.position(rows * len), len).0);
        reads.iter().all(|&read| read == (rows * len, Reach::Same) || read == (rows, row))
    }

    /// Whether a row kernel's blocks can each take many rows and keep one part of a column
    /// reduction.
    fn suits_resident_blocks(&self, kernel: &Kernel, member: &Member) -> bool {
        let Some(Reduction { axis, parts, combiner, .. }) = self.reduction(member) else {
            return false;
        };
        let others = kernel.members.iter().filter_map(|member| self.reduction(member));
        let others = others.filter(|other| other.axis.inner > 1).collect_vec();
        let element = self.region.nodes[member.node].outputs[0].element;
        parts >= LEAST_RESIDENT_BLOCKS
            && (SHORTEST_RESIDENT_ROW..=LONGEST_REGISTER_ROW).contains(&axis.inner)
            && self.regions[combiner].identity(element).is_some()
            && others.len() < MAX_COLUMN_REDUCTIONS / 2
            && others.iter().all(|other| other.parts == parts)
    }

    /// Each kernel writes just what others need. A node that works in its own output needs all.
    fn with_outputs(mut self) -> Vec<Kernel> {
        let inputs = self.kernels.iter().flat_map(|kernel| &kernel.inputs);
        let needed: FxHashSet<Array> = inputs.chain(&self.region.results).copied().collect();
        for kernel in &mut self.kernels {
            let outputs = kernel.members.iter().flat_map(|member| self.region.outputs(member.node));
            kernel.outputs = outputs
                .filter(|array| kernel.form == Form::Alone || needed.contains(array))
                .collect();
        }
        self.kernels
    }
}
