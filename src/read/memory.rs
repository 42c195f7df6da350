//! Stack slots, addresses, loads, stores and atomic operations.
//!
//! Where the builder lacks an ordering or a scope, it gets the next stronger one.

use super::body::{Body, Built};
use super::constant_expression::Indices;
use super::error::{Result, check, refuse};
use super::operation;
use super::token::Token;
use crate::{Access, AtomicOp, Builder, Linkage, Ordering, Scope, Type, Value};

/// What an `atomicrmw` leaves in memory, from what was there and its operand.
type Combine = fn(&Builder<'_>, Value, Value) -> Value;

fn atomic_op(word: &str) -> Option<AtomicOp> {
    use AtomicOp::*;
    let all = [
        ("xchg", Xchg),
        ("add", Add),
        ("sub", Sub),
        ("and", And),
        ("nand", Nand),
        ("or", Or),
        ("xor", Xor),
        ("max", Max),
        ("min", Min),
        ("umax", UMax),
        ("umin", UMin),
        ("fadd", FAdd),
        ("fsub", FSub),
    ];
    all.into_iter().find(|it| it.0 == word).map(|it| it.1)
}

/// The operations that came after LLVM 14.
fn newer_atomic_op(word: &str) -> Option<Combine> {
    Some(match word {
        "fmax" => |b, old, x| b.maxnum(old, x),
        "fmin" => |b, old, x| b.minnum(old, x),
        "fmaximum" => |b, old, x| b.maximum(old, x),
        "fminimum" => |b, old, x| b.minimum(old, x),
        "uinc_wrap" => |b, old, x| b.select(b.uge(old, x), 0, b.add(old, 1)),
        "udec_wrap" => |b, old, x| b.select(b.or(b.eq(old, 0), b.ugt(old, x)), x, b.sub(old, 1)),
        "usub_cond" => |b, old, x| b.select(b.uge(old, x), b.sub(old, x), old),
        "usub_sat" => |b, old, x| b.usub_sat(old, x),
        _ => return None,
    })
}

impl<'a> Body<'_, 'a> {
    pub fn alloca(&mut self) -> Result<Value> {
        let at = self.c.token;
        check!(self.c, at, !matches!(at.text, "inalloca" | "swifterror"), "{at} is not supported");
        let (b, ty, mut has_more) = (self.b, self.value_type()?, self.c.eat_comma());
        self.check_sized_above(at, ty)?;
        let count = (has_more && !matches!(self.c.word(), "align" | "addrspace"))
            .then(|| self.typed_operand())
            .transpose()?;
        has_more = count.map_or(has_more, |_| self.c.eat_comma());
        let align = (has_more && self.c.eat_word("align")).then(|| self.c.number()).transpose()?;
        has_more = align.map_or(has_more, |_| self.c.eat_comma());
        check!(
            self.c,
            self.c.token,
            !has_more || self.c.word() == "addrspace",
            "expected `align` or `addrspace`"
        );
        let (space, align) =
            (self.address_space()?, align.unwrap_or_else(|| self.stated_alignment(ty)));
        self.end_of_instruction()?;
        let slot = match count.and_then(|it| u64::try_from(b.as_u128(it)?).ok()) {
            // A GPU's stack has a fixed size.
            Some(len) if b.target().is_gpu() && self.entry_end.is_none() => {
                b.alloca_here(ty.array(len), None, align)
            }
            _ => b.alloca_here(ty, count, align),
        };
        self.check_builder()?;
        check!(
            self.c,
            at,
            slot.ty().address_space() == Some(space),
            "the target's stack is not in address space {}",
            space.0
        );
        let slot = self.retyped(slot, self.pointer_type(ty, space));
        self.slots.insert(slot.into());
        Ok(slot)
    }

    pub fn address(&mut self, opcode: Token<'a>) -> Result<Built> {
        let (is_inbounds, source, pointer) =
            (operation::is_inbounds(&mut self.c), self.value_type()?, self.next_operand()?);
        let mut indices = Indices::new();
        while self.c.eat_comma() {
            indices.push(self.typed_operand()?);
        }
        let path = self.path(opcode, source, pointer, &indices)?;
        self.end_of_instruction()?;
        let address = self.follow(self.b, pointer, &path, is_inbounds);
        Ok(Built::Exactly(if address.is_constant() { self.b.rebind(address) } else { address }))
    }

    pub fn load(&mut self) -> Result<Value> {
        let (is_atomic, access) = (self.c.eat_word("atomic"), self.volatility());
        let ty = self.value_type()?;
        let (pointer, access) = (
            self.c.expect(b',').and_then(|()| self.pointer_to(ty))?,
            self.access(access, is_atomic, ty)?,
        );
        Ok(self.b.load_as_with(ty, pointer, access))
    }

    pub fn store(&mut self) -> Result<Built> {
        let (is_atomic, access, value) =
            (self.c.eat_word("atomic"), self.volatility(), self.typed_operand()?);
        let pointer = self.c.expect(b',').and_then(|()| self.pointer_to(value.ty()))?;
        self.access(access, is_atomic, value.ty())
            .map(|access| self.b.store_with(pointer, value, access))?;
        Ok(Built::Effect)
    }

    /// An operand through which a value of a type is accessed.
    fn pointer_to(&mut self, ty: Type) -> Result<Value> {
        let (at, pointer) = (self.c.token, self.typed_operand()?);
        self.check_pointee(at, pointer, ty)
    }

    fn check_pointee(&self, at: Token<'a>, pointer: Value, ty: Type) -> Result<Value> {
        let Some(space) = pointer.ty().address_space() else {
            refuse!(self.c, at, "expected a pointer, but found {}", pointer.ty())
        };
        self.check_same(at, pointer.ty(), self.pointer_type(ty, space))?;
        Ok(if self.is_opaque { self.retyped(pointer, Type::opaque_ptr(space)) } else { pointer })
    }

    fn volatility(&mut self) -> Access {
        if self.c.eat_word("volatile") { Access::new().volatile() } else { Access::new() }
    }

    /// The rest of a load or a store.
    fn access(&mut self, access: Access, is_atomic: bool, ty: Type) -> Result<Access> {
        let (at, atomicity) = (self.c.token, is_atomic.then(|| self.atomicity(true)).transpose()?);
        let align = self.stated_align()?;
        align.map_or_else(|| self.check_sized_above(at, ty), |_| Ok(()))?;
        check!(self.c, at, align.is_some() || !is_atomic, "an atomic access states its alignment");
        let access = atomicity.into_iter().fold(access, |it, (scope, ordering)| {
            it.atomic(ordering).scope(self.scope_for(scope, ordering))
        });
        self.end_of_instruction()?;
        Ok(align.or(self.further_alignment(ty)).into_iter().fold(access, Access::align))
    }

    fn stated_align(&mut self) -> Result<Option<u64>> {
        self.c
            .eat_comma()
            .then(|| self.c.expect_word("align").and_then(|()| self.c.number()))
            .transpose()
    }

    fn atomicity(&mut self, allows_unordered: bool) -> Result<(Option<Scope>, Ordering)> {
        let name =
            self.c.eat_word("syncscope").then(|| self.bracketed(|it| it.c.string())).transpose()?;
        let scope = name.map(|name| match &*name {
            "singlethread" | "block" => Scope::Block,
            "cluster" | "device" => Scope::Device,
            _ => Scope::System,
        });
        Ok((scope, self.ordering(allows_unordered)?))
    }

    fn ordering(&mut self, allows_unordered: bool) -> Result<Ordering> {
        let ordering = self.c.eat_as(|word| match word {
            "unordered" if allows_unordered => Some(Ordering::Monotonic),
            "monotonic" => Some(Ordering::Monotonic),
            "acquire" => Some(Ordering::Acquire),
            "release" => Some(Ordering::Release),
            "acq_rel" => Some(Ordering::AcqRel),
            "seq_cst" => Some(Ordering::SeqCst),
            _ => None,
        });
        ordering.ok_or_else(|| self.c.expected("an ordering, such as `monotonic`"))
    }

    /// Without a scope, an ordering holds for the system, where the GPU has that. An access that orders
    /// nothing is written without a scope again.
    fn scope_for(&self, stated: Option<Scope>, ordering: Ordering) -> Scope {
        let has_system = ordering != Ordering::Monotonic && self.module.target().sm().is_some();
        stated.unwrap_or(if has_system { Scope::System } else { Scope::Device })
    }

    /// The rest of an `atomicrmw` or a `cmpxchg`, which is aligned to its size unless it says otherwise.
    fn update(
        &mut self,
        access: Access,
        (scope, ordering): (Option<Scope>, Ordering),
        ty: Type,
    ) -> Result<Access> {
        let align = self.stated_align()?.or(ty.bits().map(|bits| u64::from(bits / 8).max(1)));
        let access = align.into_iter().fold(access, Access::align);
        self.end_of_instruction()
            .map(|()| access.atomic(ordering).scope(self.scope_for(scope, ordering)))
    }

    pub fn atomic_update(&mut self, opcode: Token<'a>) -> Result<Built> {
        let (b, access, word) = (self.b, self.volatility(), self.c.word());
        check!(
            self.c,
            self.c.token,
            atomic_op(word).is_some() || newer_atomic_op(word).is_some(),
            "expected an atomic operation, such as `add`"
        );
        let (pointer, value) =
            (self.c.skip().and_then(|()| self.typed_operand())?, self.next_operand()?);
        let (pointer, ty, atomicity) =
            (self.check_pointee(opcode, pointer, value.ty())?, value.ty(), self.atomicity(false)?);
        let access = self.update(access, atomicity, ty)?;
        let erased = self
            .retyped(pointer, Type::opaque_ptr(pointer.ty().address_space().unwrap_or_default()));
        Ok(match (atomic_op(word), newer_atomic_op(word)) {
            // LLVM 14 exchanges no pointers.
            (Some(AtomicOp::Xchg), _) if ty.is_pointer() => {
                let address = b.ptrtoint(value, Type::int(8 * b.size_of(ty) as u32));
                Built::Equivalent(Some(
                    b.inttoptr(b.atomicrmw_with(AtomicOp::Xchg, erased, address, access), ty),
                ))
            }
            (Some(op), _) => Built::Exactly(b.atomicrmw_with(op, pointer, value, access)),
            (None, combine) => Built::Equivalent(
                combine.map(|it| exchange_in_a_loop(b, it, [erased, value], access)),
            ),
        })
    }

    pub fn compare_exchange(&mut self, opcode: Token<'a>) -> Result<Value> {
        use Ordering::*;
        // One that never fails for no reason is a valid `weak` one.
        self.c.eat_word("weak");
        let (access, pointer, expected, new) =
            (self.volatility(), self.typed_operand()?, self.next_operand()?, self.next_operand()?);
        let pointer = self.check_same(opcode, new.ty(), expected.ty()).and(self.check_pointee(
            opcode,
            pointer,
            new.ty(),
        ))?;
        let (scope, on_success) = self.atomicity(false)?;
        let ordering = match (on_success, self.ordering(false)?) {
            (_, Release | AcqRel) => {
                refuse!(self.c, opcode, "a {opcode} that fails cannot release")
            }
            (_, SeqCst) => SeqCst,
            (Monotonic, Acquire) => Acquire,
            (Release, Acquire) => AcqRel,
            _ => on_success,
        };
        self.update(access, (scope, ordering), new.ty())
            .map(|access| self.b.cmpxchg_with(pointer, expected, new, access))
    }

    pub fn fence(&mut self) -> Result<Built> {
        let (scope, ordering) = self.atomicity(false)?;
        self.end_of_instruction()
            .map(|()| self.b.fence(ordering, scope.unwrap_or(Scope::System)))?;
        Ok(Built::Effect)
    }
}

/// The loop has a function of its own, so that the text's blocks stay whole.
fn exchange_in_a_loop(
    b: &Builder<'_>,
    combine: Combine,
    args: [Value; 2],
    access: Access,
) -> Value {
    let (ty, bits) = (args[1].ty(), Type::int(args[1].ty().bits().unwrap_or(1)));
    let function = b.function("", ty, args.map(Value::ty), |b, [pointer, value]| {
        let (entry, retry, done) = (b.current_block(), b.block("retry"), b.block("done"));
        b.br(retry);
        b.position_at_end(retry);
        let guess = b.phi_of([(b.zero(bits), entry)]);
        let old = b.bitcast(guess, ty);
        let outcome =
            b.cmpxchg_with(pointer, guess, b.bitcast(combine(b, old, value), bits), access);
        b.add_incoming(guess, b.extractvalue(outcome, 0), retry);
        b.cond_br(b.extractvalue(outcome, 1), done, retry);
        b.position_at_end(done);
        old
    });
    b.set_linkage(function, Linkage::Internal);
    b.call(function, args)
}
