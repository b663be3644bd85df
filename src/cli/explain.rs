//! `census explain`.

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};
use serde::Serialize;
use serde_json::json;

use super::Exit;
use super::options::{Output, Target};
use crate::model::{Code, CodeSpec};
use crate::render::explain;
use crate::report::{Report, RouteRow};
use crate::text::words;

const SCHEMA: &str = "census.explain/1";
const CODES_HEADING: &str = "# Findings\n\n\
    This is the output of `census explain --codes --format markdown`. A fault is something meant to protect that\n\
    does not. On a hook that is not meant to protect, such as a formatter, the same code is at most a warning.\n\
    `census explain --code CODE` shows a broken and a mended example of each.\n";

#[derive(Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["tool", "code", "codes"])))]
pub struct ExplainArgs {
    /// A tool, by the name that the model or a hook sees, or an MCP server
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// A finding's code, which is shown with a broken and a mended example
    #[arg(long)]
    code: Option<String>,
    /// Every finding code
    #[arg(long)]
    codes: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

/// What `--code` and `--codes` print as JSON.
#[derive(Serialize)]
struct Versioned<T> {
    schema: &'static str,
    #[serde(flatten)]
    body: T,
}

#[derive(Serialize)]
struct Codes {
    codes: Vec<&'static CodeSpec>,
}

pub fn run(args: &ExplainArgs) -> Result<Exit> {
    let output = &args.output;
    match (&args.code, &args.tool) {
        (Some(id), _) => {
            let hint = || words::suggestion(id, Code::all().map(|code| code.id));
            let code =
                Code::parse(id).with_context(|| format!("there is no finding code `{id}`.{}", hint()))?;
            let result = Versioned { schema: SCHEMA, body: code.spec() };
            output.emit_as(
                &result,
                |one| explain::code_with_example(one.body),
                |one| explain::codes_markdown(&[one.body]),
            )
        }
        (None, Some(tool)) => output.emit_text(&of_tool(&args.target, tool)?, |result| result.text.clone()),
        (None, None) => output.emit_as(
            &Versioned { schema: SCHEMA, body: Codes { codes: Code::all().map(Code::spec).collect() } },
            |all| all.body.codes.iter().map(|code| explain::code(code)).collect::<Vec<_>>().join("\n"),
            |all| format!("{CODES_HEADING}\n{}", explain::codes_markdown(&all.body.codes)),
        ),
    }?;
    Ok(Exit::Done)
}

#[derive(Serialize)]
struct Explained {
    #[serde(skip)]
    text: String,
    #[serde(flatten)]
    json: serde_json::Value,
}

fn of_tool(target: &Target, name: &str) -> Result<Explained> {
    let context = target.context()?;
    let report = Report::of(&context.request().run(), &[], &context.invocation());
    ensure!(!report.hosts.is_empty(), "no agent host was found; name one with --host");
    let routes: Vec<&RouteRow> =
        report.hosts.iter().flat_map(|host| named(report.routes_of(&host.id).collect(), name)).collect();
    let hint = words::suggestion(name, report.routes.iter().map(|route| route.tool.as_str()));
    ensure!(!routes.is_empty(), "no route is named `{name}`.{hint}");

    let text: Vec<String> =
        routes.iter().map(|route| explain::route(&report, &context.policy, route)).collect();
    let is_shown = |id: &String| routes.iter().any(|route| route.hooks.iter().any(|watch| watch.id == *id));
    let hooks: Vec<_> = report.hooks.iter().filter(|hook| is_shown(&hook.id)).collect();
    let findings: Vec<_> =
        report.findings.iter().filter(|finding| finding.hooks.iter().any(is_shown)).collect();
    Ok(Explained {
        text: text.join("\n"),
        json: json!({ "schema": SCHEMA, "routes": routes, "hooks": hooks, "findings": findings }),
    })
}

/// One host's routes that go by a name, in the most direct sense that any does.
fn named<'a>(routes: Vec<&'a RouteRow>, name: &str) -> Vec<&'a RouteRow> {
    let senses: [&dyn Fn(&RouteRow) -> bool; 4] = [
        &|route| route.tool == name,
        &|route| {
            route.offered && (route.canonical == name || route.hook_names.iter().any(|seen| seen == name))
        },
        &|route| route.server.as_deref() == Some(name),
        &|route| route.placeholder && name.starts_with(route.tool.trim_end_matches('*')),
    ];
    let found =
        senses.iter().map(|fits| routes.iter().copied().filter(|route| fits(route)).collect::<Vec<_>>());
    found.into_iter().find(|routes| !routes.is_empty()).unwrap_or_default()
}
