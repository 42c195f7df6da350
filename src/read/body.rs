//! A function's body: its values, its blocks, and the order of its instructions.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::error::{Result, check, refuse};
use super::reader::{Bounds, Header, Reader};
use super::token::{Kind, Name, Token};
use super::types::signature;
use crate::{Attribute, Block, Builder, Instruction, Metadata, Type, VOID, Value};

/// How the builder starts a line of comment.
const COMMENT: &str = "  ; ";
/// Few compilers spend fewer bytes on a value.
const BYTES_PER_VALUE: usize = 48;

pub(super) struct Body<'r, 'a> {
    reader: &'r mut Reader<'a>,
    pub b: &'r Builder<'r>,
    /// The function's type, as the text states it.
    pub ty: Type,
    /// In order, so that recent ones, which are the likeliest operands, share lines of the cache.
    locals: IndexMap<Name<'a>, Local<'a>, FxBuildHasher>,
    next_number: u32,
    blocks: Vec<BlockState<'a>>,
    current: usize,
    phis: Vec<Phi<'a>>,
    /// The first word of the instruction which is being read.
    opcode: &'a str,
    /// The metadata that follows it.
    attachments: Vec<(Cow<'a, str>, Metadata)>,
    /// What a copy stands for, if that is a constant.
    pub constants_behind: FxHashMap<Value, Value>,
    /// What each `alloca` gave.
    pub slots: FxHashSet<Instruction>,
    /// The terminator of the entry block, once there is one.
    pub entry_end: Option<Instruction>,
}

#[derive(Clone, Copy)]
enum Local<'a> {
    Value(Value),
    /// A placeholder, with its first use.
    Forward(Value, Token<'a>),
    Block(usize),
}

struct BlockState<'a> {
    block: Block,
    /// Its first use, until its label has come.
    undefined: Option<Token<'a>>,
    /// One for each edge.
    predecessors: SmallVec<[usize; 2]>,
}

pub(super) struct Phi<'a> {
    pub token: Token<'a>,
    pub value: Value,
    pub incoming: SmallVec<[(Incoming<'a>, usize); 2]>,
    pub block: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Incoming<'a> {
    Constant(Value),
    Local(Token<'a>),
}

/// What an instruction has built.
#[derive(Clone, Copy)]
pub(super) enum Built {
    /// An instruction that takes the metadata. Its value may be `void`.
    Exactly(Value),
    /// The same, where the builder gives no value.
    Effect,
    /// Something else with the same meaning, so the metadata is left out.
    Equivalent(Option<Value>),
    /// A guaranteed tail call with a result of this type, and its `ret`.
    Returned(Type),
}

impl<'a> Deref for Body<'_, 'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        self.reader
    }
}

impl DerefMut for Body<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.reader
    }
}

impl<'a> Reader<'a> {
    pub fn read_bodies(&mut self) -> Result {
        self.find_block_addresses()?;
        for index in 0..self.symbols.len() {
            let symbol = &self.symbols[index];
            let (header, bounds) = (symbol.header.clone(), symbol.bounds);
            let Some((function, start)) =
                symbol.function.zip(header.definition).filter(|_| symbol.is_provided())
            else {
                continue;
            };
            self.read_span(header.span, |it| {
                let b = it.module.builder(function);
                set_bounds(&b, bounds);
                it.c = start;
                // Dropping the builder would blame the unfinished body for an error of the text.
                Body::new(it, &b, header.ty).read(&header).map_err(|error| it.record(error))
            })?;
        }
        Ok(())
    }

    /// The builder gives a block's address only while its function is built, so all are found first.
    fn find_block_addresses(&mut self) -> Result {
        let spans = self
            .symbols
            .iter()
            .filter(|it| it.is_provided())
            .map(|it| self.source.cursor(it.header.span));
        let tokens =
            spans.filter(|it| it.remaining().contains("blockaddress")).flat_map(|it| it.tokens());
        for (word, _, function, _, label) in itertools::Itertools::tuple_windows(tokens) {
            if word.text == "blockaddress"
                && (function.kind, label.kind) == (Kind::Global, Kind::Local)
            {
                let labels = self.block_addresses.entry(self.c.name_of(function)?).or_default();
                labels.insert(self.c.name_of(label)?, (label, None));
            }
        }
        Ok(())
    }
}

