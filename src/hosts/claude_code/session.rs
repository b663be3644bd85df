//! Where one start of the host looks, and whether it trusts the folder.

use std::path::{Path, PathBuf};

use crate::hosts::Launch;
use crate::hosts::kit::flags::Flags;
use crate::hosts::kit::{Document, files};
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::{Checkout, Encoding, Machine, normalize};
use crate::model::{Cause, Code, Fact};
use crate::syntax::document::{Format, JsonDialect, Node, Reading};

pub const JSON: Format = Format::Json(JsonDialect::WITH_BOM);
pub const SETTINGS: Reading = JSON.encoded(Encoding::Utf8OrUtf16Le);

pub struct Session<'a> {
    pub machine: &'a Machine,
    pub start: &'a Path,
    pub flags: Flags,
    pub checkout: Option<Checkout>,
    /// `~/.claude`, or where `CLAUDE_CONFIG_DIR` puts it.
    pub config: PathBuf,
    /// The `env` blocks that moved `config`. They stay in force, although their files may no longer be read.
    pub earlier_env: Vec<Node>,
    /// `.claude.json`: folder trust and MCP servers.
    pub state: Option<Node>,
    /// Why that file says nothing, although it is there.
    pub state_flaw: Option<Cause>,
}

pub fn config_folder(machine: &Machine, start: &Path) -> PathBuf {
    normalize(&start.join(CLAUDE_CODE.place(machine, "user")))
}

impl<'a> Session<'a> {
    pub fn of(launch: Launch<'a>) -> Self {
        let Launch { machine, project: start, args } = launch;
        let config = config_folder(machine, start);
        let path = normalize(&start.join(CLAUDE_CODE.place(machine, "state")));
        let (state, state_flaw) = match files::try_load(machine, &path, JSON) {
            Ok(None) => (None, None),
            Err(cause) => (None, Some(cause)),
            Ok(Some(Document { node, flaw })) => {
                let text = "Claude Code cannot parse its state file because of {flaw}.";
                let fix = "Repair the file, or restore it from Claude Code's `backups` folder.";
                (Some(node), flaw.map(|flaw| flaw.fix(fix).cause(Code::BEHAVIOUR_UNKNOWN, text)))
            }
        };
        Self {
            machine,
            start,
            flags: CLAUDE_CODE.flags(args),
            checkout: machine.checkout(start),
            config,
            earlier_env: Vec::new(),
            state,
            state_flaw,
        }
    }

    /// The folder that the host files this project under: the main checkout, if there is one.
    pub fn project_key(&self) -> &Path {
        self.checkout.as_ref().map_or(self.start, |checkout| &checkout.main)
    }

    pub fn project_state(&self, folder: &Path) -> Option<&Node> {
        let projects = self.state.as_ref()?.get("projects")?;
        let key = folder.to_string_lossy();
        projects.get(&key).or_else(|| projects.get(&key.trim_start_matches(r"\\?\").replace('\\', "/")))
    }

    /// The start folder and its parents, up to the git root.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let root = self.checkout.as_ref().map(|checkout| &checkout.root);
        self.start.ancestors().take_while(move |folder| root.is_none_or(|root| folder.starts_with(root)))
    }

    /// The `.claude` folders that hold a project's skills, commands and agents, nearest first.
    pub fn project_folders(&self) -> Vec<PathBuf> {
        let below_home = self.folders().take_while(|folder| *folder != self.machine.home());
        below_home.map(|folder| folder.join(".claude")).filter(|folder| self.machine.is_dir(folder)).collect()
    }

    /// For what only a trusted folder loads. Settings hooks need no trust: without it an interactive
    /// session does not start, and a headless one runs them.
    pub fn trusted(&self, what: &str) -> Fact {
        let accepted =
            |folder| self.project_state(folder).and_then(|state| state.bool("hasTrustDialogAccepted"));
        if self.machine.project_only()
            || self.folders().chain([self.project_key()]).any(|folder| accepted(folder) == Some(true))
        {
            return Fact::yes("The folder is trusted.");
        }
        let cause = CLAUDE_CODE.cause_with("untrusted", &[("what", &what)]);
        if self.flags.has("--print") { Fact::No(cause) } else { Fact::Unknown(cause) }
    }

    /// Whether the launch flags let the host read a scope's files.
    pub fn reads(&self, source: &str) -> Fact {
        let listed = self.flags.value("--setting-sources").unwrap_or_default();
        let left_out =
            self.flags.has("--setting-sources") && !listed.split([',', ' ']).any(|name| name == source);
        let flag = match (self.flags.has("--restricted"), left_out) {
            (true, _) => "--restricted",
            (false, true) => "--setting-sources",
            (false, false) => return Fact::yes(format!("Claude Code loads it from the {source} scope.")),
        };
        CLAUDE_CODE.cause_with("scope-unread", &[("flag", &flag), ("source", &source)]).no()
    }
}
