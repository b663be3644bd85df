//! pi's side of `census hook` and `census wire`. `shim.mjs` sends the event and acts on the reply.

use super::Pi;
use crate::hosts::Launch;
use crate::hosts::adapter::{Bridge, Fields, Received, Registry};
use crate::hosts::hook_folder::{Form, HookFolder};
use crate::hosts::in_process::unwrap_path;
use crate::hosts::tables::PI;
use crate::model::Phase;

impl Bridge for Pi {
    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let mut received = PI.adapter.receive(event, phase)?;
        received.call.iter_mut().for_each(|call| unwrap_path(&PI.table, call));
        Ok(received)
    }

    fn registry(&self, launch: Launch) -> Registry {
        let path = launch.project.join(".pi/extensions");
        Registry::Files(HookFolder { path, form: Form::Module(include_str!("shim.mjs")), shared: None })
    }
}
