//! One function being built, and the handles that calls can choose from.

use std::cell::{Cell, RefCell};

use llscribe::{Block, Builder, Operand, Position, Type, Value};

use crate::choices::Choices;

/// Loops may build their bodies several times, so deeper nesting would only be slow.
const MAX_DEPTH: u32 = 3;

pub struct Scope<'a> {
    pub b: &'a Builder<'a>,
    pub choose: &'a Choices<'a>,
    pub position: Cell<Position>,
    values: RefCell<Vec<Value>>,
    blocks: RefCell<Vec<Block>>,
    depth: Cell<u32>,
}

impl<'a> Scope<'a> {
    pub fn new(b: &'a Builder<'a>, choose: &'a Choices<'a>, foreign: Value) -> Self {
        Scope {
            b,
            choose,
            position: Cell::new(b.position()),
            values: RefCell::new(
                [vec![foreign, b.bool(true), b.f32(1.5), b.i32(3)], b.params()].concat(),
            ),
            blocks: RefCell::new(vec![b.current_block()]),
            depth: Cell::new(0),
        }
    }

    pub fn statements(&self) {
        if self.depth.get() > MAX_DEPTH {
            return;
        }
        let depth = self.depth.replace(self.depth.get() + 1);
        loop {
            match self.choose.byte() % 10 {
                0 => break,
                1 => self.keep(self.constant()),
                2 | 3 => self.keep(self.arithmetic()),
                4 => self.memory(),
                5 => self.raw_control(),
                6 => self.annotation(),
                7 => self.structured_control(),
                8 => self.array(),
                _ => self.gpu(),
            }
        }
        self.depth.set(depth);
    }

    /// The body of a closure that is given some values and yields one.
    pub fn nested(&self, given: &[Value]) -> Value {
        self.values.borrow_mut().extend(given);
        self.statements();
        self.value()
    }

    pub fn keep(&self, value: Value) {
        self.values.borrow_mut().push(value);
    }

    /// Any value, counted from the newest.
    pub fn value(&self) -> Value {
        self.value_of(|_| true)
    }

    /// Mostly a value of a suitable type, so that many sequences are right.
    pub fn value_of(&self, suits: impl Fn(Type) -> bool) -> Value {
        let (values, byte) = (self.values.borrow(), usize::from(self.choose.byte()));
        let suitable = values[1..].iter().rev().filter(|value| suits(value.ty()));
        let chosen = suitable.cycle().nth(byte % 16).filter(|_| byte < 224);
        *chosen.unwrap_or(&values[byte % values.len()])
    }

    pub fn values(&self) -> Vec<Value> {
        self.choose.list(|| self.value())
    }

    pub fn pointer(&self) -> Value {
        self.value_of(Type::is_pointer)
    }

    pub fn condition(&self) -> Value {
        self.value_of(|ty| ty == llscribe::I1)
    }

    pub fn operand(&self) -> Operand {
        match self.choose.byte() % 8 {
            0..4 => self.value().into(),
            4 => self.choose.u64().into(),
            5 => (self.choose.u64() as i64).wrapping_neg().into(),
            6 => self.choose.one_of(&[i128::MIN.into(), u128::MAX.into(), true.into()]),
            _ => self.choose.one_of(&[0.1, -0.0, f64::NAN, f64::INFINITY, 1e300, 5e-324]).into(),
        }
    }

    pub fn operands(&self) -> Vec<Operand> {
        self.choose.list(|| self.operand())
    }

    pub fn keep_block(&self, block: Block) {
        self.blocks.borrow_mut().push(block);
    }

    pub fn block(&self) -> Block {
        self.choose.one_of(&self.blocks.borrow())
    }
}
