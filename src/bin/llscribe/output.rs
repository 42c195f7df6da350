//! Writes a command's output. Files are replaced atomically, so a failure leaves them as they were.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use llscribe::run::Array;
use tempfile::TempPath;

use crate::error::Result;
use crate::signals::with_cleanup;

/// Writes to a file, or else to standard output.
pub fn text(path: Option<&Path>, text: &str) -> Result {
    stream(path, |out| out.write_all(text.as_bytes()))
}

/// The same for text that comes in pieces.
pub fn stream(path: Option<&Path>, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => with_cleanup(|| Staged::write(path, |file| fill(file))?.commit()),
        None => {
            let mut stdout = io::stdout().lock();
            let written = fill(&mut stdout).and_then(|()| stdout.flush());
            ignore_broken_pipe(written).map_err(write_error(Path::new("standard output")))
        }
    }
}

/// Writes each array under its number, as `0.npy`. None is replaced until all have been written.
pub fn arrays<'a>(folder: &Path, arrays: impl Iterator<Item = (usize, &'a Array)>) -> Result {
    fs::create_dir_all(folder).map_err(write_error(folder))?;
    let stage = |(number, array): (usize, &Array)| {
        Staged::write(&folder.join(format!("{number}.npy")), |file| array.write_npy(file))
    };
    let staged = arrays.map(stage).collect::<Result<Vec<_>>>()?;
    staged.into_iter().try_for_each(Staged::commit)
}

/// Refuses a folder that could not be made, before a long run rather than after it.
pub fn check_folder(folder: &Path) -> Result {
    match folder.ancestors().find(|path| path.exists()) {
        Some(path) if !path.is_dir() => Err(format!("{} is not a folder", path.display()).into()),
        _ => Ok(()),
    }
}

/// A file's new contents, in a temporary file beside it until `commit` renames that over it.
struct Staged {
    path: PathBuf,
    /// `None` for a device or a pipe, which has already been written to.
    temporary: Option<TempPath>,
}

impl Staged {
    fn write(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<Staged> {
        Self::try_write(path, fill).map_err(write_error(path))
    }

    fn try_write(
        path: &Path,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<Staged> {
        let existing = path.metadata().ok();
        // A device or a pipe must be written to, not replaced.
        if existing.as_ref().is_some_and(|file| !file.is_file())
            || path.starts_with("/dev/fd")
            || path == Path::new("/dev/stdout")
        {
            ignore_broken_pipe(fill(&mut File::options().append(true).open(path)?))?;
            return Ok(Staged { path: path.to_owned(), temporary: None });
        }
        // A rename asks only the folder for permission.
        if let Some(existing) = &existing {
            if existing.permissions().readonly() {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
            }
            File::options().write(true).open(path)?;
        }
        let path = follow_links(path)?;
        let folder = path.parent().unwrap_or(&path);
        let mut name = tempfile::Builder::new();
        let made = name.prefix(".llscribe").make_in(folder, |path| File::create_new(path));
        let (mut file, temporary) = made?.into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        fill(&mut file)?;
        Ok(Staged { path, temporary: Some(temporary) })
    }

    fn commit(self) -> Result {
        let Some(temporary) = self.temporary else { return Ok(()) };
        temporary.persist(&self.path).map_err(|refusal| write_error(&self.path)(refusal.error))
    }
}

/// The path that a chain of symbolic links ends at, even if no file is there yet. Replacing that
/// keeps the links.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;

    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// A reader that closes the pipe early, as `head` does, is not a failure.
fn ignore_broken_pipe(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn write_error(path: &Path) -> impl FnOnce(io::Error) -> Box<dyn std::error::Error> {
    move |error| format!("cannot write {}: {error}", path.display()).into()
}
