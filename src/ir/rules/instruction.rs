//! The type rule of each instruction.

use itertools::Itertools;

use super::assembly::check_constraints;
use super::attachment::is_one_scope;
use super::types::*;
use crate::ir::data::*;

/// An operand with its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Typed {
    pub ty: Type,
    pub at: Ref,
}

/// Checks an instruction whose result has type `ty`, in a function of type `function`.
pub(crate) fn check_instruction(
    data: &ModuleData,
    function: Type,
    op: Op,
    ty: Type,
    operands: &[Typed],
) -> Checked {
    let (types, gives) = (&data.types, |expected| check_is(ty, expected));
    match (op, operands) {
        (Op::Binary(op, flags), [x, y]) => check_binary(op, flags, x.ty, y.ty).and(gives(x.ty)),
        (Op::FNeg(flags), [x]) => check_binary(BinaryOp::FSub, flags, x.ty, ty),
        (Op::Compare(predicate, _), [x, y]) => {
            check_alike(x.ty, y.ty)?;
            check_class(x.ty, predicate.rules().0)?;
            gives(x.ty.with_scalar(I1))
        }
        (Op::Select, [condition, x, y]) => {
            if condition.ty != ty.with_scalar(I1) {
                check_condition(condition)?;
            }
            check_alike(x.ty, y.ty).and(check_computable(ty)).and(gives(x.ty))
        }
        (Op::Freeze, [x]) => check_computable(ty).and(gives(x.ty)),
        (Op::Placeholder, []) => check_computable(ty),
        (Op::Cast(op), [x]) => check_cast(op, x.ty, ty),
        (Op::Phi, pairs) => {
            check_value_type(types, ty)?;
            pairs.iter().step_by(2).try_for_each(|value| check_is(value.ty, ty))
        }
        (Op::Alloca(allocated, _), [] | [_]) => {
            operands.iter().try_for_each(|count| check_integer("the count", count))?;
            types.layout(allocated).and(gives(I8.ptr_in(types.data_layout.stack_space)))
        }
        (Op::Load(memory), [_]) => {
            let releases = matches!(memory.ordering, Some(Ordering::Release | Ordering::AcqRel));
            ensure!(!releases, "a load cannot release");
            check_access(types, ty, memory, operands)
        }
        (Op::Store(stored, memory), [_, _]) => {
            let acquires = matches!(memory.ordering, Some(Ordering::Acquire | Ordering::AcqRel));
            ensure!(!acquires, "a store cannot acquire");
            check_access(types, stored, memory, operands)
        }
        (Op::AtomicRmw(_, memory) | Op::CmpXchg(memory), _) if memory.ordering.is_none() => {
            bail!("needs an ordering")
        }
        (Op::AtomicRmw(op, memory), [_, _]) => {
            let exists = op.admits(ty) && !ty.is_pointer();
            ensure!(exists, "there is no atomic {} on {ty}", op.keyword());
            check_access(types, ty, memory, operands)
        }
        (Op::CmpXchg(memory), [_, _, _]) => {
            let old = types.member(ty, 0)?;
            ensure!(!old.is_float(), "compares integers or pointers: bitcast the pointer to {old}");
            check_access(types, old, memory, operands)
        }
        (Op::Fence(ordering, _), []) => {
            require!(ordering != Ordering::Monotonic, "a monotonic fence would order nothing")
        }
        (Op::Gep(source, _), [pointer, indices @ ..]) => {
            check_alike(pointer.ty, ty)?;
            indexed_type(data, source, indices).and(address_space(pointer.ty)).map(drop)
        }
        (Op::ExtractElement, [x, lane]) => check_lane(data, x.ty, lane).and(gives(x.ty.scalar())),
        (Op::InsertElement, [vector, value, lane]) => {
            check_lane(data, vector.ty, lane)?;
            check_is(value.ty, ty.scalar()).and(gives(vector.ty))
        }
        (Op::ShuffleVector, [x, y, lanes]) => {
            let count = 2 * lane_count(x.ty)?;
            let chosen = data.constant(lanes.at).ok_or("the lanes must be constant")?.parts();
            let exist = chosen.iter().all(|&lane| data.scalar_bits(lane) < Some(count.into()));
            ensure!(exist, "there are only {count} lanes to choose");
            check_alike(x.ty, y.ty).and(gives(lanes.ty.with_scalar(x.ty.scalar())))
        }
        (Op::ExtractValue(index), [whole]) => gives(member_type(types, whole.ty, index)?),
        (Op::InsertValue(index), [whole, value]) => {
            check_is(value.ty, member_type(types, whole.ty, index)?).and(gives(whole.ty))
        }
        (Op::Call(call, _), [callee, args @ ..]) => gives(check_call(data, call, callee, args)?),
        (Op::Asm(id), args) => {
            check_constraints(&data.assembly[id], ty, &args.iter().map(|it| it.ty).collect_vec())
        }
        (Op::Invoke(call), [callee, args @ .., normal, unwind]) => {
            check_destination(normal).and(check_destination(unwind))?;
            let is_intrinsic = data.function(callee.at).is_some_and(|it| it.intrinsic.is_some());
            ensure!(!is_intrinsic, "an intrinsic does not unwind: use call");
            gives(check_call(data, call, callee, args)?)
        }
        (Op::LandingPad(cleanup), clauses) => {
            ensure!(cleanup || !clauses.is_empty(), "needs at least one clause");
            gives(exception_type())
        }
        (Op::Resume, [exception]) => check_is(exception.ty, exception_type()),
        (Op::VaArg, [list]) => {
            let is_promoted = matches!(ty, I32 | I64 | F64) || ty.is_pointer();
            ensure!(is_promoted, "a variable argument is i32, i64, double or a pointer, not {ty}");
            check_is(list.ty, PTR)
        }
        (Op::IndirectBr, [address, blocks @ ..]) => {
            check_is(address.ty, I8.ptr_in(types.data_layout.program_space))?;
            blocks.iter().try_for_each(check_destination)
        }
        (Op::DebugValue(_), values) => values.iter().try_for_each(|it| check_computable(it.ty)),
        (Op::Br, [to]) => check_destination(to),
        (Op::CondBr, [condition, yes, no]) => {
            check_condition(condition).and(check_destination(yes)).and(check_destination(no))
        }
        (Op::Switch, [value, default, cases @ ..]) => check_switch(data, value, default, cases),
        (Op::Ret, [] | [_]) => match (function.signature().0, operands) {
            (VOID, []) => Ok(()),
            (VOID, _) => bail!("the function returns void, but a value is given"),
            (result, []) => bail!("the function returns {result}, but no value is given"),
            (result, _) => check_is(operands[0].ty, result),
        },
        (Op::CheckIndex(_), [at, size]) => {
            check_integer("an index", at).and(check_integer("a size", size))
        }
        (Op::Param | Op::Unreachable | Op::Comment(_), []) => Ok(()),
        _ => bail!("cannot take {} operands", operands.len()),
    }
}

