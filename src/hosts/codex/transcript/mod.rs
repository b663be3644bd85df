//! Counts the calls in Codex's rollout files.

mod index;
mod record;
mod tally;

use jiff::Timestamp;
use rayon::prelude::*;

use self::index::{Index, Session};
use self::tally::Tally;
use super::config;
use crate::hosts::Launch;
use crate::machine::{InputState, Machine, for_each_line};
use crate::model::Usage;

pub fn usage(launch: Launch, since: Option<Timestamp>) -> Usage {
    let machine = launch.machine;
    let index = machine.memo("codex sessions", || Index::build(machine, &config::user_folder(machine)));
    for (file, why) in &index.unplaced {
        machine.unreadable(file, why);
    }
    match index.in_or_below(launch.project).as_slice() {
        // Not worth starting the thread pool for.
        [] => Usage::default(),
        sessions => sessions
            .par_iter()
            .map(|session| read(machine, session, since))
            .reduce(Usage::default, Usage::merge),
    }
}

fn read(machine: &Machine, session: &Session, since: Option<Timestamp>) -> Usage {
    let mut tally = Tally::new(since);
    let outcome = index::open(machine, &session.file).and_then(|reader| {
        for_each_line(reader, |line| {
            tally.add(line);
            true
        })
    });
    let mut usage = tally.finish();
    let oddity = match (outcome, usage.skipped_lines) {
        (Err(error), _) => Some(format!("read only in part: {error}")),
        (Ok(()), 0) => None,
        (Ok(()), count) => Some(format!("cut-off or corrupt lines skipped: {count}")),
    };
    machine.log(&session.file, InputState::Read, oddity);
    let started_in_range =
        since.is_none_or(|since| session.version.as_ref().is_some_and(|(at, _)| *at >= since));
    usage.sessions = u64::from(started_in_range || !usage.tools.is_empty());
    usage.version = session.version.clone();
    usage
}

fn without_bom(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}
