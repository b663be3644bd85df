//! Passwords that only their place in a command line marks out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use crate::text::secret;

static MARKERS: LazyLock<BTreeMap<String, Vec<String>>> =
    LazyLock::new(|| crate::tables::built_in_table!("passwords"));
/// What stands after a pipe in a command that reads a password from it.
const READERS: [&str; 3] = ["sudo -S", "-stdin", "chpasswd"];
/// No password stands later in a command, and a long line must not be read once for each of its words.
const REACH: usize = 400;

/// The passwords in the command that `word` introduces.
pub(super) fn after(text: &str, word: &Range<usize>) -> Vec<Range<usize>> {
    let (name, rest) = (&text[word.clone()], &text[word.end..]);
    let markers = MARKERS.get(name);
    if !rest.starts_with(' ')
        || markers.is_none() && !matches!(name, "echo" | "printf" | "config" | "configure")
    {
        return Vec::new();
    }
    let near = rest.char_indices().nth(REACH).map_or(rest, |(end, _)| &rest[..end]);
    let (arguments, beyond) = arguments(near.lines().next().unwrap_or(near));
    let said = |index: usize| arguments.get(index).map_or("", |span| &rest[span.clone()]);
    let is_piped_in = beyond.strip_prefix('|').is_some_and(|next| READERS.iter().any(|it| next.contains(it)));
    let value = |(index, span): (usize, &Range<usize>)| {
        let before = index.checked_sub(1).map_or("", said);
        let glued =
            |marker: &String| marker.strip_suffix('*').filter(|it| said(index).starts_with(it)).map(str::len);
        if let Some(length) = markers.and_then(|markers| markers.iter().find_map(glued)) {
            return Some(span.start + length..span.end);
        }
        let is_value = match (markers, name) {
            (Some(markers), _) => markers.iter().any(|marker| marker == before),
            (None, "echo" | "printf") => is_piped_in,
            (None, _) => {
                said(0) == "set" && secret::is_name(before.rsplit([':', '/']).next().unwrap_or(before))
            }
        };
        (is_value && !said(index).trim_start_matches(['"', '\'']).starts_with(['-', '$']))
            .then(|| span.clone())
    };
    arguments
        .iter()
        .enumerate()
        .filter_map(value)
        .map(|span| word.end + span.start..word.end + span.end)
        .collect()
}

/// The arguments of the first simple command, and what follows it. Double quotes do not join words, since they
/// more often enclose the whole line, or a statement in it.
fn arguments(line: &str) -> (Vec<Range<usize>>, &str) {
    let (mut found, mut start, mut is_quoted) = (Vec::new(), 0, false);
    for (at, letter) in line.char_indices().chain([(line.len(), ';')]) {
        is_quoted ^= letter == '\'';
        if at == line.len() || !is_quoted && " ;|&`".contains(letter) {
            let argument = line[start..at].trim_end_matches(['"', '\\', ',', ')', '*', ':']);
            found.extend((!argument.is_empty()).then(|| start..start + argument.len()));
            start = at + 1;
            if letter != ' ' {
                return (found, &line[at..]);
            }
        }
    }
    (found, "")
}
