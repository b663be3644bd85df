//! The files that a command line leans on: those that it sources, and those that it writes.

use std::path::Path;

use super::commands::Assignments;
use super::{Field, Streams, Traced, Tracer, Value, World};
use crate::inspect::command::language::Dialect;
use crate::inspect::command::start;
use crate::machine::FileKind;
use crate::model::{Cause, Code, Fact};
use crate::syntax::shell::{self, Command};

impl Tracer<'_> {
    /// A file that only sets variables is followed. Any other is a doubt, or may be the guard itself.
    pub(super) fn source(
        &mut self,
        mut world: World,
        args: &[Field],
        env: &Assignments,
        streams: Streams,
    ) -> Traced<Vec<World>> {
        let started = start::sourced(&self.site(&world, env), args, world.scope.dialect);
        let (name, path) = (started.program.name.clone(), started.program.path.clone());
        let is_setup =
            name.starts_with('.') || matches!(name.as_str(), "activate" | "env" | "nvm.sh" | "profile");
        if !is_setup {
            let mut ends = self.run(world, started, env.clone(), streams);
            ends.iter_mut().for_each(|end| end.scope.exited |= end.status == Some(2));
            return Ok(ends);
        }
        self.trace.uses_cwd |= started.uses_cwd;
        if let Fact::No(cause) = started.installed {
            self.trace.obstacles.push(Cause { code: Code::NEVER_STARTED, ..cause });
            // A plain sh gives up the whole command line here.
            world.scope.exited |= world.scope.dialect.may_be_plain();
            return Ok(vec![world.with_status(1)]);
        }
        // A plain sh looks for a bare name on `PATH` only.
        let is_found = args[0].text().contains('/') || !world.scope.dialect.may_be_plain();
        if let Some(folder) = path.as_deref().and_then(Path::parent).filter(|_| name == "activate") {
            let mut search = Value::Text(format!("{}:", folder.display()));
            search.append(self.variable(&world, "PATH").unwrap_or(Value::EMPTY));
            world.scope.variables.insert("PATH".to_owned(), search);
        }
        self.read_in(world, path.as_deref().filter(|_| is_found), &name, streams)
    }

    /// The user's own start-up file of a login shell.
    pub(super) fn log_in(&mut self, mut world: World, streams: Streams) -> Traced<Vec<World>> {
        let names: &[&str] = match world.scope.dialect {
            Dialect::Bash => &[".bash_profile", ".bash_login", ".profile"],
            Dialect::Zsh => &[".zprofile", ".zlogin"],
            Dialect::Dash | Dialect::Unknown => &[".profile"],
        };
        world.scope.profile_read = true;
        let home = self.machine.home();
        match names.iter().find(|name| self.machine.is_file(&home.join(name))) {
            Some(name) => self.read_in(world, Some(&home.join(name)), name, streams),
            None => Ok(vec![world]),
        }
    }

    fn read_in(
        &mut self,
        mut world: World,
        path: Option<&Path>,
        name: &str,
        streams: Streams,
    ) -> Traced<Vec<World>> {
        let only_sets = |command: &&Command| match command {
            Command::Simple(simple) => {
                simple.words.first().is_none_or(|word| matches!(word.text.as_str(), "export" | "unset"))
            }
            Command::Compound(..) => false,
        };
        let text = path.and_then(|path| self.machine.peek(path)).filter(|text| !text.contains('\r'));
        match text.and_then(|text| shell::parse(&text).ok()) {
            Some(script) if script.all_commands().iter().all(only_sets) => {
                self.script(vec![world.with_status(0)], &script, streams)
            }
            Some(_) | None => {
                self.cannot_show(format!("whether {name} prints, exits or turns the guard off"));
                world.scope.profile_read = true;
                Ok(vec![world.with_status(0)])
            }
        }
    }

    /// Whether a redirect can open its file for writing, if files show it.
    pub(super) fn can_write(&mut self, world: &World, target: &Field) -> Option<bool> {
        self.trace.uses_cwd |= !target.text().starts_with('/');
        let site = self.site(world, &Assignments::new());
        let path = site.path(target)?;
        let folder = path.parent()?;
        if path.starts_with("/dev") {
            // A terminal may be absent, and `/dev/stderr` cannot be opened where it is a socket.
            return (path == Path::new("/dev/null")).then_some(true);
        }
        if world.made.contains(folder) || site.is_hidden(folder) {
            return Some(true);
        }
        let problem = match self.machine.stat(&path).map(|stat| stat.kind) {
            Some(FileKind::File) => return self.is_writable(&path).then_some(true),
            Some(FileKind::Special) => return None,
            Some(FileKind::Folder) => format!("{} is a folder", target.written),
            None if self.is_writable(folder) && !self.machine.is_file(folder) => return Some(true),
            // A step that may fail, or another program, may have made the folder.
            None if self.machine.is_dir(folder) || !world.ran.is_empty() || self.trace.makes_folders => {
                return None;
            }
            None => format!("The folder of {} does not exist", target.written),
        };
        let text = format!("{problem}, so the shell skips that command.");
        self.trace
            .obstacles
            .push(Cause::new(Code::NEVER_STARTED, text).fix("Write to a file in a folder that exists."));
        Some(false)
    }

    /// Whether `mkdir -p` is sure to succeed.
    pub(super) fn make_folders(&mut self, world: &mut World, operands: &[Field]) -> bool {
        let site = self.site(world, &Assignments::new());
        let can_make = |operand: &Field| {
            let folder = site.path(operand).filter(|_| !operand.text().starts_with('-'))?;
            let base = folder.ancestors().find(|base| self.machine.exists(base) || self.is_writable(base));
            let can = base.is_some_and(|base| self.is_writable(base) && !self.machine.is_file(base));
            (can || site.is_hidden(&folder)).then_some(folder)
        };
        let Some(folders) = operands.iter().map(can_make).collect::<Option<Vec<_>>>() else { return false };
        world.made.extend(
            folders
                .iter()
                .flat_map(|folder| folder.ancestors().map(Path::to_owned))
                .filter(|folder| !self.machine.exists(folder)),
        );
        !operands.is_empty()
    }

    /// For the owner of the home folder. A fixture or an image need not hold the folders that every system has.
    fn is_writable(&self, path: &Path) -> bool {
        let user = self.machine.stat(self.machine.home()).map(|home| home.owner);
        let Some(stat) = self.machine.stat(path) else {
            return path == Path::new("/tmp") || path == Path::new("/var/tmp");
        };
        let is_own = user.is_none_or(|user| user == stat.owner);
        stat.mode & if is_own { 0o200 } else { 0o002 } != 0
    }
}
