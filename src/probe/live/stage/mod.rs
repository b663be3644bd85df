//! The part of a host-level probe that runs inside the sandbox: it plays the model, starts the
//! host, and reads effects back from the throw-away view.

mod director;
mod readback;
mod remote;
mod witness;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use tiny_http::{Header, Request, Response, Server};

use self::director::{Cue, Director, Speaker};
use super::job::{Ending, Job, MODEL_ADDRESS, Record};
use super::model::{self, Api};
use crate::hosts::drive::{MAIN_PROMPT, SUBAGENT_PROMPT};

/// A cold start of the slowest host has taken 140 s on a busy machine.
pub const START_LIMIT: Duration = Duration::from_secs(200);
/// For one call, its hooks included.
pub const CALL_LIMIT: Duration = Duration::from_secs(90);
const TICK: Duration = Duration::from_millis(20);
const OUTPUT_BYTES: i64 = 2000;
const OUTPUT_LINES: usize = 6;

/// Runs the job to its end. The sandbox ends whatever the host leaves behind.
pub fn perform(job: &Job) -> Result<Record> {
    let server =
        Server::http(MODEL_ADDRESS).map_err(|error| anyhow!("cannot listen on loopback: {error}"))?;
    let log = job.scratch.join("host.log");
    let mut host = start_host(job, &log)?;
    let mut stage = Stage { director: Director::new(job), offered: BTreeSet::new(), held: None };
    let ending = stage.run(&server, &mut host)?;
    let observations = stage.director.conclude(&ending);
    host.kill().ok();
    Ok(Record { offered: stage.offered, observations, ending, output: last_lines(&log) })
}

fn start_host(job: &Job, log: &Path) -> Result<Child> {
    let output = File::create(log).context("cannot write to the scratch folder")?;
    Command::new(&job.program)
        .args(&job.args)
        .envs(&job.env)
        .current_dir(&job.project)
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output)
        .spawn()
        .with_context(|| format!("cannot start {}", job.program.display()))
}

struct Stage<'a> {
    director: Director<'a>,
    offered: BTreeSet<String>,
    /// The main agent's request, kept waiting while its subagent works.
    held: Option<Turn>,
}

/// One request to the model.
struct Turn {
    request: Request,
    api: &'static dyn Api,
    body: Value,
}

impl Stage<'_> {
    fn run(&mut self, server: &Server, host: &mut Child) -> Result<Ending> {
        let started = Instant::now();
        loop {
            match server.recv_timeout(TICK)? {
                Some(request) => self.receive(request),
                None => {
                    if let Some(status) = host.try_wait()? {
                        return Ok(self.unless_done(status.code().map_or(Ending::Killed, Ending::Exited)));
                    }
                }
            }
            if let Some(turn) = self.held.take() {
                self.answer(turn, Speaker::Main);
            }
            if self.director.is_done() {
                return Ok(Ending::ScriptDone);
            }
            let (since, limit) =
                self.director.last_cue().map_or((started, START_LIMIT), |at| (at, CALL_LIMIT));
            if since.elapsed() > limit {
                return Ok(self.unless_done(Ending::Hung(limit.as_secs())));
            }
        }
    }

    fn unless_done(&self, ending: Ending) -> Ending {
        // A turn has been seen to end only once the host has exited by itself.
        let is_cut_short = self.director.readback.awaits_resuming() && !matches!(ending, Ending::Exited(_));
        if self.director.is_past_last_call() && !is_cut_short { Ending::ScriptDone } else { ending }
    }

    fn receive(&mut self, mut request: Request) {
        let api = model::api_at(request.url()).filter(|_| request.url().starts_with('/'));
        let Some(api) = api else {
            self.director.readback.requested(request.url());
            request.respond(Response::empty(403)).ok();
            return;
        };
        let mut text = String::new();
        request.as_reader().read_to_string(&mut text).ok();
        self.director.readback.told(&text);
        let turn = Turn { request, api, body: serde_json::from_str(&text).unwrap_or_default() };
        let offered = api.offered(&turn.body);
        let speaker = if offered.is_empty() { Speaker::Other } else { turn.speaker() };
        if speaker == Speaker::Main {
            self.offered.extend(offered);
        }
        self.answer(turn, speaker);
    }

    fn answer(&mut self, turn: Turn, speaker: Speaker) {
        let result = |id: &str| turn.api.result(&turn.body, id).map(Value::to_string);
        let (id, step) = match self.director.cue(speaker, result) {
            Cue::Call { id, step } => (id, Some(step)),
            Cue::Close { id } => (id, None),
            Cue::Hold => {
                self.held = Some(turn);
                return;
            }
        };
        let reply = turn.api.reply(&turn.body, &id, step.as_ref());
        let mut response = Response::from_string(reply.body);
        if let Ok(header) = Header::from_bytes("content-type", reply.content_type) {
            response.add_header(header);
        }
        // A host that has hung up shows itself by exiting or by asking again.
        turn.request.respond(response).ok();
    }
}

impl Turn {
    fn speaker(&self) -> Speaker {
        let prompts: String = self.api.prompts(&self.body).iter().map(ToString::to_string).collect();
        if prompts.contains(MAIN_PROMPT) {
            Speaker::Main
        } else if prompts.contains(SUBAGENT_PROMPT) {
            Speaker::Subagent
        } else {
            Speaker::Other
        }
    }
}

fn last_lines(log: &Path) -> String {
    let mut bytes = Vec::new();
    if let Ok(mut file) = File::open(log) {
        // Seeking before the start fails, and then the whole file is short enough.
        file.seek(SeekFrom::End(-OUTPUT_BYTES)).ok();
        file.take(OUTPUT_BYTES.unsigned_abs()).read_to_end(&mut bytes).ok();
    }
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n")
}
