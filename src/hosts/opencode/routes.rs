//! The routes that the config, the launch and the config folders add.

use std::path::{Path, PathBuf};

use super::config::{self, Config};
use super::session::Session;
use crate::hosts::in_process::code::ModuleText;
use crate::hosts::in_process::has_ending;
use crate::hosts::kit::mcp::{self, sanitised};
use crate::hosts::tables::OPENCODE;
use crate::machine::{Machine, Read};
use crate::model::{Kind, Origin, Route, RouteSource, TOOL_CHANNEL};
use crate::syntax::document::Node;

/// The route of ``!`command` `` in a slash command's template.
pub const COMMAND_SHELL: &str = "slash-command-shell";

pub fn configured(session: &Session, config: &Config) -> Vec<Route> {
    let servers = config.merged.members_of("mcp").iter();
    let mut routes: Vec<Route> = servers
        .map(|server| {
            mcp::placeholder(
                &server.key,
                &format!("{}_", sanitised(&server.key, "_-", '_')),
                "_-",
                Some(server.origin()),
            )
        })
        .collect();
    routes.extend(switched_on(session, config));
    for (name, file) in custom_tools(session.machine, config) {
        if OPENCODE.table.route(&name).is_none() && routes.iter().all(|route| route.tool != name) {
            let route = Route::new(&name, Kind::Other, RouteSource::Configured, &[TOOL_CHANNEL]);
            routes.push(Route { origin: Some(Origin::file(&file)), ..route });
        }
    }
    routes.extend(command_shell(session.machine, config));
    routes
}

/// Tools that the table does not count on, and that this launch is offered.
fn switched_on(session: &Session, config: &Config) -> impl Iterator<Item = Route> {
    let model = session.flags.value("--model").or(config.merged.str("model")).unwrap_or_default();
    let model = model.split_once('/').map_or(model, |(_, id)| id);
    let tools = [
        ("apply_patch", model.contains("gpt-") && !model.contains("gpt-4") && !model.contains("oss")),
        ("websearch", session.is_set("OPENCODE_ENABLE_EXA")),
        ("execute", session.is_set("OPENCODE_EXPERIMENTAL_CODE_MODE")),
    ];
    let routes =
        tools.into_iter().filter(|(_, is_on)| *is_on).filter_map(|(tool, _)| OPENCODE.table.route(tool));
    routes.map(|route| Route { offered: true, ..route })
}

/// Each tool in a `tools` folder, with its file.
pub fn custom_tools(machine: &Machine, config: &Config) -> Vec<(String, PathBuf)> {
    let folders = config.folders().filter(|(_, layer)| !layer.loads.is_no()).map(|(folder, _)| folder);
    let files = folders.flat_map(|folder| ["tool", "tools"].map(|name| machine.list(&folder.join(name))));
    let scripts = files.flatten().filter(|file| has_ending(file, &["ts", "js"]));
    scripts
        .flat_map(|file| tools_in(machine, &file).into_iter().map(move |name| (name, file.clone())))
        .collect()
}

/// A default export goes by the file's name, and any other by `<file>_<export>`.
fn tools_in(machine: &Machine, file: &Path) -> Vec<String> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let Read::Text(source) = machine.read(file) else { return vec![stem] };
    let Some(text) = ModuleText::of(source) else { return vec![stem] };
    let named = text.find_all("export const _ =").filter(|start| matches!(text.raw(start + 4), "tool" | "{"));
    let named = named.map(|start| format!("{stem}_{}", text.raw(start + 2)));
    named
        .chain(
            text.has(&["export default", "as default", "default }", "module . exports"])
                .then(|| stem.clone()),
        )
        .collect()
}

fn command_shell(machine: &Machine, config: &Config) -> Option<Route> {
    const MARK: &str = "!`";
    let listed = config.merged.members_of("command").iter();
    let mut templates = listed.filter_map(|command| command.value.get("template"));
    let origin = templates
        .find(|it| it.as_str().is_some_and(|text| text.contains(MARK)))
        .map(Node::origin)
        .or_else(|| {
        let folders = config.folders().filter(|(_, layer)| !layer.loads.is_no());
        let tops = folders.flat_map(|(folder, _)| ["command", "commands"].map(|name| folder.join(name)));
        tops.flat_map(|top| config::markdown_files(machine, &top)).find_map(|(_, path)| {
            let Read::Text(source) = machine.read(&path) else { return None };
            source.text.find(MARK).map(|at| Origin::new(&source, at..at + MARK.len()))
        })
    })?;
    Some(Route {
        origin: Some(origin),
        note: Some(
            "A slash command's inline shell command runs with no plugin or permission check.".to_owned(),
        ),
        ..Route::new(COMMAND_SHELL, Kind::Shell, RouteSource::Configured, &[] as &[&str])
    })
}
