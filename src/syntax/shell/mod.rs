//! Shell command lines as a typed syntax tree, parsed by tree-sitter-bash.
//!
//! A [`Script`] is a list of [`Statement`]s; a statement joins [`Pipeline`]s with `&&` and `||`; a pipeline holds
//! [`Command`]s. Nothing here expands or runs anything.
//!
//! - [`Script::simple_commands`] gives every simple command at any depth, substitutions included.
//! - [`Script::plain_commands`] answers "is this only literal words joined by `&&`, `||`, `;`, `|` and newlines?".
//! - [`Word::literal`] gives a word without its quotes, when nothing in it expands.

mod parse;
mod tree;
mod walk;
mod word;

pub use parse::{ParseError, parse};
pub use tree::*;
pub use word::{Modifier, Piece, Word};
