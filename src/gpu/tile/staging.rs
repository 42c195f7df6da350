//! A block's copy of a tile to shared memory, and a layout there that no access conflicts in.

use itertools::Itertools;

use crate::array::offset::Algebra;
use crate::array::{Expr, Index, IrArray, Shape, ShapeError};
use crate::gpu::launch::WARP;
use crate::ir::ensure;
use crate::{AddressSpace, Builder, I32, Loop, Value};

/// The bytes of the widest access, and of a row of `ldmatrix`.
const CHUNK_BYTES: u64 = 16;
/// The chunks that the 32 banks hold side by side.
const CHUNKS_ACROSS: u64 = 8;
pub(super) const BANK_ROW_BYTES: u64 = CHUNK_BYTES * CHUNKS_ACROSS;
/// More passes than this are a loop.
const MAX_UNROLLED: u64 = 32;

/// # Tiles
impl Builder<'_> {
    /// Copies an array of fixed extents, such as a [`tile`](IrArray::tile), to new shared memory, in a
    /// layout that suits [`add_product`](crate::gpu::Accumulator::add_product). Every thread of the
    /// block must reach the call, which has a barrier on each side.
    #[track_caller]
    pub fn stage(&self, tile: &IrArray) -> IrArray {
        let staged = self.attempt("stage", || {
            let layout = StagedLayout::new(self, tile.shape())?;
            let memory = self.aligned_shared_array("tile", layout.memory(1), BANK_ROW_BYTES);
            let staged = layout.view(self, &memory, 1).subarray(self, 0, 0);
            // In a loop, the copy of the last iteration may still be in use.
            self.barrier();
            TileCopy::new(self, tile).directly(&staged);
            self.barrier();
            Ok(staged)
        });
        staged.unwrap_or_else(|| tile.clone())
    }
}

/// How a tile lies in shared memory. Its dimensions keep their order. Eight consecutive rows have each
/// chunk in different banks: by a swizzle where a row's length allows, and otherwise by padding.
pub(super) struct StagedLayout {
    shape: Shape,
    strides: Vec<u64>,
    /// The elements that one stage takes.
    len: u64,
    swizzle: Option<[u32; 3]>,
}

impl StagedLayout {
    pub fn new(b: &Builder<'_>, shape: &Shape) -> Result<StagedLayout, String> {
        b.require_gpu()?;
        let is_tile = shape.is_static() && shape.rank() > 0 && shape.element_count() > 0;
        ensure!(is_tile, "needs elements and fixed extents, as a tile has, but got {shape:#}");
        let (lanes, minor) = (CHUNK_BYTES / shape.element().bytes(), shape.layout()[0]);
        let mut chunks = shape.dims()[minor].div_ceil(lanes);
        let swizzle = match chunks {
            1 => None,
            _ if shape.rank() == 1 => None,
            _ if chunks.is_power_of_two() => {
                Some([chunks.min(CHUNKS_ACROSS), lanes, chunks.max(CHUNKS_ACROSS)].map(u64::ilog2))
            }
            _ => {
                chunks |= 1;
                None
            }
        };
        let (mut strides, mut len) = (vec![1; shape.rank()], chunks * lanes);
        for &dim in &shape.layout()[1..] {
            (strides[dim], len) = (len, len * shape.dims()[dim]);
        }
        Ok(StagedLayout { shape: shape.clone(), strides, len, swizzle })
    }

    /// The shape of the memory for so many stages.
    pub fn memory(&self, stages: u32) -> Result<Shape, ShapeError> {
        Shape::new(self.shape.element(), [stages.into(), self.len])
    }

    /// The tile in such memory, with a first dimension for the stage.
    pub fn view(&self, b: &Builder<'_>, memory: &IrArray, stages: u32) -> IrArray {
        let extents = [&[stages.into()], self.shape.dims()].concat();
        let strides = [&[self.len], &self.strides[..]].concat();
        let all = IrArray::with_strides(b, memory.base(), self.shape.element(), extents, strides);
        let all = all.aligned(memory.alignment());
        self.swizzle
            .iter()
            .fold(all, |all, &[bits, base, shift]| all.swizzled(b, bits, base, shift))
    }
}

/// The copy of one tile, in which neighbouring threads take neighbouring vectors.
pub(super) struct TileCopy<'a> {
    b: &'a Builder<'a>,
    tile: &'a IrArray,
    /// The elements in a vector.
    pub lanes: u32,
}

