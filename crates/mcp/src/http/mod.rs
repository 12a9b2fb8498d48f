//! As much of HTTP/1.1 as MCP needs, for both sides.

pub(crate) mod client;
pub(crate) mod events;
pub(crate) mod routing;
pub(crate) mod wire;

pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";
pub(crate) const SESSION: &str = "mcp-session-id";

/// Header fields, with their names in lower case.
#[derive(Debug, Clone, Default)]
pub(crate) struct Headers(pub Vec<(String, String)>);

impl Headers {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|own| own.0 == name).map(|own| own.1.as_str())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.retain(|own| own.0 != name);
        self.0.push((name.to_owned(), value.into()));
    }

    /// Whether the body is of this media type.
    pub fn is_type(&self, wanted: &str) -> bool {
        let given = self.get("content-type").and_then(|own| own.split(';').next());
        given.is_some_and(|own| own.trim().eq_ignore_ascii_case(wanted))
    }

    pub fn closes(&self) -> bool {
        self.get("connection").is_some_and(|own| own.eq_ignore_ascii_case("close"))
    }

    /// A message's head: `first`, these fields, and the empty line.
    pub fn head(&self, first: &str) -> String {
        let fields = self.0.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]);
        [first, "\r\n"].into_iter().chain(fields).chain(["\r\n"]).collect()
    }
}

/// Whether `name` can be the name of a header field.
pub(crate) fn is_field_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    !name.is_empty() && name.chars().all(is_allowed)
}

/// The host in `host:port` or `[host]:port`, and what follows it.
pub(crate) fn split_port(authority: &str) -> (&str, Option<&str>) {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, Some(port)),
        _ => (authority, None),
    };
    (host.strip_prefix('[').and_then(|own| own.strip_suffix(']')).unwrap_or(host), port)
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}
