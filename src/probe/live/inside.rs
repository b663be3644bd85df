//! The hidden modes in which census starts itself inside the sandbox.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::{stage, stand_in};

/// Reads a job from standard input, and writes its record to standard output.
pub const STAGE: &str = "--stage-probe";
/// Followed by the log file and the tools' names.
pub const STAND_IN: &str = "--stand-in-server";

/// Does the job if this process was started in one of these modes.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    let done = match args.next()?.as_str() {
        STAGE => perform(),
        STAND_IN => {
            let log = args.next()?;
            stand_in::serve(&args.collect::<Vec<_>>(), Path::new(&log)).map_err(Into::into)
        }
        _ => return None,
    };
    Some(done.map_or_else(
        |error| {
            eprintln!("{error:#}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    ))
}

fn perform() -> Result<()> {
    let job = serde_json::from_reader(io::stdin().lock()).context("cannot read the job")?;
    let record = serde_json::to_vec(&stage::perform(&job)?)?;
    Ok(io::stdout().write_all(&record)?)
}
