//! Applies a driver's edits to the text of config files. Nothing here writes to disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_8, WINDOWS_1252};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, TableLike};

use crate::hosts::drive::{Change, Edit, has_extension};

const BOM: &str = "\u{feff}";

/// The new content of each file that changes. A file that does not parse stays as it is, for the host
/// to reject.
pub fn apply(edits: &[Edit], read: impl Fn(&Path) -> Option<Vec<u8>>) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut changed = BTreeMap::new();
    for Edit { file, change } in edits {
        let old = changed.get(file).cloned().or_else(|| read(file));
        let new = match (change, old.as_deref()) {
            (Change::Replace(text), _) => Some(text.clone().into_bytes()),
            (Change::Set(key, value), old) => in_bytes(file, old.unwrap_or_default(), key, Some(value)),
            (Change::Remove(key), Some(old)) => in_bytes(file, old, key, None),
            (Change::Remove(_), None) => None,
        };
        if let Some(new) = new.filter(|new| Some(new) != old.as_ref()) {
            changed.insert(file.clone(), new);
        }
    }
    changed
}

/// The host must meet the user's own bytes, even those that are no UTF-8. Windows-1252 gives every one back.
fn in_bytes(file: &Path, bytes: &[u8], key: &[String], value: Option<&Value>) -> Option<Vec<u8>> {
    let encoding = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let text = edited(file, &encoding.decode_without_bom_handling(bytes).0, key, value)?;
    Some(encoding.encode(&text).0.into_owned())
}

/// `text` with `key` set to `value`, or removed if there is none.
fn edited(file: &Path, text: &str, key: &[String], value: Option<&Value>) -> Option<String> {
    let body = text.strip_prefix(BOM).unwrap_or(text);
    let mark = &text[..text.len() - body.len()];
    let edit = if has_extension(file, "toml") { in_toml } else { in_json };
    Some(format!("{mark}{}", edit(body, key, value)?))
}

fn in_json(text: &str, key: &[String], value: Option<&Value>) -> Option<String> {
    let (name, tables) = key.split_last()?;
    let root = CstRootNode::parse(text, &ParseOptions::default()).ok()?;
    let mut object = if value.is_some() { root.object_value_or_create() } else { root.object_value() }?;
    for table in tables {
        object =
            if value.is_some() { object.object_value_or_create(table) } else { object.object_value(table) }?;
    }
    // Of repeated keys a host takes the last, so all of them go.
    while let Some(property) = object.get(name) {
        property.remove();
    }
    if let Some(value) = value {
        object.append(name, json_value(value));
    }
    Some(root.to_string())
}

fn json_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_value).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, item)| (key.clone(), json_value(item))).collect())
        }
    }
}

fn in_toml(text: &str, key: &[String], value: Option<&Value>) -> Option<String> {
    let (name, tables) = key.split_last()?;
    let mut document: DocumentMut = text.parse().ok()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for inner in tables {
        if value.is_some() && !table.contains_key(inner) {
            table.insert(inner, Item::Value(InlineTable::new().into()));
        }
        table = table.get_mut(inner)?.as_table_like_mut()?;
    }
    match value {
        Some(value) => drop(table.insert(name, Item::Value(toml_value(value)?))),
        None => drop(table.remove(name)?),
    }
    Some(document.to_string())
}

fn toml_value(value: &Value) -> Option<toml_edit::Value> {
    toml::Value::try_from(value).ok()?.to_string().parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edit(file: &str, text: &str, key: &str, value: Option<Value>) -> Option<String> {
        let key: Vec<String> = key.split('.').map(str::to_owned).collect();
        edited(Path::new(file), text, &key, value.as_ref())
    }

    #[test]
    fn what_makes_a_host_reject_a_file_survives_an_edit() {
        let text = "\u{feff}{\n  // why\n  \"a\": {\"b\": 1},\n  \"c\": [2,]\n}\n";
        let new = edit("s.json", text, "a.b", Some(json!("x"))).unwrap();
        assert!(new.starts_with(BOM) && new.contains("// why") && new.contains("[2,]"), "{new}");
        assert!(new.contains("\"b\": \"x\"") && !new.contains('1'), "{new}");
    }

    #[test]
    fn a_file_that_is_no_utf8_keeps_its_bytes() {
        let edits = [Edit { file: "s.json".into(), change: Change::Set(vec!["b".to_owned()], json!(1)) }];
        let after = |bytes: &[u8]| apply(&edits, |_| Some(bytes.to_vec())).into_values().next();
        let latin = after(b"{\"a\": \"caf\xe9\x81\"}").unwrap();
        assert!(latin.windows(5).any(|it| it == b"caf\xe9\x81") && latin.contains(&b'b'), "{latin:?}");
        assert_eq!(after(b"\xff\xfe{\0}\0"), None);
    }

    #[test]
    fn every_copy_of_a_repeated_key_is_removed() {
        let new = edit("s.json", r#"{"hooks": 1, "x": 2, "hooks": 3}"#, "hooks", None).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&new).unwrap(), json!({"x": 2}));
    }

    #[test]
    fn toml_tables_are_created_only_to_set_a_key() {
        let new = edit("c.toml", "[servers.a]\nurl = \"u\"\n", "servers.b.args", Some(json!(["x"]))).unwrap();
        let expected = json!({"servers": {"a": {"url": "u"}, "b": {"args": ["x"]}}});
        assert_eq!(toml::from_str::<Value>(&new).unwrap(), expected);
        assert_eq!(edit("c.toml", "x = 1\n", "servers.b.args", None), None);
    }

    #[test]
    fn a_broken_file_is_left_alone() {
        assert_eq!(edit("s.json", "{\"a\": ", "a", Some(json!(1))), None);
        assert_eq!(edit("c.toml", "[a", "a", Some(json!(1))), None);
    }
}
