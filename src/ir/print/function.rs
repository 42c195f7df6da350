//! Declarations and definitions, and the names within a definition.

use super::spelling::{parameters_end, write_comment};
use super::{Printer, Sink};
use crate::ir::attribute::{Attribute, Attributes, Place};
use crate::ir::body::{Body, Note};
use crate::ir::function::{Convention, FunctionData};
use crate::ir::global::Linkage;
use crate::ir::names::push_local;
use crate::ir::opcode::Op;
use crate::ir::types::{Type, TypeKind, VOID};
use crate::ir::value::Ref;

impl Printer<'_> {
    pub(super) fn declaration(&mut self, function: &FunctionData) {
        self.text("declare").prototype(function).text("\n");
    }

    pub(super) fn definition<E>(
        &mut self,
        function: &FunctionData,
        body: &Body,
        sink: Sink<'_, E>,
    ) -> Result<(), E> {
        self.assign_names(body);
        self.text("\ndefine").prototype(function).subprogram(function, body).text(" {\n");
        let mut notes = &body.notes[..];
        for (index, block) in (0..).zip(&body.blocks) {
            self.label(index).short(":\n");
            for position in block.insts.clone() {
                let inst = &body.insts[position as usize];
                let own = take_notes(&mut notes, position);
                if let Op::Comment(text) = inst.op {
                    write_comment(&mut self.out, "  ", body.strings.get(text));
                    continue;
                }
                self.short("  ");
                if inst.ty != VOID {
                    self.values.append_to(&mut self.out, position);
                    self.short(" = ");
                }
                self.instruction(body, inst);
                if !own.is_empty() {
                    self.attachments(own);
                }
                self.location(inst, own).short("\n");
                self.flush_if_full(sink)?;
            }
        }
        self.text("}\n");
        Ok(())
    }

    #[inline(never)]
    pub(super) fn label(&mut self, block: u32) -> &mut Self {
        self.labels.append_to(&mut self.out, block);
        self
    }

    pub(super) fn convention(&mut self, convention: Convention) -> &mut Self {
        if convention == Convention::C { self } else { self.text(" ").text(convention.keyword()) }
    }

    #[inline(never)]
    pub(super) fn attributes(
        &mut self,
        attributes: &Attributes,
        place: Place,
        ty: Type,
    ) -> &mut Self {
        attributes.write(&mut self.out, place, ty, self.opaque);
        self
    }

    /// Any GPU function may reach a barrier, and `opt` must then not copy or move calls to it.
    #[inline(never)]
    pub(super) fn convergent(&mut self, attributes: &Attributes) -> &mut Self {
        let stated = attributes.has(Place::Function, &Attribute::Convergent);
        self.text(if self.contents.target.is_gpu() && !stated { " convergent" } else { "" })
    }

    fn prototype(&mut self, function: &FunctionData) -> &mut Self {
        let TypeKind::Function { result, params, variadic } = function.ty.kind() else {
            return self;
        };
        let attributes = &function.attributes;
        if function.linkage != Linkage::External {
            self.text(" ").text(function.linkage.keyword());
        }
        self.convention(function.convention).attributes(attributes, Place::Result, result);
        self.text(" ").ty(result).text(" ").symbol(&function.symbol).text("(");
        self.list(params.iter().enumerate(), |printer, (index, &ty)| {
            printer.ty(ty).attributes(attributes, Place::Param(index), ty);
            if function.body().is_some() {
                printer.text(" ").operand(Ref::Local(index as u32));
            }
            printer
        });
        self.text(parameters_end(variadic, params.is_empty()));
        if function.intrinsic().is_none() && !function.is_kernel() {
            self.convergent(attributes);
        }
        self.attributes(attributes, Place::Function, VOID)
    }

    /// Blocks and values share one namespace. Values without a name are numbered, as LLVM demands.
    fn assign_names(&mut self, body: &Body) {
        self.values.clear();
        self.labels.clear();
        self.namespace.clear();
        let mut scratch = String::new();
        let mut unique = |out: &mut String, name: u32| {
            scratch.clear();
            push_local(&mut scratch, body.strings.get(name));
            self.namespace.claim(&mut scratch, '.');
            out.push_str(&scratch);
        };
        for block in &body.blocks {
            self.labels.push_with(|out| unique(out, block.name));
        }
        let mut notes = &body.notes[..];
        for (position, inst) in (0..).zip(&body.insts) {
            let name = take_notes(&mut notes, position).iter().find_map(|note| match note.1 {
                Note::Name(name) => Some(name),
                _ => None,
            });
            match name {
                Some(name) => self.values.push_given(|out| unique(out, name)),
                None => self.values.push_numbered(inst.ty != VOID),
            }
        }
    }
}

/// Advances through sorted notes, and gives those of one instruction.
#[inline]
fn take_notes<'n>(notes: &mut &'n [(u32, Note)], position: u32) -> &'n [(u32, Note)] {
    if notes.first().is_none_or(|note| note.0 > position) {
        return &[];
    }
    let earlier = notes.iter().take_while(|note| note.0 < position).count();
    let count = notes[earlier..].iter().take_while(|note| note.0 == position).count();
    let own;
    (own, *notes) = notes[earlier..].split_at(count);
    own
}
