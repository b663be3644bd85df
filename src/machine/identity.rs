//! What tells one machine, and one repository, from another.

use std::path::Path;

use super::{Machine, sha256};

impl Machine {
    /// Differs between two machines with one host name, and says nothing about either. Each `purpose` gives another.
    pub fn id(&self, purpose: &str) -> Option<String> {
        let installed = self.peek(Path::new("/etc/machine-id")).filter(|id| !id.trim().is_empty());
        // macOS and Windows keep theirs in no file. A copy of a machine's files has new times.
        let home_made = || {
            let home = self.on_disk(self.home()).filter(|_| !self.is_rooted())?;
            Some(format!("{:?}", home.metadata().ok()?.created().ok()?))
        };
        Some(sha256(format!("census {purpose} {}", installed.or_else(home_made)?.trim()))[..12].to_owned())
    }

    /// Where a checkout was cloned from, as `host/path`, whichever way it was cloned.
    pub fn remote(&self, start: &Path) -> Option<String> {
        let config = self.peek(&self.checkout(start)?.main.join(".git/config"))?;
        let (mut section, mut urls) = ("", Vec::new());
        for line in config.lines().map(str::trim) {
            match line.split_once('=') {
                _ if line.starts_with('[') => section = line,
                Some((key, url)) if key.trim() == "url" && section.starts_with("[remote ") => {
                    urls.push((section, url.trim().trim_matches('"')));
                }
                Some(_) | None => {}
            }
        }
        // A fork counts as the repository that it follows.
        let named = |name| urls.iter().find(|(section, _)| section.contains(name));
        address(named("\"upstream\"").or_else(|| named("\"origin\"")).or(urls.first())?.1)
    }
}

/// Without the scheme, the account and the port. A path on this machine is no address.
fn address(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next().filter(|host| !host.is_empty())?;
    let path = path.split(['?', '#']).next()?.rsplit('@').next()?.trim_matches('/');
    Some(format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path)).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn every_way_to_clone_gives_one_address() {
        for url in [
            "git@git.example:Acme/shop.git",
            "https://dev:hunter2@git.example/acme/shop/",
            "ssh://git@git.example:2222/acme/shop.git",
        ] {
            assert_eq!(address(url).as_deref(), Some("git.example/acme/shop"), "{url}");
        }
        assert_eq!(["/home/dev/shop", "file:///home/dev/shop", "C:/shop"].map(address), [None, None, None]);
    }
}
