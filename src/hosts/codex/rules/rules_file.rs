//! Turns a `.rules` file, or the requirements' `prefix_rules`, into a policy.

use std::collections::HashMap;
use std::sync::Arc;

use super::policy::{Decision, Policy, PrefixRule};
use super::starlark::{self, Call, Statement};
use crate::hosts::kit::Flaw;
use crate::hosts::tables::CODEX;
use crate::model::{Origin, Source};
use crate::syntax::document::Node;

const RULE_PARAMETERS: [&str; 5] = ["pattern", "decision", "match", "not_match", "justification"];

/// Whether the text might hold a rule that refuses something.
pub fn may_refuse(text: &str) -> bool {
    ["forbidden", "prompt", "deny"].iter().any(|decision| text.contains(decision))
}

/// `Err` is a mistake with which Codex does not start.
pub fn from_starlark(source: &Arc<Source>) -> Result<Policy, Flaw> {
    let (mut policy, mut computed) = (Policy::default(), None);
    for statement in starlark::parse(source)? {
        match statement {
            Statement::Call(call) => match call.function.as_str() {
                "prefix_rule" => policy.rules.push(prefix_rule(&call, &policy)?),
                "host_executable" => policy.executables.extend([host_executable(&call)?]),
                // It steers the sandbox's proxy, which the bypass flag leaves out.
                "network_rule" => {}
                other if computed.is_none() && other != "print" => {
                    return Err(Flaw::new(format!("a call to the unknown function `{other}`"), call.at));
                }
                _ => {}
            },
            Statement::Computed(at) => computed = computed.or(Some(at)),
        }
    }
    // Code may fail or redefine `prefix_rule`, so the literal rules beside it earn nothing either.
    if let Some(at) = computed.filter(|_| may_refuse(&source.text)) {
        policy.rules.clear();
        policy.unevaluated = Some(CODEX.cause("computed-rules").at(at));
    }
    Ok(policy)
}

/// The arguments by parameter name.
fn bind<'c>(call: &'c Call, parameters: &[&'c str]) -> Result<HashMap<&'c str, &'c Node>, Flaw> {
    let (mut bound, mut after_keyword) = (HashMap::new(), false);
    for (position, (keyword, value)) in call.arguments.iter().enumerate() {
        after_keyword |= keyword.is_some();
        let name = keyword.as_deref().or(parameters.get(position).copied().filter(|_| !after_keyword));
        if !name.is_some_and(|name| parameters.contains(&name) && bound.insert(name, value).is_none()) {
            return Err(Flaw::new(
                format!("an argument that `{}` does not take", call.function),
                value.origin(),
            ));
        }
    }
    Ok(bound)
}

fn prefix_rule(call: &Call, so_far: &Policy) -> Result<PrefixRule, Flaw> {
    let arguments = bind(call, &RULE_PARAMETERS)?;
    let words = arguments.get("pattern").map_or(&[][..], |pattern| pattern.items());
    let rule = PrefixRule {
        pattern: pattern(words.iter().map(Some), &call.at)?,
        decision: arguments.get("decision").map_or(Ok(Decision::Allow), |name| decision(name))?,
        at: call.at.clone(),
    };
    if let Some(blank) =
        arguments.get("justification").filter(|why| why.as_str().is_none_or(|why| why.trim().is_empty()))
    {
        return Err(Flaw::new("a `justification` that is not some text", blank.origin()));
    }
    for (parameter, must_match) in [("match", true), ("not_match", false)] {
        let Some(examples) = arguments.get(parameter) else { continue };
        if !examples.is_list() {
            return Err(Flaw::new(format!("a `{parameter}` that is not a list"), examples.origin()));
        }
        if let Some(wrong) = examples.items().iter().find(|one| fits(&rule, one, so_far) != Some(must_match))
        {
            return Err(Flaw::new(format!("a `{parameter}` example that fails"), wrong.origin()));
        }
    }
    Ok(rule)
}

/// `None` for an example that is no command.
fn fits(rule: &PrefixRule, example: &Node, so_far: &Policy) -> Option<bool> {
    let words = example.as_str().map_or_else(|| strings(example.items()), shlex::split)?;
    let (program, arguments) = words.split_first()?;
    Some(
        std::iter::once(program.as_str())
            .chain(so_far.base_name(program))
            .any(|name| rule.matches(name, arguments)),
    )
}

fn host_executable(call: &Call) -> Result<(String, Vec<String>), Flaw> {
    let arguments = bind(call, &["name", "paths"])?;
    let name = arguments.get("name").and_then(|name| name.as_str()).filter(|name| !name.contains('/'));
    let paths =
        arguments.get("paths").filter(|paths| paths.is_list()).and_then(|paths| strings(paths.items()));
    let is_path_of =
        |name: &str, path: &str| !path.starts_with('.') && path.contains(['/', '\\']) && path.contains(name);
    name.zip(paths)
        .filter(|(name, paths)| paths.iter().all(|path| is_path_of(name, path)))
        .map(|(name, paths)| (name.to_owned(), paths))
        .ok_or_else(|| {
            Flaw::new("a `host_executable` that is not a name and its absolute paths", call.at.clone())
        })
}

/// One entry of the requirements' `prefix_rules`.
pub fn from_requirement(entry: &Node) -> Result<PrefixRule, Flaw> {
    let words = entry.items_of("pattern");
    let choices = words.iter().map(|word| word.get("token").xor(word.get("any_of")));
    let pattern = pattern(choices, &entry.origin())?;
    match entry.get("decision").map(decision).transpose()? {
        Some(Decision::Allow) | None => {
            Err(Flaw::new("a required rule that neither forbids nor prompts", entry.origin()))
        }
        Some(decision) => Ok(PrefixRule { pattern, decision, at: entry.origin() }),
    }
}

/// Each word is a string, or a list of alternatives.
fn pattern<'n>(words: impl Iterator<Item = Option<&'n Node>>, at: &Origin) -> Result<Vec<Vec<String>>, Flaw> {
    let choices = |word: &Node| strings(word.one_or_many());
    let pattern: Option<Vec<_>> =
        words.map(|word| choices(word?).filter(|choices| !choices.is_empty())).collect();
    pattern
        .filter(|pattern| !pattern.is_empty())
        .ok_or_else(|| Flaw::new("a rule whose `pattern` is not a list of words", at.clone()))
}

fn decision(name: &Node) -> Result<Decision, Flaw> {
    (name.as_str().and_then(Decision::named))
        .ok_or_else(|| Flaw::new("a `decision` other than allow, prompt and forbidden", name.origin()))
}

fn strings(items: &[Node]) -> Option<Vec<String>> {
    items.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}
