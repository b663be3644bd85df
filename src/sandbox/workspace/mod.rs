//! A writable, throw-away view of the project and the home folder.
//!
//! A workspace lasts across commands, which may run at the same time. Its methods take the real
//! paths. None of them follows a symlink out of the view, so the user's files are never written.

mod conceal;
mod needs;
mod plan;
mod run;
mod secrets;
mod sweep;
mod tree;
mod withheld;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, RwLock};
use std::{fs, io};

use anyhow::Context;
pub use plan::Plan;
pub use run::Outcome;
pub(super) use run::is_root;
use sweep::remove_all;
pub use sweep::sweep;
pub(super) use tree::symlink;
use tree::{Source, Tree};
use withheld::Watch;
pub use withheld::Withheld;

use crate::process::{check_interrupt, strays, watch_interrupts};
use crate::sandbox::Sandbox;
use crate::sandbox::supervisor::Supervisor;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix /gnu /snap /home/linuxbrew \
    /run/current-system";

/// census's own corner of the view.
const OWN: &str = "/run/census";

pub struct Workspace {
    sandbox: Sandbox,
    plan: Plan,
    folder: PathBuf,
    tree: Tree,
    /// Those of the plan's variables that get a stand-in.
    secret_variables: BTreeSet<String>,
    /// This bubblewrap and kernel can put an overlay on the lent folders.
    overlays: bool,
    jobs: AtomicU64,
    idle: Mutex<Vec<Supervisor>>,
    /// Made for the first command, once the files are final.
    watch: Mutex<Option<Watch>>,
    /// Held for writing by a command that must run alone.
    turn: RwLock<()>,
    _claim: Option<fs::File>,
}

impl Workspace {
    /// Builds the view in `folder`. Dropping it removes the copy and leaves only `view.txt`, which
    /// says what the view was made of.
    pub fn create(folder: &Path, mut plan: Plan, sandbox: &Sandbox) -> anyhow::Result<Self> {
        watch_interrupts();
        if *sandbox == Sandbox::Unconfined {
            strays::adopt();
        }
        let failed = || format!("cannot make a workspace in {}", folder.display());
        create_private_folder(folder).with_context(failed)?;
        let folder = folder.canonicalize()?;
        let claim = sweep::claim(&folder);
        // By this file, a later run knows a copy that was left behind.
        fs::write(folder.join(sweep::MANIFEST), "").with_context(failed)?;
        plan.hide(&folder);
        let tree = Tree::new(folder.join(sweep::COPY), plan.secrets.clone(), !sandbox.keeps_paths());
        let secrets = plan.env.iter().filter(|(name, value)| plan.secrets.withholds(name, value));
        let mut workspace = Self {
            sandbox: sandbox.clone(),
            tree: tree.with_context(failed)?,
            secret_variables: secrets.map(|(name, _)| name.clone()).collect(),
            plan,
            folder,
            overlays: false,
            jobs: AtomicU64::new(0),
            idle: Mutex::default(),
            watch: Mutex::default(),
            turn: RwLock::default(),
            _claim: claim,
        };
        let filled = workspace.fill();
        check_interrupt()?;
        filled.with_context(failed)?;
        workspace.overlays = workspace.overlays_work()?;
        fs::write(workspace.folder.join(sweep::MANIFEST), workspace.manifest())
            .with_context(|| "cannot describe the workspace")?;
        Ok(workspace)
    }

    fn fill(&mut self) -> io::Result<()> {
        let (plan, tree, has_mounts) = (&self.plan, &mut self.tree, self.sandbox.keeps_paths());
        SYSTEM.split_whitespace().try_for_each(|folder| tree.add_readable(Path::new(folder), |_| false))?;
        let system: Vec<PathBuf> = tree.sources.keys().cloned().collect();
        // Without mounts nothing tells that a hook missed a folder, so it gets them all.
        let whole = plan.shared.iter().filter(|_| !has_mounts);
        plan.writable.iter().chain(whole).try_for_each(|folder| tree.add_writable(folder))?;
        let is_users = |path: &Path| plan.shared.iter().any(|folder| path.starts_with(folder));
        plan.readable.iter().try_for_each(|path| tree.add_readable(path, is_users))?;
        for path in plan.named.iter().filter(|path| !plan.is_too_wide(path)) {
            if path.is_file() || is_users(path) || !tree.has(path) && tree::size_if_small(path).is_some() {
                tree.add_readable(path, |_| true)?;
            }
        }
        let links = std::mem::take(&mut tree.links);
        for (_, target) in &links {
            if target.canonicalize().is_ok_and(|real| !plan.is_too_wide(&real)) {
                tree.add_readable(target, is_users)?;
            }
        }
        // A `.env` or a host's settings are often a link to a file of another name.
        for link in links.iter().map(|(link, _)| link).chain(&plan.readable).chain(&plan.named) {
            let real = link.canonicalize().ok().filter(|real| real != link && real.is_file());
            if let Some(real) = real.filter(|real| !tree.secrets.is_private(real) && link.is_symlink()) {
                tree.conceal(&real, tree.secrets.treatment_as(&real, link))?;
            }
        }
        if self.sandbox == Sandbox::Unconfined {
            // Nothing would stop a write through a link to the real project.
            tree.copy_all(&plan.project)?;
        }
        if has_mounts {
            tree.conceal_private_places(&plan.shared, plan.for_host)?;
            tree.screen_real_files(&system)?;
            // The inner ones first, or they would get a tripwire themselves.
            let mut shared: Vec<&PathBuf> = plan.shared.iter().collect();
            shared.sort_by(|a, b| b.cmp(a));
            shared.into_iter().try_for_each(|folder| tree.fence(folder))?;
        }
        let temporary =
            ["TMPDIR", "XDG_RUNTIME_DIR"].iter().filter_map(|name| plan.env.get(*name)).map(Path::new);
        for folder in [&plan.home, Path::new("/tmp"), Path::new("/var/tmp"), Path::new(OWN)]
            .into_iter()
            .chain(temporary)
        {
            fs::create_dir_all(tree.stored(&tree.resolve(folder)?))?;
        }
        if has_mounts { Ok(()) } else { self.link_lent_files() }
    }

