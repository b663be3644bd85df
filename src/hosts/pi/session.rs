//! One start of pi: its flags, and the two settings files.

use std::path::{Path, PathBuf};

use crate::hosts::Launch;
use crate::hosts::kit::Document;
use crate::hosts::kit::flags::Flags;
use crate::hosts::kit::shape::shapes;
use crate::hosts::tables::PI;
use crate::machine::Machine;
use crate::model::{Cause, Fact, Scope};
use crate::syntax::document::{self, Format, JsonDialect, Node};

pub const JSON: Format = Format::Json(JsonDialect::WITH_BOM);

pub struct Session<'a> {
    pub machine: &'a Machine,
    pub flags: Flags,
    pub cwd: &'a Path,
    pub user: Settings,
    /// pi's project is the start folder alone.
    pub project: Settings,
}

/// A config folder and its `settings.json`.
pub struct Settings {
    pub folder: PathBuf,
    pub scope: Scope,
    /// For a dropped file, what could be made out of it.
    written: Option<Node>,
    /// No: pi drops the file. Unknown: census cannot read it.
    pub loads: Fact,
}

pub fn agent_folder(machine: &Machine, flag: Option<&str>, cwd: &Path) -> PathBuf {
    let named = flag.or(machine.env("PI_CODING_AGENT_DIR")).filter(|folder| !folder.is_empty());
    machine.expand(named.unwrap_or("~/.pi/agent"), cwd)
}

impl<'a> Session<'a> {
    pub fn of(Launch { machine, project, args }: Launch<'a>) -> Self {
        let flags = PI.flags(args);
        let user =
            Settings::read(machine, agent_folder(machine, flags.value("--agent-dir"), project), Scope::User);
        let local = Settings::read(machine, project.join(".pi"), Scope::Project);
        Self { machine, flags, cwd: project, user, project: local }
    }

    pub fn is_offline(&self) -> bool {
        let is_true = |value: &str| ["1", "true", "yes"].contains(&&*value.to_lowercase());
        self.flags.has("--offline") || self.machine.env("PI_OFFLINE").is_some_and(is_true)
    }

    /// The settings that may count, the project's last.
    pub fn settings(&self, trust: &Fact) -> impl DoubleEndedIterator<Item = &Settings> {
        [&self.user].into_iter().chain((!trust.is_no()).then_some(&self.project))
    }
}

impl Settings {
    pub fn read(machine: &Machine, folder: PathBuf, scope: Scope) -> Self {
        let (written, loads) = load(machine, &folder.join("settings.json"));
        Self { folder, scope, written, loads }
    }

    /// A setting that is in force.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.written.as_ref().filter(|_| self.loads.is_yes())?.get(key)
    }

    /// An entry of the wrong type, over which pi crashes at start.
    pub fn fatal_entry(&self) -> Option<Cause> {
        [("extensions", "Extensions"), ("packages", "Packages")].into_iter().find_map(|(key, shape)| {
            let list =
                self.written.as_ref().filter(|_| self.get(key).is_some_and(Node::is_list))?.member(key)?;
            Some(shapes!("pi").member_flaw(shape, list)?.fatal(&PI))
        })
    }

    /// A list's items, even in a dropped file.
    pub fn written(&self, key: &str) -> &[Node] {
        self.written.as_ref().and_then(|settings| settings.get(key)).map_or(&[], Node::items)
    }
}

/// A JSON file that pi drops with a warning when it does not parse.
pub fn load(machine: &Machine, path: &Path) -> (Option<Node>, Fact) {
    let reads = Fact::yes("pi reads the file.");
    match Document::of(document::load(machine, path, JSON)) {
        Ok(Some(Document { node, flaw: Some(flaw) })) if !flaw.at.source.text.is_empty() => {
            (Some(node), flaw.dropped(&PI, machine, "the whole file").no())
        }
        Ok(file) => (file.map(|file| file.node), reads),
        Err(cause) => (None, cause.unknown()),
    }
}
