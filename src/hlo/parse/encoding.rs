//! Turns the bytes of a file into text, and recognises files that hold something else.

use std::borrow::Cow;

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
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, 1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, 0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        [b'M', b'L', 0xef, b'R', ..] => return Err(Error::new(not_hlo("MLIR bytecode"))),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest),
    };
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

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Cow<'static, str> {
    let units = bytes.chunks(2).map(|pair| pair.try_into().map_or(0xfffd, unit));
    char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

pub fn check_size(bytes: usize) -> Result<(), Error> {
    let message = || format!("HLO text takes at most {MAX_TEXT_BYTES} bytes, but this has {bytes}");
    if bytes <= MAX_TEXT_BYTES { Ok(()) } else { Err(Error::new(message())) }
}
