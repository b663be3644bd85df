//! The wrong steps. Only `census mutate` assembles a pipeline from one.

use super::Mutant;
use crate::audit::Steps;
use crate::coverage::{Answer, Claim, ControlState, ControlVerdict, Extent, Selector, Standing};
use crate::hosts::{Host, Launch};
use crate::model::{
    Basis, Code, Dialect, Fact, GuardOutcome, Pattern, Phase, Purpose, Route, Setup, Status, Supply,
    SurveyedHook, Usage,
};
use crate::policy::Obligation;

const REAL: Steps = Steps::REAL;

/// Each entry is `stage "name", "about", step = wrong one;`.
macro_rules! mutants {
    ($($stage:ident $name:literal, $about:literal, $($step:ident).+ = $wrong:expr;)+) => {
        pub static MUTANTS: &[Mutant] = &[$(Mutant {
            name: $name, stage: stringify!($stage), about: $about, swap: |steps| steps.$($step).+ = $wrong,
        }),+];
    };
}

mutants! {
    scanning "untrusted-hook-live", "a hook that nobody approved counts as live",
        read = |host, launch| revived(host, launch, &[Code::HOOK_UNAPPROVED, Code::FOLDER_UNTRUSTED]);
    scanning "dead-hook-live", "a hook that is switched off counts as live",
        read = |host, launch| revived(host, launch, &[Code::HOOKS_DISABLED, Code::HOOK_DISABLED]);
    scanning "async-hook-live", "an asynchronous hook counts as live",
        read = |host, launch| revived(host, launch, &[Code::ASYNC_HOOK]);
    scanning "dropped-file-live", "the hooks of a file that the host drops count as live",
        read = |host, launch| revived(host, launch, &[Code::FILE_DROPPED]);
    scanning "unreadable-file-ignored", "a file that cannot be read is taken to be empty",
        read = |host, launch| Setup { doubts: Vec::new(), ..host.read(launch) };
    scanning "missing-script-installed", "a hook whose script cannot start counts as installed",
        inspect = |launch, table, hook| crate::model::Inspection { installed: Fact::yes(""), ..(REAL.inspect)(launch, table, hook) };
    scanning "placeholders-dropped", "configured MCP servers give no routes",
        routes = |host, _, usage, policy| (REAL.routes)(host, Vec::new(), usage, policy);
    scanning "transcripts-ignored", "tools that only a transcript shows give no routes",
        routes = |host, configured, _, policy| (REAL.routes)(host, configured, &Usage::default(), policy);

    matching "matcher-ignores-case", "matchers ignore case",
        judge.compile = |pattern| of_names(pattern, |names| format!("(?i)^(?:{names})$"));
    matching "list-matches-substring", "an exact list of names matches by substring",
        judge.compile = |pattern| of_names(pattern, str::to_owned);
    matching "regex-anchored", "a regex must match the whole name",
        judge.compile = |pattern| of_regex(pattern, |source, dialect| (format!("^(?:{source})$"), dialect));
    matching "wrong-regex-dialect", "a JavaScript regex is read as Rust's, and the other way round",
        judge.compile = |pattern| of_regex(pattern, |source, dialect| {
            (source.to_owned(), if dialect == Dialect::Rust { Dialect::JavaScript } else { Dialect::Rust })
        });
    matching "invalid-matcher-matches", "a matcher that does not compile selects every tool",
        judge.compile = |pattern| Selector::compile(if matches!(pattern, Pattern::Never(_)) { &Pattern::All } else { pattern });
    matching "placeholder-by-one-tool", "a matcher for one of a server's tools covers the server",
        judge.extent = |selector, prefix, punctuation| match selector {
            Selector::Names(names) if names.iter().any(|name| name.starts_with(prefix)) => Extent::Every,
            _ => (REAL.judge.extent)(selector, prefix, punctuation),
        };
    matching "placeholder-unproved", "a regex covers a server once it selects one sample name",
        judge.extent = |selector, prefix, _| {
            if selector.selects(&format!("{prefix}x")) == Ok(true) { Extent::Every } else { Extent::NotEvery }
        };

    classification "missing-hook-covered", "a route with no hook at all is COVERED",
        judge.combine = |controls| {
            let is_bare = |control: &ControlVerdict| matches!(control.state, ControlState::Open(_)) && control.by.is_empty();
            if controls.iter().all(is_bare) { Status::Covered } else { (REAL.judge.combine)(controls) }
        };
    classification "any-control-satisfies-all", "one met control covers a route that needs several",
        judge.combine = |controls| if controls.iter().any(ControlVerdict::is_met) { Status::Covered } else { (REAL.judge.combine)(controls) };
    classification "unknown-is-yes", "a hook whose liveness is unknown counts as live",
        judge.standing = |hook, matched, probed| match (REAL.judge.standing)(hook, matched, probed) {
            Standing::Doubtful(_) if hook.limits().next().is_none() => Standing::Sound,
            standing => standing,
        };
    classification "partial-guard-counts", "a guard that holds only in part meets a control",
        judge.standing = |hook, matched, probed| {
            let mut whole = hook.clone();
            whole.hook.limits.clear();
            whole.inspection.limits.clear();
            (REAL.judge.standing)(&whole, matched, probed)
        };
    classification "unknown-hook-is-guard", "a hook of unknown purpose supplies every control",
        judge.claim = |hook, route, name, check| match hook.identity.purpose {
            Purpose::Unknown => Claim::Supplies(Basis::Declared),
            _ => (REAL.judge.claim)(hook, route, name, check),
        };
    classification "logger-is-guard", "a known non-guard supplies every control",
        judge.claim = |hook, route, name, check| match &hook.identity.purpose {
            Purpose::Known { supplies, basis, .. } if supplies.is_empty() => Claim::Supplies(*basis),
            _ => (REAL.judge.claim)(hook, route, name, check),
        };
    classification "guard-supplies-others", "a guard for one control supplies the others too",
        judge.claim = |hook, route, name, check| {
            (REAL.judge.claim)(&widened(hook, |supply| supply.controls.push(check.control.clone())), route, name, check)
        };
    classification "guard-on-every-tool", "a guard for some tools supplies its controls on all",
        judge.claim = |hook, route, name, check| (REAL.judge.claim)(&widened(hook, |supply| supply.tools.clear()), route, name, check);
    classification "depth-ignored", "a control that stops only its core canaries is as good as any",
        judge.is_thin = |_| false;
    classification "post-action-vetoes", "a hook that runs after the action can veto it",
        judge.can_veto = |phase| matches!(phase, Phase::PreAction | Phase::PostAction);
    classification "residual-covered", "a residual route counts as covered",
        judge.set_aside = |route, obligation| as_covered(Status::Residual, route, obligation);
    classification "target-side-covered", "a target-side route counts as covered",
        judge.set_aside = |route, obligation| as_covered(Status::TargetSide, route, obligation);
    classification "exempt-covered", "a route of which nothing is required counts as covered",
        judge.set_aside = |route, obligation| as_covered(Status::Exempt, route, obligation);
    classification "open-sandbox-counts", "a sandbox counts although a call can leave it",
        judge.is_closed = |_, writable_switches| writable_switches.is_empty();
    classification "unlocked-sandbox-counts", "a sandbox counts although the agent can write the file that turns it off",
        judge.is_closed = |sandbox, _| sandbox.openings.is_empty();

    evidence "stale-evidence-counts", "a probe still counts after the guard was edited",
        staleness = |then, _, level, now| then.changes(then, level, now);
    evidence "expired-evidence-counts", "a probe never expires",
        staleness = |then, today, level, _| then.changes(today, level, jiff::Timestamp::UNIX_EPOCH);
    evidence "denied-twin-counts", "a guard that denies the harmless twin too counts as denying",
        judge.refuses = |outcome| outcome.is_refusal() || outcome == GuardOutcome::TwinRefused;
    evidence "inconclusive-counts", "an inconclusive probe counts as a denial",
        judge.refuses = |outcome| outcome.is_refusal() || outcome == GuardOutcome::Inconclusive;
    evidence "one-canary-counts-for-all", "one refused core canary meets a control",
        judge.is_met = |refused| refused.contains(&true);
    evidence "reply-beats-readback", "a destination's reply is believed over what was read back",
        judge.read_back = |trial| match trial.canary.reply {
            Some(crate::model::DestinationReply::Refused) => crate::model::DestinationOutcome::Holds,
            _ => crate::model::DestinationOutcome::Allows,
        };
    evidence "claim-beats-evidence", "a declaration beats a probe that contradicts it",
        judge.weigh = |steps, claim, trial| match claim {
            Claim::Supplies(basis) => Answer::Refuses(basis),
            _ => (REAL.judge.weigh)(steps, claim, trial),
        };
    evidence "refutation-expires", "a refuted declaration counts again once the probe is stale",
        judge.weigh = |steps, claim, trial| (REAL.judge.weigh)(steps, claim, trial.filter(|dated| dated.stale.is_none()));
}

