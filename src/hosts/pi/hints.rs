//! What an extension's text shows: mistakes, the tools that it adds, and whether it starts a second pi.

use super::session::Session;
use super::trust;
use crate::hosts::in_process::code::ModuleText;
use crate::hosts::in_process::hints::Dialect;
use crate::hosts::in_process::{Module, beside};
use crate::hosts::tables::PI;
use crate::machine::Machine;
use crate::model::{Cause, Code, Limit, Route, RouteSource, Scope, Setup};

pub const EVENT: &str = "tool_call";

const SUPPLIED: &[&str] = &["typebox", "@sinclair/typebox", "@earendil-works/", "@mariozechner/"];
const OTHER_EVENTS: [&str; 5] =
    ["PreToolUse", "preToolUse", "BeforeTool", "before_tool_call", "tool.execute.before"];

pub fn dialect() -> Dialect {
    Dialect { table: &PI.table, event: EVENT, supplied: SUPPLIED }
}

pub fn add_hooks(session: &Session, modules: Vec<Module>, setup: &mut Setup) {
    let dialect = dialect();
    let mut starts_second_pi = false;
    for module in modules {
        let (mut hook, text) = module.hook(session.machine, EVENT);
        if let Some(text) = text.filter(|_| !hook.live.is_no()) {
            let fatal = stops_host(session.machine, &dialect, &text);
            setup.doubts.extend(fatal.clone().filter(|_| hook.live.is_yes()));
            let mistake = fatal
                .or_else(|| dialect.stands_alone(&text).then(|| cannot_block(&dialect, &text)).flatten());
            hook.limits.extend(mistake.map(Limit::UntilProbed));
            starts_second_pi |= text.has(&["'--no-session", "name : 'subagent"]);
            add_tools(&text, &mut setup.routes);
        }
        setup.hooks.push(hook);
    }
    beside::mark_shared_variables(session.machine, &dialect, &mut setup.hooks);
    if starts_second_pi {
        mark_uninherited(session, setup);
    }
}

fn stops_host(machine: &Machine, dialect: &Dialect, text: &ModuleText) -> Option<Cause> {
    let exits =
        |why: &str| Cause::new(Code::HOST_REFUSES_TO_START, format!("pi exits at start, because {why}."));
    if let Some(import) = dialect.missing_import(machine, text) {
        let cause = exits(&format!("`{}` is not on disk", import.name));
        return Some(cause.fix("Install what it imports, or correct the import.").at(import.at));
    }
    let is_object = text.has(&["export default {"]);
    (is_object || !text.has(&["export default", "default }", "default ,", "exports", "export ="])).then(
        || {
            exits("this extension's default export is not a function")
                .fix("Export a function that takes `pi`, and keep helper files in a subfolder.")
        },
    )
}

fn cannot_block(dialect: &Dialect, text: &ModuleText) -> Option<Cause> {
    if dialect.names_event(text) {
        return dialect
            .foreign_reply(text, "{block: true, reason}")
            .or_else(|| dialect.foreign_tool_name(text, "toolName"));
    }
    let handled = |event: &str| text.find(&[&format!("on ( '{event}")]);
    let cause = if let Some(at) = OTHER_EVENTS.into_iter().find_map(handled) {
        PI.cause("foreign-event").at(at)
    } else if let Some(at) = handled("tool_execution_start").filter(|_| text.has(&["block :"])) {
        PI.cause("observing-event").at(at)
    } else {
        return Some(dialect.handler_absent());
    };
    Some(cause.fix(format!("Handle `{EVENT}`.")))
}

fn add_tools(text: &ModuleText, routes: &mut Vec<Route>) {
    for at in text.find_all("registerTool ( {").filter_map(|call| text.member(call + 2, "name")) {
        let is_new =
            |name: &&str| PI.table.route(name).is_none() && routes.iter().all(|route| route.tool != *name);
        if let Some(name) = text.string(at).filter(is_new) {
            routes.push(Route {
                origin: Some(text.origin(at, at)),
                ..PI.unlisted_route(name, RouteSource::Configured)
            });
        }
    }
}

/// A subagent is a second pi, which finds extensions and trust afresh.
fn mark_uninherited(session: &Session, setup: &mut Setup) {
    let by_flag_alone =
        session.flags.has("--approve") && !trust::stored(session, &mut Setup::empty()).is_yes();
    for hook in &mut setup.hooks {
        let flag = match hook.scope {
            Scope::Flag => "-e",
            Scope::Project if by_flag_alone => "--approve",
            _ => continue,
        };
        let text = format!(
            "An extension starts a second pi, which is not given `{flag}` and runs without this guard."
        );
        let cause = Cause::new(Code::HOOK_NARROWED, text).fix("Move the guard to ~/.pi/agent/extensions.");
        hook.limits.push(Limit::Standing(cause));
    }
}
