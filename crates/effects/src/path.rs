//! Paths as text. Nothing here touches the file system.

use crate::UNKNOWN;

/// The folders for temporary files, on Linux and on macOS.
pub const TEMPORARY: [&str; 5] = ["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/var/folders"];

/// Makes `path` absolute against `base`, and removes `.`, `..` and repeated slashes.
///
/// A path that starts with [`UNKNOWN`] may be absolute already, so `base` is not put before it,
/// and `..` never removes an unknown part.
pub fn join(base: &str, path: &str) -> String {
    let base = if path.starts_with(['/', UNKNOWN]) { "" } else { base };
    let mut joined = String::with_capacity(base.len() + path.len() + 1);
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if name(&joined).contains(UNKNOWN) => {}
            ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
            _ => {
                if !(joined.is_empty() && part.starts_with(UNKNOWN)) {
                    joined.push('/');
                }
                joined.push_str(part);
            }
        }
    }
    if joined.is_empty() {
        joined.push('/');
    }
    joined
}

/// The last component.
pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The folder that holds `path`; `None` for the root.
pub fn parent(path: &str) -> Option<&str> {
    match path.rsplit_once('/')? {
        (_, "") => None,
        ("", _) => Some("/"),
        (parent, _) => Some(parent),
    }
}

/// `path` relative to `folder`: empty if they are the same, `None` if it lies elsewhere.
pub fn within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn join_normalises() {
        assert_eq!(join("/a/b", "../c/./d//"), "/a/c/d");
        assert_eq!(join("/a", "/../.."), "/");
        assert_eq!(join("/a", "\u{FFFD}/../x"), "\u{FFFD}/x");
    }

    #[test]
    fn within_compares_whole_components() {
        assert_eq!(within("/a", "/a/b"), Some("b"));
        assert_eq!(within("/a", "/a"), Some(""));
        assert_eq!(within("/", "/a"), Some("a"));
        assert_eq!(within("/a", "/ab"), None);
    }
}
