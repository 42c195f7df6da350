//! Reads HLO text in one pass, checking each instruction as it comes.

mod attributes;
mod cursor;
mod encoding;
mod geometry;
mod instruction;
mod literal;
mod normalise;
mod operation;
mod refusals;
mod shape;

use std::ops::Range;
use std::str::FromStr;

use nom::character::complete::digit1;
use rustc_hash::FxHashMap;

use super::draft::ModuleDraft;
use super::limits::MAX_NESTING;
use super::{ComputationId, Error, Module, ValueShape};
use cursor::{Cursor, Lists, Parsed, name, word};
pub use encoding::decode;

/// The tables that `stack_frame_id` in metadata refers to.
const SOURCE_TABLES: [&str; 4] = ["FileNames", "FunctionNames", "FileLocations", "StackFrames"];

impl Module {
    /// Parses the contents of a file, in any encoding that [`decode`] reads.
    pub fn from_bytes(bytes: &[u8]) -> Result<Module, Error> {
        decode(bytes)?.parse()
    }
}

impl FromStr for Module {
    type Err = Error;

    fn from_str(text: &str) -> Result<Module, Error> {
        encoding::check_size(text.len())?;
        let cursor = Cursor::new(text);
        if let Some(message) = refusals::other_language(cursor) {
            return Err(Error::new(message));
        }
        let reader = Reader {
            cursor,
            module: ModuleDraft::default(),
            computations: FxHashMap::default(),
            nesting: 0,
            line: (1, text),
            tiled_layout: None,
            has_bitcast: false,
        };
        reader.module()
    }
}

pub fn is_name(text: &str) -> bool {
    matches!(word(text), Ok(("", _)))
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    module: ModuleDraft,
    computations: FxHashMap<&'a str, ComputationId>,
    nesting: usize,
    /// A line's number, and the text from some point in it on.
    line: (u32, &'a str),
    /// The first layout with tiles, padding or packed elements.
    tiled_layout: Option<Range<usize>>,
    has_bitcast: bool,
}

/// The value of `entry_computation_layout`.
struct EntryLayout {
    parameters: Vec<ValueShape>,
    result: ValueShape,
    span: Range<usize>,
}

impl<'a> Reader<'a> {
    fn module(mut self) -> Parsed<Module> {
        let has_heading = self.cursor.eat_word("HloModule");
        let name =
            if has_heading { self.cursor.token("the module's name", name)? } else { "module" };
        // The oldest dumps put a colon after the name.
        self.cursor.eat(":");
        let layout = self.settings()?;
        let entry = self.all_computations()?;
        if let Some(span) = self.tiled_layout.filter(|_| self.has_bitcast) {
            let fault = "tiled and packed layouts are not supported in a module with a bitcast";
            return Err(self.cursor.error(span, format!("{fault}; {}", refusals::UNOPTIMISED)));
        }
        let mut module = self.module.finish(name, entry).map_err(Error::new)?;
        if let Some(layout) = layout {
            let span = layout.span.clone();
            layout.apply(&mut module).map_err(|message| self.cursor.error(span, message))?;
        }
        Ok(module)
    }

    /// Reads the attributes of a module or a computation. Only the entry's layout affects a result.
    fn settings(&mut self) -> Parsed<Option<EntryLayout>> {
        let mut layout = None;
        while self.cursor.eat(",") {
            let start = self.cursor.offset();
            let key = self.cursor.token("an attribute", word)?;
            let span = self.cursor.since(start);
            self.cursor.expect("=")?;
            if key == "entry_computation_layout" {
                self.cursor.expect("{")?;
                let parameters = self.list(["(", ")"], Self::shape)?;
                self.cursor.expect("->")?;
                layout = Some(EntryLayout { parameters, result: self.shape()?, span });
                self.cursor.expect("}")?;
            } else {
                self.cursor.skip_value()?;
            }
        }
        Ok(layout)
    }

    /// Reads to the end, and gives the entry: the one so marked, or else the last.
    fn all_computations(&mut self) -> Parsed<ComputationId> {
        let (mut entry, mut last) = (None, None);
        while !self.cursor.rest().is_empty() {
            let start = self.cursor.offset();
            if self.cursor.eat_word("HloModule") {
                return self.cursor.fail(start, "a second module starts here; give one at a time");
            } else if SOURCE_TABLES.iter().any(|table| self.cursor.eat_word(table)) {
                while self.cursor.take(digit1).is_some() {
                    self.cursor.skip_value()?;
                }
                continue;
            }
            let is_entry = self.cursor.eat_word("ENTRY");
            if is_entry && entry.is_some() {
                return self.cursor.fail(start, "the module already has an ENTRY");
            }
            last = Some(self.computation()?);
            entry = if is_entry { last } else { entry };
        }
        entry.or(last).ok_or_else(|| self.cursor.expected("a computation"))
    }

    fn computation(&mut self) -> Parsed<ComputationId> {
        let start = self.cursor.offset();
        let name = self.cursor.token("a computation", name)?;
        let heading = self.cursor.since(start);
        if self.computations.contains_key(name) {
            return self
                .cursor
                .fail(start, format!("there is already a computation named `{name}`"));
        }
        let declared = self.cursor.at("(").then(|| self.signature()).transpose()?;
        let id = self.body(name, heading.clone())?;
        let result = self.module.computation(id).map_err(Error::new)?.result_shape();
        if let Some(declared) = declared.filter(|declared| !declared.is_compatible(result)) {
            let message =
                format!("`{name}` is declared to return {declared:#}, but its root is {result:#}");
            return Err(self.cursor.error(heading, message));
        }
        self.computations.insert(name, id);
        self.settings()?;
        Ok(id)
    }

    /// Reads `(x: f32[]) -> f32[]`, and gives the result. As in XLA, the parameters are a comment.
    fn signature(&mut self) -> Parsed<ValueShape> {
        self.list(["(", ")"], |reader| {
            reader.cursor.token("a parameter's name", name)?;
            reader.cursor.expect(":")?;
            reader.shape()
        })?;
        self.cursor.expect("->")?;
        self.shape()
    }

    /// Every recursion on the text goes through here, which bounds the stack.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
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

    /// The cursor's line, counting only the text since the last call.
    fn line(&mut self) -> u32 {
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

impl EntryLayout {
    fn apply(self, module: &mut Module) -> Result<(), String> {
        let (listed, count) = (self.parameters.len(), module.parameter_shapes.len());
        ensure!(listed == count, "this lists {listed} parameters, but the entry has {count}");
        for (number, (listed, shape)) in
            self.parameters.iter().zip(&module.parameter_shapes).enumerate()
        {
            ensure!(listed.is_compatible(shape), "parameter {number} is {shape:#}, not {listed:#}");
        }
        let (listed, shape) = (&self.result, &module.result_shape);
        ensure!(listed.is_compatible(shape), "the entry returns {shape:#}, not {listed:#}");
        (module.parameter_shapes, module.result_shape) = (self.parameters, self.result);
        Ok(())
    }
}