#[inline(always)]
pub(crate) fn check_binary(op: BinaryOp, flags: Flags, x: Type, y: Type) -> Checked {
    let (class, _, allowed) = op.rules();
    check_alike(x, y)?;
    check_class(x, class)?;
    check_flags(flags, allowed)
}

pub(crate) fn address_space(pointer: Type) -> Checked<AddressSpace> {
    pointer.address_space().ok_or_else(|| format!("needs a pointer first, but got {pointer}"))
}

/// The type that `extractvalue` gives.
pub(crate) fn member_type(types: &TypeLayouts, whole: Type, index: u32) -> Checked<Type> {
    ensure!(whole.lanes().is_none(), "{whole} is a vector: use extractelement or insertelement");
    types.member(whole, index.into())
}

/// The type that the indices of a `getelementptr` lead to.
fn indexed_type(data: &ModuleData, source: Type, indices: &[Typed]) -> Checked<Type> {
    data.types.layout(source)?;
    check_integer("an index", indices.first().ok_or("needs at least one index")?)?;
    indices[1..].iter().try_fold(source, |whole, index| step_into(data, whole, index))
}

/// The member of an array or a struct that one index of a `getelementptr` chooses.
pub(crate) fn step_into(data: &ModuleData, whole: Type, index: &Typed) -> Checked<Type> {
    check_integer("an index", index)?;
    if let TypeKind::Array { element, .. } = whole.kind() {
        return Ok(element);
    }
    ensure!(data.types.fields(whole).is_some(), "too many indices: {whole} is no array or struct");
    let field = data.scalar_bits(index.at).filter(|_| index.ty == I32);
    let Some(field) = field else { bail!("a field of {whole} needs a constant index") };
    data.types.member(whole, field as u64)
}

