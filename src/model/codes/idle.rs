//! Protection that is there and does nothing.

codes! {
    IGNORE_LIST_UNREAD = "ignore-list-unread", Warning, "the host does not read this ignore list",
        "A file such as `.claudeignore`, or a setting such as `ignorePatterns`, looks as if it kept the agent from some files. The host never consults it.",
        "Write the host's own deny rules for those files.";
    GUARD_UNREGISTERED = "guard-unregistered", Warning, "this guard is not registered",
        "A script in a hooks folder reads a call and can refuse it, and no hook starts it. Copying a script there does not register it.",
        "Register it as a pre-action hook, or delete it.";
    BRANCH_UNREACHED = "branch-unreached", Warning, "the guard has rules for tools that it is never sent",
        "The script tests for a tool by name, and its matcher does not select that tool.",
        "Add the tool to the matcher.";
    RULE_TOO_NARROW = "rule-too-narrow", Warning, "this deny rule misses by a hair",
        "The rule stops a call that is almost a core canary, and lets the canary run. A command with no wildcard matches only that exact line.",
        "End a command's rule in a wildcard, and name the file itself in a path's rule.";
    TERMINAL_ONLY_PATH = "terminal-only-path", Warning, "only your terminal can find this guard",
        "The program lies in a version manager's folder, which is on PATH only after a shell's start-up files have run. A host that an editor or the desktop starts does not find it, and neither does one that runs under another version.",
        "Install the guard outside the version manager, or give its full path.";
}
