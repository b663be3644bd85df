//! `census fix`.

use anyhow::{Context as _, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};

use super::Exit;
use super::consent::{Consent, Running, obstacle, scratch_folder};
use super::context::Context;
use super::options::{Output, Target};
use super::output::complain;
use super::probe::probe_guards;
use crate::audit::{Audit, HostAudit};
use crate::edit::{self, Edit};
use crate::fix::{self, Change, Options, Plan};
use crate::model::Code;
use crate::probe::guard::{GuardProbe, Lessons};
use crate::render::fix::{self as render, Document};
use crate::text::words;

#[derive(Args)]
pub struct FixArgs {
    /// Apply the safe changes [default: only show the plan]
    #[arg(long)]
    write: bool,
    /// With --write, also apply those that change what the agent may do
    #[arg(long = "unsafe")]
    with_unsafe: bool,
    /// Restore the files that the last --write changed
    #[arg(long, conflicts_with_all = ["with_unsafe", "only", "domains"])]
    undo: bool,
    /// Work only on findings of this code, or on wire-guard, deny-rules, egress or sandbox; repeatable
    #[arg(long, value_name = "CODE", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Code::all().map(|code| code.id).chain(fix::GAP_CODES)))]
    only: Vec<String>,
    /// Whose files may change
    #[arg(long, value_enum, default_value = "project")]
    scope: Scope,
    /// Close egress, and leave this site within reach; repeatable. `none` leaves none
    #[arg(long = "allow-domain", value_name = "NAME", value_delimiter = ',', value_parser = domain)]
    domains: Vec<String>,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Scope {
    /// Only those of the project
    Project,
    /// Those in your home folder too
    User,
}

fn domain(text: &str) -> Result<String, String> {
    let name = text.strip_prefix("*.").unwrap_or(text);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    is_name
        .then(|| text.to_lowercase())
        .ok_or_else(|| "expected a host name such as docs.python.org".to_owned())
}

pub fn run(args: &FixArgs) -> Result<Exit> {
    args.running.refuse_destination()?;
    let context = args.target.context()?;
    if args.undo {
        return undo(args, &context);
    }
    ensure!(!context.hosts.is_empty(), "no host was detected here. Name one with --host");
    let audit = context.request().run();
    let (plan, unrehearsed, consent) = planned(args, &context, &audit)?;
    let is_applied = |is_safe: bool| args.write && (is_safe || args.with_unsafe);
    let mut document = Document::of(audit.request.launch, &plan, unrehearsed, is_applied);
    document.past_work =
        super::replay::past_work(&args.running, &context, &plan.edits(true), consent.as_ref())?;
    let edits = if args.write { plan.edits(args.with_unsafe) } else { Vec::new() };
    write(&context, &edits)?;
    document.written = edits.len();
    document.next = next_step(args, &context, &plan, edits.len());
    args.output.emit_as(&audit.secrets().result(document), render::text, render::markdown)?;
    Ok(Exit::Done)
}

/// With the reason, where it could not be rehearsed, and with the consent under which it was.
fn planned(
    args: &FixArgs,
    context: &Context,
    audit: &Audit,
) -> Result<(Plan, Option<String>, Option<Consent>)> {
    let options = Options {
        only: &args.only,
        in_home: args.scope == Scope::User,
        domains: &args.domains,
        hosts_named: !args.target.hosts.is_empty(),
        census: &super::wire::own_name(&context.machine),
    };
    let draft = fix::plan(audit, &options, None)?;
    let mut hooks: Vec<_> = draft.hooks.iter().collect();
    let is_confined = |host: &&HostAudit| {
        draft.changes.iter().any(|it| it.code == fix::SANDBOX && it.hosts.contains(&host.host.id()))
    };
    let driven: Vec<&HostAudit> =
        audit.hosts.iter().filter(|_| args.running.asks_host()).filter(is_confined).collect();
    ensure!(
        !args.running.asks_host() || !driven.is_empty(),
        "only a change to an OS sandbox is rehearsed on the real host, and the plan has none. `census check` asks it about the rest"
    );
    hooks.extend(super::live::hooks_of(driven.iter().copied()));
    if hooks.is_empty() && driven.is_empty() {
        return Ok((draft, None, None));
    }
    if let Some(why) = obstacle(context, &args.running, true) {
        return Ok((draft, Some(why), None));
    }
    let consent = args.running.consent(context, &hooks, &driven)?;
    let mut lessons = Lessons::default();
    let mut rehearse = |audit: &Audit, edits: &[Edit]| {
        let used = audit.hosts.iter().filter(|host| host.in_use || options.hosts_named);
        let probes = used.map(|host| GuardProbe::new(&audit.request, host));
        let folder = scratch_folder("census-probe-")?;
        let view = |hooks: &[&_], name: &str| {
            consent.rehearsal(context, audit.request.launch, hooks, &folder.path().join(name), edits)
        };
        let due = probes.filter(|probe| !probe.is_answered()).collect();
        let mut made = probe_guards(&args.running, due, Some(&view), &mut lessons)?.0;
        let is_driven = |host: &&HostAudit| driven.iter().any(|it| it.host.id() == host.host.id());
        for host in
            audit.hosts.iter().filter(is_driven).filter(|it| it.census.closure.is_closed && !edits.is_empty())
        {
            made.extend(super::live::rehearse_sandbox(context, audit, host, &consent, folder.path(), edits)?);
        }
        Ok(made)
    };
    Ok((fix::plan(audit, &options, Some(&mut rehearse))?, None, Some(consent)))
}

/// The record comes first, so that no write is ever without one.
fn write(context: &Context, edits: &[Edit]) -> Result<()> {
    match context.state.as_ref().map(|state| state.undo("fix")) {
        _ if edits.is_empty() => return Ok(()),
        Some(undo) => {
            undo.forget();
            let noted = edits.iter().try_for_each(|edit| undo.record(edit));
            noted.context("cannot note how to undo the changes, so nothing was written")?;
        }
        None => complain(
            "there is no state folder, so --undo will not know of this write. Name one with --state.",
        ),
    }
    edit::apply(&context.machine, &context.project, &edits.iter().collect::<Vec<_>>())
}

fn next_step(args: &FixArgs, context: &Context, plan: &Plan, written: usize) -> String {
    let risky = plan.changes.iter().filter(|change| !change.is_safe).count();
    let (safe, arguments) = (plan.changes.len() - risky, context.invocation().arguments);
    let rest = (risky > 0 && !(args.write && args.with_unsafe)).then(|| {
        format!(" `--write --unsafe` applies {} to what the agent may do.", words::count(risky, "change"))
    });
    let done = match (plan.changes.len(), written, safe) {
        (0, ..) => "There is nothing to change.".to_owned(),
        (_, 0, 0) => "Nothing was written.".to_owned(),
        (_, 0, _) => format!("Nothing was written. `--write` applies {}.", words::count(safe, "safe change")),
        _ => format!(
            "Changed {}; `--undo` restores that. Next: `census check{arguments}`.",
            words::count(written, "file")
        ),
    };
    done + &rest.unwrap_or_default()
}

fn undo(args: &FixArgs, context: &Context) -> Result<Exit> {
    let undo =
        context.state.as_ref().context("there is no state folder, so no write is on record")?.undo("fix");
    let mut edits = Vec::new();
    for path in undo.files() {
        let current = edit::current_text(&context.machine, &path).map_err(anyhow::Error::msg)?;
        match current.map(|text| undo.of(&path, &text)) {
            Some(Some(edit)) => edits.push(edit),
            Some(None) => {
                bail!("{} has changed since `census fix` wrote it, so nothing was restored", path.display())
            }
            None => {}
        }
    }
    edit::apply(&context.machine, &context.project, &edits.iter().collect::<Vec<_>>())?;
    undo.forget();
    let (count, what) = (edits.len(), "Take back the last write.".to_owned());
    let change = Change { code: "undo".to_owned(), what, is_safe: true, edits, ..Change::default() };
    let plan = Plan { changes: Vec::from_iter((count > 0).then_some(change)), ..Plan::default() };
    let mut document = Document::of(context.request().launch, &plan, None, |_| true);
    document.written = count;
    document.next = if count == 0 {
        "There is nothing to undo.".to_owned()
    } else {
        format!("Restored {}.", words::count(count, "file"))
    };
    args.output.emit_as(&document, render::text, render::markdown)?;
    Ok(Exit::Done)
}
