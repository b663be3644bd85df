//! What one plugin's folder holds.

use std::path::{Path, PathBuf};

use crate::hosts::claude_code::keys::Shape;
use crate::hosts::claude_code::provider::{Provider, Registration};
use crate::hosts::claude_code::reader::Reader;
use crate::hosts::claude_code::schema::{self, Flaw};
use crate::hosts::claude_code::session::JSON;
use crate::machine::normalize;
use crate::model::{Cause, Code, Fact, FailureMode, Handler, Hook, Matcher, Pattern, Phase, TOOL_CHANNEL};
use crate::syntax::document::{Format, JsonDialect, Node};

pub const MANIFEST: &str = ".claude-plugin/plugin.json";
const HOOKS_FILE: &str = "hooks/hooks.json";
/// The event in which a hook module can refuse a call.
const MODULE_EVENT: &str = "tool.call";

pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
    /// Its manifest and its marketplace entry, which can each name its parts.
    declarations: Vec<Node>,
    flaw: Option<Flaw>,
}

impl Plugin {
    pub fn open(reader: &mut Reader, folder: &Path, listing: Option<Node>) -> Self {
        let manifest = reader.load(&folder.join(MANIFEST), JSON);
        let flaw = manifest.as_ref().and_then(|file| file.flaw.clone().or_else(|| manifest_flaw(&file.node)));
        let declarations: Vec<Node> = manifest.map(|file| file.node).into_iter().chain(listing).collect();
        let named = declarations.iter().find_map(|declaration| declaration.str("name")).map(str::to_owned);
        let name =
            named.unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
        Self { name, folder: folder.to_owned(), declarations, flaw }
    }

    /// The paths and inline values that it declares under a key.
    pub fn declared<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Node> {
        self.declarations.iter().filter_map(move |declaration| declaration.get(key)).flat_map(one_or_many)
    }

    /// Its files or folders of one kind: the usual one, and those that it declares.
    pub fn paths(&self, usual: &str, key: &str) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = Vec::new();
        for path in std::iter::once(usual).chain(self.declared(key).filter_map(Node::as_str)) {
            let path = normalize(&self.folder.join(path));
            paths.extend((!paths.contains(&path)).then_some(path));
        }
        paths
    }

    /// Registers its hooks. `None` when it does not load.
    pub fn register(self, reader: &mut Reader, provider: Provider) -> Option<(Self, Provider)> {
        let provider = unless_flawed(reader, &provider, self.flaw.clone(), "the whole plugin");
        for path in self.paths(HOOKS_FILE, "hooks") {
            let Some(file) = reader.load(&path, Format::Json(JsonDialect::STRICT)) else { continue };
            let flaw = file.flaw.or_else(|| schema::guard_flaw(&file.node));
            let provider = unless_flawed(reader, &provider, flaw, "the plugin's hooks file");
            reader.register_file(&file.node, &provider);
            for module in file.node.get("modules").map(Node::items).unwrap_or_default() {
                register_module(reader, module, &provider);
            }
        }
        for inline in self.declared("hooks").filter(|hooks| hooks.is_map()) {
            let provider = unless_flawed(reader, &provider, schema::hooks_flaw(inline), "the plugin's hooks");
            reader
                .register(inline.get("hooks").filter(|_| provider.live.is_no()).unwrap_or(inline), &provider);
        }
        (!provider.live.is_no()).then_some((self, provider))
    }
}

fn one_or_many(node: &Node) -> &[Node] {
    if node.is_list() { node.items() } else { std::slice::from_ref(node) }
}

fn unless_flawed(reader: &mut Reader, provider: &Provider, flaw: Option<Flaw>, lost: &str) -> Provider {
    let Some(flaw) = flaw.filter(|_| !provider.live.is_no()) else { return provider.clone() };
    let cause = reader.dropped(flaw, lost);
    reader.setup.findings.push(cause.clone());
    provider.and(Fact::No(cause))
}

fn manifest_flaw(manifest: &Node) -> Option<Flaw> {
    let is_name = |name: &str| !name.is_empty() && !name.contains(' ');
    if !manifest.str("name").is_some_and(is_name) {
        return Some(Flaw::new(
            "a manifest without a valid `name`",
            "Give it a `name` without spaces.",
            manifest.origin(),
        ));
    }
    let mut paths = manifest.get("hooks").into_iter().flat_map(one_or_many);
    let bare = paths.find(|path| path.as_str().is_some_and(|path| !path.starts_with("./")));
    let bare = bare.map(|path| {
        Flaw::new("a `hooks` path that does not start with `./`", "Start it with `./`.", path.origin())
    });
    bare.or_else(|| Flaw::unless(manifest.member("version")?, Shape::Text))
}

fn register_module(reader: &mut Reader, entry: &Node, provider: &Provider) {
    let Some(spec) = entry.as_str() else { return };
    let path = normalize(&entry.path().with_file_name(spec));
    let installed = if reader.session.machine.is_file(&path) {
        Fact::yes("The module is there.")
    } else {
        Fact::No(Cause::new(
            Code::PROGRAM_MISSING,
            format!("The hook module {} does not exist.", path.display()),
        ))
    };
    let hook = Hook {
        origin: entry.origin(),
        scope: provider.scope,
        plugin: provider.plugin.as_ref().map(|plugin| plugin.id.clone()),
        event: MODULE_EVENT.to_owned(),
        phase: Phase::PreAction,
        channel: TOOL_CHANNEL.to_owned(),
        matcher: Matcher::implied(Pattern::Code),
        handler: Handler::Module { path: Some(path), spec: spec.to_owned(), installed },
        on_failure: FailureMode::Open,
        timeout: None,
        live: provider.live.clone(),
        limits: Vec::new(),
        warnings: Vec::new(),
    };
    reader.registrations.push(Registration { hook, provider: provider.clone(), condition: None });
}
