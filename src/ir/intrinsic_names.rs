//! What can be told from the name of an intrinsic that the caller declares. llc takes a name that
//! it does not know for an ordinary function's, and exits with success.

use super::error::ensure;
use super::names::is_plain;
use super::target::Target;

const NEWEST_KNOWN: u32 = 22;

/// The words that can follow `llvm.`, by the first tested LLVM that has them.
const FAMILIES: [(u32, &str); 3] = [(14, IN_14), (19, IN_19), (NEWEST_KNOWN, IN_22)];
const IN_14: &str = "aarch64 abs addressofreturnaddress adjust annotation arithmetic arm asan assume \
     bitreverse bswap call canonicalize ceil clear_cache codeview convert copysign coro cos \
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
     wasm write_register x86 xray";
const IN_19: &str = "acos allow asin atan callbr cosh exp10 fptrunc frexp ldexp public readsteadycounter \
     reset scmp sinh tan tanh threadlocal ucmp";
const IN_22: &str = "atan2 clmul fake maximumnum minimumnum modf sincos sincospi stepvector";

/// Those that llc refuses, or silently approximates, on a GPU.
const ELEMENTARY: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 log log10 log2 pow powi sin \
                          sincos sincospi sinh tan tanh";
/// Those that the baseline GPU lacks, after `llvm.nvvm.`.
const WARP_WIDE: &str = "shfl vote match redux bar.warp barrier.sync ldg";

#[inline]
pub(super) fn check_intrinsic_name(target: &Target, name: &str) -> Result<(), String> {
    let rest = name.strip_prefix("llvm.").filter(|rest| rest.bytes().all(is_plain));
    let rest = rest.ok_or_else(|| format!("{name:?} is not a name such as llvm.ctpop"))?;
    let family = rest.split('.').next().unwrap_or_default();
    let among = |words: &str| words.split(' ').any(|word| word == family);
    match FAMILIES.iter().find(|(_, words)| among(words)) {
        Some(&(llvm, _)) => {
            ensure!(llvm <= target.llvm(), "{name} needs a target with_llvm({llvm})");
        }
        None => {
            ensure!(target.llvm() > NEWEST_KNOWN, "LLVM has no intrinsic {name}");
        }
    }
    if !target.is_gpu() {
        ensure!(family != "nvvm", "{name} needs Target::nvptx64()");
        return Ok(());
    }
    ensure!(!among(ELEMENTARY), "llc has no accurate {name} for a GPU: use the math module");
    ensure!(family != "roundeven", "not every llc has {name} for a GPU: use rint");
    ensure!(!among("minimum maximum"), "not every llc has {name} for a GPU: use {family}");
    let nvvm = rest.strip_prefix("nvvm.").unwrap_or_default();
    let warp_wide = WARP_WIDE.split(' ').any(|prefix| nvvm.starts_with(prefix));
    let least = if nvvm.starts_with("redux") { 80 } else { 70 };
    ensure!(!warp_wide || target.has_sm(least), "{name} needs a target with_sm({least})");
    Ok(())
}
