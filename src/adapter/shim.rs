//! The module that starts the adapter on a host whose guards are plugins.

use std::path::Path;

use super::Wired;
use crate::hosts::Launch;
use crate::hosts::adapter::{Registry, usual_event};
use crate::hosts::hook_folder::{Form, PREFIX, Starter};
use crate::model::{Handler, Hook, Phase};

impl Wired {
    pub fn starter<'a>(&self, id: &'a str) -> Starter<'a> {
        let (phase, patience) =
            (self.invocation.phase.unwrap_or(Phase::PreAction), self.invocation.host_time_limit());
        Starter { id, phase, words: self.words(), line: self.line(), patience }
    }
}

/// The name of the shim's file or, where each plugin has a folder, of that.
fn id(path: &Path) -> Option<&str> {
    let names = [path.file_stem(), path.parent().and_then(Path::file_name)];
    names.into_iter().filter_map(|name| name?.to_str()).find(|name| name.starts_with(PREFIX))
}

/// What a module starts, if it is exactly the shim that would be generated for that.
pub fn read(launch: Launch, path: &Path) -> Option<Wired> {
    let id = id(path)?;
    let written = launch.machine.peek(path)?.replace("\r\n", "\n");
    let wired = Wired::parse(&Form::Module("").claimed(&written)?)?;
    let Registry::Files(folder) = wired.invocation.host.bridge().registry(launch) else { return None };
    let starter = wired.starter(id);
    (folder.form.text(&starter) == written || folder.form.is_earlier(&written, &starter)).then_some(wired)
}

/// Where a shim starts the adapter: above `.pi/extensions` and its kin.
pub fn folder(path: &Path) -> Option<&Path> {
    path.ancestors().nth(3)
}

/// A host's reader takes every module for a pre-action hook. A shim says what it is.
pub fn in_its_phase(launch: Launch, hook: Hook) -> Hook {
    let Handler::Module { path: Some(path), .. } = &hook.handler else { return hook };
    let later = read(launch, path).and_then(|Wired { invocation, .. }| {
        Some((invocation.phase?, usual_event(invocation.host, invocation.phase?)?))
    });
    match later {
        Some((phase, event)) => Hook { phase, event: event.to_owned(), ..hook },
        None => hook,
    }
}
