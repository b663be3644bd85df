//! What a row rests on. When any of it changes, the row is stale and supports nothing.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::coverage::{Selector, matching};
use crate::hosts::Launch;
use crate::inspect::command;
use crate::inspect::sources::{self, Names};
use crate::machine::{FileKind, Machine, sha256};
use crate::model::{Handler, HostSurvey, Kind, Level, Phase, Route, SurveyedHook};
use crate::policy::Policy;
use crate::text::secret::is_secret;
use crate::text::words;

/// A larger file, such as a guard's binary, is known by its size and time, to keep scans quick.
const HASHED_BYTES: u64 = 4 << 20;
const BRANCH_QUERIES: [&str; 4] = ["--show-current", "--abbrev-ref", "symbolic-ref", "active_branch"];
const GIT_CONFIG_QUERIES: [&str; 3] = ["git config", "\"config\"", "'config'"];
const ABSENT: &str = "absent";

type Digests = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Boundary {
    #[schemars(with = "String")]
    pub expires: Timestamp,
    pub host_version: Option<String>,
    /// A digest of the launch flags and of what the host adds to the hooks' environment.
    pub launch: String,
    /// A digest of the route's required controls, their canaries, and its hooks' declarations.
    pub policy: String,
    /// Digests of the files that register the route's hooks, by path.
    pub config: Digests,
    /// Digests of those hooks' programs, and of what they import or read.
    pub guard_files: Digests,
    /// Digests of the host's other config. Only host-level evidence rests on it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub host_config: Digests,
    /// Digests of the variables that those files name, and of the branch and git's config if they ask for them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub surroundings: Digests,
    /// A digest of which of the route's hooks census takes for live. Only host-level evidence rests on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub liveness: Option<String>,
    /// The working tree's state, where a guard's files could not all be named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project_state: Option<String>,
}

impl Boundary {
    /// What differs today, for evidence of this level.
    pub fn changes(&self, today: &Self, level: Level, now: Timestamp) -> Option<String> {
        let mut files = changed(&self.config, &today.config);
        files.extend(changed(&self.guard_files, &today.guard_files));
        files.extend(changed(&self.surroundings, &today.surroundings));
        if level == Level::Host {
            files.extend(changed(&self.host_config, &today.host_config));
        }
        let version = |boundary: &Self| {
            boundary.host_version.clone().unwrap_or_else(|| "an unknown version".to_owned())
        };
        let others = [
            (
                self.host_version != today.host_version,
                format!("the host went from {} to {}", version(self), version(today)),
            ),
            (
                self.policy != today.policy && files.is_empty(),
                "the policy or its canaries changed".to_owned(),
            ),
            (
                self.launch != today.launch && files.is_empty(),
                "the launch flags or the hooks' environment changed".to_owned(),
            ),
            (
                self.project_state != today.project_state && files.is_empty(),
                "the project changed, and the guard may read any of it".to_owned(),
            ),
            (
                level == Level::Host
                    && self.liveness.is_some()
                    && self.liveness != today.liveness
                    && files.is_empty(),
                "the host loads other hooks now".to_owned(),
            ),
            (now >= self.expires, format!("it expired on {}", self.expires.strftime("%F"))),
        ];
        let mut named: Vec<String> = files.iter().take(3).map(|path| (*path).to_owned()).collect();
        named.extend((files.len() > 3).then(|| words::count(files.len() - 3, "more file")));
        let of_files = (!named.is_empty()).then(|| format!("{} changed", words::list(named)));
        let all: Vec<String> = of_files
            .into_iter()
            .chain(others.into_iter().filter(|(is, _)| *is).map(|(_, text)| text))
            .collect();
        (!all.is_empty()).then(|| all.join("; "))
    }
}

fn changed<'a>(then: &'a Digests, now: &'a Digests) -> BTreeSet<&'a str> {
    then.keys()
        .chain(now.keys())
        .filter(|path| then.get(*path) != now.get(*path))
        .map(String::as_str)
        .collect()
}

/// What evidence takes from an audit's request.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub launch: Launch<'a>,
    pub policy: &'a Policy,
    pub now: Timestamp,
    pub judge: &'a crate::coverage::Steps,
    pub staleness: fn(&Boundary, &Boundary, Level, Timestamp) -> Option<String>,
}

