//! What a plugin's text shows about whether it loads, what it selects and whether it can block.

use crate::hosts::in_process::Module;
use crate::hosts::in_process::code::ModuleText;
use crate::hosts::in_process::hints::Dialect;
use crate::hosts::tables::OPENCLAW;
use crate::machine::Machine;
use crate::model::{Cause, Hook, Limit, Matcher, Pattern};

pub const EVENT: &str = "before_tool_call";

const REGISTRATION: &str = "on ( 'before_tool_call ,";
const REPLY: &str = "{block: true, blockReason}";
const POLICY: &str = "registerTrustedToolPolicy";

pub fn dialect() -> Dialect {
    Dialect { table: &OPENCLAW.table, event: EVENT, supplied: &["openclaw", "@openclaw/plugin-sdk"] }
}

pub fn hook(machine: &Machine, module: Module) -> Hook {
    let (mut hook, text) = module.hook(machine, EVENT);
    let Some(text) = text.filter(|_| !hook.live.is_no()) else { return hook };
    let dialect = dialect();
    let stands_alone = dialect.stands_alone(&text) && !text.has(&[POLICY]);
    let mistake = fails_to_load(machine, &dialect, &text)
        .or_else(|| stands_alone.then(|| cannot_block(&dialect, &text)).flatten());
    if stands_alone && mistake.is_none() && text.find_all(&format!("'{EVENT}")).count() == 1 {
        hook.matcher =
            matchers(&text).find_map(|value| literal_matcher(&text, value)).unwrap_or(hook.matcher);
    }
    let unread = matchers(&text).find(|value| names(&text, *value).is_none());
    let mistake = mistake.or(unread.map(|at| OPENCLAW.cause("computed-matcher").at(text.origin(at, at))));
    hook.limits.extend(mistake.map(Limit::UntilProbed));
    hook
}

/// Where the value of `matcher` starts, in each registration's options.
fn matchers(text: &ModuleText) -> impl Iterator<Item = usize> {
    text.find_all(REGISTRATION).filter_map(|call| {
        let inside = text.depth(call) + 1;
        let options =
            (call..text.closer(call + 1)).rfind(|at| text.depth(*at) == inside && text.fits(*at, ", {"))?;
        text.member(options + 1, "matcher").map(|value| text.resolved(value))
    })
}

/// The names in a list that holds nothing but strings.
fn names(text: &ModuleText, open: usize) -> Option<Vec<&str>> {
    let items = (open + 1..text.closer(open)).filter(|at| text.raw(*at) != ",");
    (text.raw(open) == "[").then(|| items.map(|at| text.string(at).map(str::trim)).collect())?
}

/// Names are exact, in any case.
fn literal_matcher(text: &ModuleText, value: usize) -> Option<Matcher> {
    let names = names(text, value)?;
    let spelled = |name: &&str| if name.contains("__") { (*name).to_owned() } else { name.to_lowercase() };
    Some(Matcher {
        text: Some(names.join(", ")),
        origin: Some(text.origin(value, text.closer(value))),
        pattern: Pattern::Names(names.iter().map(spelled).collect()),
    })
}

fn fails_to_load(machine: &Machine, dialect: &Dialect, text: &ModuleText) -> Option<Cause> {
    let is_refused = |name: &&str| {
        matches!(*name, "Write" | "Edit")
            || matches!(&*name.to_lowercase(), "" | "*" | "bash" | "exec_command" | "apply-patch" | "agent")
    };
    let is_bad = |value: &usize| {
        text.is_literal(*value)
            || names(text, *value).is_some_and(|it| it.is_empty() || it.iter().any(is_refused))
    };
    if let Some(at) = text.find(&["async register (", "register : async", "export default async"]) {
        Some(OPENCLAW.cause("async-register").at(at))
    } else if let Some(value) = matchers(text).find(is_bad) {
        Some(OPENCLAW.cause("matcher-refused").at(text.origin(value, text.closer(value).max(value))))
    } else {
        let import = dialect.missing_import(machine, text)?;
        Some(OPENCLAW.cause_with("import-missing", &[("name", &import.name)]).at(import.at))
    }
}

fn cannot_block(dialect: &Dialect, text: &ModuleText) -> Option<Cause> {
    let misplaced = text.find(&["registerHook ( 'before_tool_call", "on ( 'PreToolUse", "on ( 'tool_call"]);
    match misplaced.filter(|_| !text.has(&[REGISTRATION])) {
        Some(at) => Some(OPENCLAW.cause("wrong-registration").at(at)),
        None if !dialect.names_event(text) => Some(dialect.handler_absent()),
        None => dialect
            .foreign_reply(text, REPLY)
            .or_else(|| truthy_block(text))
            .or_else(|| dialect.foreign_tool_name(text, "toolName")),
    }
}

fn truthy_block(text: &ModuleText) -> Option<Cause> {
    let values: Vec<usize> = text.find_all("block :").map(|key| key + 2).collect();
    let never_true = values.iter().all(|at| text.is_literal(*at) && text.raw(*at) != "true");
    let first = values.iter().find(|at| text.raw(**at) != "false")?;
    (never_true && !text.has(&["throw", "requireApproval"]))
        .then(|| OPENCLAW.cause("truthy-block").at(text.origin(*first, *first)))
}
