//! Recognises a combiner that is one commutative instruction for each value, such as a sum.
//!
//! Then every lane can combine in its own order and still get the same bits, so a reduction need not
//! hand its total round.

use itertools::izip;

use crate::ir::{BinaryOp::*, Intrinsic::*, Op, Original};
use crate::{AtomicOp, Builder, I32, Value};

pub(super) struct Commutative {
    instruction: Original,
    /// The operation of the `redux` that does the same.
    pub redux: Option<AtomicOp>,
}

impl Commutative {
    /// The instructions that made each of `results` from its own `x` and `y`, if all are such.
    pub fn behind(
        b: &Builder<'_>,
        results: &[Value],
        x: &[Value],
        y: &[Value],
    ) -> Option<Vec<Self>> {
        izip!(results, x, y).map(|(&it, &x, &y)| Commutative::of(b.definition(it)?, x, y)).collect()
    }

    fn of(instruction: Original, x: Value, y: Value) -> Option<Commutative> {
        let redux = match (instruction.op, instruction.intrinsic) {
            (Op::Binary(Add, _), _) => Some(AtomicOp::Add),
            (Op::Binary(And, _), _) => Some(AtomicOp::And),
            (Op::Binary(Or, _), _) => Some(AtomicOp::Or),
            (Op::Binary(Xor, _), _) => Some(AtomicOp::Xor),
            (_, Some(Smin)) => Some(AtomicOp::Min),
            (_, Some(Smax)) => Some(AtomicOp::Max),
            (_, Some(Umin)) => Some(AtomicOp::UMin),
            (_, Some(Umax)) => Some(AtomicOp::UMax),
            (Op::Binary(Mul | FAdd | FMul, _), _) => None,
            (_, Some(Minnum | Maxnum | Minimum | Maximum)) => None,
            _ => return None,
        };
        let (args, redux) = (instruction.args(), redux.filter(|_| x.ty() == I32));
        (args == [x, y] || args == [y, x]).then_some(Commutative { instruction, redux })
    }

    pub fn apply(&self, b: &Builder<'_>, x: Value, y: Value) -> Value {
        let Original { op, operands, .. } = &self.instruction;
        let callee = &operands[..operands.len() - 2];
        b.instruction(*op, x.ty(), &[callee, &[x, y]].concat())
    }
}
