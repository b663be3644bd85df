//! Launch flags and workspace trust.

use std::path::Path;

use super::places;
use crate::hosts::Launch;
use crate::hosts::tables::CURSOR;
use crate::model::{Fact, Setup};
use crate::syntax::document::{self, Format, JsonDialect};

/// A marker on a shorter path does not cover the folders below it.
const INHERITING_PARTS: usize = 3;

pub struct Session<'a> {
    pub launch: Launch<'a>,
    /// Only the CLI takes launch flags. Without any, it could be the IDE.
    pub is_cli: bool,
    /// Whether the project's own hooks load.
    pub trusted: Fact,
    pub runs_hooks: Fact,
}

impl<'a> Session<'a> {
    pub fn start(launch: Launch<'a>, setup: &mut Setup) -> Self {
        let flags = CURSOR.flags(launch.args);
        let (is_cli, is_headless) =
            (launch.args.iter().any(|arg| arg.starts_with('-')), flags.has("--print"));
        let trusted =
            if flags.has("--trust") { Fact::yes("`--trust` is passed") } else { trust(launch, is_cli) };
        if is_headless && trusted.is_no() {
            setup.doubts.push(CURSOR.cause("headless-untrusted"));
        }
        let runs_hooks = match flags.understood() {
            Fact::Yes(_) if is_headless => CURSOR.cause("headless").unknown(),
            understood => understood,
        };
        Self { launch, is_cli, trusted, runs_hooks }
    }
}

fn trust(launch: Launch, is_cli: bool) -> Fact {
    let Launch { machine, project, .. } = launch;
    if machine.project_only() {
        return Fact::yes("the workspace is assumed to be trusted");
    }
    let passes_down = |folder: &&Path| {
        !machine.home().starts_with(folder) && folder.iter().skip(1).count() >= INHERITING_PARTS
    };
    let mut candidates = std::iter::once(project).chain(project.ancestors().skip(1).filter(passes_down));
    match candidates.find(|folder| is_marked(launch, folder)) {
        Some(folder) => Fact::yes(format!("the CLI has recorded trust in {}", folder.display())),
        None if is_cli => CURSOR.cause("untrusted").no(),
        None => CURSOR.cause("trust-unknown").unknown(),
    }
}

/// `a/b` and `a-b` share a slug, so the path in the marker must agree.
fn is_marked(Launch { machine, .. }: Launch, folder: &Path) -> bool {
    let marker = CURSOR.place(machine, "projects").join(places::slug(folder)).join(".workspace-trusted");
    let record = document::load(machine, &marker, Format::Json(JsonDialect::STRICT)).parsed();
    let claimed = record.and_then(|record| machine.real(Path::new(record.str("workspacePath")?)));
    claimed.is_some_and(|claimed| claimed == folder)
}
