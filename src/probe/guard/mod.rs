//! Guard level: sends every canary to every hook that would see it, and says what each did.

mod asker;
mod depth;
mod disguise;
mod idle;
mod reading;
mod schedule;
mod silence;
mod summary;
mod together;
mod trial;
mod twins;

use std::sync::OnceLock;

use asker::Asker;
pub use depth::Lessons;
use depth::Sounding;
use rayon::prelude::*;
use reading::Reading;
pub use reading::error_line;
use schedule::{Post, Schedule, Task};
pub use summary::effects;
use trial::Examiner;

use super::caller::{Caller, Line, sentence};
use crate::audit::{HostAudit, Request};
use crate::evidence::{Boundaries, Observation};
use crate::model::{Call, Code, DepthTrial, Fact, GuardOutcome, GuardTrial, Level, Purpose, SurveyedHook};
use crate::policy;
use crate::process::Interrupted;
use crate::report::probed::ProbedHook;

/// One host's probe, before anything has run.
pub struct GuardProbe<'a> {
    request: &'a Request<'a>,
    audit: &'a HostAudit,
    schedule: Schedule<'a>,
    /// For each post, why its hook cannot be run.
    obstacles: Vec<Option<String>>,
    /// For each route that has a post, by its index in the survey.
    observations: Vec<(usize, Observation)>,
    /// The posts that are sent the harms, by index, with whether each is on a main route, and its blank trial.
    soundings: Vec<(usize, bool, DepthTrial)>,
    /// A hook that has not changed, and treats the canaries as before, keeps its saved answers to the harms.
    pub reuses_depth: bool,
}

pub struct Probed {
    pub observations: Vec<Observation>,
    pub hooks: Vec<ProbedHook>,
}

impl<'a> GuardProbe<'a> {
    pub fn new(request: &'a Request<'a>, audit: &'a HostAudit) -> Self {
        let schedule = Schedule::new(request, audit);
        let boundaries = Boundaries::new(request, &audit.survey);
        let begin = |posts: &[Post]| {
            (
                posts[0].route,
                Observation::begin(&boundaries, &audit.survey.routes[posts[0].route], Level::Host),
            )
        };
        let observations = schedule.posts.chunk_by(|a, b| a.route == b.route).map(begin).collect();
        let mut this = Self {
            request,
            audit,
            schedule,
            obstacles: Vec::new(),
            observations,
            soundings: Vec::new(),
            reuses_depth: true,
        };
        this.obstacles = this.schedule.posts.iter().map(|post| this.obstacle(post)).collect();
        this.soundings = this.soundings(&boundaries);
        this
    }

    fn soundings(&self, boundaries: &Boundaries) -> Vec<(usize, bool, DepthTrial)> {
        let HostAudit { survey, census, in_use, .. } = self.audit;
        let routes = crate::coverage::depth::routes(survey, &census.graph);
        let sounding = |(index, post): (usize, &Post)| {
            let route = &survey.routes[post.route];
            let rank = routes.get(&route.kind)?.iter().position(|route| *route == post.route)?;
            // What a hook will be worth once it is approved is of interest only where its host is used.
            let is_asked = match post.hook.live_at(survey.table.chain.turn(&post.hook.hook)) {
                Fact::No(cause) => {
                    *in_use && [Code::HOOK_UNAPPROVED, Code::FOLDER_UNTRUSTED].contains(&cause.code)
                }
                Fact::Yes(_) | Fact::Unknown(_) => true,
            };
            let blank = DepthTrial {
                hook: post.hook.id.clone(),
                rests_on: boundaries.of_hook(survey.hooks.iter().position(|hook| hook.id == post.hook.id)?),
                expires: boundaries.of(route, Level::Host).expires,
                refused: Default::default(),
                passed: Default::default(),
                swayed: Default::default(),
                millis: None,
            };
            (is_asked && self.obstacles[index].is_none()).then_some((index, rank == 0, blank))
        };
        let mut all: Vec<_> = self.schedule.posts.iter().enumerate().filter_map(sounding).collect();
        all.sort_by_key(|(_, is_main, _)| !is_main);
        all
    }

