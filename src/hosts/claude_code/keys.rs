//! The type that each settings key must have. Keys that are not here are unknown or tolerated.

use crate::syntax::document::Node;

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Url,
    Boolean,
    Number,
    PositiveNumber,
    PositiveInteger,
    Count,
    List,
    Texts,
    TextOrList,
    BooleanOrList,
    Object,
    ObjectOrBoolean,
    OneOf(&'static [&'static str]),
}

const TEXTS: &str = "$schema apiKeyHelper customHeadersHelper proxyAuthHelper awsCredentialExport \
    awsAuthRefresh gcpAuthRefresh processWrapper attributionProject model prUrlTemplate \
    otelHeadersHelper outputStyle language advisorModel agent minimumVersion requiredMinimumVersion \
    requiredMaximumVersion downloadsMirrorUrl plansDirectory timeFormat timeZone autoMemoryDirectory \
    claudeMd pluginTrustMessage";

const BOOLEANS: &str = "respectGitignore syncClaudeAiSkills syncClaudeAiPlugins \
    wslInheritsWindowsSettings includeCoAuthoredBy includeGitInstructions enforceAvailableModels \
    enableAllProjectMcpServers disableClaudeAiConnectors disableBundledSkills disableDirectMcpSkills \
    disableMcpEvents disableAllHooks disableReplyCheck disableAgentView disableRemoteControl \
    disableWorkflows disableArtifact enableArtifact enableWorkflows workflowKeywordTriggerEnabled \
    disableSkillShellExecution disableWindowsBashCommandSplit bashEditDiffEnabled respondToBashCommands \
    allowManagedHooksOnly allowManagedPermissionRulesOnly allowManagedMcpServersOnly \
    allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp disableCommandPluginSources \
    disableSideloadFlags allowNestedModelAccessUnderForceLogin forceRemoteSettingsRefresh \
    skipWebFetchPreflight spinnerTipsEnabled syntaxHighlightingDisabled terminalTitleFromRename \
    alwaysThinkingEnabled fastMode fastModePerSessionOptIn promptSuggestionEnabled \
    emojiCompletionEnabled showClearContextOnPlanAccept channelsEnabled prefersReducedMotion \
    autoMemoryEnabled autoDreamEnabled showThinkingSummaries skipDangerousModePermissionPrompt verbose \
    autoCompactEnabled precomputeCompactionEnabled idleCompaction switchModelsOnFlag \
    autoContinueAtUsageLimit autoScrollEnabled wheelScrollAccelerationEnabled fileCheckpointingEnabled \
    showTurnDuration showMessageTimestamps terminalProgressBarEnabled todoFeatureEnabled \
    remoteControlAtStartup isolatePeerMachines autoUploadSessions inputNeededNotifEnabled \
    agentPushNotifEnabled skipAutoPermissionPrompt useAutoModeDuringPlan voiceEnabled axScreenReader";

const OBJECTS: &str = "fileSuggestion env permissions modelOverrides skillOverrides \
    worktree statusLine enabledPlugins sandbox spinnerVerbs pluginConfigs remote voice autoMode";

const LISTS: &str = "fallbackModel availableModels \
    strictKnownMarketplaces blockedMarketplaces pluginSuggestionMarketplaces \
    allowedChannelPlugins sshConfigs claudeMdExcludes";

pub fn top_level(key: &str) -> Option<Shape> {
    let among = |keys: &str| keys.split(' ').any(|known| known == key);
    Some(match key {
        "cleanupPeriodDays" | "skillListingMaxDescChars" => Shape::PositiveInteger,
        "desktopSessionCleanupPeriodDays" => Shape::Count,
        "skillListingBudgetFraction" | "feedbackSurveyRate" => Shape::Number,
        "attribution" => Shape::ObjectOrBoolean,
        "forceLoginOrgUUID" => Shape::TextOrList,
        "companyAnnouncements" | "allowedHttpHookUrls" | "httpHookAllowedEnvVars" => Shape::Texts,
        "workflowSizeGuideline" => Shape::OneOf(&["unrestricted", "small", "medium", "large"]),
        "defaultShell" => Shape::OneOf(&["bash", "powershell"]),
        "parentSettingsBehavior" => Shape::OneOf(&["first-wins", "merge"]),
        "managedSourcesBehavior" => Shape::OneOf(&["first-wins", "merge"]),
        "feedbackDrafts" => Shape::OneOf(&["notify", "quiet", "off"]),
        "autoUpdatesChannel" => Shape::OneOf(&["latest", "stable", "rc"]),
        "tui" => Shape::OneOf(&["default", "fullscreen"]),
        "disableAutoMode" => Shape::OneOf(&["disable"]),
        "daemonColdStart" => Shape::OneOf(&["transient", "ask"]),
        "disableDeepLinkRegistration" => Shape::OneOf(&["disable"]),
        "defaultView" => Shape::OneOf(&["chat", "transcript"]),
        _ if among(TEXTS) => Shape::Text,
        _ if among(BOOLEANS) => Shape::Boolean,
        _ if among(OBJECTS) => Shape::Object,
        _ if among(LISTS) => Shape::List,
        _ => return None,
    })
}

