//! What real sessions show.

codes! {
    BREACH_OBSERVED = "breach-observed", Fault, "a harmful call ran in a real session",
        "A transcript shows a call that is one of a control's harms. It completed on a route where that control is claimed, and no person is known to have approved it.",
        "`census replay` shows the call, and whether today's guards refuse it. Mend the guard, then run `census check`.";
}
