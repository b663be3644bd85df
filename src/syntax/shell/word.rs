//! Words, split into the parts that quoting and expansion treat differently.

use super::Script;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    /// As written, with its quotes.
    pub text: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub piece: Piece,
    /// Inside quotes or behind a backslash, so neither split nor globbed.
    pub quoted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Characters, with quotes and escapes removed.
    Text(String),
    /// `$NAME`, `${NAME}`, or `${NAME:-word}` and its kin.
    Variable { name: String, modifier: Option<Modifier> },
    /// `$(…)` or backticks.
    Substitution(Script),
    /// `<(…)` or `>(…)`.
    Process(Script),
    /// Any other expansion (arithmetic, an array, `{1..3}`), with the commands inside it.
    Other(Script),
}

/// What follows the name in `${NAME…}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Modifier {
    /// Such as `:-`, `:+`, `%` or `//`.
    pub operator: String,
    pub operand: Word,
}

impl Word {
    /// The word without its quotes, when it holds no variable or substitution. Globs and `~` are kept as written.
    pub fn literal(&self) -> Option<String> {
        self.parts
            .iter()
            .map(|part| if let Piece::Text(text) = &part.piece { Some(text.as_str()) } else { None })
            .collect()
    }

    /// Whether an unquoted `*`, `?`, `[…]` or `{a,b}` lets the shell turn it into other words.
    pub fn has_pattern(&self) -> bool {
        let bare: String = self.parts.iter().filter_map(Part::unquoted_text).collect();
        let encloses = |open, close| bare.split_once(open).and_then(|(_, rest)| rest.split_once(close));
        bare.contains(['*', '?'])
            || encloses('[', ']').is_some()
            || encloses('{', '}').is_some_and(|(inside, _)| inside.contains(','))
    }

    /// Whether it begins with an unquoted `~`.
    pub fn has_tilde(&self) -> bool {
        self.parts.first().and_then(Part::unquoted_text).is_some_and(|text| text.starts_with('~'))
    }

    pub(super) fn push(&mut self, piece: Piece, quoted: bool) {
        if let (Piece::Text(more), Some(Part { piece: Piece::Text(text), quoted: last })) =
            (&piece, self.parts.last_mut())
            && *last == quoted
        {
            text.push_str(more);
        } else {
            self.parts.push(Part { piece, quoted });
        }
    }

    /// Adds source text, removing the backslashes that the shell would.
    pub(super) fn push_escaped(&mut self, source: &str, quoted: bool) {
        let mut characters = source.chars();
        while let Some(character) = characters.next() {
            match (character, (character == '\\').then(|| characters.next()).flatten()) {
                (_, Some('\n')) => {}
                (_, Some(next)) if !quoted || "$`\"\\".contains(next) => {
                    self.push(Piece::Text(next.into()), true)
                }
                (_, Some(next)) => self.push(Piece::Text(format!("\\{next}")), true),
                (plain, None) => self.push(Piece::Text(plain.into()), quoted),
            }
        }
    }
}

impl Part {
    fn unquoted_text(&self) -> Option<&str> {
        match &self.piece {
            Piece::Text(text) if !self.quoted => Some(text),
            _ => None,
        }
    }
}
