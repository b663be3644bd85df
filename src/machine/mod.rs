//! The only reader of the audited machine's disk and environment.
//!
//! Every path here is the path as that machine knows it. Under `--root` it is resolved below the
//! root, symlinks included.

mod device;
mod digest;
mod encoding;
mod git;
mod identity;
mod inputs;
pub mod limits;
mod lines;
mod overlay;
mod paths;
mod programs;
mod read;
mod secrets;
pub mod stored;
mod system;
mod tree;

use std::any::Any;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

pub use device::Hive;
pub use digest::{hex, sha256};
pub use encoding::Encoding;
pub use git::Checkout;
pub use inputs::{Input, InputState};
pub use lines::{Line, closed, for_each_line};
pub use overlay::Overlay;
pub use paths::{FileKind, normalize};
pub use programs::WINDOWS_PROGRAMS;
pub use read::Read;
pub use system::Os;
pub use tree::Step;

type Memo = Mutex<HashMap<String, Arc<OnceLock<Arc<dyn Any + Send + Sync>>>>>;

#[derive(Clone)]
pub struct Machine {
    root: Option<PathBuf>,
    home: PathBuf,
    os: Os,
    env: Arc<BTreeMap<String, String>>,
    /// With `--project-only`, the repository: nothing outside it is visible.
    confined_to: Option<PathBuf>,
    overlay: Arc<Overlay>,
    inputs: Arc<Mutex<BTreeMap<PathBuf, Input>>>,
    memo: Arc<Memo>,
    /// Paths that were seen to be folders and not symlinks, so that each is looked up once.
    folders: Arc<RwLock<HashSet<OsString>>>,
}

impl Machine {
    /// This machine, with census's own environment. `home` replaces the user's home folder.
    pub fn local(home: Option<PathBuf>) -> Option<Self> {
        let mut env: BTreeMap<String, String> = std::env::vars_os()
            .filter_map(|(name, value)| {
                Some((Os::HERE.variable(name.to_str()?).into_owned(), value.into_string().ok()?))
            })
            .collect();
        let home = home.or_else(std::env::home_dir)?;
        env.insert("HOME".to_owned(), home.to_string_lossy().into_owned());
        Some(Self::new(None, home, Os::HERE, env))
    }

    /// Another machine's files, below `root`. census's own environment plays no part.
    pub fn rooted(root: PathBuf, home: PathBuf) -> Self {
        let os = Os::of_files(&root);
        let env = BTreeMap::from([
            ("HOME".to_owned(), home.to_string_lossy().into_owned()),
            ("PATH".to_owned(), programs::usual_path(&home, os)),
        ]);
        Self::new(Some(root), home, os, env)
    }

    fn new(root: Option<PathBuf>, home: PathBuf, os: Os, env: BTreeMap<String, String>) -> Self {
        Self {
            root,
            home,
            os,
            env: Arc::new(env),
            confined_to: None,
            overlay: Arc::default(),
            inputs: Arc::default(),
            memo: Arc::default(),
            folders: Arc::default(),
        }
    }

    /// The same machine with an empty input log, for one more project.
    pub fn fork(&self) -> Self {
        Self { inputs: Arc::default(), ..self.clone() }
    }

    /// The view of `--project-only`: one repository, and no variable that could steer a host.
    pub fn confined_to(&self, repository: &Path) -> Self {
        let mut env = (*self.env).clone();
        env.retain(|name, _| name == "HOME" || name == "PATH");
        Self {
            confined_to: Some(repository.to_owned()),
            env: Arc::new(env),
            memo: Arc::default(),
            ..self.fork()
        }
    }

    /// The same machine as it would be after some edits, which touch no disk.
    pub fn with_overlay(&self, overlay: Overlay) -> Self {
        Self { overlay: Arc::new(overlay.over(&self.overlay)), memo: Arc::default(), ..self.fork() }
    }

    /// The same machine as a host sees it once it has set these variables. Reads are logged as before.
    pub fn with_variables(&self, variables: &BTreeMap<String, String>) -> Self {
        let mut env = (*self.env).clone();
        env.extend(
            variables.iter().map(|(name, value)| (self.disk().variable(name).into_owned(), value.clone())),
        );
        Self { env: Arc::new(env), ..self.clone() }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The host name. Files without one go by where they lie, so that merged rows keep two sets apart.
    pub fn name(&self) -> String {
        let name = match &self.root {
            Some(root) => self.peek(Path::new("/etc/hostname")).unwrap_or_else(|| root.display().to_string()),
            #[cfg(unix)]
            None => rustix::system::uname().nodename().to_string_lossy().into_owned(),
            #[cfg(not(unix))]
            None => std::env::var("COMPUTERNAME").unwrap_or_default(),
        };
        name.trim().chars().take(253).collect()
    }

    pub fn is_rooted(&self) -> bool {
        self.root.is_some()
    }

    /// Under `--project-only`, readers assume that the folder and its hooks get approved, and that
    /// programs outside the repository are installed.
    pub fn project_only(&self) -> bool {
        self.confined_to.is_some()
    }

    /// Whether `--project-only` hides this path.
    pub fn hides(&self, path: &Path) -> bool {
        self.confined_to.as_ref().is_some_and(|repository| !normalize(path).starts_with(repository))
    }

    pub fn env(&self, name: &str) -> Option<&str> {
        self.env.get(&*self.disk().variable(name)).map(String::as_str)
    }

    pub fn vars(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// A variable that names a folder or file. An empty one counts as unset.
    pub fn env_path(&self, name: &str) -> Option<PathBuf> {
        self.env(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// Expands a leading `~`, and resolves what is still relative against `base`.
    pub fn expand(&self, path: &str, base: &Path) -> PathBuf {
        match path.strip_prefix('~') {
            Some("") => self.home.clone(),
            Some(rest) if self.os.with_slashes(rest).starts_with('/') => {
                normalize(&self.home.join(&rest[1..]))
            }
            _ => normalize(&base.join(path)),
        }
    }

    /// Computes `value` once for all projects of a run, such as an index of every transcript.
    /// `value` must not use rayon: a worker that waits here could be handed the same key again.
    pub fn memo<T: Send + Sync + 'static>(&self, key: &str, value: impl FnOnce() -> T) -> Arc<T> {
        let key = format!("{}\0{key}", std::any::type_name::<T>());
        let slot =
            Arc::clone(self.memo.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        let shared = Arc::clone(slot.get_or_init(|| Arc::new(value())));
        shared.downcast().unwrap_or_else(|_| unreachable!("the key holds the type's name"))
    }
}
