//! Holds a fleet against an earlier report of it.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fleet, SCHEMA, Spread};
use crate::machine::stored;
use crate::model::Severity;
use crate::report::overview::Share;

/// The baseline's figures. Each cause and group has its own as `before`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Trend {
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub harms: Share,
    /// The causes that are gone.
    pub resolved: Vec<EarlierCause>,
    /// The machines that are in the baseline and have no result now.
    pub silent: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct EarlierCause {
    pub code: String,
    pub severity: Option<Severity>,
    pub subject: Option<String>,
    pub spread: Spread,
}

#[derive(Deserialize)]
struct Earlier {
    schema: String,
    time: Timestamp,
    summary: Figures,
    causes: Vec<EarlierCause>,
    repositories: Vec<Figures>,
    machines: Vec<Figures>,
    versions: Vec<Figures>,
}

#[derive(Deserialize)]
struct Figures {
    #[serde(default)]
    name: String,
    harms: Share,
}

impl Fleet {
    pub fn compare(&mut self, baseline: &Path) -> Result<()> {
        let read = || stored::parse(&stored::read(baseline)?, SCHEMA, |fleet: &Earlier| &fleet.schema);
        let mut then = read().with_context(|| format!("cannot use the baseline {}", baseline.display()))?;
        for now in &mut self.causes {
            let is_same = |it: &EarlierCause| {
                (&it.code, it.severity, &it.subject) == (&now.code, now.severity, &now.subject)
            };
            let earlier = then.causes.iter().position(is_same).map(|at| then.causes.remove(at).spread);
            now.before = Some(earlier.unwrap_or_default());
        }
        for (groups, earlier) in [
            (&mut self.repositories, &then.repositories),
            (&mut self.machines, &then.machines),
            (&mut self.versions, &then.versions),
        ] {
            let shares: HashMap<_, _> = earlier.iter().map(|it| (&it.name, it.harms)).collect();
            groups.iter_mut().for_each(|group| group.before = shares.get(&group.name).copied());
        }
        let names = then.machines.into_iter().map(|machine| machine.name);
        let silent = names.filter(|name| self.machines.iter().all(|now| now.name != *name)).collect();
        self.trend =
            Some(Trend { time: then.time, harms: then.summary.harms, resolved: then.causes, silent });
        Ok(())
    }
}
