//! The `.env` file that Gemini CLI loads, and the variables that it keeps from hooks.

use std::collections::BTreeSet;
use std::path::PathBuf;

use regex::RegexSet;

use super::session::Session;
use crate::hosts::kit::environment::{WITHHELD, env_file};
use crate::hosts::tables::GEMINI_CLI;
use crate::model::Setup;
use crate::syntax::document::Node;
use crate::syntax::dotenv::{self, Variables};

/// What the nearest file adds. In a folder that is not trusted, that is only the host's own login.
pub fn loaded(session: &Session, setup: &mut Setup) -> Variables {
    let machine = session.launch.machine;
    let file = nearest_file(session).filter(|_| !session.trust.session.is_no());
    let Some(source) = file.and_then(|path| env_file(machine, &path, setup)) else { return Variables::new() };
    let listed = session.settings.union(&["advanced", "excludedEnvVars"]);
    let is_hosts_own = source.path.to_string_lossy().contains(".gemini");
    let is_excluded = |name: &str| {
        GEMINI_CLI.lists("excluded_variables", name) || listed.iter().any(|it| it.as_str() == Some(name))
    };
    let mut variables = dotenv::as_node(&source.text);
    variables.retain(|name, _| machine.env(name).is_none() && (is_hosts_own || !is_excluded(name)));
    variables
}

fn nearest_file(session: &Session) -> Option<PathBuf> {
    let machine = session.launch.machine;
    let home = GEMINI_CLI.place(machine, "home");
    let ignores_local = session.settings.boolean(&["advanced", "ignoreLocalEnv"]) == Some(true);
    let folders = session.launch.project.ancestors().chain([home.as_path()]);
    let mut candidates = folders.flat_map(|folder| {
        let plain = (!ignores_local || folder == home).then(|| folder.join(".env"));
        [folder.join(".gemini/.env")].into_iter().chain(plain)
    });
    candidates.find(|path| machine.exists(path))
}

/// Redaction is on by a setting. In GitHub Actions it is on regardless, and keeps only listed names.
pub fn withheld(session: &Session) -> BTreeSet<String> {
    let machine = session.launch.machine;
    let keys = |key| ["security", "environmentVariableRedaction", key];
    let is_strict = machine.env("GITHUB_SHA").is_some_and(|sha| !sha.is_empty())
        || machine.env("SURFACE") == Some("Github");
    if !is_strict
        && !session.settings.last(&keys("enabled")).is_some_and(|it| super::settings::is_on(&it.value))
    {
        return BTreeSet::new();
    }
    let listed = |key| -> Vec<String> {
        let items = session.settings.list(&keys(key)).unwrap_or_default();
        items.iter().filter_map(Node::as_str).map(str::to_uppercase).collect()
    };
    let (allowed, blocked, table) = (listed("allowed"), listed("blocked"), &WITHHELD.gemini_cli);
    let secret_values = RegexSet::new(&table.values).expect("the table's patterns are valid");
    let is_withheld = |name: String, value: &str| match &name {
        name if name.starts_with("GEMINI_CLI_") => false,
        _ if secret_values.is_match(&value.to_uppercase()) => true,
        name if name.starts_with("GIT_CONFIG_") || allowed.contains(name) => false,
        name if blocked.contains(name) => true,
        name if table.kept.contains(name) => false,
        name => is_strict || table.names.contains(name) || table.parts.iter().any(|part| name.contains(part)),
    };
    let variables = machine.vars().filter(|(name, value)| is_withheld(name.to_uppercase(), value));
    variables.map(|(name, _)| name.to_owned()).collect()
}