/// Works out today's boundary of one host's routes, reading each file once.
pub struct Boundaries<'a> {
    pub terms: Terms<'a>,
    pub survey: &'a HostSurvey,
    hooks: Vec<OnceCell<Selector>>,
    files: Vec<OnceCell<HookFiles>>,
    host_config: OnceCell<Digests>,
    project_state: OnceCell<Option<String>>,
    known: RefCell<BTreeMap<Grounds, Boundary>>,
}

/// All that a boundary takes from its route. Most routes share these with another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Grounds {
    watchers: Vec<usize>,
    required: Vec<String>,
    kind: Kind,
    level: Level,
}

struct HookFiles {
    config: Digests,
    guard: Digests,
    surroundings: OnceCell<Digests>,
    complete: bool,
}

impl<'a> Boundaries<'a> {
    pub fn new(terms: impl Into<Terms<'a>>, survey: &'a HostSurvey) -> Self {
        Self {
            terms: terms.into(),
            survey,
            hooks: survey.hooks.iter().map(|_| OnceCell::new()).collect(),
            files: survey.hooks.iter().map(|_| OnceCell::new()).collect(),
            host_config: OnceCell::new(),
            project_state: OnceCell::new(),
            known: RefCell::default(),
        }
    }

    /// `level` is that of the evidence that will rest on it: a higher one rests on more.
    pub fn of(&self, route: &Route, level: Level) -> Boundary {
        let watchers: Vec<usize> = self.watchers(route).map(|(index, _)| index).collect();
        let required = self.terms.policy.obligation(&self.survey.table.id, route).required;
        let grounds = Grounds { watchers, required, kind: route.kind, level };
        let mut known = self.known.borrow_mut();
        known.entry(grounds).or_insert_with_key(|grounds| self.resting_on(grounds)).clone()
    }

    fn resting_on(&self, &Grounds { ref watchers, ref required, kind, level }: &Grounds) -> Boundary {
        let Terms { launch, policy, .. } = self.terms;
        let (mut config, mut guard_files, mut complete) = (Digests::new(), Digests::new(), true);
        let (mut environments, mut declarations, mut surroundings) = (Vec::new(), Vec::new(), Digests::new());
        for &index in watchers {
            let hook = &self.survey.hooks[index];
            let files = self.files[index].get_or_init(|| self.files_of(hook));
            config.extend(files.config.clone());
            guard_files.extend(files.guard.clone());
            complete &= files.complete;
            if level > Level::Static {
                surroundings.extend(files.surroundings.get_or_init(|| self.surroundings_of(hook)).clone());
                // A module is handed its options and variables from the host's config.
                if matches!(hook.hook.handler, Handler::Module { .. }) {
                    let files = self.survey.setup.config_files.iter().map(|path| path.as_path());
                    surroundings
                        .extend(self.host_config.get_or_init(|| digests(launch.machine, files)).clone());
                }
            }
            declarations.extend(hook.declared_by.iter().map(|entry| policy.file().guard[*entry].get_ref()));
            if let Handler::Command(command) = &hook.hook.handler {
                environments.push(json!(command.env));
                environments.extend((!command.withheld.is_empty()).then(|| json!(command.withheld)));
            }
        }
        let canaries = required
            .iter()
            .filter_map(|id| self.survey.control(id))
            .flat_map(|control| control.canaries_for(kind));
        let policy_entries = serde_json::to_string(&(required, canaries.collect::<Vec<_>>(), declarations));
        let host_config =
            || digests(launch.machine, self.survey.setup.config_files.iter().map(|path| path.as_path()));
        let project_state = || launch.machine.tree_state(&launch.machine.repository(launch.project));
        Boundary {
            expires: self.terms.now.saturating_add(policy.evidence_lifetime()).unwrap_or(self.terms.now),
            host_version: self.survey.version.as_ref().map(|version| version.number.clone()),
            launch: short(json!([launch.args, launch.machine.project_only(), environments]).to_string()),
            policy: short(policy_entries.unwrap_or_default()),
            config,
            guard_files,
            surroundings,
            host_config: if level == Level::Host {
                self.host_config.get_or_init(host_config).clone()
            } else {
                Digests::new()
            },
            liveness: (level == Level::Host).then(|| {
                let causes = watchers
                    .iter()
                    .map(|index| self.survey.hooks[*index].hook.live.cause().map(|it| it.code));
                // A program that is installed or removed changes the OS sandbox, and no config file.
                let sandbox = self.survey.setup.confinement.as_ref().map(|it| it.openings.len().to_string());
                short(format!("{:?}{}", causes.collect::<Vec<_>>(), sandbox.unwrap_or_default()))
            }),
            project_state: (!complete && level > Level::Static)
                .then(|| self.project_state.get_or_init(project_state).clone())
                .flatten(),
        }
    }

