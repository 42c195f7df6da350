//! Random signatures with structs: declared as clang declares them, and run against C both ways.

use std::fmt::Write;
use std::process::Command;

use llscribe::abi::CSignature;
use llscribe::{
    Builder, F32, F64, F80, I8, I16, I32, I64, I128, PTR, Place, Target, Type, VOID, Value,
};

use crate::native::{self, check, debian, define_main};
use crate::random::Random;
use crate::{built, refused, spellings, support, x86};

/// A type in both languages, with the path and the type of each number in it.
#[derive(Clone)]
struct Both {
    ty: Type,
    c: String,
    leaves: Vec<(String, Type)>,
}

struct Case {
    result: Both,
    params: Vec<Both>,
    /// How many of the parameters come before the `...`, if there is one.
    fixed: Option<usize>,
}

const SCALARS: [(Type, &str); 10] = [
    (I8, "signed char"),
    (I16, "short"),
    (I32, "int"),
    (I32, "int"),
    (I64, "long long"),
    (PTR, "void *"),
    (F32, "float"),
    (F32, "float"),
    (F64, "double"),
    (F64, "double"),
];

fn random_type(random: &Random, depth: u32, typedefs: &mut String) -> Both {
    if depth == 2 || random.below(if depth == 0 { 3 } else { 6 }) < 1 + 4 * depth as usize {
        let (ty, c) = SCALARS[random.below(SCALARS.len())];
        return Both { ty, c: c.into(), leaves: vec![(String::new(), ty)] };
    }
    let (mut members, mut types, mut leaves) = (String::new(), Vec::new(), Vec::new());
    let mut field = random_type(random, depth + 1, typedefs);
    for at in 0..1 + random.below(4) {
        field = if random.below(2) == 0 { field } else { random_type(random, depth + 1, typedefs) };
        let len = (random.below(6) == 0).then(|| 1 + random.below(3));
        let places: Vec<_> =
            len.map_or(vec![String::new()], |len| (0..len).map(|it| format!("[{it}]")).collect());
        leaves.extend(places.iter().flat_map(|place| {
            field.leaves.iter().map(move |it| (format!(".m{at}{place}{}", it.0), it.1))
        }));
        types.push(len.map_or(field.ty, |len| field.ty.array(len as u64)));
        write!(
            members,
            "{} m{at}{}; ",
            field.c,
            len.map_or(String::new(), |len| format!("[{len}]"))
        )
        .unwrap();
    }
    let (is_packed, c) = (depth == 0 && random.below(10) == 0, format!("T{}", typedefs.len()));
    writeln!(
        typedefs,
        "typedef struct {} {{ {members}}} {c};",
        if is_packed { "__attribute__((packed))" } else { "" }
    )
    .unwrap();
    Both { ty: if is_packed { Type::packed(&types) } else { Type::structure(&types) }, c, leaves }
}

fn cases(count: u64) -> (String, Vec<Case>) {
    let mut typedefs = String::new();
    let case = |seed| {
        let random = Random::new(seed);
        let mut params: Vec<_> =
            (0..2 + random.below(10)).map(|_| random_type(&random, 0, &mut typedefs)).collect();
        let result = params.remove(0);
        Case { result, params, fixed: (seed % 5 == 0).then_some(1) }
    };
    let cases = (0..count).map(case).collect();
    (typedefs, cases)
}

impl Case {
    fn signature(&self) -> CSignature {
        let params: Vec<_> = self.params.iter().map(|it| it.ty).collect();
        CSignature::new(match self.fixed {
            Some(fixed) => Type::variadic(self.result.ty, &params[..fixed]),
            None => Type::function(self.result.ty, &params),
        })
    }

    fn prototype(&self, name: &str) -> String {
        let named = self.params.iter().take(self.fixed.unwrap_or(usize::MAX)).enumerate();
        let params: Vec<_> = named
            .map(|(at, it)| format!("{} p{at}", it.c))
            .chain(self.fixed.map(|_| "...".into()))
            .collect();
        format!("{} {name}({})", self.result.c, params.join(", "))
    }
}

