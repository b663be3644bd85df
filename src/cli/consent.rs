//! What `try` and `probe` settle before they run anyone's code.

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clap::{Args, ValueEnum};

use super::context::Context;
use super::options::Target;
use super::output::complain;
use crate::audit::HostAudit;
use crate::edit::Edit;
use crate::hosts::Launch;
use crate::model::{SurveyedHook, distinct};
use crate::process::check_interrupt;
use crate::render::terminal;
use crate::sandbox::Sandbox;
use crate::sandbox::workspace::{self, Plan, Workspace};
use crate::text::redact;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Depth {
    /// Run the hooks, and judge their replies as the host would
    Guard,
    /// Also start the real host against a scripted model, and look at whether the effect happens
    Host,
    /// Test the destinations that --contact names, with real credentials (probe only)
    Destination,
}

// How hooks are run.
#[derive(Args, Clone)]
pub struct Running {
    /// How far to go [default: guard; for check, host]
    #[arg(long, value_enum)]
    pub level: Option<Depth>,
    /// Run hooks on a copy with nothing to confine them: they can reach your files and the network
    #[arg(long)]
    pub no_sandbox: bool,
    /// Give up on a hook after this long, where its host would wait longer [default: try 65, probe 20]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: Option<u64>,
    /// Let hooks see this variable, file or folder as it is, although the sandbox would withhold it (repeatable)
    #[arg(long, value_name = "NAME|PATH", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reveal: Vec<String>,
}

/// The user's leave to run some hooks, and where.
pub struct Consent {
    pub sandbox: Sandbox,
    revealed: Vec<String>,
}

impl Running {
    pub fn patience(&self, default: Duration) -> Duration {
        self.timeout.map_or(default, Duration::from_secs)
    }

    pub fn asks_host(&self) -> bool {
        self.level == Some(Depth::Host)
    }

    /// For every command but `probe`.
    pub fn refuse_destination(&self) -> Result<()> {
        ensure!(self.level != Some(Depth::Destination), "only `census probe` tests a destination");
        Ok(())
    }

    /// Its flags may settle what an earlier probe could not.
    pub fn tries_harder(&self) -> bool {
        self.timeout.is_some() || !self.reveal.is_empty()
    }

    /// Finds a sandbox, lists the commands and the hosts, and asks unless `--yes` has answered.
    pub fn consent(
        &self,
        context: &Context,
        hooks: &[&SurveyedHook],
        hosts: &[&HostAudit],
    ) -> Result<Consent> {
        if let Some(why) = context.machine.why_nothing_runs() {
            bail!("nothing was run: {why}");
        }
        let mut listing = listing(context, hooks);
        if !hosts.is_empty() {
            ensure!(
                !self.no_sandbox,
                "a real host is never started without a sandbox, so leave out --no-sandbox"
            );
            let drivers = hosts.iter().filter_map(|host| host.host.driver().ok());
            for program in drivers.filter_map(|drive| context.machine.which(drive.program())) {
                let program = terminal::plain(&program.to_string_lossy());
                listing +=
                    &format!("  {program}  (the host, with all that its config starts but MCP servers)\n");
            }
        }
        let confinement = if self.no_sandbox {
            "on a copy of the project and WITHOUT a sandbox, so it can reach your files and the network"
        } else {
            "in a sandbox with no network and no lasting writes"
        };
        ask(context, &format!("This runs the following code, {confinement}:\n{listing}"))?;
        let projects = context.machine.home().join(".local/state/census/projects");
        let others =
            projects.read_dir().into_iter().flatten().flatten().map(|project| project.path().join("runs"));
        workspace::sweep(context.state.iter().map(|state| state.runs().to_owned()).chain(others));
        Ok(Consent { sandbox: self.sandbox(context)?, revealed: self.reveal.clone() })
    }

