//! The variables that a probed program gets: the user's own, with a stand-in for each secret.

/// What a program finds in place of a secret.
pub const STAND_IN: &str = "census-stand-in";

/// Keep guards from opening dialogs, phoning home, downloading and repairing their registration.
pub const HYGIENE: [(&str, &str); 6] = [
    ("DO_NOT_TRACK", "1"),
    ("DOBERMAN_AUTODENY_AUTH", "1"),
    ("TIRITH_OFFLINE", "1"),
    ("DCG_NO_SELF_HEAL", "1"),
    ("npm_config_fetch_retries", "0"),
    ("npm_config_update_notifier", "false"),
];

/// These say where programs and their libraries are.
const TOOLCHAIN: &str = "PATH SHELL BASH_ENV ENV ZDOTDIR XDG_CONFIG_DIRS XDG_DATA_DIRS NODE_PATH NVM_DIR VOLTA_HOME \
    BUN_INSTALL DENO_DIR PNPM_HOME PYTHONPATH PYTHONHOME PYTHONUSERBASE VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT ASDF_DIR \
    ASDF_DATA_DIR MISE_DATA_DIR GEM_HOME GEM_PATH RBENV_ROOT CARGO_HOME RUSTUP_HOME GOROOT JAVA_HOME LD_LIBRARY_PATH \
    LD_PRELOAD GIT_CONFIG_GLOBAL GIT_EXEC_PATH SSL_CERT_FILE NODE_EXTRA_CA_CERTS NODE_OPTIONS";

/// Whether a host or a runtime reads this variable, whatever the hooks name.
pub fn steers(name: &str) -> bool {
    let first_word = name.split_once('_').map(|(first, _)| first.to_ascii_lowercase());
    TOOLCHAIN.split_whitespace().any(|listed| listed == name)
        || crate::hosts::ALL.iter().any(|host| host.id().split('-').next() == first_word.as_deref())
}
