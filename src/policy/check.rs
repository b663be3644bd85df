//! Refuses a policy that cannot mean what its author meant.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use toml::Spanned;

use super::file::{CanaryEntry, GuardEntry, HandedTo, PolicyFile, RouteEntry, WaiverEntry};
use super::owners::{self, Accept, DestinationEntry};
use super::phases;
use crate::model::{Code, Control, Kind, Level, Origin, Phase, Source};
use crate::syntax::glob;
use crate::text::words;

#[derive(Debug)]
pub struct PolicyError {
    pub at: Origin,
    pub problem: String,
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.at.line().map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "bad policy {}{line}: {}", self.at.path().display(), self.problem)
    }
}

impl std::error::Error for PolicyError {}

impl PolicyError {
    /// Adds a suggestion to serde's "unknown field `a`, expected one of `b`, `c`".
    pub(super) fn of_toml(source: &Arc<Source>, error: &toml::de::Error) -> Self {
        let message = error.message().trim();
        let mut quoted = message.split('`').skip(1).step_by(2);
        let hint = match quoted.next() {
            Some(word) if message.starts_with("unknown") => words::suggestion(word, quoted),
            _ => error.span().and_then(|span| pasted(&source.text, span.start)).unwrap_or_default(),
        };
        let message = message
            .replacen("unknown field", "unknown key", 1)
            .replace("expected u16", "expected a whole number")
            .replace("expected u64", "expected a whole number");
        let problem = format!("{message}.{hint}");
        Self { at: Origin { source: Arc::clone(source), span: error.span() }, problem }
    }
}

/// What a web page or a word processor leaves on the line around `at`, and is hard to see there.
fn pasted(text: &str, at: usize) -> Option<String> {
    const MARKS: [(&str, &str); 4] = [
        ("\u{a0}", "a no-break space"),
        ("“", "curly quotes"),
        ("‘", "curly quotes"),
        ("```", "a Markdown fence"),
    ];
    let line = text[text.get(..at)?.rfind('\n').map_or(0, |end| end + 1)..].lines().next()?;
    MARKS.iter().find(|(mark, _)| line.contains(mark)).map(|(_, what)| format!(" The line holds {what}."))
}

type Checked = Result<(), String>;

/// The names that entries may refer to.
pub(super) struct Known<'a> {
    pub controls: &'a [Control],
    pub hosts: &'a [&'a str],
}

pub(super) fn check(source: &Arc<Source>, file: &PolicyFile, known: &Known) -> Result<(), PolicyError> {
    let require = file.require.iter().map(|(subject, line)| {
        (
            line.span(),
            known.controls(line.get_ref()).and(phases::check_phase(subject.phase(), line.get_ref())),
        )
    });
    let guards = (file.guard.iter().enumerate())
        .map(|(index, entry)| (entry.span(), guard(entry.get_ref(), &file.guard[..index], known)));
    let routes = file.route.iter().map(|entry| (entry.span(), route(entry.get_ref(), known)));
    let canaries = file.canary.iter().map(|entry| (entry.span(), canary(entry.get_ref())));
    let waivers = file.waiver.iter().map(|entry| (entry.span(), waiver(entry.get_ref(), known)));
    let destinations = (file.destination.iter().enumerate()).map(|(index, entry)| {
        (entry.span(), destination(entry.get_ref(), &file.destination[..index], known))
    });
    let accepted = file.accept.iter().map(|entry| (entry.span(), accept(entry.get_ref(), known)));
    let refuse = |span: Range<usize>, problem| PolicyError { at: Origin::new(source, span), problem };
    require
        .chain(guards)
        .chain(routes)
        .chain(canaries)
        .chain(waivers)
        .chain(destinations)
        .chain(accepted)
        .try_for_each(|(span, checked)| checked.map_err(|problem| refuse(span, problem)))
}

