//! Whether the specialized nodes that a caller has spelt out fit together.

use crate::ir::data::*;
use crate::ir::rules::{Form, KindRule};

pub(super) fn verify_debug_info(data: &ModuleData) -> Blamed {
    let records = &data.debug.records;
    let units: IndexSet<_> = data.debug.units.iter().copied().collect();
    for (id, record) in records.entries() {
        let Some(caller) = record.caller else { continue };
        check_links(records, record).map_err(|why| Error::new(caller, why))?;
        if record.kind == "DICompileUnit" && !units.contains(&id) {
            return blame!(caller, "the DICompileUnit is not listed in {UNITS}");
        }
    }
    let mut described = IndexSet::default();
    for (&address, properties) in data.properties.iter().filter(|it| !it.1.attachments.is_empty()) {
        if let (Err(why), Some(caller)) =
            (check_symbol(data, address, &mut described), properties.caller)
        {
            return blame!(caller, "`{}` {why}", data.symbol(address).unwrap_or_default());
        }
    }
    if records.iter().any(|it| it.caller.is_some()) {
        let mut owners = Owners { records, known: records.map(|_| None) };
        data.functions.ids().try_for_each(|id| {
            check_locations(data, id, &mut owners).map_err(|it| data.within(id, it))
        })?;
    }
    Ok(())
}

/// Each field that refers to a node must find the right kind there.
fn check_links(records: &IdVec<RecordId, Record>, record: &Record) -> Checked {
    ensure!(record.kind != UNDEFINED, "the metadata was declared, but never defined");
    let Some(rule) = KindRule::of(record.kind) else { return Ok(()) };
    for (name, field) in &record.fields {
        let kind = match *field {
            Field::Record(id) => records[id].kind,
            Field::Node(_) => TUPLE,
            _ => continue,
        };
        if let Some(Form::Node(kinds)) =
            rule.fields.iter().find(|it| it.name == *name).map(|it| it.form)
        {
            let found = if kind == TUPLE { "tuple" } else { kind };
            ensure!(
                kinds.contains(&kind) || kind == UNDEFINED,
                "the field `{name}` of a {} cannot hold a {found}",
                record.kind
            );
        }
    }
    Ok(())
}

fn check_symbol(data: &ModuleData, address: Ref, described: &mut IndexSet<RecordId>) -> Checked {
    let (properties, is_defined) = (&data.properties[&address], data.definition(address).is_some());
    let mut count = usize::from(properties.scope.is_some());
    for &(kind, node) in &properties.attachments {
        let record = node.record().map(|id| (id, &data.debug.records[id]));
        match (data.metadata.kinds[kind].as_str(), address) {
            ("dbg", Ref::Function(_)) => {
                let Some((id, record)) = record.filter(|it| it.1.kind == "DISubprogram") else {
                    bail!("needs a DISubprogram as its `dbg`")
                };
                count += 1;
                ensure!(count == 1, "has more than one DISubprogram");
                ensure!(
                    record.is_distinct == is_defined,
                    "needs a distinct DISubprogram if it has a body, and only then"
                );
                ensure!(
                    !is_defined || record.link("unit").is_some() && described.insert(id),
                    "needs a DISubprogram of its own, with a unit"
                );
            }
            ("dbg", _) => ensure!(
                record.is_some_and(|it| it.1.kind == "DIGlobalVariableExpression"),
                "needs a DIGlobalVariableExpression as its `dbg`"
            ),
            ("prof", Ref::Function(_)) => {
                let is_count = matches!(data.metadata.members(node),
                    Some([Member::String(name), Member::Constant(_), ..])
                    if name.ends_with("function_entry_count"));
                ensure!(
                    is_defined && is_count,
                    "needs a body and a function_entry_count for `prof`"
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// Finds the `DISubprogram` that a scope, a variable or a label lies in. For a location, it is the one
/// into which all has been inlined.
struct Owners<'a> {
    records: &'a IdVec<RecordId, Record>,
    known: IdVec<RecordId, Option<RecordId>>,
}

impl Owners<'_> {
    fn of(&mut self, start: RecordId) -> Option<RecordId> {
        let (mut here, mut path) = (start, Vec::new());
        while self.known[here].is_none() && self.records[here].kind != "DISubprogram" {
            path.push(here);
            let record = Some(&self.records[here]).filter(|_| path.len() < MAX_SCOPES)?;
            here = record.link("inlinedAt").or(record.link("scope"))?;
        }
        let owner = self.known[here].unwrap_or(here);
        path.into_iter().for_each(|it| self.known[it] = Some(owner));
        Some(owner)
    }
}

fn check_locations(data: &ModuleData, function: FunctionId, owners: &mut Owners<'_>) -> Blamed {
    let Some(body) = data.functions[function].body() else { return Ok(()) };
    let own = data.subprogram(function);
    for inst in body.insts.iter() {
        let Some(SourcePlace::Record(location)) = data.origins[inst.origin].source else {
            continue;
        };
        let owner = owners.of(location);
        if owner.is_none() || own.is_some() && owner != own {
            return Err(data.blame(
                inst,
                "its debug location does not lie in this function's DISubprogram".into(),
            ));
        }
        if let Op::DebugValue(id) = inst.op {
            let scope = data.debug.records[location].link("scope").and_then(|it| owners.of(it));
            if scope != owners.of(data.debug.uses[id].subject) {
                return Err(data.blame(
                    inst,
                    "its location and its variable lie in different functions".into(),
                ));
            }
        }
    }
    Ok(())
}
