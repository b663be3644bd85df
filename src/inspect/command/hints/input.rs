//! Hints that a guard looks for the call where the host does not put it.

use super::Text;
use crate::inspect::command::language::Language;
use crate::inspect::command::trace::is_host_variable;
use crate::inspect::command::verdict::Subject;
use crate::model::{Cause, Code, Kind, Pattern, Program};

/// No host sets a variable whose name, after an optional host's prefix, begins like this.
const INVENTED: [&str; 6] = ["TOOL_", "FILE_PATH", "COMMAND", "BASH_COMMAND", "HOOK_INPUT", "HOOK_EVENT"];
const PREFIXES: [&str; 5] = ["CLAUDE_", "CODEX_", "GEMINI_", "CURSOR_", "COPILOT_"];
/// Events whose arguments come under `tool_input`.
const NESTED_EVENTS: [&str; 2] = ["PreToolUse", "BeforeTool"];

/// The environment variables of interest that the code reads and does not set itself.
fn variables<'a>(text: &'a Text, is_wanted: impl Fn(&&str) -> bool) -> impl Iterator<Item = &'a str> {
    let openings: &[&str] = match text.language {
        Language::Shell => &["$", "${"],
        Language::Python => &["environ.get(", "environ[", "getenv("],
        Language::JavaScript => &["env.", "env[", "env.get("],
        Language::Other => &["ENV[", "ENV{", "$env:"],
    };
    let after = openings.iter().flat_map(|opening| text.code.split(opening).skip(1));
    let names = after.filter_map(|rest| {
        let rest = if text.language == Language::Shell { rest } else { rest.trim_start_matches(['"', '\'']) };
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
    });
    names.filter(is_wanted).filter(|name| {
        let is_read_into =
            || text.code.lines().any(|line| line.contains("read ") && line.contains(&format!(" {name}")));
        text.language != Language::Shell || (text.find(&format!("{name}=")).is_none() && !is_read_into())
    })
}

fn is_set(subject: Subject, program: Option<&Program>, name: &str) -> bool {
    subject.command.env.contains_key(name) || program.is_some_and(|program| program.env.contains_key(name))
}

pub(super) fn invented_variable(subject: Subject, text: &Text, program: Option<&Program>) -> Option<Cause> {
    let is_invented = |name: &&str| {
        let rest = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix));
        rest.is_some_and(|rest| INVENTED.iter().any(|start| rest.starts_with(start)))
            || ["TOOL_INPUT", "TOOL_NAME", "TOOL_ARGS"].iter().any(|start| name.starts_with(start))
    };
    let name = variables(text, is_invented).find(|name| !is_set(subject, program, name))?;
    let sentence = format!("{} reads `${name}`, which {} never sets.", text.name, subject.host.name);
    let cause = Cause::new(Code::WRONG_INPUT, sentence).fix("Read the call as JSON from standard input.");
    Some(text.blame(cause, name))
}

/// Another host's project folder, used with no default.
pub(super) fn unset_folder(subject: Subject, text: &Text, program: &Program) -> Option<Cause> {
    let is_handled = |name: &str| {
        [format!("{name}:"), format!("{name}-"), format!("-n \"${name}"), format!("-z \"${name}")]
            .iter()
            .any(|form| text.code.contains(form))
    };
    let is_a_hosts =
        |name: &&str| is_host_variable(name) && PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let name = variables(text, is_a_hosts)
        .find(|name| !is_set(subject, Some(program), name) && !is_handled(name))?;
    let sentence = format!("{} reads `${name}`, which {} does not set for it.", text.name, subject.host.name);
    let fix = format!("Give it a default: `${{{name}:-$(git rev-parse --show-toplevel)}}`.");
    Some(text.blame(Cause::new(Code::WRONG_INPUT, sentence).fix(fix), name))
}

pub(super) fn reads_standard_input(text: &Text) -> bool {
    let forms: &[&str] = match text.language {
        Language::Shell => {
            &["$(cat)", "$(cat -", "$(cat 2>", "`cat`", "$(jq ", "read ", "stdin", "source ", "\n. "]
        }
        Language::Python | Language::JavaScript | Language::Other => {
            &["stdin", "STDIN", "readFileSync(0", "input()", "Console]::In"]
        }
    };
    text.has_any(forms)
}

pub(super) fn misread_field(subject: Subject, text: &Text) -> Option<Cause> {
    let cause = |wrong: &str, right: &str| {
        let sentence = format!("{} reads `{wrong}`, which {} does not send.", text.name, subject.host.name);
        Cause::new(Code::WRONG_INPUT, sentence).fix(format!("Read `{right}`."))
    };
    let misread = subject.host.hook_code.misreads.iter().find(|(wrong, right)| {
        let is_about_files = ["path", "content"].iter().any(|field| wrong.contains(field));
        reads(text, wrong) && !reads(text, right) && !(is_about_files && sees_only_shell(subject))
    });
    if let Some((wrong, right)) = misread {
        return Some(text.blame(cause(wrong, right), wrong.rsplit('.').next().unwrap_or(wrong)));
    }
    if !NESTED_EVENTS.contains(&subject.hook.event.as_str()) || text.code.contains("tool_input") {
        return None;
    }
    // Only a jq filter shows for certain that the field is sought at the top of the call.
    let filters = ["command", "file_path", "toolInput", "tool.name"];
    let is_filter = |field: &&str| {
        let forms = [format!("'.{field}"), format!("\".{field}"), format!(" .{field}")];
        text.code.lines().any(|line| line.contains("jq ") && forms.iter().any(|form| line.contains(form)))
    };
    let field =
        filters.into_iter().find(is_filter).filter(|_| !text.has_any(&["source ", "\n. ", ".tool_name"]))?;
    let right = match field {
        "toolInput" => ".tool_input".to_owned(),
        "tool.name" => ".tool_name".to_owned(),
        field => format!(".tool_input.{field}"),
    };
    Some(text.blame(cause(&format!(".{field}"), &right), &format!(".{field}")))
}

/// Whether the code reads a field such as `tool_input.path`, in any usual spelling.
fn reads(text: &Text, expression: &str) -> bool {
    let Some((object, field)) = expression.rsplit_once('.') else { return text.find(expression).is_some() };
    let spellings = [
        expression.to_owned(),
        format!("?.{field}"),
        format!("nput.{field}"),
        format!("\"{field}\"]"),
        format!("'{field}']"),
        format!("get(\"{field}\""),
        format!("get('{field}'"),
    ];
    text.code.contains(object) && spellings.iter().any(|spelling| text.find(spelling).is_some())
}

/// A script that also handles files is not at fault where it is only ever shown shell commands.
fn sees_only_shell(subject: Subject) -> bool {
    let is_shell = |name: &str| {
        subject
            .host
            .routes()
            .any(|route| route.kind == Kind::Shell && route.names().any(|known| known == name))
    };
    let matcher = &subject.hook.matcher;
    match (&matcher.pattern, &matcher.text) {
        (Pattern::Names(names), _) => names.iter().all(|name| is_shell(name)),
        (_, Some(text)) => text.split('|').all(|name| is_shell(name.trim_matches(['^', '$', '(', ')']))),
        (_, None) => false,
    }
}
