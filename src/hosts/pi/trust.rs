//! Whether pi loads the start folder's `.pi`. The first answer wins.

use super::session::{JSON, Session};
use crate::hosts::in_process::Module;
use crate::hosts::kit::shape::shapes;
use crate::hosts::kit::{Document, files};
use crate::hosts::tables::PI;
use crate::model::{Fact, Origin, Setup};
use crate::syntax::document::Node;

/// `early` holds the extensions that load before the question is put.
pub fn decide(session: &Session, early: &[Module], setup: &mut Setup) -> Fact {
    match session.flags.last_of(&["--approve", "--no-approve"]) {
        Some("--approve") => return Fact::yes("`--approve` trusts the folder."),
        Some(_) => return PI.cause("no-approve").no(),
        None if session.machine.project_only() => return Fact::yes("The folder is assumed to be trusted."),
        None => {}
    }
    let on_disk = stored(session, setup);
    let mut loaded =
        early.iter().filter(|module| !module.live.is_no()).filter_map(|module| module.path.as_ref());
    let decides =
        |text: String| ["\"project_trust\"", "'project_trust'"].iter().any(|name| text.contains(name));
    let is_asked = session.machine.exists(&session.project.folder);
    match loaded.find(|path| is_asked && session.machine.peek(path).is_some_and(decides)) {
        None => on_disk,
        Some(path) => PI.cause("trust-in-code").at(Origin::file(path)).unknown(),
    }
}

/// The trust that a second pi, started with no flags, finds.
pub fn stored(session: &Session, setup: &mut Setup) -> Fact {
    let loaded = files::try_load(session.machine, &session.user.folder.join("trust.json"), JSON);
    let store = match loaded.map(|file| Some(file?.checked(|store| shapes!("pi").flaw("TrustStore", store))))
    {
        Ok(Some(Document { flaw: Some(flaw), .. })) => {
            let cause = flaw.fatal(&PI);
            setup.doubts.push(cause.clone());
            return cause.unknown();
        }
        Ok(file) => file.map(|file| file.node),
        Err(cause) => return cause.unknown(),
    };
    let nearest = session
        .cwd
        .ancestors()
        .find_map(|folder| store.as_ref()?.member(folder.to_str()?).filter(|entry| !entry.value.is_null()));
    let default = session.user.get("defaultProjectTrust");
    match (nearest, default.and_then(Node::as_str)) {
        (Some(entry), _) if entry.is(true) => Fact::yes("The folder is trusted."),
        (Some(entry), _) => PI.cause("distrusted").at(entry.origin()).no(),
        (None, Some("always")) => Fact::yes("`defaultProjectTrust` trusts every folder."),
        (None, Some("never")) => PI.cause("never-trusts").at(default.map(Node::origin)).no(),
        (None, _) => PI.cause("never-trusted").no(),
    }
}
