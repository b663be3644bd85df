//! Claude Code's OS sandbox, which confines the shell and stays on when prompts are bypassed.

use std::path::{Path, PathBuf};

use super::reader::Layer;
use super::rules::Rule;
use super::session::Session;
use super::settings::{self, Settings};
use crate::hosts::kit::walls::{Layout, Zone};
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Os;
use crate::model::{Action, Cause, Confinement, OsSandbox, Scope, Setup, Version};
use crate::syntax::document::{Member, Node};
use crate::text::words;

const HIDES_BY_DEFAULT_SINCE: &str = "2.1.341";

struct Sandbox<'a> {
    session: &'a Session<'a>,
    /// Strongest first.
    layers: Vec<&'a Layer>,
}

pub fn read(session: &Session, settings: &Settings, setup: &mut Setup) {
    let sandbox = Sandbox { session, layers: settings.certain().iter().collect() };
    let mut switches = sandbox.all(&["enabled"]).map(|(_, entry)| entry);
    let Some(enabled) = switches.next() else { return };
    if !enabled.is(true) {
        setup.findings.extend(switches.find(|weaker| weaker.is(true)).map(|weaker| {
            CLAUDE_CODE
                .cause_with("sandbox-overridden", &[("file", &weaker.value.path().display())])
                .at(enabled.origin())
        }));
        return;
    }
    let layout = sandbox.layout(&mut setup.findings);
    let mut openings = sandbox.openings(enabled);
    let doubtful = settings.possible().iter().filter(|layer| layer.node.get("sandbox").is_some());
    openings.extend(doubtful.filter_map(|layer| layer.live.cause().cloned()));
    if setup.routes.iter().any(|route| route.tool == "PowerShell") {
        openings.push(CLAUDE_CODE.cause("sandbox-powershell").at(enabled.origin()));
    }
    setup.findings.extend(sandbox.open_to_user_settings(settings));
    let is_pinned = sandbox.is_pinned();
    setup.os_sandbox = Some(OsSandbox {
        at: enabled.origin(),
        limits: format!(
            "shell commands, and no other tool: writes only in the project; {}",
            layout.network()
        ),
        off_when: match is_pinned {
            true => "the managed settings change".to_owned(),
            false => "a stronger settings file turns it off".to_owned(),
        },
    });
    let by_flag = session.flags.value("--settings").filter(|it| !it.trim_start().starts_with('{'));
    let files = settings::files(session).into_iter().map(|(_, file)| file);
    let files = files.chain(by_flag.map(|file| session.machine.expand(file, session.start)));
    setup.confinement = Some(Confinement {
        at: Some(enabled.origin()),
        walls: Box::new(layout),
        openings,
        switches: files.filter(|_| !is_pinned).collect(),
        opt_out: Action::from_iter([("dangerouslyDisableSandbox".to_owned(), true.into())]),
    });
}

fn is_the_projects(layer: &Layer) -> bool {
    matches!(layer.scope, Scope::Project | Scope::Local)
}

impl<'a> Sandbox<'a> {
    /// Each layer's entry at these keys below `sandbox`.
    fn all(&self, keys: &'a [&str]) -> impl Iterator<Item = (&'a Layer, &'a Member)> {
        self.layers
            .iter()
            .filter_map(move |layer| Some((*layer, layer.node.get("sandbox")?.member_at(keys)?)))
    }