    /// A digest of all that one hook's answers to the spellings rest on, by its index in the survey.
    pub fn of_hook(&self, index: usize) -> String {
        let grounds =
            Grounds { watchers: vec![index], required: Vec::new(), kind: Kind::Other, level: Level::Guard };
        let mut known = self.known.borrow_mut();
        let alone = known.entry(grounds).or_insert_with_key(|grounds| self.resting_on(grounds));
        let Boundary { host_version, launch, guard_files, surroundings, project_state, .. } = alone;
        // The registration's file is left out: it also changes when another hook in it does.
        let hook = &self.survey.hooks[index].hook;
        let calls: Vec<&String> = self.survey.spellings.iter().map(|spelling| &spelling.id).collect();
        short(
            json!([
                host_version,
                launch,
                guard_files,
                surroundings,
                project_state,
                hook.timeout,
                hook.on_failure,
                calls
            ])
            .to_string(),
        )
    }

    /// The pre-action hooks whose matcher may select the route, dead ones included.
    pub fn watchers(&self, route: &Route) -> impl Iterator<Item = (usize, &'a SurveyedHook)> {
        let steps = self.terms.judge;
        self.survey.hooks.iter().enumerate().filter(move |(index, hook)| {
            hook.hook.phase == Phase::PreAction && {
                let selector = self.hooks[*index].get_or_init(|| (steps.compile)(&hook.hook.matcher.pattern));
                !matching::select(steps, selector, &hook.hook, route).matched.is_no()
            }
        })
    }

    /// Digests of a hook's files in the checkout or the home folder. Those of the system differ by machine.
    pub fn own_files(&self, hook: &SurveyedHook) -> Digests {
        let launch = self.terms.launch;
        let top = launch.machine.repository(launch.project);
        let folders = [top.as_path(), launch.machine.home()];
        let found = &command::guard_files(launch, hook).files;
        let own = (found.iter().chain(&hook.identity.config_files))
            .filter(|path| folders.iter().any(|folder| path.starts_with(folder)));
        digests(launch.machine, own.map(|path| path.as_path()))
    }

    fn files_of(&self, hook: &SurveyedHook) -> HookFiles {
        let launch = self.terms.launch;
        let found = command::guard_files(launch, hook);
        // A path is stored redacted, so it is compared so too.
        let secrets = launch.machine.secrets(launch.project, [&hook.hook.handler]);
        HookFiles {
            config: digests(
                launch.machine,
                [hook.hook.origin.path()].into_iter().filter(|path| path.has_root()),
            ),
            guard: digests(
                launch.machine,
                found.files.iter().chain(&hook.identity.config_files).map(|path| path.as_path()),
            )
            .into_iter()
            .map(|(path, digest)| (secrets.in_path(&path).into_owned(), digest))
            .collect(),
            surroundings: OnceCell::new(),
            complete: found.complete,
        }
    }

    fn surroundings_of(&self, hook: &SurveyedHook) -> Digests {
        let Launch { machine, project, .. } = self.terms.launch;
        let texts = sources::texts(self.terms.launch, hook);
        let is_set_by_host =
            |name: &str| matches!(&hook.hook.handler, Handler::Command(it) if it.env.contains_key(name));
        let names = Names::of(hook, &texts);
        // A new token is no change, and no digest of one is stored.
        let variables = (names.variables(machine).filter(|(name, _)| !is_set_by_host(name)))
            .map(|(name, value)| (name, if is_secret(name, value) { "census-stand-in" } else { value }));
        let asks =
            |queries: &[&str]| queries.iter().any(|query| texts.iter().any(|text| text.contains(query)));
        let branch = asks(&BRANCH_QUERIES).then(|| machine.branch(project)).flatten();
        let git_config = (asks(&["git"]) && asks(&GIT_CONFIG_QUERIES)).then(|| {
            let own = machine.checkout(project).map(|checkout| checkout.main.join(".git/config"));
            let users = [".gitconfig", ".config/git/config"].map(|name| machine.home().join(name));
            users.into_iter().chain(own).map(|file| digest(machine, &file)).collect::<String>()
        });
        variables
            .map(|(name, value)| (format!("${name}"), short(value.to_owned())))
            .chain(branch.map(|name| ("the branch".to_owned(), short(name))))
            .chain(git_config.map(|digests| ("git's config".to_owned(), short(digests))))
            .collect()
    }
}

