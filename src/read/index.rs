//! Finds where each definition of a text lies, so that they can be read in any order.

use super::cursor::{Cursor, Span};
use super::error::{Result, refuse};
use super::nodes::NodeText;
use super::token::Kind;

#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    /// Each with the span that states it.
    pub triple: Option<(String, Span)>,
    pub data_layout: Option<(String, Span)>,
    pub source_name: Option<String>,
    pub assembly: Vec<String>,
    pub types: Vec<Span>,
    pub comdats: Vec<Span>,
    /// Functions, globals and aliases.
    pub symbols: Vec<Span>,
    pub attribute_groups: Vec<Span>,
    pub named_metadata: Vec<Span>,
    pub nodes: Vec<NodeText>,
}

impl Index {
    pub fn new(file: &str, text: &str) -> Result<Index> {
        let whole = Span { start: 0, end: text.len() as u32, line: 1 };
        let (mut c, mut index) = (Cursor::new(file, text, whole), Index::default());
        while c.token.kind != Kind::End {
            if !starts_a_definition(&c) {
                return Err(c.expected("a definition, such as `define` or `@name =`"));
            }
            if c.token.kind == Kind::MetadataNumber {
                let number = c.number_of(c.token)?;
                c.advance();
                c.advance();
                let is_distinct = c.eat_word("distinct");
                index.nodes.push(NodeText { number, is_distinct, body: pass_definition(&mut c)? });
                continue;
            }
            let (first, span) = (c.token, pass_definition(&mut c)?);
            match (first.kind, first.text) {
                (Kind::MetadataName, _) => index.named_metadata.push(span),
                (Kind::Local, _) => index.types.push(span),
                (Kind::Comdat, _) => index.comdats.push(span),
                (Kind::Global, _) | (_, "define" | "declare") => index.symbols.push(span),
                (_, "attributes") => index.attribute_groups.push(span),
                _ => index.read_setting(Cursor::new(file, text, span), span)?,
            }
        }
        Ok(index)
    }

    fn has_definitions(&self) -> bool {
        let lists = [
            &self.types,
            &self.comdats,
            &self.symbols,
            &self.attribute_groups,
            &self.named_metadata,
        ];
        lists.iter().any(|it| !it.is_empty()) || !self.nodes.is_empty() || !self.assembly.is_empty()
    }

    fn read_setting(&mut self, mut c: Cursor<'_>, span: Span) -> Result {
        let first = c.advance();
        if matches!(first.text, "source_filename" | "target") && self.has_definitions() {
            refuse!(c, first, "{first} comes before all definitions");
        }
        match first.text {
            "module" => {
                c.expect_word("asm")?;
                self.assembly.push(c.string()?.into());
            }
            "source_filename" => {
                c.expect(b'=')?;
                self.source_name = Some(String::from_utf8_lossy(&c.bytes()?).into());
            }
            "target" => {
                let is_triple = c.eat_word("triple");
                if !is_triple && !c.eat_word("datalayout") {
                    return Err(c.expected("`triple` or `datalayout`"));
                }
                c.expect(b'=')?;
                let stated = Some((c.string()?.into_owned(), span)).filter(|it| !it.0.is_empty());
                *if is_triple { &mut self.triple } else { &mut self.data_layout } = stated;
            }
            _ => refuse!(c, first, "{first} is not supported"),
        }
        c.expect_end()
    }
}

/// Passes a token, and all up to the next definition.
fn pass_definition(c: &mut Cursor<'_>) -> Result<Span> {
    let (line, start) = (c.line(), c.offset_of(c.token.text) as u32);
    c.advance();
    while c.token.kind != Kind::End && !starts_a_definition(c) {
        c.skip()?;
    }
    Ok(Span { start, end: c.offset_of(c.gap) as u32, line })
}

fn starts_a_definition(c: &Cursor<'_>) -> bool {
    match c.token.kind {
        Kind::Global | Kind::Local | Kind::Comdat | Kind::MetadataName | Kind::MetadataNumber => {
            c.next_byte() == Some(b'=')
        }
        // The type `target("name")` starts with the same word.
        _ if c.word() == "target" => c.next_byte() != Some(b'('),
        _ => matches!(
            c.word(),
            "define"
                | "declare"
                | "attributes"
                | "module"
                | "source_filename"
                | "uselistorder"
                | "uselistorder_bb"
        ),
    }
}
