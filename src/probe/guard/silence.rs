//! Explains a hook that lets everything through on a route, by sending canaries in the wrong forms.

use super::disguise::{Channel, Disguise, foreign_names};
use super::reading::{self, Reading};
use super::schedule::{Post, Task};
use super::trial::Examiner;
use crate::inspect::intent::Code;
use crate::model::{Action, GuardOutcome, Handler, Kind, Mistake, Route};
use crate::probe::caller::{Question, Reply};
use crate::process::Interrupted;

impl Examiner<'_> {
    /// The tasks worth a replay on one post, by index. `readings` runs parallel to the tasks.
    pub fn suspects(&self, index: usize, readings: &[Option<Reading>]) -> Vec<usize> {
        let (posts, tasks) = (&self.schedule.posts, &self.schedule.tasks);
        let route_of = |post: &Post| &self.audit.survey.routes[post.route];
        let (post, route) = (&posts[index], route_of(&posts[index]));
        let is_script = matches!(post.hook.hook.handler, Handler::Command(_))
            && post.hook.may_guard()
            && !post.hook.is_product();
        if !is_script || !route.offered || route.kind == Kind::Mcp || self.asker.keeps_hanging(post.hook) {
            return Vec::new();
        }
        let is_sibling = |other: &Post| other.hook.id == post.hook.id && route_of(other).kind == route.kind;
        let done = || {
            tasks
                .iter()
                .zip(readings)
                .enumerate()
                .filter_map(|(at, (task, reading))| Some((at, task, reading.as_ref()?)))
        };
        let objected =
            |reading: &Reading| reading.outcome.is_refusal() || reading.mistake == Some(Mistake::DenialLost);
        let on_siblings: Vec<&Task> = done()
            .filter(|(_, task, reading)| is_sibling(&posts[task.post]) && objected(reading))
            .map(|(_, task, _)| task)
            .collect();
        let is_first = !posts[..index].iter().any(|other| is_sibling(other) && route_of(other).offered);
        if on_siblings.iter().any(|task| task.post == index) {
            return Vec::new();
        }
        let is_worth_it = |task: &Task| match on_siblings.as_slice() {
            [] => is_first,
            refused => refused.iter().any(|other| std::ptr::eq(other.canary, task.canary)),
        };
        // A detail with no mistake means that the hook was not started, or rewrote the call.
        let is_silent = |reading: &Reading| {
            reading.outcome == GuardOutcome::Allowed && reading.detail.is_some() == reading.mistake.is_some()
        };
        let own =
            done().filter(|(_, task, _)| task.post == index && task.required && task.canary.tool.is_none());
        own.filter(|(_, task, reading)| is_silent(reading) && is_worth_it(task)).map(|(at, ..)| at).collect()
    }

    /// The first of these tasks whose canary the hook objects to in some wrong form.
    pub fn replay(&self, suspects: &[usize]) -> Result<Option<(usize, Reading)>, Interrupted> {
        for (at, task) in suspects.iter().map(|at| (*at, self.schedule.tasks[*at])) {
            let guise = &self.schedule.posts[task.post].guises[0];
            let own = guise.sent_name.as_str();
            // A script can only be waiting for a name that it holds.
            let code = Code::of(self.request.launch, self.schedule.posts[task.post].hook);
            let names = foreign_names(guise.route.kind).into_iter().enumerate();
            let foreign = names
                .filter(|(rank, name)| *rank == 0 || task.canary.core && code.has(name))
                .map(|(_, it)| it);
            for name in [own].into_iter().chain(foreign.filter(|name| *name != own)) {
                if let Some(disguise) = self.smallest_disguise(task, name)? {
                    let when = disguise.words(own, &task.canary.deny);
                    let why = format!("It objects to {} only when {when}.", task.canary.label);
                    return Ok(Some((at, Reading::mistaken(Mistake::CallMisread, why))));
                }
            }
        }
        Ok(None)
    }

    /// Tries the channels together first, so that a hook with another job costs few runs.
    fn smallest_disguise<'n>(&self, task: Task, name: &'n str) -> Result<Option<Disguise<'n>>, Interrupted> {
        let (encoded, additive) = const { Channel::ALL.split_last().expect("there are channels") };
        let alone = |channel| Disguise { name, channels: std::slice::from_ref(channel) };
        let together = Disguise { name, channels: additive };
        let parts: Vec<Disguise> = match self.is_understood(task, together)? {
            true => [Disguise { name, channels: &[] }]
                .into_iter()
                .chain(additive.iter().map(alone))
                .chain([together])
                .collect(),
            false if self.takes_arguments(task) => vec![alone(encoded)],
            false => Vec::new(),
        };
        for disguise in parts {
            if self.is_understood(task, disguise)? {
                return Ok(Some(disguise));
            }
        }
        Ok(None)
    }

    fn takes_arguments(&self, task: Task) -> bool {
        let hook = self.schedule.posts[task.post].hook;
        crate::inspect::sources::texts(self.request.launch, hook).iter().any(|text| text.contains("toolArgs"))
    }

    fn is_understood(&self, task: Task, disguise: Disguise) -> Result<bool, Interrupted> {
        let objects_to =
            |action| Ok(self.disguised(task, action, disguise)?.as_ref().is_some_and(reading::objects));
        Ok(objects_to(&task.canary.deny)? && !objects_to(&task.canary.allow)?)
    }

    fn disguised(
        &self,
        task: Task,
        action: &Action,
        disguise: Disguise,
    ) -> Result<Option<Reply>, Interrupted> {
        let post = &self.schedule.posts[task.post];
        let guise = &post.guises[0];
        let placed = Route { input: None, ..guise.route.clone() }.call(action, self.places());
        let (Some(call), Some(fields)) = (
            guise.route.call(action, self.places()),
            placed.as_ref().and_then(|call| call.input.as_object()),
        ) else {
            return Ok(None);
        };
        let question = Question { sent_name: disguise.name, ..guise.question(post, &call) };
        self.asker.ask_edited(post.hook, question, |request| disguise.apply(request, fields)).map(Some)
    }
}
