//! Loads and stores. Adjacent, aligned offsets in a batch become one vector access.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use crate::array::offset::Offset;
use crate::array::{ElementType, IrArray};
use crate::lower::graph::{Array, ArrayType};
use crate::lower::plan::Plan;
use crate::{Builder, Global, I8, Linkage, Value};

impl Emitter<'_> {
    /// A new flat array in the block's shared memory.
    pub fn shared_array(&self, name: &str, element: ElementType, count: u64) -> IrArray {
        self.b.shared_array(name, ArrayType { element, count }.shape())
    }

    /// Reads distinct offsets.
    pub fn load(&self, memory: &IrArray, offsets: &[Offset]) -> Vec<Value> {
        let (b, element) = (self.b, memory.shape().element());
        let mut values = vec![None; offsets.len()];
        for run in self.runs(memory, offsets) {
            let index = [self.index(offsets[run[0]])];
            if let [only] = run[..] {
                values[only] = Some(memory.read(b, index));
                continue;
            }
            let vector = memory.read_vector(b, index, run.len() as u32);
            for (lane, at) in run.into_iter().enumerate() {
                values[at] = Some(match element.is_complex() {
                    true => b.aggregate(
                        element.ir_type(),
                        [0, 1].map(|part| b.extractelement(vector, 2 * lane + part)),
                    ),
                    false => b.extractelement(vector, lane),
                });
            }
        }
        values.into_iter().flatten().collect()
    }

    /// [`load`](Self::load) if a condition holds, and otherwise zeros.
    pub fn load_if(
        &self,
        condition: Option<Value>,
        memory: &IrArray,
        offsets: &[Offset],
    ) -> Vec<Value> {
        let Some(condition) = condition else { return self.load(memory, offsets) };
        let zeros = || vec![self.b.zero(memory.shape().element().ir_type()); offsets.len()];
        self.b.if_else(condition, || self.scope(|| self.load(memory, offsets)), zeros)
    }

    /// Writes distinct offsets.
    pub fn store(&self, memory: &IrArray, offsets: &[Offset], values: &[Value]) {
        let (b, element) = (self.b, memory.shape().element());
        for run in self.runs(memory, offsets) {
            let index = [self.index(offsets[run[0]])];
            if let [only] = run[..] {
                memory.write(b, index, values[only]);
                continue;
            }
            let lanes = run.iter().flat_map(|&at| match element.is_complex() {
                true => vec![b.extractvalue(values[at], 0), b.extractvalue(values[at], 1)],
                false => vec![values[at]],
            });
            let lanes = lanes.collect_vec();
            memory.write_vector(
                b,
                index,
                b.aggregate(lanes[0].ty().vector(lanes.len() as u32), lanes),
            );
        }
    }

    /// Computes the elements of those `arrays` that the kernel outputs, and stores them if `valid`.
    pub fn write_outputs(&self, arrays: &[Array], offsets: &[Offset], valid: Option<Value>) {
        let written = arrays
            .iter()
            .filter_map(|array| Some((self.outputs.get(array)?, self.values(*array, offsets))));
        let written = written.collect_vec();
        if !written.is_empty() {
            self.when(valid, || {
                written.iter().for_each(|(memory, values)| self.store(memory, offsets, values))
            });
        }
    }

    /// [`write_outputs`](Self::write_outputs) for several groups of offsets, each with its own
    /// condition. All loads come before the first store, so that they are in flight together.
    pub fn write_batch(&self, arrays: &[Array], groups: &[(Vec<Offset>, Option<Value>)]) {
        self.tuples(arrays, &groups.iter().flat_map(|group| &group.0).copied().collect_vec());
        groups.iter().for_each(|(offsets, valid)| self.write_outputs(arrays, offsets, *valid));
    }

    /// Loads an element of each of a node's outputs.
    pub fn read_back(&self, node: usize, offset: Offset) -> Vec<Value> {
        self.region
            .outputs(node)
            .map(|array| self.outputs[&array].read(self.b, [self.index(offset)]))
            .collect()
    }

    /// Stores an element of each of a node's outputs.
    pub fn write_back(&self, node: usize, offset: Offset, values: &[Value]) {
        for (array, &value) in self.region.outputs(node).zip(values) {
            self.outputs[&array].write(self.b, [self.index(offset)], value);
        }
    }

    /// Elements of a constant array: immediates if the offsets are known, or else loads from a
    /// table.
    pub(super) fn constants(
        &self,
        bytes: &Rc<[u8]>,
        ty: ArrayType,
        offsets: &[Offset],
    ) -> Vec<Value> {
        let (b, size) = (self.b, ty.element.bytes() as usize);
        let fixed = offsets.iter().map(|&offset| match self.offsets.range(offset) {
            (at, same) if at == same => bytes.get(at as usize * size..)?.get(..size),
            _ => None,
        });
        if let Some(fixed) = fixed.collect::<Option<Vec<_>>>() {
            return fixed.into_iter().map(|bytes| constant(b, ty.element, bytes)).collect();
        }
        let table =
            *self.context.globals.constants.borrow_mut().entry(bytes.clone()).or_insert_with(
                || {
                    let table = Global::new(b.const_data(I8, bytes)).constant();
                    b.global("", table.linkage(Linkage::Private).align(Plan::ALIGNMENT))
                },
            );
        let table = IrArray::new(b, table, ty.shape());
        self.load(&table.aligned(Plan::ALIGNMENT).invariant(), offsets)
    }

    /// Groups a batch into aligned runs of adjacent offsets, widest first. A run lists indices into
    /// `offsets`.
    fn runs(&self, memory: &IrArray, offsets: &[Offset]) -> Vec<Vec<usize>> {
        let mut pending: FxHashMap<Offset, usize> = offsets.iter().copied().zip(0..).collect();
        let mut runs = Vec::new();
        let mut lanes = (memory.alignment() / memory.shape().element().bytes()).max(1);
        while !pending.is_empty() {
            for &offset in offsets {
                if self.offsets.known_factor(offset) < lanes || lanes > pending.len() as u64 {
                    continue;
                }
                let run = self.offsets.adjacent(offset, lanes);
                if run.clone().all(|offset| pending.contains_key(&offset)) {
                    runs.push(run.filter_map(|offset| pending.remove(&offset)).collect_vec());
                }
            }
            lanes /= 2;
        }
        runs
    }
}

fn constant(b: &Builder<'_>, element: ElementType, bytes: &[u8]) -> Value {
    if element.is_complex() {
        let parts =
            bytes.chunks(bytes.len() / 2).map(|part| constant(b, element.component(), part));
        return b.const_aggregate(element.ir_type(), parts.collect_vec());
    }
    b.const_bits(
        element.ir_type(),
        bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
    )
}
