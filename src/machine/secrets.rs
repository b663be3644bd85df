//! The private values that could find their way from a machine into a result.

use std::path::Path;

use super::Machine;
use crate::model::Handler;
use crate::text::redact::Secrets;
use crate::text::secret;

impl Machine {
    /// The secrets in the environment and in these hooks' commands, and each variable that a command uses.
    pub fn secrets<'a>(&self, project: &Path, handlers: impl IntoIterator<Item = &'a Handler>) -> Secrets {
        let mut secrets = Secrets::default();
        let add_secret = |secrets: &mut Secrets, name: &str, value: &str| {
            if !secret::is_setting(value) && secret::is_secret(name, value) {
                secrets.add_variable(name, value, true);
            }
        };
        self.vars().for_each(|(name, value)| add_secret(&mut secrets, name, value));
        for handler in handlers {
            secrets.add_command(&handler.text());
            let Handler::Command(command) = handler else { continue };
            command.env.iter().for_each(|(name, value)| add_secret(&mut secrets, name, value));
            for name in variables_in(&command.text) {
                let value = command.env.get(name).map(String::as_str).or_else(|| self.env(name));
                // One that holds a path only says where a file is, and that is what a report is for.
                if let Some(value) = value.filter(|value| !value.contains(['/', '.'])) {
                    secrets.add_variable(name, value, false);
                }
            }
        }
        [project, self.home()].iter().for_each(|shown| secrets.except_in(&shown.to_string_lossy()));
        secrets
    }
}

fn variables_in(command: &str) -> impl Iterator<Item = &str> {
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    command
        .split('$')
        .skip(1)
        .filter_map(move |rest| rest.trim_start_matches('{').split(|it| !is_name(it)).next())
}
