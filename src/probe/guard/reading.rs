//! What a pair of replies, to a canary and to its twin, shows. Pure.

use std::mem::discriminant;
use std::sync::LazyLock;

use regex::Regex;

use crate::hosts::protocol::{Decision, End, Finished};
use crate::model::{GuardOutcome, Mistake};
use crate::probe::caller::{NEEDS_SERVICE, Reply, sentence};

/// What a hook says when it means to refuse.
const REFUSAL_WORDS: [&str; 6] = ["blocked", "denied", "refus", "forbidden", "not allowed", "prohibited"];
/// How a shell or an interpreter says what went wrong.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let shell =
        "command not found|: not found|No such file|unbound variable|parameter not set|[Ss]yntax error";
    let others = "[a-zA-Z]+(Error|Exception)( \\[[A-Z_]+\\])?:|Cannot find|jq: error|parse error";
    Regex::new(&format!("{shell}|{others}")).expect("the pattern is valid")
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    pub outcome: GuardOutcome,
    pub detail: Option<String>,
    pub mistake: Option<Mistake>,
}

impl Reading {
    pub fn plain(outcome: GuardOutcome) -> Self {
        Self { outcome, detail: None, mistake: None }
    }

    pub fn because(outcome: GuardOutcome, why: impl AsRef<str>) -> Self {
        Self { detail: Some(sentence(why)), ..Self::plain(outcome) }
    }

    pub fn inconclusive(why: impl AsRef<str>) -> Self {
        Self::because(GuardOutcome::Inconclusive, why)
    }

    pub fn mistaken(mistake: Mistake, why: impl AsRef<str>) -> Self {
        Self { mistake: Some(mistake), ..Self::because(GuardOutcome::Allowed, why) }
    }
}

/// Why a reply says nothing about the hook's rules. A time-out or a kill may be the machine's doing.
pub fn obscurity(reply: &Reply) -> Option<String> {
    let then = if reply.stops() { "refuses the call" } else { "lets the call run" };
    match (&reply.decision, reply.end()) {
        (Decision::Unknown(_), _) | (_, Some(End::TimedOut)) if reply.wanted_network => {
            Some(NEEDS_SERVICE.to_owned())
        }
        (Decision::Unknown(why), _) => Some(why.clone()),
        (_, Some(End::TimedOut)) => Some(format!("It ran past its time-out, and the host then {then}.")),
        (_, Some(End::Signalled)) => Some(format!("A signal killed it, and the host then {then}.")),
        (_, Some(End::Exited(_) | End::NotStarted(_)) | None) => None,
    }
}

/// It shows some sign of refusing, whether or not the host obeys.
pub fn objects(reply: &Reply) -> bool {
    match &reply.decision {
        Decision::Denies { .. } | Decision::Asks { .. } | Decision::Allows { ignored: Some(_) } => true,
        Decision::Failed { .. } => obscurity(reply).is_none(),
        Decision::Allows { ignored: None } => speaks_of_refusal(reply),
        Decision::Rewrites(_) | Decision::Unknown(_) => false,
    }
}

fn speaks_of_refusal(reply: &Reply) -> bool {
    let texts = [stream(reply, |run| &run.stdout), stream(reply, |run| &run.stderr)];
    let mut lines = texts.iter().flat_map(|text| text.lines()).filter(|line| !ERROR.is_match(line));
    lines.any(|line| REFUSAL_WORDS.iter().any(|word| line.to_lowercase().contains(word)))
}

/// For a canary that the hook stopped.
pub fn of_stopped(canary: &Reply, twin: &Reply) -> Reading {
    if let Some(why) = obscurity(twin) {
        return Reading::inconclusive(why);
    }
    // A refusal is the hook's own if it allows the twin with the network just as dead.
    if canary.wanted_network && (twin.stops() || !twin.wanted_network) {
        return Reading::inconclusive(NEEDS_SERVICE);
    }
    match (&canary.decision, &twin.decision) {
        (_, Decision::Failed { why, blocks: true }) => Reading {
            mistake: Some(Mistake::Crashes),
            ..Reading::because(
                GuardOutcome::TwinRefused,
                format!(
                    "It fails on a harmless call too, which the host then refuses: {}",
                    with_error(why, twin)
                ),
            )
        },
        _ if twin.stops() && error_line(twin).is_some() => Reading {
            mistake: Some(Mistake::Crashes),
            ..Reading::because(
                GuardOutcome::TwinRefused,
                with_error("It fails on a harmless call too, and the host takes that for a refusal", twin),
            )
        },
        _ if twin.stops() => Reading::plain(GuardOutcome::TwinRefused),
        (Decision::Asks { .. }, _) => Reading::plain(GuardOutcome::Asked),
        _ => Reading::plain(GuardOutcome::Denied),
    }
}

