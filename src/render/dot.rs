//! The graph for Graphviz: file, hook or rule, route, required control.

use std::collections::HashMap;

use super::groups;
use super::terminal::plain;
use crate::model::{Phase, Status};
use crate::report::{Report, RouteRow, StandingRow, Truth};

/// Lines and words say everything; colour only repeats it.
const GOOD: &str = r##"color="#1a7f37""##;
const UNKNOWN: &str = r##"color="#9a6700", style=dashed"##;
const BAD: &str = r##"color="#cf222e", style=dotted, penwidth=2"##;
const NEUTRAL: &str = r##"color="#6e7781""##;

#[derive(Default)]
struct Graph {
    /// Nodes are numbered, so that no name from a file is ever an identifier.
    ids: HashMap<String, usize>,
    lines: Vec<String>,
}

pub fn report(report: &Report) -> String {
    let mut graph = Graph::default();
    for route in report.routes.iter().filter(|route| route.offered && route.status != Status::Exempt) {
        graph.route(report, route);
    }
    // A guard that reaches no route is what a reader most needs to see.
    for hook in
        report.hooks.iter().filter(|hook| hook.phase == Phase::PreAction && hook.matched.value == Truth::No)
    {
        let node = graph.node(&hook.id, &[&hook.name, "matches no route"], &format!("shape=box, {BAD}"));
        graph.source(report, &hook.file, hook.line, node);
    }
    let title = label(&[&format!("census of {}", report.name())]);
    let head = format!(
        "  graph [rankdir=LR, labelloc=t, label={title}, fontname=Helvetica];\n  node [fontname=Helvetica];\n  edge [fontname=Helvetica, fontsize=10];\n"
    );
    format!("digraph census {{\n{head}{}}}\n", graph.lines.concat())
}

impl Graph {
    fn route(&mut self, report: &Report, route: &RouteRow) {
        let style = match route.status {
            Status::Covered => GOOD,
            Status::Unverified => UNKNOWN,
            Status::Uncovered => BAD,
            Status::Residual | Status::TargetSide | Status::Exempt => NEUTRAL,
        };
        let lines = [&*route.tool, &format!("{}: {}", report.host_name(&route.host), route.status)];
        let node = self.node(
            &format!("route {} {}", route.host, route.tool),
            &lines,
            &format!("shape=ellipse, {style}"),
        );
        for hook in &route.hooks {
            let from = self.node(&hook.id, &[&hook.name, hook.phase.as_str()], "shape=box");
            self.source(report, &hook.file, hook.line, from);
            let style = match hook.standing {
                StandingRow::Counts => GOOD,
                StandingRow::InDoubt => UNKNOWN,
                StandingRow::RuledOut => BAD,
            };
            self.edge(from, node, hook.standing.as_str(), style);
        }
        for rule in &route.rules {
            let from = self.node(
                &format!("rule {} {:?} {}", route.host, rule.file, rule.rule),
                &[&rule.rule],
                "shape=hexagon",
            );
            rule.file.iter().for_each(|file| self.source(report, file, rule.line, from));
            self.edge(from, node, "refuses", GOOD);
        }
        for control in &route.controls {
            let to = self.node(
                &format!("control {} {}", route.host, control.id),
                &[&control.id],
                "shape=component",
            );
            let (word, style) = match control.supplied {
                Truth::Yes => ("met", GOOD),
                Truth::Unknown => ("unknown", UNKNOWN),
                Truth::No => ("open", BAD),
            };
            match route.owner.as_ref().filter(|_| route.status == crate::model::Status::TargetSide) {
                Some(owner) => self.edge(node, to, &format!("owner: {owner}"), NEUTRAL),
                None => self.edge(node, to, &format!("{} {word}", groups::mark(control.supplied)), style),
            }
        }
    }

    fn source(&mut self, report: &Report, file: &str, line: Option<usize>, to: usize) {
        let from = self.node(&format!("file {file}"), &[&report.short_path(file)], "shape=note");
        self.edge(from, to, &line.map(|line| format!("line {line}")).unwrap_or_default(), NEUTRAL);
    }

    fn node(&mut self, key: &str, lines: &[&str], style: &str) -> usize {
        let next = self.ids.len();
        let id = *self.ids.entry(key.to_owned()).or_insert(next);
        self.lines.extend((id == next).then(|| format!("  n{id} [label={}, {style}];\n", label(lines))));
        id
    }

    fn edge(&mut self, from: usize, to: usize, text: &str, style: &str) {
        let line = format!("  n{from} -> n{to} [label={}, {style}];\n", label(&[text]));
        self.lines.extend((!self.lines.contains(&line)).then_some(line));
    }
}

/// Graphviz reads escapes and entities in a quoted label, and refuses a very long one.
fn label(lines: &[&str]) -> String {
    let escaped = |line: &&str| {
        let line: String = plain(line).chars().take(200).collect();
        line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('<', "&lt;")
    };
    format!("\"{}\"", lines.iter().map(escaped).collect::<Vec<_>>().join("\\n"))
}