/// A declaration without what says nothing about passing, and with every struct's name left out.
fn essence(declaration: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    let start = declaration.find('@').unwrap();
    let result = if declaration[..start].contains("%struct")
        || declaration[..start].matches(['{', '[']).count() > 1
    {
        "aggregate "
    } else {
        &declaration[..start]
    };
    for c in declaration[start..].chars() {
        depth -= i32::from(c == ')');
        text.extend((depth < 2).then_some(c));
        depth += i32::from(c == '(');
    }
    let text =
        format!("{result}{}", text.rsplit_once(')').unwrap().0).replace(['(', ')', ','], " ");
    let mut words: Vec<_> = text.split_whitespace().collect();
    words.retain(|it| {
        !["declare", "dso_local", "noundef", "dead_on_unwind", "writable", "alignstack"]
            .contains(it)
    });
    // The alignment of the place for a result is only a promise.
    if let Some(at) = words.windows(2).position(|it| it == ["sret", "align"]) {
        words.drain(at + 1..at + 3);
    }
    words.join(" ")
}

#[test]
fn declarations_are_those_of_clang() {
    let Some(clang) = debian("clang-19", "clang-19") else { return };
    let (mut source, cases) = cases(400);
    for (at, case) in cases.iter().enumerate() {
        writeln!(source, "{}; void *use{at} = f{at};", case.prototype(&format!("f{at}"))).unwrap();
    }
    for triple in [
        "x86_64-unknown-linux-gnu",
        "x86_64-pc-windows-msvc",
        "aarch64-unknown-linux-gnu",
        "arm64-apple-darwin",
    ] {
        let flags = ["-target", triple, "-S", "-emit-llvm", "-xc", "-", "-o", "-"];
        let theirs = support::pipe(Command::new(&clang).args(flags), &source);
        let ours = built(Target::from_triple(triple).with_llvm(19), |module| {
            cases
                .iter()
                .enumerate()
                .for_each(|(at, case)| _ = case.signature().declare(module, &format!("f{at}")));
        });
        let ours = ours.to_string();
        let [theirs, ours] = [&theirs, &ours]
            .map(|it| it.lines().filter(|it| it.starts_with("declare")).collect::<Vec<_>>());
        assert_eq!([theirs.len(), ours.len()], [cases.len(); 2]);
        for ((theirs, ours), case) in theirs.into_iter().zip(ours).zip(&cases) {
            let [wanted, got] = [theirs, ours].map(essence);
            // AArch64 returns a struct of floats as it is, which clang calls by its name.
            let same_params = wanted.starts_with("aggregate")
                && wanted.split_once('@').unwrap().1 == got.split_once('@').unwrap().1;
            // Clang takes the padding after an array of floats for one more, in the same register.
            let has_such_an_array =
                |it: &Both| it.leaves.iter().any(|it| it.1 == F32 && it.0.contains('['));
            let pair = if case.params.iter().chain([&case.result]).any(has_such_an_array) {
                "float"
            } else {
                "<2 x float>"
            };
            let [wanted, got] = [wanted, got].map(|it| it.replace("<2 x float>", pair));
            assert!(
                wanted == got || same_params && got.starts_with(['{', '<', 'a']),
                "{triple}\nclang: {theirs}\nours:  {ours}"
            );
        }
    }
}

/// Each number of a case has its own value.
fn number(param: usize, leaf: usize) -> i32 {
    ((7 * param + leaf) % 200) as i32 - 100
}

fn c_value(it: &Both, param: usize) -> String {
    let set = |(leaf, (path, ty)): (usize, &(String, Type))| {
        format!("v{path} = {}{};", if *ty == PTR { "(void *)" } else { "" }, number(param, leaf))
    };
    format!("({{ {} v; {} v; }})", it.c, it.leaves.iter().enumerate().map(set).collect::<String>())
}

