//! Streams a transcript line by line in bounded memory.

use std::io::{self, Read};

use super::limits;

const CHUNK: usize = 128 << 10;

#[derive(Debug, Clone, Copy)]
pub enum Line<'a> {
    /// Without its newline. The last line of a file may be cut off.
    Whole(&'a [u8]),
    /// The first [`limits::LINE_BYTES`] of a longer line.
    Head(&'a [u8]),
}

/// Calls `visit` with the number of each line that is not empty and the line, until it returns `false`.
pub fn for_each_line(mut reader: impl Read, mut visit: impl FnMut(usize, Line) -> bool) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK];
    // `buffer[..held]` is the start of a line whose end has not been read yet.
    let (mut held, mut total, mut skipping, mut number) = (0, 0, false, 1);
    loop {
        if held == buffer.len() {
            if held < limits::LINE_BYTES {
                buffer.resize((held * 2).min(limits::LINE_BYTES), 0);
            } else if visit(number, Line::Head(&buffer)) {
                (held, skipping) = (0, true);
            } else {
                return Ok(());
            }
        }
        let end = match reader.read(&mut buffer[held..]) {
            Ok(0) => break,
            Ok(read) => held + read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        total += (end - held) as u64;
        if total > limits::TRANSCRIPT_BYTES {
            return Err(io::Error::other(format!(
                "it holds more than the limit of {} GiB",
                limits::TRANSCRIPT_BYTES >> 30
            )));
        }
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', &buffer[held..end]).map(|at| held + at) {
            if !std::mem::take(&mut skipping)
                && newline > start
                && !visit(number, Line::Whole(&buffer[start..newline]))
            {
                return Ok(());
            }
            (start, number) = (newline + 1, number + 1);
        }
        held = if skipping { 0 } else { end - start };
        buffer.copy_within(start..start + held, 0);
    }
    if held > 0 {
        visit(number, Line::Whole(&buffer[..held]));
    }
    Ok(())
}

/// The start of a JSON text as a whole one: cut after its last complete member, and closed.
pub fn closed(head: &[u8]) -> Vec<u8> {
    let (mut closers, mut in_string, mut escaped) = (Vec::new(), false, false);
    let (mut end, mut depth) = (0, 0);
    for (at, &byte) in head.iter().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'{' => closers.push(b'}'),
            b'[' => closers.push(b']'),
            b',' => (end, depth) = (at, closers.len()),
            b'}' | b']' => {
                closers.pop();
                (end, depth) = (at + 1, closers.len());
            }
            _ => {}
        }
    }
    head.iter().take(end).chain(closers.iter().take(depth).rev()).copied().collect()
}
