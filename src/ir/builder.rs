//! The builder's core: blocks, the insertion point, and what every instruction goes through.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Deref;

use super::body::{Inst, Note, SourceLocation};
use super::draft::{Cursor, Draft, NONE};
use super::error::{Error, bail, ensure};
use super::flags::Flags;
use super::function::{Definition, Function, signature};
use super::lists::Gather;
use super::module::Module;
use super::opcode::Op;
use super::seal::seal;
use super::types::Type;
use super::value::{Block, Instruction, Owner, Ref, Value};
use super::verify::verify_body;

/// Builds one function, an instruction for each call.
///
/// Methods carry LLVM's mnemonics and take `&self`, so calls nest. Each checks its operands at
/// once, and [`Module::finish`] returns the first mistake. A builder also offers all the methods of
/// its [`Module`], such as those for constants.
///
/// ```
/// use llscribe::{F32, I32, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// module.function("f", F32, [F32, I32], |b, [x, i]| b.fadd(x, b.add(b.mul(i, 4), 1)));
/// assert_eq!(module.finish().unwrap_err().message(), "fadd: operands are float and i32");
/// ```
pub struct Builder<'m> {
    module: &'m Module,
    function: Function,
    /// Not the module's `owner`, which owns constants.
    pub(super) local_owner: Owner,
    pub(super) draft: RefCell<Draft>,
    pub(super) cursor: Cell<Cursor>,
    pub(super) fast_math: Cell<Flags>,
    pub(super) discardable: Cell<bool>,
    /// What a later layer keeps for this function between calls.
    pub(crate) extension: OnceCell<Box<dyn Any>>,
    last: Cell<u32>,
    location: Cell<Option<SourceLocation>>,
}

/// A saved insertion point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    owner: Owner,
    cursor: Cursor,
}

impl Module {
    /// Begins the body of a declared function, which is complete once the builder is dropped.
    ///
    /// Unlike [`function`](Self::function), this adds no `ret`. Several builders can be open.
    #[track_caller]
    pub fn builder(&self, function: Function) -> Builder<'_> {
        let begun = self.edit(function, |data| {
            ensure!(data.intrinsic().is_none(), "`{}` is an intrinsic", data.symbol);
            let absent = matches!(data.definition, Definition::Absent);
            ensure!(absent, "`{}` is defined twice", data.symbol);
            data.definition = Definition::Begun;
            Ok(())
        });
        self.checked("define", begun);
        let (mut draft, origin) = (self.spare_draft.take(), self.origin());
        for &ty in signature(function.ty()).1 {
            draft.add_param(Inst::new(Op::Param, Flags::NONE, ty, self.origins.index(origin)));
        }
        let block = draft.add_block("entry", origin);
        draft.enter(block);
        Builder {
            module: self,
            function,
            local_owner: Owner::fresh(),
            draft: RefCell::new(draft),
            cursor: Cell::new(Cursor { block, before: NONE }),
            fast_math: Cell::new(Flags::NONE),
            discardable: Cell::new(false),
            extension: OnceCell::new(),
            last: Cell::new(NONE),
            location: Cell::new(None),
        }
    }
}

impl Deref for Builder<'_> {
    type Target = Module;

    #[inline]
    fn deref(&self) -> &Module {
        self.module
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        let mut draft = self.draft.take();
        if self.error().is_none()
            && !std::thread::panicking()
            && let Err(error) = self.hand_over(&mut draft)
        {
            let _ = self.error.set(error);
        }
        draft.clear();
        self.spare_draft.set(draft);
    }
}

impl std::fmt::Debug for Builder<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("function", &self.function).finish_non_exhaustive()
    }
}

