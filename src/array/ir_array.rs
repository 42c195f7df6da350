//! An array in memory, and the reads and writes of its elements.

use super::{Index, IntoIndex, IntoShape, Shape, checked_shape};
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
        IrArray::at(b, pointer.into(), checked_shape(b, "IrArray::new", shape))
    }

    #[track_caller]
    fn at(b: &Builder<'_>, pointer: Value, shape: Shape) -> IrArray {
        IrArray {
            base: b.build("IrArray::new", || pointer_to(b, shape.element().ir_type(), pointer)),
            align: shape.element().component().bytes(),
            shape,
            invariant: false,
            bounds_checked: false,
            scopes: Vec::new(),
            noalias: Vec::new(),
        }
    }

    /// Promises that the array starts at a multiple of so many bytes, a power of two.
    pub fn aligned(self, bytes: u64) -> IrArray {
        IrArray { align: bytes, ..self }
    }

    /// Promises that the memory does not change while the program or kernel runs. Reads say so,
    /// and a write is an error.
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

    /// Promises that no access touches what the accesses in these scopes do.
    pub fn noalias(mut self, scopes: impl IntoIterator<Item = AliasScope>) -> IrArray {
        self.noalias.extend(scopes);
        self
    }

    /// The same memory under a shape of no more bytes, with all that is known about it.
    #[track_caller]
    pub fn cast(&self, b: &Builder<'_>, shape: impl IntoShape) -> IrArray {
        let shape = checked_shape(b, "cast", shape);
        let base = b.build("cast", || {
            ensure!(
                shape.bytes() <= self.shape.bytes(),
                "{shape:#} is larger than {:#}",
                self.shape
            );
            pointer_to(b, shape.element().ir_type(), self.base)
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

    /// The bytes that the start of the array is known to be a multiple of.
    pub fn alignment(&self) -> u64 {
        self.align
    }

    /// A pointer to an element.
    #[track_caller]
    pub fn address<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>) -> Value {
        b.build("address", || Ok(self.locate(b, index, 1)?.0))
    }

    /// Reads an element, as a value of [`ElementType::ir_type`](super::ElementType::ir_type).
    #[track_caller]
    pub fn read<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>) -> Value {
        b.build("read", || self.locate(b, index, 1).map(|(at, access)| self.load(b, at, access)))
    }

    /// Writes an element.
    #[track_caller]
    pub fn write<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>, value: impl Into<Operand>) {
        b.build("write", || {
            let (value, ty) = (value.into(), self.shape.element().ir_type());
            let given = value.ty().unwrap_or(ty);
            ensure!(given == ty, "{:#} holds {ty}, not {given}", self.shape);
            let (address, access) = self.locate(b, index, 1)?;
            self.store(b, address, b.operand(value, ty)?, access)
        });
    }

    /// Reads `lanes` elements that follow each other in memory, as a vector. A complex element
    /// takes two lanes of it.
    ///
    /// `lanes` is a power of two, and the index's offset must be a multiple of it. On a GPU, up to
    /// 16 bytes are one access if the array is [`aligned`](Self::aligned) to as many.
    #[track_caller]
    pub fn read_vector<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>, lanes: u32) -> Value {
        b.build("read_vector", || {
            let (vector, moved) = self.vector_types(b, lanes)?;
            let (address, access) = self.locate(b, index, lanes)?;
            Ok(recast(b, self.load(b, pointer_to(b, moved, address)?, access), vector))
        })
    }

    /// Writes a vector such as [`read_vector`](Self::read_vector) gives, under the same rules.
    #[track_caller]
    pub fn write_vector<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>, vector: Value) {
        b.build("write_vector", || {
            let given = vector.ty();
            let lanes = given.lanes().ok_or_else(|| format!("needs a vector, but got {given}"))?;
            let lanes = lanes.div_ceil(self.parts());
            let (ty, moved) = self.vector_types(b, lanes)?;
            ensure!(given == ty, "{:#} takes {ty}, not {given}", self.shape);
            let (address, access) = self.locate(b, index, lanes)?;
            self.store(b, pointer_to(b, moved, address)?, recast(b, vector, moved), access)
        });
    }

    /// The lanes of a vector that one element takes.
    fn parts(&self) -> u32 {
        if self.shape.element().is_complex() { 2 } else { 1 }
    }

    /// The type of a vector of elements, and the type that it is moved as. Some versions of llc
    /// split an access to narrow lanes, but none splits one to 32-bit words.
    fn vector_types(&self, b: &Builder<'_>, lanes: u32) -> Result<(Type, Type), String> {
        ensure!(lanes.is_power_of_two(), "the lanes must be a power of two, not {lanes}");
        let part = self.shape.element().component();
        let vector = part.ir_type().vector(lanes.saturating_mul(self.parts()));
        b.contents.borrow().check_type(vector)?;
        let bytes = part.bytes() * u64::from(lanes);
        let narrow = b.target().is_gpu() && part.bytes() < 4 && self.align >= bytes.min(4);
        Ok(match bytes {
            ..=4 if narrow => (vector, Type::int(8 * bytes as u32)),
            _ if narrow => (vector, I32.vector((bytes / 4) as u32)),
            _ => (vector, vector),
        })
    }

    /// The address of the first of `lanes` elements and its alignment, after any bounds check.
    fn locate<'a>(
        &self,
        b: &Builder<'_>,
        index: impl IntoIndex<'a>,
        lanes: u32,
    ) -> Result<(Value, Access), String> {
        b.own(self.base)?;
        let align = self.align;
        ensure!(align.is_power_of_two(), "the array's alignment, {align}, is no power of two");
        Ok(self.access(b, &*index.into_index(b, &self.shape)?, lanes))
    }

    fn access(&self, b: &Builder<'_>, index: &Index, lanes: u32) -> (Value, Access) {
        let trap_unless = |condition| b.if_(b.not(condition), || b.trap());
        if self.bounds_checked {
            trap_unless(index.in_bounds(b));
        }
        let offset = index.offset_in(b, &self.shape);
        if self.bounds_checked && lanes > 1 {
            let whole = self.shape.element_count() / u64::from(lanes) * u64::from(lanes);
            trap_unless(b.and(b.ult(offset, whole), b.eq(b.urem(offset, lanes), 0)));
        }
        let address = match b.as_u128(offset) {
            Some(0) => self.base,
            _ => b.only_if_used(|| b.inbounds_gep(self.base, [offset])),
        };
        let multiple = index.multiple_of(Some(offset)).max(lanes.into());
        (address, Access::new().align(self.align.min(self.shape.element().bytes() * multiple)))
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

/// A bitcast that repacks a vector of integers by shifts. Before version 22, llc folds a real one
/// into the access next to it, which it then splits.
fn recast(b: &Builder<'_>, vector: Value, to: Type) -> Value {
    let (from, lane) = (vector.ty(), to.scalar());
    let integers = from.scalar().is_int() && lane.is_int();
    let (Some(given), Some(wanted), true) = (from.lanes(), to.lanes(), integers && from != to)
    else {
        return b.bitcast(vector, to);
    };
    let bits = from.scalar().bits().min(lane.bits()).unwrap_or(0);
    let unpack = |at| {
        let each = wanted / given;
        b.trunc(b.lshr(b.extractelement(vector, at / each), at % each * bits), lane)
    };
    let pack = |at| {
        let each = given / wanted;
        let part = |k| b.shl(b.zext(b.extractelement(vector, at * each + k), lane), k * bits);
        (1..each).fold(part(0), |word, k| b.or(word, part(k)))
    };
    let lanes = (0..wanted).map(|at| if wanted > given { unpack(at) } else { pack(at) });
    b.aggregate(to, lanes.collect::<Vec<_>>())
}

/// A pointer with another pointee, in the same address space.
pub(super) fn pointer_to(b: &Builder<'_>, pointee: Type, pointer: Value) -> Result<Value, String> {
    let Some(space) = pointer.ty().address_space() else {
        bail!("needs a pointer, but got {}", pointer.ty())
    };
    Ok(b.only_if_used(|| b.bitcast(pointer, pointee.ptr_in(space))))
}
