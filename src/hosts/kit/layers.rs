//! Settings files that merge key by key.

use std::path::Path;

use super::{Launch, Profile};
use crate::machine::Machine;
use crate::model::{Cause, Fact, Origin, Scope};
use crate::syntax::document::{self, Format, JsonDialect, Member, Node};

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

/// Files that hold hooks where the host does not look: the table's `near_misses` in a settings folder.
pub fn near_misses(host: &Profile, machine: &Machine, folder: &Path, scope: Scope) -> Vec<Layer> {
    let cause = host.cause_with("near-miss", &[("file", &folder.join("settings.json").display())]);
    let files =
        host.list("near_misses").iter().map(|name| folder.join(name)).filter(|it| machine.is_file(it));
    files.filter_map(|path| ignored(machine, &path, scope, cause.clone())).collect()
}

/// Settings in a folder of this name between the start folder and the git root, which other hosts would find.
pub fn above_start(host: &Profile, Launch { machine, project, .. }: Launch, name: &str) -> Vec<Layer> {
    let (root, home) = (machine.repository(project), machine.real(machine.home()));
    let folders = project.ancestors().skip(1).take_while(|folder| folder.starts_with(&root));
    let unread = |folder: &Path| {
        let cause = host.cause_with("above-start", &[("folder", &folder.display())]);
        ignored(machine, &folder.join(name).join("settings.json"), Scope::Project, cause)
    };
    folders.filter(|folder| machine.real(folder) != home).filter_map(unread).collect()
}

/// A file that the host passes over, read so that its hooks can be explained.
pub fn ignored(machine: &Machine, path: &Path, scope: Scope, cause: Cause) -> Option<Layer> {
    let root = document::load(machine, path, Format::Json(JsonDialect::LENIENT)).parsed()?;
    machine.skip(path, &cause.text);
    Some(Layer { scope, root, loaded: cause.at(Origin::file(path)).no() })
}
