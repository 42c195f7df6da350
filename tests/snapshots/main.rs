//! Every snapshot is text that real LLVM, and for a GPU ptxas, accepts.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use llscribe::Target;

/// The number that follows `prefix`.
fn number_after(text: &str, prefix: &str) -> Option<u32> {
    text.split_once(prefix)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The target that a module's first line and triple state.
fn stated_target(text: &str) -> Target {
    let first_line = text.lines().next().unwrap();
    let triple = text.split_once("target triple = \"").unwrap().1.split('"').next().unwrap();
    let target = Target::from_triple(triple).with_llvm(number_after(first_line, "LLVM ").unwrap());
    match number_after(first_line, "-mcpu=sm_") {
        Some(sm) => target.with_sm(sm),
        None => target,
    }
}

#[test]
fn every_snapshot_assembles() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots");
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "snap"));
    assert!(!paths.is_empty());
    for path in paths {
        println!("{}", path.display());
        let snapshot = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let (_header, text) = snapshot.split_once("\n---\n").unwrap();
        support::assemble_text(text, &stated_target(text));
    }
}
