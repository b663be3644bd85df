//! Where one start of the host looks, and whether it trusts the folder.

use std::path::{Path, PathBuf};

use crate::hosts::Launch;
use crate::hosts::kit::flags::Flags;
use crate::hosts::kit::{Document, files};
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::Machine;
use crate::model::{Cause, Code, Fact};
use crate::syntax::document::{Format, JsonDialect, Node};

pub const STRICT_JSON: Format = Format::Json(JsonDialect::SERDE);
pub const LENIENT_JSON: Format = Format::Json(JsonDialect { lone_surrogates: false, ..JsonDialect::LENIENT });

pub struct Session<'a> {
    pub machine: &'a Machine,
    pub flags: Flags,
    pub cwd: PathBuf,
    /// The git root, or `cwd` outside git. Project files are read here and nowhere else.
    pub root: PathBuf,
    /// `~/.copilot`, or what replaces it.
    pub config: PathBuf,
    /// `config.json`, which the host keeps for itself: trusted folders and installed plugins.
    pub state: Option<Node>,
    /// Why `config.json` cannot be read.
    pub state_doubt: Option<Cause>,
    /// Whether the project's own files load.
    pub trust: Fact,
}

/// The start folder and the config folder, after the flags that move them.
pub fn folders(launch: Launch, flags: &Flags) -> (PathBuf, PathBuf) {
    let machine = launch.machine;
    let moved = flags.value("-C").map(|folder| machine.expand(folder, launch.project));
    let cwd =
        moved.map_or_else(|| launch.project.to_owned(), |folder| machine.real(&folder).unwrap_or(folder));
    let config = match flags.value("--config-dir") {
        Some(folder) => machine.expand(folder, &cwd),
        None => cwd.join(COPILOT_CLI.place(machine, "user")),
    };
    (cwd, config)
}

pub fn env_is_true(machine: &Machine, name: &str) -> bool {
    machine.env(name) == Some("true")
}

impl<'a> Session<'a> {
    pub fn of(launch: Launch<'a>) -> Self {
        let machine = launch.machine;
        let flags = COPILOT_CLI.flags(launch.args);
        let (cwd, config) = folders(launch, &flags);
        let state_file = config.join("config.json");
        let mut untrusted = COPILOT_CLI.cause("untrusted");
        let (state, state_doubt) = match files::try_load(machine, &state_file, LENIENT_JSON) {
            Ok(Some(Document { flaw: Some(flaw), .. })) => {
                untrusted = flaw
                    .cause(Code::FILE_DROPPED, "Copilot CLI finds no trusted folder in a file with {flaw}.");
                (None, None)
            }
            Ok(file) => (file.map(|file| file.node), None),
            Err(cause) => (None, Some(cause)),
        };
        let trust = match (reason_to_trust(machine, &flags, &cwd, state.as_ref()), &state_doubt) {
            (Some(reason), _) => Fact::yes(reason),
            (None, Some(cause)) => Fact::Unknown(cause.clone()),
            (None, None) => Fact::No(untrusted),
        };
        Self { machine, root: machine.repository(&cwd), flags, cwd, config, state, state_doubt, trust }
    }

    /// Whether the project's hooks load, for which one variable stands in for trust.
    pub fn hook_trust(&self) -> Fact {
        const VARIABLE: &str = "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS";
        if !self.trust.is_yes() && env_is_true(self.machine, VARIABLE) {
            return Fact::yes(format!("{VARIABLE} loads the project's hooks."));
        }
        self.trust.clone()
    }
}

fn reason_to_trust(
    machine: &Machine,
    flags: &Flags,
    cwd: &Path,
    state: Option<&Node>,
) -> Option<&'static str> {
    let reasons = [
        (machine.project_only(), "The folder is assumed to be trusted."),
        (state.is_some_and(|state| is_listed(machine, cwd, state)), "The folder is trusted."),
        (flags.has("--trust-folder"), "`--trust-folder` trusts the folder."),
        (flags.has("--acp"), "With `--acp` the project's files load without trust."),
        (env_is_true(machine, "COPILOT_ALLOW_ALL"), "COPILOT_ALLOW_ALL trusts the folder."),
    ];
    reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}

/// A trusted ancestor counts, and so does the main checkout of a worktree.
fn is_listed(machine: &Machine, cwd: &Path, state: &Node) -> bool {
    let main = machine.checkout(cwd).map(|checkout| checkout.main);
    let listed = state.get("trustedFolders").into_iter().flat_map(Node::strings).map(Path::new);
    listed.filter(|folder| folder.has_root()).any(|folder| {
        let holds = |folder: &Path| {
            cwd.starts_with(folder) || main.as_ref().is_some_and(|main| main.starts_with(folder))
        };
        holds(folder) || machine.real(folder).is_some_and(|real| holds(&real))
    })
}
