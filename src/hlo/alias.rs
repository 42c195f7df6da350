//! `input_output_alias`: the parameters whose memory a result may take over.

use std::fmt;

use itertools::Itertools;

use super::module::Module;
use super::value_shape::ValueShape;

/// Each path leads through nested tuples to an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Alias {
    result_path: Vec<usize>,
    parameter: usize,
    parameter_path: Vec<usize>,
}

impl Alias {
    /// Those in a text such as `{ {0}: (2, {}, may-alias), {1}: (0, {1}) }`. An alias is only a
    /// permission, so one that makes no sense is left out.
    pub fn parse_all(text: &str) -> Vec<Alias> {
        let numbers = |text: &str| -> Option<Vec<usize>> {
            text.split_terminator(',').map(|it| it.parse().ok()).collect()
        };
        let alias = |entry: &str| {
            let (result, rest) = entry.trim_start_matches([',', '{']).split_once("}:(")?;
            let (parameter, rest) = rest.split_once(",{")?;
            Some(Alias {
                result_path: numbers(result)?,
                parameter: parameter.parse().ok()?,
                parameter_path: numbers(rest.split_once('}')?.0)?,
            })
        };
        String::from_iter(text.split_whitespace()).split(')').filter_map(alias).collect()
    }
}

impl fmt::Display for Alias {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [result, within] =
            [&self.result_path, &self.parameter_path].map(|it| it.iter().join(","));
        write!(f, "{{{result}}}: ({}, {{{within}}}, may-alias)", self.parameter)
    }
}

impl Module {
    /// The pairs of a result and the parameter whose memory it may take, by `input_output_alias`. Both
    /// are numbered with tuples flattened depth first. They have one type and size, and neither repeats.
    pub fn aliases(&self) -> Vec<(usize, usize)> {
        let parameters = ValueShape::Tuple(self.parameter_shapes.clone());
        let [results, inputs] = [&self.result_shape, &parameters].map(ValueShape::arrays);
        let pair = |it: &Alias| {
            let path = [&[it.parameter], &it.parameter_path[..]].concat();
            let pair =
                (position(&self.result_shape, &it.result_path)?, position(&parameters, &path)?);
            let sizes =
                [results[pair.0], inputs[pair.1]].map(|it| (it.element(), it.element_count()));
            (sizes[0] == sizes[1]).then_some(pair)
        };
        self.aliases.iter().filter_map(pair).unique_by(|it| it.0).unique_by(|it| it.1).collect()
    }
}

/// The place among a shape's flattened arrays of the one that a path leads to.
fn position(shape: &ValueShape, path: &[usize]) -> Option<usize> {
    match (shape, path) {
        (ValueShape::Array(_), []) => Some(0),
        (ValueShape::Tuple(elements), &[at, ref rest @ ..]) => {
            let within = position(elements.get(at)?, rest)?;
            Some(within + elements[..at].iter().map(|it| it.arrays().len()).sum::<usize>())
        }
        _ => None,
    }
}
