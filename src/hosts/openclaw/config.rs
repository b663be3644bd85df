//! `openclaw.json`: JSON5, with `$include` and `${VARIABLE}`.

use std::path::{Path, PathBuf};

use super::schema;
use crate::hosts::in_process::refuses_to_start;
use crate::machine::{InputState, Machine, normalize};
use crate::model::{Origin, Setup};
use crate::syntax::document::{self, Data, Format, Loaded, Node};

const INCLUDE: &str = "$include";
/// The host's limit on nested includes.
const NESTING: usize = 10;
/// Ours on all includes, since a few files that name each other often could multiply without end.
const FILES: usize = 256;

struct Reader<'a> {
    machine: &'a Machine,
    /// An include must lie below one of these.
    roots: Vec<PathBuf>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    setup: &'a mut Setup,
}

pub fn read(machine: &Machine, path: &Path, setup: &mut Setup) -> Node {
    let extra = machine.env("OPENCLAW_INCLUDE_ROOTS").into_iter().flat_map(std::env::split_paths);
    let roots = path.parent().map(Path::to_owned).into_iter().chain(extra).filter_map(|it| machine.real(&it));
    let config = Reader { machine, roots: roots.collect(), open: Vec::new(), setup }.file(path);
    setup.doubts.extend(config.as_ref().and_then(schema::problem));
    config.unwrap_or_else(|| Node::new(Origin::file(path), Data::Map(Vec::new())))
}

impl Reader<'_> {
    fn file(&mut self, path: &Path) -> Option<Node> {
        self.setup.config_files.push(path.to_owned());
        let node = match document::load(self.machine, path, Format::Json5) {
            Loaded::Absent => None,
            Loaded::Parsed(node) => Some(node),
            Loaded::Unreadable(cause) => {
                self.setup.doubts.push(cause);
                None
            }
            Loaded::Rejected(rejection) => {
                self.machine.log(path, InputState::Skipped, Some(rejection.problem.clone()));
                self.refuse(&format!("its config has {}", rejection.problem), rejection.at);
                rejection.salvage
            }
        }?;
        self.open.push(path.to_owned());
        let resolved = self.resolved(&node);
        self.open.pop();
        Some(resolved)
    }

    fn resolved(&mut self, node: &Node) -> Node {
        let data = match node.data() {
            Data::Text(text) if text.contains("${") => Data::Text(substituted(self.machine, text)),
            Data::List(items) => Data::List(items.iter().map(|item| self.resolved(item)).collect()),
            Data::Map(members) => {
                let own = members.iter().filter(|member| member.key != INCLUDE);
                Data::map(own.map(|it| (it.key.clone(), it.key_origin.clone(), self.resolved(&it.value))))
            }
            _ => return node.clone(),
        };
        let own = Node::new(node.origin(), data);
        let Some(named) = node.get(INCLUDE) else { return own };
        let names = if named.is_list() { named.items() } else { std::slice::from_ref(named) };
        let siblings = Some(own.clone()).filter(|own| !own.members().is_empty());
        let included = names.iter().filter_map(|name| self.include(name)).chain(siblings);
        included.reduce(|earlier, later| merged(&earlier, &later)).unwrap_or(own)
    }

    fn include(&mut self, name: &Node) -> Option<Node> {
        let path = name.as_str().map(|text| normalize(&name.path().with_file_name(text)));
        let problem = match path.as_ref().and_then(|path| Some((path, self.machine.real(path)?))) {
            None => "this include is not there",
            Some((_, real)) if !self.roots.iter().any(|root| real.starts_with(root)) => {
                "this include lies outside the config's folder"
            }
            Some((path, _)) if self.open.contains(path) || self.open.len() > NESTING => {
                "its includes are circular or nested too deep"
            }
            Some((path, _)) if self.setup.config_files.len() > FILES => {
                let why = format!("the config includes more than the limit of {FILES} files");
                self.setup.doubts.push(self.machine.unreadable(path, &why));
                return None;
            }
            Some((path, _)) => return self.file(path),
        };
        self.refuse(problem, name.origin());
        None
    }

    fn refuse(&mut self, why: &str, at: Origin) {
        self.setup.doubts.push(refuses_to_start(format!("OpenClaw exits at start: {why}."), at));
    }
}

/// Maps merge deeply, and lists add up.
fn merged(earlier: &Node, later: &Node) -> Node {
    let data = match (earlier.data(), later.data()) {
        (Data::List(first), Data::List(second)) => Data::List([&first[..], second].concat()),
        (Data::Map(first), Data::Map(second)) => {
            let kept = first.iter().map(|it| (it.key.clone(), it.key_origin.clone(), it.value.clone()));
            Data::map(kept.chain(second.iter().map(|it| {
                let value =
                    earlier.get(&it.key).map_or_else(|| it.value.clone(), |old| merged(old, &it.value));
                (it.key.clone(), it.key_origin.clone(), value)
            })))
        }
        _ => return later.clone(),
    };
    Node::new(later.origin(), data)
}

/// A variable that is not set stays as it is written.
fn substituted(machine: &Machine, text: &str) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, tail)) = rest.split_once("${") {
        let known = tail.split_once('}').and_then(|(name, after)| Some((machine.env(name)?, after)));
        let (value, after) = known.filter(|_| !before.ends_with('$')).unwrap_or(("${", tail));
        done.extend([before, value]);
        rest = after;
    }
    done + rest
}
