//! Plugins, which register `beforeTool` in code. They load with no trust step.

use std::collections::HashMap;
use std::path::Path;

use super::settings::Settings;
use crate::hosts::Launch;
use crate::hosts::in_process::{Module, code::ModuleText, has_ending, name_of};
use crate::hosts::kit::files;
use crate::hosts::tables::CLINE;
use crate::machine::Step;
use crate::model::{Fact, FailureMode, Scope, Setup};

pub const EVENT: &str = "beforeTool";
const FOLDER_DEPTH: usize = 4;

pub fn read(Launch { machine, project, .. }: Launch, settings: &Settings, setup: &mut Setup) {
    let of_user = ["user_plugins", "documents_plugins"].map(|name| (CLINE.place(machine, name), Scope::User));
    let of_project = (machine.repository(project).join(".cline/plugins"), Scope::Project);
    let step = |path: &Path| match path.ends_with("node_modules") || name_of(path).starts_with('.') {
        true => Step::Skip,
        false => Step::take_if(has_ending(path, &["js", "ts"])),
    };
    let mut named = HashMap::<String, usize>::new();
    for (folder, scope) in [of_project].into_iter().filter(|it| it.0 != of_user[0].0).chain(of_user.clone()) {
        let mut found = machine.find(&folder, FOLDER_DEPTH, step);
        // They run in dictionary order, in which `_` comes first.
        found.paths.sort_by_cached_key(|path| path.to_string_lossy().to_lowercase().replace('_', " "));
        setup.doubts.extend(found.unread);
        for path in found.paths {
            let Some(source) = files::text(machine, &path, setup) else { continue };
            let (is_hook, text) = (source.text.contains(EVENT), ModuleText::of(source));
            let mut module = Module::file(&path, scope, "It is in one of Cline's plugin folders.");
            let obstacles = [
                settings.disabling(&path).map(|it| CLINE.cause("plugin-disabled").at(it.origin()).no()),
                machine.exists(&folder.join("plugin.json")).then(|| CLINE.cause("agent-plugin").no()),
                // A package's manifest chooses its entry files.
                (path.parent() != Some(&folder)).then(|| CLINE.cause("plugin-in-subfolder").unknown()),
                machine.is_symlink(&path).then(|| CLINE.cause("symlink").unknown()),
            ];
            module.live = obstacles.into_iter().flatten().fold(module.live, Fact::and);
            if let Some(text) = text.filter(|_| !module.live.is_no()) {
                let (name, narrowed) = (text.exported_name(), text.find(&["providerIds", "modelIds"]));
                module.live.require(narrowed.map(|at| CLINE.cause("plugin-narrowed").at(at).unknown()));
                text.add_tools(&CLINE, &mut setup.routes);
                if let Some(earlier) = name.and_then(|name| named.remove(name)) {
                    setup.hooks[earlier].live.require(CLINE.cause("namesake").at(module.origin.clone()).no());
                }
                named.extend(name.filter(|_| is_hook).map(|name| (name.to_owned(), setup.hooks.len())));
            }
            setup.hooks.extend(is_hook.then(|| module.registered(EVENT, FailureMode::Mixed)));
        }
    }
}
