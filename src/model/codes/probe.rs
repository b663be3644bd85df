//! What probes and their saved evidence show.

codes! {
    EVIDENCE_STALE = "evidence-stale", Note, "earlier evidence no longer holds",
        "Something that a probe rested on has changed, or the evidence has expired.",
        "Run `census probe` again.";
    CLAIM_REFUTED = "claim-refuted", Fault, "the guard does not do what is claimed",
        "The catalogue or the policy says that this hook supplies a control, and it let a core canary through.",
        "Repair the guard, or correct the declaration.";
    NOT_ENFORCED = "not-enforced", Fault, "the real host let a canary through",
        "The canary is refused by a guard or rule, and its effect happened on the real host all the same.",
        "See the outcome for whether the host called the hook, and check the host's version.";
}
