//! What one plugin's folder holds.

use std::path::{Path, PathBuf};

use crate::hosts::claude_code::provider::{Provider, Registration};
use crate::hosts::claude_code::reader::Reader;
use crate::hosts::claude_code::schema;
use crate::hosts::claude_code::session::JSON;
use crate::hosts::in_process::Module;
use crate::hosts::kit::{Document, Flaw};
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::normalize;
use crate::model::{Fact, FailureMode, distinct};
use crate::syntax::document::{self, Format, JsonDialect, Member, Node};

pub const MANIFEST: &str = ".claude-plugin/plugin.json";
const HOOKS_FILE: &str = "hooks/hooks.json";
/// The event in which a hook module can refuse a call.
const MODULE_EVENT: &str = "tool.call";

pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
    /// Its manifest and its marketplace entry, which can each name its parts.
    declarations: Vec<Node>,
    /// Its entry's own `hooks`, which take the place of all others, or why the host ignores them.
    listed_hooks: Option<Document>,
    hook_files: Vec<Document>,
    /// What costs the whole plugin.
    flaw: Option<Flaw>,
}

impl Plugin {
    pub fn open(reader: &mut Reader, folder: &Path, listing: Option<Node>) -> Self {
        let manifest = reader.load(&folder.join(MANIFEST), JSON);
        let flaw = manifest.as_ref().and_then(|file| file.flaw.clone().or_else(|| manifest_flaw(&file.node)));
        let ignored = listing
            .as_ref()
            .and_then(|listing| schema::shapes().flaw("Listing", listing).or_else(|| inline_flaw(listing)));
        let listed_hooks = listing
            .as_ref()
            .and_then(|listing| listing.get("hooks"))
            .filter(|hooks| hooks.as_str().is_none());
        let listed_hooks = listed_hooks.map(|hooks| Document { node: hooks.clone(), flaw: ignored.clone() });
        let listing = listing.filter(|_| ignored.is_none());
        let flaw = flaw.or_else(|| manifest.as_ref().and(conflict(listing.as_ref()?)));

        let declared = manifest.iter().filter_map(|file| file.node.get("hooks")).flat_map(Node::one_or_many);
        let hook_files: Vec<Document> = within(folder, HOOKS_FILE, declared)
            .iter()
            .filter_map(|path| reader.load(path, Format::Json(JsonDialect::STRICT)))
            .collect();
        let flaw = flaw.or_else(|| {
            hook_files.iter().find_map(|file| schema::guard_flaw(&file.node).filter(|_| file.flaw.is_none()))
        });

        let declarations: Vec<Node> = manifest.map(|file| file.node).into_iter().chain(listing).collect();
        let named = declarations.iter().find_map(|declaration| declaration.str("name")).map(str::to_owned);
        let name =
            named.unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
        Self { name, folder: folder.to_owned(), declarations, listed_hooks, hook_files, flaw }
    }

    /// Its marketplace entry, if it has no manifest.
    pub fn manifest(&self) -> Option<&Node> {
        self.declarations.first()
    }

    pub fn is_sound(&self) -> bool {
        self.flaw.is_none()
    }

    /// The paths and inline values that it declares under a key.
    pub fn declared<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Node> {
        self.declarations
            .iter()
            .filter_map(move |declaration| declaration.get(key))
            .flat_map(Node::one_or_many)
    }

    /// Its files or folders of one kind: the usual one, and those that it declares.
    pub fn paths(&self, usual: &str, key: &str) -> Vec<PathBuf> {
        within(&self.folder, usual, self.declared(key))
    }

