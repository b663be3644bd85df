//! Codex's OS sandbox, which confines the shell and `apply_patch`, and which the bypass flag lifts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::config::{Config, Layer, Tier, refusal};
use super::tools::{PATCH_TOOL, SHELL_TOOL};
use crate::hosts::kit::walls::{Layout, Zone};
use crate::hosts::tables::CODEX;
use crate::machine::Os;
use crate::model::{Action, Cause, Confinement, Origin, OsSandbox, Setup};
use crate::syntax::document::{Member, Node};

const UNRESTRICTED: &str = "danger-full-access";
/// In one file, the first beats the second.
const CHOICES: [&str; 2] = ["default_permissions", "sandbox_mode"];
/// How far a chain of profiles is followed.
const ANCESTORS: usize = 8;

/// `allowed` is the place of a rule that allows a command.
pub fn read(config: &Config, allowed: Option<Origin>, setup: &mut Setup) {
    let (bar, chosen) = (bar_on_bypass(config), chosen(config));
    if let Some(bar) = bar.filter(|_| config.flags.has("--yolo")) {
        let problem = format!("`{}`, which forbids the flag that bypasses the sandbox", bar.key);
        setup.doubts.push(refusal(config.machine, &problem, bar.origin()));
    }
    let name = match chosen.and_then(|entry| entry.value.as_str()) {
        Some(name) if !name.ends_with(UNRESTRICTED) => name,
        Some(_) if bar.is_none() => {
            return setup.findings.extend(chosen.and_then(|it| overridden(config, it)));
        }
        None if config.project.distrust(config, &config.start).is_none() => "workspace-write",
        Some(_) | None => "read-only",
    };
    let layout = layout(config, name, &mut setup.findings);
    let is_kept = !config.flags.has("--yolo") && (bar.is_some() || launch_asks_for_it(config));
    let writes = match name {
        _ if layout.writable.is_empty() => "no writes".to_owned(),
        "workspace-write" | ":workspace" => "writes only in the workspace and its roots".to_owned(),
        profile => format!("files as the permission profile `{profile}` says"),
    };
    setup.os_sandbox = bar.or(chosen).map(|entry| OsSandbox {
        at: entry.origin(),
        limits: format!("shell commands and patches: {writes}; {}", layout.network()),
        off_when: match (bar, is_kept) {
            (Some(_), _) => "this requirement is lifted: with it, Codex refuses to start with the bypass flag",
            (None, true) => "started with --dangerously-bypass-approvals-and-sandbox",
            (None, false) => "prompts are bypassed, as census assumes. `--host codex -- -a never` audits a start that keeps it",
        }
        .to_owned(),
    });
    if is_kept {
        setup.confinement = Some(Confinement {
            at: bar.or(chosen).map(Member::origin),
            openings: openings(config, &layout, allowed, setup),
            walls: Box::new(layout),
            switches: Vec::new(),
            opt_out: Action::from_iter([
                ("sandbox_permissions".to_owned(), "require_escalated".into()),
                ("justification".to_owned(), "census".into()),
            ]),
        });
    }
}

/// Flags that choose a sandbox or an approval policy are no part of a start that bypasses both.
fn launch_asks_for_it(config: &Config) -> bool {
    let sets =
        |layer: &Layer| CHOICES.iter().chain(&["approval_policy"]).any(|key| layer.member(&[key]).is_some());
    config.flags.has("--ask-for-approval")
        || config.flags.has("--approve-for-me")
        || config.in_force().any(|layer| layer.tier == Tier::Flags && sets(layer))
}

/// The strongest layer that names a mode or a profile decides, and `--sandbox` beats a profile among the flags.
fn chosen<'c>(config: &'c Config) -> Option<&'c Member> {
    config.in_force().rev().find_map(|layer| {
        let is_flagged = layer.tier == Tier::Flags && config.flags.has("--sandbox");
        CHOICES[usize::from(is_flagged)..].iter().find_map(|key| layer.member(&[key]))
    })
}

