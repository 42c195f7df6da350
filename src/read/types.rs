//! Types.
//!
//! `i8*` is read as `ptr`, which the builder spells `i8*` for LLVM 14. So the types of a landing pad or
//! an intrinsic are the same in every text.

use smallvec::SmallVec;

use super::error::{Result, check, refuse};
use super::reader::{NamedType, Reader};
use super::token::{Kind, Token};
use crate::{
    AddressSpace, BF16, F16, F32, F64, F80, F128, I8, METADATA, PTR, Type, TypeKind, VOID, Value,
};

pub(super) type TypeList = SmallVec<[Type; 8]>;

pub(super) fn pointer_to(pointee: Type, space: AddressSpace) -> Type {
    if pointee == I8 { Type::opaque_ptr(space) } else { pointee.ptr_in(space) }
}

/// The width of an integer of any size.
pub(super) fn integer_bits(ty: Type) -> Option<u32> {
    if let TypeKind::Int(bits) | TypeKind::WideInt(bits) = ty.kind() { Some(bits) } else { None }
}

/// The result, the fixed parameters, and whether more may follow.
pub(super) fn signature(ty: Type) -> Option<(Type, &'static [Type], bool)> {
    let TypeKind::Function { result, params, variadic, .. } = ty.kind() else { return None };
    Some((result, params, variadic))
}

pub(super) fn function_type(result: Type, params: &[Type], is_variadic: bool) -> Type {
    if is_variadic { Type::variadic(result, params) } else { Type::function(result, params) }
}

