//! Whether a matcher selects a route.

codes! {
    MATCHER_INVALID = "matcher-invalid", Fault, "the matcher is invalid",
        "The host cannot compile the matcher, so the hook never fires.",
        "Correct the pattern for this host's regex dialect.";
    MATCHER_MISSPELT = "matcher-misspelt", Fault, "the matcher names a tool wrongly",
        "The name is a case variant, a legacy name or another host's name for a real tool, which the matcher therefore misses.",
        "Use the name that this host's hooks see.";
    MATCHER_DEAD = "matcher-dead", Fault, "the matcher selects no tool",
        "No tool that census knows on this host fits the matcher, or this part of it.",
        "Use tool names, joined by `|`.";
    MATCHER_MISSES = "matcher-misses", Note, "the matcher misses a like tool",
        "The hook sees one tool, and another tool with the same effect goes past it.",
        "Add the other tool to the matcher, then probe: a script may test the name itself.";
    MATCHER_UNDECIDED = "matcher-undecided", Warning, "census cannot tell what the matcher selects",
        "The pattern is too slow to evaluate, or cannot be shown to select every tool of a server.",
        "Simplify the pattern.";
}
