//! The variables that OpenClaw adds to its own process, and so to every plugin's.
//!
//! A probe's loader reads the env files itself, so it gets them as the sandbox shows them, without their secrets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::session::Session;
use crate::hosts::in_process::beside::sign;
use crate::hosts::tables::OPENCLAW;
use crate::machine::Read;
use crate::model::{Origin, Setup};
use crate::syntax::document::Node;

/// Strongest first. The launch's own variables beat them all, and they all beat the config.
pub fn files(session: &Session) -> Vec<PathBuf> {
    let places = &session.places;
    let is_usual = places.state == places.home.join(".openclaw");
    let older = is_usual.then(|| places.home.join(".config/openclaw/gateway.env"));
    [session.project.join(".env"), places.state.join(".env")].into_iter().chain(older).collect()
}

/// Those of the config's `env` that the launch does not set.
pub fn configured(session: &Session) -> BTreeMap<String, String> {
    let tables = [session.config.at(&["env", "vars"]), session.config.get("env")];
    let variables = tables.into_iter().flatten().flat_map(Node::members).filter_map(|member| {
        let value =
            member.value.as_str().filter(|value| !value.trim().is_empty() && !value.contains("${"))?;
        let is_set = session.machine.env(&member.key).is_some_and(|own| !own.trim().is_empty());
        (!is_set).then(|| (member.key.clone(), value.to_owned()))
    });
    variables.collect()
}

/// The start folder's file cannot move OpenClaw's config, and the others can.
pub fn read(session: &Session, setup: &mut Setup) {
    let files = files(session);
    for file in &files[1..] {
        let Read::Text(source) = session.machine.read(file) else { continue };
        let moves = sign(r"(?m)^\W*(?:export\s+)?(OPENCLAW_(?:HOME|STATE_DIR|CONFIG_PATH|PROFILE))\s*[=:]");
        let names = moves.captures_iter(&source.text).filter_map(|found| found.get(1));
        for name in names.filter(|name| session.machine.env(name.as_str()).is_none()) {
            let cause = OPENCLAW.cause_with("env-file-moves-config", &[("name", &name.as_str())]);
            setup.doubts.push(cause.at(Origin::file(file)));
        }
    }
    setup.config_files.extend(files);
}
