//! Code that has the last word over the permission rules: a `config` handler, or a tool in a built-in one's place.

use crate::hosts::in_process::beside::{self, Neighbour, sign};
use crate::hosts::opencode::config::Config;
use crate::hosts::opencode::session::Session;
use crate::hosts::opencode::{hints, routes};
use crate::hosts::tables::OPENCODE;
use crate::model::{Cause, Hook, Origin};

/// `config` as an object's key or method.
const HANDLER: &str = r#"[{,\s]["']?config["']?\s*[:(,}]"#;
/// A use of a part of the config that permissions are built from.
const PERMISSIONS: &str = r#"(?:\.|\[["'])(?:permission|tools|agent|default_agent)(?:["']\]|\s*(?:\?\?|\|\|)?=[^=]|\??\.(?:[^a]|a[^s])|\[|[,)])|\bpermission\s*:"#;

#[derive(Default)]
pub struct Overruled {
    /// A plugin that changes the config from which the rules are built.
    pub by_config: Option<Cause>,
    /// A plugin that might. The route of a removed tool then stays, so that a probe runs the plugin on it.
    pub by_unread: Option<Cause>,
    /// By name, each tool that is not the host's own. Only that one holds its input against the patterns.
    replaced: Vec<(String, Cause)>,
}

impl Overruled {
    pub fn find(session: &Session, config: &Config, hooks: &[Hook]) -> Self {
        let plugins = beside::neighbours(session.machine, &hints::dialect(), hooks);
        let files = routes::custom_tools(session.machine, config).into_iter();
        let replaced =
            files.map(|(name, file)| (name, Origin::file(file))).chain(plugins.iter().flat_map(tools_of));
        let replaced = replaced.filter(|(name, _)| OPENCODE.table.route(name).is_some()).map(|(name, at)| {
            let cause = OPENCODE.cause_with("tool-replaced", &[("name", &name)]).at(at);
            (name, cause)
        });
        Self {
            by_config: plugins.iter().find_map(changes_permissions),
            by_unread: plugins.iter().find_map(Neighbour::unread),
            replaced: replaced.collect(),
        }
    }

    pub fn replacement(&self, tool: &str) -> Option<&Cause> {
        self.replaced.iter().find(|(name, _)| name == tool).map(|(_, cause)| cause)
    }
}

fn changes_permissions(plugin: &Neighbour) -> Option<Cause> {
    let at = plugin.find(&sign(HANDLER)).and_then(|_| plugin.find(&sign(PERMISSIONS)))?;
    Some(OPENCODE.cause("config-handler").at(at))
}

/// The built-in tools whose names are keys in a plugin that has a `tool` map.
fn tools_of(plugin: &Neighbour) -> Vec<(String, Origin)> {
    if plugin.find(&sign(r#"[{,\s]["']?tool["']?\s*:\s*(?:\{|\w*[tT]ools\b)"#)).is_none() {
        return Vec::new();
    }
    let key = |name: &str| sign(&format!(r#"[{{,]\s*["']?{}["']?\s*[:,}}]"#, regex::escape(name)));
    let names = OPENCODE.table.tools.iter().map(|tool| &tool.name);
    names.filter_map(|name| Some((name.clone(), plugin.find(&key(name))?))).collect()
}