impl Known<'_> {
    /// Any name can be a control of the user's own, so only a near miss of a known one is refused.
    fn controls(&self, named: &[String]) -> Checked {
        let ids = || self.controls.iter().map(|control| control.id.as_str()).chain(phases::built_in_ids());
        for name in named.iter().filter(|name| !ids().any(|id| id == *name)) {
            ensure(
                !name.is_empty() && glob::is_literal(name),
                &format!("`{name}` is not a control's name."),
            )?;
            if let Some(near) = words::nearest(name, ids()) {
                return Err(format!(
                    "unknown control `{name}`. Did you mean `{near}`? Name a control of your own under [[control]]."
                ));
            }
        }
        Ok(())
    }

    fn host(&self, id: Option<&str>) -> Checked {
        match id.filter(|id| !self.hosts.contains(id)) {
            Some(id) => {
                Err(format!("unknown host `{id}`.{}", words::suggestion(id, self.hosts.iter().copied())))
            }
            None => Ok(()),
        }
    }
}

fn ensure(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

fn globs<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Checked {
    patterns.into_iter().try_for_each(|pattern| match glob::problem(pattern) {
        Some(problem) => Err(format!("`{pattern}` is not a glob: {problem}.")),
        None => ensure(!pattern.is_empty(), "a glob is empty."),
    })
}

fn is_given(text: Option<&String>) -> bool {
    text.is_some_and(|text| !text.trim().is_empty())
}

fn planned(entry: &GuardEntry, earlier: &[Spanned<GuardEntry>]) -> Checked {
    let Some(run) = &entry.run else {
        return ensure(entry.phase.is_none() && entry.timeout.is_none(), "`phase` and `timeout` need `run`.");
    };
    ensure(is_given(run.first()), "`run` must start with a program.")?;
    ensure(!run.iter().any(|word| word.contains('\0')), "`run` holds a NUL character.")?;
    ensure(
        entry.name.starts_with(char::is_alphanumeric),
        "with `run`, `name` must start with a letter or a digit.",
    )?;
    ensure(entry.phase != Some(Phase::Other), "`phase` must be pre-action, post-action or end-of-turn.")?;
    ensure(
        entry.phase != Some(Phase::EndOfTurn) || entry.kinds.is_empty(),
        "the end of a turn has no `kinds`.",
    )?;
    ensure(
        entry.timeout.is_none_or(|seconds| (1..=3600).contains(&seconds)),
        "`timeout` must be 1 to 3600 seconds.",
    )?;
    let key = |entry: &GuardEntry| (words::slug(&entry.name), entry.phase.unwrap_or(Phase::PreAction));
    ensure(
        !earlier.iter().map(Spanned::get_ref).any(|other| other.run.is_some() && key(other) == key(entry)),
        "an earlier [[guard]] with `run` has the same name and phase.",
    )
}

fn guard(entry: &GuardEntry, earlier: &[Spanned<GuardEntry>], known: &Known) -> Checked {
    ensure(
        is_given(entry.script.as_ref()) || is_given(entry.command.as_ref()) || entry.run.is_some(),
        "a [[guard]] needs `script`, `command` or `run`, to say which hook it is.",
    )?;
    planned(entry, earlier)?;
    ensure(
        entry.controls.is_some() || entry.run.is_some(),
        "a [[guard]] needs `controls`. Write `controls = []` if it is not a guard.",
    )?;
    let is_digest = |text: &String| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure(entry.sha256.iter().all(is_digest), "`sha256` must be 64 hexadecimal digits.")?;
    globs(entry.script.iter().chain(&entry.tools))?;
    known.controls(entry.controls.as_deref().unwrap_or_default())
}

fn route(entry: &RouteEntry, known: &Known) -> Checked {
    globs([&entry.tool])?;
    known.host(entry.host.as_deref())?;
    known.controls(&entry.require)?;
    phases::check_phase(Phase::PreAction, &entry.require)?;
    match entry.status {
        Some(HandedTo::TargetSide) => {
            ensure(is_given(entry.owner.as_ref()), "a target-side route needs an `owner`.")
        }
        Some(HandedTo::Residual) => ensure(
            is_given(entry.owner.as_ref()) && is_given(entry.procedure.as_ref()),
            "a residual route needs an `owner` and a `procedure`.",
        ),
        None => ensure(
            !entry.require.is_empty() || entry.kind.is_some() || entry.owner.is_some(),
            "this [[route]] says nothing. Give it `require`, `kind`, `owner` or `status`.",
        ),
    }
}

fn destination(entry: &DestinationEntry, earlier: &[Spanned<DestinationEntry>], known: &Known) -> Checked {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    ensure(
        entry.name.starts_with(char::is_alphanumeric) && entry.name.chars().all(is_plain),
        "a destination's `name` is made of letters, digits, `-`, `_` and `.`.",
    )?;
    ensure(
        earlier.iter().all(|it| it.get_ref().name != entry.name),
        "an earlier [[destination]] has the same name.",
    )?;
    ensure(is_given(Some(&entry.owner)), "a [[destination]] needs an `owner`.")?;
    ensure(!entry.tools.is_empty(), "a [[destination]] needs `tools`.")?;
    globs(&entry.tools)?;
    known.controls(&entry.controls)?;
    let harms = || super::harms().iter().map(|harm| harm.id.as_str());
    if let Some(name) = entry.harms.iter().find(|name| harms().all(|id| id != *name)) {
        return Err(format!("unknown harm `{name}`. The harms are {}.", words::list(harms())));
    }
    ensure(entry.commands().all(|words| is_given(words.first())), "a command must start with a program.")?;
    ensure(entry.deny.run != entry.allow.run, "`deny` and `allow` are the same call.")
}

fn accept(entry: &Accept, known: &Known) -> Checked {
    let others = owners::other_runtimes();
    let hosts: Vec<&str> = known.hosts.iter().copied().chain(others.iter().map(String::as_str)).collect();
    let known = Known { hosts: &hosts, controls: known.controls };
    entry.hosts.iter().try_for_each(|id| known.host(Some(id)))?;
    ensure(entry.level != Some(Level::Destination), "a runtime's `level` is static, guard or host.")
}

fn canary(entry: &CanaryEntry) -> Checked {
    phases::check_phase(entry.kind.phase(), [&entry.control])?;
    phases::check_canary(entry)?;
    let field = entry.kind.kind().and_then(|kind| match kind {
        Kind::Shell => Some("command"),
        Kind::FileEdit | Kind::FileRead => Some("file_path"),
        Kind::Network => Some("url"),
        Kind::Mcp | Kind::Delegation | Kind::Other | Kind::Unknown => None,
    });
    if let Some(field) = field {
        let has_field = [&entry.deny, &entry.allow]
            .iter()
            .all(|action| action.get(field).is_some_and(|value| value.is_string()));
        ensure(has_field, &format!("a {} canary needs `{field}` in both `deny` and `allow`.", entry.kind))?;
    }
    ensure(entry.deny != entry.allow, "`deny` and `allow` are the same call.")
}

fn waiver(entry: &WaiverEntry, known: &Known) -> Checked {
    ensure(entry.code.is_some() != entry.route.is_some(), "a [[waiver]] needs either `code` or `route`.")?;
    ensure(entry.file.is_none() || entry.code.is_some(), "`file` narrows only a waiver of a `code`.")?;
    ensure(is_given(Some(&entry.reason)), "a [[waiver]] needs a `reason`.")?;
    let codes = || Code::all().map(|code| code.id).chain(super::WAIVABLE_CHANGES);
    if let Some(code) = entry.code.as_deref().filter(|code| !codes().any(|known| known == *code)) {
        return Err(format!("unknown code `{code}`.{}", words::suggestion(code, codes())));
    }
    globs(entry.route.iter().chain(&entry.file))?;
    known.host(entry.host.as_deref())
}
