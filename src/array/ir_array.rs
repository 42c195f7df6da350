//! `IrArray`: a pointer with a shape, and what is promised about that memory.

use super::geometry::Geometry;
use super::shape::{IntoShape, Shape, checked_shape};
use crate::ir::{bail, ensure};
use crate::{AliasScope, Builder, Type, Value};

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
    pub(super) base: Value,
    pub(super) shape: Shape,
    /// Where the elements lie, unless they are all of the shape, in its layout, from `base` on.
    pub(super) geometry: Option<Box<Geometry>>,
    pub(super) align: u64,
    pub(super) invariant: bool,
    pub(super) bounds_checked: bool,
    pub(super) racy: bool,
    pub(super) scopes: Vec<AliasScope>,
    pub(super) noalias: Vec<AliasScope>,
}

impl IrArray {
    /// The array that starts at a pointer of any pointee and address space.
    ///
    /// The pointer is taken to be aligned for one element, or for one part of a complex element.
    #[track_caller]
    pub fn new(b: &Builder<'_>, pointer: impl Into<Value>, shape: impl IntoShape) -> IrArray {
        let (pointer, shape) = (pointer.into(), checked_shape(b, "IrArray::new", shape));
        b.note_array(pointer, shape.bytes(), &[]);
        IrArray::at(b, "IrArray::new", pointer, shape)
    }

    #[track_caller]
    pub(super) fn at(b: &Builder<'_>, call: &str, pointer: Value, shape: Shape) -> IrArray {
        IrArray {
            base: b.build(call, || cast_pointer(b, shape.element().ir_type(), pointer)),
            geometry: None,
            racy: false,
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

    /// Makes each access [`racy`](crate::Access::racy).
    pub fn racy(self) -> IrArray {
        IrArray { racy: true, ..self }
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
            ensure!(self.geometry.is_none(), "a view cannot be cast: cast what it is a view of");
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

    /// A pointer to the element at offset 0. A view has that of the array that it came from.
    pub fn base(&self) -> Value {
        self.base
    }

    /// The known alignment of [`base`](Self::base), in bytes.
    pub fn alignment(&self) -> u64 {
        self.align
    }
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
