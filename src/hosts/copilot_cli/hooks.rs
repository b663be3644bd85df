//! Turns the `hooks` object of any source into registrations.

use std::path::{Path, PathBuf};

use super::entry::{Item, SHELL_FIELDS, items};
use super::matcher;
use super::session::Session;
use crate::hosts::kit::events::Event;
use crate::hosts::kit::shape::shapes;
use crate::hosts::kit::{Document, Flaw, entries, files, timeout};
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::{Os, normalize};
use crate::model::{CommandHandler, Fact, FailureMode, Handler, Hook, Phase, Scope, Setup, Start};
use crate::syntax::document::{Format, Node};

const PLUGIN_ROOT_VARIABLES: [&str; 3] = ["PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"];

/// Gathers what one start of the host finds.
pub struct Reader<'a> {
    pub session: &'a Session<'a>,
    pub registrations: Vec<Registration>,
    /// All but the hooks, which join it once the off switches are applied.
    pub setup: Setup,
}

pub struct Registration {
    pub hook: Hook,
    /// Its likely entry in `disabledHooks`.
    pub key: Option<String>,
    /// No other entry can turn it off.
    pub key_is_certain: bool,
}

/// Where some hooks come from.
#[derive(Clone)]
pub struct Provider {
    pub scope: Scope,
    pub live: Fact,
    /// The plugin's name and folder.
    pub plugin: Option<(String, PathBuf)>,
    /// The file is Claude Code's, so events that only it has are no mistake.
    pub claude_file: bool,
}

impl Provider {
    pub fn new(scope: Scope, live: Fact) -> Self {
        Self { scope, live, plugin: None, claude_file: false }
    }

    pub fn and(&self, live: Fact) -> Self {
        Self { live: self.live.clone().and(live), ..self.clone() }
    }
}

impl<'a> Reader<'a> {
    pub fn new(session: &'a Session<'a>) -> Self {
        let mut setup = Setup::empty();
        setup.doubts.extend(session.state_doubt.clone());
        Self { session, registrations: Vec::new(), setup }
    }

    /// `None` when the file is absent, or unreadable, which puts every label in doubt.
    pub fn load(&mut self, path: &Path, format: Format) -> Option<Document> {
        files::load(self.session.machine, path, format, &mut self.setup).map(Document::object)
    }

    /// Records that the host goes on without this file. `hooks` is what goes with it.
    pub fn drop_file(&mut self, flaw: Flaw, hooks: Option<&Node>, provider: &Provider) {
        let cause = flaw.dropped(&COPILOT_CLI, self.session.machine, "the whole file");
        let before = self.registrations.len();
        if let Some(hooks) = hooks {
            self.register(hooks, &Provider { live: Fact::No(cause.clone()), ..provider.clone() });
        }
        if self.registrations.len() == before {
            self.setup.findings.push(cause);
        }
    }

    /// The first entry that the host's schema refuses. Unknown events are not checked.
    pub fn entry_flaw(&self, hooks: &Node) -> Option<Flaw> {
        hooks.members().iter().find_map(|member| {
            let event = COPILOT_CLI.events.in_any_dialect(&member.key)?;
            items(member).find_map(|entry| entry.flaw(event, self.session))
        })
    }

    /// Hooks under the host's own names run before those under Claude Code's, however the file orders them.
    pub fn register(&mut self, hooks: &Node, provider: &Provider) {
        let mut listed: Vec<_> = hooks.members().iter().collect();
        listed.sort_by_key(|it| COPILOT_CLI.events.named(&it.key).is_none());
        for member in listed {
            let (event, exists) = match COPILOT_CLI.events.in_any_dialect(&member.key) {
                Some(event) => (event, provider.live.clone()),
                None => COPILOT_CLI.event(member),
            };
            let is_claudes_own = provider.claude_file
                && event.phase != Phase::PreAction
                && COPILOT_CLI.events.in_any_dialect(&member.key).is_none();
            for item in items(member).filter(|_| !is_claudes_own) {
                self.register_item(&item, event, &provider.and(exists.clone()));
            }
        }
    }

    /// A file's hooks, unless its own switch turns them off.
    pub fn register_file(&mut self, file: &Node, hooks: &Node, provider: &Provider) {
        let mut provider = provider.clone();
        provider.live.require(COPILOT_CLI.pitfalls("file_switch", file).next().map(Fact::No));
        self.register(hooks, &provider);
    }

