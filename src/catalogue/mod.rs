//! Known guards and non-guards, from `tables/guards.toml`.

use crate::hosts::Launch;
use crate::model::{Hook, HostTable, Identity, Inspection, Program};

/// What one of a hook's programs is. `program` is absent for a hook that starts none.
pub fn identify(
    _launch: Launch,
    _host: &HostTable,
    _hook: &Hook,
    _inspection: &Inspection,
    _program: Option<&Program>,
) -> Identity {
    Identity::unknown()
}
