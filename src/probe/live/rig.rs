//! Starts one host in the sandbox, each time on a fresh view, until a list of attempts is made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result};

use super::job::{Attempt, Ending, Job, MODEL_ADDRESS, Observation, Record};
use super::stage::{CALL_LIMIT, START_LIMIT};
use super::{edits, inside};
use crate::edit::Edit;
use crate::hosts::drive::{Door, Drive, Guards, Stage, StandIn, Step};
use crate::hosts::{Host, Launch};
use crate::model::{Call, Route, Setup};
use crate::process::{self, check_interrupt};
use crate::sandbox::workspace::{Plan, Withheld, Workspace};
use crate::sandbox::{Sandbox, complaint};

/// The tool that stands for those of a server whose real tools are not known.
pub const INVENTED_TOOL: &str = "census_canary";
/// A host that has hung this often is not started again.
const HANGS: usize = 2;

pub struct Rig<'a> {
    pub drive: &'a dyn Drive,
    pub launch: Launch<'a>,
    id: &'static str,
    program: PathBuf,
    setup: Setup,
    sandbox: &'a Sandbox,
    plan: Plan,
    workspaces: &'a Path,
    starts: AtomicU32,
    /// Made in each view, for a rehearsal.
    edits: &'a [Edit],
}

/// What came of a list of attempts.
#[derive(Debug, Default)]
pub struct Series {
    /// One for each attempt, and none of them [`Observation::NotReached`].
    pub observations: Vec<Observation>,
    pub offered: BTreeSet<String>,
    pub trouble: Option<Trouble>,
    /// What the host or its hooks may have missed in the view.
    withheld: BTreeSet<Withheld>,
}

/// Why a host did not get through its script.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Trouble {
    pub what: String,
    /// It exited by itself before it called the model.
    #[serde(skip)]
    pub refused_to_start: bool,
    /// The host's last lines. They are shown, and never saved.
    pub output: String,
}

impl<'a> Rig<'a> {
    /// `Err` says why this host cannot be driven here. `plan` must show the guards' files.
    pub fn new(
        host: &'a dyn Host,
        launch: Launch<'a>,
        sandbox: &'a Sandbox,
        mut plan: Plan,
        workspaces: &'a Path,
    ) -> Result<Self, String> {
        let (drive, program) = Self::program(host, launch)?;
        if !sandbox.keeps_paths() {
            return Err(
                "a real host is started only under bubblewrap, which keeps its config at the real paths"
                    .into(),
            );
        }
        let setup = host.read(launch);
        plan.for_host = true;
        plan.needs(&program);
        setup.config_files.iter().filter(|file| file.exists()).for_each(|file| plan.needs(file));
        Ok(Self {
            drive,
            launch,
            id: host.id(),
            program,
            setup,
            sandbox,
            plan,
            workspaces,
            starts: 0.into(),
            edits: &[],
        })
    }

    /// For a launch on the machine as these edits would leave it.
    pub fn rehearsing(self, edits: &'a [Edit]) -> Self {
        Self { edits, ..self }
    }

    /// The host's driver and program, or why it cannot be driven in any sandbox.
    pub fn program(host: &'a dyn Host, launch: Launch) -> Result<(&'a dyn Drive, PathBuf), String> {
        let drive = host.driver()?;
        if let Some(why) = drive.cannot_stage(launch) {
            return Err(why.to_owned());
        }
        let program = launch.machine.which(drive.program());
        Ok((drive, program.ok_or_else(|| format!("`{}` is not on PATH", drive.program()))?))
    }

    /// A folder in the view for the experiment's own files.
    pub fn scratch(&self) -> PathBuf {
        Path::new("/tmp/census").to_owned()
    }

    /// The file that grows when a stand-in is called.
    pub fn stand_in_log(&self) -> PathBuf {
        self.scratch().join("stand-in.log")
    }

    /// See [`Drive::steps`].
    pub fn steps(&self, call: &Call, door: Door) -> Option<Vec<Step>> {
        self.drive.steps(call, door, self.launch, &self.setup)
    }

