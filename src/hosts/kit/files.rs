//! Reads a host's files. One that census cannot read puts every label in doubt.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Flaw;
use crate::machine::{Machine, Read};
use crate::model::{Cause, Setup, Source};
use crate::syntax::document::{self, Format, Loaded, Node, Reading};

/// A file's content, or what can be salvaged from it and why the host refuses it.
pub struct Document {
    pub node: Node,
    pub flaw: Option<Flaw>,
}

impl Document {
    /// `None` for a file that is absent. The error is why census cannot read it.
    pub fn of(loaded: Loaded) -> Result<Option<Self>, Cause> {
        match loaded {
            Loaded::Absent => Ok(None),
            Loaded::Parsed(node) => Ok(Some(Self { node, flaw: None })),
            Loaded::Unreadable(cause) => Err(cause),
            Loaded::Rejected(file) => {
                let flaw = Some(Flaw::of_syntax(&file));
                Ok(Some(Self { node: file.salvage.unwrap_or_else(|| Node::empty(file.at.path())), flaw }))
            }
        }
    }

    /// Looks for a flaw, unless it has one already.
    pub fn checked(self, check: impl FnOnce(&Node) -> Option<Flaw>) -> Self {
        Self { flaw: self.flaw.or_else(|| check(&self.node)), ..self }
    }

    pub fn object(self) -> Self {
        self.checked(|node| Flaw::unless_object(node, "the top-level object"))
    }
}

pub fn try_load(
    machine: &Machine,
    path: &Path,
    reading: impl Into<Reading>,
) -> Result<Option<Document>, Cause> {
    let file = Document::of(document::load(machine, path, reading))?;
    if let Some(flaw) = file.as_ref().and_then(|file| file.flaw.as_ref()) {
        machine.skip(path, &flaw.what);
    }
    Ok(file)
}

pub fn load(
    machine: &Machine,
    path: &Path,
    reading: impl Into<Reading>,
    setup: &mut Setup,
) -> Option<Document> {
    or_doubt(try_load(machine, path, reading), setup)
}

pub fn text(machine: &Machine, path: &Path, setup: &mut Setup) -> Option<Arc<Source>> {
    match machine.read(path) {
        Read::Absent => None,
        Read::Text(source) => Some(source),
        Read::Unreadable(cause) => or_doubt(Err(cause), setup),
    }
}

pub fn list(machine: &Machine, folder: &Path, setup: &mut Setup) -> Vec<PathBuf> {
    or_doubt(machine.try_list(folder), setup)
}

pub fn or_doubt<T: Default>(result: Result<T, Cause>, setup: &mut Setup) -> T {
    result.map_err(|cause| setup.doubts.push(cause)).unwrap_or_default()
}

/// The first of these that `folder` holds.
pub fn first(machine: &Machine, folder: &Path, names: &[impl AsRef<Path>]) -> Option<PathBuf> {
    names.iter().map(|name| folder.join(name)).find(|path| machine.exists(path))
}

/// A file that the host passes over when it does not parse.
pub fn parsed(machine: &Machine, path: &Path, format: Format, setup: &mut Setup) -> Option<Node> {
    load(machine, path, format, setup).filter(|file| file.flaw.is_none()).map(|file| file.node)
}

/// The front matter of each Markdown file in a folder.
pub fn front_matters(machine: &Machine, folder: &Path, setup: &mut Setup) -> Vec<Node> {
    let files =
        list(machine, folder, setup).into_iter().filter(|path| path.extension().is_some_and(|it| it == "md"));
    files.filter_map(|path| parsed(machine, &path, Format::Frontmatter, setup)).collect()
}