    fn sandbox(&self, context: &Context) -> Result<Sandbox> {
        if self.no_sandbox {
            return Ok(Sandbox::Unconfined);
        }
        let found = Sandbox::detect(&context.machine, &context.project);
        check_interrupt()?;
        let way_out = match self.asks_host() {
            false => "--no-sandbox runs the hooks on a copy without one",
            true => "A real host is never started without one",
        };
        found.map_err(|why| anyhow!("no sandbox: {why}. Nothing was run. {way_out}"))
    }
}

impl Consent {
    /// The view that these hooks need, without census's own state.
    pub fn plan(&self, context: &Context, hooks: &[&SurveyedHook]) -> Plan {
        self.plan_on(context, context.request().launch, hooks)
    }

    pub fn plan_on(&self, context: &Context, launch: Launch, hooks: &[&SurveyedHook]) -> Plan {
        let mut plan = Plan::for_hooks(launch, hooks.iter().copied());
        context.state.iter().for_each(|state| plan.hide(state.runs()));
        plan.hide(&context.machine.home().join(".local/state/census"));
        self.revealed.iter().for_each(|what| plan.reveal(&context.machine, what));
        plan
    }

    pub fn workspace(&self, context: &Context, hooks: &[&SurveyedHook], folder: &Path) -> Result<Workspace> {
        self.rehearsal(context, context.request().launch, hooks, folder, &[])
    }

    /// A workspace in which these edits have been made, as they have on the machine of `launch`.
    pub fn rehearsal(
        &self,
        context: &Context,
        launch: Launch,
        hooks: &[&SurveyedHook],
        folder: &Path,
        edits: &[Edit],
    ) -> Result<Workspace> {
        let mut workspace = Workspace::create(folder, self.plan_on(context, launch, hooks), &self.sandbox)?;
        edits.iter().try_for_each(|edit| workspace.apply(edit))?;
        if let Some(warning) = workspace.shortfall() {
            complain(&warning);
        }
        Ok(workspace)
    }
}

/// Shows what is about to run, and asks unless `--yes` has answered.
pub fn ask(context: &Context, listing: &str) -> Result<()> {
    let mut stderr = io::stderr();
    drop(write!(stderr, "{listing}"));
    if !context.target.yes {
        ensure!(can_ask(), "there is no terminal to ask on. Pass --yes to agree");
        drop(write!(stderr, "Run it? [y/N] "));
        let mut answer = String::new();
        io::stdin().lock().read_line(&mut answer)?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("nothing was run");
        }
    }
    Ok(())
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// A folder that is removed when it is dropped.
pub fn scratch_folder(prefix: &str) -> Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(prefix).tempdir().context("cannot make a workspace")
}

/// Why no code can be run, for a command that then goes on without it.
pub fn obstacle(context: &Context, running: &Running, must_ask: bool) -> Option<String> {
    if let Some(why) = context.machine.why_nothing_runs() {
        Some(why)
    } else if must_ask && !context.target.yes && !can_ask() {
        Some("there is no terminal to ask on, and --yes was not given".to_owned())
    } else if running.no_sandbox {
        None
    } else {
        let missing = Sandbox::detect(&context.machine, &context.project).err();
        missing.map(|why| format!("there is no sandbox ({why})"))
    }
}

/// Another machine's programs cannot be run on this one.
pub fn refuse_root(target: &Target, verb: &str) -> Result<()> {
    ensure!(target.root.is_none(), "`census {verb}` runs hooks on this machine, so it does not take --root");
    Ok(())
}

/// Each distinct command in full, since a cut could hide what matters.
fn listing(context: &Context, hooks: &[&SurveyedHook]) -> String {
    let lines = distinct(hooks.iter().map(|hook| {
        let file = hook.anchor().path();
        let file = file.strip_prefix(&context.project).unwrap_or(file).display();
        let dormant = if hook.hook.live.is_no() { "; the host does not run it now" } else { "" };
        terminal::plain(&redact::text(&format!("{}  ({file}{dormant})", hook.hook.handler.text())))
    }));
    terminal::finished(&lines.iter().map(|line| format!("  {line}\n")).collect::<String>(), false)
}
