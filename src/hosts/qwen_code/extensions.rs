//! Extensions. A folder with a manifest is enough to load one.

use std::path::PathBuf;

use super::session::Session;
use crate::hosts::Launch;
use crate::hosts::kit::shape::shapes;
use crate::hosts::kit::{Document, Layer, entries, files, folders, matchers::is_truthy, name_of};
use crate::hosts::tables::QWEN_CODE;
use crate::machine::Machine;
use crate::model::{Fact, Scope, Setup};
use crate::syntax::document::{Format, JsonDialect, Node};

const STRICT: Format = Format::Json(JsonDialect::STRICT);

pub struct Extension {
    pub name: String,
    /// Where its files are: elsewhere, for a linked one.
    pub folder: PathBuf,
    pub manifest: Node,
    pub active: Fact,
}

pub fn load(session: &Session, setup: &mut Setup) -> Vec<Extension> {
    let folders = files::list(session.launch.machine, &session.user.join("extensions"), setup);
    folders.into_iter().filter_map(|folder| Extension::read(session, folder, setup)).collect()
}

impl Extension {
    fn read(session: &Session, installed: PathBuf, setup: &mut Setup) -> Option<Self> {
        let machine = session.launch.machine;
        let folder = folders::extension_folder(session.launch, &installed, "qwen", setup).0;
        let path = folder.join("qwen-extension.json");
        let file = files::load(machine, &path, STRICT, setup)?
            .checked(|it| shapes!("qwen-code").flaw("Manifest", it));
        setup.config_files.push(path);
        let name = file.node.str("name").unwrap_or(name_of(&folder)).to_owned();
        let mut active = enabled(session, &name, setup);
        active.require(file.flaw.map(|flaw| flaw.dropped(&QWEN_CODE, machine, "the extension").no()));
        let rival = files::parsed(machine, &folder.join("plugin.json"), STRICT, setup);
        active.require(rival.and_then(|it| QWEN_CODE.pitfalls("plugin", &it).next()).map(Fact::No));
        Some(Self { name, folder, manifest: file.node, active })
    }

    /// The file with its hooks: the manifest, the file that the manifest names, or the usual one.
    pub fn hooks(&self, machine: &Machine, setup: &mut Setup) -> Option<Layer> {
        let layer = |root, loaded| Some(Layer { scope: Scope::Plugin, root, loaded });
        if self.manifest.get("hooks").is_some_and(|it| it.as_str().is_none() && is_truthy(it)) {
            return layer(self.manifest.clone(), self.active.clone());
        }
        let names = Vec::from_iter(self.manifest.str("hooks").into_iter().chain(["hooks/hooks.json"]));
        let path = files::first(machine, &self.folder, &names)?;
        let Document { node, flaw } = files::load(machine, &path, STRICT, setup)?;
        let node = entries::under_hooks(node);
        let flaw = flaw.or_else(|| shapes!("qwen-code").flaw("HooksFile", &node));
        let dropped = flaw.map(|flaw| flaw.dropped(&QWEN_CODE, machine, "an extension's hooks file").no());
        layer(node, dropped.into_iter().fold(self.active.clone(), Fact::and))
    }
}

fn enabled(session: &Session, name: &str, setup: &mut Setup) -> Fact {
    let Launch { machine, project, .. } = session.launch;
    let enablement =
        files::parsed(machine, &session.user.join("extensions/extension-enablement.json"), STRICT, setup);
    if let Some(fact) = folders::switched(&QWEN_CODE, &session.flags, enablement.as_ref(), name, project) {
        return fact;
    }
    let store = files::parsed(machine, &session.user.join("extension-store/state.json"), STRICT, setup);
    let mut records = store.iter().flat_map(|store| store.members_of("extensions"));
    match records.find(|it| {
        it.value.str("name") == Some(name) && it.value.to_json().to_string().contains("\"disabled\"")
    }) {
        Some(record) => QWEN_CODE.cause("extension-store").at(record.origin()).unknown(),
        None => Fact::yes("The extension is enabled."),
    }
}
