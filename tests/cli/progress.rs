//! What a terminal shows while a command is at work.

use std::fs::File;
use std::io::Read;

use nix::pty::{Winsize, openpty};

use crate::{NEGATE, Project, SLOW, assert_says, matrix};

const ERASE_LINE: &str = "\r\x1b[2K";

/// All that a command writes to a terminal that is its standard error.
fn shown(project: &Project, line: &str) -> String {
    let size = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    let terminal = openpty(&size, None).unwrap();
    let mut child =
        project.command(line).env("TERM", "xterm").stderr(terminal.slave).spawn().unwrap();
    let mut bytes = Vec::new();
    // Reading ends with an error, once the command has let go of the terminal.
    File::from(terminal.master).read_to_end(&mut bytes).unwrap_err();
    child.wait().unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_long_run_shows_its_step_and_erases_it_before_a_message() {
    let (project, line) = (Project::new(SLOW, &[]), "run m.hlo --out out --time-limit 2");
    let text = shown(&project, line);
    let (progress, message) = text.rsplit_once(ERASE_LINE).expect(&text);
    assert_says(progress, "s step 1 of ");
    assert_eq!(message.replace("\r\n", "\n"), project.failure(line));
}

#[test]
fn a_finished_run_leaves_nothing_on_the_terminal() {
    let text = shown(&Project::new(NEGATE, &[matrix()]), "run m.hlo 0.npy --out out");
    assert!(text.is_empty() || text.ends_with(ERASE_LINE), "{text:?}");
}
