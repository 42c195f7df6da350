//! Executes `printf`, `vprintf` and `__assertfail`, with C's format conversions.

use super::context::Context;
use super::state::Machine;
use crate::ir::{mask, signed};
use crate::sim::code::Access;
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::{AccessKind, ByteState};
use crate::sim::register::{first, lanes};

/// Output past this many bytes is dropped.
const MAX_OUTPUT: usize = 1 << 26;
/// The greatest width and precision of a conversion.
const MAX_FIELD: usize = 1 << 12;

/// One lane's call, which reads its format and arguments through the machine's checks.
struct Call<'a, 's> {
    machine: &'a mut Machine<'s>,
    cx: &'a Context<'a>,
    access: &'a Access,
    lane: usize,
    /// For `vprintf`, the address of the next argument.
    packed: Option<u64>,
    /// The number of arguments consumed.
    taken: usize,
}

/// A conversion specification: what lies between `%` and the conversion's letter.
struct Spec<'f> {
    flags: &'f [u8],
    width: usize,
    left: bool,
    precision: Option<usize>,
    bits: u32,
}

/// A converted argument: its sign or `0x`, its text, and whether zero padding may go between them.
type Field = (&'static str, Vec<u8>, bool);

impl Machine<'_> {
    pub(super) fn printf(
        &mut self,
        cx: &Context,
        access: &Access,
        packed: bool,
    ) -> Result<(), Finding> {
        for lane in lanes(cx.mask) {
            let format = self.defined_input(cx, 0, "the format")?.get(lane);
            let packed = if packed {
                Some(self.defined_input(cx, 1, "the arguments")?.get(lane))
            } else {
                None
            };
            let mut call = Call { machine: self, cx, access, lane, packed, taken: 0 };
            let text = call.string(format, usize::MAX).and_then(|format| call.format(&format))?;
            let result = if packed.is_some() { call.taken } else { text.len() };
            cx.each_output().for_each(|output| output.fill(1 << lane, |_| result as u64));
            if self.device.output.len() < MAX_OUTPUT {
                self.device.output.extend(text);
            }
        }
        Ok(())
    }

    /// The finding for a failed assertion, or as an error the finding from reading its message.
    pub(super) fn failed_assertion(
        &mut self,
        cx: &Context,
        access: &Access,
    ) -> Result<Finding, Finding> {
        let lane = first(cx.mask);
        let mut call = Call { machine: self, cx, access, lane, packed: None, taken: 0 };
        let text = call.string(cx.input(0).get(lane), usize::MAX)?;
        Ok(call.fail(Kind::Trap, &format!("assertion failed: {}", String::from_utf8_lossy(&text))))
    }
}

impl Call<'_, '_> {
    /// Reads a number of up to 8 bytes.
    fn read(&mut self, address: u64, len: usize) -> Result<u64, Finding> {
        let (machine, mut bytes) = (&mut *self.machine, [0; 8]);
        let range = machine.locate(self.cx, self.lane, address, len as u64, self.access)?;
        machine.record(self.cx, range, self.access, AccessKind::Read)?;
        match machine.device.memory.at_mut(address).read(range.offset, &mut bytes[..len]) {
            ByteState::Written => Ok(u64::from_le_bytes(bytes)),
            ByteState::Poison => {
                Err(self.fail(Kind::UndefinedValue, "the printed value is poison"))
            }
            ByteState::Unwritten => Err(machine.unwritten(self.cx, range)),
            ByteState::Awaited => Err(machine.unfinished_copy(self.cx, range, "read")),
        }
    }

    fn string(&mut self, address: u64, limit: usize) -> Result<Vec<u8>, Finding> {
        let mut text = Vec::new();
        while text.len() < limit {
            match self.read(address.wrapping_add(text.len() as u64), 1)? {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }

    fn argument(&mut self, bytes: usize) -> Result<u64, Finding> {
        self.taken += 1;
        match self.packed {
            Some(next) => {
                let address = next.checked_next_multiple_of(bytes as u64).unwrap_or(next);
                self.packed = Some(address.wrapping_add(bytes as u64));
                self.read(address, bytes)
            }
            None if self.taken < self.cx.inputs.len() => Ok(self
                .machine
                .defined_input(self.cx, self.taken, "the printed value")?
                .get(self.lane)),
            None => {
                Err(self
                    .fail(Kind::UndefinedValue, "the format needs more arguments than are given"))
            }
        }
    }

    fn fail(&self, kind: Kind, message: &str) -> Finding {
        self.machine.finding(kind, self.cx.pc, self.lane, message)
    }

    fn format(&mut self, mut format: &[u8]) -> Result<Vec<u8>, Finding> {
        let mut out = Vec::new();
        loop {
            out.extend(take_while(&mut format, |byte| byte != b'%'));
            if format.split_off_first().is_none() {
                return Ok(out);
            }
            let spec = self.spec(&mut format)?;
            let letter = format.split_off_first().copied().unwrap_or(0);
            let (prefix, body, zeros) = self.convert(letter, &spec)?;
            let padding = spec.width.saturating_sub(prefix.len() + body.len());
            let zeros = zeros && spec.has(b'0') && !spec.left;
            let pad = |here: bool, byte| vec![byte; if here { padding } else { 0 }];
            let before = pad(!spec.left && !zeros, b' ');
            out.extend(
                [before, prefix.into(), pad(zeros, b'0'), body, pad(spec.left, b' ')].concat(),
            );
        }
    }

    fn spec<'f>(&mut self, format: &mut &'f [u8]) -> Result<Spec<'f>, Finding> {
        let flags = take_while(format, |byte| b"-+ #0".contains(&byte));
        let width = self.count(format)?;
        let precision = match take_while(format, |byte| byte == b'.') {
            [] => None,
            _ => usize::try_from(self.count(format)?).ok().map(|digits| digits.min(MAX_FIELD)),
        };
        let bits = match take_while(format, |byte| b"hlzjt".contains(&byte)) {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        };
        let (left, width) = (width < 0 || flags.contains(&b'-'), width.unsigned_abs() as usize);
        Ok(Spec { flags, width: width.min(MAX_FIELD), left, precision, bits })
    }

