//! The layer table of `docs/developing.md`, and the rule that no imports go round in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use regex::Regex;

use crate::support::checkout;

/// Highest first. A module imports from its own row and the rows below it, and never in a cycle.
const LAYERS: [&str; 10] = [
    "cli",
    "render",
    "probe replay fix mutate onboard fleet",
    "report sandbox",
    "audit repair",
    "inspect coverage evidence wire",
    "adapter policy",
    "hosts edit",
    "syntax machine process",
    "model text tables",
];

type Module = Vec<String>;
type Edges = BTreeMap<String, BTreeSet<String>>;

/// Each module's code, without comments and unit tests.
fn sources() -> BTreeMap<Module, String> {
    let src = checkout().join("src");
    let files = walkdir::WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path());
    let source = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&src).unwrap().to_str().unwrap().strip_suffix(".rs")?;
        let module = name.split('/').filter(|part| !["mod", "main"].contains(part)).map(str::to_owned);
        let text = fs::read_to_string(&file).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        Some((module.collect(), code.join("\n")))
    };
    files.filter_map(source).collect()
}

/// Every path in the code, with the groups of each `use` spelt out.
fn paths(code: &str) -> Vec<String> {
    let innermost_group = Regex::new(r"(?-u)([\w:]+::)\{([\w:*,\s]*)\}").unwrap();
    let mut code = code.to_owned();
    while innermost_group.is_match(&code) {
        let spelt_out = |group: &regex::Captures| {
            group[2]
                .split(',')
                .map(|item| format!("{}{}", &group[1], item.trim()))
                .collect::<Vec<_>>()
                .join(", ")
        };
        code = innermost_group.replace_all(&code, spelt_out).into_owned();
    }
    let words = code.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter));
    words.filter(|word| word.contains("::")).map(str::to_owned).collect()
}

/// Each module, with one that it names.
fn imports() -> BTreeSet<(Module, Module)> {
    let sources = sources();
    let resolve = |from: &Module, path: &str| {
        let mut module = from.clone();
        for part in path.split("::") {
            let inner = [&module[..], &[part.to_owned()]].concat();
            match part {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if sources.contains_key(&inner) => module = inner,
                _ => break,
            }
        }
        module
    };
    let named = sources.iter().flat_map(|(from, code)| paths(code).into_iter().map(move |path| (from, path)));
    named.map(|(from, path)| (from.clone(), resolve(from, &path))).collect()
}

/// The imports that lie on a cycle.
fn cycles(edges: &Edges) -> Vec<String> {
    let reaches = |from: &String, goal: &String| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
        while let Some(next) = pending.pop() {
            pending.extend(edges.get(next).into_iter().flatten().filter(|to| seen.insert(*to)));
        }
        seen.contains(goal)
    };
    let pairs = edges.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    pairs.filter(|(from, to)| reaches(to, from)).map(|(from, to)| format!("{from} -> {to}")).collect()
}

#[test]
fn no_module_imports_from_a_higher_layer() {
    let row = |module: &String| {
        let row = LAYERS.iter().position(|row| row.split(' ').any(|name| name == module));
        row.unwrap_or_else(|| panic!("`{module}` has no layer: add it here and in docs/developing.md"))
    };
    let imports = imports();
    assert!(imports.iter().any(|(from, to)| from[..] == ["audit"] && to[..] == ["hosts"]));
    let upward: Vec<String> = (imports.iter())
        .filter(|(from, to)| from.first().zip(to.first()).is_some_and(|(from, to)| row(to) < row(from)))
        .map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::")))
        .collect();
    assert!(upward.is_empty(), "{upward:#?}");
}

fn is_in_a_host(module: &Module) -> bool {
    module[0] == "hosts" && !["kit", "in_process"].contains(&&*module[1])
}

/// An import counts between the two entries of the folder where the modules' paths part. A host's own
/// `mod.rs` is such an entry too; a subfolder's may share its types with the files that it declares.
#[test]
fn no_imports_form_a_cycle_between_modules_or_inside_a_host() {
    let mut edges = Edges::new();
    for (from, to) in imports() {
        let shared = from.iter().zip(&to).take_while(|(ours, theirs)| ours == theirs).count();
        let are_siblings = from.len().min(to.len()) > shared;
        let counts = match shared {
            0 => are_siblings,
            1 => from[0] == "hosts" && are_siblings,
            _ => is_in_a_host(&from) && from != to && (are_siblings || shared == 2),
        };
        if counts {
            let entry = |module: &Module| module[..module.len().min(shared + 1)].join("::");
            edges.entry(entry(&from)).or_default().insert(entry(&to));
        }
    }
    let found = cycles(&edges);
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_cycle_through_three_modules_is_found() {
    let edge = |(from, to): (&str, &str)| (from.to_owned(), BTreeSet::from([to.to_owned()]));
    let edges = [("a", "b"), ("b", "c"), ("c", "a"), ("d", "a")].map(edge).into();
    assert_eq!(cycles(&edges), ["a -> b", "b -> c", "c -> a"]);
    assert_eq!(paths("use super::{a, b::{c}};"), ["super::a", "super::b::c"]);
}

#[test]
fn the_manual_shows_the_same_layers() {
    let manual = fs::read_to_string(checkout().join("docs/developing.md")).unwrap();
    for row in LAYERS {
        assert!(manual.contains(&format!("| `{}` |", row.replace(' ', "`, `"))), "{row}");
    }
}
