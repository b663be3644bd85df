//! Settings files that merge key by key.

use crate::model::{Fact, Scope};
use crate::syntax::document::{Member, Node};

#[derive(Clone)]
pub struct Layer {
    pub scope: Scope,
    pub root: Node,
    pub loaded: Fact,
}

/// Lowest precedence first. Files that the host does not load are kept, to explain their hooks.
pub struct Layers(pub Vec<Layer>);

impl Layers {
    pub fn loaded(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.0.iter().filter(|layer| layer.loaded.is_yes()).map(|layer| &layer.root)
    }

    /// The setting in each loaded file, lowest precedence first. A file that puts something other
    /// than an object on the way to it wipes what earlier files said.
    pub fn each(&self, keys: &[&str]) -> Vec<&Member> {
        let Some((key, parents)) = keys.split_last() else { return Vec::new() };
        let mut found = Vec::new();
        for root in self.loaded() {
            if (1..=parents.len()).any(|depth| root.at(&parents[..depth]).is_some_and(|node| !node.is_map()))
            {
                found.clear();
            }
            found.extend(root.at(parents).and_then(|parent| parent.member(key)));
        }
        found
    }

    /// A setting that a later file replaces.
    pub fn last(&self, keys: &[&str]) -> Option<&Member> {
        self.each(keys).pop()
    }

    /// The items of a list that a later file replaces. `None` when no file has the list.
    pub fn list(&self, keys: &[&str]) -> Option<&[Node]> {
        self.last(keys).map(|member| &member.value).filter(|list| list.is_list()).map(Node::items)
    }

    /// The items of a list that every file adds to.
    pub fn union(&self, keys: &[&str]) -> Vec<&Node> {
        self.each(keys).into_iter().flat_map(|member| member.value.one_or_many()).collect()
    }

    /// The same for a list that protects. A lone value joins a list before it, and is otherwise lost.
    pub fn strict_union(&self, keys: &[&str]) -> Vec<&Node> {
        let from_first_list = self.each(keys).into_iter().skip_while(|member| !member.value.is_list());
        from_first_list.flat_map(|member| member.value.one_or_many()).collect()
    }
}
