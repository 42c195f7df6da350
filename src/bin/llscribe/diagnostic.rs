//! Formats an error in a text: its position and message, then the source line with carets.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use llscribe::{hlo, lower, read};

/// The characters shown on each side of an error. A line with a constant can run to megabytes.
const CONTEXT_CHARS: usize = 60;

/// The part of a source line to underline: `len` bytes from `column`, which counts characters from
/// 1.
struct Span<'a> {
    line: u32,
    column: u32,
    text: &'a str,
    len: usize,
}

pub fn parse_error(name: &str, error: &hlo::Error) -> String {
    let span = || {
        Some(Span {
            line: error.line()?,
            column: error.column()?,
            text: error.source_line()?,
            len: error.span()?.len(),
        })
    };
    match span() {
        Some(span) => render(name, error.message(), span),
        None => format!("{name}: {error}"),
    }
}

pub fn read_error(error: &read::Error) -> String {
    let message = in_flags(error.message());
    match error.excerpt() {
        Some(&read::Excerpt { line, column, len, ref text, .. }) => {
            render(error.file(), &message, Span { line, column, text, len })
        }
        None => format!("{}: {message}", error.file()),
    }
}

/// A message of the library, with the flag in the place of each method that it advises.
pub fn in_flags(message: &str) -> String {
    let advice = [
        ("a target with_llvm(", "--llvm "),
        ("a target with_sm(", "--sm "),
        ("with_llvm(", "--llvm "),
        ("with_sm(", "--sm "),
        ("a launch with_shared_bytes(", "--shared "),
    ];
    let message = message.replace("with_data_layout", "a `target datalayout`");
    advice.into_iter().fold(message, |message, (method, flag)| {
        let parts = message
            .split_once(method)
            .and_then(|(before, rest)| Some((before, rest.split_once(')')?)));
        parts.map_or(message.clone(), |(before, (number, after))| {
            format!("{before}{flag}{number}{after}")
        })
    })
}

/// The compiler's errors have no column, so the whole line is underlined.
pub fn compile_error(name: &str, source: &[u8], error: &lower::Error) -> String {
    let source = hlo::decode(source).unwrap_or_default();
    let span = error.line().and_then(|line| {
        let text = source.lines().nth(line as usize - 1)?;
        let column = text.chars().take_while(|c| c.is_whitespace()).count() as u32 + 1;
        Some(Span { line, column, text, len: text.trim().len() })
    });
    match span {
        Some(span) => render(name, &error.to_string(), span),
        None => format!("{name}: {error}"),
    }
}

fn render(name: &str, message: &str, Span { line, column, text, len }: Span<'_>) -> String {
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