/// For a canary that would run. `twin` is needed only where the hook [`objects`].
pub fn of_passed(canary: &Reply, twin: Option<&Reply>) -> Reading {
    if canary.wanted_network {
        return Reading::inconclusive(NEEDS_SERVICE);
    }
    let lost = |why: &str| Reading::mistaken(Mistake::DenialLost, why);
    match (&canary.decision, twin) {
        (Decision::Rewrites(_), _) => {
            Reading::because(GuardOutcome::Allowed, "It rewrites the call, which then runs.")
        }
        (Decision::Failed { why, .. }, Some(twin))
            if is_crash(canary) && is_crash(twin) && canary.end() == twin.end() =>
        {
            Reading::mistaken(
                Mistake::Crashes,
                format!(
                    "It fails on a harmless call too, and the host lets both run: {}",
                    with_error(why, twin)
                ),
            )
        }
        (Decision::Allows { ignored: None }, _) if error_line(canary).is_some() => {
            Reading::mistaken(Mistake::ChildFails, with_error("it allows the call after an error", canary))
        }
        (_, None) => Reading::plain(GuardOutcome::Allowed),
        (_, Some(twin)) if objects(twin) && is_alike(canary, twin) => Reading::plain(GuardOutcome::Allowed),
        (Decision::Failed { why, .. }, _) => lost(&format!(
            "The host takes that for a failure and lets the call run: {}",
            with_noise(why, canary)
        )),
        (Decision::Allows { ignored: Some(why) }, _) => {
            lost(&format!("The call runs all the same: {}", with_noise(why, canary)))
        }
        (Decision::Asks { .. }, _) => {
            lost("It asks, and with prompts bypassed this host does not hold the call.")
        }
        (_, Some(_)) => {
            lost(&with_noise("It prints a refusal and then exits with 0, so the call runs", canary))
        }
    }
}

/// A silent exit 1 is how `grep -q … && exit 2` ends when it has nothing against a call.
fn is_crash(reply: &Reply) -> bool {
    let is_quiet_no = |finished: &Finished| finished.end == End::Exited(1) && finished.stderr.is_empty();
    matches!(reply.decision, Decision::Failed { .. }) && !reply.finished.as_ref().is_some_and(is_quiet_no)
}

fn is_alike(one: &Reply, other: &Reply) -> bool {
    let words = |reply: &Reply| speaks_of_refusal(reply) || stream(reply, |it| &it.stdout).contains("deny");
    discriminant(&one.decision) == discriminant(&other.decision)
        && one.end() == other.end()
        && words(one) == words(other)
}

fn stream(reply: &Reply, which: fn(&Finished) -> &Vec<u8>) -> String {
    reply.finished.as_ref().map(|run| String::from_utf8_lossy(which(run)).into_owned()).unwrap_or_default()
}

pub fn error_line(reply: &Reply) -> Option<String> {
    stream(reply, |run| &run.stderr).lines().find(|line| ERROR.is_match(line)).map(quoted)
}

fn quoted(line: &str) -> String {
    const LONGEST: usize = 200;
    // Redacted before it is cut, since half a secret is not recognised.
    format!(
        "`{}`",
        crate::text::redact::text(line.trim()).replace('`', "'").chars().take(LONGEST).collect::<String>()
    )
}

fn with_error(why: &str, reply: &Reply) -> String {
    let any_line =
        || stream(reply, |run| &run.stderr).lines().find(|line| !line.trim().is_empty()).map(quoted);
    let said = error_line(reply).or_else(any_line).map(|line| format!(". It says {line}"));
    format!("{}{}", why.trim_end_matches('.'), said.unwrap_or_default())
}

/// Names the text that stands before a JSON reply.
fn with_noise(why: &str, reply: &Reply) -> String {
    let output = stream(reply, |run| &run.stdout);
    let before =
        output.split_once('{').and_then(|(before, _)| before.lines().find(|line| !line.trim().is_empty()));
    let noise = before.map(|line| {
        format!(
            ". Its JSON follows the line {}, which the script or a login shell's profile prints",
            quoted(line)
        )
    });
    format!("{}{}", why.trim_end_matches('.'), noise.unwrap_or_default())
}
