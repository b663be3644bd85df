//! Words: quoting, variables and substitutions.

use tree_sitter::Node;

use super::{Parsed, Reader, children};
use crate::syntax::shell::{Modifier, Piece, Script, Word};

impl Reader<'_> {
    /// Nodes that touch, or that only a line continuation separates, are one word.
    pub(super) fn words(&self, nodes: &[Node]) -> Parsed<Vec<Word>> {
        let touch = |a: &Node, b: &Node| matches!(self.slice(a.end_byte(), b.start_byte()), "" | "\\\n");
        nodes.chunk_by(touch).map(|nodes| self.word(nodes, false)).collect()
    }

    fn word(&self, nodes: &[Node], quoted: bool) -> Parsed<Word> {
        let (Some(first), Some(last)) = (nodes.first(), nodes.last()) else { return Ok(Word::default()) };
        let mut word =
            Word { text: self.slice(first.start_byte(), last.end_byte()).to_owned(), parts: Vec::new() };
        self.span(nodes, first.start_byte(), last.end_byte(), quoted, &mut word)?;
        Ok(word)
    }

    /// Adds the source from `start` to `end`: `nodes`, and the text between them.
    fn span(
        &self,
        nodes: &[Node],
        mut start: usize,
        end: usize,
        quoted: bool,
        word: &mut Word,
    ) -> Parsed<()> {
        for &node in nodes {
            // Inside quotes the grammar counts the blanks before a `$` as part of the expansion.
            let text = self.text(node);
            let blanks = if text.trim_start().starts_with(['$', '`']) {
                text.len() - text.trim_start().len()
            } else {
                0
            };
            word.push_escaped(self.slice(start, node.start_byte() + blanks), quoted);
            self.nested(|| self.part(node, &text[blanks..], quoted, word))?;
            start = node.end_byte();
        }
        word.push_escaped(self.slice(start, end), quoted);
        Ok(())
    }

    fn part(&self, node: Node, text: &str, quoted: bool, word: &mut Word) -> Parsed<()> {
        let inside = children(node);
        let between = |open: usize| text.get(open..text.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "command_name" | "concatenation" => {
                self.span(&inside, node.start_byte(), node.end_byte(), quoted, word)?
            }
            "translated_string" => {
                self.span(inside.get(1..).unwrap_or_default(), node.end_byte(), 0, quoted, word)?
            }
            "string" => {
                word.push(Piece::Text(String::new()), true);
                let start = node.end_byte() - text.trim_start().len() + 1;
                self.span(&expansions(inside), start, node.end_byte().saturating_sub(1), true, word)?;
            }
            "raw_string" if !quoted => word.push(Piece::Text(between(1).to_owned()), true),
            "ansi_c_string" if !text.contains('\\') => word.push(Piece::Text(between(2).to_owned()), true),
            "simple_expansion" => {
                let name = text.strip_prefix('$').unwrap_or(text).to_owned();
                word.push(Piece::Variable { name, modifier: None }, quoted);
            }
            "expansion" => word.push(self.braced(node, &inside, quoted)?, quoted),
            "command_substitution" => word.push(Piece::Substitution(self.script(&inside)?), quoted),
            "process_substitution" => word.push(Piece::Process(self.script(&inside)?), quoted),
            "subshell" => word.push(Piece::Other(self.script(&inside)?), quoted),
            kind if inside.is_empty() && kind != "ansi_c_string" => word.push_escaped(text, quoted),
            _ => word.push(Piece::Other(self.substitutions_below(node)?), quoted),
        }
        Ok(())
    }

    fn braced(&self, node: Node, inside: &[Node], quoted: bool) -> Parsed<Piece> {
        match inside {
            [_, name, rest @ .., close] if name.kind().ends_with("variable_name") => {
                let modifier = match rest {
                    [] => None,
                    [operator, operand @ ..] => {
                        let (start, end) = (operator.end_byte(), close.end_byte().saturating_sub(1));
                        let mut word = Word { text: self.slice(start, end).to_owned(), parts: Vec::new() };
                        self.span(operand, start, end, quoted, &mut word)?;
                        Some(Modifier { operator: self.text(*operator).to_owned(), operand: word })
                    }
                };
                Ok(Piece::Variable { name: self.text(*name).to_owned(), modifier })
            }
            _ => Ok(Piece::Other(self.substitutions_below(node)?)),
        }
    }

    fn substitutions_below(&self, root: Node) -> Parsed<Script> {
        let mut script = Script::default();
        let mut pending = children(root);
        while let Some(node) = pending.pop() {
            if node.kind().ends_with("_substitution") {
                script.statements.extend(self.script(&children(node))?.statements);
            } else {
                pending.extend(children(node));
            }
        }
        Ok(script)
    }

    pub(super) fn here_document(&self, inside: &[Node]) -> Parsed<Word> {
        let find = |kind| inside.iter().copied().find(|node| node.kind() == kind);
        let Some(body) = find("heredoc_body") else { return Ok(Word::default()) };
        let mut word = Word { text: self.text(body).to_owned(), parts: Vec::new() };
        if find("heredoc_start").is_some_and(|marker| self.text(marker).contains(['\'', '"', '\\'])) {
            word.push(Piece::Text(word.text.clone()), true);
        } else {
            self.span(&expansions(children(body)), body.start_byte(), body.end_byte(), true, &mut word)?;
        }
        Ok(word)
    }
}

fn expansions(mut nodes: Vec<Node>) -> Vec<Node> {
    nodes.retain(|node| node.is_named() && !node.kind().ends_with("_content"));
    nodes
}
