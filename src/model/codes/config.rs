//! Whether a host loads, trusts and obeys a registration.

codes! {
    FILE_DROPPED = "file-dropped", Fault, "the host drops this whole file",
        "The file does not parse, or one entry in it is invalid, and the host goes on without any of it.",
        "Correct or remove the entry shown.";
    FILE_UNREADABLE = "file-unreadable", Fault, "census cannot read this file",
        "The file is unreadable, special, looping or past a limit. It may hold hooks or turn them off.",
        "Make it an ordinary readable file, or remove it.";
    FILE_NOT_LOADED = "file-not-loaded", Fault, "the host does not load this file",
        "The host does not look here when it is started in this folder, so the hooks and rules in the file do nothing.",
        "Move the entries to a file that the host reads.";
    HOST_REFUSES_TO_START = "host-refuses-to-start", Fault, "the host refuses to start",
        "The host exits before it calls a model. What it would load after a repair is not known.",
        "Correct the entry shown, then scan again.";
    ENTRY_SKIPPED = "entry-skipped", Fault, "the host skips this entry",
        "The entry is malformed or in the wrong place. The rest of the file loads.",
        "Give the entry the shape that the host expects.";
    UNKNOWN_EVENT = "unknown-event", Fault, "the host has no such event",
        "Hooks under a misspelt event, or another host's, never run.",
        "Use the host's own name for the event.";
    FIELD_IGNORED = "field-ignored", Warning, "the host ignores this field",
        "The field has no effect on this host, so the set-up does not behave as it reads.",
        "Remove the field, or use the host's own.";
    HOOKS_DISABLED = "hooks-disabled", Fault, "hooks are switched off",
        "A setting, environment variable or launch flag keeps the host from running these hooks.",
        "Remove the switch.";
    HOOK_DISABLED = "hook-disabled", Fault, "this hook is switched off",
        "The host's config turns off this one hook.",
        "Turn it on again, or remove it.";
    FOLDER_UNTRUSTED = "folder-untrusted", Fault, "the folder is not trusted",
        "The host loads a project's hooks only once the folder is trusted, and no such approval is on disk.",
        "Start the host in this folder and accept its trust prompt.";
    HOOK_UNAPPROVED = "hook-unapproved", Fault, "the hook is not approved",
        "The host runs a hook only while its stored approval matches it, and skips it in silence otherwise.",
        "Start the host interactively and approve the hook.";
    PLUGIN_NOT_LOADED = "plugin-not-loaded", Fault, "the plugin does not load",
        "The plugin is absent, not enabled, hidden or malformed, so its hooks never run.",
        "Install and enable the plugin in the way that the host expects.";
    START_DEPENDENT = "start-dependent", Warning, "it depends on how the host is started",
        "The hook is live in only one of the interactive and headless starts, or in only some entry points.",
        "Register it in a way that holds in every start.";
    PROMPT_ONLY = "prompt-only", Note, "the hook runs only when a permission prompt is due",
        "census assumes that prompts are bypassed, and then this event never fires. That is no fault in a notifier.",
        "If the hook is a guard, register it under the event that comes before every call.";
    UNKNOWN_LAUNCH_FLAG = "unknown-launch-flag", Warning, "census does not know this launch flag",
        "A flag that census does not know may change which hooks load.",
        "Leave the flag out. `census probe --level host` settles it on routes where one hook alone stops a canary.";
    BEHAVIOUR_UNKNOWN = "behaviour-unknown", Warning, "what the host does here is not known",
        "This combination has been neither measured nor documented, so census gives no credit for it.",
        "Use a form that is known to work. Where census can drive the host, `census probe --level host` settles it for a hook that is not managed and alone stops a canary.";
    ASYNC_HOOK = "async-hook", Warning, "an asynchronous hook cannot block",
        "The host does not wait for the hook, so its answer comes too late.",
        "Remove `async` if the hook is meant to block.";
    HOOK_NARROWED = "hook-narrowed", Warning, "the hook sees only some calls",
        "A condition, or a tie to one skill or subagent, keeps other calls from reaching the hook.",
        "Register the hook for every call, and filter inside it.";
    TIMEOUT_TOO_SHORT = "timeout-too-short", Fault, "the time-out is implausibly short",
        "The host gives up on the hook before it is likely to have answered.",
        "Raise the time-out, minding the host's unit.";
    TIMEOUT_UNIT = "timeout-unit", Warning, "the time-out looks like another unit",
        "The value looks like milliseconds, and this host reads seconds.",
        "Write the time-out in seconds.";
    RULE_DEAD = "rule-dead", Fault, "this deny rule matches nothing",
        "The rule is malformed, misspelt, overridden or in a form that the host never applies.",
        "Rewrite it in the host's own rule grammar.";
    OVERRULED_BY_CODE = "overruled-by-code", Warning, "code inside the host may undo this",
        "A plugin runs in the host's own process. It can change the config, replace a tool, turn one back on or set another plugin's variables.",
        "Remove that code, or add a guard, which is asked whatever the config says.";
    RULE_UNEVALUATED = "rule-unevaluated", Warning, "census cannot evaluate this rule",
        "The rule is computed, or uses a form that census does not model, so it earns no credit.",
        "Write it as a literal rule.";
}
