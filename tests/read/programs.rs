//! Real programs pass through `llscribe emit`, and behave as before.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::compilers::{clangs, executable, llscribe, program, tool};
use crate::support::{self, Scratch, pipe};

/// The folder of a crate that `Cargo.lock` names. Cargo fetches it if need be.
fn crate_folder(name: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["metadata", "--locked", "--format-version=1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    let metadata: serde_json::Value = serde_json::from_str(&pipe(&mut cargo, "")).unwrap();
    let package =
        metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("")
}

fn files_in(folder: &Path, test: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let mut files =
        Vec::from_iter(all.filter(|it| test(it.file_name().unwrap().to_str().unwrap())));
    files.sort();
    files
}

/// Links and compiles IR for an LLVM, and gives the program.
fn passed_through(scratch: &Scratch, files: &[PathBuf], llvm: u32, level: &str) -> Option<PathBuf> {
    let linked = scratch.join("linked");
    pipe(
        llscribe().arg("emit").args(files).args(["--llvm", &llvm.to_string(), "-o"]).arg(&linked),
        "",
    );
    Some(executable(scratch, &tool("llc", llvm)?, level, &linked))
}

/// Each clang's output goes to the other one's llc, typed for the old and opaque for the new. With debug
/// information, gdb must know a variable at a breakpoint.
fn behaves_as_before(
    sources: &[PathBuf],
    flags: &[&str],
    args: &[PathBuf],
    (function, variable): (&str, &str),
) {
    let (clangs, scratch) = (clangs(), Scratch::new());
    let Some((_, newest)) = clangs.last() else { return };
    let reference = scratch.join("reference");
    pipe(
        Command::new(newest)
            .args(flags)
            .args(sources)
            .args(["-w", "-lstdc++", "-lm", "-pthread", "-o"])
            .arg(&reference),
        "",
    );
    let expected = pipe(Command::new(reference).args(args), "");
    assert!(expected.lines().count() >= 3, "{expected}");
    for ((version, clang), level) in
        clangs.iter().flat_map(|it| ["-O0", "-O2"].map(|level| (it, level)))
    {
        let (scratch, has_debug_info) = (Scratch::new(), level == "-O0");
        let mut clang = Command::new(clang);
        clang
            .args(flags)
            .args([level, "-w", "-S", "-emit-llvm"])
            .args(has_debug_info.then_some("-g"));
        pipe(clang.args(sources).current_dir(&*scratch), "");
        let files = files_in(&scratch, |name| name.ends_with(".ll"));
        let llvm = if *version == 14 { 22 } else { 14 };
        let Some(program) = passed_through(&scratch, &files, llvm, level) else { continue };
        assert_eq!(
            pipe(Command::new(&program).args(args), ""),
            expected,
            "clang {version} {level}"
        );
        if let Some(gdb) = support::program("gdb", "apt install gdb").filter(|_| has_debug_info) {
            let scope = pipe(
                Command::new(gdb)
                    .args(["-batch", "-nx", "-ex", &format!("info scope {function}")])
                    .arg(program),
                "",
            );
            assert!(
                scope.contains(&format!("Symbol {variable} is a variable")),
                "clang {version}: {scope}"
            );
        }
    }
}

#[test]
fn lua() {
    let folder = files_in(&crate_folder("lua-src"), |name| name.starts_with("lua-5.4")).remove(0);
    let sources =
        [files_in(&folder, |name| name.ends_with(".c")), vec![program("lua_main.c")]].concat();
    behaves_as_before(
        &sources,
        &["-I", folder.to_str().unwrap()],
        &[program("script.lua")],
        ("luaV_execute", "ci"),
    );
}

#[test]
fn zlib() {
    let folder = crate_folder("libz-sys").join("src/zlib");
    let sources =
        [files_in(&folder, |name| name.ends_with(".c")), vec![program("zlib_main.c")]].concat();
    behaves_as_before(
        &sources,
        &["-DHAVE_UNISTD_H", "-I", folder.to_str().unwrap()],
        &[],
        ("deflate", "flush"),
    );
}

#[test]
fn cpp_with_exceptions_virtual_calls_and_threads() {
    behaves_as_before(&[program("shapes.cpp")], &["-std=c++17"], &[], ("main", "named"));
}

#[test]
fn rust_with_its_standard_library() {
    for (flag, llvm) in [("-O", 14), ("-g", 22)].into_iter().filter(|_| !clangs().is_empty()) {
        let (scratch, mut rustc) =
            (Scratch::new(), Command::new(Path::new(env!("CARGO")).with_file_name("rustc")));
        rustc
            .args(["--edition=2021", flag, "-Clto=fat", "--emit=llvm-ir,link", "--out-dir"])
            .arg(&*scratch);
        pipe(rustc.arg(program("words.rs")), "");
        let expected = pipe(&mut Command::new(scratch.join("words")), "");
        assert!(expected.lines().count() >= 3, "{expected}");
        let Some(program) = passed_through(&scratch, &[scratch.join("words.ll")], llvm, "-O0")
        else {
            continue;
        };
        assert_eq!(pipe(&mut Command::new(program), ""), expected, "rustc {flag}");
    }
}
