//! The settings files of one start, and how their values combine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::hooks::written_twice;
use super::managed;
use super::provider::Provider;
use super::reader::{Layer, Reader};
use super::schema;
use super::session::{SETTINGS, Session};
use crate::hosts::Launch;
use crate::hosts::kit::Document;
use crate::hosts::kit::environment::is_on;
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::{Os, normalize};
use crate::model::{Cause, Fact, RuleHit, Scope};
use crate::syntax::document::{Data, Member, Node};

pub struct Settings {
    /// Strongest first.
    layers: Vec<Layer>,
    /// Files that the host goes on without, for explaining what they would have enabled.
    pub lost: Vec<(Node, Cause)>,
}

/// Some of the layers, strongest first.
#[derive(Clone, Copy)]
pub struct View<'a> {
    layers: &'a [Layer],
    with_doubtful: bool,
}

impl Settings {
    pub fn read(reader: &mut Reader) -> Self {
        let session = reader.session;
        let mut settings = Self { layers: managed::read(reader), lost: Vec::new() };
        if let Some(file) =
            session.flags.value("--settings").and_then(|value| reader.load_argument("--settings", value))
        {
            settings.add(reader, file, Scope::Flag, Fact::yes("Claude Code loads it from `--settings`."));
        }
        for (scope, path) in files(session) {
            if let Some(file) = reader.load(&path, SETTINGS) {
                settings.add(reader, file, scope, session.reads(scope.as_str()));
            }
            reader.setup.config_files.push(path);
        }
        settings
    }

    fn add(&mut self, reader: &mut Reader, Document { node, flaw }: Document, scope: Scope, live: Fact) {
        let flaw =
            flaw.or_else(|| schema::guard_flaw(&node)).or_else(|| schema::shapes().flaw("Settings", &node));
        let lost = "the whole file, with its hooks, rules and plugins,";
        let provider = reader.unless_flawed(&Provider::new(scope, live), flaw, lost);
        reader.register_file(&node, &provider);
        let live = provider.live;
        if let Fact::No(cause) = live {
            self.lost.push((node, cause));
            return;
        }
        let twice = ["hooks", "permissions"].into_iter().filter_map(|key| written_twice(node.member(key)?));
        reader.setup.findings.extend(CLAUDE_CODE.pitfalls("settings", &node).chain(twice));
        self.layers.push(Layer { scope, node, live });
    }

    /// The layers that the host is known to load.
    pub fn certain(&self) -> View<'_> {
        View { layers: &self.layers, with_doubtful: false }
    }

    /// Those, and managed layers that a source which census cannot read may replace.
    pub fn possible(&self) -> View<'_> {
        View { layers: &self.layers, with_doubtful: true }
    }
}

/// The local, project and user files, strongest first.
pub fn files(session: &Session) -> Vec<(Scope, PathBuf)> {
    let Session { machine, start, .. } = *session;
    let root = session.project_key();
    let owner = |path| machine.stat(path).map(|stat| stat.owner);
    let is_foreign = || owner(root).zip(owner(machine.home())).is_some_and(|(root, home)| root != home);
    let reads_root = root != start && machine.os() != Os::Windows && root != machine.home() && !is_foreign();
    let local = |folder: &Path| (Scope::Local, folder.join(".claude/settings.local.json"));
    let (project, user) = (start.join(".claude/settings.json"), session.config.join("settings.json"));
    let mut files: Vec<_> = reads_root.then(|| local(root)).into_iter().chain([local(start)]).collect();
    files.extend((project != user).then_some((Scope::Project, project)));
    files.push((Scope::User, user));
    files
}

impl Layer {
    /// What a single leading `/` stands for in this file's path rules.
    pub fn rule_root<'a>(&'a self, session: &'a Session) -> &'a Path {
        let own_folder = self.node.path().parent().filter(|folder| folder.has_root());
        match self.scope {
            Scope::User | Scope::Flag => own_folder.unwrap_or(session.start),
            Scope::Managed | Scope::Project | Scope::Local | Scope::Plugin => session.start,
        }
    }
}

