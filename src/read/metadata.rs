//! Metadata nodes.
//!
//! A specialized node is declared when it is first mentioned, so cycles need no care. The builder
//! merges equal tuples, so a tuple is built after those that it holds.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::error::{Result, check, refuse};
use super::nodes::{Node, NodeText, Nodes};
use super::reader::{Reader, Role};
use super::token::{Kind, Token};
use crate::debug::Specialized;
use crate::{Metadata, MetadataItem};

/// A member or a field, with any string that it owns.
enum Item<'a> {
    Plain(MetadataItem<'a>),
    String(Cow<'a, str>),
}

type Items<'a> = SmallVec<[(&'a str, Item<'a>); 12]>;

impl Item<'_> {
    fn get(&self) -> MetadataItem<'_> {
        match self {
            Item::Plain(item) => *item,
            Item::String(text) => MetadataItem::String(text),
        }
    }
}

fn with_fields<T>(items: &Items<'_>, then: impl FnOnce(&[(&str, MetadataItem<'_>)]) -> T) -> T {
    then(&items.iter().map(|(name, item)| (*name, item.get())).collect::<SmallVec<[_; 12]>>())
}

impl<'a> Reader<'a> {
    pub fn index_nodes(&mut self) -> Result {
        self.nodes = Nodes::new(&self.source.index.nodes).map_err(|second| {
            let c = self.source.cursor(second.body);
            c.error(c.token, format_args!("`!{}` is defined twice", second.number))
        })?;
        Ok(())
    }

    /// Reads every node. Each sort keeps the order of the text, and so a text of ours its numbers.
    pub fn read_nodes(&mut self) -> Result {
        let all = &self.source.index.nodes;
        let tuples =
            Vec::from_iter(all.iter().filter(|&&it| self.declare_unless_tuple(it).is_some()));
        self.undefined_nodes.reverse();
        tuples.into_iter().try_for_each(|it| self.build_tuples(it.number))?;
        self.define_nodes()
    }

    fn declare_node(&mut self, text: NodeText) -> Metadata {
        let node = self.module.declare_metadata();
        self.nodes.set(text.number, Node::Ready(node));
        self.undefined_nodes.push((node, text));
        node
    }

