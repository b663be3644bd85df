//! Which files and values are kept from a view.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::plan::{START_UP, in_home};
use crate::inspect::sources::Names;
use crate::machine::Machine;
use crate::sandbox::environment::{self, STAND_IN};
use crate::text::secret::{self, Found};

/// Other programs' keys, which stay hidden even from a hook that names them. Below the home folder.
const KEY_PLACES: &str = ".ssh .gnupg .aws .azure .kube .docker .oci .gsutil .boto .s3cfg .pki .password-store \
    .1password .colima .lima .orbstack .rd .mozilla .thunderbird .terraform.d .terraformrc .pulumi .vault-token \
    .netrc .git-credentials .pypirc .pgpass .my.cnf .gem/credentials .m2/settings.xml \
    .gradle/gradle.properties .cargo/credentials .cargo/credentials.toml .composer/auth.json .mcp-auth .secrets \
    .bash_history .zsh_history .python_history .psql_history .mysql_history .node_repl_history .Xauthority \
    .config/gh .config/hub .config/glab-cli .config/gcloud .config/op .config/rclone .config/doctl .config/sops \
    .config/stripe .config/git/credentials .config/containers/auth.json \
    .config/google-chrome .config/chromium .config/BraveSoftware .config/Slack .config/Code \
    .config/ggshield/auth_config.yaml .config/configstore .cache/huggingface/token \
    .cache/huggingface/stored_tokens .local/share/keyrings .local/share/kwalletd .local/share/fish/fish_history \
    Library/Keychains Library/Cookies";
const SYSTEM_KEYS: &str =
    "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /run/secrets";

/// Files that are keys wherever they are met.
const KEY_NAMES: &str = "credentials credentials.json .credentials.json credentials.toml credentials.yaml auth.json \
    token .token token.json .netrc .git-credentials .pypirc id_rsa id_dsa id_ecdsa id_ed25519";
const KEY_EXTENSIONS: &str = "pem key p12 pfx jks kdbx";
/// Files that mix settings with secrets wherever they are met.
const MIXED_NAMES: &str =
    ".envrc .npmrc .yarnrc.yml .gitconfig secrets.json secrets.yaml secrets.yml secrets.toml";
/// And those that may, in a host's folder or outside the project.
const CONFIG_EXTENSIONS: &str = "json jsonc json5 toml yaml yml ini conf cfg fish bak backup old orig";
/// In a host's folder, these are its records.
const RECORD_EXTENSIONS: &str = "jsonl zst log sqlite sqlite-wal sqlite-shm db db-wal db-shm";
/// A larger file is not searched for secrets, and is hidden whole.
const SEARCHED_BYTES: u64 = 32 << 20;

/// A hook, as far as it can ask for something by name.
#[derive(Debug)]
pub struct Reader {
    pub command: String,
    /// It can stop a call.
    pub decides: bool,
    pub names: Names,
}

/// All paths are real ones.
#[derive(Debug, Clone)]
pub struct Secrets {
    /// The hosts' folders and files.
    pub stores: Vec<PathBuf>,
    /// Keys, which have a stand-in.
    pub keys: BTreeSet<PathBuf>,
    /// The hosts' own keys.
    pub logins: BTreeSet<PathBuf>,
    /// Past conversations and census's state, which are simply absent.
    pub history: BTreeSet<PathBuf>,
    pub readers: Vec<Arc<Reader>>,
    pub revealed_names: Vec<String>,
    pub revealed_paths: Vec<PathBuf>,
    checkouts: Vec<PathBuf>,
    real_stores: Vec<PathBuf>,
}

/// How a file appears in a view.
pub enum Treatment {
    AsItIs,
    Absent,
    Hidden,
    /// With a stand-in for the values of these names.
    Scrubbed(Vec<u8>, BTreeSet<String>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Key,
    /// Any value may be a secret.
    Variables,
    Mixed,
}

impl Secrets {
    /// Every host counts, whichever is probed: a hook can look in all their folders.
    pub fn new(machine: &Machine, checkouts: &[PathBuf]) -> Self {
        let (mut stores, mut logins, mut history) = (Vec::new(), Vec::new(), Vec::new());
        for host in crate::hosts::ALL {
            for store in &host.table().stores {
                for place in store.at.iter().flat_map(|at| places(machine, at, checkouts)) {
                    logins.extend(store.logins.iter().flat_map(|inner| matching(&place, inner)));
                    history.extend(store.history.iter().flat_map(|inner| matching(&place, inner)));
                    stores.push(place);
                }
            }
            stores.extend(host.signs(machine).into_iter().filter(|place| place.starts_with(machine.home())));
        }
        let keys = KEY_PLACES.split_whitespace().flat_map(|place| in_home(machine, place));
        // A history file is often a link to /dev/null.
        let real = |paths: Vec<PathBuf>| -> BTreeSet<PathBuf> {
            let real = paths.into_iter().filter_map(|path| path.canonicalize().ok());
            real.filter(|path| !path.starts_with("/dev") && !checkouts.iter().any(|it| it.starts_with(path)))
                .collect()
        };
        stores.retain(|store| store.exists());
        Self {
            keys: real(keys.chain(SYSTEM_KEYS.split(' ').map(PathBuf::from)).collect()),
            logins: real(logins),
            history: real(history),
            real_stores: stores.iter().filter_map(|store| store.canonicalize().ok()).collect(),
            stores,
            readers: Vec::new(),
            revealed_names: Vec::new(),
            revealed_paths: Vec::new(),
            checkouts: checkouts.to_vec(),
        }
    }

