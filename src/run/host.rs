//! The CPU backend. The program runs under `lli` in its own process, so a crash cannot harm the
//! caller.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::backend::Backend;
use super::deadline::Deadline;
use super::error::Error;
use super::harness::{ENTRY, Image, harness};
use super::memory::{Allocation, FILLER, Slice, padded};
use crate::FinishedModule;
use crate::toolchain::{self, Tool};

/// `-O2` repays its compile time once there are this many bytes of arrays for each byte of IR.
const ARRAY_BYTES_PER_TEXT_BYTE: u64 = 16;

pub struct HostBackend<'a> {
    module: &'a FinishedModule,
    allocations: Vec<Allocation<'a>>,
    image: Image,
    deadline: Deadline,
    /// Holds the file of results, once the program has run.
    folder: Option<TempDir>,
}

impl<'a> HostBackend<'a> {
    pub fn new(
        module: &'a FinishedModule,
        allocations: Vec<Allocation<'a>>,
        deadline: Deadline,
    ) -> Self {
        HostBackend { module, image: Image::new(&allocations), allocations, deadline, folder: None }
    }

    fn write_inputs(&self, path: &Path) -> io::Result<()> {
        let mut file = BufWriter::new(File::create(path)?);
        for allocation in &self.allocations {
            if let Some(contents) = &allocation.contents {
                file.write_all(contents)?;
                file.write_all(&vec![FILLER; padded(allocation.bytes) as usize - contents.len()])?;
            }
        }
        file.flush()
    }
}

fn temp_file_error(error: io::Error) -> Error {
    Error::Device(format!("cannot write the CPU's temporary files (see TMPDIR): {error}"))
}

fn results_file(folder: &TempDir) -> PathBuf {
    folder.path().join("results")
}

impl Backend for HostBackend<'_> {
    fn call(&mut self, function: &str) -> Result<(), Error> {
        let lli = Tool::find("lli", self.module.target().llvm())?;
        let harness = harness(self.module.target(), function, &self.image)
            .map_err(|error| Error::Device(format!("cannot call `{function}`: {error}")))?;
        let folder =
            tempfile::Builder::new().prefix("llscribe").tempdir().map_err(temp_file_error)?;
        let (program, inputs) = (folder.path().join("program.ll"), folder.path().join("inputs"));
        let text = self.module.to_string();
        fs::write(&program, &text)
            .and_then(|()| self.write_inputs(&inputs))
            .map_err(temp_file_error)?;

        let is_long_run = self.image.bytes > ARRAY_BYTES_PER_TEXT_BYTE * text.len() as u64;
        let level = if is_long_run { "-O2" } else { "-O0" };
        let flags = [level, "-entry-function", ENTRY, "-extra-module"].map(OsString::from);
        let files = [program, "-".into(), inputs, results_file(&folder)].map(OsString::from);
        let lli = lli.with_time_limit(self.deadline.remaining()?);
        let ran = lli.run(flags.into_iter().chain(files), harness.to_string());
        ran.map_err(|error| match error {
            toolchain::Error::TimedOut { .. } => self.deadline.expired(),
            error => error.into(),
        })?;
        self.folder = Some(folder);
        Ok(())
    }

    fn read(&mut self, from: Slice) -> Result<Vec<u8>, Error> {
        let too_soon = || Error::Device("the CPU has no results before its one call".into());
        let mut file = File::open(results_file(self.folder.as_ref().ok_or_else(too_soon)?))?;
        let start = self.image.offsets[from.allocation] + from.offset;
        file.seek(SeekFrom::Start(start - self.image.results.start))?;
        let mut contents = vec![0; from.bytes as usize];
        file.read_exact(&mut contents)?;
        Ok(contents)
    }
}
