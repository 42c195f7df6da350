//! `IrArray`: a pointer with a shape, and the loads and stores of its elements.

use itertools::Itertools;

use super::index::{Index, IntoIndex};
use super::shape::{IntoShape, Shape, checked_shape};
use crate::ir::{bail, ensure};
use crate::{Access, AliasScope, Builder, I32, Instruction, Operand, Promise, Type, Value};

/// A pointer, the shape of the array that it points to, and what is known about that memory.
///
/// ```
/// use llscribe::array::IrArray;
/// use llscribe::{F32, I32, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// module.function("get", F32, [F32.ptr(), I32, I32], |b, [x, row, col]| {
///     IrArray::new(b, x, "f32[4,300]").read(b, [row, col])
/// });
/// assert!(module.finish()?.to_string().contains(
///     "  %3 = mul nuw nsw i32 %1, 300
///   %4 = add nuw nsw i32 %3, %2
///   %5 = getelementptr inbounds float, float* %0, i32 %4
///   %6 = load float, float* %5, align 4
/// "
/// ));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct IrArray {
    base: Value,
    shape: Shape,
    align: u64,
    invariant: bool,
    bounds_checked: bool,
    scopes: Vec<AliasScope>,
    noalias: Vec<AliasScope>,
}

impl IrArray {
    /// The array that starts at a pointer of any pointee and address space.
    ///
    /// The pointer is taken to be aligned for one element, or for one part of a complex element.
    #[track_caller]
    pub fn new(b: &Builder<'_>, pointer: impl Into<Value>, shape: impl IntoShape) -> IrArray {
        let (pointer, shape) = (pointer.into(), checked_shape(b, "IrArray::new", shape));
        IrArray {
            base: b.build("IrArray::new", || cast_pointer(b, shape.element().ir_type(), pointer)),
            align: shape.element().component().bytes(),
            shape,
            invariant: false,
            bounds_checked: false,
            scopes: Vec::new(),
            noalias: Vec::new(),
        }
    }

    /// Promises that the array starts at a multiple of `bytes`, which is a power of two.
    pub fn aligned(self, bytes: u64) -> IrArray {
        IrArray { align: bytes, ..self }
    }

    /// Promises that the memory does not change while the program or kernel runs. Loads carry
    /// `!invariant.load`, and a write is an error.
    pub fn invariant(self) -> IrArray {
        IrArray { invariant: true, ..self }
    }

    /// Makes each access trap if its index is out of bounds.
    pub fn bounds_checked(self) -> IrArray {
        IrArray { bounds_checked: true, ..self }
    }

    /// Puts each access in an alias scope.
    pub fn in_scope(mut self, scope: AliasScope) -> IrArray {
        self.scopes.push(scope);
        self
    }

    /// Promises that this array's accesses do not alias those in these scopes.
    pub fn noalias(mut self, scopes: impl IntoIterator<Item = AliasScope>) -> IrArray {
        self.noalias.extend(scopes);
        self
    }

    /// The same memory under another shape, which takes no more bytes. Promises are kept.
    #[track_caller]
    pub fn cast(&self, b: &Builder<'_>, shape: impl IntoShape) -> IrArray {
        let shape = checked_shape(b, "cast", shape);
        let base = b.build("cast", || {
            ensure!(
                shape.bytes() <= self.shape.bytes(),
                "{shape:#} is larger than {:#}",
                self.shape
            );
            cast_pointer(b, shape.element().ir_type(), self.base)
        });
        IrArray { base, shape, ..self.clone() }
    }

    /// The array's shape.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// A pointer to the element at offset 0.
    pub fn base(&self) -> Value {
        self.base
    }

    /// The known alignment of the first element, in bytes.
    pub fn alignment(&self) -> u64 {
        self.align
    }

