//! `.env` files, as each of the two libraries that hosts use reads them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

pub type Variables = BTreeMap<String, String>;

/// npm's `dotenv`: nothing expands, and `NAME: value` works too.
pub fn as_node(text: &str) -> Variables {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        let quoted = ['\'', '"', '`'].map(|quote| format!(r"\s*{quote}(?:\\{quote}|[^{quote}])*{quote}"));
        let value = format!(r"{}|[^#\n]+", quoted.join("|"));
        Regex::new(&format!(
            r"(?m)^\s*(?:export\s+)?([A-Za-z0-9_.-]+)(?:\s*=\s*?|:\s+?)({value})?\s*(?:#.*)?$"
        ))
        .expect("the pattern is valid")
    });
    // To JavaScript a byte-order mark is white space.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let entries = ENTRY.captures_iter(&text).map(|entry| {
        let value = entry.get(2).map_or("", |value| value.as_str().trim());
        let inside =
            ['\'', '"', '`'].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
        let bare = inside.unwrap_or(value);
        let value = if value.starts_with('"') {
            bare.replace(r"\n", "\n").replace(r"\r", "\r")
        } else {
            bare.to_owned()
        };
        (entry[1].to_owned(), value)
    });
    entries.collect()
}

/// Rust's `dotenvy`: quotes work as in a shell, `$NAME` expands, and a malformed line is passed over.
/// `outer` gives the variables that are set already.
pub fn as_rust<'a>(text: &str, outer: impl Fn(&str) -> Option<&'a str>) -> Variables {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[ \t]*(?:export[ \t]+)?([A-Za-z_][A-Za-z0-9_.]*)[ \t]*=[ \t]*")
            .expect("the pattern is valid")
    });
    let mut variables = Variables::new();
    let mut rest = text;
    while !rest.is_empty() {
        if let Some(start) = START.captures(rest) {
            rest = &rest[start[0].len()..];
            let lookup = |name: &str| variables.get(name).cloned().or_else(|| outer(name).map(str::to_owned));
            if let Some(value) = value(&mut rest, lookup) {
                variables.insert(start[1].to_owned(), value);
            }
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next);
    }
    variables
}

/// No program can be started with a longer variable.
const VALUE_BYTES: usize = 128 << 10;

/// Takes one value off the front of `rest`, which then starts on the value's last line.
fn value(rest: &mut &str, lookup: impl Fn(&str) -> Option<String>) -> Option<String> {
    let (mut value, mut quote) = (String::new(), None);
    while let Some(letter) = rest.chars().next().filter(|_| value.len() < VALUE_BYTES) {
        if quote.is_none() && (letter.is_ascii_whitespace() || (letter == '#' && value.is_empty())) {
            let after = rest.trim_start_matches([' ', '\t', '\r']);
            return (after.is_empty() || after.starts_with(['\n', '#'])).then_some(value);
        }
        *rest = &rest[letter.len_utf8()..];
        match (quote, letter) {
            (Some(open), _) if open == letter => quote = None,
            (Some('\''), _) => value.push(letter),
            (None, '\'' | '"') => quote = Some(letter),
            (_, '\\') => {
                let escaped = rest.chars().next().filter(|next| "\\'\"$ n".contains(*next))?;
                value.push(if escaped == 'n' { '\n' } else { escaped });
                *rest = &rest[1..];
            }
            (_, '$') => {
                let text = *rest;
                let bare =
                    || text.split_at(text.find(|it: char| !it.is_alphanumeric()).unwrap_or(text.len()));
                let (name, after) =
                    text.strip_prefix('{').map_or_else(|| Some(bare()), |it| it.split_once('}'))?;
                value.push_str(&lookup(name).unwrap_or_default());
                *rest = after;
            }
            _ => value.push(letter),
        }
    }
    (quote.is_none() && rest.is_empty()).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(variables: &Variables) -> String {
        variables.iter().map(|(name, value)| format!("{name}={value}|")).collect()
    }

    #[test]
    fn node_takes_values_as_written() {
        let text = "\u{feff}A=1\r\nexport B = \"x\\ny\" # c\n# C=1\nD: a b\nE='$A'\nF=a#b\nG=\nH=1\nH=2";
        assert_eq!(shown(&as_node(text)), "A=1|B=x\ny|D=a b|E=$A|F=a|G=|H=2|");
    }

    /// The values are those that a hook got from Codex 0.177.3.
    #[test]
    fn rust_expands_values_and_skips_bad_lines() {
        let text = "A=1\nPRE=inner\nexport B=\"x y\" # c\nC=$A${PRE}\nD=a b\nE='$A'\nF=1\nF=2\nbad line\nG: 1\n\
                    H = 2\r\nI=a#b\nJ=\"l1\nl2\"\nK=$F\n";
        assert_eq!(
            shown(&as_rust(text, |name| (name == "PRE").then_some("outer"))),
            "A=1|B=x y|C=1inner|E=$A|F=2|H=2|I=a#b|J=l1\nl2|K=2|PRE=inner|"
        );
    }
}
