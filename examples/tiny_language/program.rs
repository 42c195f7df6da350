//! What a program declares: its structs and its functions.

use std::collections::HashMap;

use llscribe::abi::CSignature;
use llscribe::debug::{DebugInfo, DebugType, Encoding, Language};
use llscribe::{Convention, Function, I8, I64, Module, PTR, Type};
use nom::Offset;

use super::Result;
use super::syntax::Tree::{self, List, Word};

pub struct Program<'a> {
    pub module: &'a Module,
    pub debug: DebugInfo<'a>,
    pub path: &'a str,
    source: &'a str,
    line_starts: Vec<usize>,
    pub types: HashMap<&'a str, Type>,
    pub shown_as: HashMap<Type, DebugType>,
    pub field_names: HashMap<Type, Vec<&'a str>>,
    /// Each function, with its signature if it follows C.
    pub functions: HashMap<&'a str, (Function, Option<CSignature>)>,
}

pub struct Definition<'a> {
    pub name: &'a str,
    pub params: Vec<(&'a str, Type)>,
    pub result: Type,
    pub body: &'a [Tree<'a>],
}

impl<'a> Program<'a> {
    pub fn declare(
        module: &'a Module,
        path: &'a str,
        source: &'a str,
        items: &'a [Tree<'a>],
    ) -> Result<(Program<'a>, Vec<Definition<'a>>)> {
        let (mut program, mut definitions) = (Program::new(module, path, source), Vec::new());
        for item in items {
            match list(item)? {
                [Word("struct"), Word(name), fields @ ..] => {
                    program.add_struct(name, program.pairs(fields)?);
                }
                [
                    Word(kind @ ("fn" | "export" | "extern")),
                    Word(name),
                    List(params),
                    Word(result),
                    body @ ..,
                ] => {
                    let (params, result) = (program.pairs(params)?, program.ty(result)?);
                    program.add_function(kind, name, Type::function(result, &types_of(&params)));
                    definitions.extend((*kind != "extern").then_some(Definition {
                        name,
                        params,
                        result,
                        body,
                    }));
                }
                _ => return Err(format!("{item:?} is no struct and no fn").into()),
            }
        }
        Ok((program, definitions))
    }

    fn new(module: &'a Module, path: &'a str, source: &'a str) -> Program<'a> {
        let debug = DebugInfo::new(module, path, Language::C);
        let text = debug.pointer(Some(debug.number("char", I8, Encoding::Character)));
        let shown_as = [
            (I64, debug.number("int", I64, Encoding::Signed)),
            (I8.ptr(), text),
            (PTR, debug.pointer(None)),
        ];
        let line_ends = source.match_indices('\n').map(|(at, _)| at + 1);
        let mut program = Program {
            module,
            debug,
            path,
            source,
            line_starts: [0].into_iter().chain(line_ends).collect(),
            types: [("int", I64), ("text", I8.ptr())].into(),
            shown_as: shown_as.into(),
            field_names: HashMap::new(),
            functions: HashMap::new(),
        };
        program.add_struct("closure", vec![("code", PTR), ("captured", PTR)]);
        program
    }

    /// The line and the column of a word of the source.
    pub fn place_of(&self, word: &str) -> (u32, u32) {
        let at = self.source.offset(word);
        let line = self.line_starts.partition_point(|&start| start <= at);
        (line as u32, (at - self.line_starts[line - 1] + 1) as u32)
    }

    fn add_struct(&mut self, name: &'a str, fields: Vec<(&'a str, Type)>) {
        let ty = self.module.named_struct(name);
        self.module.set_fields(ty, Type::structure(&types_of(&fields)));
        let shown = self.debug.structure(name, ty);
        let shown_fields: Vec<_> =
            fields.iter().map(|(name, ty)| (*name, self.shown_as[ty])).collect();
        self.debug.set_fields(shown, &shown_fields);
        self.types.insert(name, ty);
        self.shown_as.insert(ty, shown);
        self.field_names.insert(ty, fields.into_iter().map(|field| field.0).collect());
    }

    fn add_function(&mut self, kind: &str, name: &'a str, ty: Type) {
        let declared = if kind == "fn" && name != "main" {
            let function = self.module.declare(name, ty);
            self.module.set_convention(function, Convention::Tail);
            (function, None)
        } else {
            let signature = CSignature::new(ty);
            (signature.declare(self.module, name), Some(signature))
        };
        self.functions.insert(name, declared);
    }

    fn ty(&self, name: &str) -> Result<Type> {
        Ok(*self.types.get(name).ok_or_else(|| format!("there is no type {name}"))?)
    }

    /// The names and the types in `(x int) (p Point)`.
    fn pairs(&self, pairs: &[Tree<'a>]) -> Result<Vec<(&'a str, Type)>> {
        let pair = |pair| match list(pair)? {
            [Word(name), Word(ty)] => Ok((*name, self.ty(ty)?)),
            _ => Err(format!("{pair:?} is no name with a type").into()),
        };
        pairs.iter().map(pair).collect()
    }
}

fn list<'t, 's>(tree: &'t Tree<'s>) -> Result<&'t [Tree<'s>]> {
    if let List(items) = tree { Ok(items) } else { Err(format!("{tree:?} is no list").into()) }
}

fn types_of(pairs: &[(&str, Type)]) -> Vec<Type> {
    pairs.iter().map(|pair| pair.1).collect()
}
