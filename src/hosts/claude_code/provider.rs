//! A hook, and where it comes from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::condition::Condition;
use crate::model::{Cause, Fact, Hook, Scope};
use crate::syntax::document::Node;

pub struct Registration {
    pub hook: Hook,
    pub provider: Provider,
    pub condition: Option<Condition>,
    /// The handler as written.
    pub entry: Node,
}

/// Where some hooks come from.
#[derive(Clone)]
pub struct Provider {
    pub scope: Scope,
    pub live: Fact,
    pub plugin: Option<PluginRoot>,
    /// Why its hooks see only one skill's or subagent's calls.
    pub tie: Option<Cause>,
}

#[derive(Clone)]
pub struct PluginRoot {
    /// `name@marketplace`.
    pub id: String,
    pub folder: PathBuf,
    /// Managed settings enable it.
    pub managed: bool,
    /// What `pluginConfigs` sets. A manifest's defaults do not reach a hook.
    pub options: BTreeMap<String, String>,
}

impl Provider {
    pub fn new(scope: Scope, live: Fact) -> Self {
        Self { scope, live, plugin: None, tie: None }
    }

    pub fn plugin_id(&self) -> Option<String> {
        self.plugin.as_ref().map(|plugin| plugin.id.clone())
    }

    pub fn and(&self, live: Fact) -> Self {
        Self { live: self.live.clone().and(live), ..self.clone() }
    }
}
