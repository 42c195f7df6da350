//! Calling conventions.

use super::error::{Result, refuse};
use super::reader::Reader;
use crate::Convention;

impl Reader<'_> {
    pub fn convention(&mut self) -> Result<Convention> {
        use Convention::*;
        let token = self.c.token;
        let convention = match self.c.word() {
            "ccc" => C,
            "fastcc" => Fast,
            "coldcc" => Cold,
            "ptx_kernel" => PtxKernel,
            "ptx_device" => PtxDevice,
            "amdgpu_kernel" => AmdgpuKernel,
            "tailcc" => Tail,
            "swiftcc" => Swift,
            "swifttailcc" => SwiftTail,
            "ghccc" => Ghc,
            "preserve_mostcc" => PreserveMost,
            "preserve_allcc" => PreserveAll,
            "preserve_nonecc" => PreserveNone,
            "cxx_fast_tlscc" => CxxFastTls,
            "win64cc" => Win64,
            "x86_64_sysvcc" => X86_64SysV,
            "x86_stdcallcc" => X86StdCall,
            "x86_fastcallcc" => X86FastCall,
            "x86_thiscallcc" => X86ThisCall,
            "x86_vectorcallcc" => X86VectorCall,
            "x86_regcallcc" => X86RegCall,
            "arm_aapcscc" => ArmAapcs,
            "arm_aapcs_vfpcc" => ArmAapcsVfp,
            "aarch64_vector_pcs" => AArch64VectorPcs,
            word if word.ends_with("cc")
                || word.starts_with("cc")
                || word.starts_with("spir_")
                || word.starts_with("amdgpu_") =>
            {
                refuse!(self.c, token, "the calling convention {token} is not supported")
            }
            _ => return Ok(C),
        };
        self.c.advance();
        Ok(convention)
    }
}
