//! Which command lines Codex splits into commands for its rules: those whose words it can be sure of.

use crate::hosts::tables::CODEX;
use crate::syntax::shell::{self, Command, Word};

pub fn commands(line: &str) -> Option<Vec<Vec<String>>> {
    let script = is_literal(line).then(|| shell::parse(line))?.ok()?;
    let is_plain = |command: &Command| match command {
        Command::Simple(simple) => {
            simple.words.first().is_some_and(is_program) && simple.words.iter().all(is_word)
        }
        Command::Compound(..) => false,
    };
    script.plain_commands().filter(|commands| !commands.is_empty() && script.commands().all(is_plain))
}

fn is_program(word: &Word) -> bool {
    !word.text.contains(['"', '\''])
        && word.text.parse::<i64>().is_err()
        && !CODEX.lists("declarations", &word.text)
}

/// zsh expands a leading `=`, and several empty quotes in a row are refused.
fn is_word(word: &Word) -> bool {
    !word.text.starts_with('=')
        && (word.text.len() <= 2 || word.literal().is_some_and(|text| !text.is_empty()))
}

/// Whether it has no comment, no escape, and no character that some shell might expand.
fn is_literal(line: &str) -> bool {
    let mut quote = None;
    line.char_indices().all(|(at, letter)| {
        let after = &line[at + letter.len_utf8()..];
        match (quote, letter) {
            (Some(open), _) if open == letter => quote = None,
            (Some('\''), _) => {}
            (Some(_), '\\') => return !after.starts_with(['$', '`', '"', '\\', '\n']),
            (Some(_), _) => return !"$`".contains(letter),
            (None, '"' | '\'') => quote = Some(letter),
            (None, '\\') => return after.starts_with('\n') && line[..at].ends_with([' ', '\t']),
            (None, '|') => return !after.starts_with('&'),
            (None, _) => return !"{}[]*?~^#$`".contains(letter),
        }
        true
    })
}

#[cfg(test)]
mod tests {
    /// Each ending was run after `echo no` on Codex 0.177.3, under a rule that forbids those two words.
    #[test]
    fn lines_are_split_as_on_the_real_host() {
        let split = [
            "",
            r#" "a\nb""#,
            " \\\n x",
            r" 'a\b'",
            r#" """#,
            " a=b",
            " a!b",
            "; test a",
            ";",
            "\ntrue",
            " é",
            r#" "*""#,
            " %a @b +c :d ,e",
        ];
        let whole = [
            " # c",
            r#" "a\"b""#,
            r#" "a\\b""#,
            r" a\ b",
            " *",
            " a]",
            " {}",
            " a~",
            " a#b",
            r#" ""''"#,
            " =b",
            " a^b",
            " $",
            r#" "$""#,
            " $'a'",
            " &",
            " |& cat",
            "; export A",
            "; unset A",
            "; [ a ]",
            " <<< x",
            "; 7",
        ];
        for (endings, is_split) in [(&split[..], true), (&whole[..], false)] {
            for ending in endings {
                assert_eq!(super::commands(&format!("echo no{ending}")).is_some(), is_split, "{ending}");
            }
        }
        assert_eq!(super::commands("'echo' no"), None);
    }
}
