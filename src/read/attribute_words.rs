//! The attributes that are one word.

use crate::Attribute;

pub(super) fn plain(word: &str) -> Option<Attribute> {
    use Attribute::*;
    Some(match word {
        "allocalign" => AllocAlign,
        "allocptr" => AllocPtr,
        "alwaysinline" => AlwaysInline,
        "argmemonly" => ArgMemOnly,
        "cold" => Cold,
        "convergent" => Convergent,
        "dead_on_return" => DeadOnReturn,
        "dead_on_unwind" => DeadOnUnwind,
        "disable_sanitizer_instrumentation" => DisableSanitizerInstrumentation,
        "fn_ret_thunk_extern" => ReturnThunkExtern,
        "hot" => Hot,
        "inaccessiblemem_or_argmemonly" => InaccessibleMemOrArgMemOnly,
        "inaccessiblememonly" => InaccessibleMemOnly,
        "inlinehint" => InlineHint,
        "inreg" => InReg,
        "minsize" => MinSize,
        "mustprogress" => MustProgress,
        "naked" => Naked,
        "nest" => Nest,
        "noalias" => NoAlias,
        "nobuiltin" => NoBuiltin,
        "nocallback" => NoCallback,
        "nocapture" => NoCapture,
        "nocf_check" => NoCfCheck,
        "noduplicate" => NoDuplicate,
        "nofree" => NoFree,
        "noimplicitfloat" => NoImplicitFloat,
        "noinline" => NoInline,
        "nomerge" => NoMerge,
        "nonlazybind" => NonLazyBind,
        "nonnull" => NonNull,
        "noprofile" => NoProfile,
        "norecurse" => NoRecurse,
        "noredzone" => NoRedZone,
        "noreturn" => NoReturn,
        "nosanitize_coverage" => NoSanitizeCoverage,
        "nosync" => NoSync,
        "noundef" => NoUndef,
        "nounwind" => NoUnwind,
        "null_pointer_is_valid" => NullPointerIsValid,
        "optdebug" => OptDebug,
        "optforfuzzing" => OptForFuzzing,
        "optnone" => OptNone,
        "optsize" => OptSize,
        "readnone" => ReadNone,
        "readonly" => ReadOnly,
        "returned" => Returned,
        "returns_twice" => ReturnsTwice,
        "safestack" => SafeStack,
        "sanitize_address" => SanitizeAddress,
        "sanitize_hwaddress" => SanitizeHwAddress,
        "sanitize_memory" => SanitizeMemory,
        "sanitize_thread" => SanitizeThread,
        "shadowcallstack" => ShadowCallStack,
        "signext" => SignExt,
        "speculative_load_hardening" => SpeculativeLoadHardening,
        "ssp" => StackProtect,
        "sspreq" => StackProtectReq,
        "sspstrong" => StackProtectStrong,
        "strictfp" => StrictFp,
        "swiftasync" => SwiftAsync,
        "swiftself" => SwiftSelf,
        "willreturn" => WillReturn,
        "writable" => Writable,
        "writeonly" => WriteOnly,
        "zeroext" => ZeroExt,
        _ => return None,
    })
}

/// The first LLVM that has an attribute of functions which the builder has no variant for.
pub(super) fn first_llvm_with(word: &str) -> Option<u32> {
    Some(match word {
        "builtin" | "speculatable" | "sanitize_memtag" => 14,
        "nosanitize_bounds" => 15,
        "skipprofile" => 16,
        "sanitize_numerical_stability" => 19,
        "nodivergencesource"
        | "sanitize_type"
        | "sanitize_realtime"
        | "sanitize_realtime_blocking" => 20,
        "nocreateundeforpoison" | "sanitize_alloc_token" => 22,
        _ => return None,
    })
}

pub(super) const UNSUPPORTED: [&str; 9] = [
    "inalloca",
    "preallocated",
    "swifterror",
    "jumptable",
    "noext",
    "hybrid_patchable",
    "presplitcoroutine",
    "coro_only_destroy_when_complete",
    "coro_elide_safe",
];
