//! What is kept out of a view: credentials, agents' sockets and past conversations.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Plan;
use crate::sandbox::environment::{STAND_IN, is_secret, is_switch};

/// Relative to the home folder.
const IN_HOME: &str = ".ssh .gnupg .aws .azure .kube .docker .oci .gsutil .boto .s3cfg .pki .password-store \
    .1password .colima .lima .orbstack .rd .mozilla .thunderbird .terraform.d .terraformrc .pulumi .vault-token \
    .netrc .git-credentials .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .gem/credentials .m2/settings.xml \
    .gradle/gradle.properties .cargo/credentials .cargo/credentials.toml .composer/auth.json .mcp-auth .secrets \
    .bash_history .zsh_history .python_history .psql_history .mysql_history .node_repl_history .Xauthority \
    .config/gh .config/hub .config/glab-cli .config/gcloud .config/op .config/rclone .config/doctl .config/sops \
    .config/stripe .config/github-copilot .config/git/credentials .config/containers/auth.json \
    .config/google-chrome .config/chromium .config/BraveSoftware .config/Slack .config/Code .config/Cursor \
    .config/cursor/auth.json .config/ggshield/auth_config.yaml .config/configstore .cache/huggingface/token \
    .cache/huggingface/stored_tokens .local/share/keyrings .local/share/kwalletd .local/share/fish/fish_history \
    Library/Keychains Library/Cookies \
    .claude/.credentials.json .claude/projects .claude/history.jsonl .claude/backups .claude/shell-snapshots \
    .claude/ide .claude.json.backup .codex/auth.json .codex/.credentials.json .codex/sessions .codex/history.jsonl \
    .codex/shell_snapshots .gemini/oauth_creds.json .gemini/google_accounts.json .gemini/mcp-oauth-tokens.json \
    .gemini/tmp .copilot/session-state .copilot/mcp-oauth-config .cursor/chats .cursor/projects \
    .local/share/opencode/auth.json .local/share/opencode/mcp-auth.json .local/share/opencode/opencode.db \
    .local/share/opencode/opencode.db-wal .local/share/opencode/opencode.db-shm .local/share/opencode/storage \
    .pi/agent/auth.json .pi/agent/sessions .openclaw/credentials .openclaw/identity";

const IN_SYSTEM: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private";

/// Files that are left out wherever they are met.
const NAMES: &str = "credentials credentials.json .credentials.json credentials.toml credentials.yaml auth.json \
    auth-profiles.json oauth_creds.json token .token token.json .netrc .git-credentials .pypirc \
    id_rsa id_dsa id_ecdsa id_ed25519";
const EXTENSIONS: [&str; 6] = ["pem", "key", "p12", "pfx", "jks", "kdbx"];

/// Hosts' config files that can hold a login next to what a probe needs.
const MIXED_JSON: [&str; 7] = [
    ".claude.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".copilot/config.json",
    ".openclaw/openclaw.json",
    ".pi/agent/models.json",
    ".mcp.json",
];

/// The real paths of the private files and folders that exist.
pub fn paths(plan: &Plan) -> BTreeSet<PathBuf> {
    let moved = |relative: &str| {
        let bases = [
            (".config/", "XDG_CONFIG_HOME"),
            (".local/share/", "XDG_DATA_HOME"),
            (".claude/", "CLAUDE_CONFIG_DIR"),
            (".codex/", "CODEX_HOME"),
        ];
        bases.iter().find_map(|(usual, name)| {
            Some(Path::new(plan.env.get(*name)?).join(relative.strip_prefix(usual)?))
        })
    };
    IN_HOME
        .split_whitespace()
        .flat_map(|relative| [Some(plan.home.join(relative)), moved(relative)])
        .flatten()
        .chain(IN_SYSTEM.split(' ').map(PathBuf::from))
        .chain(plan.hidden.iter().cloned())
        .filter_map(|path| path.canonicalize().ok())
        // A history file is often a link to /dev/null.
        .filter(|path| !path.starts_with("/dev") && !plan.project.starts_with(path))
        .collect()
}

pub fn is_credential(file: &Path) -> bool {
    file.file_name().is_some_and(|name| NAMES.split_whitespace().any(|listed| name == listed))
        || file.extension().is_some_and(|extension| EXTENSIONS.iter().any(|listed| extension == *listed))
}

/// For a file that mixes settings with secrets, the function that takes the secrets out.
pub fn scrubber(file: &Path) -> Option<fn(&str) -> String> {
    let name = file.file_name()?.to_str()?;
    let is_example = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    if name == ".env" || name.starts_with(".env.") && !is_example {
        Some(scrub_dotenv)
    } else if [".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile", ".envrc", ".npmrc"]
        .contains(&name)
    {
        Some(scrub_assignments)
    } else {
        MIXED_JSON.iter().any(|ending| file.ends_with(ending)).then_some(scrub_json)
    }
}

/// Keeps the names, and the values that are plainly switches: a guard may read its own from here.
fn scrub_dotenv(text: &str) -> String {
    let is_name =
        |name: &str| name.len() < 60 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_ ".contains(c));
    text.lines()
        .filter_map(|line| line.split_once('=').filter(|(name, _)| is_name(name)))
        .map(|(name, value)| format!("{name}={}\n", if is_switch(value) { value } else { STAND_IN }))
        .collect()
}

fn scrub_assignments(text: &str) -> String {
    let scrub = |line: &str| {
        let (left, value) = line.split_once('=')?;
        let name = left.trim_start().trim_start_matches("export ");
        (!name.contains(' ') && is_secret(name, value)).then(|| format!("{left}={STAND_IN}\n"))
    };
    text.split_inclusive('\n').map(|line| scrub(line).unwrap_or_else(|| line.to_owned())).collect()
}

/// Replaces the values in the text itself, so that a host accepts or rejects the file as before.
fn scrub_json(text: &str) -> String {
    let mut secrets = Vec::new();
    let uncommented: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    if let Ok(value) = serde_json::from_str(&uncommented) {
        collect_secrets(&value, false, &mut secrets);
    }
    secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, &format!("\"{STAND_IN}\"")))
}

fn collect_secrets(value: &Value, under_secret_key: bool, found: &mut Vec<String>) {
    match value {
        Value::String(text) if under_secret_key && text.len() >= 8 => found.push(value.to_string()),
        Value::Object(members) => {
            for (key, member) in members {
                // A key can be a project's path or a server's name, which says nothing of what is below it.
                let holds_secrets = if member.is_object() {
                    key.to_ascii_lowercase().ends_with("tokens")
                } else {
                    is_secret(key, "")
                };
                collect_secrets(member, under_secret_key || holds_secrets, found);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| collect_secrets(item, false, found)),
        Value::String(_) | Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
