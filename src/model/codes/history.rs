//! What real sessions show, and what a probe sees after an action or at the end of a turn.

codes! {
    BREACH_OBSERVED = "breach-observed", Fault, "a harmful call ran in a real session",
        "A transcript shows a call that is one of a control's harms. It completed on a route where that control is claimed, and no person is known to have approved it.",
        "`census replay` shows the call, and whether today's guards refuse it. Mend the guard, then run `census check`.";
    OBSERVER_CRASHES = "observer-crashes", Fault, "a hook after the action fails",
        "A post-action or end-of-turn hook crashed on a sample event, and the host goes on without it. It is a fault where the hook is declared to supply a control, and otherwise a warning.",
        "Repair what the error names, and run `census check` again.";
    REPLY_DISCARDED = "reply-discarded", Fault, "the host discards the hook's answer",
        "A post-action or end-of-turn hook answered a sample event in a form that its host does not obey, so the output reaches the model as it was, or the turn ends. It is a fault where the hook is declared to supply a control, and otherwise a warning.",
        "Answer in a form that this host obeys under this event.";
}
