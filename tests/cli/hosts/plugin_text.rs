//! OpenCode, pi and OpenClaw: what a declared plugin's text and neighbours do to its label.

use serde_json::json;

use crate::support::{DECLARED, Machine, PROJECT};

const HANDLERS: &str = r#"{ "tool.execute.before": async (_, { args }) => { if (args.server) throw 1 } }"#;

fn declared() -> Machine {
    Machine::new().write("census.toml", DECLARED)
}

fn opencode(text: &str) -> Machine {
    let text = text.replace("FACTORY", "async () => (HANDLERS)").replace("HANDLERS", HANDLERS);
    declared().write(".opencode/plugins/guard.ts", text)
}

#[test]
fn opencode_drops_a_file_that_exports_anything_but_plugins() {
    let outcome = |text| opencode(text).report(&["--host", "opencode"]).outcome("bash");
    for healthy in [
        "const LIST = ['x']; export const Guard = FACTORY",
        "const Guard = FACTORY; export { Guard }",
        "export const LIST = ['x']; export default { id: 'guard', server: FACTORY }",
        "export const LIST = ['x']; const plugin = { id: 'guard', server: FACTORY }; export default plugin",
    ] {
        assert_eq!(outcome(healthy), "COVERED", "{healthy}");
    }
    for broken in [
        "export const LIST = ['x']; export const Guard = FACTORY",
        "const LIST = ['x']; const Guard = FACTORY; export { Guard, LIST }",
        "export let count = 0; export const Guard = FACTORY",
        "export const LIST = Object.freeze(['x']); export const Guard = FACTORY",
        "export enum Mode { On }; export const Guard = FACTORY",
        "export default HANDLERS",
        "const plugin = { server: FACTORY }; export default plugin",
        "const Guard = FACTORY",
    ] {
        assert_eq!(outcome(broken), "UNCOVERED plugin-not-loaded", "{broken}");
    }
}

#[test]
fn opencode_starts_in_the_folder_that_it_is_given() {
    let machine = opencode("export const Guard = FACTORY").write("~/other/README.md", "");
    let status = |folder| machine.report(&["--host", "opencode", "--", folder]).status("bash").to_owned();
    assert_eq!([status(PROJECT), status("/home/dev/other")], ["COVERED", "UNCOVERED"]);
}

#[test]
fn an_opencode_rule_that_a_subagent_escapes_is_not_credited() {
    let status = |general| {
        let config = json!({"permission": {"read": {"*.env": "deny"}}, "agent": {"general": general}});
        Machine::new()
            .json("opencode.json", &config)
            .report(&["--host", "opencode"])
            .status("read")
            .to_owned()
    };
    assert_eq!(status(json!({"permission": {"read": "allow"}})), "UNVERIFIED");
    assert_eq!(status(json!({"permission": {"read": {"*": "allow", "*.env": "deny"}}})), "COVERED");
    assert_eq!(status(json!({"permission": {"read": "allow"}, "mode": "primary"})), "COVERED");
}

#[test]
fn nothing_is_covered_when_another_extension_keeps_pi_from_starting() {
    let guard = r#"export default (pi) => pi.on("tool_call", () => ({ block: true }))"#;
    let status = |other| {
        let machine = declared().write("~/.pi/agent/extensions/guard.ts", guard);
        machine
            .write("~/.pi/agent/extensions/other.ts", other)
            .report(&["--host", "pi"])
            .status("bash")
            .to_owned()
    };
    assert_eq!(
        [status("export default () => {}"), status("export const one = 1")],
        ["COVERED", "UNVERIFIED"]
    );
}

#[test]
fn an_openclaw_matcher_or_reply_that_may_not_hold_earns_nothing() {
    let status = |reply: &str, matcher: &str| {
        let plugin = format!(
            "const SHELL = ['exec']; const WRONG = ['bash'];
             export default {{ id: 'guard', register(api) {{
               api.on('before_tool_call', () => ({{ block: {reply} }}), {{ matcher: {matcher} }}) }} }}"
        );
        let manifest = json!({"id": "guard", "configSchema": {}, "activation": {"onStartup": true}});
        let machine = declared()
            .write("~/.openclaw/extensions/guard/guard.js", plugin)
            .json(
                "~/.openclaw/extensions/guard/package.json",
                &json!({"openclaw": {"extensions": ["./guard.js"]}}),
            )
            .json("~/.openclaw/extensions/guard/openclaw.plugin.json", &manifest)
            .json("~/.openclaw/openclaw.json", &json!({"plugins": {"allow": ["guard"]}}));
        let report = machine.report(&["--host", "openclaw"]);
        format!("{} {}", report.status("exec"), report.status("write"))
    };
    assert_eq!(status("true", "SHELL"), "COVERED UNCOVERED");
    for (reply, matcher) in [("true", "WRONG"), ("true", "[/exec/]"), ("true", "tools()"), ("'yes'", "SHELL")]
    {
        assert_eq!(status(reply, matcher), "UNVERIFIED UNVERIFIED", "{reply}, {matcher}");
    }
}
