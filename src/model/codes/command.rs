//! What a hook's command starts, and what a known guard's own settings do.

codes! {
    PROGRAM_MISSING = "program-missing", Fault, "the hook's program is missing",
        "The script, program or interpreter is not where the command looks for it, so the guard never runs.",
        "Install it, or correct the path.";
    NOT_INSPECTABLE = "not-inspectable", Note, "files cannot show that this hook starts",
        "The hook is a service, a model or a command that census does not follow.",
        "Run `census probe`, or move the logic into a script.";
}
