//! What is known of one text while it is read into a module.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{Cursor, Span};
use super::error::{Error, Result, check};
use super::nodes::{NodeText, Nodes};
use super::signatures::Match;
use super::source::Source;
use super::token::{Name, Token};
use crate::linking::{Comdat, DllStorage, ThreadLocal, UnnamedAddr, Visibility};
use crate::{
    AddressSpace, Attribute, Convention, Function, Linkage, Metadata, Module, Place, Target, Type,
    VOID, Value,
};

/// How deeply brackets may nest, and definitions may lead to others that they need first.
const MAX_NESTING: u32 = 200;

pub(super) struct Reader<'a> {
    pub module: &'a Module,
    pub source: &'a Source<'a>,
    pub c: Cursor<'a>,
    depth: u32,
    /// Where the target keeps functions.
    pub code: AddressSpace,
    /// Whether `ptr` has come up, after which pointees no longer count.
    pub is_opaque: bool,
    /// Whether a typed pointer has come up.
    pub has_pointees: bool,
    /// Where each struct is defined that comes after some symbol, and where the last is that it holds.
    pub late_structs: FxHashMap<Type, [usize; 2]>,
    /// The attributes that were left out, each list with the type that it was found to suit.
    pub dropped_attributes: FxHashSet<(Type, Vec<(Place, Attribute)>)>,
    /// Each kind of metadata with the number of a node that was found to suit it.
    pub checked_attachments: FxHashSet<[&'a str; 2]>,
    pub named_types: FxHashMap<Name<'a>, NamedType>,
    /// The bodies of the named structs that have yet to get their fields.
    pub incomplete: FxHashMap<Type, Cursor<'a>>,
    /// The structs that are packed by hand, if the text aligns `i128` further than the module does.
    pub padded: Option<Padding>,
    pub groups: FxHashMap<u32, Rc<AttributeList>>,
    pub comdats: FxHashMap<Name<'a>, Comdat>,
    pub symbols: Vec<Symbol<'a>>,
    pub symbol_indices: FxHashMap<Name<'a>, usize>,
    pub intrinsics: FxHashMap<String, Rc<Intrinsic>>,
    /// The blocks of each function whose addresses are taken, with each address once it is known.
    pub block_addresses: FxHashMap<Name<'a>, FxHashMap<Name<'a>, (Token<'a>, Option<Value>)>>,
    /// How many addresses a constant integer adds, and how many it subtracts, unless that is one and none.
    pub address_counts: FxHashMap<Value, [u32; 2]>,
    pub nodes: Nodes,
    /// The specialized nodes that are declared, and have yet to be defined.
    pub undefined_nodes: Vec<(Metadata, NodeText)>,
    /// Whether debug information has come as records, or else as calls.
    pub has_debug_records: Option<bool>,
}

#[derive(Clone, Copy)]
pub(super) enum NamedType {
    Struct(Type),
    /// Another name for the type that a definition spells, with that type once it is read.
    Alias(Span, Option<Type>),
}

#[derive(Default)]
pub(super) struct Padding {
    pub structs: FxHashMap<Type, PaddedStruct>,
    /// The named struct that stands for each literal one.
    pub literals: FxHashMap<Type, Type>,
}

#[derive(Clone)]
pub(super) struct PaddedStruct {
    /// The alignment that the text gives it.
    pub align: u64,
    /// Where each field of the text is among the fields and their padding.
    pub indices: Rc<[u32]>,
}

#[derive(Clone, Default)]
pub(super) struct AttributeList {
    pub all: Vec<(Place, Attribute)>,
    /// What the builder does not check.
    pub needs: Vec<(Place, Need)>,
    /// That of a function's code.
    pub align: Option<u64>,
}

/// What an attribute asks of the place where it stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Integer(Type),
    Float,
    Pointer,
    Call,
    NoCall,
    Intrinsic,
}

/// An intrinsic under the name that a text gives it.
pub(super) struct Intrinsic {
    /// `None` for one that passes on unchecked.
    pub known: Option<Match>,
    /// `None` if the target needs something else in its place.
    pub function: Option<Function>,
    pub ty: Type,
}

/// A function, a global or an alias.
pub(super) struct Symbol<'a> {
    pub header: Rc<Header<'a>>,
    /// Its name in the module.
    pub name: String,
    pub role: Role,
    /// Its address, with the type that this text gives it.
    pub address: Option<Value>,
    pub function: Option<Function>,
    /// The attributes that state a type, as the definition that is kept has them.
    pub passed_types: Vec<(Place, Attribute)>,
    pub bounds: Bounds,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// This text says what the module holds under the name.
    Provides,
    /// The same, in the place of a declaration or a weaker definition that the module has.
    Replaces,
    /// Another text provides it, or the module has it already.
    Refers,
    Unused,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    pub block: [Option<u32>; 3],
    pub max_threads: [Option<u32>; 3],
    pub min_blocks: Option<u32>,
}

