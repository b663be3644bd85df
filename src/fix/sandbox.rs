//! The remedy that turns a host's OS sandbox on, closed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Change, Planner, Score, rules};
use crate::audit::HostAudit;
use crate::edit::{self, Edit, JsonFile};
use crate::hosts::Launch;
use crate::machine::Machine;
use crate::model::Code;
use crate::syntax::document::{Format, JsonDialect};
use crate::text::words;

pub const SANDBOX: &str = "sandbox";
/// The files that hold secrets in a project, and in the home folder.
const ENV_FILES: [&str; 3] = [".env", ".env.local", ".env.production"];
const KEY_FILES: [&str; 5] = ["~/.ssh", "~/.aws", "~/.netrc", "~/.kube/config", "~/.config/gh/hosts.yml"];

type Edits = Result<Vec<Edit>, String>;

impl Planner<'_, '_> {
    pub(super) fn sandbox(&mut self, id: &'static str) -> Result<()> {
        let sites: Vec<&str> =
            self.options.domains.iter().map(String::as_str).filter(|it| *it != "none").collect();
        let sites = (!self.options.domains.is_empty()).then_some(&sites[..]);
        let is_asked = sites.is_some() || !self.options.only.is_empty();
        let Some(host) = self.now.host(id) else { return Ok(()) };
        let (launch, name) = (self.now.launch(self.today), &host.survey.table.name);
        let turn_on =
            format!("Turn {name}'s OS sandbox on, with no way out, and hide secret files from commands.");
        let limit = sites.map(|sites| match sites {
            [] => format!("Keep {name}'s sandboxed commands off the network."),
            sites => format!("Let {name}'s sandboxed commands reach only {}.", words::list(sites)),
        });
        match id {
            "claude-code" => {
                let edits = claude_code(launch, host);
                // A project cannot make the list of sites binding.
                let user_settings = host.host.settings_file(launch);
                self.confine(id, turn_on, edits, is_asked)?;
                if let Some((what, sites)) = limit.zip(sites) {
                    let network = json!({"sandbox": {"network": {"strictAllowlist": true, "allowedDomains": sites}}});
                    self.confine(id, what, merged(&self.now.machine, &user_settings, &network), true)?;
                }
            }
            "codex" if host.survey.setup.confinement.is_some() => {
                let what = limit.map_or_else(|| turn_on.clone(), |limit| format!("{turn_on} {limit}"));
                self.confine(id, what, codex(launch, sites.unwrap_or_default()), is_asked)?;
            }
            "codex" if is_asked => self.plan.advice.push(
                "Codex's sandbox is off when prompts are bypassed. If you start it without that flag, plan for that \
                 start with `--host codex -- -a never`."
                    .to_owned(),
            ),
            _ if is_asked => self.plan.advice.push(format!("census cannot set up an OS sandbox for {name}.")),
            _ => {}
        }
        Ok(())
    }

    /// Takes the edits if they leave the sandbox closed. Unless `is_asked`, they must also stop more,
    /// and a machine that cannot run a sandbox hears nothing of it.
    fn confine(&mut self, id: &'static str, what: String, edits: Edits, is_asked: bool) -> Result<()> {
        let mut change = Change { code: SANDBOX.to_owned(), what, hosts: vec![id], ..Change::default() };
        change.edits = match edits {
            Ok(edits) if edits.is_empty() => return Ok(()),
            Ok(edits) => edits,
            Err(why) => {
                if is_asked {
                    self.drop_change(change, why);
                }
                return Ok(());
            }
        };
        if let Some(edit) = change.edits.iter().find(|edit| !self.may_write(&edit.path)) {
            let why =
                format!("It takes effect only from {}. `--scope user` allows that.", edit.path.display());
            self.drop_change(change, why);
            return Ok(());
        }
        let next = self.now.after(self.today, &change.edits)?;
        let Some(host) = next.host(id) else { return Ok(()) };
        if !host.census.closure.is_closed {
            let opening = host.survey.setup.confinement.iter().flat_map(|it| &it.openings).next();
            let why = opening.map_or_else(
                || "Other settings would keep it off, or open to the agent.".to_owned(),
                |it| format!("It would not count. {} {}", it.text, it.fix.as_deref().unwrap_or(it.code.fix)),
            );
            let is_news = is_asked || opening.is_some_and(|it| it.code == Code::SANDBOX_OPEN);
            if is_news {
                self.drop_change(change, why);
            }
            return Ok(());
        }
        let stopped = |host: Option<&HostAudit>| host.map(|host| Score::of(host).stopped);
        let stops_more = stopped(Some(host)) > stopped(self.now.host_by_files(id));
        if is_asked || stops_more {
            // Whoever names the sites has chosen to give up everyday work on the others.
            let tolerance = if self.options.domains.is_empty() { 0 } else { usize::MAX };
            // If the real host refutes the sandbox, the gain goes, and the change with it.
            self.weigh(change, next, tolerance, stops_more)?;
        }
        Ok(())
    }
}

