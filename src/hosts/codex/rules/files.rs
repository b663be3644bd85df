//! Finds the exec policy's files, and the rules that Codex passes over in silence.

use std::path::{Path, PathBuf};

use super::policy::{Policy, PrefixRule};
use super::rules_file::{from_requirement, from_starlark, may_refuse};
use crate::hosts::codex::config::{Config, Layer, Tier, refusal};
use crate::hosts::kit::{Flaw, files};
use crate::hosts::tables::CODEX;
use crate::machine::Machine;
use crate::model::{Cause, Origin, Setup};

pub fn read(config: &Config, setup: &mut Setup) -> Policy {
    let doubts_before = setup.doubts.len();
    let mut loader = Loader { config, setup, policy: Policy::default() };
    for layer in &config.layers {
        loader.layer(layer);
    }
    for entry in config.requirement(&["rules", "prefix_rules"]).map_or(&[][..], |list| list.value.items()) {
        loader.accept(from_requirement(entry).map(|rule| Policy { rules: vec![rule], ..Policy::default() }));
    }
    let policy = loader.policy;
    setup.findings.extend(policy.rules.iter().filter_map(dead_word).chain(policy.unevaluated.clone()));
    // One bad file costs every rule, in a front end that starts all the same.
    match setup.doubts.get(doubts_before) {
        Some(doubt) => Policy { unevaluated: Some(doubt.clone()), ..Policy::default() },
        None => policy,
    }
}

struct Loader<'a> {
    config: &'a Config<'a>,
    setup: &'a mut Setup,
    policy: Policy,
}

impl Loader<'_> {
    fn layer(&mut self, layer: &Layer) {
        let Some(folder) = layer.folder() else { return };
        let (machine, rules) = (self.config.machine, folder.join("rules"));
        let is_ignored = self.config.flags.has("--ignore-rules") && layer.tier != Tier::System;
        let off = layer.off.clone().or_else(|| is_ignored.then(|| CODEX.cause("rules-ignored")));
        let entries = machine.try_list(&rules).unwrap_or_else(|cause| {
            self.setup.doubts.extend(off.is_none().then_some(cause));
            Vec::new()
        });
        let mut misplaced: Vec<PathBuf> = machine.list(&folder.join("policy"));
        for path in entries {
            if machine.is_dir(&path) {
                misplaced.extend(machine.list(&path));
            } else if path.extension().is_none_or(|ending| ending != "rules") {
                misplaced.extend(Some(path).filter(|path| !is_set_aside(machine, path)));
            } else if machine.is_symlink(&path) {
                self.passed_over(&path, CODEX.cause("rules-symlink"));
            } else if let Some(why) = &off {
                self.passed_over(&path, why.clone());
            } else {
                self.file(&path);
            }
        }
        for path in misplaced {
            let why =
                CODEX.cause_with("rules-misplaced", &[("file", &rules.join("default.rules").display())]);
            self.passed_over(&path, why);
        }
    }

    fn file(&mut self, path: &Path) {
        self.setup.config_files.push(path.to_owned());
        if let Some(source) = files::text(self.config.machine, path, self.setup) {
            self.accept(from_starlark(&source));
        }
    }

    fn accept(&mut self, parsed: Result<Policy, Flaw>) {
        match parsed {
            Ok(policy) => self.policy.absorb(policy),
            Err(flaw) => self.setup.doubts.push(refusal(self.config.machine, &flaw.what, flaw.at)),
        }
    }

    /// Worth a finding only if the file was meant to refuse something.
    fn passed_over(&mut self, path: &Path, why: Cause) {
        let machine = self.config.machine;
        if machine.peek(path).is_some_and(|text| text.contains("prefix_rule(") && may_refuse(&text)) {
            machine.skip(path, "Codex loads no rules from it on this start");
            self.setup.findings.push(Cause { at: why.at.or_else(|| Some(Origin::file(path))), ..why });
        }
    }
}

/// A backup, an example or a page of documentation, which nobody expects to load.
fn is_set_aside(machine: &Machine, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains(".rules") || name.ends_with(".md") || machine.exists(&path.with_extension("rules"))
}

/// A word that was written as if Codex split or globbed it.
fn dead_word(rule: &PrefixRule) -> Option<Cause> {
    let (programs, arguments) = rule.pattern.split_first().filter(|_| rule.refuses())?;
    let unsplit = programs.iter().find(|program| program.contains(' ') && !program.contains(['/', '\\']));
    let cause = match unsplit {
        Some(word) => {
            let words: Vec<&str> = word.split_whitespace().collect();
            CODEX.cause_with("rule-unsplit", &[("word", &word), ("words", &format!("{words:?}"))])
        }
        None => {
            let is_glob = |word: &String| word.contains('*');
            let word =
                std::iter::once(programs).chain(arguments).find(|all| all.iter().all(is_glob))?.first()?;
            CODEX.cause_with("rule-wildcard", &[("word", &word)])
        }
    };
    Some(cause.at(rule.at.clone()))
}
