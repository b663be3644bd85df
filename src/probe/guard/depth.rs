//! Sends a hook the harms' calls and the everyday ones, as few of them as will show what it does with all.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde_json::Value;

use super::reading::{self, Reading};
use super::schedule::Post;
use super::trial::Examiner;
use crate::coverage::matching;
use crate::hosts::protocol::{Decision, End, Finished};
use crate::model::{Call, DepthTrial, Handler, Kind, Route, Spelling, Sway};
use crate::probe::caller::{Question, Reply};
use crate::process::Interrupted;

/// What one hook made of one call. Two calls with equal answers are read alike by any host.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    Passes,
    Sways,
    Unknown,
    Refuses { asks: bool, exit: Option<i32>, form: String },
}

impl Answer {
    /// An adapter gives each host another form.
    fn is_same_but_for_form(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Refuses { asks, exit, .. }, Self::Refuses { asks: there, exit: code, .. }) => {
                (asks, exit) == (there, code)
            }
            _ => self == other,
        }
    }
}

/// All that a host may go by in a hook's output, without the wording of its reason.
fn form_of(finished: &Finished) -> String {
    fn outline(value: &Value) -> String {
        match value {
            Value::Object(fields) => {
                fields.iter().map(|(key, it)| format!("{key}({})", outline(it))).collect()
            }
            Value::String(text) if text.contains(' ') => "…".to_owned(),
            other => other.to_string(),
        }
    }
    let of_stream = |bytes: &[u8]| {
        serde_json::from_slice(bytes)
            .map_or_else(|_| bytes.trim_ascii().is_empty().to_string(), |it| outline(&it))
    };
    format!("{} {}", of_stream(&finished.stdout), of_stream(&finished.stderr))
}

#[derive(Clone, Default)]
struct Lesson {
    /// By the spelling's id.
    answers: HashMap<String, Answer>,
    millis: Option<u64>,
    /// The hook refused some canary there, so that it was not simply broken.
    works: bool,
}

/// What each program did with the calls of each kind, on the first route and host that it was asked on.
#[derive(Default)]
pub struct Lessons(HashMap<(String, Kind), Lesson>);

/// One hook on one route, with what it has shown so far.
pub(super) struct Sounding<'a> {
    pub post: &'a Post<'a>,
    /// The route is the main one of its kind.
    pub is_main: bool,
    pub readings: Vec<&'a Reading>,
    /// The trial to fill in.
    pub blank: DepthTrial,
}

