//! The settings, variables and missing parts that turn a known guard off or soften it.

use std::path::{Path, PathBuf};

use super::Use;
use super::table::{Condition, Effect, Product, Switch, admits};
use crate::machine::normalize;
use crate::model::{Cause, Code, Handler, Origin, sorted_distinct};
use crate::syntax::document::{self, Format, JsonDialect, Loaded, Node};
use crate::syntax::glob;

pub(super) struct Tripped<'a> {
    pub effect: Effect,
    /// Empty means all.
    pub controls: &'a [String],
    pub cause: Cause,
}

enum State {
    /// With what trips it, as the subject of a sentence, and the fix.
    Tripped { what: String, fix: String, at: Option<Origin> },
    /// The file that would say cannot be read.
    Unclear(Cause),
}

/// The switches that are tripped, and every file that was consulted, present or not.
pub(super) fn check<'a>(used: Use, product: &'a Product) -> (Vec<Tripped<'a>>, Vec<PathBuf>) {
    let mut reader = Reader { used, files: Vec::new() };
    let applies = |switch: &&Switch| admits(&switch.programs, &used.program.name);
    let tripped = product.switches.iter().filter(applies).filter_map(|switch| {
        let (effect, cause) = match reader.state(&switch.when)? {
            State::Unclear(cause) => (Effect::Relaxed, cause),
            State::Tripped { what, fix, at } => {
                let code = if switch.effect == Effect::Off { Code::GUARD_OFF } else { Code::GUARD_RELAXED };
                let cause = Cause::new(code, format!("For {}, {what} {}.", product.name, switch.text));
                (switch.effect, cause.fix(fix).at(at))
            }
        };
        Some(Tripped { effect, controls: &switch.controls, cause })
    });
    let tripped = tripped.collect();
    (tripped, sorted_distinct(reader.files))
}

struct Reader<'a> {
    used: Use<'a>,
    files: Vec<PathBuf>,
}

