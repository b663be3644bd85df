//! Three-valued facts, and the causes that lower them.

use super::{Code, Origin, spelled};

/// Why something is not so, or not known. Findings are derived from causes, so whoever reads a
/// config states each cause once and never decides how loudly it is reported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cause {
    pub code: Code,
    /// What the host really does here, in a sentence.
    pub text: String,
    /// What to change. Absent: the code's general fix.
    pub fix: Option<String>,
    /// The text to blame. Absent: the hook that the cause is attached to.
    pub at: Option<Origin>,
    /// The text that was meant where `at` points, for `census fix`.
    pub meant: Option<String>,
}

impl Cause {
    pub fn new(code: Code, text: impl Into<String>) -> Self {
        Self { code, text: text.into(), fix: None, at: None, meant: None }
    }

    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }

    pub fn meaning(mut self, text: impl Into<String>) -> Self {
        self.meant = Some(text.into());
        self
    }

    pub fn at(mut self, origin: impl Into<Option<Origin>>) -> Self {
        self.at = origin.into();
        self
    }

    pub fn no(self) -> Fact {
        Fact::No(self)
    }

    pub fn unknown(self) -> Fact {
        Fact::Unknown(self)
    }
}

spelled! {
    Truth { Yes = "yes", No = "no", Unknown = "unknown" }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Truth {
    /// Either may hold: a yes beats an unknown, which beats a no.
    pub fn or(self, other: Self) -> Self {
        if self == Self::Yes || other == Self::No { self } else { other }
    }
}

/// Yes, no or unknown, always with a reason. It has no default on purpose.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fact {
    Yes(String),
    No(Cause),
    Unknown(Cause),
}

impl Fact {
    pub fn yes(reason: impl Into<String>) -> Self {
        Self::Yes(reason.into())
    }

    /// Both must hold: a no beats an unknown, which beats a yes. On a tie the first reason stays,
    /// unless a host-level probe could settle it and not the second.
    pub fn and(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::Unknown(_), Self::Unknown(_)) if self.awaits_host() && !other.awaits_host() => other,
            (Self::Yes(_), Self::No(_) | Self::Unknown(_)) | (Self::Unknown(_), Self::No(_)) => other,
            (Self::No(_), _) | (Self::Unknown(_), _) | (Self::Yes(_), Self::Yes(_)) => self,
        }
    }

    /// Adds a condition, if there is one.
    pub fn require(&mut self, other: impl Into<Option<Self>>) {
        if let Some(other) = other.into() {
            *self = self.clone().and(other);
        }
    }

    pub fn truth(&self) -> Truth {
        match self {
            Self::Yes(_) => Truth::Yes,
            Self::No(_) => Truth::No,
            Self::Unknown(_) => Truth::Unknown,
        }
    }

    /// It is unknown only because nobody has seen what the host does.
    pub fn awaits_host(&self) -> bool {
        matches!(self, Self::Unknown(cause) if [Code::BEHAVIOUR_UNKNOWN, Code::UNKNOWN_LAUNCH_FLAG].contains(&cause.code))
    }

    pub fn is_yes(&self) -> bool {
        matches!(self, Self::Yes(_))
    }

    pub fn is_no(&self) -> bool {
        matches!(self, Self::No(_))
    }

    pub fn cause(&self) -> Option<&Cause> {
        match self {
            Self::Yes(_) => None,
            Self::No(cause) | Self::Unknown(cause) => Some(cause),
        }
    }

    pub fn reason(&self) -> &str {
        match self {
            Self::Yes(reason) => reason,
            Self::No(cause) | Self::Unknown(cause) => &cause.text,
        }
    }
}

/// Why a hook holds only in part. A limited hook meets no control.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Limit {
    /// Stays whatever a probe shows: an `if`, one skill's hook, a path that `cd` breaks.
    Standing(Cause),
    /// Running the hook settles it: `|| true`, or a hint from the script's text.
    UntilProbed(Cause),
}

impl Limit {
    pub fn cause(&self) -> &Cause {
        match self {
            Self::Standing(cause) | Self::UntilProbed(cause) => cause,
        }
    }
}
