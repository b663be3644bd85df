//! Adds to each registration what it starts and what it is for.

use std::collections::HashMap;

use super::Request;
use crate::adapter::{credit, shim};
use crate::hosts::{ClaudeCode, Host};
use crate::inspect::command::body;
use crate::inspect::{catalogue, intent};
use crate::machine::sha256;
use crate::model::{
    Basis, Cause, Code, Hook, HostTable, Identity, Inspection, Phase, Program, Purpose, Severity, Supply,
    SurveyedHook, Usage,
};
use crate::policy::GuardEntry;
use crate::text::words;
use crate::wire;

pub(super) fn survey(
    request: &Request,
    host: &dyn Host,
    hooks: Vec<Hook>,
    usage: &Usage,
) -> Vec<SurveyedHook> {
    let table = host.table();
    let mut seen = HashMap::<String, usize>::new();
    let surveyed = |hook: Hook| {
        let hook = shim::in_its_phase(request.launch, hook);
        let inspection = (request.steps.inspect)(request.launch, table, &hook);
        let mut declared_by = Vec::new();
        let identity =
            Subject { request, table, hook: &hook, inspection: &inspection }.identify(&mut declared_by);
        let id = id(request, table, &hook);
        let copies = seen.entry(id.clone()).and_modify(|copies| *copies += 1).or_insert(1);
        let id = if *copies == 1 { id } else { format!("{id}-{copies}") };
        let record = usage.hooks.get(&hook.handler.text()).cloned();
        let hook = SurveyedHook {
            id,
            hook,
            inspection,
            identity,
            declared_by,
            record,
            may_sway: Vec::new(),
            tests_for: Vec::new(),
            files: Default::default(),
        };
        let may_sway = crate::inspect::sway::suspicions(request.launch, table, &hook);
        SurveyedHook { may_sway, tests_for: intent::tools_tested(request.launch, table, &hook), ..hook }
    };
    hooks.into_iter().map(surveyed).collect()
}

/// The same in every checkout of the project.
fn id(request: &Request, table: &HostTable, hook: &Hook) -> String {
    let handler = hook.handler.text().replace(&*request.launch.project.to_string_lossy(), ".");
    let parts =
        serde_json::json!([table.id, hook.scope, hook.plugin, hook.event, hook.matcher.text, handler]);
    sha256(parts.to_string())[..12].to_owned()
}

struct Subject<'a> {
    request: &'a Request<'a>,
    table: &'a HostTable,
    hook: &'a Hook,
    inspection: &'a Inspection,
}

impl Subject<'_> {
    fn identify(&self, declared_by: &mut Vec<usize>) -> Identity {
        let programs = &self.inspection.programs;
        let mut identity = match programs.as_slice() {
            [] => self.identify_one(None, declared_by),
            [only] => self.identify_one(Some(only), declared_by),
            _ => combined(
                programs.iter().map(|program| self.identify_one(Some(program), declared_by)).collect(),
            ),
        };
        if self.inspection.inert {
            let name = identity.purpose.name().unwrap_or("a command that cannot refuse").to_owned();
            identity.purpose = Purpose::Known { name, basis: Basis::Catalogue, supplies: Vec::new() };
        }
        identity
    }

    /// A declaration replaces what the catalogue says, except that the guard is switched off.
    fn identify_one(&self, program: Option<&Program>, declared_by: &mut Vec<usize>) -> Identity {
        let Self { request, table, hook, inspection } = *self;
        let adapter = program.and_then(|program| program.adapter.as_deref());
        let look_up = |table: &HostTable, hook: &Hook| {
            catalogue::identify(request.launch, table, hook, inspection, program)
        };
        let mut identity = match adapter {
            Some(adapter) => {
                credit::carried(look_up(ClaudeCode.table(), &credit::as_claudes(hook)), adapter, table)
            }
            None => look_up(table, hook),
        };
        let is_planned = |entry: &GuardEntry| {
            adapter.is_some_and(|it| wire::is_planned(request.launch, request.policy, entry, it))
        };
        let mut entries = Vec::new();
        for (index, entry) in self.request.policy.declarations(&self.hook.handler.text(), program, is_planned)
        {
            declared_by.push(index);
            match self.outdated(entry, program) {
                Some(cause) => {
                    let at = self.request.policy.origin_of(&self.request.policy.file().guard[index]);
                    identity.findings.push(Cause { at, ..cause });
                }
                None => entries.push(entry),
            }
        }
        let Some(first) = entries.first() else { return identity };
        identity.findings.retain(|cause| cause.code != Code::PRODUCT_UNCONFIRMED);
        // Under `--root` an empty file may stand in for a program, but not for a guard that the policy vouches for.
        let script = program.and_then(|it| it.path.as_deref()).filter(|_| request.launch.machine.is_rooted());
        if hook.phase == Phase::PreAction && !inspection.installed.is_no() {
            identity.findings.extend(script.and_then(|path| body::emptiness(request.launch.machine, path)));
        }
        let is_off = |cause: &&Cause| {
            cause.code.severity == Severity::Fault && cause.code != Code::DECLARATION_OUTDATED
        };
        let doubt = identity.findings.iter().find(is_off);
        let supplies = entries
            .iter()
            .filter_map(|entry| credit::within_kinds(entry.supply()?, adapter))
            .map(|supply| Supply { doubt: doubt.cloned(), ..supply });
        identity.purpose =
            Purpose::Known { name: first.name.clone(), basis: Basis::Declared, supplies: supplies.collect() };
        identity
    }

    fn outdated(&self, entry: &GuardEntry, program: Option<&Program>) -> Option<Cause> {
        let pinned = entry.sha256.as_deref()?;
        let text =
            match program.and_then(|program| self.request.launch.machine.digest(program.path.as_ref()?)) {
                Some(digest) if digest.eq_ignore_ascii_case(pinned) => return None,
                Some(_) => format!(
                    "The script of `{}` no longer has the pinned digest, so the claim is not used.",
                    entry.name
                ),
                None => format!(
                    "`{}` has no file to hold the pinned digest against, so the claim is not used.",
                    entry.name
                ),
            };
        Some(Cause::new(Code::DECLARATION_OUTDATED, text))
    }
}

/// One command with several programs supplies what each does, and an unknown one might supply anything.
fn combined(parts: Vec<Identity>) -> Identity {
    let mut whole = Identity::unknown();
    let (mut names, mut bases, mut all, mut has_unknown) = (Vec::new(), Vec::new(), Vec::new(), false);
    for part in parts {
        whole.findings.extend(part.findings);
        whole.config_files.extend(part.config_files);
        match part.purpose {
            Purpose::Known { name, basis, supplies } => {
                bases.extend((!supplies.is_empty()).then_some(basis));
                all.extend(supplies);
                names.extend((!names.contains(&name)).then_some(name));
            }
            Purpose::Unknown | Purpose::Opaque { .. } => has_unknown = true,
        }
    }
    if has_unknown && all.is_empty() {
        return whole;
    }
    if has_unknown {
        let doubt = Cause::new(
            Code::NOT_INSPECTABLE,
            "Its command also starts a program whose purpose is not known.",
        );
        all.push(Supply {
            controls: vec!["*".to_owned()],
            tools: Vec::new(),
            kinds: Vec::new(),
            doubt: Some(doubt),
        });
    }
    let basis = if bases.contains(&Basis::Declared) { Basis::Declared } else { Basis::Catalogue };
    whole.purpose = Purpose::Known { name: words::list(names), basis, supplies: all };
    whole
}
