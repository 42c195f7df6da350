//! With scripts that stand for an llc that misbehaves.

use std::time::Duration;

use llscribe::Target;
use llscribe::toolchain::{Error, Llc};

use crate::squares;
use crate::support::Scratch;

const BANNER: &str = "LLVM version 19.1.7\n  nvptx64 - NVIDIA PTX 64-bit";

fn fake_llc(scratch: &Scratch, banner: &str, body: &str) -> Result<Llc, Error> {
    let script = format!("[ \"$1\" = --version ] && echo '{banner}' && exit\n{body}");
    Llc::at(scratch.script("llc", &script))
}

fn failure(body: &str) -> String {
    let scratch = Scratch::new();
    let llc = fake_llc(&scratch, BANNER, body).unwrap();
    llc.compile(&squares(3000, Target::nvptx64())).unwrap_err().to_string()
}

#[test]
fn full_pipes_do_not_deadlock() {
    let scratch = Scratch::new();
    let llc = fake_llc(&scratch, BANNER, "head -c 1000000 /dev/zero >&2; cat").unwrap();
    let input = vec![b'x'; 4 << 20];
    assert!(llc.tool().run(["-"], input.clone()).unwrap() == input);
}

#[test]
fn a_slow_tool_is_stopped_whatever_it_does_with_its_pipes() {
    for body in ["exec sleep 60", "exec sleep 60 >&- 2>&-", "sleep 5; true"] {
        let scratch = Scratch::new();
        let llc = fake_llc(&scratch, BANNER, body).unwrap();
        let llc = llc.with_time_limit(Duration::from_millis(100));
        let result = llc.compile(&squares(3000, Target::nvptx64()));
        assert!(matches!(result, Err(Error::TimedOut { .. })), "{body}: {result:?}");
    }
}

#[test]
fn a_tool_that_prints_without_end_is_stopped() {
    for body in ["exec yes", "exec yes >&2"] {
        let scratch = Scratch::new();
        let llc = fake_llc(&scratch, BANNER, body).unwrap().with_output_limit(5000);
        let error = llc.compile(&squares(3, Target::nvptx64())).unwrap_err().to_string();
        assert!(error.ends_with("was stopped at its output limit of 5000 bytes"), "{error}");
    }
}

#[test]
fn a_tool_that_ends_early_is_reported_in_its_own_words() {
    assert!(failure("echo no >&2; exit 3").ends_with("failed (exit status: 3):\nno"));
    assert!(failure("echo oops >&2; kill -KILL $$").contains("crashed (signal: 9"));
    assert!(failure("true").ends_with("printed no PTX"));
}

#[test]
fn an_unsuitable_tool_is_refused() {
    let refusal = |banner| {
        let checked = fake_llc(&Scratch::new(), banner, "")?.check(&Target::nvptx64());
        checked.map(|()| banner)
    };
    for (banner, why) in [
        ("LLVM version 11.0.1\n nvptx64 - PTX", "(LLVM 11) is older than LLVM 14"),
        ("Homebrew LLVM version 18.1.0git\n x86-64 - X86", "(LLVM 18) was built without NVPTX"),
        ("cat (GNU coreutils) 9.1", "is not an LLVM tool"),
    ] {
        assert!(refusal(banner).unwrap_err().to_string().contains(why), "{banner}");
    }
    assert!(matches!(Llc::at(Scratch::new().join("absent")), Err(Error::Io { .. })));
}
