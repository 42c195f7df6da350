//! Parses the top level of HLO text: the module's header and its computations.

use std::ops::Range;
use std::str::FromStr;

use nom::character::complete::digit1;

use super::cursor::{Lists, Parsed};
use super::encoding::{check_size, decode};
use super::lexer::{name, word};
use super::reader::Reader;
use super::refusals;
use crate::hlo::alias::Alias;
use crate::hlo::error::Error;
use crate::hlo::id::ComputationId;
use crate::hlo::module::Module;
use crate::hlo::value_shape::ValueShape;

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
        check_size(text.len())?;
        let reader = Reader::new(text);
        if let Some(message) = refusals::other_language(reader.cursor) {
            return Err(Error::new(message));
        }
        reader.module()
    }
}

/// The value of `entry_computation_layout`.
struct EntryLayout {
    parameters: Vec<ValueShape>,
    result: ValueShape,
    span: Range<usize>,
}

impl Reader<'_> {
    fn module(mut self) -> Parsed<Module> {
        let has_header = self.cursor.eat_word("HloModule");
        let name =
            if has_header { self.cursor.token("the module's name", name)? } else { "module" };
        // The oldest dumps put a colon after the name.
        self.cursor.eat(":");
        let (layout, aliases) = self.header_attributes()?;
        let entry = self.all_computations()?;
        if let Some(span) = self.tiled_layout.filter(|_| self.has_bitcast) {
            let fault = "tiled and packed layouts are not supported in a module with a bitcast";
            return Err(self.cursor.error(span, format!("{fault}; {}", refusals::UNOPTIMISED)));
        }
        let mut module = self.module.finish(name, entry).map_err(Error::new)?;
        module.aliases = aliases;
        if let Some(layout) = layout {
            let span = layout.span.clone();
            layout.apply(&mut module).map_err(|message| self.cursor.error(span, message))?;
        }
        Ok(module)
    }

    /// Reads the attributes of a module or a computation. All but the entry's layout and aliases are skipped.
    fn header_attributes(&mut self) -> Parsed<(Option<EntryLayout>, Vec<Alias>)> {
        let (mut layout, mut aliases) = (None, Vec::new());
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
                let rest = self.cursor.rest();
                self.cursor.skip_value()?;
                if key == "input_output_alias" {
                    aliases = Alias::parse_all(&rest[..rest.len() - self.cursor.rest().len()]);
                }
            }
        }
        Ok((layout, aliases))
    }

    /// Reads all computations, and gives the entry: the one marked `ENTRY`, or else the last.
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
        let name_span = self.cursor.since(start);
        if self.computations.contains_key(name) {
            return self
                .cursor
                .fail(start, format!("there is already a computation named `{name}`"));
        }
        let declared = self.cursor.at("(").then(|| self.signature()).transpose()?;
        let id = self.body(name, name_span.clone())?;
        let result = self.module.computation(id).map_err(Error::new)?.result_shape();
        if let Some(declared) = declared.filter(|declared| !declared.is_compatible(result)) {
            let message =
                format!("`{name}` is declared to return {declared:#}, but its root is {result:#}");
            return Err(self.cursor.error(name_span, message));
        }
        self.computations.insert(name, id);
        self.header_attributes()?;
        Ok(id)
    }

    /// Reads `(x: f32[]) -> f32[]`, and gives the result. As in XLA, the parameters are ignored.
    fn signature(&mut self) -> Parsed<ValueShape> {
        self.list(["(", ")"], |reader| {
            reader.cursor.token("a parameter's name", name)?;
            reader.cursor.expect(":")?;
            reader.shape()
        })?;
        self.cursor.expect("->")?;
        self.shape()
    }
}

impl EntryLayout {
    /// Gives the module's parameters and result these layouts, if the shapes otherwise agree.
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
