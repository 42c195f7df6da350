//! What `llvm-as` refuses must be refused here too, and what is accepted must print as valid IR.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, thread};

use crate::compilers::{clangs, ir_of, program, tool};
use crate::random::Random;
use crate::{read, support};

/// A valid text, and the version of the `llvm-as` that judges it.
type Sample = (String, u32);

fn samples() -> Vec<Sample> {
    let mut samples = vec![
        (fs::read_to_string(program("modern.ll")).unwrap(), 22),
        (fs::read_to_string(program("typed.ll")).unwrap(), 14),
        (fs::read_to_string(program("seldom.ll")).unwrap(), 22),
    ];
    for (version, clang) in clangs() {
        let sources = [
            ("-O2", "kernels.cu"),
            ("-O2 -g", "small.c"),
            ("-O0 -g", "small.c"),
            ("-O2", "small.cpp"),
        ];
        samples.extend(sources.map(|(flags, source)| (ir_of(&clang, flags, source), version)));
    }
    samples
}

/// Words, numbers, strings and single marks, each with the spaces before it.
fn tokens(line: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "%@!#$._-".contains(c);
    let (mut rest, mut tokens) = (line, Vec::new());
    while let Some(start) = rest.find(|c| c != ' ') {
        let word = &rest[start..];
        let len = word
            .find(|c| !is_in_word(c))
            .unwrap_or(word.len())
            .max(word.chars().next().unwrap().len_utf8());
        let (token, after) = rest.split_at(start + len);
        tokens.push(token);
        rest = after;
    }
    tokens
}

/// Tokens that LLVM could take for each other.
fn sort(token: &str) -> char {
    match token.trim().chars().next() {
        Some('0'..='9' | '-') => '0',
        Some('i') if token.trim()[1..].parse::<u32>().is_ok() => 'i',
        Some('a'..='z') => 'a',
        Some(other) => other,
        None => ' ',
    }
}

fn mutated(text: &str, random: &Random) -> String {
    let mut lines = Vec::from_iter(
        text.lines().filter(|it| !it.trim().is_empty() && !it.starts_with(';')).map(str::to_owned),
    );
    let [at, other] = [(); 2].map(|()| random.below(lines.len()));
    let (line, pool) = (lines[at].clone(), tokens(text));
    let (mut own, next) = (tokens(&line), (at + 1).min(lines.len() - 1));
    let place = random.below(own.len());
    let alike =
        Vec::from_iter(pool.iter().filter(|it| sort(it) == sort(own[place]) && !it.contains('\n')));
    let number =
        format!(" {}", [0, 1, 2, 3, 7, -1, 64, 255, 65536, 1i64 << 32, i64::MAX][random.below(11)]);
    match random.below(16) {
        0 => drop(lines.remove(at)),
        1 => lines.insert(at, line.clone()),
        2 => lines.swap(at, next),
        3 => lines.swap(at, other),
        4 | 5 => drop(own.remove(place)),
        6 => own.insert(place, own[place]),
        7 => own.insert(place, pool[random.below(pool.len())]),
        8 if sort(own[place]) == '0' => own[place] = &number,
        8 => own.swap(place, place.saturating_sub(1)),
        _ => own[place] = alike.get(random.below(alike.len().max(1))).map_or("", |it| it),
    }
    if own != tokens(&line) {
        lines[at] = own.concat();
    }
    lines.join("\n")
}

/// What `llvm-as` says if it fails on a text.
fn complaint(assembler: &Path, text: &str) -> Option<String> {
    let mut command = Command::new("timeout");
    command
        .arg("60")
        .arg(assembler)
        .arg("--disable-output")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (!output.status.success()).then(|| format!("{:.400}", String::from_utf8_lossy(&output.stderr)))
}

#[test]
fn nothing_is_accepted_that_llvm_refuses() {
    let samples = Vec::from_iter(
        samples()
            .into_iter()
            .filter_map(|(text, version)| Some((text, version, tool("llvm-as", version)?))),
    );
    let (first, count) =
        (support::setting("LLSCRIBE_SEED", 0), support::setting("LLSCRIBE_MUTATIONS", 10_000));
    for (text, version, assembler) in &samples {
        assert_eq!(
            read(text, |it| it.with_llvm(*version)).err().or(complaint(assembler, text)),
            None
        );
    }
    // `None` if it is refused.
    let try_seed = |seed: u64| {
        let (text, version, assembler) = samples.get(seed as usize % samples.len().max(1))?;
        let changed = mutated(text, &Random::new(seed));
        let printed = read(&changed, |it| it.with_llvm(*version)).ok()?.to_string();
        let of_the_output =
            || complaint(assembler, &printed).map(|why| format!("what it prints: {why}"));
        // Numbers may be skipped, as they may from LLVM 18 on.
        let why = complaint(assembler, &changed)
            .filter(|it| !it.contains("expected to be numbered '"))
            .or_else(|| seed.is_multiple_of(3).then(of_the_output)?);
        let new_lines =
            || Vec::from_iter(changed.lines().filter(|line| text.lines().all(|it| it != *line)));
        Some(
            why.map(|why| format!("=== seed {seed}, LLVM {version}: {:.300?}\n{why}", new_lines())),
        )
    };
    let half =
        |start: u64| Vec::from_iter((first + start..first + count).step_by(2).filter_map(try_seed));
    let accepted = thread::scope(|scope| {
        [scope.spawn(|| half(0)), scope.spawn(|| half(1))].map(|it| it.join().unwrap()).concat()
    });
    let wrong = Vec::from_iter(accepted.iter().flatten().cloned());
    println!("{} of {count} were accepted, {} of them wrongly", accepted.len(), wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(
        samples.is_empty() || accepted.len() as u64 > count / 10,
        "too few are accepted to show anything"
    );
}
