//! Safe, wrapped and optionally coloured text.

use comfy_table::{ContentArrangement, Table, presets};
use textwrap::core::display_width;

pub use crate::text::visible::{is_hidden, plain};

pub const WIDTH: usize = 100;

/// Lines that fit the screen: the first starts with `lead`, and the rest are indented as far.
pub fn wrapped(lead: &str, text: &str) -> String {
    let indent = " ".repeat(display_width(lead));
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&plain(text), options) + "\n"
}

/// A table with a rule under its header, no wider than the screen. Cells must be [`plain`].
pub fn table(
    header: impl IntoIterator<Item = impl ToString>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH as u16);
    table.set_style(comfy_table::TableComponent::HeaderLines, '─');
    table.set_header(header.into_iter().map(|cell| cell.to_string())).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}

/// The last step for any text: a CI runner obeys a line that starts with `::`.
pub fn finished(text: &str, colour: bool) -> String {
    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let line = if line.trim_start().starts_with("::") {
            line.replacen("::", ":\\:", 1)
        } else {
            line.to_owned()
        };
        out.push_str(&if colour { coloured(&line) } else { line });
    }
    out
}

fn coloured(line: &str) -> String {
    const RED: &str = "1;31";
    const YELLOW: &str = "1;33";
    const GREEN: &str = "1;32";
    const BOLD: &str = "1";
    let paint = |word: &str| {
        let code = match word.trim_end_matches([',', '.', ':', '\n', ' ']) {
            "UNCOVERED" | "✗" | "FAILED" | "SURVIVED" => RED,
            "UNVERIFIED" | "?" => YELLOW,
            "COVERED" | "✓" => GREEN,
            "Next" => BOLD,
            word if word.starts_with("fault[") || word.starts_with("regression[") => RED,
            word if word.starts_with("warning[") => YELLOW,
            word if word.starts_with("note[") => BOLD,
            _ => return word.to_owned(),
        };
        let (text, space) = word.split_at(word.trim_end().len());
        format!("\x1b[{code}m{text}\x1b[0m{space}")
    };
    line.split_inclusive(' ').map(paint).collect()
}

/// Cut to this many columns.
pub fn fit(text: &str, room: usize) -> String {
    if display_width(text) <= room {
        return text.to_owned();
    }
    let mut used = 1;
    let kept = text.chars().take_while(|letter| {
        used += display_width(letter.encode_utf8(&mut [0; 4]));
        used <= room
    });
    kept.chain((room > 0).then_some('…')).collect()
}
