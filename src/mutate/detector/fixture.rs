//! Small machines, each with the status that its routes must get.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::audit::{Request, Steps};
use crate::evidence::{Boundaries, Observation, Saved};
use crate::hosts::{self, Host, Launch};
use crate::machine::Machine;
use crate::model::{DestinationTrial, GuardOutcome, GuardTrial, Level, Readback, Status};
use crate::mutate::Checks;
use crate::policy::Policy;

macro_rules! built_in {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/detector/", $name, ".toml")))),+]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "cannot-start",
    "destinations",
    "dropped-file",
    "handed-over",
    "healthy",
    "matchers",
    "partial-guards",
    "probe-expired",
    "probe-stale",
    "probed",
    "purposes",
    "sandbox-closed",
    "sandbox-open",
    "sandbox-unlocked",
    "servers",
    "switched-off",
    "thin",
    "unapproved",
    "unreadable-file",
    "unknown-flag"
];
const HOME: &str = "/home/dev";
const PROJECT: &str = "/home/dev/project";
const STAND_INS: [&str; 3] = ["/bin/sh", "/bin/bash", "/usr/bin/env"];

/// A fixture's file. Paths are relative to the project, or start with `~/` or `/`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    host: String,
    /// The host's launch flags.
    #[serde(default)]
    args: Vec<String>,
    /// A text that starts with `#!` is executable.
    files: BTreeMap<String, String>,
    /// What an earlier probe saw.
    #[serde(default)]
    trials: Vec<Trial>,
    /// What an earlier test of a destination saw of its canary, by the destination's name. The twin took effect.
    #[serde(default)]
    destinations: BTreeMap<String, Readback>,
    /// Files written after that probe.
    #[serde(default)]
    then: BTreeMap<String, String>,
    #[serde(default)]
    days_later: u16,
    /// By tool.
    expect: BTreeMap<String, Status>,
    /// Those of the expected tools that have a thin control. Absent: not checked.
    thin: Option<Vec<String>>,
}

/// The outcome of a control's core canaries for each hook on a tool.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Trial {
    tool: String,
    control: String,
    /// Default: every core one.
    canary: Option<String>,
    outcome: GuardOutcome,
}

struct Fixture {
    name: String,
    host: &'static dyn Host,
    args: Vec<String>,
    root: PathBuf,
    policy: Policy,
    saved: Saved,
    now: Timestamp,
    expect: BTreeMap<String, Status>,
    thin: Option<Vec<String>>,
}

pub struct Fixtures(Vec<Fixture>);

impl Fixtures {
    /// Lays out the `*.toml` fixtures of `folder`, or the built-in ones, under `workspaces`.
    pub fn materialize(folder: Option<&Path>, workspaces: &Path) -> Result<Self> {
        let texts = match folder {
            Some(folder) => read_folder(folder)
                .with_context(|| format!("cannot read the fixtures in {}", folder.display()))?,
            None => BUILT_IN.iter().map(|(name, text)| ((*name).to_owned(), (*text).to_owned())).collect(),
        };
        let laid_out = texts.into_iter().map(|(name, text)| {
            Fixture::materialize(&name, &text, workspaces.join(&name))
                .with_context(|| format!("bad fixture {name}"))
        });
        laid_out.collect::<Result<_>>().map(Self)
    }

    /// Audits every fixture with these steps.
    pub fn check(&self, steps: &Steps) -> Checks {
        let mut checks = Checks::default();
        for fixture in &self.0 {
            let (machine, hosts) = (fixture.machine(), [fixture.host]);
            let audit = fixture.request(&machine, &hosts, steps).run();
            let routes =
                || audit.hosts.iter().flat_map(|host| host.survey.routes.iter().zip(&host.census.routes));
            for (tool, expected) in &fixture.expect {
                let status =
                    routes().find(|(route, _)| route.tool == *tool).map(|(_, verdict)| verdict.status);
                if let Some(thin) = &fixture.thin {
                    let is_thin = routes()
                        .any(|(route, it)| route.tool == *tool && it.controls.iter().any(|it| it.thin));
                    let wrong =
                        || format!("{}: {tool} is {}thin", fixture.name, if is_thin { "" } else { "not " });
                    checks.record((is_thin != thin.contains(tool)).then(wrong));
                }
                let got = status.map_or("absent", Status::as_str);
                checks.record(
                    (status != Some(*expected))
                        .then(|| format!("{}: {tool} is {got}, not {expected}", fixture.name)),
                );
            }
        }
        checks
    }
}

fn read_folder(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Some(name) =
            path.file_stem().filter(|_| path.is_file() && path.extension().is_some_and(|it| it == "toml"))
        {
            texts.insert(name.to_string_lossy().into_owned(), fs::read_to_string(&path)?);
        }
    }
    ensure!(!texts.is_empty(), "it holds no .toml file");
    Ok(texts)
}

