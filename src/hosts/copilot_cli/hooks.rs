//! Turns the `hooks` object of any source into registrations.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::entry::{Entry, Flaw, SHELL_FIELDS, entries};
use super::matcher;
use super::session::Session;
use crate::hosts::kit::events::Event;
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::{InputState, Os, normalize};
use crate::model::{
    Cause, Code, CommandHandler, Fact, FailureMode, Handler, Hook, Matcher, Pattern, Phase, Scope, Setup,
    Start,
};
use crate::syntax::document::{self, Format, Loaded, Node};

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

/// A file's content, or what can be salvaged from it and why the host refuses it.
pub struct Document {
    pub node: Option<Node>,
    pub flaw: Option<Flaw>,
}

impl<'a> Reader<'a> {
    pub fn new(session: &'a Session<'a>) -> Self {
        let mut setup = Setup::empty();
        setup.doubts.extend(session.state_doubt.clone());
        Self { session, registrations: Vec::new(), setup }
    }

    /// `None` when the file is absent, or unreadable, which puts every label in doubt.
    pub fn load(&mut self, path: &Path, format: Format) -> Option<Document> {
        match document::load(self.session.machine, path, format) {
            Loaded::Absent => None,
            Loaded::Unreadable(cause) => {
                self.setup.doubts.push(cause);
                None
            }
            Loaded::Parsed(node) => {
                let flaw = (!node.is_map()).then(|| {
                    Flaw::new(
                        format!("{} at the top", node.type_name()),
                        "Make it one object.",
                        node.origin(),
                    )
                });
                Some(Document { node: Some(node), flaw })
            }
            Loaded::Rejected(rejection) => Some(Document {
                node: rejection.salvage,
                flaw: Some(Flaw::new(
                    rejection.problem,
                    "Make the file valid at the place shown.",
                    rejection.at,
                )),
            }),
        }
    }

    pub fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        self.session.machine.try_list(folder).unwrap_or_else(|cause| {
            self.setup.doubts.push(cause);
            Vec::new()
        })
    }

    /// Records that the host goes on without this file. `hooks` is what goes with it.
    pub fn drop_file(&mut self, flaw: Flaw, hooks: Option<&Node>, provider: &Provider) {
        self.session.machine.log(
            flaw.at.path(),
            InputState::Skipped,
            Some(format!("Copilot CLI drops it: {}", flaw.what)),
        );
        let text =
            format!("Copilot CLI drops the whole file because of {}, and goes on without it.", flaw.what);
        let cause = Cause::new(Code::FILE_DROPPED, text).fix(flaw.fix).at(flaw.at);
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
            entries(&member.value).find_map(|entry| entry.flaw(event, self.session))
        })
    }

    pub fn register(&mut self, hooks: &Node, provider: &Provider) {
        for member in hooks.members() {
            let written = &member.key;
            let (event, provider) = match COPILOT_CLI.events.in_any_dialect(written) {
                Some(event) => (event, provider.clone()),
                None => {
                    let meant = COPILOT_CLI.events.meant_by(written);
                    if provider.claude_file && meant.is_none_or(|event| event.phase != Phase::PreAction) {
                        continue;
                    }
                    let text =
                        format!("Copilot CLI has no `{written}` event, and never runs the hooks under it.");
                    let mut cause = Cause::new(Code::UNKNOWN_EVENT, text).at(member.key_origin.clone());
                    cause.fix = meant.map(|event| format!("Write `{}`.", event.name));
                    (meant.unwrap_or(Event::UNKNOWN), provider.and(Fact::No(cause)))
                }
            };
            for entry in entries(&member.value) {
                self.register_entry(&entry, event, written, &provider);
            }
        }
    }

    fn register_entry(&mut self, entry: &Entry, event: Event, written: &str, provider: &Provider) {
        let skipped = entry.flaw(event, self.session).map(|flaw| {
            let text = format!("Copilot CLI skips this entry because of {}.", flaw.what);
            Cause::new(Code::ENTRY_SKIPPED, text).fix(flaw.fix).at(flaw.at)
        });
        let Some(handler) = handler(entry, self.session, provider) else {
            self.setup.findings.extend(skipped.filter(|_| !provider.live.is_no()));
            return;
        };
        // An empty matcher is kept as "everything", so that the routes it was meant for name the loss.
        let (channel, mut pattern) =
            matcher::compile(event, entry.matcher_text().filter(|text| !text.is_empty()));
        let matcher_origin = entry.matcher.map(|member| member.value.origin());
        if let Pattern::Never(cause) | Pattern::Unknown(cause) = &mut pattern {
            cause.at.clone_from(&matcher_origin);
        }
        let decides = event.phase == Phase::PreAction;
        let blocks_on_crash = decides && matches!(handler, Handler::Command(_));
        let hook = Hook {
            origin: entry.node.origin(),
            scope: provider.scope,
            plugin: provider.plugin.as_ref().map(|(name, _)| name.clone()),
            event: written.to_owned(),
            phase: event.phase,
            channel: channel.to_owned(),
            matcher: Matcher {
                text: entry.matcher_text().map(str::to_owned),
                origin: matcher_origin,
                pattern,
            },
            handler,
            on_failure: if blocks_on_crash { FailureMode::Mixed } else { FailureMode::Open },
            timeout: entry.timeout(),
            live: skipped
                .map_or_else(|| provider.live.clone(), |cause| provider.live.clone().and(Fact::No(cause))),
            limits: entry.limit().into_iter().filter(|_| decides).collect(),
            warnings: if decides { entry.warnings() } else { Vec::new() },
        };
        self.registrations.push(Registration {
            hook,
            key: entry.disable_key(event, written),
            key_is_certain: entry.has_measured_key(event) && provider.plugin.is_none(),
        });
    }
}

