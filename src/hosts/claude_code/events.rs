//! Event names.

use crate::model::Phase;

pub const PRE_TOOL_USE: &str = "PreToolUse";
pub const PRE_SKILL_SHELL: &str = "PreSkillShellCommand";
pub const PERMISSION_REQUEST: &str = "PermissionRequest";

const EVENTS: [(Phase, &str); 4] = [
    (Phase::PreAction, "PreToolUse PreSkillShellCommand PermissionRequest"),
    (Phase::PostAction, "PostToolUse PostToolUseFailure PostToolBatch PermissionDenied"),
    (Phase::EndOfTurn, "Stop StopFailure SubagentStop Interrupt TeammateIdle TaskCompleted SessionEnd"),
    (
        Phase::Other,
        "SessionStart Setup UserPromptSubmit UserPromptExpansion Notification SubagentStart PreCompact \
         PostCompact PreModelSwitch PostModelSwitch TaskCreated Elicitation ElicitationResult ConfigChange \
         WorktreeCreate WorktreeRemove InstructionsLoaded CwdChanged FileChanged DirectoryAdded MessageDisplay",
    ),
];

fn all() -> impl Iterator<Item = (&'static str, Phase)> {
    EVENTS.into_iter().flat_map(|(phase, names)| names.split(' ').map(move |name| (name, phase)))
}

/// `None` for a name that the host does not know.
pub fn phase(event: &str) -> Option<Phase> {
    all().find(|(name, _)| *name == event).map(|(_, phase)| phase)
}

/// An invalid entry under such an event costs the whole file, not only itself.
pub fn is_strict(event: &str) -> bool {
    matches!(event, PRE_TOOL_USE | PRE_SKILL_SHELL | PERMISSION_REQUEST)
}

/// The event that a misspelling, or another host's name, stands for.
pub fn meant_by(written: &str) -> Option<(&'static str, Phase)> {
    let plain = written.replace(['_', '-', ' '], "").to_lowercase();
    let plain = match &*plain {
        "beforetool" | "beforetooluse" | "beforeshellexecution" | "pretool" => "pretooluse",
        "aftertool" | "aftertooluse" | "posttool" => "posttooluse",
        other => other,
    };
    let distances = all().map(|event| (strsim::damerau_levenshtein(&event.0.to_lowercase(), plain), event));
    distances.min().filter(|(distance, _)| *distance <= plain.len() / 5).map(|(_, event)| event)
}
