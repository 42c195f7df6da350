//! The command, run as a user runs it, and the `run` API beneath it.

#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
mod cuda;
mod files;
mod npy;
mod printing;
#[cfg(target_os = "linux")]
mod progress;
mod refusals;
mod running;
#[cfg(target_os = "linux")]
mod stored;
#[cfg(target_os = "linux")]
mod tools;

use std::fs::{self, File};
use std::process::Command;

use llscribe::run::Array;
use support::Scratch;

const SOFTMAX: &str = include_str!("../../examples/softmax.hlo");
const NEGATE: &str = "main {\n  x = f32[2,3] parameter(0)\n  y = f32[2,3] negate(x)\n}\n";
/// Doubles `x` and counts `n` down until it is 0.
const DOUBLING: &str = "
    more { s = (s32[], f32[2000]) parameter(0)  n = s32[] get-tuple-element(s), index=0
           zero = s32[] constant(0)  go = pred[] compare(n, zero), direction=NE }
    step { s = (s32[], f32[2000]) parameter(0)  n = s32[] get-tuple-element(s), index=0
           x = f32[2000] get-tuple-element(s), index=1  one = s32[] constant(1)
           m = s32[] subtract(n, one)  y = f32[2000] add(x, x)  t = tuple(m, y) }
    ENTRY main { s = (s32[], f32[2000]) parameter(0)
                 w = (s32[], f32[2000]) while(s), condition=more, body=step }";
/// One kernel that the simulator would take days over.
const SLOW: &str = "main { x = s32[256,100000000] iota(), iota_dimension=1
    y = dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1} }";

/// A folder that holds `m.hlo` and the inputs `0.npy`, `1.npy`, ..., where commands run.
struct Project(Scratch);

impl Project {
    fn new(hlo: impl AsRef<[u8]>, inputs: &[Array]) -> Project {
        let folder = Scratch::new();
        folder.write("m.hlo", hlo);
        for (number, input) in inputs.iter().enumerate() {
            input.write_npy(File::create(folder.join(format!("{number}.npy"))).unwrap()).unwrap();
        }
        Project(folder)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_llscribe"));
        command.args(line.split_whitespace()).current_dir(&*self.0).env_remove("LLSCRIBE_LLC");
        command
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn output(&self, line: &str) -> String {
        support::pipe(&mut self.command(line), "")
    }

    /// The message of a command that must fail.
    #[track_caller]
    fn failure(&self, line: &str) -> String {
        stderr_of(&mut self.command(line), 1)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap()
    }

    #[track_caller]
    fn result(&self, number: usize, shape: &str) -> Array {
        let file = File::open(self.0.join(format!("out/{number}.npy"))).unwrap();
        Array::read_npy(file, &shape.parse().unwrap()).unwrap()
    }
}

/// What a command says, which must end with this status and print nothing else.
#[track_caller]
fn stderr_of(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{command:?}: {stderr}");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "");
    stderr
}

#[track_caller]
fn assert_says(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
}

fn matrix() -> Array {
    Array::from_values([2, 3], &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap()
}

fn doubling_inputs(count: i32) -> [Array; 2] {
    [
        Array::from_values([], &[count]).unwrap(),
        Array::from_values([2000], &[1.5f32; 2000]).unwrap(),
    ]
}

/// A Python that has NumPy.
fn python() -> Option<Command> {
    let probe = Command::new("python3").args(["-c", "import numpy"]).output();
    if !probe.is_ok_and(|output| output.status.success()) {
        support::skip("python3 with numpy", "pip install numpy");
        return None;
    }
    Some(Command::new("python3"))
}
