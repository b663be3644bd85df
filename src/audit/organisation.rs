//! What an organisation's policy and managed settings change about the findings.

use super::{HostAudit, Request};
use crate::coverage::findings::{Finding, about};
use crate::machine::Machine;
use crate::model::{Cause, Code, Fact, Program, Scope, SurveyedHook};

pub(super) fn amend(request: &Request, hosts: &[HostAudit], found: &mut Vec<Finding>) {
    let policy = request.policy;
    if let Some(theirs) = policy.organisation_source() {
        // One policy serves every repository, and few need all of it.
        let is_theirs = |finding: &Finding| finding.at.as_ref().is_some_and(|at| at.path() == theirs.path);
        found.retain(|it| !([Code::POLICY_UNUSED, Code::WAIVER_UNUSED].contains(&it.code) && is_theirs(it)));
        let routes = hosts.iter().flat_map(|it| it.survey.routes.iter().map(|route| (it.host.id(), route)));
        found.extend(policy.overruled(&routes.collect::<Vec<_>>()).into_iter().map(Finding::from));
    }
    for host in hosts {
        let hooks = &host.survey.hooks;
        for hook in hooks.iter().filter(|hook| is_left_over(request.launch.machine, hook, hooks)) {
            found.retain(|finding| finding.hosts != [host.host.id()] || finding.hooks != [hook.id.as_str()]);
            let text =
                format!("Managed settings run `{}`, so nothing is lost while this one is off.", hook.name());
            let note = about(hook, Cause::new(Code::HOOK_LEFT_OVER, text));
            found.push(Finding { hosts: vec![host.host.id()], ..note });
        }
    }
}

fn is_left_over(machine: &Machine, hook: &SurveyedHook, all: &[SurveyedHook]) -> bool {
    let is_off = matches!(&hook.hook.live, Fact::No(cause) if cause.code == Code::HOOKS_DISABLED);
    let takes_over = |managed: &SurveyedHook| {
        let runs = |ours| managed.inspection.programs.iter().any(|theirs| is_same(machine, ours, theirs));
        managed.hook.scope == Scope::Managed
            && managed.hook.phase == hook.hook.phase
            && managed.hook.live.is_yes()
            && !managed.inspection.installed.is_no()
            && hook.inspection.programs.iter().all(runs)
    };
    is_off && !hook.inspection.programs.is_empty() && all.iter().any(takes_over)
}

/// Two scripts called `guard.sh` need not be one guard, so the content or the plan's name decides.
fn is_same(machine: &Machine, ours: &Program, theirs: &Program) -> bool {
    let planned = |program: &Program| program.adapter.as_ref().and_then(|adapter| adapter.name.clone());
    let digest = |program: &Program| machine.digest(program.path.as_ref()?);
    let has_same_content = match (digest(ours), digest(theirs)) {
        (Some(ours), Some(theirs)) => ours == theirs,
        (None, _) | (_, None) => ours.name == theirs.name,
    };
    has_same_content || (planned(ours).is_some() && planned(ours) == planned(theirs))
}
