//! Which functions, globals and constants refer to which.

use std::cmp::Reverse;
use std::iter::{repeat, zip};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::data::*;

/// What a search has been to. A later search that is given the same set goes there no more.
type Seen = FxHashSet<Ref>;
type Filter = fn(&FunctionData) -> bool;

/// A constant and all that it is made of, other than immediates.
pub(crate) fn constants_within(data: &ModuleData, root: Ref, seen: &mut Seen) -> Vec<Ref> {
    reachable(root, seen, |constant| data.constant(constant).map_or(&[], Constant::parts))
}

pub(crate) fn initializer_parts(data: &ModuleData, global: &GlobalData) -> Vec<Ref> {
    let within = |value| constants_within(data, value, &mut Seen::default());
    global.initializer.map(within).unwrap_or_default()
}

/// Blames the first use as data of the address of a function that is `forbidden`. In the message,
/// `{symbol}` stands for that function's.
pub(crate) fn check_taken_addresses(data: &ModuleData, forbidden: Filter, message: &str) -> Blamed {
    if !data.functions.iter().any(forbidden) {
        return Ok(());
    }
    let mut taken = taken_addresses(data).map(|(id, caller)| (&data.functions[id], caller));
    let Some((function, caller)) = taken.find(|it| forbidden(it.0)) else { return Ok(()) };
    Err(Error::new(caller, message.replace("{symbol}", &function.symbol)))
}

/// The functions whose addresses are used as data, each with the line of its first such use.
pub(crate) fn taken_addresses(data: &ModuleData) -> impl Iterator<Item = (FunctionId, Caller)> {
    let initializers = data.globals.iter().filter_map(|it| Some((it.initializer?, it.caller)));
    let operands = data.bodies().flat_map(|body| body.insts.iter()).flat_map(move |inst| {
        let passed = inst.operands.iter().skip(inst.op.call().is_some().into());
        let addresses = passed.filter(|it| matches!(it, Ref::Function(_) | Ref::Pooled(_)));
        addresses.map(move |&operand| (operand, data.origins[inst.origin].caller))
    });
    let listed = data.lists.values().flatten().filter_map(|&it| {
        let within = constants_within(data, it, &mut Seen::default());
        Some((it, within.into_iter().find_map(|it| data.function(it))?.caller))
    });
    let mut seen = Seen::default();
    initializers.chain(operands).chain(listed).flat_map(move |(value, caller)| {
        let within = constants_within(data, value, &mut seen).into_iter();
        within.filter_map(
            move |it| if let Ref::Function(id) = it { Some((id, caller)) } else { None },
        )
    })
}

/// For each function, global and pooled constant, those whose code or value refers to it.
pub(crate) struct Users(FxHashMap<Ref, Vec<Ref>>);

impl Users {
    pub fn new(data: &ModuleData) -> Users {
        let mut users = FxHashMap::<Ref, Vec<Ref>>::default();
        let mut add = |user: Ref, used: &[Ref]| {
            for used in used.iter().filter(|it| it.is_constant() && !it.is_immediate()) {
                let list = users.entry(*used).or_default();
                list.extend(Some(user).filter(|user| list.last() != Some(user)));
            }
        };
        for (id, function) in data.functions.entries() {
            add(Ref::Function(id), function.body().map_or(&[], |body| body.insts.all_operands()));
        }
        data.globals.entries().for_each(|(id, it)| add(Ref::Global(id), it.initializer.as_slice()));
        let constants = data.constants.0.iter().enumerate();
        constants.for_each(|(index, it)| add(Ref::Pooled(Id::new(index)), it.1.parts()));
        Users(users)
    }

    /// `used` and all that lead to it.
    pub fn reaching(&self, used: Ref, seen: &mut Seen) -> Vec<Ref> {
        reachable(used, seen, |used| self.0.get(&used).map_or(&[], Vec::as_slice))
    }

    /// The dynamic shared memory that each function needs, with all that it leads to.
    pub fn dynamic_shared_bytes(&self, data: &ModuleData) -> FxHashMap<Ref, u32> {
        let own =
            data.functions.entries().filter_map(|(id, it)| Some((id, it.dynamic_shared_bytes?)));
        let mut seen = Seen::default();
        let spread = |(id, bytes)| zip(self.reaching(Ref::Function(id), &mut seen), repeat(bytes));
        // With the largest need first, no later search has to go where one has been.
        own.sorted_by_key(|&(_, bytes)| Reverse(bytes)).flat_map(spread).collect()
    }
}

fn reachable<'a>(start: Ref, seen: &mut Seen, next: impl Fn(Ref) -> &'a [Ref]) -> Vec<Ref> {
    let (mut pending, mut found) = (vec![start], Vec::new());
    while let Some(node) = pending.pop() {
        if !node.is_immediate() && seen.insert(node) {
            found.push(node);
            pending.extend(next(node));
        }
    }
    found
}