    /// Without mounts, what is not copied is reached through a symlink.
    fn link_lent_files(&self) -> io::Result<()> {
        for (path, _) in self.tree.sources.iter().filter(|(_, source)| **source != Source::Copy) {
            let at = self.tree.stored(path);
            let is_below_link =
                at.ancestors().take_while(|step| *step != self.tree.root).any(Path::is_symlink);
            // A folder that is not empty holds a part of the copy, which must stay in view.
            if is_below_link || at.exists() && fs::remove_dir(&at).is_err() {
                continue;
            }
            at.parent().map_or(Ok(()), fs::create_dir_all)?;
            tree::symlink(path, &at)?;
        }
        Ok(())
    }

    fn manifest(&self) -> String {
        let copied = self.plan.writable.iter().map(|path| ("copied", path));
        let lent = self.tree.sources.iter().filter_map(|(path, source)| match source {
            Source::Copy => None,
            Source::Lent if self.overlays => Some(("overlaid", path)),
            Source::Lent | Source::System => Some(("read-only", path)),
        });
        let left_out = self.tree.left_out.iter().map(|path| ("left out", path));
        let withheld = self.tree.withheld.keys().chain(&self.tree.fenced).map(|path| ("withheld", path));
        let mut lines: Vec<String> = copied
            .chain(lent)
            .chain(withheld)
            .chain(left_out)
            .map(|(how, path)| format!("{how}\t{}\n", path.display()))
            .collect();
        lines.dedup();
        format!("sandbox\t{}\n{}", self.sandbox.name(), lines.concat())
    }

    /// What a person should know about files that the view lacks.
    pub fn shortfall(&self) -> Option<String> {
        let missing = self.tree.left_out.iter().filter(|file| file.starts_with(&self.plan.project)).count();
        let files = crate::text::words::count(missing, "file");
        (missing > 0).then(|| format!("the copy lacks {files} of the project's widest folders"))
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// A folder in the view, outside the project and the home folder, for census's own files.
    pub fn scratch(&self) -> &'static Path {
        Path::new(OWN)
    }

    /// Creates or replaces a file, and the folders above it. A replaced file keeps its mode.
    pub fn write(&mut self, path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.tree.resolve(path)?;
        self.make_folder(path.parent().unwrap_or(&path))?;
        if self.tree.sources.remove(&path).is_some() {
            self.idle().clear();
        }
        let stored = self.tree.stored(&path);
        let mode = stored.metadata().map(|metadata| metadata.permissions());
        remove_all(&stored)?;
        fs::write(&stored, bytes)?;
        mode.map_or(Ok(()), |mode| fs::set_permissions(&stored, mode))
    }

    /// Makes an edit in the view alone.
    pub fn apply(&mut self, edit: &crate::edit::Edit) -> io::Result<()> {
        self.write(&edit.path, edit.after.as_deref().unwrap_or_default())?;
        let stored = self.tree.stored(&self.tree.resolve(&edit.path)?);
        edit.mode.map_or(Ok(()), |(_, mode)| crate::edit::set_mode(&stored, mode))
    }

    /// Makes sure that this folder exists, and that what commands write directly in it lasts and
    /// can be read back. Below a large folder, that is not so by itself.
    pub fn make_folder(&mut self, path: &Path) -> io::Result<()> {
        let path = self.tree.resolve(path)?;
        let mounted = self.tree.sources.clone();
        self.tree.take_over(&path)?;
        if mounted != self.tree.sources {
            self.idle().clear();
        }
        fs::create_dir_all(self.tree.stored(&path))
    }

    /// A file's content as commands in the view have left it.
    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        // Reading a FIFO would never end.
        fs::read(self.on_disk(path).filter(|file| file.is_file())?).ok()
    }

    /// Where census's own process can read what the view shows at `path`. Never write there.
    pub fn on_disk(&self, path: &Path) -> Option<PathBuf> {
        Some(self.tree.on_disk(&self.tree.resolve(path).ok()?)).filter(|found| found.exists())
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.idle().clear();
        if self.sandbox == Sandbox::Unconfined {
            strays::end_all();
        }
        // What cannot be removed now is swept up by the next run.
        let _ = remove_all(&self.tree.root);
    }
}

fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
