//! `census wire --managed`.

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path};

use anyhow::{Context as _, Result, anyhow, ensure};

use super::Exit;
use super::options::{Output, Target};
use crate::edit::{Staged, set_mode};
use crate::hosts::{self, Launch};
use crate::machine::{Machine, Os};
use crate::render::wiring::{self as render, Document};
use crate::wire::Bundle;

/// By its whole path, since a project can change the PATH that a hook gets.
const PROGRAM: &str = "/usr/local/bin/census";

pub fn run(target: &Target, output: &Output, program: Option<&str>, only: bool) -> Result<Exit> {
    let folder = output.output.as_deref().context("--managed needs --output DIR")?;
    let context = target.context()?;
    // With `--os`, an audit sees only the project, and the organisation's guards lie elsewhere.
    let (machine, _) = target.locate()?;
    ensure!(machine.os() != Os::Windows, "--managed writes settings for Linux and macOS only");
    let launch = Launch { machine: &machine, ..context.request().launch };
    let organisation = context.policy.organisation()?;
    let hosts = if target.hosts.is_empty() { hosts::ALL } else { &context.hosts[..] };
    let program = program.unwrap_or(PROGRAM);
    let staged =
        Machine::rooted(std::path::absolute(folder)?, machine.home().to_owned()).judged_as(machine.os());
    let policy = organisation.as_ref().unwrap_or(&context.policy);
    let bundle = Bundle::of(launch, &staged, hosts, policy, program.to_owned(), only);
    let mut bundle = bundle.map_err(|problem| anyhow!("{problem}. Nothing was written"))?;
    if let Some(organisation) = &organisation {
        bundle = bundle.with_policy(&machine, organisation);
    }

    let edits = bundle.wirings.iter().flat_map(|wiring| &wiring.edits);
    let settings = edits.map(|edit| (&edit.path, edit.after.as_ref().map(|text| (text.as_bytes(), 0o644))));
    let copies = bundle.copies.iter().map(|(path, bytes, mode)| (path, Some((&bytes[..], *mode))));
    for (path, content) in copies.chain(settings) {
        let parts = path.components().filter(|part| matches!(part, Component::Normal(_)));
        let path = folder.join(parts.collect::<std::path::PathBuf>());
        store(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let copied = bundle.copies.iter().map(|(path, ..)| path.display().to_string()).collect();
    let mut document = Document::managed(folder.display().to_string(), program.to_owned(), copied);
    bundle.wirings.iter().for_each(|wiring| document.add(launch, wiring, &[]));
    Output { output: None, ..output.clone() }.emit_as(&document, render::text, render::markdown)?;
    Ok(Exit::Done)
}

/// With no content, the file is to go.
fn store(path: &Path, content: Option<(&[u8], u32)>) -> io::Result<()> {
    let Some((bytes, mode)) = content else { return fs::remove_file(path) };
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = Staged::new(path)?;
    file.write_all(bytes)?;
    file.commit()?;
    set_mode(path, mode)
}
