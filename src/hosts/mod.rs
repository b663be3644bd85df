//! The seam between census and the agent runtimes. All that is particular to one host lives in
//! its folder and its table.

pub mod adapter;
mod claude_code;
mod codex;
mod copilot_cli;
mod cursor;
pub mod drive;
mod gemini_cli;
mod in_process;
mod kit;
mod openclaw;
mod opencode;
pub mod patch;
mod pi;
pub mod protocol;
mod sqlite;
mod version;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub use claude_code::{ClaudeCode, reply::interpret as claude_reply};
pub use version::npm_version;

use crate::machine::Machine;
use crate::model::{HostTable, Kind, Route, RouteSource, Setup, Usage, Version};

/// Every host, in the order of reports.
pub static ALL: &[&dyn Host] = &[
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini_cli::GeminiCli,
    &copilot_cli::CopilotCli,
    &cursor::Cursor,
    &opencode::OpenCode,
    &pi::Pi,
    &openclaw::OpenClaw,
];

pub fn by_id(id: &str) -> Option<&'static dyn Host> {
    ALL.iter().copied().find(|host| host.id() == id)
}

/// One start of a host: the worst ordinary one, with permission prompts bypassed.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub machine: &'a Machine,
    /// The start folder, symlinks resolved.
    pub project: &'a Path,
    /// The host's own launch flags.
    pub args: &'a [String],
}

/// Signs that a host is in use. They choose what is audited and never change a status.
pub struct Markers {
    pub programs: &'static [&'static str],
    /// Relative to the project or its git root.
    pub project: &'static [&'static str],
    /// Absolute: the user's and the system's config folders, as the environment places them.
    pub elsewhere: Vec<PathBuf>,
}

pub trait Host: protocol::Protocol + Sync {
    /// The same as the table's, without the cost of parsing it.
    fn id(&self) -> &'static str;

    fn table(&self) -> &'static HostTable;

    fn markers(&self, machine: &Machine) -> Markers;

    /// The installed version, without running the host.
    fn version(&self, machine: &Machine) -> Option<Version>;

    /// What the host would load, read exactly as it reads it.
    fn read(&self, launch: Launch) -> Setup;

    /// What the transcripts of sessions started in or below the project show.
    fn usage(&self, launch: Launch, since: Option<Timestamp>) -> Usage;

    /// How `census hook` and `census wire` carry a guard to it.
    fn bridge(&self) -> &'static dyn adapter::Bridge;

    /// How to start it against a scripted model, or why that cannot be done.
    fn driver(&self) -> Result<&'static dyn drive::Drive, &'static str> {
        Err("census has no driver for this host")
    }

    /// The route of a tool that neither the table nor a configured server accounts for.
    fn unlisted_route(&self, tool: &str, source: RouteSource) -> Route {
        let table = self.table();
        let is_mcp = table.mcp_prefix.as_ref().is_some_and(|prefix| tool.starts_with(prefix));
        Route::new(tool, if is_mcp { Kind::Mcp } else { Kind::Unknown }, source, &table.channels)
    }
}

/// The body of [`Host::table`]: parses `tables/hosts/<id>.toml` on first use.
macro_rules! host_table {
    ($id:literal) => {{
        static TABLE: std::sync::LazyLock<crate::model::HostTable> =
            std::sync::LazyLock::new(|| crate::tables::built_in_table!("hosts/", $id));
        &*TABLE
    }};
}
use host_table;
