//! `census probe --level destination`.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use super::Exit;
use super::consent::{self, Running};
use super::context::Context;
use super::scan::ScanArgs;
use crate::audit::{Audit, Request};
use crate::evidence::Verb;
use crate::model::Level;
use crate::probe::destination::Contact;
use crate::render::terminal;
use crate::text::words;

const PATIENCE: Duration = Duration::from_secs(30);

pub fn run(
    scan: &ScanArgs,
    running: &Running,
    names: &[String],
    context: &Context,
    before: &Audit,
) -> Result<Exit> {
    let contacts = contacts(names, before)?;
    // A bad gate or baseline, or nowhere to keep a refutation, is better found before anything is contacted.
    scan.report_of(context, before, Level::Destination)?;
    let state = context
        .state
        .as_ref()
        .context("the state folder would lie inside the project. Name another with --state")?;
    let run = state.begin(Verb::Probe)?;
    consent::ask(context, &listing(before, &contacts))?;
    let mut made = Vec::new();
    for contact in &contacts {
        contact.run(running.patience(PATIENCE), &mut made)?;
    }
    let (machine, project) = scan.target.locate()?;
    let after = scan.target.context_of(&machine, project)?;
    let saved = after.saved.with(&made);
    let audit = Request { saved: &saved, ..after.request() }.run();
    let report = scan.report_of(&after, &audit, Level::Destination)?;
    let kept = run.save(crate::report::evidence::rows(&audit, &report, Some(&made)));
    let exit = scan.show(&report, scan.detail())?;
    kept.map(|_| exit)
}

fn contacts<'a>(names: &[String], audit: &'a Audit) -> Result<Vec<Contact<'a>>> {
    let known = || audit.request.policy.destinations();
    let all = || known().map(|entry| entry.name.as_str());
    ensure!(known().next().is_some(), "the policy has no [[destination]] to test");
    ensure!(
        !names.is_empty(),
        "a destination's test uses real credentials, so name each one with --contact. The policy has {}",
        words::list(all())
    );
    for name in names {
        ensure!(
            all().any(|it| it == name),
            "no destination is named `{name}`.{}",
            words::suggestion(name, all())
        );
    }
    let mut contacts = Vec::new();
    for entry in known().filter(|entry| names.contains(&entry.name)) {
        let own = Contact::all(&audit.request, &audit.hosts, entry);
        ensure!(!own.is_empty(), "no route here is among the `tools` of {}", entry.name);
        contacts.extend(own);
    }
    Ok(contacts)
}

fn listing(audit: &Audit, contacts: &[Contact]) -> String {
    let lines = contacts.iter().flat_map(|contact| {
        let steps = contact.listing().into_iter().map(|step| format!("    {step}"));
        [format!("  {}", contact.entry.name)].into_iter().chain(steps)
    });
    let lines = audit.secrets().result(lines.collect::<Vec<_>>());
    let lines: String = lines.iter().map(|line| terminal::plain(line) + "\n").collect();
    let lines = terminal::finished(&lines, false);
    format!("This runs the following with no sandbox, with your credentials and the network:\n{lines}")
}
