//! Bad input gets one clear message, and no output.

use llscribe::run::Array;

use crate::{NEGATE, Project, SOFTMAX, assert_says, matrix, stderr_of, support};

#[test]
fn an_error_in_hlo_shows_its_line_with_carets() {
    let project = Project::new(NEGATE.replace("negate", "frob"), &[]);
    let expected = "\
error: m.hlo:3:16: unknown operation `frob`
  |
3 |   y = f32[2,3] frob(x)
  |                ^^^^
";
    assert_eq!(project.failure("emit m.hlo"), expected);
}

#[test]
fn the_compiler_too_shows_the_line_that_it_refuses() {
    let text = "main {\r\n  x = s8[8796093022208] parameter(0)\r\n  y = negate(x)\r\n}";
    let expected = "\
error: m.hlo:3:3: `y` needs more blocks or arrays than a launch can have
  |
3 |   y = negate(x)
  |   ^^^^^^^^^^^^^
";
    assert_eq!(Project::new(text, &[]).failure("emit m.hlo"), expected);
}

#[test]
fn a_long_line_is_cut_around_the_fault() {
    let comment = format!("/* {} */", "é\t字".repeat(9000));
    let project = Project::new(format!("main {{ {comment} y = f32[] frob() {comment} }}"), &[]);
    let message = project.failure("plan m.hlo");
    assert!(message.len() < 1000, "{message}");
    assert_says(&message, "m.hlo:1:27025: unknown operation");
    assert_says(&message, "y = f32[] frob()");
    assert_says(&message, " ^^^^\n");
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let entry = SOFTMAX.find("ENTRY").unwrap();
    for length in (entry + 1..SOFTMAX.len() - 2).step_by(41).chain([0, SOFTMAX.len() - 2]) {
        let project = Project::new(&SOFTMAX[..length], &[]);
        assert_says(&project.failure("emit m.hlo -o m.ll"), "error: m.hlo");
        assert!(!project.0.join("m.ll").exists());
    }
}

#[test]
fn wrong_files_are_named() {
    let doubles = Array::from_values([2, 3], &[0f64; 6]).unwrap();
    let transposed = Array::from_values([3, 2], &[0f32; 6]).unwrap();
    let project = Project::new(NEGATE, &[matrix(), doubles, transposed]);
    project.0.write("wrong.hlo", NEGATE.replace("y = f32[2,3]", "y = f32[3,2]"));
    std::fs::File::create(project.0.join("huge.hlo")).unwrap().set_len(2 << 30).unwrap();
    for (line, phrase) in [
        ("emit absent.hlo", "cannot read absent.hlo: "),
        ("emit .", "cannot read .: "),
        ("emit 0.npy", "0.npy: this is binary data, not HLO text"),
        ("emit huge.hlo", "huge.hlo: a text file takes at most 1073741824 bytes"),
        ("emit wrong.hlo", "wrong.hlo:3:"),
        ("emit m.hlo -o absent/m.ll", "cannot write absent/m.ll: "),
        ("ptx m.hlo --llc ./absent", "cannot run ./absent: "),
        ("run m.hlo --out out", "takes 1 input, but got 0: give a .npy file for each of f32[2,3]"),
        ("run m.hlo 0.npy 0.npy --out out", "takes 1 input, but got 2"),
        (
            "run m.hlo 1.npy --out out",
            "1.npy: parameter 0: expected f32[2,3], but the file holds f64[2,3]",
        ),
        (
            "run m.hlo 2.npy --out out",
            "2.npy: parameter 0: expected f32[2,3], but the file holds f32[3,2]",
        ),
        ("run m.hlo 3.npy --out out", "3.npy: parameter 0: "),
        ("run m.hlo m.hlo --out out", "m.hlo: parameter 0: not a valid .npy file"),
        ("run m.hlo 0.npy --out m.hlo/out", "m.hlo is not a folder"),
    ] {
        assert_says(&project.failure(line), phrase);
    }
    assert!(!project.0.join("out").exists());
}

#[test]
fn a_missing_lli_says_how_to_get_it() {
    let project = Project::new(NEGATE, &[matrix()]);
    let mut command = project.command("run m.hlo 0.npy --out out --device host");
    command.env("PATH", "").env_remove("RUSTC").env_remove("LLSCRIBE_LLI");
    assert_says(&stderr_of(&mut command, 1), "found no lli");
}

#[cfg(unix)]
#[test]
fn a_missing_temporary_folder_is_named() {
    let project = Project::new(NEGATE, &[matrix()]);
    let mut command = project.command("run m.hlo 0.npy --out out --device host");
    if !support::tools("lli").is_empty() {
        assert_says(&stderr_of(command.env("TMPDIR", "absent"), 1), "(see TMPDIR): No such file");
    }
}

#[test]
fn a_chosen_llc_that_lacks_the_gpu_says_so() {
    let project = Project::new(SOFTMAX, &[]);
    for (_, llc) in support::tools("llc") {
        let message = stderr_of(project.command("ptx m.hlo --sm 990 --llc").arg(llc), 1);
        assert_says(&message, "does not know sm_990");
    }
}

#[test]
fn colour_codes_are_pointed_at_unless_they_are_in_a_comment() {
    let project = Project::new(NEGATE.replace("negate", "\x1b[1mnegate\x1b[0m"), &[]);
    assert_says(&project.failure("emit m.hlo"), "m.hlo:3:16: expected an operation");
    project.0.write("m.hlo", format!("// \x1b[1mnote\x1b[0m\n{NEGATE}"));
    assert_says(&project.output("emit m.hlo"), "fneg");
}

#[test]
fn wrong_usage_has_status_2() {
    let project = Project::new(NEGATE, &[]);
    for (line, phrase) in [
        ("", "Usage:"),
        ("emti m.hlo", "'emit'"),
        ("emit", "<MODULE>"),
        ("emit m.hlo --sm 71", "there is no sm_71"),
        ("emit m.hlo --llvm 9", "LLVM 9 is too old"),
        ("emit m.hlo --target host --sm 80", "--sm is for GPUs"),
        ("run m.hlo", "--out <DIR>"),
        ("run m.hlo --out out --device host --sm 80", "--sm is for GPUs"),
        ("run m.hlo --out out --device host --stats", "need --device sim"),
        ("run m.hlo --out out --target host --stats", "not the host's loops"),
        ("run m.hlo --out out --ptx m.ptx", "need --device cuda"),
        ("run m.hlo --out out --memory-limit 99999999999T", "optional K, M, G or T"),
        ("run m.hlo --out out --time-limit nan", "a positive number"),
        ("bench m.hlo --runs 0", "--runs"),
    ] {
        assert_says(&stderr_of(&mut project.command(line), 2), phrase);
    }
}