fn overridden(config: &Config, winner: &Member) -> Option<Cause> {
    let mut entries =
        config.in_force().flat_map(|layer| CHOICES.iter().filter_map(|key| layer.member(&[key])));
    let loser = entries.rfind(|it| it.value.as_str().is_some_and(|name| !name.ends_with(UNRESTRICTED)))?;
    let file = loser.value.path().display();
    let cause = CODEX.cause_with("sandbox-overridden", &[("key", &loser.key), ("file", &file)]);
    (!config.flags.has("--sandbox")).then(|| cause.at(winner.origin()))
}

fn bar_on_bypass<'c>(config: &'c Config) -> Option<&'c Member> {
    let modes = config.requirement(&["allowed_sandbox_modes"]);
    modes
        .filter(|modes| modes.value.strings().all(|mode| mode != UNRESTRICTED))
        .or_else(|| denied_reads(config))
}

fn denied_reads<'c>(config: &'c Config) -> Option<&'c Member> {
    config.requirement(&["permissions", "filesystem", "deny_read"]).filter(|it| !it.value.items().is_empty())
}

fn openings(config: &Config, layout: &Layout, allowed: Option<Origin>, setup: &Setup) -> Vec<Cause> {
    let mut found = Vec::new();
    if config.machine.os() != Os::Linux {
        found.push(CODEX.cause("sandbox-unmeasured"));
    }
    // Where any read is denied, Codex keeps allowed commands inside.
    let rule = allowed.filter(|_| layout.hidden.is_empty());
    found.extend(rule.map(|rule| CODEX.cause("sandbox-allow-rule").at(rule)));
    let text_of = |key| config.setting(&[key]).and_then(|entry| entry.value.as_str());
    let never_asks = config.flags.value("--ask-for-approval").or(text_of("approval_policy")) == Some("never");
    let has_reviewer = text_of("approvals_reviewer").is_some_and(|who| who != "user")
        || setup.hooks.iter().any(|hook| hook.event == "PermissionRequest");
    if config.flags.has("--approve-for-me") || has_reviewer && !never_asks {
        found.push(CODEX.cause("sandbox-reviewer"));
    }
    let files = setup
        .config_files
        .iter()
        .cloned()
        .chain([config.home.join("rules"), config.start.join(".codex/rules")]);
    let writable = files.into_iter().find(|file| !layout.shuts(file));
    found.extend(
        writable.map(|file| CODEX.cause_with("sandbox-config-writable", &[("file", &file.display())])),
    );
    found
}

/// A permission profile with what it inherits, merged over the layers.
#[derive(Default)]
struct Profile<'c> {
    writes_workspace: bool,
    limits_search: bool,
    /// `read`, `write` or `deny`, by path.
    access: BTreeMap<PathBuf, &'c str>,
    network: Option<&'c Member>,
    domains: Vec<&'c Member>,
}

