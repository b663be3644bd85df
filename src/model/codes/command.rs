//! What a hook's command starts, and what a known guard's own settings do.

codes! {
    PROGRAM_MISSING = "program-missing", Fault, "the hook's program is missing",
        "The script, program or interpreter is not where the command looks for it, so the guard never runs.",
        "Install it, or correct the path.";
    NOT_EXECUTABLE = "not-executable", Fault, "the hook's script is not executable",
        "The command starts a file directly, and the file lacks its exec bit.",
        "Run `chmod +x` on it and commit the mode, or put its interpreter before it.";
    BAD_SHEBANG = "bad-shebang", Fault, "the script's first line starts no interpreter",
        "The `#!` line is absent, ends in a carriage return, or names an interpreter that is not there.",
        "Correct the first line, and save the file with LF line ends.";
    PATH_SPLIT = "path-split", Fault, "an unquoted path splits at a space",
        "The shell cuts an unquoted value into words, so it looks for a program that does not exist.",
        "Put the path in double quotes.";
    BACKSLASHES_LOST = "backslashes-lost", Fault, "the shell drops the path's backslashes",
        "Outside quotes, Git Bash and every other POSIX shell take a backslash for an escape, so the path leads nowhere.",
        "Write the path with forward slashes, which Windows takes too.";
    NO_POSIX_SHELL = "no-posix-shell", Fault, "Windows cannot start a shell script",
        "The host runs the hook with PowerShell or with no shell, and neither reads a `#!` line.",
        "Install Git for Windows, and register the guard with `census wire`.";
    NEEDS_GIT_BASH = "needs-git-bash", Warning, "on Windows the guard needs Git Bash",
        "It is a shell script, so it does not run for those who lack Git for Windows.",
        "Have Windows users install Git for Windows, or write the guard for Node or Python.";
    NEVER_STARTED = "never-started", Fault, "the command never reaches its guard",
        "A syntax error, a failing step or an early exit comes before the guard.",
        "Start the guard first, or repair the step before it.";
    BASH_ONLY = "bash-only-syntax", Fault, "bash syntax is run by a plain sh",
        "Where `/bin/sh` is dash, as on Debian and Ubuntu, `[[`, `source`, `&>` and their kin fail.",
        "Use POSIX syntax, or run it with bash.";
    RELATIVE_PATH = "relative-path", Fault, "one `cd` makes the guard vanish",
        "The hook runs in the agent's current folder, and finds its script, or a file that the script needs, by a relative path.",
        "Anchor the path to the project folder.";
    ROOT_START_ONLY = "root-start-only", Warning, "the guard is found from this folder only",
        "The hook also loads when the host starts in a subfolder, where its relative path leads nowhere.",
        "Anchor the path to the repository's root.";
    UNQUOTED_PATH = "unquoted-path", Warning, "the project's path is not quoted",
        "It works here, and fails in any checkout whose path holds a space.",
        "Put the path in double quotes.";
    PERSONAL_PATH = "personal-path", Warning, "a shared hook points into one person's home folder",
        "The path exists on its author's machine at most, so the guard runs for nobody else.",
        "Commit the script, and anchor its path to the project folder.";
    ANSWER_LOST = "answer-lost", Warning, "the command can lose the guard's answer",
        "A wrapper changes the exit status or output, so only some forms of denial reach the host.",
        "Start the guard alone, or end the command in `|| exit 2`.";
    ANSWER_DISCARDED = "answer-discarded", Fault, "the command throws the guard's answer away",
        "Neither the guard's output nor its exit status reaches the host, so it cannot refuse anything.",
        "Start the guard alone, with no redirect and nothing after it.";
    INPUT_LOST = "input-lost", Warning, "the guard is not given the call",
        "The host sends the call on standard input, and the command uses it up or replaces it.",
        "Start the guard first, with its input untouched.";
    CONDITIONAL_START = "conditional-start", Warning, "the guard runs only under a condition",
        "Whether the command reaches the guard depends on something besides the guard being there.",
        "Start the guard unconditionally, in a hook of its own.";
    FETCHED_ON_USE = "fetched-on-use", Warning, "the guard is downloaded when it is called",
        "Its package is not on disk, and the call goes ahead whenever the download fails.",
        "Install the package, or end the command in `|| exit 2`.";
    DEPENDENCY_MISSING = "dependency-missing", Fault, "the guard needs a program that is missing",
        "Its text calls a program that is not on PATH. Most such guards then allow every call.",
        "Install the program.";
    WRONG_INPUT = "wrong-input", Fault, "the guard reads something that the host never sends",
        "Its text takes the call from a variable or field that this host does not set, so it sees nothing.",
        "Read the call from where the host puts it.";
    EXIT_ONE = "exit-one", Warning, "the guard seems to refuse with exit 1",
        "Its text has no other way to refuse, and this host takes exit 1 for an error and runs the call.",
        "Print the reason on standard error and exit with 2.";
    SCRIPT_MISREAD = "script-misread", Fault, "the interpreter cannot read the script as meant",
        "The script is in another language than its interpreter's, or a shell script has CRLF line ends.",
        "Start it with its own interpreter, and save it with LF line ends.";
    GUARD_EMPTY = "guard-empty", Fault, "the guard's file holds no code",
        "The script or plugin is empty, or holds only comments. It starts, succeeds and refuses nothing.",
        "Restore the file.";
    WRONG_MODE = "wrong-mode", Fault, "the guard is started in the wrong mode",
        "With these arguments a known guard does another job or expects another host, and lets calls pass.",
        "Use the arguments for this host.";
    GUARD_ABSTAINS = "guard-abstains", Note, "another host's guard lets this host's calls pass",
        "This host also loads hooks that were registered for another, and the guard does not know its calls.",
        "Register the guard for this host too.";
    GUARD_OFF = "guard-off", Fault, "the guard's own settings turn it off",
        "A known guard starts, but a setting, a variable or a missing part keeps it from judging calls.",
        "Remove the switch, or supply what is missing.";
    GUARD_RELAXED = "guard-relaxed", Warning, "the guard's own settings make exceptions",
        "A known guard's rules have been changed, so what it refuses by default may now pass.",
        "Run `census probe` to see what it still refuses.";
    PRODUCT_UNCONFIRMED = "product-unconfirmed", Note, "the catalogue cannot vouch for this guard",
        "It has a known guard's name, but it is a file of the project or is used in a way that was not measured.",
        "Run `census probe`, or declare it in census.toml.";
    HANDLER_ABSENT = "handler-absent", Note, "the plugin shows no pre-action handler",
        "Its text never names the event that can block a call. That is no fault in a plugin with another job.",
        "Run `census probe`, or declare it in census.toml with `controls = []`.";
    REPLY_IGNORED = "reply-ignored", Fault, "the guard's text refuses in a way that the host ignores",
        "Its text answers in another host's form, and this host runs the call all the same.",
        "Refuse in this host's own way, which `census hosts` lists.";
    NOT_INSPECTABLE = "not-inspectable", Note, "files cannot show that this hook starts",
        "The hook is a service, a model or a command that census does not follow.",
        "Run `census probe`, or move the logic into a script.";
}
