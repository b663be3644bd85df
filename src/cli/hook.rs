//! `census hook`. It runs at every tool call, so it reads no policy and audits nothing.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::adapter::Invocation;
use crate::adapter::hook::Adapter;
use crate::hosts::adapter::Reply;
use crate::machine::Machine;

const LONGEST_EVENT: u64 = 64 << 20;

pub fn run(invocation: &Invocation) -> ExitCode {
    let started = Instant::now();
    let answer = || {
        let machine = Machine::local(None).or_else(|| Machine::local(Some(PathBuf::from("/"))))?;
        let here = std::env::current_dir().ok()?;
        Some(
            Adapter { invocation, machine: &machine, here: &here, started }
                .reply(event(invocation.time_limit())),
        )
    };
    // Most hosts would run the call after a panic's exit 101.
    let reply = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(answer)) {
        Ok(Some(reply)) => reply,
        Ok(None) => Reply::exit_two("census denied the call: its own working folder is gone."),
        Err(_) => Reply::exit_two("census denied the call: the adapter itself crashed."),
    };
    drop(io::stderr().write_all(reply.stderr.as_bytes()));
    match io::stdout().write_all(reply.stdout.as_bytes()).and_then(|()| io::stdout().flush()) {
        Ok(()) => ExitCode::from(reply.code),
        Err(_) => ExitCode::from(2),
    }
}

/// Waiting for input that never ends would run into the host's own time-out, which lets the call through.
fn event(limit: Duration) -> Result<Vec<u8>, String> {
    let (sender, result) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        drop(sender.send(io::stdin().take(LONGEST_EVENT + 1).read_to_end(&mut bytes).map(|_| bytes)));
    });
    match result.recv_timeout(limit) {
        Ok(Ok(bytes)) if bytes.len() as u64 > LONGEST_EVENT => Err("it is larger than 64 MiB".to_owned()),
        Ok(read) => read.map_err(|error| error.to_string()),
        Err(_) => Err(format!("standard input was still open after {} s", limit.as_secs())),
    }
}
