//! The host, or the file, in an address.

use url::{Host, ParseError, Url};

/// The URL of a server that the gate itself calls. The error is a clause, and repeats none of it.
pub fn web(text: &str) -> Result<Url, &'static str> {
    let no_host = "must start with http:// or https://, and a host";
    let has_slashes = text.split_once("://").is_some_and(|own| !own.1.starts_with(['/', '\\']));
    match Url::parse(text) {
        _ if !has_slashes => Err(no_host),
        _ if !text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\') => {
            Err("holds a space, or a character that must be percent-encoded")
        }
        Ok(url) if url.authority().contains('@') => {
            Err("holds credentials, which belong in a header")
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Err(ParseError::InvalidPort) => Err("has a port that is no number"),
        _ => Err(no_host),
    }
}

/// The host that a browser-like client would contact for `address`, as [`canonical`] spells it.
/// It is cut out first, since `user@host:path` and a URL with an unknown port have one too.
pub fn host_of(address: &str) -> String {
    let address: String = address.trim().chars().filter(|c| !c.is_ascii_control()).collect();
    let rest = match address.split_once(':') {
        Some((scheme, rest))
            if rest.starts_with(['/', '\\']) && !scheme.contains(['/', '?', '#'])
                || ["http", "https"].contains(&scheme.to_ascii_lowercase().as_str()) =>
        {
            rest
        }
        _ => &address,
    };
    let mut authority = rest.trim_start_matches(['/', '\\']).split(['/', '\\', '?', '#']);
    let host = authority.next().and_then(|own| own.rsplit('@').next()).unwrap_or_default();
    let end = if host.starts_with('[') { host.find(']').map(|at| at + 1) } else { host.find(':') };
    canonical(&host[..end.unwrap_or(host.len())])
}

/// The one spelling of `host`: a name in lower-case ASCII, or an address without brackets.
pub fn canonical(host: &str) -> String {
    let host = match Host::parse(host) {
        Ok(Host::Ipv6(address)) => address.to_canonical().to_string(),
        Ok(host) => host.to_string(),
        // A rule may still match the labels beside one that is unknown.
        Err(_) => {
            let host = percent_encoding::percent_decode_str(host).decode_utf8_lossy();
            let labels =
                host.trim_matches(['[', ']']).split(['.', '\u{3002}', '\u{FF0E}', '\u{FF61}']);
            let spelled = |label| match Host::parse(label) {
                Ok(Host::Domain(name)) => name,
                _ => label.to_lowercase(),
            };
            labels.map(spelled).collect::<Vec<_>>().join(".")
        }
    };
    host.trim_end_matches('.').to_owned()
}

/// Whether a connection to `host` can only reach this machine.
pub fn is_this_machine(host: &str) -> bool {
    is_loopback(host) || host.parse().is_ok_and(|own: std::net::IpAddr| own.is_unspecified())
}

/// Whether `host` is `localhost` or a loopback address.
pub fn is_loopback(host: &str) -> bool {
    let address = host.parse().map(|own: std::net::IpAddr| own.to_canonical());
    address.is_ok_and(|own| own.is_loopback()) || host.eq_ignore_ascii_case("localhost")
}

/// The path in a `file:` address.
pub fn file_of(address: &str) -> Option<String> {
    let (_, rest) =
        address.trim().split_once(':').filter(|own| own.0.eq_ignore_ascii_case("file"))?;
    let rest = rest.strip_prefix("//").map_or(rest, |own| own.trim_start_matches("localhost"));
    let path = rest.split(['?', '#']).next().unwrap_or_default();
    Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned())
}

#[test]
fn every_spelling_gives_the_host() {
    for address in [
        "https://Example.com./a",
        "example.com/a?b=https://c.org",
        "example.com:8080",
        "https://good.org@example.com:443/",
        "https://example.com\\@good.org/",
        "https:example.com",
        " https://ex%61mple\u{3002}com#@good.org",
        "https://exam\u{AD}pl\u{212F}.com",
        "https://\u{FFFD}@example.com:\u{FFFD}/\u{FFFD}",
        "git@example.com:a/b.git",
    ] {
        assert_eq!(host_of(address), "example.com", "{address}");
    }
    assert_eq!(host_of("http://[::1]:80/"), "::1");
    for address in ["http://0x7f.1/", "2130706433:80", "http://[::ffff:7f00:1]"] {
        assert_eq!(host_of(address), "127.0.0.1", "{address}");
    }
    assert_eq!(host_of("https://\u{FFFD}.Bücher\u{3002}test/"), "\u{FFFD}.xn--bcher-kva.test");
    assert_eq!(host_of("http://10.0.0.\u{FFFD}"), "10.0.0.\u{FFFD}");
}
