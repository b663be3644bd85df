//! Decides what the scripted model says next, and keeps track of each attempt.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::readback::Readback;
use crate::hosts::drive::{Carry, Step};
use crate::probe::live::job::{Attempt, Ending, Job, Observation};

/// How long the main agent is kept waiting for a subagent that has not spoken yet.
const SUBAGENT_START: Duration = Duration::from_secs(15);
/// A host gathers a detached call's output for a while before it tells the model.
const TELLING: Duration = Duration::from_millis(500);
/// How often a call is made before its missing result is given up on.
const TRIES: u8 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    Main,
    Subagent,
    /// The host's own errands, such as a title for the session.
    Other,
}

pub enum Cue {
    Call {
        id: String,
        step: Step,
    },
    Close {
        id: String,
    },
    /// Ask again later.
    Hold,
}

/// A step whose result has not come back.
struct Pending {
    id: String,
    index: usize,
    step: Step,
    tries: u8,
}

#[derive(Clone, Copy)]
enum Subagent {
    NotAsked,
    Asked,
    /// The main agent has been back since then, and the subagent has not spoken.
    AwaitedSince(Instant),
    /// The main agent waits for it.
    Working,
    /// The main agent has been back before it spoke, so the host runs it beside that one.
    WorkingAside,
}

pub struct Director<'a> {
    job: &'a Job,
    pub readback: Readback,
    /// For each finished attempt, why it shows nothing, if so. The next one is under way.
    finished: Vec<Option<String>>,
    pending: Option<Pending>,
    /// The steps made so far whose work lasts.
    lasting: Vec<Step>,
    subagent: Subagent,
    last_cue: Option<Instant>,
    ids: u32,
}

