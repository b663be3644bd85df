//! Asks one plugin about one call, with OpenClaw's own compiler and SDK where that is installed.

use std::time::Duration;

use serde_json::json;

use super::session::{EntryPoint, Session};
use super::{OpenClaw, discovery, environment, plugins};
use crate::hosts::in_process::loader::{self, Runtime};
use crate::hosts::protocol::{Decision, Exchange, Finished, Protocol, Request};
use crate::hosts::tables::OPENCLAW;
use crate::hosts::{Host, Launch};
use crate::model::{Call, Setup};
use crate::syntax::document::Node;

/// The longest time-out that is waited out.
const LONGEST: Duration = Duration::from_secs(20);

impl Protocol for OpenClaw {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let session = Session::of(exchange.launch, &mut Setup::empty());
        let mut runtime =
            Runtime::node(session.machine).ok_or("Node is not installed, so nothing can load the plugin")?;
        let file = loader::entry(exchange)?;
        let found = discovery::find(&session).into_iter().find(|it| it.module.path.as_deref() == Some(file));
        let plugin = found.ok_or("OpenClaw does not find the plugin")?;
        let entry = plugins::entry(&session, &plugin.id);
        runtime.env = environment::configured(&session);
        let facts = json!({
            "envFiles": environment::files(&session).iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>(),
            "configured": runtime.env.keys().collect::<Vec<_>>(),
            "package": loader::host_package(session.machine, &OPENCLAW),
            "id": plugin.id,
            "root": plugin.root.to_string_lossy(),
            "manifest": plugin.manifest().map(Node::to_json),
            "entry": entry.map(Node::to_json),
            "agent": session.flags.value("--agent").unwrap_or("main"),
            "workspace": session.workspace().to_string_lossy(),
            "longest": LONGEST.as_millis(),
        });
        runtime.request(exchange, loader::script!("openclaw"), facts)
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        loader::interpret(exchange, finished, |why| {
            let failed =
                |then: &str, blocks| Decision::failed(format!("it does not load ({why}), {then}"), blocks);
            match Session::of(exchange.launch, &mut Setup::empty()).entry_point {
                EntryPoint::Local => failed("so `agent --local` exits", true),
                EntryPoint::Exec | EntryPoint::Gateway => failed("and OpenClaw goes on without it", false),
                EntryPoint::Unstated => Decision::Unknown(format!(
                    "it does not load ({why}): `agent --local` then exits, and the Gateway goes on without it"
                )),
            }
        })
    }

    /// The call inside the `tool_call` bridge, or the call under the name that an alias maps to.
    fn implied_calls(&self, _launch: Launch, call: &Call) -> Vec<Call> {
        let implied = match call.tool.as_str() {
            "tool_call" => call.input["id"].as_str().and_then(|id| id.rsplit(':').next()).map(|tool| Call {
                tool: tool.to_owned(),
                input: call.input.get("args").cloned().unwrap_or_else(|| json!({})),
            }),
            _ => self.table().renamed(call),
        };
        implied.into_iter().collect()
    }
}
