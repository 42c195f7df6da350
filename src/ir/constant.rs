//! Constants and the pool that holds each of them once.

use super::error::{bail, ensure};
use super::eval::{mask, signed};
use super::interner::Interner;
use super::lists::Gather;
use super::module::Module;
use super::operand::{Given, Operand, Operands, Sign};
use super::types::{F32, F64, I1, I32, I64, Type, TypeKind};
use super::value::{Ref, Value};

/// The most values and types that the text of one aggregate spells out. Members are shared in the
/// pool but not in the text, so a few calls could otherwise ask for more text than any disk holds.
const MAX_PARTS: u64 = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Constant {
    /// The low and the high half of a scalar's bits.
    Scalar([u64; 2]),
    /// A null pointer, or an aggregate or a vector of zeros.
    Zero,
    Undef,
    Poison,
    /// The members of a struct, an array or a vector.
    Aggregate(Box<[Ref]>),
    /// An array of 8- to 64-bit scalars, little-endian.
    Data(Box<[u8]>),
    /// The address of a global, by index.
    Global(u32),
    /// The address of a function, by index.
    Function(u32),
    /// The address of a global or a function as another pointer type.
    PointerCast(Ref),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ConstantPool {
    /// Each with the parts that its text has, its own type aside.
    entries: Vec<(Type, Constant, u32)>,
    indices: Interner,
}

impl ConstantPool {
    pub fn intern(&mut self, ty: Type, constant: Constant) -> Ref {
        let is_it = |index: u32| {
            let (its_type, it, _) = &self.entries[index as usize];
            *its_type == ty && *it == constant
        };
        match self.indices.find_or_add((ty, &constant), self.entries.len() as u32, &is_it) {
            Some(index) => Ref::Pooled(index),
            None => self.push(ty, constant),
        }
    }

    /// Adds a constant that is known to be new.
    #[inline(never)]
    pub fn push(&mut self, ty: Type, constant: Constant) -> Ref {
        let parts = self.parts(ty, &constant).min(u32::MAX.into()) as u32;
        self.entries.push((ty, constant, parts));
        Ref::Pooled(self.entries.len() as u32 - 1)
    }

    fn parts(&self, ty: Type, constant: &Constant) -> u64 {
        let typed = |&member: &Ref| {
            let own = if let Ref::Pooled(at) = member { self.entries[at as usize].2 } else { 0 };
            u64::from(self.type_of(member).weight()) + u64::from(own)
        };
        match (constant, ty.kind()) {
            (Constant::Aggregate(members), _) => members.iter().map(typed).sum(),
            (Constant::PointerCast(base), _) => typed(base) + u64::from(ty.weight()),
            (Constant::Data(_), TypeKind::Array { len, .. }) => len,
            _ => 0,
        }
    }

    /// Changes the type of a pushed constant that no instruction uses except through a cast.
    pub fn retype(&mut self, constant: Ref, ty: Type) {
        if let Ref::Pooled(index) = constant {
            self.entries[index as usize].0 = ty;
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Constant> {
        self.entries.iter().map(|entry| &entry.1)
    }

    /// The pool's entry for a constant, unless it is a small scalar.
    #[inline]
    pub fn get(&self, constant: Ref) -> Option<&Constant> {
        if let Ref::Pooled(index) = constant { Some(&self.entries[index as usize].1) } else { None }
    }

    #[inline]
    pub fn type_of(&self, constant: Ref) -> Type {
        match constant {
            Ref::Pooled(index) => self.entries[index as usize].0,
            Ref::Small(ty, _) => Type::from_scalar_id(ty),
            Ref::Local(_) | Ref::Block(_) => Type::INVALID,
        }
    }

    /// The bits of a constant integer or float.
    pub fn scalar_bits(&self, constant: Ref) -> Option<u128> {
        match (constant, self.get(constant)) {
            (Ref::Small(ty, bits), _) => {
                Some(bits as u128 & mask(Type::from_scalar_id(ty).bits()?))
            }
            (_, Some(&Constant::Scalar([low, high]))) => {
                Some(u128::from(high) << 64 | u128::from(low))
            }
            _ => None,
        }
    }
}

impl Module {
    /// A literal as a constant of a type. A vector has it in every lane.
    ///
    /// ```
    /// use llscribe::{I8, Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64());
    /// assert_eq!(module.as_i128(module.constant(I8, 255)), Some(-1));
    /// module.constant(I8, 300);
    /// assert_eq!(module.finish().unwrap_err().message(), "constant: 300 does not fit in i8");
    /// ```
    #[track_caller]
    pub fn constant(&self, ty: Type, literal: impl Into<Operand>) -> Value {
        self.literal(ty, literal.into())
    }

    #[inline(never)]
    #[track_caller]
    fn literal(&self, ty: Type, literal: Operand) -> Value {
        let valid = self.contents.borrow().check_type(ty);
        self.value("constant", valid.and_then(|()| self.constant_operand(literal, ty)))
    }

    /// An `i1` constant.
    pub fn bool(&self, value: bool) -> Value {
        self.scalar(I1, value.into())
    }

    /// An `i32` constant.
    pub fn i32(&self, value: i32) -> Value {
        self.scalar(I32, (value as u32).into())
    }

    /// An `i64` constant.
    pub fn i64(&self, value: i64) -> Value {
        self.scalar(I64, (value as u64).into())
    }

    /// A `float` constant, with the very bits of `value`.
    #[inline]
    pub fn f32(&self, value: f32) -> Value {
        Value {
            owner: self.owner,
            ty: F32,
            at: Ref::Small(F32.scalar_id(), value.to_bits() as i32),
        }
    }

    /// A `double` constant, with the very bits of `value`.
    pub fn f64(&self, value: f64) -> Value {
        self.scalar(F64, value.to_bits().into())
    }

    /// The integer or float with these bits. A vector has it in every lane.
    #[track_caller]
    pub fn const_bits(&self, ty: Type, bits: u128) -> Value {
        let valid = self.contents.borrow().check_type(ty);
        let constant = valid.and_then(|()| {
            let Some(width) = ty.scalar().bits() else { bail!("{ty} is no integer or float") };
            ensure!(bits <= mask(width), "{bits:#x} has more bits than {ty}");
            Ok(self.splat_bits(ty, bits))
        });
        self.value("const_bits", constant)
    }

    /// Zero of any type, which for a pointer is null.
    #[inline(never)]
    #[track_caller]
    pub fn zero(&self, ty: Type) -> Value {
        if ty.bits().is_some() { self.const_bits(ty, 0) } else { self.filler(ty, Constant::Zero) }
    }

    /// `undef`: any value of the type, perhaps another at each use.
    #[track_caller]
    pub fn undef(&self, ty: Type) -> Value {
        self.filler(ty, Constant::Undef)
    }

    /// `poison`: a value that makes whatever depends on it undefined.
    #[track_caller]
    pub fn poison(&self, ty: Type) -> Value {
        self.filler(ty, Constant::Poison)
    }

    /// A constant struct, array or vector.
    ///
    /// It can have 2^24 members, counting those of its members and the parts of their types.
    /// [`const_data`](Self::const_data) has no such limit.
    #[track_caller]
    pub fn const_aggregate(&self, ty: Type, members: impl Operands) -> Value {
        let members = members.into_operands().gather();
        self.value("const_aggregate", self.constant_of_members(ty, &members))
    }

    /// A constant array of 8-, 16-, 32- or 64-bit integers or floats, from little-endian bytes.
    ///
    /// With `I8` this is a string, to which no NUL is added.
    #[track_caller]
    pub fn const_data(&self, element: Type, bytes: &[u8]) -> Value {
        let valid = self.contents.borrow().check_type(element);
        let constant = valid.and_then(|()| {
            let Some(width @ (8 | 16 | 32 | 64)) = element.bits() else {
                bail!("elements must have 8, 16, 32 or 64 bits, not be {element}");
            };
            let (len, size) = (bytes.len() as u64, u64::from(width / 8));
            ensure!(len.is_multiple_of(size), "{len} bytes are no whole number of {element}");
            Ok(self.pooled(element.array(len / size), Constant::Data(bytes.into())))
        });
        self.value("const_data", constant)
    }

    /// A constant pointer as another pointer type, which may be in the generic address space.
    #[track_caller]
    pub fn const_pointer_cast(&self, pointer: impl Into<Value>, ty: Type) -> Value {
        self.value("const_pointer_cast", self.cast_constant_pointer(pointer.into(), ty))
    }

    /// The number that an integer constant holds, read as signed.
    #[inline(never)]
    pub fn as_i128(&self, value: Value) -> Option<i128> {
        Some(signed(self.as_u128(value)?, value.ty.bits()?))
    }

    /// The number that an integer constant holds, read as unsigned.
    #[inline(never)]
    pub fn as_u128(&self, value: Value) -> Option<u128> {
        self.scalar_bits(value).filter(|_| value.ty.is_int())
    }

    /// The number that a float constant holds.
    pub fn as_f64(&self, value: Value) -> Option<f64> {
        Some(value.ty.float_format()?.decode(self.scalar_bits(value)? as u64))
    }

    #[inline(never)]
    pub(crate) fn scalar_bits(&self, value: Value) -> Option<u128> {
        (value.owner == self.owner)
            .then(|| self.contents.borrow().constants.scalar_bits(value.at))?
    }

    #[inline(never)]
    pub(crate) fn scalar(&self, ty: Type, bits: u128) -> Value {
        match i32::try_from(signed(bits, ty.bits().unwrap_or(128))) {
            Ok(small) => Value { owner: self.owner, ty, at: Ref::Small(ty.scalar_id(), small) },
            Err(_) => self.pooled(ty, Constant::Scalar([bits as u64, (bits >> 64) as u64])),
        }
    }

    #[inline(never)]
    pub(crate) fn pooled(&self, ty: Type, constant: Constant) -> Value {
        let at = self.contents.borrow_mut().constants.intern(ty, constant);
        Value { owner: self.owner, ty, at }
    }

    /// An operand as a value of type `ty`. The caller checks whose value it is.
    #[inline(never)]
    pub(crate) fn typed(&self, operand: Operand, ty: Type, sign: Sign) -> Result<Value, String> {
        match operand.0 {
            Given::Value(value) if value.ty == ty => Ok(value),
            Given::Value(value) => Err(format!("expected {ty}, but got {}", value.ty)),
            Given::Literal(literal) => Ok(self.splat_bits(ty, literal.bits(ty.scalar(), sign)?)),
        }
    }

    #[inline(never)]
    pub(crate) fn constant_operand(&self, operand: Operand, ty: Type) -> Result<Value, String> {
        let value = self.typed(operand, ty, Sign::Either)?;
        self.check_constant(value)?;
        Ok(value)
    }

    #[inline(never)]
    pub(crate) fn check_constant(&self, value: Value) -> Result<(), String> {
        ensure!(value.is_constant(), "the {} is computed, but must be a constant", value.ty);
        ensure!(value.owner == self.owner, "the constant belongs to another module");
        Ok(())
    }

    pub(super) fn constant_of_members(
        &self,
        ty: Type,
        members: &[Operand],
    ) -> Result<Value, String> {
        self.check_member_count(ty, members.len())?;
        let mut checked = Vec::with_capacity(members.len());
        for (index, &member) in (0..).zip(members) {
            let member_type = self.contents.borrow().member(ty, index)?;
            checked.push(self.constant_operand(member, member_type)?.at);
        }
        let constant = Constant::Aggregate(checked.into());
        let parts = self.contents.borrow().constants.parts(ty, &constant);
        ensure!(
            parts <= MAX_PARTS,
            "the constant has {parts} parts, but the limit is {MAX_PARTS}: use zero, const_data \
             or the addresses of globals"
        );
        Ok(self.pooled(ty, constant))
    }

    pub(crate) fn check_member_count(&self, ty: Type, given: usize) -> Result<(), String> {
        let contents = self.contents.borrow();
        contents.check_sized(ty)?;
        let count = match (ty.kind(), contents.fields(ty)) {
            (TypeKind::Array { len, .. }, _) => len,
            (TypeKind::Vector { lanes, .. }, _) => lanes.into(),
            (_, Some((fields, _))) => fields.len() as u64,
            _ => bail!("{ty} is no struct, array or vector"),
        };
        ensure!(count == given as u64, "{ty} has {count} members, but {given} are given");
        Ok(())
    }

    pub(crate) fn cast_constant_pointer(&self, pointer: Value, ty: Type) -> Result<Value, String> {
        self.check_constant(pointer)?;
        self.contents.borrow().check_type(ty)?;
        let (Some(from), Some(to)) = (pointer.ty.address_space(), ty.address_space()) else {
            bail!("{} and {ty} must both be pointers", pointer.ty);
        };
        ensure!(from == to || to.0 == 0, "a constant {} cannot become {ty}", pointer.ty);
        let constant = self.contents.borrow().constants.get(pointer.at).cloned();
        let base = match constant {
            Some(Constant::PointerCast(base)) => base,
            Some(Constant::Global(_) | Constant::Function(_)) | None => pointer.at,
            Some(filler) => return Ok(self.pooled(ty, filler)),
        };
        if self.contents.borrow().constants.type_of(base) == ty {
            return Ok(Value { ty, at: base, ..pointer });
        }
        Ok(self.pooled(ty, Constant::PointerCast(base)))
    }

    #[inline(never)]
    fn splat_bits(&self, ty: Type, bits: u128) -> Value {
        let scalar = self.scalar(ty.scalar(), bits);
        if scalar.ty == ty {
            return scalar;
        }
        let lanes = vec![scalar.at; ty.lanes().unwrap_or(0) as usize];
        self.pooled(ty, if bits == 0 { Constant::Zero } else { Constant::Aggregate(lanes.into()) })
    }

    #[inline(never)]
    #[track_caller]
    fn filler(&self, ty: Type, constant: Constant) -> Value {
        let sized = self.contents.borrow().check_sized(ty);
        self.value("constant", sized.map(|_| self.pooled(ty, constant)))
    }
}
