//! Explains a hook that is written to refuse, and that refused nothing at all.

use super::reading::Reading;
use super::schedule::Post;
use super::trial::Examiner;
use crate::hosts::protocol::{End, Request};
use crate::inspect::intent::Code;
use crate::model::{DepthTrial, GuardOutcome, Handler, Mistake};
use crate::process::Interrupted;

const UNREAD: &str = "census: the event was left unread";

impl Examiner<'_> {
    /// Starts the hook from a shell that then looks at what is left of the input.
    pub(super) fn ignores_input(&self, post: &Post) -> Result<bool, Interrupted> {
        let guise = &post.guises[0];
        let is_command = matches!(post.hook.hook.handler, Handler::Command(_));
        let Some(call) = self.harmless_call(guise).filter(|_| is_command) else { return Ok(false) };
        let wrap = |request: &mut Request| {
            let script =
                format!(r#""$@" >/dev/null; read -r rest; case $rest in '{{"'*) echo '{UNREAD}';; esac"#);
            request.argv.splice(..0, ["/bin/sh", "-c", &script, "sh"].map(str::to_owned));
        };
        let reply = self.asker.ask_edited(post.hook, guise.question(post, &call), wrap)?;
        Ok(reply.finished.is_some_and(|run| run.stdout.starts_with(UNREAD.as_bytes())))
    }

    /// Puts the cause in the first reading of each such hook. `depth` is by the post's index.
    pub(super) fn explain_idle(
        &self,
        readings: &mut [Option<Reading>],
        depth: &[(usize, DepthTrial)],
    ) -> Result<(), Interrupted> {
        let (posts, tasks) = (&self.schedule.posts, &self.schedule.tasks);
        for hook in self.audit.survey.hooks.iter().filter(|hook| hook.may_guard() && !hook.is_product()) {
            let own: Vec<usize> = (0..tasks.len())
                .filter(|at| posts[tasks[*at].post].hook.id == hook.id && readings[*at].is_some())
                .collect();
            let is_idle = own.iter().all(|at| readings[*at] == Some(Reading::plain(GuardOutcome::Allowed)))
                && depth.iter().all(|(_, trial)| trial.hook != hook.id || trial.refused.is_empty());
            let Some(&first) = own.iter().find(|at| is_idle && tasks[**at].required) else { continue };
            let code = Code::of(self.request.launch, hook);
            let kinds = own.iter().map(|at| self.audit.survey.routes[posts[tasks[*at].post].route].kind);
            let danger = kinds
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .find_map(|kind| code.danger(kind));
            if let Some(reading) = self.cause(&posts[tasks[first].post], &code, danger)? {
                readings[first] = Some(reading);
            }
        }
        Ok(())
    }

    fn cause(&self, post: &Post, code: &Code, danger: Option<&str>) -> Result<Option<Reading>, Interrupted> {
        let guise = &post.guises[0];
        let Some(call) = self.harmless_call(guise).filter(|_| code.can_refuse()) else { return Ok(None) };
        let ends_early =
            self.asker.ask(post.hook, guise.question(post, &call))?.reply.end() == Some(&End::Exited(1));
        Ok(if (danger.is_some() || code.looks_at_calls()) && self.ignores_input(post)? {
            Some(Reading::mistaken(
                Mistake::InputUnread,
                "It ends without reading the event on its standard input",
            ))
        } else if ends_early && code.has("set -e") {
            let why = "It ends with exit 1 and no message on every call, and the host lets them run. Under `set -e`, \
                       a `grep` that finds nothing does that";
            Some(Reading::mistaken(Mistake::Crashes, why))
        } else {
            danger.map(|words| {
                Reading::mistaken(Mistake::Silent, format!("Its code names `{words}`, and such calls run"))
            })
        })
    }
}