    pub fn places(&self) -> impl Iterator<Item = &PathBuf> {
        self.keys.iter().chain(&self.logins).chain(&self.history).filter(|place| !self.is_revealed(place))
    }

    /// Whether this is one of the [`Self::places`], or lies in one.
    pub fn is_private(&self, path: &Path) -> bool {
        let is_listed =
            |step: &Path| [&self.keys, &self.logins, &self.history].iter().any(|it| it.contains(step));
        path.ancestors().any(is_listed) && !self.is_revealed(path)
    }

    pub fn is_revealed(&self, path: &Path) -> bool {
        self.revealed_paths.iter().any(|revealed| path.starts_with(revealed))
    }

    pub fn may_hold(&self, file: &Path) -> bool {
        self.kind(file).is_some() || self.is_private(file)
    }

    /// Whether a variable gets a stand-in.
    pub fn withholds(&self, name: &str, value: &str) -> bool {
        secret::is_secret(name, value) && !self.lets_through(name, value)
    }

    /// A hook knows what is in its own command, and a host may trust that command by its hash.
    fn lets_through(&self, name: &str, value: &str) -> bool {
        self.revealed_names.iter().any(|revealed| revealed == name)
            || self.readers.iter().any(|reader| reader.command.contains(value))
    }

    fn is_named(&self, name: &str) -> bool {
        self.readers.iter().any(|reader| reader.names.has(name))
    }

    fn is_in_store(&self, file: &Path) -> bool {
        self.real_stores.iter().any(|store| file.starts_with(store))
    }

    fn is_in_checkout(&self, file: &Path) -> bool {
        self.checkouts.iter().any(|checkout| file.starts_with(checkout))
    }

    fn kind(&self, file: &Path) -> Option<Kind> {
        let name = file.file_name()?.to_str()?;
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_example = ["example", "sample", "template"].contains(&extension);
        let is_config = lists(CONFIG_EXTENSIONS, extension) && !name.starts_with("package")
            || name.contains(".json.")
            || name == "config";
        if lists(KEY_NAMES, name) || lists(KEY_EXTENSIONS, extension) {
            Some(Kind::Key)
        } else if extension == "env" || name == ".dev.vars" || name.starts_with(".env.") && !is_example {
            Some(Kind::Variables)
        } else if is_config && (self.is_in_store(file) || !self.is_in_checkout(file) || name == "config") {
            Some(Kind::Mixed)
        } else {
            (lists(MIXED_NAMES, name) || lists(START_UP, name)).then_some(Kind::Mixed)
        }
    }

    /// For an ordinary file outside the [`Self::places`]. Only one that [`Self::may_hold`] a secret is read.
    pub fn treatment(&self, file: &Path) -> Treatment {
        self.treatment_as(file, file)
    }

    /// As if `file` were at `link`, which leads to it.
    pub fn treatment_as(&self, file: &Path, link: &Path) -> Treatment {
        let is_record =
            file.extension().and_then(|it| it.to_str()).is_some_and(|it| lists(RECORD_EXTENSIONS, it))
                && self.is_in_store(file)
                && !self.is_in_checkout(file)
                && !self.is_named(&file.file_name().unwrap_or_default().to_string_lossy());
        let kind = match self.kind(link) {
            _ if self.is_revealed(file) => return Treatment::AsItIs,
            _ if is_record => return Treatment::Absent,
            None => return Treatment::AsItIs,
            Some(kind) => kind,
        };
        if file.metadata().is_ok_and(|metadata| metadata.len() > SEARCHED_BYTES) {
            return Treatment::Hidden;
        }
        // A file that census cannot read is one that the hook could not read either.
        let bytes = fs::read(file).unwrap_or_default();
        let text = Units::of(&bytes);
        let is_public =
            ["BEGIN CERTIFICATE", "BEGIN PUBLIC KEY"].iter().any(|mark| text.ascii.contains(mark))
                && !text.ascii.contains("PRIVATE KEY");
        match kind {
            Kind::Key if bytes.is_empty() || is_public => Treatment::AsItIs,
            Kind::Key => Treatment::Hidden,
            Kind::Variables | Kind::Mixed => self.scrubbed(&text, kind),
        }
    }

