//! The CLI's `permissions.deny`. The IDE does not read it and its grammar is only reported, so a
//! rule that fits a call raises a doubt, and never earns credit.

use std::path::{Path, PathBuf};

use super::json;
use crate::hosts::tables::CURSOR;
use crate::hosts::{Launch, patch};
use crate::model::{Call, Kind, Route, RuleHit, Rules, Ruling, Setup, WrittenRule};
use crate::syntax::document::Node;
use crate::syntax::glob;

pub struct CliRules {
    project: PathBuf,
    denied: Vec<Node>,
}

pub fn read(Launch { machine, project, .. }: Launch, setup: &mut Setup) -> CliRules {
    let paths = [project.join(".cursor/cli.json"), CURSOR.place(machine, "user").join("cli-config.json")];
    let files = paths
        .iter()
        .filter_map(|path| json::load(machine, path, setup))
        .filter(|(_, parsed)| !parsed.is_no());
    let lists = files.filter_map(|(root, _)| Some(root.at(&["permissions", "deny"])?.items().to_vec()));
    CliRules { project: project.to_owned(), denied: lists.flatten().collect() }
}

impl CliRules {
    fn fits(&self, rule: &str, route: &Route, call: &Call) -> bool {
        let Some((name, argument)) = rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) else {
            return false;
        };
        let field = |key: &str| call.input[key].as_str();
        match (name, route.kind) {
            ("Shell", Kind::Shell) => {
                let program = argument.split([':', ' ']).next().unwrap_or_default();
                let mut words = field("command").unwrap_or_default().split([' ', ';', '&', '|', '(', '\n']);
                words.any(|word| glob::matches(program, word))
            }
            ("Read", Kind::FileRead) | ("Write", Kind::FileEdit) => {
                let patched = patch::files(field("patch").unwrap_or_default());
                [field("file_path"), field("path")].into_iter().flatten().chain(patched).any(|path| {
                    let inside = Path::new(path).strip_prefix(&self.project).unwrap_or(Path::new(path));
                    glob::matches(argument, path) || glob::matches(argument, &inside.to_string_lossy())
                })
            }
            ("Mcp", Kind::Mcp) => {
                let server = argument.split(':').next().unwrap_or_default();
                route.server.as_ref().is_none_or(|ours| glob::matches(server, ours))
            }
            _ => false,
        }
    }
}

impl Rules for CliRules {
    fn written(&self) -> Vec<WrittenRule> {
        let written = |rule: &Node| {
            let hit = RuleHit { text: rule.as_str()?.to_owned(), at: Some(rule.origin()) };
            Some(WrittenRule { reach: hit.text.clone(), hit, asks: false })
        };
        self.denied.iter().filter_map(written).collect()
    }

    fn removes(&self, _: &Route) -> Option<RuleHit> {
        None
    }

    fn judge(&self, route: &Route, call: &Call) -> Ruling {
        let fitting =
            self.denied.iter().find(|rule| rule.as_str().is_some_and(|rule| self.fits(rule, route, call)));
        fitting.map_or(Ruling::Silent, |rule| Ruling::Unknown(CURSOR.cause("cli-rule").at(rule.origin())))
    }
}
