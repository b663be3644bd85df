//! What an extension's text shows: mistakes, the tools that it adds, and whether it starts a second pi.

use super::session::Session;
use super::trust;
use crate::hosts::in_process::code::ModuleText;
use crate::hosts::in_process::hints::Dialect;
use crate::hosts::in_process::{Module, beside};
use crate::hosts::tables::PI;
use crate::machine::Machine;
use crate::model::{Cause, Limit, Scope, Setup};

pub const EVENT: &str = "tool_call";

const SUPPLIED: &[&str] = &["typebox", "@sinclair/typebox", "@earendil-works/", "@mariozechner/"];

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
            text.add_tools(&PI, &mut setup.routes);
        }
        setup.hooks.push(hook);
    }
    beside::mark_shared_variables(session.machine, &dialect, &mut setup.hooks);
    if starts_second_pi {
        mark_uninherited(session, setup);
    }
}

fn stops_host(machine: &Machine, dialect: &Dialect, text: &ModuleText) -> Option<Cause> {
    if let Some(import) = dialect.missing_import(machine, text) {
        return Some(PI.cause_with("import-missing", &[("name", &import.name)]).at(import.at));
    }
    let is_object = text.has(&["export default {"]);
    let has_default = text.has(&["export default", "default }", "default ,", "exports", "export ="]);
    (is_object || !has_default).then(|| PI.cause("no-function"))
}

fn cannot_block(dialect: &Dialect, text: &ModuleText) -> Option<Cause> {
    if dialect.names_event(text) {
        return dialect
            .foreign_reply(text, "{block: true, reason}")
            .or_else(|| dialect.foreign_tool_name(text, "toolName"));
    }
    let handled = |event: &str| text.find(&[&format!("on ( '{event}")]);
    if let Some(at) = PI.list("foreign_events").iter().find_map(|event| handled(event)) {
        Some(PI.cause("foreign-event").at(at))
    } else if let Some(at) = handled("tool_execution_start").filter(|_| text.has(&["block :"])) {
        Some(PI.cause("observing-event").at(at))
    } else {
        Some(dialect.handler_absent())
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
        hook.limits.push(Limit::Standing(PI.cause_with("second-pi", &[("flag", &flag)])));
    }
}
