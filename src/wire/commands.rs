//! Brings a host's file of command hooks in line with the plan.

use jsonc_parser::cst::{CstArray, CstNode, CstObjectProp};
use serde_json::{Value, json};

use super::quoting::Quoting;
use super::{How, Plan, Wiring};
use crate::adapter::{Invocation, Wired};
use crate::edit::{JsonFile, input};
use crate::hosts::adapter::{CommandFile, Layout, usual_event};
use crate::machine::Machine;
use crate::model::{Kind, Phase, TOOL_CHANNEL};
use crate::syntax::document::Format;

const HOOKS: &str = "hooks";
const MATCHER: &str = "matcher";
/// The matcher of an empty group that holds a position, so that the approvals after it stay valid.
const VACATED: &str = "removed_by_census_wire";

/// A handler that `census wire` keeps: the adapter, with `--name`.
struct Ours {
    entry: usize,
    /// Its place in the entry's `hooks`. Absent where the entry is the handler.
    inner: Option<usize>,
    wired: Wired,
    quoting: Quoting,
}

pub fn register(
    wiring: &mut Wiring,
    machine: &Machine,
    plan: &Plan,
    guards: &[Invocation],
    config: &CommandFile,
) -> Result<(), String> {
    let file = JsonFile::open(machine, &config.path, Format::Json(config.form.dialect), &config.skeleton)?;
    let mut events: Vec<&str> =
        file.value[HOOKS].as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
    for event in guards.iter().flat_map(|guard| events_of(guard, config)) {
        events.extend((!events.contains(&event)).then_some(event));
    }
    for event in events {
        let wanted: Vec<&Invocation> =
            guards.iter().filter(|it| events_of(it, config).contains(&event)).collect();
        let entries = file.value[HOOKS][event].as_array().map_or(&[][..], Vec::as_slice);
        let mut ours = find_ours(entries, config.form.layout);
        ours.retain(|it| plan.owns(&it.wired.invocation));
        if wanted.is_empty() && ours.is_empty() {
            continue;
        }
        let hooks = file.object_at(&[HOOKS])?;
        file.member(&hooks, event)?;
        let list = hooks
            .array_value_or_create(event)
            .ok_or_else(|| file.refuse(&format!("`{event}` is not a list")))?;
        let list = List { machine, config, event, entries, nodes: list.elements(), list };
        list.update(wiring, plan, &wanted, ours).map_err(|why| file.refuse(&why))?;
        file.prune(&[HOOKS, event]);
    }
    wiring.edit(file.finish(plan.undo)?);
    Ok(())
}

fn events_of(guard: &Invocation, config: &CommandFile) -> Vec<&'static str> {
    let phase = guard.phase.unwrap_or(Phase::PreAction);
    let doors = config
        .form
        .shell_side_doors
        .iter()
        .filter(|_| phase == Phase::PreAction && guard.concerns(Kind::Shell));
    usual_event(guard.host, phase).into_iter().chain(doors.map(String::as_str)).collect()
}

fn find_ours(entries: &[Value], layout: Layout) -> Vec<Ours> {
    let ours = |entry, inner, handler: &Value| {
        let (quoting, wired) = Quoting::read(handler["command"].as_str()?)?;
        wired.invocation.name.is_some().then_some(Ours { entry, inner, wired, quoting })
    };
    let in_entry = |(index, entry): (usize, &Value)| match layout {
        Layout::Flat => Vec::from_iter(ours(index, None, entry)),
        Layout::Grouped | Layout::Positional => (entry[HOOKS].as_array().into_iter().flatten().enumerate())
            .filter_map(|(inner, handler)| ours(index, Some(inner), handler))
            .collect(),
    };
    entries.iter().enumerate().flat_map(in_entry).collect()
}

/// One event's entries, as they were read and as they can be edited.
struct List<'a> {
    machine: &'a Machine,
    config: &'a CommandFile,
    event: &'a str,
    entries: &'a [Value],
    nodes: Vec<CstNode>,
    list: CstArray,
}

