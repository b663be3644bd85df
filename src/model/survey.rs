//! Everything that was read about one host in one project, ready to be judged.

use super::{Cause, Hook, HostTable, Identity, Inspection, Route, Setup, Usage, Version};

pub struct HostSurvey {
    pub table: &'static HostTable,
    pub version: Option<Version>,
    /// The host's own launch flags.
    pub args: Vec<String>,
    pub hooks: Vec<SurveyedHook>,
    /// From the table, the config, the transcripts, the policy and earlier probes.
    pub routes: Vec<Route>,
    /// Its `hooks` and `routes` have moved to the fields above.
    pub setup: Setup,
    pub usage: Usage,
}

#[derive(Debug, Clone)]
pub struct SurveyedHook {
    /// Names the registration across runs and checkouts: a digest of its scope, event, matcher
    /// and handler.
    pub id: String,
    pub hook: Hook,
    pub inspection: Inspection,
    pub identity: Identity,
}

impl SurveyedHook {
    pub fn limits(&self) -> impl Iterator<Item = &super::Limit> {
        self.hook.limits.iter().chain(&self.inspection.limits)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Cause> {
        self.hook.warnings.iter().chain(&self.inspection.warnings).chain(&self.identity.findings)
    }
}
