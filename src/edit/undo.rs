//! What a file was before census changed it.
//!
//! Taking entries out again cannot tell whether the user had `{}`, a list on one line, or no file. A record
//! can. It holds only what the edits took out, so no secret of a config is copied into the state folder.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use similar::{DiffTag, TextDiff};

use super::{Edit, Staged};
use crate::machine::{sha256, stored};

/// One command's records for one project.
pub struct Undo {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Record {
    path: PathBuf,
    /// The permissions that census left, and those that it found.
    mode: Option<(u32, u32)>,
    /// The digest of the text that census left.
    left: String,
    /// Absent where there was no file.
    original: Option<Vec<Piece>>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Piece {
    /// Characters of the text that census left.
    Kept(Range<usize>),
    TakenOut(String),
}

impl Undo {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The edit that takes back all that census has done to a file since anybody else changed it.
    /// `None` when `current` is not as census left it.
    pub fn of(&self, path: &Path, current: &str) -> Option<Edit> {
        let record: Record = serde_json::from_str(&stored::read_file(&self.place(path)).ok()?).ok()?;
        if record.left != sha256(current) {
            return None;
        }
        let letters: Vec<char> = current.chars().collect();
        let text = |piece: Piece| match piece {
            Piece::Kept(range) => letters.get(range).map(String::from_iter),
            Piece::TakenOut(text) => Some(text),
        };
        let after = match record.original {
            Some(pieces) => Some(pieces.into_iter().map(text).collect::<Option<String>>()?),
            None => None,
        };
        Some(Edit { mode: record.mode, ..Edit::new(path, Some(current.to_owned()), after) })
    }

    /// Notes an edit that has been written.
    pub fn record(&self, edit: &Edit) -> io::Result<()> {
        let earlier = edit.before.as_deref().and_then(|before| self.of(&edit.path, before));
        let original = earlier.as_ref().map_or(&edit.before, |earlier| &earlier.after);
        let place = self.place(&edit.path);
        let Some(left) = edit.after.as_deref().filter(|_| edit.after != *original || edit.mode.is_some())
        else {
            drop(fs::remove_file(place));
            return Ok(());
        };
        let record = Record {
            path: edit.path.clone(),
            mode: edit.mode.map(|(found, left)| (left, found)),
            left: sha256(left),
            original: original.as_deref().map(|it| pieces(left, it)),
        };
        stored::create_private(&self.folder)?;
        Staged::holding(&place, &serde_json::to_string(&record)?)?.commit()
    }

    /// The files that have a record.
    pub fn files(&self) -> Vec<PathBuf> {
        let records = self.folder.read_dir().into_iter().flatten().flatten();
        let read = |entry: fs::DirEntry| {
            serde_json::from_str::<Record>(&stored::read_file(&entry.path()).ok()?).ok()
        };
        let mut files: Vec<PathBuf> = records.filter_map(read).map(|record| record.path).collect();
        files.sort();
        files
    }

    pub fn forget(&self) {
        drop(fs::remove_dir_all(&self.folder));
    }

    fn place(&self, path: &Path) -> PathBuf {
        self.folder.join(&sha256(path.as_os_str().as_encoded_bytes())[..24])
    }
}

fn pieces(left: &str, original: &str) -> Vec<Piece> {
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_chars(left, original);
    let piece = |op: &similar::DiffOp| match op.as_tag_tuple() {
        (DiffTag::Equal, kept, _) => Some(Piece::Kept(kept)),
        (DiffTag::Delete, ..) => None,
        (DiffTag::Insert | DiffTag::Replace, _, gone) => {
            Some(Piece::TakenOut(diff.new_slices()[gone].concat()))
        }
    };
    diff.ops().iter().filter_map(piece).collect()
}
