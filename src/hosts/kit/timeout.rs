//! Time-outs that look wrong, on a host that counts in seconds.

use super::Profile;
use crate::model::{Cause, Code, Limit};
use crate::syntax::document::Member;

/// An interpreter's start alone can take this long on a busy machine.
pub const SHORTEST_PLAUSIBLE: f64 = 1.0;

pub fn too_short(host: &Profile, field: &Member, seconds: f64) -> Cause {
    let text = format!("After {seconds} s {} gives up on the hook and runs the call.", host.table.name);
    Cause::new(Code::TIMEOUT_TOO_SHORT, text).fix("Raise it to 30, which is in seconds.").at(field.origin())
}

/// As JavaScript's `Number`, which also reads text.
pub fn number(field: &Member) -> Option<f64> {
    field.value.as_number().or_else(|| field.value.as_str()?.trim().parse().ok())
}

pub fn limit(host: &Profile, field: Option<&Member>) -> Option<Limit> {
    let seconds = number(field?).filter(|seconds| *seconds < SHORTEST_PLAUSIBLE)?;
    Some(Limit::Standing(too_short(host, field?, seconds)))
}

pub fn meant_as_milliseconds(host: &Profile, field: Option<&Member>) -> Option<Cause> {
    let value = field?.value.as_number().filter(|value| *value >= 1000.0 && value % 500.0 == 0.0)?;
    let (name, minutes) = (&host.table.name, (value / 60.0).floor());
    let text = format!("{name} reads {value} as seconds, and would wait {minutes} minutes for a hung hook.");
    let fix = format!("Write {}.", (value / 1000.0).ceil().max(2.0));
    Some(Cause::new(Code::TIMEOUT_UNIT, text).fix(fix).at(field?.origin()))
}
