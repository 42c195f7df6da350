//! Functions and global variables: what a module defines or imports under a symbol.

use super::attribute::Attributes;
use super::body::{Body, Ref};
use super::linking::{Linkage, ThreadLocal};
use super::opcode::{Align, keywords};
use super::origin::Caller;
use super::types::{AddressSpace, Type};

keywords! {
    /// How arguments and results are passed.
    #[derive(Default)]
    Convention {
        #[default] C "ccc" "As C does on the target."
        Fast "fastcc" "As fast as LLVM can, with no stable interface."
        Cold "coldcc" "So that a seldom-made call disturbs its caller least."
        PtxKernel "ptx_kernel" "A GPU kernel, which only the host can launch."
        PtxDevice "ptx_device" "A function that an NVIDIA GPU calls, which is the same as `C` there."
        AmdgpuKernel "amdgpu_kernel" "A kernel of an AMD GPU."
        Tail "tailcc" "So that a tail call can go to a function with other parameters."
        Swift "swiftcc" "As Swift does."
        SwiftTail "swifttailcc" "As Swift does, with the tail calls of `Tail`."
        Ghc "ghccc" "As GHC does: all in registers, of which none is saved."
        PreserveMost "preserve_mostcc" "As C does, but the callee saves most registers."
        PreserveAll "preserve_allcc" "Like `PreserveMost`, with the vector registers too."
        PreserveNone "preserve_nonecc" "The callee saves no register."
        CxxFastTls "cxx_fast_tlscc" "For the function that reaches a C++ thread-local variable."
        Win64 "win64cc" "As C does on 64-bit Windows."
        X86_64SysV "x86_64_sysvcc" "As C does on x86-64 outside Windows."
        X86StdCall "x86_stdcallcc" "`__stdcall`, on 32-bit x86."
        X86FastCall "x86_fastcallcc" "`__fastcall`, on 32-bit x86."
        X86ThisCall "x86_thiscallcc" "`__thiscall`, on 32-bit x86."
        X86VectorCall "x86_vectorcallcc" "`__vectorcall`."
        X86RegCall "x86_regcallcc" "`__regcall`."
        ArmAapcs "arm_aapcscc" "ARM's standard, with floats in integer registers."
        ArmAapcsVfp "arm_aapcs_vfpcc" "ARM's standard, with floats in their own registers."
        AArch64VectorPcs "aarch64_vector_pcs" "AArch64's standard for vector functions."
    }
}

impl Convention {
    /// Whether only a host can start such a function.
    pub(crate) fn is_launched(self) -> bool {
        matches!(self, Convention::PtxKernel | Convention::AmdgpuKernel)
    }

    /// Whether a guaranteed tail call can go to a function with other parameters.
    pub(crate) fn frees_tail_calls(self) -> bool {
        matches!(self, Convention::Tail | Convention::SwiftTail)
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
    pub thread_local: Option<ThreadLocal>,
    pub is_externally_initialized: bool,
    /// Whether it is only another symbol for an address, which its initialiser then holds.
    pub is_alias: bool,
    pub caller: Caller,
}

impl GlobalData {
    /// A symbol for `address`, which is a pointer to `ty`.
    pub fn alias(
        symbol: String,
        (ty, space): (Type, AddressSpace),
        address: Ref,
        caller: Caller,
    ) -> Self {
        GlobalData {
            symbol,
            ty,
            initializer: Some(address),
            constant: false,
            linkage: Linkage::Weak,
            align: Align::BYTE,
            space,
            section: None,
            thread_local: None,
            is_externally_initialized: false,
            is_alias: true,
            caller,
        }
    }
}
