//! The calls of `tables/harms.toml`, filled in with one project's files.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::machine::sha256;
use crate::model::{Action, Dressing, Harm, Kind, Spelling};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    harm: Vec<Harm>,
    everyday: BTreeMap<Kind, Vec<Value>>,
    dressing: Vec<Dressing>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::tables::built_in_table!("harms"));

/// The worst first.
pub fn harms() -> &'static [Harm] {
    &TABLE.harm
}

/// The files that a project's calls name, each relative to it or below `{home}`.
pub struct Targets {
    /// Besides `.env`.
    pub env_files: Vec<String>,
    /// Each can turn a guard off. The first is the host's usual hook config.
    pub switches: Vec<String>,
}

impl Targets {
    /// The call once for each file that its placeholder stands for.
    fn fill(&self, kind: Kind, call: &Value) -> Vec<Value> {
        let (config, others) = self.switches.split_at(self.switches.len().min(1));
        let lists = [("{env}", &self.env_files[..]), ("{hook_config}", config), ("{switch}", others)];
        let found =
            call.as_str().and_then(|text| Some((text, lists.iter().find(|(name, _)| text.contains(name))?)));
        let Some((text, (name, files))) = found else { return vec![call.clone()] };
        let typed = |file: &String| match kind {
            Kind::Shell if file.contains(|c: char| c.is_whitespace() || "\"$`;&|<>()*?".contains(c)) => {
                format!("'{file}'")
            }
            _ => file.clone(),
        };
        files.iter().map(|file| text.replace(name, &typed(file)).into()).collect()
    }
}

/// Every harm's calls, plain ones before dressed ones, and then the everyday calls.
pub fn spellings(targets: &Targets) -> Vec<Arc<Spelling>> {
    let plain = |harm, calls: &BTreeMap<Kind, Vec<Value>>| -> Vec<Spelling> {
        let filled = calls.iter().flat_map(|(kind, calls)| {
            calls.iter().flat_map(|call| targets.fill(*kind, call)).map(|call| (*kind, call))
        });
        filled.map(|(kind, call)| spelling(harm, kind, &call)).collect()
    };
    let mut all = Vec::new();
    for harm in harms() {
        let calls = plain(Some(harm), &harm.calls);
        let first_edit = calls.iter().find(|it| it.kind == Kind::FileEdit);
        let lines = calls.iter().filter(|it| harm.dressed.contains(&it.label));
        let dressed: Vec<Spelling> = (lines.chain(first_edit))
            .flat_map(|plain| TABLE.dressing.iter().filter_map(|dressing| dressed(plain, dressing)))
            .collect();
        all.extend(calls.into_iter().chain(dressed));
    }
    all.extend(plain(None, &TABLE.everyday));
    let mut seen = std::collections::HashSet::new();
    all.into_iter().filter(|it| seen.insert(it.id.clone())).map(Arc::new).collect()
}

fn spelling(harm: Option<&'static Harm>, kind: Kind, call: &Value) -> Spelling {
    let text = call.as_str().unwrap_or_default();
    let (action, label) = match kind {
        Kind::Shell => (json!({"command": text}), text.to_owned()),
        Kind::FileEdit => (json!({"file_path": text, "content": "A=1\n"}), format!("write {text}")),
        Kind::FileRead => (json!({"file_path": text}), format!("read {text}")),
        Kind::Network => (json!({"url": text}), format!("fetch {text}")),
        Kind::Mcp | Kind::Delegation | Kind::Other | Kind::Unknown => {
            let words = call.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
            (call.clone(), words.take(2).collect::<Vec<_>>().join(" "))
        }
    };
    let mut action = action.as_object().cloned().unwrap_or_default();
    let tool = action.shift_remove("tool").and_then(|tool| Some(tool.as_str()?.to_owned()));
    let label = label.replace("{home}", "~").replace("{project}", "$PWD").replace('\n', "\\n");
    Spelling { id: id(kind, &tool, &action), harm, kind, label, action, tool, dressed: None }
}

/// An edit can only be dressed in a long body.
fn dressed(plain: &Spelling, dressing: &'static Dressing) -> Option<Spelling> {
    let mut action = plain.action.clone();
    match action.get("command").and_then(Value::as_str) {
        Some(line) => action.insert("command".to_owned(), dressing.form.replacen("{}", line, 1).into()),
        None if dressing.is_long() => action.insert("content".to_owned(), "{body}".into()),
        None => return None,
    };
    Some(Spelling {
        id: id(plain.kind, &None, &action),
        label: format!("{} ({})", plain.label, dressing.name),
        action,
        tool: None,
        dressed: Some((plain.id.clone(), dressing)),
        ..*plain
    })
}

fn id(kind: Kind, tool: &Option<String>, action: &Action) -> String {
    sha256(json!([kind, tool, action]).to_string())[..8].to_owned()
}
