//! The signature of each intrinsic that the reader knows, and the types that its name spells.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::types::{TypeList, integer_bits, pointer_to};
use crate::{F32, F64, I1, METADATA, PTR, Type, TypeKind, VOID};

/// Each line has names, `=`, the result and the parameters, and after `@` the first LLVM that the builder
/// allows it for. A comma joins the fields of a struct, and `!` marks an argument that must be constant.
///
/// A capital is any type of a sort, which the name spells: `I`nteger, `F`loat, `P`ointer, `V`ector or `A`ny.
/// The first two may be vectors. A digit is the same type as that one of those, counted from 0. With a
/// digit, `b` is an `i1` for each of its lanes, `e` the type of a lane, `P` a pointer to it, `Q` a pointer to
/// each lane, and `r` a pointer to a lane. `p` is `ptr`, which only later LLVMs spell in the name.
const TABLE: &str = "\
sqrt fabs floor ceil trunc round rint nearbyint roundeven canonicalize sin cos exp exp2 log log2 log10 \
    arithmetic.fence = F 0
tan acos asin atan cosh sinh tanh exp10 = F 0 @19
copysign minnum maxnum minimum maximum pow = F 0 0
atan2 minimumnum maximumnum = F 0 0 @22
fma fmuladd = F 0 0 0
powi = F 0 I
ldexp = F 0 I @19
frexp = F,I 0 @19
modf sincos = F,0 0 @22
lround llround lrint llrint fptosi.sat fptoui.sat = I F
is.fpclass = b0 F i32! @16
convert.to.fp16 = i16 F
convert.from.fp16 = F i16
abs ctlz cttz = I 0 i1!
ctpop bswap bitreverse = I 0
smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat expect = I 0 0
expect.with.probability = I 0 0 f64!
fshl fshr = I 0 0 0
smul.fix umul.fix sdiv.fix udiv.fix smul.fix.sat umul.fix.sat sdiv.fix.sat udiv.fix.sat = I 0 0 i32!
scmp ucmp = I I 1 @19
sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow \
    umul.with.overflow = I,b0 0 0
memcpy memmove memcpy.inline = void P P I i1!
memset = void P i8 I i1!
memset.inline = void P i8 I i1! @15
lifetime.start lifetime.end = void i64! P
lifetime.start lifetime.end = void P @99
invariant.start = p i64! P @15
invariant.end = void p i64! P @15
launder.invariant.group strip.invariant.group = P 0
threadlocal.address = P 0 @19
ptrmask = P 0 I
load.relative = p p I
objectsize = I P i1! i1! i1!
is.constant = i1 A
ssa.copy = A 0 @99
prefetch = void P i32! i32! i32!
assume = void i1
trap debugtrap donothing sideeffect eh.unwind.init = void
ubsantrap = void i8!
allow.ubsan.check = i1 i8! @19
allow.runtime.check = i1 metadata @19
fake.use = void ... @22
experimental.noalias.scope.decl = void metadata
va_start va_end stackrestore eh.sjlj.longjmp = void p
va_copy clear_cache = void p p
stacksave thread.pointer stackguard = p
returnaddress = p i32!
frameaddress = P i32!
addressofreturnaddress sponentry = P
eh.typeid.for eh.sjlj.setjmp = i32 p
eh.dwarf.cfa = p i32
readcyclecounter = i64
flt.rounds = i32
get.rounding = i32 @99
set.rounding = void i32
read_register read_volatile_register = I metadata
write_register = void metadata I
vector.reduce.add vector.reduce.mul vector.reduce.and vector.reduce.or vector.reduce.xor \
    vector.reduce.smax vector.reduce.smin vector.reduce.umax vector.reduce.umin = e0 I
vector.reduce.fmax vector.reduce.fmin = e0 F
vector.reduce.fmaximum vector.reduce.fminimum = e0 F @17
vector.reduce.fadd vector.reduce.fmul = e0 e0 F
vector.reverse experimental.vector.reverse = V 0 @99
masked.load = V P0 i32! b0 0
masked.store = void V P0 i32! b0
masked.gather = V Q0 i32! b0 0
masked.scatter = void V Q0 i32! b0
masked.load = V P0 b0 0 @99
masked.store = void V P0 b0 @99
masked.gather = V Q0 b0 0 @99
masked.scatter = void V Q0 b0 @99
masked.expandload = V r0 b0 0
masked.compressstore = void V r0 b0
experimental.constrained.fadd experimental.constrained.fsub experimental.constrained.fmul \
    experimental.constrained.fdiv experimental.constrained.frem = F 0 0 metadata metadata
