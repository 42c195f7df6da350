//! The parser's state while it reads a module.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Lists, Parsed};
use crate::hlo::draft::ModuleDraft;
use crate::hlo::id::ComputationId;
use crate::hlo::limits::MAX_NESTING;

pub struct Reader<'a> {
    pub cursor: Cursor<'a>,
    pub module: ModuleDraft,
    pub computations: FxHashMap<&'a str, ComputationId>,
    /// The span of the first layout with tiles, padding or packed elements. Such details are
    /// dropped, which is wrong only if the module also has a bitcast.
    pub tiled_layout: Option<Range<usize>>,
    pub has_bitcast: bool,
    nesting: usize,
    /// The last result of [`line`](Self::line), and the text that was left then.
    line: (u32, &'a str),
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Reader {
            cursor: Cursor::new(text),
            module: ModuleDraft::default(),
            computations: FxHashMap::default(),
            tiled_layout: None,
            has_bitcast: false,
            nesting: 0,
            line: (1, text),
        }
    }

    /// Runs `read` one level deeper. Recursive rules use this, so no text can overflow the stack.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            let start = self.cursor.offset();
            return Err(self
                .cursor
                .error(start..start + 1, format!("this nests more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let output = read(self);
        self.nesting -= 1;
        output
    }

    /// The cursor's line number. It scans only the text since the last call, to stay linear.
    pub fn line(&mut self) -> u32 {
        let ((number, from), rest) = (self.line, self.cursor.rest());
        let passed = &from[..from.len() - rest.len()];
        self.line = (number + passed.matches('\n').count() as u32, rest);
        self.line.0
    }
}

impl<'a> Lists<'a> for Reader<'a> {
    fn cursor(&mut self) -> &mut Cursor<'a> {
        &mut self.cursor
    }
}
