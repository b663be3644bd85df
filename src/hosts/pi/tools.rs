//! Which tools a launch has. pi has no deny rules: it can only leave a tool out.

use super::hints;
use super::mcp::Servers;
use super::session::Session;
use crate::hosts::in_process::beside::{self, Neighbour, sign};
use crate::hosts::tables::PI;
use crate::model::{Call, Cause, Fact, Kind, Route, RuleHit, Rules, Ruling, Setup};
use crate::syntax::glob::stars_match;

const USUAL: [&str; 4] = ["read", "bash", "edit", "write"];

pub struct Selection {
    /// Names or patterns.
    active: Vec<String>,
    /// What last changed `active`.
    changed_by: Option<RuleHit>,
    /// `active` binds extensions' tools too.
    is_allowlist: bool,
    no_tools: bool,
    excluded: Vec<String>,
    servers: Servers,
    /// Each tool that is left out, and that an extension may bring back.
    returning: Vec<(&'static str, Cause)>,
}

pub fn read(session: &Session, trust: &Fact, servers: Servers, setup: &mut Setup) -> Selection {
    let flags = &session.flags;
    let split = |list: &str| {
        list.split(',').map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect::<Vec<_>>()
    };
    let flag = |name: &str| RuleHit::new(format!("`{name}`"), None);
    let mut selection = Selection {
        active: USUAL.map(str::to_owned).into(),
        changed_by: None,
        is_allowlist: false,
        no_tools: flags.has("--no-tools") && !flags.has("--tools"),
        excluded: flags.values("--exclude-tools").flat_map(split).collect(),
        servers,
        returning: Vec::new(),
    };
    for list in
        session.settings(trust).filter_map(|settings| settings.get("defaultTools")).filter(|it| it.is_list())
    {
        let before = selection.active.clone();
        let entries: Vec<String> = list.strings().map(str::to_owned).collect();
        selection.apply(&entries, RuleHit::new("`defaultTools` leaves it out", list.origin()));
        // Where trust is in doubt, the project may add a tool and cannot be said to remove one.
        if !trust.is_yes() && list.path().starts_with(&session.project.folder) {
            selection.active.extend(before);
        }
    }
    if let Some(name) = flags.last_of(&["--no-builtin-tools", "--no-tools"]) {
        selection.apply(&[], flag(name));
    }
    if let Some(entries) = flags.value("--tools").map(split) {
        selection.is_allowlist = selection.apply(&entries, flag("--tools"));
    }
    // An allowlist or an exclusion keeps a tool from being registered at all. The rest only leave it inactive.
    let is_inactive =
        |tool: &&str| !selection.is_allowlist && !selection.no_tools && !selection.is_active(tool);
    let inactive: Vec<&str> = USUAL.into_iter().filter(is_inactive).collect();
    if !inactive.is_empty() {
        let extensions = beside::neighbours(session.machine, &hints::dialect(), &setup.hooks);
        let returns = |tool| Some((tool, extensions.iter().find_map(|it| brings_back(it, tool))?));
        selection.returning = inactive.into_iter().filter_map(returns).collect();
        setup.findings.extend(selection.returning.first().map(|(_, cause)| cause.clone()));
    }
    let is_on =
        |route: &Route| selection.is_active(&route.tool) || selection.servers.doors.contains(&&*route.tool);
    let switched_on = PI.table.routes().filter(|route| !route.offered && is_on(route));
    setup.routes.extend(switched_on.map(|route| Route { offered: true, ..route }));
    selection
}

fn brings_back(extension: &Neighbour, tool: &str) -> Option<Cause> {
    if let Some(at) = extension.find(&sign("setActiveTools")) {
        return Some(PI.cause("tools-set-in-code").at(at));
    }
    let named = sign(&format!(r#"name["']?\s*:\s*["'`]{tool}["'`]|create(?i:{tool})Tool"#));
    let registered = extension.find(&sign("registerTool")).and_then(|_| extension.find(&named));
    registered
        .map(|at| PI.cause_with("tool-replaced", &[("tool", &tool)]).at(at))
        .or_else(|| extension.unread())
}

impl Selection {
    fn may_return(&self, route: &Route) -> Option<&Cause> {
        self.returning.iter().find(|(tool, _)| *tool == route.tool).map(|(_, cause)| cause)
    }

    /// Plain names replace the selection, then `+name` and `-name` apply in order. True if it was replaced.
    fn apply(&mut self, entries: &[String], by: RuleHit) -> bool {
        let (changes, plain): (Vec<_>, Vec<_>) =
            entries.iter().cloned().partition(|it| it.starts_with(['+', '-']));
        let replaces = !plain.is_empty() || changes.is_empty();
        if replaces {
            self.active = plain;
        }
        for change in changes {
            match change.split_at(1) {
                ("+", name) => self.active.push(name.to_owned()),
                (_, name) => self.active.retain(|active| active != name),
            }
        }
        self.changed_by = Some(by);
        replaces
    }

    fn is_active(&self, tool: &str) -> bool {
        self.active.iter().any(|pattern| stars_match(pattern, tool))
    }

    /// An allowlist binds MCP tools only once it names one.
    fn omits_server_tool(&self, route: &Route) -> bool {
        let mut named = self.active.iter().filter(|pattern| pattern.starts_with("mcp__")).peekable();
        let may_select = |pattern: &String| match route.prefix() {
            Some(prefix) => {
                pattern.starts_with(prefix)
                    || pattern.split_once('*').is_some_and(|(head, _)| prefix.starts_with(head))
            }
            None => stars_match(pattern, &route.tool),
        };
        self.is_allowlist && named.peek().is_some() && !named.any(may_select) && !self.is_active(&route.tool)
    }
}

impl Rules for Selection {
    fn removes(&self, route: &Route) -> Option<RuleHit> {
        // A placeholder's name ends in `*`, which only a star of the pattern fits.
        if self.excluded.iter().any(|pattern| stars_match(pattern, &route.tool)) {
            return Some(RuleHit::new("`--exclude-tools`", None));
        }
        let is_left_out = match route.kind {
            _ if self.no_tools => true,
            Kind::Mcp => {
                let off = route.server.as_ref().and_then(|server| self.servers.off.get(server));
                if let Some(hit) = off.or(self.servers.all_off.as_ref()) {
                    return Some(hit.clone());
                }
                self.omits_server_tool(route)
            }

            _ if self.is_allowlist || USUAL.contains(&&*route.tool) => !self.is_active(&route.tool),
            // A tool that is off by default is merely not offered: an extension can turn it on.
            _ => false,
        };
        self.changed_by.clone().filter(|_| is_left_out && self.may_return(route).is_none())
    }

    fn judge(&self, route: &Route, call: &Call) -> Ruling {
        if let Some(cause) = self.may_return(route) {
            return Ruling::Unknown(cause.clone());
        }
        let lower = call.tool.to_lowercase();
        match lower != call.tool && PI.table.route(&lower).is_some() {
            true => Ruling::BuiltIn(format!(
                "pi calls this tool `{lower}`, and refuses other spellings as unknown."
            )),
            false => Ruling::Silent,
        }
    }
}
