//! A writable, throw-away view of the project and the home folder.
//!
//! A workspace lasts across commands, which may run at the same time. Its methods take the real
//! paths. None of them follows a symlink out of the view, so the user's files are never written.

mod needs;
mod plan;
mod private;
mod run;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::{fs, io};

use anyhow::Context;
pub use needs::sources;
pub use plan::Plan;
use tree::{Source, Tree};

use crate::process::{check_interrupt, strays, watch_interrupts};
use crate::sandbox::Sandbox;
pub use crate::sandbox::supervisor::Observed;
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
    /// This bubblewrap and kernel can put an overlay on the lent folders.
    overlays: bool,
    jobs: AtomicU64,
    idle: Mutex<Vec<Supervisor>>,
}

impl Workspace {
    /// Builds the view in `folder`. Dropping it removes the copy and leaves only `view.txt`, which
    /// says what the view was made of.
    pub fn create(folder: &Path, plan: Plan, sandbox: &Sandbox) -> anyhow::Result<Self> {
        watch_interrupts();
        if *sandbox == Sandbox::Unconfined {
            strays::adopt();
        }
        let failed = || format!("cannot make a workspace in {}", folder.display());
        create_private_folder(folder).with_context(failed)?;
        let folder = folder.canonicalize()?;
        let mut private = private::paths(&plan);
        private.insert(folder.clone());
        let tree = Tree::new(folder.join("root"), private, !sandbox.keeps_paths()).with_context(failed)?;
        let mut workspace = Self {
            sandbox: sandbox.clone(),
            plan,
            folder,
            tree,
            overlays: false,
            jobs: AtomicU64::new(0),
            idle: Mutex::default(),
        };
        workspace.fill().with_context(failed)?;
        check_interrupt()?;
        workspace.overlays = workspace.overlays_work()?;
        fs::write(workspace.folder.join("view.txt"), workspace.manifest())
            .with_context(|| "cannot describe the workspace")?;
        Ok(workspace)
    }

    fn fill(&mut self) -> io::Result<()> {
        let (plan, tree) = (&self.plan, &mut self.tree);
        SYSTEM.split_whitespace().try_for_each(|folder| tree.add_readable(Path::new(folder)))?;
        plan.writable.iter().try_for_each(|folder| tree.add_writable(folder))?;
        let targets = std::mem::take(&mut tree.link_targets);
        let linked =
            targets.iter().filter(|target| target.canonicalize().is_ok_and(|real| !plan.is_too_wide(&real)));
        plan.readable.iter().chain(linked).try_for_each(|path| tree.add_readable(path))?;
        for folder in [&plan.home, Path::new("/tmp"), Path::new("/var/tmp"), Path::new(OWN)] {
            fs::create_dir_all(tree.stored(&tree.resolve(folder)?))?;
        }
        fs::write(self.folder.join("empty"), "")?;
        if self.sandbox == Sandbox::Unconfined {
            // Nothing would stop a write through a link to the real project.
            tree.copy_all(&plan.project)?;
        }
        if self.sandbox.keeps_paths() { Ok(()) } else { self.link_lent_files() }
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
        let mut lines: Vec<String> = copied
            .chain(lent)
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
        // What cannot be removed now goes when old runs are pruned.
        let _ = remove_all(&self.tree.root);
        let _ = fs::remove_file(self.folder.join("empty"));
    }
}

fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn remove_all(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
