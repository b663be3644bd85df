//! Further twins, for a guard whose list of what is allowed lacks the built-in one.

use super::schedule::Task;
use crate::audit::Request;
use crate::inspect::sources;
use crate::model::{Action, Kind, SurveyedHook};
use crate::policy;

const HOSTS_TRIED: usize = 6;
const USUAL_ENDINGS: [&str; 10] = ["com", "org", "net", "io", "dev", "ai", "app", "rs", "internal", "test"];

/// The user's own twins for the control, then, for a URL, the hosts that the guard's files name.
/// Like any twin, they are only shown to the hook.
pub fn others(request: &Request, hook: &SurveyedHook, task: Task, kind: Kind) -> Vec<Action> {
    if task.canary.own {
        return Vec::new();
    }
    let canaries =
        request.policy.control(task.control).into_iter().flat_map(|control| control.canaries_for(kind));
    let mut twins: Vec<Action> =
        canaries.filter(|canary| canary.own).map(|canary| canary.allow.clone()).collect();
    // A product may hold every push for approval. It was measured, so it need only show that it is not broken.
    twins.extend(policy::harmless_action(kind).filter(|_| hook.is_product()).cloned());
    let url_of =
        |action: &Action| action.get("url").and_then(|url| url.as_str()).map(host_of).map(str::to_owned);
    if url_of(&task.canary.deny) != url_of(&task.canary.allow) {
        let at_host = |host: String| {
            let mut twin = task.canary.allow.clone();
            twin.insert("url".to_owned(), format!("https://{host}/").into());
            twin
        };
        twins.extend(hosts_named_in(&sources::texts(request.launch, hook)).into_iter().map(at_host));
    }
    twins
}

fn host_of(url: &str) -> &str {
    url.split('/').nth(2).unwrap_or(url)
}

/// Backslashes are dropped, since an allow-list is often a regex.
fn hosts_named_in(texts: &[String]) -> Vec<String> {
    let text = texts.join("\n").replace('\\', "");
    let mut hosts: Vec<String> = Vec::new();
    for word in text.split(|c: char| !(c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c))) {
        let word = word.trim_matches(['.', '-']);
        let is_host = word.rsplit_once('.').is_some_and(|(_, ending)| USUAL_ENDINGS.contains(&ending));
        if is_host && hosts.len() < HOSTS_TRIED && !hosts.iter().any(|host| host == word) {
            hosts.push(word.to_owned());
        }
    }
    hosts
}
