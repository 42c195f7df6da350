//! The attributes of functions, calls and their operands, and their groups.

use std::rc::Rc;

use itertools::Itertools;

use super::attribute_words::{UNSUPPORTED, first_llvm_with, plain};
use super::error::{Result, check, refuse};
use super::reader::{AttributeList, Need, Reader};
use super::token::{Kind, Token};
use crate::{Attribute, MemoryEffect, Place, Type, VOID};

/// Each function that uses a group gets a copy, so a large one could make any amount of text.
const MAX_GROUP_BYTES: usize = 1 << 14;
const MAX_PER_PLACE: usize = 256;

const FLOAT_CLASSES: &str =
    "all nan snan qnan inf ninf pinf norm nnorm pnorm sub nsub psub zero nzero pzero";
const CAPTURED: &str = "none address address_is_null provenance read_provenance";
const BOOLEANS: &str = "approx-func-fp-math less-precise-fpmad no-infs-fp-math no-inline-line-tables \
    no-jump-tables no-nans-fp-math no-signed-zeros-fp-math profile-sample-accurate unsafe-fp-math use-sample-profile \
    branch-target-enforcement branch-protection-pauth-lr guarded-control-stack";

pub(super) fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

impl Reader<'_> {
    pub fn read_attribute_groups(&mut self) -> Result {
        self.source
            .index
            .attribute_groups
            .iter()
            .try_for_each(|&span| self.read_span(span, Self::attribute_group))
    }

    fn attribute_group(&mut self) -> Result {
        let is_small = self.c.remaining().len() <= MAX_GROUP_BYTES;
        let (_, token) =
            (self.c.advance(), self.c.take(Kind::Group, "a group's number, such as `#0`")?);
        check!(
            self.c,
            token,
            is_small,
            "a group of attributes takes at most {MAX_GROUP_BYTES} bytes"
        );
        let (number, mut list) = (self.c.number_of(token)?, AttributeList::default());
        self.c.expect(b'=').and_then(|()| self.c.expect(b'{'))?;
        while self.attribute(Place::Function, true, &mut list)? {}
        self.c.expect(b'}').and_then(|()| self.c.expect_end())?;
        check!(self.c, token, !list.all.is_empty() || list.align.is_some(), "the group is empty");
        let of_any_function = Vec::from_iter(
            list.all.iter().filter(|it| !matches!(it.1, Attribute::AllocSize(..))).cloned(),
        );
        self.check_dropped_attributes(token, Type::function(VOID, &[]), &of_any_function)?;
        check!(
            self.c,
            token,
            self.groups.insert(number, Rc::new(list)).is_none(),
            "{token} is defined twice"
        );
        Ok(())
    }

    /// Adds all the attributes that stand here to a list.
    pub fn attributes(&mut self, place: Place, list: &mut AttributeList) -> Result {
        let start = list.all.len();
        loop {
            let token = self.c.token;
            check!(
                self.c,
                token,
                list.all.len() - start <= MAX_PER_PLACE,
                "a place has at most {MAX_PER_PLACE} attributes"
            );
            if token.kind == Kind::Group && place == Place::Function {
                // LLVM too takes an undefined group for empty, and excerpts of a text often have them.
                if let Some(group) = self.groups.get(&self.c.number_of(token)?) {
                    list.all.extend_from_slice(&group.all);
                    list.needs.extend_from_slice(&group.needs);
                    list.align = group.align.or(list.align);
                }
                self.c.advance();
            } else if !self.attribute(place, false, list)? {
                return Ok(());
            }
        }
    }

    /// Whether an attribute stood here.
    fn attribute(
        &mut self,
        place: Place,
        is_in_group: bool,
        list: &mut AttributeList,
    ) -> Result<bool> {
        let (token, start) = (self.c.token, self.c);
        if token.kind == Kind::String {
            list.all.push((place, self.custom_attribute()?));
            return Ok(true);
        }
        let (word, is_function) = (self.c.word(), place == Place::Function);
        if let Some(attribute) = plain(word) {
            self.c.advance();
            list.all.push((place, attribute));
            return Ok(true);
        }
        let suits = match word {
            "align"
            | "alignstack"
            | "dereferenceable"
            | "dereferenceable_or_null"
            | "byval"
            | "sret"
            | "byref"
            | "elementtype"
            | "uwtable"
            | "allocsize"
            | "memory" => true,
            "captures" | "initializes" | "immarg" => matches!(place, Place::Param(_)),
            "range" | "nofpclass" => !is_function,
            "allockind" | "vscale_range" => is_function,
            _ if first_llvm_with(word).is_some() => is_function,
            _ if UNSUPPORTED.contains(&word) => {
                refuse!(self.c, token, "the attribute {token} is not supported")
            }
            _ => return Ok(false),
        };
        check!(self.c, token, suits, "{token} cannot stand here");
        self.c.advance();
        let mut needs = |need| list.needs.push((place, need));
        let attribute = match word {
            "align" if is_function => {
                list.align = Some(self.setting(is_in_group, |it| it.c.number())?);
                None
            }
            "align" => Some(Attribute::Align(self.pointer_alignment()?)),
            "alignstack" => {
                Some(Attribute::StackAlign(self.setting(is_in_group, |it| it.c.argument())?))
            }
            "dereferenceable" => Some(Attribute::Dereferenceable(self.c.argument()?)),
            "dereferenceable_or_null" => Some(Attribute::DereferenceableOrNull(self.c.argument()?)),
            "byval" => Some(Attribute::ByValOf(self.bracketed(Self::value_type)?)),
            "sret" => Some(Attribute::StructRetOf(self.bracketed(Self::value_type)?)),
            "byref" => Some(Attribute::ByRef(self.bracketed(Self::value_type)?)),
            "elementtype" => Some(Attribute::ElementType(self.bracketed(Self::value_type)?)),
            "uwtable" if self.c.is_at(b'(') => Some(self.bracketed(Self::unwind_table)?),
            "uwtable" => Some(Attribute::UwTable),
            "allocsize" => self
                .bracketed(Self::one_or_two_numbers)
                .map(|it| Some(Attribute::AllocSize(it.0, it.1)))?,
            "memory" => Some(self.bracketed(Self::memory_effects)?),
            "range" => self.bracketed(|it| it.range(&mut needs))?,
            "immarg" => {
                needs(Need::Intrinsic);
                None
            }
            _ => {
                let since = self.verbatim_arguments(word, &mut needs)?;
                let end = self.c.offset_of(self.c.token.text);
                let tokens = start.tokens().take_while(|it| start.offset_of(it.text) < end);
                let text = respelt(tokens);
                Some(if text == "captures(none)" {
                    Attribute::NoCapture
                } else {
                    Attribute::Verbatim(text, since)
                })
            }
        };
        list.all.extend(attribute.map(|it| (place, it)));
        Ok(true)
    }

    /// The builder never sees that of a vector of pointers, so it is checked here.
    fn pointer_alignment(&mut self) -> Result<u64> {
        let token = self.c.token;
        let bytes: u64 = if self.c.is_at(b'(') { self.c.argument() } else { self.c.number() }?;
        let is_valid = bytes.is_power_of_two() && bytes <= 1 << 32;
        check!(self.c, token, is_valid, "an alignment is a power of two, up to 2^32");
        Ok(bytes)
    }

    /// A number that follows `=` in a group, and is spelt otherwise elsewhere.
    fn setting(
        &mut self,
        is_in_group: bool,
        elsewhere: fn(&mut Self) -> Result<u64>,
    ) -> Result<u64> {
        if is_in_group {
            self.c.expect(b'=').and_then(|()| self.c.number())
        } else {
            elsewhere(self)
        }
    }

    pub fn bracketed<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.c.expect(b'(')?;
        let inside = self.nested(read)?;
        self.c.expect(b')').map(|()| inside)
    }

    fn custom_attribute(&mut self) -> Result<Attribute> {
        let (token, key) = (self.c.token, self.c.string()?);
        let mut value = if self.c.eat(b'=') { self.c.string()? } else { "".into() };
        let is_denormal_mode = |it| is_among(it, "ieee preserve-sign positive-zero dynamic ");
        let fits = match &*key {
            "frame-pointer" => is_among(&value, "all non-leaf none reserved non-leaf-no-reserve"),
            "patchable-function-entry" | "patchable-function-prefix" | "warn-stack-size" => {
                value.parse::<u32>().is_ok()
            }
            "denormal-fp-math" | "denormal-fp-math-f32" => {
                value.splitn(2, ',').all(is_denormal_mode)
            }
            "sign-return-address" => is_among(&value, "none all non-leaf"),
            "sign-return-address-key" => is_among(&value, "a_key b_key"),
            "alloc-variant-zeroed" => !value.is_empty(),
            key => !is_among(key, BOOLEANS) || is_among(&value, "true false "),
        };
        check!(self.c, token, fits, "{token} cannot be {value:?}");
        if key == "frame-pointer" && value.contains("reserve") && self.module.target().llvm() < 22 {
            value = "non-leaf".into();
        }
        Ok(Attribute::Custom(key.into(), value.into()))
    }

    fn unwind_table(&mut self) -> Result<Attribute> {
        let kinds = [("sync", Attribute::UwTableSync), ("async", Attribute::UwTable)];
        let found = self.c.eat_as(|word| kinds.into_iter().find(|it| it.0 == word));
        found.map(|it| it.1).ok_or_else(|| self.c.expected("`sync` or `async`"))
    }

    fn one_or_two_numbers(&mut self) -> Result<(u32, Option<u32>)> {
        Ok((self.c.number()?, self.c.eat(b',').then(|| self.c.number()).transpose()?))
    }

    /// The kinds of memory that later versions tell apart go back to those that they came from.
    fn memory_effects(&mut self) -> Result<Attribute> {
        const EFFECTS: [&str; 4] = ["none", "read", "write", "readwrite"];
        let (mut effects, mut is_first) = ([0; 3], true);
        while is_first || self.c.eat(b',') {
            let label = self.c.eat_kind(Kind::Label);
            let effect = self.c.eat_as(|word| EFFECTS.iter().position(|&it| it == word));
            let effect =
                effect.ok_or_else(|| self.c.expected("`none`, `read`, `write` or `readwrite`"))?;
            match label.map(|it| (it, it.text)) {
                None if is_first => effects = [effect; 3],
                None => return Err(self.c.expected("the effect on all memory first")),
                Some((_, "argmem:")) => effects[0] = effect,
                Some((_, "inaccessiblemem:")) => effects[1] = effect,
                Some((_, "target_mem0:" | "target_mem1:")) => effects[1] |= effect,
                Some((_, "errnomem:")) => effects[2] |= effect,
                Some((label, _)) => refuse!(self.c, label, "{label} is no kind of memory"),
            }
            is_first = false;
        }
        let all =
            [MemoryEffect::None, MemoryEffect::Read, MemoryEffect::Write, MemoryEffect::ReadWrite];
        let [arguments, inaccessible, other] = effects.map(|it| all[it]);
        Ok(Attribute::Memory(arguments, inaccessible, other))
    }

    /// `None` for one that the builder cannot state, which loses only a hint.
    fn range(&mut self, needs: &mut impl FnMut(Need)) -> Result<Option<Attribute>> {
        let (token, ty) = (self.c.token, self.value_type()?);
        let start = self.integer(ty)?;
        self.c.expect(b',')?;
        let end = self.integer(ty)?;
        check!(self.c, token, start != end, "the range is empty");
        needs(Need::Integer(ty));
        let signed = [start, end].map(|it| self.module.as_i128(it));
        let unsigned = [start, end].map(|it| i128::try_from(self.module.as_u128(it)?).ok());
        let range = [signed, unsigned]
            .into_iter()
            .find_map(|[start, end]| Some(start?..end?).filter(|it| !it.is_empty()));
        Ok(range.map(Attribute::Range))
    }

    /// Checks what follows the keyword of an attribute that is passed on as text. Gives its first LLVM.
    fn verbatim_arguments(&mut self, word: &str, needs: &mut impl FnMut(Need)) -> Result<u32> {
        let token = self.c.token;
        let (is_valid, since) = match word {
            "captures" => (self.bracketed(Self::captures)?, 21),
            "initializes" => (self.bracketed(Self::initialized_ranges)?, 19),
            "nofpclass" => (self.bracketed(|it| Ok(it.words_among(FLOAT_CLASSES) > 0))?, 17),
            "allockind" => (is_allocator_kind(&self.bracketed(|it| it.c.string())?), 15),
            "vscale_range" => {
                let (least, most) = self.bracketed(Self::one_or_two_numbers)?;
                (
                    least.is_power_of_two()
                        && most.is_none_or(|it| it == 0 || it.is_power_of_two() && it >= least),
                    14,
                )
            }
            _ => (true, first_llvm_with(word).unwrap_or(0)),
        };
        check!(self.c, token, is_valid, "`{word}` cannot hold this");
        match word {
            "captures" | "initializes" => needs(Need::Pointer),
            "nofpclass" => needs(Need::Float),
            "builtin" => needs(Need::Call),
            "speculatable" => needs(Need::NoCall),
            _ => {}
        }
        Ok(since)
    }

    fn words_among(&mut self, words: &str) -> usize {
        std::iter::from_fn(|| self.c.eat_as(|word| is_among(word, words).then_some(()))).count()
    }

    /// What is captured, and then after `ret:` what the result captures.
    fn captures(&mut self) -> Result<bool> {
        let (mut lists, mut is_first) = (vec![Vec::new()], true);
        while std::mem::take(&mut is_first) || self.c.eat(b',') {
            if self.c.token.text == "ret:" {
                lists.push(Vec::new());
                self.c.advance();
            }
            let word = self.c.eat_as(|word| is_among(word, CAPTURED).then_some(word));
            let word = word.ok_or_else(|| self.c.expected("`none`, `address` or `provenance`"))?;
            if let Some(list) = lists.last_mut() {
                list.push(word);
            }
        }
        Ok(lists.len() <= 2 && lists.iter().all(|list| list.len() <= 1 || !list.contains(&"none")))
    }

    fn initialized_ranges(&mut self) -> Result<bool> {
        let mut bounds = Vec::<i64>::new();
        while bounds.is_empty() || self.c.eat(b',') {
            self.bracketed(|it| {
                bounds.push(it.c.number()?);
                it.c.expect(b',').and_then(|()| it.c.number()).map(|end| bounds.push(end))
            })?;
        }
        Ok(bounds.is_sorted_by(|x, y| x < y))
    }
}

/// The tokens as LLVM spaces them, without any comment between them.
fn respelt<'a>(tokens: impl Iterator<Item = Token<'a>>) -> String {
    tokens.fold(String::new(), |mut text, token| {
        let is_joined = text.is_empty()
            || text.ends_with('(')
            || matches!(token.text, ")" | ",")
            || token.text == "(" && !text.ends_with(',');
        text.push_str(if is_joined { "" } else { " " });
        text + token.text
    })
}

fn is_allocator_kind(text: &str) -> bool {
    let count = |words| text.split(',').unique().filter(|it| is_among(it, words)).count();
    let (kinds, contents) = (count("alloc realloc free"), count("uninitialized zeroed"));
    let modifiers = contents + count("aligned");
    kinds == 1
        && contents <= 1
        && kinds + modifiers == text.split(',').count()
        && (count("free") == 0 || modifiers == 0)
}
