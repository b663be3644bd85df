//! What the hosts whose guards are JavaScript modules have in common.

pub mod beside;
pub mod code;

pub mod hints;
pub mod loader;
pub mod package;
pub mod session_log;
pub mod strays;
mod tokens;

use std::path::{Path, PathBuf};

pub use crate::hosts::kit::name_of;
use crate::machine::{Machine, Read};
use crate::model::{
    Call, Cause, Code, Fact, FailureMode, Handler, Hook, HostTable, Kind, Matcher, Origin, Pattern, Phase,
    Route, Scope, TOOL_CHANNEL,
};

/// A module that a host has been pointed at.
#[derive(Clone)]
pub struct Module {
    /// The config entry that names it, or else its file.
    pub origin: Origin,
    pub scope: Scope,
    /// The package or plugin that it belongs to, as the host names it.
    pub plugin: Option<String>,
    /// A path or a package.
    pub spec: String,
    pub path: Option<PathBuf>,
    pub installed: Fact,
    pub live: Fact,
}

impl Module {
    /// A file that is there, and that the host loads.
    pub fn file(path: &Path, scope: Scope, why_live: &str) -> Self {
        Self {
            origin: Origin::file(path),
            scope,
            plugin: None,
            spec: path.to_string_lossy().into_owned(),
            path: Some(path.to_owned()),
            installed: Fact::yes("The module's file is there."),
            live: Fact::yes(why_live),
        }
    }

    /// An entry with no file behind it.
    pub fn absent(spec: &str, origin: Origin, scope: Scope, installed: Fact) -> Self {
        let live = Fact::yes("The host's config names it.");
        Self { origin, scope, plugin: None, spec: spec.to_owned(), path: None, installed, live }
    }

    pub fn only_if(self, fact: Fact) -> Self {
        Self { live: self.live.and(fact), ..self }
    }

    /// Which events a module handles is code, so each counts as one hook under the pre-action event.
    /// Also gives the module's text, where it can be followed.
    pub fn hook(mut self, machine: &Machine, event: &str) -> (Hook, Option<code::ModuleText>) {
        let mut text = None;
        match self.path.as_ref().map(|path| machine.read(path)) {
            Some(Read::Text(source)) => text = code::ModuleText::of(source),
            Some(Read::Unreadable(cause)) => self.installed.require(cause.unknown()),
            Some(Read::Absent) | None => {}
        }
        (self.registered(event, FailureMode::Mixed), text)
    }

    pub fn registered(self, event: &str, on_failure: FailureMode) -> Hook {
        Hook {
            origin: self.origin,
            scope: self.scope,
            plugin: self.plugin,
            event: event.to_owned(),
            phase: Phase::PreAction,
            channel: TOOL_CHANNEL.to_owned(),
            matcher: Matcher::implied(Pattern::Code),
            handler: Handler::Module { path: self.path, spec: self.spec, installed: self.installed },
            on_failure,
            timeout: None,
            in_sequence: true,
            live: self.live,
            limits: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

/// A package that the host would download at start.
pub fn not_fetched_yet(machine: &Machine, host: &str) -> Fact {
    if machine.project_only() {
        return Fact::yes("The package is assumed to be installed.");
    }
    let text = format!(
        "The package is not on disk. {host} installs it at start, and goes on without it if that fails."
    );
    let fix = format!("Start {host} once with a network, then scan again.");
    Cause::new(Code::FETCHED_ON_USE, text).fix(fix).unknown()
}

/// A listed path that leads nowhere.
pub fn missing_file(machine: &Machine, path: &Path, host: &str) -> Fact {
    if machine.hides(path) {
        return Fact::yes("Files outside the repository are assumed to be there.");
    }
    let text = format!("There is no module at {}, and {host} goes on without a word.", path.display());
    Cause::new(Code::PLUGIN_NOT_LOADED, text).fix("Correct the path, or remove the entry.").no()
}

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    name_of(path).rsplit_once('.').is_some_and(|(_, ending)| endings.contains(&ending))
}

/// As JavaScript's `path.relative`.
pub fn relative(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(ours, theirs)| ours == theirs).count();
    let rest: PathBuf = to.components().skip(shared).collect();
    format!("{}{}", "../".repeat(from.components().count() - shared), rest.display())
}

/// The file tools of pi, which OpenClaw shares, also take `@path` and a `file://` URL.
pub fn unwrap_path(table: &HostTable, call: &mut Call) {
    let takes_files = |route: Route| matches!(route.kind, Kind::FileEdit | Kind::FileRead);
    let written = call.input["path"].as_str().filter(|_| table.route(&call.tool).is_some_and(takes_files));
    let Some(path) = written.map(|path| path.strip_prefix('@').unwrap_or(path)) else { return };
    let in_url = path.strip_prefix("file://").map(|url| url.split(['?', '#']).next().unwrap_or(url));
    let plain = in_url.map(|url| percent_decoded(url.strip_prefix("localhost").unwrap_or(url)));
    call.input["path"] = plain.unwrap_or_else(|| path.to_owned()).into();
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece
            .split_at_checked(2)
            .and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)))
        {
            Some((byte, rest)) => bytes.extend(std::iter::once(byte).chain(rest.bytes())),
            None => bytes.extend(std::iter::once(b'%').chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
