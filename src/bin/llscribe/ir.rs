//! The commands that link, check and print LLVM IR.

use std::path::Path;

use itertools::Itertools;
use llscribe::read::{self, Source as Text};
use llscribe::{FinishedModule, Module, Target};

use crate::arguments::{Check, Emit, Libraries, Ptx, Source};
use crate::error::Result;
use crate::{commands, diagnostic, input, output};

pub fn emit(Emit { print, libraries, snapshot }: Emit) -> Result {
    let module =
        linked(&print.source, &libraries, print.target.map(|it| it.target()), Module::finish)?;
    let written = match snapshot {
        true => output::text(print.output.as_deref(), &module.snapshot()),
        false => output::stream(print.output.as_deref(), |out| module.write_to(out)),
    };
    // The process ends here, and freeing a large module takes a tenth of its time.
    std::mem::forget(module);
    written
}

pub fn ptx(ptx: Ptx) -> Result {
    let module = for_a_gpu(&ptx.source, &ptx.libraries, Target::nvptx64())?;
    commands::write_ptx(&ptx, module.to_string(), module.target())
}

pub fn check(Check { source, libraries }: Check) -> Result {
    let hazards = linked(&source, &libraries, None, Module::hazards)?;
    let lines = hazards.iter().map(|it| {
        format!(
            "{}: warning: {}: {} (targets: {})\n",
            it.origin, it.construct, it.symptom, it.targets
        )
    });
    let summary = match hazards.len() {
        0 => "valid, and no llc is known to get it wrong".to_owned(),
        count => format!(
            "valid; `llscribe emit` rewrites what the {count} {} about",
            if count == 1 { "warning is" } else { "warnings are" }
        ),
    };
    output::text(
        None,
        &format!("{}{}: {summary}\n", lines.format(""), input::name_of(&source.module)),
    )
}

/// `gpu` is the target unless the text names a GPU itself.
pub fn for_a_gpu(source: &Source, libraries: &Libraries, gpu: Target) -> Result<FinishedModule> {
    linked(source, libraries, Some(gpu), Module::finish)
}

/// Reads and links the files, and gives what `finish` makes of the module.
fn linked<T>(
    source: &Source,
    libraries: &Libraries,
    machine: Option<Target>,
    finish: fn(Module) -> std::result::Result<T, llscribe::Error>,
) -> Result<T> {
    let paths = [&source.module].into_iter().chain(&libraries.files).map(Path::new);
    let files: Vec<_> = paths
        .map(|path| input::text_file(path).map(|bytes| (input::name_of(path), bytes)))
        .try_collect()?;
    let show = |error: read::Error| diagnostic::read_error(&error);
    let texts: Vec<_> =
        files.iter().map(|(name, bytes)| Text::new(name, bytes)).try_collect().map_err(show)?;
    let module =
        Module::new(texts[0].module_name(), source.apply_flags(target_of(&texts, source, machine)));
    let texts = texts.iter().collect_vec();
    let (whole, in_part) = texts.split_at(if libraries.only_used { 1 } else { texts.len() });
    module.link(whole).and_then(|()| module.link_used(in_part, &[])).map_err(show)?;
    Ok(finish(module).map_err(|error| match texts.iter().find_map(|it| it.explain(&error)) {
        Some(explained) => show(explained),
        None => format!("{}: {}", texts[0].name(), diagnostic::in_flags(error.message())),
    })?)
}

/// That of the first text with a triple, unless the command is for another machine. A GPU is the newest
/// that any text names.
fn target_of(texts: &[Text<'_>], source: &Source, machine: Option<Target>) -> Target {
    let stated = texts.iter().find(|it| it.triple().is_some());
    let own = stated.unwrap_or(&texts[0]).target();
    let machine = machine.or(source.sm.filter(|_| stated.is_none()).map(|_| Target::nvptx64()));
    let target = machine.clone().filter(|it| it.is_gpu() != own.is_gpu()).unwrap_or(own);
    let named = texts.iter().skip(1).filter_map(|it| it.target().sm()).max();
    match named
        .filter(|&sm| Some(sm) > target.sm())
        .or(machine.and_then(|it| it.sm()).filter(|_| target.sm().is_none()))
    {
        Some(sm) if target.is_gpu() => target.with_sm(sm),
        _ => target,
    }
}