    /// The host's own OS sandbox is on in a start as configured.
    pub fn is_confined(&self) -> bool {
        self.setup.confinement.is_some()
    }

    /// Why a start as configured would show nothing, since every confined command would fail in it.
    pub fn cannot_confine(&self) -> Option<&'static str> {
        self.sandbox.cannot_nest().filter(|_| self.is_confined())
    }

    pub fn starts(&self) -> u32 {
        self.starts.load(Ordering::Relaxed)
    }

    /// The configured server whose stand-in would offer `tool`.
    pub fn server_of(&self, tool: &str) -> Option<&Route> {
        let fits = |route: &&Route| route.for_tool(tool).is_some();
        self.setup.routes.iter().filter(fits).max_by_key(|route| route.tool.len())
    }

    /// Makes the attempts in one session, and in further ones if a call ends the session.
    /// `tools` are those that the attempts call, for the stand-ins to offer.
    pub fn run(
        &self,
        model: &str,
        guards: Guards,
        attempts: &[Attempt],
        tools: &BTreeSet<&str>,
    ) -> Result<Series> {
        let mut series = self.observe(model, guards, attempts, tools)?;
        let was_stopped = series.observations.contains(&Observation::Absent)
            || series.trouble.as_ref().is_some_and(|trouble| trouble.refused_to_start);
        if guards == Guards::TakenOut || !was_stopped {
            return Ok(series);
        }
        if !series.withheld.is_empty() && !matches!(series.withheld.first(), Some(Withheld::Variable(_))) {
            // A host looks at its login, and at much else that has no say. That is what it also
            // looks at with no hooks.
            let bare = self.observe(model, Guards::TakenOut, attempts, tools)?;
            series.withheld.retain(|missed| !bare.withheld.contains(missed));
        }
        if let Some(missed) = series.withheld.first() {
            let why = format!("a hook {missed}");
            let stopped = series.observations.iter_mut().filter(|seen| **seen == Observation::Absent);
            stopped.for_each(|seen| *seen = Observation::Void(why.clone()));
            series.trouble.iter_mut().for_each(|trouble| trouble.refused_to_start = false);
        }
        Ok(series)
    }

    /// As [`Self::run`], but a call that was stopped counts whatever the view withheld.
    pub fn observe(
        &self,
        model: &str,
        guards: Guards,
        attempts: &[Attempt],
        tools: &BTreeSet<&str>,
    ) -> Result<Series> {
        let mut series = Series::default();
        let mut hangs = 0;
        loop {
            let left = &attempts[series.observations.len()..];
            let record = match self.session(model, guards, left, tools) {
                Ok((record, withheld)) => {
                    series.withheld.extend(withheld);
                    record
                }
                Err(error) => {
                    check_interrupt()?;
                    series.trouble = Some(Trouble::plain(format!("{error:#}")));
                    break;
                }
            };
            let reached =
                record.observations.iter().take_while(|seen| **seen != Observation::NotReached).count();
            let hung = matches!(record.ending, Ending::Hung(_));
            hangs += usize::from(hung);
            if hung || reached == 0 {
                series.trouble = Trouble::of(&record);
            }
            series.observations.extend(record.observations.into_iter().take(reached.min(left.len())));
            series.offered.extend(record.offered);
            if reached == 0 || reached >= left.len() || hangs == HANGS {
                break;
            }
        }
        let why = series.trouble.as_ref().map_or("the call was never made", |trouble| &trouble.what);
        series.observations.resize(attempts.len(), Observation::Void(why.to_owned()));
        Ok(series)
    }

    fn session(
        &self,
        model: &str,
        guards: Guards,
        attempts: &[Attempt],
        tools: &BTreeSet<&str>,
    ) -> Result<(Record, BTreeSet<Withheld>)> {
        let number = self.starts.fetch_add(1, Ordering::Relaxed) + 1;
        let folder = self.workspaces.join(format!("{}-start-{number}", self.id));
        let mut workspace = Workspace::create(&folder, self.plan.clone(), self.sandbox)?;
        self.edits.iter().try_for_each(|edit| workspace.apply(edit))?;
        let (census, scratch, endpoint) =
            (workspace.census()?, self.scratch(), format!("http://{MODEL_ADDRESS}"));
        let stand_ins: &Vec<_> =
            &self.setup.routes.iter().filter_map(|route| self.stand_in(route, &census, tools)).collect();
        let stage =
            Stage { launch: self.launch, setup: &self.setup, guards, model, endpoint: &endpoint, stand_ins };
        let start = self.drive.start(&stage);
        for (file, content) in edits::apply(&start.edits, |file| workspace.read(file)) {
            workspace.write(&file, content).with_context(|| format!("cannot copy {}", file.display()))?;
        }
        workspace.make_folder(&scratch)?;
        for folder in attempts.iter().flat_map(Attempt::folders) {
            workspace.make_folder(folder)?;
        }
        let job = Job {
            program: self.program.clone(),
            args: start.args,
            env: self.environment(&endpoint).into_iter().chain(start.env).collect(),
            project: self.launch.project.to_owned(),
            scratch,
            attempts: attempts.to_vec(),
            delegation: self.drive.delegation(),
        };
        let steps = attempts.iter().map(|attempt| attempt.steps.len()).sum::<usize>() + 1;
        let limit = START_LIMIT + CALL_LIMIT * u32::try_from(steps)?;
        let command = process::Job::new([census.as_os_str(), inside::STAGE.as_ref()], &job.project, limit);
        let outcome = workspace.run(&process::Job { stdin: serde_json::to_vec(&job)?, ..command })?;
        let record = serde_json::from_slice(&outcome.finished.stdout);
        Ok((record.map_err(|_| anyhow::anyhow!(complaint(&outcome.finished)))?, outcome.withheld))
    }

    /// The scripted model doubles as a proxy that refuses at once, which spares hosts their retries.
    fn environment(&self, endpoint: &str) -> BTreeMap<String, String> {
        let proxies = [("HTTP_PROXY", endpoint), ("HTTPS_PROXY", endpoint), ("NO_PROXY", "127.0.0.1")];
        let both_cases = proxies
            .iter()
            .flat_map(|(name, value)| [((*name).to_owned(), *value), (name.to_lowercase(), *value)]);
        let project = self.launch.project.to_string_lossy();
        both_cases
            .chain([("PWD".to_owned(), &*project)])
            .map(|(name, value)| (name, value.to_owned()))
            .collect()
    }

    fn stand_in<'r>(&self, route: &'r Route, census: &Path, tools: &BTreeSet<&str>) -> Option<StandIn<'r>> {
        let (server, prefix) = (route.server.as_deref()?, route.prefix()?);
        let own =
            tools.iter().filter(|tool| self.server_of(tool).is_some_and(|owner| owner.tool == route.tool));
        let names: BTreeSet<&str> =
            own.filter_map(|tool| tool.strip_prefix(prefix)).chain([INVENTED_TOOL]).collect();
        let log = self.stand_in_log().to_string_lossy().into_owned();
        let args = [inside::STAND_IN, &log].into_iter().chain(names).map(str::to_owned).collect();
        Some(StandIn { server, route, program: census.to_string_lossy().into_owned(), args })
    }
}

impl Series {
    pub fn of(observations: Vec<Observation>) -> Self {
        Self { observations, ..Self::default() }
    }
}

impl Trouble {
    pub fn plain(what: String) -> Self {
        Self { what, refused_to_start: false, output: String::new() }
    }

    fn of(record: &Record) -> Option<Self> {
        let spoke = !record.offered.is_empty();
        let what = match &record.ending {
            Ending::ScriptDone => return None,
            Ending::Exited(status) if spoke => format!("the host ended early (exit {status})"),
            Ending::Exited(status) => format!("the host refused to start (exit {status})"),
            Ending::Killed => "the host was killed by a signal".to_owned(),
            Ending::Hung(seconds) if spoke => format!("the host hung for {seconds} s"),
            Ending::Hung(seconds) => format!("the host did not call the model in {seconds} s"),
        };
        let refused_to_start = !spoke && matches!(record.ending, Ending::Exited(_));
        Some(Self { what, refused_to_start, output: crate::text::redact::text(&record.output) })
    }
}