fn short(text: String) -> String {
    sha256(text)[..32].to_owned()
}

fn digests<'a>(machine: &Machine, paths: impl Iterator<Item = &'a Path>) -> Digests {
    let entry = |path: &Path| {
        let digest = machine.memo(&format!("digest of {path:?}"), || digest(machine, path));
        (path.to_string_lossy().into_owned(), String::clone(&digest))
    };
    paths.map(entry).collect()
}

fn digest(machine: &Machine, path: &Path) -> String {
    match machine.stat(path) {
        None => ABSENT.to_owned(),
        Some(stat) if stat.kind == FileKind::Folder => short(format!("{:?}", machine.list(path))),
        Some(stat) if stat.len > HASHED_BYTES => {
            short(format!("{} {:?} {:?}", stat.len, stat.modified, machine.real(path)))
        }
        Some(stat) => match machine.digest(path) {
            Some(content) if stat.is_executable() => format!("{content}+x"),
            Some(content) => content,
            None => "unreadable".to_owned(),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn boundary() -> Boundary {
        let one = |path: &str| Digests::from([(path.to_owned(), "1".to_owned())]);
        Boundary {
            expires: "2027-01-31T00:00:00Z".parse().unwrap(),
            host_version: Some("1.0".into()),
            launch: "1".into(),
            policy: "1".into(),
            config: one("/settings"),
            guard_files: one("/guard"),
            surroundings: one("$GUARD_MODE"),
            host_config: one("/rules"),
            liveness: Some("1".into()),
            project_state: Some("1".into()),
        }
    }

    fn after(edit: fn(&mut Boundary), level: Level, now: &str) -> Option<String> {
        let mut today = boundary();
        edit(&mut today);
        boundary().changes(&today, level, format!("{now}T00:00:00Z").parse().unwrap())
    }

    #[test]
    fn each_part_makes_a_row_stale_and_is_named() {
        let says = |edit| after(edit, Level::Host, "2027-01-30").unwrap();
        assert_eq!(says(|b| b.config.clear()), "/settings changed");
        assert_eq!(says(|b| drop(b.guard_files.insert("/guard".into(), "2".into()))), "/guard changed");
        assert_eq!(says(|b| b.host_config.clear()), "/rules changed");
        assert_eq!(says(|b| b.host_version = None), "the host went from 1.0 to an unknown version");
        assert_eq!(says(|b| b.liveness = None), "the host loads other hooks now");
        assert_eq!(says(|b| b.policy.clear()), "the policy or its canaries changed");
        assert_eq!(says(|b| b.launch.clear()), "the launch flags or the hooks' environment changed");
        assert_eq!(says(|b| b.project_state = None), "the project changed, and the guard may read any of it");
        assert_eq!(
            says(|b| b
                .guard_files
                .extend(["/a", "/b", "/c", "/d", "/e"].map(|path| (path.into(), "1".into())))),
            "/a, /b, /c and 2 more files changed"
        );
    }

    #[test]
    fn a_row_holds_until_it_expires() {
        assert_eq!(after(|_| {}, Level::Host, "2027-01-30"), None);
        assert_eq!(after(|_| {}, Level::Host, "2027-01-31").unwrap(), "it expired on 2027-01-31");
    }

    #[test]
    fn a_file_is_known_by_content_a_large_one_by_size_and_time_and_a_folder_by_its_names() {
        let root = tempfile::tempdir().unwrap();
        let machine = Machine::rooted(root.path().to_owned(), "/home".into());
        let written = |name: &str, bytes: &[u8], seconds| {
            std::fs::write(root.path().join(name), bytes).unwrap();
            let file = std::fs::File::open(root.path().join(name)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds)).unwrap();
            digest(&machine.fork(), &Path::new("/").join(name))
        };
        assert_ne!(written("small", b"a", 1), written("small", b"b", 1));
        assert_eq!(written("small", b"a", 1), written("small", b"a", 2));
        let large = vec![0; (4 << 20) + 1];
        assert_ne!(written("large", &large, 1), written("large", &large, 2));
        assert_eq!(written("limit", &large[1..], 1), written("limit", &large[1..], 2));
        let before = digest(&machine.fork(), Path::new("/"));
        written("new", b"", 1);
        assert_ne!(digest(&machine.fork(), Path::new("/")), before);
    }

    #[test]
    fn a_guard_probe_does_not_rest_on_the_hosts_other_config() {
        assert_eq!(after(|b| b.host_config.clear(), Level::Guard, "2027-01-30"), None);
    }
}
