//! Which intrinsics each LLVM has, as far as the first word of a name tells. llc takes a name that
//! it does not know for an ordinary function's, and exits with success.

use super::machine::Target;
use crate::ir::data::{Checked, ensure, is_plain, require};

const NEWEST_KNOWN: u32 = 22;

/// The words that can follow `llvm.`, by the first tested LLVM that has them.
const FAMILIES: [(u32, &str); 3] = [(14, IN_14), (19, IN_19), (NEWEST_KNOWN, IN_22)];
const IN_14: &str = "aarch64 abs addressofreturnaddress adjust amdgcn annotation arithmetic arm asan \
     assume bitreverse bpf bswap call canonicalize ceil clear_cache codeview convert copysign coro cos \
     ctlz ctpop cttz dbg debugtrap donothing eh exp exp2 expect experimental fabs floor flt \
     fma fmuladd fptosi fptoui frameaddress fshl fshr gcread gcroot gcwrite get hwasan icall \
     init instrprof invariant is launder lifetime llrint llround load localaddress \
     localescape localrecover log log10 log2 loop lrint lround masked matrix maximum maxnum \
     memcpy memmove memset minimum minnum nearbyint nvvm objc objectsize pcmarker pow powi \
     ppc prefetch preserve pseudoprobe ptr ptrauth ptrmask read_register \
     read_volatile_register readcyclecounter returnaddress rint riscv round roundeven sadd \
     sdiv seh set sideeffect sin smax smin smul sponentry sqrt ssa sshl ssub stackguard \
     stackprotector stackrestore stacksave start strip swift test thread trap trunc type uadd \
     ubsantrap udiv umax umin umul ushl usub va_copy va_end va_start var vector vp vscale \
     wasm write_register x86 xray hexagon mips s390 ve xcore";
const IN_19: &str = "acos allow asin atan callbr cosh exp10 fptrunc frexp ldexp loongarch public readsteadycounter \
     reset scmp sinh tan tanh threadlocal ucmp";
const IN_22: &str = "atan2 clmul fake maximumnum minimumnum modf sincos sincospi stepvector";

impl Target {
    pub(crate) fn check_intrinsic_name(&self, name: &str) -> Checked {
        let rest = name.strip_prefix("llvm.").filter(|rest| rest.chars().all(is_plain));
        let rest = rest.ok_or_else(|| format!("{name:?} is not a name such as llvm.ctpop"))?;
        let family = rest.split('.').next().unwrap_or_default();
        match FAMILIES.iter().find(|(_, words)| words.split(' ').any(|word| word == family)) {
            Some(&(llvm, _)) => {
                ensure!(llvm <= self.llvm(), "{name} needs a target with_llvm({llvm})")
            }
            None => ensure!(self.llvm() > NEWEST_KNOWN, "LLVM has no intrinsic {name}"),
        }
        require!(family != "nvvm" || self.is_gpu(), "{name} needs Target::nvptx64()")
    }
}
