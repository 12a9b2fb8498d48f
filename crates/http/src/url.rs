//! Where a server is.

use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use seamgate_effects::url::{is_loopback, web};

/// A server's address, and a path on it.
#[derive(Debug, Clone, PartialEq)]
pub struct Url {
    /// Scheme, host and port.
    origin: String,
    host: String,
    path: String,
    pub(crate) socket: Option<PathBuf>,
}

impl std::str::FromStr for Url {
    type Err = String;

    /// The error never repeats the text, which may hold a secret.
    fn from_str(text: &str) -> Result<Self, String> {
        let url = web(text).map_err(|cause| format!("the URL {cause}"))?;
        Ok(Self {
            origin: url.origin().ascii_serialization(),
            host: url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned(),
            path: url[url::Position::BeforePath..url::Position::AfterQuery].to_owned(),
            socket: None,
        })
    }
}

impl Url {
    /// The server on the Unix socket at `path`.
    pub fn unix(path: impl Into<PathBuf>) -> Self {
        let (origin, host) = ("http://localhost".into(), "localhost".into());
        Self { origin, host, path: "/".into(), socket: Some(path.into()) }
    }

    /// Scheme, host and port; or `unix:` and the socket.
    pub fn origin(&self) -> String {
        match &self.socket {
            Some(socket) => format!("unix:{}", socket.display()),
            None => self.origin.clone(),
        }
    }

    /// The host's name or address.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Whether others on the network could read what is sent.
    pub fn is_exposed(&self) -> bool {
        self.scheme() == "http" && !is_loopback(&self.host)
    }

    pub(crate) fn scheme(&self) -> &str {
        if self.origin.starts_with("https") { "https" } else { "http" }
    }

    /// Itself if `below` is empty, and otherwise `below` beneath it.
    pub(crate) fn target(&self, below: &str) -> String {
        let path = if below.is_empty() { &self.path } else { self.path.trim_end_matches('/') };
        [&self.origin, path, below].concat()
    }
}

/// `text` as one segment of a path, or one value in a query.
pub fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The host in `host:port` or `[host]:port`. It is empty if `authority` is neither.
pub fn host_in(authority: &str) -> String {
    let url = web(&["http://", authority].concat()).ok().filter(|own| own.path() == "/");
    url.as_ref().and_then(url::Url::host_str).unwrap_or_default().trim_matches(['[', ']']).into()
}
