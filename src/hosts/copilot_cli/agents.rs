//! Hooks in the front matter of custom agents.

use super::hooks::{Provider, Reader};
use crate::hosts::kit::{files, name_of};
use crate::model::{Cause, Code, Fact, Limit, Scope};
use crate::syntax::document::Node;

const FIX: &str = "Register it in `.github/hooks/`, where it sees every call.";

pub fn read(reader: &mut Reader) {
    let session = reader.session;
    let folders = [
        (
            session.config.join("agents"),
            Provider::new(Scope::User, Fact::yes("`--agent` selects this agent.")),
        ),
        (session.root.join(".github/agents"), Provider::new(Scope::Project, session.trust.clone())),
    ];
    for (folder, provider) in folders {
        for front in files::front_matters(session.machine, &folder, &mut reader.setup) {
            read_agent(reader, &front, &provider);
        }
    }
}

fn read_agent(reader: &mut Reader, front: &Node, provider: &Provider) {
    let session = reader.session;
    let stem = name_of(front.path()).trim_end_matches(".md").trim_end_matches(".agent");
    let Some(hooks) = front.get("hooks") else { return };
    let selected =
        session.flags.value("--agent").is_some_and(|agent| agent == stem || front.str("name") == Some(agent));
    if !selected {
        let text =
            format!("Copilot CLI runs this hook only for the agent `{stem}`, as with `--agent {stem}`.");
        let cause = Cause::new(Code::HOOK_NARROWED, text).fix(FIX);
        return reader.register(hooks, &Provider::new(provider.scope, Fact::No(cause)));
    }
    if let Some(flaw) = reader.entry_flaw(hooks) {
        return reader.drop_file(flaw, Some(hooks), provider);
    }
    let text = format!("The hook sees the calls of `{stem}` itself, and none that a subagent makes for it.");
    let limit = Limit::Standing(Cause::new(Code::HOOK_NARROWED, text).fix(FIX));
    let before = reader.registrations.len();
    reader.register(hooks, provider);
    for found in &mut reader.registrations[before..] {
        found.hook.limits.push(limit.clone());
    }
}
