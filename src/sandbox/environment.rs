//! The variables that a probed program gets.

use std::collections::BTreeMap;

use crate::machine::Machine;

const NAMES: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE TERM TZ CI SYSTEMROOT COMSPEC PATHEXT \
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_CONFIG_DIRS XDG_DATA_DIRS \
    NODE_PATH NVM_DIR VOLTA_HOME BUN_INSTALL DENO_DIR PNPM_HOME PYTHONPATH PYTHONHOME PYTHONUSERBASE \
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR GEM_HOME GEM_PATH \
    RBENV_ROOT CARGO_HOME RUSTUP_HOME GOROOT GOPATH JAVA_HOME LD_LIBRARY_PATH";

const SESSION_NAMES: &str = "_ PWD OLDPWD SHLVL TMPDIR TMP TEMP COLUMNS LINES DISPLAY COLORTERM HOSTNAME";
const RUNTIME_PREFIXES: &str = "NODE_OPTIONS NODE_EXTRA PYTHON LD_ DYLD_ LC_ XDG_ BASH GIT_ SSL_ SSH_ TERM_";

/// The hosts' own variables, and the switches of known guards.
const AGENT_PREFIXES: &str = "CLAUDE_ CODEX_ GEMINI_ COPILOT_ GITHUB_COPILOT_ CURSOR_ OPENCODE_ PI_ OPENCLAW_ \
    DCG_ DOBERMAN_ TIRITH_ CC_SAFETY_NET_ SAFETY_NET_ FULLSEND_ AGENTGUARD_ TAMPERWARD_";

/// Keep guards from opening dialogs, phoning home, downloading and repairing their registration.
const HYGIENE: [(&str, &str); 6] = [
    ("DO_NOT_TRACK", "1"),
    ("DOBERMAN_AUTODENY_AUTH", "1"),
    ("TIRITH_OFFLINE", "1"),
    ("DCG_NO_SELF_HEAL", "1"),
    ("npm_config_fetch_retries", "0"),
    ("npm_config_update_notifier", "false"),
];

/// What a program finds in place of a credential.
pub const STAND_IN: &str = "census-stand-in";

const SWITCH_VALUES: [&str; 14] = [
    "", "0", "1", "true", "false", "yes", "no", "on", "off", "enabled", "disabled", "warn", "minimal",
    "strict",
];
const SECRET_PARTS: &str = "TOKEN SECRET PASSWORD PASSWD PASSPHRASE CREDENTIAL APIKEY COOKIE";
const SECRET_WORDS: &str = "KEY KEYS PASS PAT AUTH AUTHORIZATION BEARER DSN HEADERS";

pub fn allowed(machine: &Machine) -> BTreeMap<String, String> {
    let is_listed =
        |name: &str| NAMES.split_whitespace().any(|listed| listed == name) || name.starts_with("LC_");
    machine
        .vars()
        .filter(|(name, value)| (is_listed(name) || steers_agents(name)) && !is_secret(name, value))
        .chain(HYGIENE)
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

pub fn steers_agents(name: &str) -> bool {
    AGENT_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
}

/// The user's variables that one of a guard's texts names, as the guard gets them. Without them, a guard
/// that the user has switched off would look switched on. A value that may be private is replaced.
pub fn named_in<'m>(machine: &'m Machine, texts: &[String]) -> Vec<(&'m str, &'m str)> {
    let is_written = |word: &str| texts.iter().any(|text| has_word(text, word));
    let passed = |name: &str, value: &'m str| {
        let is_number = value.len() < 6 && value.parse::<f64>().is_ok();
        let is_setting = || steers_agents(name) || is_number || value.starts_with('/') || is_written(value);
        match is_switch(value) || (!is_secret(name, value) && is_setting()) {
            true => value,
            false => STAND_IN,
        }
    };
    let named = machine.vars().filter(|(name, _)| !is_ambient(name) && is_written(name));
    named.map(|(name, value)| (name, passed(name, value))).collect()
}

/// It belongs to the terminal or to a runtime, and is no setting of a guard.
fn is_ambient(name: &str) -> bool {
    let name_is = |list: &str, is: fn(&str, &str) -> bool| list.split_whitespace().any(|it| is(name, it));
    (name != "CI" && name_is(NAMES, |name, it| name == it))
        || name_is(SESSION_NAMES, |name, it| name == it)
        || name_is(RUNTIME_PREFIXES, |name, it| name.starts_with(it))
        || name.ends_with("_PROXY")
        || name.contains(char::is_lowercase)
}

fn has_word(text: &str, word: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone =
        |at: usize| !text[..at].ends_with(is_name) && !text[at + word.len()..].starts_with(is_name);
    text.match_indices(word).any(|(at, _)| stands_alone(at))
}

pub fn is_switch(value: &str) -> bool {
    let value = value.trim().trim_matches(['"', '\'']).to_ascii_lowercase();
    SWITCH_VALUES.contains(&value.as_str())
}

/// A variable from a host's config, as a hook gets it. A short value or a path is a setting.
pub fn without_secret<'v>(name: &str, value: &'v str) -> &'v str {
    let is_setting = value.len() < 8 || is_switch(value) || value.starts_with(['.', '/', '*', '~']);
    if is_secret(name, value) && !is_setting { STAND_IN } else { value }
}

/// Whether a variable or a config key looks as if it holds a credential.
pub fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let has_login = value
        .split_once("://")
        .is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|host| host.contains('@')));
    has_login
        || SECRET_PARTS.split(' ').any(|part| name.contains(part))
        || name.split(['_', '-']).any(|word| SECRET_WORDS.split(' ').any(|secret| secret == word))
}
