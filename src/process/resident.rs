//! A process that stays, and answers one message after another.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use super::group::Group;
use super::interrupt::Stop;
use super::{Job, OUTPUT_CAP, watch_interrupts};

/// How long a process that is asked to stop is waited for.
const FAREWELL: Duration = Duration::from_secs(2);

type Framing = fn(&mut BufReader<ChildStdout>) -> io::Result<Vec<u8>>;

/// Dropping it stops the process.
pub struct Resident {
    process: Option<(Group, ChildStdin)>,
    /// An error holds the process's last words.
    messages: Receiver<Result<Vec<u8>, String>>,
}

impl Resident {
    pub fn start(job: Job) -> Result<Self, String> {
        Self::framed(job, read_message)
    }

    /// For a process whose messages are lines.
    pub fn speaking_lines(job: Job) -> Result<Self, String> {
        Self::framed(job, |from| {
            let mut line = Vec::new();
            match from.take(OUTPUT_CAP as u64).read_until(b'\n', &mut line)? {
                0 => Err(io::ErrorKind::UnexpectedEof.into()),
                _ => Ok(line),
            }
        })
    }

    pub fn tell_line(&mut self, line: &str) {
        if let Some((_, input)) = &mut self.process {
            drop(writeln!(input, "{line}"));
        }
    }

    fn framed(job: Job, read: Framing) -> Result<Self, String> {
        watch_interrupts();
        let ((started, process), (sender, messages)) = (mpsc::channel(), mpsc::channel());
        // bubblewrap dies with the thread that started it, so that thread must last as long.
        let keep = move || {
            let last_words = keep(&job, read, started, &sender).unwrap_or_else(|error| error.to_string());
            drop(sender.send(Err(last_words)));
        };
        thread::Builder::new().spawn(keep).map_err(|error| error.to_string())?;
        Ok(Self { process: process.recv().ok(), messages })
    }

    /// A process that has gone shows itself in [`Self::hear`].
    pub fn tell(&mut self, messages: &[&[u8]]) {
        if let Some((_, input)) = &mut self.process {
            drop(write_messages(input, messages));
        }
    }

    pub fn hear(&self, limit: Duration) -> Result<Vec<u8>, String> {
        match self.messages.recv_timeout(limit) {
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) => Err("it did not answer".to_owned()),
            Err(RecvTimeoutError::Disconnected) => Err("it has ended".to_owned()),
        }
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.process = None;
        while self.hear(FAREWELL).is_ok() {}
    }
}

/// Passes the process's messages on until it ends, and returns its first line of complaint.
fn keep(
    job: &Job,
    read: Framing,
    started: Sender<(Group, ChildStdin)>,
    messages: &Sender<Result<Vec<u8>, String>>,
) -> io::Result<String> {
    let mut command = job.command()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (group, mut child) = Group::spawn(&mut command, Stop::Ask)?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    drop(started.send((group, input)));
    let mut output = BufReader::new(output);
    while read(&mut output).is_ok_and(|message| messages.send(Ok(message)).is_ok()) {}
    let ended = child.wait_with_output()?;
    let complaints = String::from_utf8_lossy(&ended.stderr);
    let first = complaints.lines().map(str::trim).find(|line| !line.is_empty());
    Ok(first.map_or_else(|| format!("it ended with {}", ended.status), str::to_owned))
}

/// Each message goes behind its length.
pub fn write_messages(to: &mut impl Write, messages: &[&[u8]]) -> io::Result<()> {
    let mut bytes = Vec::new();
    for message in messages {
        bytes.extend_from_slice(&(message.len() as u64).to_le_bytes());
        bytes.extend_from_slice(message);
    }
    to.write_all(&bytes).and_then(|()| to.flush())
}

pub fn read_message(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let length = usize::try_from(u64::from_le_bytes(length)).ok().filter(|length| *length <= 4 * OUTPUT_CAP);
    let mut message = vec![0; length.ok_or(io::ErrorKind::InvalidData)?];
    from.read_exact(&mut message).map(|()| message)
}
