//! Every operation on every kind of type, through every llc, ptxas and lli.
//!
//! Each run takes one case in `LLSCRIBE_SWEEP_STRIDE`, which is 37 unless set. 1 takes them all.
//! The commit chooses which.

use llscribe::{
    BF16, Builder, F16, F32, F64, FinishedModule, Function, Global, I1, I8, I16, I32, I64, I128,
    Module, Target, Type, VOID, Value,
};

use crate::operations::{atomic_operations, conversions, digest, mix, operations, repeat, sample};
use crate::{running, support};

type Apply = Box<dyn Fn(&Builder<'_>, [Value; 3]) -> Value>;

struct Case {
    name: String,
    ty: Type,
    apply: Apply,
}

fn scalars() -> Vec<Type> {
    let integers = [1, 5, 8, 16, 24, 32, 33, 64, 65, 128].map(Type::int);
    integers.into_iter().chain([F16, BF16, F32, F64]).collect()
}

fn vectors() -> Vec<Type> {
    let integers =
        [(I1, 3), (I1, 8), (Type::int(5), 3), (I8, 2), (I8, 3), (I8, 4), (I16, 2), (I16, 3)];
    let wide = [(I32, 1), (I32, 3), (I64, 2), (I128, 2), (F32, 2), (F32, 3), (F32, 8), (F64, 4)];
    let narrow = [(I8, 16), (I16, 8), (F16, 2), (F16, 3), (F16, 4), (F16, 8), (BF16, 4)];
    [&integers[..], &wide, &narrow].concat().iter().map(|&(ty, lanes)| ty.vector(lanes)).collect()
}

fn aggregates() -> Vec<Type> {
    vec![
        Type::structure(&[]),
        I32.array(0),
        I1.array(3),
        F16.array(3),
        Type::structure(&[I8, F64, I1]),
        Type::packed(&[I8, I32, F16, I64]),
        Type::structure(&[F32.vector(3), I16.array(2), Type::structure(&[])]),
        Type::packed(&[I8, I128]),
        Type::structure(&[Type::int(24), I8]).array(2),
    ]
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in [scalars(), vectors(), aggregates()].concat() {
        for (name, apply) in [operations(ty), atomic_operations(ty)].concat() {
            cases.push(Case { name: format!("{name} {ty}"), ty, apply: Box::new(apply) });
        }
        let scalars =
            if ty.lanes().is_some() { vec![I1, I8, I32, I64, F16, F32] } else { scalars() };
        for to in scalars.into_iter().map(|scalar| ty.with_scalar(scalar)) {
            for &(name, convert) in conversions(ty, to) {
                let apply: Apply = Box::new(move |b, [x, ..]| convert(b, x, to));
                cases.push(Case { name: format!("{name} {ty} to {to}"), ty, apply });
            }
        }
    }
    cases
}

impl Case {
    /// A function from three pointers to operands to a pointer to the result, and the result's type.
    fn define(&self, module: &Module) -> (Function, Type) {
        let mut ty = VOID;
        let function = module.function(&self.name, VOID, [I8.ptr(); 4], |b, [x, y, z, out]| {
            let operands =
                [x, y, z].map(|p| b.only_if_used(|| b.load(b.bitcast(p, self.ty.ptr()))));
            let result = (self.apply)(b, operands);
            ty = result.ty();
            b.store(b.bitcast(out, ty.ptr()), result);
        });
        (function, ty)
    }

    /// Whether the target has the operation. If not, the error must say what to do instead.
    fn is_allowed(&self, target: &Target) -> bool {
        let module = Module::new("trial", target.clone());
        self.define(&module);
        let Err(error) = module.finish() else { return true };
        let helpful =
            ["use ", "with_llvm(", "with_sm("].iter().any(|w| error.message().contains(w));
        assert!(helpful, "{}: {error}", self.name);
        false
    }
}

fn some_cases(offset: usize) -> Vec<Case> {
    let stride = support::setting("LLSCRIBE_SWEEP_STRIDE", 37);
    cases()
        .into_iter()
        .skip((support::commit_seed() as usize + offset) % stride)
        .step_by(stride)
        .collect()
}

/// A module of the cases that the target allows.
fn compiled(cases: &[Case], target: &Target) -> FinishedModule {
    let module = Module::new("sweep", target.clone());
    for case in cases.iter().filter(|case| case.is_allowed(target)) {
        case.define(&module);
    }
    module.finish().unwrap()
}

/// Runs the cases that the host allows on all pairs of samples, and compares their digests.
fn run(cases: &[Case], target: &Target) {
    let module = Module::new("sweep", target.clone());
    let driver = driver(&module);
    let mut checks = Vec::new();
    for case in cases.iter().filter(|case| case.is_allowed(target)) {
        let (function, result) = case.define(&module);
        let (samples, stride) = (samples(&module, case.ty), module.size_of(case.ty));
        let name = format!("digest {result}");
        let digest = module.get_function(&name).unwrap_or_else(|| {
            module.function(&name, I64, [I8.ptr()], |b, [p]| {
                digest(b, b.load(b.bitcast(p, result.ptr())))
            })
        });
        let name = format!("check {}", case.name);
        module.function(&name, I64, [], |b, []| {
            b.call(driver, (function, b.call(samples, ()), stride, digest))
        });
        checks.push(name);
    }
    let module = module.finish().unwrap();
    let checks: Vec<&str> = checks.iter().map(|name| module.symbol(name).unwrap()).collect();
    let mut expected = running::simulate(&module, &checks);
    for version in running::versions().into_iter().filter(|&version| version >= target.llvm()) {
        let results = running::run(version, &[&module], &checks);
        let expected = expected.get_or_insert_with(|| results.clone());
        let wrong = (0..checks.len()).filter(|&at| results[at] != expected[at]);
        let wrong: Vec<&str> = wrong.map(|at| checks[at]).collect();
        assert!(wrong.is_empty(), "LLVM {version} differs on {wrong:?}");
    }
}

/// A function that gives the address of all the samples of a type.
fn samples(module: &Module, ty: Type) -> Function {
    let name = format!("samples {ty}");
    module.get_function(&name).unwrap_or_else(|| {
        module.function(&name, I8.ptr(), [], |b, []| {
            let table = b.global("", Global::new(b.zero(ty.array(16))));
            (0..16).for_each(|at| b.store(b.gep(table, [0, at]), sample(b, ty, at)));
            b.bitcast(table, I8.ptr())
        })
    })
}

fn driver(module: &Module) -> Function {
    let (case, digest) = (Type::function(VOID, &[I8.ptr(); 4]), Type::function(I64, &[I8.ptr()]));
    let params = [case.ptr(), I8.ptr(), I64, digest.ptr()];
    module.function("drive", I64, params, |b, [case, samples, stride, digest]| {
        let out = b.bitcast(b.alloca_aligned(I8.array(128), 128), I8.ptr());
        repeat(b, 256, b.i64(0), |row, sum| {
            let row = b.zext(row, I64);
            let which = [row, b.lshr(row, 4), b.urem(row, 17)];
            let [x, y, z] = which.map(|at| b.gep(samples, [b.mul(b.and(at, 15), stride)]));
            b.call(case, [x, y, z, out]);
            mix(b, sum, b.call(digest, [out]))
        })
    })
}

fn assemble(offset: usize, target: Target) {
    let module = compiled(&some_cases(offset), &target);
    support::assemble(&module);
}

#[test]
fn the_baseline_gpu_compiles_what_it_allows() {
    assemble(0, Target::nvptx64());
}

#[test]
fn sm_70_compiles_what_it_allows() {
    assemble(1, Target::nvptx64().with_sm(70));
}

#[test]
fn sm_80_compiles_what_it_allows() {
    assemble(2, Target::nvptx64().with_sm(80));
}

#[test]
fn opaque_pointers_compile_what_they_allow() {
    assemble(3, Target::nvptx64().with_sm(80).with_llvm(15));
}

#[test]
fn newer_llvms_compile_what_they_allow() {
    assemble(4, Target::nvptx64().with_llvm(19));
    assemble(5, Target::nvptx64().with_sm(90).with_llvm(19));
}

#[test]
fn the_host_computes_the_same_on_every_llvm() {
    run(&some_cases(6), &Target::host());
}

#[test]
fn opaque_pointers_compute_the_same_on_every_llvm() {
    run(&some_cases(7), &Target::host().with_llvm(15));
    run(&some_cases(8), &Target::host().with_llvm(19));
}
