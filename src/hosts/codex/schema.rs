//! What Codex's typed parser refuses. One wrong value costs the whole file.

use super::matcher;
use crate::hosts::kit::shape::{Shapes, shapes};
use crate::hosts::kit::{Flaw, entries};
use crate::hosts::tables::CODEX;
use crate::model::Pattern;
use crate::syntax::document::{Member, Node};

pub fn shapes() -> &'static Shapes {
    shapes!("codex")
}

pub fn hooks_file(root: &Node) -> Option<Flaw> {
    let stray = root.members().iter().find(|member| CODEX.events.named(&member.key).is_some());
    let stray = stray.map(|it| {
        Flaw::new(format!("the event `{}` outside a `hooks` object", it.key), it.key_origin.clone())
    });
    stray.or_else(|| shapes().flaw("HooksFile", root)).or_else(|| hooks(root))
}

pub fn manifest(root: &Node) -> Option<Flaw> {
    shapes().flaw("Manifest", root)
}

pub fn config(root: &Node) -> Option<Flaw> {
    let profile = root
        .member("profile")
        .map(|it| Flaw::new("a top-level `profile`, which `-p NAME` has replaced", it.origin()));
    profile.or_else(|| project_config(root))
}

/// In a project's file, `profile` is ignored.
pub fn project_config(root: &Node) -> Option<Flaw> {
    shapes().flaw("Config", root).or_else(|| hooks(root))
}

/// Here an invalid matcher is fatal too.
pub fn requirements(root: &Node) -> Option<Flaw> {
    let is_invalid = |it: &&Member| {
        it.value.as_str().is_some_and(|text| matches!(matcher::compile(text), Pattern::Never(_)))
    };
    let events = known_events(root)
        .filter(|listed| CODEX.events.named(&listed.key).is_some_and(|it| it.takes_matcher));
    let invalid = events.flat_map(entries::under).filter_map(|entry| entry.matcher).find(is_invalid);
    let invalid = invalid.map(|it| Flaw::new("a matcher that is not a valid regex", it.origin()));
    shapes().flaw("Requirements", root).or_else(|| hooks(root)).or(invalid)
}

/// Whatever is under an unknown event is never looked at.
fn known_events(root: &Node) -> impl Iterator<Item = &Member> {
    root.members_of("hooks").iter().filter(|listed| CODEX.events.named(&listed.key).is_some())
}

fn hooks(root: &Node) -> Option<Flaw> {
    known_events(root).find_map(|listed| match listed.repeated {
        true => Some(Flaw::new(format!("the key `{}` twice in one object", listed.key), listed.origin())),
        false => shapes().member_flaw("Groups", listed),
    })
}
