//! Interpreters, and the script, module or inline code that each is given.

use super::options::Options;
use super::site::Found;
use super::{Site, Started, Target, direct, script};
use crate::inspect::command::language::Language;
use crate::inspect::command::trace::Field;
use crate::model::{Cause, Code, Fact};

const NODE_VALUED: &str = "-e --eval -p --print -r --require --import --loader --experimental-loader --env-file \
                           --preload --config -c --tsconfig --cwd";

pub fn run(site: &Site, name: &str, interpreter: &Field, args: &[Field]) -> Option<Target> {
    let started = match Language::of_interpreter(name) {
        Some(Language::Shell) => return Some(shell(site, name, interpreter, args)),
        Some(_) => given(site, name, args),
        None if name == "go" && args.first()?.text() == "run" && args.get(1)?.text().ends_with(".go") => {
            Some(script(site, name, &args[1], &args[2..]))
        }
        None => return None,
    };
    Some(started.map_or_else(
        || Target::Unreadable(format!("this use of `{name}`")),
        |started| started.needing(site, interpreter).into(),
    ))
}

/// What an interpreter other than a shell runs, whether or not the interpreter itself is there.
pub fn given(site: &Site, name: &str, args: &[Field]) -> Option<Started> {
    let (args, valued, inline) = match (Language::of_interpreter(name)?, name) {
        (Language::Python, _) => (args, "-c -m -W -X", "-c"),
        (_, "bun" | "deno") => {
            let rest = args.split_first().filter(|(first, _)| first.text() == "run");
            (rest.map_or(args, |(_, rest)| rest), NODE_VALUED, "-e --eval -p --print")
        }
        (Language::JavaScript, _) => (args, NODE_VALUED, "-e --eval -p --print"),
        (_, "pwsh" | "powershell") => return powershell(site, name, args),
        (_, "fish") => (args, "-c", "-c"),
        (_, "php") => (args, "-r -d", "-r"),
        (Language::Shell | Language::Other, _) => (args, "-e -E -ne -pe -r -I", "-e -E -ne -pe"),
    };
    // Whatever follows a module's name is the module's own.
    let own = args.iter().position(|arg| arg.text() == "-m").filter(|_| valued.contains("-m"));
    if let Some(at) = own.filter(|at| Options::read(&args[..*at], valued).operands.is_empty()) {
        return Some(python_module(site, name, args.get(at + 1)?, &args[at + 2..]));
    }
    let options = Options::read(args, valued);
    if let Some(code) = options.value(inline) {
        return Some(inline_code(site, name, code, args));
    }
    let only_checks = name.starts_with("node") && options.has("-c");
    if only_checks || options.has("--check --version --help -V -h --cwd") {
        return None;
    }
    let (file, args) = options.operands.split_first().filter(|(file, _)| file.text() != "-")?;
    // `bun run lint` names a script of package.json, and `deno run npm:x` a package.
    let is_file = !matches!(name, "bun" | "deno") || Language::of_name(file.text()).is_some();
    (is_file && !file.text().contains("://")).then(|| script(site, name, file, args))
}

fn shell(site: &Site, name: &str, interpreter: &Field, args: &[Field]) -> Target {
    let options = Options::read(args, "-o -O -eo -euo -uo -euxo --rcfile");
    let Some((operand, rest)) = options.operands.split_first().filter(|_| !options.has_letter('n')) else {
        return Target::Unreadable(format!("this use of `{name}`"));
    };
    if !options.has_letter('c') {
        return script(site, interpreter.text(), operand, rest).needing(site, interpreter).into();
    }
    match operand.value.text() {
        _ if site.interpreter(interpreter.text()).is_no() => direct(site, interpreter, args).into(),
        _ if options.has_letter('i') => Target::Unreadable("an interactive shell".to_owned()),
        None => Target::Unreadable("a command line that is put together as it runs".to_owned()),
        Some(line) => Target::Line {
            shell: interpreter.text().to_owned(),
            line: line.to_owned(),
            arguments: rest.iter().map(|field| field.value.clone()).collect(),
            login: options.has_letter('l') || options.has("--login"),
            errexit: options.has_letter('e'),
            nounset: options.has_letter('u'),
            pipefail: options.values("-o -eo -euo -uo -euxo").any(|option| option.text() == "pipefail"),
        },
    }
}

fn powershell(site: &Site, name: &str, args: &[Field]) -> Option<Started> {
    let is = |arg: &Field, flags: &[&str]| flags.iter().any(|flag| arg.text().eq_ignore_ascii_case(flag));
    if let Some(at) = args.iter().position(|arg| is(arg, &["-c", "-command", "-encodedcommand", "-enc"])) {
        return Some(inline_code(site, name, args.get(at + 1)?, args));
    }
    let at = args.iter().position(|arg| arg.text().ends_with(".ps1"))?;
    Some(script(site, name, &args[at], &args[at + 1..]))
}

fn inline_code(site: &Site, name: &str, code: &Field, args: &[Field]) -> Started {
    let found = Found { path: None, fact: Fact::yes("Its code is in the command.") };
    Started {
        interpreter: Some(name.to_owned()),
        inline: Some(code.text().to_owned()),
        uses_cwd: false,
        ..Started::new(site, &Field::literal(name), args, found)
    }
}

fn python_module(site: &Site, name: &str, module: &Field, args: &[Field]) -> Started {
    let stem = module.text().replace('.', "/");
    let local = [format!("{stem}.py"), format!("{stem}/__main__.py")]
        .map(|file| script(site, name, &Field::literal(&file), args))
        .into_iter()
        .find(|started| started.installed.is_yes());
    local.unwrap_or_else(|| {
        let fact = if site.machine.project_only() {
            Fact::yes("The module is outside the repository, and assumed to be installed.")
        } else {
            let text = format!("Files do not show whether Python finds the module `{}`.", module.text());
            Cause::new(Code::NOT_INSPECTABLE, text).unknown()
        };
        Started::new(site, module, args, Found { path: None, fact })
    })
}