    /// Parses a width or a precision: digits, or `*` for the next argument.
    fn count(&mut self, format: &mut &[u8]) -> Result<i32, Finding> {
        if !take_while(format, |byte| byte == b'*').is_empty() {
            return Ok(self.argument(4)? as i32);
        }
        let digits = take_while(format, |byte| byte.is_ascii_digit()).iter();
        Ok(digits
            .fold(0, |n: i32, digit| n.saturating_mul(10).saturating_add((digit - b'0').into())))
    }

    fn convert(&mut self, letter: u8, spec: &Spec) -> Result<Field, Finding> {
        let mut field: Field = match letter {
            b'%' => ("", vec![b'%'], false),
            b'c' => ("", vec![self.argument(4)? as u8], false),
            b's' => {
                let address = self.argument(8)?;
                ("", self.string(address, spec.precision.unwrap_or(usize::MAX))?, false)
            }
            b'p' => ("0x", format!("{:x}", self.argument(8)?).into(), true),
            b'd' | b'i' | b'u' | b'x' | b'X' | b'o' => {
                spec.integer(self.argument(spec.bits.max(32) as usize / 8)?, letter)
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => {
                let x = f64::from_bits(self.argument(8)?);
                let text = spec.float(x.abs(), letter.to_ascii_lowercase());
                (spec.sign(x.is_sign_negative()), text.into(), x.is_finite())
            }
            _ => {
                let message = format!("cannot simulate the conversion %{}", letter.escape_ascii());
                return Err(self.fail(Kind::Unsupported, &message));
            }
        };
        if letter.is_ascii_uppercase() {
            field.1.make_ascii_uppercase();
        }
        Ok(field)
    }
}

impl Spec<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        let signs = [(negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.into_iter().find(|sign| sign.0).map_or("", |sign| sign.1)
    }

    fn integer(&self, bits: u64, letter: u8) -> Field {
        let bits = u128::from(bits) & mask(self.bits);
        let (number, digits) = (signed(bits, self.bits), self.precision.unwrap_or(1));
        let marked = |mark| if self.has(b'#') && bits != 0 { mark } else { "" };
        let (prefix, text) = match letter {
            b'd' | b'i' => (self.sign(number < 0), format!("{:0digits$}", number.unsigned_abs())),
            b'u' => ("", format!("{bits:0digits$}")),
            b'o' => (marked("0"), format!("{bits:0digits$o}")),
            _ => (marked(if letter == b'x' { "0x" } else { "0X" }), format!("{bits:0digits$x}")),
        };
        (
            prefix,
            if digits == 0 && bits == 0 { Vec::new() } else { text.into() },
            self.precision.is_none(),
        )
    }

    /// A magnitude as `%f`, `%e` or `%g` prints it.
    fn float(&self, x: f64, letter: u8) -> String {
        if !x.is_finite() {
            return x.to_string().to_lowercase();
        }
        let decimals = self.precision.unwrap_or(6).saturating_sub((letter == b'g').into());
        let scientific = format!("{x:.decimals$e}");
        let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
        let exponent: i64 = exponent.parse().unwrap_or(0);
        let (digits, suffix) = match letter {
            b'f' => (format!("{x:.decimals$}"), String::new()),
            b'g' if (-4..=decimals as i64).contains(&exponent) => {
                (format!("{x:.*}", (decimals as i64 - exponent) as usize), String::new())
            }
            _ => (mantissa.to_owned(), format!("e{exponent:+03}")),
        };
        match (digits.contains('.'), self.has(b'#')) {
            (true, false) if letter == b'g' => {
                digits.trim_end_matches('0').trim_end_matches('.').to_owned() + &suffix
            }
            (false, true) => digits + "." + &suffix,
            _ => digits + &suffix,
        }
    }
}

fn take_while<'f>(text: &mut &'f [u8], wanted: impl Fn(u8) -> bool) -> &'f [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|&&byte| wanted(byte)).count());
    *text = rest;
    taken
}
