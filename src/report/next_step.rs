//! The one thing to do next that works on this machine.

use super::{FindingRow, Report, RouteRow, StandingRow};
use crate::audit::Audit;
use crate::coverage::ControlState;
use crate::model::{Code, Level, Severity, Status};
use crate::text::words;

/// How to run census again on the same project.
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The project and the flags that locate it, each after a space.
    pub arguments: String,
    /// ` -- HOST_ARGS`, or nothing.
    pub host_arguments: String,
    pub probe: Probing,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Probing {
    Possible,
    NeedsSandbox,
    /// The files are another machine's.
    #[default]
    NotHere,
}

impl Invocation {
    fn command(&self, verb: &str, flags: &str) -> String {
        format!("`census {verb}{}{flags}{}`", self.arguments, self.host_arguments)
    }
}

pub(super) fn of(audit: &Audit, report: &Report, invocation: &Invocation) -> String {
    if report.hosts.is_empty() {
        return "Name the host with `--host ID` to see what it would do here. `census hosts` lists them."
            .to_owned();
    }
    let open = || report.findings.iter().filter(|finding| finding.waiver.is_none());
    let gaps =
        || report.routes.iter().filter(|route| route.offered && route.has_gap() && route.waiver.is_none());
    let doubted: Vec<&String> = gaps()
        .flat_map(|route| &route.hooks)
        .filter(|hook| hook.standing == StandingRow::InDoubt)
        .map(|hook| &hook.id)
        .collect();
    let fault =
        || open().find(|finding| finding.severity == Severity::Fault).map(|finding| fix(report, finding));
    let doubt = || {
        open()
            .find(|finding| finding.hooks.iter().any(|id| doubted.contains(&id)))
            .map(|finding| fix(report, finding))
    };
    let narrow =
        || open().find(|finding| finding.code == Code::MATCHER_MISSES.id).map(|finding| fix(report, finding));
    fault()
        .or_else(|| probe(audit, invocation))
        .or_else(doubt)
        .or_else(narrow)
        .or_else(|| {
            gaps()
                .min_by_key(|route| (route.status, route.kind))
                .map(|route| close(report, route, invocation))
        })
        .or_else(|| deepen(report))
        .unwrap_or_else(|| keep(report, invocation))
}

fn fix(report: &Report, finding: &FindingRow) -> String {
    match &finding.file {
        Some(file) => {
            format!("Fix {} in {}. {}", finding.code, report.place(file, finding.line), finding.fix)
        }
        None => format!("Fix {}. {}", finding.code, finding.fix),
    }
}

fn probe(audit: &Audit, invocation: &Invocation) -> Option<String> {
    let routes = audit.hosts.iter().flat_map(|host| host.survey.routes.iter().zip(&host.census.routes));
    let settled = routes.filter(|(route, verdict)| {
        let waits =
            |state: &ControlState| matches!(state, ControlState::Unknown(doubt) if doubt.probe_settles);
        route.offered
            && verdict.status == Status::Unverified
            && verdict.controls.iter().any(|control| waits(&control.state))
    });
    let routes = words::count(Some(settled.count()).filter(|count| *count > 0)?, "UNVERIFIED route");
    let command = invocation.command("probe", "");
    Some(match invocation.probe {
        Probing::Possible => {
            format!("Run {command} to settle {routes}. It asks first, then tries your hooks in a sandbox.")
        }
        Probing::NeedsSandbox => {
            format!("Install bubblewrap, then run {command} to settle {routes} in a sandbox.")
        }
        Probing::NotHere => {
            format!(
                "To settle {routes}, run `census probe` on that machine, or declare its guards in census.toml."
            )
        }
    })
}

fn close(report: &Report, route: &RouteRow, invocation: &Invocation) -> String {
    let tool = shlex::try_quote(&route.tool).unwrap_or_default();
    let explain = invocation.command("explain", &format!(" --tool {tool}"));
    let (host, missing) = (report.host_name(&route.host), words::list(&route.missing));
    format!(
        "Give {}'s {} a guard or deny rule for {missing}. {explain} shows what it must refuse.",
        host, route.tool
    )
}

fn deepen(report: &Report) -> Option<String> {
    let route = report.routes.iter().find(|route| route.offered && route.is_thin())?;
    let control = route.controls.iter().find(|control| control.thin)?;
    let (by, stopped, all) = (words::list(&control.by), control.stopped, control.spellings);
    Some(format!(
        "Strengthen {by}: {} on {} is thin, and stops {stopped} of {all} calls.",
        control.id, route.tool
    ))
}

fn keep(report: &Report, invocation: &Invocation) -> String {
    let lowest = report
        .routes
        .iter()
        .filter(|route| route.offered && route.status == Status::Covered)
        .map(|route| route.level)
        .min();
    match (lowest, invocation.probe) {
        (Some(Level::Static), Probing::Possible) => {
            format!(
                "No gap is left. Run {} to test what files only suggest.",
                invocation.command("probe", "")
            )
        }
        _ => "No gap is left. Keep it so with `--fail-on fault,unverified` in CI.".to_owned(),
    }
}