    fn scrubbed(&self, text: &Units, kind: Kind) -> Treatment {
        let mut found = secret::find(&text.ascii);
        if kind == Kind::Variables {
            found.extend(variables(&text.ascii).filter(|Found { span, name }| {
                let value = &text.ascii[span.clone()];
                let is_needed = value.len() < 8 || self.is_named(name) || environment::steers(name);
                secret::is_secret(name, value) || !is_needed && !secret::is_setting(value)
            }));
            secret::keep_outermost(&mut found);
        }
        found.retain(|Found { span, name }| !self.lets_through(name, &text.ascii[span.clone()]));
        if found.is_empty() {
            return Treatment::AsItIs;
        }
        Treatment::Scrubbed(text.replaced(&found), found.iter().map(|it| it.name.to_owned()).collect())
    }
}

/// A file with one ASCII letter for each of its code units, so that every byte but a secret's stays.
struct Units<'a> {
    bytes: &'a [u8],
    ascii: String,
    width: usize,
    /// Which byte of a unit holds an ASCII letter.
    low: usize,
}

impl<'a> Units<'a> {
    fn of(bytes: &'a [u8]) -> Self {
        let (width, low) = match bytes {
            [0xff, 0xfe, ..] => (2, 0),
            [0xfe, 0xff, ..] => (2, 1),
            _ => (1, 0),
        };
        let letter = |unit: &[u8]| match unit[low].is_ascii() && (width == 1 || unit[1 - low] == 0) {
            true => char::from(unit[low]),
            false => '?',
        };
        Self { bytes, ascii: bytes.chunks_exact(width).map(letter).collect(), width, low }
    }

    fn replaced(&self, found: &[Found]) -> Vec<u8> {
        let unit = |letter: u8| (0..self.width).map(move |at| if at == self.low { letter } else { 0 });
        let (mut bytes, mut done) = (Vec::new(), 0);
        for Found { span, .. } in found {
            bytes.extend(&self.bytes[done..span.start * self.width]);
            bytes.extend(STAND_IN.bytes().flat_map(unit));
            done = span.end * self.width;
        }
        [&bytes, &self.bytes[done..]].concat()
    }
}

/// The values of a `.env` file, those in comments included.
fn variables(text: &str) -> impl Iterator<Item = Found<'_>> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m-u)^[#?\t ]*(?:export +)?([\w.-]+)[\t ]*=[\t ]*(?:"((?u:[^"]*))"|'((?u:[^']*))'|([\t -~]*))"#)
            .expect("a built-in pattern is valid")
    });
    LINE.captures_iter(text).filter_map(|line| {
        let span = line.get(2).or(line.get(3)).map(|quoted| quoted.range()).or_else(|| {
            let bare = line.get(4)?;
            Some(bare.start()..bare.start() + bare.as_str().split(" #").next()?.trim_end().len())
        })?;
        Some(Found { span, name: line.get(1)?.as_str() })
    })
}

/// A table's path starts with `~`, with a `$VARIABLE`, or in the project.
fn places(machine: &Machine, at: &str, checkouts: &[PathBuf]) -> Vec<PathBuf> {
    let (first, rest) = at.split_once('/').unwrap_or((at, ""));
    let below = |base: PathBuf| matching(&base, rest);
    match first.strip_prefix('$') {
        Some(name) => {
            let value = machine.env(name).filter(|value| !value.is_empty());
            value.map(|value| below(machine.expand(value, &checkouts[0]))).unwrap_or_default()
        }
        None if first == "~" && !rest.contains('*') => in_home(machine, rest).collect(),
        None if first == "~" => below(machine.home().to_owned()),
        None => checkouts.iter().map(|checkout| checkout.join(at)).collect(),
    }
}

/// A part of `pattern` may end in `*`.
fn matching(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |found: Vec<PathBuf>, part: &str| match part.strip_suffix('*') {
        None => found.iter().map(|folder| folder.join(part)).collect(),
        Some(start) => {
            let entries = found.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
            entries
                .filter(|it| it.file_name().to_string_lossy().starts_with(start))
                .map(|it| it.path())
                .collect()
        }
    };
    pattern.split('/').filter(|part| !["", "."].contains(part)).fold(vec![base.to_owned()], step)
}

fn lists(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == name)
}
