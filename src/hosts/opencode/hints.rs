//! What a plugin's text shows about whether it loads and can block.

use crate::hosts::in_process::code::ModuleText;
use crate::hosts::in_process::hints::Dialect;
use crate::hosts::in_process::{Module, package};
use crate::hosts::tables::OPENCODE;
use crate::machine::Machine;
use crate::model::{Cause, Fact, Hook, Limit, Origin};

pub const EVENT: &str = "tool.execute.before";

/// OpenCode installs this into every config folder as it starts.
const SDK: &str = "@opencode-ai/plugin";

pub fn dialect() -> Dialect {
    Dialect { table: &OPENCODE.table, event: EVENT, supplied: &["bun", "@opencode-ai/", "zod"] }
}

pub fn hook(machine: &Machine, module: Module) -> Hook {
    let is_package = module.plugin.is_some();
    let (mut hook, text) = module.hook(machine, EVENT);
    let Some(text) = text.filter(|_| !hook.live.is_no()) else { return hook };
    // The SDK and what it brings are installed at start, which can fail.
    let dialect = Dialect { supplied: &["bun"], ..dialect() };
    if let Some(cause) = bad_export(&text, is_package) {
        hook.live = Fact::No(cause);
        return hook;
    }
    let mistake = missing_import(machine, &dialect, &text)
        .or_else(|| dialect.stands_alone(&text).then(|| cannot_block(&dialect, &text)).flatten());
    hook.limits.extend(mistake.map(Limit::UntilProbed));
    hook
}

/// Without a default `{id, server}`, every export is called as a plugin.
fn bad_export(text: &ModuleText, is_package: bool) -> Option<Cause> {
    let default = text.find_all("export default").next().map(|start| (start, text.resolved(start + 2)));
    if let Some((start, open)) = default.filter(|(_, open)| text.raw(*open) == "{") {
        let has = |name: &str| {
            (open + 1..text.closer(open))
                .any(|at| text.depth(at) == 1 && text.string(at).unwrap_or(text.raw(at)) == name)
        };
        let cause = match (has("server"), has("id") || is_package) {
            // A spread may supply either.
            _ if has(".") => return None,
            (true, true) => return None,
            (true, false) => OPENCODE.cause("export-without-id"),
            (false, _) if has("tui") => return None,
            (false, _) => OPENCODE.cause("default-not-function"),
        };
        return Some(cause.at(text.origin(start, start + 2)));
    }
    if (default.is_some() || text.has(&["as default"]))
        && text.has(&["server :", "server (", "server ,", "server }"])
    {
        return None;
    }
    if !text.has(&["export", "exports"]) && text.has(&[&format!("'{EVENT}")]) {
        return Some(OPENCODE.cause("no-export").at(Origin::file(text.path())));
    }
    let (start, name) = exported_data(text)?;
    Some(
        OPENCODE.cause_with("export-not-function", &[("name", &text.raw(name))]).at(text.origin(start, name)),
    )
}

/// The `export` and the name of the first exported value that is plainly no function.
fn exported_data(text: &ModuleText) -> Option<(usize, usize)> {
    let is_data = |value: usize| {
        // An object with `server` is taken for a plugin.
        let is_object = text.raw(value) == "{"
            && !(value..text.closer(value)).any(|at| text.depth(at) == 1 && text.raw(at) == "server");
        let built = ["[", "new Set", "new Map", "new RegExp", "Object . freeze"];
        text.is_literal(value) || is_object || built.iter().any(|it| text.fits(value, it))
    };
    text.find_all("export").filter(|start| text.depth(*start) == 0).find_map(|start| {
        let name = match text.raw(start + 1) {
            "enum" => Some(start + 2),
            "{" if text.raw(text.closer(start + 1) + 1) != "from" => (start + 2..text.closer(start + 1))
                .find(|at| matches!(text.raw(at - 1), "{" | ",") && is_data(text.resolved(*at))),
            _ => text.declared_value(start + 1).filter(|value| is_data(*value)).map(|_| start + 2),
        };
        Some((start, name?))
    })
}

fn missing_import(machine: &Machine, dialect: &Dialect, text: &ModuleText) -> Option<Cause> {
    let import = dialect.missing_import(machine, text)?;
    let name = package::of_import(import.name);
    let manifest = text.path().ancestors().nth(2).and_then(|folder| package::manifest(machine, folder));
    let cause = if name == SDK || manifest.is_some_and(|it| it.at(&["dependencies", name]).is_some()) {
        OPENCODE.cause_with("import-fetched", &[("name", &name)])
    } else {
        OPENCODE.cause_with("import-missing", &[("name", &import.name)])
    };
    Some(cause.at(import.at))
}

fn cannot_block(dialect: &Dialect, text: &ModuleText) -> Option<Cause> {
    if !dialect.names_event(text) {
        let Some(at) = text.find(&["'permission.ask", "'PreToolUse", "PreToolUse", "execute : { before"])
        else {
            return Some(dialect.handler_absent());
        };
        return Some(OPENCODE.cause("wrong-handler").at(at));
    }
    if !text.has(&["throw", "reject"])
        && let Some(at) = text.find(&["block :", "decision :", "permissionDecision :", "output . args = {"])
    {
        return Some(OPENCODE.cause("reply-ignored").at(at));
    }
    let reads_first = text
        .find(&["input . args", "input ? . args"])
        .filter(|_| !text.has(&["output . args", "output ? . args", "'tool.execute.after"]));
    match reads_first {
        Some(at) => Some(OPENCODE.cause("first-parameter").at(at)),
        None => dialect.foreign_tool_name(text, "tool"),
    }
}
