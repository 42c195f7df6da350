//! The names of one function's values in the text.

use super::spelling::write_number;
use crate::ir::strings::Strings;

#[derive(Clone, Copy)]
enum Name {
    Number(u32),
    Given(u32),
}

#[derive(Default)]
pub(super) struct ValueNames {
    by_position: Vec<Name>,
    given: Strings,
    /// `%0`, `%1` and so on, spelt once for all functions.
    numbers: Strings,
    next_number: u32,
}

impl ValueNames {
    pub fn clear(&mut self) {
        self.by_position.clear();
        self.given.clear();
        self.next_number = 0;
    }

    pub fn push_given(&mut self, write: impl FnOnce(&mut String)) {
        self.by_position.push(Name::Given(self.given.push_with(|out| {
            out.push('%');
            write(out);
        })));
    }

    /// An instruction without a result takes a position, but uses up no number.
    #[inline]
    pub fn push_numbered(&mut self, has_result: bool) {
        if self.next_number == self.numbers.count() {
            self.numbers.push_with(|out| {
                out.push('%');
                write_number(out, self.next_number.into());
            });
        }
        self.by_position.push(Name::Number(self.next_number));
        self.next_number += u32::from(has_result);
    }

    #[inline(always)]
    pub fn append_to(&self, out: &mut String, position: u32) {
        let (strings, index) = match self.by_position[position as usize] {
            Name::Number(number) => (&self.numbers, number),
            Name::Given(index) => (&self.given, index),
        };
        strings.append_to(out, index);
    }
}
