//! Ifs, matches and loops that take no closure: each is begun, filled and ended by separate calls.
//!
//! None of these types borrows the builder, so a code generator can call its own `&mut self` methods
//! between those calls, keep its open loops in a field, and leave by `?`.

use itertools::Itertools;

use super::branch::Arms;
use super::group::regroup;
use super::iteration::Header;
use super::join::{Join, check_same_types};
use crate::ir::{Block, Builder, Operand, Value, Values};

/// An if whose first arm is being built, from [`Builder::begin_if`].
#[derive(Debug)]
#[must_use = "the if stays open until `end` or `otherwise`"]
pub struct OpenIf {
    /// Where the condition's branch goes if it is false.
    other: Block,
    rest: Option<Block>,
}

/// An if whose second arm is being built, from [`OpenIf::otherwise`].
#[derive(Debug)]
#[must_use = "the if stays open until `end`"]
pub struct OpenElse<T> {
    arms: Arms<T>,
    rest: Option<Block>,
}

/// A switch whose arms are being built, from [`Builder::begin_match`].
#[derive(Debug)]
#[must_use = "the match stays open until `end`"]
pub struct OpenMatch<T> {
    value: Value,
    /// The block that gets the `switch` once all cases are known.
    head: Block,
    cases: Vec<(Value, Block)>,
    default: Option<Block>,
    is_in_arm: bool,
    arms: Arms<T>,
    rest: Option<Block>,
}

/// A loop whose body is being built, from [`Builder::begin_loop`].
#[derive(Debug)]
#[must_use = "the loop stays open until `end`"]
pub struct OpenLoop<T> {
    init: T,
    header: Header,
    exit: Join,
    rest: Option<Block>,
}

/// # Control flow without closures
///
/// The rules are those of the forms that take closures. A construct that is dropped before its `end`
/// is a mistake at the line that began it.
///
/// ```
/// use llscribe::{Builder, I32, Module, Target, Type, Value};
///
/// struct Generator<'m> {
///     b: Builder<'m>,
///     numbers: u32,
/// }
///
/// impl Generator<'_> {
///     fn number(&mut self, text: &str) -> Result<Value, std::num::ParseIntError> {
///         self.numbers += 1;
///         Ok(self.b.i32(text.parse()?))
///     }
///
///     fn sign(&mut self, x: Value) -> Result<Value, std::num::ParseIntError> {
///         let branch = self.b.begin_if(self.b.slt(x, 0));
///         let yes = self.number("-1")?;
///         let branch = branch.otherwise(&self.b, yes);
///         let no = self.number("1")?;
///         Ok(branch.end(&self.b, no))
///     }
/// }
///
/// let module = Module::new("demo", Target::host());
/// let b = module.builder(module.declare("sign", Type::function(I32, &[I32])));
/// let mut generator = Generator { b, numbers: 0 };
/// let sign = generator.sign(generator.b.params()[0])?;
/// generator.b.ret(sign);
/// drop(generator);
/// assert!(module.finish()?.to_string().contains("phi i32 [ -1, %then ], [ 1, %else ]"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl Builder<'_> {
    /// Begins an if, and moves into the arm for a condition that holds.
    #[track_caller]
    pub fn begin_if(&self, condition: Value) -> OpenIf {
        let (_site, rest, other) = (self.call_site(), self.split_off_rest(), self.block("else"));
        self.proceed_if("begin_if", condition, "then", other);
        OpenIf { other, rest }
    }

    /// Begins a switch on an integer. Each arm starts with [`case`](OpenMatch::case) or
    /// [`default`](OpenMatch::default).
    #[track_caller]
    pub fn begin_match<T: Values>(&self, value: Value) -> OpenMatch<T> {
        let (_site, rest) = (self.call_site(), self.split_off_rest());
        if !value.ty().is_int() {
            self.fail(format_args!("begin_match: the value is an integer, not {}", value.ty()));
        }
        let head = self.block("match");
        self.br(head);
        self.position_at_end(head);
        let arms = Arms::new("begin_match", "endmatch");
        OpenMatch { value, head, cases: Vec::new(), default: None, is_in_arm: false, arms, rest }
    }

    /// Begins a loop that carries a state, and moves into its body. Only a break leaves it.
    #[track_caller]
    pub fn begin_loop<T: Values>(&self, init: T) -> OpenLoop<T> {
        let (_site, rest, block) = (self.call_site(), self.split_off_rest(), self.block("loop"));
        self.br(block);
        let header = Header::enter(self, block, self.bool(false), &init.to_values());
        OpenLoop { init, header, exit: Join::new("begin_loop", "endloop"), rest }
    }
}

impl OpenIf {
    /// Ends an if that has one arm.
    #[track_caller]
    pub fn end(self, b: &Builder<'_>) {
        let _site = b.call_site();
        if !b.is_terminated() {
            b.br(self.other);
        }
        b.position_at_end(self.other);
        b.rejoin(self.rest);
    }

