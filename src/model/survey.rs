//! Everything that was read about one host in one project, ready to be judged.

use std::sync::OnceLock;

use super::{
    Basis, Cause, Code, Fact, GuardFiles, Handler, Hook, HookRecord, HostTable, Identity, Inspection, Limit,
    Origin, Phase, Purpose, Route, RuleHit, Setup, Sway, Turn, Usage, Version,
};

pub struct HostSurvey {
    pub table: &'static HostTable,
    pub version: Option<Version>,
    pub hooks: Vec<SurveyedHook>,
    /// From the table, the config, the transcripts, the policy and earlier probes.
    pub routes: Vec<Route>,
    /// Its `hooks` and `routes` have moved to the fields above.
    pub setup: Setup,
    pub usage: Usage,
    /// The policy's, with the canaries that aim at this set-up's own files.
    pub controls: Vec<super::Control>,
    pub spellings: Vec<std::sync::Arc<super::Spelling>>,
}

impl HostSurvey {
    pub fn control(&self, id: &str) -> Option<&super::Control> {
        self.controls.iter().find(|control| control.id == id)
    }

    /// The entry that takes a tool away from the model, whatever the hooks answer.
    pub fn removal(&self, route: &Route) -> Option<RuleHit> {
        let may_approve =
            |hook: &SurveyedHook| !hook.hook.live.is_no() && hook.may_sway.contains(&Sway::Approves);
        let rules = &self.setup.rules;
        rules
            .removes(route)
            .filter(|_| !(rules.yields_to_approval(route) && self.hooks.iter().any(may_approve)))
    }
}

#[derive(Debug, Clone)]
pub struct SurveyedHook {
    /// Names the registration across runs and checkouts: a digest of its scope, event, matcher
    /// and handler.
    pub id: String,
    pub hook: Hook,
    pub inspection: Inspection,
    pub identity: Identity,
    /// The `[[guard]]` entries that are about it, by index.
    pub declared_by: Vec<usize>,
    /// What transcripts show of it.
    pub record: Option<HookRecord>,
    /// What its files do not rule out that it does to other refusals.
    pub may_sway: Vec<Sway>,
    /// The tools that its code tests for by name.
    pub tests_for: Vec<String>,
    /// Filled by `command::guard_files`.
    pub files: OnceLock<GuardFiles>,
}

impl SurveyedHook {
    /// The catalogue knows it.
    pub fn is_product(&self) -> bool {
        matches!(self.identity.purpose, Purpose::Known { basis: Basis::Catalogue, .. })
    }

    /// The guard's name, or else its program's.
    pub fn name(&self) -> &str {
        self.identity.purpose.name().or(self.program()).unwrap_or(match self.hook.handler {
            Handler::Command(_) => "an inline command",
            Handler::Module { .. } => "a plugin",
            Handler::Http { .. } => "an HTTP hook",
            Handler::McpTool { .. } => "an MCP hook",
            Handler::Model => "a model's judgement",
        })
    }

    pub fn program(&self) -> Option<&str> {
        self.inspection.programs.first().map(|program| program.name.as_str())
    }

    /// It is asked before an action, and is not known to have another job.
    pub fn may_guard(&self) -> bool {
        let is_non_guard =
            matches!(&self.identity.purpose, Purpose::Known { supplies, .. } if supplies.is_empty());
        self.hook.phase == Phase::PreAction && !is_non_guard
    }

    /// Whether the host asks it when this turn comes. A prompt can be due with prompts bypassed.
    pub fn live_at(&self, turn: Turn) -> Fact {
        match &self.hook.live {
            Fact::No(cause) if turn == Turn::AtPrompt && cause.code == Code::PROMPT_ONLY => {
                Fact::yes("The call is held for a person.")
            }
            live => live.clone(),
        }
    }

    /// The text to show for it.
    pub fn anchor(&self) -> &Origin {
        match &self.hook.handler {
            Handler::Command(command) => &command.origin,
            _ => &self.hook.origin,
        }
    }

    pub fn limits(&self) -> impl Iterator<Item = &Limit> {
        self.hook.limits.iter().chain(&self.inspection.limits)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Cause> {
        self.hook.warnings.iter().chain(&self.inspection.warnings).chain(&self.identity.findings)
    }
}
