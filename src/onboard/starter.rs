//! A first `census.toml`, which claims nothing.

use std::collections::BTreeSet;

use crate::audit::Audit;
use crate::model::{Kind, Purpose, SurveyedHook};
use crate::text::redact;
use crate::text::visible::plain;

pub(super) fn policy(audit: &Audit) -> String {
    let mut text = String::from(
        "# census policy. Everything here is commented out, so the defaults apply and nothing is claimed.\n\n\
         # fail_on = [\"fault\"]\n\n\
         # The controls that each kind of route needs. A line replaces its own default.\n# [require]\n",
    );
    for kind in [Kind::Shell, Kind::FileEdit, Kind::FileRead, Kind::Network, Kind::Mcp] {
        text +=
            &format!("# {kind} = {}\n", toml::Value::from(audit.request.policy.required_of(kind).to_vec()));
    }
    let hooks = audit.hosts.iter().flat_map(|host| &host.survey.hooks);
    let unknown =
        hooks.filter(|hook| hook.may_guard() && !matches!(hook.identity.purpose, Purpose::Known { .. }));
    let entries: BTreeSet<String> = unknown.map(entry).collect();
    if !entries.is_empty() {
        text += "\n# Files do not show what these hooks refuse, and `census probe` finds that out. To vouch for one\n\
                 # yourself, uncomment it and list its controls. An empty list says that it is not a guard.\n";
    }
    text + &entries.into_iter().collect::<String>()
}

fn entry(hook: &SurveyedHook) -> String {
    let quoted = |text: &str| toml::Value::from(plain(text)).to_string();
    let key = match hook.program() {
        Some(program) => format!("script = {}", quoted(&globset::escape(&redact::text(program)))),
        None => {
            let command = redact::text(&hook.hook.handler.text());
            let start: String =
                command.split([']', '[', '\n', '\t']).next().unwrap_or_default().chars().take(60).collect();
            format!("command = {}", quoted(&format!("^{}", fancy_regex::escape(&start))))
        }
    };
    format!("\n# [[guard]]\n# name = {}\n# {key}\n# controls = []\n", quoted(&redact::text(hook.name())))
}
