//! URL rules: one scheme, https unless it is given, and one host and port or one exact URL.

/// Scheme, host with its port, and path.
fn parts(url: &str) -> (&str, String, &str) {
    let (scheme, rest) = url.split_once("://").unwrap_or(("https", url));
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    (scheme, host.to_lowercase(), path.trim_end_matches('/'))
}

pub fn matches(rule: &str, url: &str) -> bool {
    let ((wanted_scheme, wanted_host, wanted_path), (scheme, host, path)) = (parts(rule), parts(url));
    let same_host = match wanted_host.strip_prefix("*.") {
        Some(domain) => host.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.')),
        None => host == wanted_host,
    };
    scheme == wanted_scheme && same_host && (wanted_path.is_empty() || wanted_path == path)
}
