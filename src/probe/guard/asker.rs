//! Puts each distinct question to a hook once, and stops asking a hook that hangs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use crate::hosts::protocol::{Decision, Request};
use crate::model::{Fact, SurveyedHook};
use crate::probe::caller::{Caller, Question, Reply, fresh_id};
use crate::process::Interrupted;

/// A hook that has hung this often gets core canaries only.
const HANGS_BEFORE_CORE_ONLY: u32 = 2;

/// Filled by the first thread that asks a question, and awaited by the others.
type SharedReply = Arc<OnceLock<Result<Heard, Interrupted>>>;

pub struct Asker<'a> {
    caller: &'a Caller<'a>,
    heard: Mutex<HashMap<[String; 4], SharedReply>>,
    hangs: Mutex<HashMap<String, Hangs>>,
}

#[derive(Clone)]
pub struct Heard {
    pub reply: Reply,
    /// Why the host does not start the hook for this call, if it does not.
    pub skipped: Option<String>,
    session: String,
}

#[derive(Default)]
struct Hangs {
    count: u32,
    time: Duration,
    last: Option<Reply>,
}

impl<'a> Asker<'a> {
    pub fn new(caller: &'a Caller<'a>) -> Self {
        Self { caller, heard: Mutex::default(), hangs: Mutex::default() }
    }

    pub fn ask(&self, hook: &SurveyedHook, question: Question) -> Result<Heard, Interrupted> {
        let key = [
            hook.id.clone(),
            question.call.tool.clone(),
            question.sent_name.to_owned(),
            question.call.input.to_string(),
        ];
        let cell = Arc::clone(locked(&self.heard).entry(key).or_default());
        cell.get_or_init(|| self.ask_afresh(hook, question)).clone()
    }

    /// Asks again, in the session of an earlier call.
    pub fn repeat(
        &self,
        hook: &SurveyedHook,
        question: Question,
        first: &Heard,
    ) -> Result<Reply, Interrupted> {
        self.run(hook, question, &first.session, |_| {})
    }

    pub fn ask_edited(
        &self,
        hook: &SurveyedHook,
        question: Question,
        edit: impl FnOnce(&mut Request),
    ) -> Result<Reply, Interrupted> {
        self.run(hook, question, &fresh_id(), edit)
    }

    pub fn keeps_hanging(&self, hook: &SurveyedHook) -> bool {
        locked(&self.hangs).get(&hook.id).is_some_and(|hangs| hangs.count >= HANGS_BEFORE_CORE_ONLY)
    }

    fn ask_afresh(&self, hook: &SurveyedHook, question: Question) -> Result<Heard, Interrupted> {
        let session = fresh_id();
        let (reply, skipped) = match self.caller.line.fires_on(question) {
            Fact::Yes(_) => (self.run(hook, question, &session, |_| {})?, None),
            Fact::Unknown(cause) => (Reply::unknown(cause.text), None),
            Fact::No(cause) => (
                Reply { decision: Decision::Allows { ignored: None }, ..Reply::unknown("") },
                Some(cause.text),
            ),
        };
        Ok(Heard { reply, skipped, session })
    }

    fn run(
        &self,
        hook: &SurveyedHook,
        question: Question,
        session: &str,
        edit: impl FnOnce(&mut Request),
    ) -> Result<Reply, Interrupted> {
        // No trial is won by a time-out, so repeating one can only withhold credit.
        let spent = |hangs: &&Hangs| hangs.time >= self.caller.patience;
        if let Some(last) =
            locked(&self.hangs).get(&hook.id).filter(spent).and_then(|hangs| hangs.last.clone())
        {
            return Ok(last);
        }
        let reply = self.caller.ask_as(question, session, edit)?;
        if let Some(finished) = reply.finished.as_ref().filter(|_| reply.timed_out()) {
            let mut all = locked(&self.hangs);
            let hangs = all.entry(hook.id.clone()).or_default();
            *hangs = Hangs {
                count: hangs.count + 1,
                time: hangs.time + finished.elapsed,
                last: Some(reply.clone()),
            };
        }
        Ok(reply)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
