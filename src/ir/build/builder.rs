//! The builder of one function: its blocks and its insertion point.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::draft::{Cursor, Draft};
use super::forward::{check_placeholders, dissolve_copies};
use super::module::Module;
use super::seal::{check_terminators, seal};
use super::value::{Block, Function, Instruction, Owner, Value};
use crate::ir::data::*;
use crate::ir::verify::{verify_landing_pads, verify_ssa};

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
    pub(super) function_type: Type,
    /// Not the module's `owner`, which owns constants.
    pub(super) local_owner: Owner,
    pub(super) draft: RefCell<Draft>,
    pub(super) cursor: Cell<Cursor>,
    pub(super) fast_math: Cell<Flags>,
    pub(super) discardable: Cell<bool>,
    pub(super) last: Cell<Option<InstId>>,
    pub(super) source: Cell<Option<SourcePlace>>,
    pub(super) facts: RefCell<FxHashMap<Value, Fact>>,
    pub(super) states: RefCell<Vec<Rc<dyn Any>>>,
}

/// What is known about an integer, and does not follow from its instruction.
#[derive(Clone, Copy)]
pub(crate) enum Fact {
    /// It is in `0..bound`.
    Below(u64),
    /// It is promised to equal this value.
    Equals(Value),
    /// It is a loop's counter. It has an `end` if it counts up, and then stays below that.
    Counter { start: Value, step: Value, end: Option<Value>, unsigned: bool },
}

/// Runs `build` under a setting, which ends also if a panic leaves it.
pub(super) fn with_setting<T: Copy, R>(cell: &Cell<T>, value: T, build: impl FnOnce() -> R) -> R {
    struct Restore<'a, T: Copy>(&'a Cell<T>, T);
    impl<T: Copy> Drop for Restore<'_, T> {
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }
    let _restore = Restore(cell, cell.replace(value));
    build()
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
        let _site = self.call_site();
        self.edit("define", function, |data| {
            ensure!(data.intrinsic.is_none(), "`{}` is an intrinsic", data.symbol);
            let before = std::mem::replace(&mut data.definition, Definition::Begun);
            require!(matches!(before, Definition::Absent), "`{}` is defined twice", data.symbol)
        });
        let mut draft = self.spare_draft.take();
        let origin = self.origin_id(Origin { caller: self.caller(), source: None });
        function.ty().signature().1.iter().for_each(|&ty| draft.add_param(ty, origin));
        let builder = Builder::new(self, function, draft);
        builder.position_at_end(builder.block("entry"));
        builder
    }

    /// A copy of the data in which each function that a mistake cut short has what it got.
    pub(crate) fn data_so_far(&self) -> ModuleData {
        let mut data = self.data.borrow().clone();
        for (id, draft) in &self.tables.borrow().abandoned {
            data.functions[*id].definition = Definition::Sealed(seal(&mut draft.clone()).0);
        }
        data
    }
}

