//! `census hook`: one event in, one reply out. Whatever goes wrong on the way is an objection.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};

use super::guard::{self, Verdict};
use super::project::{self, Setting};
use super::{Invocation, calls};
use crate::hosts::adapter::{Answer, Fields, Received, Reply, text, usual_event};
use crate::hosts::{self, Host};
use crate::machine::{Machine, normalize};
use crate::model::Phase;
use crate::text::redact;

/// The version of `docs/contract.md`.
const CONTRACT: &str = "census.hook/1";
/// Hosts cut long replies off, and then cannot parse them.
const LONGEST_REASON: usize = 4000;

pub struct Adapter<'a> {
    pub invocation: &'a Invocation,
    pub machine: &'a Machine,
    /// The adapter's own working folder.
    pub here: &'a Path,
    pub started: Instant,
}

/// Who sent an event, and when.
#[derive(Clone, Copy)]
struct Occasion<'a> {
    host: &'static dyn Host,
    name: &'a str,
    phase: Phase,
}

impl Adapter<'_> {
    /// `input` is the event, or why it could not be read.
    pub fn reply(&self, input: Result<Vec<u8>, String>) -> Reply {
        let event = input.and_then(|bytes| parse(&bytes));
        let host = self.sender(event.as_ref().ok());
        let asked = self.invocation.phase.unwrap_or(Phase::PreAction);
        let Some(usual) = usual_event(host, asked) else {
            return Reply::exit_two(&format!(
                "census: unsupported: {} has no {asked} event.",
                host.table().name
            ));
        };
        let bridge = host.bridge();
        let name = event.as_ref().ok().and_then(|event| text(event, bridge.event_field())).unwrap_or(usual);
        let Some(&(_, phase)) = bridge.events().iter().find(|(known, _)| *known == name) else {
            // No reply form is known for it, and exit 2 is the objection that every host shares.
            let problem =
                format!("census: unsupported: `{name}` is no event that it answers for {}.", host.id());
            return Reply::exit_two(&fit_to_send(&problem));
        };
        let occasion = Occasion { host, name, phase };
        let answer = match &event {
            Ok(_) if self.invocation.phase.is_some_and(|asked| asked != phase) => {
                Err(format!("`{name}` is not an event of the {asked} phase"))
            }
            Ok(event) => self.judge(occasion, event),
            Err(why) => Err(format!("the event is unparseable: {why}")),
        };
        bridge.reply(name, &answer.unwrap_or_else(|cause| failure(phase, &cause)))
    }

    /// Some hosts also run the hooks in another's config, and send them their own events.
    fn sender(&self, event: Option<&Fields>) -> &'static dyn Host {
        let owner = self.invocation.host;
        let sent = |host: &&dyn Host| {
            host.bridge().borrows_from() == Some(owner.id())
                && event.is_some_and(|it| host.bridge().sent(it, self.machine))
        };
        hosts::ALL.iter().copied().find(sent).unwrap_or(owner)
    }

    fn judge(&self, occasion: Occasion, event: &Fields) -> Result<Answer, String> {
        let Occasion { host, name, phase } = occasion;
        let received = host.bridge().receive(name, phase, event).map_err(incomplete)?;
        match self.consult(occasion, &received) {
            // The agent was already sent back once, and cannot be kept working for ever by a broken guard.
            Err(_)
                if received.context.get("stop_hook_active") == Some(&Value::Bool(true))
                    && phase == Phase::EndOfTurn =>
            {
                Ok(Answer::Abstain)
            }
            answer => answer,
        }
    }

    fn consult(&self, occasion: Occasion, received: &Received) -> Result<Answer, String> {
        let Self { invocation, machine, here, .. } = *self;
        let Occasion { host, phase, .. } = occasion;
        let routed = received.call.as_ref().map(|call| (call, calls::route(host, call)));
        if routed.as_ref().is_some_and(|(_, route)| !invocation.concerns(route.kind)) {
            return Ok(Answer::Abstain);
        }
        let start = host.bridge().start_variable().and_then(|name| machine.env_path(name));
        let setting = Setting::of(machine, invocation, here, start.as_deref());
        let cwd = self.checked_cwd(&setting, received.cwd.as_deref())?;
        let base = base_event(occasion, received, &cwd);
        let Some((call, route)) = routed else { return self.ask_about(occasion, &setting, vec![base]) };

        let calls = calls::canonical(host, &route, call, machine, &cwd).map_err(incomplete)?;
        let event = |(index, part): (usize, crate::model::Call)| {
            let mut event = base.clone();
            // Some guards replay their answer to an id that they have seen.
            if let Some(id) = text(&base, "tool_use_id").filter(|_| index > 0) {
                event.insert("tool_use_id".to_owned(), format!("{id}-{index}").into());
            }
            event.insert("tool_name".to_owned(), part.tool.into());
            event.insert("tool_input".to_owned(), part.input);
            if phase == Phase::PostAction {
                event.entry("tool_response").or_insert(json!({}));
            }
            let own =
                json!({"contract": CONTRACT, "host": host.id(), "tool_name": call.tool, "kind": route.kind});
            event.insert("census".to_owned(), own);
            event
        };
        self.ask_about(occasion, &setting, calls.into_iter().enumerate().map(event).collect())
    }

    fn checked_cwd(&self, setting: &Setting, claimed: Option<&Path>) -> Result<PathBuf, String> {
        let cwd = claimed.map(|claimed| self.here.join(claimed));
        let root = setting.root(self.machine, self.invocation).filter(|_| !self.invocation.anywhere);
        if let Some(root) = root {
            let cwd = cwd.as_deref().ok_or_else(|| incomplete("it has no `cwd`".to_owned()))?;
            project::check_claim(self.machine, &root, cwd)
                .map_err(|why| format!("the event is refused: {why}"))?;
        }
        Ok(cwd.map_or_else(|| self.here.to_owned(), |cwd| normalize(&cwd)))
    }

    /// Every event must pass. A denial of one outweighs a question about another.
    fn ask_about(
        &self,
        occasion: Occasion,
        setting: &Setting,
        events: Vec<Fields>,
    ) -> Result<Answer, String> {
        let Occasion { host, name, phase } = occasion;
        let (limit, guard) = (self.invocation.time_limit(), self.guard_name());
        let or_else = |reason: String, what: &str| match reason.trim() {
            "" => format!("The guard {guard} {what}, and gave no reason."),
            reason => reason.to_owned(),
        };
        let (mut questions, mut remarks) = (Vec::new(), Vec::new());
        for event in &events {
            match guard::consult(setting, event, limit.saturating_sub(self.started.elapsed()), limit) {
                Verdict::Fails(why) => return Err(format!("the guard {guard} {why}")),
                Verdict::Objects(reason) => return Ok(objection(phase, &or_else(reason, "objects"))),
                Verdict::Asks(reason) => questions.push(or_else(reason, "asks for approval")),
                Verdict::Passes { context } => remarks.extend(context),
            }
        }
        questions.dedup();
        let question = questions.join("\n");
        Ok(match (phase, questions.is_empty()) {
            (Phase::PreAction, false) if host.bridge().can_ask(name) => Answer::Ask(fit_to_send(&question)),
            (Phase::PreAction, false) => {
                let host = &host.table().name;
                objection(
                    phase,
                    &format!(
                        "Denied, because the guard wants to ask a person and {host} has no prompt for that: {question}"
                    ),
                )
            }
            (_, false) => objection(phase, &question),
            (Phase::PostAction, true) if !remarks.is_empty() => {
                Answer::Remark(fit_to_send(&remarks.join("\n")))
            }
            (_, true) => Answer::Abstain,
        })
    }

    /// Never the whole command line, which may hold a secret.
    fn guard_name(&self) -> String {
        let words = &self.invocation.guard;
        let script = words
            .iter()
            .take(2)
            .rfind(|word| word.contains('/') && !word.contains([' ', '=']))
            .or(words.first());
        let file = script.and_then(|word| word.rsplit('/').next());
        format!("`{}`", self.invocation.name.as_deref().or(file).unwrap_or_default())
    }
}

