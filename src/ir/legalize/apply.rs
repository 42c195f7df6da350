//! Applies the quirks that affect a module's target. Only a function in which one finds something
//! is reopened, and it is verified again after each rewrite.

use itertools::Itertools;

use super::hazard::{Hazard, Outline};
use super::list::quirks;
use super::opaque::opaque;
use super::quirk::{BodyFacts, Facts, Finds, Group, Quirk, Remedy, Site, has_stem};
use super::retype::{is_retyped, retype_all};
use super::unused::{drop_assembly_bodies, drop_unused};
use crate::ir::analysis::initializer_parts;
use crate::ir::build::{Builder, Module, Original, Value};
use crate::ir::data::*;
use crate::ir::rules::Intrinsic;
use crate::ir::verify::verify_function;

/// The quirks that look at each group of instructions, with their places in the list.
type ByGroup = [Vec<(usize, &'static Quirk)>; Group::Others as usize + 1];

#[derive(Default)]
struct Search {
    by_group: ByGroup,
    facts: Facts,
}

impl Search {
    fn new(module: &Module) -> Search {
        let mut by_group = ByGroup::default();
        let has_vectors = vector_types(module) > 0;
        for (place, quirk) in quirks(module.target()).enumerate() {
            let group = match quirk.finds {
                Finds::Binary(ops, _) => Group::of(Op::Binary(ops[0], Flags::NONE)),
                Finds::Cast(..) => Group::Casts,
                Finds::CallOf(..) | Finds::InSignature(_) => Group::Calls,
                Finds::Among(group, _) => group,
                Finds::OnVectors(_) if has_vectors => {
                    by_group.iter_mut().for_each(|group| group.push((place, quirk)));
                    continue;
                }
                _ => continue,
            };
            by_group[group as usize].push((place, quirk));
        }
        Search { by_group, facts: Facts::default() }
    }
}

fn vector_types(module: &Module) -> usize {
    module.data.borrow().used_types.keys().filter(|ty| ty.lanes().is_some()).count()
}

/// This needs no valid module, so it can name a refused type that later mistakes followed from.
pub(crate) fn refuse_types(module: &Module) -> Blamed {
    let mut on_types = quirks(module.target()).filter(|it| matches!(it.finds, Finds::UsedType(_)));
    on_types.try_for_each(|quirk| refuse_outside_bodies(module, quirk))
}

/// With `hazards`, it also lists what it rewrites.
#[track_caller]
pub(crate) fn legalize(module: &Module, mut hazards: Option<&mut Vec<Hazard>>) -> Blamed {
    let _site = module.call_site();
    let mut perhaps_unused = drop_assembly_bodies(&mut module.data.borrow_mut());
    quirks(module.target()).try_for_each(|quirk| refuse_outside_bodies(module, quirk))?;
    if let Some(hazards) = &mut hazards {
        list_hazards(module, &Search::new(module), hazards)?;
    }
    let retypings = quirks(module.target()).filter_map(|quirk| match quirk.remedy {
        Remedy::Retype(retype) => Some(retype),
        _ => None,
    });
    retype_all(module, &retypings.collect_vec())?;
    // A rewrite may add a function, which then gets its turn, or a vector, which some quirks ask about.
    let exists = |id: &FunctionId| id.index() < module.data.borrow().functions.len();
    loop {
        let (search, vectors) = (Search::new(module), vector_types(module));
        for function in (0..).map(FunctionId::new).take_while(exists) {
            perhaps_unused.extend(legalize_body(module, function, &search)?);
        }
        if vector_types(module) == vectors {
            break;
        }
    }
    drop_unused(&mut module.data.borrow_mut(), perhaps_unused);
    for quirk in quirks(module.target()) {
        if let Remedy::RewriteModule(rewrite) = quirk.remedy {
            let before = hazards.is_some().then(|| Outline::of(&module.data.borrow()));
            rewrite(module);
            if let Some((hazards, before)) = hazards.as_mut().zip(before) {
                hazards
                    .extend(before.changes(&module.data.borrow()).map(|it| Hazard::new(quirk, it)));
            }
        }
    }
    module.error().cloned().map_or(Ok(()), Err)
}

/// What the quirks find in the signatures and the bodies, before any of them has changed those.
fn list_hazards(module: &Module, search: &Search, hazards: &mut Vec<Hazard>) -> Blamed {
    let data = &*module.data.borrow();
    for (id, function) in data.functions.entries() {
        let retypes = |it: &&Quirk| matches!(it.remedy, Remedy::Retype(rule) if is_retyped(data, function, rule));
        hazards.extend(
            quirks(module.target()).filter(retypes).map(|it| Hazard::new(it, function.caller)),
        );
        let Some(body) = function.body() else { continue };
        let line = |inst| data.origins[body.insts.get(inst).origin].caller;
        hazards.extend(
            find(module, id, search, 0)?.into_iter().map(|it| Hazard::new(it.1, line(it.2))),
        );
    }
    Ok(())
}

fn refuse_outside_bodies(module: &Module, quirk: &Quirk) -> Blamed {
    let data = &*module.data.borrow();
    let message = match quirk.remedy {
        Remedy::RefuseModule(check) => return check(data, module.target()),
        Remedy::Refuse(message) => message,
        _ => return Ok(()),
    };
    let function = |find: &dyn Fn(&FunctionData) -> Option<Type>| {
        let (ty, it) = data.functions.iter().find_map(|it| Some((find(it)?, it)))?;
        Some((ty, it.caller, format!("function `{}`: ", it.symbol)))
    };
    let global = |find: &dyn Fn(&GlobalData) -> Option<Type>| {
        let (ty, it) = data.globals.iter().find_map(|it| Some((find(it)?, it)))?;
        Some((ty, it.caller, format!("global `{}`: ", it.symbol)))
    };
    let mut used = data.used_types.iter();
    let found = match quirk.finds {
        Finds::UsedType(test) => used.find(|it| test(*it.0)).map(|it| (*it.0, *it.1, "".into())),
        Finds::InSignature(find) => {
            function(&|it| find(&data.types, it.ty).filter(|_| it.intrinsic.is_none()))
        }
        Finds::Declared(stems) => function(&|it| has_stem(it, stems).then_some(it.ty)),
        Finds::Variable(test) => global(&|it| test(data, it).then_some(it.ty)),
        Finds::InInitializer(test) => global(&|it| {
            let found = initializer_parts(data, it).into_iter().find(|&part| test(data, it, part));
            Some(data.constant_type(found?))
        }),
        _ => None,
    };
    found.map_or(Ok(()), |(ty, caller, owner)| Err(Error::new(caller, owner + &about(ty, message))))
}

fn about(ty: Type, message: &str) -> String {
    message.replace("{ty}", &ty.to_string())
}

/// Gives the intrinsics whose calls it has rewritten.
fn legalize_body(module: &Module, id: FunctionId, search: &Search) -> Blamed<Vec<Ref>> {
    // A rewrite can build what an earlier quirk finds. The bound is only a guard: two rounds are usual.
    const MAX_ROUNDS: usize = 8;
    let earliest =
        |first| find(module, id, search, first).map(|it| it.into_iter().min_set_by_key(|it| it.0));
    let mut replaced = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let mut found = earliest(0)?;
        if found.is_empty() {
            break;
        }
        while let Some(&(place, Quirk { remedy, .. }, _)) = found.first() {
            let b = module.reopen(id);
            for (.., inst) in found {
                b.rewrite(inst, |original| {
                    replaced.extend(original.intrinsic.map(|_| original.operands[0].at));
                    rewrite(&b, remedy, original)
                });
            }
            drop(b);
            module.error().cloned().map_or(Ok(()), Err)?;
            verify_function(&module.data.borrow(), id)?;
            found = earliest(place + 1)?;
        }
    }
    Ok(replaced)
}

fn rewrite(b: &Builder<'_>, remedy: &Remedy, it: &Original) -> Value {
    match remedy {
        Remedy::Rewrite(rewrite) => rewrite(b, it),
        Remedy::HideResult => opaque(b, b.copy(it)),
        Remedy::HideFirstOperand => {
            b.amend_operand(it, usize::from(it.intrinsic.is_some()), opaque(b, it.arg(0)))
        }
        Remedy::FreezeResult => b.freeze(b.copy(it)),
        _ => it.result,
    }
}

fn is_applied(remedy: &Remedy, site: &Site<'_>) -> bool {
    match remedy {
        Remedy::HideResult => site.has_a_hidden_result(),
        Remedy::HideFirstOperand => site.is_hidden(usize::from(site.inst.op.call().is_some())),
        Remedy::FreezeResult => site.is_only_frozen(),
        _ => false,
    }
}

/// A quirk's place in the list, the quirk, and an instruction that it found.
type Found = (usize, &'static Quirk, InstId);

/// Applies the refusals, and gives what the rewrites from the place `first` on find.
fn find(module: &Module, id: FunctionId, search: &Search, first: usize) -> Blamed<Vec<Found>> {
    let (data, mut found) = (&*module.data.borrow(), Vec::new());
    let (function, target, facts) = (id, module.target(), &search.facts);
    let Some(body) = data.functions[id].body() else { return Ok(found) };
    let body_facts = &BodyFacts::default();
    let watching = |op| &search.by_group[Group::of(op) as usize];
    for (id, op, _) in body.insts.headers().filter(|it| !watching(it.1).is_empty()) {
        let inst = body.insts.get(id);
        let site = Site { data, target, function, body, inst, facts, body_facts };
        let intrinsic = data.callee(inst).and_then(Intrinsic::of);
        for &(place, quirk) in watching(op) {
            match (find_at(&quirk.finds, &site, intrinsic), &quirk.remedy) {
                (Some(ty), Remedy::Refuse(message)) => {
                    return Err(data.within(function, data.blame(inst, about(ty, message))));
                }
                (Some(_), remedy) if place >= first && !is_applied(remedy, &site) => {
                    found.push((place, quirk, id))
                }
                _ => {}
            }
        }
    }
    Ok(found)
}

/// The type of what a quirk finds at an instruction, if it finds anything.
fn find_at(finds: &Finds, site: &Site<'_>, intrinsic: Option<Intrinsic>) -> Option<Type> {
    let Site { data, inst, .. } = *site;
    let is_found = match (finds, inst.op) {
        (Finds::Binary(ops, test), Op::Binary(op, _)) => ops.contains(&op) && test(site),
        (Finds::Cast(ops, test), Op::Cast(op)) => ops.contains(&op) && test(site),
        (Finds::CallOf(rows, test), _) => rows.contains(&intrinsic?) && test(site),
        (Finds::Among(_, test) | Finds::OnVectors(test), _) => test(site),
        (Finds::InSignature(find), Op::Call(call, _)) if data.callee(inst).is_none() => {
            return find(&data.types, data.calls[call].signature);
        }
        _ => false,
    };
    is_found.then(|| inst.operands.last().map_or(VOID, |&last| data.type_of(site.body, last)))
}

#[test]
fn a_faulty_rewrite_is_caught_before_it_can_print() {
    use super::quirk::ANY;

    let verdict = |rewrite| {
        let module = Module::new("test", crate::ir::target::Target::host());
        module.function("f", I32, [I32], |b, [x]| b.mul(b.add(x, 1), x));
        let (finds, remedy) = (Finds::Binary(&[BinaryOp::Add], |_| true), Remedy::Rewrite(rewrite));
        let mut search = Search::default();
        let quirk = Box::new(Quirk { name: "", affects: ANY, symptom: "", finds, remedy });
        search.by_group[Group::IntegerBinaries as usize].push((0, Box::leak(quirk)));
        legalize_body(&module, FunctionId::new(0), &search).map_err(|it| it.message().to_owned())
    };
    assert_eq!(verdict(|b, it| b.sub(it.arg(0), -1)), Ok(vec![]));
    assert_eq!(verdict(|b, _| b.i64(1)).unwrap_err(), "mul: operands are i64 and i32");
    assert!(verdict(|b, it| b.neg(it.result)).unwrap_err().ends_with("which comes after it"));
}
