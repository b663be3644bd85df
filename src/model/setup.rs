//! What one host would load when started in one folder.

use std::path::PathBuf;

use super::{Cause, Hook, Kind, NoRules, Origin, Route, RouteSource, Rules, Sighting, Surface};

pub struct Setup {
    /// Every registration found, dead ones included: they are how a fault gets explained.
    pub hooks: Vec<Hook>,
    /// Routes that the config adds: MCP placeholders, side doors, custom tools. One that bears a
    /// table tool's name replaces it. A server that is switched off stays, and `rules` removes it.
    pub routes: Vec<Route>,
    pub rules: Box<dyn Rules>,
    /// Causes that belong to no single hook: a dead deny rule, a dropped file with no hooks left.
    pub findings: Vec<Cause>,
    /// Causes that put every label in doubt: the host refuses to start, a file is unreadable.
    pub doubts: Vec<Cause>,
    /// What census could not read and took for granted, such as MDM settings.
    pub assumptions: Vec<String>,
    /// Files that decide what a host-level probe shows, beyond the hooks' own: deny rules and
    /// switches. Not files that the host rewrites at every start.
    pub config_files: Vec<PathBuf>,
    pub os_sandbox: Option<OsSandbox>,
    /// That sandbox, where census models it and this launch keeps it on.
    pub confinement: Option<super::Confinement>,
}

impl Setup {
    pub fn empty() -> Self {
        Self {
            hooks: Vec::new(),
            routes: Vec::new(),
            rules: Box::new(NoRules),
            findings: Vec::new(),
            doubts: Vec::new(),
            assumptions: Vec::new(),
            config_files: Vec::new(),
            os_sandbox: None,
            confinement: None,
        }
    }
}

/// A host's own OS sandbox, as reports describe it.
#[derive(Debug, Clone)]
pub struct OsSandbox {
    pub at: Origin,
    pub limits: String,
    pub off_when: String,
}

impl Route {
    /// Stands for the tools of `server`, which the model is offered as `prefix` and more.
    pub fn placeholder(server: &str, prefix: &str, sightings: Vec<Sighting>, origin: Option<Origin>) -> Self {
        Self {
            surface: Surface::Remote,
            sightings,
            server: Some(server.to_owned()),
            placeholder: true,
            origin,
            ..Self::new(&format!("{prefix}*"), Kind::Mcp, RouteSource::Configured, &[] as &[&str])
        }
    }
}

/// An installed host's version, read without running it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Version {
    pub number: String,
    /// The file that says so.
    pub from: PathBuf,
}

impl Version {
    /// The leading numbers of a version, which order it.
    pub fn numbers(text: &str) -> Vec<u64> {
        text.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
    }
}
