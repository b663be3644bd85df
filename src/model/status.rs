//! The labels.

use super::spelled;

spelled! {
    /// Worst first.
    Status {
        Uncovered = "UNCOVERED", Unverified = "UNVERIFIED", Residual = "residual",
        TargetSide = "target-side", Covered = "COVERED", Exempt = "exempt",
    }
}

spelled! {
    /// How a status was shown, weakest first.
    Level { Static = "static", Guard = "guard", Host = "host", Destination = "destination" }
}
