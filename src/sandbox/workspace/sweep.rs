//! Removes the copy in a workspace, also after the census that made it was killed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub const COPY: &str = "root";
pub const MANIFEST: &str = "view.txt";

/// Marks a workspace as in use until the result is dropped or the process ends, however it ends.
pub fn claim(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.lock().is_ok())
}

/// Removes the copies that no running census holds, from the runs in these folders and from the
/// temporary folder.
pub fn sweep(runs: impl IntoIterator<Item = PathBuf>) {
    let in_state = runs.into_iter().flat_map(|runs| own_folders(&runs)).map(|run| run.join("workspaces"));
    let is_ours =
        |folder: &PathBuf| folder.file_name().is_some_and(|it| it.to_string_lossy().starts_with("census-"));
    let temporary = own_folders(&std::env::temp_dir()).into_iter().filter(is_ours);
    for folder in
        in_state.chain(temporary).flat_map(|holder| own_folders(&holder).into_iter().chain([holder]))
    {
        if !folder.join(COPY).is_dir() || !folder.join(MANIFEST).is_file() {
            continue;
        }
        if let Some(_held) = File::open(&folder).ok().filter(|folder| folder.try_lock().is_ok()) {
            // What cannot be removed now is met again by the next run.
            let _ = remove_all(&folder.join(COPY));
        }
    }
}

/// Neither links nor another user's folders.
fn own_folders(holder: &Path) -> Vec<PathBuf> {
    let is_own = |entry: &fs::DirEntry| {
        #[cfg(unix)]
        let is_mine = entry
            .metadata()
            .is_ok_and(|it| std::os::unix::fs::MetadataExt::uid(&it) == rustix::process::geteuid().as_raw());
        #[cfg(not(unix))]
        let is_mine = true;
        is_mine && entry.file_type().is_ok_and(|kind| kind.is_dir())
    };
    holder.read_dir().into_iter().flatten().flatten().filter(is_own).map(|entry| entry.path()).collect()
}

/// Follows no link, and is not stopped by a folder that a hook has made read-only.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            unlock(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn unlock(folder: &Path) {
    let mut left = vec![folder.to_owned()];
    while let Some(folder) = left.pop() {
        #[cfg(unix)]
        let _ = fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        left.extend(own_folders(&folder));
    }
}
