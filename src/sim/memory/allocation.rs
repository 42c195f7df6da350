//! One allocation: its bytes, their states and their shadow memory, in pages made on first use.

use std::borrow::Cow;
use std::ops::Range;

use super::event::Event;
use super::happens_before::HappensBefore;
use super::shadow::Shadow;
use crate::sim::register::{POISON, PoisonCause};

const PAGE: u64 = 4096;
/// The storage of an allocation is rounded up to a multiple of this.
const PADDING: u64 = 16;

/// The kind of memory that an allocation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Constant,
    Local,
    /// A variable that another module defines.
    External,
    /// The function with this position in the module.
    Code(u32),
    /// Unmapped or freed memory.
    Nowhere,
}

/// Whether a byte holds a value. The state of several bytes is the greatest of their states.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ByteState {
    Written,
    Poison,
    Unwritten,
    /// An asynchronous copy is on its way there.
    Awaited,
}

struct Page {
    bytes: Box<[u8]>,
    states: Box<[ByteState]>,
    shadow: Shadow,
}

/// What a block that is not running has in one allocation of shared memory.
#[derive(Default)]
pub struct SharedContents {
    owner: u32,
    pages: Vec<Option<Box<Page>>>,
}

pub struct Allocation {
    pub base: u64,
    pub len: u64,
    pub space: Space,
    pub read_only: bool,
    pub name: Cow<'static, str>,
    /// The cause of the poison that was last stored here.
    pub cause: PoisonCause,
    /// How many copies of the bytes are stored, end to end: one for each lane in a stack slot, and
    /// otherwise 1.
    copies: u64,
    /// The state of the bytes in a page that has not been used.
    initial: ByteState,
    /// For shared memory, the start time of the block whose data it holds.
    owner: u32,
    pages: Vec<Option<Box<Page>>>,
}

impl Allocation {
    /// An allocation of `len` unwritten bytes, with no address yet.
    pub fn new(space: Space, name: impl Into<Cow<'static, str>>, len: u64) -> Allocation {
        Allocation {
            base: 0,
            len,
            space,
            read_only: false,
            name: name.into(),
            cause: POISON,
            copies: 1,
            initial: ByteState::Unwritten,
            owner: 0,
            pages: Vec::new(),
        }
    }

    pub fn zeroed(self) -> Allocation {
        Allocation { initial: ByteState::Written, ..self }
    }

    /// Gives each of the first `lanes` lanes a private copy of the bytes, at the same addresses.
    pub fn for_lanes(self, lanes: u32) -> Allocation {
        Allocation { copies: lanes.into(), ..self }
    }

    pub fn resize(&mut self, len: u64) {
        if len != self.len {
            (self.len, self.pages) = (len, Vec::new());
        }
    }

    /// Whether `len` bytes at an address are in bounds.
    pub fn holds(&self, address: u64, len: u64) -> bool {
        let offset = address.wrapping_sub(self.base);
        offset <= self.len && len <= self.len - offset
    }

