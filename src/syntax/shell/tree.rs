//! The nodes of the tree.

use super::Word;

/// Statements, in the order they run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    pub statements: Vec<Statement>,
}

/// Pipelines joined by `&&` and `||`, up to a `;`, `&` or newline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    /// Ends in `&`.
    pub background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

/// One command, or several joined by `|`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pipeline {
    /// Starts with `!`.
    pub negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Simple(Simple),
    Compound(Compound, Vec<Redirect>),
}

/// `A=1 program argument > file`. Tests (`[ … ]`, `[[ … ]]`) and builtins such as `export` are simple commands too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Simple {
    /// As written: assignments, words and redirects, without the body of a here-document.
    pub text: String,
    /// As written, without trailing redirects.
    pub bare_text: String,
    /// Its trailing redirects end a longer list or pipeline, as in `true && echo a > x`. A host that reads
    /// tree-sitter's own tree attaches them to the list, and sees only `bare_text` for this command.
    pub redirects_end_list: bool,
    pub assignments: Vec<Assignment>,
    /// The program, then its arguments. Empty for a bare assignment or redirect.
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Compound {
    /// `( … )`
    Subshell(Script),
    /// `{ …; }`
    Group(Script),
    /// Each `if` or `elif` condition with its body, then the `else` body.
    If { branches: Vec<(Script, Script)>, otherwise: Option<Script> },
    /// `name() { …; }`
    Function { name: String, body: Script },
    /// A loop, a `case` or arithmetic: the words that it expands, and what it may run any number of times.
    Other { keyword: String, words: Vec<Word>, body: Script },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: String,
    pub value: Word,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redirect {
    /// The number before the operator, if one is written.
    pub descriptor: Option<u32>,
    pub kind: RedirectKind,
    /// The file, the descriptor (`1` in `2>&1`, `-` to close), or the text of a here-document.
    pub target: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectKind {
    /// `<`
    Read,
    /// `>`, `>|`
    Write,
    /// `>>`
    Append,
    /// `&>`, `&>>`: standard output and standard error.
    WriteBoth,
    /// `<&`
    DuplicateInput,
    /// `>&`
    DuplicateOutput,
    /// `<<`, `<<-`
    HereDocument,
    /// `<<<`
    HereString,
}

impl Statement {
    pub fn pipelines(&self) -> impl Iterator<Item = &Pipeline> {
        std::iter::once(&self.first).chain(self.rest.iter().map(|(_, pipeline)| pipeline))
    }
}

impl Simple {
    /// The words without their quotes, when none of them expands.
    pub fn literal_words(&self) -> Option<Vec<String>> {
        self.words.iter().map(Word::literal).collect()
    }
}

impl Redirect {
    /// Whether `target` names a file that is written.
    pub fn writes_file(&self) -> bool {
        matches!(self.kind, RedirectKind::Write | RedirectKind::Append | RedirectKind::WriteBoth)
    }
}