    /// Registers its hooks. `None` when it does not load.
    pub fn register(self, reader: &mut Reader, given: Provider) -> Option<(Self, Provider)> {
        let provider = reader.unless_flawed(&given, self.flaw.clone(), "the plugin's hooks");
        let mut own = provider.clone();
        if let Some(Document { node, flaw }) = &self.listed_hooks {
            let listed = reader.unless_flawed(&provider, flaw.clone(), "the plugin's marketplace entry");
            reader.register(node, &listed);
            if flaw.is_none() {
                let cause = CLAUDE_CODE.cause("listed-hooks");
                own = own.and(cause.at(node.origin()).no());
            }
        }
        for file in &self.hook_files {
            let flaw = file.flaw.clone().or_else(|| schema::shapes().flaw("HooksFile", &file.node));
            let provider = reader.unless_flawed(&own, flaw, "the plugin's hooks file");
            reader.register_file(&file.node, &provider);
            for module in file.node.items_of("modules") {
                register_module(reader, module, &provider);
            }
        }
        let strays = CLAUDE_CODE
            .list("stray_hooks_files")
            .iter()
            .filter(|_| self.hook_files.is_empty() && own.live.is_yes());
        for name in strays {
            let Some(file) = document::peek(reader.session.machine, &self.folder.join(name), JSON) else {
                continue;
            };
            let cause = CLAUDE_CODE.cause_with("stray-hooks-file", &[("name", &name)]);
            reader.register_file(&file, &own.and(Fact::No(cause.at(file.origin()))));
        }
        let manifest = self.manifest().filter(|manifest| manifest.path().ends_with(MANIFEST));
        let inline =
            manifest.and_then(|manifest| manifest.get("hooks")).into_iter().flat_map(Node::one_or_many);
        for inline in inline.filter(|hooks| hooks.is_map()) {
            reader.register(inline.get("hooks").filter(|_| own.live.is_no()).unwrap_or(inline), &own);
        }
        // A bad hook may leave the plugin's servers and skills in place, and they are routes.
        let only_hooks = self
            .flaw
            .as_ref()
            .is_some_and(|flaw| self.hook_files.iter().any(|file| file.node.path() == flaw.at.path()));
        let provider = if only_hooks { given } else { provider };
        (!provider.live.is_no()).then_some((self, provider))
    }
}

fn within<'a>(folder: &Path, usual: &'a str, declared: impl Iterator<Item = &'a Node>) -> Vec<PathBuf> {
    let written = std::iter::once(usual).chain(declared.filter_map(Node::as_str));
    distinct(written.map(|path| normalize(&folder.join(path))))
}

fn manifest_flaw(manifest: &Node) -> Option<Flaw> {
    let options = manifest.members_of("userConfig");
    let odd_option = || {
        let is_odd = |option: &&Member| {
            let choices = option.value.get("options");
            let is_chosen = |choices: &Node| match option.value.str("default") {
                Some(default) => choices.strings().any(|choice| choice == default),
                None => option.value.bool("required") == Some(true),
            };
            schema::shapes().misfit_json("Variable", &option.key.as_str().into()).is_some()
                || !choices.is_none_or(is_chosen)
        };
        let option = options.iter().find(is_odd)?;
        let fix = "Name it with letters, digits and `_`, and make its `default` one of its `options`.";
        Some(Flaw::new(format!("the option `{}`", option.key), option.key_origin.clone()).fix(fix))
    };
    schema::shapes().flaw("Manifest", manifest).or_else(odd_option).or_else(|| inline_flaw(manifest))
}

fn inline_flaw(declaration: &Node) -> Option<Flaw> {
    schema::guard_flaw(declaration)
        .or_else(|| declaration.get("hooks")?.items().iter().find_map(schema::hooks_flaw))
}

fn conflict(listing: &Node) -> Option<Flaw> {
    let mut parts = CLAUDE_CODE.list("plugin_parts").iter();
    let part = parts.find_map(|key| listing.member(key)).filter(|_| listing.bool("strict") == Some(false))?;
    let what = format!("`{}` in a marketplace entry with `\"strict\": false`, beside a manifest", part.key);
    Some(Flaw::new(what, part.origin()).fix("Remove `strict` from the entry."))
}

fn register_module(reader: &mut Reader, entry: &Node, provider: &Provider) {
    let Some(spec) = entry.as_str() else { return };
    let path = normalize(&entry.path().with_file_name(spec));
    let installed = if reader.session.machine.is_file(&path) {
        Fact::yes("The module is there.")
    } else {
        CLAUDE_CODE.cause_with("module-missing", &[("path", &path.display())]).no()
    };
    let (origin, spec, live) = (entry.origin(), spec.to_owned(), provider.live.clone());
    let module = Module {
        origin,
        scope: provider.scope,
        plugin: provider.plugin_id(),
        spec,
        path: Some(path),
        installed,
        live,
    };
    let hook = module.registered(MODULE_EVENT, FailureMode::Open);
    reader.registrations.push(Registration {
        hook,
        provider: provider.clone(),
        condition: None,
        entry: entry.clone(),
    });
}
