//! Named lists of metadata. The builder states some of them itself, from what the reader tells it.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::cursor::Cursor;
use super::error::{Result, check, refuse};
use super::nodes::Node;
use super::reader::{Reader, Role};
use super::token::{Kind, Token};
use crate::{Convention, I32, Metadata, MetadataItem};

/// The nodes that texts have added to each list.
pub(super) type Listed = FxHashSet<(String, Metadata)>;

const UNITS: &str = "llvm.dbg.cu";
/// The first is the builder's to state. The second announces what the reader leaves out.
const SKIPPED_FLAGS: [&str; 2] = ["Debug Info Version", "debug-info-assignment-tracking"];

impl<'a> Reader<'a> {
    /// All lists but that of the compile units. What an earlier text has listed does not come again.
    pub fn read_named_metadata(&mut self, listed: &mut Listed) -> Result {
        let (mut own, mut flags) = (Vec::new(), FxHashSet::default());
        self.each_listed(|it, list| {
            let token = it.c.token;
            if list == UNITS {
                return it.c.skip();
            }
            let node = it.kept_node()?;
            match list {
                "llvm.module.flags" => it.module_flag(token, node, &mut flags)?,
                "nvvm.annotations" if it.module.target().is_gpu() => {
                    it.elsewhere(it.body_of(token)?, Self::annotation)?
                }
                "nvvmir.version" if it.module.target().is_gpu() => {}
                _ if listed.contains(&(list.to_owned(), node)) => {}
                _ => {
                    it.module.add_named_metadata(list, node);
                    own.push((list.to_owned(), node));
                }
            }
            Ok(())
        })?;
        listed.extend(own);
        Ok(())
    }

    /// Lists the compile units that have been read, which are all unless only what is used comes in.
    pub fn list_compile_units(&mut self) -> Result {
        self.each_listed(|it, list| {
            let is_unread =
                matches!(it.nodes.get(it.c.number_of(it.c.token)?), Some((_, Node::Unread)));
            if list != UNITS || is_unread {
                return it.c.skip();
            }
            it.kept_node().map(|unit| it.module.add_named_metadata(UNITS, unit))
        })
    }

    fn each_listed(&mut self, mut read: impl FnMut(&mut Self, &str) -> Result) -> Result {
        for &span in &self.source.index.named_metadata {
            self.read_span(span, |it| {
                let (token, mut is_first) = (it.c.advance(), true);
                let list = it.c.metadata_name(token)?;
                b"=!{".iter().try_for_each(|&mark| it.c.expect(mark))?;
                while it.c.has_item(std::mem::take(&mut is_first), b'}')? {
                    check!(
                        it.c,
                        it.c.token,
                        it.c.token.kind == Kind::MetadataNumber,
                        "expected a node's number"
                    );
                    read(it, &list)?;
                }
                it.c.expect_end()
            })?;
        }
        Ok(())
    }

    pub fn body_of(&self, node: Token<'a>) -> Result<Cursor<'a>> {
        let Some((text, Node::Ready(_))) = self.nodes.get(self.c.number_of(node)?) else {
            refuse!(self.c, node, "{node} is no tuple")
        };
        Ok(self.source.cursor(text.body))
    }

    fn module_flag(
        &mut self,
        token: Token<'a>,
        node: Metadata,
        keys: &mut FxHashSet<Cow<'a, str>>,
    ) -> Result {
        let (key, is_plain) = self.elsewhere(self.body_of(token)?, |it| {
            b"!{".iter().try_for_each(|&mark| it.c.expect(mark))?;
            let behaviour = it.literal_integer().map(|number| it.module.as_u128(number))?;
            b",!".iter().try_for_each(|&mark| it.c.expect(mark))?;
            let key = it.c.string()?;
            let is_skipped = SKIPPED_FLAGS.contains(&&*key);
            if is_skipped {
                it.c.expect(b',')
                    .and_then(|()| it.literal_integer())
                    .and_then(|_| it.c.expect(b'}'))?;
            }
            Ok((key, !is_skipped || matches!(behaviour, Some(1 | 2 | 4 | 7))))
        })?;
        check!(self.c, token, is_plain, "the flag {key:?} has no such behaviour");
        if !SKIPPED_FLAGS.contains(&&*key) {
            self.module.merge_flag(node);
        }
        check!(self.c, token, keys.insert(key.clone()), "the flag {key:?} comes twice");
        Ok(())
    }

    /// A symbol, and then pairs of a key and a number.
    fn annotation(&mut self) -> Result {
        b"!{".iter().try_for_each(|&mark| self.c.expect(mark))?;
        let subject = self
            .c
            .tokens()
            .take_while(|it| it.kind != Kind::String)
            .find(|it| it.kind == Kind::Global);
        let index = subject.map(|it| self.symbol_index(it)).transpose()?;
        let Some(index) = index.filter(|&it| self.symbols[it].role != Role::Unused) else {
            return Ok(());
        };
        self.c.skip_item()?;
        while self.c.has_item(false, b'}')? {
            let (key, token) = (self.c.expect(b'!').and_then(|()| self.c.string())?, self.c.token);
            self.c.expect(b',')?;
            check!(
                self.c,
                token,
                self.c.word() == "i32",
                "the annotation {key:?} is supported only with an i32"
            );
            let value = self.literal_integer()?;
            self.annotate(index, &key, self.module.as_u128(value).unwrap_or(0) as u32);
        }
        Ok(())
    }

    fn annotate(&mut self, index: usize, key: &str, number: u32) {
        let (module, symbol) = (self.module, &mut self.symbols[index]);
        let axis = |stem| {
            Some(usize::from(
                key.strip_prefix(stem).filter(|it| matches!(*it, "x" | "y" | "z"))?.as_bytes()[0]
                    - b'x',
            ))
        };
        match (key, symbol.function, axis("reqntid"), axis("maxntid")) {
            _ if !symbol.is_provided() => {}
            ("kernel", Some(_), ..) if number == 0 => {}
            ("kernel", Some(function), ..) => {
                module.set_convention(function, Convention::PtxKernel)
            }
            ("minctasm", ..) => symbol.bounds.min_blocks = Some(number),
            (_, _, Some(axis), _) => symbol.bounds.block[axis] = Some(number),
            (_, _, _, Some(axis)) => symbol.bounds.max_threads[axis] = Some(number),
            _ => {
                let subject = module
                    .get_symbol(&symbol.name)
                    .map_or(MetadataItem::Null, |it| it.address.into());
                let node =
                    module.metadata(&[subject, key.into(), module.constant(I32, number).into()]);
                module.add_named_metadata("nvvm.annotations", node);
            }
        }
    }
}
