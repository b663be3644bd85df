//! The settings that launch flags make.

use toml::{Table, Value};

use crate::hosts::kit::flags::Flags;
use crate::hosts::tables::CODEX;
use crate::machine::limits;

pub fn parse(args: &[String]) -> Flags {
    let mut flags = CODEX.flags(args);
    if flags.values("--config").any(|text| assignment(text).is_none()) {
        flags.unknown.get_or_insert_with(|| "-c".to_owned());
    }
    flags
}

/// As one config table. A dedicated flag beats `-c`, and `--disable` beats `--enable`, whatever their order.
pub fn settings(flags: &Flags) -> Table {
    let mut table = Table::new();
    flags.values("--config").filter_map(assignment).for_each(|(path, value)| set(&mut table, path, value));
    flags.values("--sandbox").for_each(|mode| set(&mut table, "sandbox_mode", mode.into()));
    if flags.has("--search") {
        set(&mut table, "web_search", "live".into());
    }
    for (flag, is_on) in [("--enable", true), ("--disable", false)] {
        flags.values(flag).for_each(|name| set(&mut table, &format!("features.{name}"), is_on.into()));
    }
    table
}

/// `key=value`, where a value that is not TOML is a string.
fn assignment(text: &str) -> Option<(&str, Value)> {
    let (path, raw) = text.split_once('=').filter(|(path, _)| path.split('.').count() <= limits::DEPTH)?;
    let parsed = format!("value = {raw}").parse::<Table>().ok().and_then(|mut one| one.remove("value"));
    Some((path.trim(), parsed.unwrap_or_else(|| raw.trim().trim_matches(['"', '\'']).into())))
}

/// Codex splits the path at every dot, and keeps quotes as part of a key.
fn set(table: &mut Table, path: &str, value: Value) {
    let Some((first, rest)) = path.split_once('.') else {
        table.insert(path.to_owned(), value);
        return;
    };
    let mut inner = match table.remove(first) {
        Some(Value::Table(inner)) => inner,
        Some(_) | None => Table::new(),
    };
    set(&mut inner, rest, value);
    table.insert(first.to_owned(), Value::Table(inner));
}
