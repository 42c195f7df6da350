//! Kernels, and what they promise about their launches.

use super::launch::{Extent, Launch, MAX_THREADS, check_block};
use crate::ir::{FunctionData, ensure, max_shared_bytes};
use crate::{Builder, Convention, Function, Module, Outcome, Params, Type, VOID};

const BLOCK: [&str; 3] = ["reqntidx", "reqntidy", "reqntidz"];
/// PTX bounds only the product of the three sizes, so x stands for all of them.
const MAX_BLOCK_THREADS: &str = "maxntidx";
const MIN_BLOCKS: &str = "minctasm";

impl Module {
    /// Defines a kernel: a function that the host launches on a grid of threads.
    ///
    /// ```
    /// use llscribe::{F32, Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64());
    /// module.kernel("clear", [F32.global_ptr()], |b, [x]| {
    ///     b.store(b.gep(x, [b.global_thread_id()]), 0.0);
    /// });
    /// assert!(module.finish()?.to_string().contains("define ptx_kernel void @clear("));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn kernel<P: Params, R: Outcome<Values = ()>>(
        &self,
        name: &str,
        params: P,
        body: impl FnOnce(&Builder<'_>, P::Values) -> R,
    ) -> R::With<Function> {
        let kernel = self.declare(name, Type::function(VOID, params.as_ref()));
        let convention = self.check_convention(Convention::PtxKernel, kernel.ty());
        self.checked("kernel", convention);
        self.set_convention(kernel, Convention::PtxKernel);
        R::wrap(self.build_body(kernel, params, body).map(|()| kernel))
    }
}

/// # Launch bounds
///
/// State them first in a kernel: only what is built afterwards makes use of them.
impl Builder<'_> {
    /// Promises that this kernel is only ever launched so. Any other launch is undefined.
    ///
    /// Sizes become constants, ids get their ranges, and the block's size goes into the PTX.
    ///
    /// ```
    /// use llscribe::gpu::{Axis, Launch};
    /// use llscribe::{Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64());
    /// module.kernel("k", [], |b, []| {
    ///     b.set_launch(Launch::new(10, 128));
    ///     assert_eq!(b.as_u128(b.grid_size(Axis::X)), Some(10));
    /// });
    /// assert!(module.finish()?.to_string().contains("!\"reqntidx\", i32 128"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn set_launch(&self, launch: Launch) {
        let set = self.edit_kernel(|kernel| {
            launch.check()?;
            require_block(kernel, launch.block())?;
            let grid = *kernel.grid.get_or_insert(launch.grid());
            ensure!(grid == launch.grid(), "the grid is {grid:?} already");
            let (given, limit) = (launch.shared_bytes(), max_shared_bytes(self.target()));
            ensure!(given <= limit, "the target has {limit} bytes of shared memory, not {given}");
            let used = kernel.dynamic_shared_bytes.replace(given).unwrap_or(0);
            ensure!(used <= given, "the kernel needs {used} bytes of dynamic shared memory");
            Ok(())
        });
        self.checked("set_launch", set);
    }

    /// Promises that this kernel's blocks have just this size, on a grid of any size.
    #[track_caller]
    pub fn set_block_size(&self, threads: impl Into<Extent>) {
        let set = self.edit_kernel(|kernel| require_block(kernel, threads.into().0));
        self.checked("set_block_size", set);
    }

    /// Promises that this kernel's blocks have at most so many threads, in any arrangement.
    #[track_caller]
    pub fn set_max_threads(&self, threads: u32) {
        let set = self.edit_kernel(|kernel| {
            check_block([threads, 1, 1])?;
            let known = max_threads(kernel);
            match block(kernel) {
                Some(_) => {
                    ensure!(known <= threads, "the block has {known} threads already");
                }
                None => annotate(kernel, MAX_BLOCK_THREADS, threads.min(known)),
            }
            Ok(())
        });
        self.checked("set_max_threads", set);
    }

    /// Asks for few enough registers that so many blocks fit on one multiprocessor.
    ///
    /// ptxas heeds it only if the block's size is stated or bounded too.
    #[track_caller]
    pub fn set_min_blocks(&self, blocks: u32) {
        let set = self.edit_kernel(|kernel| {
            ensure!((1..=32).contains(&blocks), "a multiprocessor holds 1 to 32, not {blocks}");
            annotate(kernel, MIN_BLOCKS, blocks);
            Ok(())
        });
        self.checked("set_min_blocks", set);
    }

    pub(super) fn known_block(&self) -> Option<[u32; 3]> {
        self.read_kernel(block)?
    }

    pub(super) fn known_grid(&self) -> Option<[u32; 3]> {
        self.read_kernel(|kernel| kernel.grid)?
    }

    /// The most threads that a block which runs this function can have.
    pub(super) fn max_threads(&self) -> u32 {
        self.read_kernel(max_threads).unwrap_or(MAX_THREADS)
    }

    pub(super) fn is_in_kernel(&self) -> bool {
        self.read_kernel(|_| ()).is_some()
    }

    pub(super) fn require_gpu(&self) -> Result<(), String> {
        ensure!(self.target().is_gpu(), "only a GPU has this: use Target::nvptx64()");
        Ok(())
    }

    fn read_kernel<T>(&self, read: fn(&FunctionData) -> T) -> Option<T> {
        let function = self.function_data(self.current_function()).ok()?;
        function.is_kernel().then(|| read(&function))
    }

    fn edit_kernel<T>(
        &self,
        change: impl FnOnce(&mut FunctionData) -> Result<T, String>,
    ) -> Result<T, String> {
        self.edit(self.current_function(), |function| {
            ensure!(function.is_kernel(), "`{}` is not a kernel", function.symbol);
            change(function)
        })
    }
}

fn require_block(kernel: &mut FunctionData, sizes: [u32; 3]) -> Result<(), String> {
    check_block(sizes)?;
    let known = block(kernel).unwrap_or(sizes);
    ensure!(known == sizes, "the block is {known:?} already");
    let (threads, bound) = (sizes.iter().product::<u32>(), max_threads(kernel));
    ensure!(threads <= bound, "{threads} threads are more than the bound of {bound}");
    // ptxas refuses a bound next to an exact size.
    kernel.annotations.retain(|&(key, _)| key != MAX_BLOCK_THREADS);
    for (key, size) in BLOCK.into_iter().zip(sizes) {
        annotate(kernel, key, size);
    }
    Ok(())
}

fn block(kernel: &FunctionData) -> Option<[u32; 3]> {
    let size = |axis: usize| annotation(kernel, BLOCK[axis]);
    Some([size(0)?, size(1)?, size(2)?])
}

fn max_threads(kernel: &FunctionData) -> u32 {
    let exact = block(kernel).map(|sizes| sizes.iter().product());
    exact.or(annotation(kernel, MAX_BLOCK_THREADS)).unwrap_or(MAX_THREADS)
}

fn annotation(kernel: &FunctionData, key: &str) -> Option<u32> {
    kernel.annotations.iter().find(|(known, _)| *known == key).map(|&(_, value)| value)
}

fn annotate(kernel: &mut FunctionData, key: &'static str, value: u32) {
    kernel.annotations.retain(|&(known, _)| known != key);
    kernel.annotations.push((key, value));
}
