//! The names of the C library's functions whose meaning LLVM knows, and which it may call unasked.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

/// Each of these also has a form for `float`, with `f`, and one for `long double`, with `l`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cabs cbrt ceil copysign cos cosh erf exp \
    exp10 exp2 expm1 fabs fdim floor fma fmax fmaximum_num fmin fminimum_num fmod frexp hypot ilogb \
    ldexp llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter \
    nexttoward pow remainder remquo rint round roundeven scalbln scalbn sin sincos sinh sqrt tan tanh \
    tgamma trunc";
const OTHERS: &str = "abort abs aligned_alloc atexit atof atoi atol atoll bcmp bcopy bzero calloc exit \
    ffs ffsl ffsll fls flsl flsll fprintf fputc fputs free fwrite isascii isdigit labs llabs malloc \
    memalign memccpy memchr memcmp memcpy memmove mempcpy memrchr memset perror posix_memalign printf \
    putc putchar puts realloc reallocf snprintf sprintf stpcpy stpncpy strcasecmp strcat strchr strcmp \
    strcpy strcspn strdup strlcat strlcpy strlen strncasecmp strncat strncmp strncpy strndup strnlen \
    strpbrk strrchr strspn strstr strtod strtof strtol strtoll strtoul strtoull toascii valloc vfprintf \
    vsnprintf vsprintf wcslen";

pub(super) fn is_in_c_library(symbol: &str) -> bool {
    static NAMES: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
        let forms = |name: &'static str| ["", "f", "l"].map(|suffix| format!("{name}{suffix}"));
        MATH.split(' ').flat_map(forms).chain(OTHERS.split(' ').map(String::from)).collect()
    });
    NAMES.contains(symbol)
}
