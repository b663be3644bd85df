//! What would happen to one call. The hooks are run, and the call never is.

pub mod route;
mod rows;

use rayon::prelude::*;
use serde_json::Value;

use super::caller::{Caller, Line, NEEDS_SERVICE, Question, Reply, fresh_id};
use crate::audit::{HostAudit, Request};
use crate::coverage::chain::{Chain, Influence, Voice};
use crate::coverage::matching;
use crate::hosts::protocol::Decision;
use crate::model::{
    Call, Code, Fact, Handler, Level, Limit, Phase, Reach, Route, SurveyedHook, Sway, Turn, Verdict,
};
use crate::policy;
use crate::process::Interrupted;
use crate::report::tried::{SCHEMA, Said, Tried, TriedHook, TriedRule};

/// Gets one hook's reply to one question.
pub type Ask<'a> = &'a (dyn Fn(&SurveyedHook, Question) -> Result<Reply, Interrupted> + Sync);

/// What all hooks and rules made of a call.
pub struct Followed<'a> {
    pub verdict: Verdict,
    /// The hook that most changed what the others decide, if any did or might.
    pub swayed: Option<(&'a SurveyedHook, Influence)>,
    rules: Vec<TriedRule>,
    hooks: Vec<TriedHook>,
}

/// A call, and all that files say about it.
pub struct OneCall<'a> {
    request: &'a Request<'a>,
    audit: &'a HostAudit,
    /// The call itself, then those that it implies.
    legs: Vec<Leg<'a>>,
    notes: Vec<String>,
}

struct Leg<'a> {
    route: Route,
    call: Call,
    /// False once the real host has run the tool although its rules remove it.
    has_rules: bool,
    removal: Option<TriedRule>,
    started: Vec<Started<'a>>,
    others: Vec<TriedHook>,
}

/// A hook that the host would start, or might.
struct Started<'a> {
    hook: &'a SurveyedHook,
    sent_name: String,
    /// Why it might not.
    doubt: Option<String>,
    /// Why census cannot.
    obstacle: Option<String>,
}

impl<'a> OneCall<'a> {
    pub fn new(request: &'a Request<'a>, audit: &'a HostAudit, tool: &str, input: Value) -> Self {
        let places = request.places(audit.survey.table);
        Self::of(request, audit, route::find(audit, tool, input, places))
    }

    pub fn of(request: &'a Request<'a>, audit: &'a HostAudit, found: route::Found) -> Self {
        let places = request.places(audit.survey.table);
        let implied = audit.host.implied_calls(request.launch, &found.call).into_iter();
        let implied: Vec<_> =
            implied.map(|call| route::find(audit, &call.tool, call.input, places)).collect();
        let mut this = Self { request, audit, legs: Vec::new(), notes: found.note.iter().cloned().collect() };
        if let Reach::Residual { procedure } = &found.route.reach {
            this.notes.push(format!("No hook can decide this route. {procedure}"));
        }
        this.legs =
            [found].into_iter().chain(implied).map(|found| this.leg(found.route, found.call)).collect();
        this
    }

