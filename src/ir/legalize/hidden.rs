//! Recognizes the instructions that [`opaque`](super::opaque::opaque) builds, so that a value is not
//! hidden twice, and text that was legalized stays as it is when it is read again.

use super::opaque::bytes_as_words;
use super::quirk::{Site, width};
use crate::ir::data::{BinaryOp::*, CastOp::*, *};

/// The type that carries a value through the `mov`, if that is a single other one.
fn carrier(ty: Type) -> Option<Type> {
    match ty {
        F16 | BF16 => Some(I16),
        I16 | I32 => None,
        _ if ty.is_int() && width(ty) < 64 => {
            Some(Type::int(width(ty).next_power_of_two().max(16)))
        }
        _ => bytes_as_words(ty),
    }
}

impl<'a> Site<'a> {
    /// Whether this is the `mov` itself.
    pub fn is_hiding_move(&self) -> bool {
        matches!(self.type_of_move(), Some("b16" | "b32" | "b64" | "u64"))
    }

    /// Whether an operand comes from [`opaque_source`](super::opaque::opaque_source).
    pub fn is_hidden_source(&self, operand: usize) -> bool {
        self.definition(operand).is_some_and(|it| it.type_of_move() == Some("u64"))
    }

    fn type_of_move(&self) -> Option<&'a str> {
        let Op::Asm(id) = self.inst.op else { return None };
        let Assembly { template, side_effects, attributes, .. } = &self.data.assembly[id];
        let is_pure =
            !side_effects && attributes.find(Place::Function, &Attribute::ReadNone).is_some();
        template.strip_prefix("mov.")?.strip_suffix(" $0, $1;").filter(|_| is_pure)
    }

    /// Whether an operand has come through such a `mov`.
    pub fn is_hidden(&self, operand: usize) -> bool {
        self.definition(operand).is_some_and(|it| it.gives_a_hidden_value())
    }

    fn gives_a_hidden_value(&self) -> bool {
        match self.inst.op {
            Op::Cast(BitCast | Trunc) => {
                carrier(self.inst.ty) == Some(self.operand_type(0)) && self.is_hidden(0)
            }
            Op::Binary(Or, _) => {
                self.definition(0).is_some_and(|it| it.is_a_hidden_high_half())
                    && self.definition(1).is_some_and(|it| it.widens_a_hidden_word())
            }
            Op::InsertElement => {
                let lanes = self.inst.ty.lanes().unwrap_or(0) as usize;
                let chain = std::iter::successors(Some(*self), |it| it.definition(0))
                    .take(lanes)
                    .zip((0..lanes as u128).rev());
                let is_lane = |(it, lane): &(Site<'_>, u128)| {
                    it.inst.op == Op::InsertElement
                        && it.is_constant(2, |at| at == *lane)
                        && it.is_hidden(1)
                };
                chain.take_while(is_lane).count() == lanes
            }
            _ => self.is_hiding_move(),
        }
    }

    /// Whether this puts the high word of a long integer back, after its `mov`.
    pub fn is_a_hidden_high_half(&self) -> bool {
        self.shifts_by_64(Shl) && self.definition(0).is_some_and(|it| it.widens_a_hidden_word())
    }

    fn widens_a_hidden_word(&self) -> bool {
        self.inst.op == Op::Cast(ZExt) && self.operand_type(0) == I64 && self.is_hidden(0)
    }

    /// Whether hiding the result would add nothing.
    pub fn has_a_hidden_result(&self) -> bool {
        self.gives_a_hidden_value() || self.is_only_hidden()
    }

    /// Whether the result goes nowhere but into such `mov`s.
    pub fn is_only_hidden(&self) -> bool {
        let ty = self.inst.ty;
        let takes_a_half = |it: Site<'_>| {
            it.inst.op == Op::Cast(Trunc) && it.inst.ty == I64 && it.is_only_hidden()
        };
        self.users().all(|user| match user.inst.op {
            Op::Cast(BitCast | SExt) => carrier(ty) == Some(user.inst.ty) && user.is_only_hidden(),
            Op::Freeze => user.is_only_hidden(),
            Op::ExtractElement => user.definition(1).is_none() && user.is_only_hidden(),
            Op::Binary(..) => user.shifts_by_64(AShr) && user.users().all(takes_a_half),
            _ => user.is_hiding_move() || takes_a_half(user),
        })
    }

    /// Whether the result goes nowhere but into `freeze`.
    pub fn is_only_frozen(&self) -> bool {
        self.users().all(|it| it.inst.op == Op::Freeze)
    }

    fn shifts_by_64(&self, shift: BinaryOp) -> bool {
        matches!(self.inst.op, Op::Binary(op, _) if op == shift)
            && self.inst.ty.is_int()
            && width(self.inst.ty) > 64
            && self.is_constant(1, |count| count == 64)
    }

    /// The instructions that use the result, other than to describe it.
    pub fn users(&self) -> impl Iterator<Item = Site<'a>> + use<'a> {
        let (site, id) = (*self, self.inst.id);
        let uses = self.body_facts.uses.get_or_init(|| {
            let users = self.body.insts.iter().filter(|it| !it.op.is_observer());
            let used = |user: Inst<'a>| {
                user.operands.iter().filter_map(move |it| {
                    if let Ref::Local(used) = *it { Some((used, user.id)) } else { None }
                })
            };
            let mut uses = Vec::from_iter(users.flat_map(used));
            uses.sort_unstable();
            uses
        });
        let own =
            uses[uses.partition_point(|it| it.0 < id)..].iter().take_while(move |it| it.0 == id);
        own.map(move |it| Site { inst: site.body.insts.get(it.1), ..site })
    }
}
