//! The host, or the file, in an address.

/// The host that a browser-like client would contact for `address`, in lower case.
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
    let host = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => host.split(':').next(),
    };
    let host = percent_encoding::percent_decode_str(host.unwrap_or_default()).decode_utf8_lossy();
    host.chars().map(fold).collect::<String>().trim_end_matches('.').to_lowercase()
}

/// Whether `host` is this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.parse::<std::net::IpAddr>();
    address.is_ok_and(|a| a.is_loopback() || a.is_unspecified()) || host == "localhost"
}

/// The path in a `file:` address.
pub fn file_of(address: &str) -> Option<String> {
    let (_, rest) =
        address.trim().split_once(':').filter(|own| own.0.eq_ignore_ascii_case("file"))?;
    let rest = rest.strip_prefix("//").map_or(rest, |own| own.trim_start_matches("localhost"));
    let path = rest.split(['?', '#']).next().unwrap_or_default();
    Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned())
}

/// Clients read full-width letters and dots as the ordinary ones.
fn fold(character: char) -> char {
    match character {
        '\u{3002}' | '\u{FF61}' => '.',
        '\u{FF01}'..='\u{FF5E}' => char::from_u32(character as u32 - 0xFEE0).unwrap_or(character),
        _ => character,
    }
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
    ] {
        assert_eq!(host_of(address), "example.com", "{address}");
    }
    assert_eq!(host_of("http://[::1]:80/"), "::1");
}
