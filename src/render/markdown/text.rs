//! Names and sentences from the user's files, made unable to act as Markdown.

use crate::render::terminal::plain;

/// A longer text is cut, so that one name cannot fill the page.
const LONGEST: usize = 1000;

/// Text that stays text. A pair of backticks in it becomes a code span.
pub fn prose(text: &str) -> String {
    let text = clipped(text);
    let parts: Vec<&str> = text.split('`').collect();
    if parts.len().is_multiple_of(2) {
        return escaped(&text);
    }
    parts
        .iter()
        .enumerate()
        .map(|(index, part)| if index % 2 == 0 { escaped(part) } else { code(part) })
        .collect()
}

/// A name in a code font, safe in a table cell too.
pub fn code(text: &str) -> String {
    let text = clipped(text);
    if text.is_empty() || text.contains(['`', '|', '<', '>', '\\']) {
        format!("<code>{}</code>", escaped(&text))
    } else {
        format!("`{text}`")
    }
}

/// Whole lines as a code block, behind a fence that is longer than any in them.
pub fn fenced(language: &str, lines: &str) -> String {
    let longest = lines.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(3) + 1);
    format!("{fence}{language}\n{lines}{fence}\n")
}

fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            // As entities, so that a reader that only counts pipes and backticks is not misled.
            '|' | '`' | '@' => out.push_str(&format!("&#{};", u32::from(letter))),
            '\\' | '*' | '_' | '[' | ']' | '~' | '#' | '$' => out.extend(['\\', letter]),
            _ => out.push(letter),
        }
    }
    out.replace("://", ":&#47;/")
}

fn clipped(text: &str) -> String {
    text.char_indices().nth(LONGEST).map_or_else(|| plain(text), |(at, _)| plain(&text[..at]) + "…")
}

/// Cells must be escaped already.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<&str>| format!("| {} |\n", cells.join(" | "));
    let mut text = line(header.iter().map(AsRef::as_ref).collect()) + &line(vec!["---"; header.len()]);
    text.extend(rows.into_iter().map(|row| line(row.iter().map(String::as_str).collect())));
    text
}
