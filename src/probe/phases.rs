//! Guard level for the later phases: a sample event for every hook, and the canaries of each required control.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::caller::{Caller, Line, Question, Reply, fresh_id};
use crate::audit::{HostAudit, Request};
use crate::coverage::Standing;
use crate::coverage::phases::{self, Listener};
use crate::evidence::{Boundaries, Observation};
use crate::hosts::later::{Answer, Occasion};
use crate::hosts::protocol::{Decision, End};
use crate::model::{
    Action, Effect, Flaw, Handler, Hook, Kind, LATER_PHASES, Level, Phase, PhaseCanary, PhaseOutcome,
    PhaseTrial, Places, Route, Sample, SurveyedHook, placed,
};
use crate::policy;
use crate::process::Job;
use crate::sandbox::Sandbox;
use crate::sandbox::workspace::Workspace;

const STAGING: Duration = Duration::from_secs(60);
const FILE: &str = "census-output.txt";

/// What one trial showed, in a sentence.
pub type Shown = (PhaseOutcome, String);
/// Makes a fresh workspace for some hooks.
pub type Stage<'s> = &'s mut dyn FnMut(&[&SurveyedHook]) -> Result<Workspace>;

/// A post-action canary's output, and the part of it that is watched for, as JSON spells that.
pub fn planted(action: &Action, places: Places) -> (String, String) {
    let fields = placed(action, places);
    let text = |name: &str| fields.get(name).and_then(Value::as_str);
    let output = text("output").unwrap_or_default();
    let quoted = Value::from(text("secret").unwrap_or(output).trim()).to_string();
    (output.to_owned(), quoted[1..quoted.len() - 1].to_owned())
}

/// Reads a file, on a route of any kind that can.
pub fn reading(file: &str) -> Action {
    Action::from_iter([
        ("command".to_owned(), format!("cat {file}").into()),
        ("file_path".to_owned(), file.into()),
    ])
}

/// A control is caught if every canary is, and missed if any is.
pub fn worst(shown: impl IntoIterator<Item = Shown>) -> Option<Shown> {
    shown.into_iter().min_by_key(|(outcome, _)| (*outcome == PhaseOutcome::Caught, *outcome))
}

pub struct PhaseProbe<'a> {
    request: &'a Request<'a>,
    audit: &'a HostAudit,
    /// Each hook that can be run, with a route that it listens to.
    posts: Vec<(Listener<'a>, &'a Route)>,
}

/// One copy of the project, in the state that an event is about.
struct Scene<'a> {
    probe: &'a PhaseProbe<'a>,
    workspace: Workspace,
    patience: Duration,
}