    /// Whether an address is in the allocation or its padding, or one past the end, as `inbounds`
    /// requires.
    pub fn spans(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) <= self.padded()
    }

    /// The storage offset of an address for a lane, or `None` if it is another thread's stack slot.
    pub fn offset(&self, address: u64, lane: usize) -> Option<u64> {
        let offset = address - self.base;
        match self.space {
            Space::Local => {
                ((lane as u64) < self.copies).then(|| offset + lane as u64 * self.padded())
            }
            _ => Some(offset),
        }
    }

    /// Makes shared memory unwritten again when a new block first uses it.
    pub fn reset_for_block(&mut self, block_start: u32) {
        if self.space == Space::Shared && self.owner != block_start {
            self.clear_shadow();
            self.owner = block_start;
            self.pages.iter_mut().flatten().for_each(|page| page.states.fill(ByteState::Unwritten));
        }
    }

    pub fn swap_contents(&mut self, other: &mut SharedContents) {
        std::mem::swap(&mut self.owner, &mut other.owner);
        std::mem::swap(&mut self.pages, &mut other.pages);
    }

    pub fn clear_shadow(&mut self) {
        self.owner = 0;
        self.pages.iter_mut().flatten().for_each(|page| page.shadow.clear());
    }

    /// Describes a range of bytes for a finding.
    pub fn describe(&self, address: u64, len: u64) -> String {
        let bytes = if len == 1 { "1 byte".into() } else { format!("{len} bytes") };
        let (name, offset) = (&self.name, address.wrapping_sub(self.base) as i64);
        match self.space {
            Space::Nowhere => format!("{bytes} at {address:#x}, in {name}"),
            _ => format!("{bytes} at offset {offset} of {name} ({} bytes)", self.len),
        }
    }

    /// Reads bytes, and gives their state.
    pub fn read(&mut self, offset: u64, out: &mut [u8]) -> ByteState {
        let mut worst = ByteState::Written;
        self.visit(offset, out.len() as u64, |page, in_page, in_range| {
            copy(&mut out[in_range], &page.bytes[in_page.clone()]);
            for &state in &page.states[in_page] {
                worst = if state as u8 > worst as u8 { state } else { worst };
            }
        });
        worst
    }

    pub fn write(&mut self, offset: u64, bytes: &[u8]) {
        self.visit(offset, bytes.len() as u64, |page, in_page, in_range| {
            copy(&mut page.bytes[in_page.clone()], &bytes[in_range]);
            page.states[in_page].fill(ByteState::Written);
        });
    }

    pub fn states(&mut self, offset: u64, out: &mut [ByteState]) {
        self.visit(offset, out.len() as u64, |page, in_page, in_range| {
            out[in_range].copy_from_slice(&page.states[in_page]);
        });
    }

    pub fn set_states(&mut self, offset: u64, states: &[ByteState]) {
        self.visit(offset, states.len() as u64, |page, in_page, in_range| {
            page.states[in_page].copy_from_slice(&states[in_range]);
        });
    }

    /// Sets the state of a range of bytes, without making pages that it would leave unchanged.
    pub fn mark(&mut self, offset: u64, len: u64, state: ByteState) {
        let mut start = offset;
        while start < offset + len {
            let end = (start + 1).next_multiple_of(PAGE).min(offset + len);
            let exists = matches!(self.pages.get((start / PAGE) as usize), Some(Some(_)));
            if exists || state != self.initial {
                self.visit(start, end - start, |page, in_page, _| page.states[in_page].fill(state));
            }
            start = end;
        }
    }

    /// Records an access in shadow memory. Returns an earlier access that conflicts with it, if
    /// any.
    pub fn record(
        &mut self,
        offset: u64,
        len: u64,
        event: Event,
        order: &mut HappensBefore,
    ) -> Option<Event> {
        let mut conflict = None;
        self.visit(offset, len, |page, in_page, _| {
            conflict = conflict.or(page.shadow.record(page.bytes.len(), in_page, event, order));
        });
        conflict
    }

    fn padded(&self) -> u64 {
        (self.len + PADDING - 1) & !(PADDING - 1)
    }

    /// Calls `each` for every page that a range overlaps, with the overlap as positions in the page
    /// and as positions in the range.
    fn visit(
        &mut self,
        offset: u64,
        len: u64,
        mut each: impl FnMut(&mut Page, Range<usize>, Range<usize>),
    ) {
        let mut done = 0;
        while done < len {
            let (index, start) = (((offset + done) / PAGE) as usize, (offset + done) % PAGE);
            let end = PAGE.min(start + len - done);
            let in_range = done as usize..(done + end - start) as usize;
            done += end - start;
            let page = match self.pages.get_mut(index) {
                Some(Some(page)) => page,
                _ => self.add_page(index),
            };
            each(page, start as usize..end as usize, in_range);
        }
    }

    #[cold]
    fn add_page(&mut self, index: usize) -> &mut Box<Page> {
        let len = PAGE.min(self.padded() * self.copies - index as u64 * PAGE) as usize;
        self.pages.resize_with(self.pages.len().max(index + 1), || None);
        let (bytes, states) = (vec![0; len].into(), vec![self.initial; len].into());
        self.pages[index].insert(Box::new(Page { bytes, states, shadow: Shadow::default() }))
    }
}

/// Copies bytes, avoiding a call of `memcpy` for the common sizes.
fn copy(to: &mut [u8], from: &[u8]) {
    match from.len() {
        4 => to[..4].copy_from_slice(&from[..4]),
        8 => to[..8].copy_from_slice(&from[..8]),
        _ => to.copy_from_slice(from),
    }
}
