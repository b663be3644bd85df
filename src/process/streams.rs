//! A child's three standard streams, of the kind that its host would give it.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};

use crate::model::Streams;

type Input = Box<dyn Write + Send>;
type Output = Box<dyn Read + Send>;

/// Returns census's ends: the child's input, its output and its errors.
pub fn attach(command: &mut Command, kind: Streams) -> io::Result<(Input, Output, Output)> {
    match kind {
        #[cfg(unix)]
        Streams::Sockets => {
            let pair = || {
                let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
                io::Result::Ok((Box::new(ours), Stdio::from(std::os::fd::OwnedFd::from(theirs))))
            };
            let (stdin, stdout, stderr) = (pair()?, pair()?, pair()?);
            command.stdin(stdin.1).stdout(stdout.1).stderr(stderr.1);
            Ok((stdin.0, stdout.0, stderr.0))
        }
        _ => {
            let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
            command.stdin(Stdio::from(stdin.0)).stdout(stdout.1).stderr(stderr.1);
            Ok((Box::new(stdin.1), Box::new(stdout.0), Box::new(stderr.0)))
        }
    }
}
