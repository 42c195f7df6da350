//! Making constants, and reading them back.

use itertools::Itertools;

use super::module::Module;
use super::operand::{Given, Operand, Operands};
use super::value::Value;
use crate::ir::data::*;

/// The most values and types that the text of one aggregate spells out. Members are shared in the
/// pool but not in the text, so a few calls could otherwise ask for more text than any disk holds.
const MAX_PARTS: u64 = 1 << 24;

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
        let literal = literal.into();
        self.build("constant", || self.check_type(ty).and(self.constant_operand(literal, ty)))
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
    pub fn f32(&self, value: f32) -> Value {
        self.constant_value(F32, Ref::F32(value.to_bits()))
    }

    /// A `double` constant, with the very bits of `value`.
    pub fn f64(&self, value: f64) -> Value {
        self.scalar(F64, value.to_bits().into())
    }

    /// The integer or float with these bits. A vector has it in every lane.
    #[track_caller]
    pub fn const_bits(&self, ty: Type, bits: u128) -> Value {
        self.build("const_bits", || {
            self.check_type(ty)?;
            let Some(width) = ty.scalar().bits() else { bail!("{ty} is no integer or float") };
            ensure!(bits <= mask(width), "{bits:#x} has more bits than {ty}");
            Ok(self.splat_bits(ty, bits))
        })
    }

    /// A [`Type::wide_int`] from its 64-bit words, the lowest first. Missing words are zero.
    #[track_caller]
    pub fn const_words(&self, ty: Type, words: &[u64]) -> Value {
        self.build("const_words", || {
            let TypeKind::WideInt(width) = ty.kind() else { bail!("{ty} is no wide integer") };
            self.check_type(ty)?;
            let Some(top) = words.iter().rposition(|&it| it != 0) else { return Ok(self.zero(ty)) };
            let needed = 64 * top as u64 + u64::from(words[top].ilog2()) + 1;
            ensure!(needed <= width.into(), "the number has more bits than {ty}");
            Ok(self.pooled(ty, Constant::Wide(words[..=top].into())))
        })
    }

    /// Zero of any type, which for a pointer is null.
    #[track_caller]
    pub fn zero(&self, ty: Type) -> Value {
        if ty.bits().is_some() { self.const_bits(ty, 0) } else { self.special(ty, Constant::Zero) }
    }

    /// `undef`: any value of the type, perhaps another at each use.
    #[track_caller]
    pub fn undef(&self, ty: Type) -> Value {
        self.special(ty, Constant::Undef)
    }

    /// `poison`: a value that makes whatever depends on it undefined.
    #[track_caller]
    pub fn poison(&self, ty: Type) -> Value {
        self.special(ty, Constant::Poison)
    }

    /// A constant struct, array or vector.
    ///
    /// It can have 2^24 members, counting those of its members and the parts of their types.
    /// [`const_data`](Self::const_data) has no such limit.
    #[track_caller]
    pub fn const_aggregate(&self, ty: Type, members: impl Operands) -> Value {
        let members = members.into_operands().collect_vec();
        self.build("const_aggregate", || {
            self.check_member_count(ty, members.len())?;
            let typed = (0..).zip(members).map(|(index, member)| {
                let member_type = self.data.borrow().types.member(ty, index)?;
                self.constant_operand(member, member_type).map(|value| value.at)
            });
            let constant = Constant::Aggregate(typed.try_collect()?);
            let parts = self.text_size(ty, &constant);
            ensure!(
                parts <= MAX_PARTS,
                "the constant has {parts} parts, but the limit is {MAX_PARTS}: use zero, \
                 const_data or the addresses of globals"
            );
            Ok(self.pooled(ty, constant))
        })
    }

    /// A constant array of 8-, 16-, 32- or 64-bit integers or floats, from little-endian bytes.
    ///
    /// With `I8` this is a string, to which no NUL is added.
    #[track_caller]
    pub fn const_data(&self, element: Type, bytes: &[u8]) -> Value {
        self.build("const_data", || {
            self.check_type(element)?;
            let Some(width @ (8 | 16 | 32 | 64)) = element.bits() else {
                bail!("elements must have 8, 16, 32 or 64 bits, not be {element}");
            };
            let (len, size) = (bytes.len() as u64, u64::from(width / 8));
            ensure!(len.is_multiple_of(size), "{len} bytes are no whole number of {element}");
            Ok(self.pooled(element.array(len / size), Constant::Data(bytes.into())))
        })
    }

    /// A constant pointer as another pointer type, which may be in the generic address space.
    #[track_caller]
    pub fn const_pointer_cast(&self, pointer: impl Into<Value>, ty: Type) -> Value {
        let pointer = pointer.into();
        self.build("const_pointer_cast", || {
            self.check_constant(pointer).and(self.check_type(ty))?;
            let (Some(from), Some(to)) = (pointer.ty.address_space(), ty.address_space()) else {
                bail!("{} and {ty} must both be pointers", pointer.ty);
            };
            let constant = self.data.borrow().constant(pointer.at).cloned();
            let goes_back = matches!(constant, Some(Constant::PointerCast(it))
                if self.handle(it).ty.address_space() == Some(to));
            ensure!(
                from == to || to.0 == 0 || goes_back,
                "a constant {} cannot become {ty}",
                pointer.ty
            );
            let address = match constant {
                Some(sum @ Constant::Sum(..)) if from == to => return Ok(self.pooled(ty, sum)),
                None | Some(Constant::Sum(..) | Constant::BlockAddress(..)) => pointer.at,
                Some(Constant::PointerCast(address)) => address,
                Some(null_or_undefined) => return Ok(self.pooled(ty, null_or_undefined)),
            };
            if self.data.borrow().constant_type(address) == ty {
                return Ok(self.constant_value(ty, address));
            }
            Ok(self.pooled(ty, Constant::PointerCast(address)))
        })
    }

    /// The number that an integer constant holds, read as signed.
    pub fn as_i128(&self, value: Value) -> Option<i128> {
        Some(signed(self.as_u128(value)?, value.ty.bits()?))
    }

    /// The number that an integer constant holds, read as unsigned.
    pub fn as_u128(&self, value: Value) -> Option<u128> {
        self.scalar_bits(value).filter(|_| value.ty.is_int())
    }

    /// The number that a float constant of up to 64 bits holds.
    pub fn as_f64(&self, value: Value) -> Option<f64> {
        Some(value.ty.float_format()?.decode(self.scalar_bits(value)? as u64))
    }

    /// The bits of an integer or a float constant.
    pub fn as_bits(&self, value: Value) -> Option<u128> {
        self.scalar_bits(value)
    }

    pub(crate) fn scalar_bits(&self, value: Value) -> Option<u128> {
        (value.owner == self.owner).then(|| self.data.borrow().scalar_bits(value.at))?
    }

    pub(crate) fn scalar(&self, ty: Type, bits: u128) -> Value {
        let at = match ty {
            I1 => Ref::I1(bits as u32),
            I32 => Ref::I32(bits as u32),
            F32 => Ref::F32(bits as u32),
            I64 if i32::try_from(bits as i64).is_ok() => Ref::I64(bits as u32),
            _ => return self.pooled(ty, Constant::Scalar([bits as u64, (bits >> 64) as u64])),
        };
        self.constant_value(ty, at)
    }

    pub(super) fn pooled(&self, ty: Type, constant: Constant) -> Value {
        let size = self.text_size(ty, &constant);
        let id = self.data.borrow_mut().constants.intern((ty, constant));
        let sizes = &mut self.tables.borrow_mut().constant_sizes;
        if id.index() == sizes.len() {
            sizes.push(size);
        }
        self.constant_value(ty, Ref::Pooled(id))
    }

    /// How many values and types the text of a constant spells out, its own type aside.
    fn text_size(&self, ty: Type, constant: &Constant) -> u64 {
        let (data, tables) = (self.data.borrow(), self.tables.borrow());
        let with_type = |&part: &Ref| {
            let own = if let Ref::Pooled(id) = part { tables.constant_sizes[id] } else { 0 };
            own + u64::from(data.constant_type(part).text_size())
        };
        let parts = constant.parts().iter().map(with_type).sum();
        match constant {
            Constant::Data(_) => data.types.member_count(ty).unwrap_or(0),
            Constant::PointerCast(_) | Constant::Sum(..) => parts + u64::from(ty.text_size()),
            _ => parts,
        }
    }

    /// An operand as a value of type `ty`. The caller checks whose value it is.
    pub(crate) fn typed(&self, operand: Operand, ty: Type, sign: Sign) -> Checked<Value> {
        match operand.0 {
            Given::Value(value) if value.ty.stands_for(ty) => Ok(Value { ty, ..value }),
            Given::Value(value) => Err(format!("expected {ty}, but got {}", value.ty)),
            Given::Literal(literal) => Ok(self.splat_bits(ty, literal.bits(ty.scalar(), sign)?)),
        }
    }

    pub(crate) fn constant_operand(&self, operand: Operand, ty: Type) -> Checked<Value> {
        let value = self.typed(operand, ty, Sign::Either)?;
        self.check_constant(value)?;
        Ok(value)
    }

    pub(crate) fn check_constant(&self, value: Value) -> Checked {
        ensure!(value.is_constant(), "the {} is computed, but must be a constant", value.ty);
        require!(value.owner == self.owner, "the constant belongs to another module")
    }

    pub(crate) fn check_member_count(&self, ty: Type, given: usize) -> Checked {
        self.layout(ty)?;
        let count = self.data.borrow().types.member_count(ty)?;
        require!(count == given as u64, "{ty} has {count} members, but {given} are given")
    }

    fn splat_bits(&self, ty: Type, bits: u128) -> Value {
        let scalar = self.scalar(ty.scalar(), bits);
        if scalar.ty == ty {
            return scalar;
        }
        let lanes = vec![scalar.at; ty.lanes().unwrap_or(0) as usize];
        self.pooled(ty, if bits == 0 { Constant::Zero } else { Constant::Aggregate(lanes.into()) })
    }

    #[track_caller]
    fn special(&self, ty: Type, constant: Constant) -> Value {
        self.build("constant", || self.layout(ty).map(|_| self.pooled(ty, constant)))
    }
}
