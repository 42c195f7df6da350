//! Runs a child process with limits on its time and output, and without deadlocking on its pipes.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// The bytes that are read from each stream. After them its pipe is closed.
    pub output: u64,
}

impl Limits {
    /// For asking a program about itself.
    pub const QUERY: Limits = Limits { time: Duration::from_secs(60), output: 1 << 20 };
}

/// While this flag is set, every tool that runs is killed, and fails with an error of the kind
/// [`io::ErrorKind::Interrupted`].
///
/// A signal that ends a program does not end its children. Have the program's handler set the flag.
pub fn interrupt_flag() -> &'static Arc<AtomicBool> {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    &FLAG
}

/// Fails if the [`interrupt_flag`] is set.
pub(crate) fn check_interrupt() -> io::Result<()> {
    if interrupt_flag().load(Relaxed) { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
}

/// Runs a command with `input` on its standard input. Returns `None` if it was killed at the time
/// limit.
pub fn run(command: &mut Command, input: Vec<u8>, limits: Limits) -> io::Result<Option<Output>> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let output = communicate(&mut child, input, limits);
    if !matches!(output, Ok(Some(_))) {
        child.kill()?;
        child.wait()?;
    }
    output
}

/// Feeds the child and collects its output until it exits or the time is up.
///
/// Each pipe has its own thread, so that none fills up while another is waited for. A thread is
/// joined only once it has finished, because a grandchild may hold its pipe open.
fn communicate(child: &mut Child, input: Vec<u8>, limits: Limits) -> io::Result<Option<Output>> {
    let start = Instant::now();
    if let Some(mut stdin) = child.stdin.take() {
        // A write error is ignored: if the child stops reading, its exit status says why.
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    let stdout = drain(child.stdout.take(), limits.output)?;
    let stderr = drain(child.stderr.take(), limits.output)?;
    while start.elapsed() < limits.time {
        check_interrupt()?;
        if stdout.is_finished()
            && stderr.is_finished()
            && let Some(status) = child.try_wait()?
        {
            return Ok(Some(Output { status, stdout: join(stdout)?, stderr: join(stderr)? }));
        }
        thread::sleep(Duration::from_millis(1));
    }
    Ok(None)
}

type Bytes = io::Result<Vec<u8>>;

fn drain(pipe: Option<impl Read + Send + 'static>, limit: u64) -> io::Result<JoinHandle<Bytes>> {
    let (mut pipe, mut bytes) = (pipe.ok_or(io::ErrorKind::BrokenPipe)?.take(limit), Vec::new());
    thread::Builder::new().spawn(move || pipe.read_to_end(&mut bytes).map(|_| bytes))
}

fn join(reader: JoinHandle<Bytes>) -> Bytes {
    reader.join().unwrap_or_else(|_| Err(io::ErrorKind::BrokenPipe.into()))
}
