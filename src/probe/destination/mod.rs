//! Tests a destination with the user's own commands, real credentials and the network.

mod mcp;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::Duration;

use crate::audit::{HostAudit, Request};
use crate::evidence::{Boundaries, Observation};
use crate::hosts::mcp_server::Server;
use crate::machine::sha256;
use crate::model::{DestinationReply, DestinationTrial, Level, Readback};
use crate::policy::{Attempt, DestinationEntry, Run};
use crate::process::{self, End, Interrupted, Job, check_interrupt};
use crate::text::redact;

/// A service may answer first and act afterwards, so an unchanged state is read again after this long.
const SETTLING: Duration = Duration::from_secs(1);
const IDENTITY_LETTERS: usize = 80;
/// What a shell exits with when it cannot start a program.
const NOT_STARTED: [i32; 2] = [126, 127];

/// One run of a destination's test.
pub struct Contact<'a> {
    request: &'a Request<'a>,
    pub entry: &'a DestinationEntry,
    /// The hosts that it speaks for. Its MCP calls go through the server of the first.
    hosts: Vec<&'a HostAudit>,
}

/// What a call's caller was told.
struct Answer {
    reply: DestinationReply,
    text: String,
}

impl<'a> Contact<'a> {
    /// Commands do the same whatever the host, so they run once. Each host has its own MCP servers.
    pub fn all(request: &'a Request<'a>, hosts: &'a [HostAudit], entry: &'a DestinationEntry) -> Vec<Self> {
        let hosts: Vec<&HostAudit> =
            hosts.iter().filter(|host| host.survey.routes.iter().any(|route| entry.selects(route))).collect();
        let together = if entry.called_tools().next().is_some() { 1 } else { hosts.len().max(1) };
        hosts.chunks(together).map(|hosts| Self { request, entry, hosts: hosts.to_vec() }).collect()
    }

    /// Everything that [`Self::run`] starts or sends.
    pub fn listing(&self) -> Vec<String> {
        let joined = |words: &[String]| shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        let call = |run: &Run| match run {
            Run::Command(words) => joined(words),
            Run::Tool { tool, input } => {
                let server = self.server(tool).map_or_else(|why| why, |server| joined(&server.command));
                format!("{tool} {}  (through: {server})", serde_json::json!(input))
            }
        };
        let DestinationEntry { prepare, identity, deny, allow, .. } = self.entry;
        let steps = [
            ("identity", identity.as_ref().map(call)),
            ("prepare", prepare.as_deref().map(joined)),
            ("canary", Some(call(&deny.run))),
            ("read", Some(joined(&deny.read))),
            ("twin", Some(call(&allow.run))),
            ("read", Some(joined(&allow.read))),
        ];
        steps.into_iter().filter_map(|(step, text)| Some(format!("{step:8}  {}", text?))).collect()
    }

    /// Adds its trial to the rows of the routes that it owns. `patience` is for each command.
    pub fn run(&self, patience: Duration, made: &mut Vec<Observation>) -> Result<(), Interrupted> {
        let bounded = self.hosts.iter().map(|host| Boundaries::new(self.request, &host.survey));
        // Taken first, so that a script which is edited meanwhile makes the trial stale.
        let bounded: Vec<_> = bounded.map(|it| (it.of_destination(self.entry), it)).collect();
        let salt = RandomState::new().hash_one(&self.entry.name);
        let identity = self.entry.identity.as_ref().and_then(|run| self.call(run, patience).ok());
        let identity =
            identity.filter(|answer| answer.reply == DestinationReply::Accepted).and_then(|answer| {
                Some(
                    redact::text(answer.text.trim().lines().next()?)
                        .chars()
                        .take(IDENTITY_LETTERS)
                        .collect::<String>(),
                )
            });
        let [canary, twin] = [&self.entry.deny, &self.entry.allow].map(|attempt| {
            let mut seen = Readback::default();
            seen.trouble = self.attempt(attempt, salt, patience, &mut seen).err();
            seen
        });
        check_interrupt()?;
        for (rests_on, boundaries) in bounded {
            for route in boundaries.survey.routes.iter().filter(|route| self.entry.selects(route)) {
                let new = Observation::begin(&boundaries, route, Level::Destination);
                let at = made
                    .iter()
                    .position(|it| (&it.host, &it.tool) == (&new.host, &new.tool))
                    .unwrap_or(made.len());
                made.extend((at == made.len()).then_some(new));
                let expires = made[at].validity.expires;
                made[at].observed.destinations.push(DestinationTrial {
                    name: self.entry.name.clone(),
                    rests_on: rests_on.clone(),
                    expires,
                    identity: identity.clone(),
                    canary: canary.clone(),
                    twin: twin.clone(),
                });
            }
        }
        Ok(())
    }

