//! Finds the rollout files, and the folder that each session was started in.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::record::{Meta, Record};
use crate::machine::{Line, Machine, closed, for_each_line, limits, normalize};

/// `sessions/YYYY/MM/DD`.
const FOLDER_DEPTH: usize = 3;
/// The folder and the version come before the long parts of the first line.
const USUAL_HEAD: usize = 4 << 10;

pub struct Session {
    pub file: PathBuf,
    pub version: Option<(Timestamp, String)>,
}

#[derive(Default)]
pub struct Index {
    /// By the real path of the folder that the session claims.
    by_folder: BTreeMap<PathBuf, Vec<Session>>,
    /// Files that may belong to any project, and why that is not known.
    pub unplaced: Vec<(PathBuf, String)>,
}

impl Index {
    pub fn build(machine: &Machine, home: &Path) -> Self {
        let mut files = BTreeMap::new();
        collect(machine, &home.join("sessions"), FOLDER_DEPTH, &mut files);
        collect(machine, &home.join("archived_sessions"), FOLDER_DEPTH, &mut files);
        let (mut index, mut real_paths) = (Self::default(), HashMap::new());
        for file in files.into_values() {
            match start_of(machine, &file) {
                Ok((at, Meta { cwd, cli_version })) => {
                    let folder = real_paths.entry(cwd).or_insert_with_key(|cwd| real(machine, cwd));
                    let session = Session { file, version: at.zip(cli_version) };
                    index.by_folder.entry(folder.clone()).or_default().push(session);
                }
                Err(error) => index.unplaced.push((file, error.to_string())),
            }
        }
        index
    }

    pub fn in_or_below(&self, project: &Path) -> Vec<&Session> {
        let from_project = self.by_folder.range(project.to_owned()..);
        from_project
            .take_while(|(folder, _)| folder.starts_with(project))
            .flat_map(|(_, sessions)| sessions)
            .collect()
    }
}

/// Files by thread, so that one caught half-way through archiving or compression counts once.
fn collect(machine: &Machine, folder: &Path, depth: usize, files: &mut BTreeMap<String, PathBuf>) {
    for path in machine.list(folder) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match name.strip_suffix(".zst").unwrap_or(&name).strip_suffix(".jsonl").map(str::to_owned) {
            Some(thread) => _ = files.entry(thread).or_insert(path),
            None if depth > 0 => collect(machine, &path, depth - 1, files),
            None => {}
        }
    }
}

/// A folder that is gone is placed by the nearest one that is left.
fn real(machine: &Machine, claimed: &Path) -> PathBuf {
    let resolved = |folder: &Path| Some(machine.real(folder)?.join(claimed.strip_prefix(folder).ok()?));
    normalize(&claimed.ancestors().find_map(resolved).unwrap_or_else(|| claimed.to_owned()))
}

pub fn open(machine: &Machine, file: &Path) -> io::Result<Box<dyn Read + Send>> {
    let raw = machine.open(file)?;
    let is_compressed = file.extension().is_some_and(|ending| ending == "zst");
    Ok(if is_compressed { Box::new(zstd::Decoder::new(raw)?) } else { raw })
}

/// If the first line is damaged, a later `turn_context` names the folder too.
fn start_of(machine: &Machine, file: &Path) -> io::Result<(Option<Timestamp>, Meta)> {
    for bytes in [USUAL_HEAD, limits::LINE_BYTES] {
        let mut start = None;
        for_each_line(open(machine, file)?.take(bytes as u64), |(Line::Whole(line) | Line::Head(line))| {
            let line = closed(super::without_bom(line));
            let record = serde_json::from_slice::<Record<Meta>>(&line).ok();
            start = (record.filter(|record| record.payload.cwd.has_root()))
                .map(|record| (record.timestamp.and_then(|at| at.parse().ok()), record.payload));
            start.is_none()
        })?;
        if let Some(start) = start {
            return Ok(start);
        }
    }
    Err(io::Error::other("it does not say where its session was started"))
}
