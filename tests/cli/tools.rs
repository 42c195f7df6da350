//! Finding the tools that the command starts, and stopping them.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::{NEGATE, Project, matrix, support};

#[test]
fn llc_is_found_where_homebrew_keeps_it() {
    let project = Project::new(NEGATE, &[]);
    let Some((_, llc)) = support::tools("llc").pop() else { return };
    let forward = format!("echo '// from the keg'; exec {} \"$@\"", llc.display());
    project.0.script("brew/opt/llvm@19/bin/llc", &forward);
    let mut command = project.command("ptx m.hlo");
    command.env("PATH", "").env("HOMEBREW_PREFIX", project.0.join("brew"));
    assert!(support::pipe(&mut command, "").contains("// from the keg"));
}

/// Says that it has started, with its process id, and then works for longer than any test.
const STALLING: &str = "[ \"$1\" = --version ] && echo 'LLVM version 19.1.7 nvptx64 - ' && exit
    echo $$ >\"$0.new\" && mv \"$0.new\" \"$0.pid\" && exec sleep 600";

#[test]
fn a_signal_stops_the_tool_and_leaves_no_files() {
    let lines = ["ptx m.hlo -o m.ptx", "run m.hlo 0.npy --out out --device host"];
    for (signal, line) in itertools::iproduct!([Signal::SIGINT, Signal::SIGTERM], lines) {
        let project = Project::new(NEGATE, &[matrix()]);
        let (tool, temporary) = (project.0.script("tool", STALLING), project.0.join("tmp"));
        fs::create_dir(&temporary).unwrap();
        let mut command = project.command(line);
        command.env("LLSCRIBE_LLC", &tool).env("LLSCRIBE_LLI", &tool).env("TMPDIR", &temporary);
        let mut child = command.spawn().unwrap();
        while !project.0.join("tool.pid").exists() {
            assert_eq!(child.try_wait().unwrap(), None, "{line}");
            thread::sleep(Duration::from_millis(5));
        }
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal as i32), "{line}");
        assert!(!Path::new("/proc").join(project.text("tool.pid").trim()).exists(), "{line}");
        assert_eq!(fs::read_dir(temporary).unwrap().count(), 0, "{line}");
        assert!(!project.0.join("m.ptx").exists() && !project.0.join("out").exists());
    }
}
