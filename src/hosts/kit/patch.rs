//! The `apply_patch` format, which several hosts offer to OpenAI's models.
//!
//! The reader is forgiving on purpose: a file that some host might touch is never left out
//! because the text around it is malformed.

/// What a patch does to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange<'a> {
    /// As written: absolute, or relative to the call's folder.
    pub path: &'a str,
    pub change: Change<'a>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change<'a> {
    Add { content: String },
    Delete,
    Update { move_to: Option<&'a str>, hunks: Vec<Hunk> },
}

/// One run of lines before and after, context included. Each line ends in a newline.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hunk {
    pub old: String,
    pub new: String,
}

/// The changes, in written order. Empty for text that is no patch.
pub fn parse(text: &str) -> Vec<FileChange<'_>> {
    let mut changes: Vec<FileChange> = Vec::new();
    for line in text.lines() {
        match (header(line), changes.last_mut()) {
            (Some(opened), _) => changes.push(opened),
            (None, Some(current)) => current.change.extend(line),
            (None, None) => {}
        }
    }
    changes
}

/// Every path that the patch writes or removes, the targets of moves included.
pub fn files(text: &str) -> Vec<&str> {
    parse(text).iter().flat_map(FileChange::paths).collect()
}

/// Codex trims a header line, so an indented one counts.
fn header(line: &str) -> Option<FileChange<'_>> {
    let (verb, path) = line.trim().strip_prefix("*** ")?.split_once(" File:")?;
    let change = match verb {
        "Add" => Change::Add { content: String::new() },
        "Delete" => Change::Delete,
        "Update" => Change::Update { move_to: None, hunks: Vec::new() },
        _ => return None,
    };
    Some(FileChange { path: path.trim(), change })
}

impl<'a> FileChange<'a> {
    /// Its file, then where that is moved to.
    pub fn paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let target = match self.change {
            Change::Update { move_to, .. } => move_to,
            Change::Add { .. } | Change::Delete => None,
        };
        std::iter::once(self.path).chain(target)
    }
}

impl<'a> Change<'a> {
    fn extend(&mut self, line: &'a str) {
        match self {
            Self::Add { content } => content.extend(line.strip_prefix('+').into_iter().flat_map(ended)),
            Self::Delete => {}
            Self::Update { move_to, hunks } => match line.trim().strip_prefix("*** Move to:") {
                Some(target) if hunks.is_empty() => *move_to = Some(target.trim()),
                Some(_) | None => extend_hunks(hunks, line),
            },
        }
    }
}

fn extend_hunks(hunks: &mut Vec<Hunk>, line: &str) {
    if line.starts_with("***") {
        return;
    }
    // The first hunk needs no `@@`.
    if line.starts_with("@@") || hunks.is_empty() {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return };
    let (mark, text) = line.split_at_checked(1).unwrap_or((" ", line));
    if matches!(mark, " " | "-") {
        hunk.old.extend(ended(text));
    }
    if matches!(mark, " " | "+") {
        hunk.new.extend(ended(text));
    }
}

fn ended(line: &str) -> [&str; 2] {
    [line, "\n"]
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATCH: &str = "*** Begin Patch\n*** Add File: a.txt\n+one\n+*** Delete File: quoted\n\
        *** Update File: b.txt\n*** Move to: c.txt\n@@ fn main\n same\n-old\n+new\n*** End of File\n\
        \x20 *** Delete File: .env\r\n*** End Patch\n";

    #[test]
    fn names_every_touched_file_and_no_quoted_one() {
        assert_eq!(files(PATCH), ["a.txt", "b.txt", "c.txt", ".env"]);
        assert!(files("echo hello").is_empty());
    }

    #[test]
    fn keeps_the_text_before_and_after() {
        let changes: Vec<Change> = parse(PATCH).into_iter().map(|file| file.change).collect();
        let hunk = Hunk { old: "same\nold\n".into(), new: "same\nnew\n".into() };
        let expected = [
            Change::Add { content: "one\n*** Delete File: quoted\n".into() },
            Change::Update { move_to: Some("c.txt"), hunks: vec![hunk] },
            Change::Delete,
        ];
        assert_eq!(changes, expected);
    }
}
