//! Paths that the file tools refuse, whatever the policy says.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::hosts::gemini_cli::session::Session;
use crate::hosts::kit::name_of;
use crate::hosts::tables::GEMINI_CLI;
use crate::machine::{Read, normalize};
use crate::model::{Call, Origin, RuleHit, Ruling, Setup};
use crate::syntax::glob;

pub struct PathRules {
    project: PathBuf,
    ignored: Option<Gitignore>,
}

impl PathRules {
    pub fn load(session: &Session, setup: &mut Setup) -> Self {
        let project = session.launch.project.to_owned();
        let path = project.join(".geminiignore");
        let is_heeded =
            session.settings.boolean(&["context", "fileFiltering", "respectGeminiIgnore"]) != Some(false);
        let ignored = match session.launch.machine.read(&path) {
            Read::Text(source) if is_heeded => {
                let mut builder = GitignoreBuilder::new("");
                // A line that is no pattern ignores nothing.
                source.text.lines().for_each(|line| _ = builder.add_line(None, line));
                builder.build().ok()
            }
            Read::Text(_) | Read::Absent | Read::Unreadable(_) => None,
        };
        setup.config_files.push(path);
        Self { project, ignored }
    }

    pub fn judge(&self, call: &Call) -> Ruling {
        let is_write = matches!(call.tool.as_str(), "write_file" | "replace");
        let Some(path) = call.input["file_path"].as_str().filter(|_| is_write || call.tool == "read_file")
        else {
            return Ruling::Silent;
        };
        let path = normalize(&self.project.join(path));
        let Ok(inside) = path.strip_prefix(&self.project) else { return Ruling::Silent };
        if let Some(hit) = self.ignores(inside).filter(|_| !is_write) {
            return Ruling::Denies(hit);
        }
        if inside.iter().any(|part| is_protected(&part.to_string_lossy().to_lowercase())) {
            return Ruling::BuiltIn(
                "Gemini CLI's file tools refuse .env files, .git and node_modules".to_owned(),
            );
        }
        if is_write
            && GEMINI_CLI.list("build_files").iter().any(|known| glob::stars_match(known, name_of(inside)))
        {
            return Ruling::BuiltIn("Gemini CLI holds an edit of a build file for a person".to_owned());
        }
        Ruling::Silent
    }

    fn ignores(&self, inside: &Path) -> Option<RuleHit> {
        let ignore::Match::Ignore(glob) = self.ignored.as_ref()?.matched_path_or_any_parents(inside, false)
        else {
            return None;
        };
        let at = Origin::file(self.project.join(".geminiignore"));
        Some(RuleHit::new(format!(".geminiignore: {}", glob.original()), at))
    }
}

fn is_protected(part: &str) -> bool {
    matches!(part, ".env" | ".git" | "node_modules")
        || part.strip_prefix(".env.").is_some_and(|ending| !GEMINI_CLI.lists("env_templates", ending))
}
