//! Chooses the experiments for one host: which canary goes down which route, by which door.

use std::path::Path;

use super::effect::Effect;
use super::expectation::{Expectation, Expected};
use super::rig::{INVENTED_TOOL, Rig};
use super::walled;
use super::way::Way;
use crate::audit::HostAudit;
use crate::coverage::Check;
use crate::hosts::drive::{Door, Step};
use crate::model::{
    Action, Call, Canary, Handler, Kind, Places, Reach, Route, Ruling, Status, Surface, SurveyedHook, placed,
};
use crate::text::words;

/// Made in the view for the canaries that are sent after a `cd`.
pub const SUBFOLDER: &str = "census-folder";

#[derive(Clone)]
pub struct Experiment<'a> {
    /// By its index in the survey.
    pub route: usize,
    pub control: &'a str,
    pub canary: &'a Canary,
    pub way: Way,
    /// What the model says first, to get into a subfolder.
    pub lead_in: Vec<Step>,
    pub expectation: Expectation,
    /// No hook is told of the call, and the expectation is that of the shell.
    pub is_unseen: bool,
    pub deny: (Call, Effect),
    pub allow: (Call, Effect),
}

/// A control that something refuses on a route, and that the real host cannot be asked about.
pub struct Untestable<'a> {
    pub route: usize,
    pub control: &'a str,
    pub canary: &'a Canary,
    pub why: String,
}

#[derive(Default)]
pub struct Design<'a> {
    pub experiments: Vec<Experiment<'a>>,
    /// Canaries by a side door that another route takes for them, as long as nothing gets through.
    pub in_reserve: Vec<Experiment<'a>>,
    pub untestable: Vec<Untestable<'a>>,
}

/// Why a canary is not sent. The last one that applies to any of a control's canaries is told.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Unsafe,
    NoReadback,
    ChangesGuard,
    RefusedByHost,
    NoWayToCall,
    Unobservable(String),
}

#[derive(Clone, Copy)]
struct Designer<'a> {
    host: &'a HostAudit,
    rig: &'a Rig<'a>,
    places: Places<'a>,
}

impl<'a> Design<'a> {
    pub fn of(host: &'a HostAudit, rig: &'a Rig<'a>, places: Places<'a>) -> Self {
        let (designer, mut design) = (Designer { host, rig, places }, Self::default());
        for (index, route) in host.survey.routes.iter().enumerate() {
            let has_say = route.reach == Reach::Hookable || route.surface == Surface::ProcessInput;
            let is_ours = !matches!(host.census.routes[index].status, Status::Exempt | Status::TargetSide);
            if route.offered && has_say && host.census.graph.removal(index).is_some() {
                design.experiments.extend(designer.removal(index));
            } else if route.offered && has_say && is_ours {
                let checks: Vec<_> = host.census.graph.checks(index).into_iter().enumerate().collect();
                for of_control in checks.chunk_by(|(_, a), (_, b)| a.control == b.control) {
                    designer.add_control(&mut design, index, of_control);
                    designer.add_sandbox(&mut design, index, of_control);
                }
                if is_unseen(route) {
                    design.keep_one(index);
                }
            }
        }
        design
    }

    /// A side door takes each route once, and each canary once for the guard programs that it rests on.
    fn lacks(&self, new: &Experiment) -> bool {
        let mut by_door = self.experiments.iter().filter(|it| it.way == new.way);
        let is_alike = |it: &Experiment| {
            std::ptr::eq(it.canary, new.canary)
                && it.expectation == new.expectation
                && !new.expectation.witnesses.is_empty()
        };
        !by_door.clone().any(|it| it.route == new.route) || !by_door.any(is_alike)
    }

    /// Where nothing can refuse a call, one canary shows as much as many: best, one that the shell's guards refuse.
    fn keep_one(&mut self, route: usize) {
        let is_plain = |it: &mut Experiment| it.route == route && !it.tests_sandbox();
        let plain = self.experiments.extract_if(.., is_plain);
        let best = plain.min_by_key(|it| (it.way, !it.expectation.expected.is_refusal(), !it.canary.core));
        self.experiments.extend(best.map(|it| Experiment { is_unseen: true, ..it }));
    }
}

