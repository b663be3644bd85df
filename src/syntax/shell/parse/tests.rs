use super::{ParseError, parse};
use crate::syntax::shell::{Connector, RedirectKind};

/// Each simple command as its words, with `?` for one that expands.
fn commands(line: &str) -> Vec<String> {
    let script = parse(line).unwrap_or_else(|error| panic!("{line}: {error}"));
    let spell = |word: &crate::syntax::shell::Word| word.literal().unwrap_or_else(|| "?".to_owned());
    script
        .simple_commands()
        .iter()
        .map(|simple| simple.words.iter().map(spell).collect::<Vec<_>>().join(","))
        .collect()
}

#[test]
fn finds_every_simple_command() {
    let cases: &[(&str, &[&str])] = &[
        ("a 1 && b | c; d &\ne", &["a,1", "b", "c", "d", "e"]),
        (r#"git  "push" '--force' a\ b "x\"y" "" " z ""#, &[r#"git,push,--force,a b,x"y,, z "#]),
        ("(a); { b; }; if c; then d; elif e; then f; else g; fi", &["a", "b", "c", "d", "e", "f", "g"]),
        ("echo \"x $(a `b`)\" ${X:-$(c)} <(d)", &["echo,?,?,?", "a,?", "b", "c", "d"]),
        ("A=$(a) b > $(c) 2", &["b,2", "a", "c"]),
        (
            "for x in $(a); do b; done; while c; do d; done; case $x in y) e;; esac",
            &["a", "b", "c", "d", "e"],
        ),
        ("[ ! -x \"g\" ] || [[ a == b ]]; export A=1 B", &["[,!,-x,g,]", "[[,a,==,b,]]", "export,A=1,B"]),
        ("cat <<EOF | sh\n$(a)\nEOF", &["cat", "a", "sh"]),
        ("cat <<'EOF' && b\n$(a)\nEOF", &["cat", "b"]),
        ("f() { a; }; ! b # c", &["a", "b"]),
        ("> x", &[""]),
        ("echo $(< x)", &["echo,?", ""]),
    ];
    for (line, expected) in cases {
        assert_eq!(commands(line), *expected, "{line}");
    }
}

#[test]
fn a_trailing_redirect_belongs_to_the_last_command() -> Result<(), ParseError> {
    let script = parse("true && echo a 2> x | b")?;
    let (connector, pipeline) = &script.statements[0].rest[0];
    assert_eq!((*connector, pipeline.commands.len()), (Connector::And, 2));
    let echo = script.simple_commands()[1];
    assert_eq!((echo.text.as_str(), echo.bare_text.as_str()), ("echo a 2> x", "echo a"));
    assert_eq!((echo.redirects[0].descriptor, echo.redirects[0].kind), (Some(2), RedirectKind::Write));
    assert!(echo.redirects_end_list);
    Ok(())
}

#[test]
fn plain_lines_hold_only_literal_words() -> Result<(), ParseError> {
    assert_eq!(parse("a 'b c' && d | e\nf")?.plain_commands().map(|commands| commands.len()), Some(4));
    for line in ["a > x", "a 2>&1", "A=1 a", "a $B", "a *", "a ~", "(a)", "a &", "! a", "a {b,c}"] {
        assert_eq!(parse(line)?.plain_commands(), None, "{line}");
    }
    Ok(())
}

#[test]
fn bad_and_huge_input_is_an_error() -> Result<(), ParseError> {
    assert!(matches!(parse("echo 'a"), Err(ParseError::Syntax { .. })));
    assert_eq!(parse(&format!("{}a{}", "$(".repeat(5000), ")".repeat(5000))), Err(ParseError::TooDeep));
    assert_eq!(parse(&format!("{}a", "a && ".repeat(5000)))?.simple_commands().len(), 5001);
    Ok(())
}
