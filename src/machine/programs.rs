//! Looks programs up as a shell would.

use std::path::{Path, PathBuf};

use super::{Machine, Os};

/// Where another machine's programs are sought, since its `PATH` is not known.
pub(super) fn usual_path(home: &Path) -> String {
    let home = home.display();
    format!(
        "{home}/.local/bin:{home}/bin:{home}/.cargo/bin:{home}/.bun/bin:/opt/homebrew/bin:\
         /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    )
}

impl Machine {
    /// The executable that `PATH` gives for a bare name.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        self.which_in(program, self.env("PATH")?)
    }

    /// A program that census itself starts, which `--project-only` does not hide.
    pub fn own_program(&self, program: &str) -> Option<PathBuf> {
        Self { confined_to: None, folders: Default::default(), ..self.clone() }.which(program)
    }

    pub fn which_in(&self, program: &str, search: &str) -> Option<PathBuf> {
        let endings: &[&str] = if self.os == Os::Windows { &["", ".exe", ".cmd", ".bat"] } else { &[""] };
        std::env::split_paths(search)
            .filter(|folder| folder.has_root())
            .flat_map(|folder| endings.iter().map(move |ending| folder.join(format!("{program}{ending}"))))
            .find(|path| self.stat(path).is_some_and(|stat| stat.is_executable()))
    }
}
