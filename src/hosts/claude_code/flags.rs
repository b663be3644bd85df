//! Launch flags.

/// Flags that bear on hooks, tools or rules.
#[derive(Default)]
pub struct Flags {
    pub headless: bool,
    pub bare: bool,
    pub safe_mode: bool,
    pub restricted: bool,
    pub no_skills: bool,
    pub strict_mcp: bool,
    pub chrome: bool,
    pub settings: Option<String>,
    /// Absent: every scope.
    pub setting_sources: Option<Vec<String>>,
    pub agent: Option<String>,
    pub agents: Option<String>,
    pub plugin_dirs: Vec<String>,
    pub added_dirs: Vec<String>,
    pub mcp_configs: Vec<String>,
    pub disallowed_tools: Vec<String>,
    /// Absent: the default set.
    pub tools: Option<Vec<String>>,
    /// Names only: a value may be a secret.
    pub unknown: Vec<String>,
}

const HARMLESS_SWITCHES: &str = "--allow-account-switch --allow-dangerously-skip-permissions \
    --ax-screen-reader --background --bg --brief --continue -c --dangerously-skip-permissions \
    --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --ide \
    --include-hook-events --include-partial-messages --no-chrome --no-session-persistence \
    --replay-user-messages --verbose";

const HARMLESS_WITH_VALUE: &str = "--append-system-prompt --append-system-prompt-file --autocompact \
    --debug-file --effort --fallback-model --input-format --json-schema --max-budget-usd --max-turns \
    --model --name -n --output-format --permission-mode --permission-prompt-tool --permission-prompts \
    --remote-control-session-name-prefix --session-id --system-prompt --system-prompt-file \
    --system-prompt-snapshot";

const HARMLESS_WITH_ANY_VALUES: &str = "--allowed-tools --allowedTools --betas --debug -d --file --from-pr \
    --prompt-suggestions --remote-control --resume -r";

impl Flags {
    pub fn parse(args: &[String]) -> Self {
        let mut flags = Self::default();
        let mut rest = args;
        while let Some(arg) = rest.split_off_first().filter(|arg| *arg != "--") {
            // Anything else is the prompt.
            if arg.starts_with('-') {
                let (name, attached) =
                    arg.split_once('=').map_or((&**arg, None), |(name, value)| (name, Some(value)));
                flags.take(name, Values { attached, rest: &mut rest });
            }
        }
        flags
    }

    fn take(&mut self, name: &str, values: Values) {
        let among = |names: &str| names.split(' ').any(|known| known == name);
        match name {
            "-p" | "--print" => self.headless = true,
            "--bare" => self.bare = true,
            "--safe-mode" => self.safe_mode = true,
            "--restricted" => self.restricted = true,
            "--disable-slash-commands" => self.no_skills = true,
            "--strict-mcp-config" => self.strict_mcp = true,
            "--chrome" => self.chrome = true,
            "--settings" => self.settings = values.one(),
            "--setting-sources" => self.setting_sources = Some(split(values.one())),
            "--agent" => self.agent = values.one(),
            "--agents" => self.agents = values.one(),
            "--plugin-dir" => self.plugin_dirs.extend(values.one()),
            "--add-dir" => self.added_dirs.extend(values.many()),
            "--mcp-config" => self.mcp_configs.extend(values.many()),
            "--disallowedTools" | "--disallowed-tools" => self.disallowed_tools.extend(split(values.many())),
            "--tools" => self.tools.get_or_insert_default().extend(split(values.many())),
            _ if among(HARMLESS_SWITCHES) => {}
            _ if among(HARMLESS_WITH_VALUE) => drop(values.one()),
            _ if among(HARMLESS_WITH_ANY_VALUES) => drop(values.many()),
            _ => self.unknown.push(name.to_owned()),
        }
    }

    pub fn names_tool(&self, tool: &str) -> bool {
        self.tools.iter().flatten().any(|named| super::rules::current_name(named) == tool)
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

    fn many(self) -> Vec<String> {
        if let Some(value) = self.attached {
            return vec![value.to_owned()];
        }
        let count = self.rest.iter().take_while(|arg| !arg.starts_with('-')).count();
        self.rest.split_off(..count).unwrap_or_default().to_vec()
    }
}

/// Splits at commas and spaces outside brackets.
fn split(values: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items = Vec::new();
    for value in values {
        let mut inside = false;
        let parts = value.split(|letter| {
            inside = letter == '(' || (inside && letter != ')');
            !inside && matches!(letter, ',' | ' ')
        });
        items.extend(parts.filter(|part| !part.is_empty()).map(str::to_owned));
    }
    items
}
