//! From tree-sitter's tree to ours.

mod commands;
mod lists;
mod words;

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use tree_sitter::{Node, Parser};

use super::Script;

/// Nesting beyond this is refused, which keeps every walk over the tree within the stack.
const MAX_DEPTH: usize = 48;
const MAX_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParseError {
    /// The grammar rejects the text at this byte. It is close to bash's, but not the same.
    Syntax {
        offset: usize,
    },
    /// A construct that this tree has no node for.
    Unsupported {
        kind: String,
    },
    TooDeep,
    TooLong,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ParseError::Syntax { offset } => write!(f, "a syntax error at byte {}", offset + 1),
            ParseError::Unsupported { kind } => write!(f, "unsupported syntax ({kind})"),
            ParseError::TooDeep => write!(f, "more than {MAX_DEPTH} levels of nesting"),
            ParseError::TooLong => write!(f, "more than {} KiB of text", MAX_BYTES / 1024),
        }
    }
}

impl std::error::Error for ParseError {}

type Parsed<T> = Result<T, ParseError>;

pub fn parse(source: &str) -> Result<Arc<Script>, ParseError> {
    if source.len() > MAX_BYTES {
        return Err(ParseError::TooLong);
    }
    let mut parser = Parser::new();
    let tree = parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()
        .and_then(|()| parser.parse(source, None));
    let tree = tree.ok_or(ParseError::Syntax { offset: 0 })?;
    let root = tree.root_node();
    if root.has_error() {
        return Err(ParseError::Syntax { offset: first_error(root) });
    }
    Reader { source, depth: Cell::new(0) }.script(&children(root)).map(Arc::new)
}

fn first_error(mut node: Node) -> usize {
    while !node.is_error()
        && let Some(child) = children(node).into_iter().find(Node::has_error)
    {
        node = child;
    }
    node.start_byte()
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn unsupported(node: Node) -> ParseError {
    ParseError::Unsupported { kind: node.kind().to_owned() }
}

struct Reader<'a> {
    source: &'a str,
    depth: Cell<usize>,
}

impl Reader<'_> {
    fn text(&self, node: Node) -> &str {
        self.slice(node.start_byte(), node.end_byte())
    }

    fn slice(&self, start: usize, end: usize) -> &str {
        self.source.get(start..end).unwrap_or_default()
    }

    fn nested<T>(&self, read: impl FnOnce() -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth.get();
        if depth >= MAX_DEPTH {
            return Err(ParseError::TooDeep);
        }
        self.depth.set(depth + 1);
        let result = read();
        self.depth.set(depth);
        result
    }
}

#[cfg(test)]
mod tests;