fn claude_code(launch: Launch, host: &HostAudit) -> Edits {
    let Launch { machine, project, .. } = launch;
    let files = host
        .survey
        .setup
        .config_files
        .iter()
        .filter(|file| file.ends_with("settings.json") || file.ends_with("settings.local.json"));
    let rule = |file: &PathBuf| match (file.strip_prefix(project), file.strip_prefix(machine.home())) {
        (Ok(rest), _) => format!("Edit(/{})", rest.display()),
        (_, Ok(rest)) => format!("Edit(~/{})", rest.display()),
        _ => format!("Edit(/{})", file.display()),
    };
    let env_files = ENV_FILES.map(|name| format!("./{name}"));
    // A command that is kept from a missing file finds an empty one in its place.
    let present: Vec<&String> =
        env_files.iter().filter(|it| *it == "./.env" || machine.exists(&project.join(it))).collect();
    let settings = json!({
        "sandbox": {
            "enabled": true,
            "allowUnsandboxedCommands": false,
            "failIfUnavailable": true,
            "filesystem": {
                "denyRead": env_files.iter().map(String::as_str).chain(KEY_FILES).collect::<Vec<_>>(),
                "denyWrite": present,
            },
        },
        "permissions": {"deny": files.map(rule).collect::<Vec<_>>()},
    });
    merged(machine, &project.join(".claude/settings.json"), &settings)
}

/// Sets each value of `wanted` in a JSON file, and adds to its lists what they lack.
fn merged(machine: &Machine, path: &Path, wanted: &Value) -> Edits {
    fn merge(file: &JsonFile, keys: &[&str], wanted: &Value) -> Result<(), String> {
        let object = file.object_at(keys)?;
        for (key, value) in wanted.as_object().into_iter().flatten() {
            let keys = [keys, &[key.as_str()]].concat();
            let present = keys.iter().fold(&file.value, |inner, key| &inner[*key]);
            match (value, file.member(&object, key)?) {
                (Value::Object(_), _) => merge(file, &keys, value)?,
                (Value::Array(items), _) => {
                    let list = object
                        .array_value_or_create(key)
                        .ok_or_else(|| file.refuse(&format!("`{key}` is not a list")))?;
                    for item in
                        items.iter().filter(|item| !present.as_array().is_some_and(|it| it.contains(item)))
                    {
                        list.ensure_multiline();
                        list.append(edit::input(item));
                    }
                }
                (_, Some(member)) => member.set_value(edit::input(value)),
                (_, None) => drop(object.append(key, edit::input(value))),
            }
        }
        Ok(())
    }
    let skeleton = json!({});
    let file = JsonFile::open(machine, path, Format::Json(JsonDialect::LENIENT), &skeleton)?;
    merge(&file, &[], wanted)?;
    let edit = file.finish(None)?;
    Ok(Vec::from_iter((edit.before != edit.after).then_some(edit)))
}

/// A permission profile, since a sandbox mode hides no file.
fn codex(Launch { machine, project, .. }: Launch, sites: &[&str]) -> Edits {
    let path = project.join(".codex/config.toml");
    let before = edit::current_text(machine, &path)?;
    let mut document: toml_edit::DocumentMut = before
        .as_deref()
        .unwrap_or_default()
        .parse()
        .map_err(|_| format!("{} does not parse.", path.display()))?;
    if document.contains_key("default_permissions") {
        return Err(format!(
            "{} already names a permission profile, which census leaves to you.",
            path.display()
        ));
    }
    document["default_permissions"] = toml_edit::value("census");
    let lines = |keys: &[&str], value: &str| {
        keys.iter().map(|key| format!("{key:?} = {value:?}\n")).collect::<String>()
    };
    let mut profile = format!(
        "[permissions.census]\nextends = \":workspace\"\n\n[permissions.census.filesystem]\n{}\n\
         [permissions.census.filesystem.\":workspace_roots\"]\n{}",
        lines(&KEY_FILES, "deny"),
        lines(&ENV_FILES, "deny")
    );
    if !sites.is_empty() {
        let features = document.entry("features").or_insert_with(toml_edit::table).as_table_like_mut();
        features.ok_or("`features` is not a table.")?.insert("network_proxy", toml_edit::value(true));
        profile += "\n[permissions.census.network]\nenabled = true\n\n[permissions.census.network.domains]\n";
        profile += &lines(sites, "allow");
    }
    let after = rules::appended(path.clone(), Some(document.to_string()), &profile, "\n").after;
    Ok(vec![Edit::new(path, before, after)])
}