fn set_bounds(b: &Builder<'_>, Bounds { block, max_threads, min_blocks }: Bounds) {
    let sizes =
        |axes: [Option<u32>; 3]| (axes != [None; 3]).then(|| axes.map(|it| it.unwrap_or(1)));
    if let Some(size) = sizes(block) {
        b.set_block_size(size);
    }
    if let Some(size) = sizes(max_threads) {
        b.set_max_threads(size.into_iter().fold(1, u32::saturating_mul));
    }
    if let Some(count) = min_blocks {
        b.set_min_blocks(count);
    }
}

impl<'r, 'a> Body<'r, 'a> {
    fn new(reader: &'r mut Reader<'a>, b: &'r Builder<'r>, ty: Type) -> Body<'r, 'a> {
        let blocks = vec![BlockState {
            block: b.current_block(),
            undefined: None,
            predecessors: SmallVec::new(),
        }];
        let (phis, attachments, constants_behind, slots) = Default::default();
        let mut locals = IndexMap::default();
        locals.reserve(reader.c.remaining().len() / BYTES_PER_VALUE);
        Body {
            reader,
            b,
            ty,
            locals,
            next_number: 0,
            blocks,
            current: 0,
            phis,
            opcode: "",
            attachments,
            constants_behind,
            slots,
            entry_end: None,
        }
    }

    fn read(mut self, header: &Header<'a>) -> Result {
        let (names, types) = (
            header.prototype().into_iter().flat_map(|it| &it.param_names),
            signature(header.ty).map_or(&[][..], |it| it.1),
        );
        for ((&name, &ty), param) in names.zip(types).zip(self.b.params()) {
            self.define(name, self.retyped(param, ty))?;
        }
        self.check_naked(header)?;
        let label = self.c.eat_kind(Kind::Label);
        let name = self.new_name(label)?;
        check!(
            self.c,
            label.unwrap_or(header.token),
            self.locals.insert(name, Local::Block(0)).is_none(),
            "the name is taken"
        );
        let mut addressed = self.block_addresses.remove(&header.name).unwrap_or_default();
        for (label, address) in addressed.values_mut() {
            let index = self.block_index(*label)?;
            *address = Some(self.b.block_address(self.blocks[index].block));
        }
        if !addressed.is_empty() {
            self.block_addresses.insert(header.name.clone(), addressed);
        }
        self.instructions()?;
        self.entry_end = self.b.last_instruction();
        while !self.c.eat(b'}') {
            self.begin_block()?;
            self.instructions()?;
        }
        self.c.expect_end()?;
        self.check_all_defined()?;
        std::mem::take(&mut self.phis).into_iter().try_for_each(|phi| self.complete_phi(phi))
    }

    /// Comes while the parameters are the only locals.
    fn check_naked(&self, header: &Header<'a>) -> Result {
        let attributes = header.prototype().map_or(&[][..], |it| &it.attributes.all);
        if attributes.iter().any(|it| it.1 == Attribute::Naked) {
            for token in self.c.tokens().filter(|it| it.kind == Kind::Local) {
                let is_parameter = self.locals.contains_key(&self.c.name_of(token)?);
                check!(self.c, token, !is_parameter, "a naked function cannot use its parameters");
            }
        }
        Ok(())
    }

    fn begin_block(&mut self) -> Result {
        let (at, label) = (self.c.token, self.c.eat_kind(Kind::Label));
        let name = self.new_name(label)?;
        self.current = self.block_named(name, at)?;
        let state = &mut self.blocks[self.current];
        check!(self.reader.c, at, state.undefined.take().is_some(), "{at} is defined twice");
        self.b.position_at_end(state.block);
        Ok(())
    }