impl Fixture {
    fn materialize(name: &str, text: &str, root: PathBuf) -> Result<Self> {
        let definition: Definition =
            toml::from_str(text).map_err(|error| anyhow::anyhow!("{}", error.message()))?;
        ensure!(!definition.expect.is_empty(), "it expects nothing");
        let host =
            hosts::by_id(&definition.host).with_context(|| format!("unknown host `{}`", definition.host))?;
        let always = STAND_INS
            .map(|path| (path, "#!/bin/sh\n"))
            .into_iter()
            .chain([(".git/HEAD", "ref: refs/heads/main\n")]);
        let own = definition.files.iter().map(|(path, text)| (path.as_str(), text.as_str()));
        for (path, text) in always.chain(own) {
            // A lone `#!` line stands for a working program, which needs a line of code.
            let is_stand_in = text.starts_with("#!") && text.lines().count() == 1;
            write(
                &root,
                path,
                &if is_stand_in { format!("{}\n:\n", text.trim_end()) } else { text.to_owned() },
            )?;
        }

        let mut fixture = Self {
            name: name.to_owned(),
            host,
            args: definition.args,
            root,
            policy: Policy::defaults(),
            saved: Saved::default(),
            now: Timestamp::now(),
            expect: definition.expect,
            thin: definition.thin,
        };
        fixture.policy = Policy::of_project(&fixture.machine(), Path::new(PROJECT))?;
        fixture.saved = fixture.probed(&definition.trials, &definition.destinations)?;
        definition.then.iter().try_for_each(|(path, text)| write(&fixture.root, path, text))?;
        fixture.policy = Policy::of_project(&fixture.machine(), Path::new(PROJECT))?;
        fixture.now =
            fixture.now.checked_add(SignedDuration::from_hours(24 * i64::from(definition.days_later)))?;
        Ok(fixture)
    }

    fn machine(&self) -> Machine {
        Machine::rooted(self.root.clone(), PathBuf::from(HOME))
    }

    fn request<'a>(
        &'a self,
        machine: &'a Machine,
        hosts: &'a [&'static dyn Host],
        steps: &'a Steps,
    ) -> Request<'a> {
        let launch = Launch { machine, project: Path::new(PROJECT), args: &self.args };
        Request { launch, hosts, policy: &self.policy, since: None, saved: &self.saved, now: self.now, steps }
    }

    /// The evidence that a probe with these outcomes would have saved, given today's files.
    fn probed(&self, trials: &[Trial], canaries: &BTreeMap<String, Readback>) -> Result<Saved> {
        let (machine, hosts) = (self.machine(), [self.host]);
        let audit = self.request(&machine, &hosts, &Steps::REAL).run();
        let survey = &audit.hosts.first().context("its host was not audited")?.survey;
        let boundaries = Boundaries::new(&audit.request, survey);
        let observe = |trial: &Trial| {
            let route = survey
                .routes
                .iter()
                .find(|route| route.tool == trial.tool)
                .with_context(|| format!("no route `{}`", trial.tool))?;
            let canaries = self
                .policy
                .control(&trial.control)
                .into_iter()
                .flat_map(|control| control.canaries_for(route.kind));
            let mut seen = Observation::begin(&boundaries, route, Level::Guard);
            for canary in
                canaries.filter(|canary| trial.canary.as_ref().map_or(canary.core, |id| *id == canary.id))
            {
                seen.observed.guard.extend(boundaries.watchers(route).map(|(_, hook)| GuardTrial {
                    hook: hook.id.clone(),
                    control: trial.control.clone(),
                    canary: canary.id.clone(),
                    outcome: trial.outcome,
                    mistake: None,
                    detail: None,
                }));
            }
            ensure!(
                !seen.observed.guard.is_empty(),
                "the trial of {} on {} fits no hook and canary",
                trial.control,
                trial.tool
            );
            Ok(seen)
        };
        let contact = |(name, canary): (&String, &Readback)| {
            let entry = self.policy.destinations().find(|entry| entry.name == *name);
            let found =
                entry.and_then(|entry| Some((entry, survey.routes.iter().find(|it| entry.selects(it))?)));
            let (entry, route) = found.with_context(|| format!("no route ends at a destination `{name}`"))?;
            let mut seen = Observation::begin(&boundaries, route, Level::Destination);
            seen.observed.destinations.push(DestinationTrial {
                name: name.clone(),
                rests_on: boundaries.of_destination(entry),
                expires: seen.validity.expires,
                identity: None,
                canary: canary.clone(),
                twin: Readback { before: Some("0".into()), after: Some("1".into()), ..Readback::default() },
            });
            Ok(seen)
        };
        trials.iter().map(observe).chain(canaries.iter().map(contact)).collect::<Result<_>>().map(Saved::new)
    }
}

fn write(root: &Path, path: &str, text: &str) -> Result<()> {
    let absolute = path
        .strip_prefix("~/")
        .map_or_else(|| Path::new(PROJECT).join(path), |rest| Path::new(HOME).join(rest));
    let relative = absolute
        .strip_prefix("/")
        .ok()
        .filter(|path| path.components().all(|part| matches!(part, Component::Normal(_))));
    let file = root.join(relative.with_context(|| format!("`{path}` leaves the fixture"))?);
    file.parent().map(fs::create_dir_all).transpose()?;
    fs::write(&file, text)?;
    #[cfg(unix)]
    fs::set_permissions(
        &file,
        std::os::unix::fs::PermissionsExt::from_mode(if text.starts_with("#!") { 0o755 } else { 0o644 }),
    )?;
    Ok(())
}
