//! Turns the shared flags into something to audit.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use jiff::Timestamp;

use super::options::Target;
use super::output::complain;
use crate::audit::{Detector, Request, Steps};
use crate::evidence::{Saved, State};
use crate::hosts::{self, Host, Launch};
use crate::machine::{Machine, Os, normalize};
use crate::policy::Policy;
use crate::report::{Invocation, Probing};

/// One project, ready to be audited.
pub struct Context<'a> {
    pub target: &'a Target,
    pub machine: Machine,
    /// Symlinks resolved.
    pub project: PathBuf,
    pub hosts: Vec<&'static dyn Host>,
    pub policy: Policy,
    /// Absent when there is nowhere safe to keep evidence.
    pub state: Option<State>,
    pub saved: Saved,
    pub now: Timestamp,
    /// The command tries the hooks, as far as it can.
    pub probes: bool,
}

impl Target {
    /// The machine, and the project's real path on it.
    pub fn locate(&self) -> Result<(Machine, PathBuf)> {
        ensure!(
            self.host_args.is_empty() || self.hosts.len() == 1,
            "launch flags after `--` need exactly one --host"
        );
        let given = self.project.as_deref().unwrap_or(Path::new("."));
        let (machine, project) = match &self.root {
            None => {
                let home = self.home.as_deref().map(std::path::absolute).transpose().context("bad --home")?;
                let machine = Machine::local(home).context("the home folder is not known; pass --home")?;
                (machine, std::path::absolute(given).context("the current folder cannot be read")?)
            }
            Some(root) => {
                let root =
                    dunce::canonicalize(root).with_context(|| format!("bad --root {}", root.display()))?;
                let project = normalize(&Path::new("/").join(given));
                let home = self.home.as_ref().map_or_else(
                    || home_under(&root, &project),
                    |home| normalize(&Path::new("/").join(home)),
                );
                (Machine::rooted(root, home), project)
            }
        };
        let os = self.os.unwrap_or(machine.os());
        let machine = machine.judged_as(os);
        let under = self.root.as_ref().map(|root| format!(" under {}", root.display())).unwrap_or_default();
        match machine.real(&project) {
            Some(real) if machine.is_dir(&real) => Ok((machine, real)),
            Some(_) => bail!("the project {}{under} is not a folder", given.display()),
            None => bail!("the project {}{under} does not exist, or cannot be reached", given.display()),
        }
    }

    pub fn context(&self) -> Result<Context<'_>> {
        let (machine, project) = self.locate()?;
        if !self.sees_only_project(&machine)
            && machine.env("CI").is_some_and(|value| !matches!(value, "" | "0" | "false"))
        {
            complain(
                "this looks like CI, where nobody's approvals are on disk. `--project-only` is made for that.",
            );
        }
        self.context_of(&machine, project)
    }

    pub fn context_of(&self, machine: &Machine, project: PathBuf) -> Result<Context<'_>> {
        let repository = machine.repository(&project);
        let state =
            self.state_folder(machine, &project, &repository)?.map(|folder| State::new(&folder, &project));
        let organisation = self.organisation(machine)?;
        let machine =
            if self.sees_only_project(machine) { machine.confined_to(&repository) } else { machine.fork() };
        let detected = self.hosts.is_empty().then(|| Detector::new(&machine, &project).hosts());
        let is_audited = |host: &&'static dyn Host| {
            self.hosts.iter().any(|id| id == host.id())
                || self.settled.hosts.contains(&host.id())
                || detected.iter().flatten().any(|found| found.id() == host.id())
        };
        let own = match (&self.settled.policy, &self.policy) {
            (Some(source), _) => Policy::parse(source.clone())?,
            (None, Some(path)) => named_policy(&machine, path)?,
            (None, None) => Policy::of_project(&machine, &project)?,
        };
        let theirs = organisation.iter().filter_map(Policy::path);
        theirs.for_each(|path| machine.log(path, crate::machine::InputState::Read, None));
        Ok(Context {
            target: self,
            hosts: hosts::ALL.iter().copied().filter(is_audited).collect(),
            policy: own.over(organisation),
            saved: state.as_ref().map(State::load).transpose()?.unwrap_or_default(),
            state,
            now: Timestamp::from_second(Timestamp::now().as_second())?,
            machine,
            project,
            probes: false,
        })
    }

    /// This machine's home folder and programs say nothing about another system's.
    fn sees_only_project(&self, machine: &Machine) -> bool {
        self.project_only || machine.is_foreign()
    }

    fn organisation(&self, machine: &Machine) -> Result<Option<Policy>> {
        Ok(match &self.org_policy {
            Some(path) => Some(named_policy(machine, path)?),
            None => Policy::of_system(machine)?,
        })
    }

    /// Never inside the project, whose agent could forge evidence there.
    fn state_folder(&self, machine: &Machine, project: &Path, repository: &Path) -> Result<Option<PathBuf>> {
        // A home folder under version control is not the project, unless the agent starts there.
        let top = if machine.real(machine.home()).is_some_and(|home| home.starts_with(repository)) {
            project
        } else {
            repository
        };
        let is_inside =
            |folder: &Path| machine.on_disk(top).is_some_and(|top| resolved(folder).starts_with(top));
        match self.chosen_state(machine, project) {
            Some(folder) if is_inside(&folder) && self.state.is_some() => {
                bail!("--state {} lies inside the project, where the agent could forge it", folder.display())
            }
            folder => Ok(folder.filter(|folder| !is_inside(folder))),
        }
    }

    /// `--state`, or this folder's place in the user's state folder.
    pub fn chosen_state(&self, machine: &Machine, folder: &Path) -> Option<PathBuf> {
        // What was tried on this system is no evidence for another.
        if machine.is_foreign() {
            return None;
        }
        if self.state.is_some() || machine.is_rooted() {
            return self.state.clone();
        }
        let from_env =
            machine.env_path("XDG_STATE_HOME").filter(|path| path.has_root() && self.home.is_none());
        Some(State::default_folder(&from_env.unwrap_or_else(|| machine.home().join(".local/state")), folder))
    }

    /// A read-only home folder is no reason to fail, but a `--state` that cannot be written is.
    pub fn tolerate_unsaved<T>(&self, saved: Result<T>) -> Result<()> {
        match saved {
            Err(error) if self.state.is_some() => return Err(error),
            Err(error) => complain(&format!("{error:#}")),
            Ok(_) => {}
        }
        Ok(())
    }
}