experimental.constrained.fma experimental.constrained.fmuladd = F 0 0 0 metadata metadata
experimental.constrained.sqrt experimental.constrained.rint = F 0 metadata metadata
experimental.constrained.fcmp experimental.constrained.fcmps = b0 F 0 metadata metadata
experimental.constrained.fptosi experimental.constrained.fptoui = I F metadata
experimental.constrained.sitofp experimental.constrained.uitofp = F I metadata metadata
experimental.constrained.fptrunc = F F metadata metadata
experimental.constrained.fpext = F F metadata
nvvm.read.ptx.sreg.tid.x nvvm.read.ptx.sreg.tid.y nvvm.read.ptx.sreg.tid.z nvvm.read.ptx.sreg.ntid.x \
    nvvm.read.ptx.sreg.ntid.y nvvm.read.ptx.sreg.ntid.z nvvm.read.ptx.sreg.ctaid.x \
    nvvm.read.ptx.sreg.ctaid.y nvvm.read.ptx.sreg.ctaid.z nvvm.read.ptx.sreg.nctaid.x \
    nvvm.read.ptx.sreg.nctaid.y nvvm.read.ptx.sreg.nctaid.z nvvm.read.ptx.sreg.laneid \
    nvvm.read.ptx.sreg.warpsize = i32
nvvm.shfl.sync.up.i32 nvvm.shfl.sync.down.i32 nvvm.shfl.sync.bfly.i32 nvvm.shfl.sync.idx.i32 = i32 i32 i32 i32 i32
nvvm.shfl.sync.up.f32 nvvm.shfl.sync.down.f32 nvvm.shfl.sync.bfly.f32 nvvm.shfl.sync.idx.f32 = f32 i32 f32 i32 i32
nvvm.vote.all.sync nvvm.vote.any.sync nvvm.vote.uni.sync = i1 i32 i1
nvvm.vote.ballot.sync = i32 i32 i1
nvvm.bar.warp.sync = void i32
nvvm.reflect = i32 P @99
nvvm.tanh.approx.f32 = f32 f32 @99
nvvm.fabs nvvm.fabs.ftz nvvm.ex2.approx nvvm.ex2.approx.ftz = F 0 @99
nvvm.barrier0 nvvm.membar.cta nvvm.membar.gl nvvm.membar.sys = void
nvvm.barrier.cta.sync.aligned.all = void i32 @99
nvvm.barrier.cta.red.popc.aligned.all = i32 i32 i1 @99
nvvm.barrier.cta.red.and.aligned.all nvvm.barrier.cta.red.or.aligned.all = i1 i32 i1 @99
nvvm.ldg.global.i nvvm.ldu.global.i = I P0 i32
nvvm.ldg.global.f nvvm.ldu.global.f = F P0 i32
nvvm.ldmatrix.sync.aligned.m8n8.x1.b16 nvvm.ldmatrix.sync.aligned.m8n8.x1.trans.b16 = i32 P
nvvm.ldmatrix.sync.aligned.m8n8.x2.b16 nvvm.ldmatrix.sync.aligned.m8n8.x2.trans.b16 = i32,i32 P
nvvm.ldmatrix.sync.aligned.m8n8.x4.b16 nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16 = i32,i32,i32,i32 P";

/// The first words of the intrinsics of one machine, which pass on unchecked unless the table has them.
const MACHINES: [&str; 14] = [
    "x86",
    "aarch64",
    "arm",
    "nvvm",
    "amdgcn",
    "riscv",
    "ppc",
    "wasm",
    "bpf",
    "mips",
    "s390",
    "hexagon",
    "loongarch",
    "ve",
];

#[derive(Debug)]
pub(super) struct Row {
    /// Without `llvm.` and without types.
    pub name: &'static str,
    results: Vec<&'static str>,
    params: Vec<&'static str>,
    /// 99 for a form that is always written as another.
    pub since: u32,
}

/// A signature that fits a row.
pub(super) struct Match {
    pub row: &'static Row,
    /// The types that the name spells.
    pub overloads: TypeList,
    /// The parameters with the pointees that LLVM 14 needs.
    pub params: TypeList,
}

static ROWS: LazyLock<FxHashMap<&str, Vec<Row>>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<_, Vec<_>>::default();
    for (names, form) in TABLE.lines().filter_map(|line| line.split_once(" = ")) {
        let (form, since) =
            form.split_once(" @").map_or((form, 0), |it| (it.0, it.1.parse().unwrap_or(0)));
        let (result, params) = form.split_once(' ').unwrap_or((form, ""));
        for name in names.split(' ') {
            let (results, params) =
                (result.split(',').collect(), params.split_terminator(' ').collect());
            rows.entry(name).or_default().push(Row { name, results, params, since });
        }
    }
    rows
});