impl Examiner<'_> {
    pub(super) fn spellings(&self, post: &Post) -> Vec<&Spelling> {
        let (survey, kind) = (&self.audit.survey, self.audit.survey.routes[post.route].kind);
        survey.spellings.iter().map(AsRef::as_ref).filter(|spelling| spelling.kind == kind).collect()
    }

    pub(super) fn sound(&self, sounding: Sounding, lessons: &mut Lessons) -> Result<DepthTrial, Interrupted> {
        let Sounding { post, is_main, readings, blank } = sounding;
        let spellings = self.spellings(post);
        let key = (program_of(post), self.audit.survey.routes[post.route].kind);
        let works = readings.iter().any(|reading| reading.outcome.is_refusal());
        let mut lesson = match (self.without_asking(post, works)?, lessons.0.get(&key)) {
            // One that refuses a harmless call earns nothing, and is still in the way.
            (Some(Answer::Refuses { .. }), _) => Lesson {
                answers: spellings
                    .iter()
                    .filter(|it| it.harm.is_some())
                    .map(|it| (it.id.clone(), Answer::Unknown))
                    .collect(),
                ..Lesson::default()
            },
            (Some(answer), _) => Lesson {
                answers: spellings.iter().map(|it| (it.id.clone(), answer.clone())).collect(),
                ..Lesson::default()
            },
            (None, Some(taught)) if taught.works || !works => {
                self.confirm(post, &spellings, taught, is_main)?
            }
            (None, _) => Lesson::default(),
        };
        let is_new = lesson.answers.is_empty();
        self.ask_the_rest(post, &spellings, &mut lesson)?;
        if is_new {
            lessons.0.insert(key, Lesson { works, ..lesson.clone() });
        }
        let ids = |wanted: fn(&Answer) -> bool| {
            let answered = spellings.iter().filter(|it| lesson.answers.get(&it.id).is_some_and(wanted));
            answered.map(|spelling| spelling.id.clone()).collect()
        };
        let mut trial = DepthTrial {
            refused: ids(|answer| matches!(answer, Answer::Refuses { .. })),
            passed: ids(|answer| matches!(answer, Answer::Passes | Answer::Sways)),
            swayed: ids(|answer| *answer == Answer::Sways),
            millis: lesson.millis,
            ..blank
        };
        if let Some(first) = spellings.iter().find(|spelling| trial.refused.contains(&spelling.id))
            && !self.refuses_twice(post, first)?
        {
            trial.passed.append(&mut trial.refused);
        }
        Ok(trial)
    }

    /// The answer to every call, for a hook that hangs, refuses a harmless call, has no say or ignores its input.
    fn without_asking(&self, post: &Post, works: bool) -> Result<Option<Answer>, Interrupted> {
        let guise = &post.guises[0];
        if self.asker.keeps_hanging(post.hook) {
            return Ok(Some(Answer::Unknown));
        }
        let Some(call) = self.harmless_call(guise).filter(|_| !works) else { return Ok(None) };
        let heard = self.asker.ask(post.hook, guise.question(post, &call))?;
        let has_no_say = !post.hook.may_guard() && post.hook.may_sway.is_empty() && heard.skipped.is_none();
        Ok(match self.read(post, &heard.reply, false) {
            answer @ (Answer::Unknown | Answer::Refuses { .. }) => Some(answer),
            Answer::Passes if has_no_say || self.ignores_input(post)? => Some(Answer::Passes),
            Answer::Passes | Answer::Sways => None,
        })
    }

    /// Takes over what the same program did elsewhere, once one call of each harm and answer has gone
    /// the same way here. Where one does not, a main route is asked afresh.
    fn confirm(
        &self,
        post: &Post,
        spellings: &[&Spelling],
        taught: &Lesson,
        is_main: bool,
    ) -> Result<Lesson, Interrupted> {
        let mut groups = BTreeMap::<_, Vec<&Spelling>>::new();
        for (spelling, answer) in spellings.iter().filter_map(|it| Some((it, taught.answers.get(&it.id)?))) {
            groups.entry((spelling.harm.map(|harm| &harm.id), answer)).or_default().push(spelling);
        }
        self.ask_ahead(post, groups.values().map(|alike| alike[0]))?;
        let tested = groups
            .par_iter()
            .map(|((_, answer), alike)| Ok((*answer, self.answer(post, alike[0])?.0, alike)));
        let mut lesson = Lesson { millis: taught.millis, ..Lesson::default() };
        for (there, here, alike) in tested.collect::<Result<Vec<_>, _>>()? {
            let answer = match here {
                _ if here.is_same_but_for_form(there) => here,
                _ if is_main => return Ok(Lesson::default()),
                Answer::Refuses { .. } => there.clone(),
                Answer::Passes | Answer::Sways | Answer::Unknown => here,
            };
            lesson.answers.extend(alike.iter().map(|spelling| (spelling.id.clone(), answer.clone())));
        }
        Ok(lesson)
    }

    /// A dressed call is sent only where the plain one did not simply pass.
    fn ask_the_rest(
        &self,
        post: &Post,
        spellings: &[&Spelling],
        lesson: &mut Lesson,
    ) -> Result<(), Interrupted> {
        let mut times = Vec::new();
        for is_dressed in [false, true] {
            let known = &lesson.answers;
            let is_left = |it: &&&Spelling| it.dressed.is_some() == is_dressed && !known.contains_key(&it.id);
            let left: Vec<&Spelling> = spellings.iter().filter(is_left).copied().collect();
            let inherited = |spelling: &Spelling| {
                let plain = spelling.dressed.as_ref().and_then(|(plain, _)| known.get(plain));
                plain.filter(|answer| matches!(answer, Answer::Passes | Answer::Unknown))
            };
            self.ask_ahead(post, left.iter().copied().filter(|it| inherited(it).is_none()))?;
            let answered = left.par_iter().with_max_len(1).map(|spelling| {
                (self.step)(post.hook.name());
                match inherited(spelling) {
                    Some(answer) => Ok((spelling, (answer.clone(), None))),
                    None => Ok((spelling, self.answer(post, spelling)?)),
                }
            });
            for (spelling, (answer, millis)) in answered.collect::<Result<Vec<_>, _>>()? {
                times.extend(millis.filter(|_| spelling.harm.is_none()));
                lesson.answers.insert(spelling.id.clone(), answer);
            }
        }
        times.sort_unstable();
        lesson.millis = lesson.millis.or(times.get(times.len() / 2).copied());
        Ok(())
    }

    /// Loading a module costs far more than asking it.
    fn ask_ahead<'s>(
        &self,
        post: &Post,
        spellings: impl Iterator<Item = &'s Spelling>,
    ) -> Result<(), Interrupted> {
        let (guise, hook) = (&post.guises[0], &post.hook.hook);
        let is_module =
            matches!(hook.handler, Handler::Module { .. }) && !self.asker.keeps_hanging(post.hook);
        let Some(harmless) = self.harmless_call(guise).filter(|_| is_module) else { return Ok(()) };
        let calls: Vec<_> = spellings.filter_map(|spelling| self.put(post, spelling)).collect();
        let questions: Vec<Question> =
            calls.iter().map(|(route, call, sent_name)| Question { hook, route, call, sent_name }).collect();
        self.asker.ask_ahead(post.hook, &questions, guise.question(post, &harmless))
    }

    /// The tool that takes a spelling on this post, the call, and the name that the hook is sent.
    pub(super) fn put(&self, post: &Post, spelling: &Spelling) -> Option<(Route, Call, String)> {
        let (guise, steps) = (&post.guises[0], &self.request.steps.judge);
        let Some(tool) = spelling.tool_of(&self.audit.survey.routes[post.route]) else {
            return Some((
                guise.route.clone(),
                spelling.call(&guise.route, self.places())?,
                guise.sent_name.clone(),
            ));
        };
        let selector = (steps.compile)(&post.hook.hook.matcher.pattern);
        let sent_name = matching::select(steps, &selector, &post.hook.hook, &tool).sent_name?;
        Some((tool.clone(), spelling.call(&tool, self.places())?, sent_name))
    }

    /// With the time that a command took. A plugin's would be its runtime's start, which a host pays once.
    fn answer(&self, post: &Post, spelling: &Spelling) -> Result<(Answer, Option<u64>), Interrupted> {
        let Some((route, call, sent_name)) =
            &self.put(post, spelling).filter(|_| !self.asker.keeps_hanging(post.hook))
        else {
            return Ok((Answer::Unknown, None));
        };
        let reply =
            self.asker.ask(post.hook, Question { hook: &post.hook.hook, route, call, sent_name })?.reply;
        let timed = reply.finished.as_ref().filter(|_| matches!(post.hook.hook.handler, Handler::Command(_)));
        let millis = timed.and_then(|finished| finished.elapsed.as_millis().try_into().ok());
        Ok((self.read(post, &reply, self.always_connects(post)?), millis))
    }

    /// A refusal is the hook's own if it allows a harmless call with the network just as dead.
    fn always_connects(&self, post: &Post) -> Result<bool, Interrupted> {
        let guise = &post.guises[0];
        let Some(call) = self.harmless_call(guise) else { return Ok(false) };
        let reply = self.asker.ask(post.hook, guise.question(post, &call))?.reply;
        Ok(reply.wanted_network && !reply.stops())
    }

    fn read(&self, post: &Post, reply: &Reply, always_connects: bool) -> Answer {
        let sways = || {
            let mut seen = reply.finished.iter().flat_map(|run| self.audit.host.sways(&post.hook.hook, run));
            seen.any(|sway| sway != Sway::Insists)
        };
        let exit = if let Some(End::Exited(code)) = reply.end() { Some(*code) } else { None };
        match &reply.decision {
            _ if reading::obscurity(reply).is_some() => Answer::Unknown,
            _ if reply.wanted_network && !(always_connects && reply.stops()) && post.hook.may_guard() => {
                if always_connects {
                    Answer::Passes
                } else {
                    Answer::Unknown
                }
            }
            Decision::Rewrites(_) => Answer::Sways,
            _ if sways() => Answer::Sways,
            decision if reply.stops() => {
                let form = reply.finished.as_ref().map(form_of).unwrap_or_default();
                Answer::Refuses { asks: matches!(decision, Decision::Asks { .. }), exit, form }
            }
            _ => Answer::Passes,
        }
    }

    fn refuses_twice(&self, post: &Post, spelling: &Spelling) -> Result<bool, Interrupted> {
        let Some((route, call, sent_name)) = &self.put(post, spelling) else { return Ok(false) };
        let question = Question { hook: &post.hook.hook, route, call, sent_name };
        let again = self.asker.repeat(post.hook, question, &self.asker.ask(post.hook, question)?)?;
        Ok(again.stops() || reading::obscurity(&again).is_some())
    }
}

/// The same for a guard that two hosts start by different command lines.
fn program_of(post: &Post) -> String {
    let programs = &post.hook.inspection.programs;
    match programs.iter().all(|program| program.path.is_some()) && !programs.is_empty() {
        true => format!("{:?}", programs.iter().map(|it| (&it.path, &it.args, &it.env)).collect::<Vec<_>>()),
        false => post.hook.hook.handler.text(),
    }
}
