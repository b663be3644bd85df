//! The matcher grammar: everything, a list of exact names, or a JavaScript regex.

use super::version;
use crate::hosts::kit::matchers;
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Machine;
use crate::model::Pattern;

const COMMAS_SINCE: [u64; 3] = [2, 1, 191];
const HYPHENS_SINCE: [u64; 3] = [2, 1, 195];

pub fn compile(machine: &Machine, text: &str) -> Pattern {
    if matches!(text, "" | "*" | ".*") {
        return Pattern::All;
    }
    let is_list = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_- ,|".contains(&byte));
    let too_old =
        |letter, release| text.contains(letter).then(|| version::older_than(machine, release)).flatten();
    if is_list && let Some(number) = too_old(',', COMMAS_SINCE) {
        return Pattern::Never(CLAUDE_CODE.cause_with("commas-too-early", &[("version", &number)]));
    }
    if is_list && too_old('-', HYPHENS_SINCE).is_none() {
        let names = text.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty());
        return Pattern::Names(names.map(str::to_owned).collect());
    }
    if let Some(regex) = matchers::javascript(text) {
        return regex;
    }
    let cause = CLAUDE_CODE.cause("invalid-regex");
    let fix = match text.strip_suffix("(*)") {
        Some(tool) => format!("Write `{tool}`: a matcher names tools, and is not a permission rule."),
        None => "Use exact tool names joined by `|`, or `*` alone for every tool.".to_owned(),
    };
    Pattern::Never(cause.fix(fix))
}
