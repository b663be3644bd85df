//! The handlers in a table of events, found forgivingly so that dead ones can be explained.

use std::collections::BTreeMap;
use std::path::Path;
use std::slice;

use super::Flaw;
use super::Profile;
use super::events::Event;
use crate::model::{CommandHandler, Fact, FailureMode, Handler, Hook, Matcher, Pattern, Scope};
use crate::syntax::document::{Data, Member, Node};

/// One handler, where it was written.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// The event as the file spells it, with its list.
    pub listed: &'a Member,
    /// In the flat form, the handler itself.
    pub group: &'a Node,
    pub node: &'a Node,
    pub matcher: Option<&'a Member>,
    pub group_index: usize,
    /// Its place in the group's `hooks`. Absent in the flat form.
    pub index: Option<usize>,
}

/// Both forms: `{matcher, hooks: [handler]}`, and a handler by itself. A lone value stands for a list of one.
pub fn under(listed: &Member) -> impl Iterator<Item = Entry<'_>> {
    listed.value.one_or_many().iter().enumerate().flat_map(move |(group_index, group)| {
        let inner = group.get("hooks");
        let nodes = inner.map_or(slice::from_ref(group), Node::one_or_many).iter().enumerate();
        let matcher = group.member("matcher");
        nodes.map(move |(index, node)| Entry {
            listed,
            group,
            node,
            matcher,
            group_index,
            index: inner.map(|_| index),
        })
    })
}

/// A file's entries for a host that takes only the grouped form under `hooks`, each with whether it does.
pub fn grouped<'a>(file: &'a Node, host: &'static Profile) -> impl Iterator<Item = (Entry<'a>, Event, Fact)> {
    // These keys were once switches, and are passed over.
    let is_event = |it: &&Member| !["enabled", "disabled", "notifications"].contains(&&*it.key);
    let inside = file.members_of("hooks").iter().filter(is_event).map(|listed| (listed, None));
    let beside = file.members().iter().filter(|it| host.events.named(&it.key).is_some());
    inside.chain(beside.map(|listed| (listed, Some(outside_hooks(listed))))).flat_map(
        move |(listed, stray)| {
            let (event, exists) = host.event(listed);
            under(listed).map(move |entry| {
                let flaw = stray.clone().or_else(|| entry.outside_list()).or_else(|| entry.ungrouped());
                (
                    entry,
                    event,
                    flaw.into_iter().fold(exists.clone(), |fact, flaw| fact.and(flaw.skipped(host).no())),
                )
            })
        },
    )
}

/// For a file that may hold its events bare: the same with them under `hooks`.
pub fn under_hooks(file: Node) -> Node {
    match file.get("hooks").is_some_and(Node::is_map) {
        true => file,
        false => Node::new(file.origin(), Data::map([("hooks".to_owned(), file.origin(), file)])),
    }
}

pub fn outside_hooks(listed: &Member) -> Flaw {
    Flaw::new("its place outside `hooks`", listed.key_origin.clone()).fix("Put the event inside `hooks`.")
}

pub fn ungrouped(group: &Node) -> Flaw {
    Flaw::new("an entry without an inner `hooks` list", group.origin())
        .fix(r#"Write it as `{"matcher": "…", "hooks": [{"type": "command", "command": "…"}]}`."#)
}

impl<'a> Entry<'a> {
    pub fn kind(&self) -> &'a str {
        self.node.str("type").unwrap_or("command")
    }

    pub fn matcher_text(&self) -> Option<&'a str> {
        self.matcher?.value.as_str()
    }

    pub fn outside_list(&self) -> Option<Flaw> {
        let flaw = || Flaw::new("its place outside a list", self.group.origin()).fix("Put it in `[…]`.");
        (!self.listed.value.is_list()).then(flaw)
    }

    fn ungrouped(&self) -> Option<Flaw> {
        (!self.group.get("hooks").is_some_and(Node::is_list)).then(|| ungrouped(self.group))
    }

    /// What answers for it. `command` reads an entry of that type, or of an unknown one.
    pub fn handler(&self, command: impl FnOnce() -> Option<CommandHandler>) -> Option<Handler> {
        let text = |key| self.node.str(key).map(str::to_owned);
        match self.kind() {
            "http" => Some(Handler::Http { url: text("url")? }),
            "mcp_tool" => Some(Handler::McpTool { server: text("server")?, tool: text("tool")? }),
            "prompt" | "agent" => Some(Handler::Model),
            _ => command().map(Handler::Command),
        }
    }

    /// It fails open, and has no plugin, time-out or limit, until the host's reader says otherwise.
    pub fn hook(
        &self,
        scope: Scope,
        event: Event,
        mut pattern: Pattern,
        handler: Handler,
        live: Fact,
    ) -> Hook {
        let origin = self.matcher.map(|member| member.value.origin());
        if let Pattern::Never(cause) | Pattern::Unknown(cause) = &mut pattern {
            cause.at.clone_from(&origin);
        }
        Hook {
            origin: self.node.origin(),
            scope,
            plugin: None,
            event: self.listed.key.clone(),
            phase: event.phase,
            channel: event.channel.to_owned(),
            matcher: Matcher { text: self.matcher_text().map(str::to_owned), origin, pattern },
            handler,
            on_failure: FailureMode::Open,
            timeout: None,
            in_sequence: false,
            live,
            limits: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

/// Variables that each hold a folder.
pub fn folders<'a>(named: impl IntoIterator<Item = (&'a str, impl AsRef<Path>)>) -> BTreeMap<String, String> {
    named
        .into_iter()
        .map(|(name, path)| (name.to_owned(), path.as_ref().to_string_lossy().into_owned()))
        .collect()
}

/// `text` with each `${NAME}` of these variables filled in.
pub fn placed(text: &str, variables: &BTreeMap<String, String>) -> String {
    variables.iter().fold(text.to_owned(), |text, (name, value)| text.replace(&format!("${{{name}}}"), value))
}
