//! Hosts and addresses in their one spelling, and which addresses are public.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use crate::pattern::wildcard;

const MAX_NAME_BYTES: usize = 253;

/// Private, loopback, link-local, shared, reserved and multicast ranges.
const INNER_V4: [([u8; 4], u8); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    // Azure serves each machine's own configuration at this public-looking address.
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Whether `address` is on the internet, and not on this machine or a network around it.
pub fn is_public(address: IpAddr) -> bool {
    let inside = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.to_canonical() {
        IpAddr::V4(_) => !INNER_V4.iter().any(|&(first, bits)| within(address, first.into(), bits)),
        IpAddr::V6(address) => match address.segments() {
            // NAT64, 6to4 and ISATAP carry an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(inside(high, low).into())
            }
            [.., 0 | 0x200, 0x5efe, high, low] if !is_public(inside(high, low).into()) => false,
            // Teredo and other special uses, and documentation.
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

fn within(address: IpAddr, first: IpAddr, bits: u8) -> bool {
    let shared = match (address.to_canonical(), first) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return false,
    };
    shared >= bits.into()
}

/// A host and a port.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    /// A name in lower case, or an address as it is usually written, without brackets.
    pub host: String,
    /// The port.
    pub port: u16,
}

impl Endpoint {
    /// Reads `host`, `host:port` or `[address]:port`. An address may be spelled in any way that a
    /// resolver takes for one, such as `0x7f.1`.
    pub fn parse(authority: &str, usual_port: u16) -> Option<Self> {
        let (host, port) = split_port(authority)?;
        Some(Self { host: canonical(host)?, port: port.unwrap_or(usual_port) })
    }

    /// The host, if it is an address.
    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    /// As an HTTP address has it, where `usual_port` goes unsaid.
    pub fn authority(&self, usual_port: u16) -> String {
        let whole = self.to_string();
        whole.strip_suffix(&format!(":{usual_port}")).unwrap_or(&whole).to_owned()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(formatter, "[{}]:{}", self.host, self.port),
            false => write!(formatter, "{}:{}", self.host, self.port),
        }
    }
}

fn split_port(authority: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match authority.strip_prefix('[') {
        Some(rest) => rest.split_once(']').filter(|(host, _)| host.contains(':'))?,
        None if authority.matches(':').count() > 1 => (authority, ""),
        None => authority.split_at(authority.find(':').unwrap_or(authority.len())),
    };
    if port.is_empty() {
        return Some((host, None));
    }
    let digits = port.strip_prefix(':').filter(|own| !own.starts_with('+'))?;
    Some((host, Some(digits.parse().ok().filter(|port| *port != 0)?)))
}

fn canonical(host: &str) -> Option<String> {
    if host.contains(':') {
        return Some(host.parse::<Ipv6Addr>().ok()?.to_canonical().to_string());
    }
    let name = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
    let read = is_name(&name, b"-_").then(|| url::Host::parse(&name));
    Some(read?.ok()?.to_string())
}

fn is_name(name: &str, marks: &[u8]) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || marks.contains(&byte);
    name.len() <= MAX_NAME_BYTES
        && name.split('.').all(|label| !label.is_empty() && label.bytes().all(is_plain))
}

/// An entry of `network.allow`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Opening {
    hosts: Hosts,
    /// With `None`, every port.
    pub port: Option<u16>,
}

#[derive(Debug, Serialize, Deserialize)]
enum Hosts {
    Domain(String),
    Range(IpAddr, u8),
}