    /// Gives the nodes that a tuple mentions, if the builder can make it a plain node.
    fn declare_unless_tuple(
        &mut self,
        text: NodeText,
    ) -> Option<impl Iterator<Item = u32> + use<'a>> {
        let (NodeText { number, is_distinct, .. }, c) = (text, self.source.cursor(text.body));
        let mentioned = move || {
            c.tokens()
                .filter(|it| it.kind == Kind::MetadataNumber)
                .filter_map(|it| it.text[1..].parse().ok())
        };
        match c.token.text {
            "!" if !is_distinct || mentioned().any(|it| it == number) => return Some(mentioned()),
            "!DIAssignID" if is_distinct && c.tokens().map(|it| it.text).skip(1).eq(["(", ")"]) => {
                self.nodes.set(number, Node::Dropped)
            }
            _ => _ = self.declare_node(text),
        }
        None
    }

    /// Builds a node, and first the tuples that it leads to. A chain of them can be long.
    fn build_tuples(&mut self, root: u32) -> Result {
        let (mut stack, mut next) = (Vec::<(NodeText, _)>::new(), Some(root));
        loop {
            match next.and_then(|number| self.nodes.get(number)) {
                Some((text, Node::Unread)) => {
                    if let Some(mentioned) = self.declare_unless_tuple(text) {
                        self.nodes.set(text.number, Node::Open);
                        stack.push((text, mentioned));
                    }
                }
                // A cycle of tuples is closed through a declared one.
                Some((text, Node::Open))
                    if stack.last().is_some_and(|it| it.0.number != text.number) =>
                {
                    _ = self.declare_node(text)
                }
                _ => {}
            }
            let Some((text, mentioned)) = stack.last_mut() else { return Ok(()) };
            let text = *text;
            next = mentioned.next();
            if next.is_none() {
                stack.pop();
                self.build_tuple(text)?;
            }
        }
    }

    fn build_tuple(&mut self, NodeText { number, body, .. }: NodeText) -> Result {
        let is_open = |it: &Self| matches!(it.nodes.get(number), Some((_, Node::Open)));
        if !is_open(self) {
            return Ok(());
        }
        let node = self.read_span(body, |it| {
            let node = it.tuple(Some(number))?;
            it.c.expect_end().map(|()| node)
        })?;
        if is_open(self) {
            self.nodes.set(number, Node::Ready(node));
        }
        Ok(())
    }

    fn define_nodes(&mut self) -> Result {
        while let Some((node, NodeText { body, is_distinct, .. })) = self.undefined_nodes.pop() {
            self.read_span(body, |it| {
                let (kind, items) = it.specialized()?;
                with_fields(&items, |fields| {
                    let definition = Specialized::new(kind, fields);
                    it.module.define_metadata(
                        node,
                        if is_distinct { definition.distinct() } else { definition },
                    );
                });
                it.c.expect_end()
            })?;
        }
        Ok(())
    }

    /// A node by its number or spelt in place, with all that it leads to. `None` if it is left out.
    pub fn node(&mut self) -> Result<Option<Metadata>> {
        let node = self.node_within(false)?;
        self.define_nodes().map(|()| node)
    }

    /// A node that must not be one that is left out.
    pub fn kept_node(&mut self) -> Result<Metadata> {
        let token = self.c.token;
        self.node()?.ok_or_else(|| self.c.error(token, "a DIAssignID cannot stand here"))
    }

    fn node_within(&mut self, is_in_record: bool) -> Result<Option<Metadata>> {
        let token = self.c.token;
        match token.kind {
            Kind::MetadataNumber => {
                self.c.advance();
                self.numbered_node(token)
            }
            Kind::Punctuation(b'!') if !is_in_record => self.nested(|it| it.tuple(None)).map(Some),
            Kind::Punctuation(b'!') | Kind::MetadataName => {
                let (kind, items) = self.nested(Self::specialized)?;
                Ok(Some(with_fields(&items, |fields| {
                    self.module.specialized(Specialized::new(kind, fields))
                })))
            }
            _ => Err(self.c.expected("a metadata node")),
        }
    }

    fn numbered_node(&mut self, token: Token<'a>) -> Result<Option<Metadata>> {
        let number = self.c.number_of(token)?;
        match self.nodes.get(number) {
            Some((_, Node::Ready(node))) => Ok(Some(node)),
            Some((_, Node::Dropped)) => Ok(None),
            Some((text, Node::Open)) => Ok(Some(self.declare_node(text))),
            Some((_, Node::Unread)) => {
                self.build_tuples(number).and_then(|()| self.numbered_node(token))
            }
            None => refuse!(self.c, token, "{token} is not defined"),
        }
    }

    fn tuple(&mut self, own: Option<u32>) -> Result<Metadata> {
        let items = self.members(own, false)?;
        let mut members: SmallVec<[_; 12]> = items.iter().map(|it| it.1.get()).collect();
        // Before LLVM 19, weights cannot say where they came from.
        if let [MetadataItem::String("branch_weights"), MetadataItem::String("expected"), ..] =
            members[..]
            && self.module.target().llvm() < 19
        {
            members.remove(1);
        }
        Ok(self.module.metadata(&members))
    }

    fn members(&mut self, own: Option<u32>, is_in_record: bool) -> Result<Items<'a>> {
        let mut items = Items::new();
        self.c.expect(b'!').and_then(|()| self.c.expect(b'{'))?;
        while self.c.has_item(items.is_empty(), b'}')? {
            let token = self.c.token;
            let is_itself = token.kind == Kind::MetadataNumber
                && own.is_some()
                && self.c.number_of(token).ok() == own;
            let item = if is_itself {
                self.c.advance();
                Item::Plain(MetadataItem::Itself)
            } else {
                self.member_of_node(is_in_record)?
            };

            items.push(("", item));
        }
        Ok(items)
    }

    fn member_of_node(&mut self, is_in_record: bool) -> Result<Item<'a>> {
        let token = self.c.token;
        Ok(Item::Plain(match token.kind {
            Kind::Word if self.c.eat_word("null") => MetadataItem::Null,
            Kind::Punctuation(b'!') if self.c.next_byte() == Some(b'"') => {
                self.c.advance();
                return self.c.string().map(Item::String);
            }
            Kind::Punctuation(b'!') | Kind::MetadataName | Kind::MetadataNumber => {
                let node = self.node_within(is_in_record)?;
                node.ok_or_else(|| self.c.error(token, "a DIAssignID cannot stand here"))?.into()
            }
            _ if self.names_an_unused_symbol()? => MetadataItem::Null,
            _ => self.typed_constant(None)?.into(),
        }))
    }

    /// If so, it passes the constant. LLVM too leaves `null` where a symbol is gone.
    fn names_an_unused_symbol(&mut self) -> Result<bool> {
        let mut after = self.c;
        after.skip_item()?;
        let end = after.offset_of(after.token.text);
        let mut globals = self
            .c
            .tokens()
            .take_while(|it| after.offset_of(it.text) < end)
            .filter(|it| it.kind == Kind::Global);
        let symbol =
            |token| Some(&self.symbols[*self.symbol_indices.get(&self.c.name_of(token).ok()?)?]);
        let is_unused =
            globals.any(|token| symbol(token).is_some_and(|it| it.role == Role::Unused));
        if is_unused {
            self.c = after;
        }
        Ok(is_unused)
    }

    /// The kind of a specialized node or a tuple, and its fields.
    fn specialized(&mut self) -> Result<(&'a str, Items<'a>)> {
        if self.c.is_at(b'!') {
            return Ok(("", self.members(None, true)?));
        }
        let (kind, mut items) =
            (&self.c.take(Kind::MetadataName, "a metadata node")?.text[1..], Items::new());
        self.c.expect(b'(')?;
        while self.c.has_item(items.is_empty(), b')')? {
            let name = if kind == "DIExpression" {
                ":"
            } else {
                self.c.take(Kind::Label, "the name of a field")?.text
            };
            items.push((&name[..name.len() - 1], self.field(name)?));
        }
        Ok((kind, items))
    }

    fn field(&mut self, name: &str) -> Result<Item<'a>> {
        let token = self.c.token;
        // Only these can hold a constant, or a string where a node could stand.
        let holds_anything = matches!(name, "value:" | "extraData:");
        match token.kind {
            Kind::String => {
                check!(self.c, token, name != "extraData:", "expected a node or a constant");
                self.c.string().map(Item::String)
            }
            Kind::Integer => {
                self.c.advance();
                Ok(Item::Plain(
                    token
                        .text
                        .parse()
                        .map_or(MetadataItem::Keyword(token.text), MetadataItem::Number),
                ))
            }
            Kind::Word if !holds_anything && token.text != "null" => self.keywords(),
            Kind::Punctuation(b'!') if !holds_anything && self.c.next_byte() == Some(b'"') => {
                Err(self.c.expected("a node, or a string without `!`"))
            }
            _ => self.member_of_node(true),
        }
    }

    /// A word, or flags with `|` between them.
    fn keywords(&mut self) -> Result<Item<'a>> {
        let (all, mut last) = (self.c.remaining(), self.c.advance());
        while self.c.eat(b'|') {
            last = self.c.take(Kind::Word, "a flag")?;
        }
        let len = self.c.offset_of(last.text) + last.text.len() - self.c.offset_of(all);
        Ok(Item::Plain(MetadataItem::Keyword(&all[..len])))
    }

    /// A kind and its node, as they follow an instruction or a symbol.
    pub fn attachment(&mut self) -> Result<(Cow<'a, str>, Option<Metadata>)> {
        let token = self.c.take(Kind::MetadataName, "metadata, such as `!dbg !0`")?;
        let (kind, node) = (self.c.metadata_name(token)?, self.node()?);
        check!(
            self.c,
            token,
            node.is_none() == (kind == "DIAssignID"),
            "`!DIAssignID` and only that holds a DIAssignID"
        );
        Ok((kind, node))
    }
}
