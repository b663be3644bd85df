//! How OpenCode combines documents.

use crate::syntax::document::{Data, Lists, Node};

/// `{key: value}`.
pub fn nested(key: &str, value: Node) -> Node {
    Node::new(value.origin(), Data::map([(key.to_owned(), value.origin(), value)]))
}

pub fn merged(earlier: &Node, later: &Node) -> Node {
    earlier.merged(later, Lists::Replace)
}
