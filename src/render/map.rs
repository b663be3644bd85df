//! Control by host: where each control holds, and where it is open.

use crate::report::{Report, Truth};

pub struct Line<'a> {
    pub control: &'a str,
    /// One for each host. Absent where no offered route needs the control.
    pub cells: Vec<Option<Cell>>,
}

#[derive(Clone, Copy)]
pub struct Cell {
    /// The worst among the routes that need the control.
    pub worst: Truth,
    pub met: usize,
    pub routes: usize,
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}/{}", super::groups::mark(self.worst), self.met, self.routes)
    }
}

/// Counts the offered routes that hooks can decide.
pub fn lines(report: &Report) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    for (column, host) in report.hosts.iter().enumerate() {
        let judged = report.routes_of(&host.id).filter(|route| {
            route.offered && (route.has_gap() || route.status == crate::model::Status::Covered)
        });
        for control in judged.flat_map(|route| &route.controls) {
            let row = lines.iter().position(|line| line.control == control.id).unwrap_or_else(|| {
                lines.push(Line { control: &control.id, cells: vec![None; report.hosts.len()] });
                lines.len() - 1
            });
            let cell = lines[row].cells[column].get_or_insert(Cell { worst: Truth::Yes, met: 0, routes: 0 });
            cell.routes += 1;
            cell.met += usize::from(control.met);
            if cell.worst == Truth::Yes || control.supplied == Truth::No {
                cell.worst = control.supplied;
            }
        }
    }
    lines
}