    /// Those of one block, up to its terminator.
    fn instructions(&mut self) -> Result {
        let mut takes_phis = true;
        while !self.b.is_terminated() {
            self.mark_line();
            let gap = self.c.gap;
            if self.c.token.kind == Kind::DebugRecord {
                takes_phis = false;
                self.keep_comments(gap);
                self.debug_record()?;
                continue;
            }
            let name = self.c.eat_kind(Kind::Local);
            if name.is_some() {
                self.c.expect(b'=')?;
            }
            let opcode = self.c.take(Kind::Word, "an instruction")?;
            check!(
                self.c,
                opcode,
                takes_phis || opcode.text != "phi",
                "only a phi can come before a phi"
            );
            takes_phis &= opcode.text == "phi";
            if !takes_phis && opcode.text != "landingpad" {
                self.keep_comments(gap);
            }
            self.opcode = opcode.text;
            let built = self.instruction(opcode)?;
            self.complete(name, built)?;
        }
        Ok(())
    }

    /// Keeps the comments that are written as the builder's own are. The others are a printer's notes.
    fn keep_comments(&self, gap: &str) {
        if gap.len() > COMMENT.len() {
            let comments = gap.lines().skip(1).filter_map(|it| it.strip_prefix(COMMENT));
            comments.for_each(|it| self.b.comment(it.split('\r').next().unwrap_or_default()));
        }
    }

    fn complete(&mut self, name: Option<Token<'a>>, built: Built) -> Result {
        let (value, carrier) = match built {
            Built::Exactly(value) => (Some(value), Some(value.into())),
            Built::Effect => (None, self.b.last_instruction()),
            Built::Equivalent(value) => (value, None),
            Built::Returned(ty) => return self.return_after_tail_call(name, ty),
        };
        if let Some(carrier) = carrier {
            self.attachments.drain(..).for_each(|(kind, node)| self.b.attach(carrier, &kind, node));
        }
        self.check_builder()?;
        self.define_or_refuse(name, value)
    }

    /// Names the result of an instruction, if it has one.
    pub fn define_or_refuse(&mut self, name: Option<Token<'a>>, value: Option<Value>) -> Result {
        match (value.filter(|it| it.ty() != VOID), name) {
            (Some(value), _) => self.define(name, value),
            (None, Some(name)) => refuse!(self.c, name, "the instruction gives no value to name"),
            (None, None) => Ok(()),
        }
    }

    /// Reads the metadata that ends an instruction. This comes before building it, which needs its location.
    pub fn end_of_instruction(&mut self) -> Result {
        let mut location = None;
        self.attachments.clear();
        while self.c.eat(b',') {
            let start = self.c;
            match self.attachment()? {
                (kind, node) if kind == "dbg" => location = node,
                (kind, node) => {
                    self.reader.check_attachment(start, &kind, self.opcode)?;
                    self.attachments.extend(node.map(|it| (kind, it)));
                }
            }
        }
        self.b.set_debug_location(location);
        Ok(())
    }

