//! Gathers what one start of the host finds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::provider::{Provider, Registration};
use super::schema::Flaw;
use super::session::{JSON, Session};
use crate::machine::{InputState, Read};
use crate::model::{Cause, Code, Fact, Origin, Scope, Setup, Source};
use crate::syntax::document::{self, Data, Format, Loaded, Node, Reading};

pub struct Reader<'a> {
    pub session: &'a Session<'a>,
    pub registrations: Vec<Registration>,
    /// All but the hooks, which join it once the off switches are applied.
    pub setup: Setup,
}

/// A file's content, or what can be salvaged from it and why the host refuses it.
pub struct Document {
    pub node: Node,
    pub flaw: Option<Flaw>,
}

impl<'a> Reader<'a> {
    pub fn new(session: &'a Session<'a>) -> Self {
        let mut setup = Setup::empty();
        setup.doubts.extend(session.state_flaw.clone());
        Self { session, registrations: Vec::new(), setup }
    }

    /// `None` when the file is absent, or unreadable, which puts every label in doubt.
    pub fn text(&mut self, path: &Path) -> Option<Arc<Source>> {
        match self.session.machine.read(path) {
            Read::Absent => None,
            Read::Text(source) => Some(source),
            Read::Unreadable(cause) => {
                self.setup.doubts.push(cause);
                None
            }
        }
    }

    pub fn load(&mut self, path: &Path, reading: impl Into<Reading>) -> Option<Document> {
        let reading = reading.into();
        match document::load(self.session.machine, path, reading) {
            // An empty file is an empty object.
            Loaded::Rejected(file) if is_blank(&file.at.source) => {
                self.parse(&file.at.source, reading.format)
            }
            loaded => self.accept(loaded, path),
        }
    }

    /// A flag's value: JSON, or the path of a file that holds it.
    pub fn load_argument(&mut self, flag: &str, value: &str) -> Option<Document> {
        if value.trim_start().starts_with('{') {
            return self.parse(&Source::new(flag, value), JSON);
        }
        let Session { machine, start, .. } = *self.session;
        let path = machine.expand(value, start);
        if !machine.exists(&path) && !machine.hides(&path) {
            let text = format!("Claude Code exits, because the file that `{flag}` names does not exist.");
            let cause = Cause::new(Code::HOST_REFUSES_TO_START, text).fix("Correct the path.");
            self.setup.doubts.push(cause.at(Origin::file(&path)));
        }
        self.load(&path, JSON)
    }

    pub fn parse(&mut self, source: &Arc<Source>, format: Format) -> Option<Document> {
        if is_blank(source) {
            return Some(Document { node: empty(&source.path), flaw: None });
        }
        self.accept(document::parse(source, format), &source.path)
    }

    fn accept(&mut self, loaded: Loaded, path: &Path) -> Option<Document> {
        match loaded {
            Loaded::Absent => None,
            Loaded::Parsed(node) => {
                Some(Document { flaw: Flaw::unless_object(&node, "the top-level object"), node })
            }
            Loaded::Rejected(rejection) => Some(Document {
                flaw: Some(Flaw::of_syntax(&rejection)),
                node: rejection.salvage.unwrap_or_else(|| empty(path)),
            }),
            Loaded::Unreadable(cause) => {
                self.setup.doubts.push(cause);
                None
            }
        }
    }

    pub fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        self.session.machine.try_list(folder).unwrap_or_else(|cause| {
            self.setup.doubts.push(cause);
            Vec::new()
        })
    }

    /// The cause for a file that the host goes on without.
    pub fn dropped(&self, flaw: Flaw, lost: &str) -> Cause {
        self.session.machine.log(
            flaw.at.path(),
            InputState::Skipped,
            Some(format!("Claude Code drops it: {}", flaw.what)),
        );
        let text = format!("Claude Code drops {lost} because of {}, and the session goes on.", flaw.what);
        Cause::new(Code::FILE_DROPPED, text).fix(flaw.fix).at(flaw.at)
    }

    /// Registers a file's hooks, also those that are out of place, so that their loss can be named.
    pub fn register_file(&mut self, file: &Node, provider: &Provider) {
        if let Some(hooks) = file.member("hooks") {
            self.register_member(hooks, provider);
        }
        self.register_strays(file, provider);
    }
}

fn is_blank(source: &Source) -> bool {
    source.text.trim_start_matches('\u{feff}').trim().is_empty()
}

fn empty(path: &Path) -> Node {
    Node::new(Origin::file(path), Data::Map(Vec::new()))
}

/// A file that the host loads, or may load.
pub struct Layer {
    pub scope: Scope,
    pub node: Node,
    /// Never no.
    pub live: Fact,
}
