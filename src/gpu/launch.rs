//! The sizes that a kernel is launched with, and the limits on them.

use crate::ir::{MAX_NARROW_GRID, ensure};

pub(super) const WARP: u32 = 32;
pub(super) const MAX_THREADS: u32 = 1024;
pub(super) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub(super) const MAX_GRID: [u32; 3] = [i32::MAX as u32, MAX_NARROW_GRID, MAX_NARROW_GRID];

/// One of the three dimensions of a block or a grid. Threads that differ in `X` are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// The first dimension.
    X,
    /// The second.
    Y,
    /// The third.
    Z,
}

impl Axis {
    pub(super) const ALL: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

    pub(super) fn letter(self) -> char {
        ['x', 'y', 'z'][self as usize]
    }
}

/// The size of a grid or a block: a `u32`, `[x, y]` or `[x, y, z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent(pub(super) [u32; 3]);

impl From<u32> for Extent {
    fn from(x: u32) -> Extent {
        Extent([x, 1, 1])
    }
}

impl From<[u32; 2]> for Extent {
    fn from([x, y]: [u32; 2]) -> Extent {
        Extent([x, y, 1])
    }
}

impl From<[u32; 3]> for Extent {
    fn from(sizes: [u32; 3]) -> Extent {
        Extent(sizes)
    }
}

/// How many blocks run a kernel, how many threads each has, and its dynamic shared memory.
///
/// ```
/// use llscribe::gpu::Launch;
///
/// let launch = Launch::new(10, [32, 8]);
/// assert_eq!((launch.grid(), launch.block()), ([10, 1, 1], [32, 8, 1]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
}

impl Launch {
    /// A grid of `blocks`, each of `threads`, with no dynamic shared memory.
    pub fn new(blocks: impl Into<Extent>, threads: impl Into<Extent>) -> Launch {
        Launch { grid: blocks.into().0, block: threads.into().0, shared_bytes: 0 }
    }

    /// The fewest blocks of `threads` that have a thread for each of `items`, and at least one.
    ///
    /// A count that no grid can hold gives a launch that is refused wherever it is used.
    pub fn covering(items: u64, threads: u32) -> Launch {
        let blocks = items.div_ceil(threads.max(1).into()).max(1);
        Launch::new(u32::try_from(blocks).unwrap_or(u32::MAX), threads)
    }

    /// Gives each block so many bytes of dynamic shared memory.
    #[must_use]
    pub fn with_shared_bytes(self, bytes: u32) -> Launch {
        Launch { shared_bytes: bytes, ..self }
    }

    /// The number of blocks along each axis.
    pub fn grid(&self) -> [u32; 3] {
        self.grid
    }

    /// The number of threads of a block along each axis.
    pub fn block(&self) -> [u32; 3] {
        self.block
    }

    /// The bytes of dynamic shared memory for each block.
    pub fn shared_bytes(&self) -> u32 {
        self.shared_bytes
    }

    /// Checks that a GPU accepts the grid and the block.
    pub(crate) fn check(&self) -> Result<(), String> {
        check_sizes("grid", self.grid, MAX_GRID)?;
        check_block(self.block)
    }

    /// Also checks the shared memory against a target, and the block against a kernel's bounds.
    #[cfg(feature = "sim")]
    pub(crate) fn check_for(
        &self,
        target: &crate::Target,
        block: Option<[u32; 3]>,
        max_threads: Option<u32>,
    ) -> Result<(), String> {
        self.check()?;
        let (shared, most) = (self.shared_bytes, crate::ir::max_shared_bytes(target));
        ensure!(
            shared <= most,
            "{shared} bytes of shared memory are more than the target's {most}"
        );
        let (given, threads) = (self.block, self.block.iter().product::<u32>());
        if let Some(required) = block {
            ensure!(given == required, "blocks must have {required:?} threads, not {given:?}");
        }
        if let Some(most) = max_threads {
            ensure!(threads <= most, "blocks may have {most} threads, not {threads}");
        }
        Ok(())
    }
}

pub(super) fn check_block(block: [u32; 3]) -> Result<(), String> {
    check_sizes("block", block, MAX_BLOCK)?;
    let threads: u32 = block.iter().product();
    ensure!(threads <= MAX_THREADS, "a block has at most {MAX_THREADS} threads, not {threads}");
    Ok(())
}

fn check_sizes(what: &str, sizes: [u32; 3], limits: [u32; 3]) -> Result<(), String> {
    for axis in Axis::ALL {
        let (size, limit, axis) = (sizes[axis as usize], limits[axis as usize], axis.letter());
        ensure!((1..=limit).contains(&size), "a {what}'s {axis} is from 1 to {limit}, not {size}");
    }
    Ok(())
}