impl<'m> Builder<'m> {
    pub(super) fn new(module: &'m Module, function: Function, draft: Draft) -> Builder<'m> {
        let builder = Builder {
            module,
            function,
            function_type: function.ty(),
            local_owner: Owner::fresh(),
            draft: RefCell::new(draft),
            cursor: Cell::new(Cursor { block: BlockId::ENTRY, before: None }),
            fast_math: Cell::default(),
            discardable: Cell::default(),
            last: Cell::default(),
            source: Cell::default(),
            facts: RefCell::default(),
            states: RefCell::default(),
        };
        module.open_builders.borrow_mut().extend(builder.function_id().map(|id| (id, None)));
        builder
    }
}

impl Deref for Builder<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.module
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        let mut draft = self.draft.take();
        self.leave_open_builders();
        let Some(id) = self.function_id().filter(|_| !std::thread::panicking()) else { return };
        if self.error().is_none()
            && let Err(error) = self.store_body(id, &mut draft)
        {
            let _ = self.error.set(self.data.borrow().within(id, error));
        }
        match self.error() {
            Some(_) => self.tables.borrow_mut().abandoned.push((id, draft)),
            None => self.spare_draft.set(draft.recycled()),
        }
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
        let params = self.function_type.signature().1.iter().enumerate();
        params.map(|(index, &ty)| self.local(InstId::new(index), ty)).collect()
    }

    /// A new, empty block. Blocks appear in the text in the order in which they are first entered.
    #[track_caller]
    pub fn block(&self, name: &str) -> Block {
        let mut draft = self.draft.borrow_mut();
        let name = draft.strings.add(name);
        Block { owner: self.local_owner, id: draft.add_block(name, self.caller()) }
    }

    /// The block that the insertion point is in.
    pub fn current_block(&self) -> Block {
        Block { owner: self.local_owner, id: self.cursor.get().block }
    }

    /// Whether the insertion point is just after a terminator, so that nothing more can go there.
    pub fn is_terminated(&self) -> bool {
        let draft = self.draft.borrow();
        draft.is_terminator(draft.before(self.cursor.get()))
    }

    /// Moves the insertion point to the end of a block.
    #[track_caller]
    pub fn position_at_end(&self, block: Block) {
        if self.checked("position_at_end", self.own(block.operand())).is_some() {
            self.move_to(Cursor { block: block.id, before: None });
        }
    }

    /// Moves the insertion point to the start of a block, after its phis and its `landingpad`.
    #[track_caller]
    pub fn position_at_start(&self, block: Block) {
        if self.checked("position_at_start", self.own(block.operand())).is_some() {
            let cursor = self.draft.borrow().after_landing_pad(block.id);
            self.move_to(cursor);
        }
    }

    /// Moves the insertion point to just before an instruction.
    #[track_caller]
    pub fn position_before(&self, instruction: impl Into<Instruction>) {
        if let Some(inst) = self.checked("position_before", self.inst_id(instruction.into())) {
            self.move_to(Cursor { before: Some(inst), ..self.cursor.get() });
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
        self.draft.borrow_mut().split(cursor, tail.id);
        self.cursor.set(Cursor { before: None, ..cursor });
        tail
    }

    /// The instruction that this builder made last, which is how to name one that has no result.
    pub fn last_instruction(&self) -> Option<Instruction> {
        Some(Instruction { owner: self.local_owner, at: Ref::Local(self.last.get()?) })
    }

    /// Names a value in the text, and returns it. Any name is made legal and unique. The first
    /// name stays, and constants have none.
    #[track_caller]
    pub fn name(&self, name: &str, value: Value) -> Value {
        if let Some(Value { at: Ref::Local(inst), .. }) = self.checked("name", self.own(value))
            && !name.is_empty()
        {
            let mut draft = self.draft.borrow_mut();
            let name = draft.strings.add(name);
            draft.names.push((inst, name));
        }
        value
    }

    /// Runs `build`, and later drops the instructions that it made if they have no effect and
    /// nothing uses them. Other instructions always reach the text.
    pub fn only_if_used<R>(&self, build: impl FnOnce() -> R) -> R {
        with_setting(&self.discardable, true, build)
    }

    /// Runs `build` at the start of the entry block, so that what it makes can be used anywhere.
    pub(crate) fn at_entry<R>(&self, build: impl FnOnce() -> R) -> R {
        let here = self.cursor.replace(self.draft.borrow().after_phis(BlockId::ENTRY));
        let result = build();
        self.move_to(here);
        result
    }

    /// Whether instructions follow the insertion point in its block.
    pub(crate) fn is_inside_block(&self) -> bool {
        self.cursor.get().before.is_some()
    }

    pub(super) fn local(&self, inst: InstId, ty: Type) -> Value {
        Value { owner: self.local_owner, ty, at: Ref::Local(inst) }
    }

    /// The function's id, unless it is another module's or the result of a mistake.
    pub(crate) fn function_id(&self) -> Option<FunctionId> {
        match self.function.0 {
            Value { at: Ref::Function(id), owner, .. } if owner == self.module.owner => Some(id),
            _ => None,
        }
    }

    fn store_body(&self, id: FunctionId, draft: &mut Draft) -> Blamed {
        check_terminators(draft)?;
        let data = self.data.borrow();
        check_placeholders(&data, draft)?;
        let (body, graph) = seal(draft);
        if self.has_personality() {
            verify_landing_pads(&data, &body)?;
        }
        verify_ssa(&data, &body, &graph)?;
        drop(data);
        let body = if dissolve_copies(draft) { seal(draft).0 } else { body };
        self.data.borrow_mut().functions[id].definition = Definition::Sealed(body);
        Ok(())
    }

    /// A copy of the module's data with this function as far as it has got.
    pub(crate) fn data_so_far(&self) -> ModuleData {
        let mut data = Module::data_so_far(self);
        if let Some(id) = self.function_id() {
            data.functions[id].definition =
                Definition::Sealed(seal(&mut self.draft.borrow().clone()).0);
        }
        data
    }

    /// A split may have moved the instruction that a saved cursor stands before.
    fn move_to(&self, Cursor { block, before }: Cursor) {
        let mut draft = self.draft.borrow_mut();
        let block = before.map_or(block, |inst| draft.block_of(inst));
        draft.enter(block);
        self.cursor.set(Cursor { block, before });
    }
}
