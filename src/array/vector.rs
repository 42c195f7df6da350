//! The loads and stores of several adjacent elements at once.

use itertools::Itertools;

use super::address::{Address, WIDEST_ACCESS};
use super::guard::{either, when};
use super::index::{Index, IntoIndex};
use super::ir_array::IrArray;
use crate::ir::ensure;
use crate::{Builder, I32, I64, Type, Value};

/// # Vectors
///
/// `lanes` is a power of two. In a dense array, the index's offset must be a multiple of it. On a
/// GPU, a vector of up to 16 bytes is then one access if the array is [`aligned`](Self::aligned) to
/// its size.
///
/// In a [view](#views) a vector runs along the minor dimension, and may start anywhere. It is one
/// access where it is aligned and within the edges, which is tested at run time if need be, and
/// otherwise one masked access for each element.
impl IrArray {
    /// Reads `lanes` adjacent elements as a vector. A complex element takes two lanes of it.
    #[track_caller]
    pub fn read_vector<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>, lanes: u32) -> Value {
        b.build("read_vector", || {
            let (vector, index) = (self.vector_type(b, lanes)?, index.into_index(b, &self.shape)?);
            let run = self.run(b, &index, lanes)?;
            let load = || self.load(b, run.address, self.packed(b, vector, run.address));
            let together = || Ok(repack(b, load()?, vector));
            let one_by_one = || {
                let read = |at| self.read_element(b, &self.along(b, &index, at));
                let elements: Vec<_> = (0..lanes).map(read).try_collect()?;
                Ok(self.join_elements(b, vector, &elements))
            };
            let padding =
                || Ok(self.join_elements(b, vector, &vec![self.padding(b); lanes as usize]));
            match run.is_indivisible {
                true => either(b, run.is_whole, together, padding),
                false => either(b, run.is_whole, together, one_by_one),
            }
        })
    }

    /// Writes a vector such as [`read_vector`](Self::read_vector) gives.
    #[track_caller]
    pub fn write_vector<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>, vector: Value) {
        b.attempt("write_vector", || {
            let given = vector.ty();
            let lanes = given.lanes().ok_or_else(|| format!("needs a vector, but got {given}"))?;
            let lanes = lanes.div_ceil(self.lanes_per_element());
            let ty = self.vector_type(b, lanes)?;
            ensure!(given == ty, "{:#} takes {ty}, not {given}", self.shape);
            let index = index.into_index(b, &self.shape)?;
            let run = self.run(b, &index, lanes)?;
            let packed = self.packed(b, ty, run.address);
            let together = || self.store(b, run.address, repack(b, vector, packed));
            let write = |at| {
                self.write_element(b, &self.along(b, &index, at), self.element_of(b, vector, at))
            };
            match run.is_indivisible {
                true => when(b, run.is_whole, together),
                false => either(b, run.is_whole, together, || (0..lanes).try_for_each(write)),
            }
        });
    }

    fn run(&self, b: &Builder<'_>, index: &Index, lanes: u32) -> Result<Run, String> {
        let address = self.locate(b, index, lanes, true)?;
        let Some(geometry) = &self.geometry else {
            return Ok(Run { address, is_whole: b.bool(true), is_indivisible: true });
        };
        let Some(&minor) = self.shape.layout().first() else {
            return Err(format!("{:#} has no dimension for a vector to run along", self.shape));
        };
        let bytes = self.shape.element().bytes() * u64::from(lanes);
        let align = bytes.min(if geometry.is_swizzled() { bytes } else { WIDEST_ACCESS });
        let aligned = Address { align: address.align.max(align), ..address };
        b.only_if_used(|| {
            if geometry.keeps_together(b, index.coordinates()[minor], lanes) {
                let is_whole = self.is_inside(b, index);
                return Ok(Run { address: aligned, is_whole, is_indivisible: true });
            }
            let may_be_whole = geometry.is_contiguous(b, minor, lanes)
                && (self.align >= align || !geometry.is_swizzled());
            let is_aligned = match address.align >= align {
                true => b.bool(true),
                false => b.eq(b.and(b.ptrtoint(address.pointer, I64), align - 1), 0),
            };
            let ends =
                [self.is_inside(b, index), self.is_inside(b, &self.along(b, index, lanes - 1))];
            let is_whole = b.and(b.and(b.and(b.bool(may_be_whole), is_aligned), ends[0]), ends[1]);
            Ok(Run { address: aligned, is_whole, is_indivisible: false })
        })
    }

    /// The index so many elements further along the minor dimension. It may wrap from before an edge.
    fn along(&self, b: &Builder<'_>, index: &Index, steps: u32) -> Index {
        let minor = self.shape.layout()[0];
        index.with_coordinate(b, minor, b.only_if_used(|| b.add(index.coordinates()[minor], steps)))
    }

    fn lanes_per_element(&self) -> u32 {
        if self.shape.element().is_complex() { 2 } else { 1 }
    }

    fn vector_type(&self, b: &Builder<'_>, lanes: u32) -> Result<Type, String> {
        ensure!(lanes.is_power_of_two(), "the lanes must be a power of two, not {lanes}");
        let part = self.shape.element().component();
        let vector = part.ir_type().vector(lanes.saturating_mul(self.lanes_per_element()));
        b.check_type(vector).map(|()| vector)
    }

    /// The type that is loaded or stored for a vector. Some versions of llc split a GPU access whose
    /// lanes are under 32 bits, so those are packed.
    fn packed(&self, b: &Builder<'_>, vector: Type, address: Address) -> Type {
        let (part, bytes) = (self.shape.element().component().bytes(), b.size_of(vector));
        match bytes {
            _ if !b.target().is_gpu() || part >= 4 || address.align < bytes.min(4) => vector,
            ..=4 => Type::int(8 * bytes as u32),
            _ => I32.vector((bytes / 4) as u32),
        }
    }

    fn join_elements(&self, b: &Builder<'_>, vector: Type, elements: &[Value]) -> Value {
        let parts = |&element: &Value| match self.shape.element().is_complex() {
            true => vec![b.extractvalue(element, 0), b.extractvalue(element, 1)],
            false => vec![element],
        };
        b.aggregate(vector, elements.iter().flat_map(parts).collect_vec())
    }

    fn element_of(&self, b: &Builder<'_>, vector: Value, at: u32) -> Value {
        let element = self.shape.element();
        match element.is_complex() {
            true => {
                b.aggregate(element.ir_type(), [0, 1].map(|part| b.lane(vector, 2 * at + part)))
            }
            false => b.lane(vector, at),
        }
    }
}

