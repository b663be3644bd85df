//! What a view is to hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::secrets::Secrets;
use crate::machine::Machine;
use crate::sandbox::environment;

/// What an installed program needs besides its `bin` folder.
const BESIDE_BIN: [&str; 6] = ["lib", "lib64", "libexec", "share", "pyvenv.cfg", "package.json"];

/// Folders of the home folder in which every program has a corner, and the variables that move them.
const SHARED: [(&str, &str); 5] = [
    (".config", "XDG_CONFIG_HOME"),
    (".cache", "XDG_CACHE_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
    (".local", ""),
];

/// What shells, git and interpreters read by themselves, in the home folder or a shared one.
pub const START_UP: &str =
    ".profile .bashrc .bash_profile .bash_login .bash_aliases .zshrc .zshenv .zprofile .zlogin";
const USUAL: &str = ".gitconfig .gitignore .gitignore_global .gitattributes .jq .tool-versions .python-version .nvmrc \
    .node_modules .env .npmrc package.json .config/git .config/fish .config/uv .config/mise .config/pip .local/bin \
    .local/lib .cache/node .cache/pip .cache/deno .cache/mise .local/state/mise .cargo/env";

/// Installed software, which is shown and is not searched for secrets.
pub const INSTALLED: &str = "node_modules site-packages .npm .nvm .pyenv .asdf .volta .bun .deno .rbenv .gem .rustup \
    .oh-my-zsh .cargo/registry .cache/uv .local/share/uv .local/share/mise .local/share/pnpm .local/share/pipx \
    .local/share/fnm";

#[derive(Debug, Clone)]
pub struct Plan {
    pub project: PathBuf,
    pub home: PathBuf,
    /// Folders in which writes last as long as the view, in the order in which they are copied.
    pub writable: Vec<PathBuf>,
    /// Further files and folders that appear. Outside the home folder, they are read-only.
    pub readable: BTreeSet<PathBuf>,
    /// Small files and folders that appear as a copy, wherever they are.
    pub named: BTreeSet<PathBuf>,
    /// Folders of which only the entries that are asked for appear. None under `--project-only`.
    pub shared: Vec<PathBuf>,
    pub secrets: Secrets,
    /// What every command starts with, before secrets are replaced.
    pub env: BTreeMap<String, String>,
    /// A real host runs in it. Root then appears as an ordinary user, since some hosts refuse root.
    pub for_host: bool,
}

impl Plan {
    /// The project's checkout, the hosts' folders, and the programs on `PATH` with their set-up.
    pub(super) fn new(machine: &Machine, project: &Path) -> Self {
        let home = real(machine.home());
        let mut roots = vec![project.to_owned()];
        roots.extend(
            machine.checkout(project).into_iter().flat_map(|checkout| [checkout.root, checkout.main]),
        );
        roots.dedup();
        let env = machine.vars().chain(environment::HYGIENE);
        let mut plan = Self {
            project: project.to_owned(),
            secrets: Secrets::new(machine, &roots),
            writable: roots,
            readable: BTreeSet::new(),
            named: BTreeSet::new(),
            shared: Vec::new(),
            env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            for_host: false,
            home: machine.home().to_owned(),
        };
        if !machine.project_only() {
            let usual = SHARED.iter().map(|(usual, _)| home.join(usual));
            let moved = SHARED.iter().filter_map(|(_, variable)| machine.env_path(variable));
            let moved: Vec<PathBuf> = moved.filter(|folder| !plan.is_too_wide(folder)).collect();
            let above =
                project.ancestors().skip(1).filter(|folder| folder.starts_with(&home)).map(Path::to_owned);
            plan.shared = [home.clone()].into_iter().chain(usual).chain(moved).chain(above).collect();
            plan.shared =
                plan.shared.iter().map(|folder| real(folder)).filter(|folder| folder.is_dir()).collect();
            for name in [START_UP, USUAL, INSTALLED].into_iter().flat_map(str::split_whitespace) {
                plan.readable.extend(in_home(machine, name));
            }
        }
        let stores = plan.secrets.stores.clone().into_iter();
        stores.filter(|store| !machine.hides(store)).for_each(|store| plan.open(&store));
        for (_, value) in machine.vars().filter(|(name, _)| environment::steers(name)) {
            paths_in(value).for_each(|path| plan.show(&path));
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

    /// Lets a variable or a path through as it is.
    pub fn reveal(&mut self, machine: &Machine, what: &str) {
        let path = machine.expand(what, &self.project);
        if let Ok(real) = path.canonicalize() {
            self.readable.insert(path);
            self.secrets.revealed_paths.push(real);
        }
        self.secrets.revealed_names.push(what.to_owned());
    }

    /// Keeps one of census's own folders out of view.
    pub fn hide(&mut self, folder: &Path) {
        self.secrets.history.extend(folder.canonicalize().ok().filter(|it| !self.project.starts_with(it)));
    }

    /// Puts a place in view in which a host or a guard may keep state.
    pub(super) fn open(&mut self, path: &Path) {
        if !path.is_dir() {
            self.named.insert(path.to_owned());
        } else if !self.is_too_wide(path) && !self.writable.iter().any(|open| open == path) {
            self.writable.push(path.to_owned());
        }
    }

    pub(super) fn show(&mut self, path: &Path) {
        if !path.has_root() || self.is_too_wide(path) {
            return;
        }
        self.readable.insert(path.to_owned());
        match path.parent() {
            Some(prefix) if path.ends_with("bin") => {
                BESIDE_BIN.iter().for_each(|name| self.show(&prefix.join(name)))
            }
            Some(packages) if path.ends_with(".bin") => self.show(packages),
            _ => {}
        }
    }

    /// A folder such as `/tmp`, `/home` or `~/.config` holds much that is no hook's business.
    pub(super) fn is_too_wide(&self, path: &Path) -> bool {
        let is_top_level = path.components().count() <= 2 && path.is_dir();
        let is_runtime =
            ["/run/user", "/var/run", "/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder));
        is_top_level
            || is_runtime
            || path == Path::new("/var/tmp")
            || self.home.starts_with(path)
            || self.shared.contains(&real(path))
    }
}

/// The absolute paths in a variable's value, which may be a list or a command line.
pub fn paths_in(value: &str) -> impl Iterator<Item = PathBuf> {
    let words = value.split([' ', '=']).map(PathBuf::from);
    std::env::split_paths(value).chain(words).filter(|path| path.has_root() && path.exists())
}

/// Where a path below the home folder usually is, and where a variable has moved it.
pub fn in_home(machine: &Machine, relative: &str) -> impl Iterator<Item = PathBuf> {
    let moved = SHARED.iter().find_map(|(usual, variable)| {
        Some(machine.env_path(variable)?.join(Path::new(relative).strip_prefix(usual).ok()?))
    });
    [machine.home().join(relative)].into_iter().chain(moved)
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
