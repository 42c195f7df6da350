//! One memory access by one thread, as the race detector records it.

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum AccessKind {
    #[default]
    Read,
    /// A read that promises that the bytes do not change during the launch.
    Invariant,
    AtomicRead,
    AtomicWrite,
    Write,
}

impl AccessKind {
    pub fn writes(self) -> bool {
        matches!(self, AccessKind::Write | AccessKind::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, AccessKind::AtomicRead | AccessKind::AtomicWrite)
    }

    pub fn noun(self) -> &'static str {
        match self {
            AccessKind::Read => "read",
            AccessKind::Invariant => "invariant read",
            AccessKind::AtomicRead => "atomic read",
            AccessKind::AtomicWrite => "atomic write",
            AccessKind::Write => "write",
        }
    }
}

/// One access. The logical clock ticks whenever another block runs, so its time also identifies its
/// block and its launch.
#[derive(Clone, Copy, Default)]
pub struct Event {
    pub time: u32,
    /// Packed to keep shadow memory small: the thread in bits 0 to 9, whether the access is
    /// volatile in bit 10, and the site above.
    site_and_thread: u32,
    pub kind: AccessKind,
    /// Whether it is atomic only for the threads of its own block.
    pub block_scoped: bool,
}

impl Event {
    pub fn new(time: u32, thread: usize, site: u32, kind: AccessKind, volatile: bool) -> Event {
        let site_and_thread = site << 11 | u32::from(volatile) << 10 | thread as u32;
        Event { time, site_and_thread, kind, block_scoped: false }
    }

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
