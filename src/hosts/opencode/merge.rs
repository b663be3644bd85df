//! How OpenCode combines documents.

use crate::syntax::document::{Data, Node};

/// `{key: value}`.
pub fn nested(key: &str, value: Node) -> Node {
    Node::new(value.origin(), Data::map([(key.to_owned(), value.origin(), value)]))
}

/// Maps merge deeply: a repeated key keeps its place and a new one goes last. Anything else replaces.
pub fn merged(earlier: &Node, later: &Node) -> Node {
    if !earlier.is_map() || !later.is_map() {
        return later.clone();
    }
    let kept = earlier.members().iter().map(|it| (it.key.clone(), it.key_origin.clone(), it.value.clone()));
    let added = later.members().iter().map(|member| {
        let value =
            earlier.get(&member.key).map_or_else(|| member.value.clone(), |old| merged(old, &member.value));
        (member.key.clone(), member.key_origin.clone(), value)
    });
    Node::new(later.origin(), Data::map(kept.chain(added)))
}
