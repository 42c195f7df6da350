//! Random valid programs over the whole instruction set, and the same with one mistake planted.
//!
//! `LLSCRIBE_MODULES` programs are tried, 300 unless set, from the seed `LLSCRIBE_SEED`.

use llscribe::{
    Builder, Error, F16, F32, F64, FinishedModule, Global, I1, I8, I16, I32, I64, Linkage, Module,
    Target, Type, Value, Variable,
};

use crate::mistakes::{MISTAKES, Mistake};
use crate::operations::{atomic_operations, conversions, digest, mix, operations, repeat, sample};
use crate::{Random, running, support};

/// So many programs share a process of LLVM.
const BATCH: usize = 100;

struct Generator {
    random: Random,
    /// The types of this program, few enough that results meet again.
    types: Vec<Type>,
    /// A mistake, and how many steps come before it.
    planned: Option<(&'static Mistake, usize)>,
}

/// What the code at one place can use.
struct Scope {
    values: Vec<Value>,
    checksum: Variable,
}

impl Generator {
    fn new(seed: usize) -> Generator {
        let random = Random::new(seed as u64);
        let lanes = random.pick(&[1, 2, 3, 4]);
        let ty = |_| {
            let odd = Type::int(1 + random.below(128) as u32);
            let scalar = random.pick(&[I1, I8, I16, I32, I64, odd, odd, F16, F32, F32, F64]);
            match random.below(12) {
                0..3 if scalar != odd => scalar.vector(lanes),
                3 if scalar.bits() <= Some(64) => Type::structure(&[I8, scalar.array(2)]),
                4 => Type::packed(&[I8, scalar]),
                _ => scalar,
            }
        };
        Generator { types: (0..3).map(ty).collect(), random, planned: None }
    }

    fn ty(&mut self) -> Type {
        self.random.pick(&self.types)
    }

    /// A recent value of a type, or else a constant.
    fn value(&mut self, b: &Builder<'_>, scope: &Scope, ty: Type) -> Value {
        let mut suitable = scope.values.iter().rev().filter(|value| value.ty() == ty);
        let which = self.random.below(16) as u32;
        suitable.nth(self.random.below(3)).copied().unwrap_or_else(|| sample(b, ty, which))
    }

    fn steps(&mut self, b: &Builder<'_>, scope: &mut Scope, count: usize, depth: u32) {
        for _ in 0..count {
            if let Some((mistake, _)) = self.planned.take_if(|(_, delay)| *delay == 0) {
                scope.values.push(mistake.make(b));
            } else if let Some((_, delay)) = &mut self.planned {
                *delay -= 1;
            }
            let value = self.step(b, scope, depth);
            scope.checksum.set(b, mix(b, scope.checksum.get(b), digest(b, value)));
            scope.values.push(b.name(self.random.pick(&["", "", "x", "0", "top"]), value));
        }
    }

    fn step(&mut self, b: &Builder<'_>, scope: &Scope, depth: u32) -> Value {
        let (ty, other) = (self.ty(), self.ty());
        let [x, y, z] = [ty; 3].map(|ty| self.value(b, scope, ty));
        match self.random.below(if depth < 2 { 24 } else { 21 }) {
            0..4 if ty.lanes() == other.lanes() && !conversions(ty, other).is_empty() => {
                self.random.pick(conversions(ty, other)).1(b, x, other)
            }
            4 => self.out_of_order(b, x, y),
            5 => through_named_struct(b, x),
            21 => self.branch(b, scope, x, depth),
            22 => repeat(b, 3, x, |_, state| self.nested(b, scope, state, depth)),
            23 => self.call(b, scope, x, depth),
            _ => {
                let mut choices = [operations(ty), atomic_operations(ty)].concat();
                // No global holds a vector of bits.
                choices.retain(|choice| choice.0 != "global" || ty.lanes().is_none());
                self.random.pick(&choices).1(b, [x, y, z])
            }
        }
    }

    /// Steps that can use `given`, and that end in a value of its type.
    fn nested(&mut self, b: &Builder<'_>, outer: &Scope, given: Value, depth: u32) -> Value {
        let mut scope = Scope { values: [&outer.values[..], &[given]].concat(), ..*outer };
        self.steps(b, &mut scope, 2, depth + 1);
        self.value(b, &scope, given.ty())
    }

    fn branch(&mut self, b: &Builder<'_>, scope: &Scope, x: Value, depth: u32) -> Value {
        let [yes, no, join] = ["yes", "no", "join"].map(|name| b.block(name));
        b.cond_br(b.slt(scope.checksum.get(b), 0), yes, no);
        let arms = [no, yes].map(|arm| {
            b.position_at_end(arm);
            let result = (self.nested(b, scope, x, depth), b.current_block());
            b.br(join);
            result
        });
        b.position_at_end(join);
        b.phi_of(arms)
    }

