//! A module under construction.

use std::cell::{Cell, OnceCell, RefCell};

use super::body::Inst;
use super::build::call::{Assembly, CallForm};
use super::constant::ConstantPool;
use super::draft::Draft;
use super::error::{Error, Origin, Origins, ensure};
use super::finished::FinishedModule;
use super::function::{Function, FunctionData};
use super::global::GlobalData;
use super::interner::Interner;
use super::layout::NamedStruct;
use super::metadata::MetadataTable;
use super::names::{self, Namespace};
use super::strings::StringSet;
use super::target::Target;

use super::value::{Owner, Value};
use super::verify::verify_module;

/// Everything that a module holds.
#[derive(Clone, Debug)]
pub(crate) struct Contents {
    pub name: String,
    pub target: Target,
    pub constants: ConstantPool,
    pub structs: Vec<NamedStruct>,
    pub struct_indices: Interner,
    pub struct_names: Namespace,
    pub globals: Vec<GlobalData>,
    pub functions: Vec<FunctionData>,
    pub call_forms: Vec<CallForm>,
    pub assembly: Vec<Assembly>,
    pub metadata: MetadataTable,
    pub line_tables: bool,
    /// The files that source locations name.
    pub files: StringSet,
    /// The Rust lines that instructions name. It is filled when the module is finished.
    pub origins: Vec<Origin>,
    /// The functions and globals that the caller named, and those names.
    items: Vec<Item>,
    item_names: StringSet,
}

impl Contents {
    pub(super) fn item(&self, name: &str) -> Option<Item> {
        Some(self.items[self.item_names.find(name)? as usize])
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = (&str, &Item)> {
        (0..).zip(&self.items).map(|(index, item)| (self.item_names.get(index), item))
    }

    /// Lets a name, if it is free and not empty, stand for an item.
    pub(super) fn add_item(&mut self, name: &str, item: Item) {
        if !name.is_empty() && self.item_names.insert(name).1 {
            self.items.push(item);
        }
    }

    /// The Rust line that built an instruction.
    pub(crate) fn origin(&self, inst: &Inst) -> Origin {
        self.origins[inst.origin as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Item {
    Function(Function),
    Global(Value),
}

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
    pub(crate) contents: RefCell<Contents>,
    pub(super) error: OnceCell<Error>,
    /// The line that called the outermost running helper.
    pub(super) blamed: Cell<Option<Origin>>,
    pub(super) origins: Origins,
    pub(super) folding: Cell<bool>,
    /// The memory of the last draft, to be used again.
    pub(super) spare_draft: Cell<Draft>,
    pub(super) call_form_indices: RefCell<Interner>,
    target: Target,
    symbols: RefCell<Namespace>,
}

impl Module {
    /// An empty module.
    #[track_caller]
    pub fn new(name: &str, target: Target) -> Module {
        let contents = Contents {
            name: name.to_owned(),
            target: target.clone(),
            constants: ConstantPool::default(),
            structs: Vec::new(),
            struct_indices: Interner::new(),
            struct_names: Namespace::default(),
            globals: Vec::new(),
            functions: Vec::new(),
            call_forms: Vec::new(),
            assembly: Vec::new(),
            metadata: MetadataTable::default(),
            line_tables: false,
            files: StringSet::default(),
            origins: Vec::new(),
            items: Vec::new(),
            item_names: StringSet::default(),
        };
        let module = Module {
            owner: Owner::fresh(),
            contents: RefCell::new(contents),
            error: OnceCell::new(),
            blamed: Cell::new(None),
            origins: Origins::new(),
            folding: Cell::new(true),
            spare_draft: Cell::default(),
            call_form_indices: RefCell::default(),
            target,
            symbols: RefCell::default(),
        };
        if let Some(problem) = module.target.problem() {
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
    /// - `select` on a constant is one of its arms.
    pub fn set_folding(&self, enabled: bool) {
        self.folding.set(enabled);
    }

    /// Switches line tables, which are off at first.
    ///
    /// Each instruction gets the place given to [`Builder::set_location`](crate::Builder::set_location),
    /// or else the Rust line that built it. In PTX they become `.loc` directives.
    pub fn set_line_tables(&self, enabled: bool) {
        self.contents.borrow_mut().line_tables = enabled;
    }

    /// Checks what is left to check, and gives the module as data that can be printed or run.
    pub fn finish(self) -> Result<FinishedModule, Error> {
        if let Some(error) = self.error.into_inner() {
            return Err(error);
        }
        let contents =
            Contents { origins: self.origins.lines.into_inner(), ..self.contents.into_inner() };
        verify_module(&contents)?;
        Ok(FinishedModule { contents })
    }

    #[inline(never)]
    pub(super) fn item(&self, name: &str) -> Option<Item> {
        self.contents.borrow().item(name)
    }

    /// A legal and unique symbol that is as near to `name` as the target allows.
    pub(super) fn claim_symbol(&self, name: &str) -> Result<String, String> {
        ensure!(
            !name.starts_with("llvm."),
            "`{name}` is in LLVM's own namespace, where llc accepts any misspelling: \
             use the builder's method for it, or declare_intrinsic"
        );
        let name = if name.is_empty() { "unnamed" } else { name };
        let (mut symbol, separator) = match self.target.is_gpu() {
            true => (names::ptx_symbol(name), '_'),
            false => (names::cpu_symbol(name, self.target.has_part("windows")), '.'),
        };
        self.symbols.borrow_mut().claim(&mut symbol, separator);
        // A suffix can make a name that llc keeps for itself, such as `k_param_1`.
        while self.target.is_gpu() && names::ptx_symbol(&symbol) != symbol {
            symbol.push('_');
            self.symbols.borrow_mut().claim(&mut symbol, separator);
        }
        Ok(symbol)
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Module");
        fields.field("target", &self.target).field("error", &self.error()).finish_non_exhaustive()
    }
}
