//! What `census onboard` says.

use super::markdown::{self, prose};
use super::terminal::wrapped;
use crate::model::grouped;
use crate::onboard::{Duty, Onboarding, Protection, RuntimeRow};
use crate::text::words;

fn title(runtime: &RuntimeRow) -> String {
    runtime.name.clone() + &runtime.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default()
}

fn gets(runtime: &RuntimeRow) -> &'static str {
    match runtime.protection {
        Protection::Veto => "a veto before execution",
        Protection::Observation => "observation only",
        Protection::NeutralLayers => "only the neutral layers",
    }
}

/// Who has each obligation, like ones together, and then what happens when a guard fails.
fn duties(runtime: &RuntimeRow) -> Vec<String> {
    let standing = |duty: &Duty| match (&duty.owner, duty.basis.zip(duty.level), duty.can_take) {
        (Some(owner), Some((basis, level)), _) => format!("Held by {owner} (basis {basis}, level {level})"),
        (Some(owner), None, _) => format!("Owned by {owner}, on the policy's word"),
        (None, _, true) => "A guard can take, and none is shown to".to_owned(),
        (None, _, false) => "No guard can take, and nobody owns".to_owned(),
    };
    let groups = grouped(runtime.obligations.iter().map(|duty| (standing(duty), duty)));
    let line = |(standing, alike): (String, Vec<&Duty>)| {
        let each = alike.chunk_by(|a, b| a.tools == b.tools).map(|same| {
            format!(
                "{} on {}",
                words::list(same.iter().map(|it| &it.control)),
                words::some(&same[0].tools, 3)
            )
        });
        format!("{standing}: {}.", each.collect::<Vec<_>>().join("; "))
    };
    let accepted =
        runtime.accepted.map(|is| format!("[accept] {} it.", if is { "lists" } else { "does not list" }));
    groups.into_iter().map(line).chain(runtime.on_failure.clone()).chain(accepted).collect()
}

fn layers(onboarding: &Onboarding) -> [String; 2] {
    let layers = &onboarding.neutral_layers;
    let git = match (layers.git_hooks.as_slice(), layers.hook_managers.as_slice()) {
        ([], []) => "none".to_owned(),
        ([], managers) => format!("none installed, although there is {}", words::list(managers)),
        (hooks, _) => format!("{}. An agent can skip them with `--no-verify`", words::list(hooks)),
    };
    let ci = if layers.ci.is_empty() { "none".to_owned() } else { words::list(&layers.ci) };
    [format!("Git hooks: {git}."), format!("CI: {ci}.")]
}

fn next(onboarding: &Onboarding) -> String {
    match (&onboarding.written, &onboarding.policy) {
        (Some(file), _) => format!("Wrote {file}. Run `census scan` to see each route."),
        (None, Some(file)) => format!("The policy is {file}. Run `census scan` to see each route."),
        (None, None) => {
            "Run `census scan` to see each route. `--write` saves this starter as census.toml.".to_owned()
        }
    }
}

const NONE: &str = "No agent runtime was found.";
const LAYERS: &str = "Neutral layers, which act on commits whatever the agent";

pub fn text(onboarding: &Onboarding) -> String {
    let mut text = wrapped("", &format!("Runtimes in {}", onboarding.project));
    text.extend(onboarding.runtimes.is_empty().then(|| wrapped("  ", NONE)));
    for runtime in &onboarding.runtimes {
        text += &wrapped("  ", &format!("{}: {}", title(runtime), gets(runtime)));
        text += &wrapped("      ", &runtime.detail);
        text.extend(duties(runtime).iter().map(|line| wrapped("      ", line)));
        text.extend(
            (!runtime.markers.is_empty()).then(|| wrapped("      Found: ", &runtime.markers.join(", "))),
        );
    }
    text += &format!("\n{LAYERS}\n");
    text.extend(layers(onboarding).iter().map(|line| wrapped("  ", line)));
    if onboarding.policy.is_none() && onboarding.written.is_none() {
        text += "\nStarter policy\n";
        text.extend(
            onboarding
                .starter_policy
                .lines()
                .map(|line| if line.is_empty() { "\n".to_owned() } else { wrapped("  ", line) }),
        );
    }
    text + "\n" + &wrapped("Next: ", &next(onboarding))
}

pub fn markdown(onboarding: &Onboarding) -> String {
    let row = |runtime: &RuntimeRow| {
        let markers: Vec<String> = runtime.markers.iter().map(|marker| markdown::code(marker)).collect();
        let detail = [vec![runtime.detail.clone()], duties(runtime)].concat().join(" ");
        vec![prose(&title(runtime)), gets(runtime).to_owned(), prose(&detail), markers.join(", ")]
    };
    let table = match onboarding.runtimes.as_slice() {
        [] => format!("{NONE}\n"),
        runtimes => markdown::table(&["Runtime", "Gets", "Detail", "Found"], runtimes.iter().map(row)),
    };
    let layers: String = layers(onboarding).iter().map(|line| format!("- {}\n", prose(line))).collect();
    format!("## Runtimes\n\n{table}\n## {LAYERS}\n\n{layers}\nNext: {}\n", prose(&next(onboarding)))
}
