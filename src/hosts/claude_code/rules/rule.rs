//! One permission rule: `Tool` or `Tool(spec)`.

use super::command::wildcard;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    pub tool: String,
    /// Absent: the whole tool.
    pub spec: Option<String>,
}

/// The name that a renamed tool has today. The host takes either.
pub fn current_name(tool: &str) -> &str {
    if tool == "Task" { "Agent" } else { tool }
}

impl Rule {
    /// The error says what is wrong, as a clause.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (tool, spec) = match text.split_once('(') {
            Some((tool, rest)) => {
                (tool, Some(rest.strip_suffix(')').ok_or("it does not end with its closing bracket")?))
            }
            None => (text, None),
        };
        if tool.is_empty() || !tool.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-*".contains(&byte))
        {
            return Err("what comes before the brackets is not one tool's name");
        }
        match spec {
            Some(_) if tool.starts_with("mcp__") => Err("a rule on MCP tools takes no brackets"),
            Some("") => Err("its brackets are empty"),
            Some(_) | None => Ok(Self {
                tool: current_name(tool).to_owned(),
                spec: spec
                    .filter(|spec| *spec != "*")
                    .map(|spec| spec.replace("\\(", "(").replace("\\)", ")")),
            }),
        }
    }

    /// The spec, if this rule has one and is about `tool`.
    pub fn spec_for(&self, tool: &str) -> Option<&str> {
        self.spec.as_deref().filter(|_| self.tool == tool)
    }

    /// Whether it names all of `tool`. A placeholder's name ends in `*`, which only a `*` matches.
    pub fn names_whole(&self, tool: &str) -> bool {
        let is_server = self.tool.strip_prefix("mcp__").is_some_and(|server| !server.contains("__"));
        let of_server = is_server && tool.strip_prefix(&self.tool).is_some_and(|rest| rest.starts_with("__"));
        self.spec.is_none() && (of_server || wildcard(&self.tool, tool))
    }
}
