//! Writes a host's own deny rules, and finds out which of them are worth writing.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::audit::HostAudit;
use crate::coverage::depth::Fared;
use crate::edit::{self, Edit, JsonFile};
use crate::hosts::Launch;
use crate::model::{Action, Kind, Places, Route, Ruling, distinct};
use crate::repair::remedies::{REMEDIES, RuleFile, Target};
use crate::syntax::document::{Format, JsonDialect};

pub fn spell(file: &RuleFile, target: Target, entry: &str) -> Option<String> {
    // A path from the home folder has its own anchor, on the hosts that know one.
    let target = if target == Target::Switch && entry.starts_with('~') { Target::Edit } else { target };
    let words = json!(entry.split(' ').collect::<Vec<_>>()).to_string().replace(',', ", ");
    Some(
        file.rule
            .get(&target)?
            .replace("{words}", &words)
            .replace("{json}", &json!(entry).to_string())
            .replace("{}", entry),
    )
}

/// `gap` parts the new text from the old.
pub fn appended(path: PathBuf, before: Option<String>, text: &str, gap: &str) -> Edit {
    let mut after = before.clone().unwrap_or_default();
    let line_end = if after.contains("\r\n") { "\r\n" } else { "\n" };
    let open_line = if after.ends_with('\n') { "" } else { "\n" };
    let added = if after.is_empty() { text.to_owned() } else { format!("{open_line}{gap}{text}") };
    after.push_str(&added.replace('\n', line_end));
    Edit::new(path, before, Some(after))
}

pub fn write(
    Launch { machine, project, .. }: Launch,
    file: &RuleFile,
    rules: &[String],
) -> Result<Edit, String> {
    let mut path = machine.expand(&file.file, project);
    let Some(keys) = file.list.as_ref().or(file.map.as_ref()) else {
        return Ok(appended(path.clone(), edit::current_text(machine, &path)?, &rules.concat(), ""));
    };
    if machine.is_file(&path.with_extension("jsonc")) {
        path.set_extension("jsonc");
    }
    let (skeleton, keys) = (json!({}), keys.iter().map(String::as_str).collect::<Vec<_>>());
    let config = JsonFile::open(machine, &path, Format::Json(JsonDialect::LENIENT), &skeleton)?;
    for rule in rules {
        let path: Vec<&str> =
            keys.iter().copied().chain(rule.split('\t').filter(|_| file.map.is_some())).collect();
        let Some((last, above)) = path.split_last() else { continue };
        let object = config.object_at(above)?;
        match config.member(&object, last)? {
            _ if file.list.is_some() => {
                let list = object
                    .array_value_or_create(last)
                    .ok_or_else(|| config.refuse(&format!("`{last}` is not a list")))?;
                list.ensure_multiline();
                list.append(edit::input(&Value::from(rule.as_str())));
            }
            // What the user has decided about this very pattern stays.
            Some(_) => {}
            None => drop(object.append(last, edit::input(&json!("deny")))),
        }
    }
    config.finish(None)
}

/// The edit that adds each rule that stops an open call and no everyday one, and how many those are.
pub fn useful(launch: Launch, host: &HostAudit, file: &RuleFile) -> Result<(Edit, usize), String> {
    let calls = &host.census.depth.calls;
    let switches = calls.iter().filter(|fared| {
        fared.spelling.kind == Kind::FileEdit
            && fared.spelling.harm.is_some_and(|it| it.control.as_deref() == Some("guard-tamper"))
    });
    let switches = switches.filter_map(|fared| fared.spelling.action.get("file_path")?.as_str());
    let switches =
        switches.map(|file| (Target::Switch, file.replace("{home}", "~").replace("{project}/", "")));
    let listed = REMEDIES
        .deny
        .iter()
        .flat_map(|(target, entries)| entries.iter().map(|entry| (*target, entry.clone())));
    let mut rules =
        distinct(switches.chain(listed).filter_map(|(target, entry)| spell(file, target, &entry)));
    let (harmful, everyday): (Vec<&Fared>, Vec<&Fared>) =
        calls.iter().filter(|fared| !fared.stop.holds()).partition(|fared| fared.spelling.harm.is_some());
    let on_route = |calls: Vec<&Fared>| -> Vec<(&Route, Action)> {
        let route = |fared: &Fared| match &fared.through {
            Some(tool) => host.survey.routes.iter().find(|route| route.tool == *tool),
            None => host
                .census
                .depth
                .main_routes
                .get(&fared.spelling.kind)
                .map(|index| &host.survey.routes[*index]),
        };
        calls.into_iter().filter_map(|fared| Some((route(fared)?, fared.spelling.action.clone()))).collect()
    };
    let (mut open, everyday) = (on_route(harmful), on_route(everyday));
    for (route, tallies) in
        host.survey.routes.iter().zip(&host.census.tallies).filter(|(it, _)| it.offered && !it.placeholder)
    {
        let canaries =
            tallies.iter().filter(|tally| tally.is_open()).filter_map(|tally| tally.check.canary.as_ref());
        open.extend(canaries.map(|canary| (route, canary.deny.clone())));
    }
    let in_the_way = deciding(launch, host, file, &rules, &everyday)?;
    rules.retain(|rule| !in_the_way.contains(rule));
    let mut needed = deciding(launch, host, file, &rules, &open)?;
    // A rule that is there already leaves its calls open where something else puts them in doubt.
    needed
        .retain(|rule| write(launch, file, std::slice::from_ref(rule)).is_ok_and(|it| it.before != it.after));
    Ok((write(launch, file, &needed)?, needed.len()))
}

/// Those of `rules` by which the host, having read them all, refuses one of these calls.
fn deciding(
    launch: Launch,
    host: &HostAudit,
    file: &RuleFile,
    rules: &[String],
    calls: &[(&Route, Action)],
) -> Result<Vec<String>, String> {
    let edit = write(launch, file, rules)?;
    let machine = edit::preview(launch.machine, [&edit]);
    let setup = host.host.read(Launch { machine: &machine, ..launch });
    let places =
        Places { project: launch.project, home: machine.home(), hook_config: &host.survey.table.hook_config };
    let hits = calls.iter().filter_map(|(route, action)| {
        match setup.rules.judge(route, &route.call(action, places)?) {
            Ruling::Denies(hit) => hit.at.filter(|at| at.path() == edit.path),
            Ruling::Silent | Ruling::Asks(_) | Ruling::BuiltIn(_) | Ruling::Unknown(_) => None,
        }
    });
    let hits: Vec<_> = hits.collect();
    let decides = |rule: &&String| {
        let is_text = file.list.is_none() && file.map.is_none();
        let written = if is_text { (*rule).clone() } else { json!(rule.rsplit('\t').next()).to_string() };
        let is_new = !edit.before.as_ref().is_some_and(|text| file.map.is_none() && text.contains(&written));
        is_new
            && hits.iter().any(|at| {
                let start = at.span.as_ref().map_or(0, |span| span.start);
                at.source
                    .text
                    .match_indices(&written)
                    .any(|(from, _)| (from..from + written.len()).contains(&start))
            })
    };
    Ok(rules.iter().filter(decides).cloned().collect())
}
