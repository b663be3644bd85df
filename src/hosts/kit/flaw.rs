//! Something in a file that a host refuses, and the three things that hosts then do.

use super::Profile;
use super::shape::{Misfit, Problem};
use crate::machine::Machine;
use crate::model::{Cause, Code, Origin};
use crate::syntax::document::{Node, Rejection};

#[derive(Clone)]
pub struct Flaw {
    /// A noun phrase: "a trailing comma".
    pub what: String,
    fix: Option<String>,
    pub at: Origin,
}

impl Flaw {
    pub fn new(what: impl Into<String>, at: Origin) -> Self {
        Self { what: what.into(), fix: None, at }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn of_syntax(rejection: &Rejection) -> Self {
        Self::new(&rejection.problem, rejection.at.clone()).fix(match rejection.problem.strip_prefix("a ") {
            Some(extra) => format!("Remove the {extra}: the file must be strict JSON."),
            None => "Make the file valid at the place shown.".to_owned(),
        })
    }

    pub fn unless_object(node: &Node, what: &str) -> Option<Self> {
        let what = format!("{} in place of {what}", node.type_name());
        (!node.is_map()).then(|| Self::new(what, node.origin()).fix("Make it an object."))
    }

    /// `text` holds `{flaw}`.
    pub fn cause(self, code: Code, text: &str) -> Cause {
        Cause { fix: self.fix, ..Cause::new(code, text.replace("{flaw}", &self.what)).at(self.at) }
    }

    /// The host goes on without the entry.
    pub fn skipped(self, host: &Profile) -> Cause {
        self.cause(Code::ENTRY_SKIPPED, &format!("{} skips this entry because of {{flaw}}.", host.table.name))
    }

    /// The host goes on without the file, which costs what `lost` names.
    pub fn dropped(self, host: &Profile, machine: &Machine, lost: &str) -> Cause {
        let name = &host.table.name;
        machine.skip(self.at.path(), format!("{name} drops it: {}", self.what));
        self.cause(
            Code::FILE_DROPPED,
            &format!("{name} drops {lost} because of {{flaw}}, and the session goes on."),
        )
    }

    /// The host does not start.
    pub fn fatal(self, host: &Profile) -> Cause {
        self.cause(
            Code::HOST_REFUSES_TO_START,
            &format!("{} exits at start because of {{flaw}}.", host.table.name),
        )
    }
}

impl From<Misfit> for Flaw {
    fn from(misfit: Misfit) -> Self {
        let place = if misfit.path.is_empty() { "value".to_owned() } else { format!("`{}`", misfit.place()) };
        let (what, fix) = match misfit.problem {
            Problem::Wants(wanted) => ("an invalid", format!("Make {place} {}.", wanted.join(" or "))),
            Problem::Missing => ("a missing", format!("Add {place}.")),
            Problem::Repeated => ("a repeated", format!("Write {place} once.")),
            Problem::UnknownKey { hint } => ("an unknown", format!("Remove {place}.{hint}")),
        };
        Self::new(format!("{what} {place}"), misfit.at).fix(fix)
    }
}
