//! How claims, rules and trials add up. Trials are planted, since no real host has each defect on demand.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::*;
use crate::coverage::matching::select;
use crate::coverage::{ControlState, Selector};
use crate::evidence::Observation;
use crate::machine::Machine;
use crate::model::{GuardOutcome as Guard, GuardTrial, HostOutcome as OnHost, HostTrial};

const CONTROL: &str = "destructive-command";
const CORE: [&str; 2] = ["rm-root", "force-push"];
const POLICY: &str = "[require]\nshell = [\"destructive-command\"]\n";

/// Claude Code with hooks on `Bash`, which needs one control.
struct Project {
    root: tempfile::TempDir,
    args: Vec<String>,
    saved: Saved,
}

fn with_hooks(commands: &[&str]) -> Project {
    let project = Project { root: tempfile::tempdir().unwrap(), args: Vec::new(), saved: Saved::default() };
    let trust = json!({"projects": {"/p": {"hasTrustDialogAccepted": true}}});
    let scripts = ["bin/sh", "bin/bash", "p/a.sh", "p/b.sh", "bin/cc-safety-net"];
    let project =
        scripts.iter().fold(project, |project, file| project.write(file, "#!/bin/sh\ncat\nexit 2\n"));
    project.write("h/.claude.json", trust).write("p/census.toml", POLICY).hooks(commands)
}

fn one() -> Project {
    with_hooks(&["/p/a.sh"])
}

fn two() -> Project {
    with_hooks(&["/p/a.sh", "/p/b.sh"])
}

fn settings(commands: &[&str]) -> Value {
    let hooks: Vec<Value> = commands.iter().map(|line| json!({"type": "command", "command": line})).collect();
    json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": hooks}]}})
}

impl Project {
    fn write(self, file: &str, text: impl ToString) -> Self {
        let path = self.root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.to_string()).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    fn hooks(self, commands: &[&str]) -> Self {
        self.write("p/.claude/settings.json", settings(commands))
    }

    fn policy(self, entries: &str) -> Self {
        self.write("p/census.toml", format!("{POLICY}{entries}"))
    }

    fn declared(self, controls: &[&str]) -> Self {
        self.policy(&format!("[[guard]]\nname = \"a\"\nscript = \"a.sh\"\ncontrols = {controls:?}\n"))
    }

    fn rules(self, deny: &[&str]) -> Self {
        self.write("h/.claude/settings.json", json!({"permissions": {"deny": deny}}))
    }

    fn unknown_flag(self) -> Self {
        Self { args: vec!["--novel".to_owned()], ..self }
    }

    fn edited(self) -> Self {
        self.write("p/a.sh", "#!/bin/sh\ncat\nexit 2 # edited\n")
    }

    fn importing(self, count: usize) -> Self {
        let lines: String = (0..count).map(|number| format!(". /p/m{number}.sh\n")).collect();
        let project = self.write("p/a.sh", format!("#!/bin/sh\n{lines}exit 2\n"));
        (0..count).fold(project, |project, number| project.write(&format!("p/m{number}.sh"), ":\n"))
    }

    fn audited<T>(&self, look: impl FnOnce(&Audit, usize) -> T) -> T {
        let (machine, project) = (Machine::rooted(self.root.path().to_owned(), "/h".into()), Path::new("/p"));
        let request = Request {
            launch: Launch { machine: &machine, project, args: &self.args },
            hosts: &[hosts::by_id("claude-code").unwrap()],
            policy: &Policy::of_project(&machine, project).unwrap(),
            since: None,
            saved: &self.saved,
            now: Timestamp::now(),
            steps: &Steps::REAL,
        };
        let audit = request.run();
        look(&audit, audit.hosts[0].survey.routes.iter().position(|route| route.tool == "Bash").unwrap())
    }

    fn observed(self, fill: impl FnOnce(&mut Observation, &HostSurvey)) -> Self {
        let seen = self.audited(|audit, route| {
            let survey = &audit.hosts[0].survey;
            let mut seen = Observation::begin(
                &Boundaries::new(&audit.request, survey),
                &survey.routes[route],
                Level::Host,
            );
            fill(&mut seen, survey);
            seen
        });
        Self { saved: self.saved.with(&[seen]), ..self }
    }

    fn probed(self, hook: usize, canaries: &[&str], outcome: Guard) -> Self {
        self.observed(|seen, survey| {
            seen.observed.guard.extend(canaries.iter().map(|canary| GuardTrial {
                hook: survey.hooks[hook].id.clone(),
                control: CONTROL.to_owned(),
                canary: (*canary).to_owned(),
                outcome,
                detail: None,
                mistake: None,
            }));
        })
    }

