//! Parses attribute values that have their own notation: slices, padding, windows and `dim_labels`.

use nom::character::complete::alphanumeric1;

use super::cursor::{Cursor, Lists, Parsed};
use crate::array::Shape;
use crate::hlo::attributes::{Padding, SliceRange, WindowDimension};

type FieldReader<'a> = fn(&mut Cursor<'a>, &mut WindowDimension) -> Parsed<()>;

impl<'a> Cursor<'a> {
    /// Reads `{[0:8], [1:7:2]}`.
    pub fn slice_ranges(&mut self) -> Parsed<Vec<SliceRange>> {
        self.list(["{", "}"], |cursor| {
            cursor.expect("[")?;
            let start = cursor.integer()?;
            cursor.expect(":")?;
            let limit = cursor.integer()?;
            let stride = if cursor.eat(":") { cursor.integer()? } else { 1 };
            cursor.expect("]")?;
            Ok(SliceRange { start, limit, stride })
        })
    }

    /// Reads `1_2x0_0_1`: `low_high` or `low_high_interior` for each dimension.
    pub fn padding(&mut self) -> Parsed<Vec<Padding>> {
        let mut dims = Vec::new();
        while self.has_dimension(dims.len()) {
            let (low, high) = self.low_high()?;
            let interior = if self.is_adjacent() && self.eat("_") { self.integer()? } else { 0 };
            dims.push(Padding { low, high, interior });
        }
        Ok(dims)
    }

    /// Whether another dimension follows the first `count`. Reads the `x` before it.
    fn has_dimension(&mut self, count: usize) -> bool {
        count == 0 || self.is_adjacent() && self.eat("x")
    }

    fn low_high(&mut self) -> Parsed<(i64, i64)> {
        let low = self.integer()?;
        self.expect("_")?;
        Ok((low, self.integer()?))
    }

    /// Reads `{size=3x3 stride=2x2 pad=0_1x0_1}`.
    pub fn window(&mut self) -> Parsed<Vec<WindowDimension>> {
        let fields: [(&str, FieldReader<'a>); 6] = [
            ("size", |c, dim| c.integer().map(|n| dim.size = n)),
            ("stride", |c, dim| c.integer().map(|n| dim.stride = n)),
            ("pad", |c, dim| {
                c.low_high().map(|low_high| (dim.padding_low, dim.padding_high) = low_high)
            }),
            ("lhs_dilate", |c, dim| c.integer().map(|n| dim.base_dilation = n)),
            ("rhs_dilate", |c, dim| c.integer().map(|n| dim.window_dilation = n)),
            ("rhs_reversal", |c, dim| c.integer().map(|n: u8| dim.reversed = n != 0)),
        ];
        self.expect("{")?;
        let mut window = Vec::new();
        while !self.eat("}") {
            let (start, known_rank) = (self.offset(), window.len());
            let read = self.choice(&fields)?;
            self.expect("=")?;
            let mut rank = 0;
            while rank <= Shape::MAX_RANK && self.has_dimension(rank) {
                window.resize(window.len().max(rank + 1), WindowDimension::default());
                read(self, &mut window[rank])?;
                rank += 1;
            }
            if known_rank != 0 && known_rank != rank {
                return self
                    .fail(start, format!("the window has {known_rank} dimensions, not {rank}"));
            }
        }
        Ok(window)
    }

    /// Reads `b01f_01io->b01f`, and gives the dimensions of the input, kernel and result.
    pub fn dim_labels(&mut self) -> Parsed<[Vec<usize>; 3]> {
        let input = self.labels("bf")?;
        self.expect("_")?;
        let kernel = self.labels("oi")?;
        self.expect("->")?;
        Ok([input, kernel, self.labels("bf")?])
    }

    /// Reads labels such as `b01f`. Gives the positions of the two `letters`, then of each digit.
    fn labels(&mut self, letters: &str) -> Parsed<Vec<usize>> {
        let start = self.offset();
        let labels = self.token("dimension labels", alphanumeric1)?;
        let expected = letters.chars().chain('0'..='9').take(labels.len().max(2));
        match expected.map(|label| labels.find(label)).collect::<Option<Vec<_>>>() {
            Some(dims) if dims.len() == labels.len() => Ok(dims),
            _ => self.fail(
                start,
                format!("the labels must be `{letters}` and digits from 0, once each"),
            ),
        }
    }
}