/// The fields below a top-level key that are known to be checked too.
pub fn nested(parent: &str, key: &str) -> Option<Shape> {
    const MODES: &[&str] =
        &["acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"];
    Some(match (parent, key) {
        ("permissions", "allow" | "deny" | "ask") => Shape::List,
        ("permissions", "additionalDirectories") => Shape::Texts,
        ("permissions", "defaultMode") => Shape::OneOf(MODES),
        ("permissions", "disableBypassPermissionsMode" | "disableAutoMode") => Shape::OneOf(&["disable"]),
        ("statusLine" | "fileSuggestion", "type") => Shape::OneOf(&["command"]),
        ("statusLine" | "fileSuggestion", "command") | ("attribution", "commit" | "pr") => Shape::Text,
        ("statusLine", "padding") => Shape::Number,
        (
            "sandbox",
            "enabled" | "allowUnsandboxedCommands" | "autoAllowBashIfSandboxed" | "failIfUnavailable",
        ) => Shape::Boolean,
        ("sandbox", "excludedCommands") => Shape::Texts,
        ("sandbox", "network" | "filesystem") => Shape::Object,
        ("enabledPlugins", _) => Shape::BooleanOrList,
        _ => return None,
    })
}

pub fn required(parent: &str) -> &'static [&'static str] {
    if matches!(parent, "statusLine" | "fileSuggestion") { &["type", "command"] } else { &[] }
}

impl Shape {
    pub fn fits(self, value: &Node) -> bool {
        let whole = value.as_number().filter(|number| number.fract() == 0.0);
        match self {
            Self::Text => value.as_str().is_some(),
            Self::Url => value.as_str().and_then(|url| url.split_once(':')).is_some_and(|(scheme, _)| {
                scheme.starts_with(char::is_alphabetic) && !scheme.contains(['/', '$', ' '])
            }),
            Self::Boolean => value.as_bool().is_some(),
            Self::Number => value.as_number().is_some(),
            Self::PositiveNumber => {
                value.as_number().is_some_and(|number| number > 0.0 && number.is_finite())
            }
            Self::PositiveInteger => whole.is_some_and(|number| number > 0.0),
            Self::Count => whole.is_some_and(|number| number >= 0.0),
            Self::List => value.is_list(),
            Self::Texts => value.is_list() && value.strings().count() == value.items().len(),
            Self::TextOrList => value.is_list() || value.as_str().is_some(),
            Self::BooleanOrList => value.is_list() || value.as_bool().is_some(),
            Self::Object => value.is_map(),
            Self::ObjectOrBoolean => value.is_map() || value.as_bool().is_some(),
            Self::OneOf(words) => value.as_str().is_some_and(|word| words.contains(&word)),
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Text => "a string",
            Self::Url => "a URL",
            Self::Boolean => "true or false",
            Self::Number => "a number",
            Self::PositiveNumber => "a number above 0",
            Self::PositiveInteger => "a whole number above 0",
            Self::Count => "a whole number",
            Self::List => "a list",
            Self::Texts => "a list of strings",
            Self::TextOrList => "a string or a list",
            Self::BooleanOrList => "true, false or a list",
            Self::Object => "an object",
            Self::ObjectOrBoolean => "an object or false",
            Self::OneOf(words) => return format!("\"{}\"", words.join("\" or \"")),
        }
        .to_owned()
    }
}
