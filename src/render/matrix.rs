//! What `census hosts` says.

use super::markdown::{self, prose};
use super::terminal::{self, plain, wrapped};
use crate::model::Provenance;
use crate::report::matrix::{HostCapabilities, KINDS, KindSupport, Matrix, Support};

struct Grid {
    title: &'static str,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

const LEGEND: &str = "\"partly\": some tools of the kind are beyond hooks. \"-\": the host has no such tool.";

fn grids(matrix: &Matrix) -> [Grid; 4] {
    let grid = |title, header: &[&str], cells: &dyn Fn(&HostCapabilities) -> Vec<String>| Grid {
        title,
        header: ["host"].iter().chain(header).map(|cell| (*cell).to_owned()).collect(),
        rows: matrix.hosts.iter().map(|host| [vec![host.id.to_owned()], cells(host)].concat()).collect(),
    };
    let by_kind = |host: &HostCapabilities, pick: fn(&KindSupport) -> Support| -> Vec<String> {
        let cell =
            |support: Support| if support == Support::NoTool { "-".to_owned() } else { support.to_string() };
        host.kinds.iter().map(pick).map(cell).collect()
    };
    let kinds = KINDS.map(|kind| kind.as_str());
    let any_installed = matrix.hosts.iter().any(|host| host.installed.is_some());
    let versions = &["name", "guards are", "measured on", "installed"][..3 + usize::from(any_installed)];
    [
        grid("Versions", versions, &|host| {
            let measured = match host.provenance {
                Provenance::Measured => host.measured.join(", "),
                Provenance::Documented => "documentation only".to_owned(),
            };
            let flag = if host.in_measured_range == Some(false) { " (not measured)" } else { "" };
            let installed =
                host.installed.as_ref().map_or("-".to_owned(), |version| format!("{version}{flag}"));
            [host.name.to_owned(), host.capabilities.mechanism.clone(), measured, installed][..versions.len()]
                .to_vec()
        }),
        grid("A hook can deny beforehand", &kinds, &|host| by_kind(host, |kind| kind.deny_beforehand)),
        grid("A hook can observe afterwards", &[&kinds[..], &["end of turn"]].concat(), &|host| {
            let end_of_turn =
                if host.capabilities.end_of_turn.is_empty() { Support::No } else { Support::Yes };
            [by_kind(host, |kind| kind.observe_afterwards), vec![end_of_turn.to_string()]].concat()
        }),
        grid(
            "When a hook fails, by default",
            &["missing program", "crash", "time-out", "malformed reply"],
            &|host| {
                let on = &host.capabilities.failures;
                [on.missing_program, on.crash, on.timeout, on.malformed_reply]
                    .map(|failure| failure.to_string())
                    .into()
            },
        ),
    ]
}

fn details(host: &HostCapabilities) -> impl Iterator<Item = (&'static str, String)> {
    let can = host.capabilities;
    let residual: Vec<&str> = host.kinds.iter().flat_map(|kind| &kind.residual).map(String::as_str).collect();
    let lines = [
        ("Before a call", can.pre_action.join(", ")),
        ("After a call", can.post_action.join(", ")),
        ("End of turn", can.end_of_turn.join(", ")),
        ("A denial is", can.deny_forms.join("; ")),
        ("An ask", can.ask.clone()),
        ("To fail closed", can.fail_closed_option.clone().unwrap_or_default()),
        ("Beyond hooks", residual.join(", ")),
        ("Unsupported", can.unsupported.join("; ")),
        ("Notes", host.notes.join(" ")),
    ];
    lines.into_iter().filter(|(_, text)| !text.is_empty())
}

pub fn text(matrix: &Matrix) -> String {
    let table = |grid: Grid| {
        let rows = grid.rows.into_iter().map(|row| row.iter().map(|cell| plain(cell)).collect());
        format!("{}\n{}", grid.title, terminal::table(grid.header, rows))
    };
    let detail = |host: &HostCapabilities| {
        format!("{}\n", host.name)
            + &details(host)
                .map(|(label, text)| wrapped(&format!("  {label:<15} "), &text))
                .collect::<String>()
    };
    let blocks = grids(matrix)
        .into_iter()
        .map(table)
        .chain([wrapped("", LEGEND)])
        .chain(matrix.hosts.iter().map(detail));
    blocks.collect::<Vec<_>>().join("\n")
}

pub fn markdown(matrix: &Matrix) -> String {
    let table = |grid: Grid| {
        let rows = grid.rows.into_iter().map(|row| row.iter().map(|cell| prose(cell)).collect());
        format!("## {}\n\n{}", grid.title, markdown::table(&grid.header, rows))
    };
    let detail = |host: &HostCapabilities| {
        format!("## {}\n\n", host.name)
            + &details(host)
                .map(|(label, text)| format!("- **{label}:** {}\n", prose(&text)))
                .collect::<String>()
    };
    let heading = format!(
        "# What each host lets a hook do\n\nThis is the output of `census hosts --format markdown`. {LEGEND}\n"
    );
    let blocks = [heading]
        .into_iter()
        .chain(grids(matrix).into_iter().map(table))
        .chain(matrix.hosts.iter().map(detail));
    blocks.collect::<Vec<_>>().join("\n")
}