/// `hooks` or one of its events has the wrong type, which no source tolerates.
pub fn shape_flaw(file: &Node) -> Option<Flaw> {
    if let Some(switch) = file.member("disableAllHooks").filter(|switch| switch.value.as_bool().is_none()) {
        return Some(Flaw::wrong_type(switch, "a boolean"));
    }
    let hooks = file.member("hooks")?;
    if !hooks.value.is_map() {
        return Some(Flaw::wrong_type(hooks, "an object"));
    }
    let mut events = hooks
        .value
        .members()
        .iter()
        .filter(|member| COPILOT_CLI.events.in_any_dialect(&member.key).is_some());
    events.find(|member| !member.value.is_list()).map(|member| Flaw::wrong_type(member, "a list"))
}

fn handler(entry: &Entry, session: &Session, provider: &Provider) -> Option<Handler> {
    let text = |key| entry.node.str(key).map(str::to_owned);
    match entry.kind() {
        "http" => Some(Handler::Http { url: text("url")? }),
        "prompt" | "agent" => Some(Handler::Model),
        "mcp_tool" => Some(Handler::McpTool { server: text("server")?, tool: text("tool")? }),
        _ => command(entry.node, session, provider).map(Handler::Command),
    }
}

fn command(node: &Node, session: &Session, provider: &Provider) -> Option<CommandHandler> {
    let plugin_root = provider.plugin.as_ref().map(|(_, folder)| folder);
    let placed = |text: &str| match plugin_root {
        Some(root) => PLUGIN_ROOT_VARIABLES.iter().fold(text.to_owned(), |text, name| {
            text.replace(&format!("${{{name}}}"), &root.to_string_lossy())
        }),
        None => text.to_owned(),
    };
    let (written, text, start) = match shell_command(node, session.machine.os()) {
        Some((shell, written)) => {
            let text = written.as_str()?;
            (written, text.to_owned(), Start::Shell { shell: shell.to_owned(), line: placed(text) })
        }
        None => {
            let written = node.get("exec")?;
            let args = node.get("args").into_iter().flat_map(Node::strings);
            let words: Vec<&str> = std::iter::once(written.as_str()?).chain(args).collect();
            (written, words.join(" "), Start::Exec(words.into_iter().map(placed).collect()))
        }
    };
    let mut env = host_variables(&session.root, plugin_root);
    let own = node.get("env").into_iter().flat_map(Node::members);
    env.extend(own.filter_map(|member| Some((member.key.clone(), placed(member.value.as_str()?)))));
    let base = plugin_root.unwrap_or(&session.root);
    Some(CommandHandler {
        text,
        origin: written.origin(),
        withheld: Default::default(),
        host_sets_exec_bit: matches!(&start, Start::Shell { line, .. } if script_path(line).is_some()),
        start,
        cwd: node.str("cwd").map_or_else(|| base.clone(), |cwd| normalize(&base.join(placed(cwd)))),
        cwd_moves: false,
        env,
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

fn host_variables(root: &Path, plugin_root: Option<&PathBuf>) -> BTreeMap<String, String> {
    let project = ["CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR"].map(|name| (name, root));
    let plugin =
        plugin_root.into_iter().flat_map(|root| PLUGIN_ROOT_VARIABLES.map(|name| (name, root.as_path())));
    let folders = project
        .into_iter()
        .chain(plugin)
        .map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned()));
    folders.chain([("COPILOT_CLI".to_owned(), "1".to_owned())]).collect()
}

/// The script that a line starts by a literal path. The host makes that one executable.
pub fn script_path(line: &str) -> Option<String> {
    shlex::Shlex::new(line).next().filter(|word| word.contains('/') && !word.contains(['$', '`', '~', '=']))
}
