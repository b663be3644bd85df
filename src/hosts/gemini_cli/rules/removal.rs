//! Settings that take a tool away from the model by name.

use super::rule::current_name;
use crate::hosts::gemini_cli::extensions::Extension;
use crate::hosts::gemini_cli::mcp::{self, Server};
use crate::hosts::gemini_cli::session::Session;
use crate::hosts::kit::lists;
use crate::hosts::tables::GEMINI_CLI;
use crate::model::{Route, RuleHit, Setup};
use crate::syntax::document::{Member, Node};

/// The classes that implement a tool, whose names settings may use too.
pub fn class_names(tool: &str) -> &'static [String] {
    GEMINI_CLI.lists_under("classes of ").find(|(name, _)| *name == tool).map_or(&[], |(_, classes)| classes)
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
        let by_settings = session.settings.strict_union(&["tools", "exclude"]).into_iter();
        let excluded: Vec<Node> = by_settings.chain(by_extensions.flat_map(Node::items)).cloned().collect();
        for entry in excluded.iter().filter(|entry| entry.as_str().is_some_and(|text| text.contains('('))) {
            setup.findings.push(GEMINI_CLI.cause("excluded-command").at(entry.origin()));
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
        Some(RuleHit::new(format!("{name} is excluded"), entry.origin()))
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
        (!listed.any(|name| name == tool || lists(classes, name)))
            .then(|| RuleHit::new("tools.core does not list it", core.origin()))
    }
}