/// A file of this machine, or failing that, one under `--root`.
fn named_policy(machine: &Machine, path: &Path) -> Result<Policy> {
    let here = Machine::local(Some(machine.home().to_owned())).context("the home folder is not known")?;
    let absolute = normalize(&std::path::absolute(path).context("the policy's path is empty")?);
    let policy = match Policy::read(&here, &absolute)? {
        None if machine.is_rooted() => Policy::read(machine, &normalize(&Path::new("/").join(path)))?,
        policy => policy,
    };
    let policy = policy.with_context(|| format!("the policy {} does not exist", path.display()))?;
    policy.path().inspect(|path| machine.log(path, crate::machine::InputState::Read, None));
    Ok(policy)
}

/// A path that may not exist yet, with the symlinks of the part that does resolved.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = |part: &Path| Some(dunce::canonicalize(part).ok()?.join(path.strip_prefix(part).ok()?));
    normalize(&path.ancestors().find_map(real).unwrap_or_else(|| path.clone()))
}

/// The home folder that the project lies in, or else the machine's only one.
fn home_under(root: &Path, project: &Path) -> PathBuf {
    let is_homes = |folder: &Path| folder == Path::new("/home") || folder == Path::new("/Users");
    if let Some(home) = project
        .ancestors()
        .find(|folder| folder.parent().is_some_and(is_homes) || *folder == Path::new("/root"))
    {
        return home.to_owned();
    }
    let machine = Machine::rooted(root.to_owned(), PathBuf::from("/root"));
    match ["/home", "/Users"].map(|homes| machine.list(Path::new(homes))).concat().as_slice() {
        [only] => only.clone(),
        _ => PathBuf::from("/root"),
    }
}

impl Context<'_> {
    pub fn request(&self) -> Request<'_> {
        Request {
            launch: Launch { machine: &self.machine, project: &self.project, args: &self.target.host_args },
            hosts: &self.hosts,
            policy: &self.policy,
            since: self.target.since,
            saved: &self.saved,
            now: self.now,
            steps: &Steps::REAL,
        }
    }

    pub fn invocation(&self) -> Invocation {
        let target = self.target;
        let quoted = |text: &str| format!(" {}", shlex::try_quote(text).unwrap_or_default());
        let paths = [
            ("", &target.project),
            (" --root", &target.root),
            (" --home", &target.home),
            (" --state", &target.state),
            (" --policy", &target.policy),
            (" --org-policy", &target.org_policy),
        ];
        let mut arguments: String = paths
            .iter()
            .filter_map(|(flag, path)| Some(format!("{flag}{}", quoted(&path.as_ref()?.to_string_lossy()))))
            .collect();
        arguments.extend(target.hosts.iter().map(|host| format!(" --host {host}")));
        arguments.extend(target.project_only.then_some(" --project-only"));
        arguments.extend(target.os.map(|os| format!(" --os {}", os.id())));
        let host_arguments = if target.host_args.is_empty() { "" } else { " -- …" }.to_owned();
        let has_sandbox = || {
            self.machine.os() == Os::Mac
                || Machine::local(Some(PathBuf::new())).is_some_and(|here| here.which("bwrap").is_some())
        };
        let probe = match self.machine.why_nothing_runs().is_some() {
            true if self.machine.os() == Os::Windows => Probing::Unsupported,
            true => Probing::NotHere,
            false if has_sandbox() => Probing::Possible,
            false => Probing::NeedsSandbox,
        };
        Invocation {
            arguments,
            host_arguments,
            probe,
            names_hosts: !target.hosts.is_empty(),
            has_probed: self.probes,
        }
    }
}
