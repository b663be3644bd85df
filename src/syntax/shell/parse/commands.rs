//! Simple and compound commands, and their redirects.

use tree_sitter::Node;

use super::lists::is_redirect;
use super::{Parsed, Reader, children, unsupported};
use crate::syntax::shell::{
    Assignment, Command, Compound, Piece, Redirect, RedirectKind, Script, Simple, Word,
};

impl Reader<'_> {
    pub(super) fn command(&self, node: Node) -> Parsed<Command> {
        let inside = children(node);
        let keyword = inside.first().map_or("", |first| first.kind());
        let compound = match node.kind() {
            "command" | "variable_assignments" => return self.simple(node, &inside),
            "variable_assignment" => return self.simple(node, &[node]),
            "declaration_command" | "unset_command" | "test_command" if keyword != "((" => {
                let words = self.words(&leaves(node))?;
                return Ok(Command::Simple(Simple { words, ..self.as_written(node) }));
            }
            "subshell" => Compound::Subshell(self.script(&inside)?),
            "compound_statement" if keyword == "{" => Compound::Group(self.script(&inside)?),
            "if_statement" => self.conditional(&inside)?,
            "function_definition" => Compound::Function {
                name: node.child_by_field_name("name").map_or("", |name| self.text(name)).to_owned(),
                body: self.script(node.child_by_field_name("body").as_slice())?,
            },
            "compound_statement"
            | "test_command"
            | "c_style_for_statement"
            | "for_statement"
            | "while_statement"
            | "case_statement" => self.other(keyword, node)?,
            _ => return Err(unsupported(node)),
        };
        Ok(Command::Compound(compound, Vec::new()))
    }

    fn as_written(&self, node: Node) -> Simple {
        let text = self.text(node).to_owned();
        Simple { bare_text: text.clone(), text, ..Simple::default() }
    }

    fn simple(&self, node: Node, inside: &[Node]) -> Parsed<Command> {
        let mut simple = self.as_written(node);
        let mut words = Vec::new();
        for &child in inside {
            if is_redirect(child) {
                simple.redirects.push(self.redirect(child)?.0);
            } else if child.kind() == "variable_assignment" {
                let name = child.child_by_field_name("name").map_or("", |name| self.text(name)).to_owned();
                let value =
                    self.words(child.child_by_field_name("value").as_slice())?.pop().unwrap_or_default();
                simple.assignments.push(Assignment { name, value });
            } else {
                words.push(child);
            }
        }
        simple.words = self.words(&words)?;
        Ok(Command::Simple(simple))
    }

    fn conditional(&self, inside: &[Node]) -> Parsed<Compound> {
        let (clauses, own): (Vec<Node>, Vec<Node>) =
            inside.iter().partition(|node| node.kind().ends_with("_clause"));
        let mut branches = vec![self.branch(&own)?];
        let mut otherwise = None;
        for clause in clauses {
            if clause.kind() == "else_clause" {
                otherwise = Some(self.script(&children(clause))?);
            } else {
                branches.push(self.branch(&children(clause))?);
            }
        }
        Ok(Compound::If { branches, otherwise })
    }

    fn branch(&self, nodes: &[Node]) -> Parsed<(Script, Script)> {
        let (condition, body) =
            nodes.split_at(nodes.iter().position(|node| node.kind() == "then").unwrap_or(0));
        Ok((self.script(condition)?, self.script(body)?))
    }

    fn other(&self, keyword: &str, node: Node) -> Parsed<Compound> {
        let open = |child| match Node::kind(&child) {
            "do_group" | "case_item" => children(child),
            _ => vec![child],
        };
        let inside = children(node).into_iter().flat_map(open).filter(Node::is_named);
        let (body, words): (Vec<Node>, Vec<Node>) = inside.partition(|&child| is_statement(child));
        Ok(Compound::Other {
            keyword: keyword.to_owned(),
            words: self.words(&words)?,
            body: self.script(&body)?,
        })
    }

    /// The redirect, and the command's arguments that the grammar filed under it (`b` in `echo > a b`).
    pub(super) fn redirect(&self, node: Node) -> Parsed<(Redirect, Vec<Word>)> {
        let inside = children(node);
        let descriptor =
            node.child_by_field_name("descriptor").and_then(|number| self.text(number).parse().ok());
        let operator = inside.iter().find(|child| !child.is_named()).map_or("", |operator| operator.kind());
        let kind = match operator {
            "<" => RedirectKind::Read,
            ">" | ">|" => RedirectKind::Write,
            ">>" => RedirectKind::Append,
            "&>" | "&>>" => RedirectKind::WriteBoth,
            "<&" | "<&-" => RedirectKind::DuplicateInput,
            ">&" | ">&-" => RedirectKind::DuplicateOutput,
            "<<" | "<<-" => RedirectKind::HereDocument,
            "<<<" => RedirectKind::HereString,
            _ => return Err(unsupported(node)),
        };
        if kind == RedirectKind::HereDocument {
            let arguments: Vec<Node> = node.children_by_field_name("argument", &mut node.walk()).collect();
            return Ok((
                Redirect { descriptor, kind, target: self.here_document(&inside)? },
                self.words(&arguments)?,
            ));
        }
        let operands: Vec<Node> =
            inside.into_iter().filter(|n| n.is_named() && n.kind() != "file_descriptor").collect();
        let mut words = self.words(&operands)?;
        let target = if operator.ends_with('-') || words.is_empty() {
            let mut closed = Word { text: "-".to_owned(), parts: Vec::new() };
            closed.push(Piece::Text("-".to_owned()), false);
            closed
        } else {
            words.remove(0)
        };
        Ok((Redirect { descriptor, kind, target }, words))
    }
}

fn is_statement(node: Node) -> bool {
    let kind = node.kind();
    kind.ends_with("_statement")
        || kind.ends_with("command")
        || kind.starts_with("variable_assignment")
        || matches!(kind, "list" | "pipeline" | "subshell" | "function_definition")
}

/// The words of a test or a declaration, which the grammar arranges as expressions and assignments.
fn leaves(root: Node) -> Vec<Node> {
    let mut found = Vec::new();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        let kind = node.kind();
        let is_expression = kind.ends_with("_expression") && kind != "brace_expression";
        if node == root || is_expression || kind == "variable_assignment" {
            pending.extend(children(node).into_iter().rev());
        } else {
            found.push(node);
        }
    }
    found
}
