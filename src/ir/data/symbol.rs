//! Functions and global variables: what a module defines or imports under a symbol.

use super::attribute::Attributes;
use super::body::{Body, Ref};
use super::error::Caller;
use super::opcode::{Align, keywords};
use super::types::{AddressSpace, Type};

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
    }
}

impl Linkage {
    pub(crate) fn is_local(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Private)
    }
}

keywords! {
    /// How arguments and results are passed.
    #[derive(Default)]
    Convention {
        #[default] C "ccc" "As C does on the target."
        Fast "fastcc" "As fast as LLVM can, with no stable interface."
        Cold "coldcc" "So that a seldom-made call disturbs its caller least."
        PtxKernel "ptx_kernel" "A GPU kernel, which only the host can launch."
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Definition {
    /// Another module provides it, or it is an intrinsic.
    Absent,
    /// A builder is at work on it.
    Begun,
    Sealed(Body),
    /// It stays out of the text: it is an intrinsic whose calls were all rewritten, or only the
    /// simulator runs it.
    Dropped,
}

/// What a kernel promises about its launches.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LaunchBounds {
    pub grid: Option<[u32; 3]>,
    pub block: Option<[u32; 3]>,
    /// The most threads in a block. An exact `block` takes its place.
    pub max_threads: Option<u32>,
    /// How many blocks should fit on one multiprocessor.
    pub min_blocks: Option<u32>,
}

/// The least size of the buffer that a kernel's pointer leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferSize {
    /// A number of bytes.
    pub bytes: u64,
    /// The positions of the integer parameters that multiply it.
    pub times: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct FunctionData {
    pub symbol: String,
    /// For an intrinsic, its name without `llvm.` and the mangled types, such as `fabs`.
    pub intrinsic: Option<String>,
    pub ty: Type,
    pub linkage: Linkage,
    pub convention: Convention,
    pub attributes: Attributes,
    pub bounds: LaunchBounds,
    /// Each with the position of its pointer among the parameters.
    pub buffer_sizes: Vec<(usize, BufferSize)>,
    /// The least dynamic shared memory that a launch which reaches this function must give.
    pub dynamic_shared_bytes: Option<u32>,
    pub definition: Definition,
    /// Whether a call has taken over its convention, which can then no longer change.
    pub called: bool,
    pub caller: Caller,
}

impl FunctionData {
    pub fn is_kernel(&self) -> bool {
        self.convention == Convention::PtxKernel
    }

    pub fn body(&self) -> Option<&Body> {
        if let Definition::Sealed(body) = &self.definition { Some(body) } else { None }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct GlobalData {
    pub symbol: String,
    pub ty: Type,
    pub initializer: Option<Ref>,
    pub constant: bool,
    pub linkage: Linkage,
    pub align: Align,
    pub space: AddressSpace,
    pub section: Option<String>,
    pub caller: Caller,
}
