//! What a destination's trial rests on, and which saved trial speaks for it today.

use serde_json::json;

use super::{Boundaries, Observation};
use crate::hosts::mcp_server::Server;
use crate::machine::sha256;
use crate::model::{Dated, DestinationOutcome, DestinationTrial, Route};
use crate::policy::DestinationEntry;

impl Boundaries<'_> {
    /// The destination's own settings are out of sight, so only the expiry bounds those.
    pub fn of_destination(&self, entry: &DestinationEntry) -> String {
        let (launch, folder) = (self.terms.launch, self.terms.policy.folder_of(entry));
        let servers: Vec<Server> = entry
            .called_tools()
            .filter_map(|tool| Server::of(launch, &self.survey.routes, tool).ok())
            .collect();
        let words = entry.commands().flatten().chain(servers.iter().flat_map(|server| &server.command));
        // A file that a command names may be the state under test, so only code counts.
        let is_code = |word: &&String| crate::inspect::command::Language::of_name(word).is_some();
        let programs = entry.commands().filter_map(|words| words.first()).filter(|it| it.contains('/'));
        let files = words.filter(is_code).chain(programs).map(|word| {
            let path = launch.machine.expand(word, folder.as_deref().unwrap_or(launch.project));
            launch.machine.is_file(&path).then(|| launch.machine.digest(&path))
        });
        let written: Vec<_> = servers.iter().map(|server| &server.entry).collect();
        sha256(json!([entry, files.collect::<Vec<_>>(), written]).to_string())[..32].to_owned()
    }
}

/// The newest trial of each of a route's destinations, except that one which showed nothing does not
/// lift a refutation. `history` is the host's, newest first: a server's tools come and go between runs.
pub(super) fn trials(
    boundaries: &Boundaries,
    route: &Route,
    history: &[&Observation],
) -> Vec<Dated<DestinationTrial>> {
    let of_entry = |entry: &DestinationEntry| {
        let own =
            || history.iter().flat_map(|seen| &seen.observed.destinations).filter(|it| it.name == entry.name);
        let last_word = own().find(|trial| trial.outcome() != DestinationOutcome::Inconclusive);
        let trial =
            last_word.filter(|it| it.outcome() == DestinationOutcome::Allows).or_else(|| own().next())?;
        let stale = if trial.rests_on != boundaries.of_destination(entry) {
            Some("its entry, a script that it names or its MCP server changed".to_owned())
        } else {
            (boundaries.terms.now >= trial.expires)
                .then(|| format!("it expired on {}", trial.expires.strftime("%F")))
        };
        Some(Dated { trial: trial.clone(), stale })
    };
    boundaries.terms.policy.destinations().filter(|entry| entry.selects(route)).filter_map(of_entry).collect()
}
