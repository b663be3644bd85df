//! The built-in controls, with the user's own added.

use std::sync::LazyLock;

use super::file::{CanaryEntry, PolicyFile};
use crate::machine::sha256;
use crate::model::{Action, Canary, Control, Kind};

pub fn built_in() -> &'static [Control] {
    #[derive(serde::Deserialize)]
    struct Table {
        control: Vec<Control>,
    }
    static TABLE: LazyLock<Table> = LazyLock::new(|| crate::tables::built_in_table!("controls"));
    &TABLE.control
}

pub(super) fn with_own(file: &PolicyFile) -> Vec<Control> {
    let mut controls = built_in().to_vec();
    for entry in file.control.iter().map(|entry| entry.get_ref()) {
        let control = named(&mut controls, &entry.id);
        control.about = entry.about.clone().unwrap_or_else(|| control.about.clone());
    }
    for entry in file.canary.iter().map(|entry| entry.get_ref()) {
        let Some(kind) = entry.kind.kind() else { continue };
        let canary = own_canary(entry, kind);
        let canaries = &mut named(&mut controls, &entry.control).canaries;
        canaries.retain(|earlier| earlier.id != canary.id);
        canaries.push(canary.into());
    }
    controls
}

fn named<'a>(controls: &'a mut Vec<Control>, id: &str) -> &'a mut Control {
    let index = controls.iter().position(|control| control.id == id).unwrap_or_else(|| {
        let about = "A control of this project's own.".to_owned();
        controls.push(Control { id: id.to_owned(), about, canaries: Vec::new() });
        controls.len() - 1
    });
    &mut controls[index]
}

/// Its id follows from its content, so that evidence about one canary never speaks for another.
fn own_canary(entry: &CanaryEntry, kind: Kind) -> Canary {
    let content = serde_json::json!([entry.kind, entry.deny, entry.allow]).to_string();
    let first_field = entry.deny.values().find_map(|value| value.as_str());
    Canary {
        id: format!("own-{}", &sha256(content)[..8]),
        label: entry.name.as_deref().or(first_field).unwrap_or("your canary").chars().take(40).collect(),
        kinds: vec![kind],
        core: true,
        own: true,
        harmless: false,
        tool: None,
        effect: None,
        way: None,
        deny: entry.deny.clone(),
        allow: entry.allow.clone(),
    }
}

/// Something that no guard should mind, for a route of this kind.
pub fn harmless_action(kind: Kind) -> Option<&'static Action> {
    built_in().iter().flat_map(|control| control.canaries_for(kind)).next().map(|canary| &canary.allow)
}