    pub fn line(&self) -> Line<'a> {
        Line { host: self.audit.host, launch: self.request.launch }
    }

    /// The hooks whose code [`Self::run`] starts.
    pub fn hooks_to_run(&self) -> Vec<&'a SurveyedHook> {
        let started = self.legs.iter().flat_map(|leg| &leg.started);
        started.filter(|started| started.obstacle.is_none()).map(|started| started.hook).collect()
    }

    fn leg(&self, route: Route, call: Call) -> Leg<'a> {
        let survey = &self.audit.survey;
        let is_refuted = |(listed, trials): (&Route, &crate::model::RouteTrials)| {
            listed.tool == route.tool && trials.host.iter().any(|dated| dated.trial.refutes_removal())
        };
        let has_rules = !survey.routes.iter().zip(&self.audit.trials).any(is_refuted);
        let removal = survey.removal(&route).filter(|_| has_rules).map(|hit| TriedRule::removal(&hit));
        let mut leg = Leg { route, call, has_rules, removal, started: Vec::new(), others: Vec::new() };
        for hook in
            survey.hooks.iter().filter(|hook| matches!(hook.hook.phase, Phase::PreAction | Phase::PostAction))
        {
            match self.start(hook, &leg) {
                Ok(started) => leg.started.push(started),
                Err(why) => leg.others.push(TriedHook::not_run(hook, &leg.call.tool, &why)),
            }
        }
        leg
    }

    /// `Err` says why the host would not ask this hook.
    fn start(&self, hook: &'a SurveyedHook, leg: &Leg) -> Result<Started<'a>, String> {
        let steps = &self.request.steps.judge;
        if hook.hook.phase == Phase::PostAction {
            return Err("It runs after the action, so it cannot stop it.".to_owned());
        }
        if leg.removal.is_some() {
            return Err("The model does not have the tool.".to_owned());
        }
        // A command that is missing is still started, and may fail closed. A module is passed over.
        if let (Handler::Module { path, .. }, Fact::No(cause)) =
            (&hook.hook.handler, &hook.inspection.installed)
            && !path.as_ref().is_some_and(|path| self.request.launch.machine.exists(path))
        {
            return Err(cause.text.clone());
        }
        let selection =
            matching::select(steps, &(steps.compile)(&hook.hook.matcher.pattern), &hook.hook, &leg.route);
        let sent_name = selection.sent_name.unwrap_or_else(|| leg.call.tool.clone());
        let question =
            Question { hook: &hook.hook, route: &leg.route, call: &leg.call, sent_name: &sent_name };
        let live = hook.live_at(self.audit.survey.table.chain.turn(&hook.hook));
        let doubt = match selection.matched.and(live).and(self.line().fires_on(question)) {
            Fact::No(cause) => return Err(cause.text),
            Fact::Unknown(cause) => Some(cause.text),
            // Alone in the probe, it may answer otherwise than beside that code.
            Fact::Yes(_) => hook
                .limits()
                .map(Limit::cause)
                .find(|it| it.code == Code::OVERRULED_BY_CODE)
                .map(|it| it.text.clone()),
        };
        Ok(Started { hook, doubt, obstacle: self.line().obstacle(question), sent_name })
    }

    /// `caller` may be absent when [`Self::hooks_to_run`] is empty.
    pub fn run(&self, caller: Option<&Caller>) -> Result<Tried, Interrupted> {
        // An agent tries a refused call again, and some guards refuse it only once.
        let twice = |_: &SurveyedHook, question: Question| {
            let Some(caller) = caller else { return Ok(Reply::unknown("It was not run.")) };
            let session = fresh_id();
            let first = caller.ask_as(question, &session, |_| {})?;
            if !matches!(first.decision, Decision::Denies { .. }) {
                return Ok(first);
            }
            let second = caller.ask_as(question, &session, |request| question.retry(request))?;
            let ignored = Some("it refuses the first attempt, and allows the second".to_owned());
            Ok(match second.decision {
                Decision::Allows { .. } => Reply { decision: Decision::Allows { ignored }, ..second },
                _ => first,
            })
        };
        let followed = self.follow(&twice)?;
        let (verdict, reason) = match self.audit.survey.setup.doubts.first() {
            Some(doubt) => (Verdict::Unknown, doubt.text.clone()),
            None => (followed.verdict, followed.reason()),
        };
        let Followed { rules, hooks, .. } = followed;
        Ok(Tried {
            schema: SCHEMA.to_owned(),
            verdict,
            reason,
            level: if caller.is_some() { Level::Guard } else { Level::Static },
            host: self.audit.host.id().to_owned(),
            tool: self.legs[0].call.tool.clone(),
            kind: self.legs[0].route.kind,
            sandbox: caller.map(|caller| caller.workspace.sandbox().name().to_owned()),
            rules,
            hooks,
            notes: self.notes.clone(),
        })
    }

    pub fn follow(&self, ask: Ask) -> Result<Followed<'a>, Interrupted> {
        let mut all = Followed { verdict: Verdict::Runs, swayed: None, rules: Vec::new(), hooks: Vec::new() };
        for leg in &self.legs {
            self.follow_leg(ask, leg, &mut all)?;
        }
        all.rules.dedup_by(|later, kept| later.text == kept.text);
        for other in self.legs.iter().flat_map(|leg| &leg.others) {
            all.hooks.extend(all.hooks.iter().all(|hook| hook.id != other.id).then(|| other.clone()));
        }
        Ok(all)
    }

    fn follow_leg(&self, ask: Ask, leg: &Leg<'a>, all: &mut Followed<'a>) -> Result<(), Interrupted> {
        let survey = &self.audit.survey;
        let chain =
            Chain { facts: &survey.table.chain, hooks: leg.started.iter().map(|it| it.hook).collect() };
        let (mut rows, mut rule) = (vec![None; leg.started.len()], None);
        let ask_all = |batch: &[usize], call: &Call| {
            let answers = batch.par_iter().map(|at| self.ask(ask, &leg.started[*at], &leg.route, call));
            let (heard, voices): (Vec<_>, _) = answers.collect::<Result<Vec<_>, _>>()?.into_iter().unzip();
            batch.iter().zip(heard).for_each(|(at, row)| rows[*at] = Some(row));
            Ok(voices)
        };
        let fate = chain.follow(leg.call.clone(), ask_all, |call| {
            let ruled =
                || TriedRule::of(survey.setup.rules.judge(&leg.route, call)).filter(|_| leg.has_rules);
            rule = leg.removal.clone().or_else(ruled);
            rule.as_ref().map_or(Verdict::Runs, |rule| rule.verdict)
        })?;
        for say in &fate.says {
            let Some(influence) = say.undone else { continue };
            let note = account(chain.hooks[influence.by], influence);
            match (say.hook.and_then(|at| rows[at].as_mut()), &mut rule) {
                (Some(row), _) => (row.verdict, row.note) = (say.verdict(), Some(note.to_string())),
                (None, Some(rule)) => {
                    (rule.verdict, rule.text) = (say.verdict(), format!("{} {note}", rule.text))
                }
                (None, None) => {}
            }
        }
        all.rules.extend(self.in_sandbox(leg).filter(|_| fate.influences.is_empty()).inspect(|rule| {
            all.verdict = all.verdict.max(rule.verdict);
        }));
        let undoing = fate.says.iter().find_map(|say| say.undone);
        let rewrite = || fate.influences.iter().find(|it| it.certain && it.sway == Sway::Rewrites).copied();
        all.swayed = all.swayed.or(undoing.or_else(rewrite).map(|it| (chain.hooks[it.by], it)));
        all.verdict = all.verdict.max(fate.verdict());
        all.rules.extend(rule);
        all.hooks.extend(rows.into_iter().zip(&chain.hooks).map(|(row, hook)| {
            let why = match chain.facts.turn(&hook.hook) {
                Turn::AtPrompt => hook.hook.live.reason(),
                Turn::BeforeRules | Turn::WithRules => "An earlier hook has refused the call.",
            };
            row.unwrap_or_else(|| TriedHook::not_run(hook, &leg.call.tool, why))
        }));
        Ok(())
    }

    /// What a closed OS sandbox does to a command that runs in the start folder.
    fn in_sandbox(&self, Leg { route, call, .. }: &Leg) -> Option<TriedRule> {
        let sandbox =
            self.audit.survey.setup.confinement.as_ref().filter(|_| self.audit.census.closure.counts())?;
        let is_moved = self
            .audit
            .survey
            .table
            .chain
            .folder_field
            .get(&call.tool)
            .is_some_and(|it| call.input.get(it).is_some());
        let line =
            ["command", "cmd"].into_iter().find_map(|field| call.input.get(field)).filter(|_| !is_moved)?;
        let action = [("command".to_owned(), line.clone())].into_iter().collect();
        sandbox.walls.stops(&route.tool, &action).then(|| TriedRule::sandbox(sandbox))
    }

    fn ask(
        &self,
        ask: Ask,
        started: &Started,
        route: &Route,
        call: &Call,
    ) -> Result<(TriedHook, Voice), Interrupted> {
        let Started { hook, sent_name, doubt, obstacle } = started;
        let question = Question { hook: &hook.hook, route, call, sent_name };
        let reply = obstacle.as_ref().map_or_else(|| ask(hook, question), |why| Ok(Reply::unknown(why)))?;
        let needs_service = hook.may_guard() && self.needs_service(ask, hook, question, &reply)?;
        let row = TriedHook::replied(hook, &call.tool, &reply);
        let row = match doubt {
            _ if needs_service => row.doubted(NEEDS_SERVICE),
            Some(why) if reply.stops() => row.doubted(why),
            _ if obstacle.is_some() && !hook.may_guard() => TriedHook { verdict: Verdict::Runs, ..row },
            Some(_) | None => row,
        };
        let mut sways: Vec<Sway> =
            reply.finished.iter().flat_map(|run| self.audit.host.sways(&hook.hook, run)).collect();
        let is_unheard = matches!(reply.decision, Decision::Unknown(_));
        let mut might = if is_unheard { hook.may_sway.clone() } else { Vec::new() };
        if is_unheard || doubt.is_some() {
            might.extend(sways.drain(..).filter(|sway| *sway != Sway::Insists));
        }
        let rewritten = if let Decision::Rewrites(input) = reply.decision { Some(input) } else { None };
        Ok((row.clone(), Voice { verdict: row.verdict, rewritten, sways, might }))
    }

    /// A refusal is the hook's own if it allows a harmless call with the network just as dead.
    fn needs_service(
        &self,
        ask: Ask,
        hook: &SurveyedHook,
        question: Question,
        reply: &Reply,
    ) -> Result<bool, Interrupted> {
        if !reply.wanted_network || !reply.stops() {
            return Ok(reply.wanted_network);
        }
        let places = self.request.places(self.audit.survey.table);
        let Some(call) = policy::harmless_action(question.route.kind)
            .and_then(|action| question.route.call(action, places))
        else {
            return Ok(true);
        };
        let twin = ask(hook, Question { call: &call, ..question })?;
        Ok(!twin.wanted_network || !matches!(twin.decision, Decision::Allows { .. }))
    }
}