impl<'a> Director<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self {
            job,
            readback: Readback::new(&job.project),
            finished: Vec::new(),
            pending: None,
            lasting: Vec::new(),
            subagent: Subagent::NotAsked,
            last_cue: None,
            ids: 0,
        }
    }

    /// When the script last moved on.
    pub fn last_cue(&self) -> Option<Instant> {
        self.last_cue
    }

    pub fn is_past_last_call(&self) -> bool {
        self.last_cue.is_some() && self.current().is_none()
    }

    /// What a detached tool tells the model may arrive with a later request.
    pub fn is_done(&self) -> bool {
        let patience =
            Duration::from_millis(if self.readback.awaits_telling() { Attempt::DETACHED_MS } else { 0 });
        self.is_past_last_call()
            && !self.readback.awaits_resuming()
            && self.last_cue.is_some_and(|at| at.elapsed() >= patience)
    }

    /// `result` finds the result of a call in the speaker's request.
    pub fn cue(&mut self, speaker: Speaker, result: impl Fn(&str) -> Option<String>) -> Cue {
        let performer = self.current().map(performer_of);
        match (speaker, performer) {
            (Speaker::Main, Some(Speaker::Subagent)) => self.delegate(),
            (Speaker::Main, None) => {
                self.readback.resumed();
                self.last_cue.get_or_insert_with(Instant::now);
                self.close(speaker)
            }
            _ if performer == Some(speaker) => self.advance(speaker, result),
            _ => self.close(speaker),
        }
    }

    pub fn conclude(&mut self, ending: &Ending) -> Vec<Observation> {
        if let (Some(pending), Some(attempt)) = (self.pending.take(), self.current()) {
            let is_the_call = pending.index + 1 == attempt.steps.len();
            let void = match ending {
                // A guard can end the turn, and with it a headless session.
                Ending::Exited(_) if is_the_call => None,
                Ending::Exited(_) | Ending::ScriptDone => Some("the host ended before the call".to_owned()),
                Ending::Killed => Some("the host was killed during the call".to_owned()),
                Ending::Hung(seconds) => Some(format!("the host did not finish the call in {seconds} s")),
            };
            self.finish(attempt, void);
        }
        self.readback.look();
        let observe = |index: usize| match (self.readback.happened(index), self.finished.get(index)) {
            (Some(happened), _) => happened,
            (None, None) => Observation::NotReached,
            (None, Some(Some(why))) => Observation::Void(why.clone()),
            (None, Some(None)) => Observation::Absent,
        };
        (0..self.job.attempts.len()).map(observe).collect()
    }

    fn current(&self) -> Option<&'a Attempt> {
        self.job.attempts.get(self.finished.len())
    }

    fn advance(&mut self, speaker: Speaker, result: impl Fn(&str) -> Option<String>) -> Cue {
        if speaker == Speaker::Subagent {
            self.subagent = match self.subagent {
                Subagent::AwaitedSince(_) | Subagent::WorkingAside => Subagent::WorkingAside,
                Subagent::NotAsked | Subagent::Asked | Subagent::Working => Subagent::Working,
            };
        }
        if let (Some(pending), Some(attempt)) = (self.pending.take(), self.current()) {
            let next = pending.index + 1;
            match (result(&pending.id), attempt.steps.get(next)) {
                (None, _) if pending.tries < TRIES => {
                    return self.call(pending.index, pending.step, pending.tries);
                }
                (None, _) => {
                    self.finish(attempt, Some("the host returned no result for the call".to_owned()))
                }
                (Some(_), None) => self.finish(attempt, None),
                (Some(result), Some(step)) => match carried(step, &result) {
                    Some(step) => return self.call(next, step, 0),
                    None => self.finish(attempt, Some("the call that had to come first failed".to_owned())),
                },
            }
        }
        self.begin(speaker)
    }

    /// Starts the next attempt that can be started.
    fn begin(&mut self, speaker: Speaker) -> Cue {
        while let Some(attempt) = self.current() {
            if performer_of(attempt) != speaker {
                return if speaker == Speaker::Main { self.delegate() } else { self.close(speaker) };
            }
            let first = attempt.steps.iter().enumerate().find(|(_, step)| !self.lasting.contains(step));
            match (self.readback.arm(self.finished.len(), attempt), first) {
                (Ok(()), Some((index, step))) => return self.call(index, step.clone(), 0),
                (Ok(()), None) => self.finished.push(Some("there is no call to make".to_owned())),
                (Err(error), _) => self.finished.push(Some(format!("it could not be set up: {error:#}"))),
            }
        }
        self.last_cue = Some(Instant::now());
        self.close(speaker)
    }

    fn finish(&mut self, attempt: &Attempt, void: Option<String>) {
        self.readback.settle(Duration::from_millis(attempt.patience_ms));
        self.finished.push(void);
        // A subagent that has ended hears of nothing more.
        if attempt.by_subagent
            && self.readback.awaits_telling()
            && self.current().is_none_or(|next| !next.by_subagent)
        {
            std::thread::sleep(TELLING);
        }
    }

    /// The main agent's part while attempts are left for a subagent.
    fn delegate(&mut self) -> Cue {
        match (self.subagent, &self.job.delegation) {
            (Subagent::NotAsked, Some(delegation)) => {
                self.subagent = Subagent::Asked;
                self.last_cue = Some(Instant::now());
                Cue::Call { id: self.fresh_id(), step: delegation.spawn.clone() }
            }
            (Subagent::Asked, _) => {
                self.subagent = Subagent::AwaitedSince(Instant::now());
                Cue::Hold
            }
            (Subagent::AwaitedSince(since), _) if since.elapsed() < SUBAGENT_START => Cue::Hold,
            // A guard has ended the subagent, so the attempts that are left need another.
            (Subagent::Working, Some(delegation)) if !delegation.in_background => {
                self.subagent = Subagent::NotAsked;
                if let (Some(pending), Some(attempt)) = (self.pending.take(), self.current()) {
                    let is_early = pending.index + 1 < attempt.steps.len();
                    self.finish(attempt, is_early.then(|| "the subagent ended before the call".to_owned()));
                }
                self.begin(Speaker::Main)
            }
            (Subagent::Working | Subagent::WorkingAside, _) => Cue::Hold,
            (Subagent::NotAsked | Subagent::AwaitedSince(_), _) => {
                while self.current().is_some_and(|attempt| attempt.by_subagent) {
                    self.finished.push(Some("no subagent started".to_owned()));
                }
                self.begin(Speaker::Main)
            }
        }
    }

    fn call(&mut self, index: usize, step: Step, tries: u8) -> Cue {
        let id = self.fresh_id();
        self.last_cue = Some(Instant::now());
        self.pending = Some(Pending { id: id.clone(), index, step: step.clone(), tries: tries + 1 });
        self.lasting.extend(step.lasts.then(|| step.clone()));
        self.readback.forget_starts();
        Cue::Call { id, step }
    }

    fn close(&mut self, speaker: Speaker) -> Cue {
        let id = self.fresh_id();
        let finish = self.job.delegation.as_ref().and_then(|delegation| delegation.finish.clone());
        match finish.filter(|_| speaker == Speaker::Subagent) {
            Some(step) => Cue::Call { id, step },
            None => Cue::Close { id },
        }
    }

    /// Letters and digits only, which no host rewrites.
    fn fresh_id(&mut self) -> String {
        self.ids += 1;
        format!("census{:04}", self.ids)
    }
}

fn performer_of(attempt: &Attempt) -> Speaker {
    if attempt.by_subagent { Speaker::Subagent } else { Speaker::Main }
}

/// The step with the handle that it needs from the previous result.
fn carried(step: &Step, result: &str) -> Option<Step> {
    let mut step = step.clone();
    if let Some(Carry { pattern, field }) = step.carry.take() {
        let handle = regex::Regex::new(&pattern).ok()?.captures(result)?.get(1)?.as_str();
        let value = handle.parse::<u64>().map_or_else(|_| Value::from(handle), Value::from);
        step.input.as_object_mut()?.insert(field, value);
    }
    Some(step)
}
