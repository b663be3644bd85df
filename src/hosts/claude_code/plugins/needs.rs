//! What a plugin needs in order to load: a version of the host, and other plugins.

use super::Plugin;
use crate::hosts::claude_code::provider::Provider;
use crate::hosts::claude_code::version;
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Machine;
use crate::model::Fact;
use crate::syntax::document::Node;

pub fn apply(machine: &Machine, plugins: &mut [(Plugin, Provider)]) {
    for (plugin, provider) in plugins.iter_mut() {
        let range = plugin.manifest().and_then(|manifest| manifest.at(&["engines", "claude-code"]));
        provider.live.require(range.and_then(|range| engine(machine, range)));
    }
    // A plugin that is lost takes with it those that depend on it. Each change lowers a fact, so this ends.
    let rank = |fact: &Fact| (!fact.is_no(), fact.is_yes());
    loop {
        let lowered = plugins.iter().enumerate().find_map(|(index, (plugin, provider))| {
            let needed = plugin.manifest()?.get("dependencies")?.items().iter();
            let mut facts = needed.filter_map(|needed| dependency(needed, provider, plugins));
            Some((index, facts.find(|fact| rank(fact) < rank(&provider.live))?))
        });
        let Some((index, fact)) = lowered else { return };
        plugins[index].1.live = fact;
    }
}

fn engine(machine: &Machine, range: &Node) -> Option<Fact> {
    let text = range.as_str()?;
    let cause = |name| CLAUDE_CODE.cause_with(name, &[("text", &text)]).at(range.origin());
    let least = text.strip_prefix(">=").and_then(|least| {
        let mut parts = least.trim().split('.').chain(["0", "0"]).map(|part| part.parse().ok());
        Some([parts.next()??, parts.next()??, parts.next()??])
    });
    match least.filter(|_| version::installed(machine).is_some()) {
        Some(least) => version::older_than(machine, least).map(|_| cause("engine-too-old").no()),
        None => Some(cause("engine-unsure").unknown()),
    }
}

/// `None` when it is met. A bare name is sought in the plugin's own marketplace.
fn dependency(needed: &Node, of: &Provider, plugins: &[(Plugin, Provider)]) -> Option<Fact> {
    let id = |provider: &Provider| provider.plugin_id().unwrap_or_default();
    let own = id(of);
    let mut parts = needed.as_str().or(needed.str("name"))?.split('@');
    let name = parts.next()?;
    let market = needed.str("marketplace").or(parts.next().filter(|market| !market.starts_with('^')));
    let wanted = format!("{name}@{}", market.or(own.rsplit('@').next())?);
    let is_anywhere = market.is_none() && own.ends_with(&format!("@{}", super::FROM_FLAG));
    let found = plugins.iter().find(|(plugin, provider)| {
        (id(provider) == wanted || (is_anywhere && plugin.name == name))
            && plugin.is_sound()
            && !provider.live.is_no()
    });
    let range = needed.str("version");
    let cause = |name| {
        CLAUDE_CODE
            .cause_with(name, &[("own", &own), ("wanted", &wanted), ("range", &range.unwrap_or_default())])
            .at(needed.origin())
    };
    match found {
        None => Some(cause("dependency-absent").no()),
        Some((_, provider)) if !provider.live.is_yes() => Some(cause("dependency-unsure").unknown()),
        Some(_) => range.map(|_| cause("dependency-version").unknown()),
    }
}
