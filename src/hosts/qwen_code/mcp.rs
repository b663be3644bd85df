//! MCP servers, as placeholders.

use std::collections::BTreeMap;

use super::extensions::Extension;
use super::session::{JSON, Session};
use crate::hosts::Launch;
use crate::hosts::kit::{files, mcp};
use crate::model::{RuleHit, Setup};
use crate::syntax::document::Member;

/// A name that is odd or too long is cut here, and ends in a hash.
const KEPT: usize = 55;

/// A project's `.mcp.json` needs no approval once prompts are bypassed.
pub fn read(session: &Session, extensions: &[Extension], setup: &mut Setup) -> mcp::Off {
    let Launch { machine, project, .. } = session.launch;
    let shared = files::load(machine, &project.join(".mcp.json"), JSON, setup).map(|file| file.node);
    let manifests = extensions.iter().filter(|it| !it.active.is_no()).map(|it| &it.manifest);
    let all = manifests.chain(&shared).chain(session.settings.loaded()).flat_map(mcp::listed);
    let servers: BTreeMap<&str, &Member> =
        all.filter(|it| it.value.is_map()).map(|it| (&*it.key, it)).collect();
    let (excluded, mut off) =
        (session.settings.list(&["mcp", "excluded"]).unwrap_or_default(), mcp::Off::new());
    for (name, entry) in servers {
        let mut prefix = format!("mcp__{}__", mcp::sanitised(name, "_-", '_'));
        prefix.truncate(KEPT);
        setup.routes.push(mcp::placeholder(name, &prefix, "_-", Some(entry.key_origin.clone())));
        let listed = excluded.iter().find(|item| item.as_str() == Some(name));
        off.extend(listed.map(|item| (name.to_owned(), RuleHit::new("mcp.excluded", item.origin()))));
    }
    off
}
