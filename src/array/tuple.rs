//! `IrTuple`: a tuple in memory, stored as a table of pointers to its elements.

use itertools::Itertools;

use super::ir_array::{IrArray, cast_pointer};
use super::shape::{IntoShape, checked_shape};
use crate::ir::ensure;
use crate::{AddressSpace, Builder, I1, I8, Promise, Value};

const MAX_LEN: usize = 1 << 20;

/// A tuple in memory: a table of generic pointers to elements that are stored elsewhere.
///
/// ```
/// use llscribe::array::IrTuple;
/// use llscribe::{F32, I8, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// module.function("second", F32, [I8.ptr()], |b, [table]| {
///     IrTuple::new(b, table, 2).array(b, 1, "f32[10]").read(b, [0])
/// });
/// assert!(module.finish()?.to_string().contains("!{i64 40}"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct IrTuple {
    table: Value,
    len: usize,
}

impl IrTuple {
    /// The tuple whose table of `len` pointers starts at `table`. `len` is at most 2^20.
    #[track_caller]
    pub fn new(b: &Builder<'_>, table: impl Into<Value>, len: usize) -> IrTuple {
        let table = b.build("IrTuple::new", || {
            ensure!(len <= MAX_LEN, "a tuple has at most {MAX_LEN} elements, not {len}");
            cast_pointer(b, I8.ptr(), table.into())
        });
        IrTuple { table, len: if len <= MAX_LEN { len } else { 0 } }
    }

    /// A pointer to the table, which is what an outer tuple holds.
    pub fn base(&self) -> Value {
        self.table
    }

    /// Fills the table with a pointer for each element. No element is copied.
    #[track_caller]
    pub fn write(&self, b: &Builder<'_>, pointers: &[Value]) {
        b.build("write", || {
            self.check_len(pointers.len())?;
            for (element, &pointer) in pointers.iter().enumerate() {
                let mut bytes = cast_pointer(b, I8, pointer)?;
                if bytes.ty().address_space() != Some(AddressSpace::GENERIC) {
                    bytes = b.addrspacecast(bytes, I8.ptr());
                }
                b.store(self.slot(b, element)?, bytes);
            }
            Ok(self.table)
        });
    }

    /// The pointer to an element, as an `i8*`.
    #[track_caller]
    pub fn pointer(&self, b: &Builder<'_>, element: usize) -> Value {
        b.build("pointer", || Ok(b.load(self.slot(b, element)?)))
    }

    /// The element that is an array of this shape. The load of its pointer promises the array's
    /// size and alignment.
    #[track_caller]
    pub fn array(&self, b: &Builder<'_>, element: usize, shape: impl IntoShape) -> IrArray {
        let _site = b.call_site();
        let shape = checked_shape(b, "array", shape);
        let pointer = b.build("array", || Ok(b.load(self.slot(b, element)?)));
        if shape.bytes() > 0 {
            b.promise(pointer, Promise::Align(shape.element().component().bytes()));
            b.promise(pointer, Promise::Dereferenceable(shape.bytes()));
        }
        IrArray::new(b, pointer, shape)
    }

    /// Fills the table with the pointers of `on_true` if the integer `predicate` is not zero, and
    /// else with those of `on_false`.
    #[track_caller]
    pub fn select(&self, b: &Builder<'_>, predicate: Value, on_true: &IrTuple, on_false: &IrTuple) {
        b.build("select", || {
            self.check_len(on_true.len).and(self.check_len(on_false.len))?;
            let condition = if predicate.ty() == I1 { predicate } else { b.ne(predicate, 0) };
            let choose = |i| b.select(condition, on_true.pointer(b, i), on_false.pointer(b, i));
            self.write(b, &(0..self.len).map(choose).collect_vec());
            Ok(self.table)
        });
    }

    fn check_len(&self, len: usize) -> Result<(), String> {
        ensure!(len == self.len, "the tuple's length is {}, not {len}", self.len);
        Ok(())
    }

    /// The address of an element's entry in the table.
    fn slot(&self, b: &Builder<'_>, element: usize) -> Result<Value, String> {
        ensure!(element < self.len, "a tuple of {} has no element {element}", self.len);
        Ok(if element == 0 { self.table } else { b.inbounds_gep(self.table, [element]) })
    }
}
