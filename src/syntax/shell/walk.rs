//! Questions about a whole script. Recursion is safe here, since parsing limits the depth.

use super::{Command, Compound, Piece, Redirect, Script, Simple, Statement, Word};

impl Script {
    /// Every simple command at any depth: in lists, pipelines, compound commands and substitutions.
    pub fn simple_commands(&self) -> Vec<&Simple> {
        let commands = self.all_commands().into_iter();
        commands
            .filter_map(|command| if let Command::Simple(simple) = command { Some(simple) } else { None })
            .collect()
    }

    /// Every command at any depth, each before those inside it.
    pub fn all_commands(&self) -> Vec<&Command> {
        let mut found = Vec::new();
        in_script(self, &mut found);
        found
    }

    /// Each command's words, when the script is only literal words joined by `&&`, `||`, `;`, `|` and newlines:
    /// no assignment, redirect, expansion, glob, `~`, `!`, `&` or compound command.
    pub fn plain_commands(&self) -> Option<Vec<Vec<String>>> {
        let plain_statement =
            |statement: &Statement| !statement.background && statement.pipelines().all(|p| !p.negated);
        if !self.statements.iter().all(plain_statement) {
            return None;
        }
        self.commands()
            .map(|command| match command {
                Command::Simple(simple) if is_plain(simple) => simple.literal_words(),
                Command::Simple(_) | Command::Compound(..) => None,
            })
            .collect()
    }

    /// The commands at the top level.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.statements.iter().flat_map(Statement::pipelines).flat_map(|pipeline| &pipeline.commands)
    }
}

impl Command {
    pub fn redirects(&self) -> &[Redirect] {
        match self {
            Command::Simple(simple) => &simple.redirects,
            Command::Compound(_, redirects) => redirects,
        }
    }

    /// The words that this command itself expands: assigned values, arguments and redirect targets.
    pub fn words(&self) -> Vec<&Word> {
        let own: Vec<&Word> = match self {
            Command::Simple(simple) => {
                simple.assignments.iter().map(|a| &a.value).chain(&simple.words).collect()
            }
            Command::Compound(Compound::Other { words, .. }, _) => words.iter().collect(),
            Command::Compound(..) => Vec::new(),
        };
        own.into_iter().chain(self.redirects().iter().map(|redirect| &redirect.target)).collect()
    }
}

impl Compound {
    pub fn scripts(&self) -> Vec<&Script> {
        match self {
            Compound::Subshell(body)
            | Compound::Group(body)
            | Compound::Function { body, .. }
            | Compound::Other { body, .. } => vec![body],
            Compound::If { branches, otherwise } => {
                branches.iter().flat_map(|(condition, body)| [condition, body]).chain(otherwise).collect()
            }
        }
    }
}

impl Word {
    /// The scripts that expanding this word runs.
    pub fn scripts(&self) -> Vec<&Script> {
        self.parts
            .iter()
            .flat_map(|part| match &part.piece {
                Piece::Text(_) => Vec::new(),
                Piece::Variable { modifier, .. } => {
                    modifier.iter().flat_map(|m| m.operand.scripts()).collect()
                }
                Piece::Substitution(script) | Piece::Process(script) | Piece::Other(script) => vec![script],
            })
            .collect()
    }
}

fn is_plain(simple: &Simple) -> bool {
    simple.assignments.is_empty()
        && simple.redirects.is_empty()
        && simple.words.iter().all(|word| !word.has_pattern() && !word.has_tilde())
}

fn in_script<'a>(script: &'a Script, found: &mut Vec<&'a Command>) {
    for command in script.commands() {
        found.push(command);
        let mut inner: Vec<&Script> = command.words().into_iter().flat_map(Word::scripts).collect();
        if let Command::Compound(compound, _) = command {
            inner.extend(compound.scripts());
        }
        for script in inner {
            in_script(script, found);
        }
    }
}
