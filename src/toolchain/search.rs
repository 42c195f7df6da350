//! The places where an LLVM tool may be installed.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, iter};

use super::process;
use itertools::Itertools;

/// The environment variable that names the copy of a tool to use.
pub fn setting(name: &str) -> String {
    format!("LLSCRIBE_{}", name.to_uppercase().replace('-', "_"))
}

/// The paths to try, best first. A setting is the only one, so that a wrong one is noticed.
///
/// A place is searched only once the paths from the earlier ones are used up.
pub fn candidates(name: &str) -> impl Iterator<Item = PathBuf> {
    let set = env::var_os(setting(name)).filter(|path| !path.is_empty());
    let places: &[fn(&str) -> Vec<PathBuf>] =
        if set.is_some() { &[] } else { &[on_path, with_version_suffix, in_rustup] };
    let (mut places, mut seen) = (places.iter(), Vec::new());
    let mut found = set.map_or(Vec::new(), |path| vec![PathBuf::from(path)]).into_iter();
    iter::from_fn(move || {
        loop {
            match found.next().map(|path| (real_path(&path), path)) {
                Some((real, _)) if seen.contains(&real) => {}
                Some((real, path)) => {
                    seen.push(real);
                    return Some(path);
                }
                None => found = places.next()?(name).into_iter(),
            }
        }
    })
}

/// Where a tool from the same installation as the one at `path` would be.
pub fn beside(path: &Path, name: &str) -> Vec<PathBuf> {
    in_folders(real_path(path).parent().map_or(Vec::new(), |folder| vec![folder.into()]), name)
}

fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn path_folders() -> Vec<PathBuf> {
    env::var_os("PATH").map_or_else(Vec::new, |path| env::split_paths(&path).collect::<Vec<_>>())
}

fn on_path(name: &str) -> Vec<PathBuf> {
    in_folders(path_folders(), name)
}

fn in_folders(mut paths: Vec<PathBuf>, name: &str) -> Vec<PathBuf> {
    for folder in &mut paths {
        folder.push(format!("{name}{EXE_SUFFIX}"));
    }
    paths.retain(|path| path.is_file());
    paths
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    entries.filter_map(|entry| Some(entry.ok()?.path())).collect::<Vec<_>>()
}

/// Debian's `llc-19` and FreeBSD's `llc19`, newest first.
fn with_version_suffix(name: &str) -> Vec<PathBuf> {
    let version = |path: &PathBuf| {
        let suffix = path.file_name()?.to_str()?.strip_prefix(name)?.strip_suffix(EXE_SUFFIX)?;
        suffix.trim_start_matches('-').parse::<u32>().ok()
    };
    let mut found = Vec::new();
    for folder in &path_folders() {
        found.append(&mut entries(folder));
    }
    found.retain(|path| version(path).is_some());
    found.into_iter().sorted_by_key(|path| std::cmp::Reverse(version(path))).collect()
}

/// `rustup component add llvm-tools` installs them in the sysroot.
fn in_rustup(name: &str) -> Vec<PathBuf> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let asked = process::run(rustc.args(["--print", "sysroot"]), vec![], Duration::from_secs(20));
    let Some(output) = asked.ok().flatten().filter(|output| output.status.success()) else {
        return Vec::new();
    };
    let rustlib = Path::new(String::from_utf8_lossy(&output.stdout).trim()).join("lib/rustlib");
    let mut folders = entries(&rustlib);
    for triple in &mut folders {
        triple.push("bin");
    }
    in_folders(folders, name)
}
