//! The code that a script loads, by each language's own statements.

use crate::inspect::command::language::Language;

pub enum Import {
    /// One of these files has to be there.
    Required(Vec<String>),
    /// These files, unless the name is that of an installed package.
    IfLocal(Vec<String>),
    /// What it loads is only known as it runs.
    Computed,
}

pub fn of(language: Language, text: &str) -> Vec<Import> {
    let (mut imports, computed): (Vec<Import>, &[&str]) = match language {
        Language::Shell => (shell(text), &["eval ", "npm run", "pnpm run", "make ", "/*"]),
        Language::Python => (
            python(text),
            &[
                "importlib",
                "__import__",
                "runpy",
                "exec(",
                "glob(",
                "listdir(",
                "iterdir(",
                "scandir(",
                "os.walk(",
            ],
        ),
        Language::JavaScript => (javascript(text), &["readdir", "glob(", "globSync(", "eval("]),
        Language::Other => (Vec::new(), &[]),
    };
    // In a shell script a pattern lists files only in a loop; elsewhere it is matched against the call.
    let computes = |line: &str, sign: &&str| match (language, *sign) {
        (Language::Shell, "/*") => line.starts_with("for ") && line.contains(sign),
        (Language::Shell, _) => line.starts_with(sign),
        _ => line.contains(sign),
    };
    if text.lines().any(|line| computed.iter().any(|sign| computes(line.trim_start(), sign))) {
        imports.push(Import::Computed);
    }
    imports
}

/// `. file`, `source file`, and a script handed to an interpreter.
fn shell(text: &str) -> Vec<Import> {
    let statements = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .flat_map(|line| line.split([';', '&', '|']));
    statements
        .filter_map(|statement| {
            let mut rest = statement.trim();
            while let Some(after) =
                ["then ", "do ", "else ", "exec ", "{ "].iter().find_map(|word| rest.strip_prefix(word))
            {
                rest = after.trim_start();
            }
            let (command, operand) = rest.split_once(' ')?;
            let loads = matches!(command, "." | "source") || Language::of_interpreter(command).is_some();
            let operand = operand.trim_start();
            if !loads || operand.starts_with(['-', '<']) {
                return None;
            }
            // The file's name follows the last substitution in its path: `"$(dirname "$0")/lib.sh"`.
            let path = operand
                .split_once(")/")
                .or_else(|| operand.split_once(")\"/"))
                .map_or(operand, |(_, rest)| rest);
            let path = path.split_whitespace().next()?.replace(['"', '\'', '{', '}'], "");
            // A plain variable was usually assigned a path, which is listed where it is written.
            let variable = path.strip_prefix('$').filter(|name| !name.contains('/'));
            let is_written_out = |name: &str| {
                let value = text.split_once(&format!("{name}=")).and_then(|(_, rest)| rest.lines().next());
                value.is_some_and(|value| {
                    Language::of_name(value.trim_end_matches(['"', '\'', '}'])).is_some()
                })
            };
            (!variable.is_some_and(is_written_out)).then(|| Import::Required(vec![path]))
        })
        .collect()
}

fn python(text: &str) -> Vec<Import> {
    let mut imports = Vec::new();
    let mut statements = text.lines().flat_map(|line| line.split(';')).map(str::trim);
    let first_word = |item: &str| item.split_whitespace().next().map(str::to_owned);
    while let Some(statement) = statements.next() {
        let statement = statement.strip_prefix("try:").map_or(statement, str::trim);
        if let Some(modules) = statement.strip_prefix("import ") {
            imports.extend(
                modules.split(',').filter_map(first_word).map(|name| Import::IfLocal(module_files(&name))),
            );
        } else if let Some((module, names)) =
            statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import "))
        {
            let mut names = names.to_owned();
            while names.contains('(') && !names.contains(')') {
                names.push_str(statements.next().unwrap_or(")"));
            }
            let module = module.trim();
            let joint = if module.ends_with('.') { "" } else { "." };
            let members = names.split([',', '(', ')']).filter_map(first_word);
            let mut files = module_files(module);
            files.extend(members.flat_map(|name| module_files(&format!("{module}{joint}{name}"))));
            files.sort();
            files.dedup();
            imports.push(if module.starts_with('.') {
                Import::Required(files)
            } else {
                Import::IfLocal(files)
            });
        }
    }
    // A script that extends its search path does so for a module, which may be anywhere.
    if text.contains("sys.path") {
        let candidates = imports.iter().flat_map(|import| match import {
            Import::IfLocal(files) => files.as_slice(),
            Import::Required(_) | Import::Computed => &[],
        });
        imports.push(Import::Required(candidates.cloned().collect()));
    }
    imports
}

/// The files that importing `a.b` runs.
fn module_files(module: &str) -> Vec<String> {
    let name = module.trim_start_matches('.');
    let mut path = "../".repeat((module.len() - name.len()).saturating_sub(1));
    let mut files = Vec::new();
    for part in name.split('.').filter(|part| !part.is_empty()) {
        path.push_str(part);
        files.extend([format!("{path}.py"), format!("{path}/__init__.py")]);
        path.push('/');
    }
    if name.is_empty() {
        files.push(format!("{path}__init__.py"));
    }
    files
}

fn javascript(text: &str) -> Vec<Import> {
    let mut imports = Vec::new();
    for opening in ["require(", "import(", "from ", "import "] {
        for rest in text.split(opening).skip(1).map(str::trim_start) {
            let literal =
                rest.strip_prefix(['"', '\'', '`']).and_then(|rest| rest.split_once(['"', '\'', '`']));
            let is_call = opening.ends_with('(');
            match literal.filter(|(name, after)| {
                !name.contains("${") && (!is_call || after.trim_start().starts_with(')'))
            }) {
                Some((name, _)) if name.starts_with(['.', '/']) => {
                    imports.push(Import::Required(script_files(name)))
                }
                // An alias from tsconfig.json or package.json.
                Some((name, _)) if ["@/", "~/", "#"].iter().any(|alias| name.starts_with(alias)) => {
                    imports.push(Import::Computed);
                }
                Some((name, _)) => {
                    imports.push(Import::IfLocal(vec![format!("node_modules/{name}/package.json")]))
                }
                None if is_call => imports.push(Import::Computed),
                None => {}
            }
        }
    }
    imports
}

fn script_files(name: &str) -> Vec<String> {
    const ENDINGS: [&str; 10] =
        ["", ".js", ".ts", ".mjs", ".cjs", ".mts", ".tsx", ".json", "/index.js", "/index.ts"];
    // TypeScript imports `x.ts` as `x.js`.
    let typed = name.strip_suffix("js").map(|stem| format!("{stem}ts"));
    ENDINGS.iter().map(|ending| format!("{name}{ending}")).chain(typed).collect()
}
