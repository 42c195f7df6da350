//! Measures work in a process of its own, so that its peak memory is its alone.
#![allow(dead_code, reason = "each benchmark uses a part")]

use std::process::{Command, Stdio};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

#[derive(Clone, Copy)]
pub struct Cost {
    /// CPU time, the kernel's included, which other programs disturb less than the clock's.
    pub seconds: f64,
    /// Peak resident memory.
    pub megabytes: f64,
}

impl Cost {
    pub const WORST: Cost = Cost { seconds: f64::INFINITY, megabytes: f64::INFINITY };

    /// What this process, or the children that it has waited for, have used.
    pub fn so_far(who: UsageWho) -> Cost {
        let usage = getrusage(who).unwrap();
        let unit = if cfg!(target_os = "macos") { 1e-6 } else { 1024e-6 };
        let seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
        Cost { seconds, megabytes: usage.max_rss() as f64 * unit }
    }

    /// Does the work and prints its cost for [`Cost::reported_by`].
    pub fn report<T>(work: impl FnOnce() -> T) {
        let before = Cost::so_far(UsageWho::RUSAGE_SELF);
        let _result = std::hint::black_box(work());
        let after = Cost::so_far(UsageWho::RUSAGE_SELF);
        println!("{} {}", after.seconds - before.seconds, after.megabytes);
    }

    pub fn reported_by(command: &mut Command) -> Cost {
        let output = command.stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "{command:?} ended with {}", output.status);
        let report = String::from_utf8(output.stdout).unwrap();
        let (seconds, megabytes) = report.trim().split_once(' ').unwrap();
        Cost { seconds: seconds.parse().unwrap(), megabytes: megabytes.parse().unwrap() }
    }

    pub fn min(self, other: Cost) -> Cost {
        let megabytes = self.megabytes.min(other.megabytes);
        Cost { seconds: self.seconds.min(other.seconds), megabytes }
    }
}

/// The least cost that each command reports. They take turns, so that all meet the same load.
pub fn best_of<const N: usize>(runs: u32, mut commands: [Command; N]) -> [Cost; N] {
    let mut best = [Cost::WORST; N];
    for _ in 0..runs {
        for (best, command) in best.iter_mut().zip(&mut commands) {
            *best = best.min(Cost::reported_by(command));
        }
    }
    best
}

/// The CPU time that a command takes.
pub fn milliseconds(command: &mut Command) -> f64 {
    let before = Cost::so_far(UsageWho::RUSAGE_CHILDREN).seconds;
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed");
    1e3 * (Cost::so_far(UsageWho::RUSAGE_CHILDREN).seconds - before)
}

/// This program again, as `PROGRAM --work NAME COUNT`.
pub fn worker(name: &str, count: u32) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--work", name, &count.to_string()]);
    command
}

/// What the command line asks for.
pub enum Request {
    /// One measurement, from [`worker`].
    Work(String, u32),
    /// The benchmark, with the arguments that follow `cargo bench --`.
    Bench(Vec<String>),
    /// `cargo test --all-targets` runs benchmarks too.
    Nothing,
}

pub fn request() -> Request {
    let mut args: Vec<String> = std::env::args().skip(1).collect();
    match &args[..] {
        [flag, name, count] if flag == "--work" => {
            Request::Work(name.clone(), count.parse().unwrap())
        }
        _ if args.iter().any(|arg| arg == "--bench") => {
            args.retain(|arg| arg != "--bench");
            Request::Bench(args)
        }
        _ => Request::Nothing,
    }
}
