//! The user's settings: MCP servers, and the tools and plugins that are switched off. The host has no deny rules.

use std::path::Path;

use crate::hosts::kit::{files, mcp};
use crate::hosts::tables::CLINE;
use crate::machine::Machine;
use crate::model::{Call, Route, RuleHit, Rules, Ruling, Setup};
use crate::syntax::document::{Format, JsonDialect, Node};

pub struct Settings {
    global: Option<Node>,
    servers_off: mcp::Off,
}

pub fn read(machine: &Machine, setup: &mut Setup) -> Settings {
    let [global, servers] = ["user_settings", "mcp_settings"].map(|name| {
        let path = CLINE.place(machine, name);
        let file = files::load(machine, &path, Format::Json(JsonDialect::STRICT), setup);
        setup.config_files.push(path);
        file
    });
    let mut servers_off = mcp::Off::new();
    // The servers of a file that the host refuses are kept: one repair brings them back.
    for entry in servers.iter().flat_map(|file| mcp::listed(&file.node)) {
        let prefix = format!("{}__", mcp::sanitised(&entry.key, "_-", '_'));
        setup.routes.push(mcp::placeholder(&entry.key, &prefix, "_-", Some(entry.key_origin.clone())));
        let switch = entry.value.switch("disabled", true);
        servers_off.extend(
            switch.map(|it| (entry.key.clone(), RuleHit::new("the server is disabled", it.origin()))),
        );
    }
    setup
        .findings
        .extend(machine.env("CLINE_COMMAND_PERMISSIONS").map(|_| CLINE.cause("command-permissions")));
    Settings { global: global.filter(|file| file.flaw.is_none()).map(|file| file.node), servers_off }
}

impl Settings {
    fn listing(&self, list: &str, is_it: impl Fn(&str) -> bool) -> Option<&Node> {
        self.global
            .as_ref()?
            .items_of(list)
            .iter()
            .find(|item| item.as_str().map(str::trim).is_some_and(&is_it))
    }

    pub fn disabling(&self, plugin: &Path) -> Option<&Node> {
        self.listing("disabledPlugins", |path| plugin == Path::new(path))
    }
}

impl Rules for Settings {
    fn removes(&self, route: &Route) -> Option<RuleHit> {
        let entry = self.listing("disabledTools", |name| {
            route.names().any(|own| own == name && own != route.canonical) || name == route.tool
        });
        entry
            .map(|entry| RuleHit::new("`disabledTools` names it", entry.origin()))
            .or_else(|| mcp::off(&self.servers_off, route))
    }

    fn judge(&self, _route: &Route, _call: &Call) -> Ruling {
        Ruling::Silent
    }
}