/// The elements of one vector.
struct Run {
    /// It has the alignment that holds if the run is whole.
    address: Address,
    /// An `i1`: whether one access reaches them all.
    is_whole: Value,
    /// Whether they are otherwise all past an edge.
    is_indivisible: bool,
}

/// A bitcast that is written with shifts when it is between integer vectors. llc before 22 folds a
/// `bitcast` instruction into the adjacent load or store, and then splits that access.
fn repack(b: &Builder<'_>, vector: Value, to: Type) -> Value {
    let (from, lane_type) = (vector.ty(), to.scalar());
    let integers = from.scalar().is_int() && lane_type.is_int();
    let (Some(from_lanes), Some(to_lanes), true) =
        (from.lanes(), to.lanes(), integers && from != to)
    else {
        return b.bitcast(vector, to);
    };
    let bits = from.scalar().bits().min(lane_type.bits()).unwrap_or(0);
    let unpack = |lane| {
        let per_word = to_lanes / from_lanes;
        b.trunc(
            b.lshr(b.extractelement(vector, lane / per_word), lane % per_word * bits),
            lane_type,
        )
    };
    let pack = |lane| {
        let per_word = from_lanes / to_lanes;
        let part =
            |k| b.shl(b.zext(b.extractelement(vector, lane * per_word + k), lane_type), k * bits);
        (1..per_word).fold(part(0), |word, k| b.or(word, part(k)))
    };
    let lanes =
        (0..to_lanes).map(|lane| if to_lanes > from_lanes { unpack(lane) } else { pack(lane) });
    b.aggregate(to, lanes.collect_vec())
}