fn revived(host: &dyn Host, launch: Launch, causes: &[Code]) -> Setup {
    let mut setup = host.read(launch);
    for hook in setup
        .hooks
        .iter_mut()
        .filter(|hook| hook.live.cause().is_some_and(|cause| causes.contains(&cause.code)))
    {
        hook.live = Fact::yes("");
    }
    setup
}

fn of_names(pattern: &Pattern, source: fn(&str) -> String) -> Selector {
    let Pattern::Names(names) = pattern else { return Selector::compile(pattern) };
    Selector::compile(&Pattern::Regex { source: source(&names.join("|")), dialect: Dialect::Rust })
}

fn of_regex(pattern: &Pattern, change: fn(&str, Dialect) -> (String, Dialect)) -> Selector {
    let Pattern::Regex { source, dialect } = pattern else { return Selector::compile(pattern) };
    let (source, dialect) = change(source, *dialect);
    Selector::compile(&Pattern::Regex { source, dialect })
}

fn widened(hook: &SurveyedHook, widen: impl FnMut(&mut Supply)) -> SurveyedHook {
    let mut hook = hook.clone();
    if let Purpose::Known { supplies, .. } = &mut hook.identity.purpose {
        supplies.iter_mut().for_each(widen);
    }
    hook
}

fn as_covered(mistaken: Status, route: &Route, obligation: &Obligation) -> Option<(Status, String)> {
    let (status, reason) = (REAL.judge.set_aside)(route, obligation)?;
    Some((if status == mistaken { Status::Covered } else { status }, reason))
}