fn c_checks(it: &Both, param: usize, name: &str) -> String {
    let check = |(leaf, (path, _)): (usize, &(String, Type))| {
        format!("wrong += (long long){name}{path} != {};", number(param, leaf))
    };
    it.leaves.iter().enumerate().map(check).collect()
}

/// Has `visit` replace each number of a value, in order.
fn map_leaves(b: &Builder<'_>, value: Value, visit: &mut dyn FnMut(Value) -> Value) -> Value {
    let count = match value.ty().kind() {
        llscribe::TypeKind::Array { len, .. } => len as usize,
        _ => b.fields(value.ty()).map_or(0, <[Type]>::len),
    };
    let members: Vec<_> =
        (0..count as u32).map(|at| map_leaves(b, b.extractvalue(value, at), visit)).collect();
    if count == 0 { visit(value) } else { b.aggregate(value.ty(), members) }
}

fn leaf(b: &Builder<'_>, ty: Type, number: i32) -> Value {
    if ty == PTR { b.const_cast(b.i64(number.into()), PTR) } else { b.constant(ty, number) }
}

fn value(b: &Builder<'_>, it: &Both, param: usize) -> Value {
    let mut leaves = 0..;
    b.only_if_used(|| {
        map_leaves(b, b.zero(it.ty), &mut |old| {
            leaf(b, old.ty(), number(param, leaves.next().unwrap()))
        })
    })
}

fn count_wrong(b: &Builder<'_>, wrong: Value, got: Value, param: usize) {
    let mut leaves = 0..;
    map_leaves(b, got, &mut |got| {
        let wanted = leaf(b, got.ty(), number(param, leaves.next().unwrap()));
        let differs = if got.ty().is_float() { b.fune(got, wanted) } else { b.ne(got, wanted) };
        b.store(wrong, b.add(b.load(wrong), b.zext(differs, I32)));
        got
    });
}

/// C's side: `theirs` checks its arguments, and `drive` calls `ours`. Each checks the other's result.
fn c_side(typedefs: &str, cases: &[Case]) -> String {
    let mut source = format!("{typedefs}int wrong;\n");
    for (at, case) in cases.iter().enumerate() {
        let mut body = case.fixed.map_or(String::new(), |_| {
            "__builtin_va_list list; __builtin_va_start(list, p0);".into()
        });
        for (param, it) in case.params.iter().enumerate() {
            let promoted = if it.ty == F32 {
                "double"
            } else if [I8, I16].contains(&it.ty) {
                "int"
            } else {
                &it.c
            };
            if case.fixed.is_some_and(|fixed| param >= fixed) {
                write!(body, "{promoted} p{param} = __builtin_va_arg(list, {promoted});").unwrap();
            }
            body += &c_checks(it, param, &format!("p{param}"));
        }
        writeln!(
            source,
            "{} {{ {body} return {}; }}",
            case.prototype(&format!("theirs{at}")),
            c_value(&case.result, 20)
        )
        .unwrap();
        if case.fixed.is_none() {
            let args: Vec<_> =
                case.params.iter().enumerate().map(|(param, it)| c_value(it, param)).collect();
            writeln!(source, "{};", case.prototype(&format!("ours{at}"))).unwrap();
            let checks = c_checks(&case.result, 20, "r");
            writeln!(
                source,
                "void drive{at}(void) {{ {} r = ours{at}({}); {checks} }}",
                case.result.c,
                args.join(", ")
            )
            .unwrap();
        }
    }
    source
}

/// Our side. It gives how many numbers arrived wrongly.
fn our_side(b: &Builder<'_>, cases: &[Case]) -> Value {
    let wrong = b.global("wrong", llscribe::Global::declared(I32));
    for (at, case) in cases.iter().enumerate() {
        let signature = case.signature();
        let run = b.function("", VOID, [], |b, []| {
            let args: Vec<_> =
                case.params.iter().enumerate().map(|(param, it)| value(b, it, param)).collect();
            count_wrong(
                b,
                wrong,
                signature.call(b, signature.declare(b, &format!("theirs{at}")), args),
                20,
            );
        });
        b.call(run, ());
        if case.fixed.is_none() {
            b.define(signature.declare(b, &format!("ours{at}")), |b, _| {
                signature
                    .params(b)
                    .into_iter()
                    .enumerate()
                    .for_each(|(param, it)| count_wrong(b, wrong, it, param));
                signature.ret(b, value(b, &case.result, 20));
            });
            b.call(b.declare(&format!("drive{at}"), Type::function(VOID, &[])), ());
        }
    }
    b.load(wrong)
}