    /// The name that a definition has or takes. Numbers may be skipped.
    fn new_name(&mut self, token: Option<Token<'a>>) -> Result<Name<'a>> {
        let name = token.map_or(Ok(Name::Number(self.next_number)), |it| self.c.name_of(it))?;
        if let Name::Number(number) = name {
            let least = self.next_number;
            check!(
                self.c,
                token.unwrap_or(self.c.token),
                (least..u32::MAX).contains(&number),
                "the number must be at least {least}"
            );
            self.next_number = number + 1;
        }
        Ok(name)
    }

    fn define(&mut self, token: Option<Token<'a>>, value: Value) -> Result {
        let name = self.new_name(token)?;
        if let Name::Text(text) = &name {
            self.b.name(text, value);
        }
        match self.locals.insert(name, Local::Value(value)) {
            None => Ok(()),
            Some(Local::Forward(placeholder, first_use)) => {
                self.b.replace_placeholder(
                    placeholder,
                    self.as_stated(first_use, value, placeholder.ty())?,
                );
                Ok(())
            }
            Some(Local::Block(_)) => {
                refuse!(self.c, token.unwrap_or(self.c.token), "the name is that of a block")
            }
            Some(Local::Value(_)) => {
                refuse!(self.c, token.unwrap_or(self.c.token), "the name is taken")
            }
        }
    }

    pub fn typed_operand(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.operand(ty)
    }

    /// A comma, and then an operand with its type.
    pub fn next_operand(&mut self) -> Result<Value> {
        self.c.expect(b',').and_then(|()| self.typed_operand())
    }

    pub fn operand(&mut self, ty: Type) -> Result<Value> {
        if self.c.token.kind != Kind::Local {
            return self.reader.constant(ty, Some(self.b));
        }
        let token = self.c.advance();
        self.local(token, ty)
    }

    pub fn local(&mut self, token: Token<'a>, ty: Type) -> Result<Value> {
        let name = self.c.name_of(token)?;
        match *self
            .locals
            .entry(name)
            .or_insert_with(|| Local::Forward(self.b.placeholder(ty), token))
        {
            Local::Value(value) | Local::Forward(value, _) => self.as_stated(token, value, ty),
            Local::Block(_) => refuse!(self.c, token, "{token} is a block, not a value"),
        }
    }

    pub fn block_index(&mut self, token: Token<'a>) -> Result<usize> {
        self.block_named(self.c.name_of(token)?, token)
    }

    fn block_named(&mut self, name: Name<'a>, token: Token<'a>) -> Result<usize> {
        match self.locals.entry(name) {
            Entry::Occupied(known) => match *known.get() {
                Local::Block(index) => Ok(index),
                _ => refuse!(self.reader.c, token, "{token} is a value, not a block"),
            },
            Entry::Vacant(free) => {
                let block = match free.key() {
                    Name::Text(text) => self.b.block(text),
                    Name::Number(number) => {
                        self.b.block(&["bb", itoa::Buffer::new().format(*number)].concat())
                    }
                };
                self.blocks.push(BlockState {
                    block,
                    undefined: Some(token),
                    predecessors: SmallVec::new(),
                });
                free.insert(Local::Block(self.blocks.len() - 1));
                Ok(self.blocks.len() - 1)
            }
        }
    }

    /// `label %name`, as the end of an edge from the current block.
    pub fn destination(&mut self) -> Result<Block> {
        self.c.expect_word("label")?;
        let token = self.c.take(Kind::Local, "a block")?;
        let index = self.block_index(token)?;
        self.blocks[index].predecessors.push(self.current);
        Ok(self.blocks[index].block)
    }

    /// A phi gets its values at the end, when all of them exist.
    pub fn defer_phi(&mut self, phi: Phi<'a>) {
        self.phis.push(Phi { block: self.current, ..phi });
    }

    fn complete_phi(&mut self, Phi { token, value, incoming, block }: Phi<'a>) -> Result {
        let mut from: SmallVec<[usize; 2]> = incoming.iter().map(|it| it.1).collect();
        from.sort_unstable();
        let edges = &mut self.blocks[block].predecessors;
        edges.sort_unstable();
        check!(
            self.reader.c,
            token,
            from == *edges,
            "a phi has one value for each edge that leads to its block"
        );
        for (operand, from) in incoming {
            let operand = match operand {
                Incoming::Constant(constant) => constant,
                Incoming::Local(token) => match self.locals.get(&self.c.name_of(token)?) {
                    Some(&Local::Value(known)) => self.as_stated(token, known, value.ty())?,
                    _ => refuse!(self.c, token, "{token} is no value of this function"),
                },
            };
            self.b.add_incoming(value, operand, self.blocks[from].block);
        }
        Ok(())
    }

    fn check_all_defined(&self) -> Result {
        let values = self
            .locals
            .values()
            .filter_map(|it| if let Local::Forward(_, token) = *it { Some(token) } else { None });
        let first = values
            .chain(self.blocks.iter().filter_map(|it| it.undefined))
            .min_by_key(|it| self.c.offset_of(it.text));
        first.map_or(Ok(()), |token| refuse!(self.c, token, "{token} is not defined"))
    }
}
