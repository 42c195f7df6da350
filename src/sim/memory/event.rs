//! One memory access by one thread, as the race detector records it.

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Touch {
    #[default]
    Read,
    /// A read that promises that the bytes do not change during the launch.
    Invariant,
    AtomicRead,
    AtomicWrite,
    Write,
}

impl Touch {
    #[inline(always)]
    pub fn writes(self) -> bool {
        matches!(self, Touch::Write | Touch::AtomicWrite)
    }

    #[inline(always)]
    pub fn is_atomic(self) -> bool {
        matches!(self, Touch::AtomicRead | Touch::AtomicWrite)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Touch::Read => "read",
            Touch::Invariant => "invariant read",
            Touch::AtomicRead => "atomic read",
            Touch::AtomicWrite => "atomic write",
            Touch::Write => "write",
        }
    }
}

/// One access. Blocks run one after another, so the time also tells the block and the launch.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub time: u32,
    /// The site above the lowest 11 bits, then volatility, then the thread.
    site_and_thread: u32,
    pub touch: Touch,
}

impl Stamp {
    #[inline(always)]
    pub fn new(time: u32, thread: usize, site: u32, touch: Touch, volatile: bool) -> Stamp {
        let site_and_thread = site << 11 | u32::from(volatile) << 10 | thread as u32;
        Stamp { time, site_and_thread, touch }
    }

    #[inline(always)]
    pub fn thread(self) -> usize {
        self.site_and_thread as usize % 1024
    }

    pub fn is_volatile(self) -> bool {
        self.site_and_thread >> 10 & 1 == 1
    }

    pub fn site(self) -> usize {
        self.site_and_thread as usize >> 11
    }
}
