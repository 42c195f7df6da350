//! What a host must know of a finished module's kernels to launch them.

use rustc_hash::FxHashMap;

use crate::ir::{BufferSize, FunctionData, LaunchBounds, Ref, Users};
use crate::{Attribute, FinishedModule, Place, Type};

/// A kernel's names, parameters and launch bounds, from [`FinishedModule::kernels`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The name that it was given.
    pub name: String,
    /// Its name in the PTX.
    pub symbol: String,
    /// In order.
    pub parameters: Vec<Parameter>,
    /// The only grid that it may have, if it states one.
    pub grid: Option<[u32; 3]>,
    /// The only block that it may have, if it states one.
    pub block: Option<[u32; 3]>,
    /// The most threads in a block, if it states that rather than a block.
    pub max_threads: Option<u32>,
    /// The least dynamic shared memory that a launch must give.
    pub shared_bytes: u32,
}

/// A parameter of a [`Kernel`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its type. For a `byval` pointer this is the type of the value, which the host passes itself.
    pub ty: Type,
    /// The bytes that the host passes for it.
    pub bytes: u64,
    /// For a pointer, the sizes that its buffer must reach. They come from `dereferenceable`, and
    /// from each dense [`IrArray`](crate::array::IrArray) that the kernel makes of it before it
    /// branches, if the extents are constants or parameters.
    pub buffer_sizes: Vec<BufferSize>,
}

impl FinishedModule {
    /// The module's kernels, in the order in which they were declared.
    ///
    /// ```
    /// use llscribe::array::{ElementType, IrArray};
    /// use llscribe::{F32, I32, Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64());
    /// module.kernel("clear.rows", [F32.global_ptr(), I32], |b, [x, rows]| {
    ///     b.set_block_size(64);
    ///     let x = IrArray::with_extents(b, x, ElementType::F32, (rows, 64));
    ///     b.for_(..rows, |row| x.write(b, [row, b.linear_thread_id()], 0.0));
    /// });
    /// let kernel = &module.finish()?.kernels()[0];
    /// assert_eq!((&*kernel.symbol, kernel.block), ("clear_rows", Some([64, 1, 1])));
    /// let size = &kernel.parameters[0].buffer_sizes[0];
    /// assert_eq!((size.bytes, &size.times[..]), (256, &[1][..]));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    pub fn kernels(&self) -> Vec<Kernel> {
        let (data, shared_bytes) =
            (&self.data, Users::new(&self.data).dynamic_shared_bytes(&self.data));
        let names: FxHashMap<_, _> = data.names.iter().map(|(name, &at)| (at, name)).collect();
        let kernels =
            data.functions.entries().filter(|it| it.1.is_kernel() && it.1.body().is_some());
        let describe = |(id, function): (_, &FunctionData)| {
            let (at, LaunchBounds { grid, block, max_threads, .. }) =
                (Ref::Function(id), function.bounds);
            // A rewrite keeps the size and the alignment of a parameter, but not its type.
            let written = data.original_functions.get(&id).unwrap_or(function);
            let count = written.ty.signature().1.len();
            Kernel {
                name: names.get(&at).map_or(&function.symbol, |name| name).clone(),
                symbol: function.symbol.clone(),
                parameters: (0..count).map(|index| self.parameter(written, index)).collect(),
                grid,
                block,
                max_threads,
                shared_bytes: shared_bytes.get(&at).copied().unwrap_or(0),
            }
        };
        kernels.map(describe).collect()
    }

    fn parameter(&self, kernel: &FunctionData, index: usize) -> Parameter {
        let arrays = kernel.buffer_sizes.iter().filter(|(pointer, _)| *pointer == index);
        let mut buffer_sizes: Vec<_> = arrays.map(|(_, size)| size.clone()).collect();
        let mut ty = kernel.ty.signature().1[index];
        for placed in kernel.attributes.at(Place::Param(index)) {
            match placed.attribute {
                Attribute::ByVal => ty = placed.ty.unwrap_or(ty),
                Attribute::Dereferenceable(bytes) => {
                    buffer_sizes.push(BufferSize { bytes, times: Vec::new() })
                }
                _ => {}
            }
        }
        buffer_sizes.retain(|_| ty.is_pointer());
        Parameter { ty, bytes: self.data.types.layout(ty).map_or(0, |it| it.size), buffer_sizes }
    }
}