impl Reader<'_> {
    /// Any type, `void` and those of functions too.
    pub fn any_type(&mut self) -> Result<Type> {
        let start = self.c.token;
        let mut ty = self.base_type()?;
        loop {
            if let TypeKind::Invalid(reason) = ty.kind() {
                refuse!(self.c, start, "{reason}");
            }
            ty = match self.c.token.kind {
                Kind::Punctuation(b'(') => self.nested(|it| it.parameter_types(ty))?,
                Kind::Punctuation(b'*') | Kind::Word
                    if self.c.is_at(b'*') || self.c.word() == "addrspace" =>
                {
                    let space = self.address_space()?;
                    self.has_pointees = true;
                    check!(
                        self.c,
                        start,
                        start.text != "ptr" || !ty.is_pointer(),
                        "`ptr` takes no `*`"
                    );
                    self.c.expect(b'*').map(|()| pointer_to(ty, space))?
                }
                _ => return Ok(ty),
            };
        }
    }

    /// A type that a value can have.
    pub fn value_type(&mut self) -> Result<Type> {
        let (start, ty) = (self.c.token, self.any_type()?);
        check!(
            self.c,
            start,
            ty != VOID && ty != METADATA && signature(ty).is_none(),
            "no value has the type {ty}"
        );
        Ok(ty)
    }

    pub fn address_space(&mut self) -> Result<AddressSpace> {
        if self.c.eat_word("addrspace") {
            self.c.argument().map(AddressSpace)
        } else {
            Ok(AddressSpace::GENERIC)
        }
    }

    /// The address space that a function or a call may state.
    pub fn code_space(&mut self) -> Result {
        let (token, AddressSpace(own)) = (self.c.token, self.code);
        let fits = token.text != "addrspace" || self.address_space()? == self.code;
        check!(self.c, token, fits, "functions are supported only in address space {own}");
        Ok(())
    }

    fn base_type(&mut self) -> Result<Type> {
        let token = self.c.token;
        match token.kind {
            Kind::Word => self.keyword_type(),
            Kind::Local => {
                let name = self.c.name_of(token)?;
                self.c.advance();
                match self.named_types.get(&name) {
                    Some(&NamedType::Struct(ty)) => Ok(ty),
                    Some(&NamedType::Alias(span, known)) => {
                        check!(
                            self.c,
                            token,
                            self.c.offset_of(token.text) >= span.start as usize,
                            "{token} is no struct, so it must be defined before it is used"
                        );
                        known.map_or_else(|| self.type_alias(name, span), Ok)
                    }
                    None => refuse!(self.c, token, "the type {token} is not defined"),
                }
            }
            Kind::Punctuation(b'{') => {
                self.nested(Self::literal_struct).and_then(|it| self.laid_out_as_stated(it))
            }
            Kind::Punctuation(b'<') if self.c.next_byte() == Some(b'{') => {
                self.nested(Self::literal_struct).and_then(|it| self.laid_out_as_stated(it))
            }
            Kind::Punctuation(b'[' | b'<') => self.nested(Self::sequence_type),
            _ => Err(self.c.expected("a type")),
        }
    }

    fn keyword_type(&mut self) -> Result<Type> {
        let token = self.c.token;
        let ty = match token.text {
            "ptr" => {
                self.is_opaque = true;
                self.c.advance();
                return self.address_space().map(Type::opaque_ptr);
            }
            "void" => VOID,
            "float" => F32,
            "double" => F64,
            "half" => F16,
            "bfloat" => BF16,
            "x86_fp80" => F80,
            "fp128" => F128,
            "metadata" => METADATA,
            "ppc_fp128" | "x86_mmx" | "x86_amx" | "token" | "target" => {
                refuse!(self.c, token, "the type {token} is not supported")
            }
            word => match word.strip_prefix('i').and_then(|bits| bits.parse().ok()) {
                Some(bits @ ..=128) => Type::int(bits),
                Some(bits) => Type::wide_int(bits),
                None => return Err(self.c.expected("a type")),
            },
        };
        self.c.advance();
        Ok(ty)
    }

    pub fn literal_struct(&mut self) -> Result<Type> {
        let (start, is_packed, mut fields) = (self.c.token, self.c.eat(b'<'), TypeList::new());
        self.c.expect(b'{')?;
        while self.c.has_item(fields.is_empty(), b'}')? {
            fields.push(self.value_type()?);
        }
        if is_packed {
            self.c.expect(b'>')?;
        }
        let ty = if is_packed { Type::packed(&fields) } else { Type::structure(&fields) };
        if let TypeKind::Invalid(reason) = ty.kind() {
            refuse!(self.c, start, "{reason}");
        }
        Ok(ty)
    }

    fn sequence_type(&mut self) -> Result<Type> {
        let open = self.c.advance();
        check!(
            self.c,
            self.c.token,
            self.c.word() != "vscale",
            "scalable vectors are not supported"
        );
        let len: u64 = self.c.number()?;
        self.c.expect_word("x")?;
        let element = self.value_type()?;
        match open.text {
            "[" => self
                .c
                .expect(b']')
                .and(self.check_stride(open, element))
                .map(|()| element.array(len)),
            _ => self.c.expect(b'>').map(|()| element.vector(len.try_into().unwrap_or(u32::MAX))),
        }
    }

    fn parameter_types(&mut self, result: Type) -> Result<Type> {
        let (_, mut params) = (self.c.advance(), TypeList::new());
        while self.c.has_item(params.is_empty(), b')')? {
            if self.c.token.kind == Kind::Ellipsis {
                self.c.advance();
                return self.c.expect(b')').map(|()| Type::variadic(result, &params));
            }
            params.push(self.any_type()?);
        }
        Ok(Type::function(result, &params))
    }

    /// The type of an address as this text would spell it.
    pub fn pointer_type(&self, pointee: Type, space: AddressSpace) -> Type {
        if self.is_opaque { Type::opaque_ptr(space) } else { pointer_to(pointee, space) }
    }

    /// Whether LLVM takes two types for one.
    pub fn is_same(&self, x: Type, y: Type) -> bool {
        let spelt = |ty: Type| if ty == I8.ptr() { PTR } else { ty };
        x == y
            || x.is_pointer()
                && x.address_space() == y.address_space()
                && (self.is_opaque || spelt(x) == spelt(y))
    }

    pub fn check_same(&self, at: Token<'_>, found: Type, expected: Type) -> Result {
        check!(
            self.c,
            at,
            self.is_same(found, expected),
            "expected {}, but found {}",
            self.spelt(expected),
            self.spelt(found)
        );
        Ok(())
    }

    pub fn spelt(&self, ty: Type) -> String {
        if ty == PTR && !self.is_opaque { "i8*".into() } else { ty.to_string() }
    }

    /// A value, which must have the type that the text states for it.
    #[inline]
    pub fn as_stated(&self, at: Token<'_>, value: Value, stated: Type) -> Result<Value> {
        if value.ty() == stated {
            return Ok(value);
        }
        check!(
            self.c,
            at,
            self.is_same(value.ty(), stated),
            "{at} has the type {}, not {}",
            self.spelt(value.ty()),
            self.spelt(stated)
        );
        Ok(self.module.retype_pointer(value, stated))
    }

    /// A value as a type that differs from its own at most in a pointee.
    pub fn retyped(&self, value: Value, ty: Type) -> Value {
        if value.ty() == ty || !ty.is_pointer() {
            value
        } else {
            self.module.retype_pointer(value, ty)
        }
    }
}
