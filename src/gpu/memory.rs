//! Arrays in shared and constant memory.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::array::{IntoShape, IrArray, checked_shape};
use crate::ir::{ensure, max_shared_bytes};
use crate::{AddressSpace, Builder, Global, I8, Linkage, Type, Value};

/// Enough for the widest access.
pub(super) const ALIGNMENT: u64 = 16;
const DYNAMIC: &str = "llscribe.dynamic_shared";

/// # Shared and constant memory
///
/// [`finish`](crate::Module::finish) refuses a module that needs more than the GPU has: 48 KiB of
/// static shared memory for each kernel, [`max_shared_bytes`] with its dynamic memory, and 64 KiB of
/// constant memory.
impl Builder<'_> {
    /// A new array that each block has a copy of, aligned to 16 bytes. It starts with no value.
    ///
    /// ```
    /// use llscribe::{Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64());
    /// module.kernel("k", [], |b, []| b.shared_array("tile", "f32[128,128]").write(b, [0, 0], 1.0));
    /// assert_eq!(
    ///     module.finish().unwrap_err().message(),
    ///     "`k_tile` brings the static shared memory of `k` to 65536 bytes, but the limit is 49152"
    /// );
    /// ```
    #[track_caller]
    pub fn shared_array(&self, name: &str, shape: impl IntoShape) -> IrArray {
        self.aligned_shared_array(name, shape, ALIGNMENT)
    }

    #[track_caller]
    pub(super) fn aligned_shared_array(
        &self,
        name: &str,
        shape: impl IntoShape,
        align: u64,
    ) -> IrArray {
        let shape = checked_shape(self, "shared_array", shape);
        let base = self.build("shared_array", || {
            self.require_gpu()?;
            // PTX has no empty variables.
            let len = shape.element_count().max(1);
            Ok(self.shared_global(name, shape.element().ir_type().array(len), align))
        });
        IrArray::new(self, base, shape).aligned(align)
    }

    /// The array that starts so many bytes into the shared memory that the launch gives each block.
    #[track_caller]
    pub fn dynamic_shared_array(&self, byte_offset: u64, shape: impl IntoShape) -> IrArray {
        let shape = checked_shape(self, "dynamic_shared_array", shape);
        let base = self.build("dynamic_shared_array", || {
            self.require_gpu()?;
            let size = shape.element().component().bytes();
            ensure!(
                byte_offset.is_multiple_of(size),
                "{shape:#} needs an offset that is a multiple of {size}, not {byte_offset}"
            );
            self.reserve_dynamic(byte_offset.saturating_add(shape.bytes()))?;
            let start = self.get_global(DYNAMIC).unwrap_or_else(|| {
                let memory = Global::declared(I8.array(0)).address_space(AddressSpace::SHARED);
                self.global(DYNAMIC, memory.align(ALIGNMENT))
            });
            Ok(match byte_offset {
                0 => start,
                _ => self.only_if_used(|| self.gep(start, [0, byte_offset])),
            })
        });
        IrArray::new(self, base, shape).aligned(1 << (byte_offset | ALIGNMENT).trailing_zeros())
    }

    /// A read-only array in constant memory, from its little-endian bytes in the order of its
    /// layout. It is fast when all of a warp's threads read the same element.
    #[track_caller]
    pub fn constant_array(&self, name: &str, shape: impl IntoShape, bytes: &[u8]) -> IrArray {
        let shape = checked_shape(self, "constant_array", shape);
        let base = self.build("constant_array", || {
            self.require_gpu()?;
            let (wanted, given) = (shape.bytes(), bytes.len() as u64);
            ensure!(wanted == given, "{shape:#} takes {wanted} bytes, but {given} are given");
            let part = shape.element().component().ir_type();
            let data =
                if bytes.is_empty() { self.zero(part) } else { self.const_data(part, bytes) };
            let global = Global::new(data).constant().address_space(AddressSpace::CONSTANT);
            Ok(self.own_global(name, global.align(ALIGNMENT)))
        });
        IrArray::new(self, base, shape).aligned(ALIGNMENT).invariant()
    }

    pub(super) fn shared_global(&self, name: &str, ty: Type, align: u64) -> Value {
        self.own_global(
            name,
            Global::new(self.undef(ty)).address_space(AddressSpace::SHARED).align(align),
        )
    }

    /// A global that only this function knows, so that any name will do.
    fn own_global(&self, name: &str, global: Global) -> Value {
        let stem = format!("{}.{name}", self.symbol(self.current_function()));
        let suffixes = self.state::<RefCell<FxHashMap<String, u32>>>();
        let (mut suffixes, mut name) = (suffixes.borrow_mut(), stem.clone());
        let suffix = suffixes.entry(stem.clone()).or_default();
        while self.get_global(&name).is_some() || self.get_function(&name).is_some() {
            *suffix += 1;
            name = format!("{stem}.{suffix}");
        }
        self.global(&name, global.linkage(Linkage::Internal))
    }

    fn reserve_dynamic(&self, end: u64) -> Result<(), String> {
        let launched = self.known_grid().is_some();
        let mut function = self.function_data(self.current_function())?;
        let (limit, source) = match function.dynamic_shared_bytes {
            Some(given) if launched => (given, "the launch gives"),
            _ => (max_shared_bytes(self.target()), "the target has"),
        };
        ensure!(end <= limit.into(), "the array ends at byte {end}, but {source} {limit}");
        function.dynamic_shared_bytes = function.dynamic_shared_bytes.max(Some(end as u32));
        Ok(())
    }
}