impl<'c> Profile<'c> {
    fn named(config: &'c Config, name: &str, ancestors: usize) -> Self {
        let tables = |keys: &[&str]| -> Vec<&'c Member> {
            let keys = [&["permissions", name], keys].concat();
            config
                .in_force()
                .filter_map(|layer| layer.member(&keys))
                .flat_map(|it| it.value.members())
                .collect()
        };
        let parent = config.setting(&["permissions", name, "extends"]).and_then(|it| it.value.as_str());
        let mut this = match (name, parent) {
            ("read-only" | ":read-only", _) => return Self::default(),
            ("workspace-write" | ":workspace", _) => {
                return Self { writes_workspace: true, ..Self::default() };
            }
            (_, Some(parent)) if ancestors > 0 => Self::named(config, parent, ancestors - 1),
            (_, None) if !tables(&[]).is_empty() => Self::default(),
            // Nothing is known of it, so everything may be open.
            _ => Self { access: [("/".into(), "write")].into(), ..Self::default() },
        };
        for entry in tables(&["filesystem"]) {
            this.limits_search |= entry.key == "glob_scan_max_depth";
            let base = match entry.key.as_str() {
                ":workspace_roots" | ":project_roots" => config.start.clone(),
                ":tmpdir" | ":slash_tmp" => "/tmp".into(),
                ":root" => "/".into(),
                special if special.starts_with(':') && entry.value.as_str() == Some("write") => "/".into(),
                path => config.machine.expand(path, &config.home),
            };
            let below =
                entry.value.members().iter().map(|it| (config.machine.expand(&it.key, &base), &it.value));
            let all = below.chain([(base.clone(), &entry.value)]);
            this.access.extend(all.filter_map(|(path, access)| Some((path, access.as_str()?))));
        }
        let roots = tables(&["workspace_roots"]).into_iter();
        this.access.extend(roots.map(|root| (config.machine.expand(&root.key, &config.start), "write")));
        this.network = config.setting(&["permissions", name, "network", "enabled"]).or(this.network);
        this.domains.extend(tables(&["network", "domains"]));
        this
    }

    fn with(&self, access: &[&str]) -> impl Iterator<Item = PathBuf> {
        self.access.iter().filter(move |(_, it)| access.contains(it)).map(|(path, _)| path.clone())
    }

    fn sites(&self, config: &Config, findings: &mut Vec<Cause>) -> Option<Vec<String>> {
        if !self.network.is_some_and(|it| it.is(true)) {
            return Some(Vec::new());
        }
        let proxy = [&["features", "network_proxy"][..], &["features", "network_proxy", "enabled"]];
        let first = self.domains.first()?;
        if !proxy.into_iter().filter_map(|keys| config.setting(keys)).any(|it| it.is(true)) {
            findings.push(CODEX.cause("sandbox-no-proxy").at(first.origin()));
            return None;
        }
        Some(
            self.domains
                .iter()
                .filter(|it| it.value.as_str() != Some("deny"))
                .map(|it| it.key.clone())
                .collect(),
        )
    }
}

fn layout(config: &Config, name: &str, findings: &mut Vec<Cause>) -> Layout {
    let (machine, start) = (config.machine, &config.start);
    let zone = |path: PathBuf| Zone::new(machine, &path);
    let mut profile = Profile::named(config, name, ANCESTORS);
    let option = |key| config.setting(&["sandbox_workspace_write", key]).filter(|_| profile.writes_workspace);
    let roots = option("writable_roots").into_iter().flat_map(|roots| roots.value.strings());
    let mut writable: Vec<PathBuf> =
        roots.chain(config.flags.values("--add-dir")).map(|root| machine.expand(root, start)).collect();
    if profile.writes_workspace {
        let is_excluded = |key| name == "workspace-write" && option(key).is_some_and(|it| it.is(true));
        writable.push(start.clone());
        writable.extend((!is_excluded("exclude_slash_tmp")).then(|| "/tmp".into()));
        writable.extend(machine.env_path("TMPDIR").filter(|_| !is_excluded("exclude_tmpdir_env_var")));
    }
    profile.network = profile.network.or(option("network_access"));
    writable.extend(profile.with(&["write"]));

    let kept = writable.iter().flat_map(|root| [root.join(".git"), root.join(".codex")]);
    let read_only = kept.chain(profile.with(&["read"])).map(zone).filter(|zone| !zone.is_glob()).collect();
    let required = denied_reads(config).into_iter().map(|it| &it.value).flat_map(Node::strings);
    let hidden = profile.with(&["deny", "none"]).chain(required.map(|it| machine.expand(it, &config.home)));
    // How deep a limited search goes was not measured, so no glob counts under one.
    let is_listed = |zone: &Zone| zone.can_be_listed() && !(zone.is_glob() && profile.limits_search);
    let hidden: Vec<Zone> = hidden.map(zone).filter(is_listed).collect();
    let reopens = |zone: &Zone| hidden.iter().any(|hidden| hidden.holds_root_of(zone));
    Layout {
        machine: machine.clone(),
        start: start.clone(),
        shell_tools: &[SHELL_TOOL, "write_stdin"],
        edit_tools: &[PATCH_TOOL],
        writable: writable.iter().map(|root| Zone::around(machine, root)).collect(),
        read_only,
        shown: profile.with(&["read", "write"]).map(zone).filter(reopens).collect(),
        hidden,
        sites: profile.sites(config, findings),
    }
}
