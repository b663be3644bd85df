//! Rules about the source tree itself.

use std::fs;

use crate::support::{Machine, checkout};

#[test]
fn judging_and_rendering_name_no_host() {
    let hosts = Machine::new().plain(&["hosts", "--format", "json"]).json();
    let ids: Vec<&str> =
        hosts["hosts"].as_array().unwrap().iter().map(|host| host["id"].as_str().unwrap()).collect();
    let any_id = regex::Regex::new(&format!(r"\b({})\b", ids.join("|"))).unwrap();
    let files = ["src/coverage", "src/render"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(checkout().join(folder)));
    for file in
        files.map(Result::unwrap).filter(|entry| entry.path().extension().is_some_and(|it| it == "rs"))
    {
        let text = fs::read_to_string(file.path()).unwrap();
        assert_eq!(any_id.find(&text).map(|found| found.as_str()), None, "in {}", file.path().display());
    }
}

#[test]
fn each_commands_help_opens_with_its_job_and_ends_with_an_example() {
    let machine = Machine::new();
    let overview = machine.plain(&["--help"]).stdout;
    let listed = overview.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    for (name, job) in
        listed.filter_map(|line| line[2..].split_once(' ')).filter(|it| !matches!(it.0, "" | "help"))
    {
        let help = machine.plain(&[name, "--help"]).stdout;
        assert!(
            help.starts_with(job.trim()) && help.contains(&format!("Example:\n  census {name}")),
            "{help}"
        );
    }
}

/// A name that its table lacks would panic, and only for the set-up that leads there.
#[test]
fn each_hosts_code_and_table_name_the_same_causes_pitfalls_and_lists() {
    let lookup = regex::Regex::new(
        r#"\b[A-Z_]+\s*\.(cause|pitfalls|lists?|place)(?:_with)?\(\s*(?:[\w.]+, )?"([\w-]+)""#,
    )
    .unwrap();
    let slot = regex::Regex::new(r"\{([a-z_]+)\}").unwrap();
    let code_in = |part: &str| -> String {
        let files = walkdir::WalkDir::new(checkout().join("src/hosts").join(part)).into_iter();
        files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()).collect()
    };
    for table in fs::read_dir(checkout().join("tables/hosts")).unwrap().map(|entry| entry.unwrap().path()) {
        let folder = table.file_stem().unwrap().to_str().unwrap().replace('-', "_");
        let code = code_in(&folder);
        let files = [checkout().join("tables/causes").join(table.file_name().unwrap()), table];
        let parsed = files.map(|file| fs::read_to_string(file).unwrap().parse::<toml::Table>().unwrap());
        let table: toml::Table = parsed.into_iter().flatten().collect();
        for found in lookup.captures_iter(&code) {
            let section = format!("{}s", found[1].trim_end_matches('s'));
            assert!(table[&section].get(&found[2]).is_some(), "{folder}: {}", &found[0]);
        }
        // These parts of the kit look names up in the table of the host that calls them.
        let helpers = [("near_misses(", "kit/layers.rs"), ("folders::switched(", "kit/folders.rs")];
        let called = helpers.iter().filter(|(call, _)| code.contains(call)).map(|(_, file)| code_in(file));
        let code = called.collect::<String>() + &code;
        let sections = ["causes", "pitfalls", "lists"].iter().filter_map(|name| table.get(*name)?.as_table());
        for name in sections.flat_map(toml::Table::keys).filter(|name| !name.contains([' ', ':'])) {
            assert!(code.contains(&format!("\"{name}\"")), "{folder}: nothing uses `{name}`");
        }
        let causes = table.get("causes").map(ToString::to_string).unwrap_or_default();
        for found in slot.captures_iter(&causes) {
            assert!(
                code.contains(&format!("(\"{}\", &", &found[1])),
                "{folder}: nothing fills {}",
                &found[0]
            );
        }
    }
}

/// `census hook` reads only the lender's table to learn who else may be sending the event.
#[test]
fn a_host_is_lent_to_exactly_those_that_borrow_its_hooks() {
    let (mut lent, mut borrowed) = (Vec::new(), Vec::new());
    for file in fs::read_dir(checkout().join("tables/hosts")).unwrap().map(|entry| entry.unwrap().path()) {
        let id = toml::Value::from(file.file_stem().unwrap().to_str().unwrap());
        let adapter = &fs::read_to_string(&file).unwrap().parse::<toml::Table>().unwrap()["adapter"];
        let borrowers = adapter.get("lent_to").and_then(toml::Value::as_array).into_iter().flatten();
        lent.extend(borrowers.map(|borrower| format!("{id} to {borrower}")));
        borrowed.extend(adapter.get("borrows").map(|it| format!("{} to {id}", it["from"])));
    }
    lent.sort();
    borrowed.sort();
    assert!(!lent.is_empty() && lent == borrowed, "{lent:?} {borrowed:?}");
}