/// # The function, blocks and the insertion point
impl Builder<'_> {
    /// The function being built.
    pub fn current_function(&self) -> Function {
        self.function
    }

    /// The function's parameters.
    pub fn params(&self) -> Vec<Value> {
        (0..).zip(signature(self.function.ty()).1).map(|(i, &ty)| self.local(i, ty)).gather()
    }

    /// A new, empty block. Blocks appear in the text in the order in which they are first entered.
    #[inline(never)]
    #[track_caller]
    pub fn block(&self, name: &str) -> Block {
        Block {
            owner: self.local_owner,
            index: self.draft.borrow_mut().add_block(name, self.origin()),
        }
    }

    /// The block that the insertion point is in.
    pub fn current_block(&self) -> Block {
        Block { owner: self.local_owner, index: self.cursor.get().block }
    }

    /// Whether the insertion point is just after a terminator, so that nothing more can go there.
    #[inline(never)]
    pub fn is_terminated(&self) -> bool {
        let draft = self.draft.borrow();
        draft.is_terminator(draft.before(self.cursor.get()))
    }

    /// Moves the insertion point to the end of a block.
    #[inline(never)]
    #[track_caller]
    pub fn position_at_end(&self, block: Block) {
        if let Some(block) = self.checked("position_at_end", self.block_index(block)) {
            self.move_to(Cursor { block, before: NONE });
        }
    }

    /// Moves the insertion point to the start of a block, after its phis.
    #[inline(never)]
    #[track_caller]
    pub fn position_at_start(&self, block: Block) {
        if let Some(block) = self.checked("position_at_start", self.block_index(block)) {
            let cursor = self.draft.borrow().after_phis(block);
            self.move_to(cursor);
        }
    }

    /// Moves the insertion point to just before an instruction.
    #[track_caller]
    pub fn position_before(&self, instruction: impl Into<Instruction>) {
        if let Some(before) = self.checked("position_before", self.inst_index(instruction.into())) {
            self.move_to(Cursor { block: NONE, before });
        }
    }

    /// The insertion point, to be given to [`restore`](Self::restore) later.
    pub fn position(&self) -> Position {
        Position { owner: self.local_owner, cursor: self.cursor.get() }
    }

    /// Returns to a saved insertion point.
    #[track_caller]
    pub fn restore(&self, position: Position) {
        match position.owner == self.local_owner {
            true => self.move_to(position.cursor),
            false => self.fail("restore: the position belongs to another function"),
        }
    }

    /// Moves all that follows the insertion point into a new block, and leaves the current one
    /// open for a terminator. Phis in its successors follow the move.
    #[track_caller]
    pub fn split_block(&self, name: &str) -> Block {
        let (tail, cursor) = (self.block(name), self.cursor.get());
        if self.draft.borrow().is_phi(cursor.before) {
            self.fail("split_block: a block cannot be split before a phi");
            return tail;
        }
        self.draft.borrow_mut().split(cursor, tail.index);
        self.cursor.set(Cursor { before: NONE, ..cursor });
        tail
    }

    /// The instruction that this builder made last, which is how to name one that has no result.
    pub fn last_instruction(&self) -> Option<Instruction> {
        let last = self.last.get();
        (last != NONE).then_some(Instruction { owner: self.local_owner, at: Ref::Local(last) })
    }

    /// Names a value in the text, and returns it. Any name is made legal and unique. The first
    /// name stays, and constants have none.
    #[inline(never)]
    #[track_caller]
    pub fn name(&self, name: &str, value: Value) -> Value {
        if let Some(Ref::Local(inst)) = self.checked("name", self.own(value))
            && !name.is_empty()
        {
            let mut draft = self.draft.borrow_mut();
            let name = draft.strings.push(name);
            draft.notes.push((inst, Note::Name(name)));
        }
        value
    }

    /// Sets the place in the caller's own source that line tables give for what is built next.
    pub fn set_location(&self, file: &str, line: u32, column: u32) {
        let (file, _) = self.contents.borrow_mut().files.insert(file);
        self.location.set(Some(SourceLocation { file, line, column }));
    }

    /// Runs `build`, and later drops the instructions that it made if they have no effect and
    /// nothing uses them. Other instructions always reach the text.
    pub fn only_if_used<R>(&self, build: impl FnOnce() -> R) -> R {
        let outer = self.discardable.replace(true);
        let result = build();
        self.discardable.set(outer);
        result
    }

    /// Whether instructions follow the insertion point in its block.
    pub(crate) fn is_inside_block(&self) -> bool {
        self.cursor.get().before != NONE
    }

    /// Gives the module the finished body.
    fn hand_over(&self, draft: &mut Draft) -> Result<(), Error> {
        let (body, graph) = seal(draft)?;
        verify_body(&body, &graph, &self.origins.lines.borrow())?;
        let functions = &mut self.contents.borrow_mut().functions;
        functions[self.function.index()].definition = Definition::Sealed(body);
        Ok(())
    }

    #[inline(never)]
    fn move_to(&self, mut cursor: Cursor) {
        let mut draft = self.draft.borrow_mut();
        if cursor.before != NONE {
            cursor.block = draft.block_of(cursor.before);
        }
        draft.enter(cursor.block);
        self.cursor.set(cursor);
    }
}