impl<'a> TileCopy<'a> {
    /// The tile has passed the checks of a [`StagedLayout`].
    pub fn new(b: &'a Builder<'a>, tile: &'a IrArray) -> TileCopy<'a> {
        let shape = tile.shape();
        let (most, row) = (CHUNK_BYTES / shape.element().bytes(), shape.dims()[shape.layout()[0]]);
        TileCopy { b, tile, lanes: 1 << (most | row).trailing_zeros() }
    }

    /// What must turn out to be aligned for [`start`](Self::start), or `None` if it cannot be used.
    pub fn doubts(&self) -> Option<Vec<Value>> {
        let (b, tile) = (self.b, self.tile);
        let is_global = match tile.base().ty().address_space() {
            Some(AddressSpace::GENERIC) => {
                b.is_in_kernel() && b.parameter_behind(tile.base()).is_some()
            }
            space => space == Some(AddressSpace::GLOBAL),
        };
        let pads_with_zeros = tile.padding(b) == b.zero(tile.shape().element().ir_type());
        let is_possible =
            b.target().has_sm(80) && is_global && pads_with_zeros && self.bytes() >= 4;
        tile.doubts(b, self.lanes).filter(|_| is_possible && tile.has_plain_accesses())
    }

    /// Starts asynchronous copies.
    pub fn start(&self, to: &IrArray) {
        let (b, bytes) = (self.b, self.bytes());
        self.for_each_vector(true, |at| {
            let from = self.tile.address(b, at);
            let from = b.pointer_cast(from, self.tile.shape().element().ir_type().global_ptr());
            let read = b.select(self.tile.is_inside(b, at), b.constant(I32, bytes), 0);
            b.copy_async_padded(to.address(b, at), from, bytes, read);
        });
    }

    /// Copies through registers, which works for any tile.
    pub fn directly(&self, to: &IrArray) {
        let (b, lanes) = (self.b, self.lanes);
        let is_aligned = self.tile.doubts(b, lanes).is_some_and(|doubts| doubts.is_empty());
        // Only a view tests at run time whether a vector is aligned.
        let from = self.tile.in_vectors(b, if is_aligned { lanes } else { 1 });
        let to = to.in_vectors(b, lanes);
        self.for_each_vector(is_aligned, |at| {
            to.write_vector(b, at, from.read_vector(b, at, lanes))
        });
    }

    fn bytes(&self) -> u32 {
        self.lanes * self.tile.shape().element().bytes() as u32
    }

    fn for_each_vector(&self, unrolled: bool, body: impl Fn(&Index)) {
        let (b, shape) = (self.b, self.tile.shape());
        let (thread, threads) = (b.expr(b.linear_thread_id()), b.block_threads());
        let count = shape.element_count() / u64::from(self.lanes);
        let body = |number: Expr<'_>| body(&Index::new(b, self.coordinates(number), shape));
        match b.as_u128(threads).map(|threads| threads as u64) {
            Some(threads) if unrolled && count <= threads * MAX_UNROLLED => {
                let (passes, warp) = (count / threads, u64::from(WARP));
                // With fixed strides, passes share an address register if they lie close together.
                let (first, step) =
                    match threads.is_multiple_of(warp) && self.tile.has_fixed_strides() {
                        true => (thread.udiv(warp) * (warp * passes) + thread.urem(warp), warp),
                        false => (thread, threads),
                    };
                (0..passes).for_each(|pass| body(first + pass * step));
                if let rest @ 1.. = count % threads {
                    b.if_(thread.ult(rest).value(), || body(thread + (count - rest)));
                }
            }
            _ => b.for_(Loop::new(thread, count).step(threads).unsigned(), |number| {
                body(b.expr(number))
            }),
        }
    }

    /// The first element of a vector. The algebra makes those of later passes differ by constants.
    fn coordinates(&self, number: Expr<'_>) -> Vec<Value> {
        let (algebra, shape) = (Algebra::of(self.b), self.tile.shape());
        let (o, order) = (algebra.offsets(), shape.layout().iter().rev());
        let sizes = order.clone().map(|&dim| shape.dims()[dim]).collect_vec();
        let digits =
            o.coordinates(o.times(algebra.offset(number.value()), self.lanes.into()), &sizes);
        let digits = order.zip(digits).sorted_by_key(|digit| digit.0);
        digits.map(|(_, digit)| algebra.value(digit, I32)).collect()
    }
}
