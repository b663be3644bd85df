//! Pieces of reading a hook's reply.

use serde_json::Value;

use super::protocol::Finished;

/// Where hosts look for a decision.
const FIELDS: &str = "/hookSpecificOutput/permissionDecision /hookSpecificOutput/decision/behavior \
    /permissionDecision /decision /permission /behavior";
const OBJECTIONS: [&str; 3] = ["deny", "block", "ask"];

/// A stream, trimmed as JavaScript trims it.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}').to_owned()
}

/// Standard output, or failing that standard error.
pub fn either_stream(finished: &Finished) -> String {
    Some(text(&finished.stdout)).filter(|it| !it.is_empty()).unwrap_or_else(|| text(&finished.stderr))
}

/// The first of these that is a string.
pub fn reason<'a>(candidates: impl IntoIterator<Item = &'a Value>) -> String {
    candidates.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned()
}

/// The field in which a reply objects, in any host's form.
pub fn objection(reply: &Value) -> Option<String> {
    let found = FIELDS.split(' ').find_map(|field| {
        let word =
            reply.pointer(field)?.as_str().filter(|word| OBJECTIONS.contains(&&*word.to_lowercase()))?;
        Some(format!("`{}: {word}`", field[1..].replace('/', ".")))
    });
    found.or_else(|| (reply["continue"] == false).then(|| "`continue: false`".to_owned()))
}

/// Whether some output holds an objection in any host's form, whatever surrounds it.
pub fn holds_objection(output: &str) -> bool {
    let packed: String =
        output.chars().filter(|it| !it.is_whitespace()).flat_map(char::to_lowercase).collect();
    let says = |key: &&str| OBJECTIONS.iter().any(|word| packed.contains(&format!("{key}\":\"{word}\"")));
    ["decision", "permission", "behavior"].iter().any(says)
}
