//! What `census wire` would change, and what is left to its user.

use serde::Serialize;

use super::markdown::{fenced, prose};
use super::terminal::{plain, wrapped};
use crate::edit::Edit;
use crate::hosts::Launch;
use crate::model::Cause;
use crate::text::redact;
use crate::text::words;
use crate::wire::Wiring;

#[derive(Serialize)]
pub struct Document {
    schema: &'static str,
    written: bool,
    hosts: Vec<HostPart>,
    #[serde(skip_serializing_if = "Option::is_none")]
    managed: Option<Delivery>,
    #[serde(skip)]
    removes: bool,
    /// The flags that name this project, for the next command.
    #[serde(skip)]
    arguments: String,
}

#[derive(Serialize)]
struct Delivery {
    folder: String,
    /// Where each machine must have census.
    program: String,
    /// The guards' files and the policy.
    copied: Vec<String>,
}

#[derive(Serialize)]
struct HostPart {
    host: &'static str,
    #[serde(skip)]
    name: &'static str,
    files: Vec<FilePart>,
    not_carried: Vec<String>,
    still_needed: Vec<String>,
    notes: Vec<String>,
}

#[derive(Serialize, serde::Deserialize, schemars::JsonSchema)]
pub(super) struct FilePart {
    file: String,
    /// Unified and redacted.
    pub diff: String,
}

impl Document {
    pub fn new(written: bool, removes: bool, arguments: String) -> Self {
        Self { schema: "census.wire/1", written, hosts: Vec::new(), managed: None, removes, arguments }
    }

    pub fn managed(folder: String, program: String, copied: Vec<String>) -> Self {
        Self { managed: Some(Delivery { folder, program, copied }), ..Self::new(true, false, String::new()) }
    }

    pub fn add(&mut self, launch: Launch, wiring: &Wiring, outlook: &[Cause]) {
        let needed =
            |cause: &Cause| format!("{} {}", cause.text, cause.fix.as_deref().unwrap_or(cause.code.fix));
        self.hosts.push(HostPart {
            host: wiring.host.id(),
            name: &wiring.host.table().name,
            files: wiring.edits.iter().map(|edit| file_part(launch, edit)).collect(),
            not_carried: wiring.not_carried.clone(),
            still_needed: outlook.iter().map(|cause| redact::text(&needed(cause))).collect(),
            notes: wiring.notes.clone(),
        });
    }

    fn last_line(&self) -> String {
        if let Some(Delivery { folder, program, copied }) = &self.managed {
            let copied = Some(words::some(copied, 4)).filter(|files| !files.is_empty());
            let copied = copied.map(|files| format!(" It also holds {files}.")).unwrap_or_default();
            return format!(
                "The folder {folder} mirrors a machine's root.{copied} Install census as {program} first, \
                 since a host denies every call without it. Then deliver the files, with root as their owner."
            );
        }
        let changed = self.hosts.iter().map(|host| host.files.len()).sum();
        let (files, arguments) = (words::count(changed, "file"), &self.arguments);
        let next = format!("Next: settle what is still needed, then run `census check{arguments}`.");
        match (changed, self.written, self.removes) {
            (0, _, true) => "Nothing is wired.".to_owned(),
            (0, _, false) => "Nothing to change: the config holds the plan.".to_owned(),
            (_, false, _) => format!("Nothing was written. Add --write to change {files}."),
            (_, true, true) => format!("Changed {files}."),
            (_, true, false) => format!("Changed {files}. {next}"),
        }
    }
}

impl HostPart {
    fn remarks(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let lists =
            [("Still needed", &self.still_needed), ("Not carried", &self.not_carried), ("Note", &self.notes)];
        lists.into_iter().flat_map(|(label, lines)| lines.iter().map(move |line| (label, line)))
    }
}

pub(super) fn file_part(launch: Launch, edit: &Edit) -> FilePart {
    let file = super::short_path(&edit.path, launch.project, launch.machine.home());
    FilePart {
        diff: edit.diff(&file).lines().map(|line| plain(&line.replace('\t', "    ")) + "\n").collect(),
        file,
    }
}

pub fn text(document: &Document) -> String {
    let mut out: String =
        document.hosts.iter().flat_map(|host| &host.files).map(|file| format!("{}\n", file.diff)).collect();
    for host in &document.hosts {
        let files = words::list(host.files.iter().map(|file| &file.file));
        out +=
            &wrapped(&format!("{}: ", host.name), if host.files.is_empty() { "no change" } else { &files });
        out.extend(host.remarks().map(|(label, remark)| wrapped(&format!("  {label}: "), remark)));
    }
    match document.managed {
        Some(_) => format!("{out}\n{}", wrapped("", &document.last_line())),
        None => format!("{out}\n{}\n", document.last_line()),
    }
}

pub fn markdown(document: &Document) -> String {
    let section = |host: &HostPart| {
        let diffs: String = host.files.iter().map(|file| fenced("diff", &file.diff) + "\n").collect();
        let remarks: String =
            host.remarks().map(|(label, remark)| format!("- {label}: {}\n", prose(remark))).collect();
        format!("## {}\n\n{diffs}{remarks}\n", host.name)
    };
    format!(
        "# Wiring\n\n{}{}\n",
        document.hosts.iter().map(section).collect::<String>(),
        prose(&document.last_line())
    )
}