    /// A pointer to an element.
    #[track_caller]
    pub fn address<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>) -> Value {
        b.build("address", || Ok(self.locate(b, &*index.into_index(b, &self.shape)?, 1)?.0))
    }

    /// Reads an element, as a value of [`ElementType::ir_type`](super::ElementType::ir_type).
    #[track_caller]
    pub fn read<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>) -> Value {
        b.build("read", || self.access(b, index, 1).map(|(at, access)| self.load(b, at, access)))
    }

    /// Writes an element.
    #[track_caller]
    pub fn write<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>, value: impl Into<Operand>) {
        b.build("write", || {
            let (value, ty) = (value.into(), self.shape.element().ir_type());
            let given = value.ty().unwrap_or(ty);
            ensure!(given == ty, "{:#} holds {ty}, not {given}", self.shape);
            let (address, access) = self.access(b, index, 1)?;
            self.store(b, address, b.operand(value, ty)?, access)
        });
    }

    /// Reads `lanes` elements that are contiguous in memory, as a vector. A complex element
    /// takes two lanes of it.
    ///
    /// `lanes` is a power of two, and the index's offset must be a multiple of it. On a GPU, a
    /// vector of up to 16 bytes is one access if the array is [`aligned`](Self::aligned) to its
    /// size.
    #[track_caller]
    pub fn read_vector<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>, lanes: u32) -> Value {
        b.build("read_vector", || {
            let (vector, access_type) = self.vector_types(b, lanes)?;
            let (address, access) = self.access(b, index, lanes)?;
            Ok(repack(b, self.load(b, cast_pointer(b, access_type, address)?, access), vector))
        })
    }

    /// Writes a vector such as [`read_vector`](Self::read_vector) gives, under the same rules.
    #[track_caller]
    pub fn write_vector<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>, vector: Value) {
        b.build("write_vector", || {
            let given = vector.ty();
            let lanes = given.lanes().ok_or_else(|| format!("needs a vector, but got {given}"))?;
            let lanes = lanes.div_ceil(self.lanes_per_element());
            let (ty, access_type) = self.vector_types(b, lanes)?;
            ensure!(given == ty, "{:#} takes {ty}, not {given}", self.shape);
            let (address, access) = self.access(b, index, lanes)?;
            self.store(
                b,
                cast_pointer(b, access_type, address)?,
                repack(b, vector, access_type),
                access,
            )
        });
    }

    fn lanes_per_element(&self) -> u32 {
        if self.shape.element().is_complex() { 2 } else { 1 }
    }

    /// The type of a vector of `lanes` elements, and the type that is loaded or stored for it.
    ///
    /// Some versions of llc split a GPU access whose lanes are under 32 bits, so those are packed.
    fn vector_types(&self, b: &Builder<'_>, lanes: u32) -> Result<(Type, Type), String> {
        ensure!(lanes.is_power_of_two(), "the lanes must be a power of two, not {lanes}");
        let part = self.shape.element().component();
        let vector = part.ir_type().vector(lanes.saturating_mul(self.lanes_per_element()));
        b.check_type(vector)?;
        let bytes = part.bytes() * u64::from(lanes);
        let packs = b.target().is_gpu() && part.bytes() < 4 && self.align >= bytes.min(4);
        Ok(match bytes {
            ..=4 if packs => (vector, Type::int(8 * bytes as u32)),
            _ if packs => (vector, I32.vector((bytes / 4) as u32)),
            _ => (vector, vector),
        })
    }

    /// Locates an element that is about to be read or written, so that it must exist.
    fn access<'a>(
        &self,
        b: &Builder<'_>,
        index: impl IntoIndex<'a>,
        lanes: u32,
    ) -> Result<(Value, Access), String> {
        let index = index.into_index(b, &self.shape)?;
        let located = self.locate(b, &index, lanes)?;
        for (dim, (&at, &size)) in index.coordinates().iter().zip(index.shape().dims()).enumerate()
        {
            b.check_index(dim, at, size);
        }
        Ok(located)
    }

    /// The address and alignment of an access to `lanes` elements. Emits any bounds check.
    fn locate(
        &self,
        b: &Builder<'_>,
        index: &Index,
        lanes: u32,
    ) -> Result<(Value, Access), String> {
        b.own(self.base)?;
        let align = self.align;
        ensure!(align.is_power_of_two(), "the array's alignment, {align}, is no power of two");
        let trap_unless = |condition| b.if_(b.not(condition), || b.trap());
        if self.bounds_checked {
            trap_unless(index.in_bounds(b));
        }
        let offset = index.offset_in(b, &self.shape);
        if self.bounds_checked && lanes > 1 {
            let vectors_end = self.shape.element_count() / u64::from(lanes) * u64::from(lanes);
            trap_unless(b.and(b.ult(offset, vectors_end), b.eq(b.urem(offset, lanes), 0)));
        }
        let address = match b.as_u128(offset) {
            Some(0) => self.base,
            _ => b.only_if_used(|| b.inbounds_gep(self.base, [offset])),
        };
        let factor = index.known_factor(Some(offset)).max(lanes.into());
        Ok((address, Access::new().align(align.min(self.shape.element().bytes() * factor))))
    }

    fn load(&self, b: &Builder<'_>, address: Value, access: Access) -> Value {
        let value = b.load_with(address, access);
        if self.invariant {
            b.promise(value, Promise::Invariant);
        }
        self.promise_scopes(b, value.into());
        value
    }

    fn store(
        &self,
        b: &Builder<'_>,
        address: Value,
        value: Value,
        access: Access,
    ) -> Result<Value, String> {
        ensure!(!self.invariant, "the array is invariant");
        b.store_with(address, value, access);
        if let Some(store) = b.last_instruction() {
            self.promise_scopes(b, store);
        }
        Ok(value)
    }

    fn promise_scopes(&self, b: &Builder<'_>, access: Instruction) {
        if !self.scopes.is_empty() {
            b.promise(access, Promise::InScopes(self.scopes.clone()));
        }
        if !self.noalias.is_empty() {
            b.promise(access, Promise::NoAlias(self.noalias.clone()));
        }
    }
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

/// Casts a pointer to another pointee in the same address space.
pub(super) fn cast_pointer(
    b: &Builder<'_>,
    pointee: Type,
    pointer: Value,
) -> Result<Value, String> {
    let Some(space) = pointer.ty().address_space() else {
        bail!("needs a pointer, but got {}", pointer.ty())
    };
    Ok(b.only_if_used(|| b.bitcast(pointer, pointee.ptr_in(space))))
}
