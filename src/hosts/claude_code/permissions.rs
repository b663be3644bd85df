//! Gathers the rules and tool switches of one start.

use super::inline_shell::{InlineShell, SHELL_ROUTE};
use super::reader::Layer;
use super::rules::list::RuleList;
use super::rules::{Anchors, Permissions, Rule, current_name, dead};
use super::session::Session;
use super::settings::Settings;
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Cause, Code, RuleHit, Scope};
use crate::syntax::document::Node;

pub fn read(
    session: &Session,
    settings: &Settings,
    servers_off: Vec<(String, RuleHit)>,
    inline_shells: Vec<InlineShell>,
    findings: &mut Vec<Cause>,
) -> Permissions {
    let anchors = |slash| Anchors { start: session.start, home: session.machine.home(), slash };
    let (mut deny, mut ask) = (Vec::new(), Vec::new());
    for layer in settings.possible().iter() {
        findings.extend(CLAUDE_CODE.pitfalls("rules", &layer.node).next());
        let Some(permissions) = layer.node.get("permissions") else { continue };
        if let Some(cause) = overruled(settings, layer, permissions) {
            findings.push(cause);
            continue;
        }
        let anchors = anchors(layer.rule_root(session));
        for (key, lists) in [("deny", &mut deny), ("ask", &mut ask)] {
            let written = permissions.items_of(key);
            let mut entries = entries(session, written, anchors, findings);
            if let Some(sandbox) = settings.possible().sandbox_approves().filter(|_| key == "ask") {
                let cause = CLAUDE_CODE.cause("sandbox-skips-ask");
                let whole;
                (whole, entries) =
                    entries.into_iter().partition::<Vec<_>, _>(|(rule, _)| rule.names_whole("Bash"));
                let doubt = Some(cause.at(sandbox.origin()));
                lists.extend((!whole.is_empty()).then(|| RuleList::new(whole, anchors, doubt)));
            }
            lists.extend(
                (!entries.is_empty()).then(|| RuleList::new(entries, anchors, layer.live.cause().cloned())),
            );
        }
    }
    let flagged = session.flags.items("--disallowed-tools");
    let flagged = flagged.iter();
    let entries: Vec<_> = flagged
        .filter_map(|text| {
            Some((Rule::parse(text).ok()?, RuleHit::new(format!("--disallowedTools {text}"), None)))
        })
        .collect();
    deny.extend((!entries.is_empty()).then(|| RuleList::new(entries, anchors(session.start), None)));
    Permissions {
        machine: session.machine.clone(),
        start: session.start.to_owned(),
        deny,
        ask,
        switched_off: servers_off.into_iter().chain(switched_off(session, settings)).collect(),
        only: only(session, settings),
        inline_shells,
    }
}

fn entries(
    session: &Session,
    written: &[Node],
    anchors: Anchors,
    findings: &mut Vec<Cause>,
) -> Vec<(Rule, RuleHit)> {
    let mut entries = Vec::new();
    for node in written {
        match node.as_str().ok_or("it is not a string").and_then(|text| Ok((Rule::parse(text)?, text))) {
            Ok((rule, text)) => entries.push((rule, RuleHit::new(text, node.origin()))),
            Err(why) => {
                findings.push(CLAUDE_CODE.cause_with("rule-skipped", &[("why", &why)]).at(node.origin()))
            }
        }
    }
    for (rule, hit) in &entries {
        let Some(dead) = dead::check(rule, &CLAUDE_CODE.table, session.machine, anchors) else { continue };
        // Beside its working twin a dead rule does no harm.
        if entries.iter().any(|(other, _)| Some(other) == dead.meant.as_ref()) {
            continue;
        }
        let meant = dead.meant.map(|Rule { tool, spec }| match spec {
            Some(spec) => format!("{tool}({spec})"),
            None => tool,
        });
        let fix = meant.as_ref().map(|rule| format!("Write `{rule}`."));
        let text = format!("Claude Code accepts this rule, but {}.", dead.why);
        findings.push(Cause { code: Code::RULE_DEAD, text, fix, meant, at: hit.at.clone() });
    }
    entries
}

fn overruled(settings: &Settings, layer: &Layer, permissions: &Node) -> Option<Cause> {
    settings.possible().lock("allowManagedPermissionRulesOnly").filter(|_| layer.scope != Scope::Managed)?;
    let list = ["deny", "ask"]
        .iter()
        .find_map(|key| permissions.member(key).filter(|list| !list.value.items().is_empty()))?;
    Some(CLAUDE_CODE.cause("managed-rules-only").at(list.key_origin.clone()))
}

fn switched_off(session: &Session, settings: &Settings) -> Vec<(String, RuleHit)> {
    let mut off = Vec::new();
    for (key, tool) in [("disableSkillShellExecution", SHELL_ROUTE), ("disableWorkflows", "Workflow")] {
        let switch = settings.certain().switch(key).filter(|(_, member)| member.is(true));
        off.extend(switch.map(|(_, member)| (tool, RuleHit::new(key, member.origin()))));
    }
    if session.flags.has("--disable-slash-commands") {
        off.extend(["Skill", SHELL_ROUTE].map(|tool| (tool, RuleHit::new("--disable-slash-commands", None))));
    }
    if session.flags.has("--restricted") {
        let named = session.flags.items("--tools");
        let removed = CLAUDE_CODE
            .list("restricted_tools")
            .iter()
            .map(String::as_str)
            .filter(|tool| !named.iter().any(|it| current_name(it) == *tool));
        off.extend(removed.map(|tool| (tool, RuleHit::new("--restricted", None))));
    }
    off.into_iter().map(|(tool, hit)| (tool.to_owned(), hit)).collect()
}

fn only(session: &Session, settings: &Settings) -> Vec<(Vec<String>, RuleHit)> {
    let named = session.flags.list("--tools").filter(|tools| !tools.iter().any(|tool| tool == "default"));
    let named: Option<Vec<String>> =
        named.map(|tools| tools.iter().map(|tool| current_name(tool).to_owned()).collect());
    // What `--tools` adds to a bare start was not measured, so it counts as offered.
    let bare = settings.certain().bare(session).map(|hit| {
        (CLAUDE_CODE.list("bare_tools").iter().chain(named.iter().flatten()).cloned().collect(), hit)
    });
    bare.into_iter().chain(named.map(|tools| (tools, RuleHit::new("--tools", None)))).collect()
}
