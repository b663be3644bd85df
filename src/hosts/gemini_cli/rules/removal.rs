//! Settings that take a tool away from the model by name.

use super::rule::current_name;
use crate::hosts::gemini_cli::extensions::Extension;
use crate::hosts::gemini_cli::mcp::{self, Server};
use crate::hosts::gemini_cli::session::Session;
use crate::model::{Cause, Code, Route, RuleHit, Setup};
use crate::syntax::document::{Member, Node};

/// The classes that implement a tool, whose names settings may use too. Which of the two searches
/// is registered depends on whether ripgrep is there.
pub fn class_names(tool: &str) -> &'static [&'static str] {
    match tool {
        "run_shell_command" => &["ShellTool"],
        "write_file" => &["WriteFileTool"],
        "replace" => &["EditTool"],
        "read_file" => &["ReadFileTool"],
        "list_directory" => &["LSTool"],
        "glob" => &["GlobTool"],
        "grep_search" => &["GrepTool", "RipGrepTool"],
        "web_fetch" => &["WebFetchTool"],
        "google_web_search" => &["WebSearchTool"],
        "invoke_agent" => &["AgentTool"],
        "write_todos" => &["WriteTodosTool"],
        "activate_skill" => &["ActivateSkillTool"],
        _ => &[],
    }
}

pub struct Removals {
    excluded: Vec<Node>,
    core: Option<Member>,
    servers: Vec<Server>,
}

impl Removals {
    pub fn load(
        session: &Session,
        extensions: &[Extension],
        servers: Vec<Server>,
        setup: &mut Setup,
    ) -> Self {
        let active = extensions.iter().filter(|extension| extension.active.is_yes());
        let by_extensions = active.filter_map(|extension| extension.manifest.as_ref()?.get("excludeTools"));
        let by_settings = session.settings.union(&["tools", "exclude"]).into_iter();
        let excluded: Vec<Node> = by_settings.chain(by_extensions.flat_map(Node::items)).cloned().collect();
        for entry in excluded.iter().filter(|entry| entry.as_str().is_some_and(|text| text.contains('('))) {
            let text = "Gemini CLI excludes whole tools only, so an entry that names a command does nothing.";
            let fix = "Deny the command with a `commandPrefix` rule in ~/.gemini/policies.";
            setup.findings.push(Cause::new(Code::RULE_DEAD, text).fix(fix).at(entry.origin()));
        }
        let core = session.settings.last(&["tools", "core"]).filter(|core| core.value.is_list()).cloned();
        Self { excluded, core, servers }
    }

    pub fn removes(&self, route: &Route) -> Option<RuleHit> {
        let Some(server) = self.servers.iter().find(|server| Some(&server.name) == route.server.as_ref())
        else {
            return self.excludes(&route.tool).or_else(|| self.leaves_out(&route.tool));
        };
        if route.placeholder {
            return server.off.clone();
        }
        let bare = route.tool.strip_prefix(&mcp::prefix(&server.name)).and_then(|bare| self.entry(bare));
        server.off.clone().or_else(|| server.hides(&route.tool)).or_else(|| self.entry(&route.tool)).or(bare)
    }

    fn entry(&self, name: &str) -> Option<RuleHit> {
        let entry = self.excluded.iter().find(|entry| entry.as_str().map(current_name) == Some(name))?;
        Some(RuleHit { text: format!("{name} is excluded"), at: Some(entry.origin()) })
    }

    fn excludes(&self, tool: &str) -> Option<RuleHit> {
        let by_class: Option<Vec<RuleHit>> =
            class_names(tool).iter().map(|class| self.entry(class)).collect();
        self.entry(current_name(tool)).or_else(|| by_class?.pop())
    }

    fn leaves_out(&self, tool: &str) -> Option<RuleHit> {
        let classes = class_names(tool);
        let core = self.core.as_ref().filter(|_| !classes.is_empty())?;
        let mut listed = core.value.strings().filter_map(|entry| entry.split('(').next());
        (!listed.any(|name| name == tool || classes.contains(&name)))
            .then(|| RuleHit { text: "tools.core does not list it".to_owned(), at: Some(core.origin()) })
    }
}
