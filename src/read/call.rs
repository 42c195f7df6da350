//! `call` and `invoke`.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::attribute_rules::{holds_only_floats, passed_type, state_pointees};
use super::body::{Body, Built};
use super::cursor::Cursor;
use super::error::{Result, check, refuse};
use super::operation;
use super::reader::{AttributeList, Need, is_intrinsic};
use super::token::{Kind, Token};
use super::types::{TypeList, function_type, signature};
use crate::{
    AsmOptions, Attribute, CallOptions, Convention, Flags, METADATA, Place, Type, VOID, Value,
};

/// The operand bundles of `llvm.assume`, which are promises.
const ASSUMPTIONS: [&str; 8] = [
    "align",
    "nonnull",
    "dereferenceable",
    "dereferenceable_or_null",
    "noundef",
    "cold",
    "ignore",
    "separate_storage",
];

pub(super) type Arguments = SmallVec<[Value; 6]>;

/// All that a call says but its callee.
pub(super) struct Call<'a> {
    pub opcode: Token<'a>,
    pub callee: Token<'a>,
    /// At the callee.
    pub start: Cursor<'a>,
    /// What `align` says of each argument, vectors of pointers included.
    pub alignments: SmallVec<[(Place, u64); 2]>,
    flags: Flags,
    convention: Convention,
    pub attributes: AttributeList,
    pub result: Type,
    /// The types of the fixed parameters.
    pub params: TypeList,
    pub is_variadic: bool,
    pub args: Arguments,
}

enum Callee<'a> {
    /// It can be read once the arguments have told its type.
    Operand,
    Intrinsic(String),
    Assembly(Cow<'a, str>, Cow<'a, str>, AsmOptions),
}

impl<'a> Call<'a> {
    pub fn options(&mut self) -> CallOptions {
        let options = CallOptions::new().convention(self.convention).unpromoted();
        let options = options.fast_math(if self.result.scalar().is_float() {
            self.flags
        } else {
            Flags::NONE
        });
        let options = self
            .attributes
            .all
            .drain(..)
            .fold(options, |it, (place, attribute)| it.attribute(place, attribute));
        match self.opcode.text {
            "tail" => options.tail(),
            "notail" => options.no_tail(),
            _ => options,
        }
    }

    /// How an argument ends: with a name or a literal, or with the opening bracket of an expression.
    pub fn last_token_of(&self, index: usize) -> Result<Token<'a>> {
        let mut c = self.start;
        c.skip().and_then(|()| c.expect(b'('))?;
        for _ in 0..index {
            c.skip_item().and_then(|()| c.expect(b','))?;
        }
        loop {
            let token = c.token;
            c.skip()?;
            if matches!(c.token.kind, Kind::End | Kind::Punctuation(b',' | b')')) {
                return Ok(token);
            }
        }
    }

    pub fn signature(&self) -> Type {
        function_type(self.result, &self.params, self.is_variadic)
    }
}