impl<'a> View<'a> {
    pub fn iter(self) -> impl DoubleEndedIterator<Item = &'a Layer> {
        self.layers.iter().filter(move |layer| self.with_doubtful || layer.live.is_yes())
    }

    /// Each layer's entry for a key, strongest first.
    pub fn all(self, key: &'a str) -> impl Iterator<Item = (Scope, &'a Member)> {
        self.iter().filter_map(move |layer| Some((layer.scope, layer.node.member(key)?)))
    }

    pub fn managed(self, key: &'a str) -> Option<&'a Member> {
        self.all(key).find(|(scope, _)| *scope == Scope::Managed).map(|(_, member)| member)
    }

    /// The strongest layer's value of a boolean.
    pub fn switch(self, key: &'a str) -> Option<(Scope, &'a Member)> {
        self.all(key).find(|(_, member)| member.value.as_bool().is_some())
    }

    /// A managed restriction that is on. A value of the wrong type turns it on too.
    pub fn lock(self, key: &'a str) -> Option<&'a Member> {
        self.managed(key).filter(|member| member.value.as_bool() != Some(false))
    }

    /// `strictPluginOnlyCustomization`, if it takes in this kind of thing.
    pub fn plugins_only(self, kind: &str) -> Option<&'a Member> {
        let lock = self.lock("strictPluginOnlyCustomization");
        lock.filter(|lock| !lock.value.is_list() || lock.value.strings().any(|listed| listed == kind))
    }

    /// The `env` blocks, strongest first.
    fn env_blocks(self, session: &'a Session) -> impl Iterator<Item = (Scope, &'a Node)> {
        let state = session.state.as_ref().and_then(|state| state.get("env")).map(|env| (Scope::User, env));
        let earlier = session.earlier_env.iter().map(|block| (Scope::User, block));
        self.all("env").map(|(scope, member)| (scope, &member.value)).chain(earlier).chain(state)
    }

    /// The blocks that can steer the host itself. A project's own files cannot.
    fn steering_blocks(self, session: &'a Session) -> impl Iterator<Item = &'a Node> {
        let is_steering = |(scope, _): &(Scope, &Node)| !matches!(scope, Scope::Project | Scope::Local);
        self.env_blocks(session).filter(is_steering).map(|(_, block)| block)
    }

    /// A variable as the host itself sees it.
    pub fn host_variable(self, session: &'a Session, name: &str) -> Option<String> {
        let set = self.steering_blocks(session).find_map(|block| block.get(name)).map(as_text);
        set.or_else(|| session.machine.env(name).map(str::to_owned)).filter(|value| !value.is_empty())
    }

    /// The session that goes on when an `env` block sets `CLAUDE_CONFIG_DIR`.
    pub fn moved<'s>(self, session: &'a Session, launch: Launch<'s>) -> Option<Session<'s>> {
        let set = self.steering_blocks(session).find_map(|block| block.get("CLAUDE_CONFIG_DIR"))?;
        let config = normalize(&session.start.join(as_text(set)));
        let earlier_env = self.steering_blocks(session).cloned().collect();
        (config != session.config).then(|| Session { config, earlier_env, ..Session::of(launch) })
    }

    /// Whether a command may run in the OS sandbox, where an `ask` rule on all of Bash is passed over.
    pub fn sandbox_approves(self) -> Option<&'a Member> {
        let field = |key| self.all("sandbox").find_map(|(_, sandbox)| sandbox.value.member(key));
        let approves = field("autoAllowBashIfSandboxed").is_none_or(|set| set.value.as_bool() != Some(false));
        field("enabled").filter(|enabled| approves && enabled.is(true))
    }

    pub fn variable(self, session: &'a Session, name: &str) -> Option<&'a Member> {
        self.env_blocks(session).find_map(|(_, block)| block.member(name))
    }

    /// What the `env` blocks add to a hook's environment.
    pub fn variables(self, session: &'a Session) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        for member in self.env_blocks(session).flat_map(|(_, block)| block.members()) {
            variables.entry(member.key.clone()).or_insert_with(|| as_text(&member.value));
        }
        variables
    }

    pub fn bare(self, session: &'a Session) -> Option<RuleHit> {
        self.mode(session, session.flags.has("--bare").then_some("--bare"), "CLAUDE_CODE_SIMPLE")
    }

    pub fn safe_mode(self, session: &'a Session) -> Option<RuleHit> {
        self.mode(session, session.flags.has("--safe-mode").then_some("--safe-mode"), "CLAUDE_CODE_SAFE_MODE")
    }

    fn mode(self, session: &'a Session, flag: Option<&str>, variable: &str) -> Option<RuleHit> {
        let inherited = session.machine.env(variable).is_some_and(is_on).then_some(variable);
        let from_launch = flag.or(inherited).map(|text| RuleHit::new(text, None));
        from_launch.or_else(|| {
            let set = self
                .steering_blocks(session)
                .find_map(|block| block.member(variable))
                .filter(|set| is_on(&as_text(&set.value)))?;
            Some(RuleHit::new(variable.to_owned(), set.origin()))
        })
    }
}

/// As JavaScript turns it into a string.
pub fn as_text(value: &Node) -> String {
    match value.data() {
        Data::Text(text) => text.clone(),
        Data::List(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        _ => value.to_json().to_string(),
    }
}