/// All that a definition says of a symbol, with cursors at the parts that need other symbols.
pub(super) struct Header<'a> {
    pub name: Name<'a>,
    pub token: Token<'a>,
    pub span: Span,
    pub kind: SymbolKind<'a>,
    /// The type of the function, or of what the address leads to.
    pub ty: Type,
    /// The body, the value, or what an alias stands for.
    pub definition: Option<Cursor<'a>>,
    pub binding: Binding,
    pub placement: Placement<'a>,
}

pub(super) enum SymbolKind<'a> {
    Function(Prototype<'a>),
    Variable {
        space: AddressSpace,
        is_constant: bool,
        is_externally_initialized: bool,
    },
    Alias,
    /// An array with `appending` linkage.
    List,
}

pub(super) struct Prototype<'a> {
    pub convention: Convention,
    pub attributes: AttributeList,
    pub param_names: Vec<Option<Token<'a>>>,
    pub personality: Option<Cursor<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub linkage: Linkage,
    pub dso_local: bool,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    pub thread_local: Option<ThreadLocal>,
    pub unnamed_addr: Option<UnnamedAddr>,
}

#[derive(Default)]
pub(super) struct Placement<'a> {
    pub section: Option<String>,
    pub comdat: Option<Name<'a>>,
    pub align: Option<u64>,
    pub attachments: Vec<Cursor<'a>>,
}

/// libdevice asks about the GPU through an ordinary name, which llc treats as an intrinsic's.
pub(super) fn is_intrinsic(name: &str) -> bool {
    name.starts_with("llvm.") || name == "__nvvm_reflect"
}

fn code_space(target: &Target) -> AddressSpace {
    let scratch = Module::new("", target.clone());
    let address = Value::from(scratch.declare("f", Type::function(VOID, &[])));
    address.ty().address_space().unwrap_or_default()
}

impl<'a> Header<'a> {
    pub fn is_local(&self) -> bool {
        matches!(self.binding.linkage, Linkage::Internal | Linkage::Private)
            || matches!(self.name, Name::Number(_))
    }

    pub fn prototype(&self) -> Option<&Prototype<'a>> {
        if let SymbolKind::Function(prototype) = &self.kind { Some(prototype) } else { None }
    }

    pub fn is_intrinsic(&self) -> bool {
        self.prototype().is_some() && is_intrinsic(self.name.text())
    }
}

impl Symbol<'_> {
    pub fn is_provided(&self) -> bool {
        matches!(self.role, Role::Provides | Role::Replaces)
    }
}

impl<'a> Reader<'a> {
    pub fn new(module: &'a Module, source: &'a Source<'a>) -> Reader<'a> {
        Reader {
            module,
            source,
            c: source.cursor(Span { start: 0, end: 0, line: 1 }),
            depth: 0,
            code: code_space(module.target()),
            is_opaque: false,
            has_pointees: false,
            late_structs: FxHashMap::default(),
            dropped_attributes: FxHashSet::default(),
            checked_attachments: FxHashSet::default(),
            named_types: FxHashMap::default(),
            incomplete: FxHashMap::default(),
            padded: None,
            groups: FxHashMap::default(),
            comdats: FxHashMap::default(),
            symbols: Vec::new(),
            symbol_indices: FxHashMap::default(),
            intrinsics: FxHashMap::default(),
            block_addresses: FxHashMap::default(),
            address_counts: FxHashMap::default(),
            nodes: Nodes::default(),
            undefined_nodes: Vec::new(),
            has_debug_records: None,
        }
    }

    /// Reads something that may hold more of its kind.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        check!(
            self.c,
            self.c.token,
            self.depth < MAX_NESTING,
            "this nests more than {MAX_NESTING} deep"
        );
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads from another place, which is then the origin of what is built.
    pub fn elsewhere<T>(
        &mut self,
        place: Cursor<'a>,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut here = std::mem::replace(&mut self.c, place);
        self.mark_line();
        let result = self.nested(read).and_then(|it| self.check_builder().map(|()| it));
        std::mem::swap(&mut self.c, &mut here);
        self.mark_line();
        result
    }

    pub fn read_span<T>(
        &mut self,
        span: Span,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.elsewhere(self.source.cursor(span), read)
    }

    /// Makes the cursor's line the origin of what is built.
    pub fn mark_line(&mut self) {
        self.module.set_origin(Some(self.source.line(self.c.line())));
    }

    /// Stops at the builder's first mistake.
    pub fn check_builder(&self) -> Result {
        let Some(error) = self.module.error() else { return Ok(()) };
        let explained = self.source.explain(error);
        Err(explained
            .unwrap_or_else(|| Error::in_file(self.source.name(), error.message()))
            .recorded())
    }

    /// Keeps the module from being finished. An earlier mistake of the builder is the cause, if there is one.
    pub fn record(&self, error: Error) -> Error {
        if error.is_recorded() {
            return error;
        }
        self.check_builder().err().unwrap_or_else(|| {
            self.module.set_origin(Some(self.source.line(error.excerpt().map_or(1, |it| it.line))));
            self.module.fail(error.message());
            error.recorded()
        })
    }
}
