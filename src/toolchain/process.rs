//! Runs a program to its end or its time limit, whatever it does with its pipes.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Output, Stdio};

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// What the command printed when given `input`, or `None` if it had to be stopped.
pub fn run(command: &mut Command, input: Vec<u8>, limit: Duration) -> io::Result<Option<Output>> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let output = converse(&mut child, input, limit);
    if !matches!(output, Ok(Some(_))) {
        child.kill()?;
        child.wait()?;
    }
    output
}

/// Each pipe has its own thread, so that none can fill up while another is waited for. Only a
/// finished one is joined, because a process that the child started may hold a pipe open.
fn converse(child: &mut Child, input: Vec<u8>, limit: Duration) -> io::Result<Option<Output>> {
    let start = Instant::now();
    if let Some(mut stdin) = child.stdin.take() {
        // A program that stops reading says why through its status.
        spawn(Box::new(move || stdin.write_all(&input).map(|()| Vec::new())))?;
    }
    let (stdout, stderr) = (drain(child.stdout.take())?, drain(child.stderr.take())?);
    while start.elapsed() < limit {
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

fn drain(pipe: Option<impl Read + Send + 'static>) -> io::Result<JoinHandle<Bytes>> {
    let (mut pipe, mut bytes) = (pipe.ok_or(io::ErrorKind::BrokenPipe)?, Vec::new());
    spawn(Box::new(move || pipe.read_to_end(&mut bytes).map(|_| bytes)))
}

fn spawn(work: Box<dyn FnOnce() -> Bytes + Send>) -> io::Result<JoinHandle<Bytes>> {
    thread::Builder::new().spawn(work)
}

fn join(reader: JoinHandle<Bytes>) -> Bytes {
    reader.join().unwrap_or_else(|_| Err(io::ErrorKind::BrokenPipe.into()))
}
