//! The target that a text asks for, and whether a module's own suits it.

use super::error::{Result, refuse};
use super::source::Source;
use crate::{F32, F64, I8, I16, I32, I64, I128, Module, PTR, Target, Type};

/// What a text of ours says where a launch needs more blocks than bare llc allows.
const WIDE_GRID: &str = "sm_30";

impl Source<'_> {
    /// The triple that the text states.
    pub fn triple(&self) -> Option<&str> {
        self.index.triple.as_ref().map(|it| it.0.as_str())
    }

    /// The machine that the text names. Without a triple it is NVPTX if the text speaks of that, and else
    /// the host.
    ///
    /// It has the GPU that the functions name, from `sm_70`, and is for LLVM 14. If llscribe wrote the
    /// text, it has the GPU, the PTX and the LLVM of the first line. No other flag is taken from there.
    pub fn target(&self) -> Target {
        let target = match &self.index.triple {
            Some((triple, _)) if triple.starts_with("nvptx64") => Target::nvptx64(),
            Some((triple, _)) => Target::from_triple(triple),
            None if self.text.contains("ptx_kernel") || self.text.contains("nvvm.") => {
                Target::nvptx64()
            }
            None => Target::host(),
        };
        let target = match &self.index.data_layout {
            Some((layout, _)) if !target.is_gpu() && !has_layout(&target, layout) => {
                target.with_data_layout(layout)
            }
            _ => target,
        };
        match self.heading() {
            Some((flags, llvm)) => {
                let target = llvm.parse().into_iter().fold(target, Target::with_llvm);
                flags.split(' ').fold(target, with_flag)
            }
            None => {
                self.sm().filter(|_| target.is_gpu()).into_iter().fold(target, Target::with_gpu)
            }
        }
    }

    /// The flags and the LLVM in the first line, if llscribe wrote the text.
    fn heading(&self) -> Option<(&str, &str)> {
        self.text
            .strip_prefix("; llc ")?
            .lines()
            .next()?
            .strip_suffix(" or later)")?
            .split_once(" (LLVM ")
    }

    pub(super) fn is_ours(&self) -> bool {
        self.heading().is_some()
    }

    fn sm(&self) -> Option<&str> {
        let groups = self.index.attribute_groups.iter().map(|&span| self.cursor(span).remaining());
        let names = groups.filter_map(|it| it.split_once("\"target-cpu\"=\"")?.1.split('"').next());
        let numbered =
            names.filter_map(|name| Some((Target::nvptx64().with_gpu(name).sm()?, name)));
        numbered.max().filter(|it| it.0 >= 70).map(|it| it.1)
    }

    pub(super) fn check_target(&self, target: &Target) -> Result {
        if let Some((triple, span)) = &self.index.triple
            && architecture(triple) != architecture(target.triple())
        {
            let c = self.cursor(*span);
            refuse!(
                c,
                c.token,
                "the text is for {}, but the module for {}",
                triple.escape_debug(),
                target.triple()
            );
        }
        let Some((layout, span)) = &self.index.data_layout else { return Ok(()) };
        let c = self.cursor(*span);
        if let Some(error) = with_layout(layout).error() {
            refuse!(c, c.token, "{}", error.message());
        }
        if !has_layout(target, layout) {
            refuse!(
                c,
                c.token,
                "this data layout is not that of the module for {}",
                target.triple()
            );
        }
        Ok(())
    }

    /// Whether the text aligns `i128` further than the module does, as LLVM does on x86 from 18 on.
    pub(super) fn aligns_wide_integers_further(&self, module: &Module) -> bool {
        let layout = self.index.data_layout.as_ref();
        layout.is_some_and(|it| with_layout(&it.0).align_of(I128) > module.align_of(I128))
    }
}

fn architecture(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or_default() {
        "arm64" => "aarch64",
        "i386" | "i486" | "i586" => "i686",
        name if name.starts_with("arm") || name.starts_with("thumb") => "arm",
        name => name,
    }
}

fn with_flag(target: Target, flag: &str) -> Target {
    let ptx = flag.strip_prefix("-mattr=+ptx").and_then(|it| it.parse::<u32>().ok());
    match (flag.strip_prefix("-mcpu="), ptx) {
        (Some(WIDE_GRID), _) => target.with_llc_flag(flag),
        (Some(name), _) if name.starts_with("sm_") || name.starts_with("gfx") => {
            target.with_gpu(name)
        }
        (_, Some(version)) => target.with_ptx(version / 10, version % 10),
        _ => target,
    }
}

fn with_layout(layout: &str) -> Module {
    Module::new("", Target::from_triple("unknown").with_data_layout(layout))
}

/// Whether a target puts the usual types where a data layout does.
fn has_layout(target: &Target, layout: &str) -> bool {
    let (own, other) = (Module::new("", target.clone()), with_layout(layout));
    let types =
        [I16, I32, I64, F32, F64, PTR, I32.vector(2), I32.vector(4), Type::structure(&[I8])];
    let agrees =
        |ty| (own.size_of(ty), own.align_of(ty)) == (other.size_of(ty), other.align_of(ty));
    types.into_iter().all(agrees)
        && own.is_big_endian() == other.is_big_endian()
        && own.error().is_none()
}
