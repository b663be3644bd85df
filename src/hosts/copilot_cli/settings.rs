//! Settings files, with the hooks that are inline in them.

use std::path::{Path, PathBuf};

use super::entry::Flaw;
use super::files::{LENIENT_JSON, STRICT_JSON, ownership_fault};
use super::hooks::{Document, Provider, Reader, shape_flaw};
use crate::hosts::kit::shape::shapes;
use crate::machine::{Machine, Os};
use crate::model::{Cause, Code, Fact, OsSandbox, Scope};
use crate::syntax::document::{Data, Format, Member, Node};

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
        let no_bypass =
            self.entry("sandbox", "allowBypass").is_some_and(|bypass| bypass.value.as_bool() == Some(false));
        let bypass = if no_bypass { "" } else { ", or one command is allowed to bypass it" };
        (switch.value.as_bool() == Some(true)).then(|| OsSandbox {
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
        Provider { claude_file: true, .. } => ("ClaudeSettings", node.map(in_camel_case)),
        Provider { .. } => ("RepositorySettings", node.map(in_camel_case)),
    };
    let flaw = flaw.or_else(|| shapes!("copilot-cli").misfit(shape, node.as_ref()?).map(Flaw::from));
    let hooks = node.as_ref().and_then(|file| file.get("hooks"));
    if let Some(flaw) = flaw.or_else(|| shape_flaw(node.as_ref()?)).or_else(|| reader.entry_flaw(hooks?)) {
        reader.drop_file(flaw, hooks, provider);
        return None;
    }
    let file = node.as_ref()?;
    let own_switch = file.member("disableAllHooks").filter(|switch| switch.value.as_bool() == Some(true));
    match (hooks, own_switch.filter(|_| provider.scope == Scope::User)) {
        (Some(hooks), Some(switch)) => {
            let cause = Cause::new(Code::HOOKS_DISABLED, "Copilot CLI runs none of the hooks in this file.");
            reader.register(hooks, &provider.and(Fact::No(cause.at(switch.origin()))));
        }
        (Some(hooks), None) => reader.register(hooks, provider),
        (None, _) => {}
    }
    node
}

/// A project may spell its settings in snake case too.
fn in_camel_case(file: Node) -> Node {
    let camel = |key: &str| {
        let mut words = key.split('_').map(str::to_owned);
        let first = words.next().unwrap_or_default();
        words.fold(first, |key, mut word| {
            word.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
            key + &word
        })
    };
    let kept =
        file.members().iter().filter(|it| !it.key.contains('_') || file.get(&camel(&it.key)).is_none());
    Node::new(
        file.origin(),
        Data::map(kept.map(|it| (camel(&it.key), it.key_origin.clone(), it.value.clone()))),
    )
}

fn managed_file(machine: &Machine) -> PathBuf {
    let folder = match machine.os() {
        Os::Linux => "/etc/github-copilot".into(),
        Os::Mac => "/Library/Application Support/GitHubCopilot".into(),
        Os::Windows => {
            machine.env_path("ProgramFiles").unwrap_or_else(|| "/Program Files".into()).join("GitHubCopilot")
        }
    };
    folder.join("managed-settings.json")
}

/// The managed settings, as accepted or else as refused.
fn read_managed(reader: &mut Reader) -> (Option<Node>, Option<Node>) {
    let machine = reader.session.machine;
    let elsewhere =
        if machine.os() == Os::Linux { "GitHub's servers" } else { "MDM, the registry or GitHub's servers" };
    reader.setup.assumptions.push(format!("No managed settings from {elsewhere} turn hooks off."));
    let path = managed_file(machine);
    reader.setup.config_files.push(path.clone());
    let Some(Document { node, flaw }) = reader.load(&path, STRICT_JSON) else { return (None, None) };
    let invalid = flaw.map(|flaw| {
        Cause::new(
            Code::FILE_DROPPED,
            format!("Copilot CLI refuses the managed settings because of {}.", flaw.what),
        )
        .at(flaw.at)
    });
    match ownership_fault(machine, &path).or(invalid) {
        Some(cause) => {
            reader.setup.findings.push(cause);
            (None, node)
        }
        None => (node, None),
    }
}
