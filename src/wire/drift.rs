//! Findings about config that no longer holds the plan.

use super::{Difference, How, Plan, Program, Wiring};
use crate::hosts::adapter::Registry;
use crate::hosts::hook_folder::HookFolder;
use crate::hosts::{Host, Launch};
use crate::model::{Cause, Code, Handler, Origin, SurveyedHook};
use crate::policy::Policy;

pub fn drift(launch: Launch, host: &'static dyn Host, policy: &Policy, hooks: &[SurveyedHook]) -> Vec<Cause> {
    let plan = Plan::new(launch, policy, Program::Any);
    let adapts =
        |hook: &SurveyedHook| hook.inspection.programs.iter().any(|program| program.adapter.is_some());
    let is_out_of_sight = || {
        launch.machine.project_only()
            && matches!(host.bridge().registry(launch), Registry::Files(HookFolder { shared: Some(_), .. }))
    };
    if (plan.is_empty() && !hooks.iter().any(adapts)) || is_out_of_sight() {
        return Vec::new();
    }
    // A file that cannot be parsed has a finding of its own.
    let differences = Wiring::of(launch, host, &plan).map(|wiring| wiring.differences).unwrap_or_default();
    let cause = |Difference { guard, how, file }: Difference| {
        let is_it = |hook: &&SurveyedHook| {
            let mut adapters = hook.inspection.programs.iter().filter_map(|program| program.adapter.as_ref());
            adapters.any(|adapter| adapter.name.as_ref() == Some(&guard))
        };
        let in_file = hooks.iter().filter(is_it).find(|hook| hook.hook.origin.path() == file);
        let in_policy = || {
            policy.origin_of(
                policy
                    .file()
                    .guard
                    .iter()
                    .find(|it| it.get_ref().run.is_some() && it.get_ref().name == guard)?,
            )
        };
        // A start in a subfolder finds the entry further up, and an administrator may have moved it.
        let is_own = |hook: &SurveyedHook| match &hook.hook.handler {
            Handler::Command(command) => command.text.contains(&format!("--host {}", host.id())),
            Handler::Module { .. } | Handler::Http { .. } | Handler::McpTool { .. } | Handler::Model => true,
        };
        let name = &host.table().name;
        let (text, at) = match (how, in_file) {
            (How::Missing, None) if hooks.iter().filter(is_it).any(is_own) => return None,
            (How::Missing, None) => {
                (format!("`{guard}` is planned, and is not wired for {name}."), in_policy())
            }
            (How::Missing | How::Changed, _) => (
                format!("`{guard}` is not wired for {name} as the plan says."),
                in_file.map(|it| it.anchor().clone()),
            ),
            (How::Unplanned, _) => (
                format!("{name} has an entry for `{guard}` that the plan lacks."),
                in_file.map(|it| it.anchor().clone()),
            ),
        };
        Some(Cause::new(Code::WIRING_DRIFT, text).at(at.unwrap_or_else(|| Origin::file(file))))
    };
    differences.into_iter().filter_map(cause).collect()
}
