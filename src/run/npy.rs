//! Reads and writes NumPy's `.npy` files.
//!
//! The existing crates for this format refuse `<f1`, which is how NumPy saves an `f8e5m2` array.

use std::io::{self, Read, Write};

use itertools::Itertools;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag};
use nom::character::complete::{char, multispace0, one_of, u64};
use nom::combinator::{all_consuming, opt};
use nom::multi::separated_list0;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::array::{Array, row_major};
use super::error::Error;
use crate::array::{ElementType, Shape};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself reads no more than 10,000.
const MAX_HEADER_BYTES: u64 = 1 << 16;

impl Array {
    /// Reads a `.npy` file of format 1, 2 or 3, in either order and either endianness.
    ///
    /// It must have the element type and dimensions of `expected`. The file alone cannot say which
    /// type it holds: NumPy saves `bf16` and the narrower floats as opaque bytes.
    pub fn read_npy(mut reader: impl Read, expected: &Shape) -> Result<Array, Error> {
        let header = read_header(&mut reader)?;
        let (element, code) = (expected.element(), header.descr.trim_start_matches(BYTE_ORDERS));
        let same_type =
            code == type_code(element) || code == "f1" && element == ElementType::F8E5M2;
        if !same_type || header.dims != expected.dims() {
            let found = format!("{}[{}]", type_name(code), header.dims.iter().format(","));
            return Err(Error::Array(format!("expected {expected:#}, but the file holds {found}")));
        }
        Array::read_data(reader, &header, expected)
    }

    /// Reads a `.npy` file of any shape. Opaque elements of two bytes are taken for `bf16`, and those of
    /// one for `u8`.
    pub fn read_any_npy(mut reader: impl Read) -> Result<Array, Error> {
        let header = read_header(&mut reader)?;
        let code = header.descr.trim_start_matches(BYTE_ORDERS);
        let code = if matches!(code, "V1" | "f1") { "u1" } else { code };
        let element = ElementType::ALL.iter().find(|&&it| type_code(it) == code);
        let element = element.ok_or_else(|| invalid(format!("it holds {}", type_name(code))))?;
        Array::read_data(reader, &header, &row_major(*element, &header.dims)?)
    }

