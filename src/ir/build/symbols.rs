//! Gives functions and globals their symbols. A name is its own symbol wherever the target allows.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::module::Module;
use crate::ir::data::*;

impl Module {
    /// A legal and unique symbol that is as near to `name` as the target allows.
    pub(crate) fn claim_symbol(&self, name: &str) -> Checked<String> {
        ensure!(
            !name.starts_with("llvm."),
            "`{name}` is in LLVM's own namespace, where llc accepts any misspelling: \
             use the builder's method for it, or declare_intrinsic"
        );
        let name = if name.is_empty() { "unnamed" } else { name };
        Ok(self.target().claim_symbol(name, &mut self.tables.borrow_mut().symbols))
    }

    /// Keeps a symbol that differs from its name from being linked in the place of another. This
    /// needs every name and linkage, so it waits until the module is complete.
    pub(crate) fn settle_symbols(&self) {
        self.restore_taken_names();
        self.keep_merged_names_apart();
        if !self.target().is_gpu() {
            self.add_plain_aliases();
        }
    }

    /// The named functions and globals whose symbols differ from their names, and can still change.
    fn renamed(&self) -> Vec<(String, Ref)> {
        let (data, told) = (self.data.borrow(), &self.tables.borrow().told);
        let is_renamed = |name: &str, it| data.symbol(it) != Some(name) && !told.contains(&it);
        let renamed = data.names.iter().filter(|&(name, &it)| is_renamed(name, it));
        renamed.map(|(name, &it)| (name.clone(), it)).collect()
    }

    /// If `a_b` finds its symbol taken by `a.b`, the two swap.
    fn restore_taken_names(&self) {
        let mut displaced: FxHashMap<_, _> = self.renamed().into_iter().collect();
        displaced.retain(|name, _| self.target().legal_symbol(name) == *name);
        let (data, told) = (&mut *self.data.borrow_mut(), &self.tables.borrow().told);
        let holders =
            data.symbols().map(|it| it.0).filter(|it| !displaced.is_empty() && !told.contains(it));
        let mut holders = holders.collect_vec();
        while let Some(holder) = holders.pop() {
            if let Some((name, owner)) =
                data.symbol(holder).and_then(|it| displaced.remove_entry(it))
            {
                data.set_symbol(holder, data.symbol(owner).unwrap_or_default().to_owned());
                data.set_symbol(owner, name);
                holders.push(holder);
            }
        }
    }

    /// The linker merges weak definitions of one symbol, so theirs must tell every name apart.
    fn keep_merged_names_apart(&self) {
        for (name, address) in self.renamed() {
            let data = &mut *self.data.borrow_mut();
            let is_kernel = data.function(address).is_some_and(FunctionData::is_kernel);
            let merges = |linkage: Linkage| {
                !matches!(linkage, Linkage::External | Linkage::AvailableExternally)
                    && !linkage.is_local()
            };
            if data.definition(address).is_some_and(merges) && !is_kernel {
                let spell = |byte: u8| match byte.is_ascii_alphanumeric() {
                    true => char::from(byte).to_string(),
                    false => format!("${byte:02X}"),
                };
                let mut symbol = format!("_${}", name.bytes().map(spell).join(""));
                self.tables.borrow_mut().symbols.claim(&mut symbol, '_');
                data.set_symbol(address, symbol);
            }
        }
    }

    /// C can reach `List::len` as `List__len`, unless another name could be meant by that. For a
    /// `linkonce` definition, such as `size<T*>`, any other module may have that name.
    fn add_plain_aliases(&self) {
        let data = &mut *self.data.borrow_mut();
        let is_plain = |name: &str| name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
        let is_one_of_a_kind = |linkage: Linkage| {
            matches!(linkage, Linkage::External | Linkage::Weak | Linkage::WeakOdr)
        };
        let is_exported = |it: Ref| {
            let is_plain = data
                .properties
                .get(&it)
                .is_none_or(|it| it.visibility == Visibility::Default && it.comdat.is_none());
            is_plain
                && data.base_symbol(it) == Some(it)
                && data.definition(it).is_some_and(is_one_of_a_kind)
        };
        let odd = data.names.iter().filter(|(name, it)| !is_plain(name) && is_exported(**it));
        let spellings = odd.map(|(name, &it)| (self.target().plain_symbol(name), it)).collect_vec();
        let counts = spellings.iter().map(|it| &it.0).counts();
        for (plain, address) in spellings.iter().filter(|it| counts[&it.0] == 1) {
            let mut alias = plain.clone();
            self.tables.borrow_mut().symbols.claim(&mut alias, '.');
            let ty = data.constant_type(*address);
            let pointee = (ty.pointee().unwrap_or(I8), ty.address_space().unwrap_or_default());
            let thread_local =
                if let Ref::Global(id) = *address { data.globals[id].thread_local } else { None };
            if alias == *plain {
                data.globals.add(GlobalData {
                    thread_local,
                    ..GlobalData::alias(alias, pointee, *address, self.caller())
                });
            }
        }
    }
}
