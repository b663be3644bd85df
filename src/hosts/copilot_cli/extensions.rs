//! SDK extensions, which register `onPreToolUse` in code.

use super::hooks::{Reader, Registration};
use super::session::{Session, env_is_true};
use super::settings::Settings;
use crate::hosts::in_process::Module;
use crate::hosts::kit::{files, name_of};
use crate::hosts::tables::COPILOT_CLI;
use crate::model::{Fact, FailureMode, Scope};

const CALLBACK: &str = "onPreToolUse";
const HEADLESS_VARIABLE: &str = "GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS";

pub fn read(reader: &mut Reader, settings: &Settings) {
    let session = reader.session;
    let enabled = experimental(session, settings);
    let folders = [
        (session.config.join("extensions"), Scope::User, enabled.clone()),
        (session.root.join(".github/extensions"), Scope::Project, enabled.and(in_project(session))),
    ];
    for (folder, scope, live) in folders {
        for path in session.machine.list(&folder).into_iter().map(|folder| folder.join("extension.mjs")) {
            if files::text(session.machine, &path, &mut reader.setup)
                .is_some_and(|source| may_guard(&source.text))
            {
                let plugin = path.parent().map(|folder| name_of(folder).to_owned());
                let hook = Module { plugin, live: live.clone(), ..Module::file(&path, scope, "") }
                    .registered(CALLBACK, FailureMode::Open);
                reader.registrations.push(Registration { hook, key: None, key_is_certain: true });
            }
        }
    }
}

/// It names the callback, or imports a file that could.
fn may_guard(code: &str) -> bool {
    [CALLBACK, "\"./", "'./", "\"../", "'../"].iter().any(|sign| code.contains(sign))
}

fn experimental(session: &Session, settings: &Settings) -> Fact {
    let in_settings = || settings.of_user("experimental")?.value.as_bool();
    let by_flag = session.flags.last_of(&["--experimental", "--no-experimental"]);
    match by_flag.map(|flag| flag == "--experimental").or_else(in_settings) {
        Some(true) => Fact::yes("Experimental features are on, so extensions load."),
        Some(false) | None => COPILOT_CLI.cause("not-experimental").no(),
    }
}

fn in_project(session: &Session) -> Fact {
    if env_is_true(session.machine, HEADLESS_VARIABLE) {
        return session.trust.clone();
    }
    let cause = COPILOT_CLI
        .cause("headless-extensions")
        .fix(format!("Register the guard in `.github/hooks/`, or set {HEADLESS_VARIABLE}=true."));
    session.trust.clone().and(if session.flags.has("--prompt") {
        Fact::No(cause)
    } else {
        Fact::Unknown(cause)
    })
}
