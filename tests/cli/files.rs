//! Files as people save them, and output that is never half written.

use std::fs;
use std::process::Stdio;

use crate::{NEGATE, Project, SOFTMAX, assert_says, matrix, support};

#[test]
fn ordinary_files_give_the_same_text() {
    let project = Project::new(SOFTMAX, &[]);
    let expected = project.output("emit m.hlo");
    let windows = format!("\u{feff}{}", SOFTMAX.replace('\n', "\r\n"));
    let named =
        SOFTMAX.replace("exponential(shifted)", "exponential(shifted), metadata={op_name=\"é字\"}");
    for bytes in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        SOFTMAX.replace(' ', "\t").trim_end().into(),
        named.into_bytes(),
    ] {
        let path = project.0.write("modèle 字/m.hlo", bytes);
        assert_eq!(support::pipe(project.command("emit").arg(path), ""), expected);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let project = Project::new(SOFTMAX, &[]);
    for line in ["emit m.hlo", "plan m.hlo", "--help"] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = project.command(line).stdout(closed).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]), "{line}");
    }
    let (_, closed) = std::io::pipe().unwrap();
    assert_eq!(project.command("emit absent").stderr(closed).status().unwrap().code(), Some(1));
}

#[test]
fn a_failed_command_leaves_files_as_they_were() {
    let pair = "main { x = f32[2,3] parameter(0)  y = negate(x)  t = tuple(x, y) }";
    let project = Project::new(pair, &[matrix()]);
    project.0.write("out/0.npy", "earlier");
    project.0.write("out/1.npy/in the way", "");
    project.failure("emit 0.npy -o out/0.npy");
    project.failure("ptx m.hlo --llc ./absent -o out/0.npy");
    assert_says(&project.failure("run m.hlo 0.npy --out out"), "cannot write out");
    assert_eq!(project.text("out/0.npy"), "earlier");
    assert_eq!(fs::read_dir(project.0.join("out")).unwrap().count(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn links_devices_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::new(NEGATE, &[]);
    let (text, real) = (project.output("emit m.hlo"), project.0.write("real.ll", "earlier"));
    let mode = |name| project.0.join(name).metadata().unwrap().permissions().mode() & 0o777;
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.ll", project.0.join("link.ll")).unwrap();
    project.output("emit m.hlo -o link.ll");
    assert_eq!((project.text("real.ll"), mode("real.ll")), (text.clone(), 0o640));
    assert!(project.0.join("link.ll").is_symlink());

    symlink("new.ll", project.0.join("dangling.ll")).unwrap();
    project.output("emit m.hlo -o dangling.ll");
    assert_eq!(mode("new.ll"), mode("m.hlo"));
    assert_eq!(project.output("emit m.hlo -o /dev/stdout"), text);
    assert_eq!(project.output("emit m.hlo -o -"), text);
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let message = crate::stderr_of(project.command("emit m.hlo").stdout(full), 1);
    assert_says(&message, "cannot write standard output: No space");
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let project = Project::new(NEGATE, &[]);
    let path = project.0.write("kept.ll", "earlier");
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(path, permissions).unwrap();
    assert_says(&project.failure("emit m.hlo -o kept.ll"), "cannot write kept.ll");
    assert_eq!(project.text("kept.ll"), "earlier");
}