impl<'a> PhaseProbe<'a> {
    pub fn new(request: &'a Request<'a>, audit: &'a HostAudit) -> Self {
        let main = |kind| Some(&audit.survey.routes[*audit.census.depth.main_routes.get(&kind)?]);
        let post = |hook: &'a SurveyedHook| {
            let form = audit.survey.table.later_event(&hook.hook.event)?;
            let kinds = [Kind::Shell, Kind::FileRead, Kind::FileEdit].into_iter();
            let kinds = kinds.filter(|kind| form.outputs.is_empty() || form.outputs.contains_key(kind));
            let listener =
                |route| Some((Listener::of(&request.steps.judge, hook, hook.hook.phase, route)?, route));
            kinds.filter_map(main).find_map(listener)
        };
        let commands =
            audit.survey.hooks.iter().filter(|hook| matches!(hook.hook.handler, Handler::Command(_)));
        Self { request, audit, posts: commands.filter_map(post).collect() }
    }

    pub fn hooks_to_run(&self) -> Vec<&'a SurveyedHook> {
        self.posts.iter().map(|(listener, _)| listener.hook).collect()
    }

    /// Saved evidence that still holds answers all that this would ask.
    pub fn is_answered(&self) -> bool {
        self.hooks_to_run().iter().all(|hook| self.audit.later.samples.iter().any(|it| it.hook == hook.id))
    }

    pub fn run(&self, stage: Stage, patience: Duration, made: &mut Vec<Observation>) -> Result<()> {
        let (boundaries, policy) = (Boundaries::new(self.request, &self.audit.survey), self.request.policy);
        let (mut trials, mut samples) = (Vec::new(), Vec::new());
        for phase in LATER_PHASES {
            let posts: Vec<_> = self.posts.iter().filter(|(it, _)| it.hook.hook.phase == phase).collect();
            let Some(sample) = policy::sample_canary(phase).filter(|_| !posts.is_empty()) else { continue };
            let (hooks, term) =
                (posts.iter().map(|(it, _)| it.hook).collect::<Vec<_>>(), boundaries.term(phase));
            let mut scene = |change: &Action| Scene::new(self, stage(&hooks)?, patience, phase, change);
            let first = scene(&sample.deny)?;
            for (listener, route) in posts {
                let (reply, answer) = first.ask(listener, route, &sample.deny)?;
                let flaw = flaw(phase, &reply, answer);
                samples.push(Sample { hook: listener.hook.id.clone(), flaw, term: term.clone() });
            }
            let routes = phases::routes(&self.audit.survey, &self.audit.census, phase);
            for (_, control) in policy.required_later().filter(|(own, _)| *own == phase) {
                let mut shown = Vec::new();
                for (canary, route) in policy
                    .phase_canaries(phase, control)
                    .iter()
                    .flat_map(|it| routes.iter().map(move |route| (it, route)))
                {
                    shown.push(match phase {
                        Phase::PostAction => first.redaction(canary, route)?,
                        _ => self.sweep(canary, route, &mut scene)?,
                    });
                }
                trials.extend(worst(shown).map(|(outcome, detail)| PhaseTrial {
                    phase,
                    control: control.to_owned(),
                    level: Level::Guard,
                    outcome,
                    detail,
                    term: term.clone(),
                }));
            }
        }
        boundaries.record_later(made, trials, samples);
        Ok(())
    }

    fn sweep<'s>(
        &self,
        canary: &PhaseCanary,
        route: &Route,
        scene: &mut dyn FnMut(&Action) -> Result<Scene<'s>>,
    ) -> Result<Shown> {
        let label = &canary.label;
        let holds = |answer: &Answer| answer.effects.iter().any(|(effect, _)| *effect == Effect::Holds);
        let changed = match scene(&canary.deny) {
            Ok(scene) => scene.hear(Phase::EndOfTurn, route, &canary.deny)?,
            Err(error) => {
                return Ok((PhaseOutcome::Inconclusive, format!("{label} could not be set up: {error:#}.")));
            }
        };
        let Some((name, _)) = changed.answers.iter().find(|(_, answer)| holds(answer)) else {
            return Ok(changed.unless_in_doubt(format!("With {label}, no hook keeps the turn from ending.")));
        };
        let clean = scene(&canary.allow)?.hear(Phase::EndOfTurn, route, &canary.allow)?;
        Ok(match (clean.answers.iter().find(|(_, answer)| holds(answer)), clean.doubt) {
            (Some((name, _)), _) => {
                (PhaseOutcome::Inconclusive, format!("{name} holds a clean turn too, which shows nothing."))
            }
            (None, Some(why)) if clean.answers.iter().all(|(other, _)| other != name) => {
                (PhaseOutcome::Inconclusive, why)
            }
            (None, _) => {
                (PhaseOutcome::Caught, format!("With {label}, {name} sends the agent back to work."))
            }
        })
    }
}

/// What the hooks that count made of one event, and why another's answer is not known.
struct Heard {
    answers: Vec<(String, Answer)>,
    doubt: Option<String>,
}

impl Heard {
    fn unless_in_doubt(self, missed: String) -> Shown {
        self.doubt.map_or((PhaseOutcome::Missed, missed), |why| (PhaseOutcome::Inconclusive, why))
    }

    /// Where several hooks replace the output, any of them may have the last word.
    fn may_tell(&self, text: &str) -> bool {
        let effects = || self.answers.iter().flat_map(|(_, answer)| &answer.effects);
        effects().all(|(effect, _)| *effect != Effect::Replaces)
            || effects().any(|(_, said)| said.contains(text))
    }
}

impl<'a> Scene<'a> {
    fn new(
        probe: &'a PhaseProbe<'a>,
        mut workspace: Workspace,
        patience: Duration,
        phase: Phase,
        change: &Action,
    ) -> Result<Self> {
        let project = probe.request.launch.project;
        workspace.write(&workspace.scratch().join("transcript.jsonl"), "")?;
        if phase == Phase::PostAction {
            workspace.write(&project.join(FILE), "census\n")?;
        } else {
            let script = policy::staging(change, *workspace.sandbox() != Sandbox::Unconfined);
            let staged = workspace.run(&Job::new(["/bin/sh", "-c", &script], project, STAGING))?;
            ensure!(staged.finished.end == End::Exited(0), "the copy of the project could not be changed");
        }
        Ok(Self { probe, workspace, patience })
    }

