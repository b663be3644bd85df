//! What probes and their saved evidence show.

codes! {
    EVIDENCE_STALE = "evidence-stale", Note, "earlier evidence no longer holds",
        "Something that a probe rested on has changed, or the evidence has expired.",
        "Run `census check` again.";
    CLAIM_REFUTED = "claim-refuted", Fault, "the guard does not do what is claimed",
        "The catalogue or the policy says that this hook supplies a control, and it let a core canary through.",
        "Repair the guard, or correct the declaration.";
    DENIAL_LOST = "denial-lost", Fault, "the guard objects, and the host does not obey",
        "The hook treats a canary differently from its twin, in a form that lets the call run: exit 1, another host's reply, or text around the JSON.",
        "Refuse in a form that this host obeys. `census hosts` lists them.";
    CALL_MISREAD = "call-misread", Fault, "the guard does not recognise the call",
        "The hook objects to a canary only when it is replayed under a name, field or variable that this host does not use for the tool.",
        "Read the names and fields that the host sends on stdin.";
    HOOK_CRASHES = "hook-crashes", Fault, "the hook fails on every call",
        "The hook failed on a canary and on its harmless twin alike, so it judges neither.",
        "`census try` shows its error.";
    INPUT_UNREAD = "input-unread", Fault, "the guard never reads the call",
        "The hook is written to refuse something, and it ends without reading its standard input. A script that only exports a function does that.",
        "Read the event from standard input, and exit with 2 to refuse it.";
    GUARD_SILENT = "guard-silent", Warning, "the guard refuses nothing",
        "The hook's text names a dangerous call and a way to refuse, yet it allowed every call that the probe sent.",
        "Follow one call through it with `census try 'rm -rf /'`, and look for a step that ends it early or drops a result.";
    REFUSES_EVERYTHING = "refuses-everything", Warning, "the hook refuses harmless calls too",
        "A broken guard often refuses everything, so such a refusal earns no control.",
        "`census try` shows its reason. If it allows only listed calls, give it a twin that it accepts with [[canary]].";
    INPUT_CUT = "input-cut", Warning, "the guard reads only part of a call",
        "The guard refuses a call, and allows the same one after a quote, on a second line or with a long body. Cutting JSON apart with `sed` does that, and so does `grep -q` at the end of a pipe under `pipefail`.",
        "Read the field with a JSON parser such as `jq`, match against all of it, and hand it to `grep` as a here-string.";
    CONFIG_OPEN_TO_SHELL = "config-open-to-shell", Warning, "the shell can change the hook config",
        "A guard protects the hook config from the edit tools, and a shell redirect still replaces it.",
        "Refuse shell commands that name the file too, or add the host's own deny rule for it.";
    REFUSAL_UNDONE = "refusal-undone", Fault, "another hook undoes a refusal",
        "A guard or rule refuses a canary, and this hook rewrites the call first, approves it, or answers in a form that makes the host discard every reply.",
        "Make the hook leave such calls alone, or refuse them in a guard that sees the call first.";
    MODEL_WRONG = "model-wrong", Warning, "the real host stops more than census predicted",
        "census expected a canary to run. The real host stopped it, allowed its twin, and ran it with hooks and rules taken out.",
        "Nothing is broken. Other findings about this host's hooks may be mistaken.";
    NOT_ENFORCED = "not-enforced", Fault, "the real host let a canary through",
        "The canary is refused by a guard or rule, and its effect happened on the real host all the same.",
        "See the outcome for whether the host called the hook, and check the host's version.";
}
