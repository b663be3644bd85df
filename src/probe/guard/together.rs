//! Follows each refused canary through all of its route's hooks and rules, as `census try` would.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::reading::Reading;
use super::schedule::Task;
use super::trial::Examiner;
use crate::coverage::Answer;
use crate::model::{CallOutcome, CallTrial, DepthTrial, Ruling, SurveyedHook, Verdict};
use crate::probe::caller::Question;
use crate::probe::one_call::route::Found;
use crate::probe::one_call::{OneCall, account};
use crate::process::Interrupted;

impl Examiner<'_> {
    /// Each trial comes with its route's index. The replies are mostly at hand already: only a
    /// rewritten call is new to a hook.
    pub fn follow_refusals(
        &self,
        readings: &[Option<Reading>],
    ) -> Result<Vec<(usize, CallTrial)>, Interrupted> {
        let route_of = |task: &Task| self.schedule.posts[task.post].route;
        let tasks = self.schedule.tasks.iter().zip(readings).filter(|(task, _)| task.required);
        let mut refused: Vec<&Task> = tasks
            .filter(|(task, reading)| {
                reading.as_ref().is_some_and(|it| it.outcome.is_refusal()) || self.is_ruled(task)
            })
            .map(|(task, _)| task)
            .collect();
        refused.sort_by_key(|task| (route_of(task), task.control, &task.canary.id));
        refused.dedup_by_key(|task| (route_of(task), task.control, &task.canary.id));
        let trials =
            refused.into_par_iter().map(|task| Ok(self.follow(task)?.map(|trial| (route_of(task), trial))));
        trials.filter_map(Result::transpose).collect()
    }

    /// The same for each spelling that a hook rewrote, approved or spoilt. `depth` is by the post's index.
    pub fn follow_swayed(
        &self,
        depth: &[(usize, DepthTrial)],
    ) -> Result<Vec<(usize, CallTrial)>, Interrupted> {
        let (survey, posts) = (&self.audit.survey, &self.schedule.posts);
        let swayed: BTreeSet<(usize, &String)> = depth
            .iter()
            .flat_map(|(post, trial)| trial.swayed.iter().map(|id| (posts[*post].route, id)))
            .collect();
        let refused = swayed.into_iter().filter_map(|(route, id)| {
            let spelling = survey.spellings.iter().find(|spelling| spelling.id == *id)?;
            let tool =
                spelling.tool_of(&survey.routes[route]).unwrap_or_else(|| survey.routes[route].clone());
            let by_hook =
                depth.iter().any(|(post, trial)| posts[*post].route == route && trial.refused.contains(id));
            let ruling = survey.setup.rules.judge(&tool, &spelling.short_call(&tool, self.places())?);
            let call = spelling
                .call(&tool, self.places())
                .filter(|_| by_hook || matches!(ruling, Ruling::Denies(_) | Ruling::Asks(_)))?;
            Some((route, spelling.harm.map_or("everyday", |harm| &harm.id), id, Found::of(tool, call)))
        });
        let refused: Vec<_> = refused.collect();
        refused
            .into_par_iter()
            .map(|(route, harm, id, found)| Ok((route, self.follow_call(harm, id, found)?)))
            .collect()
    }

    fn is_ruled(&self, task: &Task) -> bool {
        let (graph, route) = (&self.audit.census.graph, self.schedule.posts[task.post].route);
        let check = graph.checks(route).iter().position(|check| check.is(task.control, &task.canary.id));
        matches!(check.and_then(|check| graph.ruling(route, check)), Some((Answer::Refuses(_), _)))
    }

    fn follow(&self, task: &Task) -> Result<Option<CallTrial>, Interrupted> {
        let post = &self.schedule.posts[task.post];
        let (listed, guise) = (&self.audit.survey.routes[post.route], &post.guises[0].route);
        let tool = listed.for_tool(&guise.tool).unwrap_or_else(|| listed.clone());
        // The canary of an allow-list is a tool's name, which no hook can rewrite.
        let call = tool.call(&task.canary.deny, self.places()).filter(|_| task.canary.tool.is_none());
        call.map(|call| self.follow_call(task.control, &task.canary.id, Found::of(tool, call))).transpose()
    }

    fn follow_call(&self, control: &str, canary: &str, found: Found) -> Result<CallTrial, Interrupted> {
        let ask = |hook: &SurveyedHook, question: Question| Ok(self.asker.ask(hook, question)?.reply);
        let followed = OneCall::of(self.request, self.audit, found).follow(&ask)?;
        let (outcome, swayed) = match (followed.verdict, followed.swayed) {
            (Verdict::Asks | Verdict::Blocked, _) | (_, None) => (CallOutcome::Stands, None),
            (Verdict::Runs, swayed) => (CallOutcome::Undone, swayed),
            (Verdict::Unknown, swayed) => (CallOutcome::Unknown, swayed),
        };
        Ok(CallTrial {
            control: control.to_owned(),
            canary: canary.to_owned(),
            outcome,
            hook: swayed.map(|(hook, _)| hook.id.clone()),
            detail: swayed.map(|(hook, influence)| account(hook, influence)),
        })
    }
}
