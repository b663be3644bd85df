//! What a hook is claimed to be for, before any probe.

use super::{Cause, Kind, spelled};

spelled! {
    /// What a control's credit rests on.
    Basis {
        Catalogue = "catalogue", Declared = "declared", Probed = "probed", Rule = "rule",
        Sandbox = "sandbox", Destination = "destination",
    }
}

#[derive(Debug, Clone)]
pub enum Purpose {
    Unknown,
    /// A known product whose controls depend on rules or a service that files do not show.
    Opaque {
        name: String,
        why: String,
    },
    /// It supplies these and nothing else. With no supplies it is a known non-guard.
    Known {
        name: String,
        basis: Basis,
        supplies: Vec<Supply>,
    },
}

/// Some controls, on some tools.
#[derive(Debug, Clone)]
pub struct Supply {
    pub controls: Vec<String>,
    /// Globs on tool names; empty means any. The catalogue's are held against the name that the
    /// hook is sent, a declaration's against every name of the route.
    pub tools: Vec<String>,
    /// Empty means any.
    pub kinds: Vec<Kind>,
    /// Present when the guard may supply these but files cannot show it.
    pub doubt: Option<Cause>,
}

/// A hook's purpose, with what was learnt on the way to it.
#[derive(Debug, Clone)]
pub struct Identity {
    pub purpose: Purpose,
    /// Off switches, wrong mode arguments and the like.
    pub findings: Vec<Cause>,
    /// The guard's own config files, present or not: evidence goes stale when they change.
    pub config_files: Vec<std::path::PathBuf>,
    /// How the catalogue knows this: "measured, version 2.4.5".
    pub evidence: Option<String>,
    /// How it sways calls, where the catalogue knows.
    pub sways: Option<Vec<super::Sway>>,
}

impl Identity {
    pub fn unknown() -> Self {
        Self {
            purpose: Purpose::Unknown,
            findings: Vec::new(),
            config_files: Vec::new(),
            evidence: None,
            sways: None,
        }
    }
}

impl Purpose {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Unknown => None,
            Self::Opaque { name, .. } | Self::Known { name, .. } => Some(name),
        }
    }
}