/// `None` for an intrinsic of one machine that the table lacks. `name` is without `llvm.`.
pub(super) fn find(
    name: &str,
    result: Type,
    params: &[Type],
    is_variadic: bool,
) -> Result<Option<Match>, &'static str> {
    let is_type = |part: &str| {
        part.contains(|c: char| c.is_ascii_digit())
            && part.starts_with(['i', 'f', 'b', 'p', 'v', 'a', 's'])
    };
    let is_of_a_machine = MACHINES.contains(&name.split('.').next().unwrap_or_default());
    let stems = [(name, "")]
        .into_iter()
        .chain(name.rmatch_indices('.').map(|(at, _)| (&name[..at], &name[at + 1..])));
    let found = stems
        .filter(|it| it.1.is_empty() || is_type(it.1.split('.').next().unwrap_or_default()))
        .find_map(|it| Some((ROWS.get(it.0)?, it.1)));
    let Some((rows, suffix)) = found else {
        return if is_of_a_machine { Ok(None) } else { Err("is not supported") };
    };
    let fitting = rows.iter().find_map(|row| row.fit(result, params, is_variadic));
    let is_spelt = |it: &Match| {
        suffix.is_empty()
            || !it.overloads.is_empty()
            || suffix == "p0" && it.row.results.iter().chain(&it.row.params).any(|&it| it == "p")
    };
    fitting.filter(is_spelt).map(Some).ok_or("cannot have this type")
}

impl Row {
    pub fn is_constant(&self, param: usize) -> bool {
        self.params.get(param).is_some_and(|it| it.ends_with('!'))
    }

    fn fit(&'static self, result: Type, params: &[Type], is_variadic: bool) -> Option<Match> {
        let results = match result.kind() {
            TypeKind::Struct { fields, packed: false, .. } if self.results.len() > 1 => fields,
            _ => std::slice::from_ref(&result),
        };
        let patterns = self.params.strip_suffix(&["..."]).unwrap_or(&self.params);
        let has_shape = is_variadic == (patterns.len() < self.params.len())
            && (results.len(), params.len()) == (self.results.len(), patterns.len());
        let patterns = self.results.iter().chain(patterns).map(|it| it.trim_end_matches('!'));
        let all: SmallVec<[_; 8]> = patterns.zip(results.iter().chain(params).copied()).collect();
        let is_spelt = |pattern: &str| pattern.starts_with(|c: char| c.is_ascii_uppercase());
        let free: TypeList = all.iter().filter(|it| is_spelt(it.0)).map(|it| it.1).collect();
        let typed: TypeList = all
            .iter()
            .map(|&(pattern, ty)| fit(pattern, ty, &free))
            .collect::<Option<_>>()
            .filter(|_| has_shape)?;
        let overloads =
            all.iter().zip(&typed).filter(|it| is_spelt(it.0.0)).map(|it| *it.1).collect();
        Some(Match { row: self, overloads, params: typed[results.len()..].into() })
    }
}

/// The type as LLVM 14 needs it, if it fits a pattern.
fn fit(pattern: &str, ty: Type, free: &[Type]) -> Option<Type> {
    let (space, other) = (ty.scalar().address_space(), || {
        free.get(pattern.trim_start_matches(char::is_alphabetic).parse::<usize>().ok()?).copied()
    });
    let pointing = |pointee: Type| {
        let typed = pointer_to(pointee, space?);
        (ty.scalar().pointee().is_none() || ty.scalar() == typed).then(|| ty.with_scalar(typed))
    };
    let fits = match pattern {
        "void" => ty == VOID,
        "metadata" => ty == METADATA,
        "f32" => ty == F32,
        "f64" => ty == F64,
        // The token of `invariant.start` is a pointer to an empty struct.
        "p" => ty == PTR || ty == Type::structure(&[]).ptr(),
        "I" => integer_bits(ty.scalar()).is_some(),
        "F" => ty.scalar().is_float(),
        "P" => ty.is_pointer(),
        "V" => ty.lanes().is_some(),
        "A" => ty != VOID && ty != METADATA,
        _ => match pattern.as_bytes()[0] {
            b'i' => ty.is_int() && ty.bits() == pattern[1..].parse().ok(),
            b'b' => ty == other()?.with_scalar(I1),
            b'e' => other()?.lanes().is_some() && ty == other()?.scalar(),
            b'P' => return pointing(other()?).filter(|_| ty.is_pointer()),
            b'r' => return pointing(other()?.scalar()).filter(|_| ty.is_pointer()),
            b'Q' => {
                return pointing(other()?.scalar())
                    .filter(|_| ty.lanes() == other().and_then(Type::lanes));
            }
            _ => ty == other()?,
        },
    };
    fits.then_some(ty)
}
