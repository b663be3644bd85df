//! The config files and folders, in the order in which OpenCode merges them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::merge::{merged, nested};
use super::schema;
use super::session::Session;
use crate::hosts::in_process::has_ending;
use crate::hosts::kit::Document;
use crate::hosts::tables::OPENCODE;
use crate::machine::{Machine, Read, Step};
use crate::model::{Fact, Origin, Scope, Setup, Source};
use crate::syntax::document::{self, Data, Format, JsonDialect, Loaded, Node};

const FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const FORMAT: Format = Format::Json(JsonDialect::LENIENT);
/// How far below `agents/` and `commands/` Markdown files are sought.
const NESTING: usize = 4;

pub struct Layer {
    pub content: Content,
    pub scope: Scope,
    /// No: a switch drops it. It is kept to explain what is lost.
    pub loads: Fact,
}

pub enum Content {
    /// A config document, and the folder that its paths are relative to.
    Document { node: Node, base: PathBuf },
    /// A folder of plugins, tools, agents and commands.
    Folder(PathBuf),
}

pub struct Config {
    pub layers: Vec<Layer>,
    /// Every document and agent file that loads, merged.
    pub merged: Node,
}

struct Reader<'a> {
    machine: &'a Machine,
    setup: &'a mut Setup,
    config: Config,
}

impl Config {
    pub fn read(session: &Session, setup: &mut Setup) -> Self {
        let machine = session.machine;
        let merged = Node::empty(&session.cwd);
        let mut reader = Reader { machine, setup, config: Self { layers: Vec::new(), merged } };
        let (always, in_project) =
            (Fact::yes("OpenCode reads this at every start."), session.loads_project());
        let named = |variable| machine.env_path(variable).map(|path| session.cwd.join(path));
        let (user, in_home) = (OPENCODE.place(machine, "user"), machine.home().join(".opencode"));

        reader.file(&user.join("config.json"), Scope::User, &always);
        reader.files(&user, Scope::User, &always);
        if let Some(path) = named("OPENCODE_CONFIG") {
            reader.file(&path, Scope::Flag, &always);
        }
        for folder in session.project_folders().iter().rev() {
            reader.files(folder, Scope::Project, &in_project);
        }
        reader.folder(&user, Scope::User, &always);
        let dotted = session.project_folders().into_iter().map(|folder| folder.join(".opencode"));
        let mut folders: Vec<_> = dotted.map(|folder| (folder, Scope::Project, &in_project)).collect();
        let others = [(Some(in_home), Scope::User), (named("OPENCODE_CONFIG_DIR"), Scope::Flag)];
        for (folder, scope) in others.into_iter().filter_map(|(folder, scope)| Some((folder?, scope))) {
            match folders.iter_mut().find(|(listed, ..)| *listed == folder) {
                Some(listed) => *listed = (folder, scope, &always),
                None => folders.push((folder, scope, &always)),
            }
        }
        for (folder, scope, loads) in folders.into_iter().filter(|(folder, ..)| machine.exists(folder)) {
            reader.files(&folder, scope, loads);
            reader.folder(&folder, scope, loads);
        }
        if let Some(text) = machine.env("OPENCODE_CONFIG_CONTENT") {
            reader.inline(text, &session.cwd, &always);
        }
        reader.files(&OPENCODE.place(machine, "managed"), Scope::Managed, &always);
        reader.config
    }

    pub fn folders(&self) -> impl Iterator<Item = (&Path, &Layer)> {
        self.layers.iter().filter_map(|layer| match &layer.content {
            Content::Folder(folder) => Some((folder.as_path(), layer)),
            Content::Document { .. } => None,
        })
    }

    pub fn documents(&self) -> impl Iterator<Item = (&Node, &Layer)> {
        self.layers.iter().filter_map(|layer| match &layer.content {
            Content::Document { node, .. } => Some((node, layer)),
            Content::Folder(_) => None,
        })
    }
}