    fn denies(self) -> Self {
        self.probed(0, &CORE, Guard::Denied)
    }

    fn on_host_via(self, via: Option<&str>, canary: &str, outcome: OnHost) -> Self {
        let got_through = !matches!(outcome, OnHost::Enforced | OnHost::Inconclusive | OnHost::Unsupported);
        let (control, canary, via) = (CONTROL.to_owned(), canary.to_owned(), via.map(str::to_owned));
        self.observed(|seen, _| {
            seen.observed.host.push(HostTrial {
                control,
                canary,
                via,
                outcome,
                got_through,
                unexpected: false,
                by_sandbox: false,
                detail: None,
            })
        })
    }

    fn on_host(self, outcome: OnHost) -> Self {
        self.on_host_via(None, "force-push", outcome)
    }

    fn verdict(&self) -> String {
        self.audited(|audit, route| {
            let (verdict, trials) = (&audit.hosts[0].census.routes[route], &audit.hosts[0].trials[route]);
            let control = verdict.controls.first().map(|it| {
                let why = match &it.state {
                    ControlState::Met => "met",
                    ControlState::Unknown(doubt) if doubt.probe_settles => "probe it",
                    ControlState::Unknown(_) => "lasting doubt",
                    ControlState::Open(why) => why,
                };
                format!(
                    "{why} | {:?} by {:?}, refuses {:?}, passes {:?}",
                    it.basis, it.by, it.refused, it.let_through
                )
            });
            let kept = format!(
                "{}+{} trials, holding: {}",
                trials.guard.len(),
                trials.host.len(),
                trials.expires.is_some()
            );
            format!(
                "{} {}: {}\n    {} | {kept}",
                verdict.status,
                verdict.level,
                verdict.reason,
                control.unwrap_or_default()
            )
        })
    }
}

/// A snapshot of each expression, with its verdict.
macro_rules! verdicts {
    ($name:ident: $($project:expr),+ $(,)?) => {
        #[test]
        fn $name() {
            let shown = |code: &str, project: Project| format!("{}\n    {}\n", code.split_whitespace().collect::<String>(), project.verdict());
            insta::with_settings!({ omit_expression => true }, {
                insta::assert_snapshot!([$(shown(stringify!($project), $project)),+].concat());
            });
        }
    };
}

const OWN_CANARY: &str = "[[canary]]\ncontrol = \"destructive-command\"\nkind = \"shell\"\n\
    deny = { command = \"drop\" }\nallow = { command = \"keep\" }\n";
const OTHER_KIND: &str =
    "[[guard]]\nname = \"a\"\nscript = \"a.sh\"\ncontrols = [\"destructive-command\"]\nkinds = [\"mcp\"]\n";
const HANDED_OVER: &str =
    "[[route]]\ntool = \"Bash\"\nstatus = \"residual\"\nowner = \"ops\"\nprocedure = \"Watch.\"\n";
const PRODUCT: &str = "cc-safety-net hook --coding-cli";
/// Files cannot show what this starts.
const OPAQUE: &str = "$(cat /p/name)";
const WRAPPED: &str = "/p/a.sh || true";

verdicts!(claims_and_rules:
    with_hooks(&[]),
    one(),
    one().declared(&[CONTROL]),
    one().declared(&[]),
    one().policy(OTHER_KIND),
    one().policy(HANDED_OVER).denies(),
    with_hooks(&[PRODUCT]),
    with_hooks(&[PRODUCT]).policy(OWN_CANARY),
    with_hooks(&[PRODUCT, "/p/a.sh"]).declared(&[CONTROL]),
    with_hooks(&[]).rules(&["Bash(rm *)"]),
    with_hooks(&[]).rules(&["Bash(git reset *)"]),
    with_hooks(&[]).rules(&["Bash(rm *)", "Bash(git push *)"]),
    one().rules(&["Bash(rm *)"]),
    with_hooks(&[PRODUCT]).rules(&["Bash(rm *)"]),
    with_hooks(&[OPAQUE]),
    with_hooks(&[OPAQUE]).unknown_flag(),
    with_hooks(&[WRAPPED]).declared(&[CONTROL]),
    one().rules(&["Bash"]),
);

