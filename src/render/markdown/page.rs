//! A Markdown page that fits a pull-request comment, however much there is to say.

use super::text::{prose, table};

/// GitHub refuses a comment of more than 65,536 characters. The rest is room for what a bot adds.
const LIMIT: usize = 60_000;

pub struct Page {
    blocks: Vec<Block>,
}

/// Items between two texts that always stay, so that a cut leaves no tag open.
struct Block {
    open: String,
    items: Vec<String>,
    close: &'static str,
}

impl Page {
    /// `title` is Markdown. Every other text that a page takes is escaped here, except items and cells.
    pub fn new(title: &str, verdict: &str) -> Self {
        let open = format!("## {title}\n\n**{}**\n", prose(verdict));
        Self { blocks: vec![Block { open, items: Vec::new(), close: "" }] }
    }

    pub fn untitled(verdict: &str) -> Self {
        Self {
            blocks: vec![Block { open: format!("**{}**\n", prose(verdict)), items: Vec::new(), close: "" }],
        }
    }

    pub fn paragraph(&mut self, text: &str) {
        self.blocks.push(Block { open: prose(text) + "\n", items: Vec::new(), close: "" });
    }

    pub fn list(&mut self, heading: &str, items: impl Iterator<Item = String>) {
        self.section(format!("### {}\n\n", prose(heading)), items.collect(), "");
    }

    pub fn folded_list(&mut self, summary: &str, items: impl Iterator<Item = String>) {
        let items: Vec<String> = items.collect();
        self.section(fold(&format!("{summary} ({})", items.len())), items, UNFOLD);
    }

    pub fn table(
        &mut self,
        heading: &str,
        header: &[impl AsRef<str>],
        rows: impl Iterator<Item = Vec<String>>,
    ) {
        self.section(format!("### {}\n\n{}", prose(heading), table(header, [])), lines(rows), "");
    }

    pub fn folded_table(&mut self, summary: &str, header: &[&str], rows: impl Iterator<Item = Vec<String>>) {
        self.section(fold(summary) + &table(header, []), lines(rows), UNFOLD);
    }

    fn section(&mut self, open: String, items: Vec<String>, close: &'static str) {
        self.blocks.extend((!items.is_empty()).then_some(Block { open, items, close }));
    }

    /// Sections take items in turn until the page is full, so that a long one cannot crowd out the rest.
    pub fn finish(self) -> String {
        let frames =
            self.blocks.iter().map(|block| block.open.len() + block.close.len() + left_out(usize::MAX).len());
        let mut room = LIMIT.saturating_sub(frames.sum());
        let mut kept = vec![0; self.blocks.len()];
        for turn in 0..self.blocks.iter().map(|block| block.items.len()).max().unwrap_or(0) {
            for (block, kept) in self.blocks.iter().zip(&mut kept).filter(|(_, kept)| **kept == turn) {
                if let Some(rest) = block.items.get(turn).and_then(|item| room.checked_sub(item.len())) {
                    (room, *kept) = (rest, turn + 1);
                }
            }
        }
        let text = |(block, kept): (&Block, usize)| {
            let cut =
                if kept < block.items.len() { left_out(block.items.len() - kept) } else { String::new() };
            [&*block.open, &block.items[..kept].concat(), &cut, block.close].concat()
        };
        self.blocks.iter().zip(kept).map(text).collect::<Vec<_>>().join("\n")
    }
}

const UNFOLD: &str = "\n</details>\n";

fn fold(summary: &str) -> String {
    format!("<details><summary>{}</summary>\n\n", prose(summary))
}

fn lines(rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}

fn left_out(count: usize) -> String {
    format!("\n{count} more left out to fit GitHub's size limit; `--format json` has all.\n")
}