/// Whether an instruction may go somewhere other than the end of an open block.
#[cold]
#[inline(never)]
fn check_place(draft: &Draft, cursor: Cursor, op: Op) -> Result<(), String> {
    if draft.is_terminator(draft.before(cursor)) {
        let block = draft.strings.get(draft.blocks[cursor.block as usize].name);
        bail!("block `{block}` has its terminator already");
    }
    ensure!(!op.is_terminator(), "instructions follow in this block: use split_block");
    ensure!(
        matches!(op, Op::Phi) || !draft.is_phi(cursor.before),
        "only a phi can come before a phi"
    );
    Ok(())
}

/// What the instructions are built from. A check gives its message as the error.
impl Builder<'_> {
    /// Runs the checks and the emission of one call, and records a failure under its name.
    #[inline]
    #[track_caller]
    pub(crate) fn build(&self, call: &str, build: impl FnOnce() -> Result<Value, String>) -> Value {
        // Unlike a `CallSite`, this leaves no unwinding code in each of the many callers.
        let outer = self.blamed.replace(Some(self.origin()));
        let result = build();
        self.blamed.set(outer);
        self.value(call, result)
    }

    #[inline(never)]
    pub(crate) fn emit(&self, op: Op, ty: Type, operands: &[Ref]) -> Result<Value, String> {
        self.emit_at(self.cursor.get(), op, Flags::NONE, ty, operands)
    }

    /// Every instruction comes through here. It is copied into each caller, so few call it.
    #[inline(always)]
    pub(super) fn emit_at(
        &self,
        cursor: Cursor,
        op: Op,
        flags: Flags,
        ty: Type,
        operands: &[Ref],
    ) -> Result<Value, String> {
        let mut draft = self.draft.borrow_mut();
        if cursor.before != NONE || draft.is_terminator(draft.before(cursor)) {
            check_place(&draft, cursor, op)?;
        }
        let inst = Inst::new(op, flags, ty, self.origins.index(self.origin()));
        let index = draft.insert(cursor, inst, operands, self.discardable.get() && op.is_pure());
        if let Some(location) = self.location.get() {
            draft.notes.push((index, Note::Location(location)));
        }
        self.last.set(index);
        Ok(self.local(index, ty))
    }

    /// Emits an instruction with no operands somewhere other than at the insertion point.
    pub(super) fn emit_elsewhere(&self, cursor: Cursor, op: Op, ty: Type) -> Result<Value, String> {
        let here = self.cursor.replace(cursor);
        let result = self.emit(op, ty, &[]);
        self.cursor.set(here);
        result
    }

    #[inline]
    fn local(&self, index: u32, ty: Type) -> Value {
        Value { owner: self.local_owner, ty, at: Ref::Local(index) }
    }
}
