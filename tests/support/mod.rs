//! Checks emitted text with the real tools, for every test binary.
//!
//! Where a tool is missing its checks are skipped with a notice, unless `LLSCRIBE_REQUIRE_TOOLS` is
//! set, which makes that a failure.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use llscribe::{FinishedModule, Target};

/// The versions that `.ci/run` installs.
const TESTED_VERSIONS: [u32; 5] = [14, 15, 16, 19, 22];
const TIME_LIMIT: Duration = Duration::from_secs(900);
const OUTPUT_LIMIT: u64 = 1 << 30;

/// Each installed version of an LLVM tool such as `llc`, oldest first.
pub fn tools(name: &str) -> Vec<(u32, PathBuf)> {
    let suffixed = |version| Some((version, on_path(&format!("{name}-{version}"))?));
    let mut found: Vec<_> = (14..40).filter_map(suffixed).collect();
    if found.is_empty() {
        found.extend(on_path(name).and_then(|path| Some((version_of(&path)?, path))));
    }
    let absent = TESTED_VERSIONS.iter().filter(|&&tested| found.iter().all(|(v, _)| *v != tested));
    let absent: Vec<_> = absent.map(u32::to_string).collect();
    if !absent.is_empty() {
        let remedy = format!("apt install llvm-{}", absent.join(" llvm-"));
        skip(&format!("{name} {}", absent.join(", ")), &remedy);
    }
    found
}

/// NVIDIA's assembler.
pub fn ptxas() -> Option<PathBuf> {
    program("ptxas", "pip install nvidia-cuda-nvcc, and add its nvidia/cu13/bin to PATH")
}

/// Any other program on `PATH`. `remedy` says how to get it.
pub fn program(name: &str, remedy: &str) -> Option<PathBuf> {
    let found = on_path(name);
    if found.is_none() {
        skip(name, remedy);
    }
    found
}

/// Says, once, that the checks which need `what` do not run.
pub fn skip(what: &str, remedy: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let required = env::var_os("LLSCRIBE_REQUIRE_TOOLS").is_some();
    assert!(!required, "LLSCRIBE_REQUIRE_TOOLS is set, but {what} is missing: {remedy}");
    if SAID.lock().unwrap().insert(what.to_owned()) {
        // libtest captures `eprintln!`, but not this.
        let notice = format!("SKIPPED: the checks that need {what}. To run them: {remedy}\n");
        io::stderr().write_all(notice.as_bytes()).unwrap();
    }
}

/// Compiles a module with every llc that its target allows, and a GPU's PTX with ptxas too.
///
/// Returns the PTX or assembly by LLVM version.
#[track_caller]
pub fn assemble(module: &FinishedModule) -> Vec<(u32, String)> {
    reads_back(module);
    assemble_text(&module.to_string(), module.target())
}

/// [`assemble`] for text that was written for `target`.
#[track_caller]
pub fn assemble_text(text: &str, target: &Target) -> Vec<(u32, String)> {
    let oldest = oldest_llc(target);
    let mut outputs = Vec::new();
    for (version, llc) in tools("llc").into_iter().filter(|(version, _)| *version >= oldest) {
        outputs.push((version, pipe(Command::new(llc).args(target.llc_flags()), text)));
    }
    for (version, ptx) in outputs.iter().filter(|_| target.is_gpu()) {
        check_ptx(ptx, target)
            .unwrap_or_else(|why| panic!("from llc {version}: {why}\n{text:.9000}"));
    }
    outputs
}

/// The first llc that reads a target's text and knows its GPU.
pub fn oldest_llc(target: &Target) -> u32 {
    target.llvm().max(match target.sm() {
        None | Some(..=86) => 14,
        Some(87 | 89 | 90) => 16,
        Some(_) => 22,
    })
}

/// Has ptxas assemble some PTX, and gives its complaint.
pub fn check_ptx(ptx: &str, target: &Target) -> Result<(), String> {
    let Some(ptxas) = ptxas() else { return Ok(()) };
    let (arch, scratch) =
        (format!("-arch=sm_{}", target.sm().unwrap_or(0).max(90)), Scratch::new());
    let mut command = Command::new(ptxas);
    command.arg(arch).arg(scratch.write("code.ptx", ptx)).arg("-o").arg(scratch.join("code.o"));
    try_pipe(&mut command, "").map(drop)
}

