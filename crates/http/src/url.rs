//! Where a server is.

use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// A server's address, and a path on it.
#[derive(Debug, Clone, PartialEq)]
pub struct Url {
    pub(crate) is_secure: bool,
    pub(crate) authority: String,
    pub(crate) port: u16,
    pub(crate) path: String,
    pub(crate) socket: Option<PathBuf>,
}

impl std::str::FromStr for Url {
    type Err = String;

    /// The error never repeats the text, which may hold a secret.
    fn from_str(text: &str) -> Result<Self, String> {
        let bad = |cause: &str| format!("the URL {cause}");
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let is_secure = scheme.eq_ignore_ascii_case("https");
        let rest = rest.split('#').next().unwrap_or_default();
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (host, port) = split_port(authority);
        if !is_secure && !scheme.eq_ignore_ascii_case("http") || host.is_empty() {
            return Err(bad("must start with http:// or https://, and a host"));
        } else if !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(bad("holds a space, or a character that must be percent-encoded"));
        } else if authority.contains('@') {
            return Err(bad("holds credentials, which belong in a header"));
        }
        let port = port.map_or(Ok(if is_secure { 443 } else { 80 }), str::parse);
        Ok(Self {
            is_secure,
            authority: authority.to_ascii_lowercase(),
            port: port.map_err(|_| bad("has a port that is no number"))?,
            path: format!("/{}", path.strip_prefix('/').unwrap_or(path)),
            socket: None,
        })
    }
}

impl Url {
    /// The server on the Unix socket at `path`.
    pub fn unix(path: impl Into<PathBuf>) -> Self {
        let (authority, socket) = ("localhost".into(), Some(path.into()));
        Self { is_secure: false, authority, port: 80, path: "/".into(), socket }
    }

    /// Scheme, host and port; or `unix:` and the socket.
    pub fn origin(&self) -> String {
        match &self.socket {
            Some(socket) => format!("unix:{}", socket.display()),
            None => format!("http{}://{}", if self.is_secure { "s" } else { "" }, self.authority),
        }
    }

    /// The host's name or address.
    pub fn host(&self) -> &str {
        split_port(&self.authority).0
    }

    /// Whether others on the network could read what is sent.
    pub fn is_exposed(&self) -> bool {
        !self.is_secure && !is_loopback(self.host())
    }

    /// Its own path if `below` is empty, and otherwise `below` beneath it.
    pub(crate) fn target(&self, below: &str) -> String {
        match below {
            "" => self.path.clone(),
            _ => format!("{}{below}", self.path.trim_end_matches('/')),
        }
    }
}

/// `text` as one segment of a path, or one value in a query.
pub fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The host in `host:port` or `[host]:port`, and what follows it.
pub fn split_port(authority: &str) -> (&str, Option<&str>) {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, Some(port)),
        _ => (authority, None),
    };
    (host.strip_prefix('[').and_then(|own| own.strip_suffix(']')).unwrap_or(host), port)
}

/// Whether `host` can only be this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}
