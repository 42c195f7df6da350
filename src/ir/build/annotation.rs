//! Comments, and metadata on instructions.

use std::ops::Range;

use crate::ir::body::Note;
use crate::ir::builder::Builder;
use crate::ir::error::{bail, ensure};
use crate::ir::eval::mask;
use crate::ir::global::log2_align;
use crate::ir::lists::Gather;
use crate::ir::metadata::{Metadata, MetadataItem};
use crate::ir::module::Module;
use crate::ir::opcode::Op;
use crate::ir::types::{I64, VOID};
use crate::ir::value::{Instruction, Value};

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

/// The kinds of metadata that have rules, and the method that keeps them.
const RESERVED: [(&str, &str); 8] = [
    ("range", "promise"),
    ("nonnull", "promise"),
    ("align", "promise"),
    ("dereferenceable", "promise"),
    ("invariant.load", "promise"),
    ("alias.scope", "promise"),
    ("noalias", "promise"),
    ("dbg", "set_location"),
];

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
        let text = self.draft.borrow_mut().strings.push(text);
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
        self.checked("promise", self.note_promise(instruction.into(), promise));
    }

    /// Attaches metadata to an instruction, such as `llvm.loop` to a branch, in place of any of
    /// the same kind. The caller vouches for the node if LLVM gives the kind a meaning.
    #[track_caller]
    pub fn attach(&self, instruction: impl Into<Instruction>, kind: &str, node: Metadata) {
        let instruction = instruction.into();
        self.build("attach", || {
            ensure!(!kind.is_empty(), "the kind is empty");
            match RESERVED.iter().find(|(reserved, _)| *reserved == kind) {
                Some((_, method)) => Err(format!("`{kind}` has rules: use {method}")),
                None => self.note_metadata(self.inst_index(instruction)?, kind, node),
            }
        });
    }

    #[inline(never)]
    #[track_caller]
    fn note_promise(&self, instruction: Instruction, promise: Promise) -> Result<Value, String> {
        let (_site, index) = (self.call_site(), self.inst_index(instruction)?);
        let (kind, items) = self.promise_node(index, &promise)?;
        self.note_metadata(index, kind, self.metadata(&items))
    }

    fn note_metadata(&self, inst: u32, kind: &str, node: Metadata) -> Result<Value, String> {
        let (kind, node) =
            (self.contents.borrow_mut().metadata.kinds.insert(kind).0, self.node_index(node)?);
        self.draft.borrow_mut().notes.push((inst, Note::Metadata { kind, node }));
        Ok(Value::INVALID)
    }

    fn promise_node(
        &self,
        index: u32,
        promise: &Promise,
    ) -> Result<(&'static str, Vec<MetadataItem<'static>>), String> {
        let inst = self.draft.borrow().insts[index as usize];
        let (load, call) = (matches!(inst.op, Op::Load(_)), matches!(inst.op, Op::Call(_)));
        let writes = matches!(inst.op, Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_));
        let (pointer, access) = (load && inst.ty.is_pointer(), load || call || writes);
        let count = |bytes: u64| vec![self.constant(I64, bytes).into()];
        let nodes = |scopes: &[AliasScope]| scopes.iter().map(|scope| scope.0.into()).gather();
        Ok(match promise {
            Promise::Range(range) if (load || call) && inst.ty.is_int() => {
                let width = inst.ty.bits().unwrap_or(0);
                let partial = width == 128 || range.end.abs_diff(range.start) >> width == 0;
                ensure!(!range.is_empty() && partial, "{range:?} is empty or all of {}", inst.ty);
                let (first, last) = (range.start, range.end - 1);
                let (start, last) = (self.constant(inst.ty, first), self.constant(inst.ty, last));
                let end = self.as_u128(last).unwrap_or(0).wrapping_add(1) & mask(width);
                ("range", vec![start.into(), self.scalar(inst.ty, end).into()])
            }
            Promise::NonNull if pointer => ("nonnull", Vec::new()),
            Promise::Align(bytes) if pointer => {
                log2_align(*bytes).map(|_| ("align", count(*bytes)))?
            }
            Promise::Dereferenceable(bytes) if pointer => ("dereferenceable", count(*bytes)),
            Promise::Invariant if load => ("invariant.load", Vec::new()),
            Promise::InScopes(scopes) if access => ("alias.scope", nodes(scopes)),
            Promise::NoAlias(scopes) if access => ("noalias", nodes(scopes)),
            _ => {
                bail!("{promise:?} cannot describe a {} of {}", inst.op.mnemonic(), inst.ty);
            }
        })
    }
}
