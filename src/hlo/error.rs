//! The error for HLO that is refused, with its place in the text.

use std::ops::Range;

/// Why HLO was refused. It prints as one line.
///
/// A parse error has a line, a column and a span. An error from a builder, or about a whole file,
/// has none.
///
/// ```
/// let error = "main {\n  x = f32[] frob()\n}".parse::<llscribe::hlo::Module>().unwrap_err();
/// assert_eq!(error.to_string(), "line 2, column 13: unknown operation `frob`");
/// assert_eq!(error.source_line(), Some("  x = f32[] frob()"));
/// assert_eq!(error.span(), Some(19..23));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", place.as_deref().map(Place::prefix).unwrap_or_default())]
pub struct Error {
    message: String,
    place: Option<Box<Place>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    span: Range<usize>,
    line: u32,
    column: u32,
    source_line: String,
}

impl Place {
    fn prefix(&self) -> String {
        format!("line {}, column {}: ", self.line, self.column)
    }
}

impl Error {
    /// Messages quote shapes and names, which hostile text can make very long.
    const MAX_MESSAGE_CHARS: usize = 1000;

    pub(super) fn new(message: impl Into<String>) -> Error {
        let mut message = message.into();
        if let Some((end, _)) = message.char_indices().nth(Self::MAX_MESSAGE_CHARS) {
            message.replace_range(end.., "...");
        }
        Error { message, place: None }
    }

    pub(super) fn at(text: &str, span: Range<usize>, message: impl Into<String>) -> Error {
        let before = &text[..span.start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let place = Place {
            line: before.matches('\n').count() as u32 + 1,
            column: before[line_start..].trim_start_matches('\u{feff}').chars().count() as u32 + 1,
            source_line: (text[line_start..].lines().next().unwrap_or_default())
                .trim_start_matches('\u{feff}')
                .to_owned(),
            span,
        };
        Error { place: Some(Box::new(place)), ..Error::new(message) }
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.place.as_ref().map(|place| place.line)
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> Option<u32> {
        self.place.as_ref().map(|place| place.column)
    }

    /// The offending bytes of the parsed text, which for a file is what [`decode`](super::decode)
    /// returns. The range is empty at the end of the text.
    pub fn span(&self) -> Option<Range<usize>> {
        self.place.as_ref().map(|place| place.span.clone())
    }

    /// The text of the line, without its line ending.
    pub fn source_line(&self) -> Option<&str> {
        self.place.as_ref().map(|place| place.source_line.as_str())
    }
}
