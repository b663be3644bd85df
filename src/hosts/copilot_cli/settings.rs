//! Settings files, with the hooks that are inline in them.

use std::path::Path;

use super::files::{ownership_fault, read_folder};
use super::hooks::{Provider, Reader, shape_flaw};
use super::session::{LENIENT_JSON, STRICT_JSON};
use crate::hosts::kit::Document;
use crate::hosts::kit::shape::shapes;
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::Os;
use crate::model::{Code, Fact, OsSandbox, Scope};
use crate::syntax::document::{Format, Member, Node};

/// Weakest first.
const PROJECT_FILES: [(&str, Scope); 4] = [
    (".claude/settings.json", Scope::Project),
    (".claude/settings.local.json", Scope::Local),
    (".github/copilot/settings.json", Scope::Project),
    (".github/copilot/settings.local.json", Scope::Local),
];

/// The files that the host accepts.
pub struct Settings {
    pub managed: Option<Node>,
    /// What can be read of a managed file that the host refuses.
    pub refused_managed: Option<Node>,
    pub user: Option<Node>,
    /// Weakest first. Empty in a folder that is not trusted.
    pub project: Vec<Node>,
}

impl Settings {
    pub fn read(reader: &mut Reader) -> Self {
        let session = reader.session;
        let (managed, refused_managed) = read_managed(reader);
        let provider = Provider::new(Scope::User, Fact::yes("The user's settings load in every folder."));
        let user = read_layer(reader, &session.config.join("settings.json"), LENIENT_JSON, &provider);
        let trust = session.hook_trust();
        // These hooks run between those of the user's settings and those of the project's.
        read_folder(
            reader,
            &session.root.join(".github/hooks"),
            &Provider::new(Scope::Project, trust.clone()),
        );
        let mut project = Vec::new();
        for (name, scope) in PROJECT_FILES {
            let provider =
                Provider { claude_file: name.starts_with(".claude"), ..Provider::new(scope, trust.clone()) };
            let layer = read_layer(reader, &session.root.join(name), STRICT_JSON, &provider);
            project.extend(layer.filter(|_| !trust.is_no()));
        }
        Self { managed, refused_managed, user, project }
    }

    pub fn of_user(&self, key: &str) -> Option<&Member> {
        self.user.as_ref()?.member(key)
    }

    pub fn of_project(&self, key: &str) -> Option<&Member> {
        self.project.iter().rev().find_map(|layer| layer.member(key))
    }

    /// Weakest first.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.user.iter().chain(&self.project).chain(&self.managed)
    }

    /// The strongest layer's `name` in the object under `key`.
    pub fn entry(&self, key: &str, name: &str) -> Option<&Member> {
        self.layers().rev().find_map(|layer| layer.get(key)?.member(name))
    }

    pub fn os_sandbox(&self) -> Option<OsSandbox> {
        let switch = self
            .managed
            .iter()
            .chain(&self.user)
            .find_map(|layer| layer.get("sandbox")?.member("enabled"))?;
        let no_bypass = self.entry("sandbox", "allowBypass").is_some_and(|bypass| bypass.is(false));
        let bypass = if no_bypass { "" } else { ", or one command is allowed to bypass it" };
        (switch.is(true)).then(|| OsSandbox {
            at: switch.origin(),
            limits: "the shell's file and network access, optionally local MCP and LSP servers, and file tools by best effort"
                .to_owned(),
            off_when: format!("`/sandbox disable` is run{bypass}, unless managed policy forbids that"),
        })
    }
}

/// One invalid hook entry costs a settings file everything in it.
fn read_layer(reader: &mut Reader, path: &Path, format: Format, provider: &Provider) -> Option<Node> {
    reader.setup.config_files.push(path.to_owned());
    let Document { node, flaw } = reader.load(path, format)?;
    let (shape, node) = match provider {
        Provider { scope: Scope::User, .. } => ("UserSettings", node),
        Provider { claude_file: true, .. } => ("ClaudeSettings", in_camel_case(&node)),
        Provider { .. } => ("RepositorySettings", in_camel_case(&node)),
    };
    let flaw = flaw.or_else(|| shapes!("copilot-cli").flaw(shape, &node)).or_else(|| shape_flaw(&node));
    let hooks = node.get("hooks");
    if let Some(flaw) = flaw.or_else(|| reader.entry_flaw(hooks?)) {
        reader.drop_file(flaw, hooks, provider);
        return None;
    }
    match hooks {
        Some(hooks) if provider.scope == Scope::User => reader.register_file(&node, hooks, provider),
        Some(hooks) => reader.register(hooks, provider),
        None => {}
    }
    Some(node)
}

/// A project may spell its settings in snake case too.
fn in_camel_case(file: &Node) -> Node {
    let camel = |key: &str| {
        let mut words = key.split('_').map(str::to_owned);
        let first = words.next().unwrap_or_default();
        words.fold(first, |key, mut word| {
            word.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
            key + &word
        })
    };
    let is_kept = |it: &Member| !it.key.contains('_') || file.get(&camel(&it.key)).is_none();
    file.with_members(|it| is_kept(it).then(|| (camel(&it.key), it.value.clone())))
}

/// The managed settings, as accepted or else as refused.
fn read_managed(reader: &mut Reader) -> (Option<Node>, Option<Node>) {
    let machine = reader.session.machine;
    let elsewhere =
        if machine.os() == Os::Linux { "GitHub's servers" } else { "MDM, the registry or GitHub's servers" };
    reader.setup.assumptions.push(format!("No managed settings from {elsewhere} turn hooks off."));
    let path = COPILOT_CLI.place(machine, "managed").join("managed-settings.json");
    reader.setup.config_files.push(path.clone());
    let Some(Document { node, flaw }) = reader.load(&path, STRICT_JSON) else { return (None, None) };
    let text = "Copilot CLI refuses the managed settings because of {flaw}.";
    let invalid = flaw.map(|flaw| flaw.cause(Code::FILE_DROPPED, text));
    match ownership_fault(machine, &path).or(invalid) {
        Some(cause) => {
            reader.setup.findings.push(cause);
            (None, Some(node))
        }
        None => (Some(node), None),
    }
}