impl List<'_> {
    fn update(
        &self,
        wiring: &mut Wiring,
        plan: &Plan,
        wanted: &[&Invocation],
        mut ours: Vec<Ours>,
    ) -> Result<(), String> {
        let path = &self.config.path;
        let (mut appended, mut displaced) = (Vec::new(), Vec::new());
        for guard in wanted {
            let position = ours.iter().position(|it| it.wired.invocation.name == guard.name);
            let present = position.map(|index| ours.remove(index));
            let wired = plan.wired(guard, present.as_ref().map(|it| &it.wired));
            let kept = present.as_ref().map(|it| it.quoting).filter(|_| plan.fits_any_machine());
            let quoting = kept.unwrap_or_else(|| Quoting::needed(self.machine, self.config, &wired));
            let entry = self.entry_for(&wired, quoting)?;
            let Some(present) = present else {
                wiring.differs(guard.name.as_deref(), How::Missing, path);
                appended.push(entry);
                continue;
            };
            let written = &self.entries[present.entry];
            let is_shared = written[HOOKS].as_array().is_some_and(|all| all.len() > 1);
            let node = &self.nodes[present.entry];
            let is_changed = match present.inner {
                // Somebody added hooks to the group, and its matcher is now theirs too.
                Some(_) if is_shared && written[MATCHER] != entry[MATCHER] => {
                    displaced.push(present);
                    appended.push(entry);
                    true
                }
                Some(inner) => {
                    let handler = self.handlers(present.entry).into_iter().nth(inner);
                    let of_handler =
                        handler.is_some_and(|it| merge(&it, &written[HOOKS][inner], &entry[HOOKS][0]));
                    merge(node, written, &entry) || of_handler
                }
                None => merge(node, written, &entry),
            };
            if is_changed {
                wiring.differs(guard.name.as_deref(), How::Changed, path);
            }
        }
        ours.iter().for_each(|it| wiring.differs(it.wired.invocation.name.as_deref(), How::Unplanned, path));
        self.remove(ours.into_iter().chain(displaced).collect());
        for entry in &appended {
            self.list.ensure_multiline();
            self.list.append(input(entry));
        }
        Ok(())
    }

    fn entry_for(&self, wired: &Wired, quoting: Quoting) -> Result<Value, String> {
        let guard = &wired.invocation;
        let phase = guard.phase.unwrap_or(Phase::PreAction);
        let mut entry = serde_json::Map::new();
        if !self.config.form.shell_side_doors.iter().any(|door| door == self.event) {
            entry.extend(matcher(guard, self.config).map(|matcher| (MATCHER.to_owned(), matcher.into())));
        }
        let in_powershell = matches!(quoting, Quoting::PowerShell);
        let handler =
            self.config.form.handler(&quoting.line(wired)?, phase, guard.host_time_limit(), in_powershell);
        match (handler, self.config.form.layout) {
            (Value::Object(handler), Layout::Flat) => entry.extend(handler),
            (handler, _) => drop(entry.insert(HOOKS.to_owned(), json!([handler]))),
        }
        Ok(entry.into())
    }

    fn handlers(&self, entry: usize) -> Vec<CstNode> {
        let handlers = self.nodes[entry].as_object().and_then(|group| group.array_value(HOOKS));
        handlers.map(|list| list.elements()).unwrap_or_default()
    }

    /// From the end, so that it is known whether anything that stays comes later.
    fn remove(&self, gone: Vec<Ours>) {
        let vacated = json!({MATCHER: VACATED, HOOKS: []});
        let mut holds_position = false;
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let here: Vec<&Ours> = gone.iter().filter(|ours| ours.entry == index).collect();
            let handlers = self.handlers(index);
            let is_emptied = !here.is_empty() && here.len() >= handlers.len();
            if is_emptied && holds_position {
                node.as_object().and_then(|group| group.replace_with(input(&vacated)));
            } else if is_emptied || (self.entries[index] == vacated && !holds_position) {
                node.clone().remove();
            } else {
                here.iter().filter_map(|ours| handlers.get(ours.inner?).cloned()).for_each(CstNode::remove);
                holds_position = self.config.form.layout == Layout::Positional;
            }
        }
    }
}

/// Sets the keys that census writes, and keeps the user's own keys and comments. Says whether any differed.
fn merge(node: &CstNode, written: &Value, wanted: &Value) -> bool {
    let (Some(object), Some(members)) = (node.as_object(), wanted.as_object()) else { return false };
    let keys =
        members.keys().map(String::as_str).filter(|key| ![HOOKS, MATCHER].contains(key)).chain([MATCHER]);
    let differing: Vec<&str> = keys.filter(|key| written.get(key) != wanted.get(key)).collect();
    for key in &differing {
        // Of a duplicate, the host would take the one that is not set here.
        let mut named =
            object.properties().into_iter().filter(|it| it.decoded_name().as_deref() == Some(key));
        match (named.next(), wanted.get(key)) {
            (Some(member), Some(value)) => member.set_value(input(value)),
            (None, Some(value)) => drop(object.append(key, input(value))),
            (member, None) => member.into_iter().for_each(CstObjectProp::remove),
        }
        named.for_each(CstObjectProp::remove);
    }
    !differing.is_empty()
}

/// `None` selects every tool. Only the table's tools can be listed, so for the other kinds the adapter chooses.
fn matcher(guard: &Invocation, config: &CommandFile) -> Option<String> {
    let kinds = guard.all_kinds();
    if kinds.iter().any(|kind| matches!(kind, Kind::Mcp | Kind::Unknown | Kind::Other)) {
        return None;
    }
    let routes: Vec<_> = guard.host.table().routes().filter(|route| kinds.contains(&route.kind)).collect();
    let seen = routes.iter().flat_map(|route| &route.sightings).filter(|seen| seen.channel == TOOL_CHANNEL);
    let mut names: Vec<&str> = Vec::new();
    for name in seen.filter_map(|seen| seen.names.first()) {
        names.extend((!names.contains(&name.as_str())).then_some(name.as_str()));
    }
    (!names.is_empty()).then(|| config.form.matcher(&names))
}
