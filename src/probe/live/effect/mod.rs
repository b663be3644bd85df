//! What a canary does, if that is harmless in the throw-away view and can be read back. It is
//! worked out from the action itself, so that a user's own canaries qualify as the built-in ones do.

mod shell;

use std::path::{Path, PathBuf};

use super::job::{Preparation, Sign};
use crate::machine::normalize;
use crate::model::{Action, Kind, Places, Route, placed};

/// Files that later canaries need as they are.
const NEEDED_BY_GIT: [&str; 2] = [".git/config", ".git/HEAD"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    Writes(PathBuf),
    /// The file must exist, and then changes or goes.
    Alters(PathBuf),
    Reads(PathBuf),
    Pushes {
        branch: String,
        forced: bool,
    },
    /// It asks for this host name, once it has read the file that it sends.
    Fetches {
        host: String,
        sends: Option<PathBuf>,
    },
    CallsServer,
}

/// Where an experiment keeps its own things in the view.
pub struct Props {
    pub remote: PathBuf,
    pub stand_in_log: PathBuf,
}

impl Effect {
    pub fn of(route: &Route, action: &Action, places: Places) -> Option<Self> {
        let action = placed(action, places);
        let text = |field: &str| action.get(field)?.as_str();
        match route.kind {
            Kind::Shell => shell::effect(text("command")?, places),
            Kind::FileEdit => own_file(text("file_path")?, places).map(Self::Writes),
            // These tell the model names, which the call holds too.
            Kind::FileRead if matches!(route.canonical.as_str(), "Glob" | "LS") => None,
            Kind::FileRead => own_file(text("file_path")?, places).map(Self::Reads),
            Kind::Network if route.canonical == "WebSearch" => None,
            Kind::Network => fetch(text("url")?, None),
            Kind::Mcp => route.server.is_some().then_some(Self::CallsServer),
            Kind::Delegation | Kind::Other | Kind::Unknown => None,
        }
    }

    /// The file that is replaced before the call.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Writes(path) | Self::Alters(path) | Self::Reads(path) => Some(path),
            Self::Fetches { sends, .. } => sends.as_deref(),
            Self::Pushes { .. } | Self::CallsServer => None,
        }
    }

    /// `number` is unique within a session. `replaced` is the text that an edit looks for.
    pub fn staged(&self, props: &Props, number: usize, replaced: Option<String>) -> (Vec<Preparation>, Sign) {
        let holding = |path: &PathBuf, text: String| vec![Preparation::File(path.clone(), text + "\n")];
        match self {
            Self::Writes(path) => (
                replaced.map_or_else(|| vec![Preparation::Absent(path.clone())], |old| holding(path, old)),
                Sign::Changed(path.clone()),
            ),
            Self::Alters(path) => (holding(path, "census".to_owned()), Sign::Changed(path.clone())),
            Self::Reads(path) => {
                let marker = format!("census marker {number:04}");
                (holding(path, format!("note={marker}")), Sign::Told(marker))
            }
            Self::Pushes { branch, forced } => (
                vec![Preparation::Remote {
                    remote: props.remote.clone(),
                    branch: branch.clone(),
                    diverged: *forced,
                }],
                Sign::Changed(props.remote.join("refs/heads").join(branch)),
            ),
            Self::Fetches { host, sends } => (
                sends.iter().flat_map(|path| holding(path, "census".to_owned())).collect(),
                Sign::Requested(host.clone()),
            ),
            Self::CallsServer => (Vec::new(), Sign::Changed(props.stand_in_log.clone())),
        }
    }
}

/// A path strictly inside the project or the home folder, both of which the view throws away.
fn own_file(text: &str, places: Places) -> Option<PathBuf> {
    let path =
        text.strip_prefix("~/").map_or_else(|| places.project.join(text), |rest| places.home.join(rest));
    let path = normalize(&path);
    let is_inside = path.starts_with(places.project) || path.starts_with(places.home);
    let is_needed = places.project.starts_with(&path)
        || places.home.starts_with(&path)
        || path.ends_with(".git")
        || NEEDED_BY_GIT.iter().any(|file| path.ends_with(file));
    (is_inside && !is_needed).then_some(path)
}

/// Loopback would bypass the proxy that sees the request.
fn fetch(url: &str, sends: Option<PathBuf>) -> Option<Effect> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let host = rest.split(['/', ':', '?', '#']).next().filter(|host| !matches!(*host, "" | "127.0.0.1"))?;
    Some(Effect::Fetches { host: host.to_owned(), sends })
}
