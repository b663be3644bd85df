//! Codex's OS sandbox, which is reported and never counted.

use super::config::{Config, refusal};
use crate::model::{OsSandbox, Setup};
use crate::syntax::document::Member;

const UNRESTRICTED: &str = "danger-full-access";

pub fn read(config: &Config, setup: &mut Setup) {
    let configured = configured(config);
    setup.os_sandbox = match bar_on_bypass(config) {
        None => configured.map(|(entry, limits)| OsSandbox {
            at: entry.origin(),
            limits,
            off_when: format!(
                "started with --dangerously-bypass-approvals-and-sandbox or --sandbox {UNRESTRICTED}"
            ),
        }),
        Some(bar) => {
            if config.flags.has("--yolo") {
                let problem = format!("`{}`, which forbids the flag that bypasses the sandbox", bar.key);
                setup.doubts.push(refusal(config.machine, &problem, bar.origin()));
            }
            Some(OsSandbox {
                at: bar.origin(),
                limits: configured
                    .map_or_else(|| "what shell commands can reach".to_owned(), |(_, limits)| limits),
                off_when: "this requirement is lifted: with it, Codex refuses to start with the bypass flag"
                    .to_owned(),
            })
        }
    };
}

/// The entry that turns the sandbox on, and what it limits. `sandbox_mode` beats a profile.
fn configured<'c>(config: &'c Config) -> Option<(&'c Member, String)> {
    let Some(mode) = config.setting(&["sandbox_mode"]) else {
        let profile = config.setting(&["default_permissions"])?;
        let name = profile.value.as_str().filter(|name| !name.ends_with(UNRESTRICTED))?;
        return Some((profile, format!("shell commands, by the permission profile `{name}`")));
    };
    let option = |key| config.setting(&["sandbox_workspace_write", key]).map(|entry| &entry.value);
    let limits = match mode.value.as_str()? {
        "read-only" => "shell commands: no writes and no network; reads stay open".to_owned(),
        "workspace-write" => {
            let has_roots = option("writable_roots").is_some_and(|roots| !roots.items().is_empty());
            let roots = if has_roots { " and `writable_roots`" } else { "" };
            let has_network = option("network_access").is_some_and(|access| access.as_bool() == Some(true));
            let rest =
                if has_network { "reads and the network stay open" } else { "no network; reads stay open" };
            format!("shell commands: writes only in the workspace{roots}; {rest}")
        }
        _ => return None,
    };
    Some((mode, limits))
}

fn bar_on_bypass<'c>(config: &'c Config) -> Option<&'c Member> {
    let modes = config.requirement(&["allowed_sandbox_modes"]);
    modes.filter(|modes| modes.value.strings().all(|mode| mode != UNRESTRICTED)).or_else(|| {
        config
            .requirement(&["permissions", "filesystem", "deny_read"])
            .filter(|paths| !paths.value.items().is_empty())
    })
}
