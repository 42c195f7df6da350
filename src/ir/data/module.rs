//! All that a module holds, and the look-ups that need more than one of its tables.

use super::attribute::Attributes;
use super::body::{Body, Inst, Ref};
use super::constant::Constant;
use super::debug::DebugTable;
use super::error::Error;
use super::id::*;
use super::layout::TypeLayouts;
use super::linking::{Comdat, Linkage, Properties};
use super::metadata::MetadataTable;
use super::origin::{Caller, Origin, SourcePlace};
use super::symbol::{Convention, Definition, FunctionData, GlobalData};
use super::types::{F32, I1, I32, I64, Type, VOID};

/// What a call holds besides operands. Equal calls share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallData {
    pub signature: Type,
    pub convention: Convention,
    pub attributes: Attributes,
    pub tail: Option<Tail>,
}

/// Whether a call reuses the frame of its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tail {
    May,
    Must,
    Never,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Assembly {
    pub template: String,
    pub constraints: String,
    pub side_effects: bool,
    pub aligns_stack: bool,
    pub is_intel: bool,
    pub attributes: Attributes,
    /// What the simulator calls in its place. The function stays out of the text.
    pub body: Option<FunctionId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ModuleData {
    pub name: String,
    pub types: TypeLayouts,
    pub constants: IdSet<ConstantId, (Type, Constant)>,
    pub globals: IdVec<GlobalId, GlobalData>,
    pub functions: IdVec<FunctionId, FunctionData>,
    /// The addresses of functions and globals, by the names that the user gave them.
    pub names: IndexMap<String, Ref>,
    pub properties: IndexMap<Ref, Properties>,
    pub comdats: IndexMap<String, Comdat>,
    /// The elements of arrays such as `llvm.used`.
    pub lists: IndexMap<&'static str, Vec<Ref>>,
    /// Lines of assembly outside any function.
    pub top_level_assembly: Vec<String>,
    pub calls: IdSet<CallId, CallData>,
    pub assembly: IdSet<AssemblyId, Assembly>,
    pub metadata: MetadataTable,
    pub debug: DebugTable,
    pub files: IdSet<FileId, String>,
    pub origins: IdVec<OriginId, Origin>,
    /// Each type in use, with the line that first named it. Integers, `float` and `double` are left
    /// out, since every target has them.
    pub used_types: IndexMap<Type, Caller>,
    /// The functions and globals that legalizing has changed, as they were before.
    pub original_functions: IndexMap<FunctionId, FunctionData>,
    pub original_globals: IndexMap<GlobalId, GlobalData>,
}

impl ModuleData {
    /// The pool's entry for an operand, if it has one.
    pub fn constant(&self, operand: Ref) -> Option<&Constant> {
        if let Ref::Pooled(id) = operand { Some(&self.constants[id].1) } else { None }
    }

    pub fn constant_type(&self, constant: Ref) -> Type {
        match constant {
            Ref::I1(_) => I1,
            Ref::I32(_) => I32,
            Ref::I64(_) => I64,
            Ref::F32(_) => F32,
            Ref::Pooled(id) => self.constants[id].0,
            Ref::Function(id) => self.functions[id].ty.ptr_in(self.types.data_layout.program_space),
            Ref::Global(id) => self.globals[id].ty.ptr_in(self.globals[id].space),
            Ref::Local(_) | Ref::Block(_) => VOID,
        }
    }

    /// The type of an operand within a body. A block has `void`.
    pub fn type_of(&self, body: &Body, operand: Ref) -> Type {
        if let Ref::Local(id) = operand { body.insts.ty(id) } else { self.constant_type(operand) }
    }

    /// The bits of a constant integer or float.
    pub fn scalar_bits(&self, operand: Ref) -> Option<u128> {
        match (operand, self.constant(operand)) {
            (Ref::I1(bits) | Ref::I32(bits) | Ref::F32(bits), _) => Some(bits.into()),
            (Ref::I64(bits), _) => Some((bits as i32 as u64).into()),
            (_, Some(&Constant::Scalar([low, high]))) => Some((high as u128) << 64 | low as u128),
            _ => None,
        }
    }

    /// The function whose address an operand is.
    pub fn function(&self, operand: Ref) -> Option<&FunctionData> {
        if let Ref::Function(id) = operand { Some(&self.functions[id]) } else { None }
    }

    /// The function that an instruction calls directly.
    pub fn callee(&self, inst: Inst<'_>) -> Option<&FunctionData> {
        inst.op.call().and_then(|_| self.function(inst.operands[0]))
    }

    /// The symbol whose address an operand is.
    pub fn symbol(&self, operand: Ref) -> Option<&str> {
        match operand {
            Ref::Global(id) => Some(&self.globals[id].symbol),
            _ => Some(&self.function(operand)?.symbol),
        }
    }

    /// Every function and global in the text, with its linkage if this module defines it.
    pub fn symbols(&self) -> impl Iterator<Item = (Ref, Option<Linkage>)> {
        let is_kept =
            |&id: &FunctionId| !matches!(self.functions[id].definition, Definition::Dropped);
        let functions = self.functions.ids().filter(is_kept).map(Ref::Function);
        functions.chain(self.globals.ids().map(Ref::Global)).map(|it| (it, self.definition(it)))
    }

    /// The linkage of a function or a global that this module defines.
    pub fn definition(&self, address: Ref) -> Option<Linkage> {
        match address {
            Ref::Global(id) => self.globals[id].initializer.map(|_| self.globals[id].linkage),
            _ => self.function(address).and_then(|it| it.body().map(|_| it.linkage)),
        }
    }

    pub fn set_symbol(&mut self, address: Ref, symbol: String) {
        match address {
            Ref::Function(id) => self.functions[id].symbol = symbol,
            Ref::Global(id) => self.globals[id].symbol = symbol,
            _ => {}
        }
    }

    /// A function that a rewrite is about to change.
    pub fn function_to_rewrite(&mut self, id: FunctionId) -> &mut FunctionData {
        self.original_functions.entry(id).or_insert_with(|| self.functions[id].clone());
        &mut self.functions[id]
    }

    /// A global that a rewrite is about to change.
    pub fn global_to_rewrite(&mut self, id: GlobalId) -> &mut GlobalData {
        self.original_globals.entry(id).or_insert_with(|| self.globals[id].clone());
        &mut self.globals[id]
    }

    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.functions.iter().filter_map(FunctionData::body)
    }

    /// The function or global that an address is an offset from, through any aliases.
    pub fn base_symbol(&self, mut address: Ref) -> Option<Ref> {
        loop {
            address = match (address, self.constant(address)) {
                (Ref::Global(id), _) if self.globals[id].is_alias => self.globals[id].initializer?,
                (Ref::Global(_) | Ref::Function(_), _) => return Some(address),
                (_, Some(&Constant::PointerCast(inner))) => inner,
                (_, Some(Constant::Sum(terms, _))) if terms.len() == 1 => terms[0],
                _ => return None,
            };
        }
    }

    /// An error at the line that built an instruction.
    pub fn blame(&self, inst: Inst<'_>, message: String) -> Error {
        let Origin { caller, source } = self.origins[inst.origin];
        self.at_source(Error::new(caller, format!("{}: {message}", inst.op.mnemonic())), source)
    }

    pub fn at_source(&self, error: Error, source: Option<SourcePlace>) -> Error {
        let place = source.and_then(|place| match place {
            SourcePlace::Line(at) => Some((self.files[at.file].as_str(), at.line, at.column)),
            SourcePlace::Record(location) => self.debug.place_of(location),
        });
        let Some((file, line, column)) = place.filter(|it| it.1 > 0) else { return error };
        error.with_source(file, line, column)
    }

    /// The line to show for an instruction. One that was read from text may have a debug location.
    #[cfg(feature = "sim")]
    pub fn shown_line(&self, origin: OriginId) -> Caller {
        let Origin { caller, source } = self.origins[origin];
        let Some(SourcePlace::Record(location)) = source else { return caller };
        let place = self.debug.place_of(location).filter(|it| it.1 > 0);
        Caller {
            text: place.map(|it| super::origin::FileLine::new(it.0, it.1)).or(caller.text),
            ..caller
        }
    }

    /// The `DISubprogram` that was attached to a function as metadata.
    pub fn subprogram(&self, function: FunctionId) -> Option<RecordId> {
        let mut attached = self.properties.get(&Ref::Function(function))?.attachments.iter();
        attached.find(|it| self.metadata.kinds[it.0] == "dbg")?.1.record()
    }

    /// An error that also gives the name of the function that it is in.
    pub fn within(&self, function: FunctionId, error: Error) -> Error {
        let name = self.names.iter().find(|it| *it.1 == Ref::Function(function));
        error.with_function(name.map_or(&self.functions[function].symbol, |it| it.0))
    }
}