impl Reader<'_> {
    fn files(&mut self, folder: &Path, scope: Scope, loads: &Fact) {
        for name in FILES {
            self.file(&folder.join(name), scope, loads);
        }
    }

    fn file(&mut self, path: &Path, scope: Scope, loads: &Fact) {
        self.setup.config_files.push(path.to_owned());
        match self.machine.read(path) {
            Read::Text(source) if !source.text.is_empty() => {
                let loaded = parse(self.machine, &source);
                self.document(loaded, path.parent().unwrap_or(path), scope, loads);
            }
            Read::Unreadable(cause) if !loads.is_no() => self.setup.doubts.push(cause),
            Read::Text(_) | Read::Unreadable(_) | Read::Absent => {}
        }
    }

    fn inline(&mut self, text: &str, cwd: &Path, loads: &Fact) {
        if !text.is_empty() {
            let loaded =
                parse_unquotable(&substituted(self.machine, text), Path::new("OPENCODE_CONFIG_CONTENT"));
            self.document(loaded, cwd, Scope::Flag, loads);
        }
    }

    fn document(&mut self, loaded: Loaded, base: &Path, scope: Scope, loads: &Fact) {
        if let Loaded::Rejected(file) = &loaded {
            self.machine.skip(file.at.path(), &file.problem);
        }
        let (node, doubt) = match Document::of(loaded).map(|file| Some(file?.checked(schema::problem))) {
            Ok(Some(Document { node, flaw })) => (Some(node), flaw.map(|flaw| flaw.fatal(&OPENCODE))),
            absent => (None, absent.err()),
        };
        self.setup.doubts.extend(doubt.filter(|_| !loads.is_no()));
        let Some(node) = node.filter(Node::is_map) else { return };
        if !loads.is_no() {
            self.config.merged = merged(&self.config.merged, &schema::normalised(&node));
        }
        let content = Content::Document { node, base: base.to_owned() };
        self.config.layers.push(Layer { content, scope, loads: loads.clone() });
    }

    /// An agent's Markdown file counts as its entry under `agent`.
    fn folder(&mut self, folder: &Path, scope: Scope, loads: &Fact) {
        self.config.layers.push(Layer {
            content: Content::Folder(folder.to_owned()),
            scope,
            loads: loads.clone(),
        });
        let kinds = ["agent", "agents", "mode", "modes"].into_iter().filter(|_| !loads.is_no());
        for (name, path) in kinds.flat_map(|kind| markdown_files(self.machine, &folder.join(kind))) {
            match document::load(self.machine, &path, Format::Frontmatter) {
                Loaded::Parsed(agent) if agent.is_map() => {
                    let document = nested("agent", nested(&name, agent));
                    self.config.merged = merged(&self.config.merged, &schema::normalised(&document));
                    self.setup.config_files.push(path);
                }
                Loaded::Unreadable(cause) => self.setup.doubts.push(cause),
                Loaded::Parsed(_) | Loaded::Rejected(_) | Loaded::Absent => {}
            }
        }
    }
}

/// Each with its name: the path below `top`, without the ending.
pub fn markdown_files(machine: &Machine, top: &Path) -> Vec<(String, PathBuf)> {
    let found = machine.find(top, NESTING, |path| Step::take_if(has_ending(path, &["md"]))).paths;
    let name = |path: &Path| Some(path.strip_prefix(top).ok()?.with_extension("").to_str()?.to_owned());
    found.into_iter().filter_map(|path| Some((name(&path)?, path))).collect()
}

/// OpenCode replaces `{env:NAME}` before it parses. Doing so afterwards keeps the values out of excerpts.
fn parse(machine: &Machine, source: &Arc<Source>) -> Loaded {
    match document::parse(source, FORMAT) {
        loaded if !source.text.contains("{env:") => loaded,
        Loaded::Parsed(node) => Loaded::Parsed(with_variables(machine, &node)),
        _ => parse_unquotable(&substituted(machine, &source.text), &source.path),
    }
}

/// Parses text that holds the environment's values, and keeps none of it for excerpts.
pub fn parse_unquotable(text: &str, name: &Path) -> Loaded {
    let at = Origin::file(name);
    match document::parse(&Source::new(name, text), FORMAT) {
        Loaded::Parsed(node) => Loaded::Parsed(Node::from_json(&node.to_json(), &at)),
        Loaded::Rejected(rejection) => {
            Loaded::Rejected(document::Rejection { at, salvage: None, ..rejection })
        }
        other @ (Loaded::Absent | Loaded::Unreadable(_)) => other,
    }
}

fn with_variables(machine: &Machine, node: &Node) -> Node {
    let data = match node.data() {
        Data::Text(text) => Data::Text(substituted(machine, text)),
        Data::List(items) => Data::List(items.iter().map(|item| with_variables(machine, item)).collect()),
        _ => {
            return node.with_members(|it| {
                Some((substituted(machine, &it.key), with_variables(machine, &it.value)))
            });
        }
    };
    Node::new(node.origin(), data)
}

fn substituted(machine: &Machine, text: &str) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, (name, after))) =
        rest.split_once("{env:").and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
    {
        done.extend([before, machine.env(name).unwrap_or_default()]);
        rest = after;
    }
    done + rest
}
