//! A secret's terms: where its value comes from, and which requests may carry it.

use serde::{Deserialize, Serialize};

use super::{Connection, Endpoint};
use crate::Rule;

/// How many layers of percent-encoding a path may have.
const MAX_ENCODINGS: usize = 3;

/// Where a secret's value is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum SecretSource {
    /// A variable outside the sandbox.
    Variable(String),
    /// A file, by its absolute path.
    File(String),
}

/// An entry under `secrets`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Secret {
    /// The variable that holds its placeholder.
    pub name: String,
    /// Where its value is kept.
    pub source: SecretSource,
    /// Its one destination.
    pub endpoint: Endpoint,
    /// Whether that is reached over TLS.
    pub is_secure: bool,
    /// The path that follows the host in `to`, without a final slash.
    pub base: String,
    /// The variable that holds the local address.
    pub url_variable: String,
    /// The header that carries it, if that is not one of the usual.
    pub header: Option<String>,
    /// Whether its requests change nothing, whatever their method.
    pub is_read_only: bool,
    pub(crate) methods: Vec<String>,
    pub(crate) paths: Vec<String>,
    pub(crate) rule: Rule,
}

impl Secret {
    /// Its destination's host, and its port if that is unusual.
    pub fn authority(&self) -> String {
        self.endpoint.authority(if self.is_secure { 443 } else { 80 })
    }

    /// Its destination's scheme and authority.
    pub fn origin(&self) -> String {
        format!("{}://{}", if self.is_secure { "https" } else { "http" }, self.authority())
    }

    pub(crate) fn admits(&self, connection: &Connection<'_>) -> bool {
        let Connection { host, port, url, method, path, .. } = *connection;
        let matches = |path: &str| self.paths.iter().any(|own| fast_glob::glob_match(own, path));
        // A server may or may not take an encoded slash for a slash.
        let is_listed = || matches(path) && matches(&path.replace("%2F", "/"));
        connection.secret == Some(&self.name)
            && (host, port) == (&self.endpoint.host, self.endpoint.port)
            && url.strip_suffix(path) == Some(&self.origin())
            && self.methods.iter().any(|own| own == method)
            && normal_path(path).is_some_and(|normal| normal == path && is_listed())
    }

    pub(crate) fn terms(&self) -> String {
        let (methods, paths) = (self.methods.join(", "), self.paths.join(", "));
        format!("{} is only for {methods} at {} on {paths}.", self.name, self.origin())
    }
}

/// Whether a request with this method is meant to change nothing.
pub fn is_reading(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS")
}

/// A request's path without dot segments, doubled slashes or needless escapes; `None` if servers
/// could disagree about where it leads.
pub fn normal_path(path: &str) -> Option<String> {
    let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    let is_well_formed = path.split('%').skip(1).all(|part| escaped_byte(part).is_some());
    let plain = unescaped(path.strip_prefix('/').filter(|_| is_well_formed)?, is_unreserved);
    let mut segments = Vec::new();
    let mut given = plain.split('/').peekable();
    while let Some(segment) = given.next() {
        match segment {
            ".." => drop(segments.pop()),
            "" | "." => {}
            _ if is_ambiguous(segment) => return None,
            _ => {
                segments.push(segment);
                continue;
            }
        }
        if given.peek().is_none() {
            segments.push("");
        }
    }
    Some(format!("/{}", segments.join("/")))
}

/// Whether a server that decodes again, trims, or reads `\` or `;` its own way might find a dot
/// segment in `segment`, or the path's end.
fn is_ambiguous(segment: &str) -> bool {
    let decoded = |text: &str| unescaped(text, |byte| byte.is_ascii());
    let text = (0..MAX_ENCODINGS).fold(segment.to_owned(), |text, _| decoded(&text));
    let is_dots = |part: &str| matches!(part.split(';').next().map(str::trim), Some("." | ".."));
    text.contains(|own: char| own.is_ascii_control() || "\\?#".contains(own))
        || decoded(&text) != text
        || text.split('/').any(is_dots)
}

/// Decodes the escapes of the bytes that are `wanted`, and writes the others in capitals.
fn unescaped(text: &str, wanted: impl Fn(u8) -> bool) -> String {
    let mut parts = text.split('%');
    let mut decoded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        decoded += &match escaped_byte(part) {
            Some(byte) if wanted(byte) => format!("{}{}", char::from(byte), &part[2..]),
            Some(byte) => format!("%{byte:02X}{}", &part[2..]),
            None => format!("%{part}"),
        };
    }
    decoded
}

/// The byte that `text` names, where it follows a `%`.
fn escaped_byte(text: &str) -> Option<u8> {
    u8::from_str_radix(text.get(..2).filter(|digits| !digits.starts_with('+'))?, 16).ok()
}

#[test]
fn a_path_has_one_form_or_none() {
    for (given, normal) in [
        ("/", "/"),
        ("/a/b/", "/a/b/"),
        ("//a/./b//c", "/a/b/c"),
        ("/a/../../b/..", "/"),
        ("/a/%2e%2E/%61dmin", "/admin"),
        ("/@a%2fb/caf%c3%a9%20100%25", "/@a%2Fb/caf%C3%A9%20100%25"),
        ("/a..b/main...topic", "/a..b/main...topic"),
    ] {
        assert_eq!(normal_path(given).as_deref(), Some(normal), "{given}");
        assert_eq!(normal_path(normal).as_deref(), Some(normal));
    }
    let ambiguous = r"a * /a/..%2fb /a/%252e%252e/b /a/..;x/b /a\..\b /a/%5c /a%00 /a%0d%0a /% /%zz
        /a%3F/b /a%23/b /a/..%20/b /a/%2525252e%2525252e/b /a/%252e%252e%252fb%25";
    for given in ambiguous.split_whitespace() {
        assert_eq!(normal_path(given), None, "{given}");
    }
}
