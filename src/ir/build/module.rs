//! A module under construction.

use std::cell::{Cell, OnceCell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::draft::Draft;
use super::value::{Owner, Value};
use crate::ir::data::*;
use crate::ir::rules::{CheckedNodes, Intrinsic};
use crate::ir::target::Target;

/// A module under construction: functions, globals, constants and metadata for one [`Target`].
///
/// No call on a module or its builders returns a `Result` or panics. The first mistake is kept with
/// the caller's file and line, and [`finish`](Self::finish) returns it.
///
/// ```
/// use llscribe::{I32, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64());
/// module.function("twice", I32, [I32], |b, [x]| b.mul(x, 2));
/// let text = module.finish()?.to_string();
/// assert!(text.contains("%1 = mul i32 %0, 2\n  ret i32 %1"));
/// # Ok::<(), llscribe::Error>(())
/// ```
pub struct Module {
    pub(crate) owner: Owner,
    pub(crate) data: RefCell<ModuleData>,
    pub(super) error: OnceCell<Error>,
    /// The line that called the outermost running helper.
    pub(super) blamed: Cell<Option<Caller>>,
    /// A cache by the address of the caller, since every instruction needs the id of its origin.
    pub(super) recent_origins: [Cell<Option<(Origin, OriginId)>>; 256],
    pub(super) folding: Cell<bool>,
    /// The function and the place in the source of each builder. A mistake is put down to the last.
    pub(super) open_builders: RefCell<Vec<(FunctionId, Option<SourcePlace>)>>,
    /// The memory of the last draft, to be used again.
    pub(super) spare_draft: Cell<Draft>,
    pub(super) tables: RefCell<Tables>,
    target: Target,
}

/// An intrinsic, with the types of its result and its operands.
pub(super) type IntrinsicKey = (Intrinsic, Type, SmallVec<[Type; 4]>);

/// What only building needs to look up.
#[derive(Default)]
pub(super) struct Tables {
    pub symbols: Namespace,
    /// The functions whose symbols the user has been told, which therefore stay.
    pub told: FxHashSet<Ref>,
    pub struct_names: Namespace,
    pub intrinsics: FxHashMap<IntrinsicKey, (Value, CallId)>,
    /// How many values and types the text of each pooled constant spells out.
    pub constant_sizes: IdVec<ConstantId, u64>,
    /// The address that `c_string` gave for each constant array.
    pub strings: FxHashMap<Ref, Value>,
    pub checked_metadata: CheckedNodes,
    /// The functions that a mistake kept from being sealed, as far as they got.
    pub abandoned: Vec<(FunctionId, Draft)>,
}

impl Module {
    /// An empty module.
    #[track_caller]
    pub fn new(name: &str, target: Target) -> Module {
        let layout = target.check().and_then(|()| target.data_layout());
        let (problem, types) = (layout.clone().err(), TypeLayouts::new(layout.unwrap_or_default()));
        let module = Module {
            owner: Owner::fresh(),
            data: ModuleData { name: name.to_owned(), types, ..Default::default() }.into(),
            error: OnceCell::new(),
            blamed: Cell::new(None),
            recent_origins: [const { Cell::new(None) }; 256],
            folding: Cell::new(true),
            open_builders: RefCell::default(),
            spare_draft: Cell::default(),
            tables: RefCell::default(),
            target,
        };
        if let Some(problem) = problem {
            module.fail(problem);
        }
        module
    }

    /// What the module is written for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Switches folding, which is on at first. It does just this, to scalars:
    ///
    /// - arithmetic, comparisons and casts of constants are computed, unless the result would be
    ///   NaN, poison or undefined;
    /// - `x + 0`, `x - 0`, `x | 0`, `x ^ 0`, `x & -1`, `x * 1`, `x / 1` and shifts by 0 are `x`;
    /// - `x * 0`, `x & 0` and `x % 1` are 0 (these two lines are for integers only);
    /// - `select` on a constant is one of its arms, and a comparison of a NaN with `x` is constant.
    pub fn set_folding(&self, enabled: bool) {
        self.folding.set(enabled);
    }

    /// Whether folding is on.
    pub fn is_folding(&self) -> bool {
        self.folding.get()
    }

    /// The address of the function or global that was given this name.
    pub(super) fn lookup(&self, name: &str) -> Option<Value> {
        self.data.borrow().names.get(name).map(|&address| self.handle(address))
    }

    pub(super) fn constant_value(&self, ty: Type, at: Ref) -> Value {
        Value { owner: self.owner, ty, at }
    }

    /// A constant of this module as a value.
    pub(crate) fn handle(&self, constant: Ref) -> Value {
        self.constant_value(self.data.borrow().constant_type(constant), constant)
    }

    /// Lets a name, unless it is empty, stand for a new function or global. Gives its address.
    pub(super) fn register(&self, name: &str, address: Ref) -> Value {
        if !name.is_empty() {
            self.data.borrow_mut().names.insert(name.to_owned(), address);
        }
        self.handle(address)
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Module");
        fields.field("target", &self.target).field("error", &self.error()).finish_non_exhaustive()
    }
}
