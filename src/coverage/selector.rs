//! A matcher, compiled in its host's dialect.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use crate::machine::limits;
use crate::model::{Cause, Code, Dialect, Pattern};

#[derive(Clone)]
pub enum Selector {
    All,
    Never(Cause),
    Unknown(Cause),
    Names(Vec<String>),
    JavaScript(Arc<Backtracker>),
    Rust(regex::Regex),
}

/// A JavaScript regex. Its engine has no step limit, so one that could explode runs on a deadline.
pub struct Backtracker {
    pub source: String,
    regex: regress::Regex,
    could_explode: bool,
    timed_out: AtomicBool,
}

impl Selector {
    pub fn compile(pattern: &Pattern) -> Self {
        let invalid =
            || Self::Never(Cause::new(Code::MATCHER_INVALID, "The host cannot compile this regex."));
        match pattern {
            Pattern::All | Pattern::Code => Self::All,
            Pattern::Never(cause) => Self::Never(cause.clone()),
            Pattern::Unknown(cause) => Self::Unknown(cause.clone()),
            Pattern::Names(names) => Self::Names(names.clone()),
            Pattern::Regex { source, dialect: Dialect::Rust } => {
                regex::Regex::new(source).map_or_else(|_| invalid(), Self::Rust)
            }
            Pattern::Regex { source, dialect: Dialect::JavaScript } => {
                Backtracker::new(source).map_or_else(invalid, |regex| Self::JavaScript(Arc::new(regex)))
            }
        }
    }

    /// Whether it selects a name, or why that is not known.
    pub fn selects(&self, name: &str) -> Result<bool, Cause> {
        match self {
            Self::All => Ok(true),
            Self::Never(_) => Ok(false),
            Self::Unknown(cause) => Err(cause.clone()),
            Self::Names(names) => Ok(names.iter().any(|listed| listed == name)),
            Self::Rust(regex) => Ok(regex.is_match(name)),
            Self::JavaScript(regex) => regex.is_match(name).ok_or_else(|| {
                let limit = limits::REGEX_TIME.as_millis();
                Cause::new(
                    Code::MATCHER_UNDECIDED,
                    format!("The regex takes over {limit} ms on one tool name."),
                )
            }),
        }
    }
}

/// A yes beats an unknown, which beats a no.
pub(super) fn any(answers: impl Iterator<Item = Result<bool, Cause>>) -> Result<bool, Cause> {
    let mut so_far = Ok(false);
    for answer in answers {
        match answer {
            Ok(true) => return answer,
            Ok(false) => {}
            Err(_) => so_far = answer,
        }
    }
    so_far
}

impl Backtracker {
    fn new(source: &str) -> Option<Self> {
        let repeats_group = [")*", ")+", "){"].iter().any(|text| source.contains(text));
        let choices = source.matches(['*', '+', '?', '{', '(']).count();
        Some(Self {
            source: source.to_owned(),
            regex: regress::Regex::new(source).ok()?,
            could_explode: repeats_group || choices > 4,
            timed_out: AtomicBool::new(false),
        })
    }

    fn is_match(self: &Arc<Self>, name: &str) -> Option<bool> {
        if !self.could_explode {
            return Some(self.regex.find(name).is_some());
        }
        if self.timed_out.load(Ordering::Relaxed) {
            return None;
        }
        let (sender, receiver) = mpsc::channel();
        let (this, name) = (Arc::clone(self), name.to_owned());
        // A thread that overruns cannot be stopped. It ends with the process.
        std::thread::Builder::new().spawn(move || sender.send(this.regex.find(&name).is_some())).ok()?;
        let answer = receiver.recv_timeout(limits::REGEX_TIME).ok();
        self.timed_out.fetch_or(answer.is_none(), Ordering::Relaxed);
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regex_that_explodes_is_undecided_and_its_tame_twin_is_not() {
        let selects = |source: &str| {
            Selector::compile(&Pattern::Regex { source: source.to_owned(), dialect: Dialect::JavaScript })
                .selects(&"ab".repeat(32))
                .ok()
        };
        assert_eq!(selects(r"^(\w+\w*)*\d$"), None);
        assert_eq!(selects(r"^\w+\d$"), Some(false));
    }
}
