//! Trusted folders and extensions, as Gemini CLI and the hosts that descend from it keep them.

use std::path::{Path, PathBuf};

use super::flags::Flags;
use super::{Launch, Profile, files};
use crate::machine::normalize;
use crate::model::{Fact, Setup};
use crate::syntax::document::{Format, JsonDialect, Member, Node};

/// The longest key wins, and on a tie the first.
pub fn trust_entry<'a>(launch: Launch, entries: &'a [Member]) -> Option<&'a Member> {
    entries
        .iter()
        .rev()
        .filter(|entry| covers(launch, entry))
        .max_by_key(|entry| entry.key.trim_end_matches('/').len())
}

fn covers(launch: Launch, entry: &Member) -> bool {
    let key = normalize(&launch.project.join(&entry.key));
    let folder: &Path = match entry.value.as_str() {
        Some("TRUST_PARENT") => key.parent().unwrap_or(&key),
        Some(_) | None => &key,
    };
    launch.project.starts_with(launch.machine.real(folder).as_deref().unwrap_or(folder))
}

/// The last of an extension's `overrides` that selects the folder, if that one turns it off.
fn disabling_rule<'a>(enablement: &'a Node, extension: &str, folder: &Path) -> Option<&'a Node> {
    let folder = format!("{}/", folder.to_string_lossy().trim_end_matches('/'));
    let applies = |text: &str| selects(text.strip_prefix('!').unwrap_or(text), &folder);
    let last = enablement
        .get(extension)?
        .items_of("overrides")
        .iter()
        .rfind(|rule| rule.as_str().is_some_and(applies))?;
    last.as_str()?.starts_with('!').then_some(last)
}

/// `*` is any text, and takes a `/` before it along.
fn selects(pattern: &str, folder: &str) -> bool {
    let source = regex::escape(pattern).replace("/\\*", "(/.*)?").replace("\\*", ".*");
    regex::Regex::new(&format!("^{source}$")).is_ok_and(|regex| regex.is_match(folder))
}

/// What `--extensions` or else `extension-enablement.json` decides about an extension, if either does.
pub fn switched(
    host: &Profile,
    flags: &Flags,
    enablement: Option<&Node>,
    name: &str,
    start: &Path,
) -> Option<Fact> {
    let cause = |which| host.cause_with(which, &[("name", &name)]);
    match flags.list("--extensions").filter(|named| !named.is_empty()) {
        Some(named) if named.iter().any(|it| it.eq_ignore_ascii_case(name)) => {
            Some(Fact::yes("`--extensions` names it."))
        }
        Some(_) => Some(cause("extension-unnamed").no()),
        None => Some(cause("extension-disabled").at(disabling_rule(enablement?, name, start)?.origin()).no()),
    }
}

/// Where an extension's files are, with the record of its install. A linked one lies elsewhere.
pub fn extension_folder(
    launch: Launch,
    installed: &Path,
    brand: &str,
    setup: &mut Setup,
) -> (PathBuf, Option<Node>) {
    let path = installed.join(format!(".{brand}-extension-install.json"));
    let record = files::parsed(launch.machine, &path, Format::Json(JsonDialect::STRICT), setup);
    let source = record.as_ref().filter(|it| it.str("type") == Some("link")).and_then(|it| it.str("source"));
    (source.map_or_else(|| installed.to_owned(), |source| launch.project.join(source)), record)
}