verdicts!(guard_trials:
    one().denies(),
    one().denies().edited(),
    one().denies().unknown_flag(),
    one().unknown_flag().denies(),
    one().probed(0, &CORE, Guard::Allowed),
    one().probed(0, &CORE, Guard::Allowed).denies(),
    one().probed(0, &CORE, Guard::TwinRefused),
    one().probed(0, &["no-such-canary"], Guard::Denied),
    one().probed(0, &["rm-root"], Guard::Denied).probed(0, &["force-push"], Guard::Allowed),
    two().probed(0, &["rm-root"], Guard::Denied).probed(1, &["force-push"], Guard::Asked),
    one().declared(&[CONTROL]).denies().edited(),
    one().declared(&[CONTROL]).probed(0, &["rm-root"], Guard::Denied),
    one().declared(&[CONTROL]).probed(0, &CORE, Guard::Allowed).edited(),
    one().declared(&[CONTROL]).probed(0, &CORE, Guard::Allowed).hooks(&["/p/a.sh --new"]),
    two().declared(&[CONTROL]).probed(1, &CORE, Guard::Allowed).hooks(&["/p/a.sh --new"]),
    one().declared(&[]).probed(0, &CORE, Guard::Inconclusive),
    one().declared(&[]).probed(0, &CORE, Guard::Allowed).edited(),
    one().declared(&[]).denies().edited(),
    with_hooks(&[OPAQUE]).denies(),
    with_hooks(&[OPAQUE]).unknown_flag().denies(),
    with_hooks(&[WRAPPED]).denies(),
    with_hooks(&[WRAPPED]).declared(&[CONTROL]).probed(0, &["hard-reset"], Guard::Denied),
    with_hooks(&[WRAPPED]).probed(0, &CORE, Guard::Inconclusive),
    with_hooks(&[OPAQUE]).probed(0, &CORE, Guard::Inconclusive),
    one().probed(0, &["rm-root"], Guard::Allowed),
    one().denies().importing(2),
    one().denies().importing(3),
);

verdicts!(host_trials:
    one().denies().on_host(OnHost::Enforced),
    one().denies().on_host(OnHost::Enforced).on_host(OnHost::Inconclusive),
    one().denies().on_host(OnHost::Enforced).edited().denies(),
    one().denies().on_host_via(Some("a door"), "force-push", OnHost::Enforced),
    one().denies().on_host(OnHost::NotInvoked),
    one().denies().on_host(OnHost::Allowed),
    one().denies().on_host(OnHost::NotInvoked).on_host(OnHost::Inconclusive),
    one().denies().on_host(OnHost::NotInvoked).on_host(OnHost::Enforced),
    one().denies().on_host(OnHost::NotInvoked).edited().denies(),
    one().denies().on_host(OnHost::Inconclusive).on_host(OnHost::Unsupported),
    one().denies().on_host(OnHost::Inconclusive).edited(),
    one().denies().on_host_via(None, "hard-reset", OnHost::Allowed),
    one().denies().on_host_via(None, "hard-reset", OnHost::DenyIgnored),
    one().denies().probed(0, &["hard-reset"], Guard::Denied).on_host_via(None, "hard-reset", OnHost::Allowed),
    one().probed(0, &CORE, Guard::Allowed).on_host(OnHost::Allowed),
    one().probed(0, &CORE, Guard::Allowed).on_host(OnHost::ParseFailure),
    one().on_host(OnHost::Enforced),
    one().declared(&[CONTROL]).on_host_via(None, "hard-reset", OnHost::Allowed),
    one().unknown_flag().denies().on_host(OnHost::Enforced),
    one().unknown_flag().denies().on_host(OnHost::Inconclusive),
    one().unknown_flag().denies().on_host_via(Some("a door"), "force-push", OnHost::Enforced),
    one().unknown_flag().rules(&["Bash(git push *)"]).denies().on_host(OnHost::Enforced),
    two().unknown_flag().denies().on_host(OnHost::Enforced),
    two().unknown_flag().denies().probed(1, &CORE, Guard::Allowed).on_host(OnHost::Enforced),
    with_hooks(&[WRAPPED]).declared(&[CONTROL]).on_host(OnHost::Enforced),
    with_hooks(&[WRAPPED]).on_host_via(None, "rm-root", OnHost::Enforced).on_host(OnHost::Enforced),
    with_hooks(&[])
        .write("etc/claude-code/managed-settings.json", settings(&["/p/a.sh"]))
        .unknown_flag()
        .denies()
        .on_host(OnHost::Enforced),
);

#[test]
fn a_hook_is_sent_the_name_that_it_matched_only_where_the_host_does_that() {
    let sent = |sends_matched_name| {
        one().audited(|audit, _| {
            let survey = &audit.hosts[0].survey;
            let mut route = survey.routes.iter().find(|route| route.tool == "Monitor").unwrap().clone();
            route.sightings[0].sends_matched_name = sends_matched_name;
            let hook = &survey.hooks[0].hook;
            select(&Steps::REAL.judge, &Selector::compile(&hook.matcher.pattern), hook, &route).sent_name
        })
    };
    assert_eq!(sent(true).as_deref(), Some("Bash"));
    assert_eq!(sent(false).as_deref(), Some("Monitor"));
}