fn check_access(types: &TypeLayouts, ty: Type, memory: MemoryUse, operands: &[Typed]) -> Checked {
    address_space(operands[0].ty)?;
    let size = check_value_type(types, ty)?.size;
    if memory.ordering.is_some() {
        let plain = ty.is_pointer() || matches!(ty.bits(), Some(8 | 16 | 32 | 64 | 128));
        ensure!(plain, "an atomic is a pointer, or a number of 8 to 128 bits, not {ty}");
        ensure!(memory.align.bytes() >= size, "an atomic {ty} must be aligned to its size");
    }
    operands[1..].iter().try_for_each(|value| check_is(value.ty, ty))
}

fn check_computable(ty: Type) -> Checked {
    require!(ty.is_first_class(), "no instruction gives {ty}")
}

fn check_integer(what: &str, operand: &Typed) -> Checked {
    require!(operand.ty.is_int(), "{what} is an integer, not {}", operand.ty)
}

fn check_condition(condition: &Typed) -> Checked {
    require!(condition.ty == I1, "the condition is {}, but must be i1", condition.ty)
}

fn check_destination(to: &Typed) -> Checked {
    let block = to.at.block().ok_or("a destination must be a block")?;
    require!(block != BlockId::ENTRY, "nothing can branch to the entry block")
}

fn lane_count(vector: Type) -> Checked<u32> {
    vector.lanes().ok_or_else(|| format!("needs a vector, but got {vector}"))
}

fn check_lane(data: &ModuleData, vector: Type, lane: &Typed) -> Checked {
    let (count, known) = (lane_count(vector)?, data.scalar_bits(lane.at).unwrap_or(0));
    check_integer("a lane", lane)?;
    require!(known < count.into(), "{vector} has no lane {known}")
}

fn check_switch(data: &ModuleData, value: &Typed, default: &Typed, cases: &[Typed]) -> Checked {
    check_integer("the value", value).and(check_destination(default))?;
    let mut seen = IndexSet::default();
    for (case, to) in cases.iter().tuples() {
        check_is(case.ty, value.ty).and(check_destination(to))?;
        let bits = data.scalar_bits(case.at).ok_or("a case must be a constant number")?;
        let number = signed(bits, case.ty.bits().unwrap_or(128));
        ensure!(seen.insert(number), "case {number} appears twice");
    }
    Ok(())
}

/// Gives the type of the result.
fn check_call(data: &ModuleData, call: CallId, callee: &Typed, args: &[Typed]) -> Checked<Type> {
    let CallData { signature, convention, ref attributes, .. } = data.calls[call];
    let (result, params, variadic) = signature.signature();
    let (wanted, given) = (params.len(), args.len());
    let enough = given == wanted || variadic && given > wanted;
    ensure!(enough, "{signature} takes {wanted} arguments, but {given} are given");
    args.iter().zip(params).try_for_each(|(arg, &param)| check_is(arg.ty, param))?;
    ensure!(!convention.is_launched(), "only the host can launch a kernel");
    let is_intrinsic = || data.function(callee.at).is_some_and(|it| it.intrinsic.is_some());
    ensure!(
        args.iter().all(|it| it.ty != METADATA) || is_intrinsic(),
        "only an intrinsic takes metadata"
    );
    let Some(function @ FunctionData { symbol, ty, convention: own, .. }) =
        data.function(callee.at)
    else {
        address_space(callee.ty)?;
        return check_signature(&data.types, signature, convention).map(|()| result);
    };
    if function.intrinsic.as_deref() == Some("experimental.noalias.scope.decl") {
        ensure!(args.iter().all(|it| is_one_scope(data, it.at)), "needs a list of one alias scope");
    }
    ensure!(*own == convention, "`{symbol}` follows {}", own.keyword());
    let states_a_type = attributes.all().iter().any(|it| it.ty.is_some());
    for at in (0..wanted).filter(|_| states_a_type && function.intrinsic.is_none()) {
        let declared = function.attributes.pointee(at).or(params[at].pointee());
        let fits = attributes.pointee(at).is_none_or(|stated| declared == Some(stated));
        ensure!(fits, "argument {at} is passed as a type that `{symbol}` does not state");
    }
    require!(signature == *ty, "`{symbol}` has type {ty}, not {signature}").map(|()| result)
}
