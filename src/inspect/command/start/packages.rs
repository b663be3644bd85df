//! `npx`, `uv run` and their kin.

use std::path::{Path, PathBuf};

use super::options::Options;
use super::site::Found;
use super::{Site, Started, Target, direct, interpreters, script};
use crate::inspect::command::language::Language;
use crate::inspect::command::trace::Field;
use crate::model::{Cause, Code, Fact};

const NPX_VALUED: &str = "-p --package -c --call --registry --userconfig --globalconfig --cache --prefix -w \
                          --workspace --node-options --script-shell --loglevel";
const UV_VALUED: &str = "--with -w --with-requirements --with-editable --python -p --project --directory --from \
                         --spec --extra --group --env-file --package --index --index-url --cache-dir --config-file";

pub fn run(site: &Site, name: &str, runner: &Field, args: &[Field]) -> Option<Target> {
    let words: Vec<&str> = args.iter().take(2).map(Field::text).collect();
    let started = match (name, words.as_slice()) {
        ("npx" | "bunx" | "pnpx", _) => node_package(site, args, true),
        ("npm", ["exec" | "x", ..]) | ("bun", ["x", ..]) | ("pnpm" | "yarn", ["dlx", ..]) => {
            node_package(site, &args[1..], true)
        }
        ("pnpm" | "yarn", ["exec", ..]) => node_package(site, &args[1..], false),
        ("uvx", _) => python_package(site, args),
        ("pipx", ["run", ..]) => python_package(site, &args[1..]),
        ("uv", ["tool", "run"]) => python_package(site, &args[2..]),
        ("uv" | "poetry" | "pdm" | "pipenv", _) => {
            let (verb, rest) = Options::read(args, "").operands.split_first()?;
            (verb.text() == "run").then(|| in_environment(site, rest))?
        }
        _ => return None,
    };
    Some(started.map_or_else(
        || Target::Unreadable(format!("this use of `{name}`")),
        |started| started.needing(site, runner).into(),
    ))
}

/// `name@1.2` and `name==1.2` without the version. An alias such as `name@npm:other` is another package, and stays.
pub fn package_name(spec: &str) -> &str {
    let version = spec.char_indices().skip(1).find(|(_, c)| matches!(c, '@' | '=' | '>' | '<' | '['));
    match version.map(|(at, _)| spec.split_at(at)) {
        Some((name, version)) if !version.contains([':', '/']) => name,
        Some(_) | None => spec,
    }
}

fn node_package(site: &Site, args: &[Field], downloads: bool) -> Option<Started> {
    let options = Options::read(args, NPX_VALUED);
    let (command, args) = options.operands.split_first().filter(|_| !options.has("-c --call"))?;
    let args = args.split_first().filter(|(first, _)| first.text() == "--").map_or(args, |(_, rest)| rest);
    if command.value.text()?.starts_with(['.', '/']) {
        return Some(direct(site, command, args));
    }
    let package = package_name(options.value("-p --package").unwrap_or(command).text());
    let binary = package_name(command.text()).rsplit('/').next()?;
    let path = installed_binary(site, binary, options.has("--global -g"));
    let is_cached = || {
        let caches = site.machine.list(&site.machine.home().join(".npm/_npx"));
        caches.iter().any(|cache| site.machine.is_dir(&cache.join("node_modules").join(package)))
    };
    let downloads = downloads && !options.has("--no-install --no");
    let is_absent = path.is_none() && !is_cached();
    let tool = packaged(site, package, args, path, is_absent, downloads);
    if Language::of_interpreter(binary).is_none() {
        return Some(tool);
    }
    let script = interpreters::given(site, binary, args)?;
    Some(Started { installed: script.installed.clone().and(tool.installed), fetched: tool.fetched, ..script })
}

fn installed_binary(site: &Site, name: &str, skips_project: bool) -> Option<PathBuf> {
    let folders = site.cwd.as_deref().filter(|_| !skips_project).into_iter().flat_map(Path::ancestors);
    let mut local = folders.map(|folder| folder.join("node_modules/.bin").join(name));
    local.find(|path| site.machine.is_file(path)).or_else(|| site.machine.which_in(name, &site.search))
}

fn python_package(site: &Site, args: &[Field]) -> Option<Started> {
    let options = Options::read(args, UV_VALUED);
    let (command, args) = options.operands.split_first()?;
    let path = site.machine.which_in(package_name(command.value.text()?), &site.search);
    let package = package_name(options.value("--from --spec").unwrap_or(command).text());
    let is_absent = path.is_none();
    Some(packaged(site, package, args, path, is_absent, true))
}

fn packaged(
    site: &Site,
    package: &str,
    args: &[Field],
    path: Option<PathBuf>,
    is_absent: bool,
    downloads: bool,
) -> Started {
    let is_absent = is_absent && !site.machine.project_only();
    let fact = match (is_absent, downloads) {
        (false, _) => Fact::yes(format!("The package `{package}` is taken to be installed.")),
        (true, true) => Fact::yes(format!("The package `{package}` is downloaded when it is called.")),
        (true, false) => Cause::new(Code::PROGRAM_MISSING, format!("`{package}` is not installed.")).no(),
    };
    let mut started = Started::new(site, &Field::literal(package), args, Found { path, fact });
    package.clone_into(&mut started.program.name);
    Started { fetched: is_absent && downloads, ..started }
}

/// `uv run`, which brings its own Python.
fn in_environment(site: &Site, args: &[Field]) -> Option<Started> {
    let options = Options::read(args, UV_VALUED);
    let (command, rest) = options.operands.split_first()?;
    let moved = options.value("--directory");
    let inner =
        Site { cwd: moved.map_or_else(|| site.cwd.clone(), |folder| site.path(folder)), ..site.clone() };
    let name = command.text();
    let started = if options.has("-m --module") {
        interpreters::given(&inner, "python", &[&[Field::literal("-m")], options.operands].concat())?
    } else if options.has("--script -s") || name.ends_with(".py") {
        script(&inner, "python", command, rest)
    } else if Language::of_interpreter(name).is_some() {
        interpreters::given(&inner, name, rest)?
    } else {
        let folders = inner.cwd.iter().flat_map(|cwd| cwd.ancestors());
        let own = folders.map(|folder| folder.join(".venv/bin")).find(|folder| site.machine.is_dir(folder));
        let search =
            own.map_or_else(|| site.search.clone(), |own| format!("{}:{}", own.display(), site.search));
        direct(&Site { search, search_is_partial: true, ..inner }, command, rest)
    };
    Some(started)
}
