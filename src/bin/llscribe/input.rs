//! Reads the files that a command is given. Each error names its file.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use llscribe::hlo::limits::MAX_TEXT_BYTES;
use llscribe::lower::{self, Plan, Program};
use llscribe::run::Array;
use llscribe::{Target, hlo};

use crate::arguments::Source;
use crate::diagnostic;
use crate::error::Result;

/// A parsed module, with the name and the text to put in its errors.
pub struct Hlo {
    name: String,
    bytes: Vec<u8>,
    module: hlo::Module,
}

impl Hlo {
    pub fn read(path: &Path) -> Result<Hlo> {
        let (name, bytes) = (name_of(path), text_file(path)?);
        let module = hlo::Module::from_bytes(&bytes)
            .map_err(|error| diagnostic::parse_error(&name, &error))?;
        Ok(Hlo { name, bytes, module })
    }

    pub fn compile(&self, source: &Source, target: Target) -> Result<Program> {
        let explain = |error| diagnostic::compile_error(&self.name, &self.bytes, &error);
        Ok(lower::compile_with(&self.module, source.apply_flags(target), source.options())
            .map_err(explain)?)
    }
}

/// Reads PTX in any encoding that HLO may have, since an editor or PowerShell may have converted
/// it.
pub fn ptx(path: &Path) -> Result<String> {
    let bytes = text_file(path)?;
    let text =
        hlo::decode(&bytes).map_err(|_| format!("{}: this is not PTX text", name_of(path)))?;
    Ok(text.into_owned())
}

pub fn arrays(paths: &[PathBuf], plan: &Plan) -> Result<Vec<Array>> {
    let mut arrays = Vec::new();
    for (number, (path, shape)) in paths.iter().zip(plan.parameters()).enumerate() {
        let file = open(path).map_err(Into::into);
        let array = file.and_then(|file| Array::read_npy(BufReader::new(file), shape));
        arrays.push(
            array.map_err(|error| format!("{}: parameter {number}: {error}", name_of(path)))?,
        );
    }
    Ok(arrays)
}

pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() }
}

pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

pub fn text_file(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), MAX_TEXT_BYTES as u64);
    let too_long = path.metadata().is_ok_and(|file| file.len() > limit)
        || open(path)
            .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {}: {error}", name_of(path)))?
            > MAX_TEXT_BYTES;
    if too_long {
        return Err(format!("{}: a text file takes at most {limit} bytes", name_of(path)).into());
    }
    Ok(bytes)
}
