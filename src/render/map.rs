//! Control by host: where each control holds, and where it is open.

use crate::model::Status;
use crate::report::{Report, Truth};

pub struct Line<'a> {
    pub control: &'a str,
    /// One for each host. Absent where no offered route needs the control.
    pub cells: Vec<Option<Cell<'a>>>,
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    /// Of the routes that hooks can decide: the worst, how many have the control, and how many need it.
    Counted { worst: Truth, met: usize, routes: usize },
    /// Only routes that this owner answers for need it.
    Owned(&'a str),
    /// Only routes that no hook can decide need it.
    Beyond,
}

impl std::fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Counted { worst, met, routes } => {
                write!(f, "{} {met}/{routes}", super::groups::mark(*worst))
            }
            Self::Owned(owner) => f.write_str(&super::terminal::plain(owner)),
            Self::Beyond => f.write_str("no hook can"),
        }
    }
}

/// Counts the offered routes.
pub fn lines(report: &Report) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    for (column, host) in report.hosts.iter().enumerate() {
        let routes = report.routes_of(&host.id).filter(|route| route.offered);
        for (route, control) in routes.flat_map(|route| route.controls.iter().map(move |it| (route, it))) {
            let row = lines.iter().position(|line| line.control == control.id).unwrap_or_else(|| {
                lines.push(Line { control: &control.id, cells: vec![None; report.hosts.len()] });
                lines.len() - 1
            });
            let cell = &mut lines[row].cells[column];
            let (worst, met, routes) = match (route.status, *cell) {
                (Status::Residual | Status::TargetSide, earlier) => {
                    let owner = route.owner.as_deref().filter(|_| route.status == Status::TargetSide);
                    *cell = earlier.or(Some(owner.map_or(Cell::Beyond, Cell::Owned)));
                    continue;
                }
                (_, Some(Cell::Counted { worst, met, routes })) => (worst, met, routes),
                (_, Some(Cell::Owned(_) | Cell::Beyond) | None) => (Truth::Yes, 0, 0),
            };
            let worst =
                if worst == Truth::Yes || control.supplied == Truth::No { control.supplied } else { worst };
            *cell = Some(Cell::Counted { worst, met: met + usize::from(control.met), routes: routes + 1 });
        }
    }
    lines
}
