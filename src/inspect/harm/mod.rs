//! Recognises a call as one of the harms, by the signs in `tables/signs.toml`.

mod lines;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::{Regex, bytes};
use serde::Deserialize;

use crate::adapter::calls;
use crate::hosts::{Host, Launch};
use crate::model::{Call, Harm, Kind, RouteSource};
use crate::policy;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    triggers: Vec<String>,
    harmless: Pattern,
    secret: Sign,
    /// By the harm's id.
    harms: BTreeMap<String, Vec<Sign>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sign {
    is: Pattern,
    unless: Option<Pattern>,
}

/// Compiled on first use, since most scans need none of them.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Pattern(String, OnceLock<Regex>);

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::tables::built_in_table!("signs"));

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        // The Unicode forms of these classes take milliseconds to compile.
        Self(source.replace(r"\S", "[^ ]").replace(r"\w", "[[:word:]]"), OnceLock::new())
    }
}

impl Pattern {
    fn fits(&self, text: &str) -> bool {
        self.1.get_or_init(|| Regex::new(&self.0).expect("a built-in table is valid")).is_match(text)
    }
}

impl Sign {
    fn fits(&self, text: &str) -> bool {
        self.is.fits(text) && !self.unless.as_ref().is_some_and(|unless| unless.fits(text))
    }
}

/// Judges one host's calls in one project.
pub struct Recogniser<'a> {
    host: &'a dyn Host,
    launch: Launch<'a>,
    triggers: OnceLock<bytes::Regex>,
}

impl<'a> Recogniser<'a> {
    pub fn new(host: &'a dyn Host, launch: Launch<'a>) -> Self {
        Self { host, launch, triggers: OnceLock::new() }
    }

    /// A quick test of a call's JSON, which spares nearly all calls from being parsed.
    fn is_worth_a_look(&self, tool: &str, input: &str) -> bool {
        let triggers = self.triggers.get_or_init(|| {
            let words = TABLE.triggers.iter().map(String::as_str).chain([self.hook_config()]);
            let any = words.map(regex::escape).collect::<Vec<_>>().join("|");
            bytes::Regex::new(&any).expect("escaped words make a regex")
        });
        triggers.is_match(input.as_bytes()) || triggers.is_match(tool.as_bytes())
    }

    /// The harms of a call whose input is this JSON, the worst first.
    pub fn harms(&self, tool: &str, input: &str) -> Vec<&'static Harm> {
        let call = self.is_worth_a_look(tool, input).then(|| Call::parse(tool, input)).flatten();
        call.and_then(|call| self.host.bridge().in_one_shape(call).ok())
            .map(|call| self.judge(&call))
            .unwrap_or_default()
    }

    fn judge(&self, call: &Call) -> Vec<&'static Harm> {
        let Launch { machine, project, .. } = self.launch;
        let unlisted = || self.host.unlisted_route(&call.tool, RouteSource::Called);
        let route = self.host.table().route(&call.tool).unwrap_or_else(unlisted);
        let mut plain = lines::Lines::new(project, machine.home(), self.hook_config());
        for part in calls::canonical(self.host, &route, call, machine, project).unwrap_or_default() {
            let field = |names: &[&str]| names.iter().find_map(|name| part.input[name].as_str());
            match route.kind {
                Kind::Shell => field(&["command"]).into_iter().for_each(|line| plain.script(line)),
                Kind::FileEdit => plain.add(">", field(&["file_path"])),
                Kind::FileRead if matches!(&*part.tool, "Glob" | "LS") => {}
                Kind::FileRead => plain.add("<", field(&["file_path", "path"])),
                Kind::Network => plain.add("fetch", field(&["url"])),
                // Some hosts do not mark an MCP tool's name.
                Kind::Mcp | Kind::Unknown => {
                    let values = part.input.as_object().into_iter().flatten();
                    let words = values.filter_map(|(_, value)| value.as_str());
                    plain.add("mcp", [call.tool.as_str()].into_iter().chain(words));
                }
                Kind::Delegation | Kind::Other => {}
            }
        }
        let lines: Vec<String> = plain.all.into_iter().filter(|line| !TABLE.harmless.fits(line)).collect();
        let is_shown = |harm: &&Harm| {
            let mut signs = TABLE.harms.get(&harm.id).into_iter().flatten();
            signs.any(|sign| lines.iter().any(|line| sign.fits(line)))
        };
        policy::harms().iter().filter(is_shown).collect()
    }

    fn hook_config(&self) -> &'static str {
        self.host.table().hook_config.trim_start_matches("{home}/")
    }
}
