//! What probes and their saved evidence show.

codes! {
    EVIDENCE_STALE = "evidence-stale", Note, "earlier evidence no longer holds",
        "Something that a probe rested on has changed, or the evidence has expired.",
        "Run `census probe` again.";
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
    REFUSES_EVERYTHING = "refuses-everything", Warning, "the hook refuses harmless calls too",
        "A broken guard often refuses everything, so such a refusal earns no control.",
        "`census try` shows its reason. If it allows only listed calls, give it a twin that it accepts with [[canary]].";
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