impl Reader<'_> {
    fn state(&mut self, condition: &Condition) -> Option<State> {
        let (machine, project) = (self.used.launch.machine, self.used.launch.project);
        let tripped = |what: String, fix: String| State::Tripped { what, fix, at: None };
        match condition {
            Condition::Setting { files, any } => self.in_files(files, |root| {
                let (key, node) = any.iter().find_map(|wanted| setting(root, wanted))?;
                let fix = format!("Remove `{key}`, or run `census probe` to see what is still refused.");
                Some(State::Tripped { what: format!("`{key}`"), fix, at: Some(node.origin()) })
            }),
            Condition::ListsProject { file, key } => self.in_files(std::slice::from_ref(file), |root| {
                let holds_project = |folder: &str| {
                    let folder = machine.expand(folder, project);
                    project.starts_with(machine.real(&folder).unwrap_or(folder))
                };
                let entry =
                    root.get(key)?.items().iter().find(|item| item.as_str().is_some_and(holds_project))?;
                let (what, fix) = (format!("an entry of `{key}`"), "Remove the entry.".to_owned());
                Some(State::Tripped { what, fix, at: Some(entry.origin()) })
            }),
            Condition::VariableOn(name) => {
                let is_on = self.variable(name).is_some_and(|value| !matches!(value, "0" | "false"));
                is_on.then(|| tripped(format!("`{name}`"), format!("Unset `{name}`.")))
            }
            Condition::VariableLists { name, any } => {
                let value = self.variable(name)?.to_lowercase();
                let fits = |word: &str| any.iter().any(|pattern| glob::matches(pattern, word.trim()));
                value.split(',').any(fits).then(|| tripped(format!("`{name}`"), format!("Unset `{name}`.")))
            }
            Condition::VariableUnset(name) => self.variable(name).is_none().then(|| {
                tripped(format!("the lack of `{name}`"), format!("Set `{name}` where the host is started."))
            }),
            Condition::ProgramMissing(name) => {
                let is_there =
                    self.variable("PATH").and_then(|search| machine.which_in(name, search)).is_some();
                (!is_there && !machine.project_only())
                    .then(|| tripped(format!("the lack of `{name}` on PATH"), format!("Install `{name}`.")))
            }
            Condition::PartMissing(part) => {
                let path = normalize(&self.used.program.path.as_ref()?.parent()?.join(part));
                (!machine.exists(&path) && !machine.hides(&path)).then(|| {
                    tripped(format!("the lack of {}", path.display()), "Build or reinstall it.".to_owned())
                })
            }
            Condition::NoBlockingRule(pattern) => (!self.has_blocking_rule(pattern)).then(|| {
                tripped(
                    "the lack of a rule with `action: block`".to_owned(),
                    "Add one: the default only warns.".to_owned(),
                )
            }),
        }
    }

    /// As the guard sees it. An empty one counts as unset.
    fn variable(&self, name: &str) -> Option<&str> {
        let from_host = match &self.used.hook.handler {
            Handler::Command(command) => command.env.get(name),
            Handler::Module { .. } | Handler::Http { .. } | Handler::McpTool { .. } | Handler::Model => None,
        };
        let value = self.used.program.env.get(name).or(from_host).map(String::as_str);
        let is_passed = |_: &&str| !self.used.hook.handler.withheld().contains(name);
        value
            .or_else(|| self.used.launch.machine.env(name).filter(is_passed))
            .filter(|value| !value.is_empty())
    }

    /// A project's file may be in the start folder or at the repository's root. `{NAME}` alone is the
    /// file that a variable names.
    fn places(&self, template: &str) -> Vec<PathBuf> {
        let (machine, project) = (self.used.launch.machine, self.used.launch.project);
        if let Some(name) = template.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return Vec::from_iter(self.variable(name).map(|file| machine.expand(file, project)));
        }
        let Some((start, rest)) = template.strip_prefix('{').and_then(|rest| rest.split_once("}/")) else {
            return vec![template.into()];
        };
        let mut folders = match start.split_once('|') {
            Some((name, default)) => vec![machine.expand(self.variable(name).unwrap_or(default), project)],
            None => [project.to_owned()]
                .into_iter()
                .chain(machine.checkout(project).map(|git| git.root))
                .collect(),
        };
        folders.dedup();
        folders.into_iter().map(|folder| folder.join(rest)).collect()
    }

    fn in_files(&mut self, templates: &[String], test: impl Fn(&Node) -> Option<State>) -> Option<State> {
        let paths: Vec<PathBuf> = templates.iter().flat_map(|template| self.places(template)).collect();
        self.files.extend(paths.iter().cloned());
        let states = paths.iter().filter_map(|path| {
            match document::load(self.used.launch.machine, path, format_of(path)) {
                Loaded::Absent => None,
                Loaded::Parsed(root) => test(&root),
                Loaded::Unreadable(cause) => Some(State::Unclear(cause)),
                Loaded::Rejected(rejection) => {
                    let text = format!(
                        "The guard's own settings do not parse ({}), so their effect is not known.",
                        rejection.problem
                    );
                    Some(State::Unclear(
                        Cause::new(Code::GUARD_RELAXED, text).fix("Repair the file.").at(rejection.at),
                    ))
                }
            }
        });
        states.min_by_key(|state| matches!(state, State::Unclear(_)))
    }

    /// A file that cannot be read may hold one.
    fn has_blocking_rule(&mut self, template: &str) -> bool {
        let machine = self.used.launch.machine;
        let rules: Vec<PathBuf> = (self.places(template).iter())
            .filter_map(|pattern| Some((pattern.parent()?, pattern.file_name()?.to_str()?)))
            .flat_map(|(folder, pattern)| {
                let is_rule = move |file: &PathBuf| {
                    file.file_name().is_some_and(|name| glob::matches(pattern, &name.to_string_lossy()))
                };
                machine.list(folder).into_iter().filter(is_rule)
            })
            .collect();
        self.files.extend(rules.iter().cloned());
        rules.iter().any(|file| match document::load(machine, file, Format::Frontmatter) {
            Loaded::Parsed(rule) => {
                rule.str("action") == Some("block") && rule.bool("enabled") != Some(false)
            }
            Loaded::Rejected(_) | Loaded::Unreadable(_) => true,
            Loaded::Absent => false,
        })
    }
}

fn format_of(path: &Path) -> Format {
    match path.extension().and_then(|ending| ending.to_str()) {
        Some("toml") => Format::Toml,
        Some("yml" | "yaml") => Format::Yaml,
        _ => Format::Json(JsonDialect::WITH_BOM),
    }
}

/// The dotted key and the value of the first setting that fits `key/key=value`.
fn setting<'a>(root: &'a Node, wanted: &str) -> Option<(String, &'a Node)> {
    let (keys, value) = wanted.split_once('=').map_or((wanted, None), |(keys, value)| (keys, Some(value)));
    let found = keys.split('/').fold(vec![(Vec::new(), root)], |nodes, key| {
        let members =
            nodes.iter().flat_map(|(path, node)| node.members().iter().map(move |member| (path, member)));
        let selected = members.filter(|(_, member)| key == "*" || member.key == key);
        selected
            .map(|(path, member)| ([path.as_slice(), &[member.key.as_str()]].concat(), &member.value))
            .collect()
    });
    let fits = |node: &Node| match value {
        Some(value) => {
            node.as_str() == Some(value) || node.as_bool().is_some_and(|flag| value.parse() == Ok(flag))
        }
        None => !node.items().is_empty() || !node.members().is_empty() || node.as_str().is_some(),
    };
    found.into_iter().find(|(_, node)| fits(node)).map(|(path, node)| (path.join("."), node))
}
