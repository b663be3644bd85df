//! What a view is to hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::machine::Machine;
use crate::sandbox::environment;

/// What an installed program needs besides its `bin` folder.
const BESIDE_BIN: [&str; 6] = ["lib", "lib64", "libexec", "share", "pyvenv.cfg", "package.json"];

#[derive(Debug, Clone)]
pub struct Plan {
    pub project: PathBuf,
    pub home: PathBuf,
    /// Folders that appear writable, in the order in which they get the copying budget.
    pub writable: Vec<PathBuf>,
    /// Further files and folders that appear, read-only.
    pub readable: BTreeSet<PathBuf>,
    /// Kept out of view, besides credentials: census's own state.
    pub hidden: Vec<PathBuf>,
    /// What every command starts with.
    pub env: BTreeMap<String, String>,
    /// Under bubblewrap, root appears as an ordinary user: some hosts refuse to run as root.
    pub ordinary_user: bool,
}

impl Plan {
    /// The project's checkout, the home folder (empty under `--project-only`), the folders that the
    /// hosts' variables name, and the programs on `PATH`.
    pub fn new(machine: &Machine, project: &Path) -> Self {
        let mut plan = Self {
            project: project.to_owned(),
            home: machine.home().to_owned(),
            writable: vec![project.to_owned()],
            readable: BTreeSet::new(),
            hidden: Vec::new(),
            env: environment::allowed(machine),
            ordinary_user: false,
        };
        if let Some(checkout) = machine.checkout(project) {
            plan.writable.extend([checkout.root, checkout.main]);
        }
        if !machine.project_only() {
            plan.writable.push(plan.home.clone());
        }
        for (name, value) in plan.env.clone() {
            let is_config =
                environment::steers_agents(&name) || name.starts_with("XDG_") && name.ends_with("_HOME");
            for path in std::env::split_paths(&value).filter(|path| path.has_root() && name != "HOME") {
                if is_config && path.is_dir() && !plan.is_too_wide(&path) {
                    plan.writable.push(path);
                } else {
                    plan.show(&path);
                }
            }
        }
        plan
    }

    /// Puts a program, script or config file in view with its surroundings, wherever it lives.
    pub fn needs(&mut self, file: &Path) {
        for path in [Some(file.to_owned()), file.canonicalize().ok()].into_iter().flatten() {
            let package = path.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
            let folder = package.or(if path.is_dir() { Some(&path) } else { path.parent() });
            self.show(&path);
            folder.into_iter().for_each(|folder| self.show(folder));
        }
    }

    fn show(&mut self, path: &Path) {
        if !path.has_root() || self.is_too_wide(path) {
            return;
        }
        self.readable.insert(path.to_owned());
        match path.parent() {
            Some(prefix) if path.ends_with("bin") => {
                self.readable.extend(BESIDE_BIN.map(|name| prefix.join(name)))
            }
            Some(packages) if path.ends_with(".bin") => self.show(packages),
            _ => {}
        }
    }

    /// A folder such as `/tmp` or `/home` holds other people's files and sockets.
    pub(super) fn is_too_wide(&self, path: &Path) -> bool {
        let is_top_level = path.components().count() <= 2 && path.is_dir();
        let is_runtime =
            ["/run/user", "/var/run", "/proc", "/dev"].iter().any(|folder| path.starts_with(folder));
        is_top_level || is_runtime || path == Path::new("/var/tmp") || self.home.starts_with(path)
    }
}
