//! Programs that run their arguments and hand the answer back.

use super::options::Options;
use super::{Site, Target, direct};
use crate::inspect::command::trace::{Field, Value};
use crate::model::{Cause, Code};

/// An interpreter may need this long to start on a busy machine.
const SHORTEST_PLAUSIBLE_SECONDS: f64 = 1.0;

pub fn unwrap(site: &Site, name: &str, wrapper: &Field, args: &[Field]) -> Option<Target> {
    let plain =
        |fields: &[Field]| Target::Wrapped { fields: fields.to_vec(), assignments: Vec::new(), doubt: None };
    let target = match name {
        "env" => environment(args),
        "nice" => plain(Options::read(args, "-n").operands),
        "time" if site.executable(wrapper).fact.is_no() => {
            return Some(Target::Unreadable("`time`, which only some shells have".to_owned()));
        }
        "nohup" | "time" => plain(Options::read(args, "").operands),
        "stdbuf" => plain(Options::read(args, "-i -o -e").operands),
        "timeout" | "gtimeout" => timeout(args)?,
        _ => return None,
    };
    // A fixture or an image need not hold the wrappers that every system has, but macOS has no `timeout`.
    let is_usual = matches!(wrapper.text(), "env" | "/usr/bin/env")
        || (site.machine.is_rooted()
            && wrapper.text() == name
            && site.machine.os() == crate::machine::Os::Linux);
    Some(if is_usual || !site.executable(wrapper).fact.is_no() {
        target
    } else {
        direct(site, wrapper, args).into()
    })
}

fn environment(args: &[Field]) -> Target {
    let options = Options::read(args, "-u --unset -C --chdir -S --split-string");
    if options.has("-i --ignore-environment -C --chdir -S --split-string") {
        return Target::Unreadable("this option of `env`".to_owned());
    }
    let mut assignments: Vec<(String, Value)> =
        options.values("-u --unset").map(|name| (name.text().to_owned(), Value::EMPTY)).collect();
    let mut rest = options.operands;
    while let Some((first, after)) = rest.split_first()
        && let Some((name, value)) = first.text().split_once('=')
    {
        let value = first.value.text().map_or(Value::Unknown, |_| Value::Text(value.to_owned()));
        assignments.push((name.to_owned(), value));
        rest = after;
    }
    Target::Wrapped { fields: rest.to_vec(), assignments, doubt: None }
}

fn timeout(args: &[Field]) -> Option<Target> {
    let (limit, fields) = Options::read(args, "-s --signal -k --kill-after").operands.split_first()?;
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds = units
        .iter()
        .find_map(|(unit, factor)| Some(limit.text().strip_suffix(unit)?.parse::<f64>().ok()? * factor));
    let doubt =
        seconds.is_none_or(|seconds| seconds != 0.0 && seconds < SHORTEST_PLAUSIBLE_SECONDS).then(|| {
            let text =
                format!("`timeout {}` may end the guard early, and its answer is then lost.", limit.written);
            Cause::new(Code::ANSWER_LOST, text).fix("Give the guard several seconds.")
        });
    Some(Target::Wrapped { fields: fields.to_vec(), assignments: Vec::new(), doubt })
}
