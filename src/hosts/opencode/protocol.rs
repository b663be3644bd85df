//! Asks one plugin about one call, in OpenCode's own Bun where that is installed.

use serde_json::json;

use super::config::Config;
use super::session::Session;
use super::{OpenCode, plugins};
use crate::hosts::in_process::loader::{self, Runtime};
use crate::hosts::protocol::{Decision, Exchange, Finished, Protocol, Request};
use crate::hosts::{Host, Launch};
use crate::machine::Machine;
use crate::model::{Call, Hook, Setup, Sway};

impl Protocol for OpenCode {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let session = Session::of(exchange.launch);
        let file = loader::entry(exchange)?;
        let runtime = own_runtime(session.machine).or_else(|| Runtime::node(session.machine));
        let runtime =
            runtime.ok_or("neither OpenCode nor Node is installed, so nothing can load the plugin")?;
        let config = Config::read(&session, &mut Setup::empty());
        let plugin =
            plugins::find(&session, &config).into_iter().find(|it| it.module.path.as_deref() == Some(file));
        let facts = json!({
            "directory": session.cwd.to_string_lossy(),
            "worktree": session.root.to_string_lossy(),
            "isPackage": exchange.hook.plugin.is_some(),
            "options": plugin.and_then(|plugin| plugin.options).map(|options| options.to_json()),
            "config": {"permission": config.merged.get("permission").map(|rules| rules.to_json())},
        });
        runtime.request(exchange, loader::script!("opencode"), facts)
    }

    fn sways(&self, _hook: &Hook, finished: &Finished) -> Vec<Sway> {
        loader::sways(finished)
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        loader::interpret(exchange, finished, |why| {
            Decision::failed(format!("it does not load ({why}), and OpenCode goes on without it"), false)
        })
    }

    /// OpenCode repairs the case of a tool's name before plugins see the call.
    fn implied_calls(&self, _launch: Launch, call: &Call) -> Vec<Call> {
        let tool = call.tool.to_lowercase();
        let is_repaired = tool != call.tool && self.table().route(&tool).is_some();
        is_repaired.then(|| Call { tool, input: call.input.clone() }).into_iter().collect()
    }
}

/// The host is one Bun executable, and this variable makes it act as plain Bun.
fn own_runtime(machine: &Machine) -> Option<Runtime> {
    let by_installer =
        Some(machine.home().join(".opencode/bin/opencode")).filter(|path| machine.is_file(path));
    let program = machine.own_program("opencode").or(by_installer)?;
    Some(Runtime {
        // Plain Bun would download a missing import, and load `.env`. The host does neither.
        argv: [&*program.to_string_lossy(), "--no-install", "--no-env-file"].map(str::to_owned).into(),
        env: [("BUN_BE_BUN".to_owned(), "1".to_owned())].into(),
    })
}
