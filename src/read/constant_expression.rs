//! Constant expressions, and the steps of a `getelementptr`.

use smallvec::SmallVec;

use super::error::{Result, check, refuse};
use super::operation;
use super::reader::Reader;
use super::token::Token;
use super::types::integer_bits;
use crate::{Builder, I32, Type, TypeKind, Value};

pub(super) type Indices = SmallVec<[Value; 4]>;

/// A `getelementptr` whose indices have been checked.
pub(super) struct Path {
    /// The types that are stepped over, each with its indices. A step into a vector starts another.
    steps: SmallVec<[(Type, Indices); 1]>,
    /// The type of the address, or of each lane's.
    result: Type,
    lanes: Option<u32>,
}

impl Reader<'_> {
    pub fn constant_expression(&mut self, b: Option<&Builder<'_>>) -> Result<Value> {
        let (opcode, word) = (self.c.token, self.c.word());
        let (binary, cast) = (operation::binary(word), operation::cast(word));
        if binary.is_none()
            && cast.is_none()
            && !matches!(word, "getelementptr" | "icmp" | "fcmp" | "select")
        {
            return Err(self.c.expected(if b.is_some() { "a value" } else { "a constant" }));
        }
        self.c.advance();
        let flags = operation::flags(&mut self.c, opcode)?;
        let builder = |it: &Self| {
            // An instruction could trap where the expression is never used.
            let b = b.filter(|_| !word.ends_with("div") && !word.ends_with("rem"));
            b.ok_or_else(|| {
                it.c.error(opcode, format_args!("this {opcode} is not supported as a constant"))
            })
        };
        match (word, binary, cast) {
            (_, Some(build), _) => {
                let [x, y] = self.alike_constants(b)?;
                self.sum(word, x, y).map_or_else(|| Ok(build(builder(self)?, flags, x, y)), Ok)
            }
            (_, _, Some(build)) => {
                let (x, to) = self.bracketed(|it| {
                    let x = it.typed_constant(b)?;
                    it.c.expect_word("to").and_then(|()| it.value_type()).map(|to| (x, to))
                })?;
                check!(
                    self.c,
                    opcode,
                    x.ty() != to || word == "bitcast",
                    "{opcode} must change the type"
                );
                self.folded_cast(word, x, to).map_or_else(|| Ok(build(builder(self)?, x, to)), Ok)
            }
            ("getelementptr", ..) => self.constant_address(opcode, b),
            ("select", ..) => {
                let [condition, x, y] = self.constants(b)?;
                self.check_same(opcode, y.ty(), x.ty())?;
                Ok(builder(self)?.select(condition, x, y))
            }
            _ => {
                let compare = operation::comparison(&mut self.c, word)?;
                let [x, y] = self.alike_constants(b)?;
                Ok(compare(builder(self)?, x, y))
            }
        }
    }

    fn constants<const N: usize>(&mut self, b: Option<&Builder<'_>>) -> Result<[Value; N]> {
        self.bracketed(|it| {
            let mut all = [it.typed_constant(b)?; N];
            for later in &mut all[1..] {
                *later = it.c.expect(b',').and_then(|()| it.typed_constant(b))?;
            }
            Ok(all)
        })
    }

    fn alike_constants(&mut self, b: Option<&Builder<'_>>) -> Result<[Value; 2]> {
        let (at, [x, y]) = (self.c.token, self.constants(b)?);
        self.check_same(at, y.ty(), x.ty()).map(|()| [x, y])
    }

    /// How many addresses a constant adds and subtracts, if the builder can compute with it.
    fn address_count(&self, x: Value) -> Option<[u32; 2]> {
        let is_word = x.ty().is_pointer() || x.ty().is_int() && x.ty().bits() <= Some(64);
        let is_defined = || x != self.module.undef(x.ty()) && x != self.module.poison(x.ty());
        (x.is_constant() && is_word && is_defined()).then(|| match self.module.as_u128(x) {
            Some(_) => [0, 0],
            None => self.address_counts.get(&x).copied().unwrap_or([1, 0]),
        })
    }

    /// A sum or a difference, if an object file can hold it.
    fn sum(&mut self, word: &str, x: Value, y: Value) -> Option<Value> {
        let ([plus, minus], [more, less]) = (self.address_count(x)?, self.address_count(y)?);
        let counts = match word {
            "add" => [plus + more, minus + less],
            "sub" => [plus + less, minus + more],
            _ => return None,
        };
        (counts[0] <= 1 && counts[1] <= counts[0]).then(|| {
            let sum = if word == "add" {
                self.module.const_add(x, y)
            } else {
                self.module.const_sub(x, y)
            };
            self.address_counts.insert(sum, counts);
            sum
        })
    }

    /// A cast that the builder can make a constant of. It is left to an instruction to refuse a wrong one.
    fn folded_cast(&mut self, word: &str, x: Value, to: Type) -> Option<Value> {
        let (module, from) = (self.module, Some(x.ty()).filter(|_| x.is_constant())?);
        let spaces = from.address_space().zip(to.address_space());
        let width = |ty: Type| ty.bits().map_or_else(|| 8 * module.size_of(ty), u64::from);
        let is_valid = match (word, spaces) {
            ("bitcast", _) if from == to && (to.is_pointer() || to.scalar().bits().is_some()) => {
                return Some(x);
            }
            ("bitcast", Some((from, into))) => {
                return (from == into).then(|| module.const_pointer_cast(x, to));
            }
            ("addrspacecast", Some((from, into))) => {
                return (from != into).then(|| module.const_pointer_cast(x, to));
            }
            ("bitcast", None) if from.bits() == to.bits() => {
                return Some(module.const_bits(to, module.as_u128(x)?));
            }
            ("ptrtoint", _) => from.is_pointer() && to.is_int() && width(to) <= width(from),
            ("inttoptr", _) => {
                from.is_int()
                    && to.is_pointer()
                    && (width(to) <= width(from) || module.as_u128(x).is_some())
            }
            ("trunc", _) => from.is_int() && to.is_int() && width(to) < width(from),
            _ => false,
        };
        let counts = self.address_count(x).filter(|_| is_valid)?;
        let cast = module.const_cast(x, to);
        self.address_counts.insert(cast, counts);
        Some(cast)
    }

    fn constant_address(&mut self, opcode: Token<'_>, b: Option<&Builder<'_>>) -> Result<Value> {
        let is_inbounds = operation::is_inbounds(&mut self.c);
        // `inrange` is a promise too, in either of its two places.
        if self.c.eat_word("inrange") {
            let [start, end] = self.bracketed(|it| {
                Ok([it.c.number::<i64>()?, it.c.expect(b',').and_then(|()| it.c.number())?])
            })?;
            check!(self.c, opcode, start < end, "`inrange` is empty");
        }
        let (source, pointer, indices) = self.bracketed(|it| {
            let source = it.value_type()?;
            let (pointer, mut indices) =
                (it.c.expect(b',').and_then(|()| it.typed_constant(b))?, Indices::new());
            while it.c.eat(b',') {
                it.c.eat_word("inrange");
                indices.push(it.typed_constant(b)?);
            }
            Ok((source, pointer, indices))
        })?;
        let path = self.path(opcode, source, pointer, &indices)?;
        let module = self.module;
        if path.lanes.is_some()
            || self.address_count(pointer).is_none()
            || indices.iter().any(|&it| module.as_u128(it).is_none())
        {
            let Some(b) = b else {
                refuse!(self.c, opcode, "this {opcode} is not supported as a constant")
            };
            return Ok(self.follow(b, pointer, &path, is_inbounds));
        }
        let space = pointer.ty().address_space().unwrap_or_default();
        let step = |at, (ty, indices): &(Type, Indices)| {
            module.const_gep(self.retyped(at, ty.ptr_in(space)), &indices[..])
        };
        Ok(self.retyped(path.steps.iter().fold(pointer, step), path.result))
    }

    pub fn path(
        &self,
        at: Token<'_>,
        source: Type,
        pointer: Value,
        indices: &[Value],
    ) -> Result<Path> {
        let Some(space) = pointer.ty().scalar().address_space() else {
            refuse!(self.c, at, "{at} needs a pointer, not {}", pointer.ty())
        };
        self.check_same(at, pointer.ty().scalar(), self.pointer_type(source, space))?;
        self.check_stride(at, source).and_then(|()| self.check_sized_above(at, source))?;
        let (mut steps, mut ty, mut lanes) =
            (SmallVec::<[(Type, Indices); 1]>::new(), source, pointer.ty().lanes());
        for &(mut index) in indices {
            let own = index.ty().lanes();
            check!(
                self.c,
                at,
                integer_bits(index.ty().scalar()).is_some(),
                "an index is an integer, not {}",
                index.ty()
            );
            check!(
                self.c,
                at,
                own.is_none() || *lanes.get_or_insert(own.unwrap_or(0)) == own.unwrap_or(0),
                "the vectors differ in their lanes"
            );
            match ty.kind() {
                _ if steps.is_empty() => steps.push((source, Indices::new())),
                TypeKind::Array { element, .. } => ty = element,
                TypeKind::Vector { element, .. } => {
                    steps.push((element, Indices::new()));
                    ty = element;
                }
                _ => {
                    let field = self.module.as_u128(index).filter(|_| index.ty() == I32);
                    let Some(field) = field else {
                        refuse!(
                            self.c,
                            at,
                            "an index into {} must be a constant i32, and that a struct",
                            self.spelt(ty)
                        )
                    };
                    let (place, member) = self.member(at, ty, field as u64)?;
                    (index, ty) = (self.module.i32(place as i32), member);
                }
            }
            if let Some((_, indices)) = steps.last_mut() {
                indices.push(index);
            }
        }
        Ok(Path { steps, result: self.pointer_type(ty, space), lanes })
    }

    /// Builds the instructions of a `getelementptr`. Vectors go lane by lane.
    pub fn follow(&self, b: &Builder<'_>, pointer: Value, path: &Path, is_inbounds: bool) -> Value {
        let address = |lane: u32| {
            let scalar =
                |x: Value| if x.ty().lanes().is_some() { b.extractelement(x, lane) } else { x };
            let step = |at, (ty, indices): &(Type, Indices)| {
                let indices: Indices = indices.iter().copied().map(scalar).collect();
                if is_inbounds {
                    b.inbounds_gep_as(*ty, at, &indices[..])
                } else {
                    b.gep_as(*ty, at, &indices[..])
                }
            };
            self.retyped(path.steps.iter().fold(scalar(pointer), step), path.result)
        };
        match path.lanes {
            _ if path.steps.is_empty() => b.rebind(pointer),
            Some(lanes) => {
                b.aggregate(path.result.vector(lanes), Vec::from_iter((0..lanes).map(address)))
            }
            None => address(0),
        }
    }
}
