//! Asks one extension about one call, through pi's own loader where that is installed.

use serde_json::json;

use super::Pi;
use crate::hosts::in_process::loader::{self, Runtime};
use crate::hosts::protocol::{Decision, Exchange, Finished, Protocol, Request};
use crate::hosts::tables::PI;
use crate::model::{Hook, Sway};

impl Protocol for Pi {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let machine = exchange.launch.machine;
        let runtime =
            Runtime::node(machine).ok_or("Node is not installed, so nothing can load the extension")?;
        let facts = json!({"package": loader::host_package(machine, &PI)});
        runtime.request(exchange, loader::script!("pi"), facts)
    }

    fn sways(&self, _hook: &Hook, finished: &Finished) -> Vec<Sway> {
        loader::sways(finished)
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        loader::interpret(exchange, finished, |why| {
            Decision::failed(format!("it does not load ({why}), so pi exits before it calls a model"), true)
        })
    }
}