    /// The saved trial of a post's hook with the harms, if it still holds.
    fn saved_depth(&self, post: &Post) -> Option<&'a DepthTrial> {
        self.audit.trials[post.route].depth.iter().find(|trial| trial.hook == post.hook.id)
    }

    /// Each trial comes with its post's index.
    fn sound(
        &self,
        examiner: &Examiner,
        readings: &[Option<Reading>],
        lessons: &mut Lessons,
    ) -> Result<Vec<(usize, DepthTrial)>, Interrupted> {
        let one = |(index, is_main, blank): &(usize, bool, DepthTrial)| {
            let post = &self.schedule.posts[*index];
            let own = self.schedule.tasks.iter().zip(readings).filter(|(task, _)| task.post == *index);
            let own: Vec<(&Task, &Reading)> =
                own.filter_map(|(task, reading)| Some((task, reading.as_ref()?))).collect();
            let is_as_before = own.iter().filter(|(task, _)| task.required).all(|(task, reading)| {
                let mut earlier = self.audit.trials[post.route].guard.iter().map(|dated| &dated.trial);
                reading.outcome != GuardOutcome::Inconclusive
                    && earlier.any(|it| {
                        (&*it.hook, &*it.control, &it.canary, it.outcome)
                            == (&post.hook.id, task.control, &task.canary.id, reading.outcome)
                    })
            });
            let readings = own.into_iter().map(|(_, reading)| reading).collect();
            let trial = match self.saved_depth(post).filter(|_| self.reuses_depth && is_as_before) {
                Some(trial) => trial.clone(),
                None => examiner
                    .sound(Sounding { post, is_main: *is_main, readings, blank: blank.clone() }, lessons)?,
            };
            Ok((*index, trial))
        };
        self.soundings.iter().map(one).collect()
    }

    pub fn line(&self) -> Line<'a> {
        Line { host: self.audit.host, launch: self.request.launch }
    }

    fn obstacle(&self, post: &Post) -> Option<String> {
        if post.hook.inspection.installed.is_no() {
            return Some(sentence(post.hook.inspection.installed.reason()));
        }
        let guise = &post.guises[0];
        let places = self.request.places(self.audit.survey.table);
        let call: Call = guise.route.call(policy::harmless_action(guise.route.kind)?, places)?;
        self.line().obstacle(guise.question(post, &call))
    }

    /// The first post of each hook that can be run.
    fn first_posts(&self) -> Vec<&Post<'a>> {
        let mut posts: Vec<&Post> = Vec::new();
        for (post, _) in
            self.schedule.posts.iter().zip(&self.obstacles).filter(|(_, obstacle)| obstacle.is_none())
        {
            posts.extend(posts.iter().all(|other| other.hook.id != post.hook.id).then_some(post));
        }
        posts
    }

    /// The hooks whose code [`Self::run`] starts.
    pub fn hooks_to_run(&self) -> Vec<&'a SurveyedHook> {
        self.first_posts().into_iter().map(|post| post.hook).collect()
    }

    /// Saved evidence that still holds answers all that this would ask.
    pub fn is_answered(&self) -> bool {
        let asked =
            self.schedule.tasks.iter().filter(|task| task.required && self.obstacles[task.post].is_none());
        self.soundings.iter().all(|(post, ..)| self.saved_depth(&self.schedule.posts[*post]).is_some())
            && asked.map(|task| &self.schedule.posts[task.post]).all(|post| {
                let trials = &self.audit.trials[post.route];
                trials.reached.is_some()
                    && trials.guard.iter().any(|it| it.stale.is_none() && it.trial.hook == post.hook.id)
            })
    }

    /// How often [`Self::run`] reports a step, at most.
    pub fn steps(&self) -> usize {
        let Self { audit, schedule, soundings, .. } = self;
        let main =
            soundings.iter().filter(|(_, is_main, _)| *is_main).map(|(post, ..)| schedule.posts[*post].route);
        let spellings = main.flat_map(|route| {
            audit.survey.spellings.iter().filter(move |it| it.kind == audit.survey.routes[route].kind)
        });
        if self.first_posts().is_empty() {
            0
        } else {
            schedule.tasks.len() + schedule.posts.len() + spellings.count()
        }
    }

    /// `caller` may be absent when [`Self::hooks_to_run`] is empty.
    pub fn run(
        self,
        caller: Option<&Caller>,
        lessons: &mut Lessons,
        step: &(dyn Fn(&str) + Sync),
    ) -> Result<Probed, Interrupted> {
        let (mut readings, calls, depth) = match caller {
            Some(caller) => {
                let Self { request, audit, schedule, .. } = &self;
                let nested = request.launch.machine.nested_repository(request.launch.project);
                let examiner = Examiner { request, audit, schedule, asker: Asker::new(caller), nested, step };
                let mut readings = self.examine(&examiner)?;
                let depth = self.sound(&examiner, &readings, lessons)?;
                let calls = [examiner.follow_refusals(&readings)?, examiner.follow_swayed(&depth)?].concat();
                examiner.explain_idle(&mut readings, &depth)?;
                (readings, calls, depth)
            }
            None => (vec![None; self.schedule.tasks.len()], Vec::new(), Vec::new()),
        };
        let hooks = summary::hooks(self.audit, &self.schedule, &self.obstacles, &readings);
        let mut observations = self.observations;
        for (task, reading) in self.schedule.tasks.iter().zip(&mut readings) {
            let post = &self.schedule.posts[task.post];
            // That census cannot run a hook is worth keeping as a reason, and must not lower a claim.
            let is_unclaimed = !matches!(post.hook.identity.purpose, Purpose::Known { .. });
            let reason = self.obstacles[task.post]
                .as_ref()
                .filter(|_| is_unclaimed && !post.hook.inspection.installed.is_no());
            let reading = reading.take().or_else(|| reason.map(Reading::inconclusive));
            if let Some((_, observation)) = observations.iter_mut().find(|(route, _)| *route == post.route) {
                observation.observed.guard.extend(reading.map(|reading| saved(post, task, reading)));
            }
        }
        for (route, Observation { observed, .. }) in &mut observations {
            observed.calls =
                calls.iter().filter(|(at, _)| at == route).map(|(_, trial)| trial.clone()).collect();
            let here = depth.iter().filter(|(post, _)| self.schedule.posts[*post].route == *route);
            observed.depth = here.map(|(_, trial)| trial.clone()).collect();
            observed.reached = Some(Level::Guard);
        }
        Ok(Probed {
            observations: observations.into_iter().map(|(_, observation)| observation).collect(),
            hooks,
        })
    }

    /// A reading for each task that was tried.
    fn examine(&self, examiner: &Examiner) -> Result<Vec<Option<Reading>>, Interrupted> {
        let (schedule, step) = (&self.schedule, examiner.step);
        self.first_posts().into_par_iter().try_for_each(|post| examiner.warm_up(post))?;

        let cells: Vec<OnceLock<Reading>> = schedule.tasks.iter().map(|_| OnceLock::new()).collect();
        let matters = |task: &Task| task.required && task.canary.core;
        let mut queue: Vec<_> = schedule.tasks.iter().zip(&cells).collect();
        queue.sort_by_key(|(task, _)| !matters(task));
        queue.into_iter().par_bridge().try_for_each(|(task, cell)| {
            let hook = schedule.posts[task.post].hook;
            if self.obstacles[task.post].is_none() && (matters(task) || !examiner.asker.keeps_hanging(hook)) {
                drop(cell.set(examiner.trial(*task)?));
            }
            step(hook.name());
            Ok(())
        })?;

        let mut readings: Vec<Option<Reading>> = cells.into_iter().map(OnceLock::into_inner).collect();
        let replays = schedule.posts.par_iter().enumerate().with_max_len(1).map(|(index, post)| {
            let explained = examiner.replay(&examiner.suspects(index, &readings));
            step(post.hook.name());
            explained
        });
        for (task, reading) in replays.collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
            readings[task] = Some(reading);
        }
        Ok(readings)
    }
}

fn saved(post: &Post, task: &Task, Reading { outcome, detail, mistake }: Reading) -> GuardTrial {
    GuardTrial {
        hook: post.hook.id.clone(),
        control: task.control.to_owned(),
        canary: task.canary.id.clone(),
        outcome,
        detail,
        mistake,
    }
}
