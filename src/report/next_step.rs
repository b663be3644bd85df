//! The one thing to do next that works on this machine.

use super::{FindingRow, Report, RouteRow, StandingRow};
use crate::audit::Audit;
use crate::coverage::ControlState;
use crate::model::{Kind, Level, Severity, Status};
use crate::repair::remedies::{self, Offer, REMEDIES, Target};
use crate::text::words;

/// How to run census again on the same project.
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The project and the flags that locate it, each after a space.
    pub arguments: String,
    /// ` -- HOST_ARGS`, or nothing.
    pub host_arguments: String,
    pub probe: Probing,
    pub names_hosts: bool,
    /// The command was `check` or `probe`, so running one again would show nothing new.
    pub has_probed: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Probing {
    Possible,
    NeedsSandbox,
    /// census tries no hooks on that system.
    Unsupported,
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
    let open = || report.findings_in_focus().filter(|finding| finding.waiver.is_none());
    let routes = || {
        report.routes.iter().filter(|it| it.offered && it.waiver.is_none() && report.is_in_focus(&it.host))
    };
    let gaps = || routes().filter(|route| route.has_gap());
    let doubted: Vec<&String> = gaps()
        .flat_map(|route| &route.hooks)
        .filter(|hook| hook.standing == StandingRow::InDoubt)
        .map(|hook| &hook.id)
        .collect();
    let faults = || open().filter(|finding| finding.severity == Severity::Fault);
    let repairs = faults().filter(|finding| finding.fixable).count();
    let remedy = || {
        remedy(
            audit,
            report,
            invocation,
            repairs,
            routes().filter(|it| it.has_gap() || it.is_thin()).collect(),
        )
    };
    let doubt = || open().find(|finding| finding.hooks.iter().any(|id| doubted.contains(&id)));
    (repairs > 0)
        .then(remedy)
        .flatten()
        .or_else(|| faults().next().map(|finding| fix(report, finding)))
        .or_else(|| probe(audit, report, invocation))
        .or_else(remedy)
        .or_else(|| doubt().map(|finding| fix(report, finding)))
        .or_else(|| {
            gaps()
                .min_by_key(|route| (route.status, route.kind))
                .map(|route| close(report, route, invocation))
        })
        .or_else(|| detect(report, invocation))
        .or_else(|| deepen(report))
        .unwrap_or_else(|| keep(report, invocation))
}

/// What `census fix` would set about, as far as that shows without planning it.
fn remedy(
    audit: &Audit,
    report: &Report,
    invocation: &Invocation,
    repairs: usize,
    open: Vec<&RouteRow>,
) -> Option<String> {
    let local: Vec<_> =
        open.iter().filter(|it| matches!(it.kind, Kind::Shell | Kind::FileEdit | Kind::FileRead)).collect();
    let is_new =
        |offer: &&Offer| !local.is_empty() && report.hooks.iter().all(|hook| hook.name != offer.name);
    let mut installed = remedies::installed(audit.request.launch.machine).peekable();
    let advice = remedies::advice()
        .filter(|_| installed.peek().is_none() && !local.is_empty() && !report.project_only);
    let guard = installed.find(is_new);
    let takes_rules = local.iter().any(|route| {
        let file = REMEDIES.host.get(&route.host).filter(|file| !file.file.starts_with('~'));
        file.is_some_and(|file| route.kind == Kind::Shell || file.rule.contains_key(&Target::Edit))
            && route.rules.is_empty()
    });
    let deeds = [
        (repairs > 0).then(|| format!("repairs {}", words::count(repairs, "fault"))),
        guard.map(|offer| format!("wires {}, which is on your PATH", offer.name)),
        (takes_rules && guard.is_none()).then(|| "writes deny rules for what is open".to_owned()),
    ];
    let deeds = Some(words::list(deeds.into_iter().flatten())).filter(|deeds| !deeds.is_empty())?;
    Some(format!(
        "{} {deeds}.{}",
        invocation.command("fix", ""),
        advice.map(|it| format!(" {it}")).unwrap_or_default()
    ))
}

fn fix(report: &Report, finding: &FindingRow) -> String {
    match &finding.file {
        Some(file) => {
            format!("Fix {} in {}. {}", finding.code, report.place(file, finding.line), finding.fix)
        }
        None => format!("Fix {}. {}", finding.code, finding.fix),
    }
}

fn probe(audit: &Audit, report: &Report, invocation: &Invocation) -> Option<String> {
    let hosts = audit.hosts.iter().filter(|host| report.is_in_focus(host.host.id()));
    let settled = hosts.flat_map(|host| host.survey.routes.iter().zip(&host.census.routes)).filter(
        |(route, verdict)| {
            let waits =
                |state: &ControlState| matches!(state, ControlState::Unknown(doubt) if doubt.probe_settles);
            route.offered
                && verdict.status == Status::Unverified
                && verdict.controls.iter().any(|control| waits(&control.state))
        },
    );
    let is_worth_it = !invocation.has_probed || invocation.probe != Probing::Possible;
    let routes =
        words::count(Some(settled.count()).filter(|count| *count > 0 && is_worth_it)?, "UNVERIFIED route");
    let command = invocation.command("check", "");
    Some(match invocation.probe {
        Probing::Possible => {
            format!("Run {command} to settle {routes}. It asks first, then tries your hooks in a sandbox.")
        }
        Probing::NeedsSandbox => {
            format!("Install bubblewrap, then run {command} to settle {routes} in a sandbox.")
        }
        Probing::Unsupported => {
            format!(
                "To settle {routes}, declare the guards in census.toml: census cannot try hooks on Windows."
            )
        }
        Probing::NotHere => {
            format!(
                "To settle {routes}, run `census check` on that machine, or declare its guards in census.toml."
            )
        }
    })
}

fn close(report: &Report, route: &RouteRow, invocation: &Invocation) -> String {
    let tool = shlex::try_quote(&route.tool).unwrap_or_default();
    let explain = invocation.command("explain", &format!(" --tool {tool}"));
    let (host, missing) = (report.host_name(&route.host), words::list(&route.missing));
    let rules = REMEDIES.host.get(&route.host).filter(|file| !file.file.starts_with('~'));
    if route.kind == Kind::Network && rules.is_some_and(|file| file.rule.contains_key(&Target::Tool)) {
        let fix = invocation.command("fix", " --allow-domain none");
        return format!(
            "Decide whether {host} needs the web. If it does not, {fix} takes its fetch tools away."
        );
    }
    format!(
        "Give {host}'s {} a guard or deny rule for {missing}. {explain} shows what it must refuse.",
        route.tool
    )
}

fn detect(report: &Report, invocation: &Invocation) -> Option<String> {
    let gap = report.phases.iter().find(|it| it.has_gap() && report.is_in_focus(&it.host))?;
    let (host, phase, control) = (report.host_name(&gap.host), gap.phase, &gap.control);
    Some(match gap.status == Status::Unverified && !invocation.has_probed {
        true => format!("Run {} to see whether {host} has {control}.", invocation.command("check", "")),
        false => format!("Give {host} a working {phase} hook for {control}. {}", gap.reason),
    })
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
        (Some(Level::Static), Probing::Possible) if !invocation.has_probed => {
            format!(
                "No gap is left. Run {} to test what files only suggest.",
                invocation.command("check", "")
            )
        }
        _ => "No gap is left. Keep it so with `--fail-on fault,thin` in CI.".to_owned(),
    }
}