    /// Calls a new function, directly or through a pointer, and perhaps with variadic arguments.
    fn call(&mut self, b: &Builder<'_>, scope: &Scope, x: Value, depth: u32) -> Value {
        let variadic = self.random.below(3) == 0;
        let signature = if variadic { Type::variadic } else { Type::function };
        let function = b.declare("", signature(x.ty(), &[x.ty(), I64]));
        b.set_linkage(function, Linkage::Internal);
        b.define(function, |b, params| {
            let checksum = b.variable("checksum", *params.last().unwrap_or(&x));
            self.nested(
                b,
                &Scope { values: Vec::new(), checksum },
                *params.first().unwrap_or(&x),
                depth,
            )
        });
        let callee = match self.random.below(2) {
            0 => function.into(),
            _ => b.load(b.global("", Global::new(function.into()).linkage(Linkage::Private))),
        };
        let args = [x, scope.checksum.get(b), b.f64(1.5)];
        b.call(callee, &args[..2 + usize::from(variadic)])
    }

    /// Builds a load, and then, in a block split off before it, the store that it reads.
    fn out_of_order(&mut self, b: &Builder<'_>, x: Value, y: Value) -> Value {
        let variable = b.variable("v", x);
        let loaded = variable.get(b);
        b.position_before(loaded);
        b.comment("inserted\nlater");
        let tail = b.split_block("tail");
        variable.set(b, y);
        b.br(tail);
        b.position_at_end(tail);
        loaded
    }

    fn program(
        &mut self,
        name: &str,
        target: Target,
        folding: bool,
    ) -> Result<FinishedModule, Error> {
        let module = Module::new(name, target);
        module.set_folding(folding);
        module.set_line_tables(self.random.below(16) == 0);
        module.function(name, I64, [], |b, []| {
            // LLVM cannot see through these, so it must compile what follows.
            let hidden = |ty: &Type| {
                let slot = b.variable("", sample(b, *ty, self.random.below(16) as u32));
                b.load_with(slot.address(), llscribe::Access::new().volatile())
            };
            let values = self.types.clone().iter().map(hidden).collect();
            let mut scope = Scope { values, checksum: b.variable("checksum", b.i64(0)) };
            self.steps(b, &mut scope, 8, 0);
            scope.checksum.get(b)
        });
        module.finish()
    }
}

fn through_named_struct(b: &Builder<'_>, x: Value) -> Value {
    let node = b.named_struct("node");
    b.set_fields(node, Type::structure(&[I8, node.ptr(), x.ty()]));
    let slot = b.alloca(node);
    b.store(b.struct_gep(slot, 1), slot);
    b.store(b.struct_gep(slot, 2), x);
    b.load(b.struct_gep(b.load(b.struct_gep(slot, 1)), 2))
}

fn seeds() -> Vec<usize> {
    (support::setting("LLSCRIBE_SEED", 0)..)
        .take(support::setting("LLSCRIBE_MODULES", 300))
        .collect()
}

/// Each program is built with and without folding, and once more with opaque pointers. Both LLVMs
/// verify the typed forms and run one each, the newest runs the opaque one, and the simulator all.
#[test]
fn llvm_and_the_simulator_agree_with_and_without_folding() {
    let Some(versions) = running::extremes() else { return };
    for seeds in seeds().chunks(BATCH) {
        let names: Vec<String> = seeds.iter().map(|seed| format!("seed_{seed}")).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let build = |target: Target, parity| -> Vec<_> {
            let program = |(&seed, name): (&usize, &&str)| {
                let built = Generator::new(seed).program(name, target.clone(), seed % 2 == parity);
                built.unwrap_or_else(|error| panic!("{name}: {error}"))
            };
            seeds.iter().zip(&names).map(program).collect()
        };
        let forms = [0, 1].map(|parity| build(Target::host(), parity));
        let opaque = build(Target::host().with_llvm(15), 0);
        let run = |version, form: &[_]| running::run(version, &Vec::from_iter(form), &names);
        let opaque_results = (versions[1] >= 15).then(|| run(versions[1], &opaque));
        let [old, new] = [0, 1].map(|at| {
            running::link(versions[at], &forms[1 - at]);
            run(versions[at], &forms[at])
        });
        for (at, name) in names.iter().enumerate() {
            let all = forms.iter().chain([&opaque]);
            let simulated = all.flat_map(|form| running::simulate(&form[at], &[name]));
            let native = [&old, &new].into_iter().chain(&opaque_results).map(|results| results[at]);
            let results: Vec<i64> = native.chain(simulated.flatten()).collect();
            let module = &forms[0][at];
            assert!(results.iter().all(|&n| n == results[0]), "{name} gives {results:?}\n{module}");
        }
        println!("agreed up to {}", names[names.len() - 1]);
    }
}

#[test]
fn one_planted_mistake_is_reported_at_its_line() {
    for seed in seeds() {
        let mistake = &MISTAKES[seed % MISTAKES.len()];
        let mut generator = Generator::new(seed);
        generator.planned = Some((mistake, generator.random.below(8)));
        mistake.check(generator.program("planted", Target::host(), seed % 3 != 0));
    }
}
