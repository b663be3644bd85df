//! What the classifier concludes.

use super::Doubt;
use crate::model::{Basis, Level, Status};

#[derive(Debug, Clone)]
pub struct RouteVerdict {
    pub status: Status,
    pub level: Level,
    /// One sentence on why.
    pub reason: String,
    /// One for each required control. Empty for an exempt route.
    pub controls: Vec<ControlVerdict>,
    pub owner: Option<String>,
    pub procedure: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ControlState {
    Met,
    /// Not met, and something might supply it.
    Unknown(Doubt),
    /// Not met, and nothing could supply it.
    Open(String),
}

#[derive(Debug, Clone)]
pub struct ControlVerdict {
    pub id: String,
    pub state: ControlState,
    /// The weakest that a core canary's refusal rests on. For an unmet control, how it was tested.
    pub basis: Option<Basis>,
    pub level: Level,
    /// The guards and rules that count towards it.
    pub by: Vec<String>,
    /// Labels of the canaries that a probe or a rule shows to be refused.
    pub refused: Vec<String>,
    /// Labels of those shown to get through, core ones first.
    pub let_through: Vec<String>,
    pub canaries: usize,
    /// Of a met control: how many calls of its harms are stopped, and whether that is too few.
    pub share: super::depth::Share,
    pub thin: bool,
}

impl ControlVerdict {
    pub fn is_met(&self) -> bool {
        self.state == ControlState::Met
    }
}
