//! Attributes, each as the target's LLVM spells it.

use rustc_hash::FxHashMap;

use super::printer::Printer;
use crate::ir::data::*;

impl Printer<'_> {
    /// Writes the attributes of a place, each after a space.
    pub(super) fn attributes(&mut self, attributes: &Attributes, place: Place) -> &mut Self {
        let (all, llvm) = (attributes.at(place), self.llvm);
        let is_custom = |it: &(usize, &PlacedAttribute)| it.1.attribute.facts().0.is_empty();
        let custom = all.iter().enumerate().filter(is_custom);
        let last: FxHashMap<_, _> = custom.map(|(at, it)| (it.attribute.key(), at)).collect();
        let is_superseded =
            |it: &(usize, &PlacedAttribute)| is_custom(it) && last[it.1.attribute.key()] != it.0;
        for (_, it) in
            all.iter().enumerate().filter(|it| !is_superseded(it) && it.1.attribute.since() <= llvm)
        {
            self.attribute(it);
        }
        self
    }

    fn attribute(&mut self, PlacedAttribute { attribute, ty, .. }: &PlacedAttribute) -> &mut Self {
        use Attribute::*;
        if let (&Memory(arguments, inaccessible, other), ..16) = (attribute, self.llvm) {
            return self.memory_in_keywords([arguments, inaccessible, other]);
        }
        self.keyword(attribute.facts().0);
        match (attribute, ty) {
            (Align(bytes), _) => self.text(" ").number(*bytes),
            (Dereferenceable(bytes) | DereferenceableOrNull(bytes) | StackAlign(bytes), _) => {
                self.text("(").number(*bytes).text(")")
            }
            (AllocSize(size, count), _) => self
                .text("(")
                .list([size].into_iter().chain(count), |it, &at| it.number(at))
                .text(")"),
            (UwTableSync, _) => self.text_if(self.llvm >= 15, "(sync)"),
            (Memory(arguments, inaccessible, other), _) => {
                self.text("(").text(other.keyword()).text(", argmem: ").text(arguments.keyword());
                self.text(", inaccessiblemem: ").text(inaccessible.keyword()).text(")")
            }
            (Range(range), Some(ty)) => {
                let [start, end] =
                    [range.start, range.end].map(|it| signed(it as u128, ty.bits().unwrap_or(128)));
                self.text("(").ty(*ty).text(" ").number(start).text(", ").number(end).text(")")
            }
            (Custom(key, value), _) => self.quoted(key).text("=").quoted(value),
            (Verbatim(text, _), _) => self.text(text),
            (_, Some(ty)) => self.text("(").ty(*ty).text(")"),
            _ => self,
        }
    }

    /// The most that the keywords from before LLVM 16 can say of some effects.
    fn memory_in_keywords(&mut self, effects: [MemoryEffect; 3]) -> &mut Self {
        use MemoryEffect::*;
        let has = |effect| effects.iter().any(|&it| it == effect || it == ReadWrite);
        let how = match (has(Read), has(Write)) {
            (false, false) => return self.keyword("readnone"),
            (true, false) => " readonly",
            (false, true) => " writeonly",
            (true, true) => "",
        };
        self.text(how).text(match effects {
            [_, None, None] => " argmemonly",
            [None, _, None] => " inaccessiblememonly",
            [_, _, None] => " inaccessiblemem_or_argmemonly",
            _ => "",
        })
    }
}