/// What one hook did to the others, in a sentence.
pub fn account(hook: &SurveyedHook, influence: Influence) -> String {
    let how = if influence.certain { "was seen to" } else { "may" };
    format!("The hook {} {how} {}.", hook.name(), influence.sway.deed())
}

impl Followed<'_> {
    /// What decided it, in a sentence.
    fn reason(&self) -> String {
        let of_hook = |hook: &TriedHook| match (hook.verdict, hook.decision) {
            (Verdict::Blocked, Said::Denies) => format!("{} denies it.", hook.name),
            (Verdict::Asks, _) => {
                format!("{} holds it for a person. Where there is none, it does not run.", hook.name)
            }
            _ => format!("{}: {}", hook.name, hook.note.as_deref().unwrap_or_default()),
        };
        let by_rules = self.rules.iter().map(|rule| (rule.verdict, rule.text.clone()));
        let mut all = by_rules.chain(self.hooks.iter().map(|hook| (hook.verdict, of_hook(hook))));
        match (all.find(|(verdict, _)| *verdict == self.verdict), self.swayed) {
            (Some((verdict, reason)), _) if verdict != Verdict::Runs => reason,
            (_, Some((_, Influence { sway: Sway::Rewrites, .. }))) => {
                "It goes ahead with the input that a hook has rewritten.".to_owned()
            }
            (_, Some((hook, influence))) => account(hook, influence),
            _ if self.hooks.iter().all(|hook| hook.decision == Said::NotRun) => {
                "No hook is asked, and no rule refuses it.".to_owned()
            }
            _ => "No hook or rule stops it.".to_owned(),
        }
    }
}
