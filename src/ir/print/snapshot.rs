//! The text for snapshots. Whatever the usual text numbers in order is named here by what it is, so
//! that an edit changes only the lines that it concerns.

use std::convert::Infallible;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fingerprint::{Fingerprint, Ordinals};
use super::printer::{Printer, StableOrder};
use super::stable_names::constant_key;
use crate::ir::data::*;
use crate::ir::target::Target;

pub(crate) struct Snapshot<'a> {
    data: ModuleData,
    target: &'a Target,
    order: StableOrder,
}

impl<'a> Snapshot<'a> {
    pub fn new(data: &ModuleData, target: &'a Target) -> Snapshot<'a> {
        let mut data = data.clone();
        let mut made_on_use = rename_unnamed(&mut data);
        // In a snapshot that was read, those have their names already.
        let stems = ["llscribe", "str_", "data_", "function_"];
        let is_helper = |it: Ref| {
            let has_stem =
                data.symbol(it).is_some_and(|symbol| stems.iter().any(|it| symbol.starts_with(it)));
            has_stem && data.definition(it).is_some_and(Linkage::is_local)
        };
        made_on_use
            .extend(data.symbols().filter(|it| it.1.is_none() || is_helper(it.0)).map(|it| it.0));
        Snapshot {
            order: StableOrder { numbers: metadata_numbers(&data), made_on_use },
            data,
            target,
        }
    }

    pub fn module(&self) -> String {
        self.printer().into_text(self.target)
    }

    pub fn function(&self, id: FunctionId) -> String {
        let (mut printer, mut bytes) = (self.printer(), Vec::new());
        let Ok(()) = printer.define::<Infallible>(id, &mut |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        });
        String::from_utf8_lossy(&[bytes, printer.out].concat()).into_owned()
    }

    fn printer(&self) -> Printer<'_> {
        Printer { stable: Some(&self.order), ..Printer::new(&self.data, self.target) }
    }
}

/// Gives a symbol of its own, such as `str_hello_k3f`, to whatever is local and has no name.
fn rename_unnamed(data: &mut ModuleData) -> FxHashSet<Ref> {
    let named: FxHashSet<_> = data.names.values().copied().collect();
    let is_unnamed =
        |it: &(Ref, Option<Linkage>)| it.1.is_some_and(Linkage::is_local) && !named.contains(&it.0);
    let unnamed = data.symbols().filter(is_unnamed).map(|it| it.0).collect_vec();
    let mut taken: FxHashSet<_> =
        data.symbols().filter_map(|it| data.symbol(it.0)).map(str::to_owned).collect();
    let mut ordinals = Ordinals::default();
    for &address in &unnamed {
        let (stem, key) = describe(data, address);
        let mut symbols = ordinals
            .next(key)
            .probes()
            .map(|it| format!("{stem}_{}{}", it.tag(), it.and("").tag()));
        data.set_symbol(address, symbols.find(|it| taken.insert(it.clone())).unwrap_or_default());
    }
    unnamed.into_iter().collect()
}

/// The stem of a symbol, and the fingerprint of its type and its value.
fn describe(data: &ModuleData, address: Ref) -> (String, Fingerprint) {
    let key = Fingerprint::of(data.constant_type(address));
    let Ref::Global(id) = address else { return ("function".into(), key) };
    let GlobalData { ty, initializer, .. } = data.globals[id];
    match initializer.and_then(|it| data.constant(it)) {
        Some(Constant::Data(bytes)) if ty == I8.array(bytes.len() as u64) => {
            let words = bytes[..bytes.len().min(20)].split(|c| !c.is_ascii_alphanumeric());
            let words = words.filter(|it| it.len() > 1).map(|it| format!("_{}", it.escape_ascii()));
            (format!("str{}", words.format("")), key.and(bytes.escape_ascii()))
        }
        Some(Constant::Data(bytes)) => ("data".into(), key.and(bytes.escape_ascii())),
        _ => ("data".into(), initializer.map_or(key, |it| key.and(constant_key(data, it)))),
    }
}

fn metadata_numbers(data: &ModuleData) -> Vec<Option<u32>> {
    let records = record_keys(data);
    let keys = node_keys(data, &records).into_iter().chain(records.iter().copied()).collect_vec();
    let listed: FxHashSet<_> = data.metadata.named.values().flatten().copied().collect();
    let is_shown = |index: usize| match index.checked_sub(data.metadata.nodes.0.len()) {
        Some(record) => data.debug.records[RecordId::new(record)].size_in_place == 0,
        None => {
            listed.contains(&MetadataId::Node(Id::new(index)))
                || data.metadata.holds_nodes(Id::new(index))
        }
    };
    // All have five digits, unless there are so many that they would often collide.
    let least = 10u32
        .pow(((0..keys.len()).filter(|&it| is_shown(it)).count().max(1).ilog10() + 1).clamp(4, 8));
    let (mut taken, mut ordinals) = (FxHashSet::default(), Ordinals::default());
    let number = |(index, key)| {
        let mut numbers = is_shown(index)
            .then(|| ordinals.next(key))?
            .probes()
            .map(|it| least + it.below(9 * least));
        numbers.find(|&it| taken.insert(it))
    };
    keys.into_iter().enumerate().map(number).collect()
}

/// A distinct node, such as that of a loop, is also known by the function that uses it.
fn node_keys(data: &ModuleData, records: &IdVec<RecordId, Fingerprint>) -> Vec<Fingerprint> {
    let mut users = FxHashMap::default();
    for function in data.functions.iter() {
        let attachments = function.body().into_iter().flat_map(|body| &body.attachments);
        users.extend(attachments.map(|it| (it.node, function.symbol.as_str())));
    }
    let mut keys = Vec::<Fingerprint>::new();
    for members in &data.metadata.nodes.0 {
        let key = members.iter().fold(Fingerprint::of(""), |key, member| match member {
            Member::String(text) => key.and(text),
            Member::Constant(it) => key.and(constant_key(data, *it)),
            Member::Node(node) => key.and(keys[node.index()]),
            Member::Record(record) => key.and(records[*record]),
            Member::Itself(node) => key.and(users.get(&MetadataId::Node(*node)).unwrap_or(&"")),
            Member::Null => key.and(""),
        });
        keys.push(key);
    }
    keys
}

/// A record that has a name is known by that and its scope, and so keeps its number when it changes.
/// Each round looks one link further, so the order of the records does not matter.
fn record_keys(data: &ModuleData) -> IdVec<RecordId, Fingerprint> {
    const ROUNDS: usize = 4;
    let records = &data.debug.records;
    (0..ROUNDS).fold(records.map(|_| Fingerprint::of("")), |keys, _| {
        records.map(|record| {
            let is_named = record.get("name").is_some() || record.get("producer").is_some();
            let telling = record
                .fields
                .iter()
                .filter(|it| !is_named || ["name", "scope", "tag"].contains(&it.0));
            telling.fold(Fingerprint::of(record.kind), |key, (_, field)| match field {
                Field::Number(number) => key.and(number),
                Field::Word(word) => key.and(word),
                Field::Path(path) => key.and(path.rsplit(['/', '\\']).next().unwrap_or_default()),
                Field::Text(text) | Field::Words(text) | Field::String(text) => key.and(text),
                Field::Constant(constant) => key.and(constant_key(data, *constant)),
                Field::Record(id) if records[*id].size_in_place == 0 => key.and(keys[*id]),
                Field::Record(_) | Field::Node(_) | Field::List(_) => key,
            })
        })
    })
}
