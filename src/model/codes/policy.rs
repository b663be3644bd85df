//! The policy, and the set-up as a whole.

codes! {
    POLICY_UNUSED = "policy-unused", Warning, "this policy entry matches nothing",
        "No hook or route in this scan fits the entry, so it has no effect.",
        "Correct the entry, or remove it.";
    POLICY_OVERRULED = "policy-overruled", Warning, "the organisation's policy overrules this entry",
        "A repository can add to its organisation's policy. It can waive or hand over only what the organisation's `[limits]` allow.",
        "Remove the entry, bring it within the limits, or ask the organisation to put it in its own policy.";
    HOOK_LEFT_OVER = "hook-left-over", Note, "this hook is left over beside a managed one",
        "The host does not run this registration, and managed settings register the same guard.",
        "Remove the registration once every machine has the managed settings.";
    WAIVER_EXPIRED = "waiver-expired", Warning, "this waiver has expired",
        "Its last day has passed, so the gate counts what it waived.",
        "Close the gap and remove the waiver, or renew it.";
    WAIVER_UNUSED = "waiver-unused", Warning, "this waiver waives nothing",
        "No finding, and no route with a gap, fits it. It would hide the gap if that came back.",
        "Remove the waiver.";
    DECLARATION_OUTDATED = "declaration-outdated", Fault, "the declared guard has changed",
        "The guard's file no longer has the `sha256` that the policy pins, so the declaration is not used.",
        "Review the change, then update `sha256`.";
    GUARD_TOO_LATE = "guard-too-late", Fault, "this guard runs too late to block",
        "A hook that is declared to supply controls is registered only after the action.",
        "Register it on the host's pre-action event.";
    WIRING_DRIFT = "wiring-drift", Warning, "the config has drifted from the plan",
        "A host's config does not hold what `census wire` would write for the [[guard]] entries with `run`.",
        "Run `census wire` to see the difference, and `census wire --write` to apply it.";
    ADAPTER_OUTRUN = "adapter-outrun", Warning, "the host gives up before the adapter does",
        "`census hook` denies a call whose guard hangs, but only if its own time-out comes first.",
        "Raise the hook's time-out, or pass a lower `--timeout`.";
    FAILED_OPEN = "failed-open", Warning, "a transcript shows this hook failing open",
        "The hook crashed or timed out in a real session, and the call went ahead.",
        "Repair the hook, and make it fail closed where the host can.";
    AGENT_CAN_EDIT = "agent-can-edit", Note, "the agent can edit its own guard",
        "The guard, its registration or the policy lies where the agent can write, and nothing is known to stop that.",
        "Keep them in managed settings and a folder that the agent cannot write, or require `guard-tamper`.";
    VERSION_UNMEASURED = "version-unmeasured", Note, "this host version was not measured",
        "The installed host is judged by the rules of the measured version, and hosts change between releases.",
        "Run `census probe --level host`.";
}