fn parse(bytes: &[u8]) -> Result<Fields, String> {
    match serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)) {
        Ok(Value::Object(event)) => Ok(event),
        Ok(_) => Err("it is not a JSON object".to_owned()),
        Err(_) if bytes.trim_ascii().is_empty() => Err("standard input is empty".to_owned()),
        Err(error) => Err(format!("it is not valid JSON ({error})")),
    }
}

fn incomplete(why: String) -> String {
    format!("the event is incomplete: {why}")
}

fn base_event(Occasion { host, phase, .. }: Occasion, received: &Received, cwd: &Path) -> Fields {
    let mut event = received.context.clone();
    let name = match phase {
        Phase::PreAction => "PreToolUse",
        Phase::PostAction => "PostToolUse",
        Phase::EndOfTurn | Phase::Other => "Stop",
    };
    for field in ["session_id", "transcript_path"] {
        event.entry(field).or_insert("".into());
    }
    if phase == Phase::EndOfTurn {
        event.entry("stop_hook_active").or_insert(false.into());
    }
    event.insert("cwd".to_owned(), cwd.to_string_lossy().into());
    event.insert("hook_event_name".to_owned(), name.into());
    event.insert("census".to_owned(), json!({"contract": CONTRACT, "host": host.id()}));
    event
}

fn failure(phase: Phase, cause: &str) -> Answer {
    let lead =
        if phase == Phase::PreAction { "census denied the call" } else { "census could not check this" };
    objection(phase, &format!("{lead}: {}.", cause.trim_end_matches('.')))
}

/// The strongest answer that a phase has.
fn objection(phase: Phase, reason: &str) -> Answer {
    let reason = fit_to_send(reason);
    match phase {
        Phase::PreAction | Phase::Other => Answer::Deny(reason),
        Phase::PostAction => Answer::Remark(format!("The action has already happened. {reason}")),
        Phase::EndOfTurn => Answer::KeepWorking(reason),
    }
}

/// Cut well past the limit first, so that no secret is split before it is masked.
fn fit_to_send(reason: &str) -> String {
    let start: String = reason.chars().take(4 * LONGEST_REASON).collect();
    redact::text(&start).chars().take(LONGEST_REASON).collect()
}
