//! Pieces of hosts' matcher grammars.

use crate::model::{Dialect, Pattern};
use crate::syntax::document::{Data, Node};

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
