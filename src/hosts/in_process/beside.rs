//! The code that runs inside a host, where it can undo a rule, a removal or another module's guard.
//!
//! Text never earns a control. Here it can only raise a doubt, or lift one if all of it was read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex::Regex;

use super::hints::{Dialect, script_at};
use crate::machine::{Machine, Read, normalize};
use crate::model::{Cause, Code, Handler, Hook, Limit, Origin, Source};

/// A module with more files than this is not read whole.
const FILES: usize = 200;

/// One module that may load, with the files that it imports by path.
pub struct Neighbour {
    /// By its index among the hooks.
    hook: usize,
    origin: Origin,
    sources: Vec<Arc<Source>>,
    /// False if it is not on disk, or imports a package that is not the host's.
    is_whole: bool,
}

/// Compiles one of census's own patterns.
pub fn sign(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a built-in pattern is valid")
}

pub fn neighbours(machine: &Machine, dialect: &Dialect, hooks: &[Hook]) -> Vec<Neighbour> {
    let neighbour = |(index, hook): (usize, &Hook)| match &hook.handler {
        Handler::Module { path, installed, .. } if !hook.live.is_no() && !installed.is_no() => {
            let is_whole = path.is_some() || machine.project_only();
            let mut found =
                Neighbour { hook: index, origin: hook.origin.clone(), sources: Vec::new(), is_whole };
            found.follow(machine, dialect, path.iter().filter_map(|path| machine.real(path)).collect());
            Some(found)
        }
        _ => None,
    };
    hooks.iter().enumerate().filter_map(neighbour).collect()
}

impl Neighbour {
    fn follow(&mut self, machine: &Machine, dialect: &Dialect, mut files: Vec<PathBuf>) {
        let import = machine.memo("import statements", || {
            sign(r#"\b(?:(import|export) type\b[^"';]*|from\s*|import\s*\(?|require\s*\()["']([\w@#~.][\w@:./-]*)["']"#)
        });
        let mut next = 0;
        while let Some(file) = files.get(next).cloned() {
            next += 1;
            let Some(Read::Text(source)) = (next <= FILES).then(|| machine.read(&file)) else {
                self.is_whole = false;
                continue;
            };
            let folder = file.parent().unwrap_or(Path::new("/"));
            for found in import.captures_iter(&source.text).filter(|found| found.get(1).is_none()) {
                let name = &found[2];
                if name.starts_with('.') {
                    let imported = script_at(machine, &normalize(&folder.join(name)));
                    let unseen = imported.filter(|imported| !files.contains(imported));
                    files.extend(unseen);
                } else if !dialect.is_supplied(name) {
                    self.is_whole = false;
                }
            }
            self.sources.push(source);
        }
    }

    pub fn find(&self, sign: &Regex) -> Option<Origin> {
        self.sources.iter().find_map(|source| Some(Origin::new(source, sign.find(&source.text)?.range())))
    }

    /// For code that might do anything, because not all of it could be read.
    pub fn unread(&self) -> Option<Cause> {
        let text =
            "A module runs code that census has not read, and such code can bring a removed tool back.";
        (!self.is_whole).then(|| overruled(text, self.origin.clone()))
    }
}

fn overruled(text: impl Into<String>, at: Origin) -> Cause {
    Cause::new(Code::OVERRULED_BY_CODE, text).at(at)
}

/// Modules share one `process.env`, and a probe loads each alone.
pub fn mark_shared_variables(machine: &Machine, dialect: &Dialect, hooks: &mut [Hook]) {
    if hooks.iter().filter(|hook| !hook.live.is_no()).count() < 2 {
        return;
    }
    let all = neighbours(machine, dialect, hooks);
    let write =
        sign(r#"process\.env(?:\.|\[["'])(\w+)(?:["']\])?\s*(?:\?\?|\|\|)?=[^=]|delete process\.env\.(\w+)"#);
    for (writer, source) in all.iter().flat_map(|it| it.sources.iter().map(move |source| (it.hook, source))) {
        for name in write.captures_iter(&source.text).filter_map(|found| found.get(1).or(found.get(2))) {
            let read = sign(&format!(r#"env\??(?:\.|\[["']){}\b"#, name.as_str()));
            let text = format!("Another module sets `{}`, which this one reads.", name.as_str());
            let cause = overruled(text, Origin::new(source, name.range()));
            for reader in all.iter().filter(|it| it.hook != writer && it.find(&read).is_some()) {
                hooks[reader.hook].limits.push(Limit::Standing(cause.clone()));
            }
        }
    }
}