    fn read_data(mut reader: impl Read, header: &Header, expected: &Shape) -> Result<Array, Error> {
        let (element, mut bytes) = (expected.element(), read_up_to(&mut reader, expected.bytes())?);
        if (bytes.len() as u64) < expected.bytes() {
            let (found, needed) = (bytes.len(), expected.bytes());
            return Err(invalid(format!("it ends after {found} of {needed} bytes of data")));
        }
        if header.descr.starts_with('>') {
            let width = element.component().bytes() as usize;
            bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        let mut stored = row_major(element, &header.dims)?;
        if header.fortran_order {
            stored = stored.with_layout((0..header.dims.len()).collect_vec()).map_err(invalid)?;
        }
        Array::new(&stored, bytes)
    }

    /// Writes a `.npy` file. Types that NumPy lacks are its void type of the same width.
    pub fn write_npy(&self, mut writer: impl Write) -> io::Result<()> {
        let (code, dims) = (type_code(self.shape().element()), self.shape().dims());
        let order = if self.shape().element().bytes() == 1 { '|' } else { '<' };
        let shape =
            format!("({}{})", dims.iter().format(", "), if dims.len() == 1 { "," } else { "" });
        let fields =
            format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': {shape}, }}");
        // The data starts at a multiple of 64 bytes, after the magic, version, length and newline.
        let width = (fields.len() + 11).next_multiple_of(64) - 11;
        let header = format!("{fields:width$}\n");
        let length = (header.len() as u16).to_le_bytes();
        writer.write_all(&[MAGIC, &[1, 0], &length, header.as_bytes()].concat())?;
        writer.write_all(self.bytes())
    }
}

const BYTE_ORDERS: [char; 4] = ['<', '>', '|', '='];

/// NumPy's letter and width for a type.
fn type_code(element: ElementType) -> String {
    let letter = match element {
        ElementType::Pred => 'b',
        ElementType::F16 | ElementType::F32 | ElementType::F64 => 'f',
        _ if element.is_complex() => 'c',
        _ if element.is_signed() => 'i',
        _ if element.is_integer() => 'u',
        _ => 'V',
    };
    format!("{letter}{}", element.bytes())
}

/// HLO's name for the type with this code, if it has only one.
fn type_name(code: &str) -> String {
    match ElementType::ALL.iter().filter(|&&element| type_code(element) == code).exactly_one() {
        Ok(element) => element.to_string(),
        Err(_) => format!("dtype('{}')", code.escape_debug()),
    }
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::Array(format!("not a valid .npy file: {why}"))
}

/// Memory grows only as data arrives, so a header cannot make this allocate much.
fn read_up_to(reader: &mut impl Read, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

struct Header {
    descr: String,
    fortran_order: bool,
    dims: Vec<u64>,
}

fn read_header(reader: &mut impl Read) -> Result<Header, Error> {
    let start = read_up_to(reader, 8)?;
    let length_bytes = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some([major, _]) => return Err(invalid(format!("its format is {major}, not 1, 2 or 3"))),
        _ if start.is_empty() => return Err(invalid("it is empty")),
        _ if start.starts_with(b"PK") => {
            return Err(invalid("it is a .npz archive; save each array with numpy.save"));
        }
        _ => return Err(invalid("it does not start with \\x93NUMPY; write it with numpy.save")),
    };
    let length = read_up_to(reader, length_bytes)?;
    let length = length.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
    if length > MAX_HEADER_BYTES {
        return Err(invalid(format!("its header is longer than {MAX_HEADER_BYTES} bytes")));
    }
    let text = read_up_to(reader, length)?;
    if text.is_empty() || (text.len() as u64) < length {
        return Err(invalid("it ends inside its header"));
    }
    let text = String::from_utf8_lossy(&text);
    parse_header(&text).ok_or_else(|| {
        let start: String = text.trim().chars().take(100).collect();
        invalid(format!("its header does not describe an array of numbers: {start:?}"))
    })
}

enum Field<'a> {
    Descr(&'a str),
    FortranOrder(bool),
    Dims(Vec<u64>),
}

/// Reads `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`, with the keys in any order.
fn parse_header(text: &str) -> Option<Header> {
    let dictionary = terminated(list('{', field, '}'), multispace0);
    let (mut descr, mut fortran_order, mut dims) = (None, None, None);
    for field in all_consuming(dictionary).parse(text).ok()?.1 {
        match field {
            Field::Descr(value) => descr = Some(value.to_owned()),
            Field::FortranOrder(value) => fortran_order = Some(value),
            Field::Dims(value) => dims = Some(value).filter(|dims| dims.len() <= Shape::MAX_RANK),
        }
    }
    Some(Header { descr: descr?, fortran_order: fortran_order?, dims: dims? })
}

type Parsed<'a, T> = IResult<&'a str, T, ()>;

fn field(text: &str) -> Parsed<'_, Field<'_>> {
    let (text, key) = terminated(string, (token(':'), multispace0)).parse(text)?;
    // Python 2 wrote an `L` after long integers.
    let size = |text| delimited(multispace0, u64, opt(char('L'))).parse(text);
    let truth = alt((tag("True"), tag("False")));
    match key {
        "descr" => string.map(Field::Descr).parse(text),
        "fortran_order" => truth.map(|word| Field::FortranOrder(word == "True")).parse(text),
        "shape" => list('(', size, ')').map(Field::Dims).parse(text),
        _ => Err(nom::Err::Failure(())),
    }
}

fn string(text: &str) -> Parsed<'_, &str> {
    delimited((multispace0, one_of("'\"")), is_not("'\""), one_of("'\"")).parse(text)
}

fn list<'a, T>(
    open: char,
    item: impl FnMut(&'a str) -> Parsed<'a, T>,
    close: char,
) -> impl Parser<&'a str, Output = Vec<T>, Error = ()> {
    delimited(token(open), separated_list0(token(','), item), (opt(token(',')), token(close)))
}

fn token<'a>(token: char) -> impl Parser<&'a str, Output = char, Error = ()> {
    preceded(multispace0, char(token))
}
