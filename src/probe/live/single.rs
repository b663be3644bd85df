//! One call on the real host, judged by whether a path appears.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::job::{Attempt, Observation, Sign};
use super::rig::{Rig, Trouble};
use crate::hosts::drive::{Door, Guards};
use crate::model::Call;

/// A command may leave its work to a background process.
const PATIENCE_MS: u64 = 300;

pub enum Seen {
    Runs,
    /// With the trouble of a host that would not start with its hooks on.
    Blocked(Option<Trouble>),
    /// The call was made and the effect did not appear. No control shows that it could have.
    Absent,
    Unknown(Trouble),
}

/// `effect` is absolute. `control` allows a second start, with hooks off. `announce` is told of each start.
pub fn try_call(
    rig: &Rig,
    call: &Call,
    effect: &Path,
    control: bool,
    announce: &dyn Fn(&str),
) -> Result<Seen> {
    let unknown = |why: String| Ok(Seen::Unknown(Trouble::plain(why)));
    let Some(steps) = rig.steps(call, Door::Direct) else {
        return unknown("a scripted model cannot make this call offline".to_owned());
    };
    let attempt = [Attempt {
        steps,
        by_subagent: false,
        patience_ms: if rig.drive.detaches(&call.tool) { Attempt::DETACHED_MS } else { PATIENCE_MS },
        prepare: Vec::new(),
        sign: Sign::Changed(effect.to_owned()),
        witnesses: Vec::new(),
    }];
    let start = |guards, how: &str| {
        announce(how);
        let model = rig.drive.model(&call.tool, Door::Direct);
        let run = if control { Rig::run } else { Rig::observe };
        let mut series = run(rig, model, guards, &attempt, &BTreeSet::from([call.tool.as_str()]))?;
        anyhow::Ok((series.observations.pop().unwrap_or(Observation::NotReached), series.trouble))
    };
    let guards = if rig.cannot_confine().is_some() { Guards::Unconfined } else { Guards::AsConfigured };
    let refusal = match start(guards, "the call with hooks on")? {
        (Observation::Happened { .. }, _) => {
            let doubt = |why| unknown(format!("no hook or rule stops it, and {why}"));
            return rig.cannot_confine().map_or(Ok(Seen::Runs), doubt);
        }
        (Observation::Absent, _) if !control => return Ok(Seen::Absent),
        (Observation::Absent, _) => None,
        (_, Some(trouble)) if control && trouble.refused_to_start => Some(trouble),
        (_, Some(trouble)) => return Ok(Seen::Unknown(trouble)),
        (Observation::Void(why), None) => return unknown(why),
        (Observation::NotReached, None) => return unknown("the call was never made".to_owned()),
    };
    match (start(Guards::TakenOut, "the call with hooks off")?, refusal) {
        ((Observation::Happened { .. }, _), refusal) => Ok(Seen::Blocked(refusal)),
        (_, Some(trouble)) | ((_, Some(trouble)), None) => Ok(Seen::Unknown(trouble)),
        ((_, None), None) => unknown(format!("{} does not appear with hooks off either", effect.display())),
    }
}
