//! `census explain`.

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};
use serde_json::json;

use super::Exit;
use super::options::{Format, Output, Target};
use crate::model::Code;
use crate::report::{Report, RouteRow};
use crate::{render, words};

const SCHEMA: &str = "census.explain/1";

#[derive(Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["tool", "code"])))]
pub struct ExplainArgs {
    /// A tool, by the name that the model or a hook sees, or an MCP server
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// A finding's code
    #[arg(long)]
    code: Option<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &ExplainArgs) -> Result<Exit> {
    let (text, value) = match (&args.code, &args.tool) {
        (Some(code), _) => of_code(code)?,
        (None, tool) => of_tool(&args.target, tool.as_deref().unwrap_or_default())?,
    };
    args.output.emit(match args.output.format {
        Format::Json => render::json(&value)?,
        Format::Markdown => render::indented(&text),
        Format::Text => text,
    })?;
    Ok(Exit::Done)
}

fn of_code(id: &str) -> Result<(String, serde_json::Value)> {
    let hint = || words::suggestion(id, Code::all().map(|code| code.id));
    let code = Code::parse(id).with_context(|| format!("there is no finding code `{id}`.{}", hint()))?;
    let value = json!({
        "schema": SCHEMA, "code": code.id, "severity": code.severity,
        "title": code.title, "meaning": code.meaning, "fix": code.fix,
    });
    Ok((render::explain::code(code), value))
}

fn of_tool(target: &Target, name: &str) -> Result<(String, serde_json::Value)> {
    let context = target.context()?;
    let report = Report::of(&context.request().run(), &[], &context.invocation());
    ensure!(!report.hosts.is_empty(), "no agent host was found; name one with --host");
    let routes: Vec<&RouteRow> =
        report.hosts.iter().flat_map(|host| named(report.routes_of(&host.id).collect(), name)).collect();
    let hint = words::suggestion(name, report.routes.iter().map(|route| route.tool.as_str()));
    ensure!(!routes.is_empty(), "no route is named `{name}`.{hint}");

    let text: Vec<String> =
        routes.iter().map(|route| render::explain::route(&report, &context.policy, route)).collect();
    let is_shown = |id: &String| routes.iter().any(|route| route.hooks.iter().any(|watch| watch.id == *id));
    let hooks: Vec<_> = report.hooks.iter().filter(|hook| is_shown(&hook.id)).collect();
    let findings: Vec<_> =
        report.findings.iter().filter(|finding| finding.hooks.iter().any(is_shown)).collect();
    Ok((text.join("\n"), json!({ "schema": SCHEMA, "routes": routes, "hooks": hooks, "findings": findings })))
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