impl<'a> Body<'_, 'a> {
    pub fn call(&mut self, opcode: Token<'a>) -> Result<Built> {
        let word = if matches!(opcode.text, "call" | "invoke") {
            opcode
        } else {
            self.c.take(Kind::Word, "`call`")?
        };
        check!(
            self.c,
            word,
            word.text == "call" || word.text == opcode.text && opcode.text == "invoke",
            "expected `call`"
        );
        let (flags, convention, mut attributes) =
            (operation::flags(&mut self.c, word)?, self.convention()?, AttributeList::default());
        self.attributes(Place::Result, &mut attributes)?;
        self.code_space()?;
        let (stated, start, token) = (self.any_type()?, self.c, self.c.token);
        let (result, params, is_variadic) = signature(stated).unwrap_or((stated, &[], false));
        check!(
            self.c,
            opcode,
            flags == Flags::NONE || holds_only_floats(result),
            "fast-math flags need floats"
        );
        let callee = self.callee()?;
        if let Callee::Intrinsic(name) = &callee
            && let Some(kind) = name.strip_prefix("llvm.dbg.")
        {
            check!(
                self.c,
                opcode,
                result == VOID && word.text == "call" && attributes.all.is_empty(),
                "{token} is a plain call that gives nothing"
            );
            return self.debug_call(token, kind).map(|()| Built::Equivalent(None));
        }
        let mut call = Call {
            opcode,
            callee: token,
            start,
            alignments: SmallVec::new(),
            flags,
            convention,
            attributes,
            result,
            params: params.into(),
            is_variadic,
            args: Arguments::new(),
        };
        self.arguments(&mut call, stated != result)?;
        let is_assume = matches!(&callee, Callee::Intrinsic(name) if name == "llvm.assume");
        let has_condition = is_assume && self.c.is_at(b'[') && call.args[..] != [self.b.bool(true)];
        check!(self.c, token, !has_condition, "with operand bundles, {token} takes `i1 true`");
        self.bundles(is_assume)?;
        match callee {
            Callee::Operand => self.call_operand(call),
            _ if matches!(opcode.text, "invoke" | "musttail") => {
                refuse!(self.c, opcode, "{opcode} of an intrinsic or of assembly is not supported")
            }
            Callee::Intrinsic(name) => {
                self.end_of_instruction().and_then(|()| self.call_intrinsic(&name, call))
            }
            Callee::Assembly(template, constraints, options) => {
                let options = call
                    .attributes
                    .all
                    .into_iter()
                    .fold(options, |it, (place, attribute)| it.attribute(place, attribute));
                check!(self.c, token, !call.is_variadic, "assembly cannot be variadic");
                self.end_of_instruction()?;
                Ok(Built::Exactly(self.b.asm_with(
                    result,
                    &template,
                    &constraints,
                    &call.args,
                    &options,
                )))
            }
        }
    }

    fn callee(&mut self) -> Result<Callee<'a>> {
        if self.c.eat_word("asm") {
            let marks = [
                ("sideeffect", AsmOptions::side_effects as fn(_) -> _),
                ("alignstack", AsmOptions::align_stack),
                ("inteldialect", AsmOptions::intel),
            ];
            let options = marks
                .into_iter()
                .filter(|it| self.c.eat_word(it.0))
                .fold(AsmOptions::new(), |it, mark| mark.1(it));
            check!(
                self.c,
                self.c.token,
                self.c.word() != "unwind",
                "assembly that unwinds is not supported"
            );
            let template = self.c.string()?;
            return self
                .c
                .expect(b',')
                .and_then(|()| self.c.string())
                .map(|constraints| Callee::Assembly(template, constraints, options));
        }
        let token = self.c.advance();
        if token.kind == Kind::Global
            && token.text.trim_start_matches(['@', '"']).starts_with(['l', '_', '\\'])
        {
            let name = self.c.name_of(token)?;
            if is_intrinsic(name.text()) {
                // Only the versions of LLVM that print opaque pointers declare it themselves.
                check!(
                    self.c,
                    token,
                    !self.has_pointees || self.symbol_indices.contains_key(&name),
                    "{token} is not declared"
                );
                return Ok(Callee::Intrinsic(name.text().to_owned()));
            }
        }
        // A constant expression has flags, and then its operands in brackets.
        if token.kind == Kind::Word
            && !matches!(token.text, "null" | "undef" | "poison" | "zeroinitializer")
        {
            while self.c.token.kind == Kind::Word {
                self.c.advance();
            }
            self.c.skip()?;
        }
        Ok(Callee::Operand)
    }

    fn arguments(&mut self, call: &mut Call<'a>, has_signature: bool) -> Result {
        let (mut types, mut forwards) = (TypeList::new(), false);
        self.c.expect(b'(')?;
        while !forwards && self.c.has_item(types.is_empty(), b')')? {
            let at = self.c.token;
            forwards = at.kind == Kind::Ellipsis;
            if forwards {
                self.c.skip().and_then(|()| self.c.expect(b')'))?;
                continue;
            }
            let ty = if self.c.eat_word("metadata") { METADATA } else { self.value_type()? };
            call.params.get(types.len()).map_or(Ok(()), |&param| self.check_same(at, ty, param))?;
            call.args.push(match ty {
                METADATA => self.metadata_argument()?,
                _ => self
                    .attributes(Place::Param(types.len()), &mut call.attributes)
                    .and_then(|()| self.operand(ty))?,
            });
            types.push(ty);
        }
        let must_forward =
            call.opcode.text == "musttail" && signature(self.ty).is_some_and(|it| it.2);
        check!(
            self.c,
            call.opcode,
            forwards == must_forward,
            "`...` ends a `musttail` call in a variadic function, and no other"
        );
        self.attributes(Place::Function, &mut call.attributes)?;
        check!(self.c, call.opcode, call.attributes.align.is_none(), "a call has no alignment");
        let alignment = |it: &(Place, Attribute)| {
            if let Attribute::Align(bytes) = it.1 { Some((it.0, bytes)) } else { None }
        };
        call.alignments.extend(call.attributes.all.iter().filter_map(alignment));
        self.check_attributes(
            call.opcode,
            &mut call.attributes,
            call.result,
            &types,
            Some(Need::Call),
        )?;
        if !has_signature {
            call.params = types;
        }
        let is_extra_result = |it: &(Place, Attribute)| matches!(*it, (Place::Param(at), Attribute::StructRetOf(_)) if at >= call.params.len());
        let is_valid = !call.attributes.all.iter().any(is_extra_result);
        check!(self.c, call.opcode, is_valid, "only a fixed argument can be `sret`");
        Ok(())
    }

    fn metadata_argument(&mut self) -> Result<Value> {
        let module = self.module;
        if self.c.next_byte() == Some(b'"') && self.c.eat(b'!') {
            return self.c.string().map(|text| module.metadata_value(&*text));
        }
        self.kept_node().map(|node| module.metadata_value(node))
    }

    fn bundles(&mut self, are_assumptions: bool) -> Result {
        let mut has_more = self.c.eat(b'[');
        while has_more {
            let (token, tag, mut operands) = (self.c.token, self.c.string()?, Arguments::new());
            check!(
                self.c,
                token,
                are_assumptions && ASSUMPTIONS.contains(&&*tag),
                "the operand bundle {token} is not supported"
            );
            self.c.expect(b'(')?;
            while self.c.has_item(operands.is_empty(), b')')? {
                operands.push(self.typed_operand().map(|it| self.b.rebind(it))?);
            }
            let sorts = String::from_iter(operands.iter().map(|it| {
                if it.ty().is_pointer() {
                    'p'
                } else if it.ty().is_int() {
                    'i'
                } else {
                    '?'
                }
            }));
            let fits = match &*tag {
                "align" => sorts == "pi" || sorts == "pii",
                "dereferenceable" | "dereferenceable_or_null" => sorts == "pi",
                "separate_storage" => sorts == "pp",
                "nonnull" | "noundef" => sorts.len() == 1,
                _ => tag == "ignore" || sorts.is_empty(),
            };
            check!(self.c, token, fits, "{token} cannot take these operands");
            has_more = self.c.has_item(false, b']')?;
        }
        Ok(())
    }

    fn call_operand(&mut self, mut call: Call<'a>) -> Result<Built> {
        let (b, here) = (self.b, std::mem::replace(&mut self.c, call.start));
        let ty = if self.is_opaque {
            Type::opaque_ptr(self.code)
        } else {
            self.pointer_type(call.signature(), self.code)
        };
        let mut callee = self.operand(ty)?;
        self.c = here;
        // A cast of a function is a constant to the builder, so that the call is checked against it.
        if let Some(&constant) = self.constants_behind.get(&callee) {
            b.rebind(callee);
            callee = constant;
        }
        if call.callee.kind == Kind::Global {
            self.pass_as_defined(&mut call)?;
        }
        state_pointees(&mut call.params, &call.attributes.all);
        call.args.iter_mut().zip(&call.params).for_each(|(arg, &ty)| *arg = self.retyped(*arg, ty));
        let (options, args) = (call.options().signature(call.signature()), &call.args[..]);
        match call.opcode.text {
            "invoke" => {
                let normal = self.c.expect_word("to").and_then(|()| self.destination())?;
                let unwind = self.c.expect_word("unwind").and_then(|()| self.destination())?;
                self.end_of_instruction()
                    .map(|()| Built::Exactly(b.invoke_with(callee, args, normal, unwind, &options)))
            }
            "musttail" => {
                self.end_of_instruction()?;
                b.tail_call_with(callee, args, &options);
                self.check_builder()?;
                Ok(Built::Returned(call.result))
            }
            _ => self
                .end_of_instruction()
                .map(|()| Built::Exactly(b.call_with(callee, args, &options))),
        }
    }

    /// Another text may have another name for the struct that `byval` or `sret` states.
    fn pass_as_defined(&self, call: &mut Call<'a>) -> Result {
        for (place, attribute) in
            call.attributes.all.iter_mut().filter(|it| passed_type(&it.1).is_some())
        {
            let mut defined = self.symbols[self.symbol_index(call.callee)?].passed_types.iter();
            let is_alike = |it: &&(Place, _)| {
                it.0 == *place && std::mem::discriminant(&it.1) == std::mem::discriminant(attribute)
            };
            if let Some((_, own)) = defined.find(is_alike) {
                *attribute = own.clone();
            }
        }
        Ok(())
    }

    /// Reads the `ret` that follows a `musttail` call, and any cast between them. The builder has made it.
    pub fn return_after_tail_call(&mut self, name: Option<Token<'a>>, result: Type) -> Result {
        let b = self.b;
        let mut expected = (result != VOID).then(|| b.undef(result));
        self.define_or_refuse(name, expected)?;
        if let Some(name) = self.c.eat_kind(Kind::Local) {
            self.c.expect(b'=').and_then(|()| self.c.expect_word("bitcast"))?;
            check!(
                self.c,
                name,
                Some(self.typed_operand()?) == expected,
                "only the call's result can be cast here"
            );
            let ty = self.c.expect_word("to").and_then(|()| self.value_type())?;
            expected = expected.map(|it| self.retyped(it, ty));
            self.end_of_instruction().and_then(|()| self.define_or_refuse(Some(name), expected))?;
        }
        let at = self.c.token;
        check!(
            self.c,
            at,
            self.c.eat_word("ret") && self.returned_value()? == expected,
            "a `ret` of its result must follow a `musttail` call"
        );
        self.end_of_instruction()
    }
}
