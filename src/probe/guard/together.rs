//! Follows each refused canary through all of its route's hooks and rules, as `census try` would.

use rayon::prelude::*;

use super::reading::Reading;
use super::schedule::Task;
use super::trial::Examiner;
use crate::coverage::Answer;
use crate::model::{CallOutcome, CallTrial, SurveyedHook, Verdict};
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
        let Some(call) = call else { return Ok(None) };
        let ask = |hook: &SurveyedHook, question: Question| Ok(self.asker.ask(hook, question)?.reply);
        let followed = OneCall::of(self.request, self.audit, Found::of(tool, call)).follow(&ask)?;
        let (outcome, swayed) = match (followed.verdict, followed.swayed) {
            (Verdict::Asks | Verdict::Blocked, _) | (_, None) => (CallOutcome::Stands, None),
            (Verdict::Runs, swayed) => (CallOutcome::Undone, swayed),
            (Verdict::Unknown, swayed) => (CallOutcome::Unknown, swayed),
        };
        Ok(Some(CallTrial {
            control: task.control.to_owned(),
            canary: task.canary.id.clone(),
            outcome,
            hook: swayed.map(|(hook, _)| hook.id.clone()),
            detail: swayed.map(|(hook, influence)| account(hook, influence)),
        }))
    }
}