    /// Ends the first arm with its values, and moves into the second.
    #[track_caller]
    pub fn otherwise<T: Values>(self, b: &Builder<'_>, values: T) -> OpenElse<T> {
        let (_site, mut arms) = (b.call_site(), Arms::new("begin_if", "endif"));
        arms.close(b, values);
        b.position_at_end(self.other);
        OpenElse { arms, rest: self.rest }
    }
}

impl<T: Values> OpenElse<T> {
    /// Ends the second arm with its values, and gives those of the arm that ran.
    #[track_caller]
    pub fn end(self, b: &Builder<'_>, values: T) -> T {
        let _site = b.call_site();
        let result = self.arms.close_last(b, values);
        b.rejoin(self.rest);
        result
    }
}

impl<T: Values> OpenMatch<T> {
    /// Moves into a new arm for some constants.
    #[track_caller]
    pub fn case<C: Into<Operand>>(
        &mut self,
        b: &Builder<'_>,
        constants: impl IntoIterator<Item = C>,
    ) {
        let constants = constants.into_iter().map(Into::into).collect_vec();
        let (_site, block) = (b.call_site(), self.begin_arm(b, "case"));
        self.cases.extend(constants.into_iter().map(|it| (b.constant(self.value.ty(), it), block)));
    }

    /// Moves into the arm for all other numbers, which every match needs.
    #[track_caller]
    pub fn default(&mut self, b: &Builder<'_>) {
        let block = self.begin_arm(b, "default");
        if self.default.replace(block).is_some() {
            b.fail("default: the match has one already");
        }
    }

    /// Ends an arm, other than the last, with its values.
    #[track_caller]
    pub fn end_arm(&mut self, b: &Builder<'_>, values: T) {
        let _site = b.call_site();
        self.leave_arm(b, "end_arm");
        self.arms.close(b, values);
    }

    /// Ends the last arm with its values, and gives those of the arm that ran.
    #[track_caller]
    pub fn end(mut self, b: &Builder<'_>, values: T) -> T {
        let (_site, in_last_arm) = (b.call_site(), b.position());
        self.leave_arm(b, "end");
        b.position_at_end(self.head);
        match self.default {
            Some(default) => b.switch(self.value, default, self.cases),
            None => b.fail("end: the match has no default arm"),
        }
        b.restore(in_last_arm);
        let result = self.arms.close_last(b, values);
        b.rejoin(self.rest);
        result
    }

    #[track_caller]
    fn begin_arm(&mut self, b: &Builder<'_>, name: &str) -> Block {
        if std::mem::replace(&mut self.is_in_arm, true) {
            b.fail(format_args!("{name}: the arm before it is open: use end_arm"));
        }
        let block = b.block(name);
        b.position_at_end(block);
        block
    }

    fn leave_arm(&mut self, b: &Builder<'_>, call: &str) {
        if !std::mem::take(&mut self.is_in_arm) {
            b.fail(format_args!("{call}: no arm is open: use case or default"));
        }
    }
}

impl<T: Values> OpenLoop<T> {
    /// The state at the start of an iteration.
    pub fn state(&self) -> T {
        regroup(&self.init, &self.header.phis)
    }

    /// Leaves the loop with this state as its result, unless a condition holds. At the start of the
    /// body it makes a `while`.
    #[track_caller]
    pub fn break_unless(&mut self, b: &Builder<'_>, condition: Value, state: T) {
        let (_site, state) = (b.call_site(), self.checked(b, "break_unless", &state));
        b.proceed_if("break_unless", condition, "do", self.exit.add_edge(b, &state));
    }

    /// Leaves the loop, with this state as its result. This ends the block.
    #[track_caller]
    pub fn break_(&mut self, b: &Builder<'_>, state: T) {
        let (_site, state) = (b.call_site(), self.checked(b, "break_", &state));
        self.exit.jump(b, &state);
    }

    /// Goes on to the next iteration with this state. This ends the block.
    #[track_caller]
    pub fn continue_(&self, b: &Builder<'_>, state: T) {
        let (_site, state) = (b.call_site(), self.checked(b, "continue_", &state));
        b.br(self.header.add_back_edge(b, &state));
    }

    /// Ends the body with the state for the next iteration, and gives the state that the loop was
    /// left with. Nothing can follow a loop that has no break.
    #[track_caller]
    pub fn end(self, b: &Builder<'_>, next: T) -> T {
        let _site = b.call_site();
        if !b.is_terminated() {
            self.continue_(b, next);
        }
        let result = self.exit.finish(b, self.init.to_values());
        b.rejoin(self.rest);
        regroup(&self.init, &result)
    }

    #[track_caller]
    fn checked(&self, b: &Builder<'_>, call: &str, state: &T) -> Vec<Value> {
        let values = state.to_values();
        check_same_types(b, call, &self.header.phis, &values);
        values
    }
}
