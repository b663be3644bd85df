//! Pieces of hosts' matcher grammars.

use std::path::Path;

use crate::model::{Dialect, Pattern, Truth};
use crate::syntax::document::{Data, Node};
use crate::syntax::{glob, shell};

/// The names in a matcher that holds only letters, digits, `_` and `|`.
pub fn names(text: &str) -> Option<Pattern> {
    let is_list = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'|'));
    is_list
        .then(|| Pattern::Names(text.split('|').filter(|name| !name.is_empty()).map(str::to_owned).collect()))
}

/// An unanchored JavaScript regex, if it compiles.
pub fn javascript(source: &str) -> Option<Pattern> {
    regress::Regex::new(source)
        .ok()
        .map(|_| Pattern::Regex { source: source.to_owned(), dialect: Dialect::JavaScript })
}

/// False only where the pattern is known to miss this name.
pub fn may_select(pattern: &Pattern, name: &str) -> bool {
    match pattern {
        Pattern::Never(_) => false,
        Pattern::Names(names) => super::lists(names, name),
        Pattern::Regex { source, dialect: Dialect::JavaScript } => {
            regress::Regex::new(source).is_ok_and(|it| it.find(name).is_some())
        }
        Pattern::Regex { source, dialect: Dialect::Rust } => {
            regex::Regex::new(source).is_ok_and(|it| it.is_match(name))
        }
        Pattern::All | Pattern::Code | Pattern::Unknown(_) => true,
    }
}

/// Whether JavaScript calls `trim` on a matcher that has none.
pub fn throws(matcher: &Node) -> bool {
    match matcher.data() {
        Data::Null | Data::Text(_) | Data::Bool(false) | Data::Integer(0) => false,
        Data::Bool(true) | Data::Integer(_) | Data::Float(_) | Data::List(_) | Data::Map(_) => true,
    }
}

/// At each `|` that is neither escaped nor inside brackets. Empty entries are dropped.
pub fn alternatives(text: &str) -> Vec<&str> {
    let (mut depth, mut in_class, mut escaped) = (0_usize, false, false);
    let is_separator = |letter| {
        match (std::mem::take(&mut escaped), in_class, letter) {
            (true, ..) => {}
            (_, _, '\\') => escaped = true,
            (_, _, '[' | ']') => in_class = letter == '[',
            (_, false, '(') => depth += 1,
            (_, false, ')') => depth = depth.saturating_sub(1),
            (_, false, '|') => return depth == 0,
            _ => {}
        }
        false
    };
    text.split(is_separator).map(str::trim).filter(|entry| !entry.is_empty()).collect()
}

/// Each simple command is tried. A spec with no star is a prefix of whole words, and ` *` may stand for nothing.
pub fn command_fits(spec: &str, line: &str) -> Truth {
    let spec = spec.replace(":*", " *");
    let source = regex::escape(&spec).replace(r" \*", "( .*)?").replace(r"\*", ".*");
    let regex =
        regex::Regex::new(&format!("(?s)^{source}{}$", if spec.contains('*') { "" } else { "( .*)?" }));
    let (Ok(regex), Ok(script)) = (regex, shell::parse(line)) else { return Truth::Unknown };
    let commands = script.simple_commands();
    let as_written = |it: &&shell::Simple| {
        regex.is_match(&it.words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "))
    };
    // The host's tokeniser keeps redirects, and changes a word that holds a variable or a glob.
    let as_tokenised = |it: &&shell::Simple| {
        let words = shlex::Shlex::new(&it.text).skip(it.assignments.len());
        let words =
            words.map(|word| if word.contains(['$', '*', '?', '<', '>']) { "\0".to_owned() } else { word });
        regex.is_match(&words.collect::<Vec<_>>().join(" "))
    };
    // How the host splits a substitution or a compound command was not measured.
    let is_plain =
        !line.contains(['(', '`', '{']) && script.all_commands().len() == script.simple_commands().len();
    match commands.into_iter().filter(as_written).map(|it| as_tokenised(&it)).max() {
        Some(true) if is_plain => Truth::Yes,
        Some(_) => Truth::Unknown,
        None => Truth::No,
    }
}

/// As picomatch, for which round brackets are a group.
pub fn path_fits(pattern: &Path, file: &Path) -> bool {
    let pattern = pattern.to_string_lossy().replace('(', "{").replace(')', "}").replace('|', ",");
    glob::path_matches(&pattern, &file.to_string_lossy())
}

/// Whether JavaScript takes a value for true.
pub fn is_truthy(value: &Node) -> bool {
    throws(value) || value.as_str().is_some_and(|text| !text.is_empty())
}
