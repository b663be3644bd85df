//! `openclaw.json`: JSON5, with `$include` and `${VARIABLE}`.

use std::path::{Path, PathBuf};

use super::schema;
use crate::hosts::kit::{Document, Flaw, files};
use crate::hosts::tables::OPENCLAW;
use crate::machine::{Machine, normalize};
use crate::model::Setup;
use crate::syntax::document::Lists;
use crate::syntax::document::{Data, Format, Node};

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
    config.unwrap_or_else(|| Node::empty(path))
}

impl Reader<'_> {
    fn file(&mut self, path: &Path) -> Option<Node> {
        self.setup.config_files.push(path.to_owned());
        let Document { node, flaw } = files::load(self.machine, path, Format::Json5, self.setup)?;
        self.setup.doubts.extend(flaw.map(|flaw| flaw.fatal(&OPENCLAW)));
        self.open.push(path.to_owned());
        let resolved = self.resolved(&node);
        self.open.pop();
        Some(resolved)
    }

    fn resolved(&mut self, node: &Node) -> Node {
        let own = match node.data() {
            Data::Text(text) => Node::new(node.origin(), Data::Text(substituted(self.machine, text))),
            Data::List(items) => {
                Node::new(node.origin(), Data::List(items.iter().map(|it| self.resolved(it)).collect()))
            }
            _ => node
                .with_members(|it| (it.key != INCLUDE).then(|| (it.key.clone(), self.resolved(&it.value)))),
        };
        let Some(named) = node.get(INCLUDE) else { return own };

        let siblings = Some(own.clone()).filter(|own| !own.members().is_empty());
        let included = named.one_or_many().iter().filter_map(|name| self.include(name)).chain(siblings);
        included.reduce(|earlier, later| earlier.merged(&later, Lists::AddUp)).unwrap_or(own)
    }

    fn include(&mut self, name: &Node) -> Option<Node> {
        let path = name.as_str().map(|text| normalize(&name.path().with_file_name(text)));
        let problem = match path.as_ref().and_then(|path| Some((path, self.machine.real(path)?))) {
            None => "an include that is not there",
            Some((_, real)) if !self.roots.iter().any(|root| real.starts_with(root)) => {
                "an include outside the config's folder"
            }
            Some((path, _)) if self.open.contains(path) || self.open.len() > NESTING => {
                "includes that are circular or nested too deep"
            }
            Some((path, _)) if self.setup.config_files.len() > FILES => {
                let why = format!("the config includes more than the limit of {FILES} files");
                self.setup.doubts.push(self.machine.unreadable(path, &why));
                return None;
            }
            Some((path, _)) => return self.file(path),
        };
        self.setup.doubts.push(Flaw::new(problem, name.origin()).fatal(&OPENCLAW));
        None
    }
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
