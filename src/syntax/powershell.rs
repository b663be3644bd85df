//! One command with literal arguments, which is all of PowerShell that census writes or trusts itself to read.

/// `-Command` turns every failure into exit 1, or into 0 where a host adds to the line. This makes it 2.
pub const OR_EXIT_TWO: &str = "; if (-not $?) { exit 2 }";

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-./,:+".contains(letter)
}

/// PowerShell takes these for `'` too.
fn is_curly_quote(letter: char) -> bool {
    ('\u{2018}'..='\u{201b}').contains(&letter)
}

/// Whether these words, unquoted, are the same command to PowerShell as to a POSIX shell.
pub fn is_portable(words: &[String]) -> bool {
    // PowerShell cuts `-a.b` and `-a:b` in two.
    let is_cut = |word: &str| word.starts_with('-') && word.contains(['.', ':', ',']);
    words.iter().all(|word| !word.is_empty() && word.chars().all(is_plain) && !is_cut(word))
}

/// The error is a word that would not arrive as written: Windows PowerShell 5.1 drops empty words and
/// garbles `"` and a last `\`, and some hosts expand `$NAME` inside any quotes.
pub fn line(words: &[String]) -> Result<String, &str> {
    let is_garbled = |word: &&String| {
        word.is_empty() || word.ends_with('\\') || word.contains(['"', '$']) || word.contains(is_curly_quote)
    };
    if let Some(word) = words.iter().find(is_garbled) {
        return Err(word);
    }
    // A `.ps1` launcher, such as npm's, would swallow a bare `--`.
    let quoted = |word: &String| match word != "--" && is_portable(std::slice::from_ref(word)) {
        true => word.clone(),
        false => format!("'{}'", word.replace('\'', "''")),
    };
    Ok(format!("& {}", words.iter().map(quoted).collect::<Vec<_>>().join(" ")))
}

/// The words of a line such as [`line`] writes. `None` for any other syntax.
pub fn words(line: &str) -> Option<Vec<String>> {
    let mut rest = match line.strip_prefix("& ") {
        Some(called) => called.trim_start_matches(' '),
        None if line.starts_with('\'') => return None,
        None => line,
    };
    let mut words = Vec::new();
    while !rest.is_empty() {
        let (word, after) = match rest.strip_prefix('\'') {
            Some(inside) => quoted_word(inside)?,
            None => {
                let (word, after) = rest.split_at(rest.find(' ').unwrap_or(rest.len()));
                is_portable(&[word.to_owned()]).then(|| (word.to_owned(), after))?
            }
        };
        words.push(word);
        rest = if after.is_empty() { after } else { after.strip_prefix(' ')?.trim_start_matches(' ') };
    }
    (!words.is_empty() && !line.contains(is_curly_quote)).then_some(words)
}

/// What stands before the closing quote, and what follows it.
fn quoted_word(mut rest: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    loop {
        let (part, after) = rest.split_once('\'')?;
        word.push_str(part);
        let Some(more) = after.strip_prefix('\'') else { return Some((word, after)) };
        word.push('\'');
        rest = more;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn what_is_written_reads_back(given in proptest::collection::vec("[ -~]{0,8}", 1..5)) {
            if let Ok(line) = line(&given) {
                proptest::prop_assert_eq!(words(&line), Some(given));
            }
        }
    }

    #[test]
    fn other_syntax_is_not_read() {
        for line in ["'g.exe' a", "g $x", "g; h", "g 'a'b", "g 'a", "g \"a\"", "g @a", "& "] {
            assert_eq!(words(line), None, "{line}");
        }
    }
}
