//! Mistakes that a module's text suggests on any host. Each holds until a probe has run the module.

use std::path::{Path, PathBuf};

use super::code::{Import, ModuleText};
use super::package;
use crate::machine::{Machine, normalize};
use crate::model::{Cause, Code, HostTable};

const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster console constants crypto dgram \
    diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks process \
    punycode querystring readline repl stream string_decoder timers tls tty url util v8 vm wasi worker_threads zlib";

/// How a host loads and calls its modules.
pub struct Dialect {
    pub table: &'static HostTable,
    pub event: &'static str,
    /// Packages that the host supplies, or with a final `/`, whole scopes.
    pub supplied: &'static [&'static str],
}

impl Dialect {
    pub fn is_supplied(&self, import: &str) -> bool {
        let package = package::of_import(import);
        let fits = |name: &&str| package == *name || (name.ends_with('/') && package.starts_with(name));
        import.contains(':')
            || NODE_MODULES.split(' ').any(|name| name == package)
            || self.supplied.iter().any(fits)
    }

    /// All of its logic is in this file, so what the text lacks, the module lacks.
    pub fn stands_alone(&self, text: &ModuleText) -> bool {
        let mut loaded = text.find_all("require (").chain(text.find_all("import ("));
        text.imports().iter().all(|import| !import.is_run || self.is_supplied(import.name))
            && loaded.all(|call| text.string(call + 2).is_some_and(|name| self.is_supplied(name)))
    }

    pub fn names_event(&self, text: &ModuleText) -> bool {
        text.has(&[&format!("'{}", self.event)])
    }

    pub fn handler_absent(&self) -> Cause {
        let text = format!("Its text never names `{}`, so it is probably not a guard.", self.event);
        Cause::new(Code::HANDLER_ABSENT, text)
    }

    /// The first import that leads to no file.
    pub fn missing_import<'a>(&self, machine: &Machine, text: &'a ModuleText) -> Option<Import<'a>> {
        let real = machine.real(text.path())?;
        let folder = real.parent()?;
        let is_missing = |name: &str| match name.starts_with(['.', '/']) {
            true => !is_script(machine, &normalize(&folder.join(name))),
            // Aliases are defined elsewhere, and a bare checkout has no packages.
            false if name.starts_with(['#', '~']) || name.starts_with("@/") || machine.project_only() => {
                false
            }
            false => package::find(machine, folder, package::of_import(name)).is_none(),
        };
        text.imports().into_iter().find(|it| it.is_run && !self.is_supplied(it.name) && is_missing(it.name))
    }

    /// A test of `field` against another host's name for a tool, with no test for this host's name.
    pub fn foreign_tool_name(&self, text: &ModuleText, field: &str) -> Option<Cause> {
        let is_own = |name: &str| self.table.tools.iter().any(|tool| tool.name == name);
        let tests = [format!("{field} _ = = _"), format!("{field} _ = _")];
        let mut compared =
            tests.iter().flat_map(|test| text.find_all(test).map(|start| start + test.matches(' ').count()));
        compared.find_map(|index| {
            let name = text.string(index).filter(|name| !is_own(name))?;
            let is_it = |canonical: &String| canonical.eq_ignore_ascii_case(name);
            let meant = self.table.tools.iter().find(|tool| tool.canonical.as_ref().is_some_and(is_it))?;
            let message = format!(
                "The guard tests for `{name}`, and {} calls the tool `{}`.",
                self.table.name, meant.name
            );
            let cause =
                Cause::new(Code::MATCHER_MISSPELT, message).fix(format!("Test for `{}`.", meant.name));
            (!text.has(&[&format!("'{}", meant.name)])).then(|| cause.at(text.origin(index, index)))
        })
    }

    /// It answers as a command hook would, and never with `block`.
    pub fn foreign_reply(&self, text: &ModuleText, reply: &str) -> Option<Cause> {
        let at = text.find(&["decision :", "permissionDecision :"])?;
        let message = format!("{} ignores this reply and runs the tool.", self.table.name);
        let cause = Cause::new(Code::REPLY_IGNORED, message).fix(format!("Return `{reply}`."));
        (!text.has(&["block", "'block :", "throw", "requireApproval"])).then(|| cause.at(at))
    }
}

fn is_script(machine: &Machine, path: &Path) -> bool {
    machine.hides(path) || machine.exists(path) || script_at(machine, path).is_some()
}

/// The file that an import of `path` leads to.
pub fn script_at(machine: &Machine, path: &Path) -> Option<PathBuf> {
    let written = path.to_string_lossy();
    // TypeScript imports `x.ts` as `x.js`.
    let typed = written.strip_suffix("js").map(|stem| format!("{stem}ts"));
    let endings =
        ["", ".ts", ".js", ".mjs", ".cjs", ".mts", ".cts", ".tsx", ".jsx", ".json", "/index.ts", "/index.js"];
    let candidates = endings.iter().map(|ending| format!("{written}{ending}")).chain(typed);
    candidates.map(PathBuf::from).find(|candidate| machine.is_file(candidate))
}
