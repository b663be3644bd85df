//! The files and sites that an OS sandbox leaves within a command's reach.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::touches::{self, Touch};
use crate::machine::Machine;
use crate::model::{Action, Walls};
use crate::syntax::glob;
use crate::text::words;

/// Where a host's model is unsure, it leaves more within reach, so that the sandbox earns less.
pub struct Layout {
    pub machine: Machine,
    pub start: PathBuf,
    pub shell_tools: &'static [&'static str],
    pub edit_tools: &'static [&'static str],
    pub writable: Vec<Zone>,
    /// These stay shut inside a writable folder.
    pub read_only: Vec<Zone>,
    /// Neither read nor changed, unless `shown` takes them back out.
    pub hidden: Vec<Zone>,
    pub shown: Vec<Zone>,
    /// Patterns of the only host names within reach. Absent: all are.
    pub sites: Option<Vec<String>>,
}

/// A file or a folder with all that is in it, or each that a glob matches.
#[derive(Clone)]
pub struct Zone {
    /// Up to the first part that holds a wildcard.
    root: PathBuf,
    glob: Option<GlobMatcher>,
}

impl Zone {
    /// A link that the last part names is not followed, since no host was measured to hide its target.
    pub fn new(machine: &Machine, pattern: &Path) -> Self {
        let is_plain = |part: &std::path::Component| glob::is_literal(&part.as_os_str().to_string_lossy());
        let fixed: PathBuf = pattern.components().take_while(is_plain).collect();
        let rest = pattern.strip_prefix(&fixed).unwrap_or(pattern);
        if rest.as_os_str().is_empty() || rest == Path::new("**") {
            let named = fixed.parent().zip(fixed.file_name());
            let root = named.map(|(folder, name)| resolved(machine, folder).join(name));
            return Self { root: root.unwrap_or(fixed), glob: None };
        }
        let root = resolved(machine, &fixed);
        // A malformed glob stands for its own text, which no file is called.
        match GlobBuilder::new(&rest.to_string_lossy()).literal_separator(true).build() {
            Ok(glob) => Self { root, glob: Some(glob.compile_matcher()) },
            Err(_) => Self { root: root.join(rest), glob: None },
        }
    }

    /// All that a pattern could open, wherever its links lead.
    pub fn around(machine: &Machine, pattern: &Path) -> Self {
        let root =
            if machine.exists(pattern) { pattern.to_owned() } else { Self::new(machine, pattern).root };
        Self { root: resolved(machine, &root), glob: None }
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// A host hides a glob's files by listing them at its start. It expands no braces, and never searches from `/`.
    pub fn can_be_listed(&self) -> bool {
        self.glob.as_ref().is_none_or(|it| self.root.parent().is_some() && !it.glob().glob().contains('{'))
    }

    pub fn holds_root_of(&self, other: &Self) -> bool {
        self.holds(&other.root)
    }

    fn holds(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.root) else { return false };
        self.glob
            .as_ref()
            .is_none_or(|glob| below.ancestors().any(|it| it != Path::new("") && glob.is_match(it)))
    }
}

/// With the links resolved in the part of it that exists.
fn resolved(machine: &Machine, path: &Path) -> PathBuf {
    machine.partly_real(path).unwrap_or_else(|| path.to_owned())
}

impl Layout {
    fn hides(&self, path: &Path) -> bool {
        let holds = |zones: &[Zone]| zones.iter().any(|zone| zone.holds(path));
        holds(&self.hidden) && !holds(&self.shown)
    }

    /// Whether nothing at or below this path can change. Of two zones that hold it, the narrower decides.
    pub fn shuts(&self, path: &Path) -> bool {
        let path = resolved(&self.machine, path);
        let depth = |zones: &[Zone]| {
            zones.iter().filter(|zone| zone.holds(&path)).map(|zone| zone.root.components().count()).max()
        };
        let open = depth(&self.writable);
        // A file that is not there cannot be covered up, so a command can create it.
        let is_covered = self.hides(&path) && self.machine.exists(&path);
        let holds_writable = self.writable.iter().any(|zone| zone.root.starts_with(&path));
        !holds_writable && (open.is_none() || depth(&self.read_only) > open || is_covered)
    }

    fn fails(&self, touch: Touch) -> bool {
        let at = |path: &str| self.machine.expand(path, &self.start);
        match touch {
            Touch::Reads(path) => glob::is_literal(path) && self.hides(&resolved(&self.machine, &at(path))),
            Touch::Writes(path) if path.starts_with("/dev/") => false,
            Touch::Writes(path) if glob::is_literal(path) => self.shuts(&at(path)),
            Touch::Writes(pattern) => self.shuts(&Zone::around(&self.machine, &at(pattern)).root),
            Touch::Reaches(host) => self.sites.as_ref().is_some_and(|sites| {
                // An entry may name a port, or stand for a domain together with its subdomains.
                let may_fit = |site: &String, host: &str| {
                    let name = site.split(':').next().unwrap_or(site).to_lowercase();
                    glob::stars_match(&name, host) || name.trim_start_matches(['*', '.']) == host
                };
                sites.iter().all(|site| host.is_some_and(|host| !may_fit(site, &host.to_lowercase())))
            }),
        }
    }

    /// What it leaves of the network, in a few words.
    pub fn network(&self) -> String {
        match self.sites.as_deref() {
            None => "the network stays open".to_owned(),
            Some([]) => "no network".to_owned(),
            Some(sites) => format!("no site but {}", words::some(sites, 3)),
        }
    }
}

impl Walls for Layout {
    fn confines(&self, tool: &str) -> bool {
        self.shell_tools.contains(&tool) || self.edit_tools.contains(&tool)
    }

    fn stops(&self, tool: &str, action: &Action) -> bool {
        let field = |name: &str| action.get(name)?.as_str();
        if self.shell_tools.contains(&tool) {
            field("command").is_some_and(|line| touches::is_stopped(line, &|touch| self.fails(touch)))
        } else {
            self.edit_tools.contains(&tool)
                && field("file_path").is_some_and(|it| self.fails(Touch::Writes(it)))
        }
    }
}
