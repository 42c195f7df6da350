//! Declarations and definitions, and the names within a definition.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::pointer_casts::{PointerCasts, definition};
use super::printer::{Name, Names, Printer, Sink};
use super::words::{MAX_WORDS, Word};
use crate::ir::data::*;

impl Printer<'_> {
    pub(super) fn define<E>(&mut self, id: FunctionId, sink: Sink<E>) -> Result<(), E> {
        let (data, function) = (self.data, &self.data.functions[id]);
        let Some(body) = function.body() else { return Ok(()) };
        let casts = PointerCasts::new(data, function.ty.signature().0, body, !self.opaque);
        self.assign_names(body, &casts);
        let scope = self.text("\ndefine").prototype(id).subprogram(function);
        self.text(" {\n");
        let mut unwritten = casts.list.iter().zip(body.insts.len()..).peekable();
        let (mut attachments, mut cast_operands) = (body.attachments.iter().peekable(), Vec::new());
        for block in body.blocks.ids() {
            self.label(block).text(":\n");
            for mut inst in body.insts_of(block) {
                if !casts.list.is_empty() {
                    let is_due = |cast| inst.op != Op::Phi && definition(cast) < Some(inst.id);
                    while let Some((&(pointer, ty), id)) = unwritten.next_if(|it| is_due(it.0.0)) {
                        self.text("  ").operand(Ref::Local(InstId::new(id))).text(" = bitcast ");
                        self.typed(pointer).text(" to ").ty(ty).text("\n");
                    }
                    cast_operands.splice(.., casts.apply(inst));
                    inst.operands = &cast_operands;
                }
                match inst.op {
                    Op::Comment(text) => {
                        self.comment(body.strings.get(text));
                        continue;
                    }
                    Op::CheckIndex(_) => continue,
                    _ => self.instruction(inst),
                };
                for it in attachments.peeking_take_while(|it| it.inst == inst.id) {
                    let kind = &data.metadata.kinds[it.kind];
                    self.text(", ").metadata_name(kind).text(" ").node(it.node);
                }
                if let Some(scope) = scope {
                    self.location(data.origins[inst.origin], scope);
                }
                self.text("\n").flush_if_full(sink)?;
            }
        }
        self.text("}\n");
        Ok(())
    }

    pub(super) fn prototype(&mut self, id: FunctionId) -> &mut Self {
        let function = &self.data.functions[id];
        let ((result, params, variadic), attributes) =
            (function.ty.signature(), &function.attributes);
        if function.linkage != Linkage::External {
            self.keyword(function.linkage.keyword());
        }
        self.binding(Ref::Function(id));
        self.convention(function.convention).attributes(attributes, Place::Result);
        self.then_type(result).text(" ").symbol(&function.symbol).text("(");
        self.list(params.iter().enumerate(), |printer, (index, &ty)| {
            let name = function.body().map(|_| Ref::Local(InstId::new(index)));
            printer.ty(ty).attributes(attributes, Place::Param(index));
            name.into_iter().fold(printer, |printer, name| printer.text(" ").operand(name))
        });
        self.text(parameters_end(variadic, params.is_empty()))
            .attributes(attributes, Place::Function)
    }

    pub(super) fn convention(&mut self, convention: Convention) -> &mut Self {
        if convention == Convention::C { self } else { self.keyword(convention.keyword()) }
    }

    /// Writes the attributes of a place, each after a space.
    pub(super) fn attributes(&mut self, attributes: &Attributes, place: Place) -> &mut Self {
        let all = attributes.at(place);
        let is_custom = |it: &(usize, &PlacedAttribute)| it.1.attribute.facts().0.is_empty();
        let custom = all.iter().enumerate().filter(is_custom);
        let last: FxHashMap<_, _> = custom.map(|(at, it)| (it.attribute.key(), at)).collect();
        for (at, PlacedAttribute { attribute, ty, .. }) in all.iter().enumerate() {
            if matches!(attribute, Attribute::Custom(key, _) if last[key.as_str()] != at) {
                continue;
            }
            self.keyword(attribute.facts().0);
            match (attribute, ty) {
                (Attribute::Align(bytes), _) => self.text(" ").number(*bytes),
                (Attribute::Dereferenceable(bytes), _) => self.text("(").number(*bytes).text(")"),
                (Attribute::Custom(key, value), _) => self.quoted(key).text("=").quoted(value),
                (_, Some(ty)) => self.text("(").ty(*ty).text(")"),
                _ => self,
            };
        }
        self
    }

    fn comment(&mut self, text: &str) {
        for line in text.split('\n') {
            self.text("  ; ").text(&line.replace(char::is_control, " ")).text("\n");
        }
    }

    /// Blocks and values share one namespace. Values without a name are numbered, as LLVM demands.
    fn assign_names(&mut self, body: &Body, casts: &PointerCasts<'_>) {
        let (mut taken, mut given, mut buffer): (_, Strings, _) = Default::default();
        let mut unique = |name: &str| given.add(claim_local(name, &mut taken, &mut buffer));
        let labels = body.blocks.map(|block| unique(body.strings.get(block.name)));
        let mut values = IdVec::from(Vec::with_capacity(body.insts.len() + casts.list.len()));
        let (mut named, mut next) = (body.names.iter().peekable(), 0);
        for (id, _, ty) in body.insts.headers() {
            let name = named.next_if(|it| it.0 == id).map(|it| unique(body.strings.get(it.1)));
            values.push((name.map_or(Name::Number(next), Name::Given), ty));
            next += u32::from(name.is_none() && ty != VOID);
        }
        values.extend(casts.list.iter().map(|&(_, ty)| (Name::Given(unique("cast")), ty)));
        self.names = Names { values, labels, given };
        let unspelt = self.words.numbers.len()..MAX_WORDS.min(next as usize);
        self.words.numbers.extend(unspelt.filter_map(|it| Word::new(format!("%{it}").as_bytes())));
    }
}
