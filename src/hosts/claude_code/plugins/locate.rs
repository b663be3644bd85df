//! Where an enabled plugin's files are: marketplace records, install records and the cache.

use std::path::{Path, PathBuf};

use crate::hosts::claude_code::reader::Reader;
use crate::hosts::claude_code::schema;
use crate::hosts::claude_code::session::JSON;
use crate::hosts::claude_code::settings::View;
use crate::hosts::kit::environment::is_on;
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::{Os, normalize};
use crate::syntax::document::Node;

/// The plugins folder, or a read-only seed with the same layout.
pub struct Store {
    folder: PathBuf,
    is_seed: bool,
    marketplaces: Option<Node>,
    installed: Option<Node>,
}

pub struct Located {
    /// Also for a plugin that does not load, so that its hooks can be named.
    pub folder: Option<PathBuf>,
    /// Its entry in the marketplace.
    pub listing: Option<Node>,
    pub standing: Standing,
}

pub enum Standing {
    Loads,
    /// The host has yet to copy it into the cache.
    Uncached,
    /// Why not, as a clause.
    Absent(&'static str),
}

impl Store {
    pub fn all(reader: &mut Reader, settings: View) -> Vec<Self> {
        let session = reader.session;
        let machine = session.machine;
        let variable = |name| settings.host_variable(session, name);
        let is_cowork = variable("CLAUDE_CODE_USE_COWORK_PLUGINS").is_some_and(|value| is_on(&value));
        let usual = session.config.join(if is_cowork { "cowork_plugins" } else { "plugins" });
        let own = variable("CLAUDE_CODE_PLUGIN_CACHE_DIR")
            .map_or(usual, |path| machine.expand(&path, session.start));
        let separator = if machine.os() == Os::Windows { ';' } else { ':' };
        let seeds = variable("CLAUDE_CODE_PLUGIN_SEED_DIR").unwrap_or_default();
        let seeds = seeds.split(separator);
        let seeds =
            seeds.filter(|path| !path.is_empty()).map(|path| (machine.expand(path, session.start), true));
        let open = |(folder, is_seed): (PathBuf, bool)| Self {
            marketplaces: valid(reader, &folder.join("known_marketplaces.json"), "Object"),
            installed: valid(reader, &folder.join("installed_plugins.json"), "Installed"),
            folder,
            is_seed,
        };
        [(own, false)].into_iter().chain(seeds).map(open).collect()
    }

    pub fn marketplace_source(&self, market: &str) -> Option<&Node> {
        self.marketplaces.as_ref()?.at(&[market, "source"])
    }

    /// `by_user`: the user's own settings enable it, which makes up for a missing install record.
    pub fn locate(&self, reader: &mut Reader, id: &str, by_user: bool) -> Located {
        let session = reader.session;
        let machine = session.machine;
        let (name, market) = id.rsplit_once('@').unwrap_or((id, ""));
        let records = self.installed.as_ref().and_then(|installed| installed.at(&["plugins", id]));
        // The first version of the file had one record for each plugin.
        let records = records.map_or(&[][..], Node::one_or_many);
        let is_for_here = |record: &&Node| {
            record
                .str("projectPath")
                .is_none_or(|path| [session.start, session.project_key()].contains(&Path::new(path)))
        };
        let path_of =
            |record: &Node| record.str("installPath").map(PathBuf::from).filter(|path| machine.is_dir(path));
        let absent = |why| Located {
            folder: records.iter().find_map(path_of),
            listing: None,
            standing: Standing::Absent(why),
        };

        let known = self.marketplaces.as_ref().and_then(|known| known.get(market));
        let Some(known) = known.filter(|known| schema::shapes().flaw("KnownMarketplace", known).is_none())
        else {
            return absent("known_marketplaces.json has no record of its marketplace");
        };
        let location = match known.str("installLocation").filter(|_| !self.is_seed) {
            Some(location) => PathBuf::from(location),
            None => self.folder.join("marketplaces").join(market),
        };
        let catalogue = if machine.is_file(&location) {
            location.clone()
        } else {
            location.join(".claude-plugin/marketplace.json")
        };
        let Some(catalogue) = valid(reader, &catalogue, "Marketplace") else {
            return absent("its marketplace has no valid marketplace.json");
        };
        let listed = catalogue.items_of("plugins");
        let Some(listing) = listed.iter().find(|entry| entry.str("name") == Some(name)) else {
            return absent("its marketplace no longer lists it");
        };
        let found =
            |folder, standing| Located { folder: Some(folder), listing: Some(listing.clone()), standing };

        let source = listing
            .str("source")
            .map(|source| normalize(&location.join(source)))
            .filter(|path| machine.is_dir(path));
        if known.at(&["source", "source"]).and_then(Node::as_str) == Some("directory")
            && listing.str("source").is_some()
        {
            return source.map_or_else(
                || absent("its source folder is gone"),
                |source| found(source, Standing::Loads),
            );
        }
        match (records.iter().find(is_for_here), source) {
            (Some(record), _) => path_of(record)
                .map_or_else(|| absent("its installed files are gone"), |path| found(path, Standing::Loads)),
            (None, _) if !records.is_empty() => absent("it is installed only for another project"),
            (None, None) => absent("it is not installed"),
            (None, Some(source)) if !by_user => found(source, Standing::Absent("it is not installed")),
            (None, Some(source)) => {
                let manifest = valid(reader, &source.join(".claude-plugin/plugin.json"), "Object");
                let version =
                    manifest.as_ref().and_then(|manifest| manifest.str("version")).or(listing.str("version"));
                let cached =
                    version.map(|version| self.folder.join("cache").join(market).join(name).join(version));
                match cached.filter(|cached| machine.is_dir(cached)) {
                    Some(cached) => found(cached, Standing::Loads),
                    None => found(source, Standing::Uncached),
                }
            }
        }
    }
}

fn valid(reader: &mut Reader, path: &Path, shape: &str) -> Option<Node> {
    let file = reader.load(path, JSON)?;
    let Some(flaw) = file.flaw.or_else(|| schema::shapes().flaw(shape, &file.node)) else {
        return Some(file.node);
    };
    let cause = flaw.dropped(&CLAUDE_CODE, reader.session.machine, "this list of plugins");
    if !reader.setup.findings.contains(&cause) {
        reader.setup.findings.push(cause);
    }
    None
}
