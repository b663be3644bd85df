//! The part of Starlark that census reads: top-level calls whose arguments are strings and lists.

use std::ops::Range;
use std::sync::Arc;

use crate::hosts::kit::Flaw;
use crate::machine::limits;
use crate::model::{Origin, Source};
use crate::syntax::document::{Data, Node};

const KEYWORDS: [&str; 15] = [
    "and", "break", "continue", "def", "elif", "else", "for", "if", "in", "lambda", "load", "not", "or",
    "pass", "return",
];

pub enum Statement {
    Call(Call),
    /// Anything else, which only an interpreter could follow.
    Computed(Origin),
}

pub struct Call {
    pub function: String,
    /// Each with its keyword, unless it is positional.
    pub arguments: Vec<(Option<String>, Node)>,
    pub at: Origin,
}

#[derive(PartialEq)]
enum Token<'a> {
    /// A name, keyword or number.
    Word(&'a str),
    Text(String),
    /// An f-string, or a string with an escape that census does not decode.
    ComputedText,
    Mark(char),
}

type Spanned<'a> = (Token<'a>, Range<usize>);

/// `Err` is a syntax error.
pub fn parse(source: &Arc<Source>) -> Result<Vec<Statement>, Flaw> {
    let (mut statements, mut in_block) = (Vec::new(), false);
    for line in logical_lines(source)? {
        let (Some((_, first)), Some((last, end))) = (line.first(), line.last()) else { continue };
        let at = Origin::new(source, first.start..end.end);
        if let Some(pair) = line.windows(2).find(|pair| lacks_separator(&pair[0].0, &pair[1].0)) {
            return Err(Flaw::new("a syntax error", Origin::new(source, pair[1].1.clone())));
        }
        let is_indented = source.text[..first.start].ends_with([' ', '\t']);
        if is_indented && !in_block {
            return Err(Flaw::new("an indented line outside any block", at));
        }
        in_block = is_indented || *last == Token::Mark(':');
        let call = Parser { source, rest: &line }.call(&at).filter(|_| !is_indented);
        statements.push(call.map_or(Statement::Computed(at), Statement::Call));
    }
    Ok(statements)
}

/// Two values side by side, as when a comma is left out.
fn lacks_separator(left: &Token, right: &Token) -> bool {
    let is_value = |token: &Token| match token {
        Token::Word(word) => !KEYWORDS.contains(word),
        Token::Text(_) | Token::ComputedText => true,
        Token::Mark(_) => false,
    };
    (is_value(left) || matches!(left, Token::Mark(')' | ']' | '}'))) && is_value(right)
}

/// The tokens, split at each newline that is outside brackets.
fn logical_lines(source: &Arc<Source>) -> Result<Vec<Vec<Spanned<'_>>>, Flaw> {
    let text = source.text.as_str();
    let flaw = |problem: &str, at: usize| Flaw::new(problem, Origin::new(source, at..at + 1));
    let (mut lines, mut line, mut open, mut at) = (Vec::new(), Vec::new(), Vec::new(), 0);
    while let Some(letter) = text[at..].chars().next() {
        let rest = &text[at..];
        let word = &rest[..rest.find(|one: char| !one.is_alphanumeric() && one != '_').unwrap_or(rest.len())];
        let (token, len) = match letter {
            _ if matches!(word, "" | "r" | "f") && rest[word.len()..].starts_with(['"', '\'']) => {
                let (token, len) = string(rest, word).ok_or_else(|| flaw("a string with no end", at))?;
                (Some(token), len)
            }
            _ if !word.is_empty() => (Some(Token::Word(word)), word.len()),
            '#' => (None, rest.find('\n').unwrap_or(rest.len())),
            '\\' if rest.starts_with("\\\n") => (None, 2),
            '\n' if open.is_empty() => {
                lines.push(std::mem::take(&mut line));
                (None, 1)
            }
            ' ' | '\t' | '\r' | '\n' => (None, 1),
            '(' | '[' | '{' => {
                open.push((letter, at));
                (Some(Token::Mark(letter)), 1)
            }
            ')' | ']' | '}' => match (open.pop(), letter) {
                (Some(('(', _)), ')') | (Some(('[', _)), ']') | (Some(('{', _)), '}') => {
                    (Some(Token::Mark(letter)), 1)
                }
                _ => return Err(flaw("a bracket that closes nothing", at)),
            },
            _ if "+-*/%&|^~<>=!.,:;".contains(letter) => (Some(Token::Mark(letter)), 1),
            _ => {
                let problem = format!("the stray character U+{:04X}", u32::from(letter));
                return Err(Flaw::new(problem, Origin::new(source, at..at + letter.len_utf8())));
            }
        };
        line.extend(token.map(|token| (token, at..at + len)));
        at += len;
    }
    lines.push(line);
    open.pop().map_or(Ok(lines), |(_, at)| Err(flaw("a bracket that is never closed", at)))
}

