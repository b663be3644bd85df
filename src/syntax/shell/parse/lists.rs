//! Lists and pipelines.
//!
//! tree-sitter hangs a trailing redirect on the whole list before it, and what follows a here-document's marker under
//! the redirect. So a statement is first flattened into commands and operators, then grouped as the shell groups it.

use tree_sitter::Node;

use super::{Parsed, Reader, children};
use crate::syntax::shell::{Command, Connector, Pipeline, Script, Simple, Statement};

enum Pending<'t> {
    Node(Node<'t>),
    /// A redirect for the last command, which the grammar hung on a list or on that command alone.
    Redirect {
        node: Node<'t>,
        on_list: bool,
    },
}

impl Reader<'_> {
    /// The statements among `nodes`; keywords and punctuation between them are skipped.
    pub(super) fn script(&self, nodes: &[Node]) -> Parsed<Script> {
        self.nested(|| {
            let mut statements: Vec<Statement> = Vec::new();
            for &node in nodes {
                if node.is_named() {
                    statements.push(self.statement(node)?);
                } else if let ("&", Some(last)) = (node.kind(), statements.last_mut()) {
                    last.background = true;
                }
            }
            Ok(Script { statements })
        })
    }

    fn statement(&self, root: Node) -> Parsed<Statement> {
        let mut statement = Statement { first: Pipeline::default(), rest: Vec::new(), background: false };
        let mut command_start = root.start_byte();
        let mut pending = vec![Pending::Node(root)];
        while let Some(next) = pending.pop() {
            let pipeline = statement.rest.last_mut().map_or(&mut statement.first, |(_, pipeline)| pipeline);
            match next {
                Pending::Redirect { node, on_list } => {
                    if pipeline.commands.is_empty() {
                        pipeline.commands.push(Command::Simple(Simple::default()));
                    }
                    if let Some(command) = pipeline.commands.last_mut() {
                        self.attach(node, command, command_start, on_list)?;
                    }
                    pending.extend(after_here_document(node).into_iter().rev());
                }
                Pending::Node(node) => match node.kind() {
                    "&&" => statement.rest.push((Connector::And, Pipeline::default())),
                    "||" => statement.rest.push((Connector::Or, Pipeline::default())),
                    "|" | "|&" => {}
                    // `$(< file)` holds a redirect and no command.
                    "file_redirect" => pending.push(Pending::Redirect { node, on_list: false }),
                    "!" => pipeline.negated = !pipeline.negated,
                    "list" | "pipeline" | "negated_command" => {
                        pending.extend(children(node).into_iter().rev().map(Pending::Node));
                    }
                    "redirected_statement" => {
                        let body = node.child_by_field_name("body");
                        if body.is_none() {
                            command_start = node.start_byte();
                            pipeline.commands.push(Command::Simple(Simple::default()));
                        }
                        let on_list = body.is_some_and(|body| matches!(body.kind(), "list" | "pipeline"));
                        pending.extend(children(node).into_iter().rev().map(|node| {
                            if is_redirect(node) {
                                Pending::Redirect { node, on_list }
                            } else {
                                Pending::Node(node)
                            }
                        }));
                    }
                    _ => {
                        command_start = node.start_byte();
                        pipeline.commands.push(self.command(node)?);
                    }
                },
            }
        }
        Ok(statement)
    }

    fn attach(&self, node: Node, command: &mut Command, start: usize, on_list: bool) -> Parsed<()> {
        let (redirect, arguments) = self.redirect(node)?;
        match command {
            Command::Compound(_, redirects) => redirects.push(redirect),
            Command::Simple(simple) => {
                let marker = children(node).into_iter().find(|child| child.kind() == "heredoc_start");
                simple.text = self.slice(start, marker.unwrap_or(node).end_byte()).to_owned();
                simple.redirects_end_list |= on_list;
                simple.redirects.push(redirect);
                simple.words.extend(arguments);
            }
        }
        Ok(())
    }
}

pub(super) fn is_redirect(node: Node) -> bool {
    matches!(node.kind(), "file_redirect" | "heredoc_redirect" | "herestring_redirect")
}

/// The rest of the line after `<<EOF`: more redirects, a pipe, or `&&` and a command.
fn after_here_document(redirect: Node) -> Vec<Pending> {
    if redirect.kind() != "heredoc_redirect" {
        return Vec::new();
    }
    let right = redirect.child_by_field_name("right");
    let follows = |node: Node| Some(node) == right || matches!(node.kind(), "pipeline" | "&&" | "||");
    children(redirect)
        .into_iter()
        .filter_map(|node| {
            if is_redirect(node) {
                Some(Pending::Redirect { node, on_list: false })
            } else {
                follows(node).then_some(Pending::Node(node))
            }
        })
        .collect()
}
