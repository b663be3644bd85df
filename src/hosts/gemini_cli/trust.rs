//! Folder trust.

use super::flags::Interface;
use super::settings::{self, Settings};
use crate::hosts::Launch;
use crate::hosts::kit::Flaw;
use crate::hosts::kit::flags::Flags;
use crate::hosts::kit::folders;
use crate::hosts::tables::GEMINI_CLI;
use crate::model::{Fact, Setup};
use crate::syntax::document::Member;
use crate::syntax::dotenv::Variables;

const LEVELS: [&str; 3] = ["TRUST_FOLDER", "TRUST_PARENT", "DO_NOT_TRUST"];

/// The host asks twice, and `--skip-trust` changes only the second answer.
pub struct Trust {
    /// The project's settings file is merged.
    pub project_settings: Fact,
    /// Hooks from settings files run, and MCP servers start.
    pub session: Fact,
}

impl Trust {
    pub fn decide(launch: Launch, flags: &Flags, settings: &Settings, setup: &mut Setup) -> Self {
        let folder = folder_trust(launch, settings, setup);
        if folder.is_no() && flags.has("--skip-trust") && !is_restricted(launch) {
            let cause = GEMINI_CLI.cause("skip-trust");
            return Self {
                project_settings: Fact::No(cause),
                session: Fact::yes("`--skip-trust` is passed"),
            };
        }
        if folder.is_no() && Interface::of(flags) == Some(Interface::Headless) {
            setup.doubts.push(GEMINI_CLI.cause("headless-untrusted"));
        }
        Self { project_settings: folder.clone(), session: folder }
    }

    /// The host asks again once it has loaded its `.env` file.
    pub fn after_env_file(self, loaded: &Variables) -> Self {
        let distrusting = [("GEMINI_RESTRICTED_MODE", "true"), ("GEMINI_CLI_TRUST_WORKSPACE", "false")];
        let is_set = |(name, value): &(&str, &str)| loaded.get(*name).is_some_and(|it| it == value);
        let Some((name, _)) = distrusting.into_iter().find(is_set) else { return self };
        Self { session: GEMINI_CLI.cause_with("env-file-distrusts", &[("name", &name)]).no(), ..self }
    }
}

fn is_restricted(launch: Launch) -> bool {
    launch.machine.env("GEMINI_RESTRICTED_MODE") == Some("true")
}

fn folder_trust(launch: Launch, settings: &Settings, setup: &mut Setup) -> Fact {
    let distrusted_by =
        |variable: &str| GEMINI_CLI.cause_with("variable-distrusts", &[("variable", &variable)]).no();
    if launch.machine.project_only() {
        return Fact::yes("the folder is assumed to be trusted");
    }
    if is_restricted(launch) {
        return distrusted_by("GEMINI_RESTRICTED_MODE");
    }
    match launch.machine.env("GEMINI_CLI_TRUST_WORKSPACE") {
        Some("false") => return distrusted_by("GEMINI_CLI_TRUST_WORKSPACE"),
        Some("true") => return Fact::yes("GEMINI_CLI_TRUST_WORKSPACE trusts every folder"),
        Some(_) | None => {}
    }
    if settings.boolean(&["security", "folderTrust", "enabled"]) == Some(false) {
        return Fact::yes("folder trust is switched off");
    }
    if settings.boolean(&["ide", "enabled"]) == Some(true) {
        setup.assumptions.push("No connected IDE overrides Gemini CLI's trust in the folder.".to_owned());
    }
    recorded_trust(launch, setup)
}

fn recorded_trust(launch: Launch, setup: &mut Setup) -> Fact {
    let path = GEMINI_CLI.place(launch.machine, "trusted_folders");
    let earlier_doubts = setup.doubts.len();
    let file = settings::load_or_refuse(launch.machine, &path, setup);
    let entries = file.as_ref().map_or(&[][..], |(root, _)| root.members());
    let is_invalid = |entry: &&Member| !entry.value.as_str().is_some_and(|level| LEVELS.contains(&level));
    if let Some(entry) = entries.iter().find(is_invalid) {
        let cause = Flaw::new("an unknown trust level", entry.origin()).fatal(&GEMINI_CLI);
        setup.doubts.push(cause.fix(format!("Use one of {}.", LEVELS.join(", "))));
    }
    if let Some(doubt) = setup.doubts.get(earlier_doubts) {
        return Fact::Unknown(doubt.clone());
    }
    let untrusted = |name| {
        GEMINI_CLI.cause_with(name, &[("folder", &launch.project.display()), ("file", &path.display())])
    };
    match folders::trust_entry(launch, entries) {
        None => untrusted("never-trusted").no(),
        Some(entry) if entry.value.as_str() == Some("DO_NOT_TRUST") => {
            untrusted("distrusted").at(entry.origin()).no()
        }
        Some(entry) => Fact::yes(format!("trustedFolders.json trusts it through {}", entry.key)),
    }
}
