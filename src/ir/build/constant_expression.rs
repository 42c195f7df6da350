//! Constants that are computed from addresses. Each is kept as a [`Constant::Sum`], so whatever can
//! be made is something that every LLVM reads.

use smallvec::SmallVec;

use super::module::Module;
use super::operand::{Operand, Operands};
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules::{self, Typed, address_space};

/// Addresses that are added, addresses that are subtracted, and a number.
#[derive(Default)]
struct Sum {
    added: SmallVec<[Ref; 2]>,
    subtracted: SmallVec<[Ref; 2]>,
    number: i64,
}

/// # Constant expressions
///
/// A constant can be an address, perhaps less another, plus a number. It may be a pointer or an
/// integer, and can stand in an initialiser.
///
/// ```
/// use llscribe::{Global, I8, I32, I64, Module, Target};
///
/// let module = Module::new("demo", Target::host().with_llvm(15));
/// let text = module.global("text", Global::new(module.const_data(I8, b"one\0two\0")).constant());
/// let two = module.const_gep(text, [0, 4]);
/// // A table of 32-bit distances needs no relocation when it is loaded.
/// let table = module.global("table", Global::declared(I32).constant());
/// let distance = module.const_sub(module.const_cast(two, I64), module.const_cast(table, I64));
/// module.set_initializer(table, module.const_cast(distance, I32));
/// assert!(module.finish()?.to_string().contains("sub (i64 ptrtoint (ptr @text to i64), "));
/// # Ok::<(), llscribe::Error>(())
/// ```
impl Module {
    /// [`gep`](crate::Builder::gep) on a constant pointer, with constant indices.
    #[track_caller]
    pub fn const_gep(&self, pointer: impl Into<Value>, indices: impl Operands) -> Value {
        let pointer = pointer.into();
        self.build("const_gep", || {
            let (space, mut sum) = (address_space(pointer.ty)?, self.as_sum(pointer)?);
            let whole =
                pointer.ty.pointee().ok_or("ptr has no pointee: give it one with const_cast")?;
            self.layout(whole)?;
            // The first index steps over whole pointees.
            let (mut ty, indices) = (whole.array(0), indices.into_operands());
            ensure!(indices.len() > 0, "needs at least one index");
            for index in indices {
                let index = self.typed(index, index.ty().unwrap_or(I64), Sign::Signed)?;
                let number =
                    self.as_i128(index).ok_or("an index must be a constant integer")? as i64;
                let field =
                    Typed { ty: I32, at: Ref::I32(u32::try_from(number).unwrap_or(u32::MAX)) };
                let member = rules::step_into(&self.data.borrow(), ty, &field)?;
                let bytes = match ty.kind() {
                    TypeKind::Array { .. } => number.wrapping_mul(self.size_of(member) as i64),
                    _ => self.offset_of(ty, number as u32) as i64,
                };
                (sum.number, ty) = (sum.number.wrapping_add(bytes), member);
            }
            self.sum_as(sum, ty.ptr_in(space))
        })
    }

    /// A constant pointer or integer as another of the two: `ptrtoint`, `inttoptr`, `trunc`, or
    /// [`const_pointer_cast`](Self::const_pointer_cast).
    #[track_caller]
    pub fn const_cast(&self, constant: impl Into<Value>, ty: Type) -> Value {
        let constant = constant.into();
        self.build("const_cast", || {
            self.check_type(ty).and(rules::check_class(ty, Class::IntOrPointer))?;
            if constant.ty.is_pointer() && ty.is_pointer() {
                return Ok(self.const_pointer_cast(constant, ty));
            }
            let mut sum = self.as_sum(constant)?;
            let [from, to] = [constant.ty, ty].map(|it| self.data.borrow().types.width(it));
            let is_number = sum.added.is_empty();
            ensure!(
                to <= from || is_number && ty.is_pointer(),
                "{} cannot widen to {ty}",
                constant.ty
            );
            sum.number = (sum.number as u128 & mask(from)) as i64;
            self.sum_as(sum, ty)
        })
    }

    /// The sum of two constant integers, which may hold addresses.
    #[track_caller]
    pub fn const_add(&self, x: Value, y: impl Into<Operand>) -> Value {
        let y = y.into();
        self.build("const_add", || self.combine_sums(x, y, false))
    }

    /// The difference of two constant integers, which may hold addresses.
    #[track_caller]
    pub fn const_sub(&self, x: Value, y: impl Into<Operand>) -> Value {
        let y = y.into();
        self.build("const_sub", || self.combine_sums(x, y, true))
    }

    fn combine_sums(&self, x: Value, y: Operand, subtracts: bool) -> Checked<Value> {
        ensure!(x.ty.is_int(), "needs integers, but got {}: use const_gep or const_cast", x.ty);
        let (mut sum, mut other) = (self.as_sum(x)?, self.as_sum(self.constant_operand(y, x.ty)?)?);
        if subtracts {
            other = Sum {
                added: other.subtracted,
                subtracted: other.added,
                number: other.number.wrapping_neg(),
            };
        }
        sum.added.extend(other.added);
        sum.subtracted.extend(other.subtracted);
        self.sum_as(Sum { number: sum.number.wrapping_add(other.number), ..sum }, x.ty)
    }

    fn as_sum(&self, constant: Value) -> Checked<Sum> {
        self.check_constant(constant)?;
        let (data, ty, mut at) = (self.data.borrow(), constant.ty, constant.at);
        let is_word = ty.is_pointer() || ty.is_int() && ty.bits() <= Some(64);
        ensure!(is_word, "needs a pointer or an integer of up to 64 bits, but got {ty}");
        if let Some(&Constant::PointerCast(inner)) = data.constant(at)
            && data.constant_type(inner).address_space() == ty.address_space()
        {
            at = inner;
        }
        Ok(match (data.constant(at), self.as_i128(constant)) {
            (_, Some(number)) => Sum { number: number as i64, ..Sum::default() },
            (Some(Constant::Zero), _) => Sum::default(),
            (Some(Constant::Undef | Constant::Poison), _) => bail!("the {ty} is undefined"),
            (Some(Constant::Sum(terms, number)), _) => {
                let (added, subtracted) = terms.split_at(terms.len().min(1));
                Sum { added: added.into(), subtracted: subtracted.into(), number: *number }
            }
            _ => Sum { added: [at][..].into(), ..Sum::default() },
        })
    }

    fn sum_as(&self, Sum { mut added, mut subtracted, number }: Sum, ty: Type) -> Checked<Value> {
        added.retain(|it| {
            let same = subtracted.iter().position(|other| other == it);
            same.map(|at| subtracted.remove(at)).is_none()
        });
        let is_relocatable = added.len() <= 1 && subtracted.len() <= added.len();
        ensure!(is_relocatable, "a constant holds one address, or the difference of two");
        let width = self.data.borrow().types.width(ty).min(64);
        let (number, terms) = (signed(number as u128, width) as i64, [added, subtracted].concat());
        Ok(match terms[..] {
            [] if ty.is_int() => self.scalar(ty, number as u128 & mask(width)),
            [] if number == 0 => self.zero(ty),
            [address]
                if number == 0 && self.handle(address).ty.address_space() == ty.address_space() =>
            {
                self.const_pointer_cast(self.handle(address), ty)
            }
            _ => self.pooled(ty, Constant::Sum(terms.into(), number)),
        })
    }
}
