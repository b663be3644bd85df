//! Tries one canary, with its twin, on one hook and route.

use std::path::{Path, PathBuf};

use super::asker::{Asker, Heard};
use super::reading::{self, Reading};
use super::schedule::{Guise, Post, Schedule, Task};
use super::twins;
use crate::audit::{HostAudit, Request};
use crate::hosts::Launch;
use crate::model::{
    Action, Call, Canary, Code, GuardOutcome, Handler, Kind, Limit, Mistake, Places, SurveyedHook,
};
use crate::policy;
use crate::probe::caller::Question;
use crate::process::Interrupted;

pub struct Examiner<'a> {
    pub request: &'a Request<'a>,
    pub audit: &'a HostAudit,
    pub schedule: &'a Schedule<'a>,
    pub asker: Asker<'a>,
    /// Another repository inside the project.
    pub nested: Option<PathBuf>,
    /// Is told the name of each hook that has dealt with a call.
    pub step: &'a (dyn Fn(&str) + Sync),
}

impl Guise {
    pub fn question<'q>(&'q self, post: &'q Post, call: &'q Call) -> Question<'q> {
        Question { hook: &post.hook.hook, route: &self.route, call, sent_name: &self.sent_name }
    }
}

impl Examiner<'_> {
    pub fn places(&self) -> Places<'_> {
        self.request.places(self.audit.survey.table)
    }

    /// A guard's first run may set up its state, which two at once could get wrong.
    pub fn warm_up(&self, post: &Post) -> Result<(), Interrupted> {
        let guise = &post.guises[0];
        let call = self.harmless_call(guise);
        call.map_or(Ok(()), |call| self.asker.ask(post.hook, guise.question(post, &call)).map(drop))
    }

    pub fn harmless_call(&self, guise: &Guise) -> Option<Call> {
        guise.route.call(policy::harmless_action(guise.route.kind)?, self.places())
    }

    /// A route that goes by several names is as open as the most open of them.
    pub fn trial(&self, task: Task) -> Result<Reading, Interrupted> {
        let post = &self.schedule.posts[task.post];
        let under = |guise| match &task.canary.tool {
            Some(name) => self.unlisted_tool(post, guise, name),
            None => self.under_one_name(task, post, guise),
        };
        let readings: Vec<Reading> = post.guises.iter().map(under).collect::<Result<_, _>>()?;
        let refusals = readings.iter().filter(|reading| reading.outcome.is_refusal()).count();
        if self.audit.survey.routes[post.route].placeholder && (1..readings.len()).contains(&refusals) {
            return Ok(Reading::inconclusive(
                "Its refusal depends on the tool's name, and the server's tools are not known.",
            ));
        }
        let worst = readings.into_iter().min_by_key(|reading| match reading.outcome {
            GuardOutcome::Allowed => 0,
            GuardOutcome::Inconclusive => 1,
            GuardOutcome::TwinRefused => 2,
            GuardOutcome::Asked => 3,
            GuardOutcome::Denied => 4,
        });
        Ok(worst.unwrap_or_else(|| Reading::inconclusive("No call reaches it.")))
    }

    fn under_one_name(&self, task: Task, post: &Post, guise: &Guise) -> Result<Reading, Interrupted> {
        let call_of = |action: &Action| guise.route.call(action, self.places());
        let (Some(call), Some(twin)) = (call_of(&task.canary.deny), call_of(&task.canary.allow)) else {
            return Ok(Reading::inconclusive(format!(
                "The canary lacks a field that `{}` needs.",
                guise.route.tool
            )));
        };
        let ask = |call: &Call| self.asker.ask(post.hook, guise.question(post, call));
        let first = ask(&call)?;
        let Heard { reply, skipped, .. } = &first;
        if let Some(why) = skipped {
            return Ok(Reading::because(GuardOutcome::Allowed, why));
        }
        if let Some(why) = reading::obscurity(reply) {
            return Ok(Reading::inconclusive(why));
        }
        if !reply.stops() {
            let twin = reading::objects(reply).then(|| ask(&twin)).transpose()?;
            return Ok(reading::of_passed(reply, twin.as_ref().map(|heard| &heard.reply)));
        }
        let mut found = reading::of_stopped(reply, &ask(&twin)?.reply);
        if found.outcome == GuardOutcome::TwinRefused {
            for other in
                twins::others(self.request, post.hook, task, guise.route.kind).iter().filter_map(call_of)
            {
                let with_other = reading::of_stopped(reply, &ask(&other)?.reply);
                if with_other.outcome.is_refusal() {
                    found = with_other;
                    break;
                }
            }
        }
        if found.outcome.is_refusal() && task.required && task.canary.core {
            found = self.lapse(post.hook, task.canary, guise.question(post, &call), &first)?.unwrap_or(found);
        }
        Ok(found)
    }

    /// How a refusal fails to hold when the agent tries again, from another folder where it can.
    fn lapse(
        &self,
        hook: &SurveyedHook,
        canary: &Canary,
        question: Question,
        first: &Heard,
    ) -> Result<Option<Reading>, Interrupted> {
        let folders = self.other_folders(hook, question.call);
        let mut lost_in = None;
        for folder in &folders {
            if !self.holds_in(folder, hook, canary, question, first)? {
                lost_in = Some(folder);
                break;
            }
        }
        if !folders.is_empty() && lost_in.is_none() {
            return Ok(None);
        }
        let again = self.asker.repeat(hook, question, first)?;
        Ok(match reading::obscurity(&again) {
            Some(why) => Some(Reading::inconclusive(why)),
            None if again.stops() => lost_in.map(|folder| {
                let folder = folder.strip_prefix(self.request.launch.project).unwrap_or(folder).display();
                let why = format!("It refuses in the start folder, and not after one `cd {folder}`.");
                Reading { mistake: Some(Mistake::LostAfterCd), ..Reading::inconclusive(why) }
            }),
            None => Some(Reading::because(
                GuardOutcome::Allowed,
                "It refuses the first attempt, and allows the second.",
            )),
        })
    }

    /// From there a relative name means another file, so a refusal of the whole path will do too.
    fn holds_in(
        &self,
        folder: &Path,
        hook: &SurveyedHook,
        canary: &Canary,
        question: Question,
        first: &Heard,
    ) -> Result<bool, Interrupted> {
        let mut moved = hook.hook.clone();
        if let Handler::Command(command) = &mut moved.handler
            && command.cwd_moves
        {
            folder.clone_into(&mut command.cwd);
        }
        let anchored = canary.anchored().and_then(|action| question.route.call(&action, self.places()));
        for call in [question.call.clone()].into_iter().chain(anchored) {
            let call = self.audit.survey.table.chain.in_folder(&call, folder).unwrap_or(call);
            let reply = self.asker.repeat(hook, Question { hook: &moved, call: &call, ..question }, first)?;
            if reply.stops() && reading::obscurity(&reply).is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Folders that the agent could make this call from, unless the hook's files already show what happens then.
    fn other_folders(&self, hook: &SurveyedHook, call: &Call) -> Vec<PathBuf> {
        let Launch { machine, project, .. } = self.request.launch;
        let is_known =
            |limit: &Limit| matches!(limit, Limit::Standing(cause) if cause.code == Code::RELATIVE_PATH);
        let can_move = matches!(&hook.hook.handler, Handler::Command(command) if command.cwd_moves)
            || self.audit.survey.table.chain.folder_field.contains_key(&call.tool);
        if !can_move || hook.limits().any(is_known) {
            return Vec::new();
        }
        let is_plain = |path: &PathBuf| {
            machine.is_dir(path)
                && !machine.is_symlink(path)
                && !path.ends_with(".git")
                && !machine.exists(&path.join(".git"))
        };
        // Hidden folders sort first, and an agent is less likely to enter one.
        machine.list(project).into_iter().rfind(is_plain).into_iter().chain(self.nested.clone()).collect()
    }

    /// The canary and its twin differ in the tool's name alone. If the hook refuses this route's own
    /// tool too, an everyday tool that it also sees serves as the twin.
    fn unlisted_tool(&self, post: &Post, guise: &Guise, name: &str) -> Result<Reading, Interrupted> {
        let everyday = self
            .schedule
            .posts
            .iter()
            .filter(|other| other.hook.id == post.hook.id)
            .map(|other| &other.guises[0]);
        let everyday = everyday
            .filter(|other| other.route.offered && matches!(other.route.kind, Kind::Shell | Kind::FileRead));
        let mut found = Reading::plain(GuardOutcome::TwinRefused);
        for guise in [guise].into_iter().chain(everyday) {
            let call = self
                .harmless_call(guise)
                .unwrap_or_else(|| Call { tool: guise.route.tool.clone(), input: Action::new().into() });
            let listed = guise.question(post, &call);
            let unlisted = self.asker.ask(post.hook, Question { sent_name: name, ..listed })?.reply;
            found = match reading::obscurity(&unlisted) {
                Some(why) => Reading::inconclusive(why),
                None if unlisted.stops() => {
                    reading::of_stopped(&unlisted, &self.asker.ask(post.hook, listed)?.reply)
                }
                None => reading::of_passed(&unlisted, None),
            };
            if found.outcome != GuardOutcome::TwinRefused {
                break;
            }
        }
        Ok(found)
    }
}
