//! OpenCode's side of `census hook` and `census wire`. `shim.mjs` sends the event and acts on the reply.

use super::OpenCode;
use crate::hosts::Launch;
use crate::hosts::adapter::{Bridge, Registry};
use crate::hosts::hook_folder::{Form, HookFolder};

impl Bridge for OpenCode {
    fn registry(&self, launch: Launch) -> Registry {
        let path = launch.project.join(".opencode/plugins");
        Registry::Files(HookFolder { path, form: Form::Module(include_str!("shim.mjs")), shared: None })
    }
}
