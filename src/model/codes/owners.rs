//! The owners of a control besides hooks: the OS sandbox and the destination, and the choice of a runtime.

codes! {
    SANDBOX_UNAVAILABLE = "sandbox-unavailable", Fault, "the OS sandbox cannot start",
        "The settings turn the host's OS sandbox on, and this machine lacks what it needs.",
        "Install the missing program.";
    SANDBOX_OPEN = "sandbox-open", Warning, "a command can leave the OS sandbox",
        "A call can opt out, or a setting or rule runs some commands outside the sandbox, so it earns no credit.",
        "Close the way out that is named.";
    SANDBOX_OVERRIDDEN = "sandbox-overridden", Warning, "another setting turns the OS sandbox off",
        "One entry asks for the sandbox, and a stronger one turns it off.",
        "Remove the stronger entry, or hold the sandbox on in managed settings.";
    SANDBOX_SWITCH_WRITABLE = "sandbox-switch-writable", Note, "the agent can write the sandbox's settings",
        "The file tools run outside the sandbox, and one write to a settings file changes it for the running session.",
        "Deny edits of those files, or hold the sandbox on in managed settings.";
    SANDBOX_LIMIT_DEAD = "sandbox-limit-dead", Warning, "this sandbox entry limits nothing",
        "The host accepts the entry, and does not apply it in this file or in this form.",
        "Rewrite or move the entry as the message says.";
    DESTINATION_ALLOWS = "destination-allows", Fault, "the destination let the canary through",
        "The policy says that this destination refuses the call, and its state changed all the same.",
        "Have its owner narrow the grant, then test it again with `census probe --level destination`.";
    DESTINATION_INCONCLUSIVE = "destination-inconclusive", Warning, "the destination's test showed nothing",
        "A command failed, or the harmless twin had no effect either, so the destination is still only a claim.",
        "Run the entry's commands by hand to see what fails.";
    LOCAL_ROUTE_HANDED_OVER = "local-route-handed-over", Warning, "a local route is handed to a destination",
        "A shell or file tool acts on this machine, where no destination can check a grant.",
        "Name only the remote tools, or give a [[destination]] the `harms` that it owns.";
    RUNTIME_UNACCEPTED = "runtime-unaccepted", Warning, "this runtime has not been accepted",
        "The runtime is in use here, and [accept] leaves it out or asks for evidence that it lacks.",
        "See what it can take on with `census onboard`. Then add it to `hosts` under [accept], or remove its files.";
}