    /// The strongest entry of a setting that a project has no say in.
    fn above_project(&self, keys: &'a [&str]) -> Option<&'a Member> {
        self.all(keys).find(|(layer, _)| !is_the_projects(layer)).map(|(_, entry)| entry)
    }

    fn managed_says(&self, keys: &'a [&str], value: bool) -> bool {
        self.all(keys).next().is_some_and(|(layer, entry)| layer.scope == Scope::Managed && entry.is(value))
    }

    /// Managed settings hold it on so strictly that the host ignores what a project would widen.
    fn is_pinned(&self) -> bool {
        self.managed_says(&["enabled"], true)
            && self.managed_says(&["allowUnsandboxedCommands"], false)
            && self.managed_says(&["failIfUnavailable"], true)
    }

    /// The items of a list that widens the sandbox, from the layers that may do so.
    fn widening(&self, keys: &'a [&str]) -> impl Iterator<Item = (&'a Layer, &'a Node)> {
        let is_pinned = self.is_pinned();
        self.items(keys).filter(move |(layer, _)| !(is_pinned && is_the_projects(layer)))
    }

    fn items(&self, keys: &'a [&str]) -> impl Iterator<Item = (&'a Layer, &'a Node)> {
        self.all(keys).flat_map(|(layer, list)| list.value.items().iter().map(move |item| (layer, item)))
    }

    /// What the brackets hold, in this tool's rules of one `permissions` list.
    fn rules(&self, list: &'a str, tool: &'a str) -> impl Iterator<Item = (&'a Layer, String)> {
        let only_managed = self.layers.iter().any(|layer| {
            layer.scope == Scope::Managed
                && layer.node.member("allowManagedPermissionRulesOnly").is_some_and(|it| !it.is(false))
        });
        let layers = self.layers.iter().filter(move |layer| !only_managed || layer.scope == Scope::Managed);
        layers.flat_map(move |layer| {
            let written = layer.node.at(&["permissions", list]).into_iter().flat_map(Node::strings);
            written.filter_map(move |text| Some((*layer, Rule::parse(text).ok()?.spec_for(tool)?.to_owned())))
        })
    }

    fn openings(&self, enabled: &Member) -> Vec<Cause> {
        let mut found = Vec::from_iter(self.unavailable().map(|cause| cause.at(enabled.origin())));

        // A project can forbid the opt-out, and cannot bring it back.
        let opt_out = &["allowUnsandboxedCommands"];
        let strongest = self.all(opt_out).next().map(|(_, entry)| entry);
        if !strongest.into_iter().chain(self.above_project(opt_out)).any(|entry| entry.is(false)) {
            found.push(CLAUDE_CODE.cause("sandbox-opt-out").at(strongest.unwrap_or(enabled).origin()));
        }

        let only_managed = self.managed_says(&["allowManagedExcludedCommandsOnly"], true);
        let excluded = self.widening(&["excludedCommands"]);
        let excluded: Vec<&Node> = excluded
            .filter(|(layer, _)| !only_managed || layer.scope == Scope::Managed)
            .map(|it| it.1)
            .collect();
        found.extend(excluded.first().map(|first| {
            let names = excluded.iter().filter_map(|it| it.as_str()).map(|it| format!("`{it}`"));
            CLAUDE_CODE
                .cause_with("sandbox-excludes", &[("commands", &words::some(names, 3))])
                .at(first.origin())
        }));

        let disabled = self.above_project(&["filesystem", "disabled"]).filter(|entry| entry.is(true));
        found.extend(disabled.map(|entry| CLAUDE_CODE.cause("sandbox-files-open").at(entry.origin())));
        found
    }

    fn unavailable(&self) -> Option<Cause> {
        let machine = self.session.machine;
        let platforms = self.above_project(&["enabledPlatforms"]);
        let missing = CLAUDE_CODE
            .list("sandbox_programs")
            .iter()
            .filter(|it| !machine.project_only() && machine.which(it).is_none());
        let missing = words::list(missing);
        let fails = self.all(&["failIfUnavailable"]).next().is_some_and(|(_, it)| it.is(true));
        let name = match machine.os() {
            Os::Mac => "sandbox-on-mac",
            Os::Windows => "sandbox-on-windows",
            Os::Linux if platforms.is_some_and(|list| list.value.strings().all(|it| it != "linux")) => {
                "sandbox-platforms"
            }
            Os::Linux if missing.is_empty() => return None,
            Os::Linux if fails => "sandbox-missing-fatal",
            Os::Linux => "sandbox-missing",
        };
        Some(CLAUDE_CODE.cause_with(name, &[("missing", &missing)]))
    }

    /// Managed settings that hold the sandbox on still take excluded commands from the user's own file.
    fn open_to_user_settings(&self, settings: &Settings) -> Option<Cause> {
        let is_open = self.is_pinned() && !self.managed_says(&["allowManagedExcludedCommandsOnly"], true);
        let (_, managed) = settings.certain().all("sandbox").next().filter(|_| is_open)?;
        Some(CLAUDE_CODE.cause("sandbox-user-excludes").at(managed.key_origin.clone()))
    }

    /// A path under `sandbox.filesystem`. Only a project's own files take a relative one from the project.
    fn path(&self, layer: &Layer, text: &str) -> PathBuf {
        let base = if is_the_projects(layer) { Some(self.session.start) } else { layer.node.path().parent() };
        self.session.machine.expand(text, base.unwrap_or(Path::new("/")))
    }

    /// The path of a `Read` or `Edit` rule. In the sandbox, a bare name stands for one file only.
    fn rule_path(&self, layer: &Layer, spec: &str) -> PathBuf {
        match spec.strip_prefix('/') {
            Some(rest) => layer.rule_root(self.session).join(rest),
            None => self.session.machine.expand(spec, self.session.start),
        }
    }

    fn layout(&self, findings: &mut Vec<Cause>) -> Layout {
        let Session { machine, start, .. } = *self.session;
        let (zone, around) =
            (|it: PathBuf| Zone::new(machine, &it), |it: PathBuf| Zone::around(machine, &it));
        let here = |text: &str| machine.expand(text, start);
        let built_in = |list| CLAUDE_CODE.list(list).iter().map(|text| here(text));
        let listed =
            |keys| self.items(keys).filter_map(|(layer, item)| Some(self.path(layer, item.as_str()?)));
        let ruled = |list, tool| self.rules(list, tool).map(|(layer, spec)| self.rule_path(layer, &spec));
        // Where a widening path is taken from was not measured for every file, so both readings count.
        let widened = |keys| {
            let texts = self.widening(keys).filter_map(|(layer, item)| Some((layer, item.as_str()?)));
            texts.flat_map(|(layer, text)| [self.path(layer, text), here(text)]).collect::<Vec<_>>()
        };
        let added = self.layers.iter().filter_map(|it| it.node.at(&["permissions", "additionalDirectories"]));
        let added = added.flat_map(Node::strings).chain(self.session.flags.values("--add-dir")).map(here);
        let writable = [start.to_owned(), self.session.project_key().join(".git")]
            .into_iter()
            .chain(widened(&["filesystem", "allowWrite"]))
            .chain(added)
            .chain(ruled("allow", "Edit"));
        let read_only = built_in("sandbox_read_only")
            .chain(settings::files(self.session).into_iter().map(|(_, file)| file))
            .chain(listed(&["filesystem", "denyWrite"]))
            .chain(ruled("deny", "Edit"));

        let is_old = |it: Version| Version::numbers(&it.number) < Version::numbers(HIDES_BY_DEFAULT_SINCE);
        let preset = self.above_project(&["credentials", "preset"]).and_then(|it| it.value.as_str());
        let has_preset = preset != Some("none") && !super::version::installed(machine).is_some_and(is_old);
        let hidden = (built_in("sandbox_hidden").filter(|_| has_preset))
            .chain(listed(&["filesystem", "denyRead"]))
            .chain(ruled("deny", "Read"));
        let taken_out = self
            .rules("deny", "Read")
            .filter_map(|(_, it)| Some(here(&format!("**/{}", it.strip_prefix('!')?))));

        findings.extend(self.dead_paths());
        Layout {
            machine: machine.clone(),
            start: start.to_owned(),
            shell_tools: &["Bash", "Monitor"],
            edit_tools: &[],
            writable: writable.map(around).chain(built_in("sandbox_scratch").map(zone)).collect(),
            read_only: read_only.map(zone).filter(|zone| !zone.is_glob()).collect(),
            hidden: hidden.map(zone).filter(Zone::can_be_listed).collect(),
            shown: widened(&["filesystem", "allowRead"]).into_iter().chain(taken_out).map(zone).collect(),
            sites: self.sites(findings),
        }
    }

    fn dead_paths(&self) -> Vec<Cause> {
        let reads = self.items(&["filesystem", "denyRead"]).map(|entry| (entry, false));
        let writes = self.items(&["filesystem", "denyWrite"]).map(|entry| (entry, true));
        let dead = |((layer, item), is_write): ((&Layer, &Node), bool)| {
            let text = item.as_str()?;
            let name = if layer.scope == Scope::User && !text.starts_with(['/', '~']) {
                "sandbox-path-relative"
            } else if is_write && Zone::new(self.session.machine, Path::new(text)).is_glob() {
                "sandbox-write-glob"
            } else if !Zone::new(self.session.machine, &self.path(layer, text)).can_be_listed() {
                "sandbox-glob-unlisted"
            } else {
                return None;
            };
            Some(CLAUDE_CODE.cause_with(name, &[("text", &text)]).at(item.origin()))
        };
        reads.chain(writes).filter(|_| self.session.machine.os() == Os::Linux).filter_map(dead).collect()
    }

    fn sites(&self, findings: &mut Vec<Cause>) -> Option<Vec<String>> {
        let only_managed = self.managed_says(&["network", "allowManagedDomainsOnly"], true);
        let is_strict = self.above_project(&["network", "strictAllowlist"]).is_some_and(|it| it.is(true));
        if !only_managed && !is_strict {
            let list = self.all(&["network", "allowedDomains"]).find(|(_, it)| !it.value.items().is_empty());
            let list = list.or_else(|| self.all(&["network", "strictAllowlist"]).find(|it| it.1.is(true)));
            let cause = CLAUDE_CODE.cause("sandbox-sites-open");
            findings.extend(list.map(|(_, entry)| cause.at(entry.key_origin.clone())));
            return None;
        }
        let counts = |layer: &Layer| !only_managed || layer.scope == Scope::Managed;
        let listed = self
            .items(&["network", "allowedDomains"])
            .filter(|(layer, _)| counts(layer) && !is_the_projects(layer));
        let ruled = self.rules("allow", "WebFetch").filter(|(layer, _)| counts(layer));
        let sites = (listed.filter_map(|(_, item)| item.as_str().map(str::to_owned)))
            .chain(ruled.filter_map(|(_, spec)| spec.strip_prefix("domain:").map(str::to_owned)));
        // A proxy of the user's own decides in place of the list.
        let mut proxies =
            self.all(&["network", "httpProxyPort"]).chain(self.all(&["network", "socksProxyPort"]));
        proxies.next().is_none().then(|| sites.collect())
    }
}
