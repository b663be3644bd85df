//! `census hook`: one event in, one reply out. Whatever goes wrong on the way is an objection.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};

use super::guard;
use super::hearing::{Hearing, failure, fit_to_send};
use super::project::{self, Setting};
use super::{Invocation, calls};
use crate::hosts::adapter::{Fields, Received, Reply, text, usual_event};
use crate::hosts::{self, Host};
use crate::machine::{Encoding, Machine, normalize};
use crate::model::{Kind, Phase};
use crate::text::json::mended;

/// The version of `docs/contract.md`.
const CONTRACT: &str = "census.hook/1";

pub struct Adapter<'a> {
    pub invocation: &'a Invocation,
    pub machine: &'a Machine,
    /// The adapter's own working folder.
    pub here: &'a Path,
    pub started: Instant,
}

/// Who sent an event, and when.
#[derive(Clone, Copy)]
pub(super) struct Occasion<'a> {
    pub host: &'static dyn Host,
    pub name: &'a str,
    pub phase: Phase,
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
        let heard = match &event {
            Ok(_) if self.invocation.phase.is_some_and(|asked| asked != phase) => {
                Err(format!("`{name}` is not an event of the {asked} phase"))
            }
            Ok(event) => self.judge(occasion, event),
            Err(why) => Err(format!("the event is unparseable: {why}")),
        };
        heard.map_or_else(|cause| bridge.reply(name, &failure(phase, &cause)), Hearing::reply)
    }

    /// Some hosts also run the hooks in another's config, and send them their own events.
    fn sender(&self, event: Option<&Fields>) -> &'static dyn Host {
        let owner = self.invocation.host;
        let mut borrowers = owner.bridge().lent_to().iter().filter_map(|id| hosts::by_id(id));
        borrowers.find(|host| event.is_some_and(|it| host.bridge().sent(it, self.machine))).unwrap_or(owner)
    }

    fn judge<'a>(&self, occasion: Occasion<'a>, event: &Fields) -> Result<Hearing<'a>, String> {
        let Occasion { host, name, phase } = occasion;
        let received = host.bridge().receive(name, phase, event).map_err(incomplete)?;
        let kind = received.call.as_ref().map(|call| calls::route(host, call).kind);
        let mut hearing = Hearing::new(occasion, kind.unwrap_or(Kind::Other), &received);
        let mut deadline = self.started;
        for guard in self.invocation.each_guard().filter(|it| kind.is_none_or(|kind| it.concerns(kind))) {
            deadline += guard.time_limit();
            let alone = Adapter { invocation: &guard, ..*self };
            if let Err(cause) = alone.consult(occasion, &received, deadline, &mut hearing) {
                hearing.fail(&cause);
            }
        }
        Ok(hearing)
    }

    /// Asks one guard about each event that the call comes to.
    fn consult(
        &self,
        occasion: Occasion,
        received: &Received,
        deadline: Instant,
        hearing: &mut Hearing,
    ) -> Result<(), String> {
        let start = occasion.host.bridge().start_variable().and_then(|name| self.machine.env_path(name));
        let setting = Setting::of(self.machine, self.invocation, self.here, start.as_deref());
        let cwd = self.checked_cwd(&setting, received.cwd.as_deref())?;
        for mut event in self.events(occasion, received, &cwd)? {
            if hearing.is_settled() {
                break;
            }
            event.extend(hearing.output().map(|output| ("tool_response".to_owned(), output.clone())));
            let left = deadline.saturating_duration_since(Instant::now());
            hearing.add(
                &self.guard_name(),
                guard::consult(&setting, &event, left, self.invocation.time_limit()),
            );
        }
        Ok(())
    }

    fn events(&self, occasion: Occasion, received: &Received, cwd: &Path) -> Result<Vec<Fields>, String> {
        let Occasion { host, phase, .. } = occasion;
        let base = base_event(occasion, received, cwd);
        let Some(call) = &received.call else { return Ok(vec![base]) };
        let route = calls::route(host, call);
        let calls = calls::canonical(host, &route, call, self.machine, cwd).map_err(incomplete)?;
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
        Ok(calls.into_iter().enumerate().map(event).collect())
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
    match serde_json::from_str(&mended(&Encoding::Marked.decode(bytes))) {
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
