//! An error in HLO as its place and message, and then its line with carets under the fault.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use llscribe::{hlo, lower};

/// A line that holds a constant can run to megabytes.
const CONTEXT_CHARS: usize = 60;

/// `len` bytes of a line's text, from a column that counts characters.
struct Fault<'a> {
    line: u32,
    column: u32,
    text: &'a str,
    len: usize,
}

pub fn of_parser(name: &str, error: &hlo::Error) -> String {
    let fault = || {
        Some(Fault {
            line: error.line()?,
            column: error.column()?,
            text: error.source_line()?,
            len: error.span()?.len(),
        })
    };
    fault().map_or_else(|| format!("{name}: {error}"), |fault| render(name, error.message(), fault))
}

/// The compiler blames a whole line.
pub fn of_compiler(name: &str, source: &[u8], error: &lower::Error) -> String {
    let source = hlo::decode(source).unwrap_or_default();
    let fault = error.line().and_then(|line| {
        let text = source.lines().nth(line as usize - 1)?;
        let column = text.chars().take_while(|c| c.is_whitespace()).count() as u32 + 1;
        Some(Fault { line, column, text, len: text.trim().len() })
    });
    fault
        .map_or_else(|| format!("{name}: {error}"), |fault| render(name, &error.to_string(), fault))
}

fn render(name: &str, message: &str, Fault { line, column, text, len }: Fault<'_>) -> String {
    let offset = |chars| text.char_indices().nth(chars).map_or(text.len(), |(offset, _)| offset);
    let before = column as usize - 1;
    let (first, last) =
        (offset(before.saturating_sub(CONTEXT_CHARS)), offset(before + CONTEXT_CHARS));
    let [opening, closing] = [first > 0, last < text.len()].map(|cut| if cut { "..." } else { "" });
    let shown = format!("{opening}{}{closing}", &text[first..last]);
    let start = opening.len() + offset(before) - first;
    let end = start + len.min(last - offset(before));

    let carets = AnnotationKind::Primary.span(start..end);
    let snippet = Snippet::source(&shown).line_start(line as usize).annotation(carets);
    let picture = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
    format!("{name}:{line}:{column}: {message}\n{picture}")
}