#[test]
fn values_cross_to_gcc_and_back() {
    let (typedefs, cases) = cases(60);
    let c = format!("extern \"C\" {{\n{}}}", c_side(&typedefs, &cases));
    for target in spellings(x86()) {
        let print = |b: &Builder<'_>| {
            b.call(
                b.declare("printf", Type::variadic(I32, &[PTR])),
                [b.c_string("%d wrong"), our_side(b, &cases)],
            );
        };
        native::prints(&[&built(target, |module| define_main(module, print))], &c, "0 wrong");
    }
}

#[test]
fn values_cross_to_clang_and_back_on_aarch64() {
    let (typedefs, cases) = cases(60);
    let module = built(Target::from_triple("aarch64-unknown-linux-gnu"), |module| {
        define_main(module, |b| check(b, b.eq(our_side(b, &cases), 0)));
    });
    native::passes(&module, &c_side(&typedefs, &cases));
}

#[test]
fn rare_types_cross_to_gcc() {
    let c = r#"
        typedef float V __attribute__((vector_size(16)));
        struct Long { long double x; }; struct Wide { V v; };
        extern "C" Long mix(long, long, long, long, long, __int128 big, Long l, Wide w, unsigned char u, bool yes) {
            return {l.x + (long)(big >> 64) + w.v[3] + u + yes};
        }"#;
    let (long, wide) = (Type::structure(&[F80]), Type::structure(&[F32.vector(4)]));
    let params = [I64, I64, I64, I64, I64, I128, long, wide, I8, llscribe::I1];
    let mix = CSignature::new(Type::function(long, &params)).unsigned(Place::Param(8));
    let module = built(x86(), |module| {
        define_main(module, |b| {
            let mut args = vec![b.i64(0); 5];
            args.extend([
                b.constant(I128, 1u128 << 70),
                b.aggregate(long, [0.5]),
                b.aggregate(wide, [b.constant(F32.vector(4), 1000)]),
            ]);
            args.extend([b.constant(I8, 200), b.bool(true)]);
            let sum = b.extractvalue(mix.call(b, mix.declare(b, "mix"), args), 0);
            b.call(b.declare("printf", Type::variadic(I32, &[PTR])), [b.c_string("%Lg"), sum]);
        });
    });
    native::prints(&[&module], c, "1265.5");
}

#[test]
#[rustfmt::skip]
fn mistakes() {
    let taking = |ty: Type| CSignature::new(Type::function(VOID, &[ty]));
    refused(x86(), "C passes no array", |b| taking(I32.array(2)).declare(b, "g"));
    refused(x86(), "C has no empty struct", |b| taking(Type::structure(&[])).declare(b, "g"));
    refused(x86(), "C has no i24", |b| taking(Type::structure(&[Type::int(24)])).declare(b, "g"));
    refused(x86(), "depends on its compiler's flags", |b| taking(F32.vector(8)).declare(b, "g"));
    refused(x86(), "i32 is no function type", |b| CSignature::new(I32).declare(b, "g"));
    refused(x86(), "takes 1 arguments, but 0 are given", |b| taking(I32).call(b, b.zero(PTR), ()));
    refused(x86(), "argument 0: expected i32, but got i64", |b| taking(I32).call(b, b.zero(PTR), [b.i64(1)]));
    refused(x86(), "not declared by this signature", |b| taking(I32).params(b));
    refused(Target::nvptx64(), "not for nvptx64-nvidia-cuda", |b| taking(I32).declare(b, "g"));
}
