//! What LLVM asks of the kinds of metadata that the builder leaves to its caller: where each can
//! stand, and the sorts of its node's members.

use super::cursor::Cursor;
use super::error::{Result, check};
use super::reader::Reader;
use super::token::Kind;

/// Sorts of member. That of a number is its type.
const POINTER: &str = "ptr";
const STRING: &str = "!\"";
const NODE: &str = "!{";

/// Whether the sorts of a node's members are right, and what they should be.
type Form = (fn(&[&str]) -> bool, &'static str);

fn are_all(sorts: &[&str], sort: &str) -> bool {
    !sorts.is_empty() && sorts.iter().all(|it| *it == sort)
}

const NODES: Form = (|it| are_all(it, NODE), "nodes");
const ACCESSES: &str = "load store atomicrmw cmpxchg call";

/// The opcodes or the sorts of symbol that a kind can describe, and its form.
fn rule(kind: &str) -> Option<(&'static str, Form)> {
    Some(match kind {
        "associated" => ("global function", (|it| it == [POINTER], "one pointer")),
        "absolute_symbol" => (
            "global function",
            (
                |it| it.len() % 2 == 0 && (are_all(it, "i64") || are_all(it, "i32")),
                "pairs of bounds",
            ),
        ),
        "kcfi_type" => ("function", (|it| it == ["i32"], "one i32")),
        "noalias.addrspace" => {
            (ACCESSES, (|it| it.len() % 2 == 0 && are_all(it, "i32"), "pairs of i32"))
        }
        "mmra" => (
            "load store atomicrmw cmpxchg call fence",
            (|it| it == [STRING; 2] || it.iter().all(|it| *it == NODE), "two strings, or nodes"),
        ),
        "memprof" | "callee_type" => ("call", NODES),
        "callsite" => ("call", (|it| are_all(it, "i64"), "numbers of type i64")),
        "captures" => ("store", (|it| are_all(it, STRING), "strings")),
        _ => return None,
    })
}

impl<'a> Reader<'a> {
    /// `at` is at an attachment that has been read, and `bearer` is an opcode, `global` or `function`.
    pub fn check_attachment(&mut self, mut at: Cursor<'a>, kind: &str, bearer: &str) -> Result {
        let Some((bearers, (fits, form))) = rule(kind) else { return Ok(()) };
        let token = at.advance();
        let bearer = if bearer.ends_with("tail") || bearer == "invoke" { "call" } else { bearer };
        let suits = bearers.split(' ').any(|it| it == bearer);
        check!(self.c, token, suits, "`{kind}` cannot describe this {bearer}");
        let is_new = at.token.kind != Kind::MetadataNumber
            || self.checked_attachments.insert([token.text, at.token.text]);
        let is_valid = !is_new || fits(&self.member_sorts(at)?);
        check!(self.c, token, is_valid, "a node of `{kind}` holds {form}");
        Ok(())
    }

    fn member_sorts(&self, mut c: Cursor<'a>) -> Result<Vec<&'a str>> {
        if c.token.kind == Kind::MetadataNumber {
            c = self.body_of(c.token)?;
        }
        let mut sorts = Vec::new();
        b"!{".iter().try_for_each(|&mark| c.expect(mark))?;
        while c.has_item(sorts.is_empty(), b'}')? {
            let start = c;
            c.skip_item()?;
            let text =
                &start.remaining()[..c.offset_of(c.token.text) - c.offset_of(start.token.text)];
            sorts.push(match start.token.kind {
                Kind::Punctuation(b'!') if start.next_byte() == Some(b'"') => STRING,
                Kind::Punctuation(b'!') | Kind::MetadataNumber | Kind::MetadataName => NODE,
                _ if text.contains('*') => POINTER,
                _ => start.token.text,
            });
        }
        Ok(sorts)
    }
}
