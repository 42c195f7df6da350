//! Groups roots into kernels.
//!
//! Roots are taken in order of depth. Each joins an existing kernel or starts a new last one. It
//! never joins a kernel earlier than one that it reads from, so the kernels cannot form a cycle.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::kernel::{Form, Kernel, ReadAt, Root};
use super::placement::{MAX_CODE, MAX_INPUTS, place};
use crate::array::offset::Offsets;
use crate::lower::graph::{Array, Kind, Reduction, Region, product};
use crate::lower::limits::MAX_REGISTER_ROW_LEN;

/// How many of the latest kernels a root tries to join.
const CANDIDATES: usize = 16;
/// A thread holds a vector of each root before it stores any, and with more it runs out of registers.
const MAX_ROOTS: usize = 24;
/// The most bytes of accumulators that a thread may have to exchange through shared memory at once.
const MAX_STATE_BYTES: u64 = 64;
/// Each column reduction has a shared-memory tile of up to 8 KiB.
const MAX_COLUMN_REDUCTIONS: usize = 4;
/// A column reduction joins a row kernel only with this many parts and columns, which become the
/// kernel's blocks and the elements of its rows.
const MIN_COLUMN_PARTS: u64 = 128;
const MIN_COLUMN_WIDTH: u64 = 512;

struct Grouping<'a> {
    region: &'a Region,
    regions: &'a [Rc<Region>],
    offsets: &'a Offsets,
    kernels: Vec<Kernel>,
    /// The kernel that computes each stored node.
    kernel_of: FxHashMap<usize, usize>,
}

/// The kernels of a region, in an order in which they can run. Unless `parallel`, each has one
/// root.
pub(crate) fn fuse(region: &Region, regions: &[Rc<Region>], parallel: bool) -> Vec<Kernel> {
    let offsets = &Offsets::default();
    let roots = place(region, regions, offsets);
    let mut grouping =
        Grouping { region, regions, offsets, kernels: Vec::new(), kernel_of: FxHashMap::default() };
    let roots = if parallel { grouping.by_depth(roots) } else { roots };
    for root in roots {
        let form = grouping.form(&root);
        let (kernel_id, form) =
            parallel.then(|| grouping.best_kernel(&root, form)).flatten().unwrap_or_else(|| {
                grouping.kernels.push(Kernel {
                    form,
                    roots: vec![],
                    inputs: vec![],
                    outputs: vec![],
                });
                (grouping.kernels.len() - 1, form)
            });
        grouping.kernel_of.insert(root.node, kernel_id);
        let kernel = &mut grouping.kernels[kernel_id];
        let outside = root
            .reads
            .iter()
            .filter(|read| grouping.kernel_of.get(&read.0.node) != Some(&kernel_id));
        kernel.inputs = kernel
            .inputs
            .iter()
            .copied()
            .chain(outside.map(|read| read.0))
            .sorted()
            .dedup()
            .collect();
        kernel.form = form;
        kernel.roots.push(root);
    }
    grouping.with_outputs()
}