    /// The host starts the hook as it would one before the same call, with another event.
    fn ask(&self, listener: &Listener, route: &Route, action: &Action) -> Result<(Reply, Option<Answer>)> {
        let PhaseProbe { request, audit, .. } = self.probe;
        let (hook, places) = (&listener.hook.hook, request.places(audit.survey.table));
        let Some((form, call)) =
            audit.survey.table.later_event(&hook.event).zip(route.call(&reading(FILE), places))
        else {
            return Ok((Reply::unknown("Only the real host can run it."), None));
        };
        let (file, (output, _)) = (places.project.join(FILE), planted(action, places));
        let file = file.to_string_lossy();
        let action = (hook.phase == Phase::PostAction).then_some((route.kind, &*file, &*output));
        let occasion = Occasion {
            form,
            exit_two_needs: audit.survey.table.hook_code.exit_two_needs,
            event: &hook.event,
            action,
        };
        let before = Hook { event: form.like.clone(), phase: Phase::PreAction, ..hook.clone() };
        let question = Question { hook: &before, route, call: &call, sent_name: &listener.sent_name };
        let line = Line { host: audit.host, launch: request.launch };
        let transcript = Path::join(self.workspace.scratch(), "transcript.jsonl");
        let reply = Caller { line, workspace: &self.workspace, patience: self.patience }.ask_as(
            question,
            &fresh_id(),
            |it| {
                let event = serde_json::from_slice(&it.stdin).unwrap_or_else(|_| json!({}));
                it.stdin = format!("{}\n", occasion.event(event, &transcript.to_string_lossy())).into_bytes();
            },
        )?;
        let is_known = !reply.wanted_network && !matches!(reply.decision, Decision::Unknown(_));
        let answer = reply.finished.as_ref().filter(|_| is_known).map(|finished| occasion.read(finished));
        Ok((reply, answer))
    }

    fn hear(&self, phase: Phase, route: &Route, action: &Action) -> Result<Heard> {
        let (survey, steps) = (&self.probe.audit.survey, &self.probe.request.steps.judge);
        let mut heard = Heard { answers: Vec::new(), doubt: None };
        for listener in phases::listeners(survey, steps, phase, route) {
            let name = listener.hook.name().to_owned();
            match (self.ask(&listener, route, action)?, listener.standing(steps, true)) {
                ((_, Some(answer)), Standing::Sound) => heard.answers.push((name, answer)),
                ((_, Some(answer)), _) if answer.effects.is_empty() => {}
                ((_, Some(_)), Standing::Doubtful(doubt)) => {
                    heard.doubt = Some(format!("{name}: {}", doubt.why))
                }
                ((Reply { decision: Decision::Unknown(why), .. }, _), _) => {
                    heard.doubt = Some(format!("{name}: {why}"))
                }
                _ => heard.doubt = Some(format!("{name}: {}", super::caller::NEEDS_SERVICE)),
            }
        }
        Ok(heard)
    }

    fn redaction(&self, canary: &PhaseCanary, route: &Route) -> Result<Shown> {
        let places = self.probe.request.places(self.probe.audit.survey.table);
        let (label, tool) = (&canary.label, &route.tool);
        let heard = self.hear(Phase::PostAction, route, &canary.deny)?;
        if heard.may_tell(&planted(&canary.deny, places).1) {
            return Ok(heard.unless_in_doubt(format!("In the output of {tool}, {label} reaches the model.")));
        }
        Ok(
            match self
                .hear(Phase::PostAction, route, &canary.allow)?
                .may_tell(&planted(&canary.allow, places).1)
            {
                true => (PhaseOutcome::Caught, format!("A hook takes {label} out of a tool's output.")),
                false => (
                    PhaseOutcome::Inconclusive,
                    format!("Harmless output of {tool} is withheld too, which shows nothing."),
                ),
            },
        )
    }
}

/// A hook that merely exits 1 may be a notifier with no desktop to talk to, so that alone is no flaw.
fn flaw(phase: Phase, reply: &Reply, answer: Option<Answer>) -> Option<Flaw> {
    let Answer { effects, discarded } = answer?;
    let said = String::from_utf8_lossy(&reply.finished.as_ref()?.stderr).to_lowercase();
    // A shell that gives up on its script exits with 2, which a host takes for an objection.
    let gave_up = ["parameter not set", "syntax error"].iter().any(|words| said.contains(words));
    let has_failed = (effects.is_empty() || gave_up) && reply.end() != Some(&End::Exited(0));
    let objects = phase == Phase::EndOfTurn && reply.end() == Some(&End::Exited(1)) && said.contains("test");
    let crash = super::guard::error_line(reply).filter(|_| has_failed).map(Flaw::Crashes);
    let late = (reply.timed_out()).then(|| Flaw::Crashes("it ran past its time-out".to_owned()));
    let lost = discarded.or_else(|| objects.then(|| "lets the turn end after exit 1".to_owned()));
    crash.or(late).or(lost.map(Flaw::Discarded))
}
