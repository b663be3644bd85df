//! Findings about the OS sandbox and the destinations.

use super::Finding;
use crate::coverage::owners::is_local;
use crate::coverage::{Case, Census};
use crate::model::{Cause, Code, DestinationOutcome, Route, Status};
use crate::policy::HandedTo;
use crate::text::words;

pub(super) fn of(case: Case, census: &Census) -> Vec<Finding> {
    let causes = sandbox(case, census).into_iter().chain(destinations(case)).chain(handed_over(case, census));
    causes.map(Finding::from).collect()
}

fn sandbox(case: Case, census: &Census) -> Vec<Cause> {
    let Some(sandbox) = &case.survey.setup.confinement else { return Vec::new() };
    let short = |file: &std::path::PathBuf| match (
        file.strip_prefix(case.places.project),
        file.strip_prefix(case.places.home),
    ) {
        (Ok(rest), _) => rest.display().to_string(),
        (_, Ok(rest)) => format!("~/{}", rest.display()),
        _ => file.display().to_string(),
    };
    let files = words::list(census.closure.writable_switches.iter().map(short));
    let switches = (!files.is_empty()).then(|| {
        let text = format!("One write to {files} can open the sandbox, and the file tools can make it, so the sandbox earns no credit.");
        let fix = "Run `census fix --only sandbox`, which denies those edits, or hold the sandbox on in managed settings.";
        Cause { at: sandbox.at.clone(), ..Cause::new(Code::SANDBOX_SWITCH_WRITABLE, text).fix(fix) }
    });
    sandbox.openings.iter().cloned().chain(switches).collect()
}

fn destinations(case: Case) -> Vec<Cause> {
    let of_entry = |spanned: &toml::Spanned<crate::policy::DestinationEntry>| {
        let entry = spanned.get_ref();
        let dated =
            case.trials.iter().flat_map(|it| &it.destinations).find(|it| it.trial.name == entry.name)?;
        let (name, account) = (&entry.name, dated.trial.account());
        let again = format!("`census probe --level destination --contact {name}`");
        let cause = match ((case.steps.read_back)(&dated.trial), &dated.stale) {
            (_, Some(changed)) => {
                let text = format!("The test of the destination {name} supports nothing now: {changed}.");
                Cause::new(Code::EVIDENCE_STALE, text).fix(format!("Run {again}."))
            }
            (DestinationOutcome::Holds, None) => return None,
            (DestinationOutcome::Allows, None) => {
                let caller =
                    dated.trial.identity.as_ref().map(|it| format!(" It took the caller for `{it}`."));
                Cause::new(
                    Code::DESTINATION_ALLOWS,
                    format!("At {name}, {account}.{}", caller.unwrap_or_default()),
                )
                .fix(format!("Have {} narrow the grant, then run {again}.", entry.owner))
            }
            (DestinationOutcome::Inconclusive, None) => Cause::new(
                Code::DESTINATION_INCONCLUSIVE,
                format!("The test of {name} showed nothing: {account}."),
            ),
        };
        Some(Cause { at: case.policy.origin_of(spanned), ..cause })
    };
    case.policy.file().destination.iter().filter_map(of_entry).collect()
}

/// One for each entry of the policy that makes a shell or file route `target-side`.
fn handed_over(case: Case, census: &Census) -> Vec<Cause> {
    let (policy, host) = (case.policy, &case.survey.table.id);
    let cause = |at, selects: &dyn Fn(&Route) -> bool| {
        let routes = case.survey.routes.iter().zip(&census.routes);
        let local =
            routes.filter(|(route, it)| route.offered && is_local(route) && it.status == Status::TargetSide);
        let tools: Vec<&String> =
            local.filter(|(route, _)| selects(route)).map(|(route, _)| &route.tool).collect();
        let text = format!(
            "This hands over {}, and no destination sees what such a tool does on this machine.",
            words::some(&tools, 4)
        );
        (!tools.is_empty()).then(|| Cause { at, ..Cause::new(Code::LOCAL_ROUTE_HANDED_OVER, text) })
    };
    let routes = policy.file().route.iter().filter(|it| it.get_ref().status == Some(HandedTo::TargetSide));
    let routes = routes.map(|it| cause(policy.origin_of(it), &|route| it.get_ref().selects(host, route)));
    let destinations = policy.file().destination.iter().map(|it| {
        let is_whole = |route: &Route| {
            it.get_ref().selects(route)
                && policy.obligation(host, route).required.iter().all(|id| it.get_ref().owns(id))
        };
        cause(policy.origin_of(it), &is_whole)
    });
    routes.chain(destinations).flatten().collect()
}
