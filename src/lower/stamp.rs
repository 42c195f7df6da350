//! The stamp by which a host checks that a plan and a PTX file come from the same compilation.

use std::fmt;

use crate::Target;

const OPENING: &str = "llscribe stamp: ";

/// A program's target and a fingerprint of its text.
///
/// It prints as one line, which [`Program::ir`](super::Program::ir) passes through any llc into a
/// comment of the PTX. Launching PTX by another program's plan would corrupt memory, so a host
/// compares stamps first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    target: Target,
    fingerprint: u64,
}

impl Stamp {
    /// The hash is FNV-1a, which is the same on every machine.
    pub(super) fn new(target: &Target, text: &str) -> Stamp {
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let fingerprint = text.bytes().fold(0xcbf2_9ce4_8422_2325, step);
        // The target keeps just what the line says, so that `find` gives an equal one. The rest is
        // in the text, and so in the fingerprint.
        let machine = Target::from_triple(target.triple()).with_llvm(target.llvm());
        let target = target.gpu_name().iter().fold(machine, |it, name| it.with_gpu(name));
        Stamp { target, fingerprint }
    }

    /// The stamp in a GPU program's PTX or IR.
    pub fn find(text: &str) -> Option<Stamp> {
        let mut words = text.rsplit_once(OPENING)?.1.split([' ', '"', '\r', '\n']);
        let target = match words.next()? {
            "baseline" => Target::nvptx64(),
            name => Some(Target::nvptx64().with_gpu(name)).filter(|it| it.sm().is_some())?,
        };
        let target = target.with_llvm(words.next()?.strip_prefix("llvm_")?.parse().ok()?);
        Some(Stamp { target, fingerprint: u64::from_str_radix(words.next()?, 16).ok()? })
    }

    /// What the program was compiled for.
    pub fn target(&self) -> &Target {
        &self.target
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target.gpu_name() {
            Some(name) => write!(f, "{OPENING}{name}")?,
            None if self.target.is_gpu() => write!(f, "{OPENING}baseline")?,
            None => write!(f, "{OPENING}{}", self.target.triple())?,
        }
        write!(f, " llvm_{} {:016x}", self.target.llvm(), self.fingerprint)
    }
}
