//! Puts stand-ins in a view's tree where something is withheld.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::plan::INSTALLED;
use super::secrets::Treatment;
use super::tree::{Source, Tree, symlink};
use crate::process::check_interrupt;
use crate::sandbox::tripwires;

/// How many entries of a folder of keys get a stand-in.
const OUTLINED_ENTRIES: usize = 40;
/// bubblewrap takes 9,000 arguments, and a mount needs three or four.
const MOUNTS: usize = 2000;

/// What a file's stand-in lacks.
#[derive(Debug, Clone)]
pub enum Lack {
    /// Its content, which is a secret.
    Key,
    /// Its content, which nothing asked for.
    Content,
    /// The values of these names.
    Values(BTreeSet<String>),
}

impl Tree {
    /// Gives `file` its stand-in, if it is to have one. If not, the real file may be shown.
    pub fn conceal(&mut self, file: &Path, treatment: Treatment) -> io::Result<bool> {
        match treatment {
            _ if self.withheld.contains_key(file) => self.cover(file),
            Treatment::AsItIs => return Ok(false),
            Treatment::Absent => self.leave_out(file)?,
            Treatment::Hidden => self.stand_in(file, blank(file), Some(Lack::Key))?,
            Treatment::Scrubbed(bytes, names) => self.stand_in(file, &bytes, Some(Lack::Values(names)))?,
        }
        Ok(true)
    }

    fn stand_in(&mut self, file: &Path, bytes: &[u8], lack: Option<Lack>) -> io::Result<()> {
        let stored = self.stored(file);
        stored.parent().map_or(Ok(()), fs::create_dir_all)?;
        super::sweep::remove_all(&stored)?;
        fs::write(&stored, bytes)?;
        file.metadata().map_or(Ok(()), |real| fs::set_permissions(&stored, real.permissions()))?;
        self.withheld.extend(lack.map(|lack| (file.to_owned(), lack)));
        self.cover(file);
        Ok(())
    }

    /// Mounts the copy's version of `path` where the real one would show.
    fn cover(&mut self, path: &Path) {
        self.sources.remove(path);
        if self.source_of(path) != Source::Copy {
            self.sources.insert(path.to_owned(), Source::Copy);
        }
    }

    /// In a real folder an entry cannot be taken away, only covered by an empty one.
    fn leave_out(&mut self, path: &Path) -> io::Result<()> {
        if self.source_of(path) == Source::Copy {
            Ok(())
        } else if path.is_dir() {
            self.cover(path);
            fs::create_dir_all(self.stored(path))
        } else {
            self.stand_in(path, b"", None)
        }
    }

    /// Keys keep their names, so that a guard that only looks finds them. A real host would choke
    /// on a blank login, and gets none.
    pub fn conceal_private_places(&mut self, shared: &[PathBuf], for_host: bool) -> io::Result<()> {
        for place in self.secrets.places().cloned().collect::<Vec<_>>() {
            let is_key =
                self.secrets.keys.contains(&place) || self.secrets.logins.contains(&place) && !for_host;
            let is_in_view = shared.iter().any(|folder| place.starts_with(folder)) || self.has(&place);
            if place.parent().is_some_and(|parent| self.secrets.is_private(parent)) || !is_in_view {
                continue;
            }
            self.leave_out(&place)?;
            let outline = walkdir::WalkDir::new(&place).max_depth(2).into_iter().flatten();
            for entry in outline.take(if is_key { OUTLINED_ENTRIES } else { 0 }) {
                if entry.file_type().is_dir() {
                    fs::create_dir_all(self.stored(entry.path()))?;
                } else if entry.file_type().is_file() && !self.secrets.is_revealed(entry.path()) {
                    self.stand_in(entry.path(), blank(entry.path()), Some(Lack::Key))?;
                }
            }
        }
        Ok(())
    }

    /// Covers the secrets, sockets and FIFOs in what is shown from the real disk. `system` is not
    /// searched: there, only the sockets that the kernel lists are covered.
    pub fn screen_real_files(&mut self, system: &[PathBuf]) -> io::Result<()> {
        let is_real = |(path, source): (&PathBuf, &Source)| (*source != Source::Copy).then(|| path.clone());
        let real: Vec<PathBuf> = self.sources.iter().filter_map(is_real).collect();
        let installed: Vec<&str> = INSTALLED.split_whitespace().chain([".git/objects"]).collect();
        for root in real.iter().filter(|root| !system.contains(root)) {
            let mut walk = walkdir::WalkDir::new(root).into_iter();
            while let Some(entry) = walk.next() {
                let Ok(entry) = entry else { continue };
                let (path, kind) = (entry.path(), entry.file_type());
                if kind.is_dir() {
                    check_interrupt().map_err(io::Error::other)?;
                    let has_own_source = entry.depth() > 0 && self.sources.contains_key(path);
                    if has_own_source
                        || installed.iter().any(|it| path.ends_with(it))
                        || self.secrets.is_private(path)
                    {
                        walk.skip_current_dir();
                    }
                } else if kind.is_file() {
                    let treatment = self.secrets.treatment(path);
                    if !matches!(treatment, Treatment::AsItIs) && !self.secrets.is_private(path) {
                        self.conceal(path, treatment)?;
                    }
                } else if !kind.is_symlink() {
                    self.leave_out(path)?;
                }
            }
        }
        bound_sockets().iter().try_for_each(|socket| self.leave_out(socket))?;
        if self.sources.len() > MOUNTS {
            return Err(io::Error::other(format!(
                "over {MOUNTS} files in large folders look like secrets. Pass --reveal for a folder of test keys"
            )));
        }
        Ok(())
    }

    /// Marks what the view lacks in `folder`: a file with an empty one, and a folder with a tripwire.
    pub fn fence(&mut self, folder: &Path) -> io::Result<()> {
        if self.has(folder) {
            return Ok(());
        }
        fs::create_dir_all(self.stored(folder))?;
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (path, stored) = (entry.path(), self.stored(&entry.path()));
            if self.secrets.is_private(&path) || self.has(&path) {
                continue;
            }
            match stored.symlink_metadata() {
                Ok(way) if way.is_dir() => self.fence(&path)?,
                Ok(_) => {}
                Err(_) if path.is_dir() => {
                    symlink(&tripwires::path(self.fenced.len()), &stored)?;
                    self.fenced.push(path);
                }
                Err(_) if path.is_file() => {
                    let has_content = path.metadata().is_ok_and(|metadata| metadata.len() > 0);
                    self.stand_in(&path, b"", has_content.then_some(Lack::Content))?;
                }
                Err(_) => {}
            }
        }
        Ok(())
    }
}

fn blank(file: &Path) -> &'static [u8] {
    if file.extension().is_some_and(|extension| extension == "json") { b"{}" } else { b"" }
}

fn bound_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let paths: BTreeSet<&str> =
        table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..])).collect();
    paths.into_iter().flat_map(fs::canonicalize).filter(|path| !path.is_file() && !path.is_dir()).collect()
}
