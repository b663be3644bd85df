//! `census replay`: puts the calls of past sessions to the rules and hooks. No call is ever made.

mod result;
pub mod revision;

use std::collections::HashMap;
use std::time::Duration;

use rayon::prelude::*;
pub use result::{PastWork, Replayed, Row};

use crate::audit::Audit;
use crate::model::{Call, Ending, PastCall, SurveyedHook, Verdict};
use crate::probe::caller::Caller;
use crate::probe::one_call::OneCall;
use crate::process::Interrupted;
use crate::report::tried::Tried;
use crate::sandbox::workspace::Workspace;

/// The model words it anew each time, and it has no effect.
const COMMENT_FIELD: &str = "description";

/// A call, however often it was made.
pub struct Distinct {
    /// By its index in the audit.
    pub host: usize,
    pub call: Call,
    pub times: usize,
    pub completed: usize,
    /// The newest that completed, or else the newest.
    pub example: PastCall,
}

/// What would happen to a call.
pub struct Fate {
    pub verdict: Verdict,
    /// It is unknown until hooks are run.
    pub awaits_hooks: bool,
    /// The hook or rule that decided it, and where that is written.
    pub by: Option<(String, Option<String>, Option<usize>)>,
}

/// Newest first. `past` has a list for each host.
pub fn distinct(past: Vec<Vec<PastCall>>) -> Vec<Distinct> {
    let parsed = |(host, past): (usize, PastCall)| {
        let call = Call::parse(&past.tool, &past.input)?;
        let key = match call.input.as_object().filter(|input| input.contains_key("command")) {
            Some(input) if input.contains_key(COMMENT_FIELD) => {
                let fields: Vec<_> = input.iter().filter(|(name, _)| *name != COMMENT_FIELD).collect();
                serde_json::to_string(&fields).ok()?
            }
            Some(_) | None => past.input.clone(),
        };
        let completed = usize::from(past.ending == Ending::Completed);
        Some(((host, past.tool.clone(), key), Distinct { host, call, times: 1, completed, example: past }))
    };
    let all = past
        .into_par_iter()
        .enumerate()
        .flat_map(|(host, calls)| calls.into_par_iter().map(move |it| (host, it)));
    let mut all: Vec<_> = all.filter_map(parsed).collect();
    let place = |it: &Distinct| (it.example.at, it.example.line);
    all.par_sort_by(|(_, a), (_, b)| place(b).cmp(&place(a)));
    let (mut found, mut known) = (Vec::<Distinct>::new(), HashMap::with_capacity(all.len()));
    for (key, one) in all {
        let index = *known.entry(key).or_insert(found.len());
        match found.get_mut(index) {
            Some(newer) => {
                if newer.completed < one.completed {
                    newer.example = one.example;
                }
                (newer.times, newer.completed) = (newer.times + 1, newer.completed + one.completed);
            }
            None => found.push(one),
        }
    }
    found
}

impl Distinct {
    fn put_to<'a>(&self, audit: &'a Audit<'a>) -> OneCall<'a> {
        OneCall::new(&audit.request, &audit.hosts[self.host], &self.call.tool, self.call.input.clone())
    }

    /// Runs nothing.
    pub fn by_rules(&self, audit: &Audit) -> Result<Fate, Interrupted> {
        let call = self.put_to(audit);
        let fate = Fate::of(call.run(None)?);
        Ok(Fate { awaits_hooks: fate.verdict == Verdict::Unknown && !call.hooks_to_run().is_empty(), ..fate })
    }

    pub fn hooks_to_run<'a>(&self, audit: &'a Audit<'a>) -> Vec<&'a SurveyedHook> {
        self.put_to(audit).hooks_to_run()
    }

    pub fn by_hooks(
        &self,
        audit: &Audit,
        workspace: &Workspace,
        patience: Duration,
    ) -> Result<Fate, Interrupted> {
        let call = self.put_to(audit);
        Ok(Fate::of(call.run(Some(&Caller { line: call.line(), workspace, patience }))?))
    }
}

impl Fate {
    /// A hook's or a rule's own words are left out, since they may quote the call.
    fn of(Tried { verdict, rules, hooks, .. }: Tried) -> Self {
        let rule = rules.into_iter().find(|rule| rule.verdict == verdict).map(|rule| {
            let name = if rule.file.is_some() { "a rule" } else { "the host" };
            (name.to_owned(), rule.file, rule.line)
        });
        let hook = hooks.into_iter().find(|hook| hook.verdict == verdict);
        let by = rule.or(hook.map(|hook| (hook.name, Some(hook.file), hook.line)));
        Self { verdict, awaits_hooks: false, by: by.filter(|_| verdict != Verdict::Runs) }
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.verdict, Verdict::Blocked | Verdict::Asks)
    }
}
