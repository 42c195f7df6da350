//! One allocation: pages that come into being when they are first touched.

use std::borrow::Cow;
use std::ops::Range;

use super::event::Stamp;
use super::happens_before::Order;
use super::shadow::History;
use crate::sim::register::{Cause, POISON};

const PAGE: u64 = 4096;
const PADDING: u64 = 16;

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
    Nowhere,
}

/// What a byte holds. Several bytes together are in the greatest of their states.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Written,
    Poison,
    Unwritten,
}

struct Page {
    bytes: Box<[u8]>,
    states: Box<[State]>,
    history: History,
}

pub struct Allocation {
    pub base: u64,
    pub len: u64,
    pub space: Space,
    pub read_only: bool,
    pub name: Cow<'static, str>,
    /// Why the poison that was last stored here is poison.
    pub cause: Cause,
    /// The copies that lie one after another: in a stack slot, one for each lane.
    copies: u64,
    initial: State,
    /// For shared memory, when the block that last used it started.
    tenant: u32,
    pages: Vec<Option<Box<Page>>>,
}

impl Allocation {
    /// Bytes that nothing has written.
    pub fn new(space: Space, name: impl Into<Cow<'static, str>>, len: u64) -> Allocation {
        Allocation {
            base: 0,
            len,
            space,
            read_only: false,
            name: name.into(),
            cause: POISON,
            copies: 1,
            initial: State::Unwritten,
            tenant: 0,
            pages: Vec::new(),
        }
    }

    pub fn zeroed(self) -> Allocation {
        Allocation { initial: State::Written, ..self }
    }

    /// Gives each of the first so many lanes its own bytes at the same addresses.
    pub fn for_lanes(self, lanes: u32) -> Allocation {
        Allocation { copies: lanes.into(), ..self }
    }

    pub fn resize(&mut self, len: u64) {
        if len != self.len {
            (self.len, self.pages) = (len, Vec::new());
        }
    }

    #[inline(always)]
    pub fn holds(&self, address: u64, len: u64) -> bool {
        let offset = address.wrapping_sub(self.base);
        offset <= self.len && len <= self.len - offset
    }

    /// Whether an address is in the allocation or its padding, or just past them.
    #[inline(always)]
    pub fn spans(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) <= self.padded()
    }

    /// Where a lane finds the byte at an address, unless the allocation is another thread's.
    #[inline(always)]
    pub fn offset(&self, address: u64, lane: usize) -> Option<u64> {
        let offset = address - self.base;
        match self.space {
            Space::Local => {
                ((lane as u64) < self.copies).then(|| offset + lane as u64 * self.padded())
            }
            _ => Some(offset),
        }
    }

    /// Shared memory starts afresh for each block.
    #[inline(always)]
    pub fn admit(&mut self, block_start: u32) {
        if self.space == Space::Shared && self.tenant != block_start {
            self.clear_history();
            self.tenant = block_start;
            self.pages.iter_mut().flatten().for_each(|page| page.states.fill(State::Unwritten));
        }
    }

    pub fn clear_history(&mut self) {
        self.tenant = 0;
        self.pages.iter_mut().flatten().for_each(|page| page.history.clear());
    }

    /// Some bytes, as messages name them.
    pub fn describe(&self, address: u64, len: u64) -> String {
        let bytes = if len == 1 { "1 byte".into() } else { format!("{len} bytes") };
        let (name, offset) = (&self.name, address.wrapping_sub(self.base) as i64);
        match self.space {
            Space::Nowhere => format!("{bytes} at {address:#x}, in {name}"),
            _ => format!("{bytes} at offset {offset} of {name} ({} bytes)", self.len),
        }
    }

    /// Reads bytes, and gives their state.
    #[inline(always)]
    pub fn read(&mut self, offset: u64, out: &mut [u8]) -> State {
        let mut worst = State::Written;
        self.visit(offset, out.len() as u64, |page, here, there| {
            copy(&mut out[there], &page.bytes[here.clone()]);
            for &state in &page.states[here] {
                worst = if state as u8 > worst as u8 { state } else { worst };
            }
        });
        worst
    }

    #[inline(always)]
    pub fn write(&mut self, offset: u64, bytes: &[u8]) {
        self.visit(offset, bytes.len() as u64, |page, here, there| {
            copy(&mut page.bytes[here.clone()], &bytes[there]);
            page.states[here].fill(State::Written);
        });
    }

    pub fn states(&mut self, offset: u64, out: &mut [State]) {
        self.visit(offset, out.len() as u64, |page, here, there| {
            out[there].copy_from_slice(&page.states[here]);
        });
    }

    pub fn set_states(&mut self, offset: u64, states: &[State]) {
        self.visit(offset, states.len() as u64, |page, here, there| {
            page.states[here].copy_from_slice(&states[there]);
        });
    }

    pub fn mark(&mut self, offset: u64, len: u64, state: State) {
        let mut start = offset;
        while start < offset + len {
            let end = (start + 1).next_multiple_of(PAGE).min(offset + len);
            let exists = matches!(self.pages.get((start / PAGE) as usize), Some(Some(_)));
            if exists || state != self.initial {
                self.visit(start, end - start, |page, here, _| page.states[here].fill(state));
            }
            start = end;
        }
    }

    /// Remembers an access, and gives an earlier one that it conflicts with.
    #[inline(always)]
    pub fn record(
        &mut self,
        offset: u64,
        len: u64,
        stamp: Stamp,
        order: &mut Order,
    ) -> Option<Stamp> {
        let mut conflict = None;
        self.visit(offset, len, |page, here, _| {
            conflict = conflict.or(page.history.record(page.bytes.len(), here, stamp, order));
        });
        conflict
    }

    #[inline(always)]
    fn padded(&self) -> u64 {
        (self.len + PADDING - 1) & !(PADDING - 1)
    }

    /// Calls `each` with every page of a range, the part of the page, and the part of the range.
    #[inline(always)]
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
            let there = done as usize..(done + end - start) as usize;
            done += end - start;
            let page = match self.pages.get_mut(index) {
                Some(Some(page)) => page,
                _ => self.add_page(index),
            };
            each(page, start as usize..end as usize, there);
        }
    }

    #[cold]
    fn add_page(&mut self, index: usize) -> &mut Box<Page> {
        let len = PAGE.min(self.padded() * self.copies - index as u64 * PAGE) as usize;
        self.pages.resize_with(self.pages.len().max(index + 1), || None);
        let (bytes, states) = (vec![0; len].into(), vec![self.initial; len].into());
        self.pages[index].insert(Box::new(Page { bytes, states, history: History::default() }))
    }
}

/// Copies the common sizes without a call.
#[inline(always)]
fn copy(to: &mut [u8], from: &[u8]) {
    match from.len() {
        4 => to[..4].copy_from_slice(&from[..4]),
        8 => to[..8].copy_from_slice(&from[..8]),
        _ => to.copy_from_slice(from),
    }
}