    fn register_item(&mut self, item: &Item, event: Event, provider: &Provider) {
        let (entry, session) = (item.0, self.session);
        let skipped = item.flaw(event, session).map(|flaw| flaw.skipped(&COPILOT_CLI));
        let Some(handler) = entry.handler(|| command(entry.node, session, provider)) else {
            self.setup.findings.extend(skipped.filter(|_| !provider.live.is_no()));
            return;
        };
        // An empty matcher is kept as "everything", so that the routes it was meant for name the loss.
        let (channel, pattern) =
            matcher::compile(event, entry.matcher_text().filter(|text| !text.is_empty()));
        let mut hook =
            entry.hook(provider.scope, Event { channel, ..event }, pattern, handler, provider.live.clone());
        hook.plugin = provider.plugin.as_ref().map(|(name, _)| name.clone());
        (hook.timeout, hook.in_sequence) = (item.timeout(), true);
        if event.phase == Phase::PreAction {
            if matches!(hook.handler, Handler::Command(_)) {
                hook.on_failure = FailureMode::Mixed;
            }
            hook.warnings = item.warnings();
        }
        hook.limits.extend(timeout::limit(&COPILOT_CLI, item.timeout_member()).filter(|_| skipped.is_none()));
        hook.live.require(skipped.map(Fact::No));
        let key_is_certain = item.has_measured_key(event) && provider.plugin.is_none();
        self.registrations.push(Registration {
            key: item.disable_key(event, &hook.event),
            hook,
            key_is_certain,
        });
    }
}

/// `hooks` or one of its events has the wrong type, which no source tolerates.
pub fn shape_flaw(file: &Node) -> Option<Flaw> {
    let shapes = shapes!("copilot-cli");
    let mut events =
        file.members_of("hooks").iter().filter(|it| COPILOT_CLI.events.in_any_dialect(&it.key).is_some());
    shapes
        .flaw("HookHolder", file)
        .or_else(|| events.find_map(|listed| shapes.member_flaw("HookList", listed)))
}

fn command(node: &Node, session: &Session, provider: &Provider) -> Option<CommandHandler> {
    let plugin_root = provider.plugin.as_ref().map(|(_, folder)| folder);
    let of_plugin = entries::folders(
        plugin_root.into_iter().flat_map(|root| PLUGIN_ROOT_VARIABLES.map(|name| (name, root))),
    );
    let placed = |text: &str| entries::placed(text, &of_plugin);
    let (written, text, start) = match shell_command(node, session.machine.os()) {
        Some((shell, written)) => {
            let text = written.as_str()?;
            (written, text.to_owned(), Start::shell(shell, placed(text)))
        }
        None => {
            let written = node.get("exec")?;
            let args = node.get("args").into_iter().flat_map(Node::strings);
            let words: Vec<&str> = std::iter::once(written.as_str()?).chain(args).collect();
            (written, words.join(" "), Start::Exec(words.into_iter().map(placed).collect()))
        }
    };
    let mut env =
        entries::folders(["CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR"].map(|name| (name, &session.root)));
    env.extend(of_plugin.clone().into_iter().chain([("COPILOT_CLI".to_owned(), "1".to_owned())]));
    let own = node.members_of("env").iter();
    env.extend(own.filter_map(|member| Some((member.key.clone(), placed(member.value.as_str()?)))));
    let base = plugin_root.unwrap_or(&session.root);
    let cwd = node.str("cwd").map_or_else(|| base.clone(), |cwd| normalize(&base.join(placed(cwd))));
    let host_sets_exec_bit = matches!(&start, Start::Shell { line, .. } if script_path(line).is_some());
    Some(CommandHandler {
        host_sets_exec_bit,
        env,
        ..CommandHandler::new(text, written.origin(), start, cwd)
    })
}

/// The shell and the field that this system runs. With only the other system's field, it tries that.
fn shell_command(node: &Node, os: Os) -> Option<(&'static str, &Node)> {
    let [bash, powershell, both] = SHELL_FIELDS;
    let order = match os {
        Os::Windows => [("pwsh", powershell), ("pwsh", both), ("bash", bash)],
        Os::Linux | Os::Mac => [("bash", bash), ("bash", both), ("pwsh", powershell)],
    };
    order.into_iter().find_map(|(shell, field)| Some((shell, node.get(field)?)))
}

/// The script that a line starts by a literal path. The host makes that one executable.
pub fn script_path(line: &str) -> Option<String> {
    shlex::Shlex::new(line).next().filter(|word| word.contains('/') && !word.contains(['$', '`', '~', '=']))
}
