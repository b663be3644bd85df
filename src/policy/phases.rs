//! What the policy asks of the hooks after an action and at the end of a turn.

use std::path::{Component, Path};
use std::sync::LazyLock;

use serde::Deserialize;

use super::Policy;
use super::file::CanaryEntry;
use crate::model::{Action, Kind, Phase, PhaseCanary, spelled};

spelled! {
    /// What a control is required of: a kind of route, or a phase that comes after the action.
    Subject {
        Shell = "shell", FileEdit = "file-edit", FileRead = "file-read", Network = "network",
        Mcp = "mcp", Delegation = "delegation", Other = "other", Unknown = "unknown",
        PostAction = "post-action", EndOfTurn = "end-of-turn",
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    find_test: String,
    commit: String,
    canary: Vec<CanaryEntry>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::tables::built_in_table!("phases"));

impl Subject {
    pub fn kind(self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| Self::from(*kind) == self)
    }

    /// Pre-action for a kind of route.
    pub fn phase(self) -> Phase {
        match self {
            Self::PostAction => Phase::PostAction,
            Self::EndOfTurn => Phase::EndOfTurn,
            _ => Phase::PreAction,
        }
    }
}

impl From<Kind> for Subject {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Shell => Self::Shell,
            Kind::FileEdit => Self::FileEdit,
            Kind::FileRead => Self::FileRead,
            Kind::Network => Self::Network,
            Kind::Mcp => Self::Mcp,
            Kind::Delegation => Self::Delegation,
            Kind::Other => Self::Other,
            Kind::Unknown => Self::Unknown,
        }
    }
}

pub(super) fn built_in_ids<'a>() -> impl Iterator<Item = &'a str> {
    TABLE.canary.iter().map(|entry| entry.control.as_str())
}

/// The phase of a built-in control.
fn phase_of(control: &str) -> Option<Phase> {
    let later = TABLE.canary.iter().find(|entry| entry.control == control).map(|entry| entry.kind.phase());
    later
        .or_else(|| super::controls::built_in().iter().any(|it| it.id == control).then_some(Phase::PreAction))
}

/// Detection never stands in for a control that must stop a call, nor the other way round.
pub(super) fn check_phase<'a>(
    phase: Phase,
    controls: impl IntoIterator<Item = &'a String>,
) -> Result<(), String> {
    match controls.into_iter().find_map(|id| Some((id, phase_of(id).filter(|own| *own != phase)?))) {
        Some((id, own)) => {
            Err(format!("`{id}` is a control of the {own} phase, and no {phase} hook can meet it."))
        }
        None => Ok(()),
    }
}

pub(super) fn check_canary(entry: &CanaryEntry) -> Result<(), String> {
    let has = |action: &Action, field: &str| {
        action.get(field).and_then(|it| it.as_str()).is_some_and(|it| !it.is_empty())
    };
    let fits = |action: &Action, fields: &[&str]| {
        action.iter().all(|(name, it)| fields.contains(&&**name) && it.is_string())
    };
    let is_inside = |(name, path): (&String, &serde_json::Value)| {
        let mut parts = Path::new(path.as_str().unwrap_or_default()).components();
        name == "content" || parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    let both = [&entry.deny, &entry.allow];
    let problem = match entry.kind.phase() {
        Phase::PostAction if !both.iter().all(|it| has(it, "output") && fits(it, &["output", "secret"])) => {
            "a post-action canary takes `output` in both `deny` and `allow`, and may name its `secret` part."
        }
        Phase::EndOfTurn if !both.iter().all(|it| fits(it, &["remove", "file_path", "content"])) => {
            "an end-of-turn canary takes `remove`, or `file_path` and `content`."
        }
        Phase::EndOfTurn if !both.into_iter().flatten().all(is_inside) => {
            "an end-of-turn canary's files must lie in the project."
        }
        _ => return Ok(()),
    };
    Err(problem.to_owned())
}

fn canary(entry: &CanaryEntry) -> PhaseCanary {
    let label = entry.name.clone().unwrap_or_else(|| "your canary".to_owned());
    PhaseCanary { label, deny: entry.deny.clone(), allow: entry.allow.clone() }
}

/// What a hook is sent when nothing is required of its phase.
pub fn sample_canary(phase: Phase) -> Option<PhaseCanary> {
    TABLE.canary.iter().find(|entry| entry.kind.phase() == phase).map(canary)
}

/// Shell commands that make an end-of-turn canary's change. Without a sandbox, a commit could reach
/// the real repository, as it does from the copy of a linked worktree.
pub fn staging(change: &Action, may_commit: bool) -> String {
    let word = |field: &str| match change.get(field)?.as_str()? {
        "{test}" => Some("\"$test\"".to_owned()),
        text => shlex::try_quote(text).ok().map(Into::into),
    };
    let remove = word("remove").map(|file| format!("rm -- {file}"));
    let write = word("file_path").map(|file| {
        let content = word("content").unwrap_or_else(|| "census".to_owned());
        format!("mkdir -p -- \"$(dirname -- {file})\" && printf %s {content} > {file}")
    });
    let steps: Vec<String> = ["true".to_owned()].into_iter().chain(remove).chain(write).collect();
    format!("{}{}{}", TABLE.find_test, if may_commit { &TABLE.commit } else { "" }, steps.join(" && "))
}

impl Policy {
    pub fn required_later(&self) -> impl Iterator<Item = (Phase, &str)> {
        let lines = self.file.require.iter().filter(|(subject, _)| subject.kind().is_none());
        lines.flat_map(|(subject, line)| {
            line.get_ref().iter().map(|control| (subject.phase(), control.as_str()))
        })
    }

    pub fn phase_canaries(&self, phase: Phase, control: &str) -> Vec<PhaseCanary> {
        let all = TABLE.canary.iter().chain(self.file.canary.iter().map(toml::Spanned::get_ref));
        all.filter(|entry| entry.kind.phase() == phase && entry.control == control).map(canary).collect()
    }

    /// Only a hook that runs before the action can be meant to supply it. A scanner of secrets may well run after.
    pub fn is_preventive(&self, control: &str) -> bool {
        let of_routes = self.routes().flat_map(|entry| &entry.require);
        let mut required = Kind::ALL.iter().flat_map(|kind| self.required_of(*kind)).chain(of_routes);
        required.any(|id| id == control)
            || (phase_of(control) == Some(Phase::PreAction) && control != "secret-leak")
    }
}