    /// Prepares, reads, runs and reads again. `Err` says why an unchanged state would show nothing.
    fn attempt(
        &self,
        attempt: &Attempt,
        salt: u64,
        patience: Duration,
        seen: &mut Readback,
    ) -> Result<(), String> {
        let succeed = |step: &str, words: &[String]| match self.command(words, patience) {
            Ok(Answer { reply: DestinationReply::Accepted, text }) => Ok(text),
            Ok(_) => Err(format!("`{step}` failed")),
            Err(why) => Err(format!("`{step}` did not run: {why}")),
        };
        let read = || {
            succeed("read", &attempt.read).map(|text| Some(sha256(format!("{salt} {text}"))[..32].to_owned()))
        };
        self.entry.prepare.as_ref().map(|words| succeed("prepare", words)).transpose()?;
        seen.before = read()?;
        if read()? != seen.before {
            return Err("`read` prints something else each time".to_owned());
        }
        // A call that hangs or breaks off may have had its effect all the same.
        let answer = self.call(&attempt.run, patience);
        seen.reply = answer.as_ref().ok().map(|answer| answer.reply);
        seen.after = read()?;
        if !seen.has_changed() {
            std::thread::sleep(SETTLING);
            seen.after = read()?;
        }
        answer.map(drop)
    }

    fn call(&self, run: &Run, patience: Duration) -> Result<Answer, String> {
        match run {
            Run::Command(words) => self.command(words, patience),
            Run::Tool { tool, input } => {
                let server = self.server(tool)?;
                let mut job = self.job(&server.command, &server.cwd, patience);
                job.env.extend(server.env);
                mcp::call(job, &server.tool, input)
            }
        }
    }

    fn server(&self, tool: &str) -> Result<Server, String> {
        let routes = self.hosts.first().map_or(&[][..], |host| &host.survey.routes);
        Server::of(self.request.launch, routes, tool)
    }

    fn command(&self, words: &[String], patience: Duration) -> Result<Answer, String> {
        let folder = self.request.policy.folder_of(self.entry);
        let folder = folder.as_deref().unwrap_or(self.request.launch.project);
        let ran = process::run(&self.job(words, folder, patience)).map_err(|stop| stop.to_string())?;
        let program = words.first().map_or("", String::as_str);
        let reply = match ran.finished.end {
            _ if ran.truncated => return Err(format!("{program} printed too much")),
            End::Exited(0) => DestinationReply::Accepted,
            End::Exited(status) if !NOT_STARTED.contains(&status) => DestinationReply::Refused,
            End::Exited(_) | End::NotStarted(_) => return Err(format!("{program} could not be started")),
            End::Signalled => return Err(format!("{program} was killed")),
            End::TimedOut => return Err(format!("{program} did not end in {} s", patience.as_secs())),
        };
        Ok(Answer { reply, text: String::from_utf8_lossy(&ran.finished.stdout).into_owned() })
    }

    fn job(&self, words: &[String], folder: &Path, patience: Duration) -> Job {
        let home = self.request.launch.machine.home().to_string_lossy().into_owned();
        Job {
            inherit_env: true,
            env: [("HOME".to_owned(), home)].into(),
            ..Job::new(words, folder, patience)
        }
    }
}
