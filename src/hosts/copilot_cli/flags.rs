//! Launch flags.

/// Flags that bear on hooks, tools or rules.
#[derive(Default)]
pub struct Flags {
    pub directory: Option<String>,
    pub config_dir: Option<String>,
    pub agent: Option<String>,
    pub headless: bool,
    pub acp: bool,
    pub trust_folder: bool,
    pub experimental: Option<bool>,
    pub no_builtin_servers: bool,
    pub plugin_dirs: Vec<String>,
    pub mcp_configs: Vec<String>,
    pub disabled_servers: Vec<String>,
    pub enabled_servers: Vec<String>,
    pub denied_tools: Vec<String>,
    pub denied_urls: Vec<String>,
    pub excluded_tools: Vec<String>,
    /// Empty: every tool.
    pub available_tools: Vec<String>,
    /// Names only: a value may be a secret.
    pub unknown: Vec<String>,
}

const HARMLESS_SWITCHES: &str = "--allow-all --allow-all-mcp-server-instructions --allow-all-paths \
    --allow-all-tools --allow-all-urls --assisted-approval --autopilot --banner --continue \
    --disable-client-telemetry --disallow-temp-dir --enable-all-github-mcp-tools --enable-memory --fleet \
    --no-auto-update --no-bash-env --no-color --no-custom-instructions --no-eager-powershell-resolution \
    --no-mouse --no-remote --no-remote-export --plain-diff --plan --remote --remote-export --screen-reader \
    --share-gist --silent -s --yolo";

const HARMLESS_WITH_VALUE: &str = "--add-dir --add-github-mcp-tool --add-github-mcp-toolset --attachment \
    --auto-tier --context --dynamic-retrieval --interactive -i --log-dir --log-level --max-ai-credits \
    --max-autopilot-continues --mcp-github-auth --mode --model --name -n --output-format --reasoning-effort \
    --session-id --stream --usage-output-file";

const HARMLESS_WITH_ANY_VALUES: &str =
    "--allow-tool --allow-url --bash-env --mouse --resume -r --secret-env-vars --share";

impl Flags {
    pub fn parse(args: &[String]) -> Self {
        let mut flags = Self::default();
        let mut rest = args;
        while let Some((arg, tail)) = rest.split_first() {
            rest = tail;
            let (name, attached) =
                arg.split_once('=').map_or((&**arg, None), |(name, value)| (name, Some(value)));
            flags.take(name, Values { attached, rest: &mut rest });
        }
        flags
    }

    fn take(&mut self, name: &str, values: Values) {
        let among = |names: &str| names.split(' ').any(|known| known == name);
        match name {
            "-C" => self.directory = values.one(),
            "--config-dir" => self.config_dir = values.one(),
            "--agent" => self.agent = values.one(),
            "-p" | "--prompt" => self.headless = values.one().is_some(),
            "--acp" => self.acp = true,
            "--trust-folder" => self.trust_folder = true,
            "--experimental" => self.experimental = Some(true),
            "--no-experimental" => self.experimental = Some(false),
            "--disable-builtin-mcps" => self.no_builtin_servers = true,
            "--no-ask-user" => self.excluded_tools.push("ask_user".to_owned()),
            "--plugin-dir" => self.plugin_dirs.extend(values.one()),
            "--additional-mcp-config" => self.mcp_configs.extend(values.one()),
            "--disable-mcp-server" => self.disabled_servers.extend(values.one()),
            "--enable-mcp-server" => self.enabled_servers.extend(values.one()),
            "--deny-tool" => self.denied_tools.extend(values.list()),
            "--deny-url" => self.denied_urls.extend(values.list()),
            "--excluded-tools" => self.excluded_tools.extend(values.list()),
            "--available-tools" => self.available_tools.extend(values.list()),
            _ if among(HARMLESS_SWITCHES) => {}
            _ if among(HARMLESS_WITH_VALUE) => drop(values.one()),
            _ if among(HARMLESS_WITH_ANY_VALUES) => drop(values.list()),
            _ => {
                self.unknown.push(name.to_owned());
                values.list();
            }
        }
    }
}

/// What follows a flag: `=value`, or the next arguments.
struct Values<'a, 'b> {
    attached: Option<&'a str>,
    rest: &'b mut &'a [String],
}

impl Values<'_, '_> {
    fn one(self) -> Option<String> {
        self.attached.map(str::to_owned).or_else(|| self.rest.split_off_first().cloned())
    }

    /// Everything up to the next flag, split at commas outside brackets.
    fn list(self) -> Vec<String> {
        if let Some(value) = self.attached {
            return split_list(value);
        }
        let (values, tail) =
            self.rest.split_at(self.rest.iter().take_while(|arg| !arg.starts_with('-')).count());
        *self.rest = tail;
        values.iter().flat_map(|value| split_list(value)).collect()
    }
}

fn split_list(value: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let items = value.split(|letter| {
        match letter {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0
    });
    items.map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
