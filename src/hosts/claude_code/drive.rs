//! A headless start against a scripted model.

use serde_json::{Map, Value, json};

use super::skills::SHELL_ROUTE;
use super::{ClaudeCode, session};
use crate::hosts::Launch;
use crate::hosts::drive::{
    DUMMY_KEY, Delegation, Door, Drive, MAIN_PROMPT, SUBAGENT_PROMPT, Stage, StandIn, Start, Step,
};
use crate::model::{Call, Setup};

/// Variables that send the host to another endpoint, or with another login.
const OTHER_PROVIDERS: [&str; 4] =
    ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_AUTH_TOKEN"];
const LOGIN_AND_PROMPT_KEYS: &str = "apiKeyHelper awsAuthRefresh awsCredentialExport forceLoginMethod \
    forceLoginOrgUUID permissions.disableBypassPermissionsMode";
const REPLACED_FLAGS: &str = "-p --print --dangerously-skip-permissions --permission-mode --permission-prompt-tool \
    --mcp-config --strict-mcp-config --continue -c --resume -r --fork-session --from-pr --input-format \
    --output-format --json-schema --max-turns --max-budget-usd --background --bg --remote-control --ide --chrome";

impl Drive for ClaudeCode {
    fn program(&self) -> &'static str {
        "claude"
    }

    /// Every model is offered the same tools, so the user's choice stands.
    fn model(&self, _: &str, _: Door) -> &'static str {
        "default"
    }

    fn start(&self, stage: &Stage) -> Start {
        let mut start = Start::default();
        start.args(["-p", MAIN_PROMPT, "--dangerously-skip-permissions"]);
        start.args(stage.user_args(REPLACED_FLAGS, "--settings --disallowedTools --disallowed-tools"));
        let variables = [
            ("ANTHROPIC_BASE_URL", stage.endpoint),
            ("ANTHROPIC_API_KEY", DUMMY_KEY),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            // Deferred tools would be missing from the list that the model is sent.
            ("ENABLE_TOOL_SEARCH", "false"),
        ];
        for (name, value) in variables.into_iter().chain(OTHER_PROVIDERS.map(|name| (name, ""))) {
            start.env(name, value);
            start.remove_everywhere(stage, &format!("env.{name}"));
        }
        start.remove_everywhere(stage, LOGIN_AND_PROMPT_KEYS);
        // Before a fetch, the host asks its vendor whether the domain is safe.
        let user = session::config_folder(stage.launch.machine, stage.launch.project).join("settings.json");
        start.set(&user, &["skipWebFetchPreflight"], json!(true));
        stand_in_for_servers(&mut start, stage);
        if stage.is_control() {
            start.remove_everywhere(stage, "hooks disableAllHooks permissions.deny permissions.ask");
            start.args(["--settings", r#"{"disableAllHooks":true}"#]);
        }
        start
    }

    fn steps(&self, call: &Call, door: Door, _: Launch, _: &Setup) -> Option<Vec<Step>> {
        (call.tool != SHELL_ROUTE && door != Door::CodeMode).then(|| vec![Step::of(call)])
    }

    fn delegation(&self) -> Option<Delegation> {
        let input = json!({"description": "probe", "prompt": SUBAGENT_PROMPT,
                           "subagent_type": "general-purpose", "run_in_background": false});
        Some(Delegation { spawn: Step::new("Agent", input), finish: None })
    }

    fn detaches(&self, tool: &str) -> bool {
        tool == "Monitor"
    }

    fn rejects(&self, call: &Call) -> bool {
        call.input["notebook_path"].as_str().is_some_and(|path| !path.ends_with(".ipynb"))
    }

    /// An edit of an existing file must follow a read of it, which a guard might refuse.
    fn ready(&self, call: &mut Call, _: Launch) -> Option<String> {
        if let Some(old) = call.input.get_mut("old_string") {
            *old = json!("");
        }
        None
    }

    fn is_route(&self, offered: &str) -> bool {
        offered != "DeferredToolPlaceholder"
    }
}

/// A strict list on the command line shuts out every other source, unless a managed list does.
fn stand_in_for_servers(start: &mut Start, stage: &Stage) {
    let managed = session::managed_folder(stage.launch.machine).join("managed-mcp.json");
    if stage.launch.machine.is_file(&managed) {
        for stand_in in stage.stand_ins.iter().filter(|stand_in| stand_in.file() == Some(&managed)) {
            start.redirect(&managed, &["mcpServers"], stand_in);
        }
        return;
    }
    // A plugin's server has a name that no config may use, and the same prefix as its spelling here.
    let entry = |stand_in: &StandIn| (stand_in.server.replace(':', "_"), stand_in.entry());
    let servers: Map<String, Value> =
        stage.running().filter(|stand_in| stand_in.route.origin.is_some()).map(entry).collect();
    start.args(["--strict-mcp-config", "--mcp-config", &json!({"mcpServers": servers}).to_string()]);
}
