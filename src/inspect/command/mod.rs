//! What a hook's command line starts, and what its wrappers do to the answer.
//!
//! [`trace`] follows every way through the command line without running it, [`start`] finds the program behind each
//! command, [`verdict`] sums the ways up, and [`hints`] reads the scripts for common mistakes. [`adapter`] looks
//! behind `census hook`.

mod adapter;
pub mod body;
mod files;
mod hints;
mod language;
mod start;
mod trace;
mod verdict;

use std::collections::BTreeMap;
use std::path::Path;

pub use files::{guard_files, script};
pub use language::Language;

use crate::hosts::Launch;
use crate::model::{Cause, Code, Fact, Handler, Hook, HostTable, Inspection, Limit, Origin, Program};

pub fn inspect(launch: Launch, host: &HostTable, hook: &Hook) -> Inspection {
    let unseen = |text: &str| bare(Cause::new(Code::NOT_INSPECTABLE, text).unknown());
    match &hook.handler {
        Handler::Command(command) => {
            let subject = verdict::Subject { launch, host, hook, command };
            blamed(adapter::see_through(subject, verdict::judge(subject)), &command.origin)
        }
        Handler::Module { path, spec, installed } => {
            if let Some(behind) =
                path.as_deref().and_then(|path| adapter::behind_shim(launch, host, hook, path))
            {
                return blamed(
                    Inspection { installed: installed.clone().and(behind.installed), ..behind },
                    &hook.origin,
                );
            }
            let name = module_name(spec, path.as_deref());
            let program =
                Program { name, path: path.clone(), args: Vec::new(), env: BTreeMap::new(), adapter: None };
            let mut inspection = Inspection { programs: vec![program], ..bare(installed.clone()) };
            match path.as_deref().and_then(|path| body::flaw(launch.machine, path)) {
                Some(body::Flaw::Empty(cause)) => inspection.installed.require(cause.no()),
                Some(body::Flaw::Garbled(cause)) => inspection.limits.push(Limit::UntilProbed(cause)),
                None => {}
            }
            inspection
        }
        Handler::Http { .. } => {
            unseen("A service answers for this hook, and files cannot show that it is up.")
        }
        Handler::McpTool { .. } => {
            unseen("An MCP server answers for this hook, and files cannot show that it connects.")
        }
        Handler::Model => unseen("A model answers for this hook, and files cannot show what it will say."),
    }
}

/// Points each cause that has no place of its own at the registration.
fn blamed(mut inspection: Inspection, origin: &Origin) -> Inspection {
    let limits = inspection.limits.iter_mut().map(|limit| match limit {
        Limit::Standing(cause) | Limit::UntilProbed(cause) => cause,
    });
    let installed = match &mut inspection.installed {
        Fact::No(cause) | Fact::Unknown(cause) => Some(cause),
        Fact::Yes(_) => None,
    };
    for cause in limits.chain(installed).chain(&mut inspection.warnings) {
        cause.at.get_or_insert_with(|| origin.clone());
    }
    inspection
}

fn bare(installed: Fact) -> Inspection {
    Inspection { installed, programs: Vec::new(), inert: false, limits: Vec::new(), warnings: Vec::new() }
}

/// A package goes by its own name, since its entry file is usually just `index.js`.
fn module_name(spec: &str, path: Option<&Path>) -> String {
    let package = start::package_name(spec.strip_prefix("npm:").unwrap_or(spec));
    let is_package = !package.starts_with(['.', '/', '~'])
        && !package.contains(':')
        && package.matches('/').count() == usize::from(package.starts_with('@'));
    match path {
        Some(path) if !is_package || language::Language::of_name(package).is_some() => file_name(path),
        Some(_) | None if is_package => package.to_owned(),
        Some(_) | None => file_name(spec),
    }
}

fn file_name(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
