//! What a linker and a loader are told about a symbol.

use super::body::Ref;
use super::id::{KindId, MetadataId, RecordId, ScopeId};
use super::opcode::{Align, keywords};
use super::origin::Caller;

keywords! {
    /// Who else can see a function or a global, and what happens if they define it too.
    Linkage {
        External "external" "Other modules can use it. With no definition, another module provides it."
        Internal "internal" "Only this module can use it."
        Private "private" "Like `Internal`, and it stays out of the symbol table."
        Weak "weak" "Another module's definition may replace it."
        WeakOdr "weak_odr" "Other modules may hold equivalent definitions."
        LinkOnce "linkonce" "Like `Weak`, and it may be dropped if unused."
        LinkOnceOdr "linkonce_odr" "Like `WeakOdr`, and it may be dropped if unused."
        AvailableExternally "available_externally" "Another module provides it. This equal definition is only for `opt` to use."
        Common "common" "A variable of zeros that the linker merges with others of its name."
        ExternWeak "extern_weak" "A declaration whose address is null if no module provides it."
    }
}

impl Linkage {
    pub(crate) fn is_local(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Private)
    }

    /// Whether a symbol with no definition can have it.
    pub(crate) fn suits_declaration(self) -> bool {
        matches!(self, Linkage::External | Linkage::ExternWeak)
    }
}

keywords! {
    /// Whether code outside a symbol's own library or executable can reach it.
    #[derive(Default)]
    Visibility {
        #[default] Default "default" "It can, and another library's definition may take its place."
        Hidden "hidden" "It cannot."
        Protected "protected" "It can, but the library itself always uses its own definition."
    }
}

keywords! {
    /// Where nothing depends on a symbol's address, so that equal ones may be merged.
    UnnamedAddr {
        Local "local_unnamed_addr" "In this module."
        Global "unnamed_addr" "Anywhere."
    }
}

keywords! {
    /// How a symbol crosses the edge of a Windows DLL.
    DllStorage {
        Import "dllimport" "A DLL provides it."
        Export "dllexport" "This DLL offers it."
    }
}

keywords! {
    /// Which of several comdats of one name the linker keeps. Only COFF has all of these.
    Comdat {
        Any "any" "Any one."
        ExactMatch "exactmatch" "Any one, and all must hold the same bytes."
        Largest "largest" "The largest."
        NoDeduplicate "nodeduplicate" "All of them."
        SameSize "samesize" "Any one, and all must have the same size."
    }
}

keywords! {
    /// How code finds its thread's copy of a variable. llc picks a faster model where it can.
    ThreadLocal {
        GeneralDynamic "thread_local" "It works everywhere."
        LocalDynamic "thread_local(localdynamic)" "The variable is in the code's own library."
        InitialExec "thread_local(initialexec)" "Its library is loaded with the program."
        LocalExec "thread_local(localexec)" "The variable and the code are in the executable."
    }
}

/// What few functions and globals have, and so is kept apart from them.
#[derive(Clone, Debug)]
pub(crate) struct Properties {
    pub visibility: Visibility,
    pub dso_local: bool,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub dll_storage: Option<DllStorage>,
    pub comdat: Option<String>,
    /// The line that last set one of the above.
    pub caller: Option<Caller>,
    /// A global holds these two itself.
    pub section: Option<String>,
    pub align: Option<Align>,
    pub personality: Option<Ref>,
    /// The function as a debugger sees it.
    pub scope: Option<ScopeId>,
    /// The global as a debugger sees it.
    pub variable: Option<RecordId>,
    pub attachments: Vec<(KindId, MetadataId)>,
}

impl Properties {
    pub const NONE: Properties = Properties {
        visibility: Visibility::Default,
        dso_local: false,
        unnamed_addr: None,
        dll_storage: None,
        comdat: None,
        caller: None,
        section: None,
        align: None,
        personality: None,
        scope: None,
        variable: None,
        attachments: Vec::new(),
    };
}

impl Default for Properties {
    fn default() -> Properties {
        Properties::NONE
    }
}

/// The arrays with `appending` linkage that LLVM gives a meaning.
pub(crate) const CONSTRUCTORS: &str = "llvm.global_ctors";
pub(crate) const DESTRUCTORS: &str = "llvm.global_dtors";
pub(crate) const USED: &str = "llvm.used";
pub(crate) const COMPILER_USED: &str = "llvm.compiler.used";
