//! One start of OpenClaw: its entry point, its folders and its config.

use std::path::{Path, PathBuf};

use super::config;
use crate::hosts::Launch;
use crate::hosts::kit::flags::Flags;
use crate::hosts::tables::OPENCLAW;
use crate::machine::{Machine, normalize};
use crate::model::{Fact, OsSandbox, Setup};
use crate::syntax::document::Node;

/// The same files give different answers in each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryPoint {
    Local,
    Exec,
    Gateway,
    /// Either `agent --local` or the Gateway.
    Unstated,
}

pub struct Places {
    pub home: PathBuf,
    pub state: PathBuf,
    pub config: PathBuf,
}

pub struct Session<'a> {
    pub machine: &'a Machine,
    pub project: &'a Path,
    pub flags: Flags,
    pub entry_point: EntryPoint,
    pub places: Places,
    /// With its includes. An empty map where there is none.
    pub config: Node,
}

impl Places {
    pub fn of(machine: &Machine, flags: Option<&Flags>) -> Self {
        let variable = |name| machine.env(name).map(str::trim).filter(|value| !value.is_empty());
        let flag = |name| flags.and_then(|flags| flags.value(name));
        let home = machine.expand(variable("OPENCLAW_HOME").unwrap_or("~"), machine.home());
        let dev = flags.filter(|flags| flags.has("--dev")).map(|_| "dev");
        let profile = flag("--profile").or(dev).or(variable("OPENCLAW_PROFILE"));
        let usual = match profile.filter(|profile| !profile.eq_ignore_ascii_case("default")) {
            Some(profile) => format!("~/.openclaw-{profile}"),
            None => "~/.openclaw".to_owned(),
        };
        let state = expand(&home, variable("OPENCLAW_STATE_DIR").unwrap_or(&usual), &home);
        let named = flag("--config").or(variable("OPENCLAW_CONFIG_PATH"));
        let config = named.map_or_else(|| state.join("openclaw.json"), |path| expand(&home, path, &home));
        Self { home, state, config }
    }
}

/// `~` is OpenClaw's home, which need not be the user's.
fn expand(home: &Path, path: &str, base: &Path) -> PathBuf {
    match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => normalize(&home.join(rest.trim_start_matches('/'))),
        None => normalize(&base.join(path)),
    }
}

impl<'a> Session<'a> {
    pub fn of(Launch { machine, project, args }: Launch<'a>, setup: &mut Setup) -> Self {
        let flags = OPENCLAW.flags(args);
        let words: Vec<&str> = flags.words.iter().map(String::as_str).collect();
        let entry_point = match words[..] {
            ["agent", "exec", ..] | ["exec", ..] => EntryPoint::Exec,
            _ if flags.has("--local") => EntryPoint::Local,
            ["gateway" | "agent", ..] => EntryPoint::Gateway,
            _ => EntryPoint::Unstated,
        };
        let places = Places::of(machine, Some(&flags));
        let config = config::read(machine, &places.config, setup);
        Self { machine, project, flags, entry_point, places, config }
    }

    pub fn path(&self, written: &str) -> PathBuf {
        expand(&self.places.home, written.trim(), self.project)
    }

    /// The entry of the agent that `--agent` names, or else of every agent.
    pub fn agents(&self) -> Vec<&Node> {
        let keyed = self.config.at(&["agents", "entries"]).into_iter().flat_map(Node::members);
        let listed = self.config.at(&["agents", "list"]).into_iter().flat_map(Node::items);
        let all =
            keyed.map(|it| (Some(&*it.key), &it.value)).chain(listed.map(|agent| (agent.str("id"), agent)));
        let chosen = self.flags.value("--agent");
        all.filter(|(id, _)| chosen.is_none() || *id == chosen).map(|(_, agent)| agent).collect()
    }

    /// Not the start folder.
    pub fn workspace(&self) -> PathBuf {
        if self.machine.project_only() {
            return self.project.to_owned();
        }
        let own = match self.agents()[..] {
            [agent] => agent.str("workspace"),
            _ => None,
        };
        let usual = self.config.at(&["agents", "defaults", "workspace"]).and_then(Node::as_str);
        let named = own.or(usual).or(self.machine.env("OPENCLAW_WORKSPACE_DIR")).filter(|it| !it.is_empty());
        named.map_or_else(|| self.places.state.join("workspace"), |path| self.path(path))
    }

    /// Whether a loaded plugin's handlers are called in this launch.
    pub fn calls_hooks(&self) -> Fact {
        let model =
            self.config.at(&["agents", "defaults", "model"]).map(|it| it.get("primary").unwrap_or(it));
        let name = self.flags.value("--model").or(model.and_then(Node::as_str));
        if self.entry_point == EntryPoint::Exec {
            OPENCLAW.cause("agent-exec").no()
        } else if name.is_some_and(|name| name.starts_with("claude-cli/")) {
            OPENCLAW.cause("claude-backend").at(model.map(Node::origin)).unknown()
        } else {
            self.flags.understood()
        }
    }

    pub fn os_sandbox(&self) -> Option<OsSandbox> {
        let mode = self
            .config
            .at(&["agents", "defaults", "sandbox", "mode"])
            .filter(|it| it.as_str() != Some("off"))?;
        Some(OsSandbox {
            at: mode.origin(),
            limits: "the tools of sandboxed sessions, which run in a container".to_owned(),
            off_when: "`mode` is `off`, or `non-main` in the main session; `tools.elevated`".to_owned(),
        })
    }
}