/// A number from the environment.
pub fn setting<T: FromStr<Err: Debug>>(name: &str, default: T) -> T {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// A number that differs from commit to commit, so that a test which samples tries something new.
pub fn commit_seed() -> u64 {
    let mut git = Command::new("git");
    let head = git.args(["-C", env!("CARGO_MANIFEST_DIR"), "rev-parse", "HEAD"]).output();
    let digits =
        head.ok().and_then(|head| Some(str::from_utf8(head.stdout.get(..8)?).ok()?.to_owned()));
    digits.and_then(|digits| u64::from_str_radix(&digits, 16).ok()).unwrap_or(0)
}

/// Runs a module's `main` with every lli that its target allows, and returns what each printed.
#[track_caller]
pub fn lli(module: &FinishedModule) -> Vec<(u32, String)> {
    reads_back(module);
    let text = module.to_string();
    let mut outputs = Vec::new();
    for (version, lli) in tools("lli") {
        if version >= module.target().llvm() {
            outputs.push((version, pipe(&mut Command::new(lli), &text)));
        }
    }
    outputs
}

/// Compares a module's snapshot with `snapshots/NAME.snap`. Names are shared by all test binaries.
#[track_caller]
pub fn snapshot(name: &str, module: &FinishedModule) {
    reads_back(module);
    prints_the_same(module, FinishedModule::snapshot);
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, module.snapshot()));
}

/// Checks that printing a module, reading the text and printing again gives the same bytes.
#[track_caller]
pub fn reads_back(module: &FinishedModule) {
    prints_the_same(module, FinishedModule::to_string);
}

#[track_caller]
fn prints_the_same(module: &FinishedModule, print: fn(&FinishedModule) -> String) {
    let text = print(module);
    #[cfg(feature = "read")]
    {
        let source = llscribe::read::Source::new("printed.ll", &text);
        let read = source.and_then(|it| llscribe::Module::read(&it, module.target().clone()));
        let read = read
            .unwrap_or_else(|error| panic!("{error}\n{:?}", error.excerpt().map(|it| &it.text)));
        let again = print(&read.finish().unwrap());
        let changes = || similar::TextDiff::from_lines(&text, &again).unified_diff().to_string();
        assert!(text == again, "reading it back changes the text:\n{:.1500}", changes());
    }
    assert!(text.starts_with("; llc "));
}

/// Runs a command on `input` and returns its output. Panics with its own words if it fails, or
/// reaches the limit on its time or its output.
#[track_caller]
pub fn pipe(command: &mut Command, input: &str) -> String {
    try_pipe(command, input).unwrap_or_else(|why| panic!("{why}"))
}

fn try_pipe(command: &mut Command, input: &str) -> Result<String, String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (mut stdin, deadline) = (child.stdin.take().unwrap(), Instant::now() + TIME_LIMIT);
    let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
    let (stdout, stderr) = thread::scope(|scope| {
        // A tool that stops reading has failed, and says why below.
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        let readers = (scope.spawn(|| read_limited(stdout)), scope.spawn(|| read_limited(stderr)));
        while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        (readers.0.join().unwrap(), readers.1.join().unwrap())
    });
    let status = child.wait().unwrap();
    if !status.success() || stderr.contains("not a recognized") {
        let head = |text: &str| text.lines().take(150).collect::<Vec<_>>().join("\n");
        let [stderr, stdout, input] = [&stderr, &stdout, input].map(head);
        return Err(format!(
            "{command:?}: {status}\n{stderr}\n--- output\n{stdout}\n--- input\n{input}"
        ));
    }
    Ok(stdout)
}

/// Closing the pipe at the limit ends a tool that goes on writing.
fn read_limited(pipe: impl Read) -> String {
    let mut bytes = Vec::new();
    pipe.take(OUTPUT_LIMIT).read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// An empty directory that is removed when dropped. It derefs to its path.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Scratch {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let name = format!("{}-{}", process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).unwrap();
        Scratch(path)
    }

    /// Writes a file in the directory, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes an executable shell script.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // Another thread's child could inherit a file that this process opened for writing, and the
        // script could not be run until that child let go of it.
        let path = self.write(name, "");
        fs::remove_file(&path).unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"cat >"$0" && chmod +x "$0""#]).arg(&path);
        pipe(&mut shell, &format!("#!/bin/sh\n{body}\n"));
        path
    }
}

impl std::ops::Deref for Scratch {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

fn on_path(name: &str) -> Option<PathBuf> {
    let name = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&name)).find(|path| path.is_file())
}

fn version_of(tool: &Path) -> Option<u32> {
    let banner = pipe(Command::new(tool).arg("--version"), "");
    let version = banner.split_once("LLVM version ")?.1.split('.').next()?.parse().ok()?;
    (version >= 14).then_some(version)
}
