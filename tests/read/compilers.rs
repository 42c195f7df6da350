//! Makes IR of the programs in `programs/` with the installed compilers, and programs of IR.

use std::path::{Path, PathBuf};
use std::process::Command;

use llscribe::Target;

use crate::support::{self, Scratch, pipe};

pub fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/read/programs").join(name)
}

pub fn llscribe() -> Command {
    Command::new(env!("CARGO_BIN_EXE_llscribe"))
}

/// clang 14 and 19, on the one machine whose programs these tests are written for.
pub fn clangs() -> Vec<(u32, PathBuf)> {
    let find = |version| {
        Some((
            version,
            support::program(&format!("clang-{version}"), "apt install clang-14 clang-19")?,
        ))
    };
    [14, 19].into_iter().filter(|_| Target::host() == crate::x86()).filter_map(find).collect()
}

pub fn tool(name: &str, version: u32) -> Option<PathBuf> {
    support::tools(name).into_iter().find(|it| it.0 == version).map(|it| it.1)
}

/// The IR of one source.
pub fn ir_of(clang: &Path, flags: &str, source: &str) -> String {
    let cuda = "-xcuda --cuda-device-only --cuda-gpu-arch=sm_70 -nocudainc -nocudalib -Xclang -target-feature -Xclang +ptx63";
    let language = if source.ends_with(".cu") { cuda } else { "" };
    let flags = flags.split(' ').chain(language.split_terminator(' '));
    pipe(
        Command::new(clang)
            .args(flags)
            .args(["-w", "-S", "-emit-llvm", "-o-"])
            .arg(program(source)),
        "",
    )
}

/// Compiles IR with an llc that must not warn, as it does when it discards debug information, and links it.
pub fn executable(scratch: &Scratch, llc: &Path, level: &str, ir: &Path) -> PathBuf {
    let (object, executable) = (scratch.join("program.o"), scratch.join("program"));
    let mut command = Command::new("sh");
    command.args(["-c", r#""$@" 2>&1"#, "sh"]).arg(llc).args([
        level,
        "-relocation-model=pic",
        "-filetype=obj",
        "-o",
    ]);
    assert_eq!(pipe(command.arg(&object).arg(ir), ""), "", "{}", llc.display());
    pipe(Command::new("g++").arg(&object).args(["-pthread", "-ldl", "-o"]).arg(&executable), "");
    executable
}
