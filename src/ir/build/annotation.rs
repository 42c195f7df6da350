//! Comments, and metadata on instructions.

use std::ops::Range;

use super::builder::{Builder, Fact};
use super::metadata::{Metadata, MetadataItem};
use super::module::Module;
use super::value::{Instruction, Value};
use crate::ir::data::*;
use crate::ir::rules::{check_attachment, range_bits};

/// A promise about an instruction, for [`Builder::promise`]. Breaking one is undefined.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Promise {
    /// The integer that a load or a call gives lies in this range.
    Range(Range<i128>),
    /// The pointer that a load gives is not null.
    NonNull,
    /// The pointer that a load gives is a multiple of so many bytes.
    Align(u64),
    /// So many bytes can be read at the pointer that a load gives.
    Dereferenceable(u64),
    /// The memory that a load reads never changes.
    Invariant,
    /// A memory access belongs to these scopes.
    InScopes(Vec<AliasScope>),
    /// A memory access touches nothing that the accesses of these scopes do.
    NoAlias(Vec<AliasScope>),
}

/// A set of memory accesses that others can promise not to alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AliasScope(Metadata);

impl Module {
    /// The alias scope of this name, in the module's one domain.
    pub fn alias_scope(&self, name: &str) -> AliasScope {
        let domain = self.metadata(&["llscribe".into()]);
        AliasScope(self.metadata(&[name.into(), domain.into()]))
    }
}

/// # Comments and metadata
impl Builder<'_> {
    /// Puts a comment in the text.
    #[track_caller]
    pub fn comment(&self, text: &str) {
        let text = self.draft.borrow_mut().strings.add(text);
        self.build("comment", || self.emit(Op::Comment(text), VOID, &[]));
    }

    /// Tells LLVM something about a load, a store or a call.
    ///
    /// ```
    /// use llscribe::{I32, Module, Promise, Target};
    ///
    /// let module = Module::new("demo", Target::host());
    /// module.function("digit", I32, [I32.ptr()], |b, [p]| {
    ///     let digit = b.load(p);
    ///     b.promise(digit, Promise::Range(0..10));
    ///     digit
    /// });
    /// assert!(module.finish()?.to_string().ends_with("!0 = !{i32 0, i32 10}\n"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn promise(&self, instruction: impl Into<Instruction>, promise: Promise) {
        let instruction = instruction.into();
        self.attempt("promise", || {
            let inst = self.defining_inst(instruction)?;
            let (kind, items) = self.promise_node(inst, &promise)?;
            if let Promise::Range(Range { start: 0.., end }) = promise
                && let Ok(bound) = end.try_into()
            {
                self.note(self.original(inst).result, Fact::Below(bound));
            }
            self.attach_node(inst, kind, self.metadata(&items))
        });
    }

    /// Attaches metadata to an instruction, such as `llvm.loop` to a branch, in place of any of
    /// the same kind. The node's form is checked for the kinds that LLVM checks. The caller vouches for
    /// what it says.
    #[track_caller]
    pub fn attach(&self, instruction: impl Into<Instruction>, kind: &str, node: Metadata) {
        let instruction = instruction.into();
        self.attempt("attach", || {
            ensure!(!kind.is_empty(), "the kind is empty");
            ensure!(kind != "dbg", "`dbg` has rules: use set_location");
            let (inst, id) = (self.defining_inst(instruction)?, self.node_id(node)?);
            let draft = self.draft.borrow();
            let checked = &mut self.tables.borrow_mut().checked_metadata;
            check_attachment(&self.data.borrow(), draft.insts.get(inst), kind, id, checked)?;
            // LLVM reads a range of lanes only from 17 on, and it is no more than a hint.
            if kind == "range" && draft.insts.ty(inst).lanes().is_some() {
                return Ok(());
            }
            drop(draft);
            self.attach_node(inst, kind, node)
        });
    }

    /// Has the simulator check a coordinate against a size, if anything else uses them.
    pub(crate) fn check_index(&self, dim: usize, coordinate: Value, size: Value) {
        if self.as_u128(coordinate).zip(self.as_u128(size)).is_none_or(|(at, size)| at >= size) {
            self.instruction(Op::CheckIndex(dim as u32), VOID, &[coordinate, size]);
        }
    }

    fn attach_node(&self, inst: InstId, kind: &str, node: Metadata) -> Checked {
        let kind = self.data.borrow_mut().metadata.kind(kind);
        let attachments = &mut self.draft.borrow_mut().attachments;
        self.node_id(node).map(|node| attachments.push(Attachment { inst, kind, node }))
    }

    fn promise_node(&self, inst: InstId, it: &Promise) -> Checked<(&str, Vec<MetadataItem<'_>>)> {
        let Inst { mut op, ty, .. } = self.draft.borrow().insts.get(inst);
        let (load, call) = (matches!(op, Op::Load(_)), op.call().is_some());
        let (pointer, access) = (load && ty.is_pointer(), call || op.memory_use().is_some());
        let count = |bytes: u64| vec![self.constant(I64, bytes).into()];
        let nodes = |scopes: &[AliasScope]| scopes.iter().map(|scope| scope.0.into()).collect();
        Ok(match it {
            Promise::Range(range) if (load || call) && ty.is_int() => {
                ("range", range_bits(range, ty)?.map(|bits| self.scalar(ty, bits).into()).into())
            }
            Promise::NonNull if pointer => ("nonnull", Vec::new()),
            Promise::Align(bytes) if pointer => ("align", count(Align::new(*bytes)?.bytes())),
            Promise::Dereferenceable(bytes) if pointer => ("dereferenceable", count(*bytes)),
            Promise::Invariant if load => ("invariant.load", Vec::new()),
            Promise::InScopes(scopes) if access => ("alias.scope", nodes(scopes)),
            Promise::NoAlias(scopes) if access => ("noalias", nodes(scopes)),
            _ => bail!("{it:?} cannot describe a {} of {ty}", op.mnemonic()),
        })
    }
}
