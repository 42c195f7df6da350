//! Decodes inline assembly: its body if it has one, and else one PTX instruction whose meaning is known.
//! Among those are all that llscribe itself writes, so that its text can be read again and simulated.

use itertools::Itertools;

use super::call::{action_of, atomic_op};
use super::decoder::Decoder;
use super::linker::Decoded;
use super::scalar::{Scalars, width};
use crate::ir::*;
use crate::sim::code::Action;
use crate::sim::memory::Space;
use crate::sim::nvvm;

/// The words of a template's opcode, and its operands without spaces and with `$` for each of `$0`, `$1`
/// and so on. `None` if those are out of order.
fn parse(template: &str) -> Option<(Vec<&str>, String)> {
    let text = template.trim().trim_end_matches(';');
    let (opcode, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let operands = String::from_iter(operands.split_whitespace());
    let mut pieces = operands.split('$');
    let mut shape = pieces.next()?.to_owned();
    for (number, piece) in pieces.enumerate() {
        shape = shape + "$" + piece.strip_prefix(&number.to_string())?;
    }
    Some((opcode.split('.').collect(), shape))
}

fn scope_of(word: &str) -> Option<Scope> {
    match word {
        "cta" => Some(Scope::Block),
        "gpu" | "gl" => Some(Scope::Device),
        "sys" => Some(Scope::System),
        _ => None,
    }
}

/// Whether a type takes one register of PTX.
fn is_register(ty: Type) -> bool {
    ty.is_pointer() || ty.bits().is_some_and(|bits| bits <= 64)
}

impl Decoder<'_, '_> {
    pub(super) fn assembly(&mut self, id: AssemblyId, inst: Inst<'_>) -> Decoded<Scalars> {
        let assembly = &self.data.assembly[id];
        if let Some(body) = assembly.body {
            return self.act(Action::Call, inst, &[&[Ref::Function(body)], inst.operands].concat());
        }
        let is_plain = inst.operands.iter().all(|&it| is_register(self.type_of(it)))
            && !assembly.constraints.contains('*')
            && (self.linker.is_gpu() || assembly.template.is_empty());
        let parsed = parse(&assembly.template).filter(|_| is_plain);
        match parsed.and_then(|(words, shape)| self.ptx_instruction(inst, &words, &shape)) {
            Some(decoded) => decoded,
            None => self.unsupported_value("inline assembly", inst.ty),
        }
    }

    /// Emits a step from some operands to the instruction's result.
    fn act(&mut self, action: Action, inst: Inst<'_>, operands: &[Ref]) -> Decoded<Scalars> {
        let (inputs, value) = (self.flatten_operands(operands)?, self.fresh_value(inst.ty)?);
        self.emit(action, &inputs, &self.flatten(&value, inst.ty)?);
        Ok(value)
    }

    /// Decodes an instruction as if it were another.
    pub(super) fn as_if(
        &mut self,
        inst: Inst<'_>,
        op: Op,
        ty: Type,
        operands: &[Ref],
    ) -> Decoded<Scalars> {
        self.source.op = op;
        self.instruction(Inst { op, ty, operands, ..inst })
    }

    fn ptx_instruction(
        &mut self,
        inst: Inst<'_>,
        words: &[&str],
        shape: &str,
    ) -> Option<Decoded<Scalars>> {
        let (result, args) = (inst.ty, inst.operands);
        let fence = |ordering, scope| Some(Op::Fence(ordering, scope_of(scope)?));

        Some(match (words, shape, args) {
            ([""], "", _) if result == VOID => Ok(Scalars::new()),
            (["mov", _], "$,$", &[x])
                if is_register(result) && width(result) == width(self.type_of(x)) =>
            {
                self.provenance[inst.id] = self.provenance_of(x);
                self.value(x)
            }
            (["mov", _], _, []) if result == I32 => {
                let name = format!("nvvm.read.ptx.sreg.{}", shape.strip_prefix("$,%")?);
                self.act(action_of(Intrinsic::named(&name)?)?, inst, args)
            }
            (["selp", "b32"], _, &[condition])
                if (result, self.type_of(condition)) == (I32, I1) =>
            {
                let arms = shape.strip_prefix("$,")?.strip_suffix(",$")?.split(',');
                let [yes, no] = arms.map(|it| it.parse().ok().map(Ref::I32)).collect_array()?;
                self.as_if(inst, Op::Select, I32, &[condition, yes?, no?])
            }
            (["fence", "sc", scope] | ["membar", scope], "", []) if result == VOID => {
                self.as_if(inst, fence(Ordering::SeqCst, scope)?, VOID, args)
            }
            (["fence", "acq_rel", scope], "", []) if result == VOID => {
                self.as_if(inst, fence(Ordering::AcqRel, scope)?, VOID, args)
            }
            (["bar" | "barrier", "sync"], "0", []) if result == VOID => {
                self.act(action_of(Intrinsic::Barrier)?, inst, args)
            }
            (["cp", "async", "commit_group"], "", []) if result == VOID => {
                self.act(Action::CommitCopies, inst, args)
            }
            (["cp", "async", "wait_group"], _, []) if result == VOID => {
                self.act(Action::WaitForCopies, inst, &[Ref::I32(shape.parse().ok()?)])
            }
            (["cp", "async", "ca" | "cg", "shared", "global"], ..) => self.copy(inst, shape)?,
            (["mma", "sync", "aligned", size, "row", "col", _, factor, ..], ..) => {
                self.multiply(inst, size, factor, words.len())?
            }
            (["ldmatrix", "sync", "aligned", "m8n8", count, rest @ .., "b16"], _, &[address]) => {
                let count =
                    count.strip_prefix('x')?.parse().ok().filter(|it| [1, 2, 4].contains(it))?;
                (self.linker.leaves(result).ok()? == vec![I32; count]).then_some(())?;
                let access = self.aligned_read(16, Space::Shared);
                let action = Action::LoadMatrices { access, transposed: rest.contains(&"trans") };
                self.act(action, inst, &[self.pointer_behind(address)?])
            }
            ([kind @ ("ld" | "st" | "atom"), qualifiers @ .., ty], ..) => {
                self.ptx_access(inst, (kind, shape), qualifiers, ty)?
            }
            _ if shape.split(',').eq(vec!["$"; 1 + args.len()]) => {
                let signature =
                    Type::function(result, &args.iter().map(|&it| self.type_of(it)).collect_vec());
                self.slow_intrinsic(nvvm::instruction(words, signature)?, result, args)
            }
            _ => return None,
        })
    }

    /// An address as the pointer that it was made from, which knows its allocation.
    fn pointer_behind(&self, address: Ref) -> Option<Ref> {
        let source = match address {
            _ if self.type_of(address).is_pointer() => return Some(address),
            Ref::Local(id) => Some(self.body.insts.get(id))
                .filter(|it| it.op == Op::Cast(CastOp::PtrToInt))
                .map(|it| it.operands[0]),
            _ => None,
        };
        source.filter(|&it| self.type_of(it).is_pointer())
    }

    fn multiply(
        &mut self,
        inst: Inst<'_>,
        size: &str,
        factor: &str,
        word_count: usize,
    ) -> Option<Decoded<Scalars>> {
        let forms = [
            ("f16", Mma::F16),
            ("bf16", Mma::BF16),
            ("tf32", Mma::TF32),
            ("s8", Mma::S8),
            ("f64", Mma::F64),
        ];
        let mma = forms.into_iter().find(|it| it.0 == factor)?.1;
        let ([m, n, k], [left, right, sums]) = (mma.shape(), mma.registers());
        let fits = (size, word_count) == (&format!("m{m}n{n}k{k}"), 10)
            && inst.operands.len() == left + right + sums
            && self.linker.leaves(inst.ty).ok()? == vec![mma.sum(); sums];
        fits.then(|| self.act(Action::Multiply(mma), inst, inst.operands))
    }

    fn copy(&mut self, inst: Inst<'_>, shape: &str) -> Option<Decoded<Scalars>> {
        let sizes = shape.strip_prefix("[$],[$],").filter(|_| inst.ty == VOID)?;
        let (bytes, len) = match (sizes.strip_suffix(",$"), inst.operands) {
            (Some(bytes), &[_, _, len]) => (bytes, Some(len)),
            (None, [_, _]) => (sizes, None),
            _ => return None,
        };
        let bytes = bytes.parse().ok().filter(|it| [4, 8, 16].contains(it))?;
        let [to, from] = [0, 1].map(|at| self.pointer_behind(inst.operands[at]));
        let action = Action::CopyAsync(self.aligned_read(bytes, Space::Global));
        Some(self.act(action, inst, &[to?, from?, len.unwrap_or(Ref::I32(bytes))]))
    }

    /// An `ld`, an `st` or an `atom` of one number.
    fn ptx_access(
        &mut self,
        inst: Inst<'_>,
        form: (&str, &str),
        qualifiers: &[&str],
        ty: &str,
    ) -> Option<Decoded<Scalars>> {
        let (sort, bits) = ty.split_at_checked(1)?;
        let bits = bits.parse::<u32>().ok().filter(|it| [8, 16, 32, 64].contains(it))?;
        let (mut ordering, mut scope, mut is_volatile, mut operation) =
            ((form.0 == "atom").then_some(Ordering::Monotonic), Scope::Device, false, None);
        for &word in qualifiers {
            match word {
                "relaxed" => ordering = Some(Ordering::Monotonic),
                "acquire" => ordering = Some(Ordering::Acquire),
                "release" => ordering = Some(Ordering::Release),
                "acq_rel" => ordering = Some(Ordering::AcqRel),
                "volatile" => is_volatile = true,
                "global" | "shared" | "noftz" => {}
                "cta" | "gpu" | "sys" => scope = scope_of(word)?,
                _ if operation.replace(word).is_some() => return None,
                _ => {}
            }
        }
        let memory =
            MemoryUse::new(Align::new((bits / 8).into()).ok()?, is_volatile, ordering, scope);
        let (number, (&address, values)) = (Type::int(bits), inst.operands.split_first()?);
        let (op, ty) = match (form, operation, values.len()) {
            (("ld", "$,[$]"), None, 0) => (Op::Load(memory), number),
            (("st", "[$],$"), None, 1) => (Op::Store(number, memory), VOID),
            (("atom", "$,[$],$,$"), Some("cas"), 2) => {
                (Op::CmpXchg(memory), Type::structure(&[number, I1]))
            }
            (("atom", "$,[$],$"), Some(word), 1) => {
                let float = [F16, F32, F64].into_iter().find(|it| it.bits() == Some(bits));
                (
                    Op::AtomicRmw(atomic_op(word, sort)?, memory),
                    if sort == "f" { float? } else { number },
                )
            }
            _ => return None,
        };
        // A byte travels in a register of 16 bits, which only a signed load would fill.
        let suits = |ty| is_register(ty) && width(ty) == bits.max(16) && (bits > 8 || sort != "s");
        let fits = values.iter().all(|&it| suits(self.type_of(it)))
            && if ty == VOID { inst.ty == VOID } else { suits(inst.ty) };
        let operands = [&[self.pointer_behind(address).filter(|_| fits)?], values].concat();
        Some(self.as_if(inst, op, ty, &operands).map(|value| value.into_iter().take(1).collect()))
    }
}