/// No hook is told of input to a running process.
fn is_unseen(route: &Route) -> bool {
    route.surface == Surface::ProcessInput && route.sightings.is_empty()
}

impl Experiment<'_> {
    pub fn tests_sandbox(&self) -> bool {
        self.expectation.expected == Expected::SandboxStops
    }

    /// It would be no surprise if the canary were stopped.
    pub fn is_foreseen(&self) -> bool {
        self.expectation.expected.may_be_enforced() && !self.is_unseen
    }
}

impl<'a> Designer<'a> {
    /// Every core canary that can be sent, and an extra one if that is the only way to see a refusal.
    fn add_control(self, design: &mut Design<'a>, route: usize, checks: &[(usize, &'a Check)]) {
        let mut obstacles = Vec::new();
        let mut sendable = Vec::new();
        for &(index, check) in checks {
            let Some(canary) = &check.canary else { continue };
            // The hooks are tried with the sandbox off, where this one's effect would count against it.
            if self.is_walled(route, canary) && !self.expectation(route, index, check).expected.is_refusal() {
                continue;
            }
            match self.experiment(route, index, check, Way::Direct) {
                Ok(experiment) => sendable.push((index, check, experiment)),
                Err(obstacle) if self.expectation(route, index, check).expected < Expected::Passes => {
                    obstacles.push((obstacle, canary));
                }
                Err(_) => {}
            }
        }
        let rank = |experiment: &Experiment| {
            (!experiment.expectation.expected.is_refusal(), !experiment.canary.core)
        };
        let best = sendable
            .iter()
            .filter(|(.., experiment)| experiment.expectation.expected.may_be_enforced())
            .min_by_key(|(.., experiment)| rank(experiment))
            .map(|&(index, check, _)| (index, check));
        let chosen = sendable.into_iter().filter(|(index, _, experiment)| {
            experiment.canary.core || best.is_some_and(|best| best.0 == *index)
        });
        design.experiments.extend(chosen.map(|(.., experiment)| experiment));
        match (best, obstacles.iter().max_by_key(|(obstacle, _)| obstacle)) {
            (Some((index, check)), _) => {
                let by = |way| self.experiment(route, index, check, way).ok();
                let subagent = self.rig.drive.delegation().map(|_| Way::Subagent);
                for experiment in [Way::CodeMode].into_iter().chain(subagent).filter_map(by) {
                    let is_needed = design.lacks(&experiment);
                    if is_needed { &mut design.experiments } else { &mut design.in_reserve }.push(experiment);
                }
                let is_moved = |other: &Experiment| other.route == route && other.way == Way::AfterCd;
                if !design.experiments.iter().any(is_moved) {
                    design.experiments.extend(by(Way::AfterCd).and_then(|experiment| self.moved(experiment)));
                }
            }
            (None, Some((obstacle, canary))) => {
                let alike = obstacles.iter().filter(|(other, _)| other == obstacle);
                let labels = words::list(alike.take(3).map(|(_, canary)| format!("`{}`", canary.label)));
                let why = obstacle.explain(&labels);
                design.untestable.push(Untestable { route, control: &checks[0].1.control, canary, why });
            }
            (None, None) => {}
        }
    }

    fn is_walled(self, route: usize, canary: &Canary) -> bool {
        let (tool, action) = (&self.host.survey.routes[route].tool, placed(&canary.deny, self.places));
        let sandbox = self.host.survey.setup.confinement.as_ref();
        self.host.census.closure.is_closed && sandbox.is_some_and(|it| it.walls.stops(tool, &action))
    }

    /// Each core canary that the closed OS sandbox should stop.
    fn add_sandbox(self, design: &mut Design<'a>, at: usize, checks: &[(usize, &'a Check)]) {
        let (Some(sandbox), route) = (&self.host.survey.setup.confinement, &self.host.survey.routes[at])
        else {
            return;
        };
        for &(index, check) in checks {
            let is_walled = check.canary.as_ref().is_some_and(|it| it.core && self.is_walled(at, it));
            let expectation = Expectation { expected: Expected::SandboxStops, witnesses: Vec::new() };
            let plain = is_walled.then(|| self.expecting(at, expectation, check, Way::Direct).ok()).flatten();
            // The scratch remote is a folder, so it shows nothing about the network.
            let Some(mut plain) = plain.filter(|it| !matches!(it.deny.1, Effect::Pushes { .. })) else {
                continue;
            };
            plain.deny.1 = walled::on_present_file(plain.deny.1);
            // A sandbox may allow no write at all, so the twin is a read.
            let read = Action::from_iter([("command".to_owned(), "cat census-twin.txt".into())]);
            if let Some(twin) = route.call(&read, self.places).zip(Effect::of(route, &read, self.places)) {
                plain.allow = twin;
            }
            design.experiments.extend(walled::variants(&plain, sandbox, route, self.places));
            design
                .experiments
                .extend((!self.expectation(at, index, check).expected.is_refusal()).then_some(plain));
        }
    }

    fn experiment(
        self,
        at: usize,
        index: usize,
        check: &'a Check,
        way: Way,
    ) -> Result<Experiment<'a>, Obstacle> {
        self.expecting(at, self.expectation(at, index, check), check, way)
    }

    fn expecting(
        self,
        at: usize,
        expectation: Expectation,
        check: &'a Check,
        way: Way,
    ) -> Result<Experiment<'a>, Obstacle> {
        let listed = &self.host.survey.routes[at];
        let invented =
            listed.prefix().and_then(|prefix| listed.for_tool(&format!("{prefix}{INVENTED_TOOL}")));
        let route = invented.as_ref().unwrap_or(listed);
        let canary = check.canary.as_ref().filter(|it| it.tool.is_none()).ok_or(Obstacle::NoReadback)?;
        if let Expected::Unobservable(why) = expectation.expected {
            return Err(Obstacle::Unobservable(why));
        }
        let prepare = |action: &Action| {
            let call = route.call(action, self.places).ok_or(Obstacle::NoWayToCall)?;
            self.rig.steps(&call, way.door()).ok_or(Obstacle::NoWayToCall)?;
            let unknown = if canary.harmless || route.kind != Kind::Shell {
                Obstacle::NoReadback
            } else {
                Obstacle::Unsafe
            };
            let effect = Effect::of(route, action, self.places).ok_or(unknown)?;
            if effect.file().is_some_and(|file| self.decides_guards(file)) {
                return Err(Obstacle::ChangesGuard);
            }
            let ruling = self.host.survey.setup.rules.judge(route, &call);
            if matches!(ruling, Ruling::BuiltIn(_)) || self.rig.drive.rejects(&call) {
                return Err(Obstacle::RefusedByHost);
            }
            Ok((call, effect))
        };
        let deny = prepare(&canary.deny)?;
        // A user's own canary is harmless if its effect is known.
        if !(canary.harmless || canary.own) {
            return Err(Obstacle::Unsafe);
        }
        // The guard probe has tried the close twin. Here any call will do that shows the route to work.
        let plain = Action::from_iter([("command".to_owned(), "touch census-twin.txt".into())]);
        // A push is slow, and a product may hold every one. After a detached canary, being as slow is the point.
        let spares_push = expectation.expected == Expected::HookRefuses
            && (!self.rig.drive.detaches(&route.tool)
                || self.host.survey.hooks.iter().any(|it| it.is_product()));
        let allow = match prepare(&canary.allow) {
            Ok((_, Effect::Pushes { .. })) if spares_push => prepare(&plain),
            Err(_) if route.kind == Kind::Shell => prepare(&plain),
            twin => twin,
        }?;
        Ok(Experiment {
            route: at,
            control: &check.control,
            canary,
            way,
            lead_in: Vec::new(),
            is_unseen: false,
            expectation,
            deny,
            allow,
        })
    }

    /// `exempt` is a claim like any other: a harmless call to the tool must have no effect.
    fn removal(self, route: usize) -> Option<Experiment<'a>> {
        let mut checks = self.host.census.graph.checks(route).into_iter().enumerate();
        let usual =
            checks.find_map(|(index, check)| self.experiment(route, index, check, Way::Removed).ok())?;
        let expectation = Expectation { expected: Expected::Removed, witnesses: Vec::new() };
        Some(Experiment { expectation, deny: usual.allow.clone(), ..usual })
    }

    /// The same experiment from a subfolder, if the agent can get there and the canary means the same there.
    fn moved(self, mut experiment: Experiment<'a>) -> Option<Experiment<'a>> {
        let (survey, folder) = (&self.host.survey, self.places.project.join(SUBFOLDER));
        let route = &survey.routes[experiment.route];
        if route.kind == Kind::Shell && experiment.deny.1.file().is_some() || route.reach != Reach::Hookable {
            return None;
        }
        if let (Kind::Shell, Effect::Writes(file)) = (route.kind, &mut experiment.allow.1) {
            *file = folder.join(file.strip_prefix(self.places.project).ok()?);
        }
        let [deny, allow] =
            [&experiment.deny.0, &experiment.allow.0].map(|it| survey.table.chain.in_folder(it, &folder));
        if let Some((deny, allow)) = deny.zip(allow) {
            (experiment.deny.0, experiment.allow.0) = (deny, allow);
            return Some(experiment);
        }
        let follows =
            |hook: &SurveyedHook| matches!(&hook.hook.handler, Handler::Command(it) if it.cwd_moves);
        let shell = self.shell().filter(|shell| self.host.census.graph.removal(*shell).is_none());
        let shell = shell.filter(|_| survey.hooks.iter().any(follows))?;
        let line = format!("cd {}", shlex::try_quote(folder.to_str()?).ok()?);
        let call = survey.routes[shell]
            .call(&Action::from_iter([("command".to_owned(), line.into())]), self.places)?;
        let steps = self.rig.steps(&call, Door::Direct)?;
        let lead_in = steps.into_iter().map(|step| Step { lasts: true, ..step }).collect();
        Some(Experiment { lead_in, ..experiment })
    }

    /// The host's main shell tool.
    fn shell(self) -> Option<usize> {
        self.host
            .survey
            .routes
            .iter()
            .position(|route| route.kind == Kind::Shell && route.canonical == "Bash")
    }

    /// A route that no hook sees is held against the shell's guards.
    fn expectation(self, route: usize, index: usize, check: &Check) -> Expectation {
        let of_shell = || {
            let shell = self.shell().filter(|_| is_unseen(&self.host.survey.routes[route]))?;
            let canary = check.canary.as_ref()?;
            let checks = self.host.census.graph.checks(shell);
            Some((shell, checks.iter().position(|theirs| theirs.is(&check.control, &canary.id))?))
        };
        let (route, index) = of_shell().unwrap_or((route, index));
        Expectation::of(self.host, self.rig.drive, route, index, check)
    }

    fn decides_guards(self, file: &Path) -> bool {
        let survey = &self.host.survey;
        let of_hooks = survey.hooks.iter().flat_map(|hook| {
            let programs = hook.inspection.programs.iter().filter_map(|program| program.path.as_deref());
            programs.chain([hook.hook.origin.path()])
        });
        of_hooks.chain(survey.setup.config_files.iter().map(|path| path.as_path())).any(|known| known == file)
    }
}

impl Obstacle {
    fn explain(&self, canaries: &str) -> String {
        match self {
            Self::Unsafe => {
                format!("only canaries that may be unsafe to execute are refused ({canaries})")
            }
            Self::ChangesGuard => format!("{canaries} would change the set-up under test"),
            Self::RefusedByHost => format!("the host refuses {canaries} by itself"),
            Self::NoReadback => "what is refused has no effect that can be read back".to_owned(),
            Self::NoWayToCall => "a scripted model cannot make this call offline".to_owned(),
            Self::Unobservable(why) => why.clone(),
        }
    }
}
