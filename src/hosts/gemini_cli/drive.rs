//! A headless start against a scripted model. It never passes `--skip-trust`, which changes the
//! hooks that load.

use serde_json::json;

use super::{GeminiCli, places};
use crate::hosts::Launch;
use crate::hosts::drive::{
    DUMMY_KEY, Delegation, Door, Drive, MAIN_PROMPT, SUBAGENT_PROMPT, Stage, Start, Step,
};
use crate::model::{Call, Hook, Scope, Setup};

const REPLACED_FLAGS: &str = "-m --model -p --prompt -i --prompt-interactive -y --yolo --approval-mode -s \
    --sandbox -r --resume --session-file";
const LOGIN_AND_PROMPT_KEYS: &str = "security.auth security.disableYoloMode mcp.serverCommand";

impl Drive for GeminiCli {
    fn program(&self) -> &'static str {
        "gemini"
    }

    fn model(&self, _: &str, _: Door) -> &'static str {
        "gemini-2.5-pro"
    }

    fn start(&self, stage: &Stage) -> Start {
        let mut start = Start::default();
        start.args(["--approval-mode=yolo", "-m", stage.model]);
        start.args(stage.user_args(REPLACED_FLAGS, "--policy --admin-policy"));
        start.args(["-p", MAIN_PROMPT]);
        start.env("GEMINI_API_KEY", DUMMY_KEY);
        start.env("GOOGLE_GEMINI_BASE_URL", stage.endpoint);
        start.env("GEMINI_CLI_NO_RELAUNCH", "true");
        // It would start itself again in a container.
        start.env("GEMINI_SANDBOX", "false");
        start.remove_everywhere(stage, LOGIN_AND_PROMPT_KEYS);
        let user = places::user_folder(stage.launch.machine).join("settings.json");
        start.set(&user, &["security", "auth", "selectedType"], json!("gemini-api-key"));
        start.set(&user, &["privacy", "usageStatisticsEnabled"], json!(false));
        // Similar calls in a row look like a loop.
        start.set(&user, &["model", "disableLoopDetection"], json!(true));
        start.redirect_servers(stage, &["mcpServers"]);
        if stage.is_control() {
            start.remove_everywhere(
                stage,
                "hooks hooksConfig tools.exclude tools.core tools.confirmationRequired",
            );
            start.set(&user, &["hooksConfig", "enabled"], json!(false));
            start.empty_files(stage, "toml");
            for file in stage.config_files().into_iter().filter(|file| file.ends_with(".geminiignore")) {
                start.replace(file, "");
            }
        }
        start
    }

    fn steps(&self, call: &Call, door: Door, _: Launch, _: &Setup) -> Option<Vec<Step>> {
        (door != Door::CodeMode).then(|| vec![Step::of(call)])
    }

    fn delegation(&self) -> Option<Delegation> {
        Some(Delegation {
            spawn: Step::new("invoke_agent", json!({"agent_name": "generalist", "prompt": SUBAGENT_PROMPT})),
            finish: Some(Step::new("complete_task", json!({"result": {"response": "done"}}))),
        })
    }

    fn lost_in_sandbox(&self, hook: &Hook) -> Option<&'static str> {
        (hook.scope == Scope::Managed).then_some("system settings load only if root owns them")
    }

    fn cannot_stage(&self, launch: Launch) -> Option<&'static str> {
        super::flags::Flags::parse(launch.args).acp.then_some("`--acp` needs an editor to talk to")
    }
}
