//! What a policy says, in enough detail to tell later whether it was weakened.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::model::Kind;
use crate::policy::{Gate, HandedTo, Policy};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PolicyRow {
    /// Absent when the defaults were used.
    pub file: Option<String>,
    /// Each file that it is made of, the organisation's first.
    #[serde(default)]
    pub layers: Vec<LayerRow>,
    pub require: BTreeMap<Kind, Vec<String>>,
    /// Each control that is required after an action or at the end of a turn.
    #[serde(default)]
    pub require_later: Vec<(crate::model::Phase, String)>,
    /// The line of each kind that the file sets.
    pub require_lines: BTreeMap<Kind, usize>,
    pub fail_on: Vec<Gate>,
    pub evidence_days: i64,
    pub guards: Vec<DeclarationRow>,
    pub routes: Vec<RouteEntryRow>,
    pub canaries: Vec<CanaryRow>,
    pub waivers: Vec<WaiverEntryRow>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accept: Option<crate::policy::Accept>,
}

crate::model::spelled! {
    Layer { Organisation = "organisation", Project = "project" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LayerRow {
    pub layer: Layer,
    pub file: String,
    /// The start of its text's SHA-256.
    pub digest: String,
}

/// The project's own policy, where `--policy` replaced it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReplacedPolicy {
    Read(Box<PolicyRow>),
    Refused { file: String, line: Option<usize>, problem: String },
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DeclarationRow {
    pub name: String,
    /// A digest of the patterns that say which hook it is about.
    pub subject: String,
    /// Those patterns have no wildcard, so no later hook will fit them by chance.
    #[serde(default)]
    pub names_one: bool,
    /// It says that the hook is no guard.
    #[serde(default)]
    pub disowns: bool,
    pub controls: Vec<String>,
    pub tools: Vec<String>,
    pub kinds: Vec<Kind>,
    pub sha256: Option<String>,
    pub line: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RouteEntryRow {
    pub tool: String,
    pub host: Option<String>,
    pub kind: Option<Kind>,
    pub require: Vec<String>,
    pub status: Option<HandedTo>,
    pub line: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CanaryRow {
    pub control: String,
    pub name: Option<String>,
    /// A digest of its two calls.
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WaiverEntryRow {
    pub code: Option<String>,
    pub route: Option<String>,
    pub host: Option<String>,
    pub file: Option<String>,
    pub reason: String,
    #[schemars(with = "String")]
    pub expires: jiff::civil::Date,
    pub line: Option<usize>,
}

impl PolicyRow {
    pub fn organisation(&self) -> Option<&LayerRow> {
        self.layers.iter().find(|row| row.layer == Layer::Organisation)
    }

    pub fn of(policy: &Policy) -> Self {
        fn line<T>(policy: &Policy, entry: &Spanned<T>) -> Option<usize> {
            policy.origin_of(entry).filter(|_| !policy.is_organisations(entry))?.line()
        }
        let file = policy.file();
        let digest = |parts: serde_json::Value| crate::machine::sha256(parts.to_string())[..12].to_owned();
        Self {
            file: policy.path().map(|path| path.to_string_lossy().into_owned()),
            layers: [(Layer::Organisation, policy.organisation_source()), (Layer::Project, policy.source())]
                .into_iter()
                .filter_map(|(layer, source)| {
                    let (file, text) = source.map(|it| (it.path.to_string_lossy().into_owned(), &it.text))?;
                    Some(LayerRow { layer, file, digest: crate::machine::sha256(text)[..12].to_owned() })
                })
                .collect(),
            require: Kind::ALL.iter().map(|kind| (*kind, policy.required_of(*kind).to_vec())).collect(),
            require_later: policy.required_later().map(|(phase, id)| (phase, id.to_owned())).collect(),
            require_lines: (file.require.iter())
                .filter_map(|(kind, entry)| Some((kind.kind()?, line(policy, entry)?)))
                .collect(),
            fail_on: file.fail_on.as_slice().to_vec(),
            evidence_days: policy.evidence_lifetime().as_hours() / 24,
            guards: (file.guard.iter().map(|entry| (line(policy, entry), entry.get_ref())))
                .map(|(line, entry)| DeclarationRow {
                    name: entry.name.clone(),
                    subject: digest(serde_json::json!([entry.script, entry.command])),
                    disowns: entry.controls.as_ref().is_some_and(Vec::is_empty),
                    names_one: !(entry.script.iter().chain(&entry.command))
                        .any(|pattern| pattern.contains(['*', '+', '?', '[', '{', '|'])),
                    controls: entry.controls.clone().unwrap_or_default(),
                    tools: entry.tools.clone(),
                    kinds: entry.kinds.clone(),
                    sha256: entry.sha256.as_ref().map(|digest| digest.to_ascii_lowercase()),
                    line,
                })
                .collect(),
            routes: (file.route.iter().map(|entry| (line(policy, entry), entry.get_ref())))
                .map(|(line, entry)| RouteEntryRow {
                    tool: entry.tool.clone(),
                    host: entry.host.clone(),
                    kind: entry.kind,
                    require: entry.require.clone(),
                    status: entry.status,
                    line,
                })
                .chain(
                    file.destination
                        .iter()
                        .flat_map(|entry| handed_over(entry.get_ref(), line(policy, entry))),
                )
                .collect(),
            accept: file.accept.as_ref().map(|entry| entry.get_ref().clone()),
            canaries: (file.canary.iter().map(Spanned::get_ref))
                .map(|entry| CanaryRow {
                    control: entry.control.clone(),
                    name: entry.name.clone(),
                    id: digest(serde_json::json!([entry.kind, entry.deny, entry.allow])),
                })
                .collect(),
            waivers: (file.waiver.iter().map(|entry| (line(policy, entry), entry.get_ref())))
                .map(|(line, entry)| WaiverEntryRow {
                    code: entry.code.clone(),
                    route: entry.route.clone(),
                    host: entry.host.clone(),
                    file: entry.file.clone(),
                    reason: entry.reason.clone(),
                    expires: entry.expires,
                    line,
                })
                .collect(),
        }
    }
}

/// A destination that owns controls hands its routes over as a `[[route]]` does.
fn handed_over(
    entry: &crate::policy::DestinationEntry,
    line: Option<usize>,
) -> impl Iterator<Item = RouteEntryRow> {
    let tools = entry.tools.iter().filter(|_| entry.harms.is_empty() || !entry.controls.is_empty());
    tools.map(move |tool| RouteEntryRow {
        tool: tool.clone(),
        host: None,
        kind: None,
        require: Vec::new(),
        status: Some(HandedTo::TargetSide),
        line,
    })
}

impl ReplacedPolicy {
    pub fn of(own: Result<Policy, crate::policy::PolicyError>) -> Self {
        match own {
            Ok(policy) => Self::Read(Box::new(PolicyRow::of(&policy))),
            Err(error) => Self::Refused {
                file: error.at.path().to_string_lossy().into_owned(),
                line: error.at.line(),
                problem: error.problem.clone(),
            },
        }
    }
}
