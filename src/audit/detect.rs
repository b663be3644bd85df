//! Which hosts are in use here.

use std::path::Path;

use crate::hosts::{self, Host};
use crate::machine::Machine;

/// Those that are installed, or that have left a file in the project or the home folder.
pub fn detected_hosts(machine: &Machine, project: &Path) -> Vec<&'static dyn Host> {
    let root = machine.checkout(project).map(|checkout| checkout.root).filter(|root| root != project);
    let folders: Vec<&Path> = [project].into_iter().chain(root.as_deref()).collect();
    let is_there = |path: &Path| machine.exists(path) || machine.is_symlink(path);
    let is_here = |host: &&dyn Host| {
        let markers = host.markers(machine);
        markers.project.iter().any(|name| folders.iter().any(|folder| is_there(&folder.join(name))))
            || markers.elsewhere.iter().any(|path| is_there(path))
            || markers.programs.iter().any(|program| machine.which(program).is_some())
    };
    hosts::ALL.iter().copied().filter(is_here).collect()
}