/// The string at the start of `text`, and its length. `prefix` is the letter before its quote.
fn string<'a>(text: &str, prefix: &str) -> Option<(Token<'a>, usize)> {
    let quoted = &text[prefix.len()..];
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| quoted.starts_with(quote))?;
    let (mut value, mut is_literal) = (String::new(), prefix != "f");
    let mut letters = quoted[quote.len()..].chars();
    while !letters.as_str().starts_with(quote) {
        match letters.next().filter(|letter| *letter != '\n' || quote.len() > 1)? {
            '\\' => match letters.next()? {
                escaped @ ('"' | '\'') => value.push(escaped),
                escaped if prefix == "r" => value.extend(['\\', escaped]),
                '\\' => value.push('\\'),
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                't' => value.push('\t'),
                '\n' => {}
                '0'..='7' | 'a' | 'b' | 'f' | 'v' | 'x' | 'u' | 'U' => is_literal = false,
                other => value.extend(['\\', other]),
            },
            letter => value.push(letter),
        }
    }
    let len = text.len() - letters.as_str().len() + quote.len();
    Some((if is_literal { Token::Text(value) } else { Token::ComputedText }, len))
}

struct Parser<'a> {
    source: &'a Arc<Source>,
    rest: &'a [Spanned<'a>],
}

impl Parser<'_> {
    fn call(mut self, at: &Origin) -> Option<Call> {
        let function = self.name_before('(')?;
        let arguments = self.list_until(')', |parser| Some((parser.name_before('='), parser.value(0)?)))?;
        self.eat(';');
        self.rest.is_empty().then(|| Call { function, arguments, at: at.clone() })
    }

    fn value(&mut self, depth: usize) -> Option<Node> {
        let ((token, span), rest) = self.rest.split_first()?;
        self.rest = rest;
        let data = match token {
            Token::Text(text) => Data::Text(text.clone()),
            Token::Mark('[') if depth < limits::DEPTH => {
                Data::List(self.list_until(']', |parser| parser.value(depth + 1))?)
            }
            Token::Mark(_) | Token::Word(_) | Token::ComputedText => return None,
        };
        Some(Node::new(Origin::new(self.source, span.clone()), data))
    }

    fn list_until<T>(&mut self, closer: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            if !self.eat(',') {
                return self.eat(closer).then_some(items);
            }
        }
        Some(items)
    }

    fn name_before(&mut self, mark: char) -> Option<String> {
        let [(Token::Word(name), _), (next, _), rest @ ..] = self.rest else { return None };
        (*next == Token::Mark(mark) && !KEYWORDS.contains(name)).then(|| {
            self.rest = rest;
            (*name).to_owned()
        })
    }

    fn eat(&mut self, mark: char) -> bool {
        let after = self.rest.split_first().filter(|((token, _), _)| *token == Token::Mark(mark));
        after.map(|(_, rest)| self.rest = rest).is_some()
    }
}
