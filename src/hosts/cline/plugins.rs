//! Plugins, which register `beforeTool` in code. They load with no trust step.

use std::path::Path;

use super::settings::Settings;
use crate::hosts::Launch;
use crate::hosts::in_process::{Module, has_ending};
use crate::hosts::kit::files;
use crate::hosts::tables::CLINE;
use crate::machine::Step;
use crate::model::{FailureMode, Scope, Setup};

pub const EVENT: &str = "beforeTool";
const FOLDER_DEPTH: usize = 4;

pub fn read(Launch { machine, project, .. }: Launch, settings: &Settings, setup: &mut Setup) {
    let of_user = ["user_plugins", "documents_plugins"].map(|name| (CLINE.place(machine, name), Scope::User));
    let of_project = (machine.repository(project).join(".cline/plugins"), Scope::Project);
    let of_project = (of_project.0 != of_user[0].0).then_some(of_project);
    let step = |path: &Path| {
        if path.ends_with("node_modules") {
            Step::Skip
        } else {
            Step::take_if(has_ending(path, &["js", "ts"]))
        }
    };
    for (folder, scope) in of_project.into_iter().chain(of_user) {
        let mut found = machine.find(&folder, FOLDER_DEPTH, step);
        // They run in dictionary order, in which `_` comes first.
        found.paths.sort_by_cached_key(|path| path.to_string_lossy().to_lowercase().replace('_', " "));
        setup.doubts.extend(found.unread);
        for path in found.paths {
            if !files::text(machine, &path, setup).is_some_and(|source| source.text.contains(EVENT)) {
                continue;
            }
            let mut module = Module::file(&path, scope, "It is in one of Cline's plugin folders.");
            module.live.require(
                settings.disabling(&path).map(|entry| CLINE.cause("plugin-disabled").at(entry.origin()).no()),
            );
            // A package's manifest chooses its entry files.
            module.live.require(
                (path.parent() != Some(&folder)).then(|| CLINE.cause("plugin-in-subfolder").unknown()),
            );
            module.live.require(machine.is_symlink(&path).then(|| CLINE.cause("symlink").unknown()));
            setup.hooks.push(module.registered(EVENT, FailureMode::Mixed));
        }
    }
}