impl Opening {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let width = |address: IpAddr| if address.is_ipv4() { 32 } else { 128 };
        if let Some((first, bits)) = text.split_once('/') {
            let first: IpAddr = first.parse().ok()?;
            let bits = bits.parse().ok().filter(|bits| *bits <= width(first))?;
            return Some(Self { hosts: Hosts::Range(first, bits), port: None });
        }
        let (host, port) = split_port(text)?;
        let host = match host.contains('*') {
            true => is_name(host, b"-_*").then(|| host.to_ascii_lowercase())?,
            false => canonical(host)?,
        };
        let address = host.parse().ok();
        let hosts = address.map_or(Hosts::Domain(host), |own| Hosts::Range(own, width(own)));
        Some(Self { hosts, port })
    }

    pub(crate) fn admits(&self, host: &str, port: u16) -> bool {
        self.is_for(port)
            && match &self.hosts {
                Hosts::Domain(domain) => wildcard::matches_domain(domain, host),
                Hosts::Range(..) => self.names(host, port),
            }
    }

    /// Whether it is an address or a range that holds `address`; a `*` names none.
    pub(crate) fn names(&self, address: &str, port: u16) -> bool {
        self.is_for(port) && address.parse().is_ok_and(|address| self.holds(address))
    }

    pub(crate) fn holds(&self, address: IpAddr) -> bool {
        matches!(self.hosts, Hosts::Range(first, bits) if within(address, first, bits))
    }

    fn is_for(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(authority: &str) -> Option<String> {
        Endpoint::parse(authority, 443).map(|own| own.host)
    }

    #[test]
    fn inner_addresses_are_not_public_in_any_spelling() {
        let inner = "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0x7F.0.1 127.0.0.1. 0 0x \
            10.1.2.3 172.31.255.255 192.168.0.1 169.254.169.254 0xa9fea9fe 100.100.100.200 \
            224.0.0.1 255.255.255.255 [::1] [::] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::7f00:1] \
            [::ffff:0:7f00:1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:c0a8:1::1] [2001:0:1::1] \
            [2606:4700::5efe:10.0.0.1] [fe80::1] [fd00:ec2::254] [ff02::1]";
        let outer = "8.8.8.8 010.8.8.8 172.32.0.1 100.128.0.1 223.255.255.255 [::ffff:8.8.8.8] \
            [2606:4700::1] [2001:4860::1] [64:ff9b::8.8.8.8] [2002:808:808::1]";
        for (spellings, expected) in [(inner, false), (outer, true)] {
            for spelling in spellings.split(' ') {
                let address = host(spelling).unwrap().parse().unwrap();
                assert_eq!(is_public(address), expected, "{spelling}");
            }
        }
    }

    #[test]
    fn a_host_has_one_spelling_or_none() {
        assert_eq!(host("Example.COM.:8080").unwrap(), "example.com");
        assert_eq!(host("[::FFFF:10.0.0.1]:1").unwrap(), "10.0.0.1");
        assert_eq!(host("10.0.513").unwrap(), "10.0.2.1");
        assert_eq!(host("3scale").unwrap(), "3scale");
        let malformed = "|.|a..b|a@b|a b|a%2eb|é.com|a:0|a:65536|a:+1|a:|[a.com]|[::1|[::1]x|\
            [fe80::1%eth0]|1.2.3.4.5|256.1.1.1|1.2.3.256|08.1.1.1|4294967296|a.1|*.a.com";
        for text in malformed.split('|').chain([&*"a".repeat(254)]) {
            assert_eq!(host(text), None, "{text}");
        }
    }

    #[test]
    fn an_opening_holds_its_hosts_and_port() {
        let admits = |entry, host, port| Opening::parse(entry).unwrap().admits(host, port);
        assert!(admits("*.Example.com:443", "a.example.com", 443));
        assert!(!admits("*.example.com:443", "a.example.com", 22));
        assert!(admits("10.0.0.0/8", "10.9.8.7", 1) && !admits("10.0.0.0/8", "11.0.0.0", 1));
        assert!(admits("fd00::/8", "fd12::1", 1) && admits("[::1]:80", "::1", 80));
        assert!(!Opening::parse("*").unwrap().names("10.0.0.1", 80));
        assert!(Opening::parse("10.0.0.0/33").is_none());
    }
}
