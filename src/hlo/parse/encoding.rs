//! Turns the bytes of a file into text, and recognises files that hold something else.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use super::refusals::not_hlo;
use crate::hlo::error::Error;
use crate::hlo::limits::MAX_TEXT_BYTES;

/// The text of an HLO file in UTF-8 or UTF-16, without its byte-order mark.
///
/// Invalid bytes become U+FFFD, which only comments and strings may hold. The spans
/// in the errors of [`Module::from_bytes`](crate::hlo::Module::from_bytes) refer to this text.
///
/// ```
/// assert_eq!(llscribe::hlo::decode(b"\xff\xfeH\0l\0o\0")?, "Hlo");
/// # Ok::<(), llscribe::hlo::Error>(())
/// ```
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    check_size(bytes.len())?;
    // HLO starts in ASCII, so zero bytes give away UTF-16 that lacks a byte-order mark.
    let unmarked = match bytes {
        [1..=255, 0, 1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, 0, 1..=255, ..] => UTF_16BE,
        [b'M', b'L', 0xef, b'R', ..] => return Err(Error::new(not_hlo("MLIR bytecode"))),
        _ => UTF_8,
    };
    let (text, ..) = unmarked.decode(bytes);
    // Field tags and lengths put control characters among the first bytes of any proto. ESC does
    // not count: it is more likely a terminal's colour code, which the parser can point at.
    let is_control = |c: char| c < ' ' && !c.is_ascii_whitespace() && c != '\x1b';
    let is_binary = text.chars().take(512).any(is_control);
    match bytes {
        [b'\n', ..] if is_binary => Err(Error::new(not_hlo("a binary proto"))),
        _ if is_binary => Err(Error::new(not_hlo("binary data"))),
        _ => Ok(text),
    }
}

pub fn check_size(bytes: usize) -> Result<(), Error> {
    let message = || format!("HLO text takes at most {MAX_TEXT_BYTES} bytes, but this has {bytes}");
    if bytes <= MAX_TEXT_BYTES { Ok(()) } else { Err(Error::new(message())) }
}
