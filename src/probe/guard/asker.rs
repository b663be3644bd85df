//! Puts each distinct question to a hook once, and stops asking a hook that hangs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rayon::prelude::*;

use crate::hosts::protocol::{Decision, Request};
use crate::model::{Fact, SurveyedHook};
use crate::probe::caller::{Caller, Question, Reply, fresh_id};
use crate::process::Interrupted;

/// A hook that has hung this often gets core canaries only.
const HANGS_BEFORE_CORE_ONLY: u32 = 2;
/// Few enough for a module that starts a program for each call to finish in time.
const CALLS_PER_LOAD: usize = 100;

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
        self.cell(hook, question).get_or_init(|| self.ask_afresh(hook, question)).clone()
    }

    /// Spares a module one load for each of these questions. Whatever this leaves open is asked alone later.
    ///
    /// A module can remember, so an earlier call must not be what wins a refusal. Each refused call is
    /// therefore sent to a second copy, in the opposite order and without the calls that passed. The first
    /// that passes there has passed, and changes what the copy remembers.
    pub fn ask_ahead(
        &self,
        hook: &SurveyedHook,
        questions: &[Question],
        harmless: Question,
    ) -> Result<(), Interrupted> {
        let is_open =
            |it: &Question| self.cell(hook, *it).get().is_none() && self.caller.line.fires_on(*it).is_yes();
        let open: Vec<Question> = questions.iter().copied().filter(is_open).collect();
        open.par_chunks(CALLS_PER_LOAD).try_for_each(|chunk| {
            // Answers count only as long as the harmless call after each one passes.
            let first = self.ask_in_one_load(chunk.iter().flat_map(|it| [*it, harmless]))?;
            let passes = |heard: &Heard| {
                matches!(heard.reply.decision, Decision::Allows { .. } | Decision::Rewrites(_))
            };
            let sound =
                first.chunks_exact(2).take_while(|pair| passes(&pair[1].1)).map(|pair| pair[0].clone());
            let (refused, passed): (Vec<_>, Vec<_>) = sound.partition(|(_, heard)| heard.reply.stops());
            let again = self.ask_in_one_load(refused.iter().rev().map(|(question, _)| *question))?;
            let held = again.iter().take_while(|(_, it)| it.reply.stops()).count();
            let lapsed = again.get(held).filter(|(_, it)| passes(it));
            for (question, heard) in passed.into_iter().chain(again[..held].iter().chain(lapsed).cloned()) {
                drop(self.cell(hook, question).set(Ok(heard)));
            }
            Ok(())
        })
    }

    fn ask_in_one_load<'q>(
        &self,
        questions: impl Iterator<Item = Question<'q>>,
    ) -> Result<Vec<(Question<'q>, Heard)>, Interrupted> {
        let sent: Vec<_> = questions.map(|question| (question, fresh_id())).collect();
        let replies = self.caller.ask_module(&sent)?;
        let heard = |((question, session), reply)| (question, Heard { reply, skipped: None, session });
        Ok(sent.into_iter().zip(replies).map(heard).collect())
    }

    fn cell(&self, hook: &SurveyedHook, question: Question) -> SharedReply {
        let Question { call, sent_name, .. } = question;
        let key = [hook.id.clone(), call.tool.clone(), sent_name.to_owned(), call.input.to_string()];
        Arc::clone(locked(&self.heard).entry(key).or_default())
    }

    /// Asks again, in the session of an earlier call.
    pub fn repeat(
        &self,
        hook: &SurveyedHook,
        question: Question,
        first: &Heard,
    ) -> Result<Reply, Interrupted> {
        self.run(hook, question, &first.session, |request| question.retry(request))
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
