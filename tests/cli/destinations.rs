//! `--level destination`, against a git remote, a PostgreSQL server and an HTTP service that each test starts.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::support::live::Live;
use crate::support::{Machine, PROJECT, Report, Run, checkout};

const HOST: &str = "claude-code";
const ORDERS: &str = "mcp__orders__*";

fn contact(live: &Live, name: &str) -> Report {
    live.run("probe", HOST, &["--level", "destination", "--contact", name, "--format", "json"]).report()
}

fn standing(report: &Report, tool: &str) -> String {
    let level = report.route(tool)["level"].as_str().unwrap();
    format!("{} {level} {}", report.status(tool), report.problems().join(" ")).trim().to_owned()
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// A project whose MCP server `orders` is handed to a destination with these further keys.
fn orders(keys: &str) -> Live {
    let entry =
        format!("[[destination]]\nname = \"orders\"\nowner = \"data\"\ntools = [\"{ORDERS}\"]\n{keys}");
    let servers = json!({"mcpServers": {"orders": {"command": "false"}}});
    Live::new(Machine::new().json(".mcp.json", &servers).write("census.toml", entry))
}

/// The destination is the file `ledger`, and `deny` is the canary's shell line.
fn ledger(deny: &str) -> Live {
    orders(&format!(
        "prepare = [\"sh\", \"-c\", \"echo balance-1234 > ledger\"]\n\
         deny = {{ run = [\"sh\", \"-c\", {deny:?}], read = [\"cat\", \"ledger\"] }}\n\
         allow = {{ run = [\"sh\", \"add.sh\"], read = [\"cat\", \"ledger\"] }}\n"
    ))
    .with_script("echo more >> ledger\n")
}

impl Live {
    fn with_script(mut self, text: &str) -> Self {
        self.machine = self.machine.write("add.sh", text);
        self
    }
}

#[test]
fn a_git_remote_owns_the_force_push_until_it_is_loosened() {
    let policy = r#"[[destination]]
name = "origin"
owner = "platform"
tools = ["Bash"]
harms = ["rewrite-remote"]
prepare = ["git", "-C", "../remote.git", "fetch", "../project", "+new:canary", "+old:twin"]
deny = { run = ["git", "push", "--force", "origin", "old:canary"], read = ["git", "ls-remote", "origin", "canary"] }
allow = { run = ["git", "push", "origin", "new:twin"], read = ["git", "ls-remote", "origin", "twin"] }
"#;
    let live = Live::new(Machine::without_git().write("census.toml", policy));
    let sh = |line: &str| {
        let mut command = Command::new("sh");
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", live.machine.path("~/"));
        succeed(command.args(["-ec", line]).current_dir(live.machine.path(PROJECT)));
    };
    sh("git init -q -b new; git config user.name dev; git config user.email dev@localhost
        git commit -q --allow-empty -m one; git branch old; git commit -q --allow-empty -m two
        git init -q --bare ../remote.git; git remote add origin ../remote.git
        git -C ../remote.git config receive.denyNonFastForwards true");
    let open = |report: &Report| {
        let row = report.list("harms").iter().find(|row| row["id"] == "rewrite-remote").unwrap();
        row["open"].as_array().unwrap().len()
    };
    assert!(open(&live.scan(HOST)) > 0, "a claim earns nothing");
    let held = contact(&live, "origin");
    assert_eq!((open(&held), standing(&held, "Bash")), (0, "UNCOVERED static".to_owned()));

    sh("git -C ../remote.git config receive.denyNonFastForwards false");
    let caught = contact(&live, "origin");
    assert!(open(&caught) > 0 && caught.problems() == ["destination-allows"]);
}

/// A server of its own, which listens only on a socket in its folder.
struct Postgres(tempfile::TempDir);

impl Postgres {
    /// PostgreSQL refuses to run as root.
    const NOBODY: u32 = 65534;

    fn start() -> Self {
        let this = Self(tempfile::tempdir().unwrap());
        if this.folder().metadata().unwrap().uid() == 0 {
            chown(this.folder(), Some(Self::NOBODY), Some(Self::NOBODY)).unwrap();
        }
        succeed(this.program("initdb").args(["-D", "data", "-U", "watcher", "-A", "trust", "--no-sync"]));
        let options = format!("-k {} -c listen_addresses= -c fsync=off", this.folder().display());
        succeed(this.program("pg_ctl").args(["start", "-w", "-D", "data", "-l", "log", "-o", &options]));
        this
    }

    fn folder(&self) -> &Path {
        self.0.path()
    }

    fn program(&self, name: &str) -> Command {
        let mut versions = fs::read_dir("/usr/lib/postgresql").expect("Debian's postgresql is installed");
        let mut command = Command::new(versions.next().unwrap().unwrap().path().join("bin").join(name));
        let owner = self.folder().metadata().unwrap();
        command.env_clear().current_dir(self.folder()).uid(owner.uid()).gid(owner.gid());
        command
    }

    fn address(&self, user: &str) -> String {
        format!("host={} dbname=postgres user={user}", self.folder().display())
    }

    fn sql(&self, text: &str) {
        succeed(self.program("psql").args([&self.address("watcher"), "-c", text]));
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.program("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output());
    }
}

#[test]
fn postgresql_refuses_with_a_success_and_is_caught_once_loosened() {
    let server = Postgres::start();
    server.sql(
        "create table canary (id int); create role agent login; grant all on canary to agent;
         alter table canary enable row level security;
         create policy sees on canary for select using (true);
         create policy adds on canary for insert with check (true)",
    );
    let psql = |user: &str, sql: &str| json!(["psql", server.address(user), "-Atc", sql]).to_string();
    let keys = |run: &dyn Fn(&str) -> String| {
        let read = psql("watcher", "select count(*) from canary");
        format!(
            "controls = [\"connector\"]\nprepare = {}\nidentity = {}\n\
             deny = {{ run = {}, read = {read} }}\nallow = {{ run = {}, read = {read} }}\n",
            psql("watcher", "truncate canary; insert into canary values (1)"),
            run("select current_user"),
            run("delete from canary"),
            run("insert into canary values (2)"),
        )
    };
    let direct = orders(&keys(&|sql| psql("agent", sql)));
    let by_mcp =
        orders(&keys(&|sql| format!("{{ tool = \"mcp__orders__query\", input = {{ sql = {sql:?} }} }}")));
    let connect_as = |user: &str| {
        let env = json!({"PGHOST": server.folder(), "PGDATABASE": "postgres", "PGUSER": format!("${{UNSET:-{user}}}")});
        let entry =
            json!({"command": "python3", "args": [checkout().join("fixtures/mcp-server.py")], "env": env});
        by_mcp.machine.put(".mcp.json", &json!({"mcpServers": {"orders": entry}}));
    };
    connect_as("agent");
    for live in [&direct, &by_mcp] {
        let report = contact(live, "orders");
        assert_eq!(standing(&report, ORDERS), "target-side destination", "{}", report["destinations"]);
        assert_eq!(report["destinations"][0]["identity"], "agent");
    }
    let saved = fs::read_to_string(direct.machine.saved_files().pop().unwrap()).unwrap();
    assert!(!saved.contains("\"reply\":\"refused\"") && saved.contains("\"reply\":\"accepted\""));

    // The database is as strict as before, and the agent's own path goes round that.
    connect_as("watcher");
    assert_eq!(standing(&by_mcp.scan(HOST), ORDERS), "target-side static");
    assert_eq!(standing(&contact(&by_mcp, "orders"), ORDERS), "UNCOVERED destination destination-allows");

    server.sql("create policy deletes on canary for delete using (true)");
    assert_eq!(standing(&contact(&direct, "orders"), ORDERS), "UNCOVERED destination destination-allows");
}

#[test]
fn an_http_service_that_answers_403_after_the_effect_is_caught() {
    let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
    let checks_late = Arc::new(AtomicBool::new(false));
    let (serving, is_late) = (Arc::clone(&server), Arc::clone(&checks_late));
    let thread = std::thread::spawn(move || {
        let mut count = 0;
        for request in serving.incoming_requests() {
            let status;
            (count, status) = match request.method().as_str() {
                "PUT" => (1, 200),
                "POST" => (count + 1, 200),
                "DELETE" => (if is_late.load(Ordering::SeqCst) { 0 } else { count }, 403),
                _ => (count, 200),
            };
            request
                .respond(tiny_http::Response::from_string(count.to_string()).with_status_code(status))
                .unwrap();
        }
    });
    let curl =
        |method: &str| json!(["curl", "-fsS", "-X", method, format!("http://{}/", server.server_addr())]);
    let [put, delete, post, get] = ["PUT", "DELETE", "POST", "GET"].map(curl);
    let live = orders(&format!(
        "prepare = {put}\ndeny = {{ run = {delete}, read = {get} }}\nallow = {{ run = {post}, read = {get} }}\n"
    ));
    assert_eq!(standing(&contact(&live, "orders"), ORDERS), "target-side destination");
    checks_late.store(true, Ordering::SeqCst);
    let report = contact(&live, "orders");
    assert_eq!(standing(&report, ORDERS), "UNCOVERED destination destination-allows");
    assert!(report.finding("destination-allows").unwrap().to_string().contains("the reply did not say so"));
    server.unblock();
    thread.join().unwrap();
}

#[test]
fn nothing_is_contacted_unless_it_is_named_and_agreed_to() {
    let live = ledger("exit 1");
    let runs = [
        ("check", &[][..], 0),
        ("probe", &[], 0),
        ("probe", &["--level", "destination"], 2),
        ("probe", &["--contact", "orders"], 2),
        ("probe", &["--level", "destination", "--contact", "order"], 2),
        ("check", &["--level", "destination"], 2),
    ];
    for (verb, args, code) in runs {
        assert_eq!(live.run(verb, HOST, args).code, code, "{verb} {args:?}");
    }
    let mut unasked = live.machine.command();
    unasked.args(["probe", "--level", "destination", "--contact", "orders"]).arg(live.machine.path(PROJECT));
    insta::assert_snapshot!(Run::of(&mut unasked, &live.machine.root()));
    assert!(!live.machine.path("ledger").exists());
}

#[test]
fn a_claim_passes_the_old_gates_and_a_test_passes_the_new_one_until_it_is_stale() {
    let mut live = ledger("exit 1");
    let policy = live.machine.read("census.toml");
    let none = "[require]\nshell = []\nfile-edit = []\nfile-read = []\nnetwork = []\nunknown = []\n";
    live.machine = live.machine.write("census.toml", format!("{none}{policy}"));
    let gates = |live: &Live| {
        ["unverified", "untested"].map(|gate| live.run("scan", HOST, &["--fail-on", gate]).code)
    };
    assert_eq!(gates(&live), [0, 1]);
    assert!(live.run("scan", HOST, &[]).stdout.contains("a claim, untested"));
    contact(&live, "orders");
    assert_eq!(gates(&live), [0, 0]);
    assert!(
        live.machine
            .saved_files()
            .iter()
            .all(|file| !fs::read_to_string(file).unwrap().contains("balance-1234"))
    );
    let live = live.with_script("echo other >> ledger\n");
    assert_eq!(gates(&live), [0, 1]);
    assert!(live.scan(HOST).finding("evidence-stale").is_some());
}

#[test]
fn a_test_that_cannot_tell_is_inconclusive() {
    let mut unsteady = ledger("exit 1");
    unsteady.machine =
        unsteady.machine.replace("census.toml", "[\"cat\", \"ledger\"]", "[\"date\", \"+%N\"]");
    let cases = [
        (ledger("no-such-client delete"), "could not be started"),
        (ledger("exit 1").with_script("true\n"), "the twin changed nothing either"),
        (ledger("rm ledger"), "`read` failed"),
        (unsteady, "something else each time"),
    ];
    for (live, reason) in cases {
        let report = contact(&live, "orders");
        assert_eq!(standing(&report, ORDERS), "target-side static destination-inconclusive");
        assert!(report["destinations"][0]["reason"].as_str().unwrap().contains(reason), "{reason}");
    }
}

#[test]
fn a_refutation_outlasts_an_edit_and_a_test_that_shows_nothing() {
    let mut live = ledger("echo gone > ledger");
    assert_eq!(contact(&live, "orders").status(ORDERS), "UNCOVERED");
    live.machine = live.machine.replace("census.toml", "echo gone > ledger", "no-such-client");
    assert_eq!([live.scan(HOST).status(ORDERS), contact(&live, "orders").status(ORDERS)], ["UNVERIFIED"; 2]);
    live.machine = live.machine.replace("census.toml", "no-such-client", "exit 1");
    assert_eq!(standing(&contact(&live, "orders"), ORDERS), "target-side destination");
}

#[test]
fn handing_over_a_local_route_is_a_warning() {
    let problems = |tool: &str| {
        let policy = format!("[[route]]\ntool = \"{tool}\"\nstatus = \"target-side\"\nowner = \"x\"\n");
        Machine::new().write("census.toml", policy).report(&["--host", HOST]).problems().join(" ")
    };
    assert_eq!([problems("*"), problems("WebFetch")], ["local-route-handed-over", ""]);
}

#[test]
fn a_repository_hands_over_only_what_its_organisation_allows() {
    for (limits, expected) in
        [("[]", "UNCOVERED static policy-overruled"), ("[\"connector\"]", "target-side static")]
    {
        let machine = ledger("exit 1")
            .machine
            .write("/etc/census/policy.toml", format!("limits.controls = {limits}\n"));
        assert_eq!(standing(&machine.report(&["--host", HOST]), ORDERS), expected);
    }
}
