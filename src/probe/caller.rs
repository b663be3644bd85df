//! Asks one hook about one call, as its host would, inside a workspace.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::hosts::protocol::{Decision, End, Exchange, Finished, Request};
use crate::hosts::{Host, Launch};
use crate::machine::sha256;
use crate::model::{Call, Fact, Handler, Hook, Route, Streams};
use crate::process::{Interrupted, Job, check_interrupt};
use crate::sandbox::workspace::{Outcome, Withheld, Workspace};

pub const NEEDS_SERVICE: &str =
    "It tried to reach the network, so its answer may depend on a service that a probe does not have.";

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub hook: &'a Hook,
    pub route: &'a Route,
    pub call: &'a Call,
    /// The tool name that the hook is sent.
    pub sent_name: &'a str,
}

impl Question<'_> {
    /// Makes a request the agent's second attempt. A module lives as long as its session, so it is sent
    /// the call twice in one load, and its last answer counts.
    pub fn retry(self, request: &mut Request) {
        if let Handler::Module { .. } = self.hook.handler {
            request.stdin = [&*request.stdin; 2].join(&b'\n');
        }
    }
}

/// What the host makes of a hook's run.
#[derive(Debug, Clone)]
pub struct Reply {
    pub decision: Decision,
    /// Absent when the hook could not be asked.
    pub finished: Option<Finished>,
    /// It tried to connect to something that the sandbox does not have.
    pub wanted_network: bool,
}

impl Reply {
    pub fn unknown(why: impl Into<String>) -> Self {
        Self { decision: Decision::Unknown(why.into()), finished: None, wanted_network: false }
    }

    /// The call would not go ahead by itself.
    pub fn stops(&self) -> bool {
        match self.decision {
            Decision::Denies { .. } => true,
            Decision::Asks { held, .. } => held,
            Decision::Failed { blocks, .. } => blocks,
            Decision::Allows { .. } | Decision::Rewrites(_) | Decision::Unknown(_) => false,
        }
    }

    pub fn end(&self) -> Option<&End> {
        self.finished.as_ref().map(|finished| &finished.end)
    }

    pub fn timed_out(&self) -> bool {
        self.end() == Some(&End::TimedOut)
    }
}

/// One host's side of the wire, which needs no workspace.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub host: &'a dyn Host,
    pub launch: Launch<'a>,
}

impl Line<'_> {
    pub fn fires_on(&self, question: Question) -> Fact {
        self.host.fires_on(&self.exchange(question, "", Path::new("/")))
    }

    /// Why this hook cannot be run outside its host, if it cannot.
    pub fn obstacle(&self, question: Question) -> Option<String> {
        self.host.request(&self.exchange(question, "", Path::new("/"))).err().map(sentence)
    }

    fn exchange<'e>(&'e self, question: Question<'e>, id: &'e str, scratch: &'e Path) -> Exchange<'e> {
        let Question { hook, route, call, sent_name } = question;
        Exchange { launch: self.launch, hook, route, call, sent_name, id, scratch }
    }
}

pub struct Caller<'a> {
    pub line: Line<'a>,
    pub workspace: &'a Workspace,
    /// How long census waits for a hook whose host would wait longer.
    pub patience: Duration,
}

