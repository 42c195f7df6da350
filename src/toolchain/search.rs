//! Lists the paths at which an LLVM tool may be installed.

use std::cmp::Reverse;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use itertools::Itertools;

use super::process::{self, Limits};

/// The environment variable that names the copy of a tool to use.
pub fn override_variable(name: &str) -> String {
    format!("LLSCRIBE_{}", name.to_uppercase().replace('-', "_"))
}

/// The paths to try, best first and without duplicates.
///
/// If the environment names a path, it is the only one, so that a wrong setting is noticed. The
/// iterator is lazy, since the last place takes a run of `rustc` to search.
pub fn candidates(name: &str) -> impl Iterator<Item = PathBuf> {
    let set = env::var_os(override_variable(name)).filter(|path| !path.is_empty());
    let places: &[fn(&str) -> Vec<PathBuf>] =
        if set.is_some() { &[] } else { &[on_path, with_version_suffix, in_homebrew, in_rustup] };
    let found = places.iter().flat_map(move |search| search(name));
    set.map(PathBuf::from).into_iter().chain(found).unique_by(|path| real_path(path))
}

/// The tool `name` from the same installation as the one at `path`.
pub fn beside(path: &Path, name: &str) -> Option<PathBuf> {
    in_folder(real_path(path).parent()?, name)
}

fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn in_folder(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(format!("{name}{EXE_SUFFIX}"))).filter(|path| path.is_file())
}

/// The paths in a folder, or none if it cannot be read.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}

fn path_folders() -> Vec<PathBuf> {
    env::var_os("PATH").map_or_else(Vec::new, |path| env::split_paths(&path).collect())
}

fn on_path(name: &str) -> Vec<PathBuf> {
    path_folders().iter().filter_map(|folder| in_folder(folder, name)).collect()
}

/// Debian's `llc-19` and FreeBSD's `llc19`, newest first.
fn with_version_suffix(name: &str) -> Vec<PathBuf> {
    let version = |path: &PathBuf| {
        let suffix = path.file_name()?.to_str()?.strip_prefix(name)?.strip_suffix(EXE_SUFFIX)?;
        suffix.trim_start_matches('-').parse::<u32>().ok()
    };
    let files = path_folders().into_iter().flat_map(|folder| entries(&folder));
    let versioned = files.filter(|path| version(path).is_some());
    versioned.sorted_by_key(|path| Reverse(version(path))).collect()
}

/// Homebrew keeps `llvm` and `llvm@19` off `PATH`, since macOS has its own. The newest comes first.
fn in_homebrew(name: &str) -> Vec<PathBuf> {
    let usual = ["/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"].map(PathBuf::from);
    let prefixes = env::var_os("HOMEBREW_PREFIX").map(PathBuf::from).into_iter().chain(usual);
    let version = |keg: &PathBuf| match keg.file_name()?.to_str()?.strip_prefix("llvm")? {
        "" => Some(u32::MAX),
        suffix => suffix.strip_prefix('@')?.parse().ok(),
    };
    let kegs = prefixes.flat_map(|prefix| entries(&prefix.join("opt")));
    let kegs = kegs.filter(|keg| version(keg).is_some()).sorted_by_key(|keg| Reverse(version(keg)));
    kegs.filter_map(|keg| in_folder(&keg.join("bin"), name)).collect()
}

/// `rustup component add llvm-tools` installs them in the sysroot.
fn in_rustup(name: &str) -> Vec<PathBuf> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let asked = process::run(rustc.args(["--print", "sysroot"]), vec![], Limits::QUERY);
    let Some(output) = asked.ok().flatten().filter(|output| output.status.success()) else {
        return Vec::new();
    };
    let rustlib = Path::new(String::from_utf8_lossy(&output.stdout).trim()).join("lib/rustlib");
    entries(&rustlib).iter().filter_map(|triple| in_folder(&triple.join("bin"), name)).collect()
}
