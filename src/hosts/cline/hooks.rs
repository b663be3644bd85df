//! Hook files: those that the host loads, and those that it passes by without a word.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::script;
use crate::hosts::Launch;
use crate::hosts::kit::events::Event;
use crate::hosts::kit::{files, name_of};
use crate::hosts::tables::CLINE;
use crate::model::{
    Code, Fact, FailureMode, Handler, Hook, Limit, Matcher, Origin, Pattern, Phase, Scope, Setup,
    TOOL_CHANNEL,
};

const TIMEOUT: Duration = Duration::from_secs(120);

pub fn read(launch: Launch, setup: &mut Setup) {
    for (folder, scope, loaded) in folders(launch) {
        for path in files::list(launch.machine, &folder, setup) {
            let Some((event, named)) = event_of(name_of(&path)) else { continue };
            let mut live = loaded.clone().and(named);
            live.require(launch.machine.is_symlink(&path).then(|| CLINE.cause("symlink").no()));
            live.require(launch.machine.is_dir(&path).then(|| CLINE.cause("subfolder").no()));
            // A file that a loaded hook starts is no stray, whatever its name.
            let is_started =
                setup.hooks.iter().any(|it| it.handler.text().contains(name_of(&path)) && !it.live.is_no());
            if !(is_started && live.cause().is_some_and(|cause| cause.code == Code::UNKNOWN_EVENT)) {
                let hook = hook(launch, &path, scope, event, live, setup);
                setup.hooks.push(hook);
            }
        }
    }
}

fn folders(Launch { machine, project, args }: Launch) -> Vec<(PathBuf, Scope, Fact)> {
    let (loads, root) =
        (|| Fact::yes("Cline loads every hook file in this folder."), machine.repository(project));
    let in_project = |base: &Path, fact: Fact| {
        CLINE
            .list("project_hooks")
            .iter()
            .map(|name| (base.join(name), Scope::Project, fact.clone()))
            .collect::<Vec<_>>()
    };
    let mut all = ["user_hooks", "documents_hooks"]
        .map(|name| (CLINE.place(machine, name), Scope::User, loads()))
        .to_vec();
    all.extend(in_project(&root, loads()));
    all.extend(in_project(project, CLINE.cause("below-root").no()));
    all.push((machine.home().join(".cline/hooks"), Scope::User, CLINE.cause("moved").no()));
    let named = CLINE.flags(args).value("--hooks-dir").map(|folder| machine.expand(folder, project));
    all.extend(named.map(|folder| (folder, Scope::Flag, CLINE.cause("hooks-dir").no())));
    let mut seen = std::collections::HashSet::new();
    all.retain(|(folder, ..)| seen.insert(folder.clone()));
    all
}

/// The event that a file is named after, in any case, and whether the host takes the name.
fn event_of(file: &str) -> Option<(Event, Fact)> {
    let lower = file.to_lowercase();
    let stem = lower
        .rsplit_once('.')
        .filter(|(_, ending)| CLINE.lists("endings", ending))
        .map_or(&*lower, |(stem, _)| stem);
    let event = CLINE
        .events
        .meant_by(stem)
        .or_else(|| lower.starts_with("pretooluse").then(|| CLINE.events.named("PreToolUse"))?)?;
    let fact = match event.name.eq_ignore_ascii_case(stem) {
        true => Fact::yes("The file is named after an event."),
        false => CLINE
            .cause("wrong-name")
            .fix(format!("Rename it to `{}`, or start it from that file.", event.name))
            .no(),
    };
    Some((event, fact))
}

fn hook(launch: Launch, path: &Path, scope: Scope, event: Event, live: Fact, setup: &mut Setup) -> Hook {
    let machine = launch.machine;
    let source = machine.is_file(path).then(|| files::text(machine, path, setup)).flatten();
    setup.config_files.push(path.to_owned());
    let command = script::command(path, source.as_ref(), launch.project);
    let foreign_reply = script::foreign_reply(machine, &command).filter(|_| event.phase == Phase::PreAction);
    Hook {
        origin: Origin::file(path),
        scope,
        plugin: None,
        event: event.name.to_owned(),
        phase: event.phase,
        channel: TOOL_CHANNEL.to_owned(),
        matcher: Matcher::implied(Pattern::All),
        handler: Handler::Command(command),
        on_failure: FailureMode::Open,
        timeout: Some(TIMEOUT),
        in_sequence: false,
        live,
        limits: Vec::from_iter(foreign_reply.map(Limit::UntilProbed)),
        warnings: Vec::new(),
    }
}
