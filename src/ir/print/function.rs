//! Definitions, and the names within them.

use itertools::Itertools;

use super::pointer_casts::{PointerCasts, definition};
use super::printer::{Name, Names, Printer, Sink};
use super::stable_names::stable_names;
use super::words::{MAX_WORDS, Word};
use crate::ir::data::*;

impl Printer<'_> {
    pub(super) fn define<E>(&mut self, id: FunctionId, sink: Sink<E>) -> Result<(), E> {
        let (data, function) = (self.data, &self.data.functions[id]);
        let Some(body) = function.body() else { return Ok(()) };
        let casts = PointerCasts::new(data, function.ty.signature().0, body, !self.opaque);
        self.assign_names(body, &casts);
        let scope = self.text("define").prototype(id).properties(Ref::Function(id)).scope;
        if let Some(scope) = scope {
            self.text(" !dbg ").record(data.debug.scopes[scope].record);
        }
        self.attachments_of(Ref::Function(id), " ").text(" {\n");
        let has_debug_info = !data.debug.records.is_empty();
        let mut unwritten = casts.list.iter().zip(body.insts.len()..).peekable();
        let (mut attachments, mut cast_operands) = (body.attachments.iter().peekable(), Vec::new());
        for block in body.blocks.ids() {
            self.label(block).text(":\n");
            for mut inst in body.insts_of(block) {
                if !casts.list.is_empty() {
                    let opens_block = matches!(inst.op, Op::Phi | Op::LandingPad(_));
                    let is_due = |cast| !opens_block && definition(cast) < Some(inst.id);
                    while let Some((&cast, id)) = unwritten.next_if(|it| is_due(it.0.0)) {
                        self.pointer_cast_instruction(id, cast);
                    }
                    cast_operands.splice(.., casts.apply(block, inst));
                    inst.operands = &cast_operands;
                }
                match inst.op {
                    Op::Comment(text) => {
                        self.comment(body.strings.get(text));
                        continue;
                    }
                    Op::CheckIndex(_) => continue,
                    Op::DebugValue(id) => self.debug_value(id, inst.operands),
                    _ => self.instruction(inst),
                };
                for it in attachments.peeking_take_while(|it| it.inst == inst.id) {
                    self.text(", ").attachment(it.kind, it.node);
                }
                if has_debug_info {
                    self.location(data.origins[inst.origin], scope);
                }
                self.text("\n").flush_if_full(sink)?;
            }
            if let Some(detour) = casts.detour(block) {
                let invoke = Ref::Local(body.terminator(block).id);
                self.label(detour).text(":\n");
                while let Some((&cast, id)) = unwritten.next_if(|it| it.0.0 == invoke) {
                    self.pointer_cast_instruction(id, cast);
                }
                self.text("  br label %")
                    .list(body.successors(block).take(1), Self::label)
                    .text("\n");
            }
        }
        self.text("}\n");
        Ok(())
    }

    fn pointer_cast_instruction(&mut self, id: usize, (pointer, ty): (Ref, Type)) {
        self.text("  ").operand(Ref::Local(InstId::new(id))).text(" = bitcast ");
        self.typed(pointer).text(" to ").ty(ty).text("\n");
    }

    fn comment(&mut self, text: &str) {
        for line in text.split('\n') {
            self.text("  ; ").text(&line.replace(char::is_control, " ")).text("\n");
        }
    }

    /// Writes the label of a block whose address is taken, which may be in another function.
    pub(super) fn addressed_label(&mut self, function: FunctionId, label: LabelId) -> &mut Self {
        let Some(body) = self.data.functions[function].body() else { return self };
        if !self.addressed.contains_key(&function) {
            let here = std::mem::take(&mut self.names);
            self.assign_names(body, &PointerCasts::new(self.data, VOID, body, false));
            let Names { labels, given, .. } = std::mem::replace(&mut self.names, here);
            self.addressed
                .insert(function, body.labels.map(|&block| given.get(labels[block]).to_owned()));
        }
        self.out.extend(self.addressed[&function][label].bytes());
        self
    }

    /// Blocks and values share one namespace. Values without a name are numbered, as LLVM demands.
    fn assign_names(&mut self, body: &Body, casts: &PointerCasts<'_>) {
        if self.stable.is_some() {
            self.names = stable_names(self.data, body, casts);
            return;
        }
        let (mut taken, mut given, mut buffer): (_, Strings, _) = Default::default();
        let mut unique = |name: &str| given.add(claim_local(name, &mut taken, &mut buffer));
        let mut labels = body.blocks.map(|block| unique(body.strings.get(block.name)));
        let mut values = IdVec::from(Vec::with_capacity(body.insts.len() + casts.list.len()));
        let (mut named, mut next) = (body.names.iter().peekable(), 0);
        for (id, _, ty) in body.insts.headers() {
            let name = named.next_if(|it| it.0 == id).map(|it| unique(body.strings.get(it.1)));
            values.push((name.map_or(Name::Number(next), Name::Given), ty));
            next += u32::from(name.is_none() && ty != VOID);
        }
        values.extend(casts.list.iter().map(|&(_, ty)| (Name::Given(unique("cast")), ty)));
        labels.extend(casts.detours.iter().map(|_| unique("returned")));
        self.names = Names { values, labels, given };
        let unspelt = self.words.numbers.len()..MAX_WORDS.min(next as usize);
        self.words.numbers.extend(unspelt.filter_map(|it| Word::new(format!("%{it}").as_bytes())));
    }
}
