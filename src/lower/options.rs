//! What a caller can choose when a module is compiled.

/// Choices for [`compile_with`](super::compile_with). All are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Options {
    pub(super) donates: bool,
    pub(super) allows_tf32: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Options {
        Options::default()
    }

    /// On a GPU, puts each result in the memory of the parameter that the module's
    /// [`input_output_alias`](crate::hlo::Module::aliases) names, so that updates happen in place.
    /// The plan then writes to those parameters, and its JSON has version 2.
    pub fn donate(self) -> Options {
        Options { donates: true, ..self }
    }

    /// From `sm_80`, multiplies `f32` matrices on tensor cores, which ignore the low 13 bits of each factor.
    pub fn tf32(self) -> Options {
        Options { allows_tf32: true, ..self }
    }
}
