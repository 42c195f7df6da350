//! Kernels, and what they promise about their launches.

use super::launch::{Extent, Launch, MAX_THREADS, check_block};
use crate::ir::{FunctionData, LaunchBounds, ensure, max_shared_bytes};
use crate::{Builder, Convention, Function, Module, Outcome, Params, Type, VOID};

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
        self.edit_kernel("set_launch", |kernel| {
            launch.check()?;
            require_block(&mut kernel.bounds, launch.block())?;
            let grid = *kernel.bounds.grid.get_or_insert(launch.grid());
            ensure!(grid == launch.grid(), "the grid is {grid:?} already");
            let (given, limit) = (launch.shared_bytes(), max_shared_bytes(self.target()));
            ensure!(given <= limit, "the target has {limit} bytes of shared memory, not {given}");
            let used = kernel.dynamic_shared_bytes.replace(given).unwrap_or(0);
            ensure!(used <= given, "the kernel needs {used} bytes of dynamic shared memory");
            Ok(())
        });
    }

    /// Promises that this kernel's blocks have just this size, on a grid of any size.
    #[track_caller]
    pub fn set_block_size(&self, threads: impl Into<Extent>) {
        self.edit_kernel("set_block_size", |kernel| {
            require_block(&mut kernel.bounds, threads.into().0)
        });
    }

    /// Promises that this kernel's blocks have at most so many threads, in any arrangement.
    #[track_caller]
    pub fn set_max_threads(&self, threads: u32) {
        self.edit_kernel("set_max_threads", |kernel| {
            check_block([threads, 1, 1])?;
            let known = max_threads(kernel.bounds);
            match kernel.bounds.block {
                Some(_) => ensure!(known <= threads, "the block has {known} threads already"),
                None => kernel.bounds.max_threads = Some(threads.min(known)),
            }
            Ok(())
        });
    }

    /// Asks for few enough registers that so many blocks fit on one multiprocessor.
    ///
    /// ptxas heeds it only if the block's size is stated or bounded too.
    #[track_caller]
    pub fn set_min_blocks(&self, blocks: u32) {
        self.edit_kernel("set_min_blocks", |kernel| {
            ensure!((1..=32).contains(&blocks), "a multiprocessor holds 1 to 32, not {blocks}");
            kernel.bounds.min_blocks = Some(blocks);
            Ok(())
        });
    }

    pub(super) fn known_block(&self) -> Option<[u32; 3]> {
        self.bounds()?.block
    }

    pub(super) fn known_grid(&self) -> Option<[u32; 3]> {
        self.bounds()?.grid
    }

    /// The most threads that a block which runs this function can have.
    pub(super) fn max_threads(&self) -> u32 {
        self.bounds().map_or(MAX_THREADS, max_threads)
    }

    pub(super) fn is_in_kernel(&self) -> bool {
        self.bounds().is_some()
    }

    pub(super) fn require_gpu(&self) -> Result<(), String> {
        ensure!(self.target().is_gpu(), "only a GPU has this: use Target::nvptx64()");
        Ok(())
    }

    pub(super) fn require_sm(&self, least: u32) -> Result<(), String> {
        ensure!(
            self.target().has_sm(least),
            "it needs Target::nvptx64().with_sm({least}) or later"
        );
        Ok(())
    }

    /// The launch bounds, if this function is a kernel.
    fn bounds(&self) -> Option<LaunchBounds> {
        let function = self.function_data(self.current_function()).ok()?;
        function.is_kernel().then_some(function.bounds)
    }

    #[track_caller]
    fn edit_kernel(
        &self,
        call: &str,
        change: impl FnOnce(&mut FunctionData) -> Result<(), String>,
    ) {
        self.edit(call, self.current_function(), |function| {
            ensure!(function.is_kernel(), "`{}` is not a kernel", function.symbol);
            change(function)
        });
    }
}

fn require_block(bounds: &mut LaunchBounds, sizes: [u32; 3]) -> Result<(), String> {
    check_block(sizes)?;
    let known = bounds.block.unwrap_or(sizes);
    ensure!(known == sizes, "the block is {known:?} already");
    let (threads, bound) = (sizes.iter().product::<u32>(), max_threads(*bounds));
    ensure!(threads <= bound, "{threads} threads are more than the bound of {bound}");
    // ptxas refuses a bound next to an exact size.
    (bounds.block, bounds.max_threads) = (Some(sizes), None);
    Ok(())
}

fn max_threads(bounds: LaunchBounds) -> u32 {
    bounds.block.map(|sizes| sizes.iter().product()).or(bounds.max_threads).unwrap_or(MAX_THREADS)
}
