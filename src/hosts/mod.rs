//! The seam between census and the agent runtimes. All that is particular to one host lives in
//! its folder and its table.

mod claude_code;
mod cline;
mod codex;
mod copilot_cli;
mod cursor;

mod gemini_cli;
mod in_process;
mod kit;
mod openclaw;
mod opencode;

mod pi;
mod qwen_code;
mod tables;

use std::path::PathBuf;

pub use claude_code::{ClaudeCode, reply::interpret as claude_reply};
pub use kit::{Launch, adapter, drive, hook_folder, later, mcp_server, patch, protocol};

use crate::machine::Machine;
use crate::model::{HostTable, Route, RouteSource, Setup, Sieve, Usage, Version};

/// Ties each host to its table, and lists them in the order of reports.
macro_rules! hosts {
    ($($host:path = $table:ident,)+) => {
        $(impl kit::Described for $host {
            fn profile(&self) -> &'static kit::Profile {
                &tables::$table
            }
        })+
        pub static ALL: &[&dyn Host] = &[$(&$host),+];
    };
}

hosts! {
    claude_code::ClaudeCode = CLAUDE_CODE,
    codex::Codex = CODEX,
    gemini_cli::GeminiCli = GEMINI_CLI,
    copilot_cli::CopilotCli = COPILOT_CLI,
    cursor::Cursor = CURSOR,
    opencode::OpenCode = OPENCODE,
    pi::Pi = PI,
    openclaw::OpenClaw = OPENCLAW,
    qwen_code::QwenCode = QWEN_CODE,
    cline::Cline = CLINE,
}

pub fn by_id(id: &str) -> Option<&'static dyn Host> {
    ALL.iter().copied().find(|host| host.id() == id)
}

pub trait Host: kit::Described + protocol::Protocol + drive::Drive + adapter::Bridge {
    fn id(&self) -> &'static str {
        self.profile().id
    }

    fn table(&self) -> &'static HostTable {
        &self.profile().table
    }

    /// Where signs of it may lie outside the project: its config, as the environment places it.
    fn signs(&self, machine: &Machine) -> Vec<PathBuf> {
        let profile = self.profile();
        profile.install.elsewhere.iter().filter_map(|path| profile.places.resolve(machine, path)).collect()
    }

    /// The installed version, without running the host.
    fn version(&self, machine: &Machine) -> Option<Version> {
        self.profile().install.npm_version(machine)
    }

    /// What the host would load, read exactly as it reads it.
    fn read(&self, launch: Launch) -> Setup;

    /// What the transcripts of sessions started in or below the project show.
    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage;

    /// The route of a tool that neither the table nor a configured server accounts for.
    fn unlisted_route(&self, tool: &str, source: RouteSource) -> Route {
        self.profile().unlisted_route(tool, source)
    }
}

impl dyn Host + '_ {
    /// How `census hook` and `census wire` carry a guard to it.
    pub fn bridge(&self) -> &dyn adapter::Bridge {
        self
    }

    /// How to start it against a scripted model, or why that cannot be done.
    pub fn driver(&self) -> Result<&dyn drive::Drive, &'static str> {
        self.profile().drive.impossible.as_deref().map_or(Ok(self), Err)
    }
}