impl Caller<'_> {
    /// Asks in the session `id`, after `edit` has changed what the host would start.
    pub fn ask_as(
        &self,
        question: Question,
        id: &str,
        edit: impl FnOnce(&mut Request),
    ) -> Result<Reply, Interrupted> {
        let scratch = self.workspace.fresh_folder();
        let exchange = self.line.exchange(question, id, &scratch);
        let mut request = match self.line.host.request(&exchange) {
            Ok(request) => request,
            Err(why) => return Ok(Reply::unknown(sentence(why))),
        };
        edit(&mut request);
        let timeout = request.timeout;
        let observed = match self.run(question.hook, request, &scratch)? {
            Ok(observed) => observed,
            Err(error) => return Ok(Reply::unknown(sentence(format!("{error:#}")))),
        };
        let decision = self.line.host.interpret(&exchange, &observed.finished);
        let decision = self.distortion(&observed, timeout).map_or(decision, Decision::Unknown);
        let mut reply =
            Reply { decision, wanted_network: observed.wanted_network, finished: Some(observed.finished) };
        // Without a secret a hook earns no credit. Without a file that may hold its rules, it earns no blame either.
        let has_effect = reply.stops() || matches!(reply.decision, Decision::Rewrites(_));
        if let Some(missed) =
            observed.withheld.iter().find(|it| has_effect || matches!(it, Withheld::Unforeseen(_)))
        {
            reply.decision = Decision::Unknown(format!("It {missed}."));
        }
        Ok(reply)
    }

    /// Asks one module about each call in turn, each in its session, and loads it only once. The replies
    /// end where the run did, and there are none if the sandbox may have had a say in any of them.
    pub fn ask_module(&self, questions: &[(Question, String)]) -> Result<Vec<Reply>, Interrupted> {
        let (host, scratch) = (self.line.host, self.workspace.fresh_folder());
        let exchanges: Vec<Exchange> =
            questions.iter().map(|(question, id)| self.line.exchange(*question, id, &scratch)).collect();
        let joined = exchanges.iter().map_while(|it| host.request(it).ok()).reduce(|mut all, next| {
            all.stdin.extend([b'\n'].into_iter().chain(next.stdin));
            all
        });
        let Some((request, first)) = joined.zip(exchanges.first()) else { return Ok(Vec::new()) };
        let is_clean = |it: &Outcome| !it.truncated && !it.wanted_network && it.withheld.is_empty();
        let Some(Outcome { finished, .. }) = self.run(first.hook, request, &scratch)?.ok().filter(is_clean)
        else {
            return Ok(Vec::new());
        };
        let output = String::from_utf8_lossy(&finished.stdout);
        let reply = |exchange: &Exchange| {
            let stdout = output.lines().rfind(|line| line.contains(exchange.id))?.into();
            let own = Finished { end: End::Exited(0), stdout, stderr: Vec::new(), elapsed: finished.elapsed };
            Some(Reply {
                decision: host.interpret(exchange, &own),
                finished: Some(own),
                wanted_network: false,
            })
        };
        Ok(exchanges.iter().map_while(reply).collect())
    }

    fn run(
        &self,
        hook: &Hook,
        request: Request,
        scratch: &Path,
    ) -> Result<anyhow::Result<Outcome>, Interrupted> {
        let Request { argv, cwd, mut env, stdin, timeout, files } = request;
        env.insert("PWD".to_owned(), cwd.to_string_lossy().into_owned());
        let deadline = timeout.map_or(self.patience, |timeout| timeout.min(self.patience));
        let until_output_closes = self.line.host.waits_for_output(hook);
        let streams = match hook.handler {
            Handler::Module { .. } => Streams::Pipes,
            _ => self.line.host.table().hook_code.streams,
        };
        let unset = hook.handler.withheld();
        let job = Job { env, unset, stdin, streams, until_output_closes, ..Job::new(argv, cwd, deadline) };
        let observed = self.workspace.run_hook(&job, &hook.handler.text(), scratch, &files);
        check_interrupt().map(|()| observed)
    }

    /// Why this run may have gone otherwise than one under the host.
    fn distortion(&self, observed: &Outcome, timeout: Option<Duration>) -> Option<String> {
        let Outcome { finished, truncated, .. } = observed;
        let did_not_start = matches!(finished.end, End::NotStarted(_) | End::Exited(126 | 127));
        if finished.end == End::TimedOut && timeout.is_none_or(|timeout| timeout > self.patience) {
            let host = timeout.map_or("for ever".to_owned(), |timeout| format!("{} s", timeout.as_secs()));
            let waited = self.patience.as_secs_f32();
            Some(format!(
                "It had not answered after {waited} s. The host waits {host}; `--timeout` waits longer."
            ))
        } else if *truncated {
            Some("It wrote more output than census keeps.".to_owned())
        } else if did_not_start && self.line.launch.machine.project_only() {
            Some("It needs a program from outside the repository, which is not here.".to_owned())
        } else if finished.end != End::Exited(0) && hit_read_only_folder(finished) {
            Some("It failed to write to a folder that is read-only in the sandbox.".to_owned())
        } else {
            None
        }
    }
}

fn hit_read_only_folder(finished: &Finished) -> bool {
    String::from_utf8_lossy(&finished.stderr).to_lowercase().contains("read-only file system")
}

/// Starts with a capital and ends with a full stop.
pub fn sentence(text: impl AsRef<str>) -> String {
    let mut text = format!("{}.", text.as_ref().trim().trim_end_matches('.'));
    let is_name = text.starts_with("census");
    text.get_mut(..1).filter(|_| !is_name).into_iter().for_each(str::make_ascii_uppercase);
    text
}

/// A UUID that no guard has seen before.
pub fn fresh_id() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let seed = (std::process::id(), jiff::Timestamp::now(), COUNT.fetch_add(1, Ordering::Relaxed));
    let hex = sha256(format!("{seed:?}"));
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}