impl Grouping<'_> {
    fn reduction(&self, root: &Root) -> Option<Reduction> {
        self.region.nodes[root.node].cooperative_reduction()
    }

    /// The bytes of the accumulators, if the root is a cooperative reduction.
    fn state_bytes(&self, root: &Root) -> u64 {
        self.reduction(root).map_or(0, |_| self.region.nodes[root.node].element_bytes())
    }

    /// The stored array that a root only copies. Such a copy gets a kernel of its own, so that the
    /// scheduler can drop it by reusing the source's buffer.
    fn copy_source(&self, root: &Root) -> Option<Array> {
        let node = &self.region.nodes[root.node];
        let source = *node.operands.first().filter(|_| matches!(node.kind, Kind::Copy(_)))?;
        root.reads.iter().any(|read| read.0 == source).then_some(source)
    }

    /// The form of a kernel that has only this root.
    fn form(&self, root: &Root) -> Form {
        let node = &self.region.nodes[root.node];
        match (self.reduction(root), &node.kind) {
            (Some(Reduction { axis, parts, .. }), _) if axis.inner == 1 => {
                Form::Rows { rows: axis.outer, len: axis.len, parts }
            }
            (Some(Reduction { axis, parts, .. }), _) => Form::Columns { axis, parts },
            (_, Kind::Dot(_) | Kind::Attention(_)) => {
                Form::Product { count: node.outputs[0].count }
            }
            (_, Kind::Scan { .. } | Kind::Sort { .. }) => Form::Standalone,
            (
                _,
                Kind::While { .. } | Kind::Conditional(_) | Kind::Scatter { in_place: true, .. },
            ) => Form::Standalone,
            _ if self.copy_source(root).is_some() => Form::Standalone,
            _ => Form::Loop { count: node.outputs[0].count },
        }
    }

    /// Sorts roots by their longest path from the parameters. At equal depth, small loops go first,
    /// so that larger kernels that need them can merge. A copy follows the other readers of its
    /// source, so that it can be the last use.
    fn by_depth(&self, roots: Vec<Root>) -> Vec<Root> {
        let mut depths = vec![0; self.region.nodes.len()];
        let mut last_read: FxHashMap<Array, u32> = FxHashMap::default();
        for root in &roots {
            let after_readers =
                self.copy_source(root).and_then(|source| last_read.get(&source).copied());
            let sources = root.reads.iter().map(|read| depths[read.0.node]);
            let depth = sources.chain(after_readers).max().unwrap_or(0) + 1;
            depths[root.node] = depth;
            for (array, _) in &root.reads {
                last_read
                    .entry(*array)
                    .and_modify(|last| *last = depth.max(*last))
                    .or_insert(depth);
            }
        }
        let rank = |root: &Root| match self.form(root) {
            Form::Loop { count } => (0, count),
            Form::Rows { .. } => (1, 0),
            // Its epilogue may need any of the others.
            Form::Product { .. } => (3, 0),
            _ => (2, 0),
        };
        roots.into_iter().sorted_by_key(|root| (depths[root.node], rank(root))).collect()
    }

    /// Of the kernels that a root can join, the one that shares the most bytes with it, and that
    /// kernel's form afterwards.
    fn best_kernel(&self, root: &Root, form: Form) -> Option<(usize, Form)> {
        let sources =
            root.reads.iter().filter_map(|read| self.kernel_of.get(&read.0.node).copied());
        let earliest = sources.max().unwrap_or(0);
        let latest = (earliest..self.kernels.len()).rev().take(CANDIDATES);
        let candidates = latest.chain((earliest < self.kernels.len()).then_some(earliest));
        let shared_bytes = |kernel_id: usize| -> u64 {
            let arrays = root.reads.iter().map(|read| read.0).dedup();
            let here = |array: &Array| {
                self.kernel_of.get(&array.node) == Some(&kernel_id)
                    || self.kernels[kernel_id].inputs.contains(array)
            };
            arrays.filter(here).map(|array| self.region.type_of(array).bytes()).sum()
        };
        let merges = candidates
            .filter_map(|kernel_id| Some((kernel_id, self.merged_form(kernel_id, root, form)?)));
        merges.max_by_key(|&(kernel_id, _)| shared_bytes(kernel_id))
    }

    /// The form that a kernel would have with this root added, or `None` if they cannot be merged.
    fn merged_form(&self, kernel_id: usize, root: &Root, form: Form) -> Option<Form> {
        let kernel = &self.kernels[kernel_id];
        let all = || kernel.roots.iter().chain([root]);
        let fits = kernel.roots.len() < MAX_ROOTS
            && all().map(|root| root.code_size).sum::<u64>() <= MAX_CODE
            && all().map(|root| self.state_bytes(root)).sum::<u64>() <= MAX_STATE_BYTES
            && kernel.inputs.len() + root.reads.len() <= MAX_INPUTS;
        // The root's reads of the kernel's other roots. Each must be of a value that the reading
        // thread, or its row, already holds.
        let internal_reads =
            root.reads.iter().filter(|read| self.kernel_of.get(&read.0.node) == Some(&kernel_id));
        let internal_reads = internal_reads
            .map(|&(array, at)| (self.region.nodes[array.node].outputs[0].count, at))
            .collect_vec();
        let only_at = |count: u64| internal_reads.iter().all(|&read| read == (count, ReadAt::Same));
        // Only a loop kernel can tile a transpose, so such a root stays out of the other forms.
        let plain = |root: &Root| root.transposes.is_empty() || self.reduction(root).is_some();
        let merged = match (kernel.form, form) {
            (Form::Loop { count }, Form::Loop { .. }) if kernel.form == form && only_at(count) => {
                // With no array in common, merging a transpose and a plain loop only slows the
                // loop.
                let related = !internal_reads.is_empty()
                    || root.reads.iter().any(|r| kernel.inputs.contains(&r.0));
                (related || all().map(|root| root.transposes.is_empty()).all_equal())
                    .then_some(form)
            }
            (Form::Product { count }, _) => {
                let window = self.region.nodes[root.node].overwritten_window();
                let suits = form == Form::Loop { count }
                    || window.is_some_and(|it| product(&it.sizes()) == count);
                (suits && plain(root) && !internal_reads.is_empty() && only_at(count))
                    .then_some(kernel.form)
            }
            (Form::Rows { parts: 2.., .. }, _) => {
                (kernel.form == form).then_some(form).filter(|_| internal_reads.is_empty())
            }
            (Form::Loop { count }, Form::Rows { rows, len, parts: 1 }) if all().all(plain) => {
                let related = count == rows * len || count == rows && !internal_reads.is_empty();
                (related && self.stays_in_row(&internal_reads, rows, len)).then_some(form)
            }
            (Form::Rows { rows, len, .. }, _) if plain(root) => {
                let suits = match form {
                    Form::Loop { count } if count == rows => {
                        !internal_reads.is_empty() && only_at(rows)
                    }
                    Form::Loop { count } => {
                        count == rows * len && self.stays_in_row(&internal_reads, rows, len)
                    }
                    Form::Columns { axis, .. } => {
                        (axis.outer, axis.len, axis.inner) == (1, rows, len)
                            && self.can_add_column_reduction(kernel, root)
                            && self.stays_in_row(&internal_reads, rows, len)
                    }
                    _ => form == kernel.form && self.stays_in_row(&internal_reads, rows, len),
                };
                // A column reduction's part is complete only after the block's last row.
                let unfinished = |read: &(Array, ReadAt)| match self.region.node(read.0).kind {
                    Kind::Reduce(r) => {
                        r.parts > 1 && self.kernel_of.get(&read.0.node) == Some(&kernel_id)
                    }
                    _ => false,
                };
                (suits && !root.reads.iter().any(unfinished)).then_some(kernel.form)
            }
            (Form::Columns { .. }, Form::Columns { .. })
                if kernel.form == form && internal_reads.is_empty() =>
            {
                (all().filter_map(|root| self.reduction(root)).count() <= MAX_COLUMN_REDUCTIONS)
                    .then_some(form)
            }
            (Form::Columns { axis, parts: 1 }, Form::Loop { count })
                if count == axis.outer * axis.inner =>
            {
                (plain(root) && !internal_reads.is_empty() && only_at(count)).then_some(kernel.form)
            }
            _ => None,
        };
        merged.filter(|_| fits)
    }

    /// Whether each read, given with its array's count, is of the current element or of the current
    /// row's result.
    fn stays_in_row(&self, reads: &[(u64, ReadAt)], rows: u64, len: u64) -> bool {
        let row = ReadAt::Other(self.offsets.div_rem(self.offsets.position(rows * len), len).0);
        reads.iter().all(|&read| read == (rows * len, ReadAt::Same) || read == (rows, row))
    }

    /// Whether a row kernel can also do this column reduction, with each block accumulating one
    /// part over many rows.
    fn can_add_column_reduction(&self, kernel: &Kernel, root: &Root) -> bool {
        let Some(Reduction { axis, parts, combiner, .. }) = self.reduction(root) else {
            return false;
        };
        let others = kernel.roots.iter().filter_map(|root| self.reduction(root));
        let others = others.filter(|other| other.axis.inner > 1).collect_vec();
        let element = self.region.nodes[root.node].outputs[0].element;
        parts >= MIN_COLUMN_PARTS
            && (MIN_COLUMN_WIDTH..=MAX_REGISTER_ROW_LEN).contains(&axis.inner)
            && self.regions[combiner].identity(element).is_some()
            && others.len() < MAX_COLUMN_REDUCTIONS / 2
            && others.iter().all(|other| other.parts == parts)
    }

    /// Lists each kernel's outputs: the arrays that another kernel or the region's caller reads. A
    /// standalone node works in its outputs, so it keeps them all.
    fn with_outputs(mut self) -> Vec<Kernel> {
        let inputs = self.kernels.iter().flat_map(|kernel| &kernel.inputs);
        let needed: FxHashSet<Array> = inputs.chain(&self.region.results).copied().collect();
        for kernel in &mut self.kernels {
            let outputs = kernel.roots.iter().flat_map(|root| self.region.outputs(root.node));
            kernel.outputs = outputs
                .filter(|array| kernel.form == Form::Standalone || needed.contains(array))
                .collect();
        }
        self.kernels
    }
}
