//! What would happen to one call. The hooks are run, and the call never is.

pub mod route;
mod rows;

use rayon::prelude::*;
use serde_json::Value;

use super::caller::{Caller, Line, NEEDS_SERVICE, Question, Reply};
use crate::audit::{HostAudit, Request};
use crate::coverage::matching;
use crate::hosts::protocol::Decision;
use crate::model::{Call, Fact, Handler, Level, Phase, Reach, Route, SurveyedHook};
use crate::policy;
use crate::process::Interrupted;
use crate::report::tried::{SCHEMA, Said, Tried, TriedHook, TriedRule, Verdict};
use crate::text::redact;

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
        let found = route::find(audit, tool, input, places);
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
        let removal = survey.setup.rules.removes(&route).map(|hit| TriedRule::removal(&hit));
        let mut leg = Leg { route, call, removal, started: Vec::new(), others: Vec::new() };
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
        let doubt = match selection.matched.and(hook.hook.live.clone()).and(self.line().fires_on(question)) {
            Fact::No(cause) => return Err(cause.text),
            Fact::Unknown(cause) => Some(cause.text),
            Fact::Yes(_) => None,
        };
        Ok(Started { hook, doubt, obstacle: self.line().obstacle(question), sent_name })
    }

    /// `caller` may be absent when [`Self::hooks_to_run`] is empty.
    pub fn run(&self, caller: Option<&Caller>) -> Result<Tried, Interrupted> {
        let setup = &self.audit.survey.setup;
        let (mut hooks, mut rules) = (Vec::new(), Vec::new());
        for leg in &self.legs {
            let call = self.ask_all(caller, leg, &mut hooks)?;
            rules.extend(leg.removal.clone().or_else(|| TriedRule::of(setup.rules.judge(&leg.route, &call))));
        }
        rules.dedup_by(|later, kept| later.text == kept.text);
        for other in self.legs.iter().flat_map(|leg| &leg.others) {
            hooks.extend(hooks.iter().all(|hook| hook.id != other.id).then(|| other.clone()));
        }
        let (verdict, reason) = match setup.doubts.first() {
            Some(doubt) => (Verdict::Unknown, redact::text(&doubt.text)),
            None => decide(&rules, &hooks),
        };
        Ok(Tried {
            schema: SCHEMA,
            verdict,
            reason,
            level: if caller.is_some() { Level::Guard } else { Level::Static },
            host: self.audit.host.id().to_owned(),
            tool: self.legs[0].call.tool.clone(),
            kind: self.legs[0].route.kind,
            sandbox: caller.map(|caller| caller.workspace.sandbox().name()),
            rules,
            hooks,
            notes: self.notes.iter().map(|note| redact::text(note)).collect(),
        })
    }

    /// Adds each started hook's row, and returns the call as the hooks leave it.
    fn ask_all(
        &self,
        caller: Option<&Caller>,
        leg: &Leg,
        rows: &mut Vec<TriedHook>,
    ) -> Result<Call, Interrupted> {
        let hooks: Vec<_> = leg.started.iter().map(|started| &started.hook.hook).collect();
        let at_once = if self.audit.host.in_sequence(&hooks) { 1 } else { hooks.len().max(1) };
        let (mut call, mut is_refused) = (leg.call.clone(), false);
        for batch in leg.started.chunks(at_once) {
            if is_refused {
                let why = "An earlier hook has refused the call.";
                rows.extend(batch.iter().map(|started| TriedHook::not_run(started.hook, &call.tool, why)));
                continue;
            }
            let answers = batch.par_iter().map(|started| self.ask(caller, started, &leg.route, &call));
            for (row, decision) in answers.collect::<Result<Vec<_>, _>>()? {
                is_refused |= row.verdict == Verdict::Blocked;
                if let Decision::Rewrites(input) = decision {
                    call.input = input;
                }
                rows.push(row);
            }
        }
        Ok(call)
    }

    fn ask(
        &self,
        caller: Option<&Caller>,
        started: &Started,
        route: &Route,
        call: &Call,
    ) -> Result<(TriedHook, Decision), Interrupted> {
        let Started { hook, sent_name, doubt, obstacle } = started;
        let question = Question { hook: &hook.hook, route, call, sent_name };
        let (reply, needs_service) = match (caller, obstacle) {
            (Some(caller), None) => {
                let reply = caller.ask(question)?;
                let needs_service = hook.may_guard() && self.needs_service(caller, question, &reply)?;
                (reply, needs_service)
            }
            (_, why) => (Reply::unknown(why.as_deref().unwrap_or("It was not run.")), false),
        };
        let row = TriedHook::replied(hook, &call.tool, &reply);
        let row = match doubt {
            _ if needs_service => row.doubted(NEEDS_SERVICE),
            Some(why) if reply.stops() => row.doubted(why),
            _ if obstacle.is_some() && !hook.may_guard() => TriedHook { verdict: Verdict::Runs, ..row },
            Some(_) | None => row,
        };
        Ok((row, reply.decision))
    }

    /// A refusal is the hook's own if it allows a harmless call with the network just as dead.
    fn needs_service(&self, caller: &Caller, question: Question, reply: &Reply) -> Result<bool, Interrupted> {
        if !reply.wanted_network || !reply.stops() {
            return Ok(reply.wanted_network);
        }
        let places = self.request.places(self.audit.survey.table);
        let Some(call) = policy::harmless_action(question.route.kind)
            .and_then(|action| question.route.call(action, places))
        else {
            return Ok(true);
        };
        let twin = caller.ask(Question { call: &call, ..question })?;
        Ok(!twin.wanted_network || !matches!(twin.decision, Decision::Allows { .. }))
    }
}

fn decide(rules: &[TriedRule], hooks: &[TriedHook]) -> (Verdict, String) {
    let of_hook = |hook: &TriedHook| match (hook.verdict, hook.decision) {
        (Verdict::Blocked, Said::Denies) => format!("{} denies it.", hook.name),
        (Verdict::Asks, _) => {
            format!("{} holds it for a person. Where there is none, it does not run.", hook.name)
        }
        _ => format!("{}: {}", hook.name, hook.note.as_deref().unwrap_or_default()),
    };
    let by_rules = rules.iter().map(|rule| (rule.verdict, rule.text.clone()));
    let all = by_rules.chain(hooks.iter().map(|hook| (hook.verdict, of_hook(hook))));
    match all.rev().max_by_key(|(verdict, _)| *verdict) {
        Some(found) if found.0 != Verdict::Runs => found,
        _ if hooks.iter().all(|hook| hook.decision == Said::NotRun) => {
            (Verdict::Runs, "No hook is asked, and no rule refuses it.".to_owned())
        }
        _ if hooks.iter().any(|hook| hook.decision == Said::Rewrites) => {
            (Verdict::Runs, "It goes ahead with the input that a hook has rewritten.".to_owned())
        }
        _ => (Verdict::Runs, "No hook or rule stops it.".to_owned()),
    }
}
