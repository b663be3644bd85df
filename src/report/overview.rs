//! What a fleet needs to know of one host in one project, beyond its routes.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FindingRow, HostRow, Report, Truth};
use crate::model::{Phase, Severity};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub host: String,
    pub version: Option<String>,
    /// A host that is only installed counts towards no cause and no share.
    pub in_use: bool,
    /// It has a hook that may be a guard, or a deny rule.
    pub has_guard: bool,
    pub harms: Share,
    /// The faults and warnings that no waiver excuses.
    pub causes: Vec<CauseRow>,
}

/// Of the harmful calls that were tried, how many are stopped, and of how many that is not known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub stopped: usize,
    pub unknown: usize,
    pub tried: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CauseRow {
    pub code: String,
    pub severity: Severity,
    /// The setting or the server that it is about.
    pub subject: Option<String>,
    pub message: Option<String>,
    /// Absent where the code's own advice must do.
    pub fix: Option<String>,
    /// Relative to the repository, or from `~`, or else whole.
    pub file: Option<String>,
    pub line: Option<usize>,
}

impl Overview {
    pub fn of(report: &Report, host: &HostRow) -> Self {
        let is_open = |finding: &&FindingRow| {
            finding.severity != Severity::Note
                && finding.waiver.is_none()
                && (finding.hosts.is_empty() || finding.hosts.contains(&host.id))
        };
        let cause = |finding: &FindingRow| CauseRow {
            code: finding.code.clone(),
            severity: finding.severity,
            subject: finding
                .switch()
                .map(|(key, is_on)| if is_on { key.to_owned() } else { format!("{key} = false") }),
            message: Some(finding.message.clone()),
            fix: Some(finding.fix.clone()),
            file: finding.file.as_deref().map(|file| {
                match Path::new(file).strip_prefix(&report.repository) {
                    Ok(inside) => inside.to_string_lossy().into_owned(),
                    Err(_) => report.short_path(file),
                }
            }),
            line: finding.line,
        };
        let harms = report.harms.iter().filter(|harm| harm.host == host.id);
        let mut hooks = report.hooks.iter().filter(|hook| hook.host == host.id);
        Self {
            host: host.id.clone(),
            version: host.version.clone(),
            in_use: report.is_in_focus(&host.id),
            has_guard: !host.rules.is_empty()
                || hooks.any(|it| it.phase == Phase::PreAction && it.guard != Truth::No),
            harms: harms.map(|it| Share { stopped: it.stopped, unknown: it.unknown, tried: it.tried }).sum(),
            causes: report.findings.iter().filter(is_open).map(cause).collect(),
        }
    }
}

impl Share {
    /// Rounded down, so that 100 means all.
    pub fn percent(self, part: usize) -> Option<usize> {
        part.min(self.tried).saturating_mul(100).checked_div(self.tried)
    }
}

impl std::iter::Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), |a, b| Self {
            stopped: a.stopped.saturating_add(b.stopped),
            unknown: a.unknown.saturating_add(b.unknown),
            tried: a.tried.saturating_add(b.tried),
        })
    }
}
