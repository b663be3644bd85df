//! SDK extensions, which register `onPreToolUse` in code.

use std::path::PathBuf;

use super::hooks::{Reader, Registration};
use super::session::{Session, env_is_true};
use super::settings::Settings;
use crate::machine::Read;
use crate::model::{
    Cause, Code, Fact, FailureMode, Handler, Hook, Matcher, Origin, Pattern, Phase, Scope, TOOL_CHANNEL,
};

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
            match session.machine.read(&path) {
                Read::Text(source) if may_guard(&source.text) => {
                    let hook = hook(path, scope, live.clone());
                    reader.registrations.push(Registration { hook, key: None, key_is_certain: true });
                }
                Read::Text(_) | Read::Absent => {}
                Read::Unreadable(cause) => reader.setup.doubts.push(cause),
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
        Some(false) | None => Fact::No(
            Cause::new(Code::PLUGIN_NOT_LOADED, "Copilot CLI loads extensions only with `--experimental`.")
                .fix("Register the guard as a command hook, or always pass `--experimental`."),
        ),
    }
}

fn in_project(session: &Session) -> Fact {
    if env_is_true(session.machine, HEADLESS_VARIABLE) {
        return session.trust.clone();
    }
    let cause = Cause::new(
        Code::START_DEPENDENT,
        "Started with `-p`, Copilot CLI does not load a project's extensions.",
    )
    .fix(format!("Register the guard in `.github/hooks/`, or set {HEADLESS_VARIABLE}=true."));
    session.trust.clone().and(if session.flags.has("--prompt") {
        Fact::No(cause)
    } else {
        Fact::Unknown(cause)
    })
}

fn hook(path: PathBuf, scope: Scope, live: Fact) -> Hook {
    let name =
        path.parent().and_then(|folder| folder.file_name()).map(|name| name.to_string_lossy().into_owned());
    Hook {
        origin: Origin::file(&path),
        scope,
        plugin: name,
        event: CALLBACK.to_owned(),
        phase: Phase::PreAction,
        channel: TOOL_CHANNEL.to_owned(),
        matcher: Matcher::implied(Pattern::Code),
        handler: Handler::Module {
            spec: path.to_string_lossy().into_owned(),
            path: Some(path),
            installed: Fact::yes("The extension's file is there."),
        },
        on_failure: FailureMode::Open,
        timeout: None,
        live,
        limits: Vec::new(),
        warnings: Vec::new(),
    }
}
