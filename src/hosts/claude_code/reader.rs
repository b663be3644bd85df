//! Gathers what one start of the host finds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::provider::{Provider, Registration};
use super::session::{JSON, Session};
use crate::hosts::kit::{Document, Flaw, files};
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Fact, Origin, Scope, Setup, Source};
use crate::syntax::document::{self, Format, Loaded, Node, Reading};

pub struct Reader<'a> {
    pub session: &'a Session<'a>,
    pub registrations: Vec<Registration>,
    /// All but the hooks, which join it once the off switches are applied.
    pub setup: Setup,
}

impl<'a> Reader<'a> {
    pub fn new(session: &'a Session<'a>) -> Self {
        let mut setup = Setup::empty();
        setup.doubts.extend(session.state_flaw.clone());
        Self { session, registrations: Vec::new(), setup }
    }

    /// `None` when the file is absent, or unreadable, which puts every label in doubt.
    pub fn load(&mut self, path: &Path, reading: impl Into<Reading>) -> Option<Document> {
        self.accept(document::load(self.session.machine, path, reading))
    }

    /// A flag's value: JSON, or the path of a file that holds it.
    pub fn load_argument(&mut self, flag: &str, value: &str) -> Option<Document> {
        if value.trim_start().starts_with('{') {
            return self.parse(&Source::new(flag, value), JSON);
        }
        let Session { machine, start, .. } = *self.session;
        let path = machine.expand(value, start);
        if !machine.exists(&path) && !machine.hides(&path) {
            let cause = CLAUDE_CODE.cause_with("flag-file-missing", &[("flag", &flag)]);
            self.setup.doubts.push(cause.at(Origin::file(&path)));
        }
        self.load(&path, JSON)
    }

    pub fn parse(&mut self, source: &Arc<Source>, format: Format) -> Option<Document> {
        self.accept(document::parse(source, format))
    }

    fn accept(&mut self, loaded: Loaded) -> Option<Document> {
        let loaded = match loaded {
            // An empty file is an empty object.
            Loaded::Rejected(file) if is_blank(&file.at.source) => {
                Loaded::Parsed(Node::empty(file.at.path()))
            }
            loaded => loaded,
        };
        files::or_doubt(Document::of(loaded), &mut self.setup).map(Document::object)
    }

    /// Whether the host keeps what a flaw would cost, which `lost` names. Reports the loss.
    pub fn unless_flawed(&mut self, provider: &Provider, flaw: Option<Flaw>, lost: &str) -> Provider {
        let Some(flaw) = flaw.filter(|_| !provider.live.is_no()) else { return provider.clone() };
        let cause = flaw.dropped(&CLAUDE_CODE, self.session.machine, lost);
        self.setup.findings.push(cause.clone());
        provider.and(cause.no())
    }

    pub fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        files::list(self.session.machine, folder, &mut self.setup)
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

/// A file that the host loads, or may load.
pub struct Layer {
    pub scope: Scope,
    pub node: Node,
    /// Never no.
    pub live: Fact,
}
